//! The place of the first least or greatest key in a row, with AVX2.
//!
//! The row is read in runs, for the best key of each, and then the first of the best runs is read again. A key that
//! nothing can beat ends the row: a NaN, the first true flag, or the last integer of its type.

#![expect(unsafe_code, reason = "uses AVX2 where the CPU has it")]

use std::arch::x86_64::*;

use crate::expr::DType;

type Register = __m256i;

const REGISTER: usize = size_of::<Register>();
/// The bytes in a run. Each ends by comparing its lanes, and one is read twice.
const RUN: usize = 2048;

/// Gives the offset of the key in a row of bytes.
#[derive(Clone, Copy)]
pub(super) struct Search(unsafe fn(&[u8]) -> usize);

impl Search {
    /// `None` if there is none for this CPU, these keys, or rows of so few `bytes`.
    pub fn new(dtype: DType, wants_least: bool, bytes: usize) -> Option<Self> {
        let [least, greatest]: [unsafe fn(&[u8]) -> usize; 2] = match dtype {
            DType::Bool => [least_flag, greatest_flag],
            DType::I8 => [least_i8, greatest_i8],
            DType::U8 => [least_u8, greatest_u8],
            DType::I16 => [least_i16, greatest_i16],
            DType::U16 => [least_u16, greatest_u16],
            DType::I32 => [least_i32, greatest_i32],
            DType::I64 => [least_i64, greatest_i64],
            DType::F32 => [least_f32, greatest_f32],
            DType::F64 => [least_f64, greatest_f64],
            _ => return None,
        };
        // Shorter rows are quicker to fold side by side.
        let is_long = bytes >= REGISTER.max(16 * dtype.size());
        (is_long && is_x86_feature_detected!("avx2")).then_some(Self(if wants_least { least } else { greatest }))
    }

    #[inline]
    pub fn run(self, row: &[u8]) -> usize {
        // SAFETY: `new` found that this CPU has AVX2.
        unsafe { self.0(row) }
    }
}

/// Keys of `SIZE` bytes. Each function works lane by lane, on whole registers.
struct Keys<const SIZE: usize, Read, Better, Equal, EitherIsNan> {
    read: Read,
    better: Better,
    equal: Equal,
    either_is_nan: EitherIsNan,
    unbeatable: Option<Register>,
}

macro_rules! integer_searches {
    ($($name:ident: $ty:ty, $unbeatable:expr, $read:expr, $better:expr, $equal:ident;)*) => {$(
        #[target_feature(enable = "avx2")]
        fn $name(row: &[u8]) -> usize {
            let unbeatable: [$ty; REGISTER / size_of::<$ty>()] = [$unbeatable; _];
            let keys = Keys::<{ size_of::<$ty>() }, _, _, _, _> {
                read: $read,
                better: |a, b| $better(a, b),
                equal: |a, b| $equal(a, b),
                either_is_nan: |_, _| _mm256_setzero_si256(),
                unbeatable: Some(bytemuck::cast(unbeatable)),
            };
            keys.first_best(row)
        }
    )*};
}
integer_searches! {
    least_flag: u8, 0, |bytes| _mm256_min_epu8(bytes, _mm256_set1_epi8(1)), _mm256_min_epu8, _mm256_cmpeq_epi8;
    greatest_flag: u8, 1, |bytes| _mm256_min_epu8(bytes, _mm256_set1_epi8(1)), _mm256_max_epu8, _mm256_cmpeq_epi8;
    least_i8: i8, i8::MIN, |keys| keys, _mm256_min_epi8, _mm256_cmpeq_epi8;
    greatest_i8: i8, i8::MAX, |keys| keys, _mm256_max_epi8, _mm256_cmpeq_epi8;
    least_u8: u8, u8::MIN, |keys| keys, _mm256_min_epu8, _mm256_cmpeq_epi8;
    greatest_u8: u8, u8::MAX, |keys| keys, _mm256_max_epu8, _mm256_cmpeq_epi8;
    least_i16: i16, i16::MIN, |keys| keys, _mm256_min_epi16, _mm256_cmpeq_epi16;
    greatest_i16: i16, i16::MAX, |keys| keys, _mm256_max_epi16, _mm256_cmpeq_epi16;
    least_u16: u16, u16::MIN, |keys| keys, _mm256_min_epu16, _mm256_cmpeq_epi16;
    greatest_u16: u16, u16::MAX, |keys| keys, _mm256_max_epu16, _mm256_cmpeq_epi16;
    least_i32: i32, i32::MIN, |keys| keys, _mm256_min_epi32, _mm256_cmpeq_epi32;
    greatest_i32: i32, i32::MAX, |keys| keys, _mm256_max_epi32, _mm256_cmpeq_epi32;
    least_i64: i64, i64::MIN, |keys| keys, |a, b| _mm256_blendv_epi8(a, b, _mm256_cmpgt_epi64(a, b)), _mm256_cmpeq_epi64;
    greatest_i64: i64, i64::MAX, |keys| keys, |a, b| _mm256_blendv_epi8(b, a, _mm256_cmpgt_epi64(a, b)), _mm256_cmpeq_epi64;
}

macro_rules! float_searches {
    ($($name:ident: $ty:ty, $better:ident, $compare:ident;)*) => {$(
        #[target_feature(enable = "avx2")]
        fn $name(row: &[u8]) -> usize {
            use bytemuck::cast;
            let keys = Keys::<{ size_of::<$ty>() }, _, _, _, _> {
                read: |keys| keys,
                better: |a, b| cast($better(cast(a), cast(b))),
                equal: |a, b| cast($compare::<_CMP_EQ_OQ>(cast(a), cast(b))),
                either_is_nan: |a, b| cast($compare::<_CMP_UNORD_Q>(cast(a), cast(b))),
                unbeatable: None,
            };
            keys.first_best(row)
        }
    )*};
}
float_searches! {
    least_f32: f32, _mm256_min_ps, _mm256_cmp_ps;
    greatest_f32: f32, _mm256_max_ps, _mm256_cmp_ps;
    least_f64: f64, _mm256_min_pd, _mm256_cmp_pd;
    greatest_f64: f64, _mm256_max_pd, _mm256_cmp_pd;
}

impl<const SIZE: usize, Read, Better, Equal, EitherIsNan> Keys<SIZE, Read, Better, Equal, EitherIsNan>
where
    Read: Fn(Register) -> Register,
    Better: Fn(Register, Register) -> Register,
    Equal: Fn(Register, Register) -> Register,
    EitherIsNan: Fn(Register, Register) -> Register,
{
    #[inline]
    #[target_feature(enable = "avx2")]
    fn first_best(&self, row: &[u8]) -> usize {
        let are_same = |a, b| _mm256_movemask_epi8((self.equal)(a, b)) != 0;
        if let (1, Some(unbeatable)) = (SIZE, self.unbeatable) {
            // Flags mostly end at once.
            let found = _mm256_movemask_epi8((self.equal)(self.load(row), unbeatable));
            if found != 0 {
                return found.trailing_zeros() as usize;
            }
        }
        let (mut held, mut end) = (None, 0);
        while end < row.len() {
            // A last run that is too short overlaps the one before, and wins only with a key which that one hasn't.
            let start = end.min(row.len() - REGISTER);
            end = row.len().min(end + RUN);
            let Some(own) = self.best_of(&row[start..end]) else {
                return start + self.first_where(&row[start..end], |keys| (self.either_is_nan)(keys, keys));
            };
            if held.is_none_or(|(best, _, _)| !are_same((self.better)(best, own), best)) {
                held = Some((own, start, end));
            }
            if self.unbeatable.is_some_and(|unbeatable| are_same(own, unbeatable)) {
                break;
            }
        }
        held.map_or(0, |(best, start, end)| start + self.first_where(&row[start..end], |keys| (self.equal)(keys, best)))
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn load(&self, bytes: &[u8]) -> Register {
        (self.read)(bytemuck::pod_read_unaligned(&bytes[..REGISTER]))
    }

    /// The best key of a run in every lane, unless the run has a NaN.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn best_of(&self, run: &[u8]) -> Option<Register> {
        let last = self.load(&run[run.len() - REGISTER..]);
        let mut best = [last; 4];
        let mut nans = (self.either_is_nan)(last, last);
        let (blocks, rest) = run.as_chunks::<{ 4 * REGISTER }>();
        for block in blocks {
            for first in [0, 2] {
                let a = self.load(&block[first * REGISTER..]);
                let b = self.load(&block[(first + 1) * REGISTER..]);
                nans = _mm256_or_si256(nans, (self.either_is_nan)(a, b));
                (best[first], best[first + 1]) = ((self.better)(best[first], a), (self.better)(best[first + 1], b));
            }
        }
        let mut best = (self.better)((self.better)(best[0], best[1]), (self.better)(best[2], best[3]));
        for bytes in rest.chunks_exact(REGISTER) {
            let keys = self.load(bytes);
            (best, nans) = ((self.better)(best, keys), _mm256_or_si256(nans, (self.either_is_nan)(keys, keys)));
        }

        // Each turn of the lanes doubles how many of them every lane has met.
        best = (self.better)(best, _mm256_permute2x128_si256::<1>(best, best));
        best = (self.better)(best, _mm256_alignr_epi8::<8>(best, best));
        if SIZE <= 4 {
            best = (self.better)(best, _mm256_alignr_epi8::<4>(best, best));
        }
        if SIZE <= 2 {
            best = (self.better)(best, _mm256_alignr_epi8::<2>(best, best));
        }
        if SIZE == 1 {
            best = (self.better)(best, _mm256_alignr_epi8::<1>(best, best));
        }
        (_mm256_movemask_epi8(nans) == 0).then_some(best)
    }

    /// The offset of the first key that passes a `test`. If another thread has changed the run, it may be any key's.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn first_where(&self, run: &[u8], test: impl Fn(Register) -> Register) -> usize {
        let last = run.len() - REGISTER;
        let passing = |offset: usize| _mm256_movemask_epi8(test(self.load(&run[offset..]))) as u32;
        for first in (0..run.len()).step_by(2 * REGISTER) {
            let [lower, upper] = [first.min(last), (first + REGISTER).min(last)];
            let found = u64::from(passing(lower)) | u64::from(passing(upper)) << (upper - lower);
            if found != 0 {
                return lower + found.trailing_zeros() as usize;
            }
        }
        0
    }
}
