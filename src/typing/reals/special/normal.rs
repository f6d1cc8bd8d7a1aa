//! The normal distribution's tail and its quantiles.

use super::coefficients::{self, ERFINV, ERFINV_FAR};
use crate::typing::reals::Formula;

/// `scaled` is `factor * erfcx(a)` for `a >= 0`. Times `1 + 2a` that is nearly constant, and smooth in `a/(a + 3)`.
///
/// `gauss` is `factor * exp(rate * a*a)`. The exponential would magnify the rounding of the square, so what that `lost`
/// goes into the factor.
const TAIL: &str = "
    series = lambda s: fma(s, ERFCX(s - 0.5), 1)
    scaled = lambda factor, a: series(fmin(a / (a + 3), 1)) * (factor / 2) / (a + 0.5)
    lost = lambda a: fma(a, a, -(a*a))
    gauss = lambda factor, rate, a: exp(rate * (a*a)) * fma(rate * lost(a), factor, factor)
    root_half = 0.7071067811865476";

pub(super) static ERFCX: Formula = Formula::with_polynomials(
    &[
        TAIL,
        "a = abs(x); right = scaled(1, a)
        where(x < 0, gauss(2, 1.0, where(x < 0, fmin(a, 30), 0)) - right, right)",
    ],
    &[coefficients::ERFCX],
);

pub(super) static NDTR: Formula = Formula::with_polynomials(
    &[
        TAIL,
        "a = where(abs(x) > 40, 40, abs(x))
        tail = gauss(scaled(0.5, a * root_half), -0.5, a)
        where(x > 0, 1 - tail, tail)",
    ],
    &[coefficients::ERFCX],
);

/// One `log1p` serves both sides. On the left it takes the scaled tail less 1, which loses little beside `x*x/2`.
pub(super) static LOG_NDTR: Formula = Formula::with_polynomials(
    &[
        TAIL,
        "is_left = x < 0
        left = where(is_left, x, 0); right = where(is_left, 0, where(x > 40, 40, x))
        factor = scaled(0.5, fmin(abs(x), where(single, 1e6, 1e12)) * root_half)
        fma(left * -0.5, left, log1p(where(is_left, factor - 1, -gauss(factor, -0.5, right))))",
    ],
    &[coefficients::ERFCX],
);

/// After Giles: `erfinv(y) / y` is smooth in `w = -log(1 - y*y)`, and far out it grows as `sqrt(w)`. Each caller gives
/// `inside`, which is `1 - y*y`, in a form that doesn't cancel.
const QUANTILE: &str = "
    w = -log(inside)
    root = sqrt(w)
    far = root * ERFINV_FAR(1/root - 0.15625)
    ratio = where(unlikely(w > 12), where(w == inf, inf, far), ERFINV(w / (w + 8) - 0.25))";

pub(super) static ERF_INV: Formula =
    Formula::with_polynomials(&["inside = fma(-x, x, 1)", QUANTILE, "x * ratio"], &[ERFINV, ERFINV_FAR]);

pub(super) static ERFC_INV: Formula =
    Formula::with_polynomials(&["inside = x * (2 - x)", QUANTILE, "(1 - x) * ratio"], &[ERFINV, ERFINV_FAR]);

pub(super) static NDTRI: Formula = Formula::with_polynomials(
    &["inside = 4*x * (1 - x)", QUANTILE, "(x - 0.5) * 2.8284271247461903 * ratio"],
    &[ERFINV, ERFINV_FAR],
);
