//! How the NVIDIA device calls a compiled kernel.
//!
//! A kernel has one parameter: a [`Launch`], followed by the bytes of an
//! [`ArgumentLayout`](crate::abi::ArgumentLayout). All local memory is the launch's dynamic shared
//! memory, with the kernel's own variables first.

use adamant_ir::{Module, Query, Space};

use crate::traits::LocalLayout;

pub const WARP_SIZE: u32 = 32;

/// The widest access. Every variable and `local` argument starts at a multiple of this.
pub const WIDEST_ACCESS: u32 = 16;

/// The room for what one launch prints. The buffer starts with the number of bytes that calls have asked
/// for, and the number that they got.
/// A record follows for each call: its number of cells, its format's address, and the cells.
pub const PRINT_BYTES: u64 = 16 << 20;
pub const PRINT_HEADER: u64 = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    /// The address of the program's variables; see [`crate::abi::VariableLayout`].
    pub variables: u64,
    pub print_buffer: u64,
    pub work_dim: u64,
    pub global_offset: [u64; 3],
    pub global_size: [u64; 3],
    pub num_groups: [u64; 3],
    pub enqueued_local_size: [u64; 3],
    /// A launch may take several grids. This is the id of a grid's first group.
    pub first_group: [u64; 3],
}

impl Launch {
    pub const BYTES: usize = 160;
    pub const VARIABLES: usize = 0;
    pub const PRINT_BUFFER: usize = 8;
    /// Where there is a zero that the assembler cannot know of.
    pub const ZERO: usize = 16;

    pub fn words(&self) -> impl Iterator<Item = u64> {
        let axes = [
            self.global_offset,
            self.global_size,
            self.num_groups,
            self.enqueued_local_size,
            self.first_group,
        ];
        let scalars = [self.variables, self.print_buffer, 0, self.work_dim];
        scalars.into_iter().chain(axes.into_iter().flatten()).chain([0])
    }

    /// Where the answer to a query lies, if it is here. For a group's id it is that of the first.
    pub fn offset(query: Query, axis: u8) -> Option<usize> {
        let row = match query {
            Query::WorkDim => return Some(24),
            Query::GlobalOffset => 0,
            Query::GlobalSize => 1,
            Query::NumGroups => 2,
            Query::EnqueuedLocalSize => 3,
            Query::GroupId => 4,
            _ => return None,
        };
        Some(32 + 8 * (3 * row + usize::from(axis)))
    }
}

/// Aligns a kernel's `local` variables for wide accesses, and gives their places.
pub fn lay_out_local(module: &mut Module) -> LocalLayout {
    for global in module.globals.values_mut().filter(|global| global.space == Space::Local) {
        global.align = global.align.max(WIDEST_ACCESS);
    }
    LocalLayout::of(module)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_answer_lies_where_it_is_looked_for() {
        let launch = Launch {
            variables: 1,
            print_buffer: 2,
            work_dim: 3,
            global_offset: [10, 11, 12],
            global_size: [20, 21, 22],
            num_groups: [30, 31, 32],
            enqueued_local_size: [40, 41, 42],
            first_group: [50, 51, 52],
        };
        let words: Vec<_> = launch.words().collect();
        assert_eq!(8 * words.len(), Launch::BYTES);
        let fixed = [Launch::VARIABLES, Launch::PRINT_BUFFER, Launch::ZERO];
        assert_eq!(fixed.map(|offset| words[offset / 8]), [1, 2, 0]);
        use Query::*;
        let queries = [WorkDim, GlobalOffset, GlobalSize, NumGroups, EnqueuedLocalSize, GroupId];
        let answers = queries.map(|query| words[Launch::offset(query, 2).unwrap() / 8]);
        assert_eq!(answers, [3, 12, 22, 32, 42, 52]);
    }
}
