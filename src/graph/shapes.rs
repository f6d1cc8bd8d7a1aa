//! Shapes as rules over the inputs' shapes.

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

use super::{Bound, InputType, Join, JoinId, Subscript, SubscriptId};
use crate::error::Span;
use crate::expr::Pick;
use crate::shape::{Axes, Dims};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ShapeId(u32);
entity_impl!(ShapeId);

impl ShapeId {
    /// Every shape of rank 0.
    pub const SCALAR: Self = Self(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ShapeRule {
    Scalar,
    Input(usize),
    Broadcast(ShapeId, ShapeId),
    Reduce {
        of: ShapeId,
        axes: Axes,
        keepdims: bool,
    },
    Subscript(SubscriptId),
    /// One axis of this length.
    List(usize),
    Join(JoinId),
    /// One axis with all elements of a shape.
    Flat(ShapeId),
    /// The lengths of another shape, laid out in C order whatever the inputs' order is.
    InCOrder(ShapeId),
    /// A shape with one axis of this length in place of some neighbouring ones, or after its last if those are none. It is
    /// laid out in C order.
    Replaced {
        of: ShapeId,
        axes: Axes,
        length: Bound,
    },
}

/// A join, with the shapes of its arrays and its axis, which is counted back from the last.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct JoinOf {
    pub join: Join,
    pub arrays: Vec<ShapeId>,
    pub back: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Shape {
    pub rule: ShapeRule,
    pub rank: usize,
    /// The axes whose length may not be 1. Only one that comes from a slice or a join can turn out to be 1 all the same.
    pub varying: Axes,
    pub span: Option<Span>,
}

impl Shape {
    /// Lengths that it could have: 2 along the axes that vary, and 1 along the others.
    fn sample(&self) -> Dims {
        (0..self.rank).rev().map(|back| 1 + usize::from(self.varying.has(back))).collect()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Shapes {
    pub all: PrimaryMap<ShapeId, Shape>,
    index: FxHashMap<ShapeRule, ShapeId>,
    /// Each subscript, with the shape that it takes and the text that it first came from.
    pub subscripts: PrimaryMap<SubscriptId, (Subscript, ShapeId, Option<Span>)>,
    subscript_index: FxHashMap<(Subscript, ShapeId), SubscriptId>,
    /// Each join, with the text that it first came from.
    pub joins: PrimaryMap<JoinId, (JoinOf, Option<Span>)>,
    join_index: FxHashMap<JoinOf, JoinId>,
}

impl Default for Shapes {
    fn default() -> Self {
        let scalar = Shape { rule: ShapeRule::Scalar, rank: 0, varying: Axes::NONE, span: None };
        let (index, subscripts, subscript_index, joins, join_index) = Default::default();
        Self { all: [scalar].into_iter().collect(), index, subscripts, subscript_index, joins, join_index }
    }
}

impl std::ops::Index<ShapeId> for Shapes {
    type Output = Shape;

    fn index(&self, id: ShapeId) -> &Shape {
        &self.all[id]
    }
}

impl Shapes {
    fn add(&mut self, shape: Shape) -> ShapeId {
        if shape.rank == 0 {
            return ShapeId::SCALAR;
        }
        *self.index.entry(shape.rule).or_insert_with(|| self.all.push(shape))
    }

    pub(super) fn input(&mut self, index: usize, input: &InputType) -> ShapeId {
        self.add(Shape { rule: ShapeRule::Input(index), rank: input.rank, varying: input.varying, span: None })
    }

    pub(super) fn broadcast(&mut self, a: ShapeId, b: ShapeId, span: Option<Span>) -> ShapeId {
        if self.covers(a, b) {
            return a;
        }
        if self.covers(b, a) {
            return b;
        }
        let rank = self[a].rank.max(self[b].rank);
        let varying = Axes(self[a].varying.0 | self[b].varying.0);
        self.add(Shape { rule: ShapeRule::Broadcast(a, b), rank, varying, span })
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

    /// Whether `part`, which is broadcast into `whole`, has all of its lengths in every call. It may say no where it has.
    pub fn fills(&self, part: ShapeId, whole: ShapeId) -> bool {
        // Only an input's axis that varies is sure to have a length other than 1.
        let mut varying = 0;
        let mut waiting = vec![part];
        for _ in 0..16 {
            match waiting.pop().map(|shape| (self[shape].rule, self[shape].varying)) {
                Some((ShapeRule::Input(_), own)) => varying |= own.0,
                Some((ShapeRule::Broadcast(a, b), _)) => waiting.extend([a, b]),
                _ => {}
            }
        }
        self[part].rank == self[whole].rank && Axes(varying) == self[whole].varying
    }

    pub fn reduce(&mut self, of: ShapeId, axes: Axes, keepdims: bool) -> ShapeId {
        let lengths = self[of].sample();
        let left = axes.fold(&lengths, keepdims);
        let rule = ShapeRule::Reduce { of, axes, keepdims };
        self.add(Shape { rule, rank: left.len(), varying: Axes::varying(&left), span: None })
    }

    pub(super) fn list(&mut self, length: usize) -> ShapeId {
        self.add(Shape { rule: ShapeRule::List(length), rank: 1, varying: Axes::varying(&[length]), span: None })
    }

    pub fn subscript(&mut self, subscript: Subscript, of: ShapeId, span: Option<Span>) -> SubscriptId {
        let entry = self.subscript_index.entry((subscript.clone(), of));
        *entry.or_insert_with(|| self.subscripts.push((subscript, of, span)))
    }

    pub fn join(&mut self, join: JoinOf, span: Option<Span>) -> JoinId {
        *self.join_index.entry(join.clone()).or_insert_with(|| self.joins.push((join, span)))
    }

    pub(super) fn joined(&mut self, id: JoinId) -> ShapeId {
        let (JoinOf { join, arrays, back }, span) = &self.joins[id];
        if let Join::Shift(..) = join {
            return arrays[0];
        }
        let varying = Axes(arrays.iter().fold(1 << back, |axes, &array| axes | self[array].varying.0));
        self.add(Shape { rule: ShapeRule::Join(id), rank: self[arrays[0]].rank, varying, span: *span })
    }

    pub fn flat(&mut self, of: ShapeId) -> ShapeId {
        let varying = Axes((self[of].varying != Axes::NONE).into());
        self.add(Shape { rule: ShapeRule::Flat(of), rank: 1, varying, span: None })
    }

    pub fn in_c_order(&mut self, of: ShapeId) -> ShapeId {
        self.add(Shape { rule: ShapeRule::InCOrder(of), ..self[of].clone() })
    }

    pub fn replaced(&mut self, of: ShapeId, axes: Axes, length: Bound) -> ShapeId {
        let lengths = self[of].sample();
        let left = axes.replace(&lengths, if length == Bound::Literal(1) { 1 } else { 2 });
        let (of, axes) = if left.len() == 1 { (ShapeId::SCALAR, Axes::NONE) } else { (of, axes) };
        let rule = ShapeRule::Replaced { of, axes, length };
        self.add(Shape { rule, rank: left.len(), varying: Axes::varying(&left), span: None })
    }

    /// Whether any length comes from more than the inputs' own, by broadcasting and folding.
    pub fn are_rearranged(&self) -> bool {
        let is_flat = |shape: &Shape| matches!(shape.rule, ShapeRule::Flat(_) | ShapeRule::Replaced { .. });
        !self.subscripts.is_empty() || !self.joins.is_empty() || self.all.values().any(is_flat)
    }

    /// What a subscript leaves of a value of the shape `own`, which broadcasts to the shape that the subscript takes.
    /// It stays uniform along the axes that it is broadcast along.
    pub(super) fn view(&mut self, id: SubscriptId, own: ShapeId) -> ShapeId {
        let (subscript, of, span) = &self.subscripts[id];
        let whole = self[*of].varying;
        let own = self[own].varying;
        // A slice of one element may have none.
        let varying = subscript.axes_where(|pick, axis| whole.has(axis) || pick != Pick::WHOLE);
        let uniform = subscript.axes_where(|_, axis| whole.has(axis) && !own.has(axis));
        let shape = Shape { rule: ShapeRule::Subscript(id), rank: subscript.sources().len(), varying, span: *span };
        let shape = self.add(shape);
        if uniform == Axes::NONE { shape } else { self.reduce(shape, uniform, true) }
    }

    /// The input that gives an axis its length, and so makes values vary along it. `None` if a list or a count does.
    pub fn cause(&self, mut shape: ShapeId, mut back: usize) -> Option<usize> {
        loop {
            match self[shape].rule {
                ShapeRule::Scalar | ShapeRule::List(_) => return None,
                ShapeRule::Input(index) => return Some(index),
                ShapeRule::Broadcast(a, b) => shape = if self[a].varying.has(back) { a } else { b },
                ShapeRule::Reduce { of, axes, keepdims } => {
                    back = (0..32).filter(|&axis| keepdims || !axes.has(axis)).nth(back).unwrap_or(0);
                    shape = of;
                }
                ShapeRule::Join(id) => shape = self.joins[id].0.arrays[0],
                ShapeRule::InCOrder(of) => shape = of,
                ShapeRule::Replaced { axes, .. } if back == axes.last() => return None,
                ShapeRule::Replaced { of, axes, .. } => (shape, back) = (of, axes.before_replacing(back)),
                ShapeRule::Flat(of) => (shape, back) = (of, self[of].varying.0.checked_ilog2()? as usize),
                ShapeRule::Subscript(id) => {
                    let (subscript, of, _) = &self.subscripts[id];
                    (shape, back) = (*of, subscript.sources().get(back)?.1?);
                }
            }
        }
    }
}
