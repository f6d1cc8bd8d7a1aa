//! Where a call's derived arrays lie. A slice is the array that it is cut from, seen with other strides.

use std::sync::Arc;

use cranelift_entity::PrimaryMap;

use crate::array::{Address, Encoding, Raw};
use crate::expr::DType;
use crate::fusion::{DerivedId, Place};
use crate::graph::{Action, Extents, NodeId, Window};
use crate::plan::Plan;
use crate::shape::Dims;

/// What a derived array's offset counts from.
#[derive(Clone)]
pub(super) enum Origin {
    Place(Place),
    List(Arc<[u8]>),
    Zero,
}

/// It holds no pointer, so it can serve one call after another.
pub(super) struct DerivedLayout {
    pub origin: Origin,
    pub offset: isize,
    dtype: DType,
    encoding: Encoding,
    shape: Dims,
    strides: Dims<isize>,
}

pub(super) type DerivedLayouts = PrimaryMap<DerivedId, DerivedLayout>;

impl DerivedLayout {
    fn new(origin: Origin, offset: isize, Raw { dtype, encoding, shape, strides, .. }: Raw) -> Self {
        Self { origin, offset, dtype, encoding, shape, strides }
    }

    pub fn raw(&self, address: Address) -> Raw {
        Raw {
            address,
            dtype: self.dtype,
            encoding: self.encoding,
            shape: self.shape.clone(),
            strides: self.strides.clone(),
        }
    }
}

/// `layout` gives the shape and strides of a node in a place that isn't derived.
pub(super) fn lay_out(plan: &Plan, extents: &Extents, layout: impl Fn(NodeId, Place) -> Raw) -> DerivedLayouts {
    let (graph, mut layouts) = (&plan.graph, DerivedLayouts::new());
    for derived in plan.derived.values() {
        let (node, shape) = (&graph[derived.node], &extents[graph.shape(derived.node)]);
        let base = derived.base.map(|place| match place.derived().map(|id| &layouts[id]) {
            Some(base) => (base.origin.clone(), base.offset, base.raw(Address::NOWHERE)),
            None => (Origin::Place(place), 0, layout(node.operands[0], place)),
        });
        layouts.push(match (&node.action, base) {
            (Action::List(bytes), _) => {
                DerivedLayout::new(Origin::List(bytes.clone()), 0, Raw::dense(Address::NOWHERE, node.dtype(), shape))
            }
            (Action::Positions(_), _) => {
                // A counter's strides count elements, as those of bytes do.
                let in_c_order = Raw::dense(Address::NOWHERE, DType::U8, shape);
                let raw = Raw { dtype: node.dtype(), encoding: Encoding::Counted, ..in_c_order };
                DerivedLayout::new(Origin::Zero, 0, raw)
            }
            (Action::View(subscript), Some((origin, offset, base))) => {
                let (start, strides) = through(&extents.windows[*subscript], &base);
                DerivedLayout::new(origin, offset.wrapping_add(start), Raw { shape: shape.into(), strides, ..base })
            }
            (Action::Table { of, .. }, Some((origin, offset, base))) => {
                let strides = (0..extents[*of].len()).rev().map(|back| base.stride(back)).collect();
                DerivedLayout::new(origin, offset, Raw { shape: extents[*of].into(), strides, ..base })
            }
            (action, _) => unreachable!("{action:?} isn't derived"),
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
