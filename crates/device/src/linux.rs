//! The C library's formatting and standard output.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};
use std::ptr::null_mut;

/// The operand of one conversion.
#[derive(Clone, Copy)]
pub(crate) enum Printable {
    Integer(u64),
    Float(f64),
}

/// Appends what C's `printf` gives for one conversion, in the "C" locale whatever the host's is.
///
/// # Safety
/// `specification` must hold one conversion, which takes this operand.
pub(crate) unsafe fn format_one(
    output: &mut Vec<u8>,
    specification: &CStr,
    operand: Printable,
) -> Option<()> {
    let format = specification.as_ptr();
    // SAFETY: the caller vouches for the format. Both supported ABIs pass every integer and pointer
    // in a whole register. The locale outlives its use.
    unsafe {
        let print = |buffer: *mut c_char, size| match operand {
            Printable::Integer(bits) => libc::snprintf(buffer, size, format, bits),
            Printable::Float(number) => libc::snprintf(buffer, size, format, number),
        };
        let plain = libc::newlocale(libc::LC_ALL_MASK, c"C".as_ptr(), null_mut());
        if plain.is_null() {
            return None;
        }
        let hosts = libc::uselocale(plain);
        let printed = usize::try_from(print(null_mut(), 0)).ok().map(|length| {
            let start = output.len();
            output.resize(start + length + 1, 0);
            print(output[start..].as_mut_ptr().cast(), length + 1);
            output.pop();
        });
        libc::uselocale(hosts);
        libc::freelocale(plain);
        printed
    }
}

/// Writes through C's `stdout`, so that the text keeps its order with the host's own.
pub(crate) fn write_standard_output(text: &[u8]) {
    unsafe extern "C" {
        static mut stdout: *mut libc::FILE;
    }
    // SAFETY: the bytes are live, and the stream locks itself.
    unsafe {
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
        libc::fflush(stdout);
    }
}
