//! Runs several work-items at once, one in each lane of a vector.
//!
//! A *packet* is the work-items that share a vector. A *chunk* is a few packets, its *parts*, whose
//! instructions are interleaved to hide latency. Parts may lie along another axis than lanes do;
//! then what depends on only one of the two axes is computed once, as in register tiling.
//!
//! [`shape`] finds how values differ between work-items, `control` turns divergent branches into
//! masks, `values` widens arithmetic, and `memory` chooses loads and stores, with `runs` to test for
//! what `shape` cannot prove.

mod atomics;
mod bundles;
mod choose;
mod control;
mod cost;
pub(crate) mod guards;
pub(crate) mod lanes;
mod memory;
mod packing;
mod runs;
mod shape;
mod transfer;
mod values;
mod window;

use adamant_ir::{Block, FuncId, Function, Isa, Module, Type};
use rustc_hash::FxHashMap;

pub use self::packing::{Packing, Scalar};
pub(crate) use self::shape::{Lanes, Shape, Shapes};
pub(crate) use self::transfer::ROW_BYTES;
use self::values::Widener;
use crate::analysis::loops::Loops;
use crate::canonical::{close_loops, merge_returns};
use crate::dead::remove_dead;
use crate::remarks::Remarks;

/// How a vectorised function is entered and left.
#[derive(Clone, Copy)]
enum Convention<'a> {
    /// Every lane is active. The function returns whether it declined, at one of these guards.
    Whole(&'a [Block]),
    /// The last parameter is a mask with at least one lane on. Every result is a vector.
    Masked,
}

/// Adds vectorised copies of functions to a module.
pub(crate) struct Vectoriser {
    isa: Isa,
    /// The copy of each callee, by which of its parameters are the same in every lane.
    callees: FxHashMap<(FuncId, Vec<bool>), FuncId>,
    unwritten: Vec<(FuncId, Vec<bool>, FuncId)>,
    pub remarks: Remarks,
}

impl Vectoriser {
    /// Past this many copies of one function, further calls share the most general one.
    const COPIES_EACH: usize = 3;

    pub fn new(isa: Isa) -> Self {
        Self { isa, callees: FxHashMap::default(), unwritten: Vec::new(), remarks: Remarks::new() }
    }

    /// A function, with closed loops and one return, for a chunk in which every lane is active.
    pub fn whole_chunk(
        &mut self,
        module: &mut Module,
        source: &Function,
        params: &[Shape],
        packing: Packing,
        guards: &[Block],
    ) -> FuncId {
        let function = self.widen(module, source, params, packing, Convention::Whole(guards));
        self.add(module, function, packing)
    }

    /// The same for one packet, under a mask.
    pub fn masked_packet(
        &mut self,
        module: &mut Module,
        source: &Function,
        params: &[Shape],
        packing: Packing,
    ) -> FuncId {
        let function = self.widen(module, source, params, packing.one_part(), Convention::Masked);
        self.add(module, function, packing)
    }

    fn add(&mut self, module: &mut Module, function: Function, packing: Packing) -> FuncId {
        while let Some((callee, same, copy)) = self.unwritten.pop() {
            let mut source = module.functions[callee].clone();
            merge_returns(&mut source);
            close_loops(&mut source);
            let shape = |&same: &bool| if same { Shape::UNIFORM } else { Shape::UNKNOWN };
            let params: Vec<Shape> = same.iter().map(shape).collect();
            module.functions[copy] =
                self.widen(module, &source, &params, packing.one_part(), Convention::Masked);
        }
        module.functions.push(function)
    }

    fn widen(
        &mut self,
        module: &mut Module,
        source: &Function,
        params: &[Shape],
        packing: Packing,
        convention: Convention,
    ) -> Function {
        let loops = Loops::new(source);
        let (guards, results) = match convention {
            Convention::Whole(guards) => (guards, vec![Type::BOOL]),
            Convention::Masked => {
                (&[][..], source.results.iter().map(|ty| ty.with_lanes(packing.lanes)).collect())
            }
        };
        let shapes = Shapes::new(source, &loops, params, packing, guards, &|_| Shape::UNKNOWN);
        let mut function = source.blank();
        function.results = results;
        let crosswise = packing.crosswise().map(|turned| {
            let turn = |shape: &Shape| match shape.axes {
                0 => *shape,
                axes if axes.is_power_of_two() => turned.id_along(axes.ilog2() as u8),
                _ => Shape::UNKNOWN,
            };
            let params: Vec<Shape> = params.iter().map(turn).collect();
            Shapes::new(source, &loops, &params, turned, guards, &|_| Shape::UNKNOWN)
        });
        let mut widener = Widener::new(self, module, source, &shapes, packing, &mut function);
        widener.crosswise = crosswise.as_ref();
        control::linearise(widener, &loops, convention);
        // Vectors that only fallbacks need are made again there, and must not be found and reused.
        remove_dead(&mut function);
        function
    }

    /// The masked copy of a callee. It may clear entries of `same`.
    fn callee(&mut self, module: &mut Module, callee: FuncId, same: &mut [bool]) -> FuncId {
        let copies = self.callees.keys().filter(|(known, _)| *known == callee).count();
        if copies >= Self::COPIES_EACH && !self.callees.contains_key(&(callee, same.to_vec())) {
            same.fill(false);
        }
        *self.callees.entry((callee, same.to_vec())).or_insert_with(|| {
            let copy = module.functions.push(Function::new("", &[], &[]));
            self.unwritten.push((callee, same.to_vec(), copy));
            copy
        })
    }
}
