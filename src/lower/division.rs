//! Integer division, which no vector unit has: by multiplication for a constant or a uniform divisor, else through floats.

use super::builder::V;
use super::casts::{HOLDER, TWO_52, from_double, to_double};
use super::{Lane, Phase, Prim, Rounding, Shift, Tier};
use crate::expr::Op;

/// A zero divisor gives 0, and the least value over -1 wraps.
pub(super) fn apply<'a>(op: Op, a: V<'a>, b: V<'a>, signed: bool) -> V<'a> {
    let known = b.as_constant();
    let b_negative = match known {
        Some(0) => return a.splat(0),
        Some(bits) => a.splat(-i64::from(signed && bits & a.top_bit() as u64 != 0)),
        None => b.is_negative(),
    };
    let negate = |value: V<'a>, mask: V<'a>| (value ^ mask) - mask;
    let floors = matches!(op, Op::FloorDivide | Op::Mod);
    // Before a row it costs nothing to make a zero divisor give 0. Within one it is cheapest to clear the result.
    let is_uniform = b.phase() == Phase::Row;
    let is_long = a.lane == Lane::I64 && a.phase() != Phase::Row;
    if is_long && is_uniform && known.is_none() && (floors || !signed) && a.tier() == Tier::Ordinary {
        let [quotient, remainder] = of_modest(a, b, signed);
        return if matches!(op, Op::Divide | Op::FloorDivide) { quotient } else { remainder };
    }
    let quotient = match known {
        Some(bits) if !signed => by_constant(a, bits),
        None if !signed => by_variable(a, b),
        // The complement of a negative number is its distance from -1, so dividing that rounds down.
        Some(bits) if floors && b_negative.as_constant() == Some(0) => {
            by_constant(a ^ a.is_negative(), bits) ^ a.is_negative()
        }
        // The same after negating both, if the divisor is negative. With a zero divisor no dividend counts as negative.
        None if floors => {
            let bound = if is_uniform { b_negative | (b.eq(0) & a.top_bit()) } else { b_negative };
            let is_negative = (a ^ b_negative).lt(bound);
            of_magnitudes(negate(a, b_negative) ^ is_negative, b.abs()) ^ is_negative
        }
        _ => {
            let magnitude = match known {
                Some(bits) if b_negative.as_constant() == Some(0) => by_constant(a.abs(), bits),
                Some(bits) => by_constant(a.abs(), bits.wrapping_neg() & a.lane.ones()),
                None => of_magnitudes(a.abs(), b.abs()),
            };
            let differ = a.is_negative() ^ b_negative;
            let truncated = negate(magnitude, differ);
            if floors { truncated + (differ & !(truncated * b).eq(a)) } else { truncated }
        }
    };
    match op {
        Op::Divide | Op::FloorDivide if is_uniform => quotient,
        Op::Divide | Op::FloorDivide => quotient.unless(b.eq(0), 0),
        _ if known.is_some() => a - quotient * b,
        _ => (a - quotient * b).unless(b.eq(0), 0),
    }
}

/// The floored quotient and the remainder of 64-bit integers over a uniform divisor, in floats. A zero divisor and
/// magnitudes from 2⁵⁰ are left to the next tier, which takes three times the steps.
fn of_modest<'a>(a: V<'a>, b: V<'a>, signed: bool) -> [V<'a>; 2] {
    let held = |value: V<'a>| (value + HOLDER.to_bits() as i64).as_float();
    let [x, y] = [a, b].map(|value| held(value) - HOLDER);
    for float in [x, y] {
        // Larger integers spill into the exponent, which gives larger floats or NaN.
        let is_modest = float.abs().lt(TWO_52 / 4.0);
        (!if signed { is_modest } else { is_modest & float.ge(0.0) }).leave_if_any();
    }
    b.eq(0).leave_if_any();
    // The half keeps the exact quotient further from a whole number than the roundings can move it.
    let inverse = 1.0 / y;
    let quotient = x.fma(inverse, inverse.abs() * 0.5).round(Rounding::Down);
    [quotient + HOLDER, (-quotient).fma(y, held(a))].map(|whole| whole.as_int() - HOLDER.to_bits() as i64)
}

/// Granlund and Montgomery's method: the upper half of a product with the divisor's reciprocal, rounded up.
fn by_constant(a: V<'_>, divisor: u64) -> V<'_> {
    let (bits, log) = (a.lane.bits(), divisor.ilog2());
    if divisor.is_power_of_two() {
        return a >> log;
    }
    if a.lane == Lane::I8 {
        return a.extend(2, false).binary(Prim::MulHigh, 65536_u64.div_ceil(divisor) as i64).shrink(1, false);
    }
    let divisor = u128::from(divisor);
    let scale = 1_u128 << (bits + log);
    if divisor - scale % divisor <= 1 << log {
        return multiply_high(a, a.splat(scale.div_ceil(divisor) as i64)) >> log;
    }
    // The factor needs one bit more than a lane has, which stands for adding `a` itself.
    let high = multiply_high(a, a.splat(((((2 << log) - divisor) << bits) / divisor + 1) as i64));
    (((a - high) >> 1) + high) >> log
}

fn multiply_high<'a>(a: V<'a>, factor: V<'a>) -> V<'a> {
    if a.lane != Lane::I64 {
        return a.binary(Prim::MulHigh, factor);
    }
    let upper = factor.as_constant().map_or_else(|| factor >> 32, |bits| factor.splat((bits >> 32) as i64));
    let lower = factor & 0xFFFF_FFFF;
    let product = |a: V<'a>, half: V<'a>| a.binary(Prim::MulHalves, half);
    let middle = product(a >> 32, lower) + (product(a, lower) >> 32);
    let other = product(a, upper) + (middle & 0xFFFF_FFFF);
    product(a >> 32, upper) + (middle >> 32) + (other >> 32)
}

/// As [`by_variable`], for the magnitudes of signed integers.
///
/// Those leave a bit spare. So a reciprocal of 32 bits that is scaled up to its top bit, and rounded down, needs no
/// correction: its product with `a + 1` falls short of `(a + 1) / b`, but by no more than `1 / b`.
fn of_magnitudes<'a>(a: V<'a>, b: V<'a>) -> V<'a> {
    let is_uniform = b.phase() == Phase::Row && a.phase() != Phase::Row;
    if !is_uniform || a.lane != Lane::I32 || !a.builder.features.shift_each {
        return by_variable(a, b);
    }
    let wide = b.extend(8, false);
    let log = (wide.small_to_double().as_int() >> 52) - 1023;
    let scale = wide.splat(1 << 32).binary(Prim::ShiftEach(Shift::Left), log);
    let reciprocal = through_floats(scale - 1, wide, false).wrap(4);
    multiply_high(a + 1, reciprocal).binary(Prim::ShiftEach(Shift::Right), log.wrap(4))
}

/// Unsigned division. A uniform divisor becomes a whole-number reciprocal, before the row.
fn by_variable<'a>(a: V<'a>, b: V<'a>) -> V<'a> {
    if b.phase() != Phase::Row || a.phase() == Phase::Row {
        return through_floats(a, b, a.tier() == Tier::Ordinary);
    }
    let wide = b.extend(2, false);
    // Rounded down, it leaves a product short by under 1, or for a byte by under 1/256.
    let reciprocal = through_floats(wide.splat(-1), wide, false);
    if a.lane == Lane::I8 {
        return (a.extend(2, false) + 1).binary(Prim::MulHigh, reciprocal).shrink(1, false);
    }
    let estimate = multiply_high(a, reciprocal);
    estimate - (b - 1).below(a - estimate * b)
}

/// If it `may_leave`, operands of 64 bits are left to the next tier unless a float holds them. A zero divisor gives
/// 0 if it is uniform, and else anything.
fn through_floats<'a>(a: V<'a>, b: V<'a>, may_leave: bool) -> V<'a> {
    let is_uniform = b.phase() == Phase::Row;
    let over = |numerator: f64, b: V<'a>| if is_uniform { (numerator / b) & b.gt(0.0) } else { numerator / b };
    // The half keeps the exact quotient further from a whole number than two roundings can move it.
    let estimate = |a: V<'a>, b: V<'a>| (a + 0.5) * over(1.0, b);
    let whole = |value: V<'a>| match value.has_all_conversions() {
        true => from_double(value, true),
        false => ((value.round(Rounding::TowardZero) + TWO_52) ^ TWO_52).as_int(),
    };
    let size = a.lane.size();
    if size <= 2 {
        let [a, b] = [a, b].map(|value| value.extend(4, false).apply(Prim::ToFloat, Lane::F32, &[]));
        return estimate(a, b).apply(Prim::ToInt, Lane::I32, &[]).shrink(size, false);
    }
    if size == 4 || may_leave {
        if size == 8 {
            ((a | b) >> 50).gt(0).leave_if_any();
        }
        let [a, b] = [a, b].map(|value| value.extend(8, false).small_to_double());
        return whole(estimate(a, b)).wrap(size);
    }
    // Each estimate falls short, by under 2⁻⁴⁹ of itself. After two, the remainder holds the divisor at most once.
    let reciprocal = over(1.0 - 4.0 * f64::EPSILON, to_double(b, false));
    let first = from_double(to_double(a, false) * reciprocal, false);
    let quotient = first + whole(to_double(a - first * b, false) * reciprocal);
    quotient - (!(a - quotient * b).below(b) & !b.eq(0))
}
