//! The start and the end of a call under `jit`.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyTuple};
use rustc_hash::FxHasher;

use super::aliases::{self, is_atom};
use super::memory::Memory;
use super::stand_in::{ContainerStandIn, Name, StandIn};
use super::trace::{Entered, Trace};
use super::value::Value;
use super::{compute, cuts, raw};
use crate::arrays::{self, Array};
use crate::detached::is_main_thread;
use crate::locked::Locked;
use crate::program::Program;
use crate::python_half::{self, Member};

type Object<'py> = Bound<'py, PyAny>;

/// How deep within tuples an argument's arrays get stand-ins. A list or a dict must stay the caller's own object.
const DEPTH: usize = 3;

/// One call of a function under `jit`.
#[pyclass(frozen, module = "mapfuse._core")]
pub struct Session(Locked<Rc<Trace>>);

#[pymethods]
impl Session {
    /// Its programs get the options of the `model`. A step on fewer than `least_elements` is left to NumPy.
    #[new]
    fn new(model: &Program, least_elements: usize, reporter: Option<Py<PyAny>>) -> Self {
        Self(Locked::new(Trace::new(*model.dispatcher.options(), least_elements, reporter)))
    }

    /// A number that calls share if their arguments have the same types, and their arrays and integers roughly the same sizes.
    #[staticmethod]
    fn magnitudes(args: &Bound<'_, PyTuple>, kwargs: &Bound<'_, PyDict>) -> u64 {
        let mut hasher = FxHasher::default();
        args.iter().chain(kwargs.iter().map(|(_, own)| own)).for_each(|own| add_magnitude(&own, DEPTH, &mut hasher));
        hasher.finish()
    }

    /// Whether every step so far was too short to record.
    #[getter]
    fn is_short(&self, py: Python<'_>) -> bool {
        let trace = self.0.get(py);
        trace.most_elements.get() < trace.least_elements.get()
    }

    /// Whether some argument is a stand-in of a running call with the same options, whose tape can simply go on.
    #[staticmethod]
    fn is_nested(model: &Program, args: &Bound<'_, PyTuple>, kwargs: &Bound<'_, PyDict>) -> bool {
        let Some(current) = Trace::current().filter(|trace| trace.options == *model.dispatcher.options()) else {
            return false;
        };
        let is_its_own = |object: Object<'_>| match Name::of(&object) {
            Some(name) => Rc::ptr_eq(&name.trace, &current),
            None => object.is_instance_of::<ContainerStandIn>(),
        };
        args.iter().chain(kwargs.values()).any(is_its_own)
    }

    /// Calls the function on stand-ins, and computes all that outlives it. `reachable` holds what else it can reach.
    ///
    /// `for_other` is given the session and each argument that is no array or number, and gives it or its stand-in.
    fn run<'py>(
        this: &Bound<'py, Self>,
        function: &Object<'py>,
        args: &Bound<'py, PyTuple>,
        kwargs: &Bound<'py, PyDict>,
        for_other: &Object<'py>,
        reachable: Vec<Object<'py>>,
    ) -> PyResult<Object<'py>> {
        let py = this.py();
        let trace = this.get().0.get(this.py());
        let entered = Entered::new(Some(trace.clone()));
        let outcome =
            Arguments { session: this, for_other, known: Vec::new(), others: reachable }.call(function, args, kwargs);
        drop(entered);

        // The function's own names are gone, so what is still named is a result or has escaped.
        let computed = cuts::cut(py, trace);
        trace.is_over.set(true);
        trace.arguments.take().iter().for_each(|(_, memory)| memory.forget_arguments(py));
        let result = outcome?;
        computed?;
        Name::of(&result).map_or_else(|| Ok(result.clone()), |name| name.stored(py).map(|(object, _)| object))
    }

    /// The stand-in for an array within a labelled argument, or `None` if it can't have one.
    fn values_of_container<'py>(&self, array: &Array<'py>) -> PyResult<Option<Object<'py>>> {
        let trace = self.0.get(array.py());
        trace.meets_libraries.set(true);
        // The libraries take far longer over a step than recording it does, however short it is.
        trace.least_elements.set(0);
        argument(trace, array)
    }

    /// How many of its stand-ins are alive.
    #[getter]
    fn stand_ins(&self, py: Python<'_>) -> usize {
        self.0.get(py).stand_ins.get()
    }

    /// The objects that the function could reach beside its arrays. It forgets them.
    fn take_surroundings(&self, py: Python<'_>) -> Vec<Py<PyAny>> {
        self.0.get(py).surroundings.take().into_values().collect()
    }
}

fn add_magnitude(object: &Object<'_>, depth: usize, hasher: &mut FxHasher) {
    object.get_type_ptr().hash(hasher);
    if let Some(array) = arrays::exact(object) {
        (array.ndim(), array.len().leading_zeros()).hash(hasher);
    } else if object.is_exact_instance_of::<PyInt>() {
        object.extract::<i64>().ok().map(|number| number.unsigned_abs().leading_zeros()).hash(hasher);
    } else if let Some(tuple) = object.cast_exact::<PyTuple>().ok().filter(|_| depth > 0) {
        tuple.iter().for_each(|item| add_magnitude(&item, depth - 1, hasher));
    }
}

struct Arguments<'a, 'py> {
    session: &'a Bound<'py, Session>,
    for_other: &'a Object<'py>,
    /// Each argument that has a stand-in, so that one which is passed twice is the same object twice.
    known: Vec<(Object<'py>, Object<'py>)>,
    /// The objects that may hold other ways to the arguments.
    others: Vec<Object<'py>>,
}

impl<'py> Arguments<'_, 'py> {
    fn call(
        mut self,
        function: &Object<'py>,
        args: &Bound<'py, PyTuple>,
        kwargs: &Bound<'py, PyDict>,
    ) -> PyResult<Object<'py>> {
        let py = function.py();
        let own_args =
            PyTuple::new(py, args.iter().map(|own| self.convert(own, DEPTH)).collect::<PyResult<Vec<_>>>()?)?;
        let own_kwargs = PyDict::new(py);
        for (keyword, own) in kwargs {
            own_kwargs.set_item(keyword, self.convert(own, DEPTH)?)?;
        }
        let trace = self.session.get().0.get(py);
        self.others.iter().try_for_each(|other| aliases::search(trace, other))?;
        if trace.meets_strict_library.get() {
            trace.is_over.set(true);
            return function.call(args, Some(kwargs));
        }
        function.call(own_args, Some(&own_kwargs))
    }

    fn convert(&mut self, object: Object<'py>, depth: usize) -> PyResult<Object<'py>> {
        let py = object.py();
        if is_atom(&object) {
            return Ok(object);
        }
        if let Some((_, stand_in)) = self.known.iter().find(|(own, _)| own.is(&object)) {
            return Ok(stand_in.clone());
        }
        if let Some(name) = Name::of(&object) {
            return self.convert(name.exposed(py)?.0, depth);
        }
        if object.is_instance_of::<ContainerStandIn>() {
            return self.convert(python_half::call(py, Member::RealContainer, (object,))?, depth);
        }
        let stand_in = match (arrays::exact(&object), object.cast_exact::<PyTuple>()) {
            (Some(array), _) => argument(self.session.get().0.get(py), array)?,
            (_, Ok(tuple)) if depth > 0 => {
                let items = tuple.iter().map(|item| self.convert(item, depth - 1)).collect::<PyResult<Vec<_>>>()?;
                let is_unchanged = items.iter().zip(tuple).all(|(item, own)| item.is(&own));
                return if is_unchanged { Ok(object) } else { PyTuple::new(py, items).map(Bound::into_any) };
            }
            _ => Some(self.for_other.call1((self.session, &object))?).filter(|own| !own.is(&object)),
        };
        match &stand_in {
            Some(stand_in) => self.known.push((object.clone(), stand_in.clone())),
            None => self.others.push(object.clone()),
        }
        Ok(stand_in.unwrap_or(object))
    }
}

/// The stand-in for an array of the caller's. Arguments that overlap get one memory.
fn argument<'py>(trace: &Rc<Trace>, array: &Array<'py>) -> PyResult<Option<Object<'py>>> {
    let py = array.py();
    let Some(dtype) = raw::recordable_dtype(array).filter(|_| array.ndim() > 0) else { return Ok(None) };
    let extent = raw::extent(array);
    let shared = trace.arguments_meeting(&extent);
    let memory = shared.first().cloned().unwrap_or_else(Memory::new);
    // It may join two that were apart, and each is then another way to the other.
    if shared.iter().any(|other| !Rc::ptr_eq(other, &memory)) {
        for other in &shared {
            compute::settle(py, trace, other)?;
            other.expose();
        }
    }
    memory.add_argument(array.clone().unbind());
    // A pool's threads often work on slices of one array, and must go on cutting and writing theirs.
    if let Some(base) = raw::base(array).and_then(|base| base.cast_into::<PyUntypedArray>().ok())
        && is_main_thread(py)?
    {
        memory.add_argument(base.unbind());
    }
    trace.arguments.borrow_mut().push((extent, memory.clone()));
    StandIn::naming(py, trace, Value::of_array(array, dtype, memory)).map(Some)
}
