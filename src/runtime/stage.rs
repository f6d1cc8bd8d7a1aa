//! One stage, of any kind, for arrays of given shapes and strides.
//!
//! It is prepared from those alone, and can then run on any arrays that have them.

#![expect(unsafe_code, reason = "passes on its caller's promise about memory")]

use std::cmp::Reverse;
use std::sync::Arc;

use super::filter::Filter;
use super::groups::Groups;
use super::nest::{Axis, Bases, Nest, Operand};
use super::reduce::{Fold, Passes, Reduction};
use super::series::Series;
use super::tiles::{Sweep, Task};
use super::tree::Tree;
use super::{Control, Knobs, LoopSet};
use crate::array::Layout;
use crate::error::Result;
use crate::fusion::{Folding, StageKind};
use crate::shape::Dims;

/// A stage's axes, in their order in memory. Its operands lie at the bases of their own numbers.
#[derive(Clone)]
pub(crate) struct StageNest {
    pub(super) loops: Arc<LoopSet>,
    pub(super) nest: Nest,
    kind: NestKind,
}

/// A [`StageKind`] in terms of a nest's axes.
#[derive(Clone)]
enum NestKind {
    Map,
    /// With whether each axis is folded.
    Fold(Dims<bool>),
    /// With its axis, unless that has length 1.
    Series(Option<usize>),
    /// With whether each axis is folded, the number of groups, and each result's stride along those.
    Groups(Dims<bool>, usize, Vec<isize>),
    /// With the elements of each result.
    Filter(usize),
}

pub(crate) struct PreparedStage(Work);

enum Work {
    Map(Option<Sweep>),
    Reduce(Reduction),
    Series(Option<Series>),
    Groups(Option<Groups>),
    Filter(Filter),
}

impl StageNest {
    /// A body over `domain`. `order` has its axes of other lengths than 1, each counted from the last, outermost first.
    ///
    /// Arguments must broadcast to the domain, and results have its shape, less what is folded.
    pub fn new(loops: &Arc<LoopSet>, kind: StageKind, operands: &[Layout], domain: &[usize], order: &[usize]) -> Self {
        let arguments = loops.body.arguments.len();
        let stride = |operand: usize, layout: &Layout, back: usize| match kind {
            // A result lacks the folded axes, so its others lie nearer to its end.
            StageKind::Fold(Folding { axes, keepdims: false }) if operand >= arguments => match axes.has(back) {
                true => 0,
                false => layout.stride(back - axes.count_after(back)),
            },
            StageKind::Groups(axes, _) if operand >= arguments && !axes.has(back) => {
                layout.stride(if back < axes.last() { back } else { back + 1 - axes.count_after(back) })
            }
            StageKind::Groups(..) | StageKind::Filter(..) if operand >= arguments => 0,
            StageKind::Map | StageKind::Fold(_) | StageKind::Series(_) => layout.stride(back),
            StageKind::Groups(..) | StageKind::Filter(..) => layout.stride(back),
        };
        let mut order = Dims::from_slice(order);
        let results = &operands[arguments..];
        if let StageKind::Filter(..) = kind {
            order.sort_unstable_by_key(|&back| Reverse(back));
        }
        let axis = |&back: &usize| Axis {
            length: domain[domain.len() - 1 - back],
            strides: operands.iter().enumerate().map(|(operand, layout)| stride(operand, layout, back)).collect(),
        };
        let operand = |(base, layout): (usize, &Layout)| Operand {
            base,
            offset: 0,
            size: layout.dtype.size() as u8,
            encoding: layout.encoding,
        };
        let operands = operands.iter().enumerate().map(operand).collect();
        let nest = Nest { operands, arguments, axes: order.iter().map(axis).collect() };
        let kind = match kind {
            StageKind::Map => NestKind::Map,
            StageKind::Fold(Folding { axes, .. }) => NestKind::Fold(order.iter().map(|&back| axes.has(back)).collect()),
            StageKind::Series(own) => NestKind::Series(order.iter().position(|&back| back == own)),
            StageKind::Groups(axes, _) => {
                let strides = results.iter().map(|result| result.stride(axes.last())).collect();
                NestKind::Groups(
                    order.iter().map(|&back| axes.has(back)).collect(),
                    results[0].length(axes.last()),
                    strides,
                )
            }
            StageKind::Filter(..) => NestKind::Filter(results[0].shape.iter().product()),
        };
        Self { loops: loops.clone(), nest, kind }
    }

    /// The stage on operands that lie so far from their bases.
    #[must_use]
    pub fn moved(mut self, offsets: impl Iterator<Item = isize>) -> Self {
        self.nest.operands.iter_mut().zip(offsets).for_each(|(operand, offset)| operand.offset = offset);
        self
    }

    /// Whether each step along an axis of the nest can run without the others.
    pub(super) fn is_independent_along(&self, axis: usize) -> bool {
        match &self.kind {
            NestKind::Map => true,
            NestKind::Fold(folded) => !folded[axis],
            NestKind::Series(own) => *own != Some(axis),
            NestKind::Groups(..) | NestKind::Filter(_) => false,
        }
    }

    /// Whether it must see a whole row before a later stage can go over that row again.
    pub(super) fn needs_whole_rows(&self) -> bool {
        match self.kind {
            NestKind::Map => false,
            NestKind::Fold(_) | NestKind::Series(_) | NestKind::Groups(..) | NestKind::Filter(_) => true,
        }
    }

    /// How many elements it passes over.
    pub(super) fn elements(&self) -> usize {
        self.nest.elements()
    }

    /// How many bytes it touches. An element that is broadcast counts once.
    pub fn bytes(&self) -> usize {
        let bytes = |(index, operand): (usize, &Operand)| {
            let varying = self.nest.axes.iter().filter(|axis| axis.strides[index] != 0);
            varying.map(|axis| axis.length).fold(operand.size.into(), usize::saturating_mul)
        };
        self.nest.operands.iter().enumerate().map(bytes).fold(0, usize::saturating_add)
    }

    /// The stage on so many `steps` of one axis, and on one step of each axis outside that.
    pub(super) fn part(&self, axis: usize, steps: usize) -> Self {
        let mut part = self.clone();
        part.nest.axes[..axis].iter_mut().for_each(|axis| axis.length = 1);
        part.nest.axes[axis].length = steps;
        part
    }

    /// The operands of which most elements pass through buffers.
    pub fn buffered(&self, knobs: &Knobs) -> Vec<usize> {
        let Self { loops, nest, kind } = self.clone();
        let operands = nest.operands.len();
        let sweep = match kind {
            _ if self.elements() == 0 => None,
            NestKind::Map => Sweep::new(&loops, nest, Task::Map),
            // Phases copy their operands tile by tile, as each needs.
            NestKind::Series(_) | NestKind::Groups(..) | NestKind::Filter(_) => None,
            NestKind::Fold(folded) => {
                let fold = Fold { loops, nest, folded, is_merging: false };
                let unhalved = Tree { most_partials: usize::MAX, ..knobs.tree };
                Passes::new(fold, operands, &unhalved).and_then(Passes::into_chief_sweep)
            }
        };
        sweep.iter().flat_map(Sweep::buffered).filter(|&base| base < operands).collect()
    }

    pub fn prepare(self, knobs: &Knobs) -> PreparedStage {
        let Self { loops, nest, kind } = self;
        let bases = nest.operands.len();
        PreparedStage(match kind {
            NestKind::Map => Work::Map(Sweep::new(&loops, nest, Task::Map)),
            NestKind::Series(axis) => Work::Series(Series::new(loops, nest, axis)),
            NestKind::Groups(folded, count, strides) => {
                Work::Groups(Groups::new(loops, nest, &folded, count, &strides))
            }
            NestKind::Filter(kept) => Work::Filter(Filter::new(loops, nest, kept)),
            NestKind::Fold(folded) => {
                Work::Reduce(Reduction::new(Fold { loops, nest, folded, is_merging: false }, bases, &knobs.tree))
            }
        })
    }
}

impl PreparedStage {
    /// # Safety
    ///
    /// There must be a base for each operand, and no other: the start of a valid array, with the shape and strides that
    /// the stage was made for. A result must lie apart from all other operands, or unless it is a fold's, exactly on an argument.
    /// There must be a head for each of the body's tables, of a table that lives and has its dtype.
    #[inline]
    pub unsafe fn run(&self, bases: &mut Bases<'_>, control: &Control<'_>) -> Result<()> {
        match &self.0 {
            Work::Map(None) | Work::Series(None) | Work::Groups(None) => Ok(()),
            // SAFETY: the nest reaches each element of the domain once, and in each operand the one that belongs to it.
            Work::Map(Some(sweep)) => unsafe { sweep.run(bases, None, control).map(drop) },
            // SAFETY: as above.
            Work::Series(Some(series)) => unsafe { series.run(bases, control) },
            // SAFETY: as above, and each result has a place for each group.
            Work::Groups(Some(groups)) => unsafe { groups.run(bases, control) },
            // SAFETY: as above. A call gives a filter dense results, and a dense mask of its own.
            Work::Filter(filter) => unsafe { filter.run(bases, control) },
            // SAFETY: as above, and along the folded axes it stays on one result.
            Work::Reduce(reduction) => unsafe { reduction.run(bases, control).map(drop) },
        }
    }
}
