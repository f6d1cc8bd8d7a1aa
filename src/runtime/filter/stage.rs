//! Shares the spans of a filter among threads.

#![expect(unsafe_code, reason = "passes on its caller's promise about memory")]

use std::ops::ControlFlow::Continue;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::compress::{Room, compress, count_kept};
use crate::error::{Result, ensure};
use crate::graph::Link;
use crate::runtime::nest::{Bases, Nest, Operand, PerOperand, SharedBases};
use crate::runtime::phases::{Flat, Scattered, Workspace};
use crate::runtime::threads::{for_each_chunk, made_once, threads_for};
use crate::runtime::{Control, Event, LoopSet};

/// A mask that keeps fewer than one in so many is sparse.
const SPARSE: usize = 24;
/// More spans than threads even out their work.
const SPANS_FOR_A_THREAD: usize = 4;

pub(in crate::runtime) struct Filter {
    loops: Arc<LoopSet>,
    flat: Flat,
    /// The results are plain and dense, and have so many elements each.
    results: PerOperand<Operand>,
    kept: usize,
    /// The argument that is the mask, and how many elements in a row share each of its bools.
    mask: Operand,
    repeats: usize,
}

impl Filter {
    /// The nest's axes must be in C order, and the mask dense along the first of them.
    pub fn new(loops: Arc<LoopSet>, nest: Nest, kept: usize) -> Self {
        let Link::Operand(mask) = loops.phases().scattered[0][1] else { unreachable!("a filter computes its mask") };
        let shared = nest.axes.iter().rev().take_while(|axis| axis.strides[mask] == 0 || axis.length == 1);
        let repeats = shared.map(|axis| axis.length).product();
        let results = nest.operands[nest.arguments..].into();
        let mask = nest.operands[mask];
        Self { loops, flat: Flat::new(nest), results, kept, mask, repeats }
    }

    /// # Safety
    ///
    /// As for [`PreparedStage::run`](crate::runtime::PreparedStage::run).
    pub unsafe fn run(&self, bases: &Bases<'_>, control: &Control<'_>) -> Result<()> {
        let elements = self.flat.elements();
        let loops = &*self.loops;
        let shared = &SharedBases(bases);
        if elements == 0 {
            return Ok(());
        }
        let threads = threads_for(loops.picoseconds(elements, control.most_steps), control);
        let rows = elements / self.repeats;
        let span = rows.div_ceil(if threads == 1 { 1 } else { threads * SPANS_FOR_A_THREAD });
        // SAFETY: the mask is dense, and has a byte for each row. It is the call's own, so nothing writes it.
        let mask = unsafe { std::slice::from_raw_parts(self.mask.address(bases).pointer(), rows) };
        let mut starts = vec![0];
        for earlier in mask.chunks(span).take(rows.div_ceil(span) - 1) {
            starts.push(self.kept.min(starts[starts.len() - 1] + count_kept(earlier) * self.repeats));
        }
        starts.push(self.kept);

        let is_sparse = self.kept < elements / SPARSE;
        let unwritten = AtomicUsize::new(0);
        control.knobs.note(Event::Compressed);
        let run_span = |workspace: &mut Option<Workspace>, number: usize, control: &Control<'_>| {
            let workspace = made_once(workspace, || self.flat.workspace(loops, control))?;
            let room = |result: &Operand| Room {
                next: result.address(shared.get()).pointer().wrapping_add(starts[number] * usize::from(result.size)),
                elements: starts[number + 1] - starts[number],
            };
            let mut rooms: PerOperand<_> = self.results.iter().map(room).collect();
            let mut append = |&Scattered { planes, steps, lines }: &Scattered<'_>| {
                for ([values, mask], room) in planes.as_chunks().0.iter().zip(&mut rooms) {
                    // SAFETY: the planes have no gaps, and the room is this span's part of the result.
                    unsafe {
                        let mask = std::slice::from_raw_parts(mask.address.pointer(), steps * lines);
                        compress(values.address.pointer(), values.size.into(), mask, room, is_sparse);
                    }
                }
            };
            let own = number * span * self.repeats..elements.min((number + 1) * span * self.repeats);
            // SAFETY: the span is within the elements.
            unsafe { self.flat.run((loops, workspace), shared.get(), own, &mut append, control) }?;
            unwritten.fetch_add(rooms.iter().map(|room| room.elements).sum(), Relaxed);
            Ok(Continue(0))
        };
        let _ = for_each_chunk(starts.len() - 1, 0, threads, control, run_span)?;
        ensure!(unwritten.into_inner() == 0, "a mask keeps fewer values than were counted");
        Ok(())
    }
}
