//! The loops of a reducible function, and an order of its blocks that keeps each loop together.

use std::ops::Range;

use adamant_ir::budget::spend;
use adamant_ir::cfg::{Cfg, Dominators};
use adamant_ir::{Block, Function, Inst, SecondaryMap, Value, ValueDef};
use smallvec::SmallVec;

/// A loop is named by its header.
pub struct Loops {
    pub cfg: Cfg,
    pub dominators: Dominators,
    /// The reachable blocks. Only a loop's back edges lead backwards. A loop's blocks are
    /// consecutive, and so are the blocks that any one block dominates within its own loop.
    pub order: Vec<Block>,
    position: SecondaryMap<Block, u32>,
    innermost: SecondaryMap<Block, Option<Block>>,
    parent: SecondaryMap<Block, Option<Block>>,
    size: SecondaryMap<Block, u32>,
    /// The block of each instruction in a loop.
    homes: SecondaryMap<Inst, Option<Block>>,
}

impl Loops {
    pub fn new(function: &Function) -> Self {
        let cfg = Cfg::new(function);
        let dominators = Dominators::new(&cfg);
        let mut loops = Self {
            cfg,
            dominators,
            order: Vec::new(),
            position: SecondaryMap::new(),
            innermost: SecondaryMap::new(),
            parent: SecondaryMap::new(),
            size: SecondaryMap::new(),
            homes: SecondaryMap::new(),
        };
        loops.find_members();
        loops.arrange();
        for &block in loops.order.iter().filter(|&&block| loops.innermost[block].is_some()) {
            function.blocks[block].insts.iter().for_each(|&inst| loops.homes[inst] = Some(block));
        }
        loops
    }

    /// Walks backwards from the back edges of each header, inner loops first.
    fn find_members(&mut self) {
        let mut work = Vec::new();
        for &header in self.cfg.order().iter().rev() {
            let predecessors = self.cfg.predecessors(header).iter();
            work.extend(predecessors.filter(|&&from| self.dominators.dominates(header, from)));
            if work.is_empty() {
                continue;
            }
            self.innermost[header] = Some(header);
            self.size[header] = 1;
            while let Some(block) = work.pop() {
                let entered = match self.nest(block).last() {
                    Some(outermost) if outermost == header => continue,
                    Some(inner) => {
                        self.parent[inner] = Some(header);
                        self.size[header] += self.size[inner];
                        inner
                    }
                    None => {
                        self.innermost[block] = Some(header);
                        self.size[header] += 1;
                        block
                    }
                };
                work.extend(self.cfg.predecessors(entered));
            }
        }
    }

    /// Walks the dominator tree, with each block that follows a loop moved to after that loop.
    fn arrange(&mut self) {
        let mut inside = SecondaryMap::<Block, SmallVec<[Block; 2]>>::new();
        let mut after = inside.clone();
        for &block in self.cfg.order() {
            let Some(dominator) = self.dominators.parent(block) else { continue };
            let holds = |header| self.nest(block).any(|own| own == header);
            match self.nest(dominator).take_while(|&header| !holds(header)).last() {
                Some(left) => after[left].push(block),
                None => inside[dominator].push(block),
            }
        }
        let mut stack = vec![Function::ENTRY];
        while let Some(block) = stack.pop() {
            self.position[block] = self.order.len() as u32;
            self.order.push(block);
            stack.extend(inside[block].iter().chain(&after[block]).rev());
        }
    }

    pub fn position(&self, block: Block) -> usize {
        self.position[block] as usize
    }

    pub fn is_header(&self, block: Block) -> bool {
        self.innermost[block] == Some(block)
    }

    /// The headers, outer loops before inner ones.
    pub fn headers(&self) -> impl DoubleEndedIterator<Item = Block> + '_ {
        self.order.iter().copied().filter(|&block| self.is_header(block))
    }

    pub fn innermost(&self, block: Block) -> Option<Block> {
        self.innermost[block]
    }

    /// The loop around a loop.
    pub fn parent(&self, header: Block) -> Option<Block> {
        self.parent[header]
    }

    /// The loops around a block, from the inside out.
    pub fn nest(&self, block: Block) -> impl Iterator<Item = Block> + '_ {
        std::iter::successors(self.innermost[block], |&header| self.parent[header])
            .inspect(|_| spend(1))
    }

    /// Where a loop's blocks lie in [`Self::order`].
    pub fn span(&self, header: Block) -> Range<usize> {
        self.position(header)..self.position(header) + self.size[header] as usize
    }

    pub fn blocks(&self, header: Block) -> &[Block] {
        &self.order[self.span(header)]
    }

    pub fn contains(&self, header: Block, block: Block) -> bool {
        self.span(header).contains(&self.position(block))
    }

    /// Whether a value is made within a loop.
    pub fn defines(&self, function: &Function, header: Block, value: Value) -> bool {
        let home = match function.def(value) {
            ValueDef::Const(_) => None,
            ValueDef::Param(block) => Some(block),
            ValueDef::Result(inst) => self.homes[inst],
        };
        home.is_some_and(|block| self.contains(header, block))
    }

    /// The loop's last block, which has a back edge; in canonical form, the only one.
    pub fn latch(&self, header: Block) -> Block {
        self.order[self.span(header).end - 1]
    }

    /// If a loop has one way round: what that gives a parameter of the header, and from which block.
    /// Blocks that only pass their parameters on are looked through.
    pub fn back_edge(
        &self,
        function: &Function,
        header: Block,
        index: usize,
    ) -> Option<(Block, Value)> {
        let (mut block, mut value) = (header, function.blocks[header].params[index]);
        loop {
            let mut sources =
                self.cfg.predecessors(block).iter().filter(|&&from| self.contains(header, from));
            let (&from, None) = (sources.next()?, sources.next()) else { return None };
            let data = &function.blocks[from];
            let mut edges = data.terminator.edges().iter().filter(|edge| edge.block == block);
            let (edge, None) = (edges.next()?, edges.next()) else { return None };
            if let Some(place) =
                function.blocks[block].params.iter().position(|&param| param == value)
            {
                value = edge.args[place];
            }
            if from == header || !data.insts.is_empty() || data.terminator.edges().len() > 1 {
                return Some((from, value));
            }
            block = from;
        }
    }

    /// The target of each edge that leaves a loop.
    pub fn exits<'a>(
        &'a self,
        function: &'a Function,
        header: Block,
    ) -> impl Iterator<Item = Block> + 'a {
        let targets = self.blocks(header).iter().flat_map(|&block| function.successors(block));
        targets.filter(move |&target| !self.contains(header, target))
    }
}

/// The block that defines each value; none for a constant.
pub fn defining_blocks(function: &Function) -> impl Fn(&Function, Value) -> Option<Block> + use<> {
    let mut homes = SecondaryMap::with_capacity(function.insts.len());
    for (block, data) in &function.blocks {
        data.insts.iter().for_each(|&inst| homes[inst] = Some(block));
    }
    move |function, value| match function.def(value) {
        ValueDef::Const(_) => None,
        ValueDef::Param(block) => Some(block),
        ValueDef::Result(inst) => homes[inst],
    }
}
