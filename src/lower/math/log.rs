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
    let [root, one] = [FRAC_1_SQRT_2, 1.0].map(|value| x.splat(value).as_constant().unwrap_or(0) as i64);
    let converts = x.lane == Lane::F32 || x.has_avx512();
    let moved = x.as_int() + if converts { -root } else { one - root };
    let n = match converts {
        true => moved.shift(Shift::RightSigned, x.fraction_bits()).apply(Prim::ToFloat, x.lane, &[]),
        false => ((moved >> 52).as_float() | TWO_52) - (TWO_52 + 1023.0),
    };
    (n, ((moved & ((1 << x.fraction_bits()) - 1)) + root).as_float() - 1.0)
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
    let (s, half) = (f / (f + 2.0), f * 0.5);
    let z = s * s;
    (-half).fma(f, s.fma(z.fma(z.polynomial(ATANH), half * f), addend))
}

/// `log(x) + addend`, for an addend that is small beside the result.
pub fn log_plus<'a>(x: V<'a>, addend: V<'a>) -> V<'a> {
    let (n, f) = reduce(x);
    let [high, low] = x.choose(LN_2);
    with_special_values(x, n.fma(high, f + curvature(f, n.fma(low, addend))))
}

pub fn log(x: V<'_>) -> V<'_> {
    if x.lane == Lane::F64 {
        return log_plus(x, x.splat(0.0));
    }
    // ln(2) happens to lie so near an f32 that it needs no second part.
    let (n, f) = reduce(x);
    with_special_values(x, n.fma(x.choose(LN_2)[0], curvature(f, f)))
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
    log_plus(sum, (x - (sum - 1.0)) / sum) | x.sign()
}

pub fn logaddexp<'a>(a: V<'a>, b: V<'a>) -> V<'a> {
    // Equal infinities would otherwise be NaN apart.
    let gap = (a - b).abs().unless(a.eq(b), 0.0);
    a.max(b) + log1p(exp::exp(-gap))
}
