//! Calls on what `mapfuse._columns` describes: arrays with flags of missing values, packed bits, and a tensor's bf16.

#![expect(unsafe_code, reason = "takes the bytes of NumPy's arrays")]

use mapfuse::{Input, OutputLayout, View, ViewMut};
use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{self, Array};
use crate::call;
use crate::errors::{Failure, raise};
use crate::lookup::Sources;
use crate::program::Program;

#[derive(FromPyObject)]
enum Elements<'py> {
    Plain(Array<'py>),
    Bits { bytes: Bound<'py, PyArray1<u8>>, offset: usize, length: usize },
    Halves { halves: Array<'py> },
}

#[derive(FromPyObject)]
pub struct Column<'py> {
    values: Elements<'py>,
    flags: Option<Elements<'py>>,
    is_mask: bool,
    is_nullable: bool,
}

impl Elements<'_> {
    fn view(&self, name: &str) -> Result<View<'_>, Failure> {
        Ok(match self {
            Self::Plain(array) => arrays::view(array, name)?,
            Self::Halves { halves } => arrays::view_of_halves(halves)?,
            Self::Bits { bytes, offset, length } => {
                // SAFETY: as for any array, it is for the caller to keep other threads from writing it meanwhile.
                View::from_bits(unsafe { bytes.as_slice() }.map_err(PyErr::from)?, *offset, *length)?
            }
        })
    }

    fn view_mut(&self) -> Result<ViewMut<'_>, Failure> {
        Ok(match self {
            Self::Plain(array) => arrays::view_mut(array)?,
            Self::Halves { halves } => arrays::view_mut_of_halves(halves)?,
            Self::Bits { bytes, offset, length } => {
                arrays::view_mut(bytes.as_untyped())?;
                // SAFETY: it may be written, as was just checked. The package makes such an array for one output alone.
                ViewMut::from_bits(unsafe { bytes.as_slice_mut() }.map_err(PyErr::from)?, *offset, *length)?
            }
        })
    }
}

impl Column<'_> {
    fn view(&self, name: &str) -> Result<View<'_>, Failure> {
        let values = self.values.view(name)?;
        Ok(match &self.flags {
            Some(flags) if self.is_mask => values.with_mask(flags.view(name)?)?,
            Some(flags) => values.with_validity(flags.view(name)?)?,
            None if self.is_nullable => values.nullable(),
            None => values,
        })
    }

    fn view_mut(&self) -> Result<ViewMut<'_>, Failure> {
        let values = self.values.view_mut()?;
        self.flags.iter().try_fold(values, |values, flags| Ok(values.with_validity(flags.view_mut()?)?))
    }
}

/// Calls `work` with the inputs for `values`, which are columns, plain arrays and numbers.
pub fn with_inputs<T>(
    program: &Program,
    values: &Bound<'_, PyDict>,
    work: impl FnOnce(&[Input<'_>]) -> Result<T, Failure>,
) -> PyResult<T> {
    let py = values.py();
    let values = Sources { keywords: None, mappings: [Some(values), None] }.values(&program.parsed.variables)?;
    let column = |value: &Bound<'_, PyAny>| value.is_instance_of::<pyo3::types::PyTuple>();
    let columns = values.iter().map(|(_, value)| column(value).then(|| value.extract()).transpose());
    let columns: Vec<Option<Column<'_>>> = columns.collect::<PyResult<_>>()?;
    let mut inputs = Vec::new();
    for ((variable, value), column) in values.iter().zip(&columns) {
        let name = &variable.name;
        let input = match column {
            Some(column) => Some(column.view(name).map_err(|failure| program.blame(failure))?.into()),
            None => call::plain_input(value, name)?,
        };
        let input = input.ok_or_else(|| raise("DTypeError", format!("`{name}` is no array or number")))?.named(name);
        inputs.push(if program.days.contains(name) { input.counting_days() } else { input });
    }
    program.finish(py, work(&inputs))
}

/// NumPy's name for the dtype, the shape, any strides, and whether it may be missing.
type Layout = (&'static str, Vec<usize>, Option<Vec<isize>>, bool);

/// How to allocate each result.
#[pyfunction]
pub fn layouts(program: &Program, values: &Bound<'_, PyDict>) -> PyResult<Vec<Layout>> {
    with_inputs(program, values, |inputs| {
        let layout = |OutputLayout { dtype, shape, strides, may_be_missing, .. }| {
            (dtype.numpy_name(), shape.into(), strides.map(Into::into), may_be_missing)
        };
        Ok(program.dispatcher.prepare(inputs, &[])?.outputs().map(layout).collect())
    })
}

/// Results are cast to the outputs, under `casting` if those are the caller's own.
#[pyfunction]
#[pyo3(signature = (program, values, outputs, casting=None))]
pub fn run_into(
    program: &Program,
    values: &Bound<'_, PyDict>,
    outputs: Vec<Column<'_>>,
    casting: Option<&str>,
) -> PyResult<()> {
    with_inputs(program, values, |inputs| {
        let mut views = outputs.iter().map(Column::view_mut).collect::<Result<Vec<_>, _>>()?;
        call::run_into(values.py(), &program.dispatcher, inputs, &mut views, casting)
    })
}

/// The program for Arrow's types. Its text doesn't say so, and it mustn't be pickled.
#[pyfunction]
pub fn for_arrow(program: &Program, days: Vec<String>) -> Program {
    let mut adapted = program.with(program.parsed.clone());
    adapted.dispatcher = adapted.dispatcher.for_arrow();
    adapted.days = days;
    adapted
}
