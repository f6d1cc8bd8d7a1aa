//! The inputs that `verify` tries.

use super::values::{Random, combinations, special_values};
use crate::array::Array;
use crate::codegen::LONGEST_BLOCK;
use crate::error::Result;
use crate::expr::{DType, Kind, Scalar};
use crate::graph::InputType;
use crate::limits;
use crate::shape::element_count;

/// About how many values the reference evaluator computes in one round.
const EFFORT: usize = 1 << 20;
/// The length of the rounds that lie wholly in a loop's tail.
const TAIL: usize = 7;

pub(super) fn fill(dtype: DType, shape: &[usize], value: impl FnMut(usize) -> Scalar) -> Result<Array> {
    limits::REFERENCE.check(element_count(shape).unwrap_or(usize::MAX))?;
    Array::from_scalars(dtype, shape, &(0..shape.iter().product()).map(value).collect::<Vec<_>>())
}

/// Sets of inputs: the combinations of special values in every lane, then in the tail, then random values.
///
/// Inputs of one element can't hold the combinations, so they change from round to round.
pub(super) fn rounds(types: &[InputType], nodes: usize) -> impl Iterator<Item = Result<Vec<Array>>> {
    let all_varying = types.iter().fold(0, |axes, ty| axes | ty.varying.0);
    let varying: Vec<_> =
        types.iter().filter(|ty| ty.varying.0 != 0 || all_varying == 0).map(InputType::dtype).collect();
    let columns = combinations(&varying);
    let period = columns.first().map_or(1, Vec::len);
    let longest = longest_axis(types, nodes);
    let turns = LONGEST_BLOCK / varying.iter().map(|dtype| dtype.size()).max().unwrap_or(1);
    let passes = if varying.len() < types.len() { 13 } else { 1 };
    let short = if all_varying == 0 { 1 } else { TAIL };
    let special = (0..passes).map(move |pass| (Some(0), pass, period * turns / passes + 1));
    let tails = (0..period.div_ceil(short).min(EFFORT / 256 / nodes.max(4) + 1))
        .map(move |round| (Some(round * short), round, TAIL));
    let random = (0..if all_varying == 0 { 64 } else { 4 * passes }).map(move |round| (None, round, 1 + 2048 / passes));
    let mut generator = Random(0);
    special.chain(tails).chain(random).map(move |(first, round, length)| {
        let mut columns = columns.iter();
        let array = |(position, ty): (usize, &InputType)| {
            let dtype = ty.dtype();
            let column = if ty.varying.0 != 0 || all_varying == 0 { columns.next() } else { None };
            fill(dtype, &ty.shape_with(length.min(longest).max(2)), |index| match (first, column) {
                (Some(first), Some(column)) => column[(first + index) % period],
                (Some(_), None) => special_values(dtype)[round * (1 + position % 12) % special_values(dtype).len()],
                // A plain integer must fit whatever it meets.
                (None, _) if ty.is_weak() && dtype.kind() == Kind::Int => {
                    Scalar::from_word(dtype, generator.next() % 100)
                }
                (None, _) => generator.any(dtype),
            })
        };
        types.iter().enumerate().map(array).collect()
    })
}

/// Axes of one length broadcast with each other, however reductions shift them.
fn longest_axis(types: &[InputType], nodes: usize) -> usize {
    let axes = types.iter().fold(0, |axes, ty| axes | ty.varying.0).count_ones();
    ((EFFORT / nodes.max(4)) as f64).powf(1.0 / f64::from(axes.max(1))) as usize
}

/// Sets of inputs for lookups, powers and times, which would refuse nearly all others. Every integer is an index into every
/// array, and the values rise along each row, so that any may be a sorted table.
pub(super) fn tame_rounds(types: &[InputType], nodes: usize) -> impl Iterator<Item = Result<Vec<Array>>> {
    let mut generator = Random(2);
    let lengths = [3, 8, 16, 40, 127].into_iter().flat_map(|length| [(length, true), (length, false)]);
    lengths.map(move |(length, has_negatives): (usize, bool)| {
        let length = length.min(longest_axis(types, nodes)).max(2);
        let array = |ty: &InputType| {
            let (dtype, mut row) = (ty.dtype(), Vec::new());
            let least = if dtype.is_unsigned() || ty.is_weak() || !has_negatives { 0 } else { -(length as i64) };
            let scale = if dtype.part().is_float() { 0.37 } else { 1.0 };
            fill(dtype, &ty.shape_with(length), |index| {
                if index % length == 0 {
                    row = (0..length)
                        .map(|_| least + (generator.next() % (length as i64 - least) as u64) as i64)
                        .collect();
                    row.sort_unstable();
                }
                let value = if dtype == DType::Bool { row[index % length].max(0) } else { row[index % length] };
                Scalar::from_f64(dtype, value as f64 * scale)
            })
        };
        types.iter().map(array).collect()
    })
}
