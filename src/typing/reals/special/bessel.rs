//! Bessel functions of orders 0 and 1. Each is a polynomial in `x*x` near zero, and one in `1/x` further out.

use super::coefficients::{self, I0_FAR, I1_FAR, J0_PHASE, J0_SIZE, J1_PHASE, J1_SIZE, SINE};
use super::gamma::HALF_TURNS;
use crate::typing::reals::Formula;

/// `steady` takes out most of what a series makes of the rounding of the square.
const MODIFIED: &str = "
    a = abs(x)
    is_small = a < 8
    small = fmin(a, 8); inverse = 1 / where(is_small, 8, a)
    square = small * small
    steady = lambda series: fma(fma(small, small, -square) * 0.07, series, series)";

const ORDER_0: &str = "near = steady(I0(square)); far = I0_FAR(inverse - 0.0625) / sqrt(a)";

const ORDER_1: &str = "near = steady(I1(square)) * small; far = I1_FAR(inverse - 0.0625) / sqrt(a)";

/// Past `cap` the exponential overflows, though the function may not. So a factor of `exp(32)` is left until the end.
const GROWN: &str = "
    is_high = unlikely(a > where(single, 87.0, 708.0))
    grown = far * exp(where(is_high, a - 32, a))
    size = where(is_small, near, where(is_high, where(a == inf, inf, grown * 78962960182680.69), grown))";

const SCALED: &str = "size = where(is_small, near * exp(-small), far)";

pub(super) static I0: Formula =
    Formula::with_polynomials(&[MODIFIED, ORDER_0, GROWN, "size"], &[coefficients::I0, I0_FAR]);

pub(super) static I0_SCALED: Formula =
    Formula::with_polynomials(&[MODIFIED, ORDER_0, SCALED, "size"], &[coefficients::I0, I0_FAR]);

pub(super) static I1: Formula =
    Formula::with_polynomials(&[MODIFIED, ORDER_1, GROWN, "copysign(size, x)"], &[coefficients::I1, I1_FAR]);

pub(super) static I1_SCALED: Formula =
    Formula::with_polynomials(&[MODIFIED, ORDER_1, SCALED, "copysign(size, x)"], &[coefficients::I1, I1_FAR]);

/// Near zero, the first two zeros are taken out of the series. What is left has only positive terms in `36 - x*x`.
const ARGUMENTS: &str = "
    a = abs(x)
    is_small = a < 6
    small = fmin(a, 6); inverse = 1 / where(is_small, 6, a)
    z = inverse * inverse
    from_zero = lambda square: fma(small, small, -square)
    inward = fma(-small, small, 36)";

/// Further out it is a modulus times the sine of `a/pi + start + phase` half turns. The nearest whole number is taken from
/// that inside one product, so the rest is nearly exact. A huge `a` is left to `sin` and `cos`, and its phase is tiny.
const WAVE: &str = "
    n = rint(fma(a, 0.3183098861837907, start))
    low = fma(a, where(single, 1.284127663345183e-8, -1.9678676675182486e-17), phase)
    turned = sine(fma(a, 0.3183098861837907, start - n) + low)
    ahead = cos(a) * (4*start)
    huge = fma(pi * phase, cos(a) - sin(a) * (4*start), sin(a) + ahead) * 0.22507907903927651
    wave = where(unlikely(a > where(single, 2.0**15, 2.0**44)), huge, where(is_even(n), turned, -turned))
    far = modulus / sqrt(a) * wave";

pub(super) static J0: Formula = Formula::with_polynomials(
    &[
        HALF_TURNS,
        ARGUMENTS,
        "start = 0.25; phase = inverse * J0_PHASE(z); modulus = J0_SIZE(z)",
        WAVE,
        "near = from_zero(5.783185962946784) * from_zero(30.471262343662087) * J0(inward)
        where(is_small, where(a < where(single, 2.0**-12, 2.0**-27), 1, fmin(near, 1)), far)",
    ],
    &[SINE, coefficients::J0, J0_PHASE, J0_SIZE],
);

pub(super) static J1: Formula = Formula::with_polynomials(
    &[
        HALF_TURNS,
        ARGUMENTS,
        "start = -0.25; phase = inverse * J1_PHASE(z); modulus = J1_SIZE(z)",
        WAVE,
        "near = from_zero(14.681970642123893) * from_zero(49.2184563216946) * J1(inward) * small
        where(is_small, near, far) * copysign(1, x)",
    ],
    &[SINE, coefficients::J1, J1_PHASE, J1_SIZE],
);
