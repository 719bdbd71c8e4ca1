//! Joining modules, and taking one kernel out of a program.

use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    FileId, FuncId, Function, Global, GlobalId, Kernel, Linkage, Loc, Module, Op, SecondaryMap,
    Target,
};

/// Why modules do not make a program.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}error: {fault}", place.as_ref().map_or(String::new(), |place| format!("{place}: ")))]
pub struct LinkError {
    pub fault: LinkFault,
    /// A location in the module at fault.
    pub loc: Loc,
    /// The location as `file:line:column`.
    pub place: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LinkFault {
    #[error("`{0}` is defined more than once")]
    Duplicate(String),
    #[error("`{0}` has a different type in another part of the program")]
    Mismatch(String),
    #[error("`{0}` is used but never defined")]
    Undefined(String),
    #[error("this call of `{0}` is recursive, which OpenCL C does not allow")]
    Recursion(String),
    #[error(
        "`{0}` makes too many calls that reach a barrier: inlined, they exceed {1} instructions"
    )]
    TooLarge(String, u64),
}

impl LinkError {
    pub fn new(fault: LinkFault, module: &Module, loc: Loc) -> Self {
        Self { fault, loc, place: module.describe(loc) }
    }
}

/// Brings functions and globals from one module into another, with all that they reach.
///
/// Asking for one gives its new id at once; its contents arrive with [`Copier::finish`].
pub struct Copier<'a> {
    from: &'a Module,
    functions: FxHashMap<FuncId, FuncId>,
    globals: FxHashMap<GlobalId, GlobalId>,
    files: SecondaryMap<FileId, Option<FileId>>,
    pending: Vec<Target>,
}

impl<'a> Copier<'a> {
    pub fn new(from: &'a Module) -> Self {
        Self {
            from,
            functions: FxHashMap::default(),
            globals: FxHashMap::default(),
            files: SecondaryMap::new(),
            pending: Vec::new(),
        }
    }

    /// Makes uses of `source` refer to `target`, which the destination has already.
    ///
    /// # Panics
    /// If one is a function and the other a global.
    pub fn bind(&mut self, source: Target, target: Target) {
        match (source, target) {
            (Target::Function(source), Target::Function(target)) => {
                self.functions.insert(source, target);
            }
            (Target::Global(source), Target::Global(target)) => {
                self.globals.insert(source, target);
            }
            _ => panic!("a function cannot stand for a global"),
        }
    }

    /// Like [`Self::bind`], and overwrites `target` with a copy of `source`.
    pub fn replace(&mut self, source: Target, target: Target) {
        self.bind(source, target);
        self.pending.push(source);
    }

    pub fn function(&mut self, into: &mut Module, id: FuncId) -> FuncId {
        *self.functions.entry(id).or_insert_with(|| {
            self.pending.push(Target::Function(id));
            into.functions.push(Function::import("", &[], &[]))
        })
    }

    pub fn global(&mut self, into: &mut Module, id: GlobalId) -> GlobalId {
        *self.globals.entry(id).or_insert_with(|| {
            self.pending.push(Target::Global(id));
            into.globals.push(self.from.globals[id].clone())
        })
    }

    pub fn target(&mut self, into: &mut Module, target: Target) -> Target {
        match target {
            Target::Function(id) => Target::Function(self.function(into, id)),
            Target::Global(id) => Target::Global(self.global(into, id)),
        }
    }

    /// Copies everything asked for so far, and what that reaches.
    pub fn finish(&mut self, into: &mut Module) {
        while let Some(target) = self.pending.pop() {
            match target {
                Target::Function(id) => {
                    into.functions[self.functions[&id]] = self.copy_function(into, id);
                }
                Target::Global(id) => into.globals[self.globals[&id]] = self.copy_global(into, id),
            }
        }
    }

    fn copy_function(&mut self, into: &mut Module, id: FuncId) -> Function {
        let mut function = self.from.functions[id].clone();
        self.relocate(into, &mut function.loc);
        function.slots.values_mut().for_each(|slot| self.relocate(into, &mut slot.loc));
        for block in function.blocks.values_mut() {
            self.relocate(into, &mut block.loc);
            for &inst in &block.insts {
                let inst = &mut function.insts[inst];
                self.relocate(into, &mut inst.loc);
                match &mut inst.op {
                    Op::Call(callee) => *callee = self.function(into, *callee),
                    Op::GlobalAddress(global) => *global = self.global(into, *global),
                    _ => {}
                }
            }
        }
        function
    }

    fn copy_global(&mut self, into: &mut Module, id: GlobalId) -> Global {
        let mut global = self.from.globals[id].clone();
        self.relocate(into, &mut global.loc);
        for relocation in &mut global.relocations {
            relocation.target = self.global(into, relocation.target);
        }
        global
    }

    fn relocate(&mut self, into: &mut Module, loc: &mut Loc) {
        if loc.is_known() {
            let name = &self.from.files[loc.file];
            loc.file = *self.files[loc.file].get_or_insert_with(|| into.files.push(name.clone()));
        }
    }
}

/// What a module says of one name.
#[derive(Clone, Copy)]
struct Symbol<'a> {
    module: &'a Module,
    target: Target,
    name: &'a str,
    linkage: Linkage,
    loc: Loc,
}

impl<'a> Symbol<'a> {
    fn of(module: &'a Module, target: Target) -> Self {
        let (name, linkage, loc) = match target {
            Target::Function(id) => {
                let function = &module.functions[id];
                (&function.name, function.linkage, function.loc)
            }
            Target::Global(id) => {
                let global = &module.globals[id];
                (&global.name, global.linkage, global.loc)
            }
        };
        Self { module, target, name, linkage, loc }
    }

    fn all(module: &'a Module) -> impl Iterator<Item = Self> {
        let functions = module.functions.keys().map(Target::Function);
        let globals = module.globals.keys().map(Target::Global);
        functions.chain(globals).map(|target| Self::of(module, target))
    }

    fn strength(self) -> u8 {
        match self.linkage {
            Linkage::Import => 0,
            Linkage::Weak => 1,
            Linkage::Export | Linkage::Internal => 2,
        }
    }

    fn agrees_with(self, other: Self) -> bool {
        match (self.target, other.target) {
            (Target::Function(a), Target::Function(b)) => {
                let (a, b) = (&self.module.functions[a], &other.module.functions[b]);
                a.results == b.results && a.param_types() == b.param_types()
            }
            (Target::Global(a), Target::Global(b)) => {
                self.module.globals[a].space == other.module.globals[b].space
            }
            _ => false,
        }
    }

    fn error(self, fault: fn(String) -> LinkFault) -> LinkError {
        LinkError::new(fault(self.name.to_owned()), self.module, self.loc)
    }
}

/// Joins modules by name. A name that none defines stays an import; see [`check_complete`].
pub fn link<'a>(modules: impl IntoIterator<Item = &'a Module>) -> Result<Module, LinkError> {
    let modules: Vec<_> = modules.into_iter().collect();
    let winners = choose_definitions(&modules)?;
    let mut program = Module::default();
    let mut copiers: Vec<_> = modules.iter().map(|module| Copier::new(module)).collect();
    for (index, module) in modules.iter().enumerate() {
        for symbol in Symbol::all(module) {
            let (owner, source) = match symbol.linkage {
                Linkage::Internal => (index, symbol.target),
                _ => (winners[symbol.name].0, winners[symbol.name].1.target),
            };
            let target = copiers[owner].target(&mut program, source);
            copiers[index].bind(symbol.target, target);
        }
    }

    let mut kernel_names = FxHashSet::default();
    for (module, copier) in modules.iter().zip(&mut copiers) {
        for kernel in &module.kernels {
            if !kernel_names.insert(&kernel.name) {
                let loc = module.functions[kernel.function].loc;
                return Err(LinkError::new(LinkFault::Duplicate(kernel.name.clone()), module, loc));
            }
            let function = copier.function(&mut program, kernel.function);
            program.kernels.push(Kernel { function, ..kernel.clone() });
        }
        copier.finish(&mut program);
    }
    Ok(program)
}

/// The strongest symbol of each shared name, with the index of its module.
fn choose_definitions<'a>(
    modules: &[&'a Module],
) -> Result<FxHashMap<&'a str, (usize, Symbol<'a>)>, LinkError> {
    let mut winners = FxHashMap::default();
    for (index, module) in modules.iter().enumerate() {
        for symbol in Symbol::all(module).filter(|symbol| symbol.linkage != Linkage::Internal) {
            let (owner, winner) = match winners.entry(symbol.name) {
                Entry::Vacant(entry) => {
                    entry.insert((index, symbol));
                    continue;
                }
                Entry::Occupied(entry) => entry.into_mut(),
            };
            if symbol.linkage == Linkage::Export && winner.linkage == Linkage::Export {
                return Err(symbol.error(LinkFault::Duplicate));
            }
            if !symbol.agrees_with(*winner) {
                return Err(symbol.error(LinkFault::Mismatch));
            }
            if symbol.strength() > winner.strength() {
                (*owner, *winner) = (index, symbol);
            }
        }
    }
    Ok(winners)
}

/// Drops the functions that no kernel reaches. Globals keep their ids.
pub fn prune(module: &mut Module) {
    let mut reached = SecondaryMap::<FuncId, bool>::new();
    let mut pending: Vec<_> = module.kernels.iter().map(|kernel| kernel.function).collect();
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut reached[id], true) {
            pending.extend(module.functions[id].callees());
        }
    }

    let mut new_ids = SecondaryMap::<FuncId, Option<FuncId>>::new();
    for (id, function) in std::mem::take(&mut module.functions) {
        new_ids[id] = reached[id].then(|| module.functions.push(function));
    }
    let renumber = |id: &mut FuncId| *id = new_ids[*id].expect("a callee is reached");
    module.kernels.iter_mut().for_each(|kernel| renumber(&mut kernel.function));
    for function in module.functions.values_mut() {
        for &inst in function.blocks.values().flat_map(|block| &block.insts) {
            if let Op::Call(callee) = &mut function.insts[inst].op {
                renumber(callee);
            }
        }
    }
}

/// Checks that a module can run: it uses no import, and no function reaches itself.
pub fn check_complete(module: &Module) -> Result<(), LinkError> {
    let in_code = module.functions.values().flat_map(Function::placed_insts).filter_map(|inst| {
        match inst.op {
            Op::Call(id) => Some((Target::Function(id), inst.loc)),
            Op::GlobalAddress(id) => Some((Target::Global(id), inst.loc)),
            _ => None,
        }
    });
    let in_data = module.globals.values().flat_map(|global| {
        global.relocations.iter().map(|relocation| (Target::Global(relocation.target), global.loc))
    });
    for (target, loc) in in_code.chain(in_data) {
        let symbol = Symbol::of(module, target);
        if symbol.linkage == Linkage::Import {
            return Err(Symbol { loc, ..symbol }.error(LinkFault::Undefined));
        }
    }
    match walk_calls(module).1 {
        Some((callee, loc)) => {
            let name = module.functions[callee].name.clone();
            Err(LinkError::new(LinkFault::Recursion(name), module, loc))
        }
        None => Ok(()),
    }
}

/// Every function, each after those that it calls, if the calls form no cycle.
pub fn callees_first(module: &Module) -> Vec<FuncId> {
    walk_calls(module).0
}

/// The functions in postorder, and the first call that closes a cycle.
fn walk_calls(module: &Module) -> (Vec<FuncId>, Option<(FuncId, Loc)>) {
    #[derive(Clone, Copy, Default, PartialEq)]
    enum State {
        #[default]
        Unseen,
        Open,
        Done,
    }
    let mut states = SecondaryMap::<FuncId, State>::new();
    let mut order = Vec::with_capacity(module.functions.len());
    let mut cycle = None;
    let mut stack = Vec::new();
    for root in module.functions.keys() {
        if states[root] == State::Unseen {
            states[root] = State::Open;
            stack.push((root, module.functions[root].placed_insts()));
        }
        while let Some((id, insts)) = stack.last_mut() {
            let Some(inst) = insts.next() else {
                states[*id] = State::Done;
                order.push(*id);
                stack.pop();
                continue;
            };
            let Op::Call(callee) = inst.op else { continue };
            match states[callee] {
                State::Unseen => {
                    states[callee] = State::Open;
                    stack.push((callee, module.functions[callee].placed_insts()));
                }
                State::Open => cycle = cycle.or(Some((callee, inst.loc))),
                State::Done => {}
            }
        }
    }
    (order, cycle)
}

/// One kernel of a program, and what it reaches.
#[derive(Clone, Debug, PartialEq)]
pub struct Extracted {
    pub module: Module,
    /// The program's id for each of the module's globals.
    pub globals: Vec<GlobalId>,
}

/// Copies one kernel out of a program, in time that does not depend on the other kernels.
pub fn extract(program: &Module, kernel_index: usize) -> Extracted {
    let kernel = &program.kernels[kernel_index];
    let mut module = Module::default();
    let mut copier = Copier::new(program);
    let function = copier.function(&mut module, kernel.function);
    copier.finish(&mut module);
    module.kernels.push(Kernel { function, ..kernel.clone() });

    let mut globals: Vec<_> = copier.globals.keys().copied().collect();
    globals.sort_unstable_by_key(|id| copier.globals[id]);
    Extracted { module, globals }
}
