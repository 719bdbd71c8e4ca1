//! Lowering for the baseline, which no process boundary protects the host from.

use adamant_ir::Module;
use adamant_ir::budget::{self, MAKING};
use adamant_passes::variant::Variant;

use crate::pipeline::{Lowered, lower_baseline};

/// The work that any kernel may take, and that each of its instructions adds.
const FREE_STEPS: u64 = 2_000_000 * MAKING;
const STEPS_EACH: u64 = 4 * MAKING;

/// Lowers an extracted kernel, in time and room that are linear in its size, or says why not.
pub fn lower_in_host(kernel: &Module, variant: &Variant) -> Result<Lowered, String> {
    let size: usize = kernel.functions.values().map(|function| function.insts.len()).sum();
    let lower = || lower_baseline(kernel.clone(), variant);
    budget::within(FREE_STEPS + STEPS_EACH * size as u64, lower).ok_or_else(|| {
        let place = kernel.describe(kernel.functions[kernel.kernels[0].function].loc);
        let place = place.map_or(String::new(), |place| format!(" (at {place})"));
        format!("its control flow is too intricate for the baseline{place}")
    })
}
