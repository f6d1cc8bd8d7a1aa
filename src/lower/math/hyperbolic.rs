//! The hyperbolic functions and their inverses.

use std::f64::consts::{LN_2, LOG2_E};

use super::coefficients::{COSH, SINH, TANH};
use super::exp::{self, ORDINARY, Whole};
use super::{V, fast_two_sum, log};

pub fn sinh(x: V<'_>) -> V<'_> {
    by_addition(x.abs(), false) | x.sign()
}

pub fn cosh(x: V<'_>) -> V<'_> {
    by_addition(x.abs(), true)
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

/// An odd polynomial near zero, where `1 - 2/(e^2a + 1)` would cancel.
pub fn tanh(x: V<'_>) -> V<'_> {
    let a = x.splat(x.pick(10.0, 20.0)).min(x.abs());
    let n = Whole::nearest(a, 2.0 * LOG2_E);
    let fraction = exp::exp2_near_zero(a.fma(2.0 * LOG2_E, -n.value()));
    let far = 1.0 - 2.0 / fraction.fma(n.power(), 1.0);
    let z = a * a;
    a.lt(0.625).select((z * a).fma(z.polynomial(TANH), a), far) | x.sign()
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
    log_of_root(x.abs(), 1.0) | x.sign()
}

pub fn acosh(x: V<'_>) -> V<'_> {
    log_of_root(x | x.lt(1.0), -1.0)
}

/// `log((1 + a)/(1 - a)) / 2`, with the errors of all three steps put back.
pub fn atanh(x: V<'_>) -> V<'_> {
    let a = x.abs();
    let ((above, above_low), (below, below_low)) = (fast_two_sum(x.splat(1.0), a), fast_two_sum(x.splat(1.0), -a));
    let ratio = above / below;
    let residual = (-ratio).fma(below, above) + (-ratio).fma(below_low, above_low);
    (log::log_plus(ratio, residual / above) * 0.5).unless(a.lt(x.pick(2e-4, 1e-8)), a) | x.sign()
}
