//! A case on its way to being smaller, and how edits make the next.

use std::collections::{BTreeMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use adamant_outline::shrink::{self, Launched, Unused};
use adamant_outline::{Splice, Tree, Word, options, word};

use super::Edits;
use crate::Case;
use crate::case::{Argument, Contents, Element, Scalar};

pub(super) type Key = [u64; 3];

pub(super) struct Edit {
    pub key: Key,
    change: Change,
}

enum Change {
    Source(Vec<Splice>),
    /// Changes with the same slot exclude each other.
    Case {
        slot: usize,
        apply: Box<dyn Fn(&mut Case)>,
    },
}

pub(super) struct Draft {
    pub case: Case,
    pub digest: blake3::Hash,
    /// What its edits left unused has been removed.
    pub is_swept: bool,
    form: Form,
    size: Size,
}

enum Form {
    /// `warnings` is absent if the program is not complete.
    Tree {
        tree: Box<Tree>,
        unused: Unused,
        warnings: Option<usize>,
    },
    Raw(Vec<Word>),
}

/// The order in which cases get smaller. It has no endless descent.
#[derive(PartialEq, PartialOrd)]
struct Size {
    functions: usize,
    tokens: usize,
    names: usize,
    characters: usize,
    launches: usize,
    work_items: u128,
    data: u64,
    length: usize,
    file: String,
}

impl Edit {
    /// `identity` tells it from the other edits of its pass, now and later.
    pub fn of_case(slot: usize, identity: impl Hash, apply: impl Fn(&mut Case) + 'static) -> Self {
        let mut hasher = DefaultHasher::new();
        identity.hash(&mut hasher);
        Self { key: [hasher.finish(), 0, 0], change: Change::Case { slot, apply: Box::new(apply) } }
    }

    /// What it needs to itself.
    pub fn ranges(&self) -> Vec<Range<usize>> {
        match &self.change {
            Change::Source(splices) => splices
                .iter()
                .map(|it| it.words.start..it.words.end.max(it.words.start + 1))
                .collect(),
            Change::Case { slot, .. } => Vec::from([Range { start: *slot, end: slot + 1 }]),
        }
    }
}

impl Draft {
    pub fn raw(case: Case) -> Self {
        let words = word::split_raw(&case.source);
        Self::new(case, Form::Raw(words))
    }

    fn parsed(mut case: Case, tree: Tree) -> Self {
        case.source = tree.print();
        let (unused, warnings) = (Unused::of(&tree), case.unit().warnings());
        Self::new(case, Form::Tree { tree: Box::new(tree), unused, warnings })
    }

    fn new(case: Case, form: Form) -> Self {
        let ((functions, names), tokens) = match &form {
            Form::Tree { tree, .. } => (tree.complexity(), tree.words.len()),
            Form::Raw(words) => ((0, 0), words.len()),
        };
        let launches =
            case.launches.iter().flat_map(|it| [Some(&it.global), it.local.as_ref()]).flatten();
        let file = case.to_file();
        let size = Size {
            functions,
            tokens,
            names,
            characters: case.source.len(),
            launches: case.launches.len(),
            work_items: launches
                .map(|sizes| sizes.iter().fold(1_u64, |all, &it| all.saturating_mul(it)) as u128)
                .sum(),
            data: case.data_bytes(),
            length: file.len(),
            file,
        };
        Self { digest: blake3::hash(size.file.as_bytes()), case, is_swept: false, form, size }
    }

    pub fn tokens(&self) -> usize {
        self.size.tokens
    }

    /// The same program in a form that more can be done to, though it may be longer: as a tree without
    /// macros, or at least in one file.
    pub fn expansions(&self) -> Vec<Self> {
        if matches!(self.form, Form::Tree { .. }) {
            return Vec::new();
        }
        let alone = Case { headers: BTreeMap::new(), ..self.case.clone() };
        let flat = self.case.unit().tree().and_then(|tree| {
            let options = options::without(&alone.options, options::is_for_preprocessor);
            let case = Case { source: tree.print(), options, ..alone.clone() };
            case.unit().tree().map(|tree| Self::parsed(case, tree))
        });
        let joined = (!self.case.headers.is_empty()).then(|| {
            let source =
                with_headers(&self.case.source, &mut self.case.headers.clone(), &self.case.headers);
            Self::raw(Case { source, ..alone })
        });
        flat.into_iter().chain(joined).collect()
    }

    pub fn edits(&self, edits: &Edits) -> Vec<Edit> {
        let edits = match (edits, &self.form) {
            (Edits::Case(list), _) => return list(&self.case),
            (Edits::Tree(list), Form::Tree { tree, .. }) => list(tree, &self.launched(tree)),
            (Edits::Raw(list), Form::Raw(words)) => list(words),
            // In a tree, other passes have tried what longer rows of tokens would.
            (Edits::Last, Form::Tree { tree, .. }) => shrink::tokens(&tree.words, 1),
            (Edits::Last, Form::Raw(words)) => shrink::tokens(words, 3),
            _ => Vec::new(),
        };
        // Copies of a word share its identity.
        let mut keys = HashSet::new();
        let distinct = |shrink::Edit { mut key, splices }| {
            while !keys.insert(key) {
                key[1] += 1 << 32;
            }
            Edit { key, change: Change::Source(splices) }
        };
        edits.into_iter().map(distinct).collect()
    }

    /// The draft after some edits, if it is valid and smaller. `sweeps` also removes what they leave unused.
    pub fn edited(&self, edits: &[&Edit], sweeps: bool) -> Option<Self> {
        let (mut case, mut splices) = (self.case.clone(), Vec::new());
        for edit in edits {
            match &edit.change {
                Change::Source(own) => splices.extend(own),
                Change::Case { apply, .. } => apply(&mut case),
            }
        }
        let draft = match &self.form {
            Form::Raw(words) => {
                let words = word::apply(words, splices);
                case.source = words.iter().map(|word| &*word.text).collect();
                drop_unused_memory(&mut case);
                Self::new(case, Form::Raw(words))
            }
            Form::Tree { tree: old, unused, warnings } => {
                let mut tree = parse(&mut case, &word::apply(&old.words, splices))?;
                let unswept = tree.words.len();
                while let Some(sweep) =
                    sweeps.then(|| unused.sweep(&tree)).filter(|it| !it.is_empty())
                {
                    let words = word::apply(&tree.words, &sweep);
                    match parse(&mut case, &words).filter(|_| words.len() < tree.words.len()) {
                        Some(swept) => tree = swept,
                        None => break,
                    }
                }
                fit_launches(&mut case, old, &tree)?;
                let draft =
                    Self { is_swept: tree.words.len() < unswept, ..Self::parsed(case, tree) };
                let is_worse = |now: Option<usize>| {
                    warnings.is_some_and(|before| now.is_none_or(|now| now > before))
                };
                if matches!(draft.form, Form::Tree { warnings, .. } if is_worse(warnings)) {
                    return None;
                }
                draft
            }
        };
        (draft.size < self.size).then_some(draft)
    }

    fn launched(&self, tree: &Tree) -> Launched {
        let mut launched = Launched::new();
        for launch in &self.case.launches {
            let parameters = tree.parameters(&launch.kernel).unwrap_or_default().into_iter();
            let values = parameters
                .zip(&launch.args)
                .filter_map(|(it, argument)| Some((it.name, literal(argument)?)));
            let values: std::collections::HashMap<_, _> = values.collect();
            let common = launched.entry(launch.kernel.clone()).or_insert_with(|| values.clone());
            common.retain(|name, value| values.get(name) == Some(value));
        }
        launched
    }
}

fn parse(case: &mut Case, words: &[Word]) -> Option<Tree> {
    case.source = Word::join(words);
    let mut tree = case.unit().tree()?;
    tree.inherit(words);
    Some(tree)
}

/// A scalar argument as OpenCL C writes it.
fn literal(argument: &Argument) -> Option<String> {
    let Argument::Value(Element { scalar, width: 1 }, values) = argument else { return None };
    let suffix = match scalar {
        Scalar::Float => "f",
        Scalar::UInt => "u",
        Scalar::Long => "l",
        Scalar::ULong => "ul",
        _ => "",
    };
    scalar.value(values[0]).is_finite().then(|| scalar.show(values[0]) + suffix)
}

/// Drops the arguments whose parameters have gone. It fails if a kernel has, or if a value no longer fits.
fn fit_launches(case: &mut Case, old: &Tree, new: &Tree) -> Option<()> {
    for launch in &mut case.launches {
        let Some(before) = old.parameters(&launch.kernel) else { continue };
        let after = new.parameters(&launch.kernel)?;
        let argument = |parameter: &adamant_outline::Parameter| {
            let index = before.iter().position(|it| it.name == parameter.name)?;
            let is_alike = std::mem::discriminant(&before[index].ty.shape)
                == std::mem::discriminant(&parameter.ty.shape);
            launch
                .args
                .get(index)
                .filter(|_| is_alike && before[index].ty.bytes == parameter.ty.bytes)
                .cloned()
        };
        launch.args = after.iter().map(argument).collect::<Option<_>>()?;
    }
    drop_unused_memory(case);
    Some(())
}

fn drop_unused_memory(case: &mut Case) {
    let mut used = HashSet::new();
    for argument in case.launches.iter().flat_map(|launch| &launch.args) {
        let Argument::Memory(name) = argument else { continue };
        used.insert(name.clone());
        if let Contents::Within { buffer, .. } = &case.memory[name].contents {
            used.insert(buffer.clone());
        }
    }
    case.memory.retain(|name, _| used.contains(name));
}

/// Puts each header in the place of its first `#include`.
fn with_headers(
    text: &str,
    unused: &mut BTreeMap<String, String>,
    all: &BTreeMap<String, String>,
) -> String {
    let expand = |line: &str| {
        let is_include = line.trim_start().starts_with('#') && line.contains("include");
        match line
            .split(['"', '<', '>'])
            .nth(1)
            .filter(|name| is_include && all.contains_key(*name))
        {
            Some(name) => unused
                .remove(name)
                .map(|header| with_headers(&header, unused, all) + "\n")
                .unwrap_or_default(),
            None => line.into(),
        }
    };
    text.split_inclusive('\n').map(expand).collect()
}
