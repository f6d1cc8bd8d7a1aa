//! Binds a plan's places to one call's memory.

use std::ptr::from_ref;

use super::temporaries::OwnArrays;
use crate::array::Address;
use crate::call::Arguments;
use crate::eval::WeakValues;
use crate::fusion::{DerivedId, Place};
use crate::graph::Action;
use crate::plan::Plan;

pub(in crate::call) struct Places<'a> {
    pub plan: &'a Plan,
    pub arguments: Arguments<'a>,
    pub weak: &'a WeakValues,
    /// The call's own arrays, and where their arena starts. A flat call has none.
    pub own: Option<(&'a OwnArrays, *mut u8)>,
}

impl<'a> Places<'a> {
    /// Where a place's first element lies, for as long as it is borrowed.
    #[inline(always)]
    pub fn address(&self, place: &'a Place) -> Address {
        if let Some((own, arena)) = self.own
            && let Some(array) = own.at(*place)
        {
            return arena.wrapping_add(array.offset).into();
        }
        match place {
            Place::Input(index) => match self.arguments.input(&self.plan.graph, *index) {
                Some(array) => array.address,
                None => self.arguments.inputs[*index].address(),
            },
            Place::Output(index) if let Some(array) = self.arguments.output(&self.plan.graph, *index) => array.address,
            Place::Weak(step) => from_ref(&self.weak[*step]).cast_mut().cast::<u8>().into(),
            Place::Constant(bits) => from_ref(bits).cast_mut().cast::<u8>().into(),
            Place::Derived(id) => self.derived_address(*id),
            Place::Positions(_) => Address::Count(0),
            Place::Output(_) | Place::Temporary(_) => unreachable!("{place:?} has no memory"),
        }
    }

    /// Where its first piece starts. Any loop but a map's cells reads arrays that have only one.
    #[inline(never)]
    fn derived_address(&self, id: DerivedId) -> Address {
        let Some((own, _)) = self.own else { unreachable!("a flat call has no {id:?}") };
        let piece = &own.derived[id][0];
        let derived = &self.plan.split.derived[id];
        match &self.plan.graph[derived.node].action {
            Action::List(bytes) => bytes.as_ptr().cast_mut().into(),
            _ => self.address(&piece.origin).offset(piece.offset),
        }
    }
}
