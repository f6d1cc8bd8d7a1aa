//! `x^y` as `e^(y*log|x|)`, with the logarithm in two words, since `y` magnifies its error.

use std::f64::consts::LOG2_E;

use super::coefficients::{ATANH_REST, HALF_ATANH, LN_2_SHORT, THIRD};
use super::exp::{self, ORDINARY, SATURATED, Whole};
use super::{V, fast_two_sum, log, two_product};
use crate::lower::{Lane, Rounding, Tier};

/// Up to this exponent, the quick logarithm is accurate enough.
const MODEST: f64 = 16.0;

/// The powers that are products. Each stays within the bound, and is exact whenever the result is a float.
fn products(x: V<'_>) -> [(f64, V<'_>); 3] {
    let square = x * x;
    [(2.0, square), (3.0, square * x), (4.0, square * square)]
}

/// Where the exponent is one of theirs. Only -1, 0 and 1 are their own cubes.
fn has_product(y: V<'_>) -> V<'_> {
    let offset = y - 3.0;
    (offset.fma(offset, -1.0) * offset).eq(0.0)
}

/// The greatest power of ten that an `f64` holds exactly.
const EXACT_TENS: f64 = 22.0;

/// The float nearest to `10^y`, for a whole `y` within [`EXACT_TENS`]. Every product is exact, so only a quotient rounds.
fn power_of_ten(y: V<'_>) -> V<'_> {
    let wide = y.to_float(Lane::F64);
    let mut power = wide.splat(1.0);
    let mut rest = wide.abs();
    for (exponent, factor) in [(16.0, 1e16), (8.0, 1e8), (4.0, 1e4), (2.0, 1e2), (1.0, 1e1)] {
        let has_it = rest.ge(exponent);
        (power, rest) = (power.unless(has_it, power * factor), rest.unless(has_it, rest - exponent));
    }
    power.unless(wide.lt(0.0), 1.0 / power).to_float(y.lane)
}

/// A power whose exponent is a run-time scalar, for which 1, 2, -1 and 0.5 mean exact ops.
pub fn scalar_power<'a>(x: V<'a>, y: V<'a>) -> V<'a> {
    let exact: [(f64, &dyn Fn() -> V<'a>); 3] = [(1.0, &|| x), (-1.0, &|| 1.0 / x), (0.5, &|| x.sqrt())];
    if let Some((_, op)) = exact.iter().find(|&&(exponent, _)| y.known() == Some(exponent)) {
        return op();
    }
    let general = power(x, y);
    if y.known().is_some() || !x.leave_or_handle(y.abs().eq(1.0) | y.eq(0.5)) {
        return general;
    }
    exact.iter().fold(general, |result, &(exponent, op)| result.unless(y.eq(exponent), op()))
}

/// A constant exponent saves work, but gives the same bits.
pub fn power<'a>(x: V<'a>, y: V<'a>) -> V<'a> {
    let known = y.known();
    if let Some((_, product)) = products(x).into_iter().find(|&(exponent, _)| known == Some(exponent)) {
        return product;
    }
    let is_whole = y.eq(y.round(Rounding::Nearest));
    let ignores_sign = x.tier() != Tier::Ordinary || known.is_some_and(|y| y.fract() == 0.0);
    let base = if ignores_sign { x.magnitude() } else { x };
    let (n, f) = log::reduce(base);
    let is_large = y.abs().gt(MODEST);
    let (high, low) = match known {
        Some(y) => half_log(n, f, y.abs() > MODEST),
        None if x.leave_or_handle(!y.abs().le(MODEST) | has_product(y)) => {
            let quick = half_log(n, f, false);
            let careful = half_log(n, f, true);
            (is_large.select(careful.0, quick.0), is_large.select(careful.1, quick.1))
        }
        None => half_log(n, f, false),
    };

    // Beyond the bound every base but 1 saturates, and within it doubling can't overflow.
    let held = if x.tier() == Tier::Ordinary { y } else { y.clamp(-1e30, 1e30) };
    let twice = known.map_or(held + held, |known| y.splat(2.0 * known.clamp(-1e30, 1e30)));
    let small = twice * low;
    let rough = twice.fma(high, small);
    let far = x.leave_or_handle(!rough.abs().le(x.choose(ORDINARY)));
    let whole = Whole::nearest(rough, LOG2_E);
    let [ln2_high, ln2_low] = x.choose(LN_2_SHORT);
    let r = twice.fma(high, whole.value() * -ln2_high) + whole.value().fma(-ln2_low, small);
    let mut result = whole.scale(exp::exp_near_zero(r), far);
    if far {
        let rough = rough.unless(base.eq(0.0) | !base.lt(f64::INFINITY), y * log::with_special_values(base, base));
        result = result.unless(!rough.abs().le(x.choose(SATURATED)), (rough * f64::INFINITY).max(0.0) | rough.is_nan());
        result =
            result.unless(x.lt(0.0) & x.gt(f64::NEG_INFINITY) & !is_whole, f64::NAN).unless(y.eq(0.0) | x.eq(1.0), 1.0);
    }
    if ignores_sign {
        let half = y * 0.5;
        result = result | (x & (is_whole & !half.eq(half.round(Rounding::Nearest))).sign());
    }
    if far && known.is_none() {
        result =
            products(x).into_iter().fold(result, |result, (exponent, product)| result.unless(y.eq(exponent), product));
    }
    let may_be_whole = known.is_none_or(|y| y.fract() == 0.0 && y.abs() <= EXACT_TENS);
    let is_of_ten = x.eq(10.0) & is_whole;
    if may_be_whole && is_of_ten.as_constant() != Some(0) && x.leave_or_handle(is_of_ten) {
        result = result.unless(is_of_ten & y.abs().le(EXACT_TENS), power_of_ten(y));
    }
    result
}

/// `n*ln(2)/2 + atanh(f/(2 + f))` in two words. Being `careful` keeps the cubic term in two words as well.
fn half_log<'a>(n: V<'a>, f: V<'a>, careful: bool) -> (V<'a>, V<'a>) {
    let s = f / (f + 2.0);
    // The residual over `2 + f` is what `s` lost, and `(1 - s)/2` is that reciprocal.
    let lost = (-s).fma(f, s.fma(-2.0, f)) * s.fma(-0.5, 0.5);
    let (z, z_low) = two_product(s, s);
    let (cube, cube_low) = two_product(z, s);
    let (head, tail) = if careful {
        let [third, third_low] = f.choose(THIRD);
        let (term, term_low) = two_product(cube, f.splat(third));
        let rest = z_low.fma(s, cube_low).fma(third, cube.fma(z.fma(z.polynomial(ATANH_REST), third_low), term_low));
        let (head, head_low) = fast_two_sum(s, term);
        (head, rest + (z.fma(z, z).fma(lost, lost) + head_low))
    } else {
        (s, cube.fma(z.polynomial(HALF_ATANH), lost))
    };
    let [high, low] = f.choose(LN_2_SHORT).map(|part| part / 2.0);
    let sum = n.fma(high, head);
    let sum_low = (n.fma(high, -sum) + head) + n.fma(low, tail);
    if careful { fast_two_sum(sum, sum_low) } else { (sum, sum_low) }
}
