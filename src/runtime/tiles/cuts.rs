//! Where a tiling is cut into tiles.

use std::ops::Range;

use super::tiling::{Access, TileOperand, Tiling};
use crate::array::Encoding;
use crate::lower::Mode;
use crate::process::CACHE_LINE;
use crate::runtime::tuning::Tuning;
use crate::shape::Dims;

/// How many tiles each thread should get, so that one that runs late can be helped.
const TILES_PER_THREAD: usize = 16;

/// With so few bytes of each element in buffers, a tile of twice the usual size fits the first-level cache too.
const FEW_BUFFERED_BYTES: usize = 8;

/// How many times longer a row must be to repay aligning it in place.
const IN_PLACE_FACTOR: usize = 16;

/// Some rows and steps of one rectangle.
#[derive(Clone)]
pub(super) struct Piece<'a> {
    /// The rectangle's index along each outer axis.
    pub outer: &'a [usize],
    pub rows: Range<usize>,
    pub steps: Range<usize>,
}

/// How many threads share the tiles, and the fewest elements that are then worth a tile.
#[derive(Clone, Copy)]
pub(super) struct Sharing {
    pub threads: usize,
    pub least_tile: usize,
}

pub(super) struct Cuts {
    head: usize,
    tile_rows: usize,
    tile_steps: usize,
    /// How many tiles a rectangle has from top to bottom, and from side to side.
    down: usize,
    across: usize,
    pub tiles: usize,
}

/// The fewest steps that make whole blocks. It is a power of two.
#[inline]
pub(super) fn steps_per_block(tiling: &Tiling<'_>, block: usize) -> usize {
    (block >> tiling.period.trailing_zeros()).max(1)
}

/// How many steps to take from the start of each row, so that the rest starts on a cache line in the chief operand.
#[inline]
pub(super) fn head(tiling: &Tiling<'_>, block: usize, tuning: &Tuning) -> usize {
    if tiling.steps < tuning.worth_aligning || tiling.period > 1 || !tiling.is_direct {
        return 0;
    }
    // In place, the head and the tail go through buffers.
    if tiling.steps < IN_PLACE_FACTOR * tuning.worth_aligning && tiling.is_in_place() {
        return 0;
    }
    let chief = match tiling.variant.mode {
        Mode::Map => Some(tiling.operands.len() - 1),
        Mode::AcrossRows => tiling.operands.iter().position(|operand| operand.access == Access::Dense),
        // Which lane an element goes to is part of the tree.
        Mode::AlongRows | Mode::Recurrence => None,
    };
    let rows_agree =
        |&index: &usize| tiling.strides_between_rows(index).all(|stride| stride % CACHE_LINE as isize == 0);
    chief.filter(rows_agree).map_or(0, |index| {
        let TileOperand { address, size, .. } = tiling.operands[index];
        let elements = (address.pointer().addr().wrapping_neg() % CACHE_LINE) >> size.ilog2();
        (elements & (block - 1)).min(tiling.steps - 1)
    })
}

impl Cuts {
    pub fn new(tiling: &Tiling<'_>, block: usize, head: usize, sharing: Sharing, tuning: &Tuning) -> Self {
        let (elements, least_rows) = tile_size(tiling, sharing, tuning);
        let tile_steps = match tiling.variant.mode {
            Mode::AlongRows | Mode::Recurrence => tiling.steps,
            Mode::Map | Mode::AcrossRows => {
                let steps = (elements / (least_rows * tiling.period)).max(1);
                steps.next_multiple_of(steps_per_block(tiling, block))
            }
        };
        let columns = (tile_steps.min(tiling.steps) * tiling.period).next_multiple_of(block);
        let tile_rows = (elements / columns).max(least_rows);
        let down = tiling.rows.div_ceil(tile_rows);
        let across = (tiling.steps - head).div_ceil(tile_steps);
        let tiles = tiling.outer.iter().map(|axis| axis.length).product::<usize>() * down * across;
        Self { head, tile_rows, tile_steps, down, across, tiles }
    }

    /// A tile by its number. `outer` is room for its indexes.
    #[inline]
    pub fn tile<'a>(&self, tiling: &Tiling<'_>, number: usize, outer: &'a mut Dims) -> Piece<'a> {
        let column = number % self.across;
        let number = number / self.across;
        let row = number % self.down;
        let mut number = number / self.down;
        outer.resize(tiling.outer.len(), 0);
        for (index, axis) in outer.iter_mut().zip(tiling.outer).rev() {
            (*index, number) = (number % axis.length, number / axis.length);
        }
        let rows = row * self.tile_rows..tiling.rows.min((row + 1) * self.tile_rows);
        let start = if column == 0 { 0 } else { self.head + column * self.tile_steps };
        let end = tiling.steps.min(self.head + (column + 1) * self.tile_steps);
        Piece { outer, rows, steps: start..end }
    }
}

/// About how many elements a tile should have, and the fewest rows.
fn tile_size(tiling: &Tiling<'_>, Sharing { threads, least_tile }: Sharing, tuning: &Tuning) -> (usize, usize) {
    let is_transposed =
        |operand: &TileOperand| (1..operand.step_stride.unsigned_abs()).contains(&operand.row_stride.unsigned_abs());
    // Such a buffer has a byte for each element, or one row that serves for all.
    let is_slight = |operand: &TileOperand| match operand.encoding {
        Encoding::Bits => operand.access != Access::Scattered,
        Encoding::Counted => operand.row_stride == 0 && tiling.rows > 1,
        _ => !operand.needs_buffer(),
    };
    match (tiling.variant.mode, tiling.is_direct) {
        // A tile has all the rows that are folded, and its totals should stay in the cache.
        (Mode::AcrossRows, true) => (2 * tuning.buffered_tile * tiling.rows, tiling.rows),
        (Mode::AcrossRows, false) => (4 * tuning.buffered_tile, tiling.rows),
        (_, true) if threads == 1 => (lone_tile(tiling, tuning), 1),
        (_, true) => {
            let share = tiling.elements / (TILES_PER_THREAD * threads);
            (share.next_power_of_two().clamp(least_tile.max(1), tuning.direct_tile), 1)
        }
        (_, false) if tiling.operands.iter().any(is_transposed) => {
            (4 * tuning.buffered_tile, tuning.transposed_rows.min(tiling.rows))
        }
        (_, false) if tiling.operands.iter().all(is_slight) => (8 * tuning.buffered_tile, 1),
        (_, false) => {
            let buffered = tiling.operands.iter().filter(|operand| operand.needs_buffer());
            let bytes: usize = buffered.map(|operand| usize::from(operand.size)).sum();
            (tuning.buffered_tile * if bytes <= FEW_BUFFERED_BYTES { 2 } else { 1 }, 1)
        }
    }
}

/// The elements in a tile that needs no buffers, for a thread that works alone.
#[inline]
pub(super) fn lone_tile(tiling: &Tiling<'_>, tuning: &Tuning) -> usize {
    // A fold that may stop early looks at each tile's results.
    if tiling.decisive.is_some() { tuning.between_stops } else { tuning.direct_tile }
}
