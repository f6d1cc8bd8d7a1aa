//! Arrays that are pieces of others, laid end to end: what a join says, and which pieces those are in one call.

use cranelift_entity::entity_impl;

use super::Bound;
use crate::error::{Result, error};
use crate::limits;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct JoinId(u32);
entity_impl!(JoinId);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Join {
    /// Each operand in turn.
    Concatenation,
    /// The first operand, with so many more elements before it and after it.
    Padding(Beyond, [Bound; 2]),
    /// The first operand, moved on by so many places within its own length.
    Shift(Beyond, Bound),
}

/// What lies beyond the ends of `1 2 3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Beyond {
    /// The second operand before it, and the third after it.
    Constant,
    /// `1 1 | 1 2 3 | 3 3`
    Edge,
    /// `2 3 | 1 2 3 | 1 2`
    Wrap,
    /// `3 2 | 1 2 3 | 2 1`
    Reflect,
    /// `2 1 | 1 2 3 | 3 2`
    Symmetric,
}

impl Beyond {
    /// Each with NumPy's name for it.
    pub const MODES: [(&str, Self); 5] = [
        ("constant", Self::Constant),
        ("edge", Self::Edge),
        ("wrap", Self::Wrap),
        ("reflect", Self::Reflect),
        ("symmetric", Self::Symmetric),
    ];
}

/// Neighbouring elements of a join, which come from one operand. It is never empty.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stretch {
    pub operand: usize,
    /// The place of its first element in the operand, and the step to the next: 1, -1, or 0 if one is repeated.
    pub first: usize,
    pub step: isize,
    pub length: usize,
}

impl Join {
    pub fn bounds(&self) -> &[Bound] {
        match self {
            Self::Concatenation => &[],
            Self::Padding(_, widths) => widths,
            Self::Shift(_, places) => std::slice::from_ref(places),
        }
    }

    /// Its stretches in order, for arrays of these `lengths` along its axis, and for these values of its bounds.
    pub fn stretches(self, lengths: &[usize], bounds: &[i128]) -> Result<Vec<Stretch>> {
        let own = lengths[0] as i128;
        match self {
            Self::Concatenation => {
                limits::PIECES.check(lengths.len())?;
                let filled = lengths.iter().enumerate().filter(|&(_, &length)| length > 0);
                Ok(filled.map(|(operand, &length)| Stretch { operand, first: 0, step: 1, length }).collect())
            }
            Self::Padding(beyond, _) => {
                if let Some(width) = bounds.iter().find(|width| !(0..=isize::MAX as i128 / 4).contains(width)) {
                    return Err(error!(Value, "an array can't be padded by {width} elements"));
                }
                extended(beyond, own, -bounds[0], own + bounds[1])
            }
            Self::Shift(beyond, _) => {
                let places = if beyond == Beyond::Wrap { bounds[0] % own.max(1) } else { bounds[0].clamp(-own, own) };
                extended(beyond, own, -places, own - places)
            }
        }
    }
}

/// The places from `start` to `end` of an array of this `length`, which may lie beyond its ends.
fn extended(beyond: Beyond, length: i128, start: i128, end: i128) -> Result<Vec<Stretch>> {
    if length == 0 && start < end && beyond != Beyond::Constant {
        return Err(error!(Shape, "an empty axis can be padded only with a constant"));
    }
    let (mut stretches, mut place) = (Vec::new(), start);
    while place < end {
        let (operand, first, step, most) = match beyond {
            _ if (0..length).contains(&place) => (0, place, 1, length - place),
            Beyond::Constant if place < 0 => (1, 0, 0, -place),
            Beyond::Constant => (2, 0, 0, end - place),
            _ if (beyond == Beyond::Edge || length == 1) && place < 0 => (0, 0, 0, -place),
            _ if beyond == Beyond::Edge || length == 1 => (0, length - 1, 0, end - place),
            Beyond::Edge | Beyond::Wrap => (0, place.rem_euclid(length), 1, length - place.rem_euclid(length)),
            Beyond::Reflect | Beyond::Symmetric => {
                // A period goes forward and then backward. A reflection doesn't repeat the elements at which it turns.
                let turn = i128::from(beyond == Beyond::Reflect);
                let period = 2 * (length - turn);
                match place.rem_euclid(period) {
                    phase if phase < length => (0, phase, 1, length - phase),
                    phase => (0, period - phase - 1 + turn, -1, period - phase),
                }
            }
        };
        let count = most.min(end - place);
        stretches.push(Stretch { operand, first: first as usize, step, length: count as usize });
        limits::PIECES.check(stretches.len())?;
        place += count;
    }
    Ok(stretches)
}
