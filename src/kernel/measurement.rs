//! What a call has learned from the values of its inputs. It is passed to the next plan as further inputs.

use std::sync::Arc;

use crate::array::Array;
use crate::call::Input;
use crate::error::Result;
use crate::graph::{Annotation, Measure};
use crate::runtime::count_kept;

pub(super) static MEASURED: Annotation = {
    let mut annotation = Annotation::NONE;
    annotation.is_measured = true;
    annotation
};

#[derive(Clone)]
pub(crate) enum Measurement {
    Length(i64),
    Mask(Arc<Array>),
}

impl Measurement {
    pub(super) fn input(&self) -> Input<'_> {
        let input = match self {
            Self::Length(length) => Input::from(*length),
            Self::Mask(mask) => Input::from(&**mask),
        };
        input.annotated(&MEASURED)
    }
}

/// The inputs, and then what has been measured in them.
pub(crate) fn with_measurements<'a>(inputs: &[Input<'a>], measurements: &'a [Measurement]) -> Vec<Input<'a>> {
    inputs.iter().cloned().chain(measurements.iter().map(Measurement::input)).collect()
}

/// Adds what the result of a plan that measures stands for.
pub(crate) fn add_measurement(measurements: &mut Vec<Measurement>, measure: Measure, result: Array) -> Result<()> {
    match measure {
        Measure::Length => measurements.push(Measurement::Length(result.as_slice()?[0])),
        Measure::Mask => {
            let count = count_kept(result.as_bytes()) as i64;
            measurements.extend([Measurement::Mask(Arc::new(result)), Measurement::Length(count)]);
        }
    }
    Ok(())
}
