//! Conversions between lane sizes and between dtypes. Each rounds once, and none traps.

use super::builder::V;
use super::ranges::Range;
use super::{Lane, Phase, Prim, Resize, Rounding, Tier, halves};
use crate::expr::{DType, Kind};

/// Added to a whole f64 below it, this leaves the number in the low bits.
pub(super) const TWO_52: f64 = (1_u64 << 52) as f64;
/// When a whole number of a magnitude below 2⁵¹ is added to it, its low bits hold that number.
pub(super) const HOLDER: f64 = 1.5 * TWO_52;
const TWO_32: f64 = (1_u64 << 32) as f64;

pub(super) fn lane_of(dtype: DType) -> Lane {
    match dtype {
        DType::F16 | DType::BF16 | DType::F32 => Lane::F32,
        DType::F64 => Lane::F64,
        DType::C128 => Lane::Pair,
        _ => Lane::int(dtype.size()),
    }
}

impl V<'_> {
    /// Extends an integer to lanes of `size` bytes, unless it is that wide already.
    pub fn extend(self, size: usize, signed: bool) -> Self {
        let resize = if signed { Resize::Signed } else { Resize::Unsigned };
        match self.lane.size() {
            own if own >= size => self,
            _ if matches!(self.prim(), Prim::Load(_)) && self.phase() != Phase::Row => {
                self.apply(Prim::Widen(resize), Lane::int(size), &[])
            }
            own => self.apply(Prim::Widen(resize), Lane::int(2 * own), &[]).extend(size, signed),
        }
    }

    /// Narrows an integer to lanes of `size` bytes, which it must fit. Below 32 bits, a signed one that doesn't saturates.
    pub fn shrink(self, size: usize, signed: bool) -> Self {
        let resize = if signed { Resize::Signed } else { Resize::Unsigned };
        match self.lane.size() {
            own if own <= size => self,
            own => self.apply(Prim::Narrow(resize), Lane::int(own / 2), &[]).shrink(size, signed),
        }
    }

    /// The low `size` bytes of an integer.
    pub fn wrap(self, size: usize) -> Self {
        let word = self.shrink(size.max(4), false);
        if word.lane.size() > size { (word & Lane::int(size).ones() as i64).shrink(size, false) } else { word }
    }

    /// The same mask in lanes of `size` bytes.
    pub fn mask_of(self, size: usize) -> Self {
        match self.as_constant() {
            Some(bits) => self.builder.constant(Lane::int(size), u64::from(bits != 0).wrapping_neg()),
            // Resizing comes before a negation, which a user of the mask can then absorb.
            None if self.prim() == Prim::Xor && self.arg(1).as_constant() == Some(self.lane.ones()) => {
                !self.arg(0).as_int().mask_of(size)
            }
            None => self.as_int().extend(size, true).shrink(size, true),
        }
    }

    /// Converts between `F32` and `F64`.
    pub fn to_float(self, lane: Lane) -> Self {
        match lane {
            _ if lane == self.lane => self,
            Lane::F64 => self.apply(Prim::Widen(Resize::Float), lane, &[]),
            _ => self.apply(Prim::Narrow(Resize::Float), lane, &[]),
        }
    }

    /// An `I64` below 2⁵² as an `F64`.
    pub fn small_to_double(self) -> Self {
        if self.has_all_conversions() {
            self.apply(Prim::ToFloat, Lane::F64, &[])
        } else {
            (self.as_float() | TWO_52) - TWO_52
        }
    }

    /// Clears the low `count` bits, and sets the next one if any of them was set. A later rounding then rounds once.
    pub fn sticky(self, count: u32) -> Self {
        let low = (1 << count) - 1;
        (self | ((self.as_int() & low) + low)) & !low
    }
}

pub(super) fn cast(value: V<'_>, from: DType, to: DType) -> V<'_> {
    match (from.kind(), to.kind()) {
        _ if from == to => value,
        (Kind::Date | Kind::Duration, _) | (_, Kind::Date | Kind::Duration) => value,
        (Kind::Complex, _) | (_, Kind::Complex) => unreachable!("typing left a cast from {from} to {to}"),
        (Kind::Bool, Kind::Int) => value.mask_of(to.size()) & 1,
        (Kind::Bool, Kind::Float) => value.mask_of(lane_of(to).size()).view(lane_of(to)) & 1.0,
        (_, Kind::Bool) => !value.eq(0),
        (Kind::Int, Kind::Int) => value.extend(to.size(), from.is_signed()).wrap(to.size()),
        (Kind::Int, Kind::Float) => int_to_float(value, from, to),
        (Kind::Float, Kind::Int) if value.tier() == Tier::Ordinary => ordinary_float_to_int(value, to),
        (Kind::Float, Kind::Int) => float_to_int(value, to),
        (Kind::Float, Kind::Float) => round_to(value, to),
    }
}

/// Rounds an `F32` or `F64` once, to any float dtype.
pub(super) fn round_to(value: V<'_>, to: DType) -> V<'_> {
    // 13 fraction bits are enough for either half type, and so few that even bf16's subnormals reach f32 exactly.
    let value = if to.is_half() && value.lane == Lane::F64 { value.sticky(52 - 13) } else { value };
    halves::round(value.to_float(lane_of(to)), to)
}

fn int_to_float(value: V<'_>, from: DType, to: DType) -> V<'_> {
    let signed = from.is_signed();
    let float = match (from.size(), to) {
        (8, DType::F64) => to_double(value, signed),
        (8, _) => {
            let too_long = if signed { !(value + (1 << 52)).below(1 << 53) } else { !value.below(1 << 53) };
            to_double(value.unless(too_long, value.sticky(12)), signed)
        }
        (4, DType::F32) if !signed && value.has_all_conversions() => value.apply(Prim::UnsignedToFloat, Lane::F32, &[]),
        (4, DType::F32) if !signed => {
            let [high, low] = [value >> 16, value & 0xFFFF].map(|part| part.apply(Prim::ToFloat, Lane::F32, &[]));
            high * 65536.0 + low
        }
        (4, _) if !signed => value.extend(8, false).small_to_double(),
        (size, _) if to == DType::F64 || size == 4 && to.is_half() => {
            value.extend(4, signed).apply(Prim::Widen(Resize::Integer), Lane::F64, &[])
        }
        _ => value.extend(4, signed).apply(Prim::ToFloat, Lane::F32, &[]),
    };
    // Powers of two, which rounding can't pass.
    let reach = (1_u128 << (8 * from.size() - usize::from(signed))) as f64;
    let range = Range { least: if signed { -reach } else { 0.0 }, greatest: reach, may_be_nan: false };
    round_to(float.known_to_be(range), to)
}

/// Each half becomes a float exactly, by being set under an exponent. Only their sum rounds.
pub(super) fn to_double(value: V<'_>, signed: bool) -> V<'_> {
    if value.has_all_conversions() {
        return value.apply(if signed { Prim::ToFloat } else { Prim::UnsignedToFloat }, Lane::F64, &[]);
    }
    let offset = TWO_52 * TWO_32 + if signed { TWO_32 * TWO_32 / 2.0 } else { 0.0 };
    let high = (value >> 32).as_float() ^ offset;
    let low = (value & 0xFFFF_FFFF).as_float() | TWO_52;
    (high - (offset + TWO_52)) + low
}

/// An `F64` as a 64-bit integer, truncated. It must fit.
pub(super) fn from_double(value: V<'_>, signed: bool) -> V<'_> {
    if value.has_all_conversions() {
        return value.apply(if signed { Prim::ToInt } else { Prim::ToUnsigned }, Lane::I64, &[]);
    }
    let whole = value.round(Rounding::TowardZero);
    let high = (whole * TWO_32.recip()).round(Rounding::Down);
    let low = whole - high * TWO_32;
    ((high + HOLDER) << 32) | ((low + TWO_52) ^ TWO_52)
}

/// Leaves NaN and huge values to the next tier. The conversion gives its least integer for anything below that, and
/// narrowing saturates, so no clamp is needed.
fn ordinary_float_to_int(value: V<'_>, to: DType) -> V<'_> {
    let leave_if = |is_hard: V<'_>| {
        is_hard.leave_if_any();
        value.known_to_be(Range { may_be_nan: false, ..Range::ANY });
    };
    if to.size() == 8 {
        let value = if to.is_signed() { value } else { value.splat(0.0).max(value) };
        if value.has_all_conversions() {
            leave_if(!value.lt(TWO_32 * TWO_32 / 2.0));
            return from_double(value.to_float(Lane::F64), true);
        }
        leave_if(!value.abs().lt(TWO_52 / 2.0));
        let biased = value.to_float(Lane::F64).round(Rounding::TowardZero) + HOLDER;
        return biased.as_int() - HOLDER.to_bits() as i64;
    }
    let plain = if to.size() < 4 { unclamped(value, to) } else { value };
    let word = plain.apply(plain.pick(Prim::ToInt, Prim::Narrow(Resize::Integer)), Lane::I32, &[]);
    // The words take half the registers.
    let tests_words = plain.lane == Lane::F64 && plain.builder.features.marks_misfits;
    leave_if(if tests_words { word.eq(i64::from(i32::MIN)) } else { !plain.lt(TWO_32 / 2.0) });
    match to {
        DType::U32 => word.max(0),
        _ => word.shrink(2 * to.size(), true).shrink(to.size(), to.is_signed()),
    }
}

/// The value without the clamps on top of it that narrowing to `dtype` does anyway.
fn unclamped(value: V<'_>, dtype: DType) -> V<'_> {
    let (least, greatest) = dtype.int_range();
    let is_needless =
        |bound: f64| if value.prim() == Prim::Min { bound >= greatest as f64 } else { bound <= least as f64 };
    let is_clamp = matches!(value.prim(), Prim::Min | Prim::Max) && value.arg(0).lane == value.lane;
    match is_clamp && value.arg(0).known().is_some_and(is_needless) {
        true => unclamped(value.arg(1).view(value.lane), dtype),
        false => value,
    }
}

fn float_to_int(value: V<'_>, to: DType) -> V<'_> {
    let value = if to.size() == 8 || to == DType::U32 && !value.has_all_conversions() {
        value.to_float(Lane::F64)
    } else {
        value
    };
    let (least, greatest) = to.int_range();
    // `max` turns a NaN into the least value, which is the right one if that is 0.
    let number = if least == 0 { value } else { value & value.eq(value) };
    let held = number.max(least as f64).min(greatest as f64);
    let too_large = || value.ge(greatest as f64);
    match (to, value.lane) {
        (DType::I64 | DType::U64, _) => from_double(held, to.is_signed()).unless(too_large(), greatest as i64),
        (DType::U32, Lane::F32) => held.apply(Prim::ToUnsigned, Lane::I32, &[]).unless(too_large(), greatest as i64),
        (DType::U32, _) => (held.round(Rounding::TowardZero) + TWO_52).as_int().wrap(4),
        (_, Lane::F64) => held.apply(Prim::Narrow(Resize::Integer), Lane::I32, &[]).shrink(to.size(), to.is_signed()),
        (DType::I32, _) => held.apply(Prim::ToInt, Lane::I32, &[]).unless(too_large(), greatest as i64),
        _ => held.apply(Prim::ToInt, Lane::I32, &[]).shrink(to.size(), to.is_signed()),
    }
}
