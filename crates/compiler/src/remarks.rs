//! What was vectorised, what was not, and why, by source line.

use std::fmt::Write;

use adamant_ir::{Isa, Module, Op, Query, link};
use adamant_passes::remarks::{Access, Remark};
use adamant_passes::variant::Variant;

use crate::{InternalError, guarded, pipeline};

/// The group sizes assumed of launches with one, two and three dimensions.
const USUAL_SIZES: [[u32; 3]; 3] = [[64, 1, 1], [32, 8, 1], [32, 4, 2]];

/// The remarks on one kernel of a program, for a launch on separate buffers of usual sizes.
pub fn remarks(
    program: &Module,
    kernel_index: usize,
    local_size: Option<[u32; 3]>,
    isa: Isa,
) -> Result<String, InternalError> {
    guarded(|| {
        let module = link::extract(program, kernel_index).module;
        let (kernel, dimensions) = (module.kernels[0].clone(), dimensions(&module));
        let size = kernel.required_local_size.or(local_size).unwrap_or(USUAL_SIZES[dimensions - 1]);
        let variant = Variant {
            local_size: Some(size),
            unit_axes: [0, 1, 2].map(|axis| axis >= dimensions && size[axis] == 1),
            small_ids: true,
            small_objects: true,
            distinct_objects: true,
            ..Variant::default()
        };
        let start = module.describe(module.functions[kernel.function].loc).unwrap_or_default();
        let mut lowered = pipeline::lower_optimized(module, &variant, isa, None);
        let verdict = match lowered.packing {
            Ok(packing) => format!("vectorised, {packing}"),
            Err(reason) => format!("not vectorised, because {reason}"),
        };
        let [x, y, z] = size;
        let mut text =
            format!("{start}: kernel `{}`, in groups of {x} x {y} x {z}: {verdict}\n", kernel.name);
        lowered
            .remarks
            .sort_unstable_by_key(|&(loc, remark)| (loc.file, loc.line, loc.column, remark));
        // A walk along a row gathers only in its last few trips.
        lowered.remarks.dedup_by(|later, earlier| {
            let is_rest = |of: fn(Access) -> Remark| {
                [earlier.1, later.1] == [Access::Rows, Access::Scattered].map(of)
            };
            later.0 == earlier.0
                && (later.1 == earlier.1 || is_rest(Remark::Load) || is_rest(Remark::Store))
        });
        for (loc, remark) in lowered.remarks {
            if let Some(place) = lowered.module.describe(loc) {
                _ = writeln!(text, "{place}: {remark}");
            }
        }
        text
    })
}

/// The axes that the kernel's own code names. The library's functions take the axis as an argument,
/// so this looks at the kernel once they are inlined.
fn dimensions(module: &Module) -> usize {
    let inlined = pipeline::inline_only(module.clone());
    let axis = |inst: &adamant_ir::InstData| match inst.op {
        Op::Query(Query::GlobalId | Query::LocalId | Query::GroupId, axis) => {
            Some(usize::from(axis))
        }
        _ => None,
    };
    let insts = inlined.functions.values().flat_map(|function| function.placed_insts());
    insts.filter_map(axis).max().unwrap_or(0) + 1
}
