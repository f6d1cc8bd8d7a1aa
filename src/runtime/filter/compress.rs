//! Moves the values that a mask keeps together.

#![expect(unsafe_code, reason = "copies through raw pointers")]

use std::mem::MaybeUninit;

use crate::process::with_wide_vectors;

/// The elements whose mask is one word of bits.
const BLOCK: usize = 64;
/// How many values of a sparse block are copied before it is asked whether it has more.
const UNASKED: usize = 3;

/// Room for more elements of a result.
#[derive(Clone, Copy)]
pub(super) struct Room {
    pub next: *mut u8,
    pub elements: usize,
}

/// Each byte of a mask is 0 or 1.
pub(crate) fn count_kept(mask: &[u8]) -> usize {
    let in_one_byte = |some: &[u8]| usize::from(some.iter().fold(0, |count: u8, &own| count.wrapping_add(own)));
    with_wide_vectors(
        #[inline(always)]
        || mask.chunks(128).map(in_one_byte).sum(),
    )
}

/// Appends the kept values, which have `size` bytes each. Any that the room can't take are dropped. If the mask `is_sparse`, it goes
/// from one kept value to the next.
///
/// # Safety
///
/// There must be a value for each byte of the mask. The room must be valid to write, and lie apart from both.
pub(super) unsafe fn compress(values: *const u8, size: usize, mask: &[u8], room: &mut Room, is_sparse: bool) {
    // SAFETY: each type has the values' size.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt") && is_x86_feature_detected!("bmi1") {
            match size {
                4 => return x86::compress::<u32>(values, mask, room, is_sparse),
                8 => return x86::compress::<u64>(values, mask, room, is_sparse),
                _ => {}
            }
        }
        match size {
            1 => of_type::<u8>(values, mask, room, is_sparse),
            2 => of_type::<u16>(values, mask, room, is_sparse),
            4 => of_type::<u32>(values, mask, room, is_sparse),
            8 => of_type::<u64>(values, mask, room, is_sparse),
            _ => of_type::<[u64; 2]>(values, mask, room, is_sparse),
        }
    }
}

/// # Safety
///
/// As for [`compress`], with values of the size of `T`.
unsafe fn of_type<T>(values: *const u8, mask: &[u8], room: &mut Room, is_sparse: bool) {
    // SAFETY: each block has room for all its values.
    unsafe {
        if is_sparse {
            return in_blocks(values.cast::<T>(), mask, room, |from, mask, to| one_by_one(from, bits(mask), to));
        }
        // Every value is written, and the next overwrites one that isn't kept.
        in_blocks(values.cast::<T>(), mask, room, |from, mask, to| {
            mask.iter().enumerate().fold(0, |count, (place, &is_kept)| {
                to.add(count).write_unaligned(from.add(place).read_unaligned());
                count + usize::from(is_kept & 1)
            })
        });
    }
}

/// Appends the values of a block whose bits are set, and returns their count.
///
/// # Safety
///
/// There must be a block of values, and room for one.
#[inline(always)]
unsafe fn one_by_one<T>(from: *const T, mut bits: u64, to: *mut T) -> usize {
    let kept = bits.count_ones() as usize;
    let mut append = |count: usize| {
        // SAFETY: both places are within a block. With no bit left, it writes a value that a later one overwrites.
        unsafe { to.add(count).write_unaligned(from.add(bits.trailing_zeros() as usize % BLOCK).read_unaligned()) };
        bits &= bits.wrapping_sub(1);
    };
    // The first few need no branch, which would often be guessed wrong.
    (0..UNASKED).for_each(&mut append);
    (UNASKED..kept).for_each(append);
    kept
}

/// Has `append` take each whole block, with room for all its values, and takes the rest one by one. It returns how many
/// values it has kept.
///
/// # Safety
///
/// As for [`compress`]. `append` may touch only a block of values, on each side.
#[inline(always)]
unsafe fn in_blocks<T>(
    values: *const T,
    mask: &[u8],
    room: &mut Room,
    append: impl Fn(*const T, &[u8; BLOCK], *mut T) -> usize,
) {
    let target = room.next.cast::<T>();
    let mut place = 0;
    let mut count = 0;
    while let Some(block) = mask[place..].first_chunk().filter(|_| count + BLOCK <= room.elements) {
        count += append(values.wrapping_add(place), block, target.wrapping_add(count));
        place += BLOCK;
    }
    // Near the end of the room, a block goes by way of the stack.
    let mut spare = [const { MaybeUninit::<T>::uninit() }; BLOCK];
    while let Some(block) = mask[place..].first_chunk() {
        let kept = append(values.wrapping_add(place), block, spare.as_mut_ptr().cast()).min(room.elements - count);
        // SAFETY: so many values have just been written there, and the room takes them.
        unsafe {
            target.add(count).cast::<u8>().copy_from_nonoverlapping(spare.as_ptr().cast(), kept * size_of::<T>())
        };
        (place, count) = (place + BLOCK, count + kept);
    }
    for place in (place..mask.len()).filter(|&place| mask[place] != 0).take(room.elements - count) {
        // SAFETY: the value has a byte of the mask, and there is room for it.
        unsafe { target.add(count).write_unaligned(values.add(place).read_unaligned()) };
        count += 1;
    }
    *room = Room { next: target.wrapping_add(count).cast(), elements: room.elements - count };
}

#[inline(always)]
fn bits(mask: &[u8; BLOCK]) -> u64 {
    // The product has the low bit of each byte in its top byte.
    let eight = |bytes: &[u8; 8]| {
        (u64::from_le_bytes(*bytes) & 0x0101_0101_0101_0101).wrapping_mul(0x0102_0408_1020_4080) >> 56
    };
    mask.as_chunks().0.iter().rev().fold(0, |later, bytes| later << 8 | eight(bytes))
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{
        __m256i, _mm_cvtsi64_si128, _mm256_cvtepu8_epi32, _mm256_loadu_si256, _mm256_movemask_epi8,
        _mm256_permutevar8x32_epi32, _mm256_slli_epi16, _mm256_storeu_si256,
    };

    use super::{BLOCK, Room, in_blocks, one_by_one};

    /// For each mask of a register's values, a byte for each word that is kept, which says where that word is.
    const fn orders<const MASKS: usize>() -> [u64; MASKS] {
        let words = 8 / MASKS.ilog2() as usize;
        let (mut orders, mut index) = ([0; MASKS], 0);
        while index < 8 * MASKS {
            let (mask, word) = (index / 8, 7 - index % 8);
            if mask >> (word / words) & 1 == 1 {
                orders[mask] = orders[mask] << 8 | word as u64;
            }
            index += 1;
        }
        orders
    }

    static OF_WORDS: [u64; 256] = orders();
    static OF_PAIRS: [u64; 16] = orders();

    /// # Safety
    ///
    /// As for [`compress`](super::compress), with values of 4 or 8 bytes. The CPU must have these features.
    #[target_feature(enable = "avx2,popcnt,bmi1")]
    pub(super) unsafe fn compress<T>(values: *const u8, mask: &[u8], room: &mut Room, is_sparse: bool) {
        let lanes = size_of::<__m256i>() / size_of::<T>();
        let orders = if lanes == 8 { &OF_WORDS[..] } else { &OF_PAIRS[..] };
        // SAFETY: each register is read within the block, and written no further on than it was read.
        unsafe {
            let half = |bytes: &[u8]| {
                u64::from(_mm256_movemask_epi8(_mm256_slli_epi16::<7>(_mm256_loadu_si256(bytes.as_ptr().cast()))) as u32)
            };
            let bits = |mask: &[u8; BLOCK]| half(mask) | half(&mask[BLOCK / 2..]) << (BLOCK / 2);
            if is_sparse {
                return in_blocks(values.cast::<T>(), mask, room, |from, mask, to| one_by_one(from, bits(mask), to));
            }
            in_blocks(values.cast::<T>(), mask, room, |from, mask, to| {
                let bits = bits(mask) as usize;
                (0..BLOCK / lanes).fold(0, |count, register| {
                    let own = (bits >> (register * lanes)) % orders.len();
                    let order = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(orders[own] as i64));
                    let all = _mm256_loadu_si256(from.add(register * lanes).cast());
                    _mm256_storeu_si256(to.add(count).cast(), _mm256_permutevar8x32_epi32(all, order));
                    count + own.count_ones() as usize
                })
            });
        }
    }
}
