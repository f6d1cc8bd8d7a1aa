//! The logistic function, its relatives, and the terms of an entropy.

use crate::typing::reals::Formula;

pub(super) static EXPIT: Formula = Formula::new(&["sigmoid(x)"]);

pub(super) static LOG_EXPIT: Formula = Formula::new(&["where(x < 0, x, -0.0) - log1p(exp(-abs(x)))"]);

/// The odds of the likelier side, less 1, are a quotient of two differences that hardly round. For a tiny `x` that
/// quotient would overflow.
pub(super) static LOGIT: Formula = Formula::new(&["
    lead = fma(x, 2, -1)
    where(unlikely(x < 1e-30), log(x), copysign(log1p(abs(lead) / minimum(x, 1 - x)), lead))"]);

/// Past `cap` the exponential overflows, though the quotient may not.
pub(super) static EXP_REL: Formula = Formula::new(&["
    cap = where(single, 87.0, 708.0)
    root = exp(minimum(x, 1000) * 0.5)
    large = root / minimum(x, 1000) * root
    where(unlikely(x > cap), large, where(x == 0, 1, expm1(x) / x))"]);

const VANISHES: &str = "vanishes = (x == 0) & (y == y)";

pub(super) static X_LOG_Y: Formula = Formula::new(&[VANISHES, "where(vanishes, 0, x * log(where(vanishes, 1, y)))"]);

pub(super) static X_LOG1P_Y: Formula =
    Formula::new(&[VANISHES, "where(vanishes, 0, x * log1p(where(vanishes, 0, y)))"]);
