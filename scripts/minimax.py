"""Fits polynomials, for `coefficients.py` and `special_coefficients.py`.

Each polynomial minimises a weighted maximum error, by Lawson's iteration on a grid. Its coefficients are rounded one at
a time from the constant term up, and the rest are fitted again, so that they make up for each rounding. The weight
turns the polynomial's error into a relative error of the function that uses it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import mpmath as mp
import numpy as np

mp.mp.dps = 80
Real = Any
Function = Callable[[Real], Real]
PRECISIONS = (24, 53)
GRID = 400


@dataclass
class Fit:
    name: str
    doc: str
    function: Function
    weight: Function
    low: Real
    high: Real
    terms: tuple[int, int]


def rounded(value: Real, bits: int) -> Real:
    with mp.workprec(bits):
        return +value


def minus(vector: list[Real], factor: Real, other: list[Real]) -> list[Real]:
    return [a - factor * b for a, b in zip(vector, other, strict=True)]


def lawson(basis: list[list[Real]], target: list[Real]) -> Any:
    """The minimax combination of `basis`: least squares, weighted ever more to the worst points."""
    matrix, values = np.array(basis, dtype=float).T, np.array(target, dtype=float)
    emphasis = np.ones(GRID)
    for _ in range(200):
        root = np.sqrt(emphasis)
        solution = np.linalg.lstsq(matrix * root[:, None], values * root)[0]
        emphasis *= abs(values - matrix @ solution)
        emphasis = emphasis / emphasis.max() + 1e-9
    return solution


def derive(fit: Fit, terms: int, bits: int) -> tuple[list[Real], Real]:
    """The rounded coefficients, and their greatest weighted error in units of the format's rounding."""
    middle, radius = (mp.mpf(fit.high) + fit.low) / 2, (mp.mpf(fit.high) - fit.low) / 2
    xs = [middle - radius * mp.cospi((k + mp.mpf(0.5)) / GRID) for k in range(GRID)]
    weights = [abs(fit.weight(x)) for x in xs]
    errors = [w * fit.function(x) for x, w in zip(xs, weights, strict=True)]
    columns = [[w * x**power for x, w in zip(xs, weights, strict=True)] for power in range(terms)]
    # Made orthonormal from the highest power down, the last vector is the only one that holds the lowest power.
    basis: list[list[Real]] = []
    norms = []
    for column in reversed(columns):
        for vector in basis:
            column = minus(column, mp.fdot(column, vector), vector)
        norms.append(mp.norm(column))
        basis.append([value / norms[-1] for value in column])
    coefficients = []
    for column in columns:
        rest = errors
        for vector in basis:
            share = mp.fdot(rest, vector)
            rest = minus(rest, share, vector)
        coefficients.append(rounded((share + lawson(basis, rest)[-1]) / norms.pop(), bits))
        errors = minus(errors, coefficients[-1], column)
        basis.pop()
    return coefficients, max(map(abs, errors)) * 2**bits


def table(pair: tuple[Fit, ...]) -> tuple[str, str]:
    """A doc comment and a Rust array, for the fits of one polynomial in each precision."""
    rows, errors = "", []
    for row, (fit, bits) in enumerate(zip(pair, PRECISIONS, strict=True)):
        coefficients, error = derive(fit, fit.terms[row], bits) if fit.terms[row] else ([], 0)
        errors += [f"{float(error):.3f}"] if coefficients else []
        numbers = [f"{float(c)!r}," for c in coefficients]
        lines = "".join(f"        {' '.join(numbers[i : i + 4])}\n" for i in range(0, len(numbers), 4))
        rows += f"    &[\n{lines}    ],\n"
    return f"/// {pair[0].doc}. Error {' and '.join(errors)}.", f"[\n{rows}]"
