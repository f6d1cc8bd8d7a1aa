//! Copies between strided layouts, which is how operands get into buffers and out again.

use std::hint::black_box;

use super::raw::Raw;
use crate::shape::Dims;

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
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the CPU has the feature, and the legs are the caller's.
        return unsafe { rows_with_avx2(from, to, [outer, leg], change) };
    }
    // SAFETY: the legs are the caller's.
    unsafe { rows(from, to, [outer, leg], change) }
}

/// # Safety
///
/// As for [`walk`], on a CPU with AVX2.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
unsafe fn rows_with_avx2<T: Copy>(from: *const u8, to: *mut u8, legs: [Leg; 2], change: impl Fn(T) -> T + Copy) {
    // SAFETY: the caller's promise.
    unsafe { rows(from, to, legs, change) }
}

/// # Safety
///
/// As for [`walk`].
#[inline(always)]
unsafe fn rows<T: Copy>(from: *const u8, to: *mut u8, [outer, leg]: [Leg; 2], change: impl Fn(T) -> T + Copy) {
    let size = size_of::<T>() as isize;
    // A closure might not be inlined, and would then lose both the constants and the caller's instruction set.
    macro_rules! run {
        ($from_stride:expr, $to_stride:expr) => {
            for row in 0..outer.length as isize {
                // If LLVM sees through this it tests all rows for overlap at once, which fails when they go backward.
                let (from, to) =
                    black_box((from.wrapping_offset(row * outer.from), to.wrapping_offset(row * outer.to)));
                for index in 0..leg.length as isize {
                    // SAFETY: the legs reach both elements.
                    unsafe {
                        let value = from.offset(index * $from_stride).cast::<T>().read_unaligned();
                        to.offset(index * $to_stride).cast::<T>().write_unaligned(change(value));
                    }
                }
            }
        };
    }
    // With the common strides as constants, the compiler vectorises each case. 2, 3 and 4 are an image's channels.
    match (leg.to == size && leg.from % size == 0).then_some(leg.from / size) {
        Some(-1) => run!(-size, size),
        Some(0) => run!(0, size),
        Some(1) => run!(size, size),
        Some(2) => run!(2 * size, size),
        Some(3) => run!(3 * size, size),
        Some(4) => run!(4 * size, size),
        Some(_) => run!(leg.from, size),
        None => run!(leg.from, leg.to),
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
