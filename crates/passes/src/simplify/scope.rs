//! The dominator tree of a function that is still being written, in topological order.

use adamant_ir::{Block, Function, SecondaryMap};

#[derive(Clone, Copy)]
struct Node {
    depth: u32,
    parent: Block,
    /// A far ancestor, chosen as in Myers's random-access stack (1983) so that any ancestor is a
    /// logarithmic number of steps away.
    skip: Block,
}

pub struct Scopes(SecondaryMap<Block, Node>);

impl Scopes {
    pub fn new() -> Self {
        let root = Node { depth: 0, parent: Function::ENTRY, skip: Function::ENTRY };
        Self(SecondaryMap::with_default(root))
    }

    /// Adds a block, given the sources of all its edges but back edges.
    pub fn add(&mut self, block: Block, sources: impl Iterator<Item = Block>) {
        let parent = sources.reduce(|a, b| self.common_ancestor(a, b)).unwrap_or(Function::ENTRY);
        let near = self.0[parent];
        let far = self.0[near.skip];
        let even = near.depth - far.depth == far.depth - self.0[far.skip].depth;
        let skip = if even { far.skip } else { parent };
        self.0[block] = Node { depth: near.depth + 1, parent, skip };
    }

    pub fn dominates(&self, a: Block, b: Block) -> bool {
        self.ancestor_at(b, self.0[a].depth) == a
    }

    fn ancestor_at(&self, mut block: Block, depth: u32) -> Block {
        while self.0[block].depth > depth {
            let node = self.0[block];
            block = if self.0[node.skip].depth >= depth { node.skip } else { node.parent };
        }
        block
    }

    fn common_ancestor(&self, a: Block, b: Block) -> Block {
        let depth = self.0[a].depth.min(self.0[b].depth);
        let (mut a, mut b) = (self.ancestor_at(a, depth), self.ancestor_at(b, depth));
        while a != b {
            let (x, y) = (self.0[a], self.0[b]);
            (a, b) = if x.skip == y.skip { (x.parent, y.parent) } else { (x.skip, y.skip) };
        }
        a
    }
}
