//! Builds lane ops with Rust's operators, sharing equal steps and folding negations into their neighbours.

use std::cell::{Cell, RefCell};
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub};

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::ranges::Range;
use super::{
    Features, Lane, Lanes, Phase, Prim, Role, Rounding, Shift, SlotId, SlotType, Step, Test, Tier, Value, Variant,
};
use crate::tables::TableSizes;
use crate::warning::Alarm;

pub(super) struct Builder {
    pub lanes: RefCell<Lanes>,
    index: RefCell<FxHashMap<Step, Value>>,
    /// What is known of each value, seen as a float.
    ranges: RefCell<SecondaryMap<Value, Range>>,
    /// The comparisons that are false in every block which this tier keeps.
    ruled_out: RefCell<FxHashSet<Value>>,
    /// Whether the steps that are being built count only in some lanes, so that they can rule nothing out.
    is_for_some_lanes: Cell<bool>,
    pub tier: Tier,
    pub features: Features,
    pub tables: TableSizes,
}

/// A value, seen as one lane type.
#[derive(Clone, Copy)]
pub(super) struct V<'a> {
    pub builder: &'a Builder,
    pub id: Value,
    pub lane: Lane,
}

/// A value, or a number that takes its partner's lane type.
pub(super) trait Arg<'a>: Copy {
    fn beside(self, partner: V<'a>) -> V<'a>;
}

impl<'a> Arg<'a> for V<'a> {
    fn beside(self, partner: Self) -> Self {
        debug_assert_eq!(self.lane.size(), partner.lane.size());
        self
    }
}

impl<'a> Arg<'a> for f64 {
    fn beside(self, partner: V<'a>) -> V<'a> {
        debug_assert!(partner.lane.is_float());
        let bits = if partner.lane == Lane::F32 { (self as f32).to_bits().into() } else { self.to_bits() };
        partner.builder.constant(partner.lane, bits)
    }
}

/// An integer is a pattern of bits, also beside a float.
impl<'a> Arg<'a> for i64 {
    fn beside(self, partner: V<'a>) -> V<'a> {
        partner.builder.constant(partner.lane, self as u64)
    }
}

impl Builder {
    pub fn new(variant: Variant, features: Features) -> Self {
        let Variant { tier, tables, .. } = variant;
        let lanes = RefCell::new(Lanes { fold_lanes: variant.fold_lanes(), ..Lanes::default() });
        Self {
            lanes,
            index: RefCell::default(),
            ranges: RefCell::default(),
            ruled_out: RefCell::default(),
            is_for_some_lanes: Cell::new(false),
            tier,
            features,
            tables,
        }
    }

    pub fn step(&self, prim: Prim, lane: Lane, args: &[Value], phase: Phase) -> V<'_> {
        let id = *self
            .index
            .borrow_mut()
            .entry(Step { prim, lane, args: args.into(), phase })
            .or_insert_with_key(|step| self.lanes.borrow_mut().steps.push(step.clone()));
        V { builder: self, id, lane }
    }

    pub fn fold_lanes(&self) -> usize {
        self.lanes.borrow().fold_lanes
    }

    /// Declares the loop's next slot.
    pub fn slot(&self, role: Role, size: usize) -> SlotId {
        self.lanes.borrow_mut().slots.push(SlotType { role, size: size as u8 })
    }

    /// Builds steps whose values count only in the lanes of a mask. No other lane then makes the loop leave.
    pub fn only_for<'a, T>(&'a self, mask: V<'a>, build: impl FnOnce() -> T) -> T {
        let known = self.lanes.borrow().hard.len();
        self.is_for_some_lanes.set(true);
        let built = build();
        self.is_for_some_lanes.set(false);
        let added = self.lanes.borrow_mut().hard.split_off(known);
        for id in added {
            let lane = Lane::int(self.lanes.borrow().steps[id].lane.size());
            (V { builder: self, id, lane } & mask.mask_of(lane.size())).leave_if_any();
        }
        built
    }

    pub fn constant(&self, lane: Lane, bits: u64) -> V<'_> {
        self.step(Prim::Const(bits & lane.ones()), lane, &[], Phase::Row)
    }
}

impl<'a> V<'a> {
    /// Applies `prim` to `self` and `others`, as early as they allow.
    pub fn apply(self, prim: Prim, lane: Lane, others: &[Self]) -> Self {
        let mut args = [self.id; 3];
        let mut phase = self.phase();
        for (arg, other) in args[1..].iter_mut().zip(others) {
            *arg = other.id;
            phase = match (phase, other.phase()) {
                (Phase::Finish(a), Phase::Finish(b)) => Phase::Finish(a.min(b)),
                (Phase::Row, later) | (later, _) => later,
            };
        }
        let result = self.builder.step(prim, lane, &args[..=others.len()], phase);
        if !lane.is_float() {
            return result;
        }
        let ranges = [Some(&self), others.first(), others.get(1)].map(|arg| arg.map_or(Range::ANY, |arg| arg.range()));
        result.known_to_be(Range::of(prim, lane, ranges))
    }

    /// The values that this can have as a float.
    pub fn range(self) -> Range {
        match self.lane.is_float() {
            true => self.known().map_or_else(|| self.builder.ranges.borrow()[self.id], Range::exactly),
            false => Range::ANY,
        }
    }

    /// Adds to what is known of this float.
    pub fn known_to_be(self, range: Range) -> Self {
        let mut ranges = self.builder.ranges.borrow_mut();
        ranges[self.id] = ranges[self.id].intersection(range);
        self
    }

    /// The value of a constant float.
    pub fn known(self) -> Option<f64> {
        self.as_constant().map(|bits| self.pick(f32::from_bits(bits as u32).into(), f64::from_bits(bits)))
    }

    pub fn binary(self, prim: Prim, other: impl Arg<'a>) -> Self {
        self.apply(prim, self.lane, &[other.beside(self)])
    }

    pub fn phase(self) -> Phase {
        self.builder.lanes.borrow().steps[self.id].phase
    }

    pub fn prim(self) -> Prim {
        self.builder.lanes.borrow().steps[self.id].prim
    }

    /// An argument of the step that made this value, as the lane type of its own step.
    pub fn arg(self, index: usize) -> Self {
        let steps = &self.builder.lanes.borrow().steps;
        let id = steps[self.id].args[index];
        Self { id, lane: steps[id].lane, ..self }
    }

    pub fn as_constant(self) -> Option<u64> {
        if let Prim::Const(bits) = self.prim() { Some(bits) } else { None }
    }

    pub fn splat(self, number: impl Arg<'a>) -> Self {
        number.beside(self)
    }

    pub fn view(self, lane: Lane) -> Self {
        debug_assert_eq!(self.lane.size(), lane.size());
        Self { lane, ..self }
    }

    pub fn as_int(self) -> Self {
        self.view(Lane::int(self.lane.size()))
    }

    pub fn as_float(self) -> Self {
        self.view(self.pick(Lane::F32, Lane::F64))
    }

    /// The first for 32-bit lanes, the second for 64-bit ones.
    pub fn pick<T>(self, single: T, double: T) -> T {
        if self.lane.size() == 8 { double } else { single }
    }

    pub fn top_bit(self) -> i64 {
        1 << (self.lane.bits() - 1)
    }

    pub fn has_all_conversions(self) -> bool {
        self.builder.features.all_conversions
    }

    pub fn has_avx512(self) -> bool {
        self.builder.features.avx512
    }

    pub fn tier(self) -> Tier {
        self.builder.tier
    }

    /// Hands the block to the next tier if any lane of this mask is set.
    pub fn leave_if_any(self) {
        let is_never = self.as_constant() == Some(0);
        let hard = &mut self.builder.lanes.borrow_mut().hard;
        if !is_never && !hard.contains(&self.id) {
            hard.push(self.id);
        }
    }

    /// Says that this comparison holds only in blocks that the loop leaves, so that making it again costs nothing.
    pub fn rule_out(self) {
        if !self.builder.is_for_some_lanes.get() {
            self.builder.ruled_out.borrow_mut().insert(self.id);
        }
    }

    /// Tells the loop's caller if any lane of this mask is set.
    pub fn raise_if_any(self, alarm: Alarm) {
        let is_never = self.as_constant() == Some(0);
        let alarms = &mut self.builder.lanes.borrow_mut().alarms;
        if !is_never && !alarms.contains(&(alarm, self.id)) {
            alarms.push((alarm, self.id));
        }
    }

    /// What this value is the exclusive or of with the constant `bits`, if it is one.
    fn flipped(self, bits: i64) -> Option<Self> {
        let flips = self.prim() == Prim::Xor && self.arg(1).as_constant() == Some(bits as u64 & self.lane.ones());
        flips.then(|| self.arg(0).view(self.lane))
    }

    /// The value without a negation on top, and whether there was one.
    fn unsigned(self) -> (Self, bool) {
        self.flipped(self.top_bit()).map_or((self, false), |plain| (plain, true))
    }

    pub fn fma(self, factor: impl Arg<'a>, addend: impl Arg<'a>) -> Self {
        let [(a, minus_a), (b, minus_b), (c, minus_addend)] =
            [self, factor.beside(self), addend.beside(self)].map(Self::unsigned);
        a.apply(Prim::Fma { minus_product: minus_a != minus_b, minus_addend }, self.lane, &[b, c])
    }

    pub fn sqrt(self) -> Self {
        self.apply(Prim::Sqrt, self.lane, &[])
    }

    pub fn round(self, rounding: Rounding) -> Self {
        self.apply(Prim::Round(rounding), self.lane, &[])
    }

    /// The lesser, or `other` if either is NaN.
    pub fn min(self, other: impl Arg<'a>) -> Self {
        let other = other.beside(self);
        if self.lane == Lane::I64 && !self.has_avx512() {
            self.lt(other).select(self, other)
        } else if self.range().least > other.range().greatest {
            other
        } else if other.known().is_some_and(|cap| self.lane.is_float() && cap != 0.0 && self.range().greatest <= cap)
            && !self.range().may_be_nan
        {
            self
        } else {
            self.binary(Prim::Min, other)
        }
    }

    /// The greater, or `other` if either is NaN.
    pub fn max(self, other: impl Arg<'a>) -> Self {
        let other = other.beside(self);
        if self.lane == Lane::I64 && !self.has_avx512() {
            self.gt(other).select(self, other)
        } else if self.range().greatest < other.range().least {
            other
        } else {
            self.binary(Prim::Max, other)
        }
    }

    /// Holds the value between two numbers. A NaN stays.
    pub fn clamp(self, least: f64, greatest: f64) -> Self {
        self.splat(greatest).min(self.splat(least).max(self))
    }

    fn compare(self, test: Test, other: impl Arg<'a>) -> Self {
        let other = other.beside(self).view(self.lane);
        match self.range().compared(test, other.range()) {
            Some(answer) => self.as_int().splat(-i64::from(answer)),
            None => {
                let mask = self.binary(Prim::Compare(test), other).as_int();
                if self.builder.ruled_out.borrow().contains(&mask.id) { mask.splat(0) } else { mask }
            }
        }
    }

    pub fn eq(self, other: impl Arg<'a>) -> Self {
        self.compare(Test::Equal, other)
    }

    pub fn lt(self, other: impl Arg<'a>) -> Self {
        self.compare(Test::Less, other)
    }

    pub fn gt(self, other: impl Arg<'a>) -> Self {
        other.beside(self).view(self.lane).lt(self)
    }

    pub fn le(self, other: impl Arg<'a>) -> Self {
        if self.lane.is_float() { self.compare(Test::LessEqual, other) } else { !self.gt(other) }
    }

    pub fn ge(self, other: impl Arg<'a>) -> Self {
        other.beside(self).view(self.lane).le(self)
    }

    /// Unsigned `<`.
    pub fn below(self, other: impl Arg<'a>) -> Self {
        (self.as_int() ^ self.top_bit()).lt(other.beside(self) ^ self.top_bit())
    }

    /// Whether each lane is NaN. That costs nothing for a value that can't be.
    pub fn is_nan(self) -> Self {
        if self.range().may_be_nan { !self.eq(self) } else { self.as_int().splat(0) }
    }

    /// A mask of the lanes whose top bit is set.
    pub fn is_negative(self) -> Self {
        self.as_int().lt(0)
    }

    /// `yes` where this mask is set, else `no`.
    pub fn select(self, yes: Self, no: impl Arg<'a>) -> Self {
        let no = no.beside(yes).view(yes.lane);
        match (self.as_constant(), self.flipped(-1)) {
            (Some(0), _) => no,
            (Some(_), _) => yes,
            (_, Some(opposite)) => opposite.select(no, yes),
            _ if no.as_constant() == Some(0) => yes & self,
            _ if yes.as_constant() == Some(0) => no.binary(Prim::AndNot, self),
            _ => self.extreme_between(yes, no).unwrap_or_else(|| self.apply(Prim::Select, yes.lane, &[yes, no])),
        }
    }

    /// The choice as a minimum or a maximum, if this mask compares the two. That doesn't wait for the comparison.
    fn extreme_between(self, yes: Self, no: Self) -> Option<Self> {
        let has_extremes = yes.lane != Lane::I64 || self.has_avx512();
        let compared = self.builder.lanes.borrow().steps[self.id].lane;
        if self.prim() != Prim::Compare(Test::Less) || compared != yes.lane || !has_extremes {
            return None;
        }
        match [self.arg(0).id, self.arg(1).id] {
            sides if sides == [yes.id, no.id] => Some(yes.binary(Prim::Min, no)),
            sides if sides == [no.id, yes.id] => Some(yes.binary(Prim::Max, no)),
            _ => None,
        }
    }

    /// `instead` where `mask` is set, else this value.
    pub fn unless(self, mask: Self, instead: impl Arg<'a>) -> Self {
        mask.select(instead.beside(self).view(self.lane), self)
    }

    pub fn shift(self, shift: Shift, count: u32) -> Self {
        let (value, bits) = (self.as_int(), self.lane.bits());
        match shift {
            _ if count == 0 => value,
            Shift::RightSigned if count >= bits - 1 => value.is_negative(),
            _ if count >= bits => value.splat(0),
            Shift::RightSigned if bits == 8 || bits == 64 && !self.has_all_conversions() => {
                let sign = 1 << (bits - 1 - count);
                ((value >> count) ^ sign) - sign
            }
            _ => value.apply(Prim::ShiftBy(shift, count), value.lane, &[]),
        }
    }

    fn bitwise(self, prim: Prim, other: Self) -> Self {
        let ones = self.lane.ones();
        match (prim, self.as_constant(), other.as_constant()) {
            (Prim::And, Some(a), Some(b)) => self.splat((a & b) as i64),
            (Prim::Or, Some(a), Some(b)) => self.splat((a | b) as i64),
            (_, Some(a), Some(b)) => self.splat((a ^ b) as i64),
            (_, Some(_), None) => other.view(self.lane).bitwise(prim, self),
            (Prim::Or | Prim::Xor, _, Some(0)) => self,
            (Prim::And, _, Some(bits)) if bits == ones => self,
            (Prim::And, _, Some(0)) => self.splat(0),
            (Prim::Xor, _, Some(bits)) if let Some(plain) = self.flipped(bits as i64) => plain,
            (Prim::And, ..) if let Some(plain) = other.flipped(-1) => self.binary(Prim::AndNot, plain),
            (Prim::And, ..) if let Some(plain) = self.flipped(-1) => other.view(self.lane).binary(Prim::AndNot, plain),
            _ => self.binary(prim, other),
        }
    }

    fn multiply(self, _: Prim, other: Self) -> Self {
        match (self.as_constant(), other.as_constant()) {
            _ if self.lane.is_float() && self.id == other.id => {
                let root = self.up_to_sign();
                root.binary(Prim::Mul, root).known_to_be(self.range().squared(self.lane))
            }
            _ if self.lane.is_float() => self.binary(Prim::Mul, other),
            (Some(_), None) => other * self,
            (_, Some(factor)) if factor.is_power_of_two() => self << factor.ilog2(),
            (_, Some(factor)) if factor.count_ones() == 2 => {
                (self << factor.ilog2()) + (self << factor.trailing_zeros())
            }
            (_, factor) if self.lane == Lane::I64 && self.builder.features.quick_halves => {
                let mut crossed = (self >> 32).binary(Prim::MulHalves, other);
                if factor.is_none_or(|factor| factor >> 32 != 0) {
                    crossed = crossed + (other >> 32).binary(Prim::MulHalves, self);
                }
                self.binary(Prim::MulHalves, other) + (crossed << 32)
            }
            _ => self.binary(Prim::Mul, other),
        }
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $prim:ident $build:ident),*) => {$(
        impl<'a, A: Arg<'a>> $trait<A> for V<'a> {
            type Output = Self;
            fn $method(self, other: A) -> Self {
                self.$build(Prim::$prim, other.beside(self))
            }
        }
        impl<'a> $trait<V<'a>> for f64 {
            type Output = V<'a>;
            fn $method(self, other: V<'a>) -> V<'a> {
                self.beside(other).$method(other)
            }
        }
    )*};
}
operators!(Add add Add binary, Sub sub Sub binary, Mul mul Mul multiply, Div div Div binary,
    BitAnd bitand And bitwise, BitOr bitor Or bitwise, BitXor bitxor Xor bitwise);

impl Neg for V<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        match self.lane.is_float() {
            true => (self ^ self.top_bit()).known_to_be(self.range().negated()),
            false => self.splat(0) - self,
        }
    }
}

impl Not for V<'_> {
    type Output = Self;
    fn not(self) -> Self {
        let lane = self.builder.lanes.borrow().steps[self.id].lane;
        let opposite = match self.prim() {
            Prim::Compare(test) if lane.is_float() => match test {
                Test::Equal => Test::NotEqual,
                Test::Less => Test::NotLess,
                Test::LessEqual => Test::NotLessEqual,
                Test::NotEqual => Test::Equal,
                Test::NotLess => Test::Less,
                Test::NotLessEqual => Test::LessEqual,
            },
            _ => return self ^ -1,
        };
        self.arg(0).view(lane).compare(opposite, self.arg(1))
    }
}

impl Shl<u32> for V<'_> {
    type Output = Self;
    fn shl(self, count: u32) -> Self {
        self.shift(Shift::Left, count)
    }
}

/// Fills with zeros.
impl Shr<u32> for V<'_> {
    type Output = Self;
    fn shr(self, count: u32) -> Self {
        self.shift(Shift::Right, count)
    }
}
