//! Exponentials: `e^x = 2^n * e^r`, with `|r| <= ln(2)/2`.

use std::f64::consts::LOG2_E;

use super::V;
use super::coefficients::{EXP, EXP2, EXPM1, LN_2};
use crate::lower::ranges::Range;
use crate::lower::{Prim, Rounding};

/// The largest argument whose exponential, and that of its negative, are normal numbers with room to spare.
pub(super) const ORDINARY: [f64; 2] = [87.0, 708.0];
/// Past this, the exponential is infinite, and that of the negative is zero.
pub(super) const SATURATED: [f64; 2] = [105.0, 747.0];

/// A whole number `n`, held as the low bits of a large float so that both it and `2^n` are one op away.
#[derive(Clone, Copy)]
pub struct Whole<'a>(V<'a>);

impl<'a> Whole<'a> {
    /// Its last place is 1, and its low bits are the exponent's bias.
    fn offset(like: V<'a>) -> f64 {
        like.rounder() + like.pick(127.0, 1023.0)
    }

    /// The whole number nearest to `x * factor`.
    pub fn nearest(x: V<'a>, factor: f64) -> Self {
        Self(if factor == 1.0 { x + Self::offset(x) } else { x.fma(factor, Self::offset(x)) })
    }

    pub fn value(self) -> V<'a> {
        self.0 - Self::offset(self.0)
    }

    pub fn minus_one(self) -> Self {
        Self(self.0 - 1.0)
    }

    /// `2^n`, which must be a normal number.
    pub fn power(self) -> V<'a> {
        (self.0 << self.0.fraction_bits()).as_float()
    }

    /// `value * 2^n`, for a positive value below 2. If `far`, the power may be out of range, and is applied in two halves; only the last rounds.
    pub fn scale(self, value: V<'a>, far: bool) -> V<'a> {
        // A product that underflows takes many CPUs a hundred cycles, even if it comes out as zero. Zero itself doesn't.
        let value = if far { value & !self.value().le(value.pick(-151.0, -1076.0)) } else { value };
        if value.has_avx512() {
            return value.binary(Prim::Scale, self.value());
        }
        if !far {
            return value * self.power();
        }
        let half = Self::nearest(self.value(), 0.5);
        value * half.power() * Self(self.0 - half.value()).power()
    }
}

/// `value * 2^trunc(exponent)`, rounded once.
pub fn scale_by<'a>(value: V<'a>, exponent: V<'a>) -> V<'a> {
    let normal = value.pick(126.0, 1022.0);
    let whole = exponent.clamp(-3.0 * normal, 3.0 * normal).round(Rounding::TowardZero);
    if value.has_avx512() {
        return value.binary(Prim::Scale, whole);
    }
    // The largest step comes last. If an earlier one rounds, then the result is zero anyway.
    let last = whole.clamp(-normal, normal);
    let middle = (whole - last).clamp(-normal, normal);
    let steps = [whole - last - middle, middle, last];
    steps.into_iter().fold(value, |value, step| value * Whole::nearest(step, 1.0).power()) | exponent.is_nan()
}

/// `n`, and `x - n*ln(2)` as an exact part and a small one.
pub fn reduce(x: V<'_>) -> (Whole<'_>, V<'_>, V<'_>) {
    let n = Whole::nearest(x, LOG2_E);
    let [high, low] = x.choose(LN_2);
    (n, n.value().fma(-high, x), n.value() * -low)
}

/// `e^r`, for a reduced `r`.
pub fn exp_near_zero(r: V<'_>) -> V<'_> {
    r.polynomial(EXP).fma(r, 1.0).fma(r, 1.0)
}

/// `2^r`, for `|r| <= 1/2`.
fn exp2_near_zero(r: V<'_>) -> V<'_> {
    r.polynomial(EXP2).fma(r, 1.0)
}

/// The argument, held where the result saturates if this tier must go that far, and whether it must.
fn held(x: V<'_>, ordinary: [f64; 2], saturated: [f64; 2]) -> (V<'_>, bool) {
    let far = x.leave_or_handle(x.magnitude().gt(x.choose(ordinary)));
    (if far { x.clamp(-x.choose(saturated), x.choose(saturated)) } else { x }, far)
}

/// `n` and `e^r`, and whether `2^n` may be out of range.
pub fn exp_parts(x: V<'_>) -> (Whole<'_>, V<'_>, bool) {
    let (x, far) = held(x, ORDINARY, SATURATED);
    let (n, exact, _) = reduce(x);
    (n, exp_near_zero(n.value().fma(-x.choose(LN_2)[1], exact)), far)
}

pub fn exp(x: V<'_>) -> V<'_> {
    let (n, fraction, far) = exp_parts(x);
    with_range(n.scale(fraction, far), x.range(), far, LOG2_E)
}

/// States the range of a `result` that is `2^(x * factor)`, with a factor of 2 to spare for its error.
fn with_range(result: V<'_>, x: Range, far: bool, factor: f64) -> V<'_> {
    let reach = result.pick(126.0, 1022.0);
    let [low, high] = [(x.least * factor).floor() - 1.0, (x.greatest * factor).ceil() + 1.0];
    let power = |exponent: f64| libm::scalbn(1.0, exponent.clamp(-reach, reach) as i32);
    let least = if far && low < -reach { 0.0 } else { power(low) };
    let greatest = if far && high > reach { f64::INFINITY } else { power(high) };
    result.known_to_be(Range { least, greatest, ..x })
}

pub fn exp2(x: V<'_>) -> V<'_> {
    let (near, far) = held(x, [125.0, 1021.0], [152.0, 1077.0]);
    let n = Whole::nearest(near, 1.0);
    with_range(n.scale(exp2_near_zero(near - n.value()), far), x.range(), far, 1.0)
}

/// `(2^n - 1) + 2^n * r + 2^n * (e^r - 1 - r)`, in which the terms that cancel are exact.
pub fn expm1(x: V<'_>) -> V<'_> {
    let (n, exact, small) = reduce(x.splat(x.pick(-20.0, -40.0)).max(x));
    let (r, power) = (exact + small, n.power());
    let result = power.fma((r * r).fma(r.polynomial(EXPM1), small), power.fma(exact, power - 1.0)) | x.sign_of_number();
    let is_large = x.gt(x.choose(ORDINARY));
    if x.leave_or_handle(is_large) { result.unless(is_large, exp(x)) } else { result }
}

pub fn sigmoid(x: V<'_>) -> V<'_> {
    if !x.leave_or_handle(x.magnitude().gt(x.choose(ORDINARY))) {
        return 1.0 / (1.0 + exp(-x));
    }
    // Down here `e^-x` would overflow, and the result is `e^x` to the last bit.
    let is_tiny = x.lt(-x.choose(ORDINARY));
    let power = exp(is_tiny.select(x, -x));
    is_tiny.select(power, 1.0 / (1.0 + power))
}
