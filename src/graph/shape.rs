//! Shapes as rules over the inputs' shapes, and their lengths once those are known.

use std::fmt;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Graph, InputType};
use crate::error::{Error, Result, Span, error};

/// A set of axes, each counted back from the last, since that is how broadcasting lines them up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Axes(pub u32);

impl Axes {
    pub const NONE: Self = Self(0);

    pub fn all(rank: usize) -> Self {
        Self(((1_u64 << rank) - 1) as u32)
    }

    /// The axes of `shape` whose length isn't 1.
    #[inline]
    pub fn wide(shape: &[usize]) -> Self {
        Self(shape.iter().fold(0, |bits, &length| bits << 1 | u32::from(length != 1)))
    }

    pub fn has(self, back: usize) -> bool {
        back < 32 && self.0 >> back & 1 == 1
    }

    /// The axes as negative numbers, first axis first.
    pub fn negative(self) -> Vec<i64> {
        (0..32).rev().filter(|&back| self.has(back)).map(|back| -1 - back as i64).collect()
    }
}

/// One value for each axis, first axis first.
pub(crate) type Dims<T = usize> = SmallVec<[T; 4]>;

/// The count of elements, if it is small enough to be an offset.
pub(crate) fn element_count(shape: &[usize]) -> Option<usize> {
    if shape.contains(&0) {
        return Some(0);
    }
    shape.iter().try_fold(1_usize, |count, &length| count.checked_mul(length)).filter(|&n| n <= isize::MAX as usize)
}

/// Displays a shape as NumPy does.
pub(crate) struct Tuple<'a>(pub &'a [usize]);

impl fmt::Display for Tuple<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lengths: Vec<_> = self.0.iter().map(usize::to_string).collect();
        write!(f, "({}{})", lengths.join(", "), if lengths.len() == 1 { "," } else { "" })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ShapeId(pub usize);

impl ShapeId {
    /// Every shape of rank 0.
    pub const SCALAR: Self = Self(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ShapeRule {
    Scalar,
    Input(usize),
    Broadcast(ShapeId, ShapeId),
    Reduce { of: ShapeId, axes: Axes, keepdims: bool },
}

#[derive(Clone, Debug)]
pub(crate) struct Shape {
    pub rule: ShapeRule,
    pub rank: usize,
    /// The axes whose length isn't 1.
    pub wide: Axes,
    span: Option<Span>,
}

#[derive(Clone, Debug)]
pub(crate) struct Shapes {
    pub all: Vec<Shape>,
    index: FxHashMap<ShapeRule, ShapeId>,
}

impl Default for Shapes {
    fn default() -> Self {
        let scalar = Shape { rule: ShapeRule::Scalar, rank: 0, wide: Axes::NONE, span: None };
        Self { all: vec![scalar], index: FxHashMap::default() }
    }
}

impl std::ops::Index<ShapeId> for Shapes {
    type Output = Shape;

    fn index(&self, id: ShapeId) -> &Shape {
        &self.all[id.0]
    }
}

impl Shapes {
    fn add(&mut self, shape: Shape) -> ShapeId {
        if shape.rank == 0 {
            return ShapeId::SCALAR;
        }
        *self.index.entry(shape.rule).or_insert_with(|| {
            self.all.push(shape);
            ShapeId(self.all.len() - 1)
        })
    }

    pub(super) fn input(&mut self, index: usize, input: &InputType) -> ShapeId {
        self.add(Shape { rule: ShapeRule::Input(index), rank: input.rank, wide: input.wide, span: None })
    }

    pub(super) fn broadcast(&mut self, a: ShapeId, b: ShapeId, span: Option<Span>) -> ShapeId {
        if self.covers(a, b) {
            return a;
        }
        if self.covers(b, a) {
            return b;
        }
        let (rank, wide) = (self[a].rank.max(self[b].rank), Axes(self[a].wide.0 | self[b].wide.0));
        self.add(Shape { rule: ShapeRule::Broadcast(a, b), rank, wide, span })
    }

    /// Whether `part` is plainly broadcast into `whole` already. It looks only a little way, to stay linear.
    fn covers(&self, mut whole: ShapeId, part: ShapeId) -> bool {
        let source = if let ShapeRule::Reduce { of, keepdims: true, .. } = self[part].rule { of } else { part };
        for _ in 0..16 {
            match self[whole].rule {
                _ if [ShapeId::SCALAR, whole].contains(&part) || whole == source => return true,
                ShapeRule::Broadcast(_, right) if right == part => return true,
                ShapeRule::Broadcast(left, _) => whole = left,
                _ => break,
            }
        }
        false
    }

    pub(super) fn reduce(&mut self, of: ShapeId, axes: Axes, keepdims: bool) -> ShapeId {
        let lengths: Dims = (0..self[of].rank).rev().map(|back| 1 + usize::from(self[of].wide.has(back))).collect();
        let left = without(&lengths, axes, keepdims.then_some(1));
        let rule = ShapeRule::Reduce { of, axes, keepdims };
        self.add(Shape { rule, rank: left.len(), wide: Axes::wide(&left), span: None })
    }

    /// The input that gives a wide axis its length, and so makes values vary along it.
    pub fn cause(&self, mut shape: ShapeId, mut back: usize) -> usize {
        loop {
            match self[shape].rule {
                ShapeRule::Scalar => return 0,
                ShapeRule::Input(index) => return index,
                ShapeRule::Broadcast(a, b) => shape = if self[a].wide.has(back) { a } else { b },
                ShapeRule::Reduce { of, axes, keepdims } => {
                    back = (0..32).filter(|&axis| keepdims || !axes.has(axis)).nth(back).unwrap_or(0);
                    shape = of;
                }
            }
        }
    }
}

/// `dims` with `axes` left out, or set to `filler`.
fn without<T: Copy>(dims: &[T], axes: Axes, filler: Option<T>) -> Dims<T> {
    let kept = |(axis, &value): (usize, &T)| if axes.has(dims.len() - 1 - axis) { filler } else { Some(value) };
    dims.iter().enumerate().filter_map(kept).collect()
}

impl Axes {
    /// What is left of per-axis values once these axes are reduced.
    pub fn reduce<T: Copy>(self, dims: &[T], keepdims: bool, filler: T) -> Dims<T> {
        without(dims, self, keepdims.then_some(filler))
    }
}

/// The lengths of every shape in a graph, for one call.
pub(crate) struct Extents(SmallVec<[Dims; 8]>);

impl std::ops::Index<ShapeId> for Extents {
    type Output = [usize];

    fn index(&self, id: ShapeId) -> &[usize] {
        &self.0[id.0]
    }
}

/// The error for a shape whose elements can't be counted, which names the inputs that its axes come from.
fn too_large(graph: &Graph, shape: ShapeId, dims: &[usize]) -> Error {
    let mut labels = Vec::new();
    for back in (0..dims.len()).rev().filter(|&back| graph.shapes[shape].wide.has(back)) {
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
        for (id, shape) in graph.shapes.all.iter().enumerate() {
            let dims = match shape.rule {
                ShapeRule::Scalar => Dims::new(),
                ShapeRule::Input(index) => Dims::from_slice(input(index)),
                ShapeRule::Reduce { of, axes, keepdims } => axes.reduce(&extents[of], keepdims, 1),
                ShapeRule::Broadcast(a, b) => extents.broadcast(graph, a, b).map_err(|error| error.at(shape.span))?,
            };
            if element_count(&dims).is_none() {
                return Err(too_large(graph, ShapeId(id), &dims));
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
