//! Lookups as lane ops. Every position is held within its table just before it is read, whatever the lanes hold.

use std::mem::offset_of;

use super::builder::V;
use super::{Lane, Phase, Prim, Shift, SlotId, casts, halves, pairs};
use crate::expr::DType;
use crate::graph::Lookup;
use crate::tables::{MIXER, TableHead};

/// A table of more registers than this is quicker to gather from.
const MOST_REGISTERS: usize = 4;
/// The same for taking 32-bit words with AVX-512, where a gather has 16 lanes to fetch.
const MOST_REGISTERS_TO_TAKE: usize = 16;

#[derive(Clone, Copy)]
struct Table<'a> {
    /// Any value of the loop, through which new ones are built.
    any: V<'a>,
    slot: SlotId,
    dtype: DType,
    lookup: Lookup,
}

/// `head` is any field of a table of `dtype`. The `value` is of `value_dtype`.
pub(super) fn look_up<'a>(lookup: Lookup, head: V<'a>, dtype: DType, value: V<'a>, value_dtype: DType) -> V<'a> {
    let Prim::Field(slot, _) = head.prim() else { unreachable!("a lookup has no table") };
    let table = Table { any: head, slot, dtype, lookup };
    match lookup {
        Lookup::Take => table.take(value, value_dtype.is_signed()),
        Lookup::Search { is_right } => table.search(value, is_right),
        Lookup::Member => table.has(value),
    }
}

impl<'a> Table<'a> {
    fn field(self, offset: usize, like: V<'a>) -> V<'a> {
        self.any.builder.step(Prim::Field(self.slot, offset as u8), Lane::int(like.lane.size()), &[], Phase::Row)
    }

    fn length(self, like: V<'a>) -> V<'a> {
        self.field(offset_of!(TableHead, length), like)
    }

    fn last(self, like: V<'a>) -> V<'a> {
        self.field(offset_of!(TableHead, last), like)
    }

    fn take(self, index: V<'a>, is_signed: bool) -> V<'a> {
        // An index that this changes is out of range, and the call is refused.
        let index = index.extend(4, is_signed).wrap(self.dtype.size().clamp(4, 8));
        self.element(if is_signed { index + (index.is_negative() & self.length(index)) } else { index })
    }

    /// The element at a position of 32 or 64 bits, or some other one if it is out of range.
    fn element(self, position: V<'a>) -> V<'a> {
        let size = self.dtype.size();
        let held = match position.lane {
            Lane::I64 if !position.has_avx512() => (position & i64::from(i32::MAX)).min(self.last(position)),
            _ => position.binary(Prim::MinUnsigned, self.last(position)),
        };
        let held = held.extend(size.min(8), false);
        match self.dtype {
            DType::C128 => pairs::join([0, 1].map(|part| self.word((held << 1) + part).as_float())),
            DType::Bool => !self.narrow(held).eq(0),
            dtype if dtype.is_half() => halves::decode(self.narrow(held).shrink(2, false), dtype),
            _ if size < 4 => self.narrow(held).shrink(size, false),
            dtype => self.word(held).view(casts::lane_of(dtype)),
        }
    }

    /// Element `position` of the table, seen as elements of the lane's size.
    fn word(self, position: V<'a>) -> V<'a> {
        let size = position.lane.size() as u8;
        self.permuted(position).unwrap_or_else(|| self.gather(position, size, size))
    }

    fn gather(self, position: V<'a>, scale: u8, bytes: u8) -> V<'a> {
        position.apply(Prim::Gather { slot: self.slot, scale, bytes }, position.lane, &[])
    }

    /// As [`word`](Self::word), if the table fits a few registers.
    fn permuted(self, position: V<'a>) -> Option<V<'a>> {
        let (builder, lane) = (position.builder, position.lane);
        let register_bytes = if position.has_avx512() { 64 } else { 32 };
        let count = usize::from(builder.tables.small_bytes).div_ceil(register_bytes);
        let can_permute = position.has_avx512() || builder.features.shift_each && lane == Lane::I32;
        let takes_words = self.lookup == Lookup::Take && position.has_avx512() && lane == Lane::I32;
        let most = if takes_words { MOST_REGISTERS_TO_TAKE } else { MOST_REGISTERS };
        if !can_permute || !(1..=most).contains(&count) {
            return None;
        }
        let register =
            |number: usize| builder.step(Prim::TableRegister(self.slot, number as u8), lane, &[], Phase::Row);
        let at_once = if position.has_avx512() && lane == Lane::I32 { count.min(2) } else { 1 };
        let from = |part: usize| match at_once {
            1 => position.binary(Prim::Permute, register(part)),
            _ => position.apply(Prim::PermuteTwo, lane, &[register(2 * part), register(2 * part + 1)]),
        };
        // Each higher bit of the position picks one of two neighbours. A pair is joined as soon as it is whole, so that
        // few registers are live.
        let mut waiting = Vec::new();
        for number in 0..count / at_once {
            let mut found = from(number);
            for level in 0..number.trailing_ones() {
                let bit = ((at_once * register_bytes / lane.size()) << level) as i64;
                found = (position & bit).eq(0).select(waiting.pop()?, found);
            }
            waiting.push(found);
        }
        waiting.pop()
    }

    /// An element of 8 or 16 bits, in the low end of 32. Vector instructions fetch no less than 32 bits, so they take
    /// a word that holds the element and lies within the table.
    fn narrow(self, position: V<'a>) -> V<'a> {
        let size = self.dtype.size();
        if !position.builder.features.shift_each {
            return self.gather(position, size as u8, size as u8);
        }
        let others = (4 / size - 1) as i64;
        let (word, place) = match self.permuted(position >> (4 / size).ilog2()) {
            Some(word) => (word, position & others),
            None => {
                let first = position.min((self.last(position) - others).max(0));
                (self.gather(first, size as u8, 4), position - first)
            }
        };
        word.binary(Prim::ShiftEach(Shift::Right), place << (8 * size).ilog2()) & Lane::int(size).ones() as i64
    }

    /// A binary search, which sets the bits of the count from the highest down.
    fn search(self, x: V<'a>, is_right: bool) -> V<'a> {
        let is_less = |a: V<'a>, b: V<'a>| if self.dtype.is_unsigned() { a.below(b) } else { a.lt(b) };
        let mut count = x.as_int().splat(0);
        for bit in (0..x.builder.tables.search_steps).rev() {
            let position = count | ((1 << bit) - 1);
            let entry = self.element(position);
            let comes_before = match (self.dtype.is_float(), is_right) {
                (true, true) => entry.le(x) | x.is_nan(),
                (true, false) => !x.le(entry) & entry.eq(entry),
                (false, true) => !is_less(x, entry),
                (false, false) => is_less(entry, x),
            };
            count = count | (comes_before & position.lt(self.length(position)) & (1 << bit));
        }
        count.extend(8, false)
    }

    /// A set keeps each value in one of two places, as [`TableHead::slots`] says.
    fn has(self, x: V<'a>) -> V<'a> {
        // Adding 0 makes -0 the key that it equals.
        let key = if self.dtype.is_float() { (x + 0.0).as_int() } else { x };
        let is_in_home = |number: usize| {
            let factor = |which: usize| self.field(offset_of!(TableHead, factors) + 16 * number + 8 * which, key);
            let hash = if key.lane == Lane::I32 {
                let product = key.binary(Prim::Mul, factor(0));
                let mixed = (product ^ (product >> 15)).binary(Prim::Mul, i64::from(MIXER));
                mixed ^ (mixed >> 16)
            } else {
                let sum = key.binary(Prim::MulHalves, factor(0)) + (key >> 32).binary(Prim::MulHalves, factor(1));
                let mixed = (sum ^ (sum >> 32)).binary(Prim::MulHalves, i64::from(MIXER));
                mixed ^ (mixed >> 32)
            };
            self.word(hash & self.last(key)).view(x.lane).eq(x)
        };
        (is_in_home(0) | is_in_home(1)) & self.length(key).gt(0)
    }
}
