//! The ops on integers and bools.

#![deny(clippy::wildcard_enum_match_arm)]

use super::builder::V;
use super::{Lane, Prim, Shift, Tier, division};
use crate::expr::{DType, Op, float_ops, integer_ops, logical_ops, number_ops};

/// The operands are masks of one size.
pub(super) fn on_bools(op: Op, [a, b, c]: [V<'_>; 3]) -> V<'_> {
    match op {
        Op::Add | Op::Or | Op::BitwiseOr | Op::Maximum | Op::FMax => a | b,
        Op::Mul | Op::And | Op::BitwiseAnd | Op::Minimum | Op::FMin => a & b,
        Op::Xor | Op::BitwiseXor | Op::NotEqual => a ^ b,
        Op::BitwiseXnor | Op::Equal => !(a ^ b),
        Op::Not | Op::BitwiseNot => !a,
        Op::Unlikely => a,
        Op::Lt => b & !a,
        Op::Gt => a & !b,
        Op::Lte => !(a & !b),
        Op::Gte => !(b & !a),
        Op::Clamp => b | (a & c),
        Op::IsNaN | Op::IsInf => a.splat(0),
        Op::IsFinite => a.splat(-1),
        Op::Abs | Op::Relu | Op::Floor | Op::Ceil | Op::Trunc | Op::Round | Op::NanToNum => a,
        Op::Select => c.select(a, b),
        number_ops!() | integer_ops!() | float_ops!() => unreachable!("typing gave bool operands to {op:?}"),
    }
}

/// The two dtypes differ only where `u64` is compared with `i64`.
pub(super) fn apply(op: Op, dtypes: [DType; 2], [a, b, c]: [V<'_>; 3]) -> V<'_> {
    let signed = dtypes[0].is_signed();
    let [left, right] = [(a, signed), (b, dtypes[1].is_signed())];
    match op {
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul | Op::Square => a * b,
        Op::Neg => -a,
        Op::Abs if signed => a.abs(),
        Op::Relu if signed => a.max(0),
        Op::Abs | Op::Relu | Op::Floor | Op::Ceil | Op::Trunc | Op::Round | Op::NanToNum => a,
        Op::Sign | Op::Signum if signed => a.is_negative() - a.gt(0),
        Op::Sign | Op::Signum => a.eq(0) + 1,
        Op::Inv => a & is_unit(a, signed),
        Op::Divide | Op::FloorDivide | Op::Rem | Op::Mod => division::apply(op, a, b, signed),
        Op::Power => power(a, b, signed),
        Op::Maximum | Op::FMax => greater(a, b, signed),
        Op::Minimum | Op::FMin => lesser(a, b, signed),
        Op::Clamp => greater(b, lesser(a, c, signed), signed),
        Op::Equal => equal(left, right),
        Op::NotEqual => !equal(left, right),
        Op::Lt => less(left, right),
        Op::Gt => less(right, left),
        Op::Lte => !less(right, left),
        Op::Gte => !less(left, right),
        Op::IsNaN | Op::IsInf => a.splat(0),
        Op::IsFinite => a.splat(-1),
        Op::BitwiseAnd => a & b,
        Op::BitwiseOr => a | b,
        Op::BitwiseXor => a ^ b,
        Op::BitwiseXnor => !(a ^ b),
        Op::BitwiseNot => !a,
        Op::Shl => shift(Shift::Left, a, b),
        Op::Shr => shift(Shift::Right, a, b),
        Op::ShrSE => shift(Shift::RightSigned, a, b),
        Op::Clz => leading_zeros(a),
        Op::Popcount => ones(a),
        Op::BitwiseCount => ones(if signed { a.abs() } else { a }).shrink(1, false),
        Op::Select => c.mask_of(a.lane.size()).select(a, b),
        logical_ops!() | float_ops!() => unreachable!("typing gave integer operands to {op:?}"),
    }
}

fn equal<'a>((a, a_signed): (V<'a>, bool), (b, b_signed): (V<'a>, bool)) -> V<'a> {
    if a_signed == b_signed { a.eq(b) } else { a.eq(b) & !a.is_negative() }
}

fn less<'a>((a, a_signed): (V<'a>, bool), (b, b_signed): (V<'a>, bool)) -> V<'a> {
    match (a_signed, b_signed) {
        (true, true) => a.lt(b),
        (false, false) => a.below(b),
        (true, false) => a.below(b) | a.is_negative(),
        (false, true) => a.below(b) & !b.is_negative(),
    }
}

pub(super) fn lesser<'a>(a: V<'a>, b: V<'a>, signed: bool) -> V<'a> {
    match (signed, a.lane == Lane::I64 && !a.has_avx512()) {
        (true, _) => a.min(b),
        (false, true) => a.below(b).select(a, b),
        (false, false) => a.binary(Prim::MinUnsigned, b),
    }
}

pub(super) fn greater<'a>(a: V<'a>, b: V<'a>, signed: bool) -> V<'a> {
    match (signed, a.lane == Lane::I64 && !a.has_avx512()) {
        (true, _) => a.max(b),
        (false, true) => a.below(b).select(b, a),
        (false, false) => a.binary(Prim::MaxUnsigned, b),
    }
}

/// Whether the value is 1 or -1.
fn is_unit(value: V<'_>, signed: bool) -> V<'_> {
    if signed { value.abs() } else { value }.eq(1)
}

fn has_bit(value: V<'_>, bit: u32) -> V<'_> {
    (value << (value.lane.bits() - 1 - bit)).is_negative()
}

/// Squares and multiplies. A negative exponent's bits give the right power of 1 and -1; every other base gives 0.
fn power<'a>(base: V<'a>, exponent: V<'a>, signed: bool) -> V<'a> {
    /// Larger exponents overflow with any base but 0, 1 and -1.
    const USUAL_BITS: u32 = 6;
    let known = exponent.as_constant();
    let usual = known.is_none() && base.tier() == Tier::Ordinary && base.lane.size() >= 4;
    if usual {
        (exponent >> USUAL_BITS).gt(0).leave_if_any();
        exponent.is_negative().rule_out();
    }
    let (mut power, mut square) = (base.splat(1), base);
    for bit in 0..if usual { USUAL_BITS } else { base.lane.bits() } {
        power = match known {
            Some(bits) if bits >> bit & 1 == 0 => power,
            Some(_) => power * square,
            None => power * has_bit(exponent, bit).select(square, 1),
        };
        square = square * square;
    }
    let may_be_negative = signed && !usual && known.is_none_or(|bits| bits & base.top_bit() as u64 != 0);
    if may_be_negative { power.unless(exponent.is_negative() & !is_unit(base, signed), 0) } else { power }
}

/// The count is read as unsigned, so a negative one is past the width.
pub(super) fn shift<'a>(shift: Shift, value: V<'a>, count: V<'a>) -> V<'a> {
    let size = value.lane.size();
    let bits = value.lane.bits();
    if let Some(count) = count.as_constant() {
        return value.shift(shift, count.min(bits.into()) as u32);
    }
    if value.has_avx512() {
        return value
            .extend(2, shift == Shift::RightSigned)
            .binary(Prim::ShiftEach(shift), count.extend(2, false))
            .wrap(size);
    }
    if shift == Shift::RightSigned && !(value.builder.features.shift_each && size <= 4) {
        let sign = value.is_negative();
        return self::shift(Shift::Right, value ^ sign, count) ^ sign;
    }
    if value.builder.features.shift_each {
        return value
            .extend(4, shift == Shift::RightSigned)
            .binary(Prim::ShiftEach(shift), count.extend(4, false))
            .wrap(size);
    }
    let shifted =
        (0..bits.ilog2()).fold(value, |value, bit| value.unless(has_bit(count, bit), value.shift(shift, 1 << bit)));
    shifted & count.below(i64::from(bits))
}

/// Sums neighbouring fields of bits, of twice the length each time.
fn ones(value: V<'_>) -> V<'_> {
    let pairs = value - ((value >> 1) & 0x5555_5555_5555_5555);
    let nibbles = (pairs & 0x3333_3333_3333_3333) + ((pairs >> 2) & 0x3333_3333_3333_3333);
    let bytes = (nibbles + (nibbles >> 4)) & 0x0F0F_0F0F_0F0F_0F0F;
    (0..value.lane.size().ilog2()).fold(bytes, |sums, level| sums + (sums >> (8 << level))) & 0x7F
}

/// Reads the answer from the exponent of the value plus a half, as a float.
fn leading_zeros(value: V<'_>) -> V<'_> {
    let bits = i64::from(value.lane.bits());
    if value.has_avx512() {
        let word = value.extend(4, false);
        let zeros = word.apply(Prim::LeadingZeros, word.lane, &[]);
        return if bits < 32 { (zeros - (32 - bits)).shrink(value.lane.size(), false) } else { zeros };
    }
    if value.lane == Lane::I64 {
        let [high, low] = [value >> 32, value & 0xFFFF_FFFF].map(V::small_to_double);
        return value.splat(1022 + bits) - ((high * 4_294_967_296.0).max(low + 0.5) >> 52);
    }
    let word = value.extend(4, false);
    // With no two neighbouring bits set, the conversion can't round up to the next power of two.
    let exponent = ((word & !(word >> 1)).apply(Prim::ToFloat, Lane::F32, &[]) + 0.5) >> 23;
    (word.splat(126 + bits) - exponent).max(0).shrink(value.lane.size(), false)
}
