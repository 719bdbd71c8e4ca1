//! `printf`: a kernel leaves records in a buffer, which the host formats when the launch has ended.
#![allow(unsafe_code)]

use std::ffi::CString;

use adamant_device::printf::Printer;
use adamant_passes::gpu::abi::{PRINT_BYTES, PRINT_HEADER};
use adamant_runtime::device::{Allocation, BASE_ALIGNMENT};

use crate::Result;
use crate::driver::{Kind, Memory, Stream};
use crate::program::Variables;

pub struct PrintBuffer(Memory);

impl PrintBuffer {
    pub fn new(stream: &Stream) -> Result<Self> {
        Memory::new(stream.context, Kind::Device, PRINT_HEADER + PRINT_BYTES, BASE_ALIGNMENT)
            .map(Self)
    }

    /// Gives its address.
    pub fn clear(&self, stream: &Stream) -> Result<u64> {
        // SAFETY: the header is in the buffer, which lives as long as its stream.
        unsafe { stream.set(self.0.address(), PRINT_HEADER, &[0]) }.map(|()| self.0.address())
    }

    fn read(&self, stream: &Stream, offset: u64, bytes: u64) -> Result<Vec<u64>> {
        let mut words = vec![0_u64; bytes as usize / 8];
        let place = words.as_mut_ptr().expose_provenance() as u64;
        // SAFETY: the bytes are in the buffer, and the copy ends before the words are used.
        unsafe { stream.copy(self.0.address() + offset, place, 8 * words.len() as u64)? };
        stream.finish().map(|()| words)
    }

    /// Only a literal can be a format or the operand of `%s`.
    pub fn write_out(&self, stream: &Stream, variables: &Variables) -> Result {
        let used = self.read(stream, 0, PRINT_HEADER)?[1].min(PRINT_BYTES);
        let (words, printer) = (self.read(stream, PRINT_HEADER, used)?, Printer::default());
        let text = |address| CString::new(variables.text_at(address)?).ok();
        let mut rest = &words[..];
        while let [count, format, tail @ ..] = rest
            && let Some((cells, next)) = tail.split_at_checked(*count as usize)
        {
            printer.print(
                variables.text_at(*format).unwrap_or_default(),
                cells.iter().copied(),
                text,
            );
            rest = next;
        }
        printer.flush();
        Ok(())
    }
}
