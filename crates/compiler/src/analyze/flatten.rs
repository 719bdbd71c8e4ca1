//! Inlines and unrolls one work-item's code as a GPU's compiler would, to see which variables that
//! puts in registers.

use adamant_ir::link::{callees_first, prune};
use adamant_ir::{FuncId, Function, Inlining, Linkage, Module, Op, SecondaryMap, SlotData};
use adamant_passes::canonical::make_reducible;
use adamant_passes::dead::remove_dead;
use adamant_passes::promote::promote;
use adamant_passes::simplify::{Settings, simplify};

/// GPU compilers inline everything, as long as the result is of a sane size.
const LARGEST_INLINED: u64 = 200_000;
/// The most instructions that unrolling adds in one round.
const UNROLLING: usize = 20_000;

pub fn flatten(module: &mut Module) {
    prune(module);
    for function in module.functions.values_mut() {
        promote(function);
        remove_dead(function);
        make_reducible(function);
    }
    let inlined = choose_inlined(module);
    for id in module.functions.keys().filter(|&id| !inlined[id]) {
        if module.functions[id].linkage == Linkage::Import {
            continue;
        }
        simplify(module, id, Settings { inline: Some(&inlined), ..Settings::default() });
        // Unrolling makes indices constant, and a promoted variable may have held another's index.
        for unroll_budget in [0, UNROLLING, UNROLLING, 0] {
            simplify(module, id, Settings { unroll_budget, ..Settings::default() });
            while promote(&mut module.functions[id]) {
                simplify(module, id, Settings::default());
            }
        }
    }
    prune(module);
}

/// In a huge kernel only the library's functions that take pointers are, so that their spaces are known.
fn choose_inlined(module: &Module) -> SecondaryMap<FuncId, bool> {
    let (mut sizes, kernel) = (SecondaryMap::<FuncId, u64>::new(), module.kernels[0].function);
    for id in callees_first(module) {
        let function = &module.functions[id];
        let own = function.placed_insts().count() as u64;
        sizes[id] = function.callees().fold(own, |size, callee| size.saturating_add(sizes[callee]));
    }
    let mut inlined = SecondaryMap::new();
    for (id, function) in module.functions.iter().filter(|it| it.1.linkage != Linkage::Import) {
        let takes_pointer = function.param_types().iter().any(|ty| ty.is_ptr());
        let is_wanted = match function.loc.is_known() {
            true => sizes[kernel] <= LARGEST_INLINED && function.inlining != Inlining::Never,
            false => sizes[kernel] <= LARGEST_INLINED || takes_pointer,
        };
        inlined[id] = is_wanted && id != kernel;
    }
    inlined
}

/// The slots that a module still uses.
pub fn used_slots(module: &Module) -> Vec<SlotData> {
    fn of(function: &Function) -> impl Iterator<Item = SlotData> {
        function.placed_insts().filter_map(|inst| match inst.op {
            Op::SlotAddress(slot) => Some(function.slots[slot].clone()),
            _ => None,
        })
    }
    module.functions.values().flat_map(of).collect()
}
