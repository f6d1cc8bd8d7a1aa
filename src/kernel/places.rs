//! Binds a plan's places to one call's memory.

use std::borrow::Cow;

use cranelift_entity::SecondaryMap;

use super::Input;
use crate::array::{Raw, ViewMut};
use crate::eval::WeakValues;
use crate::fusion::{Place, TemporaryId};
use crate::graph::{Graph, NodeId};

/// The arrays that a call makes for itself.
#[derive(Default)]
pub(super) struct OwnArrays {
    pub temporaries: SecondaryMap<TemporaryId, Option<Raw>>,
    /// The copy that stages write in place of each deferred output. It is empty if there is none.
    pub stand_ins: Vec<Option<Raw>>,
}

pub(super) struct Places<'a> {
    pub graph: &'a Graph,
    pub inputs: &'a [Input<'a>],
    pub outputs: &'a [ViewMut<'a>],
    pub weak: &'a WeakValues,
    /// A flat call has none.
    pub own: Option<&'a OwnArrays>,
}

impl<'a> Places<'a> {
    /// Where one of a stage's operands lies.
    #[inline(always)]
    pub fn locate(&self, (id, place): &'a (NodeId, Place)) -> Cow<'a, Raw> {
        match place {
            Place::Input(index) => self.inputs[*index].raw(),
            Place::Output(index) => match self.own.and_then(|own| own.stand_ins.get(*index)) {
                Some(Some(stand_in)) => Cow::Borrowed(stand_in),
                _ => Cow::Borrowed(self.outputs[*index].raw()),
            },
            Place::Temporary(temporary) => Cow::Borrowed(self.temporary(*temporary)),
            Place::Weak(step) => Cow::Owned(Raw::scalar(&self.weak[*step], self.graph[*id].dtype())),
            Place::Constant(bits) => Cow::Owned(Raw::scalar(bits, self.graph[*id].dtype())),
        }
    }

    pub fn temporary(&self, temporary: TemporaryId) -> &'a Raw {
        let raw = self.own.and_then(|own| own.temporaries[temporary].as_ref());
        raw.unwrap_or_else(|| unreachable!("{temporary:?} has no memory"))
    }
}
