//! Shrinking a case while an [`Oracle`] still finds it interesting.
//!
//! Tests are what costs time, so everything is arranged to need few. A candidate is tested only if our
//! front end and the oracle's screen pass it, if it is smaller, and if it has not been tested before.
//! What an edit leaves unused goes with it. An edit that was refused is not tried again until nothing
//! else is left and the source has shrunk.

mod draft;
mod launch;
mod oracle;
mod search;

use std::collections::{HashMap, HashSet};
use std::io;

use adamant_outline::shrink::{self, Launched};
pub use adamant_outline::word::count_tokens;
use adamant_outline::{Tree, Word};

use self::draft::{Draft, Edit, Key};
pub use self::oracle::{Fault, Oracle, Script};
use self::search::Search;
use crate::{Case, process};

/// A refused edit is tried again once the source has shrunk to this share of what it was.
const SECOND_CHANCE: f64 = 0.85;

/// The edits of these passes remove so much that they are tried again after any shrinking.
const THOROUGH: [&str; 3] = ["functions", "lines", "statements"];

/// How a reduction stands.
pub struct Progress {
    /// The smallest interesting case so far, as the oracle wants it saved.
    pub best: Case,
    pub tests: u64,
    /// How many of them gave a smaller case.
    pub improvements: u64,
    pub pass: &'static str,
}

struct Pass {
    name: &'static str,
    edits: Edits,
    /// The share of its edits that it first tries at once.
    boldness: f64,
}

enum Edits {
    Case(fn(&Case) -> Vec<Edit>),
    Tree(fn(&Tree, &Launched) -> Vec<shrink::Edit>),
    /// For source that has no tree.
    Raw(fn(&[Word]) -> Vec<shrink::Edit>),
    /// Deleting tokens, which is done only when the others have no more to give.
    Last,
}

const fn pass(name: &'static str, edits: Edits, boldness: f64) -> Pass {
    Pass { name, edits, boldness }
}

/// What removes most for each test comes first.
const PASSES: [Pass; 19] = [
    pass("launches", Edits::Case(launch::launches), 1.0),
    pass("functions", Edits::Tree(shrink::items), 1.0),
    pass("lines", Edits::Raw(shrink::lines), 0.5),
    pass("work-items", Edits::Case(launch::work_items), 0.0),
    pass("memory", Edits::Case(launch::memory), 1.0),
    pass("statements", Edits::Tree(shrink::statements), 0.15),
    pass("control flow", Edits::Tree(shrink::unwrap), 0.25),
    pass("calls", Edits::Tree(shrink::inline), 1.0),
    pass("brackets", Edits::Tree(shrink::tidy), 1.0),
    pass("expressions", Edits::Tree(shrink::expressions), 0.05),
    pass("variables", Edits::Tree(shrink::variables), 0.5),
    pass("parameters", Edits::Tree(shrink::parameters), 1.0),
    pass("fields", Edits::Tree(shrink::fields), 1.0),
    pass("qualifiers", Edits::Tree(shrink::qualifiers), 1.0),
    pass("types", Edits::Tree(shrink::types), 0.3),
    pass("options", Edits::Case(launch::settings), 1.0),
    pass("data", Edits::Case(launch::data), 0.5),
    pass("arguments", Edits::Case(launch::arguments), 0.5),
    pass("tokens", Edits::Last, 0.02),
];

/// Reduces a case that the oracle finds interesting, with up to `jobs` tests at once. `observe` is
/// called after each, and is how an interrupted reduction keeps its best case.
pub fn reduce(
    case: Case,
    oracle: &dyn Oracle,
    jobs: usize,
    observe: &mut dyn FnMut(&Progress) -> io::Result<()>,
) -> io::Result<Progress> {
    let draft = Draft::raw(oracle.start(&case));
    let mut reducer = Reducer {
        oracle,
        jobs,
        observe,
        tested: HashMap::from([(draft.digest, None)]),
        draft,
        refused: vec![HashMap::new(); PASSES.len()],
        swept: HashSet::new(),
        unswept: HashSet::new(),
        progress: Progress { best: case, tests: 0, improvements: 0, pass: "" },
    };
    while reducer.round(false)? || reducer.forgive() || reducer.round(true)? {}
    Ok(reducer.progress)
}

struct Reducer<'a> {
    oracle: &'a dyn Oracle,
    jobs: usize,
    observe: &'a mut dyn FnMut(&Progress) -> io::Result<()>,
    draft: Draft,
    /// What the oracle said of each candidate.
    tested: HashMap<blake3::Hash, Option<Case>>,
    /// For each pass, the edits that lost the failure by themselves, and the size of the source then.
    refused: Vec<HashMap<Key, usize>>,
    /// The edits that were tried alone, but took what they left unused with them.
    swept: HashSet<Key>,
    /// Those of them that are now to be tried without that.
    unswept: HashSet<Key>,
    progress: Progress,
}

impl Reducer<'_> {
    /// Opens the refused edits that may fare otherwise now, and says whether there are any.
    fn forgive(&mut self) -> bool {
        let (size, before) =
            (self.draft.tokens() as f64, self.refused.iter().map(HashMap::len).sum());
        for (refused, pass) in self.refused.iter_mut().zip(&PASSES) {
            let share = if THOROUGH.contains(&pass.name) { 1.0 } else { SECOND_CHANCE };
            refused.retain(|key, then| {
                let was_swept = self.swept.remove(key) && self.unswept.insert(*key);
                !was_swept && size >= *then as f64 * share
            });
        }
        self.refused.iter().map(HashMap::len).sum::<usize>() < before
    }

    /// Runs the usual passes or the last ones, and says whether any helped.
    fn round(&mut self, is_last: bool) -> io::Result<bool> {
        let before = self.progress.improvements;
        self.progress.pass = "macros and headers";
        for candidate in self.draft.expansions() {
            if let Some((_, saved)) = self.test(&[&candidate])? {
                self.adopt(candidate, saved)?;
                break;
            }
        }
        for (index, pass) in PASSES.iter().enumerate() {
            if is_last == matches!(pass.edits, Edits::Last) {
                self.progress.pass = pass.name;
                let refused = std::mem::take(&mut self.refused[index]);
                self.refused[index] = self.run(pass, refused)?;
            }
        }
        Ok(self.progress.improvements > before)
    }

    /// Runs a pass until it has nothing new to try. Further tests run beside each one, on the guess that
    /// it will fail; the longer tests have been failing, the more of them.
    fn run(
        &mut self,
        pass: &Pass,
        refused: HashMap<Key, usize>,
    ) -> io::Result<HashMap<Key, usize>> {
        let mut edits = self.draft.edits(&pass.edits);
        let mut search = Search::new(&edits, refused, pass.boldness);
        let (mut invalid, mut width) = (HashSet::new(), 2);
        loop {
            let mut window = Vec::<(Search, Vec<Key>, Draft)>::new();
            while window.len() < width.min(self.jobs) {
                let Some((batch, candidate)) = self.propose(&edits, &search, &mut invalid)? else {
                    break;
                };
                let is_known = matches!(self.tested.get(&candidate.digest), Some(None))
                    || window.iter().any(|(.., other)| other.digest == candidate.digest);
                if let [key] = batch[..]
                    && candidate.is_swept
                {
                    self.swept.insert(key);
                }
                if !is_known {
                    window.push((search.clone(), batch.clone(), candidate));
                }
                search.fail(batch, self.draft.tokens());
            }
            if window.is_empty() {
                return Ok(search.refused);
            }
            width = (2 * width).min(self.jobs);
            if let Some((index, saved)) =
                self.test(&Vec::from_iter(window.iter().map(|it| &it.2)))?
            {
                let (earlier, batch, candidate) = window.swap_remove(index);
                (search, width) = (earlier, 2);
                search.succeed(&batch);
                self.adopt(candidate, saved)?;
                edits = self.draft.edits(&pass.edits);
            }
        }
    }

    /// The next batch that is worth a test. Edits that spoil a batch are noted and replaced.
    fn propose(
        &self,
        edits: &[Edit],
        search: &Search,
        invalid: &mut HashSet<Key>,
    ) -> io::Result<Option<(Vec<Key>, Draft)>> {
        loop {
            let batch = search.batch(edits, invalid);
            if batch.is_empty() {
                return Ok(None);
            }
            let (mut kept, mut candidate, mut waiting) = (Vec::new(), None, vec![&batch[..]]);
            while let Some(part) = waiting.pop() {
                match (self.screen(&[&kept[..], part].concat())?, part) {
                    (Some(valid), _) => {
                        kept.extend(part);
                        candidate = Some(valid);
                    }
                    (None, [edit]) => _ = invalid.insert(edit.key),
                    (None, _) => waiting.extend([&part[part.len() / 2..], &part[..part.len() / 2]]),
                }
            }
            if let Some(candidate) = candidate.filter(|_| kept.len() == batch.len()) {
                return Ok(Some((kept.iter().map(|edit| edit.key).collect(), candidate)));
            }
        }
    }

    fn screen(&self, edits: &[&Edit]) -> io::Result<Option<Draft>> {
        process::check_interruption()?;
        let sweeps = !edits.iter().any(|edit| self.unswept.contains(&edit.key));
        let Some(candidate) = self.draft.edited(edits, sweeps) else { return Ok(None) };
        let is_admitted =
            self.tested.contains_key(&candidate.digest) || self.oracle.admits(&candidate.case)?;
        Ok(is_admitted.then_some(candidate))
    }

    /// Gives the first that is interesting.
    fn test(&mut self, candidates: &[&Draft]) -> io::Result<Option<(usize, Case)>> {
        let new = candidates.iter().filter(|it| !self.tested.contains_key(&it.digest));
        let new: Vec<_> = new.map(|it| (it.digest, &it.case)).collect();
        let oracle = self.oracle;
        let answers =
            process::in_parallel(&new, |(digest, case)| Ok((*digest, oracle.test(case)?)))?;
        self.progress.tests += answers.len() as u64;
        self.tested.extend(answers);
        (self.observe)(&self.progress)?;
        // A case that is adopted is never smaller than the best again, so its answer need not be kept.
        let mut candidates = candidates.iter().enumerate();
        Ok(candidates
            .find_map(|(index, it)| Some((index, self.tested.get_mut(&it.digest)?.take()?))))
    }

    fn adopt(&mut self, draft: Draft, saved: Case) -> io::Result<()> {
        (self.draft, self.progress.best) = (draft, saved);
        self.progress.improvements += 1;
        (self.observe)(&self.progress)
    }
}
