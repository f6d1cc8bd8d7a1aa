//! What this half of the package takes from the Python half.

use pyo3::call::PyCallArgs;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

macro_rules! members {
    ($($member:ident = $module:literal $name:literal,)*) => {
        #[derive(Clone, Copy)]
        pub enum Member {
            $($member,)*
        }

        /// Each one's module and name, in the enum's order.
        const PLACES: &[(&str, &str)] = &[$(($module, $name)),*];
    };
}

// `AsFunction` is this half's own. `Program` reaches it by way of Python, since `function.rs` imports `Program`.
members! {
    AsMapping = "mapfuse._sources" "as_mapping",
    AsFunction = "mapfuse._core" "as_function",
    Call = "mapfuse._door" "call",
    Explain = "mapfuse._door" "explain",
    ArrayFunction = "mapfuse._jit.functions" "call_function",
    ArrayUfunc = "mapfuse._jit.ufuncs" "call_ufunc",
    AsArray = "numpy" "asarray",
    Attribute = "mapfuse._jit.methods" "attribute",
    CallSite = "mapfuse._jit.context" "call_site",
    ErrorState = "mapfuse._jit.context" "error_state",
    FloatsNeedNumpy = "mapfuse._jit.context" "floats_need_numpy",
    GetItem = "operator" "getitem",
    GetReferents = "gc" "get_referents",
    LookUp = "mapfuse._jit.subscripts" "look_up",
    Operators = "mapfuse._jit.formulas" "OPERATORS",
    Probe = "mapfuse._jit.formulas" "probe",
    RealContainer = "mapfuse._jit.containers" "real_container",
    SetItem = "mapfuse._jit.subscripts" "set_item",
    Ufuncs = "mapfuse._jit.formulas" "UFUNCS",
}

pub fn get(py: Python<'_>, member: Member) -> PyResult<&Bound<'_, PyAny>> {
    static KNOWN: [PyOnceLock<Py<PyAny>>; PLACES.len()] = [const { PyOnceLock::new() }; PLACES.len()];
    if let Some(known) = KNOWN[member as usize].get(py) {
        return Ok(known.bind(py));
    }
    // It is found before the cell is touched, which keeps the cell from being locked while Python runs.
    let (module, name) = PLACES[member as usize];
    _ = KNOWN[member as usize].set(py, py.import(module)?.getattr(name)?.unbind());
    get(py, member)
}

pub fn call<'py>(py: Python<'py>, function: Member, arguments: impl PyCallArgs<'py>) -> PyResult<Bound<'py, PyAny>> {
    get(py, function)?.call1(arguments)
}
