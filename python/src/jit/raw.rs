//! The fields of NumPy's arrays that say where they lie and who holds them.

#![expect(unsafe_code, reason = "the boundary with NumPy")]

use std::ops::Range;

use mapfuse::DType;
use numpy::npyffi::{self, NPY_ARRAY_OWNDATA, NPY_ARRAY_WRITEABLE, NPY_ORDER, PY_ARRAY_API};
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::arrays::{self, Array, fields};

/// The most axes of a program's input.
pub const MOST_AXES: usize = 32;

/// The dtype, if the array is one that steps are recorded on. Any other is left to NumPy: an empty one has warnings of
/// its own, and times overflow and compare in other ways.
#[inline]
pub fn recordable_dtype(array: &Array<'_>) -> Option<DType> {
    let described = array.dtype();
    let is_usual = described.is_native_byteorder() != Some(false) && array.ndim() <= MOST_AXES && !array.is_empty();
    arrays::number_dtype(&described).filter(|_| is_usual)
}

/// The addresses from its lowest byte to its highest.
pub fn extent(array: &Array<'_>) -> Range<usize> {
    let first = fields(array).data.addr();
    let mut extent = first..first.wrapping_add(array.dtype().itemsize());
    for (&length, &stride) in array.shape().iter().zip(array.strides()) {
        let reach = stride.unsigned_abs().wrapping_mul(length.saturating_sub(1));
        match stride < 0 {
            true => extent.start = extent.start.wrapping_sub(reach),
            false => extent.end = extent.end.wrapping_add(reach),
        }
    }
    extent
}

pub fn meet(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

/// The object that it is a view of.
pub fn base<'py>(array: &Array<'py>) -> Option<Bound<'py, PyAny>> {
    // SAFETY: the field is null, or an object that the array keeps alive.
    unsafe { Bound::from_borrowed_ptr_or_opt(array.py(), fields(array).base) }
}

pub fn references(object: &Bound<'_, PyAny>) -> isize {
    // SAFETY: the object is alive.
    unsafe { pyo3::ffi::Py_REFCNT(object.as_ptr()) }
}

/// Whether the caller's reference is the only way to its memory.
pub fn is_exclusive(array: &Array<'_>) -> bool {
    let owns = |array: &Array<'_>| fields(array).flags & NPY_ARRAY_OWNDATA != 0;
    // The view has one reference to its base, and this function the other.
    let is_sole_view = |base: Bound<'_, PyAny>| references(&base) == 2 && base.cast::<PyUntypedArray>().is_ok_and(owns);
    references(array) == 1 && base(array).map_or_else(|| owns(array), is_sole_view)
}

pub fn is_writeable(array: &Array<'_>) -> bool {
    fields(array).flags & NPY_ARRAY_WRITEABLE != 0
}

/// Only an array that was found writeable may be made so again.
pub fn set_writeable(array: &Array<'_>, is_writeable: bool) {
    let flags = fields(array).flags & !NPY_ARRAY_WRITEABLE | if is_writeable { NPY_ARRAY_WRITEABLE } else { 0 };
    // SAFETY: the array is alive, and this is what NumPy's `PyArray_ENABLEFLAGS` and `PyArray_CLEARFLAGS` do.
    unsafe { (*npyffi::_PyArray_GET_ITEM_DATA(array.as_array_ptr())).flags = flags };
}

/// A copy with the same order in memory.
pub fn copy<'py>(array: &Array<'py>) -> PyResult<Array<'py>> {
    // SAFETY: the array is alive, and NumPy gives a new one or null.
    unsafe {
        let copy = PY_ARRAY_API.PyArray_NewCopy(array.py(), array.as_array_ptr(), NPY_ORDER::NPY_KEEPORDER);
        Bound::from_owned_ptr_or_err(array.py(), copy).map(|copy| copy.cast_into_unchecked())
    }
}

/// The bytes of an array that lies in C's order without gaps.
///
/// # Safety
///
/// Nothing may write them while they are borrowed.
unsafe fn bytes<'a>(array: &'a Array<'_>) -> Option<&'a [u8]> {
    // SAFETY: such an array's extent holds just its elements, and the caller vouches for the rest.
    let bytes = || unsafe { std::slice::from_raw_parts(fields(array).data.cast(), extent(array).len()) };
    (array.is_c_contiguous() && !array.is_empty()).then(bytes)
}

/// Whether two masks are known to be equal.
pub fn are_equal(a: &Array<'_>, b: &Array<'_>) -> bool {
    // SAFETY: no Python code runs during the comparison.
    a.is(b) || a.shape() == b.shape() && unsafe { bytes(a).is_some() && bytes(a) == bytes(b) }
}
