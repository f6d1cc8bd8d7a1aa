//! Finds the stages that can run block by block, and the size of their blocks.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::fusion::Place;
use crate::runtime::{Knobs, StageNest};
use crate::shape::Dims;

/// The most stages in a group. Each adds its own fixed cost to every block.
const MOST_STAGES: usize = 32;
/// A block has a multiple of so many rows if it can, so that stages with one value a row need no padding.
const WHOLE_ROWS: usize = 64;

/// Neighbouring stages that run block by block.
pub(crate) struct Group {
    pub stages: Range<usize>,
    /// A block lies along this axis of the nests. It has one step of each axis outside that, and all of those inside.
    pub(super) axis: usize,
    /// How many steps of the axis it has.
    pub(super) steps: usize,
}

/// The outer axes along which some stages are independent.
struct SharedAxes {
    lengths: Dims,
    /// Each array's strides along them.
    strides: FxHashMap<Place, Dims<isize>>,
}

impl SharedAxes {
    /// How many of the axes are left if this stage joins. It must keep them, and step through each array as the others
    /// do. A block then reads only what the same block wrote.
    fn left_with(&self, arrays: &[Place], stage @ StageNest { nest, .. }: &StageNest) -> usize {
        let is_shared = |&axis: &usize| {
            let steps_alike = |(operand, place): (usize, &Place)| {
                self.strides.get(place).is_none_or(|known| known[axis] == nest.axes[axis].strides[operand])
            };
            nest.axes[axis].length == self.lengths[axis]
                && stage.is_independent_along(axis)
                && arrays.iter().enumerate().all(steps_alike)
        };
        (0..self.lengths.len().min(nest.axes.len())).take_while(is_shared).count()
    }

    fn join(&mut self, arrays: &[Place], StageNest { nest, .. }: &StageNest, axes: usize) {
        self.lengths.truncate(axes);
        for (operand, &place) in arrays.iter().enumerate() {
            self.strides.insert(place, nest.axes[..axes].iter().map(|axis| axis.strides[operand]).collect());
        }
    }
}

/// The groups, in order. A stage that is in none runs on its own.
///
/// `stages` says which array each operand is, for the stages that may join a group.
pub(crate) fn find_groups(stages: &[Option<Vec<Place>>], nests: &[StageNest], knobs: &Knobs) -> Vec<Group> {
    let (mut groups, mut start) = (Vec::new(), 0);
    while start < stages.len() {
        // A block may lie along every axis but the innermost.
        let outer = nests[start].nest.axes.split_last().map_or(&[][..], |(_, outer)| outer);
        let mut shared =
            SharedAxes { lengths: outer.iter().map(|axis| axis.length).collect(), strides: Default::default() };
        let mut end = start;
        for (arrays, nest) in stages[start..].iter().map_while(Option::as_ref).zip(&nests[start..]).take(MOST_STAGES) {
            match shared.left_with(arrays, nest) {
                0 => break,
                axes => shared.join(arrays, nest, axes),
            }
            end += 1;
        }
        let size = block_size(&nests[start..end], &shared.lengths, knobs);
        groups.extend(size.map(|(axis, steps)| Group { stages: start..end, axis, steps }));
        start = end.max(start + 1);
    }
    groups
}

/// The axis and the steps of a block, unless blocks would gain nothing.
fn block_size(nests: &[StageNest], lengths: &[usize], knobs: &Knobs) -> Option<(usize, usize)> {
    let fitting = knobs.tuning.block_of_rows;
    let passes = nests.iter().filter(|nest| nest.nest.axes.len() > lengths.len());
    if passes.count() < 2
        || !nests.iter().any(StageNest::needs_whole_rows)
        || nests.iter().any(|nest| nest.elements() == 0)
    {
        return None;
    }
    // What the largest stage touches, in all and then in one step of each axis.
    let mut bytes = nests.iter().map(StageNest::bytes).max().filter(|&bytes| bytes > 2 * fitting)?;
    for (axis, &length) in lengths.iter().enumerate() {
        bytes = (bytes / length).max(1);
        if bytes <= fitting {
            let steps = fitting / bytes;
            let steps = if steps > WHOLE_ROWS { steps - steps % WHOLE_ROWS } else { steps };
            return Some((axis, steps.min(length)));
        }
    }
    (bytes <= knobs.tuning.largest_block_of_rows).then_some((lengths.len() - 1, 1))
}
