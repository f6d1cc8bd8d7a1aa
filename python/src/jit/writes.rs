//! A step whose value goes into an array that exists.

use std::rc::Rc;

use numpy::PyUntypedArrayMethods;
use pyo3::prelude::*;

use super::order::Order;
use super::record::NewValue;
use super::stand_in::Name;
use super::trace::Trace;
use super::value::{Operand, Pending, Step, Value};
use super::verdicts::Refusal;
use super::{compute, raw};
use crate::arrays::{self, Array};

const MISFIT: &str = "the target has another dtype or shape, or can't be written";

/// Writes a step's value into a stand-in or a plain array. The step `is_copy` if it gives its operand as it is.
pub fn write(trace: &Rc<Trace>, new: NewValue, target: &Bound<'_, PyAny>, is_copy: bool) -> Result<(), Refusal> {
    let py = target.py();
    let Some(name) = Name::of(target).filter(|name| Rc::ptr_eq(&name.trace, trace)) else {
        return write_array(trace, &new.value, arrays::exact(target).ok_or(MISFIT)?, None);
    };
    let old = name.value();
    if old.layout.shape.is_empty()
        || (old.layout.dtype, &old.layout.shape) != (new.value.layout.dtype, &new.value.layout.shape)
    {
        return Err(MISFIT.into());
    }
    // A pending array has no views, so its stand-in need only name the new value.
    if old.is_pending() && old.layout.order != Order::Inherited {
        if new.is_urgent {
            compute::store(py, trace, std::slice::from_ref(&new.value))?;
        }
        if old.is_pending() {
            name.rebind(new.value);
            return Ok(());
        }
    }
    drop(old);

    // What is copied into the target needn't be computed twice. Afterwards it is a copy of the target.
    let (object, memory) = name.stored(py)?;
    let source = copied_source(&new.value).filter(|_| is_copy && !memory.is_exposed());
    if memory.is_read() {
        let mut readers = trace.readers(&memory);
        readers.retain(|reader| source.as_ref().is_none_or(|(source, _)| !Rc::ptr_eq(reader, source)));
        compute::store(py, trace, &readers)?;
    }
    memory.lift_holds(py, true);
    let array = arrays::exact(&object).ok_or(MISFIT)?;
    let outcome = write_array(trace, &new.value, array, source.as_ref().map(|(source, _)| source));
    memory.lift_holds(py, false);
    outcome?;
    memory.release(py);
    if let Some((source, step)) = source {
        source.redefine(py, Pending { step, operands: [Operand::Value(name.value())].into_iter().collect() });
    }
    Ok(())
}

/// The first operand of a step, if both are pending, and that step.
fn copied_source(copy: &Value) -> Option<(Rc<Value>, Step)> {
    let pending = copy.pending()?;
    let source = pending.values().next().filter(|source| source.is_pending())?;
    let Step::Fused(step) = &pending.step else { return None };
    Some((source.clone(), Step::Fused(step.clone())))
}

fn write_array(
    trace: &Trace,
    value: &Rc<Value>,
    target: &Array<'_>,
    spared: Option<&Rc<Value>>,
) -> Result<(), Refusal> {
    let fits = raw::recordable_dtype(target) == Some(value.layout.dtype) && *target.shape() == *value.layout.shape;
    if !fits || !raw::is_writeable(target) {
        return Err(MISFIT.into());
    }
    match value.object(target.py()) {
        Some(computed) => Ok(target.set_item(target.py().Ellipsis(), computed)?),
        None if compute::write(trace, value, target, spared)? => Ok(()),
        None => Err(MISFIT.into()),
    }
}
