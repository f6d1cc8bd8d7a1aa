//! Hands a result's buffers to any library that takes Arrow's capsules.

#![expect(unsafe_code, reason = "fills structs for a consumer, which calls back")]

use std::ffi::{CString, c_int, c_void};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use numpy::{PyArray1, PyArrayMethods};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::structs::{Array, Schema};

const NULLABLE: i64 = 2;

type Bytes = Py<PyArray1<u8>>;

/// A column that Arrow's libraries take through `__arrow_c_array__`, without a copy.
#[pyclass(frozen, module = "mapfuse._core")]
pub struct ArrowColumn {
    format: CString,
    length: usize,
    validity: Option<Bytes>,
    values: Bytes,
}

/// What an exported array keeps alive.
struct Exported {
    buffers: [*const c_void; 2],
    _arrays: (Option<Bytes>, Bytes),
    /// The next on the list of released arrays, once this one is on it.
    next: *mut Exported,
}

/// The arrays that consumers have released, and that wait for a thread with the interpreter's lock. The list takes no
/// lock itself, so a `fork` can't copy a held one.
static RELEASED: AtomicPtr<Exported> = AtomicPtr::new(std::ptr::null_mut());

#[pymethods]
impl ArrowColumn {
    /// The buffers must be large enough for the format and the length, and the spare bits of `validity` clear.
    #[new]
    fn new(format: CString, length: usize, validity: Option<Bytes>, values: Bytes) -> Self {
        Self { format, length, validity, values }
    }

    fn __len__(&self) -> usize {
        self.length
    }

    /// A producer may ignore the schema that is asked for.
    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<(Bound<'py, PyCapsule>, Bound<'py, PyCapsule>)> {
        drop(requested_schema);
        // The main thread, which takes the interpreter's pending calls, may be busy or blocked for long.
        drop_released(py);
        let schema = Schema {
            format: self.format.clone().into_raw(),
            name: c"".as_ptr(),
            flags: NULLABLE,
            release: Some(release_schema),
            ..Schema::default()
        };

        let mut array = Array::default();
        if let Some(validity) = &self.validity {
            array.null_count = (self.length - ones(validity.bind(py).readonly().as_slice()?)) as i64;
        }
        let address = |bytes: &Bytes| bytes.bind(py).data().cast_const().cast();
        let buffers = [self.validity.as_ref().map_or(std::ptr::null(), address), address(&self.values)];
        let arrays = (self.validity.as_ref().map(|bytes| bytes.clone_ref(py)), self.values.clone_ref(py));
        let exported = Box::leak(Box::new(Exported { buffers, _arrays: arrays, next: std::ptr::null_mut() }));
        (array.length, array.n_buffers, array.buffers) = (self.length as i64, 2, exported.buffers.as_ptr());
        array.private_data = std::ptr::from_mut(exported).cast();
        array.release = Some(release_array);
        Ok((
            PyCapsule::new_with_value(py, schema, c"arrow_schema")?,
            PyCapsule::new_with_value(py, array, c"arrow_array")?,
        ))
    }
}

fn ones(bytes: &[u8]) -> usize {
    let (words, rest) = bytes.as_chunks::<8>();
    let counts = words.iter().map(|&word| u64::from_ne_bytes(word).count_ones() as usize);
    counts.chain(rest.iter().map(|byte| byte.count_ones() as usize)).sum()
}

unsafe extern "C" fn release_schema(schema: *mut Schema) {
    // SAFETY: the consumer passes a live struct that was filled above, once.
    unsafe {
        drop(CString::from_raw((*schema).format.cast_mut()));
        (*schema).release = None;
    }
}

/// A consumer may release an array on any thread, with or without the interpreter's lock, and waiting for that lock
/// could deadlock. So the buffers are only put on a list here, and the interpreter is asked to come and drop them.
///
/// PyO3's own list won't do: it goes by a count of its own, which is still positive when a library that we called
/// has let go of the lock.
unsafe extern "C" fn release_array(array: *mut Array) {
    extern "C" fn when_convenient(_: *mut c_void) -> c_int {
        Python::try_attach(drop_released);
        0
    }
    // SAFETY: the consumer passes a live struct that was filled above, once, so nothing else points to its buffers.
    // Neither function of Python's needs the interpreter's lock.
    unsafe {
        let buffers = (*array).private_data.cast::<Exported>();
        (*array).release = None;
        let mut first = RELEASED.load(Relaxed);
        loop {
            (*buffers).next = first;
            match RELEASED.compare_exchange_weak(first, buffers, Release, Relaxed) {
                Ok(_) => break,
                Err(other) => first = other,
            }
        }
        if ffi::Py_IsInitialized() != 0 {
            ffi::Py_AddPendingCall(Some(when_convenient), std::ptr::null_mut());
        }
    }
}

/// Drops the buffers of every array that has been released.
fn drop_released(_: Python<'_>) {
    let mut next = RELEASED.swap(std::ptr::null_mut(), Acquire);
    while !next.is_null() {
        // SAFETY: each link is a leaked box, and the swap made the whole list this thread's own.
        next = unsafe { Box::from_raw(next) }.next;
    }
}
