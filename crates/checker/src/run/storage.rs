//! Private and local memory, with the unset bits and the origin of each byte.

use adamant_runtime::device::DeviceError;

use super::objects::Object;
use crate::abi::{Origin, PAYLOAD, Tag};
use crate::allocations::zeroed;

/// What memory holds, or is given.
#[derive(Clone, Copy, Default)]
pub struct Datum {
    pub bits: u64,
    pub unset: u64,
    pub origin: Origin,
}

#[derive(Default)]
pub struct Storage {
    bytes: Box<[u8]>,
    unset: Box<[u8]>,
    /// It means nothing for a byte that is set.
    origins: Box<[Origin]>,
}

#[inline(always)]
fn read<const N: usize>(bytes: &[u8], at: usize) -> u64 {
    let mut word = [0; 8];
    word[..N].copy_from_slice(&bytes[at..at + N]);
    u64::from_le_bytes(word)
}

impl Storage {
    pub fn new(size: u64) -> Result<Self, DeviceError> {
        Ok(Self { bytes: zeroed(size)?, unset: zeroed(size)?, origins: zeroed(size)? })
    }

    #[inline(always)]
    pub fn load<const N: usize>(&self, at: u64) -> Datum {
        let at = at as usize;
        let unset = read::<N>(&self.unset, at);
        let origin = if unset == 0 { 0 } else { self.origin(at..at + N) };
        Datum { bits: read::<N>(&self.bytes, at), unset, origin }
    }

    #[cold]
    fn origin(&self, bytes: std::ops::Range<usize>) -> Origin {
        bytes.filter(|&at| self.unset[at] != 0).map(|at| self.origins[at]).max().unwrap_or(0)
    }

    /// Gives the bits that were there before.
    #[inline(always)]
    pub fn store<const N: usize>(&mut self, at: u64, datum: Datum) -> u64 {
        let at = at as usize;
        let old = read::<N>(&self.bytes, at);
        self.bytes[at..at + N].copy_from_slice(&datum.bits.to_le_bytes()[..N]);
        self.unset[at..at + N].copy_from_slice(&datum.unset.to_le_bytes()[..N]);
        if datum.origin != 0 {
            self.origins[at..at + N].fill(datum.origin);
        }
        old
    }

    /// Makes an object zeros that are set.
    pub fn reset(&mut self, object: &Object) {
        let bytes = object.position as usize..(object.position + object.size) as usize;
        self.bytes[bytes.clone()].fill(0);
        self.unset[bytes].fill(0);
    }

    /// Makes an object zeros that are unset.
    pub fn unset(&mut self, object: &Object, tag: Tag, padding: &[u8]) {
        let bytes = object.position as usize..(object.position + object.size) as usize;
        self.bytes[bytes.clone()].fill(0);
        self.unset[bytes.clone()].fill(u8::MAX);
        let origins = &mut self.origins[bytes];
        origins.fill(tag | PAYLOAD);
        let origins = origins.iter_mut().zip(padding.iter().cycle());
        origins.filter(|(_, is_padding)| **is_padding != 0).for_each(|(origin, _)| *origin = tag);
    }
}
