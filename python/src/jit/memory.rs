//! The bytes that an array and its views share.
//!
//! A pending value is right only if they stay as they were when it was recorded. So a write through a stand-in first
//! computes their readers. Memory that other code can write is *exposed*, and no pending value reads it. An argument might
//! be written in a way that wasn't foreseen, so while it is read it is *held* read-only, and such a write fails.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use numpy::PyUntypedArray;
use pyo3::prelude::*;

use super::raw;
use crate::locked::Locked;

type Array = Py<PyUntypedArray>;

/// The address of each array that is held, and how many memories hold it. Several threads may be given one array.
static HOLDS: Locked<RefCell<Vec<(usize, usize)>>> = Locked::new(RefCell::new(Vec::new()));

#[derive(Default)]
pub struct Memory {
    /// Whether a pending value may read it.
    is_read: Cell<bool>,
    /// How many ways to write it other code has.
    exposures: Cell<usize>,
    /// How many stand-ins name it.
    pub names: Cell<usize>,
    /// The caller's arrays on it, each with whether this memory holds it now.
    arguments: RefCell<Vec<(Array, bool)>>,
}

impl Memory {
    pub fn new() -> Rc<Self> {
        Rc::default()
    }

    pub fn add_argument(&self, array: Array) {
        self.arguments.borrow_mut().push((array, false));
    }

    pub fn is_read(&self) -> bool {
        self.is_read.get()
    }

    pub fn is_exposed(&self) -> bool {
        self.exposures.get() > 0
    }

    /// Says that other code may now write this memory. No pending value may read it.
    pub fn expose(&self) {
        self.exposures.update(|count| count + 1);
    }

    /// Takes one exposure back.
    pub fn withdraw(&self) {
        self.exposures.update(|count| count - 1);
    }

    #[inline]
    pub fn note_reader(&self, py: Python<'_>) {
        if self.is_read.replace(true) {
            return;
        }
        let holds = &mut *HOLDS.get(py).borrow_mut();
        for (array, is_held) in self.arguments.borrow_mut().iter_mut() {
            match holds.iter_mut().find(|(address, _)| *address == array.as_ptr().addr()) {
                Some((_, count)) => *count += 1,
                None if raw::is_writeable(array.bind(py)) => holds.push((array.as_ptr().addr(), 1)),
                None => continue,
            }
            raw::set_writeable(array.bind(py), false);
            *is_held = true;
        }
    }

    /// No pending value reads it any more.
    pub fn release(&self, py: Python<'_>) {
        self.is_read.set(false);
        let holds = &mut *HOLDS.get(py).borrow_mut();
        for (array, is_held) in self.arguments.borrow_mut().iter_mut().filter(|(_, is_held)| *is_held) {
            *is_held = false;
            let Some(position) = holds.iter().position(|&(address, _)| address == array.as_ptr().addr()) else {
                continue;
            };
            holds[position].1 -= 1;
            if holds[position].1 == 0 {
                holds.swap_remove(position);
                raw::set_writeable(array.bind(py), true);
            }
        }
    }

    /// Makes its arrays that any thread holds writeable for a while, or holds them again. Views of them must come out as
    /// they would without `jit`, and a write through a stand-in has seen to the readers.
    pub fn lift_holds(&self, py: Python<'_>, is_lifted: bool) {
        let holds = HOLDS.get(py).borrow();
        for (array, _) in self.arguments.borrow().iter() {
            if holds.iter().any(|&(address, _)| address == array.as_ptr().addr()) {
                raw::set_writeable(array.bind(py), is_lifted);
            }
        }
    }

    /// The call is over, and its arguments are the caller's again.
    pub fn forget_arguments(&self, py: Python<'_>) {
        self.release(py);
        drop(self.arguments.take());
    }
}
