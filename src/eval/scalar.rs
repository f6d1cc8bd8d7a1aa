//! The meaning of each op, one value at a time. It is written apart from the lowering, so each can judge the other.

#![deny(clippy::wildcard_enum_match_arm)]

use std::cmp::Ordering;
use std::f64::consts::{FRAC_1_SQRT_2, LN_2, PI};

use crate::expr::{DType, Kind, Op, Scalar, bitwise_ops, float_ops, integer_ops, logical_ops};

/// Applies an op of the graph to promoted operands. An inexact op is computed in f64, by `libm`, and rounded once.
pub(crate) fn evaluate(op: Op, operands: &[Scalar]) -> Scalar {
    let dtype = operands[0].dtype();
    let operand = |index: usize| operands[index.min(operands.len() - 1)];
    let [a, b, c] = [0, 1, 2].map(operand);
    match dtype.kind() {
        Kind::Float if op == Op::Complex => Scalar::from_parts(op.result(dtype), a.to_f64(), b.to_f64()),
        Kind::Float => on_floats(op, dtype, [a, b, c]),
        Kind::Int | Kind::Bool => Scalar::from_int(op.result(dtype), integer(op, dtype, [a, b, c].map(Scalar::to_int))),
        Kind::Complex if op == Op::Mul => {
            let [[x, y], [u, v]] = [a, b].map(|value| value.parts().map(Scalar::to_f64));
            Scalar::from_parts(dtype, x * u - y * v, x * v + y * u)
        }
        Kind::Complex => a.parts()[usize::from(op == Op::Imag)],
        Kind::Date | Kind::Duration => unreachable!("typing gave {dtype} operands to {op:?}"),
    }
}

/// The result before it is wrapped to `dtype`.
fn integer(op: Op, dtype: DType, [a, b, c]: [i128; 3]) -> i128 {
    let width = dtype.bits();
    let stored = a as u128 & ((1 << width) - 1);
    let count = u32::try_from(b).unwrap_or(width).min(width);
    let rounds_down = || a % b != 0 && (a < 0) != (b < 0);
    match op {
        Op::Divide | Op::FloorDivide | Op::Mod | Op::Rem | Op::Inv if b == 0 => 0,
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul | Op::Square => a.wrapping_mul(b),
        Op::Divide => a / b,
        Op::Rem => a % b,
        Op::FloorDivide => a / b - i128::from(rounds_down()),
        Op::Mod => a % b + if rounds_down() { b } else { 0 },
        Op::Inv => 1 / a,
        Op::Neg => -a,
        Op::Abs => a.abs(),
        Op::Sign | Op::Signum => a.signum(),
        Op::Power if b < 0 && a.abs() != 1 => 0,
        Op::Power => (0..64)
            .rev()
            .fold(1_i128, |power, bit| power.wrapping_mul(power).wrapping_mul(if b >> bit & 1 == 1 { a } else { 1 })),
        Op::Floor | Op::Ceil | Op::Trunc | Op::Round | Op::NanToNum => a,
        Op::Relu => a.max(0),
        Op::Maximum | Op::FMax => a.max(b),
        Op::Minimum | Op::FMin => a.min(b),
        Op::Clamp => a.min(c).max(b),
        Op::And | Op::BitwiseAnd => a & b,
        Op::Or | Op::BitwiseOr => a | b,
        Op::Xor | Op::BitwiseXor => a ^ b,
        Op::BitwiseXnor if dtype == DType::Bool => (a == b).into(),
        Op::BitwiseXnor => !(a ^ b),
        Op::BitwiseNot if dtype != DType::Bool => !a,
        Op::BitwiseNot | Op::Not => (a == 0).into(),
        Op::Unlikely => a,
        Op::Select if c == 0 => b,
        Op::Select => a,
        Op::Equal => (a == b).into(),
        Op::NotEqual => (a != b).into(),
        Op::Lt => (a < b).into(),
        Op::Lte => (a <= b).into(),
        Op::Gt => (a > b).into(),
        Op::Gte => (a >= b).into(),
        Op::IsNaN | Op::IsInf => 0,
        Op::IsFinite => 1,
        Op::BitwiseCount => a.unsigned_abs().count_ones().into(),
        Op::Shl => a << count,
        Op::Shr => (stored >> count) as i128,
        Op::ShrSE => a << (128 - width) >> (128 - width) >> count,
        Op::Clz => (stored.leading_zeros() + width - 128).into(),
        Op::Popcount => stored.count_ones().into(),
        float_ops!() => unreachable!("typing gave {dtype} operands to {op:?}"),
    }
}

/// Rounds to the type that `dtype` computes in. After one of `+ - * / sqrt` in f64, that equals rounding once.
fn working(dtype: DType, value: f64) -> f64 {
    if dtype == DType::F64 { value } else { f64::from(value as f32) }
}

/// What `deg2rad` or `rad2deg` multiplies by. NumPy works it out in the type that it computes in.
pub(crate) fn angle_factor(op: Op, dtype: DType) -> f64 {
    let pi = working(dtype, PI);
    working(dtype, if op == Op::Deg2Rad { pi / 180.0 } else { 180.0 / pi })
}

/// Which of two zeros comes out of this and [`fmin`] is free, but must be the same on every path.
fn fmax(a: f64, b: f64) -> f64 {
    let [a, b] = [a, b].map(quiet);
    if a > b || b.is_nan() { a } else { b }
}

fn fmin(a: f64, b: f64) -> f64 {
    let [a, b] = [a, b].map(quiet);
    if a < b || b.is_nan() { a } else { b }
}

/// On Arm, Rust may compile a comparison and a choice to `fmaxnm`, which passes over a NaN only if it is quiet.
fn quiet(value: f64) -> f64 {
    if value.is_nan() { f64::NAN } else { value }
}

fn on_floats(op: Op, dtype: DType, operands: [Scalar; 3]) -> Scalar {
    let [a, b, c] = operands.map(Scalar::to_f64);
    let round = |value| working(dtype, value);
    let unrounded = match op {
        Op::Select => return operands[usize::from(c == 0.0)],
        Op::Nextafter => return next_after(operands[0], operands[1]),
        Op::Equal => return (a == b).into(),
        Op::NotEqual => return (a != b).into(),
        Op::Lt => return (a < b).into(),
        Op::Lte => return (a <= b).into(),
        Op::Gt => return (a > b).into(),
        Op::Gte => return (a >= b).into(),
        Op::IsNaN => return a.is_nan().into(),
        Op::IsInf => return a.is_infinite().into(),
        Op::IsFinite => return a.is_finite().into(),
        Op::Signbit => return (operands[0].to_bits() >> (dtype.bits() - 1) == 1).into(),
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul | Op::Square => a * b,
        Op::Divide => a / b,
        Op::Inv => 1.0 / a,
        Op::Sqrt => a.sqrt(),
        Op::Fma if dtype == DType::F64 => libm::fma(a, b, c),
        Op::Fma => sum_to_odd(a * b, c),
        Op::Rem => libm::fmod(a, b),
        Op::Mod => floor_division(dtype, a, b).1,
        Op::FloorDivide => floor_division(dtype, a, b).0,
        Op::Neg => -a,
        Op::Abs => a.abs(),
        Op::Copysign => a.copysign(b),
        Op::Scale if b.is_nan() => b,
        Op::Scale => libm::scalbn(a, b as i32),
        Op::Sign if a.is_nan() => a,
        Op::Sign | Op::Signum => f64::from(i8::from(a > 0.0) - i8::from(a < 0.0)),
        Op::Floor => a.floor(),
        Op::Ceil => a.ceil(),
        Op::Trunc => a.trunc(),
        Op::NearbyInt => a.round_ties_even(),
        Op::Round => a.round(),
        Op::Relu => fmax(a, 0.0),
        Op::FMax => fmax(a, b),
        Op::FMin => fmin(a, b),
        Op::Maximum if b > a || b.is_nan() => b,
        Op::Minimum if b < a || b.is_nan() => b,
        Op::Maximum | Op::Minimum => a,
        Op::Clamp => fmax(b, fmin(a, c)),
        Op::NanToNum if a.is_nan() => 0.0,
        Op::NanToNum => a.abs().min(Scalar::largest_finite(dtype).to_f64()).copysign(a),
        Op::Deg2Rad | Op::Rad2Deg => round(a * angle_factor(op, dtype)),
        Op::VarianceToInvStdDev => round(1.0 / round(round(a + b).sqrt())),
        Op::InvStdDevToVariance => round(round(1.0 / round(a * a)) - b),
        Op::ScalarPower if b == 1.0 => a,
        Op::ScalarPower if b == 2.0 => a * a,
        Op::ScalarPower if b == -1.0 => 1.0 / a,
        Op::ScalarPower if b == 0.5 => a.sqrt(),
        Op::Rsqrt => 1.0 / a.sqrt(),
        Op::Cbrt => libm::cbrt(a),
        Op::Power | Op::ScalarPower if a == 10.0 && b.fract() == 0.0 && b.abs() <= 22.0 => {
            let power = 10_i128.pow(b.abs() as u32) as f64;
            if b < 0.0 { 1.0 / power } else { power }
        }
        Op::Power | Op::ScalarPower => libm::pow(a, b),
        Op::Hypot => libm::hypot(a, b),
        Op::Exp => libm::exp(a),
        Op::Exp2 => libm::exp2(a),
        Op::Expm1 => libm::expm1(a),
        Op::Log => libm::log(a),
        Op::Log2 => libm::log2(a),
        Op::Log10 => libm::log10(a),
        Op::Log1p => libm::log1p(a),
        Op::Logaddexp if a == b => a + LN_2,
        Op::Logaddexp => a.max(b) + libm::log1p(libm::exp(-(a - b).abs())),
        Op::Sin => libm::sin(a),
        Op::Cos => libm::cos(a),
        Op::Tan => libm::tan(a),
        Op::Asin => libm::asin(a),
        Op::Acos => libm::acos(a),
        Op::Atan => libm::atan(a),
        Op::Atan2 => libm::atan2(a, b),
        Op::Sinh => libm::sinh(a),
        Op::Cosh => libm::cosh(a),
        Op::Tanh => libm::tanh(a),
        Op::Asinh => libm::asinh(a),
        Op::Acosh if a < 1.0 => f64::NAN,
        Op::Acosh => libm::acosh(a),
        Op::Atanh => libm::atanh(a),
        Op::Erf => libm::erf(a),
        Op::Erfc => libm::erfc(a),
        Op::Sigmoid if a < 0.0 => libm::exp(a) / (1.0 + libm::exp(a)),
        Op::Sigmoid => 1.0 / (1.0 + libm::exp(-a)),
        Op::Gelu if a == f64::NEG_INFINITY => -0.0,
        Op::Gelu => 0.5 * a * libm::erfc(-a * FRAC_1_SQRT_2),
        Op::Real | Op::Imag | Op::Complex | integer_ops!() | bitwise_ops!() | logical_ops!() => {
            unreachable!("typing gave {dtype} operands to {op:?}")
        }
    };
    Scalar::from_f64(dtype, unrounded)
}

/// `a + b`, with the last bit set if the sum is inexact, so that rounding it to a narrower type rounds once.
fn sum_to_odd(a: f64, b: f64) -> f64 {
    let sum = a + b;
    let (large, small) = if a.abs() >= b.abs() { (a, b) } else { (b, a) };
    let lost = small - (sum - large);
    match sum.to_bits() & 1 {
        0 if lost > 0.0 && sum.is_finite() => sum.next_up(),
        0 if lost < 0.0 && sum.is_finite() => sum.next_down(),
        _ => sum,
    }
}

/// NumPy's steps for `a // b` and `a % b`.
fn floor_division(dtype: DType, a: f64, b: f64) -> (f64, f64) {
    let round = |value| working(dtype, value);
    let mut remainder = libm::fmod(a, b);
    if b == 0.0 {
        return (a / b, remainder);
    }
    let mut quotient = round(round(a - remainder) / b);
    if remainder == 0.0 {
        remainder = remainder.copysign(b);
    } else if (remainder < 0.0) != (b < 0.0) {
        remainder = round(remainder + b);
        quotient = round(quotient - 1.0);
    }
    let whole = quotient.floor();
    match quotient {
        0.0 => (quotient.copysign(a / b), remainder),
        _ if round(quotient - whole) > 0.5 => (round(whole + 1.0), remainder),
        _ => (whole, remainder),
    }
}

fn next_after(from: Scalar, toward: Scalar) -> Scalar {
    let dtype = from.dtype();
    let a = from.to_f64();
    let b = toward.to_f64();
    match a.partial_cmp(&b) {
        None => Scalar::from_f64(dtype, f64::NAN),
        // Between the two zeros, NumPy's f16 keeps the first, and every other type takes the second.
        Some(Ordering::Equal) if dtype == DType::F16 => from,
        Some(Ordering::Equal) => toward,
        _ if a == 0.0 => Scalar::from_word(dtype, 1 | u64::from(b < 0.0) << (dtype.bits() - 1)),
        _ if (a < b) == (a > 0.0) => Scalar::from_word(dtype, from.word() + 1),
        _ => Scalar::from_word(dtype, from.word() - 1),
    }
}
