//! When to compute all that is pending, though no value is needed yet.

use std::rc::Rc;

use pyo3::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::compute;
use super::trace::{Trace, Values};
use crate::python_half::{self, Member};

/// From so many operands on the tape, it is cut where the function is seen to loop.
const LONG: usize = 320;
/// From so many on, it is cut anywhere. With one more step, a program stays within the limit on its inputs.
pub const LONGEST: usize = 900;
const FEW_STEPS: usize = 8;
/// A chain of more reductions than this is taken for a loop, whose every round would add stages to the program.
pub const MOST_PASSES: u8 = 3;
/// Less memory than this isn't worth a cut.
const NEGLIGIBLE_BYTES: usize = 64 << 10;

pub fn cut(py: Python<'_>, trace: &Trace) -> PyResult<()> {
    compute::store(py, trace, &trace.named())?;
    trace.prune();
    Ok(())
}

/// Cuts a long tape. A loop is always cut at the same place in its source, so that its pieces are one program.
#[inline]
pub fn cut_if_long(py: Python<'_>, trace: &Trace) -> PyResult<()> {
    if trace.length() < LONG {
        return Ok(());
    }
    let site = python_half::call(py, Member::CallSite, ())?.extract()?;
    let repeats = trace.cut_site.get() == Some(site) || !trace.late_sites.borrow_mut().insert(site);
    if repeats || trace.length() >= LONGEST {
        trace.cut_site.set(Some(site));
        trace.late_sites.borrow_mut().clear();
        compute::store(py, trace, &far_from_stored(trace))?;
        trace.prune();
        return if trace.length() < LONG / 4 { Ok(()) } else { cut(py, trace) };
    }
    Ok(())
}

/// The named values to store so that every other is a few steps from stored ones. Those others are mostly the temporaries
/// of the statement that is running.
fn far_from_stored(trace: &Trace) -> Values {
    let mut distances = FxHashMap::default();
    trace.select(|value, pending| {
        let earlier = pending.values().filter_map(|operand| distances.get(&Rc::as_ptr(operand)).copied());
        let distance = earlier.max().unwrap_or(0) + 1;
        let is_far = value.is_named() && distance > FEW_STEPS;
        if !is_far {
            distances.insert(Rc::as_ptr(value), distance);
        }
        is_far
    })
}

/// Before a new array is made: frees the arrays that only the tape holds, which NumPy would have freed by now, if the
/// first named values that depend on them take less room.
pub fn cut_if_heavy(py: Python<'_>, trace: &Trace) -> PyResult<()> {
    if trace.most_elements.get() < NEGLIGIBLE_BYTES / 32 || trace.length() == 0 {
        return Ok(());
    }
    trace.prune();
    let mut held_bytes = 0_usize;
    let mut held = FxHashSet::default();
    let mut unnamed_readers = FxHashSet::default();
    let first_readers = trace.select(|value, pending| {
        let mut depends = false;
        for operand in pending.values() {
            let memory = operand.memory().filter(|memory| memory.names.get() == 0);
            depends |= memory.is_some() || unnamed_readers.contains(&Rc::as_ptr(operand));
            if memory.is_some_and(|memory| held.insert(Rc::as_ptr(&memory))) {
                held_bytes = held_bytes.saturating_add(operand.layout.bytes());
            }
        }
        if depends && !value.is_named() {
            unnamed_readers.insert(Rc::as_ptr(value));
        }
        depends && value.is_named()
    });
    let new_bytes =
        first_readers.iter().map(|value| value.layout.bytes()).fold(NEGLIGIBLE_BYTES, usize::saturating_add);
    if held_bytes > new_bytes { compute::store(py, trace, &first_readers) } else { Ok(()) }
}
