//! One pass of a reduction: which axis it takes, and how it splits that into parts that each give a partial result.
//!
//! The innermost axis is folded *along*, in leaves. Each of 32 lanes folds every 32nd element of a leaf, and then the
//! lanes are joined pairwise. What is left after the last leaf makes up to two more results:
//!
//! ```text
//! │ leaf: depth × 32 │ leaf: depth × 32 │ whole sets of 32 │ under 32 │
//!          ▼                  ▼                  ▼              ▼
//! ```
//!
//! Any other axis is folded *across*, in slabs of `depth` rows, and each column gives a result. Whatever lies inside
//! the axis makes the columns. If that is little, `width` neighbouring steps of the axis lie side by side as well.
//! With a depth of 3 and a width of 4, an axis of 18 is laid out so, and leaves 8 results:
//!
//! ```text
//!  0  1  2  3      12 13 14 15
//!  4  5  6  7      16 17
//!  8  9 10 11
//!  ▼  ▼  ▼  ▼       ▼  ▼  ▼  ▼
//! ```

use std::sync::Arc;

use crate::lower::FOLD_LANES;
use crate::runtime::LoopSet;
use crate::runtime::nest::{Axis, Nest, Steps};
use crate::runtime::tiles::{Sweep, Task};
use crate::runtime::tree::Tree;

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
    Leaves { length: usize },
    Slabs { depth: usize, width: usize },
}

/// About how many values are folded one after another.
#[derive(Clone, Copy)]
pub(super) struct Depths {
    pub along: usize,
    pub across: usize,
}

/// Neighbouring parts of an axis that are all folded alike.
struct Parts {
    count: usize,
    /// The steps from one part to the next.
    size: usize,
    /// The results of each part.
    width: usize,
    /// How many values go into a result, and how many steps apart they are.
    deep: usize,
    apart: usize,
}

impl Pass {
    /// Takes the axis that makes the best rows.
    pub fn choose(axes: &[Axis], folded: &[bool], Depths { along, across: depth }: Depths, tree: &Tree) -> Self {
        let innermost = axes.len() - 1;
        let inside = |axis: usize| axes[axis + 1..].iter().map(|axis| axis.length).product::<usize>();
        let most_width = |axis: usize| 1 << (axes[axis].length / depth).max(1).ilog2();
        // Long rows count first, and then a long axis.
        let merit = |&axis: &usize| (inside(axis) * most_width(axis) >= tree.long_row, axes[axis].length);
        let best_outer = (0..innermost).filter(|&axis| folded[axis]).max_by_key(merit);

        let length = axes[innermost].length;
        let is_best = length >= tree.long_row || best_outer.is_none_or(|outer| merit(&outer) <= (false, length));
        if folded[innermost] && length >= FOLD_LANES && is_best {
            let leaf = along * FOLD_LANES;
            let rests = usize::from(length % leaf >= FOLD_LANES) + usize::from(!length.is_multiple_of(FOLD_LANES));
            return Self {
                position: innermost,
                partials: length / leaf + rests,
                split: Split::Leaves { length: leaf },
            };
        }

        let position = best_outer.unwrap_or(innermost);
        let length = axes[position].length;
        if length <= tree.few_rows {
            return Self { position, partials: 1, split: Split::Slabs { depth: length, width: 1 } };
        }
        let width = tree.wide_row.div_ceil(inside(position)).next_power_of_two().min(most_width(position));
        let slab = depth * width;
        Self {
            position,
            partials: length / slab * width + width.min(length % slab),
            split: Split::Slabs { depth, width },
        }
    }

    /// Adds the sweeps that cover the axis once, and write `partials` results along it. The nest must have the lengths
    /// that the pass was chosen for.
    pub fn add_sweeps(self, loops: &Arc<LoopSet>, mut nest: Nest, sweeps: &mut Vec<Sweep>) {
        let axis = nest.axes.remove(self.position);
        for Parts { count, size, width, deep, apart } in self.parts(axis.length) {
            if count == 0 || deep == 0 {
                continue;
            }
            let parts = nest.scaled(&axis, count, Steps { in_arguments: size, in_results: width });
            let columns = nest.scaled(&axis, width, Steps { in_arguments: 1, in_results: 1 });
            let folded = nest.scaled(&axis, deep, Steps { in_arguments: apart, in_results: 0 });
            let task = match self.split {
                Split::Leaves { .. } => Task::FoldAlong(folded),
                Split::Slabs { .. } => Task::FoldAcross(folded),
            };
            let axes = nest.axes.iter().chain([&parts, &columns]).filter(|axis| axis.length != 1).cloned().collect();
            let part = Nest { operands: nest.operands.clone(), arguments: nest.arguments, axes };
            sweeps.extend(Sweep::new(loops, part, task));
            nest.advance(&parts, count);
        }
    }

    /// The three runs of parts that an axis of this length is, in order. Any may be empty.
    fn parts(self, length: usize) -> [Parts; 3] {
        match self.split {
            Split::Leaves { length: leaf } => {
                let leaves = |count, size| Parts { count, size, width: 1, deep: size, apart: 1 };
                let (rest, tail) = (length % leaf, length % FOLD_LANES);
                [leaves(length / leaf, leaf), leaves(1, rest - tail), leaves(1, tail)]
            }
            Split::Slabs { depth, width } => {
                let size = depth * width;
                let rest = length % size;
                let columns = |count, deep| Parts { count, size: 1, width: 1, deep, apart: width };
                // The last slab may end within a row, which makes its first columns one deeper than the others.
                [
                    Parts { count: length / size, size, width, deep: depth, apart: width },
                    columns(rest % width, rest / width + 1),
                    columns(width - rest % width, rest / width),
                ]
            }
        }
    }
}
