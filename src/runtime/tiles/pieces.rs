//! Runs each tile of a tiling, piece by piece.

#![expect(unsafe_code, reason = "hands pointers to generated code")]

use std::ops::ControlFlow::{self, Break, Continue};
use std::ops::Range;

use super::buffers::{Buffers, Transfer};
use super::choice::{middle_loop, plain_loop};
use super::cuts::{self, Cuts, Piece, Sharing, steps_per_block};
use super::tiling::{Access, Tiling};
use crate::array::Address;
use crate::codegen::{Slot, Slots};
use crate::error::Result;
use crate::lower::{BlockSize, FOLD_LANES, Mode, SlotType, Stores, Variant};
use crate::runtime::loop_set::{Loop, LoopSet};
use crate::runtime::threads::{for_each_chunk, threads_for};
use crate::runtime::tiers::Tiers;
use crate::runtime::{Control, Event};
use crate::shape::Dims;

/// The slot that leaves out a fold's last lanes, which are `padding`.
#[inline]
pub(super) fn lane_mask(padding: usize) -> Slot {
    static MASKS: [[u8; FOLD_LANES]; 2] = [[0xFF; _], [0; _]];
    Slot { pointer: MASKS.as_flattened()[padding..][..FOLD_LANES].as_ptr().cast_mut(), row_stride: 0 }
}

struct Executor<'a> {
    loops: &'a LoopSet,
    tiling: &'a Tiling<'a>,
    plain: &'a Loop,
    middle: &'a Loop,
    /// The steps at the start of each row that come before the first middle.
    head: usize,
    is_direct: bool,
}

// SAFETY: threads follow the tiling's pointers only to tiles of their own, and to what no one writes.
unsafe impl Sync for Executor<'_> {}

/// Runs all of a tiling, or breaks once a row's fold is its `decisive` value. On one thread, a single row of
/// operands that need no buffers allocates nothing.
///
/// # Safety
///
/// Every element that the tiling reaches must be valid, and each operand's `access` must be true to its strides. No two
/// places may reach the same result, except those that are folded together. A result must lie apart from the other
/// operands, or in a map exactly on an argument. Each table must live, and have the dtype that the body expects.
#[inline]
pub(crate) unsafe fn run_tiles(loops: &LoopSet, tiling: &Tiling<'_>, control: &Control<'_>) -> Result<ControlFlow<()>> {
    let elements = tiling.elements;
    let is_direct = tiling.is_direct;
    let tuning = &control.knobs.tuning;
    if elements == 0 {
        return Ok(Continue(()));
    }
    // SAFETY: the tiling isn't empty, so it reaches each operand's first element.
    let plain = unsafe { plain_loop(loops, tiling, control.knobs)? };
    let head = cuts::head(tiling, plain.block(), tuning);
    let mut executor = Executor::new(loops, tiling, plain, head);
    let copying = if is_direct { 1 } else { 2 };
    let threads = threads_for(loops.picoseconds(elements.saturating_mul(copying), control.most_steps), control);

    let one_tile = if is_direct { cuts::lone_tile(tiling, tuning) } else { tuning.buffered_tile };
    if threads == 1 && elements <= one_tile && tiling.outer.is_empty() && control.placement.takes_plain_loop() {
        let whole = Piece { outer: &[], rows: 0..tiling.rows, steps: 0..tiling.steps };
        // SAFETY: the tile is the whole tiling, and no other thread is at work.
        unsafe { executor.run_tile(&whole, &mut Buffers::default(), control)? };
        control.advance(elements);
        return Ok(Continue(()));
    }

    executor.middle = middle_loop(loops, plain, tiling, head, control)?;
    // Elements that iterate for long are worth sharing in smaller tiles.
    let least_tile = (tuning.worth_a_thread / loops.picoseconds(1, control.most_steps).max(1)).min(tuning.shared_tile);
    let cuts = Cuts::new(tiling, plain.block(), head, Sharing { threads, least_tile }, tuning);
    if !is_direct && cuts.tiles > 1 {
        control.knobs.note(Event::BufferedTiles);
    }
    let executor = &executor;
    let bytes = elements.saturating_mul(loops.bytes_per_element);
    for_each_chunk(cuts.tiles, bytes, threads, control, |buffers: &mut Buffers, number, control| {
        let mut outer = Dims::new();
        let tile = cuts.tile(executor.tiling, number, &mut outer);
        // SAFETY: the tiles partition the tiling, and each number is handed out once.
        let elements = unsafe { executor.run_tile(&tile, buffers, control)? };
        // SAFETY: the tile's results have just been written.
        Ok(if unsafe { executor.is_decisive(&tile) } { Break(()) } else { Continue(elements) })
    })
}

/// Runs a tiling's rows one after another, each once, so that a row may read what the one before it wrote.
///
/// # Safety
///
/// As for [`run_tiles`], but a result may lie on a later row of an argument. The tiling must be a rectangle that isn't
/// empty, and that needs no buffers.
///
/// # Panics
///
/// Panics unless a row is whole short blocks.
pub(in crate::runtime) unsafe fn run_in_order(
    loops: &LoopSet,
    tiling: &Tiling<'_>,
    control: &Control<'_>,
) -> Result<()> {
    // SAFETY: the tiling isn't empty, so it reaches each operand's first element.
    let mut plain = unsafe { plain_loop(loops, tiling, control.knobs)? };
    if !tiling.steps.is_multiple_of(plain.block()) {
        plain = loops.get(Variant { block: BlockSize::Short, cached: false, ..plain.variant })?;
    }
    let executor = Executor::new(loops, tiling, plain, 0);
    let whole = Piece { outer: &[], rows: 0..tiling.rows, steps: 0..tiling.steps };
    let mut slots = Slots::new();
    executor.push_slots(&mut slots, |index| executor.in_situ(index, &whole), 0);
    // SAFETY: every operand is uniform or dense, and the rectangle is the caller's.
    unsafe { executor.call(plain, &slots, 0..tiling.steps, tiling.rows, control) }
}

impl<'a> Executor<'a> {
    #[inline]
    fn new(loops: &'a LoopSet, tiling: &'a Tiling<'a>, plain: &'a Loop, head: usize) -> Self {
        Self { loops, tiling, plain, middle: plain, head, is_direct: tiling.is_direct }
    }

    /// Runs a tile's head, tail and middle. Returns how many elements it has.
    ///
    /// # Safety
    ///
    /// As for [`run_tiles`]. The tile must be within the tiling, and no other thread's.
    #[inline]
    unsafe fn run_tile(&self, tile: &Piece<'_>, buffers: &mut Buffers, control: &Control<'_>) -> Result<usize> {
        let Range { start, end } = tile.steps;
        let unit = steps_per_block(self.tiling, self.plain.block());
        let middle_start = start.max(self.head);
        let middle = middle_start..end - ((end - middle_start) & (unit - 1));
        let head = start..middle.start;
        let tail = middle.end..end;

        let has_edges = middle.len() < end - start;
        if self.is_direct
            && self.tiling.period == 1
            && (!has_edges || end - start >= unit && !self.tiling.is_in_place())
        {
            let mut slots = Slots::new();
            self.push_slots(&mut slots, |index| self.in_situ(index, tile), 0);
            let (rows, columns) = (tile.rows.len(), end - start);
            // SAFETY: each range is within the tile, where every operand is uniform or dense. They overlap only if no
            // result lies on an argument, and then both write the same values. A fold along rows has no edges.
            unsafe {
                if !head.is_empty() {
                    self.call(self.plain, &slots, 0..unit, rows, control)?;
                }
                if !middle.is_empty() {
                    self.call(self.middle, &slots, middle.start - start..middle.end - start, rows, control)?;
                }
                if !tail.is_empty() {
                    self.call(self.plain, &slots, columns - unit..columns, rows, control)?;
                }
            }
        } else {
            for (entry, steps) in [(self.plain, head), (self.middle, middle), (self.plain, tail)] {
                if !steps.is_empty() {
                    // SAFETY: the pieces partition the tile. A fold along rows is whole blocks or less than one, so it
                    // is never cut.
                    unsafe { self.run_through_buffers(entry, &Piece { steps, ..tile.clone() }, buffers, control)? };
                }
            }
        }
        if self.middle.variant.stores != Stores::Cached {
            fence();
        }
        Ok(tile.rows.len() * (end - start) * self.tiling.period)
    }

    /// # Safety
    ///
    /// The tile's results must be valid to read.
    unsafe fn is_decisive(&self, tile: &Piece<'_>) -> bool {
        let Some(decisive) = self.tiling.decisive else { return false };
        let result = self.tiling.arguments;
        let first = self.corner(result, tile);
        let row_stride = self.tiling.operands[result].row_stride;
        // SAFETY: each row has one result, which is a bool.
        (0..tile.rows.len() as isize).any(|row| unsafe { first.offset(row * row_stride).read_bool() } == decisive)
    }

    /// Calls a loop on a piece, with buffers for the operands that aren't contiguous or aren't whole blocks.
    ///
    /// # Safety
    ///
    /// As for [`run_tile`](Self::run_tile).
    #[inline(never)]
    unsafe fn run_through_buffers(
        &self,
        entry: &Loop,
        piece: &Piece<'_>,
        buffers: &mut Buffers,
        control: &Control<'_>,
    ) -> Result<()> {
        let tiling = self.tiling;
        let columns = piece.steps.len() * tiling.period;
        let padded = (columns + entry.block() - 1) & !(entry.block() - 1);
        let is_buffered = |index: usize| {
            let operand = &tiling.operands[index];
            operand.needs_buffer() || operand.access == Access::Dense && padded > columns
        };
        let transfer = |index: usize| Transfer { tiling, piece, index, corner: self.corner(index, piece), padded };

        let slot = |index: usize| {
            if !is_buffered(index) {
                return self.in_situ(index, piece);
            }
            let transfer = transfer(index);
            let slot = transfer.slot(buffers);
            if index < tiling.arguments {
                // SAFETY: the piece is valid in every operand, and the slot was just made.
                unsafe { transfer.fill(buffers, slot, entry.code.facts.minds_padding) };
            }
            slot
        };
        let mut slots = Slots::new();
        self.push_slots(&mut slots, slot, padded - columns);
        // SAFETY: each slot is a buffer of `padded` columns, or uniform, or dense and without padding.
        unsafe { self.call(entry, &slots, 0..padded, piece.rows.len(), control)? };

        for index in (tiling.arguments..tiling.operands.len()).filter(|&index| is_buffered(index)) {
            // SAFETY: the piece is valid in every operand, and the slot is this transfer's.
            unsafe { transfer(index).empty(slots.as_slice()[index]) };
        }
        Ok(())
    }

    /// Lists each operand's slot, for a fold along rows a mask that leaves out the `padding`, and then the tables.
    #[inline]
    fn push_slots(&self, slots: &mut Slots, mut slot: impl FnMut(usize) -> Slot, padding: usize) {
        for (index, operand) in self.tiling.operands.iter().enumerate() {
            slots.push(slot(index), operand.slot_type(index < self.tiling.arguments));
        }
        if self.tiling.variant.masked {
            slots.push(lane_mask(padding), SlotType::LANE_MASK);
        }
        for head in self.tiling.tables {
            slots.push(Slot { pointer: std::ptr::from_ref(head).cast_mut().cast(), row_stride: 0 }, SlotType::TABLE);
        }
    }

    /// # Safety
    ///
    /// The slots must be valid for these columns of so many rows.
    #[inline(always)]
    unsafe fn call(
        &self,
        entry: &Loop,
        slots: &Slots,
        columns: Range<usize>,
        rows: usize,
        control: &Control<'_>,
    ) -> Result<()> {
        let tiers = Tiers { loops: self.loops, slots, control };
        let band = if self.tiling.variant.mode == Mode::AcrossRows { control.knobs.tuning.band } else { rows };
        let mut first_row = 0;
        while first_row < rows {
            // SAFETY: the band is some of the caller's rows.
            unsafe { tiers.run(entry, columns.clone(), first_row..rows.min(first_row + band))? };
            first_row += band;
        }
        Ok(())
    }

    /// The slot for an operand that needs no buffer, which is its part of the piece, where that lies.
    #[inline]
    fn in_situ(&self, index: usize, piece: &Piece<'_>) -> Slot {
        Slot { pointer: self.corner(index, piece).pointer(), row_stride: self.tiling.operands[index].row_stride }
    }

    /// An operand's first element in a piece.
    #[inline]
    fn corner(&self, index: usize, piece: &Piece<'_>) -> Address {
        let operand = &self.tiling.operands[index];
        let mut offset =
            piece.rows.start as isize * operand.row_stride + piece.steps.start as isize * operand.step_stride;
        for (axis, &position) in self.tiling.outer.iter().zip(piece.outer) {
            offset += position as isize * axis.strides[index];
        }
        operand.address.offset(offset)
    }
}

/// Makes this thread's streaming stores visible to others.
fn fence() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has the instruction.
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
}
