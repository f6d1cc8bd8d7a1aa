//! A nest with its rows and columns picked. It is a tiling that lacks only its pointers.

#![expect(unsafe_code, reason = "passes on its caller's promise about memory")]

use std::ops::ControlFlow;
use std::sync::Arc;

use super::pieces::run_tiles;
use super::tiling::{Access, TileOperand, Tiling};
use crate::codegen::PerSlot;
use crate::error::Result;
use crate::lower::{BlockSize, FOLD_LANES, LONG_FOLD_LANES, Mode, Variant};
use crate::runtime::nest::{Axis, Nest};
use crate::runtime::{Control, LoopSet};

/// A row of fewer blocks than this, and then some, would spend its time on its tail.
const FEW_BLOCKS: usize = 8;
/// A call should cover at least this many rows.
const FEW_ROWS: usize = 8;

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
    accesses: Vec<Access>,
    rows: Axis,
    /// The columns are one long axis, and the short ones inside it.
    long: Axis,
    short: Vec<Axis>,
}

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
        let accesses: Vec<_> = (0..nest.operands.len()).map(access).collect();

        let columns = long.length;
        let is_direct = short.is_empty() && !accesses.contains(&Access::Scattered);
        let block = match mode {
            // The usual block would compute a third as much again, or pad the row.
            Mode::Map
                if is_direct
                    && columns >= loops.short_block()
                    && 3 * columns.next_multiple_of(loops.likely_block()) > 4 * columns =>
            {
                BlockSize::Short
            }
            Mode::AcrossRows if loops.widest == 1 && columns >= 4 * LONG_FOLD_LANES => BlockSize::Long,
            Mode::AlongRows
                if loops.widest == 1 && loops.folds_in_any_order && columns.is_multiple_of(LONG_FOLD_LANES) =>
            {
                BlockSize::Long
            }
            _ => BlockSize::Usual,
        };
        let variant = Variant {
            block,
            ..Variant::new(mode, accesses[..nest.arguments].iter().map(|&access| access == Access::Uniform))
        };
        Some(Self { loops: loops.clone(), variant, nest, accesses, rows, long, short })
    }

    /// It may break once a result is `decisive`, and leave the others unwritten.
    ///
    /// # Safety
    ///
    /// From these bases, every element that the nest and the task's axis reach must be valid. Apart from the task's
    /// axis, no two steps may reach the same result. A result must lie apart from the other operands, or in a map
    /// exactly on an argument.
    pub unsafe fn run(
        &self,
        bases: &[*mut u8],
        decisive: Option<bool>,
        control: &Control<'_>,
    ) -> Result<ControlFlow<()>> {
        let mut operands = PerSlot::new();
        let strides = self.rows.strides.iter().zip(&self.long.strides);
        for ((operand, &access), (&row_stride, &step_stride)) in
            self.nest.operands.iter().zip(&self.accesses).zip(strides)
        {
            let (pointer, size, swapped) = (operand.pointer(bases), operand.size, operand.swapped);
            operands.push(TileOperand { pointer, row_stride, step_stride, size, swapped, access });
        }
        let tiling = Tiling {
            variant: self.variant,
            operands: &operands,
            arguments: self.nest.arguments,
            outer: &self.nest.axes,
            rows: self.rows.length,
            steps: self.long.length,
            short: &self.short,
            period: self.short.iter().map(|axis| axis.length).product(),
            decisive: decisive.filter(|_| self.variant.mode == Mode::AlongRows),
        };
        // SAFETY: the tiling has the nest's axes and the task's, each once, so it reaches the same elements.
        unsafe { run_tiles(&self.loops, &tiling, control) }
    }
}

/// Takes inner axes until they make a good row: the outermost of them, and the short ones inside it.
///
/// A row of the `least` columns or more stays as it is, if a longer one would have to be copied piece by piece.
fn take_columns(nest: &mut Nest, likely_block: usize, least: usize) -> (Axis, Vec<Axis>) {
    let is_awkward = |columns: usize| columns < FEW_BLOCKS * likely_block && !columns.is_multiple_of(likely_block);
    let (mut long, mut short, mut period) = (nest.pop(), Vec::new(), 1);
    let joins_freely = |next: &Axis| {
        let mut strides = long.strides.iter().zip(&next.strides);
        strides.all(|(&inner, &outer)| outer == 0 || inner.checked_mul(long.length as isize) == Some(outer))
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
