//! The objects that a function gets in place of arrays and scalars. `protocols.rs` has their operators.

use std::cell::RefCell;
use std::rc::Rc;

use pyo3::prelude::*;

use super::compute;
use super::memory::Memory;
use super::order::Order;
use super::trace::Trace;
use super::value::Value;
use crate::locked::Locked;

/// A stand-in for one of NumPy's scalars, or in its subclass for an array, whose value may still be pending.
#[pyclass(subclass, frozen, weakref, module = "mapfuse._core")]
pub struct StandIn(Locked<Name>);

/// A stand-in for an array with at least one axis and one element.
#[pyclass(extends = StandIn, frozen, sequence, module = "mapfuse._core")]
pub struct ArrayStandIn;

/// The base of a step's parameters, which take over any operation that they meet a stand-in in.
#[pyclass(subclass, frozen, module = "mapfuse._core")]
pub struct Symbolic;

#[pymethods]
impl Symbolic {
    #[new]
    #[pyo3(signature = (*_parts))]
    fn new(_parts: &Bound<'_, PyAny>) -> Self {
        Self
    }
}

/// The base of the stand-ins for labelled containers, which are written in Python.
#[pyclass(subclass, frozen, module = "mapfuse._core")]
pub struct ContainerStandIn;

#[pymethods]
impl ContainerStandIn {
    #[new]
    fn new() -> Self {
        Self
    }
}

/// Ties a stand-in to its value.
pub struct Name {
    pub trace: Rc<Trace>,
    value: RefCell<Rc<Value>>,
}

impl Drop for Name {
    fn drop(&mut self) {
        self.value.get_mut().set_named(false);
        self.trace.stand_ins.update(|count| count - 1);
    }
}

impl StandIn {
    /// A stand-in for a value that has none.
    #[inline]
    pub fn naming<'py>(py: Python<'py>, trace: &Rc<Trace>, value: Rc<Value>) -> PyResult<Bound<'py, PyAny>> {
        let is_scalar = value.layout.shape.is_empty();
        value.set_named(true);
        trace.most_elements.update(|most| most.max(value.layout.elements()));
        trace.stand_ins.update(|count| count + 1);
        let own = Self(Locked::new(Name { trace: trace.clone(), value: value.into() }));
        match is_scalar {
            true => Bound::new(py, own).map(Bound::into_any),
            false => Bound::new(py, PyClassInitializer::from(own).add_subclass(ArrayStandIn)).map(Bound::into_any),
        }
    }
}

impl Name {
    #[inline]
    pub fn of<'a>(object: &'a Bound<'_, PyAny>) -> Option<&'a Self> {
        Some(Self::of_stand_in(object.cast::<StandIn>().ok()?))
    }

    #[inline]
    pub fn of_stand_in<'a>(stand_in: &'a Bound<'_, StandIn>) -> &'a Self {
        stand_in.get().0.get(stand_in.py())
    }

    #[inline]
    pub fn value(&self) -> Rc<Value> {
        self.value.borrow().clone()
    }

    /// Names another value, which has no stand-in. The earlier one stays as it is for the steps that read it.
    pub fn rebind(&self, value: Rc<Value>) {
        value.set_named(true);
        self.value.replace(value).set_named(false);
    }

    /// Its array or its scalar, which is computed if need be, and that one's memory.
    pub fn stored<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, Rc<Memory>)> {
        loop {
            let value = self.value();
            if let Some(stored) = value.object(py).zip(value.memory()) {
                return Ok(stored);
            }
            compute::store(py, &self.trace, &[value])?;
        }
    }

    /// The real array, for code that may write it without notice until the exposure is withdrawn.
    pub fn exposed<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, Rc<Memory>)> {
        let (object, memory) = self.stored(py)?;
        if !self.value().layout.shape.is_empty() {
            compute::settle(py, &self.trace, &memory)?;
        }
        memory.expose();
        Ok((object, memory))
    }
}

/// Whether a stand-in has no memory yet.
#[pyfunction]
pub fn is_pending(stand_in: &Bound<'_, StandIn>) -> bool {
    Name::of_stand_in(stand_in).value().is_pending()
}

/// Whether a stand-in's axes lie in C's order, or will.
#[pyfunction]
pub fn is_in_c_order(stand_in: &Bound<'_, StandIn>) -> bool {
    Name::of_stand_in(stand_in).value().layout.order == Order::C
}
