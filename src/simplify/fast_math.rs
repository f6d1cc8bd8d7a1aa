//! Opt-in rewrites that move roundings. They make ordinary nodes, so they show in the codelet's name, and none of
//! them assumes NaN or infinity away.

use smallvec::SmallVec;

use super::rule::{Rewriter, Rule};
use crate::eval::evaluate;
use crate::expr::DType::{F16, F32, F64};
use crate::expr::Op;
use crate::graph::NodeId;
use crate::shape::Axes;

pub(super) const RULES: &[Rule] = &[WIDE_INTERMEDIATES, CONTRACT_FMA, UNIFORM_RECIPROCAL, POWER_AS_PRODUCT];

/// Half types compute in f32 anyway; this drops the rounding between one op and the next.
const WIDE_INTERMEDIATES: Rule = Rule {
    name: "wide-intermediates",
    examples: &[(F16, "sqrt(x * y)", "f16(sqrt(f32(x) * f32(y)))")],
    apply: |rewriter, site| {
        // These two mean something else in another type, and `where` only copies.
        let op =
            site.op.filter(|op| site.dtype.is_half() && !matches!(op, Op::Nextafter | Op::NanToNum | Op::Select))?;
        let widen = |&id: &NodeId| match rewriter.added_roundings.contains(&id) {
            true => rewriter.graph[id].operands[0],
            false => match rewriter.graph.as_constant(id) {
                Some(value) => rewriter.graph.constant(value.cast(F32)),
                None => rewriter.graph.cast(id, F32),
            },
        };
        let operands: SmallVec<[_; 3]> = site.operands.iter().map(widen).collect();
        let wide = rewriter.op(op, &operands);
        let rounded = rewriter.graph.cast(wide, site.dtype);
        rewriter.added_roundings.insert(rounded);
        Some(rewriter.settle(rounded))
    },
};

/// Drops the product's rounding.
const CONTRACT_FMA: Rule = Rule {
    name: "contract-fma",
    examples: &[
        (F32, "x * y + 3", "fma(x, y, 3.0)"),
        (F64, "y - 3 * x", "fma(-3.0, x, y)"),
        (F64, "x * x - y", "fma(x, x, -y)"),
    ],
    apply: |rewriter, site| {
        let op = site.op.filter(|op| matches!(op, Op::Add | Op::Sub) && site.dtype.is_float())?;
        let factors = |id| {
            let square = rewriter.operands_of(id, Op::Square).map(|operands| [operands[0]; 2]);
            square.or_else(|| rewriter.operands_of(id, Op::Mul).map(|operands| [operands[0], operands[1]]))
        };
        let (side, [a, b]) = (0..2).find_map(|side| Some((side, factors(site.operands[side])?)))?;
        let mut operands = [a, b, site.operands[1 - side]];
        if op == Op::Sub {
            let negated = if side == 0 { 2 } else { usize::from(rewriter.graph.as_constant(b).is_some()) };
            operands[negated] = rewriter.op(Op::Neg, &[operands[negated]]);
        }
        Some(rewriter.op(Op::Fma, &operands))
    },
};

/// Rounds twice, and divides once for each value of the divisor instead of once for each element.
const UNIFORM_RECIPROCAL: Rule = Rule {
    name: "uniform-reciprocal",
    examples: &[(F32, "x / 49", "x * 0.020408163")],
    apply: |rewriter, site| {
        let (Op::Divide, true) = (site.op?, site.dtype.is_float()) else { return None };
        let [x, divisor] = [site.operands[0], site.operands[1]];
        let is_uniform = Axes(rewriter.graph.varies(x).0 & !rewriter.graph.varies(divisor).0) != Axes::NONE;
        // The reciprocal of a tiny constant would be infinite, where the quotient needn't be.
        let overflows = site.constants[1].is_some_and(|value| evaluate(Op::Inv, &[value]).to_f64().is_infinite());
        (is_uniform && !overflows).then(|| {
            let inverse = rewriter.op(Op::Inv, &[divisor]);
            rewriter.op(Op::Mul, &[x, inverse])
        })
    },
};

/// Rounds after each product. Zeros, infinities and NaN come out as `power` gives them.
const POWER_AS_PRODUCT: Rule = Rule {
    name: "power-as-product",
    examples: &[(F32, "x ** 3", "square(x) * x"), (F64, "x ** -4", "reciprocal(square(square(x)))")],
    apply: |rewriter, site| {
        let (Op::Power, base, exponent) = site.with_constant()? else { return None };
        let exponent = Some(exponent.to_f64()).filter(|n| n.fract() == 0.0 && (2.0..=16.0).contains(&n.abs()))?;
        site.dtype.is_float().then(|| {
            let power = product(rewriter, base, exponent.abs() as u32);
            if exponent < 0.0 { rewriter.op(Op::Inv, &[power]) } else { power }
        })
    },
};

fn product(rewriter: &mut Rewriter<'_>, base: NodeId, exponent: u32) -> NodeId {
    (0..exponent.ilog2()).rev().fold(base, |power, bit| {
        let square = rewriter.op(Op::Square, &[power]);
        if exponent >> bit & 1 == 1 { rewriter.op(Op::Mul, &[square, base]) } else { square }
    })
}
