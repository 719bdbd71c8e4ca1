//! What the device needs to know of a kernel before any code is generated.

use adamant_ir::{FuncId, GlobalId, Module, Op, Query, SecondaryMap, Space, cfg::Cfg};

use crate::analysis::polling::observes;

/// Facts about the one kernel of an extracted module.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Traits {
    /// The kernel cannot tell how its work-items are grouped, so a launch may regroup them.
    pub ignores_groups: bool,
    pub has_barrier: bool,
    pub has_loop: bool,
    pub uses_sub_groups: bool,
    pub prints: bool,
    /// It has an atomic or a volatile load, by which it could wait for another work-group.
    pub synchronises: bool,
    /// The size of the kernel's own `local` variables.
    pub local_bytes: u64,
    /// The size of all variables along the deepest chain of calls.
    pub private_bytes: u64,
    /// The number of instructions, with each function counted once.
    pub size: u64,
}

impl Traits {
    pub fn of(module: &Module) -> Self {
        let kernel = &module.kernels[0];
        let local_bytes = LocalLayout::of(module).size;
        let mut traits = Self { local_bytes, ..Self::default() };
        let mut sees_groups = local_bytes > 0
            || kernel.args.iter().any(|arg| arg.kind.param_type().space() == Some(Space::Local));
        let mut stack_bytes = SecondaryMap::<FuncId, u64>::new();

        for id in adamant_ir::link::callees_first(module) {
            let function = &module.functions[id];
            for inst in function.placed_insts() {
                traits.size += 1;
                match inst.op {
                    Op::Barrier(_) => traits.has_barrier = true,
                    Op::SubGroupShuffle | Op::ActiveShuffle => traits.uses_sub_groups = true,
                    Op::Print => traits.prints = true,
                    Op::Query(query, _) => {
                        use Query::{GlobalId, GlobalOffset, GlobalSize, WorkDim};
                        sees_groups |=
                            !matches!(query, GlobalId | GlobalSize | GlobalOffset | WorkDim);
                    }
                    _ => traits.synchronises |= observes(function, inst),
                }
            }
            let cfg = Cfg::new(function);
            traits.has_loop |= cfg.order().iter().any(|&block| {
                function.successors(block).any(|next| cfg.position(next) <= cfg.position(block))
            });
            let own =
                function.slots.values().fold(0_u64, |sum, slot| sum.saturating_add(slot.size));
            let called = function.callees().map(|callee| stack_bytes[callee]).max();
            stack_bytes[id] = own.saturating_add(called.unwrap_or(0));
        }
        traits.private_bytes = stack_bytes[kernel.function];
        traits.ignores_groups = !(sees_groups || traits.has_barrier || traits.uses_sub_groups);
        traits
    }
}

/// Where each `local` variable lies in local memory.
pub struct LocalLayout {
    pub offsets: SecondaryMap<GlobalId, u64>,
    pub size: u64,
}

impl LocalLayout {
    pub fn of(module: &Module) -> Self {
        let mut layout = Self { offsets: SecondaryMap::new(), size: 0 };
        for (id, global) in module.globals.iter().filter(|(_, global)| global.space == Space::Local)
        {
            // An array that starts on a cache line has no vector access that straddles two.
            let align = u64::from(global.align).max(if global.size >= 64 { 64 } else { 1 });
            layout.offsets[id] = layout.size.next_multiple_of(align);
            layout.size = layout.offsets[id].saturating_add(global.size);
        }
        layout
    }
}
