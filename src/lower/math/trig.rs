//! Sine, cosine and tangent. A multiple of π, held in three words, is taken from the argument first.

use std::f64::consts::{FRAC_1_PI, FRAC_PI_2};

use super::coefficients::{COT, PI, SIN, TWO_OVER_PI};
use super::{V, fast_two_sum, two_product};
use crate::lower::{Helper, Lane, Prim, Rounding, Tier};

/// Up to here one product finds the nearest multiple, or one so nearly as good that the polynomials still hold.
const NEAR: [f64; 2] = [(1 << 15) as f64, (1_u64 << 42) as f64];
/// Up to here three words of π are enough, even for the arguments nearest to its multiples.
const REACH: [f64; 2] = [(1 << 20) as f64, (1_u64 << 48) as f64];

pub fn apply(function: Helper, x: V<'_>) -> V<'_> {
    let result = at_any_distance(function, x);
    if function == Helper::Tan { result } else { result.between(-1.0, 1.0) }
}

fn at_any_distance(function: Helper, x: V<'_>) -> V<'_> {
    let a = x.magnitude();
    let is_far = a.gt(x.choose(NEAR));
    let is_far = x.leave_or_handle(is_far).then_some(is_far);
    let reduced = match function {
        Helper::Sin => sine(a, false, is_far) ^ x.sign_of_number(),
        Helper::Cos => sine(a, true, is_far),
        _ => tangent(a, is_far) ^ x.sign_of_number(),
    };
    // An infinity reduces to NaN, which is the right answer.
    let is_huge = a.gt(x.choose(REACH)) & a.lt(f64::INFINITY);
    match (x.tier(), x.lane) {
        (Tier::Ordinary, _) => reduced,
        (Tier::Special, _) => {
            is_huge.leave_if_any();
            reduced
        }
        (Tier::Huge, Lane::F32) => {
            reduced.unless(is_huge, of_any_single(function, x.to_float(Lane::F64)).to_float(x.lane))
        }
        // The other lanes pass a zero, which the call answers at once.
        (Tier::Huge, _) => reduced.unless(is_huge, (x & is_huge).binary(Prim::Call(function), x)),
    }
}

/// The `n` for which `(n - shift) * π / parts` is nearest to `a`, in the last bits of a float.
///
/// Where `a` `is_far`, the product's rounding may be off by one. What is then left of `a` shows that.
fn nearest_multiple<'a>(a: V<'a>, parts: f64, shift: f64, is_far: Option<V<'a>>) -> V<'a> {
    let inverse = parts * FRAC_1_PI;
    let held = if shift == 0.0 { a.fma(inverse, a.rounder()) } else { a.fma(inverse, shift) + a.rounder() };
    let Some(is_far) = is_far else { return held };
    let n = multiple(held, shift);
    let [first, second, _] = a.choose(PI).map(|part| -part / parts);
    held.unless(is_far, n.fma(second, n.fma(first, a)).fma(inverse, held))
}

fn multiple(held: V<'_>, shift: f64) -> V<'_> {
    if shift == 0.0 { held - held.rounder() } else { held - held.rounder() - shift }
}

/// The function of an f32 of any size, in `F64`. Its products with short words of 2/π are exact, so whole turns drop out
/// of each, and what is left sums exactly wherever it cancels.
fn of_any_single(function: Helper, x: V<'_>) -> V<'_> {
    let mut quarters = x.splat(x.rounder() + f64::from(function == Helper::Cos));
    let mut rest = x.splat(0.0);
    for word in TWO_OVER_PI {
        let product = x * word;
        rest = rest + (product * 0.25).round(Rounding::Nearest).fma(-4.0, product);
        let whole = rest.round(Rounding::Nearest);
        (quarters, rest) = (quarters + whole, rest - whole);
    }
    let r = rest.abs() * FRAC_PI_2;
    let sin = sine(r, false, None) ^ rest.sign();
    let cos = sine(r, true, None);
    let is_odd = (quarters << 63).is_negative();
    match function {
        Helper::Tan => is_odd.select(-cos, sin) / is_odd.select(sin, cos),
        _ => is_odd.select(cos, sin) ^ (quarters << 62).sign(),
    }
}

/// `sin(a) = ±sin(a - nπ)`, where `n` is whole. The `cosine` is the same with `n` halfway between whole numbers.
fn sine<'a>(a: V<'a>, cosine: bool, is_far: Option<V<'a>>) -> V<'a> {
    let shift = if cosine { 0.5 } else { 0.0 };
    let held = nearest_multiple(a, 1.0, shift, is_far);
    let n = multiple(held, shift);
    let r = a.choose(PI).into_iter().fold(a, |r, part| n.fma(-part, r));
    let z = r * r;
    // An error of an ULP must not carry the result out of the domain of `arcsin`.
    (z * r).fma(z.polynomial(SIN), r).clamp(-1.0, 1.0) ^ (held << (a.lane.bits() - 1))
}

/// With `cot(r) = 1/r - gap`, the result is `r / (1 - r*gap)` or, in every other quadrant, `gap - 1/r`. The cotangent's
/// series is much the shorter, and one reciprocal serves both.
fn tangent<'a>(a: V<'a>, is_far: Option<V<'a>>) -> V<'a> {
    let held = nearest_multiple(a, 2.0, 0.0, is_far);
    let n = multiple(held, 0.0);
    let [first, second, third] = a.choose(PI).map(|part| -part / 2.0);
    let (step, step_low) = two_product(n, a.splat(second));
    // The first difference is exact, and a multiple of the step's last place, which is as good as being larger.
    let (r, lost) = fast_two_sum(n.fma(first, a), step);
    let r_low = lost + n.fma(third, step_low);
    // Beside a pole, `r` is what little didn't cancel. The steps below need `r_low` to be far smaller than that.
    let (settled, settled_low) = fast_two_sum(r, r_low);
    let (r, r_low) = match (a.lane, is_far) {
        (Lane::F64, _) => (settled, settled_low),
        (_, Some(is_far)) => (r.unless(is_far, settled), r_low.unless(is_far, settled_low)),
        (_, None) => (r, r_low),
    };
    let z = r * r;
    let gap = r * z.polynomial(COT);
    let is_odd = (held << (a.lane.bits() - 1)).is_negative();
    let inverse = 1.0 / is_odd.select(r, (-gap).fma(r, 1.0));
    let tan = (gap + r_low).fma(z, r_low).fma(inverse, r);
    // By this share of itself, `inverse` exceeds `1/(r + r_low)`.
    let excess = inverse.fma(r_low, inverse.fma(r, -1.0));
    is_odd.select(excess.fma(inverse, gap) - inverse, tan)
}
