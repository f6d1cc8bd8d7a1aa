//! Writes out the values of a [counter](super::Address::Count), such as the positions that `argmin` folds.

#![expect(unsafe_code, reason = "writes through raw pointers")]

use super::planes::{CopyAxis, for_each_row};

/// The first of the `axes` is the innermost.
///
/// # Safety
///
/// Every element that the axes reach must be valid to write at `to`. Its `size` must be 4 or 8.
pub(super) unsafe fn count(start: isize, to: *mut u8, axes: &[CopyAxis], size: usize) {
    for_each_row(start, 0, axes, &mut |first, offset, row| {
        let to = to.wrapping_offset(offset);
        // SAFETY: the row is the caller's, and each type has the elements' size.
        unsafe {
            match size {
                4 => write_row(to, row, first as i32, |value| value.wrapping_add(row.from as i32)),
                _ => write_row(to, row, first as i64, |value| value.wrapping_add(row.from as i64)),
            }
        }
    });
}

/// # Safety
///
/// Every element of the row must be valid to write.
unsafe fn write_row<T: Copy>(to: *mut u8, row: CopyAxis, first: T, next: impl Fn(T) -> T) {
    let write_all = |stride: isize| {
        let mut value = first;
        for column in 0..row.length as isize {
            // SAFETY: the column is within the row.
            unsafe { to.offset(column * stride).cast::<T>().write_unaligned(value) };
            value = next(value);
        }
    };
    // With a stride that it knows, the compiler vectorises the loop.
    if row.to == size_of::<T>() as isize { write_all(size_of::<T>() as isize) } else { write_all(row.to) }
}
