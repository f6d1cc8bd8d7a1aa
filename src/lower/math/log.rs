//! Logarithms: `log(x) = n*ln(2) + log(1 + f)`, with `1 + f` between `sqrt(1/2)` and `sqrt(2)`.

use std::f64::consts::FRAC_1_SQRT_2;

use super::coefficients::{ATANH, LN_2, LOG1P, LOG2_E, LOG10_2, LOG10_E};
use super::{V, exp};
use crate::lower::casts::TWO_52;
use crate::lower::{Lane, Prim, Shift, Tier};

fn least_normal(x: V<'_>) -> f64 {
    x.pick(f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE)
}

/// `n` and `f`, for a positive finite `x`. The ordinary tier leaves all but normal numbers to the next.
pub fn reduce(x: V<'_>) -> (V<'_>, V<'_>) {
    if !x.leave_or_handle(x.is_outside(least_normal(x))) {
        return split(x);
    }
    let is_subnormal = x.lt(least_normal(x));
    let (n, f) = split(x.unless(is_subnormal, x * TWO_52));
    (n - (x.splat(52.0) & is_subnormal), f)
}

fn split(x: V<'_>) -> (V<'_>, V<'_>) {
    let root = x.splat(FRAC_1_SQRT_2).as_constant().unwrap_or(0) as i64;
    let (n, moved) = exponent(x.as_int(), -root);
    (n, ((moved & ((1 << x.fraction_bits()) - 1)) + root).as_float() - 1.0)
}

/// `n` and `2^n`, where `n` is the whole part of `logarithm + offset`. Those are fixed-point numbers, with as many
/// fraction bits as a float has.
pub fn whole_part(logarithm: V<'_>, offset: i64) -> (V<'_>, V<'_>) {
    let one = logarithm.pick(127 << 23, 1023 << 52);
    (exponent(logarithm, offset).0, (logarithm + (offset + one)).as_float() & f64::INFINITY)
}

/// The whole part of such a fixed-point sum as a float, and bits whose fraction is that of the sum.
fn exponent(bits: V<'_>, offset: i64) -> (V<'_>, V<'_>) {
    if bits.lane == Lane::I32 || bits.has_all_conversions() {
        let moved = bits + offset;
        let lane = bits.as_float().lane;
        return (moved.shift(Shift::RightSigned, bits.fraction_bits()).apply(Prim::ToFloat, lane, &[]), moved);
    }
    let moved = bits + (offset + (1023 << 52));
    (((moved >> 52).as_float() | TWO_52) - (TWO_52 + 1023.0), moved)
}

/// Puts in the logarithm of a zero, negative, infinite or NaN `x`, in the tiers that meet one.
pub fn with_special_values<'a>(x: V<'a>, result: V<'a>) -> V<'a> {
    if x.tier() == Tier::Ordinary {
        return result;
    }
    result.unless(!x.lt(f64::INFINITY), x).unless(x.eq(0.0), f64::NEG_INFINITY).unless(x.lt(0.0), f64::NAN)
}

/// `log(1 + f) - f + addend`. For `F64` a polynomial in `f` would be long, so it goes through `atanh(f/(2 + f))`.
fn curvature<'a>(f: V<'a>, addend: V<'a>) -> V<'a> {
    if f.lane == Lane::F32 {
        return (f * f).fma(f.polynomial(LOG1P), addend);
    }
    let s = f / (f + 2.0);
    let z = s * s;
    (-s).fma((-z).fma(z.polynomial(ATANH), f), addend)
}

/// As [`curvature`] for `F64`, with `f*f/2` taken out, so that the quotient's error hardly counts. A bound of 1 ULP
/// needs that.
fn careful_curvature<'a>(f: V<'a>, addend: V<'a>) -> V<'a> {
    let (s, half) = (f / (f + 2.0), f * 0.5);
    let z = s * s;
    (-half).fma(f, s.fma(z.fma(z.polynomial(ATANH), half * f), addend))
}

/// `log(x) + addend`, for an addend that is small beside the result.
pub fn log_plus<'a>(x: V<'a>, addend: V<'a>) -> V<'a> {
    with_special_values(x, assemble(reduce(x), addend))
}

fn assemble<'a>((n, f): (V<'a>, V<'a>), addend: V<'a>) -> V<'a> {
    let [high, low] = f.choose(LN_2);
    n.fma(high, f + curvature(f, n.fma(low, addend)))
}

pub fn log(x: V<'_>) -> V<'_> {
    let ((n, f), [high, low]) = (reduce(x), x.choose(LN_2));
    // ln(2) happens to lie so near an f32 that it needs no second part.
    let rest = if x.lane == Lane::F32 { curvature(f, f) } else { f + careful_curvature(f, n * low) };
    with_special_values(x, n.fma(high, rest))
}

/// `log(1 + f) * factor + addend`.
fn scaled<'a>(f: V<'a>, [high, low]: [f64; 2], addend: V<'a>) -> V<'a> {
    f.fma(high, curvature(f, f.splat(0.0)).fma(high, f.fma(low, addend)))
}

pub fn log2(x: V<'_>) -> V<'_> {
    let (n, f) = reduce(x);
    with_special_values(x, n + scaled(f, x.choose(LOG2_E), x.splat(0.0)))
}

pub fn log10(x: V<'_>) -> V<'_> {
    let (n, f) = reduce(x);
    let [high, low] = x.choose(LOG10_2);
    with_special_values(x, n.fma(high, scaled(f, x.choose(LOG10_E), n * low)))
}

/// The logarithm of the rounded `1 + x`, plus what the rounding lost times the slope there.
pub fn log1p(x: V<'_>) -> V<'_> {
    let sum = x + 1.0;
    let correction = (x - (sum - 1.0)) * rough_reciprocal(sum);
    // A NaN reaches the result through the correction, so it needs no check of its own.
    let is_safe = sum.is_number_from(least_normal(x));
    let result = if is_safe { assemble(split(sum), correction) } else { log_plus(sum, correction) };
    result | x.sign_of_number()
}

/// A float's bits are roughly its logarithm. This is exact at 1, where the correction is all of a `log1p`, and
/// elsewhere is off by less than the logarithm. It is zero for the few huge values whose bits would pass zero.
fn rough_reciprocal(x: V<'_>) -> V<'_> {
    let twice_one = x.pick(254 << 23, 2046 << 52);
    let reciprocal = (x.as_int().splat(twice_one) - x.as_int()).as_float();
    if x.range().greatest <= x.pick(1e38, 8e307) { reciprocal } else { reciprocal.max(0.0) }
}

pub fn logaddexp<'a>(a: V<'a>, b: V<'a>) -> V<'a> {
    // Equal infinities would otherwise be NaN apart.
    let gap = (a - b).abs().unless(a.eq(b), 0.0);
    a.max(b) + log1p(exp::exp(-gap))
}
