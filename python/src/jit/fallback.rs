//! A call that gets real arrays in place of stand-ins. The function goes on lazily from what it returns.

use std::rc::Rc;

use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};
use smallvec::SmallVec;

use super::memory::Memory;
use super::stand_in::{ContainerStandIn, Name, StandIn};
use super::trace::{Entered, Trace, Values};
use super::value::{Layout, Value};
use super::{aliases, compute, cuts, raw};
use crate::arrays;
use crate::python_half::{self, Member};

/// How deep within lists, tuples and dicts a stand-in is looked for. One that lies deeper converts itself.
const DEPTH: usize = 4;
/// A new array with fewer elements stays a plain one. It is most likely a table, or is used an element at a time.
const LEAST_ELEMENTS: usize = 32;

/// What a callee may do with its arguments.
#[pyclass(frozen, eq, from_py_object, rename_all = "UPPERCASE", module = "mapfuse._core")]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// The function only reads its arguments' elements, or makes views.
    Reads,
    /// The function may write its arguments' elements.
    Writes,
    /// The function isn't NumPy's, and may also change the lists and dicts that hold its arguments.
    Any,
}

pub struct Fallback<'a, 'py> {
    pub function: &'a Bound<'py, PyAny>,
    pub effect: Effect,
    /// Why it isn't fused, for `explain`. It is empty if that is no loss.
    pub reason: &'a str,
    /// Whether the caller may get stand-ins back.
    pub goes_on_lazily: bool,
}

/// A stand-in whose array the callee gets.
struct Loan<'py> {
    stand_in: Bound<'py, StandIn>,
    object: Bound<'py, PyAny>,
    memory: Rc<Memory>,
    /// What the array is a view of.
    base: Option<Bound<'py, PyAny>>,
    /// How many references to the two are accounted for. With more, the callee has kept one.
    references: isize,
}

impl Loan<'_> {
    fn count_references(&self) -> isize {
        raw::references(&self.object) + self.base.as_ref().map_or(0, raw::references)
    }
}

impl<'py> Fallback<'_, 'py> {
    pub fn call(&self, args: &Bound<'py, PyTuple>, kwargs: Option<&Bound<'py, PyDict>>) -> PyResult<Bound<'py, PyAny>> {
        let py = args.py();
        let mut found = Found::default();
        found.add(args, DEPTH);
        kwargs.inspect(|kwargs| found.add(kwargs, DEPTH));
        let open = found.stand_ins.iter().map(|own| &Name::of_stand_in(own).trace).find(|trace| !trace.is_over.get());
        let trace = open.cloned().or_else(Trace::current);
        let mut loans = self.lend(py, trace.as_deref(), &found)?;

        let result = self.call_with_real_arrays(&loans, found.is_empty(), args, kwargs);
        if self.effect != Effect::Reads {
            loans.iter().try_for_each(follow_changes_of_shape)?;
        }
        if let (Effect::Any, Some(trace), Ok(result)) = (self.effect, &trace, &result) {
            aliases::note_library(trace, result);
        }
        let result = match trace.filter(|_| self.goes_on_lazily) {
            Some(trace) => result.and_then(|result| with_stand_ins(&trace, result, &mut loans, true)),
            None => result,
        };
        for loan in loans.iter().filter(|loan| loan.count_references() > loan.references) {
            Name::of_stand_in(&loan.stand_in).exposed(py)?;
        }
        result
    }

    /// Computes what the callee reads, and what it could spoil.
    fn lend(&self, py: Python<'py>, trace: Option<&Trace>, found: &Found<'py>) -> PyResult<SmallVec<[Loan<'py>; 2]>> {
        if let Some(trace) = trace {
            let names = found.stand_ins.iter().map(Name::of_stand_in).filter(|name| std::ptr::eq(&*name.trace, trace));
            let pending: Values = names.map(Name::value).filter(|value| value.is_pending()).collect();
            compute::store(py, trace, &pending)?;
            if self.effect != Effect::Reads || !self.reason.is_empty() {
                cuts::cut_if_heavy(py, trace)?;
            }
        }
        let mut loans = SmallVec::<[Loan<'py>; 2]>::new();
        for stand_in in &found.stand_ins {
            let name = Name::of_stand_in(stand_in);
            let (object, memory) = name.stored(py)?;
            let Some(base) = arrays::exact(&object).map(raw::base) else { continue };
            if self.effect != Effect::Reads {
                compute::settle(py, &name.trace, &memory)?;
            }
            loans.push(Loan { stand_in: stand_in.clone(), object, memory, base, references: 0 });
        }
        let reporter = trace.and_then(|trace| trace.reporter.as_ref());
        if let Some(reporter) = reporter.filter(|_| !self.reason.is_empty() && !found.is_empty()) {
            reporter.call_method1(py, "fallback", (self.function, self.reason))?;
        }
        // Steps that have become dead hold references too.
        trace.filter(|_| self.effect != Effect::Reads).inspect(|trace| trace.prune());
        loans.iter_mut().for_each(|loan| loan.references = loan.count_references());
        Ok(loans)
    }

    fn call_with_real_arrays(
        &self,
        loans: &[Loan<'py>],
        are_real: bool,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = args.py();
        // What the callee calls back makes plain arrays.
        let _suspended = (self.effect != Effect::Reads).then(|| Entered::new(None));
        if are_real {
            return self.function.call(args, kwargs);
        }
        let real = |object: &Bound<'py, PyAny>| with_real_arrays(object, self.effect == Effect::Any, DEPTH);
        let args = real(args)?;
        let kwargs = kwargs.map(|kwargs| real(kwargs)).transpose()?;
        let args = args.cast::<PyTuple>()?;
        let kwargs = kwargs.as_ref().map(|own| own.cast::<PyDict>()).transpose()?;
        for Loan { memory, .. } in loans {
            memory.lift_holds(py, true);
            if self.effect != Effect::Reads {
                memory.expose();
            }
        }
        let result = self.function.call(args, kwargs);
        for Loan { memory, .. } in loans {
            memory.lift_holds(py, false);
            if self.effect != Effect::Reads {
                memory.withdraw();
            }
        }
        result
    }
}

/// The stand-ins among a call's arguments.
#[derive(Default)]
struct Found<'py> {
    stand_ins: SmallVec<[Bound<'py, StandIn>; 2]>,
    has_containers: bool,
}

impl<'py> Found<'py> {
    fn is_empty(&self) -> bool {
        self.stand_ins.is_empty() && !self.has_containers
    }

    fn add(&mut self, object: &Bound<'py, PyAny>, depth: usize) {
        if let Ok(stand_in) = object.cast::<StandIn>() {
            self.stand_ins.push(stand_in.clone());
        } else if depth == 0 || aliases::is_atom(object) {
        } else if let Ok(tuple) = object.cast_exact::<PyTuple>() {
            tuple.iter_borrowed().for_each(|item| self.add(&item, depth - 1));
        } else if let Ok(list) = object.cast_exact::<PyList>() {
            list.iter().for_each(|item| self.add(&item, depth - 1));
        } else if let Ok(dict) = object.cast_exact::<PyDict>() {
            dict.iter().for_each(|(_, item)| self.add(&item, depth - 1));
        } else {
            self.has_containers |= object.is_instance_of::<ContainerStandIn>();
        }
    }
}

/// The object with each stand-in replaced. A list or a dict that holds one is changed `in_place`, or else copied.
fn with_real_arrays<'py>(object: &Bound<'py, PyAny>, in_place: bool, depth: usize) -> PyResult<Bound<'py, PyAny>> {
    let py = object.py();
    if let Some(name) = Name::of(object) {
        return name.stored(py).map(|(real, _)| real);
    }
    let mut found = Found::default();
    found.add(object, depth);
    let real = |item: Bound<'py, PyAny>| with_real_arrays(&item, in_place, depth - 1);
    if found.is_empty() {
        Ok(object.clone())
    } else if let Ok(tuple) = object.cast_exact::<PyTuple>() {
        Ok(PyTuple::new(py, tuple.iter().map(real).collect::<PyResult<SmallVec<[_; 4]>>>()?)?.into_any())
    } else if let Ok(list) = object.cast_exact::<PyList>() {
        let own = if in_place { list.clone() } else { list.get_slice(0, list.len()) };
        own.iter().enumerate().try_for_each(|(index, item)| own.set_item(index, real(item)?))?;
        Ok(own.into_any())
    } else if let Ok(dict) = object.cast_exact::<PyDict>() {
        // The dict of the keywords themselves is always copied.
        let own = if in_place && depth < DEPTH { dict.clone() } else { dict.copy()? };
        dict.copy()?.iter().try_for_each(|(key, item)| own.set_item(key, real(item)?))?;
        Ok(own.into_any())
    } else {
        python_half::call(py, Member::RealContainer, (object,))
    }
}

/// `resize`, and setting `shape` or `dtype`, change an array where it is.
fn follow_changes_of_shape(loan: &Loan<'_>) -> PyResult<()> {
    let name = Name::of_stand_in(&loan.stand_in);
    let array = loan.object.cast::<PyUntypedArray>()?;
    match raw::recordable_dtype(array).filter(|_| array.ndim() > 0) {
        Some(dtype) if Layout::of(array, dtype) == name.value().layout => {}
        Some(dtype) => name.rebind(Value::of_array(array, dtype, loan.memory.clone())),
        None => loan.memory.expose(),
    }
    Ok(())
}

/// A callee's result, with stand-ins for the arrays that it was lent, for views of them, and for new arrays.
fn with_stand_ins<'py>(
    trace: &Rc<Trace>,
    result: Bound<'py, PyAny>,
    loans: &mut [Loan<'py>],
    may_be_several: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let py = result.py();
    let Some(array) = arrays::exact(&result) else {
        let is_sequence = result.is_exact_instance_of::<PyTuple>() || result.is_exact_instance_of::<PyList>();
        let holds_arrays = is_sequence && result.get_item(0).is_ok_and(|first| arrays::exact(&first).is_some());
        if !may_be_several || !holds_arrays || raw::references(&result) > 1 {
            return Ok(result);
        }
        let is_tuple = result.is_exact_instance_of::<PyTuple>();
        let items = result.extract::<Vec<_>>()?;
        drop(result);
        let items = items.into_iter().map(|item| with_stand_ins(trace, item, loans, false));
        let items = PyList::new(py, items.collect::<PyResult<Vec<_>>>()?)?;
        return Ok(if is_tuple { items.to_tuple().into_any() } else { items.into_any() });
    };
    if let Some(loan) = loans.iter().find(|loan| loan.object.is(array)) {
        return Ok(loan.stand_in.clone().into_any());
    }
    let Some(dtype) = raw::recordable_dtype(array).filter(|_| array.ndim() > 0) else { return Ok(result) };
    if raw::is_exclusive(array) {
        let is_worthy = !loans.is_empty() || array.len() >= LEAST_ELEMENTS;
        return if is_worthy {
            StandIn::naming(py, trace, Value::of_array(array, dtype, Memory::new()))
        } else {
            Ok(result)
        };
    }
    let Some(base) = raw::base(array).filter(|_| raw::references(array) == 1) else { return Ok(result) };
    let is_its_base = |loan: &Loan<'_>| loan.object.is(&base) || loan.base.as_ref().is_some_and(|own| own.is(&base));
    let extent = raw::extent(array);
    let is_under =
        |loan: &&Loan<'_>| arrays::exact(&loan.object).is_some_and(|own| raw::meet(&raw::extent(own), &extent));
    let is_own = |loan: &&Loan<'_>| Rc::ptr_eq(&Name::of_stand_in(&loan.stand_in).trace, trace);
    let Some(viewed) = loans.iter().filter(is_under).filter(is_own).find(|loan| is_its_base(loan)) else {
        return Ok(result);
    };
    let view = Value::of_array(array, dtype, viewed.memory.clone());
    loans.iter_mut().filter(|loan| is_its_base(loan)).for_each(|loan| loan.references += 1);
    StandIn::naming(py, trace, view)
}

/// A stand-in for a new array that NumPy has made from plain ones, or else the result as it is.
pub fn adopted<'py>(trace: &Rc<Trace>, result: Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    with_stand_ins(trace, result, &mut [], true)
}

/// Calls a function on real arrays.
#[pyfunction]
#[pyo3(signature = (function, args, kwargs=None, effect=Effect::Reads, reason="", goes_on_lazily=true))]
pub fn in_numpy<'py>(
    function: &Bound<'py, PyAny>,
    args: &Bound<'py, PyTuple>,
    kwargs: Option<&Bound<'py, PyDict>>,
    effect: Effect,
    reason: &str,
    goes_on_lazily: bool,
) -> PyResult<Bound<'py, PyAny>> {
    Fallback { function, effect, reason, goes_on_lazily }.call(args, kwargs)
}

/// A stand-in's array or scalar, for code that may keep it and write it.
#[pyfunction]
pub fn exposed<'py>(stand_in: &Bound<'py, StandIn>) -> PyResult<Bound<'py, PyAny>> {
    Name::of_stand_in(stand_in).exposed(stand_in.py()).map(|(object, _)| object)
}
