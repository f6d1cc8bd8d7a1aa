//! An array or a scalar that a function has made or was given.

use std::cell::{Cell, Ref, RefCell};
use std::rc::Rc;

use mapfuse::DType;
use mapfuse::binding::TypedStep;
use numpy::PyUntypedArrayMethods;
use pyo3::prelude::*;
use smallvec::SmallVec;

use super::memory::Memory;
use super::order::Order;
use crate::arrays::Array;

pub type Shape = SmallVec<[usize; 4]>;
pub type Operands = SmallVec<[Operand; 3]>;

/// A value goes from pending to stored, and never back. At most one stand-in names it.
pub struct Value {
    pub layout: Layout,
    /// The most reductions and other passes that a chain of pending steps to it has.
    passes: u8,
    is_named: Cell<bool>,
    state: RefCell<State>,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Layout {
    pub dtype: DType,
    pub shape: Shape,
    pub order: Order,
}

enum State {
    Pending(Pending),
    Stored(Stored),
}

pub struct Pending {
    pub step: Step,
    pub operands: Operands,
}

pub enum Step {
    Fused(Rc<TypedStep>),
    /// Every element is its one operand, which a map can read in its place. Else this function makes it from its shape.
    Filled(Py<PyAny>),
    /// The elements of its first operand that the second picks, which is a stored mask of the same shape.
    Picked,
}

pub struct Stored {
    /// An array, or one of NumPy's scalars.
    pub object: Py<PyAny>,
    pub memory: Rc<Memory>,
}

pub enum Operand {
    Value(Rc<Value>),
    /// A plain number or one of NumPy's scalars, which is an input of the program.
    Number(Py<PyAny>),
    /// A plain number that is part of the program.
    Literal(Py<PyAny>),
}

impl Operand {
    pub fn value(&self) -> Option<&Rc<Value>> {
        if let Self::Value(value) = self { Some(value) } else { None }
    }

    pub fn clone_ref(&self, py: Python<'_>) -> Self {
        match self {
            Self::Value(value) => Self::Value(value.clone()),
            Self::Number(number) => Self::Number(number.clone_ref(py)),
            Self::Literal(number) => Self::Literal(number.clone_ref(py)),
        }
    }
}

impl Pending {
    pub fn values(&self) -> impl Iterator<Item = &Rc<Value>> {
        self.operands.iter().filter_map(Operand::value)
    }

    pub fn is_element_wise(&self) -> bool {
        matches!(&self.step, Step::Fused(step) if step.is_element_wise)
    }

    /// Tells the memory of each stored operand that it is read.
    pub fn note_reads(&self, py: Python<'_>) {
        self.values().filter_map(|value| value.stored()).for_each(|stored| stored.memory.note_reader(py));
    }
}

impl Layout {
    pub fn of(array: &Array<'_>, dtype: DType) -> Self {
        Self { dtype, shape: array.shape().into(), order: Order::of(array) }
    }

    /// The layout of a step's result.
    #[inline]
    pub fn of_result(dtype: DType, shape: Shape, operands: &[Operand]) -> Self {
        let layouts = operands.iter().filter_map(Operand::value).map(|value| &value.layout);
        let order = Order::of_result(&shape, layouts.map(|own| (own.order, &own.shape[..])));
        Self { dtype, shape, order }
    }

    pub fn elements(&self) -> usize {
        self.shape.iter().copied().fold(1, usize::saturating_mul)
    }

    pub fn bytes(&self) -> usize {
        self.elements().saturating_mul(self.dtype.size())
    }
}

impl Value {
    pub fn of_array(array: &Array<'_>, dtype: DType, memory: Rc<Memory>) -> Rc<Self> {
        let state = State::Stored(Stored { object: array.clone().into_any().unbind(), memory });
        Rc::new(Self { layout: Layout::of(array, dtype), passes: 0, is_named: false.into(), state: state.into() })
    }

    pub fn of_step(layout: Layout, pending: Pending) -> Rc<Self> {
        let earlier = pending.values().map(|value| value.passes()).max().unwrap_or(0);
        let is_pass = matches!(&pending.step, Step::Fused(step) if !step.is_element_wise && !step.has_table);
        let passes = earlier.saturating_add(is_pass.into());
        Rc::new(Self { layout, passes, is_named: false.into(), state: State::Pending(pending).into() })
    }

    #[inline]
    pub fn pending(&self) -> Option<Ref<'_, Pending>> {
        Ref::filter_map(self.state.borrow(), |state| if let State::Pending(own) = state { Some(own) } else { None })
            .ok()
    }

    #[inline]
    pub fn stored(&self) -> Option<Ref<'_, Stored>> {
        Ref::filter_map(self.state.borrow(), |state| if let State::Stored(own) = state { Some(own) } else { None }).ok()
    }

    pub fn is_pending(&self) -> bool {
        self.pending().is_some()
    }

    pub fn object<'py>(&self, py: Python<'py>) -> Option<Bound<'py, PyAny>> {
        self.stored().map(|stored| stored.object.bind(py).clone())
    }

    pub fn memory(&self) -> Option<Rc<Memory>> {
        self.stored().map(|stored| stored.memory.clone())
    }

    pub fn passes(&self) -> u8 {
        if self.is_pending() { self.passes } else { 0 }
    }

    pub fn is_named(&self) -> bool {
        self.is_named.get()
    }

    pub fn set_named(&self, is_named: bool) {
        self.is_named.set(is_named);
        if let Some(stored) = self.stored() {
            stored.memory.names.update(|names| if is_named { names + 1 } else { names - 1 });
        }
    }

    /// Gives a pending value its elements. If two threads compute one, the first to finish wins: the other's inputs may
    /// have been written since.
    pub fn store(&self, object: Bound<'_, PyAny>) {
        if self.is_pending() {
            let memory = Memory::new();
            memory.names.set(self.is_named().into());
            // Later steps may still be pending.
            memory.note_reader(object.py());
            drop(self.state.replace(State::Stored(Stored { object: object.unbind(), memory })));
        }
    }

    /// Gives a pending value another way to the same elements.
    pub fn redefine(&self, py: Python<'_>, pending: Pending) {
        if self.is_pending() {
            pending.note_reads(py);
            drop(self.state.replace(State::Pending(pending)));
        }
    }
}
