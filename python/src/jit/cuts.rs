//! When to compute all that is pending, though no value is needed yet.

use std::rc::Rc;

use pyo3::prelude::*;
use rustc_hash::FxHashSet;

use super::compute;
use super::trace::Trace;
use crate::python_half::{self, Member};

/// From so many operands on the tape, it is cut where the function is seen to loop.
const LONG: usize = 320;
/// From so many on, it is cut anywhere. With one more step, a program stays within the limit on its inputs.
pub const LONGEST: usize = 900;
/// A chain of more reductions than this is taken for a loop, whose every round would add stages to the program.
pub const MOST_PASSES: u8 = 3;
/// Less memory than this isn't worth a cut.
const NEGLIGIBLE_BYTES: usize = 64 << 10;

pub fn cut(py: Python<'_>, trace: &Trace) -> PyResult<()> {
    trace.late_sites.borrow_mut().clear();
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
        return cut(py, trace);
    }
    Ok(())
}

/// Before a new array is made: cuts the tape if it holds more memory than NumPy would.
///
/// NumPy would hold each named value that is pending here, and would have freed the arrays that only the tape holds.
pub fn cut_if_heavy(py: Python<'_>, trace: &Trace) -> PyResult<()> {
    if trace.length() == 0 {
        return Ok(());
    }
    trace.prune();
    let (mut saved, mut kept) = (0_usize, 0_usize);
    let mut counted = FxHashSet::default();
    trace.select(|value, pending| {
        saved = saved.saturating_add(if value.is_named() { value.layout.bytes() } else { 0 });
        for operand in pending.values() {
            let memory = operand.memory().filter(|memory| memory.names.get() == 0);
            if memory.is_some_and(|memory| counted.insert(Rc::as_ptr(&memory))) {
                kept = kept.saturating_add(operand.layout.bytes());
            }
        }
        false
    });
    if kept > saved.saturating_add(NEGLIGIBLE_BYTES) { cut(py, trace) } else { Ok(()) }
}
