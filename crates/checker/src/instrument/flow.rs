//! Follows values through the whole kernel, without telling one call of a function from another.
//!
//! Forwards from loads and unset variables, it finds the values that need a shadow. Backwards from
//! accesses, it finds how each object is used, so that one that is only read is not watched for races
//! and one that holds words is watched by the word.

use adamant_ir::{
    EntityRef, FuncId, Function, InstData, Module, Op, SecondaryMap, Space, Terminator, Value,
};

use super::library::Library;
use crate::variables::{Usage, Variables};

/// A value or a result of some function.
type Node = usize;

pub struct Flow {
    /// Each function's first node. Its results come first, and then its values.
    starts: SecondaryMap<FuncId, (Node, Node)>,
    may_be_unset: Vec<bool>,
}

#[derive(Default)]
struct Graph {
    /// From operand to result.
    edges: Vec<(Node, Node)>,
    /// From a pointer back to those that it is derived from.
    derivations: Vec<(Node, Node)>,
    sources: Vec<(Node, bool)>,
    accesses: Vec<(Node, Usage)>,
    /// Pointers that are loaded or made from integers, and their spaces.
    strays: Vec<(Node, Space)>,
}

impl Flow {
    pub fn new(module: &Module, library: &Library, variables: &mut Variables) -> Self {
        let mut flow = Self { starts: SecondaryMap::new(), may_be_unset: Vec::new() };
        let mut count = 0;
        for (id, function) in &module.functions {
            flow.starts[id] = (count, count + function.results.len());
            count += function.results.len() + function.value_count();
        }
        let functions = || module.functions.iter().filter(|&(id, _)| library.is_rewritten(id));
        let mut graph = Graph::default();
        for (id, function) in functions() {
            flow.add_function(&mut graph, module, library, id, function);
        }
        flow.may_be_unset = spread(count, graph.edges, graph.sources);
        let usage = spread(count, graph.derivations, graph.accesses);

        let kernel = module.kernels[0].function;
        for (index, &param) in module.functions[kernel].params().iter().enumerate() {
            variables[Variables::argument(index)].usage = usage[flow.node(kernel, param)];
        }
        for (id, function) in functions() {
            for inst in function.placed_insts() {
                if let Op::GlobalAddress(global) = inst.op {
                    let tag = variables.global(global);
                    variables[tag].usage |= usage[flow.node(id, inst.results[0])];
                }
            }
        }
        for (node, space) in graph.strays {
            for (stray, own) in variables.stray_usage.iter_mut().zip([Space::Local, Space::Global])
            {
                if space == own || space == Space::Generic {
                    *stray |= usage[node];
                }
            }
        }
        flow
    }

    fn node(&self, function: FuncId, value: Value) -> Node {
        self.starts[function].1 + value.index()
    }

    pub fn may_be_unset(&self, function: FuncId, value: Value) -> bool {
        self.may_be_unset[self.node(function, value)]
    }

    pub fn result_may_be_unset(&self, function: FuncId, index: usize) -> bool {
        self.may_be_unset[self.starts[function].0 + index]
    }

    fn add_function(
        &self,
        graph: &mut Graph,
        module: &Module,
        library: &Library,
        id: FuncId,
        function: &Function,
    ) {
        let node = |value| self.node(id, value);
        let is_ptr = |value| function.ty(value).is_ptr();
        for block in function.blocks.values() {
            for edge in block.terminator.edges() {
                for (&arg, &param) in edge.args.iter().zip(&function.blocks[edge.block].params) {
                    graph.pass(node(arg), node(param), is_ptr(arg));
                }
            }
            if let Terminator::Return(values) = &block.terminator {
                for (&value, result) in values.iter().zip(self.starts[id].0..) {
                    graph.pass(node(value), result, is_ptr(value));
                }
            }
        }
        for inst in function.placed_insts() {
            if let Op::Call(callee) = inst.op
                && !library.is_opaque(module, id, callee)
            {
                for (&arg, &param) in inst.args.iter().zip(module.functions[callee].params()) {
                    graph.pass(node(arg), self.node(callee, param), is_ptr(arg));
                }
                for (&value, result) in inst.results.iter().zip(self.starts[callee].0..) {
                    graph.pass(result, node(value), is_ptr(value));
                }
                continue;
            }
            let usage = usage_of(function, inst);
            graph.accesses.extend(usage.map(|usage| (node(inst.args[0]), usage)));
            for &result in &inst.results {
                let is_source = usage.is_some() || matches!(inst.op, Op::Restore(_));
                if is_source {
                    graph.sources.push((node(result), true));
                } else {
                    for &arg in &inst.args {
                        graph.pass(node(arg), node(result), is_ptr(arg) && is_ptr(result));
                    }
                }
                let is_made = matches!(inst.op, Op::Cast(_)) && !is_ptr(inst.args[0]);
                if let Some(space) = function.ty(result).space()
                    && (usage.is_some() || is_made)
                {
                    graph.strays.push((node(result), space));
                }
            }
        }
    }
}

impl Graph {
    fn pass(&mut self, from: Node, to: Node, is_pointer: bool) {
        self.edges.push((from, to));
        self.derivations.extend(is_pointer.then_some((to, from)));
    }
}

fn usage_of(function: &Function, inst: &InstData) -> Option<Usage> {
    let (usage, moved, align) = match inst.op {
        Op::Load(memory) => (Usage::READ, inst.results[0], memory.align),
        Op::Store(memory) => (Usage::WRITE, inst.args[1], memory.align),
        Op::AtomicLoad(_) => (Usage::ATOMIC_READ, inst.results[0], 8),
        Op::Atomic(..) | Op::CompareExchange(_) => (Usage::UPDATE, inst.results[0], 8),
        _ => return None,
    };
    Some(usage | Usage::from_bits_retain(align.min(function.ty(moved).bytes() as u8)))
}

/// For each node, the union of the facts at the nodes from which it can be reached.
fn spread<T>(count: usize, mut edges: Vec<(Node, Node)>, mut pending: Vec<(Node, T)>) -> Vec<T>
where
    T: Copy + Default + PartialEq + std::ops::BitOr<Output = T>,
{
    edges.sort_unstable_by_key(|edge| edge.0);
    let mut facts = vec![T::default(); count];
    while let Some((node, fact)) = pending.pop() {
        let joined = facts[node] | fact;
        if std::mem::replace(&mut facts[node], joined) != joined {
            let from_here = &edges[edges.partition_point(|edge| edge.0 < node)..];
            let from_here = from_here.iter().take_while(|edge| edge.0 == node);
            pending.extend(from_here.map(|edge| (edge.1, joined)));
        }
    }
    facts
}
