//! The gamma function and its relatives. Each has one form for small arguments, Stirling's for large ones, and is
//! reflected for negative ones.

use super::coefficients::{self, BINET, DIGAMMA_FAR, GAMMA_FAR, GAMMALN, INVERSE_GAMMA, SINE, STIRLING};
use crate::typing::reals::Formula;

/// `sine(r)` is `sin(pi*r) / pi`, for `r` within about 1/2 of zero. `offset` takes any number there, exactly.
pub(super) const HALF_TURNS: &str = "
    sine = lambda r: fma(r*r*r, SINE(r*r), r)
    offset = lambda a: a - rint(a)
    is_even = lambda n: rint(n * 0.5) == n * 0.5";

/// Stirling's form is a power of `a/e`. The power would magnify the rounding of that `base`, so what it `lost` goes into
/// the factor. Far down the negative side the power overflows, though the result needn't underflow. There it is halved.
///
/// The factorials that a float holds exactly are products.
pub(super) static GAMMA: Formula = Formula::with_polynomials(
    &[
        HALF_TURNS,
        "a = where(abs(x) > 200, 200, abs(x))
        is_small = a < 2
        large = where(is_small, 2, a)
        base = large * 0.36787944117144233
        lost = fma(large, where(single, -9.149755188170102e-9, -1.2428753672788363e-17),
                   fma(large, 0.36787944117144233, -base))
        inverse = 1 / large
        series = GAMMA_FAR(inverse - 0.25)
        factor = fma(lost * fma(inverse, -1.3591409142295225, 2.718281828459045), series, series)
        is_deep = unlikely(x < where(single, -33.0, -168.0))
        grown = power(base, where(is_deep, fma(large, 0.5, -0.25), large - 0.5))
        near = INVERSE_GAMMA(fmin(a, 2) - 1)
        right = where(is_small, 1 / (x * near), grown * factor)

        turned = where(is_even(rint(x)), 1.0, -1.0) * sine(offset(x))
        shallow = where(is_small, near / turned, 1 / (a * turned * factor) / grown)
        left = where(offset(x) == 0, nan, where(is_deep, shallow / grown, shallow))

        three = lambda n: fmax(n, 1) * fmax(n - 1, 1) * fmax(n - 2, 1)
        nine = lambda n: three(n) * three(n - 3) * three(n - 6)
        factorial = nine(x - 1) * nine(x - 10) * three(x - 19)
        is_exact = (x == rint(x)) & (x > 0) & (x <= where(single, 14.0, 23.0))
        where(unlikely(x < 0), left, where(unlikely(is_exact), factorial, right))",
    ],
    &[SINE, INVERSE_GAMMA, GAMMA_FAR],
);

/// From 1 to 3 a function is a polynomial in `t`, times its zeros there. Below 1 it is that of `a + 1`, which `raised`
/// adds to the constants instead, so that nothing rounds. One quotient serves that form and the one for large `a`.
const PIECES: &str = "
    a = abs(x)
    is_large = a >= 3; is_low = a < 1
    raised = lambda constant: a + where(is_low, constant + 1, constant)
    inverse = 1 / where(is_large, a, raised(1.75))
    t = fma(inverse, -3.5, 1)";

pub(super) static GAMMA_LN: Formula = Formula::with_polynomials(
    &[
        HALF_TURNS,
        PIECES,
        "logarithm = log(a)
        near = fma(raised(-1.0) * raised(-2.0), GAMMALN(t), where(is_low, -logarithm, 0))
        far = fma(a - 0.5, logarithm - 1, fma(inverse, STIRLING(inverse * inverse), 0.4189385332046727))
        right = where(is_large, far, near)
        left = where(offset(a) == 0, inf, -log(a * abs(sine(offset(a)))) - right)
        where(unlikely(x < -1e-18), where(a == inf, x, left), right)",
    ],
    &[SINE, GAMMALN, STIRLING],
);

/// The zero between 1 and 2 is held in two words.
pub(super) static DIGAMMA: Formula = Formula::with_polynomials(
    &[
        HALF_TURNS,
        PIECES,
        "zero = where(single, 1.4616321325302124, 1.4616321449683622)
        distance = raised(-zero) - where(single, 1.2438149938918909e-8, 9.549995429965697e-17)
        near = distance * DIGAMMA(t)
        far = fma(-inverse, fma(inverse, DIGAMMA_FAR(inverse * inverse), 0.5), log(where(is_large, a, 3)))
        right = where(is_large, far, where(is_low, near - 1/x, near))
        above = where(is_low, near, right + 1/a)
        left = where(offset(a) == 0, nan, above + pi / tan(pi * offset(a)))
        where(unlikely(x < 0), left, right)",
    ],
    &[SINE, coefficients::DIGAMMA, DIGAMMA_FAR],
);

/// For `0 < p <= q`, Stirling's form is taken at `p + 1`, `q + 1` and their sum. Its large terms, which would cancel, are
/// gathered into logarithms of ratios.
///
/// A negative argument is reflected. That leaves the function of two positive ones, and the logarithms of up to three
/// sines. Where the sum and one argument are both poles, the two cancel.
pub(super) static BETA_LN: Formula = Formula::with_polynomials(
    &[
        HALF_TURNS,
        "low = minimum(x, y); high = maximum(x, y); total = low + high
        is_reflected = unlikely(low <= 0)
        are_both = high <= 0; is_sum_too = total <= 0
        first = where(is_sum_too & ~are_both, 1 - total, 1 - low)
        second = where(are_both, 1 - high, where(is_sum_too, high, total))
        p = where(is_reflected, minimum(first, second), low)
        q = where(is_reflected, maximum(first, second), high)

        of_inverse = lambda v: v * BINET(v - 0.3125)
        binet = lambda a: of_inverse(1 / (a + 1.5))
        finite = fmin(q, where(single, 3.4028234663852886e38, 1.7976931348623157e308))
        ratio = (p + 1) / (finite + 1)
        rest = (p / finite + 1) * (1 - 1 / (p + q + 2)) * sqrt(p + 1)
        spread = where(unlikely(p < 1e-30), log(rest) - log(p), log(rest / p))
        small_terms = (binet(p) + binet(q)) - binet(p + q + 1) + 0.9189385332046728
        positive = fma(-p, log1p((q + 1) / (p + 1)), fma(-0.5 - finite, log1p(ratio), spread + small_terms))

        low_offset = offset(low); high_offset = offset(high)
        half = rint(low_offset + high_offset) * 0.5
        total_offset = (low_offset - half) + (high_offset - half)
        size = lambda r: log(abs(sine(r)))
        of_sum = where(is_sum_too, size(total_offset), -log(high))
        of_high = where(are_both, size(high_offset) + log(1 - total), 0)
        do_cancel = is_sum_too & ~are_both
        sines = where(do_cancel & (low_offset == 0) & (high_offset == 0), 0, of_sum - size(low_offset) - of_high)
        is_pole = (low_offset == 0) & ~(do_cancel & (high_offset == 0)) | are_both & (high_offset == 0) | (low == -inf)
        reflected = where(is_pole | (high == inf), inf, where(do_cancel, sines + positive, sines - positive))
        where(is_reflected, reflected, positive)",
    ],
    &[SINE, BINET],
);
