//! The order of each shape's axes in memory, taken once from the inputs.
//!
//! It fixes the tree of a reduction and the layout of temporaries, and is the same whether or not a plan is fused.

use std::cmp::Reverse;

use cranelift_entity::PrimaryMap;

use crate::array::{Address, Layout, Raw};
use crate::expr::DType;
use crate::graph::{Graph, ShapeId, ShapeRule};
use crate::shape::{Axes, Dims};

/// Axes whose length isn't 1, each counted back from the last, outermost first.
pub(super) type Order = Dims<usize>;

pub(crate) fn c_order(varying: Axes) -> Order {
    (0..32 - varying.0.leading_zeros() as usize).rev().filter(|&back| varying.has(back)).collect()
}

/// For each shape, the order that its inputs agree on, if they have one. It is empty if every input is in C order.
pub(super) struct Orders(PrimaryMap<ShapeId, Option<Order>>);

impl Orders {
    pub fn new(graph: &Graph, inputs: &[Layout]) -> Self {
        let mut orders = PrimaryMap::<ShapeId, Option<Order>>::new();
        let is_transposed = graph.shapes.subscripts.values().any(|(subscript, ..)| !subscript.order.is_empty());
        if !is_transposed && inputs.iter().all(|input| input.shape.len() < 2 || input.is_dense()) {
            return Self(orders);
        }
        for shape in graph.shapes.all.values() {
            let order = match shape.rule {
                ShapeRule::Scalar | ShapeRule::List(_) | ShapeRule::Flat(_) => None,
                ShapeRule::InCOrder(_) | ShapeRule::Replaced { .. } => Some(c_order(shape.varying)),
                ShapeRule::Join(id) => {
                    let of = orders[graph.shapes.joins[id].0.arrays[0]].as_ref();
                    of.filter(|of| !of.iter().rev().is_sorted()).map(|of| {
                        let mut order = c_order(shape.varying);
                        order.sort_by_key(|back| of.iter().position(|axis| axis == back));
                        order
                    })
                }
                ShapeRule::Subscript(id) => {
                    let (subscript, of, _) = &graph.shapes.subscripts[id];
                    orders[*of].as_ref().map(|of| {
                        let sources = subscript.sources();
                        let mut order = c_order(shape.varying);
                        order.sort_by_key(|&back| of.iter().position(|&axis| Some(axis) == sources[back].1));
                        order
                    })
                }
                ShapeRule::Input(index) => {
                    let raw = &inputs[index];
                    let mut order = c_order(shape.varying);
                    order.sort_by_key(|&back| Reverse(raw.stride(back).unsigned_abs()));
                    order.iter().all(|&back| raw.stride(back) != 0).then_some(order)
                }
                ShapeRule::Broadcast(a, b) => {
                    // Only a side that has all the axes has a say.
                    let wish =
                        |side: ShapeId| orders[side].as_ref().filter(|_| graph.shapes[side].varying == shape.varying);
                    match (wish(a), wish(b)) {
                        (Some(a), Some(b)) if a != b => Some(c_order(shape.varying)),
                        (a, b) => a.or(b).cloned(),
                    }
                }
                ShapeRule::Reduce { of, axes, keepdims } => orders[of].as_ref().map(|order| {
                    let moved = |&back: &usize| if keepdims { back } else { back - axes.count_after(back) };
                    order.iter().filter(|&&back| !axes.has(back)).map(moved).collect()
                }),
            };
            orders.push(order);
        }
        Self(orders)
    }

    pub fn of(&self, graph: &Graph, shape: ShapeId) -> Order {
        self.0.get(shape).cloned().flatten().unwrap_or_else(|| c_order(graph.shapes[shape].varying))
    }
}

/// An array without gaps whose axes lie in `order`.
pub(super) fn laid_out(dtype: DType, shape: &[usize], order: &[usize]) -> Layout {
    let mut raw = Raw::dense(Address::NOWHERE, dtype, shape);
    let mut stride = dtype.size() as isize;
    for axis in order.iter().rev().map(|back| shape.len() - 1 - back) {
        raw.strides[axis] = stride;
        stride = stride.wrapping_mul(shape[axis] as isize);
    }
    Layout::of(raw)
}
