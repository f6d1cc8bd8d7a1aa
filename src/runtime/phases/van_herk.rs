//! Moving windows by van Herk's method, whose cost doesn't depend on their length.
//!
//! A line is cut into blocks of a window's length, counted from its start. A window is then the end of one block and the
//! start of the next. The summary of the start grows as the values come. Those of all ends of a block are made in one
//! pass backward, once the block is whole.
//!
//! ```text
//!   │ a b c d │ e f g h │      The window c d e f joins the end "c d" and the start "e f".
//! ```

#![expect(unsafe_code, reason = "reads and writes rows through raw pointers")]

use std::array::from_fn;
use std::marker::PhantomData;

use super::aligned::Floats;
use super::plane::Plane;
use super::statistics::{Extreme, Summary, Total, Variance};
use crate::error::Result;
use crate::graph::Statistic;
use crate::process::with_wide_vectors;

/// How many lines go through a window side by side.
pub(in crate::runtime) const LANES: usize = 8;

#[derive(Clone, Copy)]
pub(in crate::runtime) struct WindowLengths {
    pub length: usize,
    min_count: f64,
    ddof: f64,
}

impl WindowLengths {
    /// From a window's three integers, for lines of so many `steps`. A longer window holds no more than one of that length.
    pub fn new([length, min_count, ddof]: [i64; 3], steps: usize) -> Self {
        Self { length: (length.max(1) as usize).min(steps), min_count: min_count as f64, ddof: ddof as f64 }
    }
}

/// Some lines side by side, whose values come row by row.
pub(super) trait Strip {
    /// Goes back to the start of the lines.
    fn start(&mut self);

    /// Takes in so many rows, and gives their results.
    ///
    /// # Safety
    ///
    /// Each row must have a contiguous `f64` for each of the strip's lines, in the source and in the target. The two must
    /// be apart or the same.
    unsafe fn take(&mut self, source: Plane, target: Plane, rows: usize);

    /// Replaces each of some whole blocks with the results of the next. That is quicker, as no value is kept aside.
    fn take_blocks(&mut self, blocks: &mut [f64]);
}

/// A strip of `L` lines.
pub(super) fn strip<const L: usize>(statistic: Statistic, lengths: WindowLengths) -> Result<Box<dyn Strip>> {
    match statistic {
        Statistic::Sum => Blocks::<Total<false>, 2, L>::boxed(lengths),
        Statistic::Mean => Blocks::<Total<true>, 2, L>::boxed(lengths),
        Statistic::Min => Blocks::<Extreme<false>, 2, L>::boxed(lengths),
        Statistic::Max => Blocks::<Extreme<true>, 2, L>::boxed(lengths),
        Statistic::Variance => Blocks::<Variance, 4, L>::boxed(lengths),
    }
}

/// Each field of a summary, in each lane.
type Summaries<const N: usize, const L: usize> = [[f64; L]; N];

struct Blocks<S, const N: usize, const L: usize> {
    lengths: WindowLengths,
    /// The values of the current block so far, and their summary.
    values: Floats,
    count: usize,
    start: Summaries<N, L>,
    /// For each place in the last block, the summary of all after it.
    ends: Floats,
    is_first_block: bool,
    summary: PhantomData<S>,
}

impl<S: Summary<N> + 'static, const N: usize, const L: usize> Blocks<S, N, L> {
    const EMPTY: Summaries<N, L> = {
        let (mut empty, mut field) = ([[0.0; L]; N], 0);
        while field < N {
            empty[field] = [S::EMPTY[field]; L];
            field += 1;
        }
        empty
    };

    fn boxed(lengths: WindowLengths) -> Result<Box<dyn Strip>> {
        let values = Floats::zeros(L * lengths.length)?;
        let ends = Floats::zeros(N * L * lengths.length)?;
        let start = Self::EMPTY;
        Ok(Box::new(Self { lengths, values, count: 0, start, ends, is_first_block: true, summary: PhantomData }))
    }

    #[inline(always)]
    fn push(summaries: Summaries<N, L>, values: [f64; L]) -> Summaries<N, L> {
        let mut next = summaries;
        for lane in 0..L {
            let pushed = S::push(from_fn(|field| summaries[field][lane]), values[lane]);
            (0..N).for_each(|field| next[field][lane] = pushed[field]);
        }
        next
    }

    #[inline(always)]
    fn of_both(earlier: &Summaries<N, L>, later: &Summaries<N, L>, lengths: WindowLengths) -> [f64; L] {
        let mut results = [0.0; L];
        for (lane, result) in results.iter_mut().enumerate() {
            let count = earlier[0][lane] + later[0][lane];
            let own = S::of_both(
                from_fn(|field| earlier[field][lane]),
                from_fn(|field| later[field][lane]),
                count,
                lengths.ddof,
            );
            *result = std::hint::select_unpredictable(count >= lengths.min_count, own, f64::NAN);
        }
        results
    }

    #[inline(always)]
    fn summarise_ends(ends: &mut [Summaries<N, L>], block: &[[f64; L]]) {
        let mut end = Self::EMPTY;
        for (kept, &values) in ends.iter_mut().zip(block).rev() {
            *kept = end;
            end = Self::push(end, values);
        }
    }

    /// # Safety
    ///
    /// As for [`Strip::take`].
    #[inline(always)]
    unsafe fn take_rows(&mut self, source: Plane, target: Plane, mut rows: usize) {
        let mut from = source.address.pointer();
        let mut to = target.address.pointer();
        let lengths = self.lengths;
        let values = self.values.rows::<L>();
        let ends = self.ends.rows::<L>().as_chunks_mut().0;
        if std::mem::take(&mut self.is_first_block) {
            ends.fill(Self::EMPTY);
        }
        while rows > 0 {
            if self.count == lengths.length {
                Self::summarise_ends(ends, values);
                (self.count, self.start) = (0, Self::EMPTY);
            }
            let places = self.count..lengths.length.min(self.count + rows);
            (self.count, rows) = (places.end, rows - places.len());
            let mut start = self.start;
            for (kept, end) in values[places.clone()].iter_mut().zip(&ends[places]) {
                // SAFETY: the caller vouches for the row.
                let row = from_fn(|lane| unsafe { from.cast::<f64>().add(lane).read_unaligned() });
                (*kept, start) = (row, Self::push(start, row));
                // SAFETY: as above.
                unsafe { to.cast::<[f64; L]>().write_unaligned(Self::of_both(end, &start, lengths)) };
                (from, to) = (from.wrapping_offset(source.step_stride), to.wrapping_offset(target.step_stride));
            }
            self.start = start;
        }
    }

    #[inline(always)]
    fn replace_blocks(&mut self, mut rows: &mut [[f64; L]]) {
        let lengths = self.lengths;
        let ends = self.ends.rows::<L>().as_chunks_mut().0;
        while let Some((block, later)) = rows.split_at_mut_checked(lengths.length)
            && !later.is_empty()
        {
            Self::summarise_ends(ends, block);
            let mut start = Self::EMPTY;
            for ((results, end), &row) in block.iter_mut().zip(&*ends).zip(&*later) {
                start = Self::push(start, row);
                *results = Self::of_both(end, &start, lengths);
            }
            rows = later;
        }
    }
}

impl<S: Summary<N> + 'static, const N: usize, const L: usize> Strip for Blocks<S, N, L> {
    fn start(&mut self) {
        (self.count, self.start, self.is_first_block) = (0, Self::EMPTY, true);
    }

    unsafe fn take(&mut self, source: Plane, target: Plane, rows: usize) {
        with_wide_vectors(
            #[inline(always)]
            // SAFETY: the rows are the caller's.
            || unsafe { self.take_rows(source, target, rows) },
        );
    }

    fn take_blocks(&mut self, blocks: &mut [f64]) {
        with_wide_vectors(
            #[inline(always)]
            || self.replace_blocks(blocks.as_chunks_mut().0),
        );
    }
}
