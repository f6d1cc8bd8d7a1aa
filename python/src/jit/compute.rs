//! Joins the steps that lead to some values into one program, and runs it.

use std::rc::Rc;

use mapfuse::binding::{Recorded, Recording};
use mapfuse::{Dispatcher, ErrorKind, Input, Run, ViewMut, Warnings};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::memory::Memory;
use super::order::Order;
use super::trace::{Trace, Values};
use super::value::{Operand, Step, Value};
use crate::arrays::{self, Array};
use crate::call::{self, OutputRules, Results};
use crate::detached;
use crate::errors::{Failure, raise};

/// From this cost on, storing a named value on the way beats computing it again if it is used later.
const WORTH_STORING: usize = 12;

/// What a run is for.
#[derive(Clone, Copy)]
enum Goal<'a, 'py> {
    Store,
    /// Store the results, unless a step warns.
    StoreIfClean,
    /// The first value goes into this array. Nor is the other one stored, which is about to lie there.
    Write(&'a Array<'py>, Option<&'a Rc<Value>>),
}

/// Computes those of the values that are pending.
pub fn store(py: Python<'_>, trace: &Trace, wanted: &[Rc<Value>]) -> PyResult<()> {
    run(py, trace, wanted, Goal::Store).map(drop).map_err(|failure| failure.in_text(""))
}

/// Computes a value whose step may have no answer. `false` if it has none for some element.
pub fn store_if_clean(py: Python<'_>, trace: &Trace, value: &Rc<Value>) -> PyResult<bool> {
    unless_refused(run(py, trace, std::slice::from_ref(value), Goal::StoreIfClean))
}

/// Computes a pending value into an array of its dtype and shape, whose other readers are computed. `false` if the array
/// can't take it, and then it is untouched.
pub fn write(trace: &Trace, value: &Rc<Value>, target: &Array<'_>, spared: Option<&Rc<Value>>) -> PyResult<bool> {
    unless_refused(run(target.py(), trace, std::slice::from_ref(value), Goal::Write(target, spared)))
}

/// Computes every named value that reads some memory, so that it may be written.
pub fn settle(py: Python<'_>, trace: &Trace, memory: &Rc<Memory>) -> PyResult<()> {
    if memory.is_read() {
        store(py, trace, &trace.readers(memory))?;
        memory.release(py);
    }
    Ok(())
}

fn unless_refused(outcome: Result<bool, Failure>) -> PyResult<bool> {
    match outcome {
        Err(Failure::Library(error)) if !matches!(error.kind(), ErrorKind::Memory | ErrorKind::Internal) => Ok(false),
        outcome => outcome.map_err(|failure| failure.in_text("")),
    }
}

fn run(py: Python<'_>, trace: &Trace, wanted: &[Rc<Value>], goal: Goal<'_, '_>) -> Result<bool, Failure> {
    if !wanted.iter().any(|value| value.is_pending()) {
        return Ok(true);
    }
    let mut steps = trace.upstream(wanted);
    while let Some(value) = steps.iter().find(|value| !is_fused(value)) {
        make_in_numpy(py, trace, value)?;
        steps = trace.upstream(wanted);
    }
    let outputs = outputs(&steps, wanted, goal);
    let mut is_clean = true;
    if !outputs.is_empty() {
        let (dispatcher, objects) = join(py, trace, &steps, &outputs, false)?;
        let report = trace.reporter.as_ref().map(|_| join(py, trace, &steps, &outputs, true)).transpose()?;
        drop(steps);
        let (results, has_warned) = run_program(py, &dispatcher, &objects, &outputs, goal)?;
        is_clean = !has_warned || !matches!(goal, Goal::StoreIfClean);
        let new = outputs.iter().zip(results).skip(matches!(goal, Goal::Write(..)).into()).filter(|_| is_clean);
        for (value, array) in new {
            value.store(if value.layout.shape.is_empty() { array.get_item(())? } else { array.into_any() });
        }
        if let Some((reporter, (shown, inputs))) = trace.reporter.as_ref().zip(report.filter(|_| is_clean)) {
            reporter.call_method1(py, "program", (dispatcher.expr().to_string(), shown.expr().to_string(), inputs))?;
        }
    }
    trace.prune();
    Ok(is_clean)
}

fn is_fused(value: &Value) -> bool {
    value.pending().is_none_or(|pending| matches!(pending.step, Step::Fused(_)))
}

/// Stores a value whose step is no part of a program.
fn make_in_numpy(py: Python<'_>, trace: &Trace, value: &Rc<Value>) -> PyResult<()> {
    let Some(pending) = value.pending() else { return Ok(()) };
    let operands: Values = pending.values().cloned().collect();
    let make = if let Step::Filled(make) = &pending.step { Some(make.clone_ref(py)) } else { None };
    drop(pending);
    store(py, trace, &operands)?;
    let objects: Vec<_> = operands.iter().filter_map(|operand| operand.object(py)).collect();
    value.store(match make {
        Some(make) => make.bind(py).call1((PyTuple::new(py, &value.layout.shape)?,))?,
        None => objects[0].get_item(&objects[1])?,
    });
    Ok(())
}

/// The wanted values that are pending, and then the named ones on the way that would be expensive to compute again.
fn outputs(steps: &[Rc<Value>], wanted: &[Rc<Value>], goal: Goal<'_, '_>) -> Values {
    let mut outputs = Values::new();
    let add = |outputs: &mut Values, value: &Rc<Value>| {
        if !outputs.iter().any(|known| Rc::ptr_eq(known, value)) {
            outputs.push(value.clone());
        }
    };
    wanted.iter().filter(|value| value.is_pending()).for_each(|value| add(&mut outputs, value));
    if steps.iter().filter(|value| value.is_named()).all(|value| wanted.iter().any(|own| Rc::ptr_eq(own, value))) {
        return outputs;
    }
    let mut costs = FxHashMap::default();
    for value in steps {
        let Some(pending) = value.pending() else { continue };
        let Step::Fused(step) = &pending.step else { continue };
        let earlier = pending.values().filter_map(|operand| costs.get(&Rc::as_ptr(operand)).copied());
        let cost = earlier.fold(step.cost, usize::saturating_add);
        let is_spared = matches!(goal, Goal::Write(_, Some(spared)) if Rc::ptr_eq(spared, value));
        if value.is_named() && !is_spared && (cost >= WORTH_STORING || !step.is_element_wise) {
            add(&mut outputs, value);
        } else {
            costs.insert(Rc::as_ptr(value), cost);
        }
    }
    outputs
}

/// The program of some fused steps, and its inputs. One that is `for_show` has its plain numbers written out.
fn join<'py>(
    py: Python<'py>,
    trace: &Trace,
    steps: &[Rc<Value>],
    outputs: &[Rc<Value>],
    for_show: bool,
) -> PyResult<(Dispatcher, Vec<Bound<'py, PyAny>>)> {
    let mut recording = Recording::with_capacity(steps.len());
    let mut recorded = FxHashMap::with_capacity_and_hasher(2 * steps.len(), Default::default());
    let mut inputs = Vec::with_capacity(steps.len() + 2);
    for value in steps {
        let Some(pending) = value.pending() else { continue };
        let Step::Fused(step) = &pending.step else { continue };
        let mut operands = SmallVec::<[Recorded; 3]>::new();
        for operand in &pending.operands {
            operands.push(match operand {
                Operand::Value(value) => *recorded.entry(Rc::as_ptr(value)).or_insert_with(|| {
                    inputs.extend(value.object(py));
                    recording.input()
                }),
                Operand::Number(number) if !for_show || number.bind(py).hasattr("dtype")? => {
                    inputs.push(number.bind(py).clone());
                    recording.input()
                }
                Operand::Number(number) | Operand::Literal(number) => recording.literal(&input(number.bind(py))?),
            });
        }
        recorded.insert(Rc::as_ptr(value), step.record(&mut recording, &operands));
    }
    let outputs: SmallVec<[_; 4]> = outputs.iter().map(|value| recorded[&Rc::as_ptr(value)]).collect();
    Ok((recording.finish(&outputs, &trace.options), inputs))
}

pub fn input<'a>(object: &'a Bound<'_, PyAny>) -> PyResult<Input<'a>> {
    call::plain_input(object, "an array")?.ok_or_else(|| raise("Error", "an array has changed its class".into()))
}

/// An array for each output, and whether a step has warned.
fn run_program<'py>(
    py: Python<'py>,
    dispatcher: &Dispatcher,
    objects: &[Bound<'py, PyAny>],
    outputs: &[Rc<Value>],
    goal: Goal<'_, 'py>,
) -> Result<(Results<'py>, bool), Failure> {
    let mut inputs = Vec::with_capacity(objects.len());
    for object in objects {
        inputs.push(input(object)?);
    }
    let mut results = Results::new();
    results.extend(if let Goal::Write(target, _) = goal { Some(target.clone()) } else { None });
    let is_interruptible = results.is_empty();
    let follows_inputs = outputs[results.len()..].iter().any(|value| value.layout.order == Order::Inherited);
    let laid_out = follows_inputs.then(|| dispatcher.prepare(&inputs, &[])).transpose()?;
    for (index, value) in outputs.iter().enumerate().skip(results.len()) {
        let own = &value.layout;
        let inherited = laid_out.as_ref().filter(|_| own.order == Order::Inherited);
        results.push(match inherited.and_then(|call| call.outputs().nth(index)) {
            Some(layout) => OutputRules::USUAL.allocate(py, index + 1, own.dtype, layout)?,
            None => arrays::empty(py, index + 1, own.dtype, &own.shape, None, own.order == Order::Fortran)?,
        });
    }
    let mut views = results.iter().map(arrays::view_mut).collect::<PyResult<SmallVec<[ViewMut<'_>; 4]>>>()?;
    let warnings = Warnings::default();
    let run = Run::default().warnings(&warnings);
    if let Some(prepared) = dispatcher.run_or_prepare(&inputs, &mut views, &run, detached::is_brief)? {
        detached::run(py, &prepared, &inputs, &mut views, is_interruptible, &warnings)?;
    }
    drop(views);
    Ok((results, warnings.iter().next().is_some()))
}
