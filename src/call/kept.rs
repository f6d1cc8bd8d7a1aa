//! Arguments that were found to fit a call, and that can change only in ways which are quick to check again.

#![expect(unsafe_code, reason = "keeps views past their borrow")]

use super::input::Value;
use super::{Arguments, BoundCall, Call, Input};
use crate::array::{Encoding, Raw, View, ViewMut};

/// A copy of a call's arguments. Its arrays may not be read until they are put somewhere again.
pub struct KeptArguments {
    /// They have no names, which only a new plan would need.
    inputs: Vec<Input<'static>>,
    outputs: Vec<ViewMut<'static>>,
    /// The plain numbers that subscripts, and so shapes, depend on.
    bounds: Vec<usize>,
    /// Whether an array lies elsewhere than when they last fitted, and so may overlap another in a new way.
    have_moved: bool,
}

impl KeptArguments {
    /// `None` unless they fit the call, and are only plain arrays and scalars without names.
    pub(crate) fn new(call: &Call, arguments: Arguments<'_>) -> Option<Self> {
        // A flat call takes any length, and binding it again goes by its own.
        call.bind(arguments)?.unbound().filter(|own| own.is_same(call) && !arguments.outputs.is_empty())?;
        let plain = |raw: &Raw| (raw.encoding == Encoding::Plain).then(|| raw.clone());
        let input = |input: &Input<'_>| {
            let value = match &input.value {
                _ if !input.is_bare() => return None,
                Value::View(view) => Value::View(View::of(plain(view.raw()).filter(|_| view.validity().is_none())?)),
                Value::Scalar(scalar) => Value::Scalar(*scalar),
                Value::Weak(weak) => Value::Weak(*weak),
            };
            Some(Input::of(value))
        };
        let output = |view: &ViewMut<'_>| plain(view.raw()).filter(|_| view.flags().is_none()).map(ViewMut::of);
        let inputs = arguments.inputs.iter().map(input).collect::<Option<_>>()?;
        Some(Self {
            inputs,
            outputs: arguments.outputs.iter().map(output).collect::<Option<_>>()?,
            bounds: call.compiled().plan.weak.bound_inputs.clone(),
            have_moved: false,
        })
    }

    /// Says where an input's first element lies, if it has this shape and these strides. Returns whether it has.
    #[inline]
    pub fn put_input(&mut self, index: usize, first: *mut u8, shape: &[usize], strides: &[isize]) -> bool {
        let Value::View(view) = &mut self.inputs[index].value else { return false };
        self.have_moved |= view.raw().address != first.into();
        view.move_to(first, shape, strides)
    }

    /// The same for an output.
    #[inline]
    pub fn put_output(&mut self, index: usize, first: *mut u8, shape: &[usize], strides: &[isize]) -> bool {
        self.have_moved |= self.outputs[index].raw().address != first.into();
        self.outputs[index].move_to(first, shape, strides)
    }

    /// Replaces a scalar by another of its type. Returns whether it was one, and changes no shape.
    #[inline]
    pub fn put_scalar(&mut self, index: usize, scalar: &Input<'_>) -> bool {
        match (&mut self.inputs[index].value, &scalar.value) {
            (Value::Scalar(own), Value::Scalar(new)) if own.dtype() == new.dtype() => *own = *new,
            (Value::Weak(own), Value::Weak(new)) if self.bounds.contains(&index) => return own == new,
            (Value::Weak(own), Value::Weak(new)) if own.kind() == new.kind() => *own = *new,
            _ => return false,
        }
        true
    }

    /// The arguments, and the call on them if they still fit it.
    ///
    /// # Safety
    ///
    /// The call must be the one that they were kept for, and each array must be valid for as long as they are borrowed.
    #[inline]
    pub(crate) unsafe fn bind<'a>(&'a mut self, call: &'a Call) -> (Arguments<'a>, Option<BoundCall<'a>>) {
        let arguments = Arguments { inputs: &self.inputs, outputs: &self.outputs };
        // SAFETY: they fitted, and only addresses and the values of scalars can have changed since.
        let bound = unsafe { call.bind_again(arguments, self.have_moved) };
        self.have_moved = bound.is_none();
        (arguments, bound)
    }
}
