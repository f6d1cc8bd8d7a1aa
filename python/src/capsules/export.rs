//! Hands a result's buffers to any library that takes Arrow's capsules.

#![expect(unsafe_code, reason = "fills structs for a consumer, which calls back")]

use std::ffi::{CString, c_int, c_void};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use mapfuse::binding::ArrowResult;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::buffers::{Buffer, Owner};
use super::formats;
use super::structs::{Array, Schema};
use crate::errors::raise;

const NULLABLE: i64 = 2;

/// A column that Arrow's libraries take through `__arrow_c_array__`, without a copy.
#[pyclass(module = "mapfuse._core")]
pub struct ArrowColumn {
    format: CString,
    /// The name that its consumer gives it.
    #[pyo3(set)]
    name: String,
    /// A run has written all of it.
    result: ArrowResult<Buffer>,
}

impl ArrowColumn {
    /// The result must come from a run that has succeeded.
    pub fn new(result: ArrowResult<Buffer>) -> PyResult<Self> {
        let format = formats::spell(result.dtype, result.zone.as_deref());
        let format = format.ok_or_else(|| raise("DTypeError", format!("Arrow can't hold {}", result.dtype)))?;
        Ok(Self { format: CString::new(format)?, name: String::new(), result })
    }
}

/// What an exported array keeps alive.
struct Exported {
    buffers: [*const c_void; 2],
    owners: [Option<Owner>; 2],
    /// The next on the list of released arrays, once this one is on it.
    next: *mut Exported,
}

/// The arrays that consumers have released, and that wait for a thread with the interpreter's lock. The list takes no
/// lock itself, so a `fork` can't copy a held one.
static RELEASED: AtomicPtr<Exported> = AtomicPtr::new(std::ptr::null_mut());

#[pymethods]
impl ArrowColumn {
    fn __len__(&self) -> usize {
        self.result.length.unwrap_or(1)
    }

    /// Whether its one row stands for a single value, as a reduction of everything does.
    #[getter]
    fn is_scalar(&self) -> bool {
        self.result.length.is_none()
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
        let name = CString::new(self.name.as_str())?;
        let schema = Schema {
            format: self.format.clone().into_raw(),
            name: name.into_raw(),
            flags: NULLABLE,
            release: Some(release_schema),
            ..Schema::default()
        };

        let ArrowResult { values, validity, .. } = &self.result;
        // SAFETY: the run that made the result is over.
        let (elements, flags) = unsafe { (values.bytes(), validity.as_ref().map(|validity| validity.bytes())) };
        let null_count = flags.map_or(0, |flags| self.__len__() - ones(flags));
        let mut array = Array::default();
        (array.null_count, array.offset) = (null_count as i64, 0);
        let buffers = [flags.map_or(std::ptr::null(), <[u8]>::as_ptr).cast(), elements.as_ptr().cast()];
        let owners = [validity.as_ref(), Some(values)].map(|buffer| Some(buffer?.owner.clone()));
        let exported = Box::leak(Box::new(Exported { buffers, owners, next: std::ptr::null_mut() }));
        (array.length, array.n_buffers, array.buffers) = (self.__len__() as i64, 2, exported.buffers.as_ptr());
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
        drop(CString::from_raw((*schema).name.cast_mut()));
        (*schema).release = None;
    }
}

/// A consumer may release an array on any thread, with or without the interpreter's lock, and waiting for that lock
/// could deadlock. So buffers that Python owns are only put on a list here, and the interpreter is asked to come and drop them.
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
        if !(*buffers).owners.iter().any(|owner| matches!(owner, Some(Owner::Python(_)))) {
            return drop(Box::from_raw(buffers));
        }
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
