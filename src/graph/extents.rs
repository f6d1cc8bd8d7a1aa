//! The lengths of a graph's shapes, once a call gives those of the inputs.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::{Graph, ShapeId, ShapeRule};
use crate::error::{Error, Result, error};
use crate::shape::{Axes, Dims, Tuple, element_count};

/// The lengths of every shape in a graph, for one call.
pub(crate) struct Extents(SmallVec<[Dims; 8]>);

impl std::ops::Index<ShapeId> for Extents {
    type Output = [usize];

    fn index(&self, id: ShapeId) -> &[usize] {
        &self.0[id.index()]
    }
}

/// The error for a shape whose elements can't be counted, which names the inputs that its axes come from.
fn too_large(graph: &Graph, shape: ShapeId, dims: &[usize]) -> Error {
    let mut labels = Vec::new();
    for back in (0..dims.len()).rev().filter(|&back| graph.shapes[shape].varying.has(back)) {
        let label = format!("`{}`", graph.labels[graph.shapes.cause(shape, back)]);
        if !labels.contains(&label) {
            labels.push(label);
        }
    }
    error!(Memory, "a value of shape {}, from {}, is too large", Tuple(dims), labels.join(" and "))
        .at(graph.shapes[shape].span)
}

impl Extents {
    /// Works out all shapes from the inputs', which must have the signature's ranks and axes of length 1.
    pub fn new<'a>(graph: &Graph, input: impl Fn(usize) -> &'a [usize]) -> Result<Self> {
        let mut extents = Self(SmallVec::with_capacity(graph.shapes.all.len()));
        for (id, shape) in &graph.shapes.all {
            let dims = match shape.rule {
                ShapeRule::Scalar => Dims::new(),
                ShapeRule::Input(index) => Dims::from_slice(input(index)),
                ShapeRule::Reduce { of, axes, keepdims } => axes.fold(&extents[of], keepdims),
                ShapeRule::Broadcast(a, b) => extents.broadcast(graph, a, b).map_err(|error| error.at(shape.span))?,
            };
            if element_count(&dims).is_none() {
                return Err(too_large(graph, id, &dims));
            }
            extents.0.push(dims);
        }
        Ok(extents)
    }

    fn broadcast(&self, graph: &Graph, a: ShapeId, b: ShapeId) -> Result<Dims> {
        let (long, short) = if self[a].len() >= self[b].len() { (a, b) } else { (b, a) };
        let mut dims = Dims::from_slice(&self[long]);
        for (back, (length, &other)) in dims.iter_mut().rev().zip(self[short].iter().rev()).enumerate() {
            if *length == 1 {
                *length = other;
            } else if other != 1 && other != *length {
                let blame = |shape| {
                    let label = &graph.labels[graph.shapes.cause(shape, back)];
                    format!("{} from `{label}`", self[shape][self[shape].len() - 1 - back])
                };
                let (left, right) = (Tuple(&self[a]), Tuple(&self[b]));
                let (axis, blame_a, blame_b) = (back + 1, blame(a), blame(b));
                return Err(error!(
                    Shape,
                    "shapes {left} and {right} don't broadcast: axis -{axis} has length {blame_a} and {blame_b}"
                ));
            }
        }
        Ok(dims)
    }

    /// How many elements of `shape` lie along `axes`.
    pub fn count(&self, shape: ShapeId, axes: Axes) -> usize {
        let along = self[shape].iter().rev().enumerate().filter(|&(back, _)| axes.has(back));
        along.fold(1, |count, (_, &length)| count.saturating_mul(length))
    }
}
