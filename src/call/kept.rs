//! Arguments that were found to fit a call, and that can change only in ways which are quick to check again.

#![expect(unsafe_code, reason = "keeps views past their borrow")]

use std::sync::Arc;

use super::input::Value;
use super::{Arguments, BoundCall, Call, CompiledPlan, Input};
use crate::array::{Encoding, Raw, Start, ViewMut};
use crate::graph::InputType;

/// A copy of a call's arguments. Its arrays may not be read until they are put somewhere again.
pub struct KeptArguments {
    /// Their names and annotations lie in `compiled`.
    inputs: Vec<Input<'static>>,
    outputs: Vec<ViewMut<'static>>,
    compiled: Arc<CompiledPlan>,
    /// Whether an array lies elsewhere than when they last fitted, and so may overlap another in a new way.
    have_moved: bool,
}

impl KeptArguments {
    /// The inputs must have the plan's types.
    pub(crate) fn new(compiled: &Arc<CompiledPlan>, arguments: Arguments<'_>) -> Self {
        let compiled = compiled.clone();
        let detached = |(input, ty): (&Input<'_>, &InputType)| {
            // SAFETY: a plan never changes or moves, and this one is kept beside the inputs, which `bind` only lends.
            input.detached(unsafe { &*std::ptr::from_ref(ty) })
        };
        let inputs = arguments.inputs.iter().zip(&compiled.specialisation.inputs).map(detached).collect();
        let outputs = arguments.outputs.iter().map(ViewMut::detached).collect();
        Self { inputs, outputs, compiled, have_moved: false }
    }

    /// Says where an input now starts. Returns whether it is an array, and can lie there.
    #[inline]
    pub fn move_input(&mut self, index: usize, start: Start) -> bool {
        let Value::View(view) = &mut self.inputs[index].value else { return false };
        let has_moved = view.move_to(start);
        self.have_moved |= has_moved != Some(false);
        has_moved.is_some()
    }

    /// Says where an output now starts. Returns whether it can lie there.
    #[inline]
    pub fn move_output(&mut self, index: usize, start: Start) -> bool {
        let has_moved = self.outputs[index].move_to(start);
        self.have_moved |= has_moved != Some(false);
        has_moved.is_some()
    }

    /// Moves an input, if it is a plain array of this shape and these strides. Returns whether it is.
    #[inline]
    pub fn put_input(&mut self, index: usize, first: *mut u8, shape: &[usize], strides: &[isize]) -> bool {
        let view = self.inputs[index].view().filter(|view| view.validity().is_none());
        view.is_some_and(|view| is_plain_like(view.raw(), shape, strides)) && self.move_input(index, plain_start(first))
    }

    /// Moves an output, if it is a plain array of this shape and these strides. Returns whether it is.
    #[inline]
    pub fn put_output(&mut self, index: usize, first: *mut u8, shape: &[usize], strides: &[isize]) -> bool {
        let view = &self.outputs[index];
        view.flags().is_none()
            && is_plain_like(view.raw(), shape, strides)
            && self.move_output(index, plain_start(first))
    }

    /// Replaces a scalar by another of its type. Returns whether it was one, and changes no shape.
    #[inline]
    pub fn put_scalar(&mut self, index: usize, scalar: &Input<'_>) -> bool {
        let input = &mut self.inputs[index];
        if !input.has_annotation_of(scalar) {
            return false;
        }
        let shapes_depend_on_it = || self.compiled.plan.weak.bound_inputs.contains(&index);
        match (&mut input.value, &scalar.value) {
            (Value::Scalar(own), Value::Scalar(new)) if own.dtype() == new.dtype() => *own = *new,
            (Value::Weak(own), Value::Weak(new)) if shapes_depend_on_it() => return own == new,
            (Value::Weak(own), Value::Weak(new)) if own.kind() == new.kind() => *own = *new,
            _ => return false,
        }
        true
    }

    /// The arguments, and the call on them if they still fit it.
    ///
    /// # Safety
    ///
    /// They must have fitted this very call when they were kept, with outputs. Each array must be valid for as long as
    /// they are borrowed.
    #[inline]
    pub(crate) unsafe fn bind<'a>(&'a mut self, call: &'a Call) -> (Arguments<'a>, Option<BoundCall<'a>>) {
        let arguments = Arguments { inputs: &self.inputs, outputs: &self.outputs };
        // SAFETY: they fitted, and only addresses and the values of scalars can have changed since.
        let bound = unsafe { call.bind_again(arguments, self.have_moved) };
        self.have_moved = bound.is_none();
        (arguments, bound)
    }
}

#[inline]
fn is_plain_like(array: &Raw, shape: &[usize], strides: &[isize]) -> bool {
    array.encoding == Encoding::Plain && array.shape.iter().eq(shape) && array.strides.iter().eq(strides)
}

#[inline]
fn plain_start(values: *mut u8) -> Start {
    Start { values, flags: std::ptr::null_mut(), bit_offset: 0 }
}
