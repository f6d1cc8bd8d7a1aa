"""Derives the constants of the elementary functions.

python scripts/coefficients.py > src/lower/math/coefficients.rs
"""

import mpmath as mp
from minimax import PRECISIONS, Fit, Function, Real, rounded, table


def odd(name: str, function: Function, reach: Real, terms: tuple[int, int]) -> Fit:
    """The fit of `f(x) = x + x*z*P(z)`, with `z = x*x`."""
    return Fit(
        name,
        f"`({name.lower().split('_')[-1]}(x) - x) / x^3`, in `x^2`",
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)),
        0,
        reach**2,
        terms,
    )


def exp_rest(r: Real) -> Real:
    return (mp.expm1(r) - r) / r**2


def atanh_rest(z: Real) -> Real:
    return (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 1) / z


def fits(bits: int) -> list[Fit]:
    r, s = 0.3467, 0.1716
    erf_end, erfc_end, k = (4, 10.25, 2) if bits == 24 else (6, 27.5, 4)

    def scaled_erfc(t: Real) -> Real:
        a = k * (1 + t) / (1 - t)
        return (1 + 2 * a) * mp.exp(a * a) * mp.erfc(a) - 1

    def erf_excess(a: Real) -> Real:
        return -mp.log(mp.erfc(a)) / a - 1

    return [
        Fit("EXP", "`(e^r - 1 - r) / r^2`", exp_rest, lambda x: x * x / mp.exp(x), -r, r, (5, 10)),
        Fit("EXP2", "`(2^r - 1) / r`", lambda x: (2**x - 1) / x, lambda x: x / 2**x, -0.5001, 0.5001, (6, 11)),
        Fit("EXPM1", "`(e^r - 1 - r) / r^2`", exp_rest, lambda x: x * x / mp.expm1(x), -r, r, (5, 10)),
        Fit(
            "LOG1P",
            "`(log(1 + f) - f) / f^2`. Only `F32` uses it",
            lambda f: (mp.log1p(f) - f) / f**2,
            lambda f: f * f / mp.log1p(f),
            -0.293,
            0.4143,
            (9, 0),
        ),
        Fit(
            "ATANH",
            "`2*(atanh(s) - s) / s^3`, in `s^2`. Only `F64` uses it",
            lambda z: 2 * atanh_rest(z),
            lambda z: z / 2,
            0,
            s * s,
            (0, 7),
        ),
        Fit(
            "HALF_ATANH",
            "`(atanh(s) - s) / s^3`, in `s^2`, for a power of up to 16",
            atanh_rest,
            lambda z: 32 * z**1.5,
            0,
            s * s,
            (3, 7),
        ),
        Fit(
            "ATANH_REST",
            "`(atanh(s) - s - s^3/3) / s^5`, in `s^2`, for any power",
            lambda z: (atanh_rest(z) - mp.mpf(1) / 3) / z,
            lambda z: z * z * (104 if bits == 24 else 745),
            0,
            s * s,
            (3, 7),
        ),
        odd("WIDE_ATANH", mp.atanh, 0.287, (4, 9)),
        odd("SIN", mp.sin, 1.574, (5, 8)),
        Fit(
            "COT",
            "`(1/x - cot(x)) / x`, in `x^2`",
            lambda z: (1 - mp.sqrt(z) * mp.cot(mp.sqrt(z))) / z,
            lambda z: z / (mp.sqrt(z) * mp.cot(mp.sqrt(z))),
            0,
            0.787**2,
            (4, 9),
        ),
        odd("ASIN", mp.asin, 0.5, (5, 12)),
        odd("ATAN", mp.atan, 1, (9, 20)),
        odd("SINH", mp.sinh, r, (2, 5)),
        Fit(
            "TANH",
            "`((e^2h - 1)/2 - h) / h^2`",
            lambda h: 2 * exp_rest(2 * h),
            lambda h: h * h / (mp.expm1(2 * h) if h < 0 else 2 - mp.exp(2 * h)) * 2,
            -r / 2,
            r / 2,
            (5, 11),
        ),
        Fit(
            "COSH",
            "`(cosh(x) - 1) / x^2`, in `x^2`",
            lambda z: (mp.cosh(mp.sqrt(z)) - 1) / z,
            lambda z: 2 * z,
            0,
            r * r,
            (3, 6),
        ),
        Fit("ERF", "`-log(erfc(a))/a - 1`", erf_excess, lambda a: a * mp.erfc(a) / mp.erf(a), 0, erf_end, (10, 24)),
        Fit(
            "ERF_EXPM1",
            "`(1 - e^-r - r) / r^2`",
            lambda x: -exp_rest(-x),
            lambda x: x * x / (mp.expm1(-x) if x > 0 else 2 - mp.exp(-x)),
            -r,
            r,
            (5, 10),
        ),
        Fit(
            "ERFC",
            "`(1 + 2a) * e^(a*a) * erfc(a) - 1`, in `(a - k)/(a + k)`",
            scaled_erfc,
            lambda t: 1 / (1 + scaled_erfc(t)),
            -1,
            (erfc_end - k) / (erfc_end + k),
            (10, 23),
        ),
    ]


def words(value: Real, widths: list[int]) -> str:
    """`value` as a sum of floats with so many significant bits."""
    parts: list[Real] = []
    for bits in widths:
        parts.append(rounded(value - sum(parts), bits))
    return str([float(part) for part in parts])


def main() -> None:
    print("//! Made by `scripts/coefficients.py`. Each table has a row for `F32` and one for `F64`.")
    print("//!\n//! A polynomial's error is relative to the function that uses it, in units of 2⁻²⁴ and 2⁻⁵³.\n")
    print('#![expect(clippy::approx_constant, reason = "the first word of a constant is that constant")]\n')
    print("use super::Polynomial;\n")
    for name, value, count in [
        ("LN_2", mp.ln2, 2),
        ("LOG2_E", 1 / mp.ln2, 2),
        ("LOG10_E", 1 / mp.ln10, 2),
        ("LOG10_2", mp.ln2 / mp.ln10, 2),
        ("THIRD", mp.mpf(1) / 3, 2),
        ("PI", mp.pi, 3),
    ]:
        rows = "".join(f"    {words(value, [bits] * count)},\n" for bits in PRECISIONS)
        print(f"pub const {name}: [[f64; {count}]; 2] = [\n{rows}];")
    print("/// The first word is so short that its product with any exponent is exact.")
    print(
        f"pub const LN_2_SHORT: [[f64; 2]; 2] = [\n    {words(mp.ln2, [16, 24])},\n    {words(mp.ln2, [42, 53])},\n];"
    )
    print("/// Words of 27 bits, whose products with an f32 are exact in `F64`.")
    print(f"pub const TWO_OVER_PI: [f64; 7] = {words(2 / mp.pi, [27] * 7)};")
    for pair in zip(*map(fits, PRECISIONS), strict=True):
        doc, rows = table(pair)
        print(f"\n{doc}\npub const {pair[0].name}: Polynomial = {rows};")


if __name__ == "__main__":
    main()
