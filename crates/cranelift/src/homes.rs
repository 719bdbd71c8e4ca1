//! Places in the frame for the values that pass between the blocks of a huge function.
//!
//! Both of Cranelift's register allocators take time in proportion to the blocks times the values
//! that are live in each. With none live, the single-pass one is linear, and it would have put these
//! values in memory anyway.

use adamant_ir::cfg::Cfg;
use adamant_ir::{Block, Function, SecondaryMap, Value};

/// The size of any scalar.
const CELL: u32 = 8;

#[derive(Default)]
pub(crate) struct Homes {
    /// The block that defines each value.
    owners: SecondaryMap<Value, Option<Block>>,
    kept: SecondaryMap<Value, Option<u32>>,
    /// Where edges leave each parameter's next value, so that none overwrites what another reads.
    passed: SecondaryMap<Value, Option<u32>>,
    pub bytes: u32,
}

impl Homes {
    pub fn new(function: &Function, cfg: &Cfg) -> Self {
        let mut homes = Self::default();
        for &block in cfg.order() {
            let data = &function.blocks[block];
            let insts = || data.insts.iter().map(|&inst| &function.insts[inst]);
            for &value in data.params.iter().chain(insts().flat_map(|inst| &inst.results)) {
                homes.owners[value] = Some(block);
            }
            for &param in data.params.iter().filter(|_| block != Function::ENTRY) {
                homes.passed[param] = Some(homes.reserve());
            }
            let edges = data.terminator.edges();
            let used = insts().flat_map(|inst| &inst.args).chain(data.terminator.operands());
            let passed = edges.iter().flat_map(|edge| &edge.args);
            // The edges of a branch become blocks of their own.
            let passer = (edges.len() == 1).then_some(block);
            let uses =
                used.map(|&value| (value, Some(block))).chain(passed.map(|&value| (value, passer)));
            for (value, user) in uses {
                let owner = homes.owners[value];
                if homes.kept[value].is_none() && owner.is_some() && owner != user {
                    homes.kept[value] = Some(homes.reserve());
                }
            }
        }
        homes
    }

    fn reserve(&mut self) -> u32 {
        self.bytes += CELL;
        self.bytes - CELL
    }

    /// Where a value is to be stored once it is defined, if anywhere.
    pub fn kept(&self, value: Value) -> Option<u32> {
        self.kept[value]
    }

    /// Where a use in this block, or on an edge, must load a value from, if from anywhere.
    pub fn fetched(&self, value: Value, user: Option<Block>) -> Option<u32> {
        self.kept[value].filter(|_| self.owners[value] != user)
    }

    /// Where a parameter's argument is passed, if not on the edge itself.
    pub fn passed(&self, param: Value) -> Option<u32> {
        self.passed[param]
    }
}
