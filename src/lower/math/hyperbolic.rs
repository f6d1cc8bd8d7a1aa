//! The hyperbolic functions and their inverses.

use std::f64::consts::{LN_2, LOG2_E};

use super::coefficients::{self, COSH, SINH, TANH, WIDE_ATANH};
use super::exp::{self, ORDINARY, Whole};
use super::{V, fast_two_sum, log};
use crate::lower::Lane;

pub fn sinh(x: V<'_>) -> V<'_> {
    by_addition(x.magnitude(), false) | x.sign_of_number()
}

pub fn cosh(x: V<'_>) -> V<'_> {
    by_addition(x.magnitude(), true)
}

/// The addition theorem on `n*ln(2) + r`, whose first part has a sinh and cosh that are sums of two powers of 2.
fn by_addition(a: V<'_>, even: bool) -> V<'_> {
    let (n, exact, small) = exp::reduce(a);
    let up = n.minus_one().power();
    // Exponents subtract as integers do: this is `0.25 / up`. It stops shrinking once it no longer counts.
    let quarter_squared = a.pick((2 * 127 - 2) << 23, (2 * 1023 - 2) << 52);
    let down = (a.as_int().splat(quarter_squared) - up.min(1.0 / a.pick(f32::EPSILON.into(), f64::EPSILON))).as_float();
    let (own, other) = if even { (up + down, up - down) } else { (up - down, up + down) };
    let r = exact + small;
    let z = r * r;
    // The sum `up + down` may round, so the cosh takes its terms apart. The difference must stay whole, to cancel.
    let (lead, trail) = if even { (up, down) } else { (own, a.splat(0.0)) };
    let rest = own.fma(z * z.polynomial(COSH), other.fma((z * r).fma(z.polynomial(SINH), small), trail));
    let result = other.fma(exact, lead) + rest;
    let is_large = a.gt(a.choose(ORDINARY));
    if !a.leave_or_handle(is_large) {
        return result;
    }
    let (n, fraction, far) = exp::exp_parts(a);
    result.unless(is_large, n.minus_one().scale(fraction, far))
}

/// `(1 - e^-2a) / (1 + e^-2a)`, with `e^-2a = 2^n * (1 + 2p)`. The terms that cancel are exact, as in `expm1`.
///
/// The roundings add up to 1.98 ULP at worst, near 0.1256 and 0.52, so the `F64` polynomial may add next to nothing.
pub fn tanh(x: V<'_>) -> V<'_> {
    let a = x.splat(x.pick(10.0, 20.0)).min(x.magnitude());
    let n = Whole::nearest(a, -2.0 * LOG2_E);
    let [high, low] = x.choose(coefficients::LN_2).map(|part| -part / 2.0);
    let h = n.value().fma(high, -a);
    let bend = h * h.polynomial(TANH);
    // ln(2) happens to lie so near an f32 that it needs no second part.
    let p = if x.lane == Lane::F32 { bend.fma(h, h) } else { bend.fma(h, n.value() * low) + h };
    let power = n.power();
    let above = (-power).fma(p, power.fma(-0.5, 0.5));
    let below = power.fma(p, power.fma(0.5, 0.5));
    let magnitude = (above / below).between(0.0, 1.0);
    (magnitude | x.sign_of_number()).between(-1.0, 1.0)
}

/// `log(a + sqrt(a*a + shift))` for a shift of ±1. The errors of the root and of the sum enter through the slope.
fn log_of_root(a: V<'_>, shift: f64) -> V<'_> {
    let square = a.fma(a, shift);
    let root = square.sqrt();
    let (residual, (sum, lost)) = match shift > 0.0 {
        true => (a.fma(a, (-root).fma(root, shift)), fast_two_sum(root, a)),
        false => ((-root).fma(root, square), fast_two_sum(a, root)),
    };
    let twice = root + root;
    let addend = twice.fma(lost, residual) / (twice * sum).max(1e-30);
    let is_large = a.abs().gt(1e18);
    if a.leave_or_handle(is_large) {
        return log::log_plus(is_large.select(a, sum), addend.unless(is_large, LN_2));
    }
    log::log_plus(sum, addend)
}

pub fn asinh(x: V<'_>) -> V<'_> {
    log_of_root(x.magnitude(), 1.0) | x.sign_of_number()
}

pub fn acosh(x: V<'_>) -> V<'_> {
    log_of_root(x | x.lt(1.0), -1.0)
}

/// `n*ln(2)/2 + atanh(s)`, where `(1 + s)/(1 - s)` is `(1 + a)/(1 - a)` over `2^n`. That takes one division.
pub fn atanh(x: V<'_>) -> V<'_> {
    let a = x.magnitude();
    // A float's bits are roughly its logarithm. The offset keeps `n` at 0 until a negative `s` can cancel little.
    let offset = (0.19 * (1_u64 << x.fraction_bits()) as f64) as i64;
    let (n, power) = log::whole_part((1.0 + a).as_int() - (1.0 - a).as_int(), offset);
    let (plus, minus) = (1.0 + power, 1.0 - power);
    let mut s = plus.fma(a, minus) / minus.fma(a, plus);

    // For the last two floats below 1, `plus` rounds. Their `s` is too small to count.
    let is_last = a.ge(1.0 - x.pick(f32::EPSILON.into(), f64::EPSILON));
    let is_special = x.leave_or_handle(is_last);
    if is_special {
        s = s.unless(is_last, 0.0);
    }
    let z = s * s;
    let mut result = n.fma(LN_2 / 2.0, (z * s).fma(z.polynomial(WIDE_ATANH), s));
    if is_special {
        result = result.unless(a.eq(1.0), f64::INFINITY).unless(a.gt(1.0), f64::NAN);
    }
    result | x.sign_of_number()
}
