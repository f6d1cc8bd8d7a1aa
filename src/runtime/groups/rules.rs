//! How a group's total takes in a value. Both are 64 bits, whatever they stand for.

use crate::expr::{DType, Op, Scalar};

/// A least or greatest float that has met no value. One that has met NaN is another NaN.
const EMPTY: u64 = f64::NAN.to_bits();
const SPOILED: u64 = EMPTY + 1;

/// Work that is compiled for each rule.
pub(super) trait WithRule {
    fn run(self, rule: impl Fn(u64, u64) -> u64 + Copy);
}

pub(super) fn start_bits(start: Scalar) -> u64 {
    if start.is_nan() { EMPTY } else { start.word() }
}

#[inline(always)]
pub(super) fn add_floats(total: u64, value: u64) -> u64 {
    (f64::from_bits(total) + f64::from_bits(value)).to_bits()
}

/// The first test settles nearly every value.
#[inline(always)]
fn extreme<const IS_GREATEST: bool, const SKIPS_NAN: bool>(held_bits: u64, bits: u64) -> u64 {
    let (held, value) = (f64::from_bits(held_bits), f64::from_bits(bits));
    if if IS_GREATEST { value <= held } else { value >= held } {
        return held_bits;
    }
    std::hint::cold_path();
    match value.is_nan() {
        true if SKIPS_NAN => held_bits,
        true => SPOILED,
        false if held_bits == SPOILED => SPOILED,
        false => bits,
    }
}

#[inline(always)]
pub(super) fn with_rule(op: Op, dtype: DType, work: impl WithRule) {
    match (op, dtype) {
        (Op::Add, DType::F64) => work.run(add_floats),
        (Op::Mul, DType::F64) => work.run(|total, value| (f64::from_bits(total) * f64::from_bits(value)).to_bits()),
        (Op::Minimum, DType::F64) => work.run(extreme::<false, false>),
        (Op::Maximum, DType::F64) => work.run(extreme::<true, false>),
        (Op::FMin, _) => work.run(extreme::<false, true>),
        (Op::FMax, _) => work.run(extreme::<true, true>),
        (Op::Minimum, DType::I64) => work.run(|held, value| (held as i64).min(value as i64) as u64),
        (Op::Maximum, DType::I64) => work.run(|held, value| (held as i64).max(value as i64) as u64),
        (Op::Minimum, _) => work.run(u64::min),
        (Op::Maximum, _) => work.run(u64::max),
        (Op::Add, _) => work.run(u64::wrapping_add),
        (Op::Mul, _) => work.run(u64::wrapping_mul),
        (Op::BitwiseAnd, _) => work.run(|total, value| total & value),
        (Op::BitwiseOr, _) => work.run(|total, value| total | value),
        (Op::BitwiseXor, _) => work.run(|total, value| total ^ value),
        _ => unreachable!("no group folds with {op:?}"),
    }
}
