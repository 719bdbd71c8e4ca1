//! The operands of a stream's work.

use std::ops::Range;

use adamant_ir::image::ImageDescriptor;
use smallvec::SmallVec;

/// One side of a transfer. Row `y` of slice `z` starts at
/// `address + y * row_pitch + z * slice_pitch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Strided {
    pub address: u64,
    pub row_pitch: u64,
    pub slice_pitch: u64,
}

impl Strided {
    /// For a transfer of a single row.
    pub fn linear(address: u64) -> Self {
        Self { address, row_pitch: 0, slice_pitch: 0 }
    }

    pub fn row(&self, y: u64, z: u64) -> u64 {
        self.address + y * self.row_pitch + z * self.slice_pitch
    }

    /// From the first byte to the last of a box that has rows and slices.
    pub fn span(&self, [width, rows, slices]: [u64; 3]) -> Range<u64> {
        self.address..self.row(rows - 1, slices - 1) + width
    }
}

/// The work-items of a launch. Axes past `dimensions` have size one and offset zero. No size is
/// zero, and neither their product nor a size plus its offset overflows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    /// Within the kernel's limits, and equal to its required size if it has one. It divides
    /// `global` if the kernel has uniform groups; otherwise the last groups may be smaller.
    ///
    /// With none, the device chooses a size by the same rules.
    pub local: Option<[u64; 3]>,
}

/// The value of a kernel argument.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    /// A `global` or `constant` pointer. Memory that the application lent may have any alignment.
    Pointer {
        address: u64,
        /// The addresses of the buffer or shared allocation that it points into: none for a null
        /// pointer, and all for a pointer that the runtime does not know.
        object: Range<u64>,
    },
    /// The size of a `local` buffer. All of them and the kernel's own variables add up to at most
    /// the device's local memory, not counting any padding between them.
    Local(u64),
    /// The bytes of a scalar, vector, struct or union.
    Value(SmallVec<[u8; 16]>),
    Image {
        descriptor: ImageDescriptor,
        /// The addresses of its texels.
        object: Range<u64>,
    },
    /// The bits of [`adamant_ir::image::sampler`].
    Sampler(u32),
}

impl Argument {
    /// The addresses of the memory that it gives a kernel.
    pub fn object(&self) -> Option<&Range<u64>> {
        match self {
            Self::Pointer { object, .. } | Self::Image { object, .. } => Some(object),
            Self::Local(_) | Self::Value(_) | Self::Sampler(_) => None,
        }
    }

    /// The same argument, for a copy of its object that starts at this address.
    pub(crate) fn move_to(&mut self, start: u64) {
        if let Self::Pointer { address, object }
        | Self::Image { descriptor: ImageDescriptor { data: address, .. }, object } = self
        {
            *object = start..start + (object.end - object.start);
            *address = start;
        }
    }
}
