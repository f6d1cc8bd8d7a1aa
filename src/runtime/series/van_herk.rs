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

use super::plane::Plane;
use super::statistics::{Extreme, Summary, Total, Variance};
use crate::error::{Result, error};
use crate::graph::Statistic;

/// How many lines go through a window side by side.
pub(super) const LANES: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct WindowLengths {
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

    /// Takes in so many rows. Without a `target` it gives no results, and the rows must be a whole block.
    ///
    /// # Safety
    ///
    /// Each row must have a contiguous `f64` for each of the strip's lines, in the source and in any target. The two must
    /// be apart or the same.
    unsafe fn take(&mut self, source: Plane, target: Option<Plane>, rows: usize);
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

/// So many copies of a value, or an error if memory runs out.
pub(super) fn filled<T: Clone>(value: T, count: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    values.try_reserve_exact(count).map_err(|_| error!(Memory, "there is no memory for so long a window"))?;
    values.resize(count, value);
    Ok(values)
}

/// Each field of a summary, in each lane.
type Summaries<const N: usize, const L: usize> = [[f64; L]; N];

struct Blocks<S, const N: usize, const L: usize> {
    lengths: WindowLengths,
    /// The values of the current block so far, and their summary.
    values: Vec<[f64; L]>,
    count: usize,
    start: Summaries<N, L>,
    /// For each place in the last block, the summary of all after it. While there is no such block, they are stale.
    ends: Vec<Summaries<N, L>>,
    has_ends: bool,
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
        let (values, ends) = (filled([0.0; L], lengths.length)?, filled(Self::EMPTY, lengths.length)?);
        Ok(Box::new(Self { lengths, values, count: 0, start: Self::EMPTY, ends, has_ends: false, summary: PhantomData }))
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
            let own = S::of_both(from_fn(|field| earlier[field][lane]), from_fn(|field| later[field][lane]), count, lengths.ddof);
            *result = std::hint::select_unpredictable(count >= lengths.min_count, own, f64::NAN);
        }
        results
    }

    /// # Safety
    ///
    /// As for [`Strip::take`].
    #[inline(always)]
    unsafe fn take_rows(&mut self, source: Plane, target: Option<Plane>, mut rows: usize) {
        let (lengths, mut from) = (self.lengths, source.address.pointer());
        let mut to = target.map(|target| (target.address.pointer(), target.step_stride));
        while rows > 0 {
            if self.count == lengths.length {
                let mut end = Self::EMPTY;
                for (kept, &values) in self.ends.iter_mut().zip(&self.values).rev() {
                    *kept = end;
                    end = Self::push(end, values);
                }
                (self.count, self.start, self.has_ends) = (0, Self::EMPTY, true);
            } else if self.count == 0 && target.is_some() && !self.has_ends {
                self.ends.fill(Self::EMPTY);
            }
            let places = self.count..lengths.length.min(self.count + rows);
            (self.count, rows) = (places.end, rows - places.len());
            let mut start = self.start;
            for (kept, end) in self.values[places.clone()].iter_mut().zip(&self.ends[places]) {
                // SAFETY: the caller vouches for the row.
                *kept = unsafe { from.cast::<[f64; L]>().read_unaligned() };
                from = from.wrapping_offset(source.step_stride);
                let Some((row, stride)) = &mut to else { continue };
                start = Self::push(start, *kept);
                // SAFETY: as above.
                unsafe { row.cast::<[f64; L]>().write_unaligned(Self::of_both(end, &start, lengths)) };
                *row = row.wrapping_offset(*stride);
            }
            self.start = start;
        }
    }

    /// # Safety
    ///
    /// As for [`Strip::take`], and the CPU must have AVX2.
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    unsafe fn take_rows_with_avx2(&mut self, source: Plane, target: Option<Plane>, rows: usize) {
        // SAFETY: the rows are the caller's.
        unsafe { self.take_rows(source, target, rows) }
    }
}

impl<S: Summary<N> + 'static, const N: usize, const L: usize> Strip for Blocks<S, N, L> {
    fn start(&mut self) {
        (self.count, self.start, self.has_ends) = (0, Self::EMPTY, false);
    }

    unsafe fn take(&mut self, source: Plane, target: Option<Plane>, rows: usize) {
        #[cfg(target_arch = "x86_64")]
        if std::arch::is_x86_feature_detected!("avx2") {
            // SAFETY: the CPU has it, and the rows are the caller's.
            return unsafe { self.take_rows_with_avx2(source, target, rows) };
        }
        // SAFETY: the rows are the caller's.
        unsafe { self.take_rows(source, target, rows) }
    }
}
