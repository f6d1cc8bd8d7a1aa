//! Memory for a call's own arrays. It is all allocated before any stage runs.

use std::fmt;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::axis_order::{Orders, laid_out};
use super::places::OwnArrays;
use crate::array::{Buffer, Raw};
use crate::error::Result;
use crate::fusion::{Place, Temporary, TemporaryId};
use crate::graph::{Extents, NodeId};
use crate::plan::Plan;
use crate::shape::element_count;

/// The arrays, and the buffers that they point into. An output gets a stand-in if it is `deferred`.
pub(super) fn allocate(
    plan: &Plan,
    extents: &Extents,
    orders: &Orders,
    deferred: &[bool],
) -> Result<(OwnArrays, Vec<Buffer>)> {
    let graph = &plan.graph;
    let mut buffers = Vec::new();
    let mut new_memory = |Temporary { dtype, shape }, what: &dyn fmt::Display| -> Result<*mut u8> {
        Ok(buffers.push_mut(Buffer::new(dtype, &extents[shape], what)?).pointer())
    };
    let lay_out = |pointer, Temporary { dtype, shape }| -> Raw {
        laid_out(pointer, dtype, &extents[shape], &orders.of(graph, shape))
    };

    let mut own = OwnArrays::default();
    for (index, output) in graph.outputs.iter().enumerate().filter(|&(index, _)| deferred[index]) {
        let stand_in = Temporary { dtype: graph[output.node].dtype(), shape: output.shape };
        let pointer = new_memory(stand_in, &format_args!("a copy of output {}", index + 1))?;
        own.stand_ins.resize(index, None);
        own.stand_ins.push(Some(lay_out(pointer, stand_in)));
    }

    let mut last_users = SecondaryMap::<TemporaryId, usize>::new();
    for (position, stage) in plan.stages.iter().enumerate() {
        temporaries(&stage.arguments).chain(temporaries(&stage.results)).for_each(|(_, id)| last_users[id] = position);
    }
    // After its last stage, a temporary leaves its memory to the next one of its size.
    let mut spare = FxHashMap::<_, Vec<*mut u8>>::default();
    let size = |Temporary { dtype, shape }| (dtype.size(), element_count(&extents[shape]));
    for (position, stage) in plan.stages.iter().enumerate() {
        for (node, id) in temporaries(&stage.results) {
            let temporary = plan.temporaries[id];
            let what = fmt::from_fn(|f| write!(f, "the value of `{}`", graph.quoted(node)));
            let reused = spare.get_mut(&size(temporary)).and_then(Vec::pop);
            let pointer = reused.map_or_else(|| new_memory(temporary, &what), Ok)?;
            own.temporaries[id] = Some(lay_out(pointer, temporary));
        }
        if position + 1 < plan.stages.len() {
            let used = temporaries(&stage.arguments).chain(temporaries(&stage.results));
            for (_, id) in used.filter(|&(_, id)| last_users[id] == position) {
                spare
                    .entry(size(plan.temporaries[id]))
                    .or_default()
                    .extend(own.temporaries[id].as_ref().map(|raw| raw.pointer));
            }
        }
    }
    Ok((own, buffers))
}

fn temporaries(places: &[(NodeId, Place)]) -> impl Iterator<Item = (NodeId, TemporaryId)> {
    places.iter().filter_map(|&(node, place)| if let Place::Temporary(id) = place { Some((node, id)) } else { None })
}
