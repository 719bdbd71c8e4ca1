//! One number for a source location and the whole call stack above it.
//!
//! A function's places are consecutive, and each call in it reserves room for all of its callee's.
//! So code finds its place by one addition to a base that its caller passes, much as Ball and Larus
//! number paths ("Efficient Path Profiling", 1996), and a record of an access stays one word long.

use adamant_findings::{Frame, Side};
use adamant_ir::{FileId, FuncId, Loc, PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;

use crate::abi::Place;

/// A call that would take a function past this many places starts a new stack instead.
const MOST_IN_FUNCTION: u64 = 1 << 20;

#[derive(Clone, Debug, Default)]
enum Target {
    #[default]
    Here,
    Builtin(String),
    Call(FuncId),
}

#[derive(Clone, Debug, Default)]
struct Numbering {
    name: String,
    /// By the first place of each.
    entries: Vec<(u64, Loc, Target)>,
    count: u64,
    /// The text of each line, by the name of its file and its number.
    lines: FxHashMap<(String, u32), String>,
}

#[derive(Default)]
pub struct Places {
    functions: SecondaryMap<FuncId, Numbering>,
    /// The functions at which stacks start, by their first place.
    roots: Vec<(u64, FuncId)>,
    pub count: u64,
    pub files: PrimaryMap<FileId, String>,
}

/// How a callee's base is found.
pub enum Base {
    AfterCallers(u64),
    Fixed(u64),
}

impl Places {
    /// Takes the table of a [`adamant_ir::mark::Mark::Source`].
    pub fn set_source(&mut self, function: FuncId, table: &[u8]) {
        let text = String::from_utf8_lossy(table);
        let fields: Vec<_> = text.split('\0').collect();
        let line = |[file, number, text]: &[&str; 3]| {
            Some(((file.to_string(), number.parse().ok()?), text.to_string()))
        };
        self.functions[function].lines = fields.as_chunks().0.iter().filter_map(line).collect();
    }

    /// A function's first place is its heading.
    pub fn begin(&mut self, function: FuncId, name: &str, loc: Loc) {
        self.functions[function].name = name.into();
        self.add(function, loc, Target::Here, 1);
    }

    pub fn here(&mut self, function: FuncId, loc: Loc) -> u64 {
        match self.functions[function].entries.last() {
            Some(&(place, last, Target::Here)) if last == loc => place,
            _ => self.add(function, loc, Target::Here, 1),
        }
    }

    /// All that happens in a built-in function has the place of its call.
    pub fn builtin(&mut self, function: FuncId, loc: Loc, name: &str) -> u64 {
        self.add(function, loc, Target::Builtin(name.into()), 1)
    }

    /// The callee must be complete.
    pub fn call(&mut self, function: FuncId, loc: Loc, callee: FuncId) -> Base {
        let count = self.functions[callee].count;
        if self.functions[function].count + count > MOST_IN_FUNCTION {
            return Base::Fixed(self.root(callee));
        }
        Base::AfterCallers(self.add(function, loc, Target::Call(callee), count))
    }

    pub fn root(&mut self, function: FuncId) -> u64 {
        if let Some(&(base, _)) = self.roots.iter().find(|root| root.1 == function) {
            return base;
        }
        let base = self.count;
        self.roots.push((base, function));
        self.count += self.functions[function].count;
        base
    }

    fn add(&mut self, function: FuncId, loc: Loc, target: Target, count: u64) -> u64 {
        let numbering = &mut self.functions[function];
        numbering.entries.push((numbering.count, loc, target));
        numbering.count += count;
        numbering.count - count
    }

    /// All of a side but its work-item.
    pub fn describe(&self, place: Place, action: &str) -> Side {
        let mut side = Side { action: action.into(), ..Side::default() };
        let mut place = u64::from(place);
        let (base, mut function) = self.roots[self.roots.partition_point(|it| it.0 <= place) - 1];
        place -= base;
        loop {
            let Numbering { name, entries, lines, .. } = &self.functions[function];
            let (first, loc, target) = &entries[entries.partition_point(|it| it.0 <= place) - 1];
            side.file = self.files.get(loc.file).cloned().unwrap_or_default();
            (side.line, side.column) = (loc.line, loc.column);
            side.source = lines.get(&(side.file.clone(), loc.line)).cloned();
            // A kernel's entry only calls the kernel, and has its name.
            if matches!(&side.stack[..], [entry] if entry.function == *name) {
                side.stack.clear();
            }
            let (file, line, column) = (side.file.clone(), loc.line, loc.column);
            side.stack.push(Frame { function: name.clone(), file, line, column });
            match target {
                Target::Call(callee) => (function, place) = (*callee, place - first),
                Target::Builtin(name) => break side.action += &format!(" in `{name}`"),
                Target::Here => break,
            }
        }
        side.stack.reverse();
        side
    }
}
