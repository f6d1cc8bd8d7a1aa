//! The values of an `isin` as a bit for each integer from the least to the greatest, if those lie close together.
//!
//! It is made in two passes that never collide, and a loop finds a value with one read.

use bytemuck::Pod;

use super::head::{SMALL_TABLE, TableHead};
use super::memory::zeroed;
use crate::error::Result;
use crate::expr::DType;

/// The most bits for each value, at which a bitmap is still smaller than a hash table.
const SPARSEST: usize = 64;

/// The memory of the bits, unless the values are floats or too far apart. It sets all of the `head` but where that lies.
pub(super) fn arrange(bytes: &[u8], dtype: DType, head: &mut TableHead) -> Result<Option<Vec<u64>>> {
    match dtype {
        DType::I32 => of::<i32>(bytes, head),
        DType::U32 => of::<u32>(bytes, head),
        DType::I64 => of::<i64>(bytes, head),
        DType::U64 => of::<u64>(bytes, head),
        _ => Ok(None),
    }
}

fn of<T: Pod + Ord + Into<i128>>(bytes: &[u8], head: &mut TableHead) -> Result<Option<Vec<u64>>> {
    let values = bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned::<T>);
    let Some(first) = values.clone().next() else { return Ok(None) };
    let ends = values.clone().fold([first; 2], |[least, greatest], value| [least.min(value), greatest.max(value)]);
    let [least, greatest] = ends.map(|end| end.into() as u64);
    let span = greatest.wrapping_sub(least);
    if span >= (SPARSEST * values.len()).clamp(8 * SMALL_TABLE, 1 << 31) as u64 {
        return Ok(None);
    }

    let mut words = zeroed::<u64>((span as usize / 64 + 1).max(SMALL_TABLE / 8))?;
    for value in values {
        let bit = (value.into() as u64).wrapping_sub(least);
        // Another thread may have changed the values since the first pass.
        if let Some(word) = words.get_mut(bit as usize / 64) {
            *word |= 1 << (bit % 64);
        }
    }
    *head = TableHead { last: span / 32, least, greatest, is_indexed: true, ..*head };
    Ok(Some(words))
}
