//! Calls a loop, and hands each block that it leaves to the next tier.

#![expect(unsafe_code, reason = "calls generated code")]

use std::ops::Range;

use super::loop_set::{Loop, LoopSet};
use super::tuning::Tuning;
use crate::codegen::{ALL_DONE, Slots};
use crate::error::Result;
use crate::lower::{Mode, Tier};

/// One call's slots, with the loops that may run on them.
pub(super) struct Tiers<'a> {
    pub loops: &'a LoopSet,
    pub slots: &'a Slots,
    pub tuning: &'a Tuning,
}

impl Tiers<'_> {
    /// Runs `entry`, and the next tier wherever that leaves.
    ///
    /// # Safety
    ///
    /// The slots must be valid for these elements and rows, as [`Executable::call`](crate::codegen::Executable::call)
    /// describes.
    #[inline]
    pub unsafe fn run(&self, entry: &Loop, elements: Range<usize>, mut rows: Range<usize>) -> Result<()> {
        while !rows.is_empty() {
            // SAFETY: these are the caller's elements, in the rows of the caller's that are left.
            let place = unsafe { entry.code.call(self.slots, elements.clone(), rows.clone()) };
            if place == ALL_DONE {
                break;
            }
            let (row, element) = (place / elements.end, place % elements.end);
            rows.start = if entry.variant.mode == Mode::AcrossRows { rows.end } else { row + 1 };
            // SAFETY: a loop leaves at a place within the ranges that it was given.
            unsafe { self.finish_rows(entry, element..elements.end, row..rows.start)? };
        }
        Ok(())
    }

    /// Runs the rest of the row where a loop left, or of all rows if it folds across them.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run).
    #[cold]
    unsafe fn finish_rows(
        &self,
        entry: &Loop,
        Range { mut start, end }: Range<usize>,
        rows: Range<usize>,
    ) -> Result<()> {
        let tier = if entry.variant.tier == Tier::Ordinary { Tier::Special } else { Tier::Huge };
        let next = self.loops.beside(entry, entry.variant.in_tier(tier))?;
        let stretch = match (entry.variant.mode, tier) {
            (Mode::AlongRows, _) => end,
            (_, Tier::Special) => self.tuning.special_stretch.max(entry.block()),
            _ => entry.block(),
        };
        loop {
            let stop = end.min(start + stretch);
            // SAFETY: the stretch is part of the caller's elements.
            unsafe { self.run(next, start..stop, rows.clone())? };
            if stop == end {
                return Ok(());
            }
            // SAFETY: so is the rest.
            match unsafe { entry.code.call(self.slots, stop..end, rows.clone()) } {
                ALL_DONE => return Ok(()),
                place => start = place % end,
            }
        }
    }
}
