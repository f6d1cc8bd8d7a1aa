//! What the running code is, and what it has asked of NumPy.

#![expect(unsafe_code, reason = "asks for the caller's globals")]

use std::cell::RefCell;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::locked::Locked;
use crate::python_half::{self, Member};

/// The packages whose code gets real arrays. They keep what they are given, or hand it to compiled code that takes
/// nothing else. If a stand-in reaches their code all the same, whatever that does with it gives real arrays.
pub const LIBRARIES: [&str; 25] = [
    "numpy",
    "scipy",
    "pandas",
    "xarray",
    "dask",
    "polars",
    "pyarrow",
    "matplotlib",
    "sklearn",
    "skimage",
    "statsmodels",
    "astropy",
    "numba",
    "numexpr",
    "bottleneck",
    "jax",
    "torch",
    "tensorflow",
    "h5py",
    "netCDF4",
    "zarr",
    "PIL",
    "cv2",
    "json",
    "mapfuse",
];
/// The libraries whose objects' methods refuse a stand-in. A function that is given one of those gets none.
pub const STRICT_LIBRARIES: [&str; 2] = ["polars", "pyarrow"];
/// The modules that would keep a stand-in as it is if they took it for an array, and that convert anything else.
const KEEPING_MODULES: [&str; 2] = ["pandas.core.construction", "pandas.core.indexes"];

/// The package of a module that is part of one of the [`LIBRARIES`].
pub fn library_of(module: &str) -> Option<&str> {
    let package = module.split_once('.').map_or(module, |(package, _)| package);
    (LIBRARIES.contains(&package) && !module.starts_with("mapfuse._jit")).then_some(package)
}

/// Whether the Python code that is running belongs to a library.
#[inline]
pub fn is_in_library(py: Python<'_>) -> bool {
    running_module_is(py, |module| library_of(module).is_some())
}

/// Whether it would keep what it takes for an array.
pub fn is_keeping_arrays(py: Python<'_>) -> bool {
    running_module_is(py, |module| KEEPING_MODULES.iter().any(|keeping| module.starts_with(keeping)))
}

/// Whether the name of the running module passes a test. A function that `jit` has copied has none.
#[inline]
fn running_module_is(py: Python<'_>, test: impl Fn(&str) -> bool) -> bool {
    // SAFETY: Python gives null, or a dict that the running frame keeps alive.
    let globals = unsafe { Borrowed::from_ptr_or_opt(py, pyo3::ffi::PyEval_GetGlobals()) };
    let Some(globals) = globals.and_then(|globals| globals.cast_exact::<PyDict>().ok()) else { return false };
    let name = globals.get_item(intern!(py, "__name__")).ok().flatten();
    name.as_ref().and_then(|name| name.cast::<PyString>().ok()?.to_str().ok()).is_some_and(test)
}

/// Whether `np.errstate` asks for more than a warning, which only NumPy can give on the right line.
#[inline]
pub fn floats_need_numpy(py: Python<'_>) -> PyResult<bool> {
    /// A state, and the answer for it.
    type Answered = (Py<PyAny>, bool);
    static LAST: Locked<RefCell<Option<Answered>>> = Locked::new(RefCell::new(None));
    let state = python_half::call(py, Member::ErrorState, (py.None(),))?;
    if state.is_none() {
        return Ok(false);
    }
    if let Some((_, answer)) = LAST.get(py).borrow().as_ref().filter(|(last, _)| last.is(&state)) {
        return Ok(*answer);
    }
    let answer = python_half::call(py, Member::FloatsNeedNumpy, ())?.is_truthy()?;
    LAST.get(py).replace(Some((state.unbind(), answer)));
    Ok(answer)
}
