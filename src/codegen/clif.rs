//! Writes vector CLIF without minding types, and declares the forms that differ between portable and widened loops.

use cranelift::codegen::cursor::FuncCursor;
use cranelift::codegen::ir::{Endianness, Function, InstBuilder, MemFlagsData, Type, Value, types};

use super::frame_constants::FrameConstants;
use super::x86::Substitute;
use crate::lower::{Lane, Prim, Resize, Shift};

pub(super) struct Clif<'f> {
    pub cursor: FuncCursor<'f>,
    pub is_x86: bool,
    /// What the widening pass is to put in place of each tagged instruction.
    pub substitutes: Vec<Substitute>,
    frame_constants: FrameConstants,
}

/// A pointer and an offset from it.
pub(super) type Address = (Value, i32);

pub(super) fn vector_type(lane: Lane) -> Type {
    match lane {
        Lane::I8 => types::I8X16,
        Lane::I16 => types::I16X8,
        Lane::I32 => types::I32X4,
        Lane::I64 | Lane::Pair => types::I64X2,
        Lane::F32 => types::F32X4,
        Lane::F64 => types::F64X2,
    }
}

/// Users' arrays may be misaligned, and may be written while they are read.
pub(super) fn memory() -> MemFlagsData {
    MemFlagsData::new().with_notrap()
}

impl<'f> Clif<'f> {
    pub fn new(function: &'f mut Function, is_x86: bool) -> Self {
        Self {
            cursor: FuncCursor::new(function),
            is_x86,
            substitutes: Vec::new(),
            frame_constants: FrameConstants::default(),
        }
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.cursor.func.dfg.value_type(value)
    }

    pub fn cast(&mut self, value: Value, to: Type) -> Value {
        if self.type_of(value) == to {
            return value;
        }
        self.cursor.ins().bitcast(to, MemFlagsData::new().with_endianness(Endianness::Little), value)
    }

    pub fn view(&mut self, value: Value, lane: Lane) -> Value {
        self.cast(value, vector_type(lane))
    }

    /// A load of another type than its users want, which keeps Cranelift from folding it into one of them.
    pub fn separate_load(&mut self, (pointer, offset): Address, lane: Lane) -> Value {
        let loaded = self.cursor.ins().load(
            if lane == Lane::I8 { types::I16X8 } else { types::I8X16 },
            memory(),
            pointer,
            offset,
        );
        self.view(loaded, lane)
    }

    pub fn constant(&mut self, lane: Lane, bits: u64) -> Value {
        let bytes = bits.to_le_bytes()[..lane.size()].repeat(16 / lane.size());
        let handle = self.cursor.func.dfg.constants.insert(bytes.into());
        // Some of Arm's instructions have a form for zero.
        if self.is_x86 || bits == 0 {
            return self.cursor.ins().vconst(vector_type(lane), handle);
        }
        self.frame_constants.load(&mut self.cursor, vector_type(lane), handle)
    }

    /// A constant of x86's, which widening repeats in each 128 bits.
    pub fn bytes(&mut self, bytes: [u8; 16]) -> Value {
        let handle = self.cursor.func.dfg.constants.insert(bytes[..].into());
        self.cursor.ins().vconst(types::I8X16, handle)
    }

    pub fn shift(&mut self, shift: Shift, value: Value, lane: Lane, count: u32) -> Value {
        let value = self.view(value, lane);
        let count = self.cursor.ins().iconst(types::I32, i64::from(count));
        match shift {
            Shift::Left => self.cursor.ins().ishl(value, count),
            Shift::Right => self.cursor.ins().ushr(value, count),
            Shift::RightSigned => self.cursor.ins().sshr(value, count),
        }
    }

    /// Keeps the `bits` of each lane.
    pub fn keep(&mut self, value: Value, lane: Lane, bits: u64) -> Value {
        let value = self.view(value, lane);
        let mask = self.constant(lane, bits);
        self.cursor.ins().band(value, mask)
    }

    pub fn or(&mut self, a: Value, b: Value) -> Value {
        let b = self.cast(b, self.type_of(a));
        self.cursor.ins().bor(a, b)
    }
}

/// Where a narrowing stands in a chain of integer packs, of which only the last must leave its lanes in order.
#[derive(Clone, Copy)]
pub(super) struct PackChain {
    pub earlier: u32,
    pub is_last: bool,
}

/// The order of the lanes that hold the parts of complex numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PartOrder {
    AsInMemory,
    /// Whichever is quickest to split and to join.
    Any,
}

/// The register operations whose CLIF depends on whether the loop will be widened. Part of a register is always its
/// low end, and the rest may hold anything.
pub(super) trait Forms {
    fn load(&self, clif: &mut Clif<'_>, address: Address, lane: Lane, bytes: usize) -> Value;
    /// One element, in every lane.
    fn broadcast(&self, clif: &mut Clif<'_>, address: Address, lane: Lane) -> Value;
    fn store(&self, clif: &mut Clif<'_>, address: Address, value: Value, bytes: usize);
    /// So many `bytes` from `scale` times each of the `positions` past a pointer, extended with zeros to the lane.
    fn gather(
        &self,
        clif: &mut Clif<'_>,
        table: Value,
        positions: Value,
        lane: Lane,
        scale_and_bytes: [u8; 2],
    ) -> Value;
    /// Moves the second run of `bytes` bytes to the low end.
    fn down(&self, clif: &mut Clif<'_>, value: Value, bytes: usize) -> Value;
    /// Fills a register from the low lanes of `value`.
    fn widen(&self, clif: &mut Clif<'_>, resize: Resize, value: Value, from: Lane, to: Lane) -> Value;
    /// Fills a register from memory, if one instruction can.
    fn load_widened(&self, _: &mut Clif<'_>, _: Address, _: Resize, _from_and_to: [Lane; 2]) -> Option<Value> {
        None
    }
    /// The lanes of two registers in one.
    fn narrow(&self, clif: &mut Clif<'_>, resize: Resize, pair: [Value; 2], to: Lane, chain: PackChain) -> Value;
    /// The first or the second half of each lane of two registers, in one.
    fn part(&self, clif: &mut Clif<'_>, part: usize, pair: [Value; 2], to: Lane, order: PartOrder) -> Value;
    /// The lanes of two registers by turns, in two.
    fn join(&self, clif: &mut Clif<'_>, parts: [Value; 2], from: Lane, order: PartOrder) -> [Value; 2];
    /// The product of the low halves of `I32` or `I64` lanes.
    fn multiply_halves(&self, clif: &mut Clif<'_>, pair: [Value; 2], lane: Lane) -> Value;
    /// `a*b + c` with the given terms negated. The operand at `spare` isn't needed afterwards.
    fn fma(&self, clif: &mut Clif<'_>, operands: [Value; 3], negated: [bool; 2], spare: usize) -> Value;

    /// A primitive that only widened loops have, as their [`Features`](crate::lower::Features) say.
    fn optional(&self, clif: &mut Clif<'_>, prim: Prim, lane: Lane, args: &[Value], spare: usize) -> Value;

    /// Asks for the cache line at an address, which need not be valid. `any` is a register that is in use anyway.
    fn prefetch(&self, _: &mut Clif<'_>, _: Address, _any: Value) {}

    /// The upper half of each unsigned product.
    fn multiply_high(&self, clif: &mut Clif<'_>, pair: [Value; 2], lane: Lane) -> Value;
}

/// From the even lanes' and the odd lanes' whole products.
pub(super) fn multiply_high_in_halves(
    forms: &(impl Forms + ?Sized),
    clif: &mut Clif<'_>,
    pair: [Value; 2],
    lane: Lane,
) -> Value {
    let double = Lane::int(2 * lane.size());
    let even = forms.multiply_halves(clif, pair, double);
    let even = clif.shift(Shift::Right, even, double, lane.bits());
    let moved = pair.map(|value| clif.shift(Shift::Right, value, double, lane.bits()));
    let odd = forms.multiply_halves(clif, moved, double);
    let odd = clif.keep(odd, double, lane.ones() << lane.bits());
    clif.or(even, odd)
}
