//! The pass list for NVIDIA's GPUs.

use adamant_ir::link::prune;
use adamant_ir::{ArgKind, Module, Space};
use adamant_passes::dead::remove_dead;
use adamant_passes::gpu::abi::{WARP_SIZE, WIDEST_ACCESS};
use adamant_passes::gpu::coarsen::coarsen;
use adamant_passes::gpu::combine::{combine, split_unaligned};
use adamant_passes::gpu::unroll::unroll;
use adamant_passes::gpu::{self, GpuVariant, convergence, division, exit, ids, prepare, spaces};
use adamant_passes::hoist::hoist;
use adamant_passes::inline::Policy;
use adamant_passes::variant::Variant;
use adamant_passes::{addresses, private, sub_groups};

use super::Pipeline;
use crate::dump::Dump;
use crate::gpu::{Precision, is_regrouped};

/// The assembler's time grows faster than LLVM's.
const INLINING: Policy = Policy { largest_callee: 1 << 16, growth: 20_000 };

/// Code that PTX has an instruction for. None if it cannot be coarsened as the variant asks.
pub fn lower_for_gpu(
    module: Module,
    variant: &GpuVariant,
    precision: Precision,
    dump: Option<&mut Dump>,
) -> Option<Module> {
    let is_regrouped = is_regrouped(&module);
    let threads = variant.facts.local_size.map(|size| variant.threads(size));
    let (no_facts, of_threads) =
        (Variant::default(), Variant { local_size: threads, ..variant.facts.clone() });
    let mut pipeline = Pipeline { keeps_words: true, ..Pipeline::new(module, &no_facts, dump) };
    pipeline.build_ssa();
    // How a division rounds is settled before any fact is used, so all variants give the same bits.
    pipeline.each("prepare", |pipeline, id| {
        sub_groups::fix_size(&mut pipeline.module.functions[id], WARP_SIZE.into());
        pipeline.simplify(id, 0);
        pipeline.promote_all(id, 0);
        let function = &mut pipeline.module.functions[id];
        if function.loc.is_known() {
            prepare::fence_atomics(function);
            if precision == Precision::Hardware {
                prepare::estimate_divisions(function);
            }
        }
    });
    pipeline.variant = Some(&variant.facts);
    pipeline.inline(INLINING);
    pipeline.each("optimise", |pipeline, id| {
        pipeline.optimise(id);
        spaces::resolve(&mut pipeline.module.functions[id]);
    });

    let kernel = pipeline.module.kernels[0].function;
    addresses::narrow(&mut pipeline.module, kernel, Some(&variant.facts), false);
    convergence::wait_where_all_come(&mut pipeline.module.functions[kernel]);
    pipeline.each("loops", |pipeline, id| {
        let function = &mut pipeline.module.functions[id];
        hoist(function, |_, _| false);
        unroll(function, variant.trips.into());
        if is_regrouped && id == kernel {
            ids::guard(function, variant);
        }
        ids::lower(function, variant);
        pipeline.simplify(id, 0);
    });
    if let Some(coarsening) = variant.coarsening {
        let function = &mut pipeline.module.functions[kernel];
        *function = coarsen(function, coarsening, threads?[usize::from(coarsening.axis)])?;
        pipeline.variant = Some(&of_threads);
        pipeline.each("coarsen", |pipeline, id| pipeline.simplify(id, 0));
    }

    pipeline.each("addresses", |pipeline, id| {
        let function = &mut pipeline.module.functions[id];
        function.slots.values_mut().for_each(|slot| slot.align = slot.align.max(WIDEST_ACCESS));
        private::lay_out(function, 1);
        division::expand(function);
        let object_bits = variant.object_bits.filter(|_| id == kernel);
        gpu::addresses::narrow(&mut pipeline.module, id, object_bits);
        pipeline.simplify(id, 0);
    });
    pipeline.each("combine", |pipeline, id| {
        let Module { functions, kernels, .. } = &mut pipeline.module;
        let zeros_of_param =
            |index: usize| match (id == kernel).then(|| kernels[0].args[index].kind) {
                Some(ArgKind::Pointer(Space::Local)) => WIDEST_ACCESS.ilog2(),
                Some(ArgKind::Pointer(_)) => variant.buffer_zeros.into(),
                _ => 0,
            };
        split_unaligned(&mut functions[id]);
        combine(&mut functions[id], zeros_of_param, variant.image_zeros.into());
        remove_dead(&mut functions[id]);
    });
    pipeline.each("exit", |pipeline, id| exit::join_returns(&mut pipeline.module.functions[id]));
    // Folding may have removed a function's last call.
    prune(&mut pipeline.module);
    Some(pipeline.module)
}
