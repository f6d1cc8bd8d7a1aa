//! Finding each variable's value among a call's keywords and mappings.

use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::call::Values;
use crate::errors::raise;
use crate::parsed::Variable;
use crate::python_half::{self, Member};

/// Where a call's values come from. Keywords come first, and then the mappings in order.
#[derive(Clone, Copy)]
pub struct Sources<'a, 'py> {
    /// Each must name a variable, but for `out`, which never does.
    pub keywords: Option<&'a Bound<'py, PyDict>>,
    /// Whether `out` is among the keywords.
    pub has_out: bool,
    pub mappings: [Option<&'a Bound<'py, PyAny>>; 2],
}

impl<'a, 'py> Sources<'a, 'py> {
    pub fn of(values: &'a Bound<'py, PyDict>) -> Self {
        Self { keywords: None, has_out: false, mappings: [Some(values), None] }
    }

    pub fn values<'v>(self, variables: &'v [Variable]) -> PyResult<Values<'v, 'py>> {
        let mut values = Values::new();
        self.fill(variables, &mut values)?;
        Ok(values)
    }

    /// Filling the caller's list spares a small call a copy of it.
    #[inline]
    pub fn fill<'v>(self, variables: &'v [Variable], values: &mut Values<'v, 'py>) -> PyResult<()> {
        let is_dict = |mapping: &&Bound<'_, PyAny>| mapping.is_exact_instance_of::<PyDict>();
        if self.mappings.iter().flatten().all(is_dict) {
            return self.fill_from_mappings(variables, values);
        }
        let wrap = |mapping: &Bound<'py, PyAny>| python_half::call(mapping.py(), Member::AsMapping, (mapping,));
        let [first, second] = self.mappings.map(|mapping| mapping.map(wrap).transpose());
        let (first, second) = (first?, second?);
        Sources { mappings: [first.as_ref(), second.as_ref()], ..self }.fill_from_mappings(variables, values)
    }

    #[inline]
    fn fill_from_mappings<'v>(self, variables: &'v [Variable], values: &mut Values<'v, 'py>) -> PyResult<()> {
        let mut unused = self.keywords.map_or(0, |keywords| keywords.len()) - usize::from(self.has_out);
        let keywords = self.keywords.filter(|_| unused > 0).map(Bound::as_any);
        let mut shares_keywords = false;
        for variable in variables {
            let keyword = find(&[keywords.filter(|_| !self.has_out || variable.name != "out")], variable);
            unused = unused.saturating_sub(usize::from(keyword.is_some()));
            shares_keywords |= variable.normal_key.is_some();
            match keyword.or_else(|| find(&self.mappings, variable)) {
                Some(value) => values.push((variable, value?)),
                None if variable.is_optional => {}
                None => values.push((variable, self.last_resort(variables, variable)?)),
            }
        }
        if unused > 0 || shares_keywords { self.check_keywords(variables) } else { Ok(()) }
    }

    /// A frame's index is `index` unless anything else is.
    #[cold]
    fn last_resort(self, variables: &[Variable], variable: &Variable) -> PyResult<Bound<'py, PyAny>> {
        let tables = self.mappings.iter().flatten().filter(|_| variable.name == "index");
        if let Some(index) = tables.filter_map(|table| table.getattr("index_as_column").ok()).next() {
            return Ok(index);
        }
        self.check_keywords(variables)?;
        Err(raise("UnknownNameError", format!("no value is given for `{}`", variable.name)))
    }

    #[cold]
    fn check_keywords(self, variables: &[Variable]) -> PyResult<()> {
        for key in self.keywords.iter().flat_map(|keywords| keywords.keys()) {
            let keyword = key.str()?.to_string();
            let is_normal =
                |variable: &Variable| variable.normal_key.as_ref().is_some_and(|own| *own.bind(key.py()) == *keyword);
            if !(self.has_out && keyword == "out" || variables.iter().any(|own| own.name == keyword || is_normal(own)))
            {
                return Err(raise(
                    "DTypeError",
                    format!("the keyword `{keyword}` is no option, and the text has no such variable"),
                ));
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
    match mapping.get_item(key) {
        Err(error) if error.is_instance_of::<PyKeyError>(mapping.py()) => None,
        found => Some(found),
    }
}

pub fn as_dict<'py>(py: Python<'py>, values: &Values<'_, 'py>) -> PyResult<Bound<'py, PyDict>> {
    let dict = PyDict::new(py);
    values.iter().try_for_each(|(variable, value)| dict.set_item(&variable.key, value))?;
    Ok(dict)
}
