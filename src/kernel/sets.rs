//! The values of an `isin` as a cuckoo hash table, in which a loop finds any of them with two reads and no branch.
//!
//! Each key has two homes. A new one takes its first, and the key that was there moves to its other one, and so on. If
//! that goes on for long, it all starts again with other hashes, which is rare while under half the slots are taken.

use crate::error::{Result, error};
use crate::expr::{DType, Scalar};
use crate::lower::TableHead;

const MOST_MOVES: usize = 200;
const MOST_ATTEMPTS: u64 = 64;

/// The key in each slot, for the values of `dtype` in `bytes`. It sets all of the `head` but where the elements lie.
pub(super) fn arrange(bytes: &[u8], dtype: DType, head: &mut TableHead) -> Result<Vec<u64>> {
    let values = bytes.chunks(dtype.size()).map(|bytes| Scalar::from_bytes(dtype, bytes));
    // NaN equals nothing, and -0 equals 0.
    let key = |value: Scalar| if dtype.is_float() && value.to_f64() == 0.0 { 0 } else { value.to_bits() };
    let keys = values.filter(|value| !value.is_nan()).map(key);
    let count = (bytes.len() / dtype.size() * 5 / 2).next_power_of_two().max(4);
    let (mut slots, mut is_taken) = (filled(count, 0)?, filled(count, false)?);
    (head.length, head.last) = (keys.clone().count() as u64, count as u64 - 1);
    for attempt in 0..MOST_ATTEMPTS {
        head.factors = [[0, 1], [2, 3]].map(|numbers| numbers.map(|number| factor(4 * attempt + number)));
        // A spare slot holds a value of the set too, so that finding it there does no harm.
        slots.fill(keys.clone().next().unwrap_or(0));
        is_taken.fill(false);
        if keys.clone().all(|key| insert(key, |key| head.homes(key, dtype.size()), &mut slots, &mut is_taken)) {
            return Ok(slots);
        }
    }
    Err(error!(Limit, "the values for `isin` collide in every hash table that was tried"))
}

/// Whether there was a place for it, and for each key that it moved.
fn insert(mut key: u64, homes: impl Fn(u64) -> [usize; 2], slots: &mut [u64], is_taken: &mut [bool]) -> bool {
    let own = homes(key);
    if own.iter().any(|&home| is_taken[home] && slots[home] == key) {
        return true;
    }
    let mut home = own[usize::from(is_taken[own[0]])];
    for _ in 0..MOST_MOVES {
        key = std::mem::replace(&mut slots[home], key);
        if !std::mem::replace(&mut is_taken[home], true) {
            return true;
        }
        let [first, second] = homes(key);
        home = if home == first { second } else { first };
    }
    false
}

/// An odd number of 32 bits that looks random.
fn factor(number: u64) -> u64 {
    const GOLDEN: u64 = 0x9E37_79B9_7F4A_7C15;
    let spread = (number + 1).wrapping_mul(GOLDEN);
    (spread ^ spread >> 29).wrapping_mul(GOLDEN) >> 32 | 1
}

fn filled<T: Clone>(count: usize, value: T) -> Result<Vec<T>> {
    let mut items = Vec::new();
    items.try_reserve_exact(count).map_err(|_| error!(Memory, "there is no memory for the values of `isin`"))?;
    items.resize(count, value);
    Ok(items)
}
