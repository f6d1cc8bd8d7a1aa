//! A guide to a sorted table, which spares a search most of its steps.
//!
//! The span of the table is cut into cells of equal width, and the guide tells how many elements lie before each. A value's
//! cell is one product or shift away. A greater value never has an earlier cell, whatever is rounded, so the search
//! need only go through the elements of that cell. In an evenly spaced table that is at most one.

use bytemuck::Pod;

use super::head::{SMALL_TABLE, TableHead, bits_in};
use super::memory::zeroed;
use crate::error::Result;
use crate::expr::DType;

/// A table of fewer bytes may be searched in registers.
const FEWEST_BYTES: usize = 257;
/// With more elements, the number of a cell might not fit the fraction of an `f32`.
const MOST_ELEMENTS: usize = 1 << 20;
/// So many searches for each element repay making the guide.
const SEARCHES_PER_ELEMENT: usize = 4;
/// Finding the cell costs more than one step, so it must save so many.
const FEWEST_STEPS_SAVED: u8 = 3;

pub(super) fn is_worth_making(length: usize, dtype: DType, searches: usize) -> bool {
    length * dtype.size() >= FEWEST_BYTES && length <= MOST_ELEMENTS && searches / SEARCHES_PER_ELEMENT >= length
}

/// The memory of the elements and the cells.
pub(super) fn bytes(length: usize, dtype: DType) -> usize {
    ((length + cells_for(length)) * dtype.size()).max(SMALL_TABLE)
}

fn cells_for(length: usize) -> usize {
    (length + length / 2).next_power_of_two()
}

/// A copy of the elements with their guide, unless they aren't sorted or are too crowded for one. It sets all of the
/// `head` but where that lies. `lower/tables.rs` finds a cell in the same steps.
pub(super) fn arrange(elements: &[u8], dtype: DType, head: &mut TableHead) -> Result<Option<Vec<u64>>> {
    let mut memory = zeroed::<u64>(bytes(head.length as usize, dtype).div_ceil(8))?;
    let (copy, cells) = bytemuck::cast_slice_mut(&mut memory).split_at_mut(elements.len());
    copy.copy_from_slice(elements);
    let plain = TableHead { last_cell: cells_for(head.length as usize) as u64 - 1, is_indexed: true, ..*head };
    let guided = match dtype {
        DType::F32 => of_singles(bytemuck::cast_slice(copy), cells, plain),
        DType::F64 => of_doubles(bytemuck::cast_slice(copy), cells, plain),
        DType::I32 => of_integers::<i32>(copy, cells, plain, i128::from),
        DType::U32 => of_integers::<u32>(copy, cells, plain, i128::from),
        DType::I64 => of_integers::<i64>(copy, cells, plain, i128::from),
        DType::U64 => of_integers::<u64>(copy, cells, plain, i128::from),
        // NaT is the least integer, and sorts last.
        _ => of_integers::<i64>(copy, cells, plain, |ticks| ticks.wrapping_sub(1).into()),
    };
    let Some(guided) = guided.filter(|guided| guided.search_steps + FEWEST_STEPS_SAVED <= head.search_steps) else {
        return Ok(None);
    };
    *head = guided;
    Ok(Some(memory))
}

macro_rules! of_floats {
    ($name:ident, $float:ty) => {
        fn $name(values: &[$float], cells: &mut [u8], head: TableHead) -> Option<TableHead> {
            let mut finite = values.iter().copied().filter(|value| value.is_finite());
            let least = finite.next()?;
            let greatest = finite.next_back()?;
            let scale = head.last_cell as $float / (greatest - least);
            if !scale.is_normal() || !values.is_sorted_by(|a, b| a <= b || b.is_nan()) {
                return None;
            }
            let rounder = 1.0 / <$float>::EPSILON;
            let cell = |value: &$float| (value.min(greatest).max(least) - least) * scale + rounder - rounder;
            let [least, greatest, scale] = [least, greatest, scale].map(|number| number.to_bits().into());
            fill(
                values.iter().map(|value| cell(value) as usize),
                cells,
                size_of::<$float>(),
                TableHead { least, greatest, scale, ..head },
            )
        }
    };
}
of_floats!(of_singles, f32);
of_floats!(of_doubles, f64);

fn of_integers<T: Pod>(
    elements: &[u8],
    cells: &mut [u8],
    head: TableHead,
    key: impl Fn(T) -> i128,
) -> Option<TableHead> {
    let keys = bytemuck::cast_slice(elements).iter().map(|&element| key(element));
    if !keys.clone().is_sorted() {
        return None;
    }
    // NaTs and stand-ins for the end of time would stretch the cells.
    let least = keys.clone().next()?;
    let greatest = keys.clone().rfind(|&key| key != i64::MAX.into())?;
    let shift = bits_in((greatest - least) as usize).saturating_sub(bits_in(head.last_cell as usize));
    let head = TableHead { least: least as u64, greatest: greatest as u64, scale: shift.into(), ..head };
    fill(keys.map(|key| ((key.min(greatest) - least) >> shift) as usize), cells, size_of::<T>(), head)
}

/// Writes the count before each cell, in `size` bytes, from the cell of each element.
fn fill(own_cells: impl Iterator<Item = usize>, cells: &mut [u8], size: usize, head: TableHead) -> Option<TableHead> {
    let mut own_cells = own_cells.peekable();
    let mut before = 0_usize;
    let mut fullest = 0;
    for (number, cell) in cells.chunks_exact_mut(size).take(head.last_cell as usize + 1).enumerate() {
        cell.copy_from_slice(&before.to_le_bytes()[..size]);
        let within = std::iter::from_fn(|| own_cells.next_if_eq(&number)).count();
        (before, fullest) = (before + within, fullest.max(within));
    }
    own_cells.next().is_none().then_some(TableHead { search_steps: bits_in(fullest), ..head })
}
