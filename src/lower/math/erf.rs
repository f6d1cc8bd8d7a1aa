//! The error function and its relatives.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use super::coefficients::{ERF, ERF_EXPM1, ERFC, EXP};
use super::exp::{self, Whole};
use super::{V, two_product};

/// `1 - e^-w`, with `w = a + a*Q(a)`. One formula serves the whole range, since `1 - e^-w` is computed as `expm1` is.
pub fn erf(x: V<'_>) -> V<'_> {
    let a = x.splat(x.pick(4.0, 6.0)).min(x.magnitude());
    let excess = a.polynomial(ERF);
    let n = Whole::nearest(a.fma(excess, a), -LOG2_E);
    let r = a.fma(excess, n.value().fma(LN_2, a));
    let power = n.power();
    let magnitude = power.fma((r * r).fma(r.polynomial(ERF_EXPM1), r), 1.0 - power);
    (magnitude | x.sign_of_number()).between(-1.0, 1.0)
}

/// Shepherd and Laframboise's form: `(1 + 2a) * e^(a*a) * erfc(a)` is nearly constant, and smooth in `(a - k)/(a + k)`.
/// Each quotient is corrected by its residual.
pub fn erfc(x: V<'_>) -> V<'_> {
    let a = x.splat(x.pick(10.25, 27.5)).min(x.magnitude());
    let k = x.pick(2.0, 4.0);
    let inverse = 1.0 / (a + k);
    let t = (a - k) * inverse;
    let t = inverse.fma((-t).fma(a, (t + 1.0).fma(-k, a)), t);
    let excess = t.polynomial(ERFC);
    let inverse = 1.0 / a.fma(2.0, 1.0);
    let scaled = excess.fma(inverse, inverse);
    let scaled = inverse.fma((excess - scaled) + (-scaled).fma(a + a, 1.0), scaled);

    let (square, square_low) = two_product(a, a);
    let (n, exact, small) = exp::reduce(-square);
    let r = exact + (small - square_low);
    let tail = n.scale(scaled.fma((r * r).fma(r.polynomial(EXP), r), scaled), true);
    tail.unless(x.lt(0.0), 2.0 - tail)
}

pub fn gelu(x: V<'_>) -> V<'_> {
    // Far down the result is zero, which -∞ wouldn't give.
    let half = x.splat(-40.0).max(x) * 0.5;
    half.fma(erf(x * FRAC_1_SQRT_2), half) | x.sign_of_number()
}
