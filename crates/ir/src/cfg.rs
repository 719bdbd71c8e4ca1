//! The control-flow graph and its dominator tree.
//!
//! Dominators follow Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm" (2001).
//! Nothing here recurses, since a graph may be as deep as a program is long.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use crate::budget::spend;
use crate::{Block, Function};

const UNREACHED: u32 = u32::MAX;

/// The blocks that the entry reaches, and the edges between them.
pub struct Cfg {
    order: Vec<Block>,
    position: SecondaryMap<Block, u32>,
    predecessors: SecondaryMap<Block, SmallVec<[Block; 4]>>,
}

impl Cfg {
    pub fn new(function: &Function) -> Self {
        // This stands for the caller's walk over the graph as well.
        spend(4 * function.blocks.len() as u64);
        let mut position = SecondaryMap::with_default(UNREACHED);
        position.resize(function.blocks.len());
        let mut order = Vec::with_capacity(function.blocks.len());
        let mut stack = vec![(Function::ENTRY, function.successors(Function::ENTRY))];
        position[Function::ENTRY] = 0;
        while let Some((block, successors)) = stack.last_mut() {
            // Last first, so that the reversed order keeps a branch's first edge first.
            match successors.next_back() {
                Some(next) if position[next] == UNREACHED => {
                    position[next] = 0;
                    stack.push((next, function.successors(next)));
                }
                Some(_) => {}
                None => {
                    order.push(*block);
                    stack.pop();
                }
            }
        }
        order.reverse();

        let mut predecessors = SecondaryMap::<Block, SmallVec<[Block; 4]>>::new();
        predecessors.resize(function.blocks.len());
        for (index, &block) in order.iter().enumerate() {
            position[block] = index as u32;
            function.successors(block).for_each(|next| predecessors[next].push(block));
        }
        Self { order, position, predecessors }
    }

    /// The reachable blocks in reverse postorder: each comes after its dominators.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// A reachable block's index in [`Self::order`].
    pub fn position(&self, block: Block) -> usize {
        self.position[block] as usize
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.position[block] != UNREACHED
    }

    /// The source of each edge into a block, in reverse postorder. A block with two edges to it
    /// is listed twice.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[block]
    }
}

/// Which blocks lie on every path from the entry to which others.
pub struct Dominators {
    parent: SecondaryMap<Block, Option<Block>>,
    /// A block's number in a preorder walk of the tree, and the size of its subtree.
    span: SecondaryMap<Block, (u32, u32)>,
}

impl Dominators {
    pub fn new(cfg: &Cfg) -> Self {
        let order = cfg.order();
        let parents = immediate_dominators(cfg);
        let mut sizes = vec![1; order.len()];
        for index in (1..order.len()).rev() {
            sizes[parents[index]] += sizes[index];
        }

        let mut tree = Self { parent: SecondaryMap::new(), span: SecondaryMap::new() };
        let mut next_number = vec![1; order.len()];
        tree.span[order[0]] = (0, sizes[0]);
        for index in 1..order.len() {
            let number = next_number[parents[index]];
            next_number[parents[index]] += sizes[index];
            next_number[index] = number + 1;
            tree.span[order[index]] = (number, sizes[index]);
            tree.parent[order[index]] = Some(order[parents[index]]);
        }
        tree
    }

    /// The nearest strict dominator; none for the entry.
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.parent[block]
    }

    /// Whether every path to the reachable block `b` passes `a`. A block dominates itself.
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let (first, size) = self.span[a];
        self.span[b].0.wrapping_sub(first) < size
    }

    /// The reachable blocks, each directly followed by those it dominates. Siblings keep their
    /// reverse postorder, so only an edge that closes a cycle leads backwards.
    pub fn preorder(&self, cfg: &Cfg) -> Vec<Block> {
        let mut blocks = cfg.order().to_vec();
        cfg.order().iter().for_each(|&block| blocks[self.span[block].0 as usize] = block);
        blocks
    }
}

/// Each block's immediate dominator, with blocks named by their position in reverse postorder.
fn immediate_dominators(cfg: &Cfg) -> Vec<usize> {
    const UNSET: usize = usize::MAX;
    let mut parents = vec![UNSET; cfg.order().len()];
    parents[0] = 0;
    let mut changed = true;
    while std::mem::take(&mut changed) {
        let mut steps = cfg.order().len() as u64;
        for (index, &block) in cfg.order().iter().enumerate().skip(1) {
            // The latest predecessor first: each walk then starts where the last one ended.
            let known = cfg.predecessors(block).iter().rev().map(|&from| cfg.position(from));
            let common = known.filter(|&from| parents[from] != UNSET).reduce(|mut a, mut b| {
                while a != b {
                    steps += 1;
                    if a > b { a = parents[a] } else { b = parents[b] }
                }
                a
            });
            let common = common.expect("a predecessor comes earlier in reverse postorder");
            changed |= std::mem::replace(&mut parents[index], common) != common;
        }
        spend(steps);
    }
    parents
}
