//! Which cache lines a loop asks for ahead of their use.

use crate::lower::{Lane, Lanes, Phase, SlotId, Stores, Variant};
use crate::process::CACHE_LINE;

/// A loop with fewer steps than this for each array waits for the cache, and only loses by prefetching.
const STEPS_PER_ARRAY: usize = 6;
const AHEAD: usize = 1024;
/// What an argument has of a block of rows, beside a result as large.
const NEXT_BLOCK_OF_ROWS: usize = 144 << 10;

/// Each line as a slot, and an offset from the current block.
///
/// There are some only where the hardware's own prefetching falls behind: beside streaming stores, in long bodies, and
/// in a stage that writes one block of rows while nothing reads the next.
pub(super) fn lines(lanes: &Lanes, block: usize, variant: Variant) -> Vec<(SlotId, i32)> {
    let streaming = variant.stores != Stores::Cached;
    let lines_of = |(slot, lane): (SlotId, Lane), distance: usize| {
        (distance..distance + block * lane.size()).step_by(CACHE_LINE).map(move |offset| (slot, offset as i32))
    };
    if let Some(argument) = variant.reads_ahead {
        let array = lanes.block_loads().find(|(slot, _)| slot.as_u32() == argument.into());
        return array.into_iter().flat_map(|array| lines_of(array, NEXT_BLOCK_OF_ROWS)).collect();
    }
    let stores = lanes.stored().filter(|_| !streaming && lanes.accumulators.is_empty());
    let arrays: Vec<_> = lanes.block_loads().chain(stores).collect();
    let steps = lanes.steps.values().filter(|step| step.phase == Phase::Block).count();
    if !streaming && steps < STEPS_PER_ARRAY * arrays.len() {
        return Vec::new();
    }
    arrays.into_iter().flat_map(|array| lines_of(array, AHEAD)).collect()
}
