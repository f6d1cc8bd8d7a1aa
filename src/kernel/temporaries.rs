//! Where a call's own arrays lie. They share one arena, which is allocated before any stage runs.

use std::fmt;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::axis_order::{Orders, laid_out};
use crate::array::{Arena, Raw, too_large};
use crate::error::Error;
use crate::fusion::{Place, Temporary, TemporaryId};
use crate::graph::{Extents, NodeId};
use crate::plan::Plan;
use crate::shape::{Dims, element_count};

#[derive(Clone)]
pub(super) struct OwnArray {
    /// The node whose value it holds.
    node: NodeId,
    temporary: Temporary,
    shape: Dims,
    strides: Dims<isize>,
    /// Where it starts in the arena.
    pub offset: usize,
}

impl OwnArray {
    fn bytes(&self) -> usize {
        element_count(&self.shape).unwrap_or(usize::MAX).saturating_mul(self.temporary.dtype.size())
    }

    pub fn raw(&self, arena: *mut u8) -> Raw {
        let (dtype, shape, strides) = (self.temporary.dtype, self.shape.clone(), self.strides.clone());
        Raw { pointer: arena.wrapping_add(self.offset), dtype, swapped: false, shape, strides }
    }
}

/// The arrays that a call makes for itself.
#[derive(Default)]
pub(super) struct OwnArrays {
    temporaries: SecondaryMap<TemporaryId, Option<OwnArray>>,
    /// The copy that stages write in place of each deferred output.
    pub stand_ins: Vec<Option<OwnArray>>,
    pub arena: Arena,
}

impl OwnArrays {
    /// Gives each array its strides, but no room yet. An output gets a stand-in if it is `deferred`.
    pub fn new(plan: &Plan, extents: &Extents, orders: &Orders, deferred: &[bool]) -> Self {
        let graph = &plan.graph;
        let lay_out = |node, temporary @ Temporary { dtype, shape }| {
            let raw = laid_out(std::ptr::null_mut(), dtype, &extents[shape], &orders.of(graph, shape));
            OwnArray { node, temporary, shape: raw.shape, strides: raw.strides, offset: 0 }
        };
        let mut own = Self::default();
        for (output, &is_deferred) in graph.outputs.iter().zip(deferred) {
            let stand_in = Temporary { dtype: graph[output.node].dtype(), shape: output.shape };
            own.stand_ins.push(is_deferred.then(|| lay_out(output.node, stand_in)));
        }
        for (node, id) in plan.stages.iter().flat_map(|stage| temporaries(&stage.results)) {
            own.temporaries[id] = Some(lay_out(node, plan.temporaries[id]));
        }
        own
    }

    /// Finds room for each. After its last stage, a temporary leaves its room to the next one of its size.
    pub fn find_room(&mut self, plan: &Plan) {
        for stand_in in self.stand_ins.iter_mut().flatten() {
            stand_in.offset = self.arena.reserve(stand_in.bytes());
        }
        let mut last_users = SecondaryMap::<TemporaryId, usize>::new();
        for (position, stage) in plan.stages.iter().enumerate() {
            temporaries(&stage.arguments)
                .chain(temporaries(&stage.results))
                .for_each(|(_, id)| last_users[id] = position);
        }
        let mut spare = FxHashMap::<usize, Vec<usize>>::default();
        for (position, stage) in plan.stages.iter().enumerate() {
            for (_, id) in temporaries(&stage.results) {
                let Some(array) = &mut self.temporaries[id] else { continue };
                let reused = spare.get_mut(&array.bytes()).and_then(Vec::pop);
                array.offset = reused.unwrap_or_else(|| self.arena.reserve(array.bytes()));
            }
            let used = temporaries(&stage.arguments).chain(temporaries(&stage.results));
            for (_, id) in used.filter(|&(_, id)| last_users[id] == position) {
                spare.entry(self.temporary(id).bytes()).or_default().push(self.temporary(id).offset);
            }
        }
    }

    #[inline]
    pub fn temporary(&self, id: TemporaryId) -> &OwnArray {
        self.temporaries[id].as_ref().unwrap_or_else(|| unreachable!("no stage writes {id:?}"))
    }

    /// The error for an arena that the system refuses. It blames the largest array.
    pub fn refusal(&self, plan: &Plan) -> Error {
        let stand_ins = (1..).zip(&self.stand_ins).map(|(number, array)| (Some(number), array));
        let arrays = stand_ins.chain(self.temporaries.values().map(|array| (None, array)));
        let arrays = arrays.filter_map(|(output, array)| Some((output, array.as_ref()?)));
        let (output, largest) =
            arrays.max_by_key(|(_, array)| array.bytes()).unwrap_or_else(|| unreachable!("the arena is empty"));
        let what = fmt::from_fn(|f| match output {
            Some(number) => write!(f, "a copy of output {number}"),
            None => write!(f, "the value of `{}`", plan.graph.quoted(largest.node)),
        });
        too_large(largest.temporary.dtype, &largest.shape, &what)
    }
}

fn temporaries(places: &[(NodeId, Place)]) -> impl Iterator<Item = (NodeId, TemporaryId)> {
    places.iter().filter_map(|&(node, place)| if let Place::Temporary(id) = place { Some((node, id)) } else { None })
}
