//! Each lane op as CLIF, one register at a time.

use std::mem::offset_of;

use cranelift::codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift::codegen::ir::{AbiParam, Block, InstBuilder, Signature, Value, types};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use smallvec::SmallVec;

use super::Width;
use super::clif::{Clif, Forms, memory, vector_type};
use super::convention::Context;
use super::order::{self, Piece};
use super::schedule::{LastUse, Schedule};
use crate::lower::{self, Helper, Lane, Lanes, Phase, Prim, Resize, Rounding, Shift, SlotId, Step, Test};
use crate::tables::TableHead;
use crate::warning::Alarm;

pub(super) type Registers = SmallVec<[Value; 4]>;

pub(super) struct Emitter<'a> {
    pub clif: Clif<'a>,
    pub forms: &'a dyn Forms,
    /// The forms that store results of one byte.
    pub byte_forms: &'a dyn Forms,
    pub lanes: &'a Lanes,
    pub schedule: &'a Schedule,
    /// The registers of each value so far. What is fetched gets them at its first use, in order.
    pub values: SecondaryMap<lower::Value, Registers>,
    /// Where the elements of the current block lie in each slot.
    pub pointers: PrimaryMap<SlotId, Value>,
    /// The place of the current group in its block, in elements.
    pub position: usize,
    /// In a recurrence, the registers that stand for what the first slots hold.
    pub state: Vec<Value>,
    /// The union of the hard masks since they were last tested.
    pub hard: Option<Value>,
    /// For each alarm, the union of its masks so far.
    pub alarms: [Option<Value>; Alarm::ALL.len()],
    pub context: Value,
    /// The row and the element that the loop reports if it leaves now.
    pub place: [Value; 2],
    /// Each block that leaves at a hard argument, with its place.
    pub exits: Vec<(Block, [Value; 2])>,
}

impl Emitter<'_> {
    fn lane_count(&self, phase: Phase) -> usize {
        match phase {
            Phase::Row => 1,
            Phase::Block => self.schedule.group,
            Phase::Resume => self.lanes.fold_lanes,
            Phase::Finish(count) => count,
        }
    }

    /// How many registers a value takes.
    pub fn count_of(&self, value: lower::Value) -> usize {
        let step = &self.lanes.steps[value];
        self.schedule.registers(step.lane, self.lane_count(step.phase))
    }

    /// Emits some steps in a straight line, with `carried` standing for the accumulators.
    pub fn emit(&mut self, values: &[lower::Value], carried: &[Registers]) {
        let (lanes, schedule) = (self.lanes, self.schedule);
        let (mut steps, mut has_bottleneck) = (Vec::new(), false);
        for &value in values {
            let step = &lanes.steps[value];
            let count = self.count_of(value);
            match step.prim {
                Prim::Const(_) | Prim::State(..) | Prim::LastState(..) => {}
                Prim::Running(index) | Prim::Total(index) => {
                    let first = self.position * step.lane.size() / schedule.width.bytes();
                    self.values[value] = carried[index][first..first + count].into();
                }
                _ => self.values[value].clear(),
            }
            has_bottleneck |= order::is_bottleneck(step);
            steps.push((value, count));
        }
        let is_staggered = has_bottleneck && schedule.width > Width::Bits128;
        let pieces = if is_staggered { order::staggered(lanes, &steps) } else { order::abreast(&steps) };
        for run in pieces.chunk_by(|a, b| a.0 == b.0) {
            run.iter().for_each(|&piece| self.piece(piece));
            lanes.steps[run[0].0].args.iter().for_each(|&arg| self.forget_constant(arg));
        }
    }

    fn piece(&mut self, (value, index): Piece) {
        let step = &self.lanes.steps[value];
        match step.prim {
            Prim::Running(_) | Prim::Total(_) | Prim::State(..) | Prim::LastState(..) => {}
            // Two registers come from the same shuffles, so the first brings the second.
            Prim::Join if index % 2 == 1 => {}
            Prim::Join => {
                let parts = [0, 1].map(|part| self.register(step.args[part], index / 2));
                let joined =
                    self.forms.join(&mut self.clif, parts, Lane::int(step.lane.size() / 2), self.schedule.part_order);
                self.values[value].extend(joined);
            }
            _ if self.lanes.is_fetched(value) => {}
            _ => {
                let register = self.step(value, step, index);
                self.values[value].push(register);
            }
        }
        if self.lanes.hard.contains(&value)
            && let Some(mask) = self.tested_mask(value, index)
        {
            self.hard = Some(self.hard.map_or(mask, |hard| self.clif.or(hard, mask)));
        }
        for &(alarm, _) in self.lanes.alarms.iter().filter(|&&(_, mask)| mask == value) {
            let Some(mask) = self.tested_mask(value, index) else { continue };
            let mask = self.without_spare_lanes(step, mask);
            let union = &mut self.alarms[alarm.index()];
            *union = Some(union.map_or(mask, |union| self.clif.or(union, mask)));
        }
    }

    /// Leaves if any lane of the hard masks so far is set.
    pub fn leave_if_hard(&mut self) {
        let Some(hard) = self.hard.take() else { return };
        let (any, (block, _)) = (self.any(hard), self.clif.new_block([]));
        self.clif.branch(any, block, &[]);
        self.exits.push((block, self.place));
    }

    /// 1 if any lane of a mask is set, and else 0.
    pub fn any(&mut self, mask: Value) -> Value {
        // A change of type keeps Cranelift from folding an *and not* into the test, which would then set the carry flag.
        let other = if self.clif.type_of(mask) == types::I32X4 { types::I8X16 } else { types::I32X4 };
        let mask = self.clif.cast(mask, other);
        self.clif.cursor.ins().vany_true(mask)
    }

    /// A mask of narrow lanes may fill only part of its register, and the rest holds anything. This makes it fill all.
    pub fn without_spare_lanes(&mut self, step: &Step, mut mask: Value) -> Value {
        let mut size = step.lane.size();
        while step.phase == Phase::Block && size * self.schedule.group < self.schedule.width.bytes() {
            mask = self.forms.widen(&mut self.clif, Resize::Signed, mask, Lane::int(size), Lane::int(2 * size));
            size *= 2;
        }
        mask
    }

    /// What a register of a mask adds to its union. One comparison finds a NaN in either of two registers, so
    /// there the first of each pair adds nothing, and Cranelift drops the steps' own comparisons unless they have a use.
    fn tested_mask(&mut self, value: lower::Value, index: usize) -> Option<Value> {
        let step = &self.lanes.steps[value];
        let is_nan_test = step.prim == Prim::Compare(Test::NotEqual)
            && step.args[0] == step.args[1]
            && self.lanes.steps[step.args[0]].lane.is_float();
        if !is_nan_test || !self.count_of(value).is_multiple_of(2) || !self.clif.is_x86 {
            let mask = self.register(value, index);
            self.forget_constant(value);
            return Some(mask);
        }
        let tested = step.args[0];
        let lane = self.lanes.steps[step.args[0]].lane;
        (index % 2 == 1).then(|| {
            let pair = [index - 1, index].map(|index| self.register(tested, index));
            let [a, b] = pair.map(|register| self.clif.view(register, lane));
            self.clif.cursor.ins().fcmp(FloatCC::Unordered, a, b)
        })
    }

    /// A constant that isn't hoisted is loaded again for each step, which keeps it from holding a register.
    fn forget_constant(&mut self, value: lower::Value) {
        if matches!(self.lanes.steps[value].prim, Prim::Const(_)) && !self.schedule.hoisted.contains(&value) {
            self.values[value].clear();
        }
    }

    pub fn all(&mut self, value: lower::Value, count: usize) -> Registers {
        let registers = (0..count).map(|index| self.register(value, index)).collect();
        self.forget_constant(value);
        registers
    }

    /// A value's register. Past its last, which is all that a uniform value has, that one is repeated.
    fn register(&mut self, value: lower::Value, index: usize) -> Value {
        let step = &self.lanes.steps[value];
        let index = index.min(self.count_of(value) - 1);
        while self.values[value].len() <= index {
            let fetched = self.fetch(step, self.values[value].len());
            self.values[value].push(fetched);
        }
        self.values[value][index]
    }

    fn fetch(&mut self, step: &Step, index: usize) -> Value {
        let source = step.args.first().map_or(step, |&arg| &self.lanes.steps[arg]);
        let slot = match source.prim {
            Prim::Load(slot) => slot,
            Prim::Const(bits) if step.args.is_empty() => return self.clif.constant(step.lane, bits),
            _ => unreachable!("{step:?} is read before its phase"),
        };
        let count = (self.schedule.width.bytes() / step.lane.size()).min(self.lane_count(step.phase));
        let address = (self.pointers[slot], ((self.position + index * count) * source.lane.size()) as i32);
        if let Prim::Widen(resize) = step.prim
            && count * step.lane.size() == self.schedule.width.bytes()
            && let Some(widened) = self.forms.load_widened(&mut self.clif, address, resize, [source.lane, step.lane])
        {
            return widened;
        }
        let loaded = self.forms.load(&mut self.clif, address, source.lane, count * source.lane.size());
        match step.prim {
            Prim::Widen(resize) => self.forms.widen(&mut self.clif, resize, loaded, source.lane, step.lane),
            _ => loaded,
        }
    }

    fn step(&mut self, value: lower::Value, step: &Step, index: usize) -> Value {
        let lane = step.lane;
        let width = self.schedule.width.bytes();
        match step.prim {
            Prim::Load(slot) if let Some(&field) = self.state.get(slot.as_u32() as usize) => field,
            Prim::Load(slot) => self.forms.broadcast(&mut self.clif, (self.pointers[slot], 0), lane),
            Prim::Field(slot, offset) => {
                self.forms.broadcast(&mut self.clif, (self.pointers[slot], offset.into()), lane)
            }
            Prim::TableRegister(slot, number) if lane == Lane::I8 => {
                let address = (self.elements(slot), i32::from(number) * Lane::Pair.size() as i32);
                self.forms.broadcast(&mut self.clif, address, Lane::Pair)
            }
            Prim::TableRegister(slot, number) => {
                let address = (self.elements(slot), i32::from(number) * width as i32);
                self.forms.load(&mut self.clif, address, lane, width)
            }
            Prim::Gather { slot, scale, bytes } => {
                let positions = self.register(step.args[0], index);
                let table = self.elements(slot);
                self.forms.gather(&mut self.clif, table, positions, lane, [scale, bytes])
            }
            Prim::UpperHalf => match self.lane_count(step.phase) * lane.size() {
                bytes if bytes >= width => self.register(step.args[0], bytes / width + index),
                bytes => {
                    let whole = self.register(step.args[0], 0);
                    self.forms.down(&mut self.clif, whole, bytes)
                }
            },
            Prim::Widen(resize) => {
                let whole = self.register(step.args[0], index / 2);
                let half = if index % 2 == 1 { self.forms.down(&mut self.clif, whole, width / 2) } else { whole };
                self.forms.widen(&mut self.clif, resize, half, Lane::int(lane.size() / 2), lane)
            }
            Prim::Narrow(resize) => {
                let pair = [0, 1].map(|half| self.register(step.args[0], 2 * index + half));
                self.forms.narrow(&mut self.clif, resize, pair, lane, self.schedule.pack_chain(self.lanes, value))
            }
            Prim::Part(part) => {
                let pair = [0, 1].map(|half| self.register(step.args[0], 2 * index + half));
                self.forms.part(&mut self.clif, part, pair, lane, self.schedule.part_order)
            }
            _ => {
                let args: Registers = step.args.iter().map(|&arg| self.register(arg, index)).collect();
                let is_spare = |&arg: &lower::Value| {
                    self.schedule.last_use[arg] == LastUse::Step(value) && self.lanes.steps[arg].phase != Phase::Row
                };
                self.lanewise(step.prim, lane, &args, step.args.iter().position(is_spare).unwrap_or(0))
            }
        }
    }

    /// Where the table in a slot starts.
    fn elements(&mut self, slot: SlotId) -> Value {
        self.clif.cursor.ins().load(types::I64, memory(), self.pointers[slot], offset_of!(TableHead, elements) as i32)
    }

    fn lanewise(&mut self, prim: Prim, lane: Lane, args: &[Value], spare: usize) -> Value {
        let clif = &mut self.clif;
        let int = Lane::int(lane.size());
        if prim.is_optional(lane) && self.schedule.width > Width::Bits128 {
            return self.forms.optional(clif, prim, lane, args, spare);
        }
        let ty = match prim {
            Prim::And | Prim::Or | Prim::Xor | Prim::AndNot => clif.type_of(args[0]),
            Prim::MinHalves => types::I32X4,
            Prim::Select if clif.is_x86 && lane == Lane::I16 => types::I8X16,
            Prim::Select | Prim::ToFloat | Prim::UnsignedToFloat => vector_type(int),
            Prim::ToInt | Prim::ToUnsigned if lane == Lane::I64 => types::F64X2,
            Prim::ToInt | Prim::ToUnsigned => types::F32X4,
            _ => vector_type(lane),
        };
        let args: Registers = args.iter().map(|&arg| clif.cast(arg, ty)).collect();
        let [a, b, c] = [0, 1, 2].map(|position: usize| args[position.min(args.len() - 1)]);
        let float = lane.is_float();
        let is_x86 = clif.is_x86;
        let ins = clif.cursor.ins();
        match prim {
            Prim::Add if float => ins.fadd(a, b),
            Prim::Add => ins.iadd(a, b),
            Prim::Sub if float => ins.fsub(a, b),
            Prim::Sub => ins.isub(a, b),
            Prim::Mul if float => ins.fmul(a, b),
            Prim::Mul if lane == Lane::I8 && is_x86 => multiply_bytes(clif, a, b),
            Prim::Mul => ins.imul(a, b),
            Prim::Div => ins.fdiv(a, b),
            Prim::Sqrt => ins.sqrt(a),
            Prim::Fma { minus_product, minus_addend } => {
                self.forms.fma(clif, [a, b, c], [minus_product, minus_addend], spare)
            }
            Prim::Min | Prim::Max if float => {
                // Exactly this pattern becomes one instruction on x86.
                let mask = if prim == Prim::Min {
                    ins.fcmp(FloatCC::LessThan, a, b)
                } else {
                    ins.fcmp(FloatCC::LessThan, b, a)
                };
                let mask = clif.cast(mask, ty);
                clif.cursor.ins().bitselect(mask, a, b)
            }
            Prim::Min => ins.smin(a, b),
            Prim::Max => ins.smax(a, b),
            Prim::MinUnsigned | Prim::MinHalves => ins.umin(a, b),
            Prim::MaxUnsigned => ins.umax(a, b),
            Prim::Round(Rounding::Down) => ins.floor(a),
            Prim::Round(Rounding::Up) => ins.ceil(a),
            Prim::Round(Rounding::TowardZero) => ins.trunc(a),
            Prim::Round(Rounding::Nearest) => ins.nearest(a),
            Prim::Compare(test) if float => compare_floats(clif, test, a, b),
            Prim::Compare(Test::Equal) => ins.icmp(IntCC::Equal, a, b),
            Prim::Compare(_) => ins.icmp(IntCC::SignedLessThan, a, b),
            Prim::MulHigh => self.forms.multiply_high(clif, [a, b], lane),
            Prim::MulHalves => self.forms.multiply_halves(clif, [a, b], lane),
            Prim::And => ins.band(a, b),
            Prim::Or => ins.bor(a, b),
            Prim::Xor => ins.bxor(a, b),
            Prim::AndNot => {
                let inverse = ins.bnot(b);
                clif.cursor.ins().band(a, inverse)
            }
            Prim::Select if is_x86 => ins.blendv(a, b, c),
            Prim::Select => ins.bitselect(a, b, c),
            Prim::ShiftBy(shift, count) if lane == Lane::I8 && is_x86 => {
                let shifted = clif.shift(shift, a, Lane::I16, count);
                clif.keep(shifted, lane, if shift == Shift::Left { 0xFF << count } else { 0xFF >> count })
            }
            Prim::ShiftBy(shift, count) => clif.shift(shift, a, lane, count),
            Prim::ShiftEach(_)
            | Prim::LeadingZeros
            | Prim::Scale
            | Prim::Permute
            | Prim::PermuteTwo
            | Prim::Bitwise(_) => unreachable!("portable loops have no {prim:?}"),
            Prim::ToFloat => ins.fcvt_from_sint(vector_type(lane), a),
            Prim::UnsignedToFloat => ins.fcvt_from_uint(vector_type(lane), a),
            Prim::ToInt if is_x86 => ins.x86_cvtt2dq(types::I32X4, a),
            Prim::ToInt => ins.fcvt_to_sint_sat(vector_type(lane), a),
            Prim::ToUnsigned => ins.fcvt_to_uint_sat(vector_type(lane), a),
            Prim::Call(function) => call_for_each_lane(clif, self.context, function, a, b),
            Prim::Const(_)
            | Prim::Load(_)
            | Prim::Field(..)
            | Prim::TableRegister(..)
            | Prim::Gather { .. }
            | Prim::Running(_)
            | Prim::Total(_)
            | Prim::State(..)
            | Prim::LastState(..)
            | Prim::UpperHalf
            | Prim::Widen(_)
            | Prim::Narrow(_)
            | Prim::Part(_)
            | Prim::Join => unreachable!("{prim:?} moves lanes"),
        }
    }
}

fn compare_floats(clif: &mut Clif<'_>, test: Test, a: Value, b: Value) -> Value {
    let condition = match test {
        Test::Equal => FloatCC::Equal,
        Test::NotEqual => FloatCC::NotEqual,
        Test::Less => FloatCC::LessThan,
        Test::LessEqual => FloatCC::LessThanOrEqual,
        Test::NotLess if clif.is_x86 => FloatCC::UnorderedOrGreaterThanOrEqual,
        Test::NotLessEqual if clif.is_x86 => FloatCC::UnorderedOrGreaterThan,
        Test::NotLess | Test::NotLessEqual => {
            let ordered = compare_floats(clif, if test == Test::NotLess { Test::Less } else { Test::LessEqual }, a, b);
            return clif.cursor.ins().bnot(ordered);
        }
    };
    clif.cursor.ins().fcmp(condition, a, b)
}

/// x86 multiplies no bytes, so the even and the odd ones each go through 16-bit lanes.
fn multiply_bytes(clif: &mut Clif<'_>, a: Value, b: Value) -> Value {
    let [a, b] = [a, b].map(|value| clif.view(value, Lane::I16));
    let a_odd = clif.shift(Shift::Right, a, Lane::I16, 8);
    let b_odd = clif.keep(b, Lane::I16, 0xFF00);
    let even = clif.cursor.ins().imul(a, b);
    let odd = clif.cursor.ins().imul(a_odd, b_odd);
    let even = clif.keep(even, Lane::I16, 0xFF);
    clif.or(even, odd)
}

fn call_for_each_lane(clif: &mut Clif<'_>, context: Value, function: Helper, a: Value, b: Value) -> Value {
    let helper = clif.cursor.ins().load(types::I64, memory(), context, offset_of!(Context, helper) as i32);
    let mut signature = Signature::new(clif.cursor.func.signature.call_conv);
    signature.params = [types::I64, types::F64, types::F64].map(AbiParam::new).into();
    signature.returns = vec![AbiParam::new(types::F64)];
    let signature = clif.cursor.func.import_signature(signature);
    (0..2).fold(a, |results, lane| {
        let which = clif.cursor.ins().iconst(types::I64, function as i64);
        let [a, b] = [a, b].map(|value| clif.cursor.ins().extractlane(value, lane));
        let call = clif.cursor.ins().call_indirect(signature, helper, &[which, a, b]);
        let result = clif.cursor.func.dfg.first_result(call);
        clif.cursor.ins().insertlane(results, result, lane)
    })
}
