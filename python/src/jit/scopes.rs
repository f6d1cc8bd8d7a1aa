//! The lookups of a copied function's globals, and of the attributes of their modules. Each asks the real scope every
//! time. `mapfuse._jit.scopes` chooses the substitutes, and these only find those that are known.

use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFunction, PyString, PyTuple};
use pyo3::{PyTraverseError, PyVisit, intern};

use super::aliases::is_atom;

/// The substitutes for the names of one scope.
struct Substitutes {
    /// For each name, what it last stood for, and the substitute for that.
    known: Py<PyDict>,
    /// A function that gives the substitute for a name and its value.
    choose: Py<PyAny>,
}

impl Substitutes {
    #[inline]
    fn of<'py>(&self, name: &Bound<'py, PyString>, value: Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let py = name.py();
        if let Some(pair) = self.known.bind(py).get_item(name)? {
            let pair = pair.cast::<PyTuple>()?;
            let substitute = pair.get_item(1)?;
            if pair.get_borrowed_item(0)?.is(&value) && !is_outdated_copy(&substitute, &value)? {
                return Ok(substitute);
            }
        }
        if is_atom(&value) { Ok(value) } else { self.choose.bind(py).call1((name, value)) }
    }

    fn traverse(&self, visit: &PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.known)?;
        visit.call(&self.choose)
    }
}

/// A notebook that reloads a module gives its functions new code and new defaults.
fn is_outdated_copy(copy: &Bound<'_, PyAny>, original: &Bound<'_, PyAny>) -> PyResult<bool> {
    let py = copy.py();
    if !original.is_exact_instance_of::<PyFunction>() || !copy.is_exact_instance_of::<PyFunction>() {
        return Ok(false);
    }
    for name in [intern!(py, "__code__"), intern!(py, "__defaults__"), intern!(py, "__kwdefaults__")] {
        if !copy.getattr(name)?.is(original.getattr(name)?) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Finds a global or a builtin.
#[pyclass(frozen, module = "mapfuse._core")]
pub struct GlobalFinder {
    scopes: [Py<PyDict>; 2],
    substitutes: Substitutes,
}

#[pymethods]
impl GlobalFinder {
    #[new]
    fn new(globals: Py<PyDict>, builtins: Py<PyDict>, known: Py<PyDict>, choose: Py<PyAny>) -> Self {
        Self { scopes: [globals, builtins], substitutes: Substitutes { known, choose } }
    }

    fn find<'py>(&self, name: Bound<'py, PyString>) -> PyResult<Bound<'py, PyAny>> {
        for scope in &self.scopes {
            if let Some(value) = scope.bind(name.py()).get_item(&name)? {
                return self.substitutes.of(&name, value);
            }
        }
        Err(PyKeyError::new_err(name.unbind()))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.scopes.iter().try_for_each(|scope| visit.call(scope))?;
        self.substitutes.traverse(&visit)
    }
}

/// An object with a module's attributes, or their substitutes.
#[pyclass(frozen, module = "mapfuse._core")]
pub struct ModuleStandIn {
    module: Py<PyAny>,
    substitutes: Substitutes,
}

#[pymethods]
impl ModuleStandIn {
    #[new]
    fn new(module: Py<PyAny>, known: Py<PyDict>, choose: Py<PyAny>) -> Self {
        Self { module, substitutes: Substitutes { known, choose } }
    }

    fn __getattribute__<'py>(&self, name: Bound<'py, PyString>) -> PyResult<Bound<'py, PyAny>> {
        self.substitutes.of(&name, self.module.bind(name.py()).getattr(&name)?)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.module)?;
        self.substitutes.traverse(&visit)
    }
}
