//! What the last few calls worked out, kept for the next call whose arrays lie in the same way.
//!
//! A call holds the list while it runs. One that finds it taken, by another thread or by one that a `fork` left behind,
//! doesn't wait. It works everything out for itself.

use std::sync::Mutex;

use super::Input;
use super::call::Call;
use super::shapes::CallShapes;
use crate::array::{Raw, View, ViewMut};
use crate::error::Result;
use crate::expr::Weak;
use crate::plan::Plan;
use crate::runtime::Knobs;
use crate::shape::Axes;

/// A loop over blocks of an array meets two shapes, or four in two dimensions.
const REMEMBERED: usize = 4;

/// The dtypes, byte orders, shapes and strides of some arrays, one number after another.
struct Layouts(Vec<isize>);

impl Layouts {
    /// Stands for a scalar, of which the signature says all.
    const SCALAR: isize = -1;

    #[inline]
    fn heading(raw: &Raw) -> isize {
        (raw.shape.len() as isize) << 16 | (raw.dtype as isize) << 4 | raw.encoding as isize
    }

    /// Gives `take` one number after another, for as long as it returns true.
    #[inline]
    fn spell<'a>(mut arrays: impl Iterator<Item = Option<&'a Raw>>, mut take: impl FnMut(isize) -> bool) -> bool {
        arrays.all(|raw| {
            let Some(raw) = raw else { return take(Self::SCALAR) };
            let mut axes = raw.shape.iter().zip(&raw.strides);
            take(Self::heading(raw)) && axes.all(|(&length, &stride)| take(length as isize) && take(stride))
        })
    }

    fn new<'a>(arrays: impl Iterator<Item = Option<&'a Raw>>) -> Self {
        let mut numbers = Vec::new();
        Self::spell(arrays, |number| {
            numbers.push(number);
            true
        });
        Self(numbers)
    }

    #[inline]
    fn are_those_of<'a>(&self, arrays: impl Iterator<Item = Option<&'a Raw>>) -> bool {
        let mut numbers = self.0.iter().copied();
        Self::spell(arrays, |number| numbers.next() == Some(number)) && numbers.next().is_none()
    }
}

#[inline]
fn read<'a>(inputs: &'a [Input<'_>]) -> impl Iterator<Item = Option<&'a Raw>> {
    inputs.iter().map(|input| input.view().map(View::raw))
}

#[inline]
fn written<'a>(outputs: &'a [ViewMut<'_>]) -> impl Iterator<Item = Option<&'a Raw>> {
    outputs.iter().map(|output| Some(output.raw()))
}

pub(super) struct Remembered {
    inputs: Layouts,
    /// The weak inputs that subscripts depend on.
    bounds: Vec<Weak>,
    pub shapes: CallShapes,
    /// The last call on such inputs.
    pub last: Option<LastCall>,
}

impl Remembered {
    #[inline]
    fn is_for(&self, plan: &Plan, inputs: &[Input<'_>]) -> bool {
        self.inputs.are_those_of(read(inputs)) && self.bounds.iter().copied().eq(bounds(plan, inputs))
    }
}

#[inline]
fn bounds(plan: &Plan, inputs: &[Input<'_>]) -> impl Iterator<Item = Weak> {
    plan.weak.bound_inputs.iter().map(|&index| inputs[index].weak())
}

pub(super) struct LastCall {
    outputs: Layouts,
    knobs: &'static Knobs,
    pub call: Call,
    /// Whether it runs the plan that keeps dear values.
    pub is_keeping: bool,
}

impl LastCall {
    pub fn new(call: Call, is_keeping: bool, outputs: &[ViewMut<'_>], knobs: &'static Knobs) -> Self {
        Self { outputs: Layouts::new(written(outputs)), knobs, call, is_keeping }
    }

    #[inline]
    pub fn is_for(&self, outputs: &[ViewMut<'_>], knobs: &Knobs) -> bool {
        std::ptr::eq(self.knobs, knobs) && self.outputs.are_those_of(written(outputs))
    }
}

/// The latest comes first.
#[derive(Default)]
pub(super) struct Recent(Mutex<Vec<Remembered>>);

impl Recent {
    /// Calls `work` with what is known for inputs that lie as these do, which must have the graph's types.
    ///
    /// `None` if other axes of theirs have length 1 than the graph was made for.
    #[inline]
    pub fn with<T>(
        &self,
        plan: &Plan,
        inputs: &[Input<'_>],
        work: impl FnOnce(&mut Remembered) -> T,
    ) -> Result<Option<T>> {
        let (mut held, mut own) = (self.0.try_lock().ok(), Vec::new());
        let list = held.as_deref_mut().unwrap_or(&mut own);
        let is_known = list.first().is_some_and(|first| first.is_for(plan, inputs));
        if !is_known && !bring_to_the_front(list, plan, inputs)? {
            return Ok(None);
        }
        Ok(Some(work(&mut list[0])))
    }
}

#[inline(never)]
fn bring_to_the_front(list: &mut Vec<Remembered>, plan: &Plan, inputs: &[Input<'_>]) -> Result<bool> {
    if let Some(position) = list.iter().position(|known| known.is_for(plan, inputs)) {
        list[..=position].rotate_right(1);
        return Ok(true);
    }
    if inputs.iter().zip(&plan.graph.inputs).any(|(input, expected)| Axes::varying(input.shape()) != expected.varying) {
        return Ok(false);
    }
    let (shapes, bounds) = (CallShapes::new(plan, inputs)?, bounds(plan, inputs).collect());
    let new = Remembered { inputs: Layouts::new(read(inputs)), bounds, shapes, last: None };
    list.truncate(REMEMBERED - 1);
    list.insert(0, new);
    Ok(true)
}
