//! Which cache lines a loop asks for ahead of their use.

use crate::lower::{Lanes, Phase, SlotId};
use crate::process::CACHE_LINE;

/// A loop with fewer steps than this for each array waits for the cache, and only loses by prefetching.
const STEPS_PER_ARRAY: usize = 6;
const AHEAD: usize = 1024;

/// Each line as a slot, and an offset from the current block.
///
/// There are some only where the hardware's own prefetching falls behind: beside streaming stores, and in long bodies.
pub(super) fn lines(lanes: &Lanes, block: usize, streaming: bool) -> Vec<(SlotId, i32)> {
    let stores = lanes.stored().filter(|_| !streaming && lanes.accumulators.is_empty());
    let arrays: Vec<_> = lanes.block_loads().chain(stores).collect();
    let steps = lanes.steps.values().filter(|step| step.phase == Phase::Block).count();
    if !streaming && steps < STEPS_PER_ARRAY * arrays.len() {
        return Vec::new();
    }
    let offsets = |size: usize| (AHEAD..AHEAD + block * size).step_by(CACHE_LINE);
    arrays.into_iter().flat_map(|(slot, lane)| offsets(lane.size()).map(move |offset| (slot, offset as i32))).collect()
}
