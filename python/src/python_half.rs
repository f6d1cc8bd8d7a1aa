//! The functions of the package's Python half that this one calls.

use pyo3::call::PyCallArgs;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

#[derive(Clone, Copy)]
pub enum Function {
    AsMapping,
    Call,
    Explain,
}

/// Each one's module and name, in the enum's order.
const PLACES: [(&str, &str); 3] =
    [("mapfuse._sources", "as_mapping"), ("mapfuse._door", "call"), ("mapfuse._door", "explain")];

pub fn call<'py>(py: Python<'py>, function: Function, arguments: impl PyCallArgs<'py>) -> PyResult<Bound<'py, PyAny>> {
    static KNOWN: [PyOnceLock<Py<PyAny>>; PLACES.len()] = [const { PyOnceLock::new() }; PLACES.len()];
    if let Some(known) = KNOWN[function as usize].get(py) {
        return known.bind(py).call1(arguments);
    }
    // It is found before the cell is touched, which keeps the cell from being locked while Python runs.
    let (module, name) = PLACES[function as usize];
    let found = py.import(module)?.getattr(name)?;
    _ = KNOWN[function as usize].set(py, found.clone().unbind());
    found.call1(arguments)
}
