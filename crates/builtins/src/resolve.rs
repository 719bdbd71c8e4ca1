//! Loading the part of the library that a program reaches.

use adamant_ir::{FuncId, Function, GlobalId, Linkage, Module, Op};
use rustc_hash::FxHashMap;

use crate::table::{FUNCTIONS, GLOBALS, SYMBOLS};

/// Gives a body to each import that names a library function, and brings in what those reach.
pub fn resolve(module: &mut Module) {
    let mut loader = Loader::default();
    for (id, function) in &module.functions {
        if function.linkage == Linkage::Import
            && let Some(stored) = SYMBOLS.get(&function.name)
        {
            loader.functions.insert(stored, id);
            loader.pending.push((stored, id));
        }
    }
    loader.finish(module);
}

/// Replaces each library function `f` of a resolved module by the library's `{prefix}f`, if any.
pub fn substitute(module: &mut Module, prefix: &str) {
    let mut loader = Loader::default();
    for (id, function) in &module.functions {
        if !function.loc.is_known()
            && let Some(stored) = SYMBOLS.get(format!("{prefix}{}", function.name))
        {
            loader.pending.push((stored, id));
        }
    }
    loader.finish(module);
}

/// Maps the library's ids to the program's.
#[derive(Default)]
struct Loader {
    functions: FxHashMap<FuncId, FuncId>,
    globals: FxHashMap<GlobalId, GlobalId>,
    pending: Vec<(FuncId, FuncId)>,
}

impl Loader {
    fn finish(mut self, module: &mut Module) {
        while let Some((stored, id)) = self.pending.pop() {
            module.functions[id] = self.load(module, stored);
        }
    }

    fn load(&mut self, module: &mut Module, stored: FuncId) -> Function {
        let mut function =
            FUNCTIONS.get(stored.as_u32().to_le_bytes()).expect("the library is complete");
        function.linkage = Linkage::Internal;
        for inst in function.insts.values_mut() {
            match &mut inst.op {
                Op::Call(callee) => *callee = self.function(module, *callee),
                Op::GlobalAddress(global) => *global = self.global(module, *global),
                _ => {}
            }
        }
        function
    }

    fn function(&mut self, module: &mut Module, stored: FuncId) -> FuncId {
        *self.functions.entry(stored).or_insert_with(|| {
            let id = module.functions.push(Function::import("", &[], &[]));
            self.pending.push((stored, id));
            id
        })
    }

    /// The library's variables hold no addresses, so they reach nothing further.
    fn global(&mut self, module: &mut Module, stored: GlobalId) -> GlobalId {
        *self.globals.entry(stored).or_insert_with(|| {
            let global = GLOBALS.get(stored.as_u32().to_le_bytes());
            module.globals.push(global.expect("the library is complete"))
        })
    }
}
