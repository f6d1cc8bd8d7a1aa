//! The two nested loops of a compiled function, over rows and over blocks. `abi.rs` says how it is called.

use std::mem::offset_of;

use cranelift::codegen::cursor::Cursor;
use cranelift::codegen::ir::condcodes::IntCC;
use cranelift::codegen::ir::{AbiParam, Function, InstBuilder, Signature, UserFuncName, Value, types};
use cranelift_entity::{PrimaryMap, SecondaryMap};

use super::clif::{Clif, Forms, memory, vector_type};
use super::convention::Context;
use super::portable::Portable;
use super::registers::{Emitter, Registers};
use super::schedule::Schedule;
use super::x86::{Carriers, Substitute};
use super::{ALL_DONE, Slot, Target, Width, prefetch};
use crate::lower::{self, Carried, Lanes, Mode, Phase, Prim, Role, SlotId, Stores, Variant};

/// The function's parameters, less the context.
#[derive(Clone, Copy)]
struct Bounds {
    slots: Value,
    first: Value,
    end: Value,
    first_row: Value,
    end_row: Value,
}

pub(super) fn build(
    lanes: &Lanes,
    schedule: &Schedule,
    target: &Target,
    variant: Variant,
) -> (Function, Vec<Substitute>) {
    let mut signature = Signature::new(target.finished.default_call_conv());
    signature.params = vec![AbiParam::new(types::I64); 6];
    signature.returns = vec![AbiParam::new(types::I64)];
    let mut function = Function::with_name_signature(UserFuncName::default(), signature);
    let mut clif = Clif::new(&mut function, target.is_x86());
    let (entry, arguments) = clif.new_block([types::I64; 6]);
    clif.cursor.insert_block(entry);
    let [slots, first, end, first_row, end_row, context] = std::array::from_fn(|index| arguments[index]);
    let bounds = Bounds { slots, first, end, first_row, end_row };
    let streaming = variant.stores != Stores::Cached;
    let carriers = [streaming, variant.stores.streams(1)].map(|streaming| Carriers {
        width: schedule.width,
        streaming,
        has_slow_gathers: target.has_slow_gathers,
    });
    let [forms, byte_forms]: [&dyn Forms; 2] =
        if schedule.width > Width::Bits128 { [&carriers[0], &carriers[1]] } else { [&Portable; 2] };
    let values = SecondaryMap::with_capacity(lanes.steps.len());
    let mut emitter = Emitter {
        clif,
        forms,
        byte_forms,
        lanes,
        schedule,
        values,
        pointers: PrimaryMap::new(),
        position: 0,
        state: Vec::new(),
        hard: None,
        alarms: Default::default(),
        context,
        place: [first_row, first],
        exits: Vec::new(),
    };
    for &constant in &schedule.hoisted {
        emitter.all(constant, 1);
    }
    match variant.mode {
        Mode::AcrossRows => emitter.columns(bounds, variant),
        Mode::Map | Mode::AlongRows => emitter.rows(bounds, variant),
        Mode::Recurrence => emitter.recurrence(bounds),
    }
    emitter.returns(end);
    let substitutes = emitter.clif.substitutes;
    (function, substitutes)
}

impl Emitter<'_> {
    /// Row by row, and within a row block by block.
    fn rows(&mut self, Bounds { slots, first, end, first_row, end_row }: Bounds, variant: Variant) {
        let (row_head, variables) = self.clif.enter(&[first_row]);
        let row = variables[0];
        let starts = self.row_starts(slots, row);
        self.pointers.clone_from(&starts);
        self.place = [row, first];
        self.phase(|phase| phase == Phase::Row, &[]);
        self.test_masks();

        let mut totals = self.totals(|accumulator| accumulator.start);
        let (block_head, carried) = self.clif.enter(&with_totals(&[first], &totals));
        let element = carried[0];
        rebind(&mut totals, &carried[1..]);
        self.advance(element);
        self.place = [row, if totals.is_empty() { element } else { first }];
        self.compute_block(&mut totals);
        self.test_masks();
        if totals.is_empty() && self.schedule.group == self.schedule.block {
            self.store(self.schedule.block);
        }
        self.prefetch(&totals, variant);
        self.clif.repeat(block_head, with_totals(&[element], &totals), self.schedule.block, end);

        if !totals.is_empty() {
            self.pointers = starts;
            self.phase(|phase| matches!(phase, Phase::Finish(_)), &totals);
            self.test_masks();
            self.store(1);
        }
        self.clif.repeat(row_head, variables, 1, end_row);
    }

    /// Block by block, and within a block row by row, so that the totals stay in registers.
    fn columns(&mut self, Bounds { slots, first, end, first_row, end_row }: Bounds, variant: Variant) {
        let (block_head, variables) = self.clif.enter(&[first]);
        let element = variables[0];
        self.pointers = self.row_starts(slots, first_row);
        self.advance(element);

        // Only the arguments move from row to row. The results lie in one.
        let is_argument = |&slot: &SlotId| self.lanes.slots[slot].role != Role::Result;
        let arguments: Vec<_> = self.lanes.slots.keys().filter(is_argument).collect();
        let position: Vec<_> =
            [first_row].into_iter().chain(arguments.iter().map(|&slot| self.pointers[slot])).collect();
        let mut totals = self.totals(|accumulator| accumulator.start);
        let afresh = with_totals(&position, &totals);
        let (row_head, carried) = self.clif.new_block_like(&afresh);
        let is_row_0 = self.clif.cursor.ins().icmp_imm_u(IntCC::Equal, first_row, 0);
        self.clif.branch(is_row_0, row_head, &afresh);
        self.phase(|phase| phase == Phase::Resume, &[]);
        let resumed = self.totals(|accumulator| accumulator.resumed.unwrap_or(accumulator.start));
        self.clif.go_to(row_head, &with_totals(&position, &resumed));

        let mut position = carried[..position.len()].to_vec();
        arguments.iter().zip(&position[1..]).for_each(|(&slot, &pointer)| self.pointers[slot] = pointer);
        rebind(&mut totals, &carried[position.len()..]);
        self.place = [first_row, element];
        self.phase(|phase| phase == Phase::Row, &[]);
        self.compute_block(&mut totals);
        self.test_masks();
        self.prefetch(&totals, variant);
        self.next_row(slots, &arguments, &mut position[1..]);
        self.clif.repeat(row_head, with_totals(&position, &totals), 1, end_row);

        self.phase(|phase| matches!(phase, Phase::Finish(_)), &totals);
        self.store(self.schedule.block);
        self.clif.repeat(block_head, variables, self.schedule.block, end);
    }

    /// Row by row, with one element in each, and with the state in registers.
    fn recurrence(&mut self, Bounds { slots, first, first_row, end_row, .. }: Bounds) {
        let lanes = self.lanes;
        self.pointers = self.row_starts(slots, first_row);
        // The state's own slots come first, and are read only here.
        let start = |(slot, (_, lane))| {
            let loaded = self.forms.broadcast(&mut self.clif, (self.pointers[slot], 0), lane);
            self.clif.view(loaded, lane)
        };
        let mut state = [lanes.slots.keys().zip(lanes.stored()).map(start).collect::<Registers>()];
        let moving: Vec<_> = lanes.slots.keys().skip(lanes.stores.len()).collect();
        let position: Vec<_> = [first_row].into_iter().chain(moving.iter().map(|&slot| self.pointers[slot])).collect();
        let strides: Vec<_> =
            moving.iter().map(|&slot| self.field(slots, slot, offset_of!(Slot, row_stride))).collect();

        let (head, carried) = self.clif.enter(&with_totals(&position, &state));
        let mut position = carried[..position.len()].to_vec();
        moving.iter().zip(&position[1..]).for_each(|(&slot, &pointer)| self.pointers[slot] = pointer);
        self.state = carried[position.len()..].into();
        self.place = [position[0], first];
        self.phase(|phase| phase == Phase::Row, &[]);
        self.test_masks();
        self.store(1);
        for (field, &(_, value)) in state[0].iter_mut().zip(&lanes.stores) {
            let next = self.all(value, 1)[0];
            *field = self.clif.view(next, lanes.steps[value].lane);
        }
        for (pointer, stride) in position[1..].iter_mut().zip(strides) {
            *pointer = self.clif.cursor.ins().iadd(*pointer, stride);
        }
        self.clif.repeat(head, with_totals(&position, &state), 1, end_row);
    }

    /// Moves the pointers of some slots on by a row.
    fn next_row(&mut self, slots: Value, moving: &[SlotId], pointers: &mut [Value]) {
        for (&slot, pointer) in moving.iter().zip(pointers) {
            let stride = self.field(slots, slot, offset_of!(Slot, row_stride));
            *pointer = self.clif.cursor.ins().iadd(*pointer, stride);
        }
    }

    fn returns(&mut self, end: Value) {
        let done = self.clif.cursor.ins().iconst(types::I64, ALL_DONE as i64);
        self.clif.cursor.ins().return_(&[done]);
        for &(block, [row, element]) in &self.exits {
            self.clif.cursor.insert_block(block);
            self.clif.mark_as_cold();
            let before = self.clif.cursor.ins().imul(row, end);
            let place = self.clif.cursor.ins().iadd(before, element);
            self.clif.cursor.ins().return_(&[place]);
        }
    }

    fn field(&mut self, slots: Value, slot: SlotId, offset: usize) -> Value {
        let slot = slot.as_u32() as usize;
        self.clif.cursor.ins().load(types::I64, memory(), slots, (slot * size_of::<Slot>() + offset) as i32)
    }

    fn row_starts(&mut self, slots: Value, row: Value) -> PrimaryMap<SlotId, Value> {
        self.lanes.slots.keys().map(|slot| self.row_start(slots, slot, row)).collect()
    }

    fn row_start(&mut self, slots: Value, slot: SlotId, row: Value) -> Value {
        let [pointer, stride] =
            [offset_of!(Slot, pointer), offset_of!(Slot, row_stride)].map(|offset| self.field(slots, slot, offset));
        let offset = self.clif.cursor.ins().imul(stride, row);
        self.clif.cursor.ins().iadd(pointer, offset)
    }

    /// Moves the pointers from the start of a row to one of its elements.
    fn advance(&mut self, element: Value) {
        let sizes = self.lanes.slots.values().map(|ty| ty.column_stride());
        for (pointer, size) in self.pointers.values_mut().zip(sizes).filter(|&(_, size)| size > 0) {
            let offset =
                if size == 1 { element } else { self.clif.cursor.ins().ishl_imm_u(element, i64::from(size.ilog2())) };
            *pointer = self.clif.cursor.ins().iadd(*pointer, offset);
        }
    }

    /// The registers of each accumulator, filled with the value that `first` picks.
    fn totals(&mut self, first: impl Fn(&Carried) -> lower::Value) -> Vec<Registers> {
        let lanes = self.lanes;
        let registers = |accumulator: &Carried| {
            let lane = lanes.steps[accumulator.start].lane;
            let registers = self.all(first(accumulator), self.schedule.registers(lane, lanes.fold_lanes));
            registers.into_iter().map(|register| self.clif.cast(register, vector_type(lane))).collect()
        };
        lanes.accumulators.iter().map(registers).collect()
    }

    /// Emits the steps of a phase, and its inner loops, with `carried` standing for the accumulators.
    fn phase(&mut self, is_due: impl Fn(Phase) -> bool, carried: &[Registers]) {
        let (lanes, schedule) = (self.lanes, self.schedule);
        let mut straight = Vec::new();
        for (value, step) in lanes.steps.iter().filter(|&(value, step)| schedule.needed[value] && is_due(step.phase)) {
            if let Prim::LastState(index, 0) = step.prim {
                self.emit(&std::mem::take(&mut straight), carried);
                self.iterate(index);
            }
            straight.extend(schedule.inner_loop_of[value].is_none().then_some(value));
        }
        self.emit(&straight, carried);
    }

    /// Computes one block, a group at a time.
    fn compute_block(&mut self, totals: &mut [Registers]) {
        for position in (0..self.schedule.block).step_by(self.schedule.group) {
            self.position = position;
            self.phase(|phase| phase == Phase::Block, totals);
            self.accumulate(totals);
            if totals.is_empty() && self.schedule.group < self.schedule.block {
                self.store(self.schedule.group);
            }
        }
        self.position = 0;
    }

    /// Leaves if a lane is hard. Only then does it raise any alarms, since what follows from a hard lane is garbage.
    fn test_masks(&mut self) {
        self.leave_if_hard();
        for (index, mask) in std::mem::take(&mut self.alarms).into_iter().enumerate() {
            let Some(any) = mask.map(|mask| self.any(mask)) else { continue };
            let which = self.clif.cursor.ins().uextend(types::I64, any);
            let address = self.clif.cursor.ins().iadd(self.context, which);
            self.clif.cursor.ins().store(memory(), any, address, Context::offset_of_alarm(index));
        }
    }

    fn prefetch(&mut self, totals: &[Registers], variant: Variant) {
        for (slot, offset) in prefetch::lines(self.lanes, self.schedule.block, variant) {
            // The carrier needs an operand, and one that is in a register anyway costs nothing.
            let busy = totals.first().map_or_else(|| self.all(self.lanes.stores[0].1, 1)[0], |total| total[0]);
            self.forms.prefetch(&mut self.clif, (self.pointers[slot], offset), busy);
        }
    }

    /// Moves the current group's part of each accumulator on.
    fn accumulate(&mut self, totals: &mut [Registers]) {
        for (accumulator, total) in self.lanes.accumulators.iter().zip(totals) {
            let lane = self.lanes.steps[accumulator.start].lane;
            let nexts = self.all(accumulator.next, self.schedule.registers(lane, self.schedule.group));
            let part = &mut total[self.position * lane.size() / self.schedule.width.bytes()..];
            part.iter_mut().zip(nexts).for_each(|(total, next)| *total = self.clif.cast(next, vector_type(lane)));
        }
    }

    /// Stores `count` elements of each result. All are in registers first, since a result may lie where an argument does.
    fn store(&mut self, count: usize) {
        let lanes = self.lanes;
        let width = self.schedule.width.bytes();
        let bytes = |value: lower::Value| count * lanes.steps[value].lane.size();
        let results: Vec<_> =
            lanes.stores.iter().map(|&(_, value)| self.all(value, bytes(value).div_ceil(width))).collect();
        for (&(slot, value), registers) in lanes.stores.iter().zip(results) {
            let forms = if lanes.slots[slot].size == 1 { self.byte_forms } else { self.forms };
            let first = (self.position * lanes.steps[value].lane.size()) as i32;
            for (offset, register) in (first..).step_by(width).zip(registers) {
                forms.store(&mut self.clif, (self.pointers[slot], offset), register, bytes(value).min(width));
            }
        }
    }
}

/// A loop's variables: some integers, then every register of the totals.
fn with_totals(integers: &[Value], totals: &[Registers]) -> Vec<Value> {
    integers.iter().chain(totals.iter().flatten()).copied().collect()
}

fn rebind(totals: &mut [Registers], variables: &[Value]) {
    totals.iter_mut().flatten().zip(variables).for_each(|(total, &variable)| *total = variable);
}
