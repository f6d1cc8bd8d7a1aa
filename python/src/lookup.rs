//! Finding each variable's value among a call's keywords and mappings.

use pyo3::exceptions::{PyException, PyKeyError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::call::Values;
use crate::errors::raise;
use crate::parsed::Variable;

/// Where a call's values come from. Keywords come first, and then the mappings in order.
#[derive(Clone, Copy)]
pub struct Sources<'a, 'py> {
    pub keywords: Option<&'a Bound<'py, PyAny>>,
    pub mappings: [Option<&'a Bound<'py, PyAny>>; 2],
}

impl<'py> Sources<'_, 'py> {
    pub fn values<'v>(self, variables: &'v [Variable]) -> PyResult<Values<'v, 'py>> {
        let mut values = Values::new();
        self.fill(variables, &mut values)?;
        Ok(values)
    }

    /// Filling the caller's list spares a small call a copy of it.
    #[inline]
    pub fn fill<'v>(self, variables: &'v [Variable], values: &mut Values<'v, 'py>) -> PyResult<()> {
        for variable in variables {
            match find(&[self.keywords], variable).or_else(|| find(&self.mappings, variable)) {
                Some(value) => values.push((variable, value?)),
                None if variable.is_optional => {}
                None => return Err(raise("UnknownNameError", format!("no value is given for `{}`", variable.name))),
            }
        }
        Ok(())
    }
}

/// The exact spelling in any of the mappings wins over the normal one.
#[inline]
fn find<'py>(mappings: &[Option<&Bound<'py, PyAny>>], variable: &Variable) -> Option<PyResult<Bound<'py, PyAny>>> {
    let under = |key| mappings.iter().flatten().find_map(|mapping| item(mapping, key));
    under(&variable.key).or_else(|| variable.normal_key.as_ref().and_then(under))
}

#[inline]
fn item<'py>(mapping: &Bound<'py, PyAny>, key: &Py<PyString>) -> Option<PyResult<Bound<'py, PyAny>>> {
    if let Ok(dict) = mapping.cast_exact::<PyDict>() {
        return dict.get_item(key).transpose();
    }
    let py = mapping.py();
    match mapping.get_item(key) {
        Err(error) if error.is_instance_of::<PyKeyError>(py) => None,
        Err(error) if error.is_instance_of::<PyException>(py) => {
            let foreign = py.import("mapfuse._foreign");
            foreign.and_then(|module| module.call_method1("raise_unless_missing", (mapping, key, error))).err().map(Err)
        }
        found => Some(found),
    }
}

pub fn as_dict<'py>(py: Python<'py>, values: &Values<'_, 'py>) -> PyResult<Bound<'py, PyDict>> {
    let dict = PyDict::new(py);
    values.iter().try_for_each(|(variable, value)| dict.set_item(&variable.key, value))?;
    Ok(dict)
}
