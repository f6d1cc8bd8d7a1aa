// The f64 functions in gcc's 113-bit floats, as the reference for the accuracy sweep.
#include <float.h>
#include <quadmath.h>
#include <stddef.h>

typedef __float128 quad;

static quad log_add_exp(quad a, quad b) {
    return a == b ? a + M_LN2q : fmaxq(a, b) + log1pq(expq(-fabsq(a - b)));
}

static quad gelu(quad a) {
    return isinfq(a) && a < 0 ? -0.0Q : a / 2 * erfcq(-a * M_SQRT1_2q);
}

// Gives the nearest double, and what is left over relative to it.
#define REFERENCE(name, value)                                                                          \
    void reference_##name(const double *as, const double *bs, double *nearest, double *rest, size_t n) { \
        for (size_t i = 0; i < n; i++) {                                                                \
            quad a = as[i], b = bs[i], exact = (value);                                                 \
            (void)b;                                                                                    \
            nearest[i] = exact;                                                                         \
            rest[i] = (exact - nearest[i]) / fmaxq(fabsq(nearest[i]), DBL_MIN);                         \
        }                                                                                               \
    }

REFERENCE(rsqrt, 1 / sqrtq(a))
REFERENCE(cbrt, cbrtq(a))
REFERENCE(power, powq(a, b))
REFERENCE(hypot, hypotq(a, b))
REFERENCE(exp, expq(a))
REFERENCE(exp2, exp2q(a))
REFERENCE(expm1, expm1q(a))
REFERENCE(log, logq(a))
REFERENCE(log2, log2q(a))
REFERENCE(log10, log10q(a))
REFERENCE(log1p, log1pq(a))
REFERENCE(logaddexp, log_add_exp(a, b))
REFERENCE(sin, sinq(a))
REFERENCE(cos, cosq(a))
REFERENCE(tan, tanq(a))
REFERENCE(arcsin, asinq(a))
REFERENCE(arccos, acosq(a))
REFERENCE(arctan, atanq(a))
REFERENCE(arctan2, atan2q(a, b))
REFERENCE(sinh, sinhq(a))
REFERENCE(cosh, coshq(a))
REFERENCE(tanh, tanhq(a))
REFERENCE(arcsinh, asinhq(a))
REFERENCE(arccosh, acoshq(a))
REFERENCE(arctanh, atanhq(a))
REFERENCE(erf, erfq(a))
REFERENCE(erfc, erfcq(a))
REFERENCE(sigmoid, 1 / (1 + expq(-a)))
REFERENCE(gelu, gelu(a))
