//! One call of a function under `jit`, with the tape of its pending values.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use mapfuse::Options;
use pyo3::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::memory::Memory;
use super::raw;
use super::value::{Layout, Pending, Value};

pub type Values = Vec<Rc<Value>>;

thread_local! {
    static CURRENT: RefCell<Option<Rc<Trace>>> = const { RefCell::new(None) };
}

#[derive(Default)]
pub struct Trace {
    pub options: Options,
    /// A function that is told of each program and each call of NumPy, if the call is being explained.
    pub reporter: Option<Py<PyAny>>,
    /// After the call, its stand-ins only pass everything on to their arrays.
    pub is_over: Cell<bool>,
    /// Whether the function has met a library's object. Their methods take no stand-in for a scalar, so none is made.
    pub meets_libraries: Cell<bool>,
    /// Whether one of those objects takes no stand-in at all.
    pub meets_strict_library: Cell<bool>,
    /// A step on fewer elements than this is left to NumPy, unless it goes on from a pending value.
    pub least_elements: Cell<usize>,
    /// The most elements that one of its stand-ins has had.
    pub most_elements: Cell<usize>,
    /// How many of its stand-ins are alive.
    pub stand_ins: Cell<usize>,
    /// The extent and the memory of each argument.
    pub arguments: RefCell<Vec<(Range<usize>, Rc<Memory>)>>,
    /// The objects that the function can reach, and that were searched for its arguments, by their addresses.
    pub surroundings: RefCell<FxHashMap<usize, Py<PyAny>>>,
    /// The place in the source where the tape was last cut, and those that were met since it grew long.
    pub cut_site: Cell<Option<isize>>,
    pub late_sites: RefCell<FxHashSet<isize>>,
    /// Each value comes after its operands. It may have become stored or unused since the last pruning.
    tape: RefCell<Values>,
    /// How many operands the steps on the tape have, which bounds the inputs of a program.
    length: Cell<usize>,
}

/// Makes a trace, or none, this thread's current one until it is dropped.
pub struct Entered(Option<Rc<Trace>>);

impl Entered {
    pub fn new(trace: Option<Rc<Trace>>) -> Self {
        Self(CURRENT.replace(trace))
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        CURRENT.replace(self.0.take());
    }
}

impl Trace {
    pub fn new(options: Options, least_elements: usize, reporter: Option<Py<PyAny>>) -> Rc<Self> {
        Rc::new(Self { options, reporter, least_elements: least_elements.into(), ..Self::default() })
    }

    /// The trace that new arrays join.
    pub fn current() -> Option<Rc<Self>> {
        CURRENT.with_borrow(|current| current.clone().filter(|trace| !trace.is_over.get()))
    }

    /// The memory of each argument that may lie within these addresses.
    pub fn arguments_meeting(&self, extent: &Range<usize>) -> Vec<Rc<Memory>> {
        let arguments = self.arguments.borrow();
        arguments.iter().filter(|(own, _)| raw::meet(own, extent)).map(|(_, memory)| memory.clone()).collect()
    }

    pub fn length(&self) -> usize {
        self.length.get()
    }

    #[inline]
    pub fn push(&self, py: Python<'_>, layout: Layout, pending: Pending) -> Rc<Value> {
        pending.note_reads(py);
        self.length.update(|length| length + pending.operands.len());
        let value = Value::of_step(layout, pending);
        self.tape.borrow_mut().push(value.clone());
        value
    }

    /// Drops the values that are stored, or that nothing needs. It goes from the last, so no drop recurses.
    pub fn prune(&self) {
        let mut older = self.tape.take();
        let mut kept = Values::new();
        while let Some(value) = older.pop() {
            if Rc::strong_count(&value) > 1 && value.is_pending() {
                kept.push(value);
            }
        }
        older.extend(kept.into_iter().rev());
        // Dropping an array can run any code, which may have recorded more.
        older.append(&mut self.tape.borrow_mut());
        self.length.set(older.iter().filter_map(|value| value.pending()).map(|own| own.operands.len()).sum());
        self.tape.replace(older);
    }

    /// The pending values that pass a test, which may not call Python.
    pub fn select(&self, mut test: impl FnMut(&Rc<Value>, &Pending) -> bool) -> Values {
        let tape = self.tape.borrow();
        tape.iter().filter(|value| value.pending().is_some_and(|pending| test(value, &pending))).cloned().collect()
    }

    /// The pending values that a stand-in names.
    pub fn named(&self) -> Values {
        self.select(|value, _| value.is_named())
    }

    /// The named pending values that depend on some memory.
    pub fn readers(&self, memory: &Rc<Memory>) -> Values {
        let mut depends = FxHashSet::default();
        self.select(|value, pending| {
            let reads = |operand: &Rc<Value>| match operand.stored() {
                Some(stored) => Rc::ptr_eq(&stored.memory, memory),
                None => depends.contains(&Rc::as_ptr(operand)),
            };
            pending.values().any(reads) && depends.insert(Rc::as_ptr(value)) && value.is_named()
        })
    }

    /// The pending values among the `wanted` ones and all that they need, each after its operands.
    pub fn upstream(&self, wanted: &[Rc<Value>]) -> Values {
        let tape = self.tape.borrow();
        let mut needed = FxHashSet::with_capacity_and_hasher(2 * tape.len(), Default::default());
        needed.extend(wanted.iter().map(Rc::as_ptr));
        let mut found = Values::with_capacity(tape.len());
        for value in tape.iter().rev() {
            if let Some(pending) = value.pending().filter(|_| needed.contains(&Rc::as_ptr(value))) {
                needed.extend(pending.values().map(Rc::as_ptr));
                found.push(value.clone());
            }
        }
        found.reverse();
        found
    }
}
