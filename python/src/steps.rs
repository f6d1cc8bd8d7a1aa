//! A program in parts, for arrays that are in blocks and for frames.

use mapfuse::Expr;
use mapfuse::binding::{self, OnColumns, OuterMap, Step, StepKind, Steps};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors::Failure;
use crate::operands::{conventions, with_inputs};
use crate::program::Program;

/// The fields of `mapfuse._dask.Step`.
type Fields = (String, Vec<(String, Program)>, Program, &'static str, Py<PyAny>);

/// The steps, the map that ends the program, and the errors that its last outputs tell of.
type Described = (Vec<Fields>, Program, Vec<String>);

/// The name and the program of a value that a map reads, and whether it is a table.
type Inner = (String, Program, bool);

/// Splits the program. The variables that aren't among the `arrays` are plain numbers.
#[pyfunction]
pub fn steps(py: Python<'_>, program: &Program, arrays: Vec<String>, lookups_stand_apart: bool) -> PyResult<Described> {
    described(py, program, Steps::of(program.parsed.expr(), &arrays, lookups_stand_apart))
}

/// The steps of one call that isn't element-wise, spelled out for values like these.
#[pyfunction]
pub fn spelled_out(call: &Program, values: &Bound<'_, PyDict>, library: &str) -> PyResult<Described> {
    let conventions = *conventions(library)?;
    let steps = with_inputs(call, values, |_, inputs| Ok(Steps::of_call(call.parsed.expr(), inputs, conventions)?))?;
    described(values.py(), call, steps)
}

/// The program that gives the same results on these values without their labels.
#[pyfunction]
pub fn on_plain_axes(program: &Program, values: &Bound<'_, PyDict>, library: &str) -> PyResult<Program> {
    let expr = program.parsed.expr();
    let conventions = *conventions(library)?;
    let plain = with_inputs(program, values, |_, inputs| Ok(binding::on_plain_axes(expr, inputs, conventions)?))?;
    program.part(values.py(), &plain)
}

/// A program for each output alone.
#[pyfunction]
pub fn each_output(py: Python<'_>, program: &Program) -> PyResult<Vec<Program>> {
    binding::each_output(program.parsed.expr()).iter().map(|output| program.part(py, output)).collect()
}

/// The program with a column for its result, whether it is a map, and whether that column stands for a single value.
#[pyfunction]
pub fn as_column(py: Python<'_>, program: &Program, columns: Vec<String>) -> PyResult<(Program, bool, bool)> {
    let found = OnColumns::of(program.parsed.expr(), &columns);
    let OnColumns { column, is_map, is_single } = found.map_err(|error| Failure::from(error).in_text(""))?;
    Ok((program.part(py, &column)?, is_map, is_single))
}

/// The map that ends the program, and each value that it reads from further within.
#[pyfunction]
pub fn outer_map(py: Python<'_>, program: &Program) -> PyResult<(Program, Vec<Inner>)> {
    let OuterMap { map, inner } = OuterMap::of(program.parsed.expr());
    let inner = inner.into_iter().map(|(name, value, is_table)| Ok((name, program.part(py, &value)?, is_table)));
    Ok((program.part(py, &map)?, inner.collect::<PyResult<_>>()?))
}

fn described(py: Python<'_>, whole: &Program, split: Steps) -> PyResult<Described> {
    let part = |expr: &Expr| whole.part(py, expr);
    let parts = |exprs: &[Option<Expr>]| {
        exprs.iter().map(|own| own.as_ref().map(part).transpose()).collect::<PyResult<Vec<_>>>()
    };
    let fields = |Step { name, operands, call, kind }| {
        let (kind, details) = match kind {
            StepKind::List => ("list", py.None()),
            StepKind::Table { is_indexed } => ("table", is_indexed.into_py_any(py)?),
            StepKind::Subscript(picks) => {
                ("subscript", picks.iter().map(|bounds| parts(bounds)).collect::<PyResult<Vec<_>>>()?.into_py_any(py)?)
            }
            StepKind::Transpose(axes) => ("transpose", axes.into_py_any(py)?),
            StepKind::Differences(options) => ("differences", parts(&options.map(Some))?.into_py_any(py)?),
            StepKind::Size(axes) => ("size", axes.into_py_any(py)?),
            StepKind::Positions => ("positions", py.None()),
            StepKind::AlongAnAxis => ("along an axis", py.None()),
            StepKind::Scan { axis, shape, fields, counts, resumed } => {
                ("scan", (axis, shape, fields, counts, part(&resumed)?).into_py_any(py)?)
            }
            StepKind::Window { axis, shape, length } => ("window", (axis, shape, length).into_py_any(py)?),
            StepKind::Join { axis, shape, stretches } => ("join", (axis, shape, stretches).into_py_any(py)?),
            StepKind::Groups { axes, shape, count, merger } => {
                ("groups", (axes, shape, count, merger).into_py_any(py)?)
            }
            StepKind::Reshape(shapes) => ("reshape", shapes.into_py_any(py)?),
            StepKind::Fold { axes, keepdims } => ("fold", (axes, keepdims).into_py_any(py)?),
        };
        let operands = operands.into_iter().map(|(name, map)| Ok((name, part(&map)?))).collect::<PyResult<_>>()?;
        Ok((name, operands, part(&call)?, kind, details))
    };
    let errors = split.errors.iter().map(ToString::to_string).collect();
    Ok((split.steps.into_iter().map(fields).collect::<PyResult<_>>()?, part(&split.rest)?, errors))
}
