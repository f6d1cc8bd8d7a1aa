//! Copies a plane whose source is contiguous down its columns, a square of registers at a time.
//!
//! The compiler moves such a plane element by element, whichever way it is written. So this is for x86-64 alone.

#![expect(unsafe_code, reason = "copies through raw pointers")]

use std::arch::x86_64::{
    __m128i, __m256i, _mm_unpackhi_epi8, _mm_unpackhi_epi16, _mm_unpackhi_epi32, _mm_unpackhi_epi64, _mm_unpacklo_epi8,
    _mm_unpacklo_epi16, _mm_unpacklo_epi32, _mm_unpacklo_epi64, _mm256_loadu2_m128i, _mm256_unpackhi_epi32,
    _mm256_unpackhi_epi64, _mm256_unpacklo_epi32, _mm256_unpacklo_epi64,
};
use std::array::from_fn;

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
    let is_wide = rows.length.min(columns.length) * size >= size_of::<__m256i>() && is_x86_feature_detected!("avx2");
    // SAFETY: both axes have at least a register of elements, and `N` of them make 128 bits.
    unsafe {
        match size {
            4 if is_wide => in_wide_squares::<4>(from, to, rows, columns),
            8 if is_wide => in_wide_squares::<2>(from, to, rows, columns),
            1 => in_squares::<16>(from, to, rows, columns),
            2 => in_squares::<8>(from, to, rows, columns),
            4 => in_squares::<4>(from, to, rows, columns),
            8 => in_squares::<2>(from, to, rows, columns),
            _ => return false,
        }
    }
    true
}

/// Visits the first element of each square with such a `side`, on both sides. The last squares overlap their neighbours.
///
/// It stays within a few contiguous runs of the side whose runs lie further apart. Many at once might all fall into one
/// set of the cache.
#[inline(always)]
fn each_square(
    from: *const u8,
    to: *mut u8,
    [rows, columns]: [CopyAxis; 2],
    side: usize,
    visit: impl Fn(*const u8, *mut u8),
) {
    let [outer, inner] =
        if columns.from.unsigned_abs() > rows.to.unsigned_abs() { [columns, rows] } else { [rows, columns] };
    let starts =
        |length: usize| (0..length.div_ceil(side)).map(move |square| (square * side).min(length - side) as isize);
    for run in starts(outer.length) {
        let from = from.wrapping_offset(run * outer.from);
        let to = to.wrapping_offset(run * outer.to);
        let at = |place: isize| visit(from.wrapping_offset(place * inner.from), to.wrapping_offset(place * inner.to));
        (0..inner.length / side).for_each(|square| at((square * side) as isize));
        if !inner.length.is_multiple_of(side) {
            at((inner.length - side) as isize);
        }
    }
}

/// Each round moves one bit of an element's index within its 128 bits to the index of its register.
#[inline(always)]
fn turned<R: Copy, const N: usize>(mut square: [R; N], interleave: impl Fn(R, R) -> [R; 2]) -> [R; N] {
    for _ in 0..N.ilog2() {
        square = from_fn(|index| interleave(square[index / 2], square[index / 2 + N / 2])[index % 2]);
    }
    square
}

/// # Safety
///
/// As for [`try_transpose`]. Both axes must have at least `N` steps.
#[target_feature(enable = "sse2")]
unsafe fn in_squares<const N: usize>(from: *const u8, to: *mut u8, rows: CopyAxis, columns: CopyAxis) {
    each_square(from, to, [rows, columns], N, |from, to| {
        // SAFETY: the square is within the plane. Each column is contiguous in the source, and each row in the copy.
        unsafe {
            let read = |column: usize| from.offset(column as isize * columns.from).cast::<__m128i>().read_unaligned();
            for (row, register) in turned::<_, N>(from_fn(read), |a, b| interleave::<N>(a, b)).into_iter().enumerate() {
                to.offset(row as isize * rows.to).cast::<__m128i>().write_unaligned(register);
            }
        }
    });
}

/// A square of `2 * N` is four of `N`. Two of those share the registers, one in each half.
///
/// # Safety
///
/// As for [`try_transpose`]. Both axes must have at least `2 * N` steps, and the CPU AVX2.
#[target_feature(enable = "avx2")]
unsafe fn in_wide_squares<const N: usize>(from: *const u8, to: *mut u8, rows: CopyAxis, columns: CopyAxis) {
    let interleave = |a, b| match N {
        4 => [_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b)],
        _ => [_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b)],
    };
    each_square(from, to, [rows, columns], 2 * N, |from, to| {
        for half in 0..2 {
            // SAFETY: as in `in_squares`.
            unsafe {
                let part = |column: usize| from.offset(column as isize * columns.from).cast::<__m128i>().add(half);
                let read = |column: usize| _mm256_loadu2_m128i(part(column + N), part(column));
                for (row, register) in turned::<_, N>(from_fn(read), interleave).into_iter().enumerate() {
                    to.offset((half * N + row) as isize * rows.to).cast::<__m256i>().write_unaligned(register);
                }
            }
        }
    });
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
