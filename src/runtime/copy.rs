//! Copies between strided layouts, which is how operands get into buffers and out again.

use super::raw::Raw;
use crate::graph::Dims;

/// An axis of a copy.
#[derive(Clone, Copy)]
pub(super) struct Leg {
    pub length: usize,
    pub from: isize,
    pub to: isize,
}

/// Copies elements of `size` bytes, reversing the bytes of each if `swap`. It reorders `legs`.
///
/// # Safety
///
/// Every element that the legs reach must be valid to read from `from` and to write at `to`, and the two apart.
pub(super) unsafe fn copy(from: *const u8, to: *mut u8, legs: &mut [Leg], size: usize, swap: bool) {
    /// A shorter run costs more to start than it saves by being contiguous.
    const WORTH_A_LOOP: usize = 8;
    legs.sort_unstable_by_key(|leg| {
        let distance = leg.from.unsigned_abs().max(leg.to.unsigned_abs());
        if leg.length < WORTH_A_LOOP { (0, leg.length) } else { (1, usize::MAX - distance) }
    });
    // SAFETY: the caller's promise doesn't depend on the order of the legs.
    unsafe {
        match (size, swap) {
            (1, _) => walk::<u8>(from, to, legs, |value| value),
            (2, false) => walk::<u16>(from, to, legs, |value| value),
            (2, true) => walk(from, to, legs, u16::swap_bytes),
            (4, false) => walk::<u32>(from, to, legs, |value| value),
            (4, true) => walk(from, to, legs, u32::swap_bytes),
            (_, false) => walk::<u64>(from, to, legs, |value| value),
            (_, true) => walk(from, to, legs, u64::swap_bytes),
        }
    }
}

/// # Safety
///
/// As for [`copy`], with elements of type `T`.
unsafe fn walk<T: Copy>(from: *const u8, to: *mut u8, legs: &[Leg], change: impl Fn(T) -> T + Copy) {
    const SINGLE: Leg = Leg { length: 1, from: 0, to: 0 };
    let (outer, leg) = match *legs {
        [] => (SINGLE, SINGLE),
        [leg] => (SINGLE, leg),
        [outer, leg] => (outer, leg),
        [outer, ref inner @ ..] => {
            for index in 0..outer.length as isize {
                // SAFETY: these are the starts of the parts that the inner legs reach from.
                unsafe {
                    walk(from.wrapping_offset(index * outer.from), to.wrapping_offset(index * outer.to), inner, change)
                };
            }
            return;
        }
    };
    let size = size_of::<T>() as isize;
    let run = |from_stride: isize, to_stride: isize| {
        for row in 0..outer.length as isize {
            for index in 0..leg.length as isize {
                // SAFETY: the legs reach both elements.
                unsafe {
                    let value = from.offset(row * outer.from + index * from_stride).cast::<T>().read_unaligned();
                    to.offset(row * outer.to + index * to_stride).cast::<T>().write_unaligned(change(value));
                }
            }
        }
    };
    // With the common strides as constants, the compiler vectorises each case.
    match (leg.from, leg.to) {
        (from, to) if from == size && to == size => run(size, size),
        (from, to) if from == -size && to == size => run(-size, size),
        (0, to) if to == size => run(0, size),
        (from, to) if to == size => run(from, size),
        (from, to) => run(from, to),
    }
}

/// Copies `from`, broadcast, into `to`, which has its dtype.
///
/// # Safety
///
/// Both must be valid and apart, and the shape of `from` must broadcast to that of `to`.
pub(super) unsafe fn copy_array(from: &Raw, to: &Raw) {
    // Along an axis of stride 0, one write does for all.
    let length = |back| if to.stride(back) == 0 { to.length(back).min(1) } else { to.length(back) };
    let legs =
        (0..to.shape.len()).map(|back| Leg { length: length(back), from: from.stride(back), to: to.stride(back) });
    // SAFETY: the legs reach the elements of `to`, and for each the one that is broadcast to it.
    unsafe {
        copy(from.pointer, to.pointer, &mut legs.collect::<Dims<_>>(), to.dtype.size(), from.swapped != to.swapped)
    };
}
