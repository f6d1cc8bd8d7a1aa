// The f64 and the complex functions in gcc's 113-bit floats, as the reference for the accuracy sweep.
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

typedef __complex128 pair;

static pair from_parts(quad re, quad im) {
    pair z;
    __real__ z = re;
    __imag__ z = im;
    return z;
}

static pair exp_minus_one(pair z) {
    quad x = crealq(z), y = cimagq(z), half = sinq(y / 2);
    return from_parts(expm1q(x) * cosq(y) - 2 * half * half, expq(x) * sinq(y));
}

static pair log_one_plus(pair z) {
    quad x = crealq(z), y = cimagq(z);
    return cabsq(z) < 0.5 ? from_parts(log1pq(x * (2 + x) + y * y) / 2, atan2q(y, 1 + x)) : clogq(from_parts(1 + x, y));
}

// Gives how far each of `found` is from the exact value: the modulus of the difference, over that of the value or
// `least`. A part that is past `greatest` counts as that, whether it is exact or found.
#define COMPLEX_ERROR(name, value)                                                                               \
    void error_##name(const double *zs, const double *ws, const double *found, double least, double greatest,    \
                      double *errors, size_t n) {                                                                \
        for (size_t i = 0; i < n; i++) {                                                                         \
            pair z = from_parts(zs[2 * i], zs[2 * i + 1]), w = from_parts(ws[2 * i], ws[2 * i + 1]);             \
            pair exact = (value), ours = from_parts(found[2 * i], found[2 * i + 1]);                             \
            (void)w;                                                                                             \
            quad size = fminq(fmaxq(cabsq(exact), least), 1e4000Q);                                              \
            errors[i] = cabsq(held(exact, greatest) - held(ours, greatest)) / size;                              \
        }                                                                                                        \
    }

static quad held_part(quad part, quad greatest) {
    return fabsq(part) > greatest ? copysignq(greatest, part) : part;
}

static pair held(pair z, quad greatest) {
    return from_parts(held_part(crealq(z), greatest), held_part(cimagq(z), greatest));
}

COMPLEX_ERROR(abs, cabsq(z))
COMPLEX_ERROR(angle, cargq(z))
COMPLEX_ERROR(sign, z == 0 ? 0 : z / cabsq(z))
COMPLEX_ERROR(exp2, cexpq(z * M_LN2q))
COMPLEX_ERROR(expm1, crealq(z) < 1 ? exp_minus_one(z) : cexpq(z) - 1)
COMPLEX_ERROR(log2, clogq(z) / M_LN2q)
COMPLEX_ERROR(log1p, log_one_plus(z))
COMPLEX_ERROR(power, cpowq(z, w))
COMPLEX_ERROR(sqrt, csqrtq(z))
COMPLEX_ERROR(exp, cexpq(z))
COMPLEX_ERROR(log, clogq(z))
COMPLEX_ERROR(log10, clog10q(z))
COMPLEX_ERROR(sin, csinq(z))
COMPLEX_ERROR(cos, ccosq(z))
COMPLEX_ERROR(tan, ctanq(z))
COMPLEX_ERROR(sinh, csinhq(z))
COMPLEX_ERROR(cosh, ccoshq(z))
COMPLEX_ERROR(tanh, ctanhq(z))
COMPLEX_ERROR(arcsin, casinq(z))
COMPLEX_ERROR(arccos, cacosq(z))
COMPLEX_ERROR(arctan, catanq(z))
COMPLEX_ERROR(arcsinh, casinhq(z))
COMPLEX_ERROR(arccosh, cacoshq(z))
COMPLEX_ERROR(arctanh, catanhq(z))
