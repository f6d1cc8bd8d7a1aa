//! `y[m] = f(x[m])`, which is `where(m, f(x), y)`.
//!
//! `x[m]` is a pending value like any other, since the mask is computed and counted at once. If it is needed as it is,
//! NumPy picks its elements. If it only goes back under an equal mask, its steps are recorded again on the whole arrays.

use std::rc::Rc;

use pyo3::prelude::*;
use rustc_hash::FxHashMap;

use super::order::Order;
use super::record::read_fills_as_scalars;
use super::stand_in::{Name, StandIn};
use super::value::{Layout, Operand, Operands, Pending, Step, Value};
use super::{cuts, raw};
use crate::arrays;

/// The `count` elements of `array` that a stored `mask` of its shape picks. `None` if they must be picked at once.
#[pyfunction]
pub fn picked<'py>(
    array: &Bound<'py, StandIn>,
    mask: &Bound<'py, StandIn>,
    count: usize,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let py = array.py();
    let names = [array, mask].map(Name::of_stand_in);
    let trace = &names[0].trace;
    let is_steady = |name: &&Name| {
        Rc::ptr_eq(&name.trace, trace) && name.value().memory().is_none_or(|memory| !memory.is_exposed())
    };
    if trace.is_over.get()
        || !names.iter().all(is_steady)
        || count == 0
        || names[0].value().layout.elements() < trace.least_elements.get()
    {
        return Ok(None);
    }
    cuts::cut_if_long(py, trace)?;
    let layout = Layout { dtype: names[0].value().layout.dtype, shape: [count][..].into(), order: Order::C };
    let operands = names.iter().map(|name| Operand::Value(name.value())).collect();
    StandIn::naming(py, trace, trace.push(py, layout, Pending { step: Step::Picked, operands })).map(Some)
}

/// The array from which `mask` would pick the `part`, if that is a map of scalars and of what the same mask has picked.
#[pyfunction]
pub fn unpicked<'py>(part: &Bound<'py, StandIn>, mask: &Bound<'py, StandIn>) -> PyResult<Option<Bound<'py, PyAny>>> {
    let (py, name) = (part.py(), Name::of_stand_in(part));
    let trace = &name.trace;
    let (mask, _) = Name::of_stand_in(mask).stored(py)?;
    let is_same_mask = |other: &Rc<Value>| {
        let other = other.object(py);
        other.as_ref().and_then(arrays::exact).zip(arrays::exact(&mask)).is_some_and(|(a, b)| raw::are_equal(a, b))
    };
    if trace.length() >= cuts::LONGEST / 2 {
        return Ok(None);
    }
    let part = name.value();
    let mut wholes = FxHashMap::<*const Value, Rc<Value>>::default();
    for value in trace.upstream(std::slice::from_ref(&part)) {
        let Some(pending) = value.pending() else { continue };
        let whole = match (&pending.step, &pending.operands[..]) {
            (Step::Picked, [Operand::Value(array), Operand::Value(mask)]) if is_same_mask(mask) => array.clone(),
            (Step::Fused(step), operands) if pending.is_element_wise() => {
                let whole_of = |value: &Rc<Value>| wholes.get(&Rc::as_ptr(value));
                let operand = |operand: &Operand| match operand.value().filter(|own| !own.layout.shape.is_empty()) {
                    Some(array) => whole_of(array).cloned().map(Operand::Value),
                    None => Some(operand.clone_ref(py)),
                };
                let first = pending.values().find_map(whole_of);
                let Some((first, mut operands)) = first.zip(operands.iter().map(operand).collect::<Option<Operands>>())
                else {
                    continue;
                };
                let layout = Layout::of_result(step.dtype, first.layout.shape.clone(), &operands);
                read_fills_as_scalars(py, &mut operands, &layout.shape);
                trace.push(py, layout, Pending { step: Step::Fused(step.clone()), operands })
            }
            _ => continue,
        };
        wholes.insert(Rc::as_ptr(&value), whole);
    }
    // The part is a copy, which has a step of its own, so its whole has no stand-in yet.
    let whole = wholes.remove(&Rc::as_ptr(&part)).filter(|_| part.pending().is_some_and(|own| own.is_element_wise()));
    whole.map(|whole| StandIn::naming(py, trace, whole)).transpose()
}
