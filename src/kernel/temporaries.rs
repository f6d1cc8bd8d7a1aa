//! Where a call's own arrays lie. They share one arena, which is allocated before any stage runs.

use std::fmt;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::axis_order::{Orders, laid_out};
use super::derived::DerivedLayouts;
use super::sections::Section;
use crate::array::{Arena, Encoding, Raw, too_large};
use crate::error::Error;
use crate::fusion::{Temporary, TemporaryId};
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
        Raw { address: arena.wrapping_add(self.offset).into(), dtype, encoding: Encoding::Plain, shape, strides }
    }
}

/// The arrays that a call makes for itself.
#[derive(Default)]
pub(super) struct OwnArrays {
    temporaries: SecondaryMap<TemporaryId, Option<OwnArray>>,
    /// The copy that stages write in place of each deferred output.
    pub stand_ins: Vec<Option<OwnArray>>,
    pub arena: Arena,
    /// These need no room.
    pub derived: DerivedLayouts,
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
        for &(node, place) in plan.stages.iter().flat_map(|stage| &stage.results) {
            let Some(id) = place.temporary() else { continue };
            own.temporaries[id] = Some(lay_out(node, plan.temporaries[id]));
        }
        own
    }

    /// Finds room for each that isn't local to a section. After its last section, a temporary leaves its room to the
    /// next one of its size.
    pub fn find_room(&mut self, sections: &[Section]) {
        for stand_in in self.stand_ins.iter_mut().flatten() {
            stand_in.offset = self.arena.reserve(stand_in.bytes());
        }
        let mut lives = SecondaryMap::<TemporaryId, Option<(usize, usize)>>::new();
        for (position, section) in sections.iter().enumerate() {
            for id in section.places.iter().flatten().chain(&section.roots).filter_map(|place| place.temporary()) {
                lives[id] = Some((lives[id].map_or(position, |(first, _)| first), position));
            }
        }
        // Within a section, all arrays get their room before any gives it up.
        let mut events = Vec::new();
        for (id, array) in self.temporaries.iter_mut() {
            match lives[id] {
                Some((first, last)) => events.extend([(first, false, id), (last, true, id)]),
                None => *array = None,
            }
        }
        events.sort_by_key(|&(position, is_last, _)| (position, is_last));
        let mut spare = FxHashMap::<usize, Vec<usize>>::default();
        for (_, is_last, id) in events {
            let Some(array) = &mut self.temporaries[id] else { continue };
            let spare = spare.entry(array.bytes()).or_default();
            match is_last {
                true => spare.push(array.offset),
                false => array.offset = spare.pop().unwrap_or_else(|| self.arena.reserve(array.bytes())),
            }
        }
    }

    /// The bytes of those temporaries that hold the values of these nodes, and have room here.
    pub fn bytes_of(&self, nodes: &[NodeId]) -> usize {
        let arrays = self.temporaries.values().flatten().filter(|array| nodes.contains(&array.node));
        arrays.map(OwnArray::bytes).fold(0, usize::saturating_add)
    }

    #[inline]
    pub fn temporary(&self, id: TemporaryId) -> &OwnArray {
        self.temporaries[id].as_ref().unwrap_or_else(|| unreachable!("{id:?} has no room"))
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
