//! The forms for 128 bits: plain CLIF that Cranelift lowers on every target.

use cranelift::codegen::ir::{InstBuilder, Type, Value, types};

use super::clif::{Address, Clif, Forms, PackChain, PartOrder, memory, multiply_high_in_halves, vector_type};
use crate::lower::{Lane, Prim, Resize};

pub(super) struct Portable;

/// The bytes of `pair` that `source` names for each position.
fn shuffle(clif: &mut Clif<'_>, pair: [Value; 2], source: impl Fn(u8) -> u8) -> Value {
    let [a, b] = pair.map(|value| clif.view(value, Lane::I8));
    let mask = clif.cursor.func.dfg.immediates.push((0..16).map(source).collect::<Vec<_>>().into());
    clif.cursor.ins().shuffle(a, b, mask)
}

fn scalar_type(bytes: usize) -> Type {
    vector_type(Lane::int(bytes)).lane_type()
}

/// The whole products of the lower or the upper unsigned lanes. Exactly this pattern is one instruction on Arm.
fn long_product(clif: &mut Clif<'_>, pair: [Value; 2], lane: Lane, is_upper: bool) -> Value {
    let [a, b] = pair.map(|value| {
        let value = clif.view(value, lane);
        if is_upper { clif.cursor.ins().uwiden_high(value) } else { clif.cursor.ins().uwiden_low(value) }
    });
    clif.cursor.ins().imul(a, b)
}

impl Forms for Portable {
    fn load(&self, clif: &mut Clif<'_>, (pointer, offset): Address, lane: Lane, bytes: usize) -> Value {
        let scalar = match bytes {
            // Cranelift would fold it into SSE's comparisons, which fault on a misaligned address.
            16 => return clif.separate_load((pointer, offset), lane),
            2 => clif.cursor.ins().uload16(types::I32, memory(), pointer, offset),
            _ => clif.cursor.ins().load(scalar_type(bytes), memory(), pointer, offset),
        };
        clif.cursor.ins().scalar_to_vector(vector_type(Lane::int(bytes.max(4))), scalar)
    }

    fn broadcast(&self, clif: &mut Clif<'_>, (pointer, offset): Address, lane: Lane) -> Value {
        if lane == Lane::Pair {
            return clif.separate_load((pointer, offset), lane);
        }
        let scalar = clif.cursor.ins().load(vector_type(lane).lane_type(), memory(), pointer, offset);
        clif.cursor.ins().splat(vector_type(lane), scalar)
    }

    fn store(&self, clif: &mut Clif<'_>, (pointer, offset): Address, mut value: Value, bytes: usize) {
        if bytes < 16 {
            let parts = clif.view(value, Lane::int(bytes));
            value = clif.cursor.ins().extractlane(parts, 0);
        }
        clif.cursor.ins().store(memory(), value, pointer, offset);
    }

    fn gather(
        &self,
        clif: &mut Clif<'_>,
        table: Value,
        positions: Value,
        lane: Lane,
        [scale, bytes]: [u8; 2],
    ) -> Value {
        let positions = clif.view(positions, lane);
        (0..16 / lane.size() as u8).fold(positions, |found, number| {
            let mut position = clif.cursor.ins().extractlane(positions, number);
            if lane == Lane::I32 {
                position = clif.cursor.ins().uextend(types::I64, position);
            }
            let offset = clif.cursor.ins().ishl_imm_u(position, i64::from(scale.ilog2()));
            let address = clif.cursor.ins().iadd(table, offset);
            let element = match bytes {
                1 => clif.cursor.ins().uload8(types::I32, memory(), address, 0),
                2 => clif.cursor.ins().uload16(types::I32, memory(), address, 0),
                _ => clif.cursor.ins().load(scalar_type(lane.size()), memory(), address, 0),
            };
            clif.cursor.ins().insertlane(found, element, number)
        })
    }

    fn down(&self, clif: &mut Clif<'_>, value: Value, bytes: usize) -> Value {
        shuffle(clif, [value; 2], |position| (position + bytes as u8) % 16)
    }

    fn widen(&self, clif: &mut Clif<'_>, resize: Resize, value: Value, from: Lane, to: Lane) -> Value {
        if resize == Resize::Float {
            let value = clif.view(value, Lane::F32);
            return clif.cursor.ins().fvpromote_low(value);
        }
        let mut value = clif.view(value, Lane::int(from.size()));
        for _ in from.size().ilog2()..to.size().ilog2() {
            value = if resize == Resize::Unsigned {
                clif.cursor.ins().uwiden_low(value)
            } else {
                clif.cursor.ins().swiden_low(value)
            };
        }
        if resize == Resize::Integer { clif.cursor.ins().fcvt_from_sint(types::F64X2, value) } else { value }
    }

    fn narrow(&self, clif: &mut Clif<'_>, resize: Resize, pair: [Value; 2], to: Lane, _: PackChain) -> Value {
        if matches!(resize, Resize::Float | Resize::Integer) {
            let halves = pair.map(|value| {
                let value = clif.view(value, Lane::F64);
                if resize == Resize::Float {
                    return clif.cursor.ins().fvdemote(value);
                }
                // x86 has the conversion only in this pattern.
                let whole = clif.cursor.ins().fcvt_to_sint_sat(types::I64X2, value);
                let zero = clif.constant(Lane::I64, 0);
                clif.cursor.ins().snarrow(whole, zero)
            });
            return shuffle(clif, halves, |position| position + position / 8 * 8);
        }
        if to.size() == 4 {
            return shuffle(clif, pair, |position| position + position / 4 * 4);
        }
        let [a, b] = pair.map(|value| clif.view(value, Lane::int(2 * to.size())));
        if resize == Resize::Signed { clif.cursor.ins().snarrow(a, b) } else { clif.cursor.ins().unarrow(a, b) }
    }

    fn part(&self, clif: &mut Clif<'_>, part: usize, pair: [Value; 2], to: Lane, _: PartOrder) -> Value {
        let size = to.size() as u8;
        shuffle(clif, pair, |position| position + (position / size + part as u8) * size)
    }

    fn join(&self, clif: &mut Clif<'_>, parts: [Value; 2], from: Lane, _: PartOrder) -> [Value; 2] {
        let size = from.size() as u8;
        [0, 8].map(|first| {
            shuffle(clif, parts, |position| {
                let (lane, byte) = (position / size, position % size);
                lane % 2 * 16 + first + lane / 2 * size + byte
            })
        })
    }

    fn multiply_halves(&self, clif: &mut Clif<'_>, pair: [Value; 2], lane: Lane) -> Value {
        if clif.is_x86 {
            let [a, b] = pair.map(|value| clif.keep(value, lane, lane.ones() >> (lane.bits() / 2)));
            return clif.cursor.ins().imul(a, b);
        }
        let half = Lane::int(lane.size() / 2);
        let halves = pair.map(|value| self.part(clif, 0, [value; 2], half, PartOrder::AsInMemory));
        long_product(clif, halves, half, false)
    }

    fn multiply_high(&self, clif: &mut Clif<'_>, pair: [Value; 2], lane: Lane) -> Value {
        if clif.is_x86 {
            return multiply_high_in_halves(self, clif, pair, lane);
        }
        let products = [false, true].map(|is_upper| long_product(clif, pair, lane, is_upper));
        self.part(clif, 1, products, lane, PartOrder::AsInMemory)
    }

    fn optional(&self, _: &mut Clif<'_>, prim: Prim, _: Lane, _: &[Value], _: usize) -> Value {
        unreachable!("portable loops have no {prim:?}")
    }

    fn fma(&self, clif: &mut Clif<'_>, [mut a, mut b, c]: [Value; 3], negated: [bool; 2], spare: usize) -> Value {
        if spare == 1 {
            (a, b) = (b, a);
        }
        let a = if negated[0] { clif.cursor.ins().fneg(a) } else { a };
        let c = if negated[1] { clif.cursor.ins().fneg(c) } else { c };
        clif.cursor.ins().fma(a, b, c)
    }
}
