//! The formulas for arithmetic and order on `x + yj` and `u + vj`. Each takes NumPy's steps, unless it says otherwise.

use crate::typing::reals::Formula;

/// As NumPy's vector loops have it on a CPU with fused multiplication.
pub(super) static PRODUCT: Formula = Formula::new(&["fma(x, u, -(y*v)), fma(x, v, y*u)"]);

/// As Python has it, and NumPy within a power.
pub(super) static PLAIN_PRODUCT: Formula = Formula::new(&["x*u - y*v, x*v + y*u"]);

/// C's product, in which an infinity times a number is never NaN in both parts.
pub(super) static CAREFUL_PRODUCT: Formula = Formula::new(&["
    re = x*u - y*v; im = x*v + y*u
    first = isinf(x) | isinf(y); second = isinf(u) | isinf(v)
    a = where(first | isnan(x), copysign(isinf(x), x), x); b = where(first | isnan(y), copysign(isinf(y), y), y)
    c = where(second | isnan(u), copysign(isinf(u), u), u); d = where(second | isnan(v), copysign(isinf(v), v), v)
    is_lost = isnan(re) & isnan(im) & (first | second)
    where(is_lost, inf*(a*c - b*d), re), where(is_lost, inf*(a*d + b*c), im)"]);

/// Smith's method: dividing through by the divisor's larger part keeps its square from overflowing.
const SMITH: &str = "
    is_wide = abs(u) >= abs(v)
    larger = where(is_wide, u, v); lesser = where(is_wide, v, u)
    ratio = lesser / larger
    divisor = larger + lesser*ratio
    re = where(is_wide, x, y) + where(is_wide, y, x)*ratio
    im = where(is_wide, y - x*ratio, y*ratio - x)
    by_zero = (u == 0) & (v == 0)";

pub(super) static QUOTIENT: Formula = Formula::new(&[
    SMITH,
    "inverse = where(by_zero, inf, 1 / divisor)
    where(by_zero, x, re) * inverse, where(by_zero, y, im) * inverse",
]);

/// `QUOTIENT` where `v` is +0, with the same results. The ratio is then a zero, which still sets the sign of a zero
/// part, and turns a part beside an infinite one into NaN.
pub(super) static QUOTIENT_BY_REAL: Formula = Formula::new(&["
    ratio = copysign(0.0, u)
    inverse = 1 / (u + 0.0)
    where(u == 0, x, x + y*ratio) * inverse, where(u == 0, y, y - x*ratio) * inverse"]);

/// As Python has it.
pub(super) static PLAIN_QUOTIENT: Formula =
    Formula::new(&[SMITH, "where(by_zero, x*inf, re / divisor), where(by_zero, y*inf, im / divisor)"]);

pub(super) static RECIPROCAL: Formula = Formula::new(&["
    is_wide = abs(x) >= abs(y)
    larger = where(is_wide, x, y); lesser = where(is_wide, y, x)
    ratio = lesser / larger
    divisor = larger + lesser*ratio
    where(is_wide, 1.0, ratio) / divisor, -where(is_wide, ratio, 1.0) / divisor"]);

const BY_REAL_PART: &str = "is_before = (x < u) & ~isnan(y) & ~isnan(v)";

pub(super) static LESS: Formula = Formula::new(&[BY_REAL_PART, "is_before | ((x == u) & (y < v))"]);

pub(super) static LESS_OR_EQUAL: Formula = Formula::new(&[BY_REAL_PART, "is_before | ((x == u) & (y <= v))"]);
