//! The ops on floats. Those that are defined exactly are here; the others are in `math`.

#![deny(clippy::wildcard_enum_match_arm)]

use super::builder::V;
use super::casts::round_to;
use super::math::{arc, erf, exp, hyperbolic, log, power, roots, trig};
use super::{Helper, Lane, Prim, Rounding, Tier, halves, pairs};
use crate::eval::angle_factor;
use crate::expr::{DType, Op, Scalar, bitwise_ops, integer_ops, logical_ops};

pub(super) fn apply(op: Op, dtype: DType, [a, b, c]: [V<'_>; 3]) -> V<'_> {
    // A half type computes in `F32`, and must then round.
    let rounded = |value| halves::round(value, dtype);
    match op {
        Op::Equal => a.eq(b),
        Op::NotEqual => !a.eq(b),
        Op::Lt => a.lt(b),
        Op::Lte => a.le(b),
        Op::Gt => a.gt(b),
        Op::Gte => a.ge(b),
        Op::IsNaN => a.is_nan(),
        Op::IsInf => a.abs().eq(f64::INFINITY),
        Op::IsFinite => a.abs().lt(f64::INFINITY),
        Op::Signbit => a.is_negative(),
        Op::Neg => -a,
        Op::Abs => a.abs(),
        Op::Copysign => a.abs() | b.sign(),
        Op::Sign => signum(a) | (a & a.is_nan()),
        Op::Signum => signum(a),
        Op::Floor => a.round(Rounding::Down),
        Op::Ceil => a.round(Rounding::Up),
        Op::Trunc => a.round(Rounding::TowardZero),
        Op::NearbyInt => a.round(Rounding::Nearest),
        Op::Round => {
            (a + (a.sign() | a.pick(0.5_f32.next_down().into(), 0.5_f64.next_down()))).round(Rounding::TowardZero)
        }
        Op::Relu => a.max(0.0),
        Op::FMax => ignoring_nan(a.max(b), a, b),
        Op::FMin => ignoring_nan(a.min(b), a, b),
        Op::Maximum => b.max(a) | b.is_nan(),
        Op::Minimum => b.min(a) | b.is_nan(),
        Op::Clamp => {
            let capped = ignoring_nan(a.min(c), a, c);
            ignoring_nan(b.max(capped), b, capped)
        }
        Op::NanToNum => {
            let largest = Scalar::largest_finite(dtype).to_f64();
            a.clamp(-largest, largest) & a.eq(a)
        }
        Op::Nextafter => next_after(a, b, dtype),
        Op::Fma if dtype.is_half() => {
            let [a, b, c] = [a, b, c].map(|value| value.to_float(Lane::F64));
            round_to(sum_to_odd(a * b, c), dtype)
        }
        Op::Scale => rounded(exp::scale_by(a, b)),
        Op::Add => rounded(a + b),
        Op::Sub => rounded(a - b),
        Op::Mul | Op::Square => rounded(a * b),
        Op::Divide => rounded(a / b),
        Op::Inv => rounded(1.0 / a),
        Op::Sqrt => rounded(a.sqrt()),
        Op::Fma => rounded(a.fma(b, c)),
        Op::Rem => rounded(fmod(a, b)),
        Op::Mod => rounded(floor_division(a, b).1),
        Op::FloorDivide => rounded(floor_division(a, b).0),
        Op::Deg2Rad | Op::Rad2Deg => rounded(a * angle_factor(op, dtype)),
        Op::VarianceToInvStdDev => rounded(1.0 / (a + b).sqrt()),
        Op::InvStdDevToVariance => rounded(1.0 / (a * a) - b),
        Op::Rsqrt => rounded(1.0 / a.sqrt()),
        Op::Cbrt => rounded(roots::cbrt(a)),
        Op::Hypot => rounded(roots::hypot(a, b)),
        Op::Power => rounded(power::power(a, b)),
        Op::ScalarPower => rounded(power::scalar_power(a, b)),
        Op::Exp => rounded(exp::exp(a)),
        Op::Exp2 => rounded(exp::exp2(a)),
        Op::Expm1 => rounded(exp::expm1(a)),
        Op::Sigmoid => rounded(exp::sigmoid(a)),
        Op::Log => rounded(log::log(a)),
        Op::Log2 => rounded(log::log2(a)),
        Op::Log10 => rounded(log::log10(a)),
        Op::Log1p => rounded(log::log1p(a)),
        Op::Logaddexp => rounded(log::logaddexp(a, b)),
        Op::Sin => rounded(trig::apply(Helper::Sin, a)),
        Op::Cos => rounded(trig::apply(Helper::Cos, a)),
        Op::Tan => rounded(trig::apply(Helper::Tan, a)),
        Op::Asin => rounded(arc::asin(a)),
        Op::Acos => rounded(arc::acos(a)),
        Op::Atan => rounded(arc::atan(a)),
        Op::Atan2 => rounded(arc::atan2(a, b)),
        Op::Sinh => rounded(hyperbolic::sinh(a)),
        Op::Cosh => rounded(hyperbolic::cosh(a)),
        Op::Tanh => rounded(hyperbolic::tanh(a)),
        Op::Asinh => rounded(hyperbolic::asinh(a)),
        Op::Acosh => rounded(hyperbolic::acosh(a)),
        Op::Atanh => rounded(hyperbolic::atanh(a)),
        Op::Erf => rounded(erf::erf(a)),
        Op::Erfc => rounded(erf::erfc(a)),
        Op::Gelu => rounded(erf::gelu(a)),
        Op::Select => c.mask_of(a.lane.size()).select(a, b),
        Op::Complex => pairs::join([a, b]),
        Op::Real | Op::Imag | integer_ops!() | bitwise_ops!() | logical_ops!() => {
            unreachable!("typing gave {dtype} operands to {op:?}")
        }
    }
}

fn signum(a: V<'_>) -> V<'_> {
    (a.sign() | 1.0) & a.abs().gt(0.0)
}

fn ignoring_nan<'a>(extreme: V<'a>, a: V<'a>, b: V<'a>) -> V<'a> {
    extreme.unless(b.is_nan(), a)
}

fn next_after<'a>(from: V<'a>, toward: V<'a>, dtype: DType) -> V<'a> {
    let bits = halves::encode(from, dtype).as_int();
    let size = bits.lane.size();
    let inward = (from.lt(toward) ^ from.gt(0.0)).mask_of(size);
    let least = (toward.is_negative().mask_of(size) & bits.top_bit()) | 1;
    let stepped = halves::decode((bits + (inward | 1)).unless(from.eq(0.0).mask_of(size), least), dtype).as_float();
    // Between the two zeros, NumPy's f16 keeps the first, and every other type takes the second.
    let same = if dtype == DType::F16 { from } else { toward };
    stepped.unless(from.eq(toward), same).unless(from.is_nan() | toward.is_nan(), f64::NAN)
}

/// `a + b`, moved toward zero and with the last bit set if it is inexact.
fn sum_to_odd<'a>(a: V<'a>, b: V<'a>) -> V<'a> {
    let sum = a + b;
    let from_b = sum - a;
    let lost = (a - (sum - from_b)) + (b - from_b);
    sum.unless(lost.abs().gt(0.0), (sum.as_int() + (lost ^ sum).is_negative()) | 1)
}

/// Exact while the quotient fits the significand. The rounded quotient is at most one too large.
fn fmod<'a>(x: V<'a>, y: V<'a>) -> V<'a> {
    let (a, b) = (x.abs(), y.abs());
    let quotient = (a / b).round(Rounding::TowardZero);
    let rest = (-quotient).fma(b, a);
    let mut rest = (rest + (b & rest.lt(0.0))).unless(a.lt(b), a);
    let is_long = quotient.ge(a.pick(16_777_216.0, 9_007_199_254_740_992.0)) & b.gt(0.0) & a.lt(f64::INFINITY);
    if x.tier() == Tier::Huge {
        let exact = a.to_float(Lane::F64).binary(Prim::Call(Helper::Fmod), b.to_float(Lane::F64));
        rest = rest.unless(is_long, exact.to_float(a.lane));
    } else {
        is_long.leave_if_any();
    }
    rest | x.sign()
}

/// NumPy's steps for `a // b` and `a % b`.
fn floor_division<'a>(a: V<'a>, b: V<'a>) -> (V<'a>, V<'a>) {
    let rest = fmod(a, b);
    let crosses = (rest ^ b).is_negative() & !rest.eq(0.0);
    let quotient = (a - rest) / b - (a.splat(1.0) & crosses);
    let whole = quotient.round(Rounding::Down);
    let nearest = whole + (a.splat(1.0) & (quotient - whole).gt(0.5));
    let floor = nearest.unless(quotient.eq(0.0), (a ^ b).sign()).unless(b.eq(0.0), a * (b.sign() | f64::INFINITY));
    (floor, (rest + (b & crosses)).abs() | b.sign())
}
