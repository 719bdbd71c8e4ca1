//! Choosing a local size.

use std::array;
use std::ops::RangeInclusive;

use adamant_ir::Kernel;

/// The size of the groups that we choose, if the launch allows.
const CHOSEN_GROUP_SIZE: u64 = 256;

/// The local size for a launch that gives none, of a kernel that can tell. `sizes` runs from the
/// preferred multiple to the limit.
pub fn choose_local(
    global: [u64; 3],
    kernel: &Kernel,
    sizes: RangeInclusive<u64>,
    compute_units: u64,
) -> [u64; 3] {
    if let Some(required) = kernel.required_local_size {
        return required.map(u64::from);
    }
    let ((multiple, limit), for_each_unit) =
        (sizes.into_inner(), global.iter().product::<u64>() / compute_units);
    let mut room = for_each_unit.clamp(multiple, CHOSEN_GROUP_SIZE).min(limit);
    array::from_fn(|axis| {
        let size = global[axis];
        let largest_divisor = |step: u64| {
            (1..=room.min(size) / step).rev().map(|n| n * step).find(|&n| size.is_multiple_of(n))
        };
        let whole_vectors = if axis == 0 { largest_divisor(multiple) } else { None };
        let mut length = whole_vectors.or_else(|| largest_divisor(1)).unwrap_or(1);
        if axis == 0 && length < multiple && !kernel.uniform_groups {
            length = size.min(1 << room.ilog2());
        }
        room /= length;
        length
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chosen_size_keeps_the_rules_and_fills_vectors() {
        let text =
            "func @k() {\nreturn\n}\nkernel @k uniform\nkernel @k\nkernel @k local_size 2 3 1";
        let kernels = adamant_ir::text::parse(text).unwrap().kernels;
        let choose =
            |kernel: usize, global, limit| choose_local(global, &kernels[kernel], 16..=limit, 2);
        assert_eq!(choose(0, [1 << 20, 1, 1], 4096), [256, 1, 1]);
        assert_eq!(choose(0, [1 << 20, 1, 1], 40), [32, 1, 1]);
        assert_eq!(choose(0, [48, 100, 1], 4096), [48, 5, 1]);
        assert_eq!(choose(0, [1000, 1, 1], 4096), [250, 1, 1]);
        assert_eq!(choose(0, [10007, 1, 1], 4096), [1, 1, 1]);
        assert_eq!(choose(1, [10007, 1, 1], 4096), [256, 1, 1]);
        assert_eq!(choose(2, [8, 9, 1], 4096), [2, 3, 1]);
    }
}
