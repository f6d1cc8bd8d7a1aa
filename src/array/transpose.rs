//! Copies a plane whose source is contiguous down its columns, a square of registers at a time.
//!
//! The compiler moves such a plane element by element, whichever way it is written. So this is for x86-64 alone.

#![expect(unsafe_code, reason = "copies through raw pointers")]

use std::arch::x86_64::{
    __m128i, _mm_unpackhi_epi8, _mm_unpackhi_epi16, _mm_unpackhi_epi32, _mm_unpackhi_epi64, _mm_unpacklo_epi8,
    _mm_unpacklo_epi16, _mm_unpacklo_epi32, _mm_unpacklo_epi64,
};

use super::planes::CopyAxis;

/// Up to this many elements apart, the columns are an image's channels, which a plain copy takes well.
const CHANNELS: usize = 4;

/// Does nothing and returns false, unless the axes are such a plane.
///
/// # Safety
///
/// As for [`copy`](super::copy).
pub(super) unsafe fn try_transpose(from: *const u8, to: *mut u8, axes: &[CopyAxis], size: usize) -> bool {
    let &[columns, rows] = axes else { return false };
    let is_transposed = [rows.from, columns.to] == [size as isize; 2] && columns.from.unsigned_abs() > CHANNELS * size;
    if !is_transposed || rows.length.min(columns.length) * size < size_of::<__m128i>() {
        return false;
    }
    // SAFETY: both axes have at least a register of elements, and `N` of them make one.
    unsafe {
        match size {
            1 => in_squares::<16>(from, to, rows, columns),
            2 => in_squares::<8>(from, to, rows, columns),
            4 => in_squares::<4>(from, to, rows, columns),
            8 => in_squares::<2>(from, to, rows, columns),
            _ => return false,
        }
    }
    true
}

/// The last squares overlap their neighbours.
///
/// # Safety
///
/// As for [`try_transpose`]. Both axes must have at least `N` steps.
#[target_feature(enable = "sse2")]
unsafe fn in_squares<const N: usize>(from: *const u8, to: *mut u8, rows: CopyAxis, columns: CopyAxis) {
    let starts = |length: usize| (0..length.div_ceil(N)).map(move |square| (square * N).min(length - N) as isize);
    for row in starts(rows.length) {
        for column in starts(columns.length) {
            let from = from.wrapping_offset(row * rows.from + column * columns.from);
            let to = to.wrapping_offset(row * rows.to + column * columns.to);
            // SAFETY: the square is within the plane, and each of its columns is contiguous in the source.
            let read =
                |index: usize| unsafe { from.offset(index as isize * columns.from).cast::<__m128i>().read_unaligned() };
            let mut square: [_; N] = std::array::from_fn(read);
            // Each round moves one bit of an element's index within its register to the index of the register.
            for _ in 0..N.ilog2() {
                square = std::array::from_fn(|index| {
                    interleave::<N>(square[index / 2], square[index / 2 + N / 2])[index % 2]
                });
            }
            for (index, register) in square.into_iter().enumerate() {
                // SAFETY: each of the square's rows is contiguous in the copy.
                unsafe { to.offset(index as isize * rows.to).cast::<__m128i>().write_unaligned(register) };
            }
        }
    }
}

/// The `N` elements of each register, by turns.
#[inline]
#[target_feature(enable = "sse2")]
fn interleave<const N: usize>(a: __m128i, b: __m128i) -> [__m128i; 2] {
    match N {
        16 => [_mm_unpacklo_epi8(a, b), _mm_unpackhi_epi8(a, b)],
        8 => [_mm_unpacklo_epi16(a, b), _mm_unpackhi_epi16(a, b)],
        4 => [_mm_unpacklo_epi32(a, b), _mm_unpackhi_epi32(a, b)],
        _ => [_mm_unpacklo_epi64(a, b), _mm_unpackhi_epi64(a, b)],
    }
}
