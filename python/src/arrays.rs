//! NumPy's arrays as views, and new ones for results.

#![expect(unsafe_code, reason = "the boundary with NumPy")]

use std::fmt::Display;

use mapfuse::{DType, Scalar, View, ViewMut};
use numpy::npyffi::{self, NPY_ARRAY_WRITEABLE, NpyTypes, PY_ARRAY_API, PyArrayObject_fields};
use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyType;
use smallvec::SmallVec;

use crate::errors::raise;

pub type Array<'py> = Bound<'py, PyUntypedArray>;

/// The array, if `value` is one and of no subclass.
#[inline]
pub fn exact<'a, 'py>(value: &'a Bound<'py, PyAny>) -> Option<&'a Array<'py>> {
    // SAFETY: the object is alive, and is cast only once it is known to be an array.
    unsafe { (npyffi::PyArray_CheckExact(value.py(), value.as_ptr()) != 0).then(|| value.cast_unchecked()) }
}

#[inline(always)]
pub fn fields<'a>(array: &'a Array<'_>) -> &'a PyArrayObject_fields {
    // SAFETY: the array is alive. Each caller copies what it needs out at once.
    unsafe { &*npyffi::_PyArray_GET_ITEM_DATA(array.as_array_ptr()) }
}

/// The dtype, and whether its bytes are in the other order than this machine's.
#[inline(always)]
fn element(array: &Array<'_>, what: &dyn Display) -> PyResult<(DType, bool)> {
    described_element(&array.dtype(), what)
}

#[inline(always)]
fn described_element(described: &Bound<'_, PyArrayDescr>, what: &dyn Display) -> PyResult<(DType, bool)> {
    let is_swapped = described.is_native_byteorder() == Some(false);
    if let Some(dtype) = number_dtype(described) {
        return Ok((dtype, is_swapped));
    }
    let dtype = match (described.kind(), described.itemsize()) {
        (b'V', 2) if described.typeobj().name()? == "bfloat16" => DType::BF16,
        (b'M' | b'm', 8) => time_dtype(described, what)?,
        _ => {
            let takes = "mapfuse takes bools, integers, floats and complex numbers of up to 64 bits a part, dates and durations";
            return Err(raise("DTypeError", format!("`{what}` has dtype {described}, and {takes}")));
        }
    };
    Ok((dtype, is_swapped))
}

/// The dtype, if it is `bool` or one of NumPy's own numbers that mapfuse has.
#[inline(always)]
pub fn number_dtype(described: &Bound<'_, PyArrayDescr>) -> Option<DType> {
    Some(match (described.kind(), described.itemsize()) {
        (b'f', 8) => DType::F64,
        (b'f', 4) => DType::F32,
        (b'f', 2) => DType::F16,
        (b'b', 1) => DType::Bool,
        (b'i', size @ (1 | 2 | 4 | 8)) => [DType::I8, DType::I16, DType::I32, DType::I64][size.ilog2() as usize],
        (b'u', size @ (1 | 2 | 4 | 8)) => [DType::U8, DType::U16, DType::U32, DType::U64][size.ilog2() as usize],
        (b'c', 16) => DType::C128,
        (b'c', 8) => DType::C64,
        _ => return None,
    })
}

/// The classes of NumPy's usual scalars, commonest first. Asking NumPy for the dtype of one takes as long as a short call.
static SCALAR_TYPES: PyOnceLock<Vec<(Py<PyType>, DType)>> = PyOnceLock::new();

/// The value, if it is one of NumPy's scalars and of no subclass.
pub fn scalar(value: &Bound<'_, PyAny>, name: &str) -> PyResult<Option<Scalar>> {
    let py = value.py();
    let mut known = SCALAR_TYPES.get(py).into_iter().flatten();
    if let Some(&(_, dtype)) = known.find(|(class, _)| class.as_ptr() == value.get_type_ptr().cast()) {
        // SAFETY: the value of such a scalar follows the object's header, as NumPy's `PyArrayScalar_VAL` reads it.
        let bits = unsafe {
            let start = value.as_ptr().add(1);
            match dtype.size() {
                1 => start.cast::<u8>().read().into(),
                2 => start.cast::<u16>().read().into(),
                4 => start.cast::<u32>().read().into(),
                8 => start.cast::<u64>().read().into(),
                _ => start.cast::<u128>().read_unaligned(),
            }
        };
        return Ok(Some(Scalar::from_bits(dtype, bits)));
    }
    // SAFETY: the object is alive, and is asked for its descriptor only once it is known to be a scalar. NumPy gives a new
    // reference to that, or null.
    let described = unsafe {
        let generic = npyffi::get_type_object(py, NpyTypes::PyGenericArrType_Type);
        if pyo3::ffi::PyObject_TypeCheck(value.as_ptr(), generic) == 0 {
            return Ok(None);
        }
        let described = PY_ARRAY_API.PyArray_DescrFromScalar(py, value.as_ptr());
        Bound::from_owned_ptr_or_err(py, described.cast())?.cast_into_unchecked::<PyArrayDescr>()
    };
    if described.kind() == b'V' || !described.typeobj().is(value.get_type()) {
        return Ok(None);
    }
    let (dtype, _) = described_element(&described, &name)?;
    let mut bits = 0_u128;
    // SAFETY: a scalar of any of these dtypes is copied out as at most 16 bytes, in this machine's order.
    unsafe { PY_ARRAY_API.PyArray_ScalarAsCtype(py, value.as_ptr(), (&raw mut bits).cast()) };
    Ok(Some(Scalar::from_bits(dtype, bits)))
}

fn time_dtype(described: &Bound<'_, PyArrayDescr>, what: &dyn Display) -> PyResult<DType> {
    let code = described.getattr("str")?;
    DType::from_numpy_code(code.extract()?).ok_or_else(|| {
        raise("DTypeError", format!("`{what}` has dtype {described}, a multiple of a unit; cast it to a plain one"))
    })
}

#[inline(always)]
pub fn view<'a>(array: &'a Array<'_>, name: &str) -> PyResult<View<'a>> {
    view_as(array, element(array, &name)?)
}

/// An array of `u16` as the bf16 that it holds.
pub fn view_mut_of_halves<'a>(array: &'a Array<'_>) -> PyResult<ViewMut<'a>> {
    view_mut_as(array, halves(array)?)
}

fn halves(array: &Array<'_>) -> PyResult<(DType, bool)> {
    match element(array, &"a tensor")? {
        (DType::U16, is_swapped) => Ok((DType::BF16, is_swapped)),
        (dtype, _) => Err(raise("DTypeError", format!("{dtype} can't be read as bf16"))),
    }
}

/// The dtype must be one that [`element`] or [`halves`] gave for the array.
#[inline(always)]
fn view_as<'a>(array: &'a Array<'_>, (dtype, is_swapped): (DType, bool)) -> PyResult<View<'a>> {
    // SAFETY: NumPy keeps an array's elements valid while it is referenced, which it is for `'a`. As with a ufunc, it
    // is for the caller to keep other threads from writing them meanwhile.
    let view = unsafe { View::from_raw_parts(fields(array).data.cast(), dtype, array.shape(), array.strides()) };
    Ok(if is_swapped { view.byte_swapped() } else { view })
}

#[inline]
pub fn view_mut<'a>(array: &'a Array<'_>) -> PyResult<ViewMut<'a>> {
    view_mut_as(array, element(array, &"out")?)
}

#[inline]
fn view_mut_as<'a>(array: &'a Array<'_>, (dtype, is_swapped): (DType, bool)) -> PyResult<ViewMut<'a>> {
    let fields = fields(array);
    if fields.flags & NPY_ARRAY_WRITEABLE == 0 {
        return Err(raise("Error", "`out` is read-only".into()));
    }
    // SAFETY: as in `view`, and the array may be written.
    let view = unsafe { ViewMut::from_raw_parts(fields.data.cast(), dtype, array.shape(), array.strides()) };
    Ok(if is_swapped { view.byte_swapped() } else { view })
}

/// The first element, the shape and the strides of an array, if it has this very descriptor and allows what is done to it.
#[inline]
pub fn layout_if<'a>(
    array: &'a Array<'_>,
    descriptor: &Py<PyArrayDescr>,
    is_written: bool,
) -> Option<(*mut u8, &'a [usize], &'a [isize])> {
    let fields = fields(array);
    let suits = fields.descr.cast() == descriptor.as_ptr() && (!is_written || fields.flags & NPY_ARRAY_WRITEABLE != 0);
    suits.then(|| (fields.data.cast(), array.shape(), array.strides()))
}

#[inline]
pub fn descriptor(py: Python<'_>, dtype: DType) -> PyResult<Bound<'_, PyArrayDescr>> {
    static KNOWN: [PyOnceLock<Py<PyArrayDescr>>; DType::ALL.len()] = [const { PyOnceLock::new() }; DType::ALL.len()];
    let known = &KNOWN[DType::ALL.iter().position(|&other| other == dtype).unwrap_or_else(|| unreachable!("{dtype}"))];
    if let Some(described) = known.get(py) {
        return Ok(described.bind(py).clone());
    }
    // It is made before the cell is touched, which keeps the cell from being locked while Python runs.
    if dtype == DType::BF16 && py.import("ml_dtypes").is_err() {
        return Err(raise("DTypeError", "a bf16 result needs the package ml_dtypes".into()));
    }
    _ = known.set(py, PyArrayDescr::new(py, dtype.numpy_name())?.unbind());
    descriptor(py, dtype)
}

/// An array for output `number` that isn't filled. `strides`, if given, must leave no gaps.
#[inline]
pub fn empty<'py>(
    py: Python<'py>,
    number: usize,
    dtype: DType,
    shape: &[usize],
    strides: Option<&[isize]>,
    is_fortran: bool,
) -> PyResult<Array<'py>> {
    let mut lengths: SmallVec<[isize; 4]> = shape.iter().map(|&length| length as isize).collect();
    let described = descriptor(py, dtype)?;
    let strides = strides.map_or(std::ptr::null(), <[isize]>::as_ptr);
    // SAFETY: NumPy takes over the descriptor, only reads the lengths and strides, and allocates as many bytes as the
    // elements take, which is all that such strides reach. It returns a new array or null.
    let array = unsafe {
        let class = npyffi::get_type_object(py, NpyTypes::PyArray_Type);
        let null = std::ptr::null_mut();
        let rank = lengths.len() as i32;
        let flags = i32::from(is_fortran);
        let array = PY_ARRAY_API.PyArray_NewFromDescr(
            py,
            class,
            described.into_dtype_ptr(),
            rank,
            lengths.as_mut_ptr(),
            strides.cast_mut(),
            null,
            flags,
            null.cast(),
        );
        Bound::from_owned_ptr_or_err(py, array).map(|array| array.cast_into_unchecked())
    };
    array.map_err(|cause| raise("OutOfMemoryError", format!("output {number} is too large: {}", cause.value(py))))
}

/// Does all that PyO3 and the NumPy crate do on first use. They let go of the interpreter's lock meanwhile, so a child
/// that was forked just then would wait for them for ever.
pub fn prepare(py: Python<'_>) -> PyResult<()> {
    let mut scalar_types = Vec::new();
    for &dtype in DType::ALL.iter().filter(|&&dtype| dtype != DType::BF16 && dtype.time_unit().is_none()) {
        let array = empty(py, 1, dtype, &[], None, false)?;
        element(&array, &"an array")?;
        array.dtype().typeobj().name()?;
        scalar_types.push((array.dtype().typeobj().unbind(), dtype));
    }
    scalar_types.sort_by_key(|&(_, dtype)| ![DType::F64, DType::F32, DType::I64].contains(&dtype));
    _ = SCALAR_TYPES.set(py, scalar_types);
    py.detach(|| Python::attach(|_| Ok(())))
}
