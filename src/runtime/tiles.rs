//! Runs a nest of any layout, one tile of rows and columns at a time.
//!
//! A tile's columns are a stretch of one axis, the *run*, times all of any short axes inside it. So `[H, W, 3] * [3]`
//! has long rows: the image is read where it lies, and the three gains are repeated in a buffer, once.

use smallvec::SmallVec;

use super::copy::{Leg, copy};
use super::flat::{self, CHUNK, Slots, should_stream};
use super::nest::{Axis, Nest, PerOperand};
use super::routine::{Loop, Routine, fence};
use super::threads::{Crew, for_each_chunk};
use crate::codegen::{LONGEST_BLOCK, Slot};
use crate::error::Result;
use crate::lower::{FOLD_LANES, Mode, Variant};

/// The elements in a tile that goes through buffers, which should stay in the first-level cache.
const BUFFERED_TILE: usize = 2048;
/// The rows of a tile whose operand is denser down its columns than along its rows.
const TRANSPOSED_ROWS: usize = 32;
/// The rows that one call folds across. Rows that are whole pages apart share a set of the first-level cache, and with
/// more of them than it has ways, a line that two blocks share is fetched twice.
const BAND: usize = 8;

/// The bytes from the `n`th on say that all but the last `n` of a fold's lanes count.
static LANE_MASKS: [[u8; FOLD_LANES]; 2] = [[0xFF; FOLD_LANES], [0; FOLD_LANES]];

pub(super) enum Task {
    Map,
    /// Folds this axis in order, with the columns side by side.
    FoldAcross(Axis),
    /// Folds this axis, which is whole sets of lanes or less than one, with its own elements side by side.
    FoldAlong(Axis),
}

impl Task {
    /// How many elements go into each result.
    pub fn length(&self) -> usize {
        match self {
            Self::Map => 1,
            Self::FoldAcross(axis) | Self::FoldAlong(axis) => axis.length,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    /// One element a row.
    Uniform,
    Dense,
    Scattered,
}

struct Tiling<'a> {
    routine: &'a Routine,
    entry: &'a Loop,
    /// The operands, and the axes outside a tile.
    outer: Nest,
    rows: Axis,
    run: Axis,
    short: Vec<Axis>,
    /// How many elements the short axes have.
    period: usize,
    access: PerOperand<Access>,
}

// SAFETY: threads follow the pointers only to tiles of their own, and to what no one writes.
unsafe impl Sync for Tiling<'_> {}

/// One operand's buffer in one thread.
#[derive(Clone, Default)]
struct Scratch {
    words: Vec<u128>,
    /// The address, rows and steps of the tile that it holds.
    holds: (usize, usize, usize),
}

/// # Safety
///
/// Every element that the nest and the task's axis reach must be valid. Apart from the task's axis, no two steps may
/// reach the same result. A result must lie apart from the other operands, or in a map exactly on an argument.
pub(super) unsafe fn run(routine: &Routine, mut nest: Nest, task: &Task, crew: Crew<'_>) -> Result<()> {
    let count = nest.axes.iter().fold(task.length(), |count, axis| count.saturating_mul(axis.length));
    if count == 0 {
        return Ok(());
    }
    nest.simplify();
    // SAFETY: the caller's promise, for a nest that has elements.
    let mut tiling = unsafe { Tiling::new(routine, nest, task)? };
    let is_direct = (0..tiling.access.len()).all(|slot| !tiling.is_buffered(slot, false));
    if is_direct && matches!(task, Task::Map) {
        let starts = tiling.outer.operands.iter().zip(&tiling.rows.strides);
        let slots: Slots = starts.map(|(operand, &row_stride)| Slot { pointer: operand.pointer, row_stride }).collect();
        if count == tiling.run.length * tiling.period {
            // SAFETY: every operand is uniform, or dense over all elements.
            return unsafe { flat::map(routine, tiling.entry, &slots, count, crew) };
        }
        let outer_strides = tiling.outer.axes.iter().flat_map(|axis| &axis.strides[routine.body.arguments.len()..]);
        let streaming =
            should_stream(routine, &slots, count) && outer_strides.into_iter().all(|stride| stride % 16 == 0);
        tiling.entry = routine.get(Variant { streaming, ..tiling.entry.variant })?;
    }
    let (tile_rows, tile_steps) = tiling.tile_shape(task, is_direct);
    let (row_tiles, run_tiles) = (tiling.rows.length.div_ceil(tile_rows), tiling.run.length.div_ceil(tile_steps));
    let tiles = tiling.outer.axes.iter().map(|axis| axis.length).product::<usize>() * row_tiles * run_tiles;
    let threads = crew.size(count.saturating_mul(routine.pace * if is_direct { 1 } else { 2 }));
    for_each_chunk(tiles, routine.bytes(count), threads, |scratch: &mut Vec<Scratch>, tile| {
        let tiling = &tiling;
        let (first_row, first_step) = (tile / run_tiles % row_tiles * tile_rows, tile % run_tiles * tile_steps);
        let (rows, steps) =
            (tile_rows.min(tiling.rows.length - first_row), tile_steps.min(tiling.run.length - first_step));
        let mut corner = Nest { operands: tiling.outer.operands.clone(), axes: Vec::new() };
        tiling.outer.axes.iter().rev().fold(tile / run_tiles / row_tiles, |index, axis| {
            corner.advance(&axis.strides, index % axis.length);
            index / axis.length
        });
        corner.advance(&tiling.rows.strides, first_row);
        corner.advance(&tiling.run.strides, first_step);
        crew.advance(rows * steps * tiling.period);
        let whole = steps - steps % tiling.steps_per_block();
        // SAFETY: the two pieces are this tile, which is within the nest, and no other thread has it.
        unsafe {
            tiling.piece(&corner, rows, whole, scratch)?;
            corner.advance(&tiling.run.strides, whole);
            tiling.piece(&corner, rows, steps - whole, scratch)
        }
    })
}

impl<'a> Tiling<'a> {
    /// # Safety
    ///
    /// As for [`run`]. The nest may not be empty.
    unsafe fn new(routine: &'a Routine, mut outer: Nest, task: &Task) -> Result<Self> {
        let (mut short, mut period) = (Vec::new(), 1);
        let mut run = if let Task::FoldAlong(axis) = task { axis.clone() } else { outer.pop() };
        // Rows of a few blocks, and then some, would spend their time on the tails.
        let widest = routine.sizes.iter().max().unwrap_or(&1);
        let likely_block = if matches!(task, Task::Map) { LONGEST_BLOCK / widest } else { FOLD_LANES };
        let is_awkward = |columns: usize| columns < 8 * likely_block && !columns.is_multiple_of(likely_block);
        while !matches!(task, Task::FoldAlong(_)) && !outer.axes.is_empty() && is_awkward(period * run.length) {
            period *= run.length;
            short.insert(0, std::mem::replace(&mut run, outer.pop()));
        }
        // A call should cover many rows.
        if let [.., further, next] = &mut outer.axes[..]
            && next.length < further.length.min(8)
        {
            std::mem::swap(further, next);
        }
        let rows = if let Task::FoldAcross(axis) = task { axis.clone() } else { outer.pop() };

        let arguments = routine.body.arguments.len();
        let access = |slot: usize| {
            let mut axes = short.iter().rev().chain([&run]);
            let dense =
                |stride: isize, axis: &Axis| (axis.strides[slot] == stride).then(|| stride * axis.length as isize);
            match axes.clone().all(|axis| axis.strides[slot] == 0) {
                true if slot < arguments || matches!(task, Task::FoldAlong(_)) => Access::Uniform,
                _ => axes.try_fold(routine.sizes[slot] as isize, dense).map_or(Access::Scattered, |_| Access::Dense),
            }
        };
        let access: PerOperand<_> = (0..routine.sizes.len()).map(access).collect();
        let uniform =
            access[..arguments].iter().rev().fold(0, |bits, &access| bits << 1 | u64::from(access == Access::Uniform));
        let mode = match task {
            Task::Map => Mode::Map,
            Task::FoldAcross(_) => Mode::AcrossRows,
            Task::FoldAlong(_) => Mode::AlongRows,
        };
        let single = |slot: usize| {
            let mut axes = outer.axes.iter().chain([&rows]);
            (access[slot] == Access::Uniform && axes.all(|axis| axis.strides[slot] == 0))
                .then_some(outer.operands[slot])
        };
        // SAFETY: the nest isn't empty, so each operand has a first element.
        let entry = routine.get(unsafe { routine.variant(mode, uniform, single) })?;
        Ok(Self { routine, entry, outer, rows, run, short, period, access })
    }

    fn is_buffered(&self, slot: usize, is_ragged: bool) -> bool {
        self.outer.operands[slot].swapped
            || self.access[slot] == Access::Scattered
            || self.access[slot] == Access::Dense && is_ragged
    }

    /// The fewest steps along the run that make whole blocks.
    fn steps_per_block(&self) -> usize {
        (self.entry.code.facts.block >> self.period.trailing_zeros()).max(1)
    }

    /// A tile's rows, and its steps along the run.
    fn tile_shape(&self, task: &Task, is_direct: bool) -> (usize, usize) {
        let is_transposed =
            |slot: usize| (1..self.run.strides[slot].unsigned_abs()).contains(&self.rows.strides[slot].unsigned_abs());
        let (elements, least_rows) = match task {
            // The totals of one row should stay in the cache.
            Task::FoldAcross(axis) if is_direct => (BUFFERED_TILE * axis.length, axis.length),
            Task::FoldAcross(axis) => (2 * BUFFERED_TILE, axis.length),
            _ if is_direct => (CHUNK, 1),
            _ if (0..self.access.len()).any(is_transposed) => {
                (2 * BUFFERED_TILE, TRANSPOSED_ROWS.min(self.rows.length))
            }
            _ => (BUFFERED_TILE, 1),
        };
        let steps = match task {
            Task::FoldAlong(axis) => axis.length,
            _ => (elements / least_rows / self.period)
                .max(1)
                .next_multiple_of(self.steps_per_block())
                .min(self.run.length),
        };
        let columns = (steps * self.period).next_multiple_of(self.entry.code.facts.block);
        ((elements / columns).max(least_rows), steps)
    }

    /// Runs `rows` rows of `steps` steps from `corner`, filling and emptying buffers where it must.
    ///
    /// # Safety
    ///
    /// As for [`run`]. The piece must be within the nest, and no other thread's.
    unsafe fn piece(&self, corner: &Nest, rows: usize, steps: usize, scratch: &mut Vec<Scratch>) -> Result<()> {
        if steps == 0 {
            return Ok(());
        }
        let (columns, arguments) = (steps * self.period, self.routine.body.arguments.len());
        let padded = columns.next_multiple_of(self.entry.code.facts.block);
        let is_ragged = padded != columns;
        let mut slots = Slots::new();
        for (slot, operand) in corner.operands.iter().enumerate() {
            let (size, row_stride) = (self.routine.sizes[slot], self.rows.strides[slot]);
            if !self.is_buffered(slot, is_ragged) {
                slots.push(Slot { pointer: operand.pointer, row_stride });
                continue;
            }
            // The odd cache line between rows keeps a column from falling into one set of the cache.
            let (own_rows, pitch) =
                (if row_stride == 0 { 1 } else { rows }, (padded * size).next_multiple_of(128) + 64);
            scratch.resize(corner.operands.len(), Scratch::default());
            let Scratch { words, holds } = &mut scratch[slot];
            words.resize(words.len().max(own_rows * pitch / size_of::<u128>()), 0);
            let buffer = Slot {
                pointer: words.as_mut_ptr().cast(),
                row_stride: if row_stride == 0 { 0 } else { pitch as isize },
            };
            slots.push(buffer);
            let wanted = (operand.pointer.addr(), own_rows, steps);
            if slot >= arguments || std::mem::replace(holds, wanted) == wanted {
                continue;
            }
            // SAFETY: the legs reach the piece in the operand, and `columns` elements of each of the buffer's rows.
            unsafe {
                copy(operand.pointer, buffer.pointer, &mut self.legs(slot, rows, steps, buffer), size, operand.swapped)
            };
            if is_ragged && self.entry.code.facts.may_leave && self.access[slot] != Access::Uniform {
                // Repeating a real element brings in no hard argument that wasn't there.
                let down = Leg { length: own_rows, from: buffer.row_stride, to: buffer.row_stride };
                let mut legs = [down, Leg { length: padded - columns, from: 0, to: size as isize }];
                // SAFETY: each row has room for `padded` elements.
                unsafe { copy(buffer.pointer, buffer.pointer.add(columns * size), &mut legs, size, false) };
            }
        }
        if self.entry.variant.mode == Mode::AlongRows {
            slots.push(Slot {
                pointer: LANE_MASKS.as_flattened()[padded - columns..].as_ptr().cast_mut(),
                row_stride: 0,
            });
        }
        let band = if self.entry.variant.mode == Mode::AcrossRows { BAND } else { rows };
        for first_row in (0..rows).step_by(band) {
            // SAFETY: a slot is either a buffer of `padded` columns, or uniform, or dense with no padding. A buffer's
            // rows are aligned for streaming, and `run` checked the others.
            unsafe { self.routine.run(self.entry, &slots, 0..padded, first_row..rows.min(first_row + band))? };
        }
        if self.entry.variant.streaming {
            fence();
        }
        for slot in (arguments..corner.operands.len()).filter(|&slot| self.is_buffered(slot, is_ragged)) {
            let (operand, mut legs) = (corner.operands[slot], self.legs(slot, rows, steps, slots[slot]));
            legs.iter_mut().for_each(|leg| std::mem::swap(&mut leg.from, &mut leg.to));
            // SAFETY: as when a buffer is filled, the other way round.
            unsafe { copy(slots[slot].pointer, operand.pointer, &mut legs, self.routine.sizes[slot], operand.swapped) };
        }
        Ok(())
    }

    /// The copy of a piece from an operand to its buffer.
    fn legs(&self, slot: usize, rows: usize, steps: usize, buffer: Slot) -> SmallVec<[Leg; 6]> {
        let (mut legs, mut to) = (SmallVec::<[Leg; 6]>::new(), self.routine.sizes[slot] as isize);
        let columns = self.short.iter().rev().map(|axis| (axis.length, axis)).chain([(steps, &self.run)]);
        for (length, axis) in columns.filter(|_| self.access[slot] != Access::Uniform) {
            match legs.last_mut() {
                Some(inner) if inner.from * inner.length as isize == axis.strides[slot] => inner.length *= length,
                _ => legs.push(Leg { length, from: axis.strides[slot], to }),
            }
            to *= length as isize;
        }
        legs.extend((buffer.row_stride != 0).then_some(Leg {
            length: rows,
            from: self.rows.strides[slot],
            to: buffer.row_stride,
        }));
        legs
    }
}
