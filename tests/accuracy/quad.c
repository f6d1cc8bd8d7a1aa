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

static quad digamma(quad x) {
    static const quad terms[] = {1 / 12.Q, -1 / 120.Q, 1 / 252.Q, -1 / 240.Q, 1 / 132.Q, -691 / 32760.Q, 1 / 12.Q};
    if (x < 0) {
        return x == rintq(x) ? nanq("") : digamma(1 - x) - M_PIq / tanq(M_PIq * (x - rintq(x)));
    }
    quad sum = 0;
    for (; x < 130; x += 1) {
        sum -= 1 / x;
    }
    quad power = 1;
    for (int k = 0; k < 7; k++) {
        power /= x * x;
        sum -= terms[k] * power;
    }
    return sum + logq(x) - 0.5Q / x;
}

static int is_pole(quad x) {
    return x <= 0 && x == rintq(x);
}

static quad log_beta(quad a, quad b) {
    quad p = fminq(a, b), q = fmaxq(a, b), sum = p + q;
    if (isnanq(a) || isnanq(b)) {
        return a + b;
    }
    if (is_pole(p) && !isinfq(p) && q > 0 && q == rintq(q) && sum <= 0) {
        return log_beta(1 - sum, q);
    }
    if (is_pole(p) || is_pole(q) || isinfq(q)) {
        return p <= 0 ? HUGE_VALQ : isinfq(p) ? nanq("") : -HUGE_VALQ;
    }
    if (q < 1e7 || sum < 1e6) {
        return lgammaq(p) + lgammaq(q) - lgammaq(sum);
    }
    // Stirling's series for the two terms that would cancel.
    quad rest = (1 / q - 1 / sum) / 12 - (1 / (q * q * q) - 1 / (sum * sum * sum)) / 360;
    return lgammaq(p) - (q - 0.5Q) * log1pq(p / q) - p * (logq(sum) - 1) + rest;
}

static quad scaled_erfc(quad x) {
    if (x < 100) {
        return expq(x * x) * erfcq(x);
    }
    quad sum = 1, term = 1;
    for (int k = 1; k < 12; k++) {
        term *= (0.5Q - k) / (x * x);
        sum += term;
    }
    return sum / (x * sqrtq(M_PIq));
}

static quad log_normal_share(quad x) {
    return x < 0 ? logq(scaled_erfc(-x * M_SQRT1_2q) / 2) - x * x / 2 : log1pq(-erfcq(x * M_SQRT1_2q) / 2);
}

// The number whose erf is `y`, and whose erfc is `tail` if it is taken as positive. Newton's method finds it.
static quad inverse_erf(quad y, quad tail) {
    if (!(tail > 0) || y == 0) {
        return tail == 0 ? y * HUGE_VALQ : y == 0 ? y : nanq("");
    }
    quad x = tail > 0.5 ? fabsq(y) : sqrtq(-logq(tail));
    for (int step = 0; step < 7; step++) {
        quad miss = tail > 0.5 ? (fabsq(y) - erfq(x)) * expq(x * x) : logq(erfcq(x) / tail) * scaled_erfc(x);
        x += miss / M_2_SQRTPIq;
    }
    return copysignq(x, y);
}

// The modified Bessel function of this order, times exp(-|x|), from its series at zero or at infinity.
static quad scaled_bessel(int order, quad x) {
    quad a = fabsq(x), sum = 1, term = 1;
    for (int k = 1; fabsq(term) > 1e-30Q * sum; k++) {
        term *= a < 50 ? a * a / (4 * k * (k + order)) : ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * a);
        sum += term;
    }
    quad size = a < 50 ? sum * expq(-a) * (order ? a / 2 : 1) : sum / sqrtq(2 * M_PIq * a);
    return order ? copysignq(size, x) : size;
}

static quad bessel(int order, quad x) {
    return isinfq(x) ? (order ? x : fabsq(x)) : scaled_bessel(order, x) * expq(fabsq(x));
}

static quad times(quad a, quad b, quad logarithm) {
    return a == 0 && !isnanq(b) ? 0 : a * logarithm;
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
REFERENCE(gamma, tgammaq(a))
REFERENCE(gammaln, isinfq(a) ? a : lgammaq(a))
REFERENCE(digamma, digamma(a))
REFERENCE(betaln, log_beta(a, b))
REFERENCE(ndtr, erfcq(-a * M_SQRT1_2q) / 2)
REFERENCE(log_ndtr, log_normal_share(a))
REFERENCE(ndtri, M_SQRT2q * inverse_erf(2 * a - 1, 2 * fminq(a, 1 - a)))
REFERENCE(erfinv, inverse_erf(a, 1 - fabsq(a)))
REFERENCE(erfcinv, inverse_erf(1 - a, fminq(a, 2 - a)))
REFERENCE(erfcx, scaled_erfc(a))
REFERENCE(expit, 1 / (1 + expq(-a)))
REFERENCE(log_expit, a < 0 ? a - log1pq(expq(a)) : -log1pq(expq(-a)))
REFERENCE(logit, logq(a / (1 - a)))
REFERENCE(exprel, a == 0 ? 1 : a > 1e4 ? HUGE_VALQ : expm1q(a) / a)
REFERENCE(xlogy, times(a, b, logq(b)))
REFERENCE(xlog1py, times(a, b, log1pq(b)))
REFERENCE(i0, bessel(0, a))
REFERENCE(i0e, scaled_bessel(0, a))
REFERENCE(i1, bessel(1, a))
REFERENCE(i1e, scaled_bessel(1, a))
REFERENCE(j0, isinfq(a) ? nanq("") : j0q(a))
REFERENCE(j1, isinfq(a) ? nanq("") : a == 0 ? a : j1q(a))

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
