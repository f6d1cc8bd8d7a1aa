//! Groups and filters, for the reference evaluator.

use super::tensor::Tensor;
use crate::eval::evaluate;
use crate::expr::{Op, Scalar};
use crate::shape::Axes;

/// The operands are the values and the mask, in one shape.
pub(super) fn kept(operands: &[Tensor]) -> Vec<Scalar> {
    let pairs = operands[0].values.iter().zip(&operands[1].values);
    pairs.filter(|(_, is_kept)| is_kept.to_bits() != 0).map(|(&value, _)| value).collect()
}

/// The totals, in the `shape` that has groups in place of the `axes`. The operands are those of the fold, in one shape.
pub(super) fn grouped(op: Op, start: Scalar, operands: &[Tensor], axes: Axes, shape: &[usize]) -> Vec<Scalar> {
    let domain = &operands[0].shape;
    let axis = shape.len() - 1 - axes.last();
    let groups = shape[axis];
    let inner = shape[axis + 1..].iter().product::<usize>();
    let plane: usize = domain[axis..].iter().product();
    let mut totals = vec![None; shape.iter().product()];
    for (index, &value) in operands[0].values.iter().enumerate() {
        let key = operands[1].values[index].to_int();
        let counts = operands[2].values[index].to_bits() != 0;
        if counts && (0..groups as i128).contains(&key) {
            let total = &mut totals[(index / plane * groups + key as usize) * inner + index % inner];
            let held = total.or((!start.is_nan()).then_some(start));
            *total = Some(held.map_or(value, |held| evaluate(op, &[held, value])));
        }
    }
    totals.into_iter().map(|total| total.unwrap_or(start)).collect()
}
