//! Looks for other ways to an argument's memory, among the objects that the function can reach.

use std::rc::Rc;

use numpy::PyUntypedArray;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyFunction, PyInt, PyList, PyModule, PyString, PyTuple, PyType};

use super::stand_in::Name;
use super::trace::Trace;
use super::{compute, context, raw};
use crate::python_half::{self, Member};

/// The search from one object goes no deeper, and meets no more objects. A frame's values lie six levels down.
const DEPTH: usize = 8;
const MOST_OBJECTS: usize = 512;

/// Tells the current trace of an object that the function can reach.
#[pyfunction]
pub fn look_into(object: &Bound<'_, PyAny>) -> PyResult<()> {
    Trace::current().map_or(Ok(()), |trace| search(&trace, object))
}

/// Whether it is a plain value that holds no other object. A `bool` is an `int`.
pub fn is_atom(object: &Bound<'_, PyAny>) -> bool {
    object.is_instance_of::<PyFloat>()
        || object.is_none()
        || object.is_instance_of::<PyInt>()
        || object.is_instance_of::<PyString>()
}

/// Exposes each argument that shares memory with an array within `root`.
pub fn search(trace: &Rc<Trace>, root: &Bound<'_, PyAny>) -> PyResult<()> {
    let py = root.py();
    if is_atom(root) || trace.surroundings.borrow().contains_key(&root.as_ptr().addr()) {
        return Ok(());
    }
    trace.surroundings.borrow_mut().insert(root.as_ptr().addr(), root.clone().unbind());
    let mut level = vec![root.clone()];
    let mut budget = MOST_OBJECTS;
    for _ in 0..DEPTH {
        let mut holders = Vec::new();
        for object in level.into_iter().filter(|object| !is_atom(object)).take(budget) {
            budget -= 1;
            if let Ok(array) = object.cast::<PyUntypedArray>() {
                expose_arguments_under(trace, array)?;
            } else if may_hold_arrays(&object) {
                note_library(trace, &object);
                holders.push(object);
            }
        }
        if holders.is_empty() {
            break;
        }
        level = python_half::call(py, Member::GetReferents, PyTuple::new(py, holders)?)?.extract()?;
    }
    Ok(())
}

/// Modules, classes and functions lead to the whole program, and a long collection would take long to list.
fn may_hold_arrays(object: &Bound<'_, PyAny>) -> bool {
    let is_collection =
        object.is_instance_of::<PyList>() || object.is_instance_of::<PyDict>() || object.is_instance_of::<PyTuple>();
    match is_collection {
        true => object.len().is_ok_and(|length| length <= MOST_OBJECTS),
        false => {
            !(object.is_instance_of::<PyModule>()
                || object.is_instance_of::<PyType>()
                || object.is_instance_of::<PyFunction>()
                || Name::of(object).is_some())
        }
    }
}

/// Notes whether an object is of a library other than NumPy.
pub fn note_library(trace: &Trace, object: &Bound<'_, PyAny>) {
    let module = object.get_type().module();
    let library = module.as_ref().ok().and_then(|module| context::library_of(module.to_str().ok()?));
    if library.is_some_and(|library| library != "numpy") {
        trace.meets_libraries.set(true);
    }
    if library.is_some_and(|library| context::STRICT_LIBRARIES.contains(&library)) {
        trace.meets_strict_library.set(true);
    }
}

fn expose_arguments_under(trace: &Trace, array: &Bound<'_, PyUntypedArray>) -> PyResult<()> {
    for memory in trace.arguments_meeting(&raw::extent(array)) {
        compute::settle(array.py(), trace, &memory)?;
        memory.expose();
    }
    Ok(())
}
