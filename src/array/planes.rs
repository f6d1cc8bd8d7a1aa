//! The loops of a copy. Each takes two axes, which make a plane, and is written so that the compiler vectorises it.

#![expect(unsafe_code, reason = "copies through raw pointers")]

use std::hint::black_box;

/// An axis of a copy.
#[derive(Clone, Copy)]
pub(crate) struct CopyAxis {
    pub length: usize,
    pub from: isize,
    pub to: isize,
}

/// Copies plane after plane, where a plane is the last two axes.
///
/// # Safety
///
/// As for [`copy`](super::copy), with elements of type `T`.
pub(super) unsafe fn walk<T: Copy>(from: *const u8, to: *mut u8, axes: &[CopyAxis], change: impl Fn(T) -> T + Copy) {
    const SINGLE: CopyAxis = CopyAxis { length: 1, from: 0, to: 0 };
    let (outer, plane_axes) = match *axes {
        [] => (&[][..], [SINGLE, SINGLE]),
        [axis] => (&[][..], [SINGLE, axis]),
        [ref outer @ .., rows, columns] => (outer, [rows, columns]),
    };
    for mut number in 0..outer.iter().map(|axis| axis.length).product() {
        let (mut from, mut to) = (from, to);
        for axis in outer.iter().rev() {
            let index = (number % axis.length) as isize;
            (from, to) = (from.wrapping_offset(index * axis.from), to.wrapping_offset(index * axis.to));
            number /= axis.length;
        }
        // SAFETY: each index is below its axis's length, so this is one of the planes that the axes reach.
        unsafe { plane(from, to, plane_axes, change) };
    }
}

/// # Safety
///
/// As for [`walk`].
unsafe fn plane<T: Copy>(from: *const u8, to: *mut u8, [outer, axis]: [CopyAxis; 2], change: impl Fn(T) -> T + Copy) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the CPU has the feature, and the axes are the caller's.
        return unsafe { rows_with_avx2(from, to, [outer, axis], change) };
    }
    // SAFETY: the axes are the caller's.
    unsafe { rows(from, to, [outer, axis], change) }
}

/// # Safety
///
/// As for [`walk`], on a CPU with AVX2.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
unsafe fn rows_with_avx2<T: Copy>(from: *const u8, to: *mut u8, axes: [CopyAxis; 2], change: impl Fn(T) -> T + Copy) {
    // SAFETY: the axes are the caller's, and only the instruction set is added.
    unsafe { rows(from, to, axes, change) }
}

/// # Safety
///
/// As for [`walk`].
#[inline(always)]
unsafe fn rows<T: Copy>(from: *const u8, to: *mut u8, [outer, axis]: [CopyAxis; 2], change: impl Fn(T) -> T + Copy) {
    let size = size_of::<T>() as isize;
    // A closure might not be inlined, and would then lose both the constants and the caller's instruction set.
    macro_rules! run {
        ($from_stride:expr, $to_stride:expr) => {
            for row in 0..outer.length as isize {
                // If LLVM sees through this it tests all rows for overlap at once, which fails when they go backward.
                let (from, to) =
                    black_box((from.wrapping_offset(row * outer.from), to.wrapping_offset(row * outer.to)));
                for index in 0..axis.length as isize {
                    // SAFETY: the axes reach both elements.
                    unsafe {
                        let value = from.offset(index * $from_stride).cast::<T>().read_unaligned();
                        to.offset(index * $to_stride).cast::<T>().write_unaligned(change(value));
                    }
                }
            }
        };
    }
    // With the common strides as constants, the compiler vectorises each case. 2, 3 and 4 are an image's channels.
    match (axis.to == size && axis.from % size == 0).then_some(axis.from / size) {
        Some(-1) => run!(-size, size),
        Some(0) => run!(0, size),
        Some(1) => run!(size, size),
        Some(2) => run!(2 * size, size),
        Some(3) => run!(3 * size, size),
        Some(4) => run!(4 * size, size),
        Some(_) => run!(axis.from, size),
        None => run!(axis.from, axis.to),
    }
}

/// Fills each row of so many `columns` with one element, in whole runs of 32 bytes. What passes the end of a row is
/// written over by the next. Returns how many rows it did, which is all but those that would pass the end of the last.
///
/// # Safety
///
/// As for [`copy`](super::copy). The rows that are written must follow each other without gaps.
pub(super) unsafe fn repeat_along_rows(
    from: *const u8,
    to: *mut u8,
    columns: usize,
    rows: CopyAxis,
    size: usize,
) -> usize {
    unsafe fn repeat<T: Copy, const N: usize>(from: *const u8, to: *mut u8, columns: usize, rows: CopyAxis) -> usize {
        let runs = columns.div_ceil(N);
        let count = rows.length.saturating_sub((runs * N).div_ceil(columns) - 1);
        for row in 0..count as isize {
            // SAFETY: the element is a row's, and the runs end within the rows that are left.
            unsafe {
                let run = [from.offset(row * rows.from).cast::<T>().read_unaligned(); N];
                let first = to.offset(row * rows.to).cast::<[T; N]>();
                (0..runs).for_each(|index| first.add(index).write_unaligned(run));
            }
        }
        count
    }
    // SAFETY: each type has the elements' size.
    unsafe {
        match size {
            1 => repeat::<u8, 32>(from, to, columns, rows),
            2 => repeat::<u16, 16>(from, to, columns, rows),
            4 => repeat::<u32, 8>(from, to, columns, rows),
            8 => repeat::<u64, 4>(from, to, columns, rows),
            16 => repeat::<[u64; 2], 2>(from, to, columns, rows),
            _ => unreachable!("no element has {size} bytes"),
        }
    }
}

/// Visits the offsets at which each row starts on both sides. The first of the `axes` is the row's.
pub(super) fn for_each_row(from: isize, to: isize, axes: &[CopyAxis], visit: &mut impl FnMut(isize, isize, CopyAxis)) {
    match *axes {
        [] => visit(from, to, CopyAxis { length: 1, from: 0, to: 0 }),
        [row] => visit(from, to, row),
        [ref inner @ .., outer] => {
            for step in 0..outer.length as isize {
                for_each_row(from + step * outer.from, to + step * outer.to, inner, visit);
            }
        }
    }
}
