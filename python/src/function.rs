//! A program as a built-in function that takes its values by position.
//!
//! Python calls a built-in function with a bare list of its arguments, where any other object gets a new tuple and a
//! new dict. On short arrays those take as long as all the rest.

#![expect(unsafe_code, reason = "the interpreter calls it directly")]

use std::cell::RefCell;
use std::ffi::CString;
use std::panic::{AssertUnwindSafe, catch_unwind};

use pyo3::exceptions::{PySystemError, PyTypeError};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::call::{self, Inputs, OutputRules, Results};
use crate::errors::raise;
use crate::kept::KeptCall;
use crate::locked::Locked;
use crate::parsed::Variable;
use crate::program::{Program, out_keyword};
use crate::python_half::{self, Member};

/// The `__self__` of the function, which holds all that it needs.
#[pyclass(frozen, module = "mapfuse._core")]
pub struct Positional {
    program: Py<Program>,
    names: Vec<String>,
    /// For each variable that is given, in the program's order: its number, and its place among the arguments.
    places: Vec<(usize, usize)>,
    /// A run holds it borrowed, and any call from another thread meanwhile goes without.
    kept: Locked<RefCell<Kept>>,
    /// The method's definition, and the text that its name and doc point into.
    definition: Locked<(ffi::PyMethodDef, CString)>,
}

#[derive(Default)]
struct Kept {
    call: Option<KeptCall>,
    /// How many calls in a row it hasn't served.
    misses: usize,
}

/// What `Program.as_function` gives.
#[pyfunction]
pub fn as_function<'py>(program: &Bound<'py, Program>, names: Vec<String>) -> PyResult<Bound<'py, PyAny>> {
    Positional::function(&Bound::new(program.py(), Positional::new(program, names)?)?)
}

impl Positional {
    fn new(program: &Bound<'_, Program>, names: Vec<String>) -> PyResult<Self> {
        let variables = &program.get().parsed.variables;
        let mut places = Vec::new();
        for (place, name) in names.iter().enumerate() {
            let Some(number) = variables.iter().position(|variable| variable.name == *name) else {
                return Err(raise("UnknownNameError", format!("the text has no variable `{name}`")));
            };
            if names[..place].contains(name) {
                return Err(raise("Error", format!("`{name}` is listed twice")));
            }
            places.push((number, place));
        }
        if let Some(left_out) =
            variables.iter().find(|variable| !variable.is_optional && !names.contains(&variable.name))
        {
            return Err(raise("UnknownNameError", format!("the variable `{}` isn't listed", left_out.name)));
        }
        places.sort_unstable();

        let doc = documentation(&names, &program.get().parsed.text);
        let definition = ffi::PyMethodDef {
            // A built-in function is pickled as this attribute of its `__self__`.
            ml_name: c"function".as_ptr(),
            ml_meth: ffi::PyMethodDefPointer { PyCFunctionFastWithKeywords: entry },
            ml_flags: ffi::METH_FASTCALL | ffi::METH_KEYWORDS,
            ml_doc: doc.as_ptr(),
        };
        let program = program.clone().unbind();
        let definition = Locked::new((definition, doc));
        Ok(Self { program, names, places, kept: Locked::new(RefCell::default()), definition })
    }

    /// Runs plain arrays and numbers here, and hands anything else to Python to convert.
    #[inline]
    fn call<'py>(
        &self,
        py: Python<'py>,
        values: &[Bound<'py, PyAny>],
        out: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if values.len() != self.names.len() {
            let count = self.names.len();
            let names = self.names.join(", ");
            let given = values.len();
            return Err(PyTypeError::new_err(format!("the function takes {count} values ({names}), but got {given}")));
        }
        let program = self.program.get();
        let pairs = || self.places.iter().map(|&(number, place)| (&program.parsed.variables[number], &values[place]));
        let values = || self.places.iter().map(|&(_, place)| &values[place]);
        let mut results = Results::new();
        let rules = OutputRules::USUAL;
        if !program.parsed.makes_missing_values && call::targets(out, &mut results) {
            let mut kept = self.kept.get(py).try_borrow_mut().ok();
            if let Some(Kept { call: Some(call), misses }) = kept.as_deref_mut()
                && call.repeat(py, values(), &mut results).map_err(|failure| program.blame(failure))?
            {
                *misses = 0;
                return call::returned(py, &results);
            }
            let mut inputs = Inputs::new();
            if call::read(pairs(), &mut inputs)? {
                let returned = program.finish(py, call::run(py, &program.dispatcher, &inputs, &mut results, rules))?;
                // Keeping a call takes as long as a few, so a function whose arrays keep changing does so ever more seldom.
                if let Some(Kept { call, misses }) = kept.as_deref_mut() {
                    *misses += 1;
                    if (*misses + 1).is_power_of_two() && (call.is_none() || *misses > 1) {
                        *call = KeptCall::new(&program.dispatcher, values(), &inputs, &results, out.is_none());
                    }
                }
                return Ok(returned);
            }
        }
        let named = PyDict::new(py);
        pairs().try_for_each(|(Variable { key, .. }, value)| named.set_item(key, value))?;
        python_half::call(py, Member::Call, (&self.program, named, out, rules.order, rules.casting))
    }
}

#[pymethods]
impl Positional {
    #[getter]
    fn function<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        let py = this.py();
        let definition = std::ptr::from_ref(&this.get().definition.get(py).0).cast_mut();
        // SAFETY: the definition lies in the object, which never moves and which the function keeps alive. The
        // interpreter only reads it, and gives a new function or null.
        unsafe {
            Bound::from_owned_ptr_or_err(py, ffi::PyCFunction_NewEx(definition, this.as_ptr(), std::ptr::null_mut()))
        }
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        py.import("mapfuse._pickling")?.call_method1("reduce_function", (&self.program, &self.names))
    }
}

/// `inspect.signature` reads the first line, and SciPy counts a model's parameters with that. It takes only ASCII.
fn documentation(names: &[String], text: &str) -> CString {
    let is_plain =
        |name: &String| name != "out" && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let are_plain = names.iter().all(is_plain);
    let spelled = |(number, name): (usize, &String)| match are_plain {
        true => format!("{name}, "),
        false => format!("_{number}, "),
    };
    let parameters: String = (1..).zip(names).map(spelled).collect();
    let doc = format!("function($self, {parameters}/, *, out=None)\n--\n\n{text}");
    CString::new(doc.replace('\0', " ")).unwrap_or_default()
}

/// # Safety
///
/// Only the interpreter may call it, for a function that [`Positional::function`] made.
unsafe extern "C" fn entry(
    this: *mut ffi::PyObject,
    arguments: *const *mut ffi::PyObject,
    count: ffi::Py_ssize_t,
    keywords: *mut ffi::PyObject,
) -> *mut ffi::PyObject {
    Python::attach(|py| {
        // SAFETY: `this` is the `Positional`. The keywords are null or a tuple, whose values follow the other
        // arguments. All are alive until the call ends, and a `Bound` has the layout of a pointer.
        let (this, keywords, arguments) = unsafe {
            let keywords = Borrowed::from_ptr_or_opt(py, keywords).map(|names| names.cast_unchecked::<PyTuple>());
            let arguments: &[Bound<'_, PyAny>] = match count as usize + keywords.map_or(0, |names| names.len()) {
                0 => &[],
                all => std::slice::from_raw_parts(arguments.cast(), all),
            };
            (Borrowed::from_ptr(py, this).cast_unchecked::<Positional>(), keywords, arguments)
        };
        let (values, named) = arguments.split_at(count as usize);
        let call = || {
            for keyword in keywords.iter().flat_map(|names| names.iter_borrowed()) {
                if !keyword.is(out_keyword(py)) && keyword.ne(out_keyword(py))? {
                    return Err(PyTypeError::new_err(format!(
                        "`{}` is a keyword, and the only one is `out`",
                        *keyword
                    )));
                }
            }
            this.get().call(py, values, named.first().filter(|out| !out.is_none()))
        };
        let panicked = |_| Err(PySystemError::new_err("a bug in mapfuse: a call panicked"));
        catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(panicked).map_or_else(
            |error| {
                error.restore(py);
                std::ptr::null_mut()
            },
            Bound::into_ptr,
        )
    })
}
