//! The figures of the code that LLVM makes for an AMD GPU.

use adamant_ir::{Function, Module, Op, Space};
use adamant_llvm::{Chip, Llvm, emit_for_gpu, is_texture_function};
use adamant_passes::gpu::spaces;
use adamant_passes::traits::Traits;

use super::flatten::{flatten, used_slots};
use super::{Figures, Measured};

pub fn measure(llvm: &Llvm, mut module: Module, chip: &Chip) -> Result<Measured, String> {
    lower(&mut module, chip);
    check_support(&module, chip)?;
    let assembly =
        llvm.gpu_listing(&emit_for_gpu(&module, chip), chip).map_err(|it| it.to_string())?;
    let figures = read_figures(&assembly).ok_or("LLVM's output lacks the kernel's metadata")?;
    Ok(Measured { figures, in_memory: used_slots(&module), assembly })
}

fn lower(module: &mut Module, chip: &Chip) {
    for function in module.functions.values_mut() {
        if chip.has_images() && !function.loc.is_known() && is_texture_function(&function.name) {
            *function =
                Function::import(&function.name, &function.param_types(), &function.results);
        }
    }
    flatten(module);
    module.functions.values_mut().for_each(spaces::resolve);
}

/// LLVM would abort on each of these, and say nothing useful.
fn check_support(module: &Module, chip: &Chip) -> Result<(), String> {
    for function in module.functions.values() {
        for inst in function.placed_insts() {
            let is_generic = |&value| function.ty(value).space() == Some(Space::Generic);
            let lack = match inst.op {
                Op::SubGroupShuffle if !chip.has_shuffles() => "sub-group functions",
                _ if !chip.has_generic_pointers() && inst.args.iter().any(is_generic) => {
                    "generic pointers whose space is known only at run time"
                }
                _ => continue,
            };
            let place =
                module.describe(inst.loc).map_or(String::new(), |place| format!(" ({place})"));
            return Err(format!("{chip} lacks {lack}{place}"));
        }
    }
    let (needed, most) = (Traits::of(module).local_bytes, chip.local_bytes());
    if needed > most {
        return Err(format!(
            "the kernel needs {needed} bytes of local memory, and {chip} has {most}"
        ));
    }
    Ok(())
}

/// Reads the code object's metadata, and LLVM's comments for what that leaves out.
fn read_figures(assembly: &str) -> Option<Figures> {
    let all = |key: &'static str| {
        let lines = assembly.lines().map(|line| line.trim_start_matches([' ', '-']));
        lines.filter_map(move |line| line.strip_prefix(key)?.trim().parse::<u64>().ok())
    };
    let one = |key| all(key).next();
    Some(Figures {
        vector_registers: one(".vgpr_count:")?,
        scalar_registers: one(".sgpr_count:")?,
        spills: one(".vgpr_spill_count:")?,
        scalar_spills: one(".sgpr_spill_count:")?,
        private_bytes: one(".private_segment_fixed_size:")?,
        local_bytes: one(".group_segment_fixed_size:")?,
        code_bytes: all("; codeLenInByte =").sum(),
        occupancy: one("; Occupancy:"),
        lanes: one(".wavefront_size:")?,
    })
}
