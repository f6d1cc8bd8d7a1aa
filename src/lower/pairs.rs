//! Complex numbers in a loop. The typer has left only their loads and their stores.

use super::builder::V;
use super::{Lane, Prim};

/// The real and the imaginary parts.
pub(super) fn split(pair: V<'_>) -> [V<'_>; 2] {
    let lane = if pair.lane == Lane::Pair { Lane::F64 } else { Lane::F32 };
    [0, 1].map(|part| match pair.prim() {
        Prim::Join => pair.arg(part).view(lane),
        _ => pair.apply(Prim::Part(part), lane, &[]),
    })
}

pub(super) fn join<'a>([re, im]: [V<'a>; 2]) -> V<'a> {
    re.apply(Prim::Join, re.pick(Lane::I64, Lane::Pair), &[im])
}
