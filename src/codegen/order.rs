//! The order in which a phase's registers are computed.
//!
//! Mostly each step is issued for all of a group's registers before the next. But the divider takes one register at a
//! time and is slow, so four divisions in a row leave the other units with nothing to do. The same goes for products of
//! 32-bit integers. In a body with such steps, each register therefore runs some steps behind the one before.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use crate::lower::{Lane, Lanes, Phase, Prim, Step, Value};

/// With four registers in a group, each runs eight steps behind the one before.
const SPREAD: usize = 32;

/// One register of a value.
pub(super) type Piece = (Value, usize);

/// Whether the step keeps one unit busy for long in every block.
pub(super) fn is_bottleneck(step: &Step) -> bool {
    step.phase == Phase::Block && matches!((step.prim, step.lane), (Prim::Div | Prim::Sqrt, _) | (Prim::Mul, Lane::I32))
}

/// Step by step. `steps` holds each one's count of registers.
pub(super) fn abreast(steps: &[(Value, usize)]) -> Vec<Piece> {
    steps.iter().flat_map(|&(value, count)| (0..count).map(move |index| (value, index))).collect()
}

/// With a group's lanes spread over [`SPREAD`] steps, and no piece before those that it reads.
pub(super) fn staggered(lanes: &Lanes, steps: &[(Value, usize)]) -> Vec<Piece> {
    let mut times = SecondaryMap::<Value, SmallVec<[usize; 4]>>::with_capacity(lanes.steps.len());
    for (ordinal, &(value, count)) in steps.iter().enumerate() {
        let step = &lanes.steps[value];
        let time_of = |index: usize| {
            let last_read = match step.prim {
                Prim::Widen(_) | Prim::Join => index / 2,
                Prim::Narrow(_) | Prim::Part(_) => 2 * index + 1,
                _ => index,
            };
            let ready = step.args.iter().filter_map(|&arg| times[arg].get(last_read).or(times[arg].last()));
            ready.fold(ordinal + SPREAD * index / count, |time, &ready| time.max(ready))
        };
        times[value] = (0..count).map(time_of).collect();
    }
    let mut pieces = abreast(steps);
    // The sort is stable, so at equal times an argument stays before its user.
    pieces.sort_by_key(|&(value, index)| times[value][index]);
    pieces
}
