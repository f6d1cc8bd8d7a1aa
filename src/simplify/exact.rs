//! The rules that keep every result's bits, dtype and shape. A NaN's sign and payload are free.
//!
//! Shapes are safe with all of them: outputs and reductions fixed theirs before any rule ran.

use smallvec::SmallVec;

use super::rule::Rule;
use crate::eval::evaluate;
use crate::expr::DType::{Bool, F16, F32, F64, I8, I32, U8, U32};
use crate::expr::{Op, Scalar};
use crate::typing::defined_power;

pub(super) const RULES: &[Rule] = &[
    FOLD_CONSTANTS,
    CAST_TO_SAME_TYPE,
    WHERE_DECIDED,
    DEFINED_POWER,
    MULTIPLY_BY_ONE,
    ADD_NOTHING,
    SHIFT_BY_ZERO,
    DOUBLE_NEGATION,
    BITWISE_IDENTITY,
    INTEGER_ANNIHILATION,
    INTEGER_SELF_CANCEL,
    DIVIDE_BY_POWER_OF_TWO,
    UNSIGNED_POWER_OF_TWO,
];

/// An exactly defined op has one right answer, which the evaluator gives. An inexact one stays: `libm` and the vector
/// kernel may differ in the last bit, and a constant must give what an array of it would.
const FOLD_CONSTANTS: Rule = Rule {
    name: "fold-constants",
    examples: &[(F32, "x * (f32(2) + f32(0.1))", "x * 2.1"), (I8, "x + i8(u8(200))", "x + -56")],
    apply: |rewriter, site| {
        let values: SmallVec<[_; 3]> = site.constants.iter().copied().collect::<Option<_>>()?;
        let value = match site.op {
            None => values[0].cast(site.dtype),
            // A loop takes a complex constant as its two parts.
            Some(Op::Complex) => return None,
            Some(op) if op.ulps() == 0 || !site.dtype.is_float() => evaluate(op, &values),
            Some(_) => return None,
        };
        Some(rewriter.graph.constant(value))
    },
};

/// Every value of a type is representable in it.
const CAST_TO_SAME_TYPE: Rule = Rule {
    name: "cast-to-same-type",
    examples: &[(F16, "f16(x)", "x")],
    apply: |rewriter, site| {
        (site.op.is_none() && rewriter.graph[site.operands[0]].dtype() == site.dtype).then(|| site.operands[0])
    },
};

/// `where` only copies bits, so it may go when the choice is known or makes no difference.
const WHERE_DECIDED: Rule = Rule {
    name: "where-decided",
    examples: &[(F64, "where(False, x, y)", "y"), (F64, "where(y > 0, x, x)", "x")],
    apply: |rewriter, site| match (site.op?, site.constants.get(2)?) {
        (Op::Select, Some(condition)) => Some(site.operands[usize::from(condition.to_bits() == 0)]),
        (Op::Select, None) if rewriter.watched.contains(&site.operands[2]) => None,
        (Op::Select, None) if site.operands[0] == site.operands[1] => Some(site.operands[0]),
        _ => None,
    },
};

/// A scalar exponent that has become constant: the language defines four of them as other ops, and the rest as `power`.
const DEFINED_POWER: Rule = Rule {
    name: "defined-power",
    examples: &[(F32, "x ** (f32(1) / 2)", "sqrt(x)"), (F32, "x ** (f32(1) + 2)", "x ** 3.0")],
    apply: |rewriter, site| {
        let (Op::ScalarPower, base, exponent) = site.with_constant()? else { return None };
        let defined = defined_power(rewriter.graph, base, exponent);
        let id = defined.unwrap_or_else(|| rewriter.graph.op(Op::Power, &site.operands));
        Some(if id == base { base } else { rewriter.settle(id) })
    },
};

/// The exact result is `x`, so nothing rounds; zeros keep their sign. Float `x // 1` floors, so it stays.
const MULTIPLY_BY_ONE: Rule = Rule {
    name: "multiply-by-one",
    examples: &[(F32, "1 * x / 1", "x"), (I32, "(x // 1) ** 1", "x")],
    apply: |_, site| {
        let (op, x, one) = if site.op? == Op::Mul { site.either_constant() } else { site.with_constant() }?;
        let applies =
            matches!(op, Op::Mul | Op::Divide) || matches!(op, Op::FloorDivide | Op::Power) && site.dtype.is_int();
        (applies && one.to_f64() == 1.0).then_some(x)
    },
};

/// For floats only `x - 0.0` and `x + -0.0` qualify: `-0.0 + 0.0` is `0.0`.
const ADD_NOTHING: Rule = Rule {
    name: "add-nothing",
    examples: &[(F32, "x - 0 + -0.0", "x"), (I32, "0 + x - 0", "x")],
    apply: |_, site| {
        match site.op? {
            Op::Sub => site.with_constant().filter(|(_, _, zero)| zero.to_bits() == 0),
            Op::Add => site.either_constant().filter(|&(_, _, zero)| zero == Scalar::from_f64(site.dtype, -0.0)),
            _ => None,
        }
        .map(|(_, x, _)| x)
    },
};

/// No bit moves.
const SHIFT_BY_ZERO: Rule = Rule {
    name: "shift-by-zero",
    examples: &[(I8, "Shr(x << 0 >> 0, 0)", "x")],
    apply: |_, site| {
        let (op, x, count) = site.with_constant()?;
        (matches!(op, Op::Shl | Op::Shr | Op::ShrSE) && count.to_bits() == 0).then_some(x)
    },
};

/// Each of these is its own inverse on all bit patterns; integer negation wraps.
const DOUBLE_NEGATION: Rule = Rule {
    name: "double-negation",
    examples: &[(F32, "--x", "x"), (I8, "~~--x", "x"), (Bool, "not not x", "x")],
    apply: |rewriter, site| {
        let op = site.op.filter(|op| matches!(op, Op::Neg | Op::Not | Op::BitwiseNot))?;
        Some(rewriter.operands_of(site.operands[0], op)?[0])
    },
};

/// True of each bit by itself.
const BITWISE_IDENTITY: Rule = Rule {
    name: "bitwise-identity",
    examples: &[(U8, "(x | 0) ^ 0", "x"), (U8, "x & 255 & x", "x"), (Bool, "True and (x or False)", "x")],
    apply: |_, site| {
        let neutral = match site.op? {
            Op::BitwiseAnd | Op::And | Op::BitwiseOr | Op::Or if site.operands[0] == site.operands[1] => {
                return Some(site.operands[0]);
            }
            Op::BitwiseAnd | Op::And => -1,
            Op::BitwiseOr | Op::Or | Op::BitwiseXor | Op::Xor => 0,
            _ => return None,
        };
        let (_, x, constant) = site.either_constant()?;
        (constant == Scalar::from_int(site.dtype, neutral)).then_some(x)
    },
};

/// Integers have no NaN, infinity or signed zero to survive a zero factor.
const INTEGER_ANNIHILATION: Rule = Rule {
    name: "integer-annihilation",
    examples: &[(I32, "x * 0 + y", "y"), (U8, "(0 & x) + y", "y")],
    apply: |rewriter, site| {
        let (op, _, zero) = site.either_constant().filter(|(_, x, _)| !rewriter.watched.contains(x))?;
        let applies = matches!(op, Op::Mul | Op::BitwiseAnd | Op::And) && !site.dtype.is_float() && zero.to_bits() == 0;
        applies.then(|| rewriter.graph.constant(zero))
    },
};

/// For floats, infinities and NaN give NaN.
const INTEGER_SELF_CANCEL: Rule = Rule {
    name: "integer-self-cancel",
    examples: &[(I32, "x - x + y", "y"), (U8, "(x ^ x) + y", "y")],
    apply: |rewriter, site| {
        let cancels = matches!(site.op?, Op::Sub | Op::BitwiseXor | Op::Xor) && !site.dtype.is_float();
        (cancels && site.operands[0] == site.operands[1] && !rewriter.watched.contains(&site.operands[0]))
            .then(|| rewriter.number(site.dtype, 0.0))
    },
};

/// If `1/c` is representable, both sides round the same real number once. Other divisors round twice.
const DIVIDE_BY_POWER_OF_TWO: Rule = Rule {
    name: "divide-by-power-of-two",
    examples: &[(F32, "x / 8", "x * 0.125"), (F16, "x / -0.25", "x * -4.0")],
    apply: |rewriter, site| {
        let (Op::Divide, x, divisor) = site.with_constant()? else { return None };
        let (divisor, inverse) = (divisor.to_f64(), divisor.to_f64().recip());
        let is_power_of_two = site.dtype.is_float() && divisor.is_normal() && divisor.to_bits() << 12 == 0;
        (is_power_of_two && Scalar::from_f64(site.dtype, inverse).to_f64() == inverse).then(|| {
            let inverse = rewriter.number(site.dtype, inverse);
            rewriter.op(Op::Mul, &[x, inverse])
        })
    },
};

/// Without a sign, the quotient is the high bits and the remainder the low ones, however it rounds.
const UNSIGNED_POWER_OF_TWO: Rule = Rule {
    name: "unsigned-power-of-two",
    examples: &[
        (U32, "Divide(x, 16) + y // 2", "(x >> 4) + (y >> 1)"),
        (U8, "Rem(x, 128) + y % 2", "(x & 127) + (y & 1)"),
    ],
    apply: |rewriter, site| {
        let (op, x, divisor) = site.with_constant()?;
        let divisor = Some(divisor.word()).filter(|bits| site.dtype.is_unsigned() && bits.is_power_of_two())?;
        let (op, operand) = match op {
            Op::Divide | Op::FloorDivide => (Op::Shr, divisor.ilog2().into()),
            Op::Rem | Op::Mod => (Op::BitwiseAnd, divisor - 1),
            _ => return None,
        };
        let operand = rewriter.graph.constant(Scalar::from_word(site.dtype, operand));
        Some(rewriter.op(op, &[x, operand]))
    },
};
