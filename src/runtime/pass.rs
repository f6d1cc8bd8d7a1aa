//! One pass of a reduction: which axis it takes, and how it splits that into parts that each give a partial result.

use super::nest::{Axis, Nest};
use super::routine::Routine;
use super::threads::Crew;
use super::tiles::{self, Task};
use crate::error::Result;
use crate::lower::FOLD_LANES;

/// A row this long runs at full speed, whether it is folded along or across.
const LONG_ROW: usize = 256;
/// How many partial results a pass across rows tries to have side by side.
const WIDE_ROW: usize = 1024;
/// Up to this many rows are one slab, since another pass would cost more than it adds in accuracy.
const FEW_ROWS: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct Pass {
    /// Which of the nest's axes it folds.
    pub position: usize,
    /// How many partial results it leaves along that axis.
    pub partials: usize,
    split: Split,
}

#[derive(Clone, Copy)]
enum Split {
    /// Into leaves of this length, then the rest that fills the lanes, then the rest that doesn't.
    Leaves(usize),
    /// Into slabs of `depth` rows of `width` steps. Each column of a slab is folded.
    Slabs { depth: usize, width: usize },
}

impl Pass {
    /// Takes the axis that makes the best rows: the innermost along itself, any other across whatever lies inside it.
    /// About `depth` values are folded one after another.
    pub fn choose(axes: &[Axis], folded: &[bool], depth: usize) -> Self {
        let innermost = axes.len() - 1;
        let inside = |axis: usize| axes[axis + 1..].iter().map(|axis| axis.length).product::<usize>();
        let most_width = |axis: usize| 1 << (axes[axis].length / depth).max(1).ilog2();
        let merit = |&axis: &usize| (inside(axis) * most_width(axis) >= LONG_ROW, axes[axis].length);
        let outer = (0..innermost).filter(|&axis| folded[axis]).max_by_key(merit);
        let length = axes[innermost].length;
        let is_best = length >= LONG_ROW || outer.is_none_or(|outer| merit(&outer) <= (false, length));
        if folded[innermost] && length >= FOLD_LANES && is_best {
            let leaf = depth * FOLD_LANES;
            let rests = usize::from(length % leaf >= FOLD_LANES) + usize::from(!length.is_multiple_of(FOLD_LANES));
            return Self { position: innermost, partials: length / leaf + rests, split: Split::Leaves(leaf) };
        }
        let position = outer.unwrap_or(innermost);
        let length = axes[position].length;
        let (depth, width) = match length {
            ..=FEW_ROWS => (length, 1),
            _ => (depth, WIDE_ROW.div_ceil(inside(position)).next_power_of_two().min(most_width(position))),
        };
        let partials = length / (depth * width) * width + width.min(length % (depth * width));
        Self { position, partials, split: Split::Slabs { depth, width } }
    }

    /// # Safety
    ///
    /// The nest must have the lengths that the pass was chosen for. Every element that it reaches must be valid, with
    /// `partials` results along the pass's axis, apart from the arguments and from each other.
    pub unsafe fn run(self, routine: &Routine, mut nest: Nest, crew: Crew<'_>) -> Result<()> {
        let axis = nest.axes.remove(self.position);
        let scaled = |length, steps| axis.scaled(length, routine.body.arguments.len(), steps);
        // Folds the next `parts.length` parts of the axis, and moves past them.
        let mut fold = |parts: Axis, columns: Option<Axis>, task: Task| {
            if parts.length > 0 && task.length() > 0 {
                let axes = nest.axes.iter().chain([&parts]).cloned().chain(columns).collect();
                // SAFETY: in either split, the parts cover the axis once and stay within `partials` results.
                unsafe { tiles::run(routine, Nest { operands: nest.operands.clone(), axes }, &task, crew)? };
                nest.advance(&parts.strides, parts.length);
            }
            Ok(())
        };
        match self.split {
            Split::Leaves(leaf) => {
                let (rest, tail) = (axis.length % leaf, axis.length % FOLD_LANES);
                [(axis.length / leaf, leaf), (1, rest - tail), (1, tail)].into_iter().try_for_each(|(count, length)| {
                    fold(scaled(count, [length, 1]), None, Task::FoldAlong(scaled(length, [1, 0])))
                })
            }
            Split::Slabs { depth, width } => {
                let (slab, rest) = (depth * width, axis.length % (depth * width));
                let rows = |count| Task::FoldAcross(scaled(count, [width, 0]));
                fold(scaled(axis.length / slab, [slab, width]), Some(scaled(width, [1, 1])), rows(depth))?;
                // The last slab may end within a row, which makes its first columns one deeper than the others.
                fold(scaled(rest % width, [1, 1]), None, rows(rest / width + 1))?;
                fold(scaled(width - rest % width, [1, 1]), None, rows(rest / width))
            }
        }
    }
}
