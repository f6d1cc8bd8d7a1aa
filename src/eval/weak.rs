//! Arithmetic on weak values, which is done before any kernel runs: checked i128, or IEEE f64.

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::evaluate;
use crate::error::{Error, Result, error};
use crate::expr::{Builtin, DType, Kind, Meaning, Op, Typing, Weak, float_ops, logical_ops};

/// Applies a builtin, whose result is of this `kind`.
pub(crate) fn evaluate_weak(builtin: Builtin, values: &[Weak], kind: Kind) -> Result<Weak> {
    let all_integers = values.iter().all(|value| value.kind() != Kind::Float);
    let is_truthy = |value: Weak| value.to_f64() != 0.0;
    let as_kind = |value: Weak| match kind {
        Kind::Bool => Weak::Bool(is_truthy(value)),
        Kind::Int if is_huge(&value) => value,
        Kind::Int => Weak::Int(value.to_int()),
        Kind::Float => Weak::Float(value.to_f64()),
        Kind::Complex | Kind::Date | Kind::Duration => unreachable!("{builtin:?} gives no plain {kind:?}"),
    };
    let op = match builtin.meaning() {
        Meaning::Op(Op::Complex) => return Ok(Weak::Complex(values[0].to_f64(), values[1].to_f64())),
        Meaning::Op(Op::Imag) if let Weak::Complex(_, im) = values[0] => return Ok(Weak::Float(im)),
        Meaning::Op(Op::Real) => return Ok(as_kind(values[0])),
        Meaning::Composed | Meaning::Special(_) => unreachable!("the typer spells {builtin:?} out"),
        Meaning::Op(Op::Select) => return Ok(as_kind(values[usize::from(!is_truthy(values[2]))])),
        Meaning::ConditionFirst(op) => return evaluate_weak(op.builtin(), &[values[1], values[2], values[0]], kind),
        Meaning::Operand => return Ok(as_kind(values[0])),
        Meaning::Filled(number) => return Ok(as_kind(Weak::Int(number))),
        Meaning::Op(Op::Power) if kind == Kind::Float => Op::ScalarPower,
        Meaning::Op(op) | Meaning::BySign { signed: op, .. } => op,
    };
    if matches!(op, Op::Divide | Op::FloorDivide | Op::Mod | Op::Rem) && all_integers && !is_truthy(values[1]) {
        return Err(error!(Value, "integer division by zero"));
    }
    let dtype = match builtin.row().typing {
        Typing::Logic => DType::Bool,
        Typing::Bits if kind == Kind::Bool => DType::Bool,
        Typing::Comparison if all_integers => {
            let order = compare(values[0], values[1])? as i8;
            return Ok(evaluate(op, &[order.into(), 0_i8.into()]).to_weak());
        }
        _ if kind == Kind::Int && values.iter().any(is_huge) => return choose(op, values).map(as_kind),
        _ if kind == Kind::Int => match integer(op, values) {
            Some(result) => return result.map(Weak::Int),
            None => DType::I64,
        },
        _ => DType::F64,
    };
    let operands = values.iter().map(|value| value.adopt(dtype)).collect::<Result<SmallVec<[_; 3]>>>()?;
    let result = evaluate(op, &operands);
    Ok(as_kind(if result.dtype().is_float() { Weak::Float(result.to_f64()) } else { Weak::Int(result.to_int()) }))
}

/// `None` for the ops that depend on a width, which work in i64.
fn integer(op: Op, values: &[Weak]) -> Option<Result<i128>> {
    let [a, b, c] = [0, 1, 2].map(|index| values.get(index).map_or(0, |value| value.to_int()));
    let rounds_down = |remainder: i128| remainder != 0 && (remainder < 0) != (b < 0);
    let result = match op {
        Op::Power if b < 0 => {
            return Some(Err(
                error!(Value, "an integer can't be raised to the negative power {b}").with_help("pass a float")
            ));
        }
        Op::Shl | Op::ShrSE if b < 0 => Some(if op == Op::Shl { 0 } else { a >> 127 }),
        Op::Add => a.checked_add(b),
        Op::Sub => a.checked_sub(b),
        Op::Mul => a.checked_mul(b),
        Op::Neg => a.checked_neg(),
        Op::Abs => a.checked_abs(),
        Op::Square => a.checked_mul(a),
        Op::Divide => a.checked_div(b),
        Op::Rem => Some(a.wrapping_rem(b)),
        Op::FloorDivide => a.checked_div(b).map(|quotient| quotient - i128::from(rounds_down(a % b))),
        Op::Mod => {
            Some(a.wrapping_rem(b)).map(|remainder| if rounds_down(remainder) { remainder + b } else { remainder })
        }
        // Past 200, only the exponent's parity matters to the bases that don't overflow.
        Op::Power => a.checked_pow(b.min(200 + b % 2) as u32),
        Op::Shl => Some(a << b.min(127)).filter(|shifted| a == 0 || b < 128 && shifted >> b == a),
        Op::ShrSE => Some(a >> b.min(127)),
        Op::BitwiseAnd => Some(a & b),
        Op::BitwiseOr => Some(a | b),
        Op::BitwiseXor => Some(a ^ b),
        Op::BitwiseXnor => Some(!(a ^ b)),
        Op::BitwiseNot => Some(!a),
        Op::BitwiseCount => Some(a.unsigned_abs().count_ones().into()),
        Op::Maximum | Op::FMax | Op::Relu => Some(a.max(b)),
        Op::Minimum | Op::FMin => Some(a.min(b)),
        Op::Clamp => Some(a.min(c).max(b)),
        Op::Sign | Op::Signum => Some(a.signum()),
        Op::Floor | Op::Ceil | Op::Trunc | Op::Round | Op::NanToNum => Some(a),
        Op::Inv | Op::Shr | Op::Clz | Op::Popcount => return None,
        Op::Equal
        | Op::NotEqual
        | Op::Lt
        | Op::Lte
        | Op::Gt
        | Op::Gte
        | Op::IsNaN
        | Op::IsInf
        | Op::IsFinite
        | Op::Select
        | logical_ops!()
        | float_ops!() => unreachable!("{op:?} doesn't compute an integer"),
    };
    Some(result.ok_or_else(|| overflow(op)))
}

fn overflow(op: Op) -> Error {
    error!(Value, "`{}` overflows the 128 bits that plain integers have", op.builtin().symbol())
        .with_help("write a float, such as `9.0`")
}

fn is_huge(value: &Weak) -> bool {
    matches!(value, Weak::Huge(_))
}

/// The exact order of two integers.
fn compare(a: Weak, b: Weak) -> Result<Ordering> {
    let beyond = |value: Weak| if is_huge(&value) { value.to_f64() } else { 0.0 };
    match beyond(a).total_cmp(&beyond(b)) {
        Ordering::Equal if is_huge(&a) => Err(error!(Value, "two integers past 128 bits are too close to compare")),
        Ordering::Equal => Ok(a.to_int().cmp(&b.to_int())),
        order => Ok(order),
    }
}

/// An op on integers of which one is huge. Its digits are unknown, so only an op that picks an operand can be exact.
fn choose(op: Op, values: &[Weak]) -> Result<Weak> {
    let greater = |a, b| compare(a, b).map(|order| if order.is_gt() { a } else { b });
    let lesser = |a, b| compare(a, b).map(|order| if order.is_lt() { a } else { b });
    match op {
        Op::Maximum | Op::FMax => greater(values[0], values[1]),
        Op::Minimum | Op::FMin => lesser(values[0], values[1]),
        Op::Clamp => greater(lesser(values[0], values[2])?, values[1]),
        _ => Err(overflow(op)),
    }
}
