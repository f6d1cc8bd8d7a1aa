//! Where a call's own arrays lie. They share one arena, which is allocated before any stage runs.

use std::fmt;

use cranelift_entity::SecondaryMap;

use super::derived::{DerivedLayouts, Piece, lay_out};
use super::packing::Packing;
use crate::array::{Arena, Layout, Raw, too_large};
use crate::call::fingerprint::Fingerprint;
use crate::call::sections::Section;
use crate::call::shapes::CallShapes;
use crate::error::Error;
use crate::fusion::{Place, Temporary, TemporaryId};
use crate::graph::{Graph, NodeId};
use crate::plan::Plan;
use crate::shape::element_count;

#[derive(Clone)]
pub(in crate::call) struct OwnArray {
    /// The node whose value it holds.
    node: NodeId,
    layout: Layout,
    /// Where it starts in the arena.
    pub(super) offset: usize,
}

impl OwnArray {
    fn bytes(&self) -> usize {
        element_count(&self.layout.shape).unwrap_or(usize::MAX).saturating_mul(self.layout.dtype.size())
    }

    pub fn raw(&self, arena: *mut u8) -> Raw {
        self.layout.at(arena.wrapping_add(self.offset).into())
    }
}

/// The arrays that a call makes for itself.
#[derive(Default)]
pub(in crate::call) struct OwnArrays {
    temporaries: SecondaryMap<TemporaryId, Option<OwnArray>>,
    /// The copy that stages write in place of each deferred output.
    pub stand_ins: Vec<Option<OwnArray>>,
    pub arena: Arena,
    /// These need no room.
    pub(super) derived: DerivedLayouts,
}

impl OwnArrays {
    /// Gives each array its strides, but no room yet. An output gets a stand-in if it is `deferred`.
    ///
    /// `None` if a join would have over `most_pieces`.
    pub fn new(
        plan: &Plan,
        shapes: &CallShapes,
        callers: &Fingerprint,
        deferred: &[bool],
        most_pieces: usize,
    ) -> Option<Self> {
        let graph = &plan.graph;
        let array = |node, dtype, shape| OwnArray { node, layout: shapes.new_array(graph, dtype, shape), offset: 0 };
        let mut own = Self::default();
        for (output, &is_deferred) in graph.outputs.iter().zip(deferred) {
            own.stand_ins.push(is_deferred.then(|| array(output.node, graph[output.node].dtype(), output.shape)));
        }
        for &(node, place) in plan.split.stages.iter().flat_map(|stage| &stage.results) {
            let Some(id) = place.temporary() else { continue };
            let Temporary { dtype, shape, .. } = plan.split.temporaries[id];
            own.temporaries[id] = Some(array(node, dtype, shape));
        }
        own.derived =
            lay_out(plan, &shapes.extents, most_pieces, |id, place| own.layout(graph, shapes, callers, (id, place)))?;
        Some(own)
    }

    /// The pieces of what lies in a place, if it has several.
    pub fn pieces(&self, place: Place) -> Option<&Vec<Piece>> {
        place.derived().map(|id| &self.derived[id]).filter(|pieces| pieces.len() > 1)
    }

    /// The array that a stage writes or reads in a place, if that is one of these.
    #[inline(always)]
    pub(super) fn at(&self, place: Place) -> Option<&OwnArray> {
        match place {
            Place::Output(index) => self.stand_ins[index].as_ref(),
            Place::Temporary(id) => self.temporaries[id].as_ref(),
            Place::Input(_) | Place::Weak(_) | Place::Constant(_) | Place::Derived(_) | Place::Positions(_) => None,
        }
    }

    /// The layout of a node in a place. Only before [`find_room`](Self::find_room) does every temporary have one.
    pub fn layout(
        &self,
        graph: &Graph,
        shapes: &CallShapes,
        callers: &Fingerprint,
        (id, place): (NodeId, Place),
    ) -> Layout {
        match place {
            _ if let Some(array) = self.at(place) => array.layout.clone(),
            Place::Input(index) => callers.inputs[index].clone(),
            Place::Output(index) => callers.outputs[index].clone(),
            Place::Derived(derived) => self.derived[derived][0].layout.clone(),
            Place::Positions(shape) => Layout::counting(graph[id].dtype(), &shapes.extents[shape]),
            Place::Weak(_) | Place::Constant(_) => Layout::dense(graph[id].dtype(), &[]),
            Place::Temporary(id) => unreachable!("{id:?} has no layout"),
        }
    }

    /// Finds room for each array that isn't local to a section. After its last section, a temporary gives its room up.
    pub fn find_room(&mut self, sections: &[Section]) {
        let mut packing = Packing::default();
        for stand_in in self.stand_ins.iter_mut().flatten() {
            stand_in.offset = packing.take(stand_in.bytes());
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
        for (_, is_last, id) in events {
            let Some(array) = &mut self.temporaries[id] else { continue };
            match is_last {
                true => packing.give_back(array.offset, array.bytes()),
                false => array.offset = packing.take(array.bytes()),
            }
        }
        self.arena.reserve(packing.peak);
    }

    /// The room of the temporaries that the plan expects to stay in the cache. Those within a block take none.
    pub fn bytes_that_should_fit_cache(&self, plan: &Plan) -> usize {
        let kept = self.temporaries.iter().filter(|&(id, _)| plan.split.temporaries[id].should_fit_cache);
        kept.flat_map(|(_, array)| array).map(OwnArray::bytes).fold(0, usize::saturating_add)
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
        too_large(largest.layout.dtype, &largest.layout.shape, &what)
    }
}
