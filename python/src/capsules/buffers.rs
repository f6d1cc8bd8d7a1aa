//! Memory for results in Arrow's layout.

#![expect(unsafe_code, reason = "hands out the memory of Python's objects")]

use std::mem::MaybeUninit;
use std::sync::Arc;

use mapfuse::binding::Host;
use mapfuse::{DType, Input, Prepared, ViewMut, Warnings};
use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;

use crate::errors::{Failure, raise};
use crate::{arrays, detached};

/// From this size on, the system's allocator gives fresh pages, which take longer to touch than a loop takes to fill.
const LARGE: usize = 128 << 10;

/// Keeps a buffer's memory alive.
#[derive(Clone)]
pub enum Owner {
    /// Any thread may drop it at once.
    Own(Arc<Vec<MaybeUninit<u128>>>),
    /// The object may be dropped only with the interpreter's lock.
    Python(Arc<Py<PyAny>>),
}

pub struct Buffer {
    pub owner: Owner,
    address: usize,
    length: usize,
}

impl Buffer {
    /// # Safety
    ///
    /// All of it must have been written, and nothing may write it any more.
    pub unsafe fn bytes(&self) -> &[u8] {
        // SAFETY: the owner keeps so many bytes alive, and the caller vouches for them.
        unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(self.address), self.length) }
    }
}

pub struct PythonHost<'a, 'py> {
    pub py: Python<'py>,
    pub warnings: &'a Warnings,
}

// SAFETY: each buffer is a new vector or object of that size, which holds its memory in one place until it is dropped.
unsafe impl Host for PythonHost<'_, '_> {
    type Buffer = Buffer;
    type Error = Failure;

    /// pyarrow's pool keeps the memory of freed columns, so a large one comes from there if that is loaded.
    fn allocate(&mut self, length: usize) -> Result<(Buffer, *mut u8), Failure> {
        if length < LARGE {
            let mut words = vec![MaybeUninit::<u128>::uninit(); length.div_ceil(size_of::<u128>())];
            let start = words.as_mut_ptr().cast::<u8>();
            return Ok((Buffer { owner: Owner::Own(words.into()), address: start.expose_provenance(), length }, start));
        }
        let pyarrow = self.py.import("sys")?.getattr("modules")?.get_item("pyarrow").ok();
        let (owner, address) = match pyarrow.filter(|module| !module.is_none()) {
            Some(pyarrow) => {
                let too_large = |cause| raise("OutOfMemoryError", format!("an output is too large: {cause}"));
                let buffer = pyarrow.call_method1("allocate_buffer", (length,)).map_err(too_large)?;
                let address = buffer.getattr("address")?.extract()?;
                (buffer, address)
            }
            None => {
                let array = arrays::empty(self.py, 1, DType::U8, &[length], None, false)?;
                let address = array.cast::<PyArray1<u8>>().map_err(PyErr::from)?.data().expose_provenance();
                (array.into_any(), address)
            }
        };
        Ok((
            Buffer { owner: Owner::Python(owner.unbind().into()), address, length },
            std::ptr::with_exposed_provenance_mut(address),
        ))
    }

    fn measured(&mut self, call: Prepared, inputs: &[Input<'_>]) -> Result<Prepared, Failure> {
        detached::measured(self.py, call, inputs, &[])
    }

    fn run(&mut self, call: &Prepared, inputs: &[Input<'_>], outputs: &mut [ViewMut<'_>]) -> Result<(), Failure> {
        self.py.check_signals()?;
        detached::run(self.py, call, inputs, outputs, true, self.warnings)
    }
}
