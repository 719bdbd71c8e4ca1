//! Copies and fills, between any two kinds of memory.
#![allow(unsafe_code)]

use std::ptr;

use adamant_runtime::device::Strided;

use crate::Result;
use crate::device::Gpu;
use crate::driver::{Kind, Stream};

/// From this size on, several threads beat the driver's one at copying ordinary memory.
const STAGED_BYTES: u64 = 4 << 20;

/// # Safety
/// Both boxes must be valid until the stream has done this, and must not overlap.
pub unsafe fn copy(
    gpu: &Gpu,
    stream: &Stream,
    from: Strided,
    to: Strided,
    size: [u64; 3],
) -> Result {
    let [width, rows, slices] = size;
    let kinds = [stream.context.kind_at(from.address)?, stream.context.kind_at(to.address)?];
    let (is_on_host, sides) = (!kinds.contains(&Some(Kind::Device)), [from, to]);
    if is_on_host {
        stream.finish()?;
    }
    let are_packed =
        |pitch: fn(&Strided) -> u64, bytes| sides.iter().all(|side| pitch(side) == bytes);
    // SAFETY: each of these moves bytes of the two boxes alone.
    unsafe {
        if rows == 1 && slices > 1 {
            let [from, to] = sides.map(|side| Strided { row_pitch: side.slice_pitch, ..side });
            return copy(gpu, stream, from, to, [width, slices, 1]);
        }
        if rows > 1 && are_packed(|side| side.row_pitch, width) {
            return copy(gpu, stream, from, to, [width * rows, 1, slices]);
        }
        let fits_driver = |side: &Strided| (width..=i32::MAX as u64).contains(&side.row_pitch);
        for z in 0..slices {
            if rows > 1 && !is_on_host && sides.iter().all(fits_driver) {
                let [from, to] = sides.map(|side| Strided { address: side.row(0, z), ..side });
                stream.copy_rows(from, to, width, rows)?;
                continue;
            }
            for [from, to] in (0..rows).map(|y| sides.map(|side| side.row(y, z))) {
                if is_on_host {
                    ptr::copy_nonoverlapping(from as *const u8, to as *mut u8, width as usize);
                } else if width >= STAGED_BYTES && kinds.contains(&None) {
                    stream.finish()?;
                    gpu.staging.copy(stream.context, from, to, width, kinds[0].is_none())?;
                } else {
                    stream.copy(from, to, width)?;
                }
            }
        }
    }
    Ok(())
}

/// Writes as much as the driver can, and then doubles what is there along each axis.
///
/// # Safety
/// The box must be valid until the stream has done this.
pub unsafe fn fill(
    gpu: &Gpu,
    stream: &Stream,
    to: Strided,
    size: [u64; 3],
    mut pattern: &[u8],
) -> Result {
    while let (front, back) = pattern.split_at(pattern.len() / 2)
        && front == back
    {
        pattern = front;
    }
    let length = pattern.len() as u64;
    let is_settable = matches!(length, 1 | 2 | 4)
        && to.address.is_multiple_of(length)
        && stream.context.kind_at(to.address)? == Some(Kind::Device);
    let mut done = [if is_settable { size[0] } else { length }, 1, 1];
    // SAFETY: all that is written is in the box. The driver is done with ordinary memory, such as
    // the pattern, when its call returns.
    unsafe {
        if is_settable {
            stream.set(to.address, size[0], pattern)?;
        } else {
            copy(
                gpu,
                stream,
                Strided::linear(pattern.as_ptr().expose_provenance() as u64),
                to,
                done,
            )?;
        }
        for (axis, pitch) in [1, to.row_pitch, to.slice_pitch].into_iter().enumerate() {
            while done[axis] < size[axis] {
                let (mut part, address) = (done, to.address + done[axis] * pitch);
                part[axis] = done[axis].min(size[axis] - done[axis]);
                copy(gpu, stream, to, Strided { address, ..to }, part)?;
                done[axis] += part[axis];
            }
        }
    }
    Ok(())
}
