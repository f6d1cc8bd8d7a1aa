//! Scans and windows in the reference evaluator. A window is computed afresh from all of its values.

use super::steps::{Oracle, run_body};
use super::tensor::Tensor;
use crate::error::Result;
use crate::expr::{DType, Scalar};
use crate::graph::{Scan, Statistic};
use crate::limits;
use crate::shape::Axes;

/// One field of the state after each element, along an axis of the `shape`, which is counted back from the last.
pub(super) fn scan(
    (scan, field): (&Scan, usize),
    operands: &[&Tensor],
    (shape, back): (&[usize], usize),
    oracle: Option<Oracle<'_>>,
) -> Result<Tensor> {
    let [starts, arguments, tables] = scan.split(operands);
    let across = Axes(1 << back).fold(shape, true);
    let mut states = Vec::new();
    let mut state = Vec::new();
    for place in (0..shape[shape.len() - 1 - back]).take_while(|_| !shape.contains(&0)) {
        if place == 0 {
            state = starts.iter().map(|start| start.at(back, 0)).collect();
        }
        if place > 0 || !scan.starts_with_first {
            let elements: Vec<_> = arguments.iter().map(|argument| argument.at(back, place)).collect();
            let all: Vec<_> = state.iter().chain(&elements).chain(tables.iter().copied()).collect();
            state = run_body(&scan.step, &all, &across, oracle)?;
        }
        states.push(state[field].clone());
    }
    Ok(Tensor::of_slices(scan.step.results()[field], shape, back, &states))
}

/// The operands have one shape. The axis is counted back from the last.
pub(super) fn window(statistic: Statistic, operands: &[Tensor], back: usize) -> Result<Tensor> {
    let Tensor { shape, values, .. } = &operands[0];
    let length = shape[shape.len() - 1 - back];
    let inner: usize = shape[shape.len() - back..].iter().product();
    let [window, min_count, ddof] =
        [1, 2, 3].map(|own| operands[own].values.first().map_or(1, |value| value.to_int() as usize));
    limits::REFERENCE.check(values.len().saturating_mul(window.min(length)) / 8)?;
    let result = |index: usize| {
        let earlier = (0..window.min(index / inner % length + 1)).map(|steps| values[index - steps * inner].to_f64());
        let numbers: Vec<_> = earlier.filter(|value| !value.is_nan()).collect();
        Scalar::from(if numbers.len() < min_count { f64::NAN } else { of_numbers(statistic, &numbers, ddof) })
    };
    Ok(Tensor { dtype: DType::F64, shape: shape.clone(), values: (0..values.len()).map(result).collect() })
}

fn of_numbers(statistic: Statistic, numbers: &[f64], ddof: usize) -> f64 {
    let mean = |numbers: &[f64]| numbers.iter().sum::<f64>() / numbers.len() as f64;
    match statistic {
        Statistic::Sum => numbers.iter().fold(0.0, |sum, number| sum + number),
        Statistic::Mean => mean(numbers),
        Statistic::Min => numbers.iter().copied().fold(f64::NAN, f64::min),
        Statistic::Max => numbers.iter().copied().fold(f64::NAN, f64::max),
        Statistic::Variance if numbers.len() <= ddof => f64::NAN,
        Statistic::Variance => {
            // The mean of values with a large offset would be rounded at that offset.
            let distances: Vec<_> = numbers.iter().map(|number| number - numbers[0]).collect();
            let centre = mean(&distances);
            distances.iter().map(|distance| (distance - centre).powi(2)).sum::<f64>() / (numbers.len() - ddof) as f64
        }
    }
}
