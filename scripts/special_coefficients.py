"""Derives the polynomials of the special functions.

python scripts/special_coefficients.py > src/typing/reals/special/coefficients.rs
"""

import mpmath as mp
from minimax import PRECISIONS, Fit, Function, Real, table

HALF = mp.mpf(0.5)


def fit(name: str, doc: str, function: Function, reach: tuple[Real, Real], terms: tuple[int, int]) -> Fit:
    """A fit whose own relative error counts."""
    return Fit(name, doc, function, lambda t: 1 / function(t), *reach, terms)


def binet(x: Real) -> Real:
    """What Stirling's formula lacks of `log(gamma(x))`."""
    return mp.loggamma(x) - ((x - HALF) * mp.log(x) - x + mp.log(2 * mp.pi) / 2)


def gamma_fits() -> list[Fit]:
    root = mp.findroot(mp.digamma, 1.46)
    middle = (mp.mpf(-0.75) / 2.75, mp.mpf(1.25) / 4.75)

    def in_the_middle(function: Function) -> Function:
        return lambda t: function(1.75 * (1 + t) / (1 - t))

    def of_inverse_square(function: Function) -> Function:
        return lambda z: function(1 / mp.sqrt(z))

    def shifted_binet(t: Real) -> Real:
        return binet(1 / (t + 0.3125) - HALF) / (t + 0.3125)

    return [
        Fit(
            "SINE",
            "`(sin(pi*r)/pi - r) / r^3`, in `r^2`",
            lambda z: (mp.sincpi(mp.sqrt(z)) - 1) / z,
            lambda z: z / mp.sincpi(mp.sqrt(z)),
            0,
            0.53**2,
            (5, 8),
        ),
        fit("INVERSE_GAMMA", "`1 / gamma(t + 2)`", lambda t: mp.rgamma(t + 2), (-1, 1), (11, 20)),
        fit(
            "GAMMA_FAR",
            "`gamma(x) / (x/e)^(x - 1/2)`, in `1/x - 1/4`",
            lambda t: mp.sqrt(2 * mp.pi / mp.e) * mp.exp(binet(1 / (t + 0.25))),
            (-0.25, 0.25),
            (6, 16),
        ),
        fit(
            "GAMMALN",
            "`gammaln(y) / ((y - 1)(y - 2))`, in `(y - 1.75)/(y + 1.75)`",
            in_the_middle(lambda y: mp.loggamma(y) / ((y - 1) * (y - 2))),
            middle,
            (9, 18),
        ),
        Fit(
            "STIRLING",
            "`x` times what Stirling's formula lacks of `gammaln(x)`, in `1/x^2`",
            of_inverse_square(lambda x: x * binet(x)),
            of_inverse_square(lambda x: 1 / (x * mp.loggamma(x))),
            0,
            mp.mpf(1) / 9,
            (3, 10),
        ),
        Fit(
            "BINET",
            "What Stirling's formula lacks of `gammaln(x)`, over `v = 1/(x + 1/2)`, in `v - 5/16`",
            shifted_binet,
            lambda t: t + 0.3125,
            -0.3125,
            mp.mpf(2) / 3 - 0.3125,
            (6, 17),
        ),
        fit(
            "DIGAMMA",
            "`digamma(y)` over the distance from its zero, in `(y - 1.75)/(y + 1.75)`",
            in_the_middle(lambda y: mp.digamma(y) / (y - root)),
            middle,
            (10, 20),
        ),
        Fit(
            "DIGAMMA_FAR",
            "`(log(x) - 1/(2x) - digamma(x)) * x^2`, in `1/x^2`",
            of_inverse_square(lambda x: (mp.log(x) - HALF / x - mp.digamma(x)) * x * x),
            of_inverse_square(lambda x: 1 / (x * x * mp.digamma(x))),
            0,
            mp.mpf(1) / 9,
            (3, 10),
        ),
    ]


def quantile_ratio(w: Real) -> Real:
    """`erfinv(y) / y`, where `w = -log(1 - y*y)`."""
    y = mp.sqrt(-mp.expm1(-w))
    log_of_tail = -w - mp.log(1 + y)
    if w < 30:
        return mp.erfinv(y) / y
    return mp.findroot(lambda x: mp.log(mp.erfc(x)) - log_of_tail, mp.sqrt(w - mp.log(w) / 2)) / y


def normal_fits(bits: int) -> list[Fit]:
    deepest = 104 if bits == 24 else 746

    def scaled_erfc(share: Real) -> Real:
        a = 3 * share / (1 - share)
        return (1 + 2 * a) * mp.exp(a * a) * mp.erfc(a)

    return [
        Fit(
            "ERFCX",
            "`((1 + 2a)*erfcx(a) - 1) / s`, in `s - 1/2`, where `s = a/(a + 3)`",
            lambda t: (scaled_erfc(t + HALF) - 1) / (t + HALF),
            lambda t: (t + HALF) / scaled_erfc(t + HALF),
            -0.5,
            0.5,
            (11, 24),
        ),
        fit(
            "ERFINV",
            "`erfinv(y) / y`, in `w/(w + 8) - 1/4`, where `w = -log(1 - y*y)` is up to 12",
            lambda t: quantile_ratio(8 * (t + 0.25) / (0.75 - t)),
            (-0.25, 0.35),
            (14, 30),
        ),
        fit(
            "ERFINV_FAR",
            "`erfinv(y) / (y*sqrt(w))`, in `1/sqrt(w) - 5/32`, for any greater `w`",
            lambda t: quantile_ratio((t + 0.15625) ** -2) * (t + 0.15625),
            (1 / mp.sqrt(deepest) - 0.15625, 1 / mp.sqrt(12) - 0.15625),
            (8, 32),
        ),
    ]


def bessel_fits(order: int) -> list[Fit]:
    first, second = (mp.besseljzero(order, rank) ** 2 for rank in (1, 2))

    def without_zeros(w: Real) -> Real:
        z = 36 - w
        return mp.besselj(order, mp.sqrt(z)) / (mp.sqrt(z) ** order * (z - first) * (z - second))

    def envelope(z: Real) -> Real:
        """The Hankel function, less its leading wave and its decay."""
        x = 1 / mp.sqrt(z)
        return mp.hankel1(order, x) * mp.expj(mp.pi * (2 * order + 1) / 4 - x) * mp.sqrt(x)

    def scaled_modified(t: Real) -> Real:
        x = 1 / (t + 0.0625)
        return mp.besseli(order, x) * mp.exp(-x) * mp.sqrt(x)

    over_x = " / x" if order else ""
    return [
        fit(
            f"I{order}",
            f"`i{order}(x){over_x}`, in `x^2`",
            lambda z: mp.besseli(order, mp.sqrt(z)) / mp.sqrt(z) ** order,
            (0, 64),
            (11, 17),
        ),
        fit(f"I{order}_FAR", f"`i{order}e(x) * sqrt(x)`, in `1/x - 1/16`", scaled_modified, (-0.0625, 0.0625), (7, 24)),
        fit(
            f"J{order}",
            f"`j{order}(x){over_x}`, over the distances of `x^2` from its first two zeros, in `36 - x^2`",
            without_zeros,
            (0, 36),
            (8, 13),
        ),
        fit(
            f"J{order}_SIZE",
            f"`pi*sqrt(x)` times the modulus of `j{order}(x)`, in `1/x^2`",
            lambda z: mp.pi * abs(envelope(z)),
            (0, mp.mpf(1) / 36),
            (4, 15),
        ),
        Fit(
            f"J{order}_PHASE",
            f"`x` times the half turns by which `j{order}(x)` is ahead of its limiting wave, in `1/x^2`",
            lambda z: mp.arg(envelope(z)) / (mp.pi * mp.sqrt(z)),
            lambda z: mp.pi * mp.sqrt(z),
            0,
            mp.mpf(1) / 36,
            (4, 15),
        ),
    ]


def fits(bits: int) -> list[Fit]:
    return [*gamma_fits(), *normal_fits(bits), *bessel_fits(0), *bessel_fits(1)]


def main() -> None:
    print("//! Made by `scripts/special_coefficients.py`. Each polynomial has a row for `f32` and one for `f64`.")
    print("//!\n//! Its error is relative to the function that uses it, in units of 2⁻²⁴ and 2⁻⁵³.\n")
    print("use crate::typing::reals::formula::Polynomial;")
    for pair in zip(*map(fits, PRECISIONS), strict=True):
        doc, rows = table(pair)
        print(f'\n{doc}\npub const {pair[0].name}: Polynomial = Polynomial("{pair[0].name}", {rows});')


if __name__ == "__main__":
    main()
