//! How a group's total takes in a value. Both are 64 bits, whatever they stand for.

use std::array::from_fn;

use crate::expr::{DType, Op, Scalar};

/// A least or greatest float that has met no value. One that has met NaN is another NaN.
const EMPTY: u64 = f64::NAN.to_bits();
const SPOILED: u64 = EMPTY + 1;

/// Work that is compiled for each rule.
pub(super) trait WithRule {
    fn run(self, rule: impl Rule);
}

pub(super) trait Rule: Copy {
    fn with(self, total: u64, value: u64) -> u64;

    /// The total with each of so many values in turn.
    #[inline(always)]
    fn with_all(self, total: u64, count: usize, value: impl Fn(usize) -> u64) -> u64 {
        (0..count).fold(total, |total, place| self.with(total, value(place)))
    }
}

impl<F: Fn(u64, u64) -> u64 + Copy> Rule for F {
    #[inline(always)]
    fn with(self, total: u64, value: u64) -> u64 {
        self(total, value)
    }
}

pub(super) fn start_bits(start: Scalar) -> u64 {
    if start.is_nan() { EMPTY } else { start.word() }
}

#[inline(always)]
pub(super) fn add_floats(total: u64, value: u64) -> u64 {
    (f64::from_bits(total) + f64::from_bits(value)).to_bits()
}

#[derive(Clone, Copy)]
struct Extreme<const IS_GREATEST: bool, const SKIPS_NAN: bool>;

impl<const IS_GREATEST: bool, const SKIPS_NAN: bool> Rule for Extreme<IS_GREATEST, SKIPS_NAN> {
    /// The first test settles nearly every value.
    #[inline(always)]
    fn with(self, held_bits: u64, bits: u64) -> u64 {
        let held = f64::from_bits(held_bits);
        let value = f64::from_bits(bits);
        let is_no_better = if IS_GREATEST { value <= held } else { value >= held };
        if is_no_better {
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

    /// Takes the values in lanes, without a branch. Their sum shows whether any value is NaN, and the slow way is then taken.
    #[inline(always)]
    fn with_all(self, total: u64, count: usize, value: impl Fn(usize) -> u64) -> u64 {
        const LANES: usize = 8;
        let in_turn = || (0..count).fold(total, |total, place| self.with(total, value(place)));
        let Some(last) = count.checked_sub(LANES) else { return in_turn() };
        let lanes = |first: usize| from_fn::<_, LANES, _>(|lane| f64::from_bits(value(first + lane)));
        let beats = |next: f64, held: f64| if IS_GREATEST { next > held } else { next < held };
        let better = |next: f64, held: f64| if beats(next, held) { next } else { held };
        let (mut best, mut sums) = (lanes(last), lanes(last));
        for next in (0..count / LANES).map(|turn| lanes(turn * LANES)) {
            best = from_fn(|lane| better(next[lane], best[lane]));
            sums = from_fn(|lane| sums[lane] + next[lane]);
        }
        if sums.iter().sum::<f64>().is_nan() {
            return in_turn();
        }
        self.with(total, best.into_iter().fold(best[0], better).to_bits())
    }
}

#[inline(always)]
pub(super) fn with_rule(op: Op, dtype: DType, work: impl WithRule) {
    match (op, dtype) {
        (Op::Add, DType::F64) => work.run(add_floats),
        (Op::Mul, DType::F64) => {
            work.run(|total: u64, value: u64| (f64::from_bits(total) * f64::from_bits(value)).to_bits())
        }
        (Op::Minimum, DType::F64) => work.run(Extreme::<false, false>),
        (Op::Maximum, DType::F64) => work.run(Extreme::<true, false>),
        (Op::FMin, _) => work.run(Extreme::<false, true>),
        (Op::FMax, _) => work.run(Extreme::<true, true>),
        (Op::Minimum, DType::I64) => work.run(|held: u64, value: u64| (held as i64).min(value as i64) as u64),
        (Op::Maximum, DType::I64) => work.run(|held: u64, value: u64| (held as i64).max(value as i64) as u64),
        (Op::Minimum, _) => work.run(u64::min),
        (Op::Maximum, _) => work.run(u64::max),
        (Op::Add, _) => work.run(u64::wrapping_add),
        (Op::Mul, _) => work.run(u64::wrapping_mul),
        (Op::BitwiseAnd, _) => work.run(|total: u64, value: u64| total & value),
        (Op::BitwiseOr, _) => work.run(|total: u64, value: u64| total | value),
        (Op::BitwiseXor, _) => work.run(|total: u64, value: u64| total ^ value),
        _ => unreachable!("no group folds with {op:?}"),
    }
}
