//! The values of an `isin` as a cuckoo hash table, in which a loop finds any of them with two reads and no branch.
//!
//! Each key has two slots. A new one takes its first, and the key that was there moves to its other one, and so on. If
//! that goes on for long, it all starts again with other hashes, which is rare while under half the slots are taken.
//! The table starts small, and starts again larger when it fills up, so values that repeat take no room.

use bytemuck::Pod;

use super::head::{SMALL_TABLE, TableHead};
use super::memory::zeroed;
use crate::error::{Result, error};
use crate::expr::{DType, Scalar};

const MOST_MOVES: usize = 200;
const MOST_ATTEMPTS: u64 = 64;
/// The first table has room for so many distinct keys, and each later one for so many times more.
const FIRST_ROOM: usize = 4096;
const GROWTH: usize = 8;
/// How many values are read between two questions whether to go on.
const BETWEEN_QUESTIONS: usize = 1 << 16;

/// The bits of a value of 4 or 8 bytes.
trait Key: Pod + Eq + Into<u64> {}
impl Key for u32 {}
impl Key for u64 {}

/// How an attempt to fill a table ended.
enum Filling {
    Done { distinct: usize },
    OutOfRoom,
    Collided,
}

/// The memory of the slots for the values of `dtype` in `bytes`. It sets all of the `head` but where the elements lie.
pub(super) fn arrange(
    bytes: &[u8],
    dtype: DType,
    head: &mut TableHead,
    go_on: &dyn Fn() -> Result<()>,
) -> Result<Vec<u64>> {
    let count = bytes.len() / dtype.size();
    let mut room = count.min(FIRST_ROOM);
    for attempt in 0..MOST_ATTEMPTS {
        head.last = slots_for(room) as u64 - 1;
        head.factors = [[0, 1], [2, 3]].map(|numbers| numbers.map(|number| factor(4 * attempt + number)));
        let mut memory = zeroed((slots_for(room) * dtype.size()).max(SMALL_TABLE) / 8)?;
        let filling = match dtype.size() {
            4 => fill::<u32>(bytes, dtype, head, bytemuck::cast_slice_mut(&mut memory), go_on)?,
            _ => fill::<u64>(bytes, dtype, head, &mut memory, go_on)?,
        };
        match filling {
            Filling::Done { distinct } => {
                head.length = distinct as u64;
                return Ok(memory);
            }
            Filling::OutOfRoom => room = count.min(room * GROWTH),
            Filling::Collided => {}
        }
    }
    Err(error!(Limit, "the values for `isin` collide in every hash table that was tried"))
}

/// The most bytes that arranging so many values takes.
pub(super) fn most_bytes(count: usize, dtype: DType) -> usize {
    slots_for(count) * (dtype.size() + 1) + SMALL_TABLE
}

/// A power of two, of which so many keys take at most two fifths.
fn slots_for(keys: usize) -> usize {
    (keys * 5).div_ceil(2).next_power_of_two().max(4)
}

fn fill<K: Key>(
    bytes: &[u8],
    dtype: DType,
    head: &TableHead,
    slots: &mut [K],
    go_on: &dyn Fn() -> Result<()>,
) -> Result<Filling> {
    let slots = &mut slots[..=head.last as usize];
    let mut is_taken = zeroed(slots.len())?;
    let mut distinct = 0;
    for run in bytes.chunks(BETWEEN_QUESTIONS * size_of::<K>()) {
        go_on()?;
        for key in run.chunks_exact(size_of::<K>()).filter_map(|value| key_of::<K>(value, dtype)) {
            let own = head.slots(key.into(), size_of::<K>());
            if own.iter().any(|&slot| is_taken[slot] && slots[slot] == key) {
                continue;
            }
            distinct += 1;
            if slots_for(distinct) > slots.len() {
                return Ok(Filling::OutOfRoom);
            }
            // A spare slot holds a value of the set too, so that finding it there does no harm.
            if distinct == 1 {
                slots.fill(key);
            }
            if !insert(key, own[usize::from(is_taken[own[0]])], head, slots, &mut is_taken) {
                return Ok(Filling::Collided);
            }
        }
    }
    Ok(Filling::Done { distinct })
}

/// NaN equals nothing, and so has no key. -0 has the key of 0.
fn key_of<K: Key>(value: &[u8], dtype: DType) -> Option<K> {
    let key: K = bytemuck::pod_read_unaligned(value);
    if !dtype.is_float() {
        return Some(key);
    }
    let number = Scalar::from_word(dtype, key.into()).to_f64();
    (!number.is_nan()).then_some(if number == 0.0 { K::zeroed() } else { key })
}

/// Puts a key in a `slot`. Returns whether there was a place for each key that it moved.
fn insert<K: Key>(mut key: K, mut slot: usize, head: &TableHead, slots: &mut [K], is_taken: &mut [bool]) -> bool {
    for _ in 0..MOST_MOVES {
        key = std::mem::replace(&mut slots[slot], key);
        if !std::mem::replace(&mut is_taken[slot], true) {
            return true;
        }
        let [first, second] = head.slots(key.into(), size_of::<K>());
        slot = if slot == first { second } else { first };
    }
    false
}

/// An odd number of 32 bits that looks random.
fn factor(number: u64) -> u64 {
    const GOLDEN: u64 = 0x9E37_79B9_7F4A_7C15;
    let spread = (number + 1).wrapping_mul(GOLDEN);
    (spread ^ spread >> 29).wrapping_mul(GOLDEN) >> 32 | 1
}
