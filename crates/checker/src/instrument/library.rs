//! Which built-in functions run as they are.
//!
//! Such a function, `sin` for one, touches no memory of the program's, and its results are unset if
//! any argument is. That is quicker, and the branches inside it are not the program's concern.

use adamant_ir::link::callees_first;
use adamant_ir::mark::Mark;
use adamant_ir::{
    CastOp, EntityRef, FuncId, Function, Module, Op, SecondaryMap, Space, Terminator, Type,
};
use adamant_passes::private;

/// Arithmetic of up to this many instructions is followed exactly: `cross` ignores a fourth lane.
const SMALL: u64 = 40;

/// A function together with all that it calls.
#[derive(Clone, Copy, Default)]
struct Summary {
    is_closed: bool,
    branches: bool,
    computes_reals: bool,
    size: u64,
}

pub struct Library {
    summaries: SecondaryMap<FuncId, Summary>,
    rewritten: SecondaryMap<FuncId, bool>,
}

/// The library has no locations.
pub fn is_builtin(function: &Function) -> bool {
    !function.loc.is_known()
}

impl Library {
    pub fn new(module: &Module) -> Self {
        let mut library = Self { summaries: SecondaryMap::new(), rewritten: SecondaryMap::new() };
        let order = callees_first(module);
        for &id in &order {
            library.summaries[id] = library.summarise(module, &module.functions[id]);
        }
        library.rewritten[module.kernels[0].function] = true;
        for &id in order.iter().rev() {
            if library.rewritten[id] {
                for callee in module.functions[id].callees() {
                    let is_mark = Mark::of(&module.functions[callee]).is_some();
                    library.rewritten[callee] |= !is_mark && !library.is_opaque(module, id, callee);
                }
            }
        }
        library
    }

    fn summarise(&self, module: &Module, function: &Function) -> Summary {
        let mut summary = Summary { is_closed: is_builtin(function), ..Summary::default() };
        summary.branches = function
            .blocks
            .values()
            .any(|block| matches!(block.terminator, Terminator::Branch(..)));
        for inst in function.placed_insts() {
            summary.size = summary.size.saturating_add(1);
            match inst.op {
                Op::Call(callee) => {
                    let called = self.summaries[callee];
                    summary.is_closed &= called.is_closed;
                    summary.branches |= called.branches;
                    summary.computes_reals |= called.computes_reals;
                    summary.size = summary.size.saturating_add(called.size);
                }
                Op::Fma => summary.computes_reals = true,
                Op::Binary(op) => summary.computes_reals |= op.is_float(),
                Op::GlobalAddress(id) => {
                    summary.is_closed &= module.globals[id].space == Space::Constant;
                }
                Op::Query(..) | Op::Image(_) | Op::InSpace(_) => summary.is_closed = false,
                Op::Load(_) | Op::Store(_) | Op::Reset(_) => {}
                ref op => summary.is_closed &= op.is_pure(),
            }
        }
        summary
    }

    /// Whether a call goes to the function as it is.
    pub fn is_opaque(&self, module: &Module, caller: FuncId, callee: FuncId) -> bool {
        let (summary, function) = (self.summaries[callee], &module.functions[callee]);
        // The library's own functions on several channels treat each apart.
        let is_one_value = function.results.len() == 1 || !is_builtin(&module.functions[caller]);
        summary.is_closed
            && (summary.branches || summary.computes_reals && summary.size > SMALL)
            && is_one_value
            && !function.params().iter().any(|&param| function.ty(param).is_ptr())
    }

    pub fn is_rewritten(&self, id: FuncId) -> bool {
        self.rewritten[id]
    }

    /// Makes the functions that opaque calls may reach ready for a back end, and drops the globals.
    pub fn keep_as_they_are(&self, module: &mut Module, addresses: &[u64]) {
        for (_, function) in module.functions.iter_mut().filter(|it| self.summaries[it.0].is_closed)
        {
            private::lay_out(function, 1);
            for inst in function.insts.keys() {
                if let Op::GlobalAddress(global) = function.insts[inst].op
                    && let Some(&address) = addresses.get(global.index())
                {
                    let address = function.constant(Type::I64, address);
                    function.insts[inst].op = Op::Cast(CastOp::Bitcast);
                    function.insts[inst].args.push(address);
                }
            }
        }
        module.globals.clear();
    }
}
