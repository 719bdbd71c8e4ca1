//! The pass lists: from one kernel's portable IR to a module that a back end can translate.

mod gpu;

use adamant_ir::link::prune;
use adamant_ir::text::{Style, print_with};
use adamant_ir::{FuncId, Function, Isa, Linkage, Module, Op};
use adamant_passes::abi::{Frames, SUB_GROUP_SIZE};
use adamant_passes::canonical::make_reducible;
use adamant_passes::cells::keep_in_registers;
use adamant_passes::columns::walk_rows;
use adamant_passes::dead::remove_dead;
use adamant_passes::flatten::flatten;
use adamant_passes::group::Lowering;
use adamant_passes::hoist::hoist;
use adamant_passes::inline::{self, Policy};
use adamant_passes::legalise::legalise;
use adamant_passes::merge::merge_groups;
use adamant_passes::outline::outline_retries;
use adamant_passes::plan::{Plan, Planned, Tactic};
use adamant_passes::promote::promote;
use adamant_passes::remarks::Remarks;
use adamant_passes::rows::unroll_row_walks;
use adamant_passes::scalarise::scalarise;
use adamant_passes::schedule::schedule;
use adamant_passes::segments::prefetch_segments;
use adamant_passes::simplify::{Settings, simplify};
use adamant_passes::traits::Traits;
use adamant_passes::truths::narrow_truths;
use adamant_passes::variant::Variant;
use adamant_passes::vectorise::{Packing, Scalar};
use adamant_passes::{addresses, group, private, streaming, sub_groups};

pub(crate) use self::gpu::lower_for_gpu;
use crate::dump::Dump;

const BASELINE_INLINING: Policy = Policy { largest_callee: 24, growth: 2_000 };
const OPTIMIZED_INLINING: Policy = Policy { largest_callee: 1 << 16, growth: 60_000 };
/// The most instructions that unrolling adds to a function in one round.
const UNROLLING: usize = 20_000;

/// A module whose entry is [`adamant_passes::abi::ENTRY`].
pub struct Lowered {
    pub module: Module,
    pub frames: Frames,
    /// Which work-items run together, or why none do. The baseline gives [`Packing::SCALAR`].
    pub packing: Result<Packing, Scalar>,
    pub planned: Planned,
    pub remarks: Remarks,
}

/// The least that gives fair scalar code.
pub fn lower_baseline(module: Module, variant: &Variant) -> Lowered {
    let mut pipeline = Pipeline::new(module, variant, None);
    pipeline.build_ssa();
    pipeline.inline(BASELINE_INLINING);
    pipeline.each("promote", |pipeline, id| pipeline.promote_all(id, 0));

    // Sub-group functions have one lowering, which is split into scalars again.
    let packing = Packing::for_sub_groups(&pipeline.module, variant).unwrap_or(Packing::SCALAR);
    pipeline.each_function("private", |function| private::lay_out(function, packing.lanes));
    let Lowering { frames, remarks, .. } = pipeline.lower_groups(variant, packing, Isa::Sse2);
    if packing.lanes > 1 {
        pipeline.each_function("legalise", |function| legalise(function, Isa::Sse2, true));
        pipeline.each_function("scalarise", |function| *function = scalarise(function));
        pipeline.each("simplify", |pipeline, id| pipeline.simplify(id, 0));
    }
    Lowered {
        module: pipeline.module,
        frames,
        packing: Ok(packing),
        planned: Planned::only(packing),
        remarks,
    }
}

/// Vector code that needs only instruction selection and register allocation.
pub fn lower_optimized(
    module: Module,
    variant: &Variant,
    isa: Isa,
    dump: Option<&mut Dump>,
) -> Lowered {
    let is_regrouped = Traits::of(&module).ignores_groups;
    let mut pipeline = Pipeline::new(module, variant, dump);
    pipeline.build_ssa();
    // Folding first lets the inliner judge functions by their true sizes.
    pipeline.each("promote", |pipeline, id| {
        if let Some(local_size) = variant.local_size {
            let size = u64::from(local_size.iter().product::<u32>()).min(SUB_GROUP_SIZE.into());
            sub_groups::fix_size(&mut pipeline.module.functions[id], size);
        }
        pipeline.simplify(id, 0);
        pipeline.promote_all(id, 0);
    });
    pipeline.inline(OPTIMIZED_INLINING);
    pipeline.each("optimise", Pipeline::optimise);

    let (plan, kernel) = (&variant.plan, pipeline.module.kernels[0].function);
    let merged = merge_groups(&mut pipeline.module, variant, isa);
    let (ranked, packing) = pipeline.choose_packing(variant, merged.as_ref(), isa);
    let chosen = packing.unwrap_or(Packing::SCALAR);
    let facts = merged.as_ref().filter(|_| chosen.merged).unwrap_or(variant);
    pipeline.each("private", |pipeline, id| {
        if !pipeline.module.functions[id].slots.is_empty() {
            private::lay_out(&mut pipeline.module.functions[id], chosen.lanes);
            pipeline.simplify(id, 0);
        }
    });
    if packing.is_ok() && variant.beyond_cache {
        let function = &mut pipeline.module.functions[kernel];
        let has_outputs =
            isa != Isa::Neon && streaming::find_outputs(function, plan.uses(Tactic::StreamStores));
        let has_columns = plan.uses(Tactic::KeepColumnWalks)
            || walk_rows(function, facts, chosen, is_regrouped && !chosen.merged);
        pipeline.offer(Tactic::StreamStores, has_outputs);
        pipeline.offer(Tactic::KeepColumnWalks, has_columns);
    } else if variant.beyond_cache {
        let has_segments = plan.uses(Tactic::KeepRowWalks)
            || prefetch_segments(&mut pipeline.module.functions[kernel]);
        pipeline.offer(Tactic::KeepRowWalks, has_segments);
    }
    let Lowering { frames, remarks, .. } = pipeline.lower_groups(facts, chosen, isa);

    // The loops that unrolling meets here are those over a packet's lanes.
    pipeline.each("hoist", |pipeline, id| {
        let is_entry = pipeline.is_kernel(id);
        pipeline.simplify(id, UNROLLING);
        hoist(&mut pipeline.module.functions[id], |function, load| {
            is_entry && group::is_launch_data(function, load)
        });
    });
    let insts = pipeline.module.functions.values().flat_map(|function| function.placed_insts());
    let gathers = insts.into_iter().any(|inst| matches!(inst.op, Op::Gather(_)));
    pipeline.offer(Tactic::SplitGathers, gathers && matches!(isa, Isa::Avx2 | Isa::Avx512));
    pipeline.each("legalise", |pipeline, id| {
        let function = &mut pipeline.module.functions[id];
        streaming::settle(function, 4 * u64::from(isa.lanes()));
        legalise(function, isa, plan.uses(Tactic::SplitGathers));
        pipeline.simplify(id, 0);
    });
    pipeline.each_function("schedule", |function| schedule(function, isa));
    let planned = plan.outcome(&ranked, &pipeline.open);
    Lowered { module: pipeline.module, frames, packing, planned, remarks }
}

/// The kernel with its small callees inlined and folded.
pub(crate) fn inline_only(module: Module) -> Module {
    let variant = Variant::default();
    let mut pipeline = Pipeline::new(module, &variant, None);
    pipeline.build_ssa();
    pipeline.inline(OPTIMIZED_INLINING);
    pipeline.module
}

struct Pipeline<'a> {
    module: Module,
    /// The facts about the kernel, until it is put inside its loops.
    variant: Option<&'a Variant>,
    dump: Option<&'a mut Dump>,
    /// The tactics that would make a difference, or have made one.
    open: Vec<Tactic>,
    keeps_words: bool,
}

impl<'a> Pipeline<'a> {
    fn new(module: Module, variant: &'a Variant, dump: Option<&'a mut Dump>) -> Self {
        Self { module, variant: Some(variant), dump, open: Vec::new(), keeps_words: false }
    }

    fn offer(&mut self, tactic: Tactic, matters: bool) {
        if matters && !self.open.contains(&tactic) {
            self.open.push(tactic);
        }
    }

    /// Runs a pass on every function. Debug builds verify the result.
    fn each(&mut self, name: &str, mut pass: impl FnMut(&mut Self, FuncId)) {
        for id in self.module.functions.keys() {
            if self.module.functions[id].linkage != Linkage::Import {
                pass(self, id);
            }
        }
        if let Some(dump) = &mut self.dump {
            dump.stage(&format!("{name}.ir"), print_with(&self.module, Style::BRIEF));
        }
        self.check(name);
    }

    fn each_function(&mut self, name: &str, pass: impl Fn(&mut Function)) {
        self.each(name, |pipeline, id| pass(&mut pipeline.module.functions[id]));
    }

    fn check(&self, after: &str) {
        if !cfg!(debug_assertions) {
            return;
        }
        for function in self.module.functions.values() {
            if let Err(error) = adamant_ir::verify_function(&self.module, function) {
                panic!("after the pass '{after}': {error}");
            }
        }
    }

    fn is_kernel(&self, id: FuncId) -> bool {
        self.module.kernels[0].function == id
    }

    fn simplify(&mut self, id: FuncId, unroll_budget: usize) {
        let settings = Settings { unroll_budget, ..self.settings(id) };
        let seen = simplify(&mut self.module, id, settings);
        // Once the kernel is inside its loops, eager unrolling is not asked for.
        self.offer(Tactic::UnrollMore, seen.has_long_loop && self.variant.is_some());
    }

    fn settings(&self, id: FuncId) -> Settings<'a> {
        Settings {
            variant: self.variant,
            is_kernel: self.is_kernel(id),
            unrolls_eagerly: self
                .variant
                .is_some_and(|variant| variant.plan.uses(Tactic::UnrollMore)),
            widens_offsets: self.variant.is_none(),
            keeps_words: self.keeps_words,
            ..Settings::default()
        }
    }

    fn build_ssa(&mut self) {
        self.each_function("ssa", |function| {
            promote(function);
            remove_dead(function);
            make_reducible(function);
        });
    }

    /// A promoted variable may have held the address of another, or an index into one.
    fn promote_all(&mut self, id: FuncId, unroll_budget: usize) {
        while promote(&mut self.module.functions[id]) {
            remove_dead(&mut self.module.functions[id]);
            self.simplify(id, unroll_budget);
        }
    }

    fn inline(&mut self, policy: Policy) {
        let inlined = inline::choose(&self.module, policy).inlined;
        self.each("inline", |pipeline, id| {
            if pipeline.is_kernel(id) || !inlined[id] {
                let settings = Settings { inline: Some(&inlined), ..pipeline.settings(id) };
                simplify(&mut pipeline.module, id, settings);
            }
        });
        prune(&mut self.module);
    }

    fn optimise(&mut self, id: FuncId) {
        self.promote_all(id, 0);
        for _ in 0..2 {
            self.simplify(id, UNROLLING);
            self.promote_all(id, 0);
            narrow_truths(&mut self.module.functions[id]);
            self.simplify(id, 0);
            flatten(&mut self.module.functions[id]);
        }
        self.simplify(id, 0);
        let distinct =
            self.is_kernel(id) && self.variant.is_some_and(|facts| facts.distinct_objects);
        if keep_in_registers(&mut self.module.functions[id], distinct) {
            self.promote_all(id, 0);
        }
    }

    /// Ranks the packings, takes the plan's, and leaves the module ready for it. `merged` has the
    /// facts about a run of groups, if lanes may span them.
    fn choose_packing(
        &mut self,
        variant: &Variant,
        merged: Option<&Variant>,
        isa: Isa,
    ) -> (Vec<Packing>, Result<Packing, Scalar>) {
        let (plan, facts, kernel) =
            (&variant.plan, merged.unwrap_or(variant), self.module.kernels[0].function);
        if merged.is_some() {
            self.simplify(kernel, 0);
        }
        let (ranked, reason) = match Packing::plainest(&self.module, facts, isa) {
            Err(reason) => (vec![Packing::SCALAR], reason),
            Ok(plainest) => {
                let (plainest, scalar_module) =
                    (Packing { merged: merged.is_some(), ..plainest }, self.module.clone());
                self.each("outline", |pipeline, id| outline_retries(&mut pipeline.module, id));
                let walks_rows = plan.uses(Tactic::KeepRowWalks)
                    || unroll_row_walks(&mut self.module.functions[kernel], plainest);
                if walks_rows {
                    self.simplify(kernel, 0);
                }
                self.narrow_addresses(true);
                let ranked = plainest.ranked(&self.module, facts, isa);
                let chosen = plan.packing(&ranked);
                if Packing::for_sub_groups(&self.module, facts) == Some(chosen) && !chosen.linear {
                    sub_groups::expose_lanes(&mut self.module.functions[kernel]);
                    self.simplify(kernel, 0);
                }
                if chosen != Packing::SCALAR {
                    self.offer(Tactic::KeepRowWalks, walks_rows);
                    return (ranked, Ok(chosen));
                }
                self.module = scalar_module;
                (ranked, if *plan == Plan::Estimated { Scalar::Gathers } else { Scalar::Planned })
            }
        };
        // LLVM unrolls scalar code.
        self.offer(Tactic::UnrollMore, Traits::of(&self.module).has_loop);
        self.narrow_addresses(false);
        (ranked, Err(reason))
    }

    fn narrow_addresses(&mut self, for_vectors: bool) {
        self.each("addresses", |pipeline, id| {
            let facts = pipeline.variant.filter(|_| pipeline.is_kernel(id));
            addresses::narrow(&mut pipeline.module, id, facts, for_vectors);
            pipeline.simplify(id, 0);
        });
    }

    fn lower_groups(&mut self, variant: &Variant, packing: Packing, isa: Isa) -> Lowering {
        let lowering = group::lower(&mut self.module, variant, packing, isa);
        self.variant = None;
        let entry = self.module.kernels[0].function;
        simplify(
            &mut self.module,
            entry,
            Settings { inline: Some(&lowering.regions), ..Settings::default() },
        );
        prune(&mut self.module);
        self.each("groups", |pipeline, id| {
            // A vectorised callee has not yet had its masks folded.
            if !pipeline.is_kernel(id) && packing.lanes > 1 {
                simplify(&mut pipeline.module, id, Settings::default());
            }
            promote(&mut pipeline.module.functions[id]);
            remove_dead(&mut pipeline.module.functions[id]);
        });
        lowering
    }
}
