//! Lookups as lane ops. Every position is held within its table just before it is read, whatever the lanes hold.

use std::mem::offset_of;

use super::builder::V;
use super::{Lane, Phase, Prim, Role, Shift, SlotId, casts, halves, integers, pairs};
use crate::expr::DType;
use crate::graph::Lookup;
use crate::tables::{MIXER, TableHead};

/// A table of more registers than this is quicker to gather from.
const MOST_REGISTERS: usize = 4;
/// The most registers that a table may fill, for taking 32-bit words with AVX-512, where a gather has 16 lanes to fetch.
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
        Lookup::Member if table.is_indexed() => table.has_bit(value),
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

    fn is_indexed(self) -> bool {
        let slots = &self.any.builder.lanes.borrow().slots;
        let number =
            slots.iter().filter(|(_, ty)| ty.role == Role::Table).take_while(|&(slot, _)| slot != self.slot).count();
        self.any.builder.tables.indexed >> number & 1 == 1
    }

    /// The least and the greatest value that a bitmap or a guide covers.
    fn ends(self, like: V<'a>) -> [V<'a>; 2] {
        [offset_of!(TableHead, least), offset_of!(TableHead, greatest)]
            .map(|offset| self.field(offset, like).view(like.lane))
    }

    fn take(self, index: V<'a>, is_signed: bool) -> V<'a> {
        let small_bytes = usize::from(index.builder.tables.small_bytes);
        let has_shuffles = index.builder.features.shift_each && !index.has_avx512();
        let is_shuffled = has_shuffles && self.dtype.size() == 1 && (1..=256).contains(&small_bytes);
        // An index that this changes is out of range, and the call is refused.
        let wide =
            index.extend(if is_shuffled && !is_signed { 1 } else { 4 }, is_signed).wrap(self.dtype.size().clamp(4, 8));
        // Read as unsigned, a negative index is huge until the length is added.
        let position = if is_signed { lesser_position(wide, wide + self.length(wide)) } else { wide };
        if is_shuffled { self.shuffled(position.wrap(1), small_bytes / 16) } else { self.element(position) }
    }

    /// An element of a table of bytes that fits so many runs of sixteen.
    ///
    /// A shuffle gives zero for a negative position. So with the start of each run taken off the position, only the runs up
    /// to the element's own give anything. Each run is XORed with the one before it, and the XOR of what they give is
    /// then the element. That reaches 128 elements, and a longer table is two such halves.
    fn shuffled(self, position: V<'a>, runs: usize) -> V<'a> {
        const RUNS_IN_A_HALF: usize = 8;
        let mut in_run = if runs > RUNS_IN_A_HALF { position & 127 } else { position };
        let register = |half: usize, run: usize| self.register(half * RUNS_IN_A_HALF + run, Lane::I8);
        let first_run = |half| in_run.binary(Prim::Permute, register(half, 0));
        let mut halves: Vec<_> = (0..runs.div_ceil(RUNS_IN_A_HALF)).map(first_run).collect();
        for run in 1..runs.min(RUNS_IN_A_HALF) {
            in_run = in_run - 16;
            for (half, found) in halves.iter_mut().enumerate() {
                *found = *found ^ in_run.binary(Prim::Permute, register(half, run) ^ register(half, run - 1));
            }
        }
        let found = if let [lower, upper] = halves[..] { position.lt(0).select(upper, lower) } else { halves[0] };
        if self.dtype == DType::Bool { !found.eq(0) } else { found }
    }

    fn register(self, number: usize, lane: Lane) -> V<'a> {
        self.any.builder.step(Prim::TableRegister(self.slot, number as u8), lane, &[], Phase::Row)
    }

    /// The element at a position of 32 or 64 bits, or some other one if it is out of range.
    fn element(self, position: V<'a>) -> V<'a> {
        let size = self.dtype.size();
        let held = lesser_position(position, self.last(position)).extend(size.min(8), false);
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
        let register = |number: usize| self.register(number, lane);
        let at_once = if position.has_avx512() && lane == Lane::I32 { count.min(2) } else { 1 };
        let from = |part: usize| match at_once {
            1 => position.binary(Prim::Permute, register(part)),
            _ => position.apply(Prim::PermuteTwo, lane, &[register(2 * part), register(2 * part + 1)]),
        };
        Some(chosen(position, count / at_once, at_once * register_bytes / lane.size(), from))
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

    /// A binary search, which adds the bits of the count from the highest down.
    fn search(self, x: V<'a>, is_right: bool) -> V<'a> {
        // NaT is the least integer, and sorts last.
        let key = |value: V<'a>| if self.dtype.is_time() { value - 1 } else { value };
        let is_less = |a: V<'a>, b: V<'a>| if self.dtype.is_unsigned() { a.below(b) } else { a.lt(b) };
        let x = key(x);
        let mut count = if self.is_indexed() { self.count_before_cell(x) } else { x.as_int().splat(0) };
        for bit in (0..x.builder.tables.search_steps).rev() {
            let position = if bit == 0 { count } else { count + ((1 << bit) - 1) };
            let entry = key(self.element(position));
            let comes_before = match (self.dtype.is_float(), is_right) {
                (true, true) => entry.le(x) | x.is_nan(),
                (true, false) => !x.le(entry) & entry.eq(entry),
                (false, true) => !is_less(x, entry),
                (false, false) => is_less(entry, x),
            };
            count = count + (comes_before & position.lt(self.length(position)) & (1 << bit));
        }
        count.extend(8, false)
    }

    /// What the table's guide says, in the steps of `tables/guide.rs`.
    fn count_before_cell(self, x: V<'a>) -> V<'a> {
        let ([least, greatest], scale) = (self.ends(x), self.field(offset_of!(TableHead, scale), x));
        let cell = if self.dtype.is_float() {
            let distance = x.min(greatest).max(least) - least;
            (distance * scale.as_float() + x.pick(1.0 / f64::from(f32::EPSILON), 1.0 / f64::EPSILON)).as_int()
        } else {
            let is_signed = !self.dtype.is_unsigned();
            let distance = integers::greater(integers::lesser(x, greatest, is_signed), least, is_signed) - least;
            integers::shift(Shift::Right, distance, scale)
        };
        let position = (cell & self.field(offset_of!(TableHead, last_cell), x)) + self.length(x);
        let size = x.lane.size() as u8;
        self.gather(position, size, size)
    }

    fn has_bit(self, x: V<'a>) -> V<'a> {
        let [least, greatest] = self.ends(x);
        let is_outside = (greatest - least).below(x - least).mask_of(4);
        let bit = (x - least).wrap(4);
        let word = self.word((bit >> 5).binary(Prim::MinUnsigned, self.last(bit)));
        !((integers::shift(Shift::Right, word, bit & 31) & 1).eq(0) | is_outside)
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

/// The lesser as unsigned numbers, in the low 32 bits, which hold any position. The rest is zero if it is in either.
fn lesser_position<'a>(a: V<'a>, b: V<'a>) -> V<'a> {
    a.binary(a.pick(Prim::MinUnsigned, Prim::MinHalves), b)
}

/// What is found in the one that a position lies in, of so many `parts` with a `length` each. Both are powers of two.
///
/// Each higher bit of the position picks one of two neighbours. A pair is joined as soon as it is whole, so that few
/// registers are live.
fn chosen<'a>(position: V<'a>, parts: usize, length: usize, found_in: impl Fn(usize) -> V<'a>) -> V<'a> {
    let mut waiting = Vec::new();
    for part in 0..parts {
        let joined = waiting.drain(waiting.len() - part.trailing_ones() as usize..).rev().enumerate();
        let found = joined.fold(found_in(part), |upper, (level, lower)| {
            (position & (length << level) as i64).eq(0).select(lower, upper)
        });
        waiting.push(found);
    }
    waiting[0]
}
