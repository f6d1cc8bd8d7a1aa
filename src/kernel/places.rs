//! Binds a plan's places to one call's memory.

use std::borrow::Cow;
use std::ptr::from_ref;

use super::Input;
use super::derived::{DerivedLayout, Origin};
use super::temporaries::{OwnArray, OwnArrays};
use crate::array::{Address, Raw, ViewMut};
use crate::eval::WeakValues;
use crate::fusion::{DerivedId, Place};
use crate::graph::{Action, Graph, NodeId};

/// What changes from one call to the next.
#[derive(Clone, Copy)]
pub(super) struct Arguments<'a> {
    pub inputs: &'a [Input<'a>],
    pub outputs: &'a [ViewMut<'a>],
    pub weak: &'a WeakValues,
}

pub(super) struct Places<'a> {
    pub arguments: Arguments<'a>,
    /// The call's own arrays, and where their arena starts. A flat call has none.
    pub own: Option<(&'a OwnArrays, *mut u8)>,
}

impl<'a> Places<'a> {
    /// Where a place's first element lies, for as long as it is borrowed.
    #[inline(always)]
    pub fn address(&self, place: &'a Place) -> Address {
        if let Some((array, arena)) = self.own_array(*place) {
            return arena.wrapping_add(array.offset).into();
        }
        match place {
            Place::Input(index) => self.arguments.inputs[*index].address(),
            Place::Output(index) => self.arguments.outputs[*index].raw().address,
            Place::Weak(step) => from_ref(&self.arguments.weak[*step]).cast_mut().cast::<u8>().into(),
            Place::Constant(bits) => from_ref(bits).cast_mut().cast::<u8>().into(),
            Place::Derived(id) => self.derived_address(*id),
            Place::Temporary(id) => unreachable!("{id:?} has no memory"),
        }
    }

    #[inline(never)]
    fn derived_address(&self, id: DerivedId) -> Address {
        let layout = self.derived(id);
        let origin = match &layout.origin {
            Origin::Place(place) => self.address(place),
            Origin::List(bytes) => bytes.as_ptr().cast_mut().into(),
            Origin::Zero => Address::Count(0),
        };
        origin.offset(layout.offset)
    }

    pub fn derived_array(&self, id: DerivedId) -> Raw {
        self.derived(id).raw(self.derived_address(id))
    }

    fn derived(&self, id: DerivedId) -> &'a DerivedLayout {
        self.own.map_or_else(|| unreachable!("a flat call has no {id:?}"), |(own, _)| &own.derived[id])
    }

    /// The shape and strides of one of a stage's operands.
    pub fn layout(&self, graph: &Graph, &(id, place): &(NodeId, Place)) -> Cow<'a, Raw> {
        match (self.own_array(place), place) {
            (Some((array, arena)), _) => Cow::Owned(array.raw(arena)),
            (None, Place::Input(index)) => self.arguments.inputs[index].raw(),
            (None, Place::Output(index)) => Cow::Borrowed(self.arguments.outputs[index].raw()),
            (None, Place::Derived(derived)) if !matches!(graph[id].action, Action::Table { .. }) => {
                Cow::Owned(self.derived(derived).raw(Address::NOWHERE))
            }
            (None, _) => Cow::Owned(Raw::scalar(&[0; 2], graph[id].dtype())),
        }
    }

    #[inline(always)]
    fn own_array(&self, place: Place) -> Option<(&'a OwnArray, *mut u8)> {
        let (own, arena) = self.own?;
        match place {
            Place::Output(index) => own.stand_ins[index].as_ref().map(|stand_in| (stand_in, arena)),
            Place::Temporary(id) => Some((own.temporary(id), arena)),
            Place::Input(_) | Place::Weak(_) | Place::Constant(_) | Place::Derived(_) => None,
        }
    }
}
