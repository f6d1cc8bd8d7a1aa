//! A nest with its rows and columns picked. It is a tiling that lacks only its addresses.

#![expect(unsafe_code, reason = "passes on its caller's promise about memory")]

use std::ops::ControlFlow;
use std::sync::Arc;

use super::choice::only_call;
use super::pieces::{lane_mask, run_tiles};
use super::tiling::{Access, TileOperand, Tiling};
use crate::array::Address;
use crate::codegen::{PerSlot, Slot, Slots};
use crate::error::Result;
use crate::lower::{BlockSize, FOLD_LANES, LONG_FOLD_LANES, Mode, SlotType, Variant};
use crate::process::Once;
use crate::runtime::nest::{Axis, Bases, Nest, Operand};
use crate::runtime::tiers::Tiers;
use crate::runtime::{Control, LoopSet};

/// A row of fewer blocks than this, and then some, would spend its time on its tail.
const FEW_BLOCKS: usize = 8;
/// A call should cover at least this many rows.
const FEW_ROWS: usize = 8;

const FEW_ELEMENTS: usize = 1024;

pub(crate) enum Task {
    Map,
    /// Folds this axis in order, with the columns side by side.
    FoldAcross(Axis),
    /// Folds this axis, which is whole sets of lanes or less than one, with its own elements side by side.
    FoldAlong(Axis),
}

pub(in crate::runtime) struct Sweep {
    loops: Arc<LoopSet>,
    variant: Variant,
    /// The operands, and the axes along which whole rectangles are stacked.
    nest: Nest,
    /// Each operand, without its address.
    operands: Vec<TileOperand>,
    rows: usize,
    steps: usize,
    short: Vec<Axis>,
    period: usize,
    elements: usize,
    is_direct: bool,
    /// The loop, if all is a single call of it wherever the operands lie. The first run settles that.
    only_call: Once<Option<Variant>>,
}

// SAFETY: its addresses lead nowhere.
unsafe impl Send for Sweep {}
// SAFETY: as above.
unsafe impl Sync for Sweep {}

impl Sweep {
    /// `None` if there is no element to visit.
    pub fn new(loops: &Arc<LoopSet>, mut nest: Nest, task: Task) -> Option<Self> {
        if nest.axes.iter().any(|axis| axis.length == 0) {
            return None;
        }
        nest.simplify();
        let (mode, (long, short), rows) = match task {
            Task::Map => {
                let least = if loops.is_bound_by_memory { loops.short_block() } else { 3 * loops.likely_block() };
                (Mode::Map, take_columns(&mut nest, loops.likely_block(), least), take_rows(&mut nest))
            }
            Task::FoldAcross(axis) => (Mode::AcrossRows, take_columns(&mut nest, FOLD_LANES, FOLD_LANES), axis),
            Task::FoldAlong(axis) => (Mode::AlongRows, (axis, Vec::new()), take_rows(&mut nest)),
        };

        let access = |index: usize| {
            let mut columns = short.iter().rev().chain([&long]);
            let may_be_uniform = index < nest.arguments || mode == Mode::AlongRows;
            if may_be_uniform && columns.clone().all(|axis| axis.strides[index] == 0) {
                return Access::Uniform;
            }
            let continues =
                |stride: isize, axis: &Axis| (axis.strides[index] == stride).then(|| stride * axis.length as isize);
            columns.try_fold(nest.operands[index].size.into(), continues).map_or(Access::Scattered, |_| Access::Dense)
        };
        let operand = |(index, operand): (usize, &Operand)| TileOperand {
            address: Address::NOWHERE,
            row_stride: rows.strides[index],
            step_stride: long.strides[index],
            size: operand.size,
            encoding: operand.encoding,
            access: access(index),
        };
        let operands: Vec<_> = nest.operands.iter().enumerate().map(operand).collect();

        let rows = rows.length;
        let steps = long.length;
        let period = short.iter().map(|axis| axis.length).product();
        let elements = nest.axes.iter().map(|axis| axis.length).fold(rows * steps * period, usize::saturating_mul);
        let is_direct = !operands.iter().any(TileOperand::needs_buffer);
        let is_uniform = operands[..nest.arguments].iter().map(|operand| operand.access == Access::Uniform);
        let block = if is_direct && period == 1 { block_size(loops, mode, steps, elements) } else { BlockSize::Usual };
        // A few elements don't repay a second loop beside the one for their last lanes.
        let masked =
            mode == Mode::AlongRows && block == BlockSize::Usual && (steps < FOLD_LANES || elements < FEW_ELEMENTS);
        let variant = Variant { block, masked, ..Variant::new(mode, is_uniform) };
        Some(Self {
            loops: loops.clone(),
            variant,
            nest,
            operands,
            rows,
            steps,
            short,
            period,
            elements,
            is_direct,
            only_call: Once::new(),
        })
    }

    pub fn elements(&self) -> usize {
        self.elements
    }

    /// The bases of the operands that pass through buffers.
    pub fn buffered(&self) -> impl Iterator<Item = usize> {
        let operands = self.operands.iter().zip(&self.nest.operands);
        operands.filter(|(operand, _)| operand.needs_buffer()).map(|(_, place)| place.base)
    }

    /// Runs the sweep. It may break once a result is `decisive`, and leave the others unwritten.
    ///
    /// # Safety
    ///
    /// From these bases, every element that the nest and the task's axis reach must be valid. Apart from the task's
    /// axis, no two steps may reach the same result. A result must lie apart from the other operands, or in a map
    /// exactly on an argument.
    #[inline]
    pub unsafe fn run(
        &self,
        bases: &Bases<'_>,
        decisive: Option<bool>,
        control: &Control<'_>,
    ) -> Result<ControlFlow<()>> {
        let Some(&Some(variant)) = self.only_call.get().filter(|_| control.placement.takes_plain_loop()) else {
            // SAFETY: the bases are the caller's.
            return unsafe { self.run_as_tiles(bases, decisive, control) };
        };
        let mut slots = Slots::new();
        for (index, (operand, place)) in self.operands.iter().zip(&self.nest.operands).enumerate() {
            let slot = Slot { pointer: place.address(bases).pointer(), row_stride: operand.row_stride };
            slots.push(slot, operand.slot_type(index < self.nest.arguments));
        }
        if variant.masked {
            slots.push(lane_mask(0), SlotType::LANE_MASK);
        }
        let tiers = Tiers { loops: &self.loops, slots: &slots, control };
        // SAFETY: every operand is uniform or dense along the steps, and those and the rows are all of the nest.
        unsafe { tiers.run(self.loops.get(variant)?, 0..self.steps, 0..self.rows)? };
        control.advance(self.elements);
        Ok(ControlFlow::Continue(()))
    }

    /// # Safety
    ///
    /// As for [`run`](Self::run).
    #[inline(never)]
    unsafe fn run_as_tiles(
        &self,
        bases: &Bases<'_>,
        decisive: Option<bool>,
        control: &Control<'_>,
    ) -> Result<ControlFlow<()>> {
        let mut operands = PerSlot::new();
        for (&operand, place) in self.operands.iter().zip(&self.nest.operands) {
            operands.push(TileOperand { address: place.address(bases), ..operand });
        }
        let tiling = Tiling {
            variant: self.variant,
            operands: &operands,
            arguments: self.nest.arguments,
            // A pass over partial results reads no table.
            tables: &bases.tables[..self.loops.body.tables.len()],
            outer: &self.nest.axes,
            rows: self.rows,
            steps: self.steps,
            short: &self.short,
            period: self.period,
            elements: self.elements,
            is_direct: self.is_direct,
            decisive: decisive.filter(|_| self.variant.mode == Mode::AlongRows),
        };
        if self.only_call.get().is_none() {
            let only_call = only_call(&self.loops, &tiling, control.knobs)?;
            self.only_call.get_or_init(|| only_call);
        }
        // SAFETY: the tiling has the nest's axes and the task's, each once, so it reaches the same elements.
        unsafe { run_tiles(&self.loops, &tiling, control) }
    }
}

/// The block for rows of so many `columns`, which are used where they lie.
fn block_size(loops: &LoopSet, mode: Mode, columns: usize, elements: usize) -> BlockSize {
    let has_bytes = loops.widest == 1;
    let is_wasteful = |block: usize| 3 * columns.next_multiple_of(block) > 4 * columns;
    match mode {
        Mode::Map
            if (loops.short_block()..FEW_BLOCKS * loops.short_block()).contains(&elements) && columns == elements =>
        {
            BlockSize::Short
        }
        Mode::Map if columns >= loops.short_block() && is_wasteful(loops.likely_block()) => BlockSize::Short,
        Mode::AcrossRows if has_bytes && columns >= 4 * LONG_FOLD_LANES => BlockSize::Long,
        Mode::AlongRows if has_bytes && loops.folds_in_any_order && columns.is_multiple_of(LONG_FOLD_LANES) => {
            BlockSize::Long
        }
        _ => BlockSize::Usual,
    }
}

/// Takes inner axes until they make a good row: the outermost of them, and the short ones inside it.
///
/// A row of the `least` columns or more stays as it is, if a longer one would have to be copied piece by piece.
fn take_columns(nest: &mut Nest, likely_block: usize, least: usize) -> (Axis, Vec<Axis>) {
    let is_awkward = |columns: usize| columns < FEW_BLOCKS * likely_block && !columns.is_multiple_of(likely_block);
    let mut long = nest.pop();
    let mut short = Vec::new();
    let mut period = 1;
    let joins_freely = |next: &Axis| {
        let mut strides = long.strides.iter().zip(&next.strides);
        // A buffer of repeated values is quick to fill, and beats rows that are under three blocks.
        let is_repeated = |inner: isize| inner == 0 && long.length < 3 * likely_block;
        strides.all(|(&inner, &outer)| {
            outer == 0 || is_repeated(inner) || inner.checked_mul(long.length as isize) == Some(outer)
        })
    };
    if long.length >= least && !nest.axes.last().is_some_and(joins_freely) {
        return (long, short);
    }
    while !nest.axes.is_empty() && is_awkward(period * long.length) {
        period *= long.length;
        short.insert(0, std::mem::replace(&mut long, nest.pop()));
    }
    (long, short)
}

/// Takes the innermost axis that is left, or the next one out if that gives a call more rows.
fn take_rows(nest: &mut Nest) -> Axis {
    if let [.., further, next] = &mut nest.axes[..]
        && next.length < further.length.min(FEW_ROWS)
    {
        std::mem::swap(further, next);
    }
    nest.pop()
}
