//! Unpacks and packs most of a row of bits with vector instructions. Each function returns how many bytes it did.

#![expect(unsafe_code, reason = "uses vector instructions on raw pointers")]

use std::arch::x86_64::*;

/// # Safety
///
/// `count` bytes must be valid to read, and eight times as many to write.
pub(super) unsafe fn spread(from: *const u8, to: *mut u8, count: usize) -> usize {
    // SAFETY: the CPU has the instructions, and the bytes are the caller's.
    if is_x86_feature_detected!("avx2") { unsafe { spread_with_avx2(from, to, count) } } else { 0 }
}

#[target_feature(enable = "avx2")]
unsafe fn spread_with_avx2(from: *const u8, to: *mut u8, count: usize) -> usize {
    const EACH_BYTE: i64 = 0x0101_0101_0101_0101;
    let sources = _mm256_setr_epi64x(0, EACH_BYTE, 2 * EACH_BYTE, 3 * EACH_BYTE);
    let own_bit = _mm256_set1_epi64x(0x8040_2010_0804_0201_u64 as i64);
    let one = _mm256_set1_epi8(1);
    for index in 0..count / 4 {
        // SAFETY: these four bytes are within the count.
        let word = _mm256_set1_epi32(unsafe { from.cast::<i32>().add(index).read_unaligned() });
        let flags = _mm256_min_epu8(_mm256_and_si256(_mm256_shuffle_epi8(word, sources), own_bit), one);
        // SAFETY: so are their 32 flags.
        unsafe { _mm256_storeu_si256(to.cast::<__m256i>().add(index), flags) };
    }
    count / 4 * 4
}

/// # Safety
///
/// `count` bytes must be valid to write, and eight times as many to read.
pub(super) unsafe fn squeeze(from: *const u8, to: *mut u8, count: usize) -> usize {
    for index in 0..count / 2 {
        // SAFETY: every x86-64 CPU has the instructions, and these two bytes and their flags are within the count.
        unsafe {
            let tops = _mm_slli_epi16::<7>(_mm_loadu_si128(from.cast::<__m128i>().add(index)));
            to.cast::<u16>().add(index).write_unaligned(_mm_movemask_epi8(tops) as u16);
        }
    }
    count / 2 * 2
}
