//! Sine, cosine and tangent. A multiple of π, held in three words, is taken from the argument first.

use std::f64::consts::{FRAC_1_PI, FRAC_2_PI, FRAC_PI_2};

use super::coefficients::{COT, PI, SIN, TWO_OVER_PI};
use super::{V, fast_two_sum, two_product};
use crate::lower::{Helper, Lane, Prim, Rounding, Tier};

/// Up to here three words of π are enough, even for the arguments nearest to its multiples.
const REACH: [f64; 2] = [32768.0, 68_719_476_736.0];

pub fn apply(function: Helper, x: V<'_>) -> V<'_> {
    let result = at_any_distance(function, x);
    if function == Helper::Tan { result } else { result.between(-1.0, 1.0) }
}

fn at_any_distance(function: Helper, x: V<'_>) -> V<'_> {
    let a = x.magnitude();
    let near = match function {
        Helper::Sin => sine(a, false) ^ x.sign_of_number(),
        Helper::Cos => sine(a, true),
        _ => tangent(a) ^ x.sign_of_number(),
    };
    let is_far = a.gt(x.choose(REACH));
    match x.tier() {
        Tier::Ordinary => is_far.leave_if_any(),
        _ if x.lane == Lane::F32 => {
            return near.unless(is_far, of_any_single(function, x.to_float(Lane::F64)).to_float(x.lane));
        }
        Tier::Special => (is_far & a.lt(f64::INFINITY)).leave_if_any(),
        Tier::Huge => return near.unless(is_far, x.binary(Prim::Call(function), x)),
    }
    near
}

/// The function of an f32 of any size, in `F64`. Its products with short words of 2/π are exact, so whole turns drop out
/// of each, and what is left sums exactly wherever it cancels.
fn of_any_single(function: Helper, x: V<'_>) -> V<'_> {
    let (mut quarters, mut rest) = (x.splat(x.rounder() + f64::from(function == Helper::Cos)), x.splat(0.0));
    for word in TWO_OVER_PI {
        let product = x * word;
        rest = rest + (product * 0.25).round(Rounding::Nearest).fma(-4.0, product);
        let whole = rest.round(Rounding::Nearest);
        (quarters, rest) = (quarters + whole, rest - whole);
    }
    let r = rest.abs() * FRAC_PI_2;
    let (sin, cos, is_odd) = (sine(r, false) ^ rest.sign(), sine(r, true), (quarters << 63).is_negative());
    match function {
        Helper::Tan => is_odd.select(-cos, sin) / is_odd.select(sin, cos),
        _ => is_odd.select(cos, sin) ^ (quarters << 62).sign(),
    }
}

/// `sin(a) = ±sin(a - nπ)`, where `n` is whole. The `cosine` is the same with `n` halfway between whole numbers.
fn sine(a: V<'_>, cosine: bool) -> V<'_> {
    let held = if cosine { a.fma(FRAC_1_PI, 0.5) + a.rounder() } else { a.fma(FRAC_1_PI, a.rounder()) };
    let n = if cosine { held - a.rounder() - 0.5 } else { held - a.rounder() };
    let r = a.choose(PI).into_iter().fold(a, |r, part| n.fma(-part, r));
    let z = r * r;
    // An error of an ULP must not carry the result out of the domain of `arcsin`.
    (z * r).fma(z.polynomial(SIN), r).clamp(-1.0, 1.0) ^ (held << (a.lane.bits() - 1))
}

/// With `cot(r) = 1/r - gap`, the result is `r / (1 - r*gap)` or, in every other quadrant, `gap - 1/r`. The cotangent's
/// series is much the shorter, and one reciprocal serves both.
fn tangent(a: V<'_>) -> V<'_> {
    let held = a.fma(FRAC_2_PI, a.rounder());
    let n = held - a.rounder();
    let [first, second, third] = a.choose(PI).map(|part| -part / 2.0);
    let (step, step_low) = two_product(n, a.splat(second));
    // The first difference is exact, and a multiple of the step's last place, which is as good as being larger.
    let (r, lost) = fast_two_sum(n.fma(first, a), step);
    let r_low = lost + n.fma(third, step_low);
    let z = r * r;
    let gap = r * z.polynomial(COT);
    let is_odd = (held << (a.lane.bits() - 1)).is_negative();
    let inverse = 1.0 / is_odd.select(r, (-gap).fma(r, 1.0));
    let tan = (gap + r_low).fma(z, r_low).fma(inverse, r);
    // By this share of itself, `inverse` exceeds `1/(r + r_low)`.
    let excess = inverse.fma(r_low, inverse.fma(r, -1.0));
    is_odd.select(excess.fma(inverse, gap) - inverse, tan)
}
