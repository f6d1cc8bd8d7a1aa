//! Where a call's derived arrays lie. A slice is the array that it is cut from, seen with other strides. A join is several
//! such *pieces*, each of which fills a box of its shape.

use std::ops::Range;

use cranelift_entity::PrimaryMap;

use crate::array::{Layout, Raw};
use crate::fusion::{DerivedId, Place};
use crate::graph::{Action, Extents, NodeId, Stretch, Window};
use crate::plan::Plan;
use crate::shape::Dims;

#[derive(Clone)]
pub(in crate::call) struct Piece {
    /// The array that it lies in. That is derived only if it is a list.
    pub origin: Place,
    /// How far its first element is from that array's.
    pub offset: isize,
    /// Along an axis that it doesn't vary along, it has length 1 or stride 0.
    pub layout: Layout,
    /// For each axis, counted back from the last, its places in the whole. It spans all of an axis that isn't listed.
    pub places: Dims<Range<usize>>,
}

/// The pieces of each array. One that has no join on the way to it is a single piece.
pub(super) type DerivedLayouts = PrimaryMap<DerivedId, Vec<Piece>>;

/// All of an axis, whatever its length.
const WHOLE: Range<usize> = 0..usize::MAX;

impl Piece {
    pub fn whole(origin: Place, layout: Layout) -> Self {
        Self { origin, offset: 0, layout, places: Dims::new() }
    }

    pub fn along(&self, back: usize) -> Range<usize> {
        self.places.get(back).cloned().unwrap_or(WHOLE)
    }

    /// What a window of this `shape` shows of it, if anything.
    fn through(&self, window: &Window, shape: &[usize]) -> Option<Self> {
        let mut offset = self.offset;
        let mut strides = Dims::from_elem(0, shape.len());
        let mut places = Dims::from_elem(WHOLE, shape.len());
        for &(back, start) in &window.starts {
            let axis = window.steps.iter().position(|step| step.is_some_and(|(own, _)| own == back));
            let (step, length) =
                axis.and_then(|axis| Some((window.steps[axis]?.1, window.lengths[axis]))).unwrap_or((1, 1));
            let (met, distance) = self.meet(back, Stretch { operand: 0, first: start, step, length })?;
            offset = offset.wrapping_add(distance);
            if let Some(axis) = axis {
                strides[axis] = self.layout.stride(back).wrapping_mul(step);
                places[shape.len() - 1 - axis] = met;
            }
        }
        Some(self.moved(offset, shape, strides, places))
    }

    /// What a stretch takes of it, if anything. The stretch starts at the place `start` along an axis of a join's `shape`.
    fn joined(&self, stretch: Stretch, start: usize, back: usize, shape: &[usize]) -> Option<Self> {
        let (met, distance) = self.meet(back, stretch)?;
        let mut strides: Dims<_> = (0..shape.len()).rev().map(|back| self.layout.stride(back)).collect();
        strides[shape.len() - 1 - back] *= stretch.step;
        let mut places: Dims<_> = (0..shape.len()).map(|back| self.along(back)).collect();
        places[back] = start + met.start..start + met.end.min(stretch.length);
        Some(self.moved(self.offset.wrapping_add(distance), shape, strides, places))
    }

    /// Which of a stretch's steps along an axis fall in it, and how far the first of those is from its own first element.
    fn meet(&self, back: usize, Stretch { first, step, length, .. }: Stretch) -> Option<(Range<usize>, isize)> {
        let own = self.along(back);
        let [low, high] = [own.start, own.end - 1].map(|place| place as i128 - first as i128);
        let [low, high] = if step < 0 { [-high, -low] } else { [low, high] };
        let met = match step.unsigned_abs() as i128 {
            _ if own == WHOLE => WHOLE,
            0 => (low..=high).contains(&0).then_some(WHOLE)?,
            step => {
                let start = (low.max(0) + step - 1) / step;
                let end = (high.div_euclid(step) + 1).min(length as i128);
                (start < end).then_some(start as usize..end as usize)?
            }
        };
        let place = (first as isize).wrapping_add(met.start as isize * step).wrapping_sub(own.start as isize);
        Some((met, self.layout.stride(back).wrapping_mul(place)))
    }

    fn moved(&self, offset: isize, shape: &[usize], strides: Dims<isize>, places: Dims<Range<usize>>) -> Self {
        Self {
            origin: self.origin,
            offset,
            layout: Layout::of(Raw { shape: shape.into(), strides, ..*self.layout }),
            places,
        }
    }
}

/// `layout_of` gives the layout of a node in a place that isn't derived. `None` if an array would have over `most` pieces.
pub(super) fn lay_out(
    plan: &Plan,
    extents: &Extents,
    most: usize,
    layout_of: impl Fn(NodeId, Place) -> Layout,
) -> Option<DerivedLayouts> {
    let mut layouts = DerivedLayouts::new();
    for (id, derived) in &plan.split.derived {
        let node = &plan.graph[derived.node];
        let shape = &extents[plan.graph.shape(derived.node)];
        let base = |position: usize| match derived.bases[position] {
            Place::Derived(base) => layouts[base].clone(),
            place => vec![Piece::whole(place, layout_of(node.operands[position], place))],
        };
        let dense = |origin| vec![Piece::whole(origin, Layout::dense(node.dtype(), shape))];
        let mut pieces = match &node.action {
            Action::List(_) => dense(Place::Derived(id)),
            Action::Reshape(_) => dense(derived.bases[0]),
            Action::View(subscript) => {
                base(0).iter().filter_map(|piece| piece.through(&extents.windows[*subscript], shape)).collect()
            }
            Action::Join(join) => {
                let back = plan.graph.shapes.joins[*join].0.back;
                let mut start = 0;
                let mut pieces = Vec::new();
                for &stretch in &extents.stretches[*join] {
                    pieces.extend(
                        base(stretch.operand).iter().filter_map(|piece| piece.joined(stretch, start, back, shape)),
                    );
                    start += stretch.length;
                    if pieces.len() > most {
                        return None;
                    }
                }
                pieces
            }
            action => unreachable!("{action:?} is no derived array"),
        };
        // Nothing reads an array without elements, wherever it is said to lie.
        if pieces.is_empty() {
            pieces = dense(Place::Constant(0));
        }
        layouts.push(pieces);
    }
    Some(layouts)
}
