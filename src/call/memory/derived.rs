//! Where a call's derived arrays lie. A slice is the array that it is cut from, seen with other strides.

use std::sync::Arc;

use cranelift_entity::PrimaryMap;

use crate::array::{Layout, Raw};
use crate::fusion::{DerivedId, Place};
use crate::graph::{Action, Extents, NodeId, Window};
use crate::plan::Plan;
use crate::shape::Dims;

/// What a derived array's offset counts from.
#[derive(Clone)]
pub(super) enum Origin {
    Place(Place),
    List(Arc<[u8]>),
}

#[derive(Clone)]
pub(super) struct DerivedLayout {
    pub origin: Origin,
    pub offset: isize,
    pub layout: Layout,
}

pub(super) type DerivedLayouts = PrimaryMap<DerivedId, DerivedLayout>;

/// `layout_of` gives the layout of a node in a place that isn't derived.
pub(super) fn lay_out(plan: &Plan, extents: &Extents, layout_of: impl Fn(NodeId, Place) -> Layout) -> DerivedLayouts {
    let mut layouts = DerivedLayouts::new();
    for derived in plan.split.derived.values() {
        let node = &plan.graph[derived.node];
        let shape = &extents[plan.graph.shape(derived.node)];
        let base = derived.base.map(|place| match place.derived() {
            Some(id) => layouts[id].clone(),
            None => {
                DerivedLayout { origin: Origin::Place(place), offset: 0, layout: layout_of(node.operands[0], place) }
            }
        });
        layouts.push(match (&node.action, base) {
            (Action::List(bytes), _) => DerivedLayout {
                origin: Origin::List(bytes.clone()),
                offset: 0,
                layout: Layout::dense(node.dtype(), shape),
            },
            (Action::View(subscript), Some(DerivedLayout { origin, offset, layout })) => {
                let (start, strides) = through(&extents.windows[*subscript], &layout);
                let layout = Layout::of(Raw { shape: shape.into(), strides, ..*layout });
                DerivedLayout { origin, offset: offset.wrapping_add(start), layout }
            }
            (action, _) => unreachable!("{action:?} is no derived array"),
        });
    }
    layouts
}

/// The offset of a window's first element, and its strides. Along an axis that `base` is broadcast along, both are 0.
fn through(window: &Window, base: &Raw) -> (isize, Dims<isize>) {
    let starts = window.starts.iter().map(|&(back, start)| base.stride(back).wrapping_mul(start as isize));
    let strides = window.steps.iter().map(|step| step.map_or(0, |(back, step)| base.stride(back).wrapping_mul(step)));
    (starts.fold(0, isize::wrapping_add), strides.collect())
}
