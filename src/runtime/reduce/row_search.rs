//! The position of an extreme in each row of an array, where there is no formula to fuse.
//!
//! A loop carries a position beside each key, which takes two to eight times the registers that the keys do, and it can't
//! stop early. `first_best.rs` needs no positions.

#![expect(unsafe_code, reason = "reads rows and writes their results")]

use std::ops::ControlFlow::Continue;
use std::ops::Range;

use super::first_best::Search;
use super::passes::Fold;
use crate::array::{Address, Encoding};
use crate::error::Result;
use crate::expr::DType;
use crate::graph::KeyFold;
use crate::runtime::nest::{Bases, Nest, SharedBases};
use crate::runtime::threads::{for_each_chunk, threads_for};
use crate::runtime::{Control, Event};

/// One thread reads a row. So one of more bytes is left to loops, unless it is flags, which mostly end it early.
const LONGEST_ROW: usize = 4 << 20;
const PICOSECONDS_PER_BYTE: usize = 20;

pub(in crate::runtime) struct RowSearch {
    /// The axes that aren't folded.
    rows: Nest,
    length: usize,
    /// Which arguments are the keys and the positions.
    keys: usize,
    positions: usize,
    dtype: DType,
    search: Search,
}

impl RowSearch {
    /// `None` unless the fold is such a search.
    pub fn new(fold: &Fold) -> Option<Self> {
        let KeyFold { body, arguments, positions, search } = fold.loops.body.key_fold()?;
        // The body is then its argument and the fold.
        let (&[keys], &[dtype], 2) = (&arguments[..], &body.arguments[..], body.nodes.len()) else { return None };
        let (folded, kept): (Vec<_>, Vec<_>) =
            fold.nest.axes.iter().zip(&fold.folded).partition(|&(_, &is_folded)| is_folded);
        let [mut along, mut rows] = [folded, kept]
            .map(|axes| Nest { axes: axes.into_iter().map(|(axis, _)| axis.clone()).collect(), ..fold.nest.clone() });
        along.simplify();
        rows.simplify();
        if rows.axes.is_empty() {
            rows.axes.push(rows.single_axis());
        }
        let [row] = &along.axes[..] else { return None };
        let is_plain = |index: usize| index == positions || rows.operands[index].encoding == Encoding::Plain;
        let fits = !search.skips_nans()
            && (!dtype.is_float() || dtype == search.worst.dtype())
            && !fold.loops.body.has_alarms()
            && (0..rows.operands.len()).all(is_plain)
            && rows.operands[positions].encoding == Encoding::Counted
            && [row.strides[keys], row.strides[positions]] == [dtype.size() as isize, 1]
            && (row.length <= LONGEST_ROW / dtype.size() || dtype == DType::Bool);
        let search =
            Search::new(dtype, search.wants_least(), row.length.saturating_mul(dtype.size())).filter(|_| fits)?;
        Some(Self { rows, length: row.length, keys, positions, dtype, search })
    }

    /// # Safety
    ///
    /// As for [`Passes::run`](super::Passes::run) on the whole fold.
    pub unsafe fn run(&self, bases: &Bases<'_>, control: &Control<'_>) -> Result<()> {
        control.knobs.note(Event::RowSearch);
        let count: usize = self.rows.axes.iter().map(|axis| axis.length).product();
        let per_chunk = (control.knobs.tuning.direct_tile / self.length).max(1);
        let bytes = count.saturating_mul(self.row_bytes());
        let threads = threads_for(bytes.saturating_mul(PICOSECONDS_PER_BYTE), control);
        let bases = &SharedBases(bases);
        let run_chunk = |(): &mut (), chunk: usize, _: &Control<'_>| {
            let rows = chunk * per_chunk..count.min((chunk + 1) * per_chunk);
            // SAFETY: each chunk is handed out once, so its rows are no other thread's.
            unsafe { self.run_rows(bases, rows.clone()) };
            Ok(Continue(rows.len() * self.length))
        };
        for_each_chunk(count.div_ceil(per_chunk), bytes, threads, control, run_chunk).map(drop)
    }

    fn row_bytes(&self) -> usize {
        self.length * self.dtype.size()
    }

    /// # Safety
    ///
    /// As for [`run`](Self::run). The rows must be the nest's, and no other thread's.
    unsafe fn run_rows(&self, &SharedBases(bases): &SharedBases<'_>, mut rows: Range<usize>) {
        let Nest { operands, arguments: first_result, axes } = &self.rows;
        let used = [self.keys, self.positions, *first_result, first_result + 1];
        let innermost = &axes[axes.len() - 1];
        let strides = used.map(|index| innermost.strides[index]);
        let size = self.dtype.size();
        let position_size = operands[used[2]].size;
        let key_size = operands[used[3]].size;
        while !rows.is_empty() {
            let mut addresses = used.map(|index| operands[index].address(bases));
            let mut number = rows.start;
            for axis in axes.iter().rev() {
                let step = (number % axis.length) as isize;
                number /= axis.length;
                addresses = std::array::from_fn(|which| addresses[which].offset(step * axis.strides[used[which]]));
            }
            let count = rows.len().min(innermost.length - rows.start % innermost.length);
            let Address::Count(first) = addresses[1] else { unreachable!("positions are counted") };
            for step in 0..count as isize {
                let at = |which: usize| addresses[which].pointer().wrapping_offset(step * strides[which]);
                let (keys, position, key) = (at(0), at(2), at(3));
                // SAFETY: the keys of a row lie without gaps, and each result is plain and has its operand's size.
                unsafe {
                    let row = std::slice::from_raw_parts(keys, self.length * size);
                    let offset = self.search.run(row);
                    write(
                        position,
                        position_size,
                        (first + step * strides[1]) as u64 + (offset >> size.ilog2()) as u64,
                    );
                    write(key, key_size, widened(&row[offset..], self.dtype));
                }
            }
            rows.start += count;
        }
    }
}

/// The bits of the first key in `bytes`. An integer is extended to 64.
#[inline]
fn widened(bytes: &[u8], dtype: DType) -> u64 {
    use bytemuck::pod_read_unaligned as read;
    match dtype {
        DType::Bool => (bytes[0] != 0).into(),
        DType::I8 => bytes[0] as i8 as u64,
        DType::U8 => bytes[0].into(),
        DType::I16 => read::<i16>(&bytes[..2]) as u64,
        DType::U16 => read::<u16>(&bytes[..2]).into(),
        DType::I32 | DType::F32 => read::<i32>(&bytes[..4]) as u64,
        _ => read(&bytes[..8]),
    }
}

/// # Safety
///
/// So many bytes, 4 or 8, must be valid to write.
unsafe fn write(result: *mut u8, size: u8, bits: u64) {
    // SAFETY: the caller vouches for the bytes.
    unsafe {
        match size {
            4 => result.cast::<u32>().write_unaligned(bits as u32),
            _ => result.cast::<u64>().write_unaligned(bits),
        }
    }
}
