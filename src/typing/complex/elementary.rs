//! The formulas for the elementary functions of `x + yj`.
//!
//! Each is within 4 epsilons of the exact result's modulus, and has C99's special values. None branches: every lane
//! takes all steps, and `where` picks the scale or the special value.

use crate::typing::reals::Formula;

/// Between `1/far` and `far`, squares keep every bit. Beyond, `k` brings the parts back there, as `a` and `b`.
const SCALED: &str = "
    far = where(single, 2.0**55, 2.0**400); scale = where(single, 2.0**100, 2.0**700)
    size = fmax(abs(x), abs(y))
    is_large = size > far; is_small = size < 1/far; is_infinite = size == inf
    k = where(is_large, 1/scale, where(is_small, scale, 1.0))
    a = x*k; b = y*k
    modulus = sqrt(fma(a, a, b*b))";

/// The special values are NumPy's.
pub(super) static SIGN: Formula = Formula::new(&[
    SCALED,
    "is_flat = is_infinite | (modulus == 0)
    re = where(isinf(x), where(isinf(y), nan, copysign(1, x)), 0)
    im = where(isinf(y), where(isinf(x), nan, copysign(1, y)), 0)
    where(is_flat, re, a / modulus), where(is_flat, im, b / modulus)",
]);

/// The larger part comes from a sum that can't cancel, and the lesser from `y`, which is twice their product.
pub(super) static SQRT: Formula = Formula::new(&[
    SCALED,
    "back = where(is_large, sqrt(scale), where(is_small, sqrt(1/scale), 1.0))
    larger = where(is_infinite, inf, sqrt((abs(a) + modulus) * 0.5) * back)
    lesser = where(isinf(y) | (larger == 0), abs(y), abs(y) / (larger + larger))
    where(x < 0, lesser, larger), copysign(where(x < 0, larger, lesser), y)",
]);

/// The square of the modulus, and what its roundings `lost`. Near 1, that is all there is of the logarithm.
const SQUARE: &str = "
    p = a*a; q = b*b; square = p + q
    lost = ((maximum(p, q) - square) + minimum(p, q)) + (fma(a, a, -p) + fma(b, b, -q))";

const LOGARITHM: &str = "
    offset = where(is_large, log(scale), where(is_small, -log(scale), 0.0))
    re = where(is_infinite, inf, fma(log(square) + where(square > 0, share, 0), 0.5, offset))
    im = arctan2(y, x)";

const SHARE: &str = "share = lost / square";

pub(super) static LOG: Formula = Formula::new(&[SCALED, SQUARE, SHARE, LOGARITHM, "re, im"]);

pub(super) static LOG2: Formula =
    Formula::new(&[SCALED, SQUARE, SHARE, LOGARITHM, "re * 1.4426950408889634, im * 1.4426950408889634"]);

pub(super) static LOG10: Formula =
    Formula::new(&[SCALED, SQUARE, SHARE, LOGARITHM, "re * 0.4342944819032518, im * 0.4342944819032518"]);

/// Here `x` is `1 + u`, rounded. What that dropped joins the other losses.
pub(super) static LOG1P: Formula = Formula::new(&[
    SCALED,
    SQUARE,
    "dropped = where(is_large, 0, u - (x - 1))
    share = fma(a + a, dropped, lost) / square",
    LOGARITHM,
    "re, im",
]);

/// Past `cap` the exponential overflows, though its product with a sine may not. So a factor of `exp(shift)`, which
/// is all but exact in its dtype, is left out until the end.
const SHIFTED: &str = "
    cap = where(single, 88.0, 709.0); shift = where(single, 66.0, 532.0)
    c = cos(y); s = sin(y)";

const GROWTH: &str = "size = exp(where(x > cap, x - shift, x)); rest = where(x > cap, exp(shift), 1.0)";

/// The number of modulus `size*rest`, whose angle has the cosine `c` and the sine `s`.
const POLAR: &str = "
    has_no_angle = isinf(x) & ~isfinite(y)
    re = where(has_no_angle, size, size*c*rest)
    im = where(y == 0, y, where(has_no_angle & (x < 0), 0, size*s*rest))";

pub(super) static EXP: Formula = Formula::new(&[SHIFTED, GROWTH, POLAR, "re, im"]);

/// Where the exponential is near 1, it is `expm1(x)*c - (1 - c)`, and `1 - c` is `s*s / (1 + c)`.
pub(super) static EXPM1: Formula = Formula::new(&[
    SHIFTED,
    GROWTH,
    POLAR,
    "where((c > 0.25) & (abs(x) < 1), fma(expm1(x), c, -(s*s / (1 + c))), re - 1), im",
]);

/// In `f64`. The angle `y*log(2)` is held in two words, and the second turns the first's sine and cosine a little.
pub(super) static EXP2: Formula = Formula::new(&[
    "turn = y * 0.6931471805599453
    low = fma(y, 2.3190468138462996e-17, fma(y, 0.6931471805599453, -turn))
    t = where(abs(low) < 0.001, low, 0)
    sine = t - t*t*t/6; versine = t*t * 0.5
    c = cos(turn) - fma(sin(turn), sine, cos(turn)*versine)
    s = sin(turn) + fma(cos(turn), sine, -(sin(turn)*versine))
    size = exp2(where(x > 1000, x - 512, x)); rest = where(x > 1000, 2.0**512, 1.0)",
    POLAR,
    "re, im",
]);

const HYPERBOLIC: &str = "
    is_high = abs(x) > cap
    t = where(is_high, x - copysign(shift, x), x); rest = where(is_high, exp(shift), 1.0)
    is_kept = (isinf(x) | (x == 0)) & ~isfinite(y)";

pub(super) static SINH: Formula =
    Formula::new(&[SHIFTED, HYPERBOLIC, "where(is_kept, x, sinh(t)*c*rest), where(y == 0, y, cosh(t)*s*rest)"]);

pub(super) static COSH: Formula = Formula::new(&[
    SHIFTED,
    HYPERBOLIC,
    "im = where(y == 0, y*copysign(1, x), where(is_kept & (x == 0), 0, sinh(t)*s*rest))
    where(is_kept & (x != 0), inf, cosh(t)*c*rest), im",
]);

/// Kahan's formula, in which nothing cancels. Past 22 the real part is 1, and the other only decays.
pub(super) static TANH: Formula = Formula::new(&["
    t = tan(y); s = sinh(minimum(maximum(x, -22), 22))
    product = fma(t, t, 1) * s
    divisor = fma(product, s, 1)
    decay = exp(2 * fmin(22 - abs(x), 0))
    is_flat = isinf(x) | ((abs(x) > 22) & isfinite(y))
    re = where(is_flat, copysign(1, x), where(x == 0, x, product * sqrt(fma(s, s, 1)) / divisor))
    re, where((y == 0) | (isinf(x) & ~isfinite(y)), copysign(0, y), t / divisor * decay)"]);

/// The inverse functions are ratios of lengths, so a large number is scaled down together with `one`.
const SCALED_DOWN: &str = "
    one = where(is_large, 1/scale, 1.0)
    along = abs(x) * one; across = abs(y) * one
    gap = abs(along - one); span = along + one";

/// After Hull, Fairgrieve and Tang. The number lies on an ellipse around ±1, whose half `axis` is `cosh(height)`, and
/// `x/axis` is the sine of the real part. Both need the axis less 1 or less `|x|`. One of those two differences is
/// `wide`. The other is `y*y * slim`, and `y` is kept out of the root so that its square can't underflow.
const ELLIPSE: &str = "
    to_far = sqrt(fma(span, span, across*across)); to_near = hypot(gap, across)
    axis = (to_far + to_near) * 0.5
    inverse = 1 / (to_far + span)
    twice_wide = fma(across*across, inverse, to_near + gap)
    slim = (inverse + 1 / (to_near + gap)) * 0.5
    wide_root = sqrt(twice_wide * ((axis + minimum(along, one)) * 0.5))
    slim_root = where(gap == 0, wide_root, across * sqrt(slim * (axis + maximum(along, one))))
    is_inside = along < one
    excess = where(is_inside, fma(across*across, slim, slim_root), fma(twice_wide, 0.5, wide_root))
    grown = log1p(excess * where(is_large, scale/8, 1.0)) + where(is_large, log(8.0), 0.0)
    height = where(is_infinite, inf, grown)
    adjacent = where(is_infinite, across, where(x == 0, 1, where(is_inside, wide_root, slim_root)))";

pub(super) static ASIN: Formula =
    Formula::new(&[SCALED, SCALED_DOWN, ELLIPSE, "arctan2(x*one, adjacent), copysign(height, y)"]);

pub(super) static ACOS: Formula =
    Formula::new(&[SCALED, SCALED_DOWN, ELLIPSE, "arctan2(adjacent, x*one), -copysign(height, y)"]);

pub(super) static ACOSH: Formula =
    Formula::new(&[SCALED, SCALED_DOWN, ELLIPSE, "height, copysign(arctan2(adjacent, x*one), y)"]);

/// Just beside the pole at 1 the square of `y` underflows. There the real part is `log(2/|y|) / 2`.
pub(super) static ATANH: Formula = Formula::new(&[
    SCALED,
    SCALED_DOWN,
    "lift = where(single, 2.0**26, 2.0**55)
    is_at_pole = (gap == 0) & (across < 1/far)
    ratio = where(is_at_pole, 2, 4*along) / where(is_at_pole, across*lift, fma(gap, gap, across*across)) * one
    re = fma(log1p(ratio), where(is_at_pole, 0.5, 0.25), where(is_at_pole, log(lift)/2, 0.0))
    im = arctan2(2*across*one, fma(one - along, span, -(across*across))) * 0.5
    copysign(where(is_infinite | (x == 0), 0, re), x), copysign(where(is_infinite & ~isnan(y), pi/2, im), y)",
]);
