//! What only a device that checks kernels needs to know.

use std::ops::Range;

/// Why the host may write some memory with no command that the device sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exposure {
    MappedForWriting,
    /// It is a whole allocation of shared virtual memory, which kernels may reach through others.
    Shared,
}

/// Something that a launch must not do through one of its arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Restriction {
    pub argument: usize,
    pub addresses: Range<u64>,
    pub rule: Rule,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rule {
    ReadOnly,
    WriteOnly,
    /// Kernels may still read it.
    MappedForReading,
    MappedForWriting,
}
