//! Puts one step on the tape.

use std::rc::Rc;

use mapfuse::DType;
use mapfuse::binding::TypedStep;
use numpy::PyUntypedArrayMethods;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyComplex, PyFloat, PyInt, PyList, PyTuple};

use super::memory::Memory;
use super::order::Order;
use super::stand_in::{Name, StandIn};
use super::trace::Trace;
use super::value::{Layout, Operand, Operands, Pending, Shape, Step, Value};
use super::verdicts::{Approved, Class, Classes, Judge, Reason, Refusal, sketches};
use super::{compute, context, cuts, raw};
use crate::arrays::{self, Array};
use crate::python_half::{self, Member};

/// The most operands of one step.
const MOST_OPERANDS: usize = 100;
/// A plain array may be written without notice. One of up to so many bytes is copied, and a larger one is used at once.
const MOST_COPIED_BYTES: usize = 16 << 10;
/// An exponent up to this, or 0.5, is part of the program, since such a power is far cheaper than the general one.
const GREATEST_LITERAL_EXPONENT: f64 = 8.0;

/// A step that is on the tape, and has no stand-in yet.
pub struct NewValue {
    pub value: Rc<Value>,
    /// Whether it reads a plain array, and must be computed before the function goes on.
    pub is_urgent: bool,
}

/// The trace that a step on these operands belongs to.
#[inline]
pub fn trace_of<'a, 'py: 'a>(objects: impl IntoIterator<Item = &'a Bound<'py, PyAny>>) -> Option<Rc<Trace>> {
    objects.into_iter().filter_map(Name::of).find(|name| !name.trace.is_over.get()).map(|name| name.trace.clone())
}

/// Records a call on some objects. One that can fail for its values is computed here, on its own line.
///
/// Its value gets the `order` of the array that it is for, if there is one.
#[inline]
pub fn record(
    trace: &Rc<Trace>,
    judge: &Judge,
    objects: &[Bound<'_, PyAny>],
    order: Option<Order>,
) -> Result<NewValue, Refusal> {
    let py = objects.first().ok_or(Refusal::Unfused(Reason::NO_LOSS))?.py();
    if objects.len() != judge.arity || objects.len() > MOST_OPERANDS {
        return Err("it has too many operands".into());
    }
    if context::floats_need_numpy(py)? {
        return Err("`np.errstate` asks for more than a warning".into());
    }
    cuts::cut_if_long(py, trace)?;

    let mut reader = Reader { trace, operands: Operands::new(), classes: Classes::new(), is_urgent: false };
    for (position, object) in objects.iter().enumerate() {
        reader.add(object, judge.is_power && position == 1)?;
    }
    let Reader { mut operands, classes, is_urgent, .. } = reader;
    let values = || operands.iter().filter_map(Operand::value);
    if !values().any(|value| value.is_pending()) && is_short(trace, &operands) {
        return Err(Refusal::Unfused(Reason::NO_LOSS));
    }
    let Approved { step, is_always_in_c_order } = judge.approve(py, classes, &operands)?;
    let shape = shape(py, &step, &operands)?;
    if !step.is_element_wise && values().any(|value| value.passes() >= cuts::MOST_PASSES) {
        cuts::cut(py, trace)?;
    }
    if is_urgent || step.can_fail {
        cuts::cut_if_heavy(py, trace)?;
    }

    let mut layout = Layout::of_result(step.dtype, shape, &operands);
    layout.order = order.unwrap_or(if is_always_in_c_order { Order::C } else { layout.order });
    if step.is_element_wise {
        read_fills_as_scalars(py, &mut operands, &layout.shape);
    }
    let can_fail = step.can_fail;
    let value = trace.push(py, layout, Pending { step: Step::Fused(step), operands });
    if can_fail && !compute::store_if_clean(py, trace, &value)? {
        return Err("some element has no answer, or one that NumPy must give".into());
    }
    Ok(NewValue { value, is_urgent })
}

impl NewValue {
    /// Its stand-in, or a scalar that has had to be computed.
    #[inline]
    pub fn into_object<'py>(self, py: Python<'py>, trace: &Rc<Trace>) -> PyResult<Bound<'py, PyAny>> {
        let is_scalar = self.value.layout.shape.is_empty();
        if self.is_urgent || is_scalar && trace.meets_libraries.get() {
            compute::store(py, trace, std::slice::from_ref(&self.value))?;
        }
        match is_scalar.then(|| self.value.object(py)).flatten() {
            Some(scalar) => Ok(scalar),
            None => StandIn::naming(py, trace, self.value),
        }
    }
}

/// Turns objects into operands.
struct Reader<'a> {
    trace: &'a Rc<Trace>,
    operands: Operands,
    classes: Classes,
    is_urgent: bool,
}

impl Reader<'_> {
    #[inline]
    fn add(&mut self, object: &Bound<'_, PyAny>, is_exponent: bool) -> Result<(), Refusal> {
        let (number, class) = if let Ok(number) = object.cast_exact::<PyFloat>() {
            (number.value(), Class::Float)
        } else if let Ok(number) = object.cast_exact::<PyInt>() {
            let number = number.extract::<i64>().map(i128::from).or_else(|_| number.extract::<i128>());
            number.map(|number| (number as f64, Class::of_integer(number))).map_err(|_| "an integer is huge")?
        } else if let Some(name) = Name::of(object) {
            return self.add_stand_in(object.py(), name);
        } else {
            return self.add_other(object);
        };
        let is_cheap = number == 0.5 || number.fract() == 0.0 && number.abs() <= GREATEST_LITERAL_EXPONENT;
        if is_exponent && is_cheap {
            self.classes.push(Class::Exponent((2.0 * number) as i8, class == Class::Float));
            self.operands.push(Operand::Literal(object.clone().unbind()));
        } else {
            self.add_number(object, class);
        }
        Ok(())
    }

    #[inline]
    fn add_stand_in(&mut self, py: Python<'_>, name: &Name) -> Result<(), Refusal> {
        let value = name.value();
        let is_own = Rc::ptr_eq(&name.trace, self.trace);
        let is_steady = value.stored().is_none_or(|own| !own.memory.is_exposed() && !value.layout.shape.is_empty());
        if is_own && is_steady {
            self.add_value(value);
            return Ok(());
        }
        self.add_other(&name.stored(py)?.0)
    }

    fn add_other(&mut self, object: &Bound<'_, PyAny>) -> Result<(), Refusal> {
        if let Some(array) = arrays::exact(object) {
            return self.add_plain(array);
        }
        if is_short_list_of_numbers(object) && self.classes.iter().any(|class| matches!(class, Class::Typed(_, 1..))) {
            return self.add_other(&python_half::call(object.py(), Member::AsArray, (object,))?);
        }
        let class = if object.is_exact_instance_of::<PyBool>() {
            Class::Bool
        } else if object.is_exact_instance_of::<PyComplex>() {
            Class::Complex
        } else {
            Class::Typed(recordable_scalar_dtype(object).ok_or("an operand is neither a number nor a plain array")?, 0)
        };
        self.add_number(object, class);
        Ok(())
    }

    fn add_plain(&mut self, array: &Array<'_>) -> Result<(), Refusal> {
        let dtype = raw::recordable_dtype(array).ok_or("an array is empty, or doesn't hold plain numbers")?;
        if array.len().saturating_mul(dtype.size()) <= MOST_COPIED_BYTES {
            self.add_value(Value::of_array(&raw::copy(array)?, dtype, Memory::new()));
        } else {
            let memory = Memory::new();
            // Its owner keeps it alive, so it is no weight on the tape.
            memory.names.set(1);
            self.add_value(Value::of_array(array, dtype, memory));
            self.is_urgent = true;
        }
        Ok(())
    }

    #[inline]
    fn add_value(&mut self, value: Rc<Value>) {
        self.classes.push(Class::Typed(value.layout.dtype, value.layout.shape.len() as u8));
        self.operands.push(Operand::Value(value));
    }

    #[inline]
    fn add_number(&mut self, number: &Bound<'_, PyAny>, class: Class) {
        self.classes.push(class);
        self.operands.push(Operand::Number(number.clone().unbind()));
    }
}

fn is_short_list_of_numbers(object: &Bound<'_, PyAny>) -> bool {
    let is_number = |item: PyResult<Bound<'_, PyAny>>| {
        item.is_ok_and(|item| item.is_exact_instance_of::<PyFloat>() || item.is_exact_instance_of::<PyInt>())
    };
    (object.is_exact_instance_of::<PyList>() || object.is_exact_instance_of::<PyTuple>())
        && object.len().is_ok_and(|length| length * size_of::<f64>() <= MOST_COPIED_BYTES)
        && object.try_iter().is_ok_and(|mut items| items.all(is_number))
}

/// Whether a step on stored operands is quicker in NumPy.
fn is_short(trace: &Trace, operands: &[Operand]) -> bool {
    let values = || operands.iter().filter_map(Operand::value);
    let longest = values().map(|value| value.layout.elements()).max().unwrap_or(0);
    let broadcast_elements = || broadcast(values()).map_or(0, |shape| shape.into_iter().fold(1, usize::saturating_mul));
    values().all(|value| value.layout.shape.is_empty())
        || longest < trace.least_elements.get() && broadcast_elements() < trace.least_elements.get()
}

#[inline]
fn shape(py: Python<'_>, step: &TypedStep, operands: &[Operand]) -> Result<Shape, Refusal> {
    if step.is_element_wise {
        return Ok(broadcast(operands.iter().filter_map(Operand::value)).ok_or("the shapes don't broadcast")?);
    }
    match step.shape(&sketches(py, operands)?) {
        Ok(shape) if shape.contains(&0) || shape.len() > raw::MOST_AXES => Err(Refusal::Unfused(Reason::NO_LOSS)),
        Ok(shape) => Ok(shape),
        Err(error) => Err(Refusal::Unfused(Reason::Found(error.to_string().into()))),
    }
}

#[inline]
fn broadcast<'a>(values: impl Iterator<Item = &'a Rc<Value>>) -> Option<Shape> {
    let mut whole = Shape::new();
    for own in values.map(|value| &value.layout.shape[..]) {
        if whole.is_empty() {
            whole = Shape::from_slice(own);
            continue;
        }
        while whole.len() < own.len() {
            whole.insert(0, 1);
        }
        for (length, &other) in whole.iter_mut().rev().zip(own.iter().rev()) {
            match *length {
                1 => *length = other,
                known if other == known || other == 1 => {}
                _ => return None,
            }
        }
    }
    Some(whole)
}

/// Puts each filled array's scalar in its place, if the other operands give the step its shape.
#[inline]
pub fn read_fills_as_scalars(py: Python<'_>, operands: &mut Operands, shape: &Shape) {
    let is_filled = |value: &Rc<Value>| value.pending().is_some_and(|own| matches!(own.step, Step::Filled(_)));
    let values = || operands.iter().filter_map(Operand::value);
    if !values().any(is_filled) || broadcast(values().filter(|value| !is_filled(value))).as_ref() != Some(shape) {
        return;
    }
    for operand in operands {
        let filled = operand.value().filter(|value| is_filled(value)).cloned();
        if let Some(pending) = filled.as_ref().and_then(|value| value.pending()) {
            *operand = pending.operands[0].clone_ref(py);
        }
    }
}

/// The dtype, if it is one of NumPy's scalars and no time.
fn recordable_scalar_dtype(object: &Bound<'_, PyAny>) -> Option<DType> {
    let scalar = arrays::scalar(object, "").ok().flatten()?;
    Some(scalar.dtype()).filter(|dtype| dtype.time_unit().is_none())
}

/// A pending array in C's order whose every element is one of NumPy's scalars. `make` would give it from its shape.
///
/// It joins the trace of the stand-in that it is `like`, or else the current one. `None` if it isn't worth a stand-in.
#[pyfunction]
#[pyo3(signature = (shape, scalar, make, like=None))]
pub fn filled<'py>(
    shape: Vec<usize>,
    scalar: Bound<'py, PyAny>,
    make: Py<PyAny>,
    like: Option<Bound<'py, PyAny>>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let py = scalar.py();
    let Some(dtype) = recordable_scalar_dtype(&scalar) else { return Ok(None) };
    let layout = Layout { dtype, shape: shape.into(), order: Order::C };
    let trace = if like.is_some() { trace_of(&like) } else { Trace::current() };
    let is_possible = layout.bytes() < isize::MAX as usize && (1..=raw::MOST_AXES).contains(&layout.shape.len());
    let Some(trace) = trace.filter(|trace| is_possible && layout.elements() >= trace.least_elements.get()) else {
        return Ok(None);
    };
    cuts::cut_if_long(py, &trace)?;
    let operands = [Operand::Number(scalar.unbind())].into_iter().collect();
    StandIn::naming(py, &trace, trace.push(py, layout, Pending { step: Step::Filled(make), operands })).map(Some)
}
