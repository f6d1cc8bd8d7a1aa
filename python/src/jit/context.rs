//! What the running code is, and what it has asked of NumPy.

#![expect(unsafe_code, reason = "asks for the caller's globals")]

use std::cell::RefCell;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use super::locked::Locked;
use crate::python_half::{self, Member};

/// The packages whose code gets real arrays. They keep what they are given, or hand it to compiled code that takes
/// nothing else. To their code a stand-in is a mere array-like, and whatever it does with one gives real arrays.
pub const LIBRARIES: [&str; 24] = [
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
    "mapfuse",
];

/// The package of a module that is part of one of the [`LIBRARIES`].
pub fn library_of(module: &str) -> Option<&str> {
    let package = module.split_once('.').map_or(module, |(package, _)| package);
    (LIBRARIES.contains(&package) && !module.starts_with("mapfuse._jit")).then_some(package)
}

/// Whether the Python code that is running belongs to a library. A function that `jit` has copied never does.
#[inline]
pub fn is_in_library(py: Python<'_>) -> bool {
    // SAFETY: Python gives null, or a dict that the running frame keeps alive.
    let globals = unsafe { Borrowed::from_ptr_or_opt(py, pyo3::ffi::PyEval_GetGlobals()) };
    let Some(globals) = globals.and_then(|globals| globals.cast_exact::<PyDict>().ok()) else { return false };
    let name = globals.get_item(intern!(py, "__name__")).ok().flatten();
    let name = name.as_ref().and_then(|name| name.cast::<PyString>().ok()?.to_str().ok());
    name.and_then(library_of).is_some()
}

/// Whether `np.errstate` asks for more than a warning, which only NumPy can give on the right line.
#[inline]
pub fn floats_need_numpy(py: Python<'_>) -> PyResult<bool> {
    /// The last state that was asked about, and the answer.
    static LAST: Locked<RefCell<Option<(Py<PyAny>, bool)>>> = Locked::new(RefCell::new(None));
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
