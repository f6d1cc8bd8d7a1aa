//! The operators and protocols of a stand-in that must be quick, or must know who calls them. `mapfuse._jit.methods`
//! adds the rest.

#![expect(unsafe_code, reason = "passes the buffer protocol on to an array")]

use std::ffi::c_int;

use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::basic::CompareOp;
use pyo3::exceptions::{PyAttributeError, PyTypeError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyInt, PyString, PyTuple};
use pyo3::{IntoPyObjectExt, PyTypeInfo, ffi};
use smallvec::SmallVec;

use super::aliases::is_atom;
use super::context::{is_in_library, is_keeping_arrays};
use super::fallback::{Effect, Fallback};
use super::formula::Formula;
use super::raw;
use super::stand_in::{ArrayStandIn, ContainerStandIn, Name, StandIn, Symbolic};
use super::verdicts::{Reason, Refusal};
use crate::arrays;
use crate::python_half::{self, Member};

type Object<'py> = Bound<'py, PyAny>;

/// The formula of an operator, by its name in the module `operator`.
macro_rules! formula {
    ($py:expr, $name:literal) => {{
        static KNOWN: PyOnceLock<Py<Formula>> = PyOnceLock::new();
        if KNOWN.get($py).is_none() {
            _ = KNOWN.set($py, python_half::get($py, Member::Operators)?.get_item($name)?.cast_into()?.unbind());
        }
        KNOWN.get($py).unwrap_or_else(|| unreachable!("it has been set")).get()
    }};
}

/// Records an operator or a ufunc, or else has the real one do it.
#[inline]
fn operate<'py>(formula: &Formula, operands: &[Object<'py>]) -> PyResult<Object<'py>> {
    let py = operands[0].py();
    let goes_on_lazily = !is_in_library(py);
    let reason = match goes_on_lazily.then(|| formula.apply(py, operands)) {
        Some(Err(Refusal::Unfused(reason))) => reason,
        Some(outcome) => return Ok(outcome?),
        None => Reason::NO_LOSS,
    };
    if operands
        .iter()
        .any(|operand| operand.is_instance_of::<ContainerStandIn>() || operand.is_instance_of::<Symbolic>())
    {
        return Ok(py.NotImplemented().into_bound(py));
    }
    let fallback =
        Fallback { function: &formula.real(py), effect: Effect::Reads, reason: reason.as_str(), goes_on_lazily };
    fallback.call(&PyTuple::new(py, operands)?, None)
}

/// The class of what a stand-in stands for.
fn numpys_class<'py>(stand_in: &Bound<'py, StandIn>) -> PyResult<Object<'py>> {
    let py = stand_in.py();
    let value = Name::of_stand_in(stand_in).value();
    match value.layout.shape.is_empty() {
        true => arrays::descriptor(py, value.layout.dtype)?.getattr("type"),
        false => Ok(PyUntypedArray::type_object(py).into_any()),
    }
}

#[pymethods]
impl StandIn {
    fn __add__<'py>(this: Bound<'py, Self>, other: Object<'py>) -> PyResult<Object<'py>> {
        operate(formula!(this.py(), "add"), &[this.into_any(), other])
    }

    fn __radd__<'py>(this: Bound<'py, Self>, other: Object<'py>) -> PyResult<Object<'py>> {
        operate(formula!(this.py(), "add"), &[other, this.into_any()])
    }

    fn __sub__<'py>(this: Bound<'py, Self>, other: Object<'py>) -> PyResult<Object<'py>> {
        operate(formula!(this.py(), "sub"), &[this.into_any(), other])
    }

    fn __rsub__<'py>(this: Bound<'py, Self>, other: Object<'py>) -> PyResult<Object<'py>> {
        operate(formula!(this.py(), "sub"), &[other, this.into_any()])
    }

    fn __mul__<'py>(this: Bound<'py, Self>, other: Object<'py>) -> PyResult<Object<'py>> {
        operate(formula!(this.py(), "mul"), &[this.into_any(), other])
    }

    fn __rmul__<'py>(this: Bound<'py, Self>, other: Object<'py>) -> PyResult<Object<'py>> {
        operate(formula!(this.py(), "mul"), &[other, this.into_any()])
    }

    fn __truediv__<'py>(this: Bound<'py, Self>, other: Object<'py>) -> PyResult<Object<'py>> {
        operate(formula!(this.py(), "truediv"), &[this.into_any(), other])
    }

    fn __rtruediv__<'py>(this: Bound<'py, Self>, other: Object<'py>) -> PyResult<Object<'py>> {
        operate(formula!(this.py(), "truediv"), &[other, this.into_any()])
    }

    fn __floordiv__<'py>(this: Bound<'py, Self>, other: Object<'py>) -> PyResult<Object<'py>> {
        operate(formula!(this.py(), "floordiv"), &[this.into_any(), other])
    }

    fn __rfloordiv__<'py>(this: Bound<'py, Self>, other: Object<'py>) -> PyResult<Object<'py>> {
        operate(formula!(this.py(), "floordiv"), &[other, this.into_any()])
    }

    fn __mod__<'py>(this: Bound<'py, Self>, other: Object<'py>) -> PyResult<Object<'py>> {
        operate(formula!(this.py(), "mod"), &[this.into_any(), other])
    }

    fn __rmod__<'py>(this: Bound<'py, Self>, other: Object<'py>) -> PyResult<Object<'py>> {
        operate(formula!(this.py(), "mod"), &[other, this.into_any()])
    }

    fn __and__<'py>(this: Bound<'py, Self>, other: Object<'py>) -> PyResult<Object<'py>> {
        operate(formula!(this.py(), "and_"), &[this.into_any(), other])
    }

    fn __rand__<'py>(this: Bound<'py, Self>, other: Object<'py>) -> PyResult<Object<'py>> {
        operate(formula!(this.py(), "and_"), &[other, this.into_any()])
    }

    fn __or__<'py>(this: Bound<'py, Self>, other: Object<'py>) -> PyResult<Object<'py>> {
        operate(formula!(this.py(), "or_"), &[this.into_any(), other])
    }

    fn __ror__<'py>(this: Bound<'py, Self>, other: Object<'py>) -> PyResult<Object<'py>> {
        operate(formula!(this.py(), "or_"), &[other, this.into_any()])
    }

    fn __xor__<'py>(this: Bound<'py, Self>, other: Object<'py>) -> PyResult<Object<'py>> {
        operate(formula!(this.py(), "xor"), &[this.into_any(), other])
    }

    fn __rxor__<'py>(this: Bound<'py, Self>, other: Object<'py>) -> PyResult<Object<'py>> {
        operate(formula!(this.py(), "xor"), &[other, this.into_any()])
    }

    fn __lshift__<'py>(this: Bound<'py, Self>, other: Object<'py>) -> PyResult<Object<'py>> {
        operate(formula!(this.py(), "lshift"), &[this.into_any(), other])
    }

    fn __rlshift__<'py>(this: Bound<'py, Self>, other: Object<'py>) -> PyResult<Object<'py>> {
        operate(formula!(this.py(), "lshift"), &[other, this.into_any()])
    }

    fn __rshift__<'py>(this: Bound<'py, Self>, other: Object<'py>) -> PyResult<Object<'py>> {
        operate(formula!(this.py(), "rshift"), &[this.into_any(), other])
    }

    fn __rrshift__<'py>(this: Bound<'py, Self>, other: Object<'py>) -> PyResult<Object<'py>> {
        operate(formula!(this.py(), "rshift"), &[other, this.into_any()])
    }

    fn __neg__(this: Bound<'_, Self>) -> PyResult<Object<'_>> {
        operate(formula!(this.py(), "neg"), &[this.into_any()])
    }

    fn __pos__(this: Bound<'_, Self>) -> PyResult<Object<'_>> {
        operate(formula!(this.py(), "pos"), &[this.into_any()])
    }

    fn __abs__(this: Bound<'_, Self>) -> PyResult<Object<'_>> {
        operate(formula!(this.py(), "abs"), &[this.into_any()])
    }

    fn __invert__(this: Bound<'_, Self>) -> PyResult<Object<'_>> {
        operate(formula!(this.py(), "invert"), &[this.into_any()])
    }

    fn __pow__<'py>(this: Bound<'py, Self>, other: Object<'py>, modulus: Object<'py>) -> PyResult<Object<'py>> {
        if !modulus.is_none() {
            return Ok(this.py().NotImplemented().into_bound(this.py()));
        }
        operate(formula!(this.py(), "pow"), &[this.into_any(), other])
    }

    fn __rpow__<'py>(this: Bound<'py, Self>, other: Object<'py>, modulus: Object<'py>) -> PyResult<Object<'py>> {
        if !modulus.is_none() {
            return Ok(this.py().NotImplemented().into_bound(this.py()));
        }
        operate(formula!(this.py(), "pow"), &[other, this.into_any()])
    }

    fn __richcmp__<'py>(this: Bound<'py, Self>, other: Object<'py>, op: CompareOp) -> PyResult<Object<'py>> {
        let py = this.py();
        let formula = match op {
            CompareOp::Lt => formula!(py, "lt"),
            CompareOp::Le => formula!(py, "le"),
            CompareOp::Eq => formula!(py, "eq"),
            CompareOp::Ne => formula!(py, "ne"),
            CompareOp::Gt => formula!(py, "gt"),
            CompareOp::Ge => formula!(py, "ge"),
        };
        operate(formula, &[this.into_any(), other])
    }

    #[pyo3(signature = (ufunc, method, *inputs, **kwargs))]
    fn __array_ufunc__<'py>(
        &self,
        ufunc: Object<'py>,
        method: Bound<'py, PyString>,
        inputs: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Object<'py>> {
        let py = ufunc.py();
        if is_in_library(py) {
            let function = &ufunc.getattr(method)?;
            let reason = "a library calls it";
            return Fallback { function, effect: Effect::Writes, reason, goes_on_lazily: false }.call(inputs, kwargs);
        }
        if kwargs.is_none_or(|kwargs| kwargs.is_empty())
            && method == "__call__"
            && let Ok(formula) = python_half::get(py, Member::Ufuncs)?.get_item(&ufunc)?.cast::<Formula>()
        {
            return operate(formula.get(), &inputs.iter().collect::<SmallVec<[_; 3]>>());
        }
        python_half::call(py, Member::ArrayUfunc, (ufunc, method, inputs, kwargs))
    }

    fn __array_function__<'py>(
        &self,
        function: Object<'py>,
        types: Object<'py>,
        args: Bound<'py, PyTuple>,
        kwargs: Bound<'py, PyDict>,
    ) -> PyResult<Object<'py>> {
        let is_in_library = is_in_library(function.py());
        python_half::call(function.py(), Member::ArrayFunction, (function, types, args, kwargs, is_in_library))
    }

    /// PyO3 asks this after any `AttributeError`, and would else raise one without NumPy's words.
    fn __getattr__(this: &Bound<'_, Self>, attribute: &str) -> PyResult<()> {
        let class = numpys_class(this)?.getattr("__name__")?;
        Err(PyAttributeError::new_err(format!("'numpy.{class}' object has no attribute '{attribute}'")))
    }

    fn __getattribute__<'py>(this: &Bound<'py, Self>, attribute: Bound<'py, PyString>) -> PyResult<Object<'py>> {
        let (py, name) = (this.py(), Name::of_stand_in(this));
        let value = name.value();
        let layout = &value.layout;
        match attribute.to_str()? {
            "shape" | "ndim" | "size" | "dtype" if let Some(object) = value.object(py) => object.getattr(attribute),
            "shape" => PyTuple::new(py, &layout.shape)?.into_bound_py_any(py),
            "ndim" => layout.shape.len().into_bound_py_any(py),
            "size" => layout.elements().into_bound_py_any(py),
            "dtype" => arrays::descriptor(py, layout.dtype)?.into_bound_py_any(py),
            "__class__" if is_keeping_arrays(py) && !layout.shape.is_empty() => this.get_type().into_bound_py_any(py),
            "__class__" => numpys_class(this),
            // A library must not take it for another library's array.
            "__array_ufunc__" | "__array_function__" | "__array_namespace__" if is_in_library(py) => {
                Err(PyAttributeError::new_err(attribute.unbind()))
            }
            // What it lacks is no reason to compute it.
            _ if !numpys_class(this)?.hasattr(&attribute)? => Err(PyAttributeError::new_err(attribute.unbind())),
            _ if is_in_library(py) || name.trace.is_over.get() => name.exposed(py)?.0.getattr(attribute),
            _ => python_half::call(py, Member::Attribute, (this, attribute)),
        }
    }
}

/// The array of one axis that a stand-in has stored, if `key` is a plain index into it.
#[inline]
fn row_indexed_by<'py>(name: &Name, key: &Object<'py>) -> Option<Object<'py>> {
    let object = key.is_exact_instance_of::<PyInt>().then(|| name.value().object(key.py()))??;
    (arrays::exact(&object)?.ndim() == 1).then_some(object)
}

#[pymethods]
impl ArrayStandIn {
    fn __len__(this: &Bound<'_, Self>) -> PyResult<usize> {
        let value = Name::of_stand_in(this.as_super()).value();
        match value.object(this.py()) {
            Some(array) => array.len(),
            None => value.layout.shape.first().copied().ok_or_else(|| PyTypeError::new_err("len() of unsized object")),
        }
    }

    fn __getitem__<'py>(this: Bound<'py, Self>, key: Object<'py>) -> PyResult<Object<'py>> {
        let py = this.py();
        if let Some(row) = row_indexed_by(Name::of_stand_in(this.as_super()), &key) {
            return row.get_item(key);
        }
        let goes_on_lazily = !is_in_library(py);
        let has_arrays = |key: &Object<'_>| key.is_instance_of::<ArrayStandIn>() || arrays::exact(key).is_some();
        if goes_on_lazily
            && (has_arrays(&key)
                || key.cast_exact::<PyTuple>().is_ok_and(|own| own.iter().any(|item| has_arrays(&item))))
        {
            return python_half::call(py, Member::LookUp, (this, key));
        }
        let function = python_half::get(py, Member::GetItem)?;
        Fallback { function, effect: Effect::Reads, reason: "", goes_on_lazily }
            .call(&(this, key).into_pyobject(py)?, None)
    }

    fn __setitem__<'py>(this: Bound<'py, Self>, key: Object<'py>, value: Object<'py>) -> PyResult<()> {
        let name = Name::of_stand_in(this.as_super());
        let is_free = is_atom(&value) && name.value().memory().is_some_and(|memory| !memory.is_read());
        match row_indexed_by(name, &key).filter(|row| is_free && arrays::exact(row).is_some_and(raw::is_writeable)) {
            Some(row) => row.set_item(key, value),
            None => python_half::call(this.py(), Member::SetItem, (&this, key, value)).map(drop),
        }
    }

    /// NumPy converts a stand-in through this too. Its memory is exposed for as long as the buffer lives.
    unsafe fn __getbuffer__(this: Bound<'_, Self>, view: *mut ffi::Py_buffer, flags: c_int) -> PyResult<()> {
        let py = this.py();
        let (object, memory) = Name::of_stand_in(this.as_super()).exposed(py)?;
        memory.lift_holds(py, true);
        // SAFETY: Python gives room for a view. The stand-in keeps the array alive from now on, and NumPy frees nothing
        // when a buffer is released, so the view may hold the one in place of the other.
        let has_failed = unsafe {
            let has_failed = ffi::PyObject_GetBuffer(object.as_ptr(), view, flags) != 0;
            if !has_failed {
                ffi::Py_DECREF(std::mem::replace(&mut (*view).obj, this.into_ptr()));
            }
            has_failed
        };
        memory.lift_holds(py, false);
        if has_failed {
            memory.withdraw();
            return Err(PyErr::fetch(py));
        }
        Ok(())
    }

    unsafe fn __releasebuffer__(this: Bound<'_, Self>, _view: *mut ffi::Py_buffer) {
        Name::of_stand_in(this.as_super()).value().memory().inspect(|memory| memory.withdraw());
    }
}
