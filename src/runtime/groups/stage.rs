//! Shares the spans or the lines of a stage among threads, and writes their totals.

#![expect(unsafe_code, reason = "passes on its caller's promise about memory")]

use std::ops::ControlFlow::Continue;
use std::sync::Arc;

use super::table::Table;
use crate::error::Result;
use crate::process::Once;
use crate::runtime::nest::{Bases, Nest, Operand, PerOperand, SharedBases};
use crate::runtime::phases::{Flat, Lines, Plane, TileShape, Workspace};
use crate::runtime::threads::{for_each_chunk, made_once, threads_for};
use crate::runtime::{Control, Event, LoopSet};

/// The most totals that lines side by side have for one output, unless a single line has more.
const TOTALS_ABREAST: usize = 1 << 14;
/// A line of this many steps is worth taking alone, if its elements are neighbours.
const LONG_LINE: usize = 256;

pub(in crate::runtime) struct Groups {
    loops: Arc<LoopSet>,
    count: usize,
    /// Each result, with its stride from one group to the next.
    results: PerOperand<(Operand, isize)>,
    walk: Walk,
}

enum Walk {
    Spans(Flat),
    Lines(Lines),
}

impl Groups {
    /// Of the nest's axes, all must be `folded`, or at most one. The results have no stride along those, and these
    /// `strides` along so many groups. `None` if they have no elements.
    pub fn new(loops: Arc<LoopSet>, nest: Nest, folded: &[bool], count: usize, strides: &[isize]) -> Option<Self> {
        let kept = || nest.axes.iter().zip(folded).filter(|&(_, is_folded)| !is_folded).map(|(axis, _)| axis.length);
        if kept().any(|length| length == 0) {
            return None;
        }
        let results = nest.operands[nest.arguments..].iter().copied().zip(strides.iter().copied()).collect();
        let walk = match kept().all(|length| length == 1) {
            true => Walk::Spans(Flat::new(nest)),
            false => Walk::Lines(Lines::along(nest, folded.iter().position(|&is_folded| is_folded))),
        };
        Some(Self { loops, count, results, walk })
    }

    /// # Safety
    ///
    /// As for [`PreparedStage::run`](crate::runtime::PreparedStage::run).
    pub unsafe fn run(&self, bases: &Bases<'_>, control: &Control<'_>) -> Result<()> {
        // SAFETY: the bases are the caller's.
        unsafe {
            match &self.walk {
                Walk::Spans(flat) => self.run_spans(flat, &SharedBases(bases), control),
                Walk::Lines(lines) => self.run_lines(lines, &SharedBases(bases), control),
            }
        }
    }

    fn threads(&self, elements: usize, control: &Control<'_>) -> usize {
        threads_for(self.loops.picoseconds(elements, control.most_steps), control)
    }

    /// # Safety
    ///
    /// As for [`run`](Self::run).
    unsafe fn run_spans(&self, flat: &Flat, shared: &SharedBases<'_>, control: &Control<'_>) -> Result<()> {
        let (elements, loops) = (flat.elements(), &*self.loops);
        let spans = control.knobs.tree.spans(elements, self.count);
        let tables: Vec<_> = (0..spans.count).map(|_| Once::<Table>::new()).collect();
        let run_span = |workspace: &mut Option<Workspace>, span: usize, control: &Control<'_>| {
            let workspace = made_once(workspace, || flat.workspace(loops, control))?;
            let mut table = Table::new(loops, self.count, 1)?;
            let first = span * spans.length;
            let own = first..elements.min(first.saturating_add(spans.length));
            // SAFETY: the span is within the elements, whose tiles have no gaps.
            unsafe { flat.run((loops, workspace), shared.get(), own, &mut |tile| table.add(tile), control) }?;
            tables[span].get_or_init(|| table);
            Ok(Continue(0))
        };
        let _ = for_each_chunk(spans.count, 0, self.threads(elements, control), control, run_span)?;

        let mut tables = tables.into_iter().filter_map(Once::into_inner);
        let mut whole = tables.next().unwrap_or_else(|| unreachable!("there is no span"));
        for later in tables {
            control.knobs.note(Event::Merged);
            whole.merge(&later);
        }
        let plane = |&(result, step_stride): &(Operand, isize)| {
            let Operand { size, encoding, .. } = result;
            Plane { address: result.address(shared.get()), step_stride, line_stride: 0, size, encoding }
        };
        // SAFETY: each result has one element for each group.
        unsafe { whole.write(&self.results.iter().map(plane).collect::<PerOperand<_>>(), 1) };
        Ok(())
    }

    /// # Safety
    ///
    /// As for [`run`](Self::run).
    unsafe fn run_lines(&self, lines: &Lines, shared: &SharedBases<'_>, control: &Control<'_>) -> Result<()> {
        let tuning = &control.knobs.tuning;
        let loops = &*self.loops;
        let length = lines.along.length;
        let across = lines.across.length;
        let stacked = lines.nest.elements();
        let threads = self.threads((stacked * across).saturating_mul(length.max(self.count)), control);
        let goes_alone = !lines.lie_abreast() && length >= LONG_LINE;
        let wanted = if goes_alone { 1 } else { lines.best_width(tuning.series_tile, tuning.most_lines) };
        let width =
            wanted.min(TOTALS_ABREAST / self.count.max(1)).min(across.div_ceil(threads.div_ceil(stacked))).max(1);
        let shape = TileShape {
            width,
            steps: length.clamp(1, (tuning.series_tile / width).max(1)),
            whole_lines: 1,
            is_flat: false,
        };
        let in_plane = across.div_ceil(width);
        let run_some = |own: &mut Option<(Workspace, Table)>, number: usize, control: &Control<'_>| {
            let make = || Ok((Workspace::new(loops, shape, &[], control)?, Table::new(loops, self.count, width)?));
            let (workspace, table) = made_once(own, make)?;
            let bases = shared.get();
            let first = number % in_plane * width;
            let mut planes = lines.planes(bases, number / in_plane, [0, first]);
            let count = width.min(across - first);
            let (arguments, results) = planes.split_at_mut(lines.nest.arguments);
            results.iter_mut().zip(&self.results).for_each(|(result, &(_, stride))| result.step_stride = stride);
            // SAFETY: each number has its own lines, which are no more than the table's. A single one has no gaps.
            unsafe {
                workspace.run(loops, arguments, bases.tables, [length, count], &mut |tile| table.add(tile), control)?;
                table.write(results, count);
            }
            table.clear();
            Ok(Continue(0))
        };
        for_each_chunk(stacked * in_plane, 0, threads, control, run_some).map(drop)
    }
}
