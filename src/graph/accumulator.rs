//! Every fold in one shape: a state, a step that takes in an element, and a merge of two states.
//!
//! A state is one or two real *fields*. A sum has its total, a search has a position and its key, a complex product has
//! two parts, and a user's combiner has a value and whether there is one yet. An element has the same fields, so a
//! partial result can be folded further like any element.

use super::{Action, ArgReduction, Body, BodyId, Fold, Node, Scan, Type};
use crate::expr::{DType, Op, Scalar};

pub(crate) struct Accumulator {
    /// The state before any element.
    pub start: Vec<Scalar>,
    pub rules: Rules,
    /// Quicker rules that give the same states as long as no element is NaN in one field, and that field.
    pub without_nans: Option<(Rules, usize)>,
}

/// Each body takes the fields of a state and then those of an element, and gives the next state.
pub(crate) struct Rules {
    /// For an element that comes after all that the state has met.
    pub step: Body,
    /// For two states of any elements.
    pub merge: Body,
}

impl Rules {
    fn in_any_order(body: Body) -> Self {
        Self { step: body.clone(), merge: body }
    }
}

impl Fold {
    /// The accumulator for a fold whose result has this `dtype`.
    pub fn accumulator(&self, dtype: DType) -> Accumulator {
        match self {
            Self::Op(_, one) if dtype.is_complex() => complex_product(*one),
            Self::Op(op, identity) => of_op(*op, identity.cast(dtype)),
            Self::Custom(combiner) => of_combiner(combiner, dtype),
            Self::Position(search) => of_search(*search, dtype),
            Self::Grouped(..) | Self::Kept => unreachable!("{self:?} scatters"),
        }
    }
}

impl Scan {
    /// Whether any bool so far is true.
    pub fn of_any() -> Self {
        Self { step: of_op(Op::Or, false.into()).rules.step, elements: 1, starts_with_first: true }
    }
}

/// The real value that `op` leaves every other as it is with.
pub(crate) fn identity(op: Op, dtype: DType) -> Scalar {
    match op {
        Op::Mul | Op::And => Scalar::from_int(dtype, 1),
        Op::BitwiseAnd => Scalar::from_int(dtype, -1),
        Op::Minimum => Scalar::from_f64(dtype, f64::INFINITY),
        Op::Maximum if dtype != DType::Bool => Scalar::from_f64(dtype, f64::NEG_INFINITY),
        Op::FMin | Op::FMax => Scalar::from_f64(dtype, f64::NAN),
        _ => Scalar::from_int(dtype, 0),
    }
}

fn of_op(op: Op, identity: Scalar) -> Accumulator {
    let dtype = identity.dtype();
    let plain = rule([dtype], |body, [total], [next]| [body.op(op, &[total, next])]);
    // Minding NaNs would double the time from one extreme to the next.
    let comparing = || rule([dtype], |body, [held], [next]| [better(body, op == Op::Minimum, next, held)]);
    let minds_nans = matches!(op, Op::Minimum | Op::Maximum) && dtype.is_float();
    Accumulator {
        start: vec![identity],
        rules: Rules::in_any_order(plain),
        without_nans: minds_nans.then(|| (Rules::in_any_order(comparing()), 0)),
    }
}

/// The product takes the steps of `*` on two complex arrays.
fn complex_product(one: Scalar) -> Accumulator {
    let product = rule([one.dtype().part(); 2], |body, [x, y], [u, v]| {
        let both_imaginary = body.op(Op::Mul, &[y, v]);
        let negated = body.op(Op::Neg, &[both_imaginary]);
        let mixed = body.op(Op::Mul, &[y, u]);
        [body.op(Op::Fma, &[x, u, negated]), body.op(Op::Fma, &[x, v, mixed])]
    });
    Accumulator { start: one.parts().into(), rules: Rules::in_any_order(product), without_nans: None }
}

/// A combiner has no identity, so the first element that counts becomes the state.
fn of_combiner(combiner: &Body, dtype: DType) -> Accumulator {
    let combining = rule([dtype, DType::Bool], |body, [total, has_total], [next, counts]| {
        let both = body.append(combiner, &[total, next]);
        let taken = body.op(Op::Select, &[both, next, has_total]);
        [body.op(Op::Select, &[taken, total, counts]), body.op(Op::Or, &[has_total, counts])]
    });
    let start = vec![Scalar::from_int(dtype, 0), false.into()];
    Accumulator { start, rules: Rules::in_any_order(combining), without_nans: None }
}

fn of_search(search: ArgReduction, dtype: DType) -> Accumulator {
    let rules = |minds_nans| Rules {
        step: search_rule(search, dtype, minds_nans),
        merge: search_rule(ArgReduction { is_in_order: false, ..search }, dtype, minds_nans),
    };
    // In order, the worst key stays only if all keys are that. The first position is then the answer.
    let position = if search.is_in_order && !search.skips_nans() { 0 } else { dtype.int_range().1 };
    let has_nans = search.worst.dtype().is_float();
    Accumulator {
        start: vec![Scalar::from_int(dtype, position), search.worst],
        rules: rules(has_nans),
        without_nans: (has_nans && !search.skips_nans()).then(|| (rules(false), 1)),
    }
}

fn search_rule(search: ArgReduction, dtype: DType, minds_nans: bool) -> Body {
    rule([dtype, search.worst.dtype()], |body, [held_at, held], [at, key]| {
        let [low, high] = if search.wants_least() { [key, held] } else { [held, key] };
        let mut wins = body.op(Op::Lt, &[low, high]);
        let mut ties = body.op(Op::Equal, &[key, held]);
        if minds_nans {
            // A comparison with NaN is false, so this key is ahead if it is better or if either is NaN.
            let is_behind = body.op(Op::Lte, &[high, low]);
            let is_ahead = body.op(Op::Not, &[is_behind]);
            let must_be_number = if search.skips_nans() { key } else { held };
            let is_number = body.op(Op::Equal, &[must_be_number; 2]);
            wins = body.op(Op::And, &[is_ahead, is_number]);
        }
        if minds_nans && !search.skips_nans() {
            let are_nan = [key, held].map(|side| body.op(Op::IsNaN, &[side]));
            let both_nan = body.op(Op::And, &are_nan);
            ties = body.op(Op::Or, &[ties, both_nan]);
        }
        let best = body.op(Op::Select, &[key, held, wins]);
        if !search.is_in_order {
            let is_earlier = body.op(Op::Lt, &[at, held_at]);
            let wins_tie = body.op(Op::And, &[ties, is_earlier]);
            wins = body.op(Op::Or, &[wins, wins_tie]);
        }
        [body.op(Op::Select, &[at, held_at, wins]), best]
    })
}

/// `next` if it is strictly better, and else `held`.
fn better(body: &mut Body, wants_least: bool, next: BodyId, held: BodyId) -> BodyId {
    let wins = body.op(Op::Lt, &if wants_least { [next, held] } else { [held, next] });
    body.op(Op::Select, &[next, held, wins])
}

/// The body over a state and an element with these `fields`, whose outputs `build` gives.
fn rule<const N: usize>(
    fields: [DType; N],
    build: impl FnOnce(&mut Body, [BodyId; N], [BodyId; N]) -> [BodyId; N],
) -> Body {
    let mut body = Body::default();
    let state = fields.map(|dtype| body.argument(dtype));
    let element = fields.map(|dtype| body.argument(dtype));
    body.outputs = build(&mut body, state, element).into();
    body
}

impl Body {
    pub(super) fn op(&mut self, op: Op, operands: &[BodyId]) -> BodyId {
        let ty = Type::Strong(op.result(self.nodes[operands[0]].dtype()));
        self.nodes.push(Node { action: Action::Op(op), operands: operands.into(), ty })
    }

    /// Adds the nodes of `other`, applied to `arguments`, and returns its first output.
    fn append(&mut self, other: &Self, arguments: &[BodyId]) -> BodyId {
        other.copy_with(arguments, |node, operands| self.nodes.push(Node { operands, ..node.clone() }))[0]
    }
}
