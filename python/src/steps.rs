//! A program's steps, for `mapfuse._dask`.

use mapfuse::Expr;
use mapfuse::binding::{self, Step, StepKind, Steps};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::columns::with_inputs;
use crate::errors::Failure;
use crate::parsed::{Dialect, Parsed};
use crate::program::Program;

/// The fields of `mapfuse._dask.Step`.
type Fields = (String, Vec<Program>, Program, &'static str, Vec<usize>, Option<Vec<i64>>, bool);

/// The steps, the map that ends the program, that map for each output alone, and the errors that its last outputs tell of.
type Described = (Vec<Fields>, Program, Vec<Program>, Vec<String>);

/// Splits the program.
#[pyfunction]
pub fn steps(py: Python<'_>, program: &Program) -> PyResult<Described> {
    let steps = Steps::of(program.parsed.expr()).map_err(Failure::from);
    steps.and_then(|steps| described(py, program, steps)).map_err(|failure| program.blame(failure))
}

/// The same for the call of one fold, spelled out for values of these types.
#[pyfunction]
pub fn fold_steps(call: &Program, values: &Bound<'_, PyDict>) -> PyResult<Described> {
    with_inputs(call, values, |inputs| described(values.py(), call, Steps::of_fold(call.parsed.expr(), inputs)?))
}

/// Whether each element of the results comes from the same element of each input.
#[pyfunction]
pub fn is_element_wise(program: &Program) -> bool {
    binding::is_element_wise(program.parsed.expr())
}

fn described(py: Python<'_>, whole: &Program, split: Steps) -> Result<Described, Failure> {
    // A part reaches other processes as its text, so it is that here too.
    let part = |expr: &Expr| Ok::<_, Failure>(whole.with(Parsed::cached(py, &expr.to_string(), Dialect::Own)?));
    let fields = |Step { name, operands, call, kind }| {
        let (kind, tables, axes, keepdims) = match kind {
            StepKind::Lookup(tables) => ("lookup", tables, None, false),
            StepKind::Subscript => ("subscript", Vec::new(), None, false),
            StepKind::Size(axes) => ("size", Vec::new(), axes, false),
            StepKind::Fold { axes, keepdims } => ("fold", Vec::new(), axes, keepdims),
        };
        let operands = operands.iter().map(part).collect::<Result<_, _>>()?;
        Ok((name, operands, part(&call)?, kind, tables, axes, keepdims))
    };
    let alone = split.outputs().iter().map(part).collect::<Result<_, _>>()?;
    let (rest, errors) = (part(&split.rest)?, split.errors.iter().map(ToString::to_string).collect());
    Ok((split.steps.into_iter().map(fields).collect::<Result<_, Failure>>()?, rest, alone, errors))
}
