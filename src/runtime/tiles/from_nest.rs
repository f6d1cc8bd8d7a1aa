//! Picks a nest's rows and columns.

#![expect(unsafe_code, reason = "passes on its caller's promise about memory")]

use super::pieces::run_tiles;
use super::tiling::{Access, TileOperand, Tiling};
use crate::error::Result;
use crate::lower::{FOLD_LANES, Mode};
use crate::runtime::nest::{Axis, Nest, PerOperand};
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

/// # Safety
///
/// Every element that the nest and the task's axis reach must be valid. Apart from the task's axis, no two steps may
/// reach the same result. A result must lie apart from the other operands, or in a map exactly on an argument.
pub(in crate::runtime) unsafe fn run_nest(
    loops: &LoopSet,
    mut nest: Nest,
    task: &Task,
    control: &Control<'_>,
) -> Result<()> {
    if nest.axes.iter().any(|axis| axis.length == 0) {
        return Ok(());
    }
    nest.simplify();
    let (mode, (long, short)) = match task {
        Task::Map => {
            let widest = nest.operands.iter().map(|operand| usize::from(operand.size)).max().unwrap_or(1);
            (Mode::Map, take_columns(&mut nest, loops.likely_block(widest)))
        }
        Task::FoldAcross(_) => (Mode::AcrossRows, take_columns(&mut nest, FOLD_LANES)),
        Task::FoldAlong(axis) => (Mode::AlongRows, (axis.clone(), Vec::new())),
    };
    let rows = match task {
        Task::FoldAcross(axis) => axis.clone(),
        Task::Map | Task::FoldAlong(_) => take_rows(&mut nest),
    };

    let access = |index: usize, size: u8| {
        let mut columns = short.iter().rev().chain([&long]);
        let may_be_uniform = index < nest.arguments || mode == Mode::AlongRows;
        if may_be_uniform && columns.clone().all(|axis| axis.strides[index] == 0) {
            return Access::Uniform;
        }
        let continues =
            |stride: isize, axis: &Axis| (axis.strides[index] == stride).then(|| stride * axis.length as isize);
        columns.try_fold(isize::from(size), continues).map_or(Access::Scattered, |_| Access::Dense)
    };
    let operands = nest.operands.iter().enumerate().map(|(index, operand)| TileOperand {
        pointer: operand.pointer,
        row_stride: rows.strides[index],
        step_stride: long.strides[index],
        size: operand.size,
        swapped: operand.swapped,
        access: access(index, operand.size),
    });
    let tiling = Tiling {
        mode,
        operands: &operands.collect::<PerOperand<_>>(),
        arguments: nest.arguments,
        outer: &nest.axes,
        rows: rows.length,
        steps: long.length,
        short: &short,
        period: short.iter().map(|axis| axis.length).product(),
    };
    // SAFETY: the tiling has the nest's axes and the task's, each once, so it reaches the same elements.
    unsafe { run_tiles(loops, &tiling, control) }
}

/// Takes inner axes until they make a good row: the outermost of them, and the short ones inside it.
fn take_columns(nest: &mut Nest, likely_block: usize) -> (Axis, Vec<Axis>) {
    let is_awkward = |columns: usize| columns < FEW_BLOCKS * likely_block && !columns.is_multiple_of(likely_block);
    let (mut long, mut short, mut period) = (nest.pop(), Vec::new(), 1);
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
