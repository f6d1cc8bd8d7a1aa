//! A function's last call, which the next repeats if its values have the same types and layouts.

#![expect(unsafe_code, reason = "runs a call on arrays that it has compared with the last ones")]

use mapfuse::binding::Repeated;
use mapfuse::{Dispatcher, Input};
use numpy::{PyArrayDescr, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::arrays::{self, Array};
use crate::call::{self, OutputRules, Results};
use crate::detached;
use crate::errors::{Failure, with_warnings};

pub struct KeptCall {
    repeated: Repeated,
    /// The descriptor of each input that is an array, and of each output. NumPy shares those of its usual dtypes.
    inputs: Vec<Option<Py<PyArrayDescr>>>,
    outputs: Vec<Py<PyArrayDescr>>,
    /// Whether the outputs are new arrays, and not the caller's.
    allocates: bool,
    is_brief: bool,
}

impl KeptCall {
    /// A call that has just given these `results`, unless it is of a kind that isn't kept.
    pub fn new<'a, 'py: 'a>(
        dispatcher: &Dispatcher,
        values: impl Iterator<Item = &'a Bound<'py, PyAny>>,
        inputs: &[Input<'_>],
        results: &[Array<'py>],
        allocates: bool,
    ) -> Option<Self> {
        let outputs: Vec<_> = results.iter().map(arrays::view_mut).collect::<PyResult<_>>().ok()?;
        let prepared = dispatcher.prepare(inputs, if allocates { &[] } else { &outputs }).ok()?;
        Some(Self {
            is_brief: detached::is_brief(prepared.footprint()),
            repeated: Repeated::new(prepared, inputs, &outputs)?,
            inputs: values.map(|value| Some(arrays::exact(value)?.dtype().unbind())).collect(),
            outputs: results.iter().map(|result| result.dtype().unbind()).collect(),
            allocates,
        })
    }

    /// As [`call::run`], and tells whether it ran. It doesn't if the values or the caller's outputs are of another kind.
    #[inline]
    pub fn repeat<'a, 'py: 'a>(
        &mut self,
        py: Python<'py>,
        values: impl Iterator<Item = &'a Bound<'py, PyAny>>,
        results: &mut Results<'py>,
    ) -> Result<bool, Failure> {
        if results.len() != if self.allocates { 0 } else { self.outputs.len() } {
            return Ok(false);
        }
        let arguments = self.repeated.arguments();
        for (index, (value, descriptor)) in values.zip(&self.inputs).enumerate() {
            let is_alike = match descriptor {
                Some(descriptor) => arrays::exact(value)
                    .and_then(|array| arrays::layout_if(array, descriptor, false))
                    .is_some_and(|(first, shape, strides)| arguments.put_input(index, first, shape, strides)),
                None => call::plain_input(value, "")
                    .is_ok_and(|scalar| scalar.is_some_and(|scalar| arguments.put_scalar(index, &scalar))),
            };
            if !is_alike {
                return Ok(false);
            }
        }
        if self.allocates {
            for layout in self.repeated.prepared().outputs() {
                results.push(OutputRules::USUAL.allocate(py, results.len() + 1, layout.dtype, layout)?);
            }
        }
        let arguments = self.repeated.arguments();
        let is_alike = |(index, (result, descriptor))| {
            arrays::layout_if(result, descriptor, true)
                .is_some_and(|(first, shape, strides)| arguments.put_output(index, first, shape, strides))
        };
        if !results.iter().zip(&self.outputs).enumerate().all(is_alike) {
            if self.allocates {
                results.clear();
            }
            return Ok(false);
        }
        // SAFETY: each array has just been put where NumPy says, with the dtype, shape and strides that it has there. The
        // caller's references keep them valid.
        with_warnings(py, |warnings| unsafe {
            detached::repeat(py, &mut self.repeated, self.is_brief, self.allocates, warnings)
        })?;
        Ok(true)
    }
}
