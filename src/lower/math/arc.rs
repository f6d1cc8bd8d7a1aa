//! The inverse trigonometric functions. Each is a multiple of π/2 plus an odd series in a small argument.

use std::f64::consts::FRAC_PI_2;

use super::coefficients::{ASIN, ATAN, PI};
use super::{Polynomial, V};

/// `angle + s + s*z*P(z)`, where `angle` is 0, π/2 or π as rounded, and gets back what that rounding lost.
fn series<'a>(angle: V<'a>, s: V<'a>, z: V<'a>, polynomial: Polynomial) -> V<'a> {
    let [high, low, _] = s.choose(PI);
    (angle + s) + (s * z).fma(z.polynomial(polynomial), angle * (low / high))
}

/// Past 1/2, `asin(a) = π/2 - 2*asin(sqrt(z))` with `z = (1 - a)/2`. Returns where that is, `z`, and `2*sqrt(z)`.
fn folded(a: V<'_>) -> (V<'_>, V<'_>, V<'_>) {
    let z = (a * a).min(a.fma(-0.5, 0.5));
    let root = z.sqrt();
    (a.gt(0.5), z, root + root)
}

pub fn asin(x: V<'_>) -> V<'_> {
    let a = x.magnitude();
    let (is_large, z, chord) = folded(a);
    // With π/2 split so, the first sum is exact wherever the result is below 1.
    let [high, low] = [1.5, (FRAC_PI_2 - 1.5) + PI[1][1] / 2.0].map(|part| x.splat(part) & is_large);
    let s = is_large.select(-chord, a);
    ((high + s) + (s * z).fma(z.polynomial(ASIN), low)) | x.sign_of_number()
}

pub fn acos(x: V<'_>) -> V<'_> {
    let (is_large, z, chord) = folded(x.magnitude());
    let angle = is_large.select(x.splat(2.0 * FRAC_PI_2) & x.lt(0.0), FRAC_PI_2);
    series(angle, is_large.select(chord | x.sign_of_number(), -x), z, ASIN)
}

pub fn atan(x: V<'_>) -> V<'_> {
    let a = x.magnitude();
    let is_steep = a.gt(1.0);
    // From here on the result is π/2, and the series would only underflow, which is slow.
    let ratio = is_steep.select(-1.0 / a.min(x.pick(1e8, 1e20)), a);
    series(x.splat(FRAC_PI_2) & is_steep, ratio, ratio * ratio, ATAN) | x.sign_of_number()
}

pub fn atan2<'a>(y: V<'a>, x: V<'a>) -> V<'a> {
    let (rise, run) = (y.abs(), x.magnitude());
    // In this order, a NaN on either side reaches the quotient.
    let mut ratio = run.min(rise) / rise.max(run);
    if x.leave_or_handle(ratio.is_nan()) {
        ratio = ratio.unless(rise.eq(run), x.splat(1.0) & run.gt(0.0));
    }
    let is_steep = rise.gt(run);
    let angle = (x.splat(2.0 * FRAC_PI_2) & x.is_negative()).unless(is_steep, FRAC_PI_2);
    series(angle, ratio ^ (x ^ is_steep).sign(), ratio * ratio, ATAN) | y.sign()
}
