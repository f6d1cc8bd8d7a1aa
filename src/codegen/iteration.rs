//! The loop of an `iterate`, which runs inside a block with its state in registers.
//!
//! ```text
//! start ─► test each lane ─► any live? ─► step, and keep the old state of lanes that are done ─► steps left?
//!               ▲                │ no                                                             │ yes │ no
//!               └────────────────┼────────────────────────────────────────────────────────────────┘     │
//!                                └─► go on with the block ◄─────────────────────────────────────────────┘
//! ```

use std::mem::offset_of;

use cranelift::codegen::cursor::Cursor;
use cranelift::codegen::ir::{AbiParam, InstBuilder, Signature, StackSlotData, StackSlotKind, Value, types};

use super::CANCELLED;
use super::clif::{Clif, memory};
use super::convention::Context;
use super::registers::Emitter;
use crate::lower::{self, InnerLoop, Lane, Prim, StateField};

impl Emitter<'_> {
    /// Emits one of the inner loops. Every step that it reads from outside has been emitted.
    pub(super) fn iterate(&mut self, index: usize) {
        let (lanes, schedule) = (self.lanes, self.schedule);
        let own = &lanes.inner_loops[index];
        let is_inside = |value: lower::Value| schedule.inner_loop_of[value] == Some(index);
        let steps: Vec<_> = lanes.steps.keys().filter(|&value| is_inside(value) && schedule.needed[value]).collect();
        let (test, step) = steps.split_at(steps.partition_point(|&value| value <= own.end_of_test));

        // What is fetched at its first use must be there whichever way the loop is left.
        let read = steps.iter().flat_map(|&value| lanes.steps[value].args.iter().copied());
        for value in read.chain(own.roots()).filter(|&value| !is_inside(value) && lanes.is_fetched(value)) {
            if !matches!(lanes.steps[value].prim, Prim::Const(_)) {
                self.all(value, self.count_of(value));
            }
        }
        self.leave_if_hard();

        let count = self.steps_of(own);
        let starts = self.state_registers(own, |field| field.start);
        let (end, finals) = self.clif.new_block_like(&starts);
        self.clif.branch_unless(count, end, &starts);
        let (head, variables) = self.clif.enter(&[&[count], &starts[..]].concat());
        let (left, state) = (variables[0], &variables[1..]);
        self.bind(own, |field| field.state, state);

        self.emit(test, &[]);
        self.leave_if_hard();
        if !matches!(lanes.steps[own.is_live].prim, Prim::Const(bits) if bits != 0) {
            let any_live = self.any_lane(own.is_live);
            self.clif.branch_unless(any_live, end, state);
        }
        self.emit(step, &[]);
        self.leave_if_hard();
        let next = self.state_registers(own, |field| field.next);
        let next = self.burn_fuel(&next);
        let left = self.clif.cursor.ins().iadd_imm_s(left, -1);
        self.clif.branch(left, head, &[&[left], &next[..]].concat());
        self.clif.go_to(end, &next);
        self.bind(own, |field| field.last, &finals);
    }

    /// The most steps, as an integer register.
    fn steps_of(&mut self, own: &InnerLoop) -> Value {
        match self.lanes.steps[own.steps].prim {
            Prim::Const(bits) => self.clif.cursor.ins().iconst(types::I64, bits as i64),
            Prim::Load(slot) => self.clif.cursor.ins().load(types::I64, memory(), self.pointers[slot], 0),
            prim => unreachable!("a count of steps is plain, and no {prim:?}"),
        }
    }

    /// The registers of the value that `pick` gives for each field, in one list.
    fn state_registers(&mut self, own: &InnerLoop, pick: fn(&StateField) -> lower::Value) -> Vec<Value> {
        let mut registers = Vec::new();
        for field in &own.fields {
            let all = self.all(pick(field), self.count_of(field.state));
            registers.extend(all.into_iter().map(|one| self.clif.view(one, self.lanes.steps[field.state].lane)));
        }
        registers
    }

    /// Has such a list stand for the value that `pick` gives for each field.
    fn bind(&mut self, own: &InnerLoop, pick: fn(&StateField) -> lower::Value, registers: &[Value]) {
        let mut registers = registers.iter().copied();
        for field in &own.fields {
            self.values[pick(field)] = registers.by_ref().take(self.count_of(field.state)).collect();
        }
    }

    fn any_lane(&mut self, mask: lower::Value) -> Value {
        let registers = self.all(mask, self.count_of(mask));
        let union = registers[1..].iter().fold(registers[0], |union, &register| self.clif.or(union, register));
        let union = self.clif.view(union, Lane::int(self.lanes.steps[mask].lane.size()));
        let union = self.without_spare_lanes(&self.lanes.steps[mask], union);
        self.any(union)
    }

    /// Counts a round. After so many it asks the caller whether to go on, and if not it returns at once.
    ///
    /// It gives the registers of the `state` back. If those lived across the call, Cranelift would store and load them in
    /// every round, so they are put away just for the call.
    fn burn_fuel(&mut self, state: &[Value]) -> Vec<Value> {
        let (clif, context) = (&mut self.clif, self.context);
        let [fuel_offset, poll_offset] = [offset_of!(Context, fuel), offset_of!(Context, poll)].map(|at| at as i32);
        let fuel = clif.cursor.ins().load(types::I64, memory(), context, fuel_offset);
        let fuel = clif.cursor.ins().iadd_imm_s(fuel, -1);
        clif.cursor.ins().store(memory(), fuel, context, fuel_offset);
        let (onward, kept) = clif.new_block_like(state);
        clif.branch(fuel, onward, state);
        clif.mark_as_cold();
        let room = StackSlotData::new(StackSlotKind::ExplicitSlot, 16 * state.len() as u32, 4);
        let room = clif.cursor.func.create_sized_stack_slot(room);
        let address =
            |clif: &mut Clif<'_>, index: usize| clif.cursor.ins().stack_addr(types::I64, room, 16 * index as i32);
        for (index, &register) in state.iter().enumerate() {
            let address = address(clif, index);
            clif.cursor.ins().store(memory(), register, address, 0);
        }

        let mut signature = Signature::new(clif.cursor.func.signature.call_conv);
        signature.params = vec![AbiParam::new(types::I64)];
        signature.returns = vec![AbiParam::new(types::I64)];
        let signature = clif.cursor.func.import_signature(signature);
        let poll = clif.cursor.ins().load(types::I64, memory(), context, poll_offset);
        let call = clif.cursor.ins().call_indirect(signature, poll, &[context]);
        let must_stop = clif.cursor.func.dfg.first_result(call);
        let restore = |(index, &register)| {
            let ty = clif.type_of(register);
            let address = address(clif, index);
            clif.cursor.ins().load(ty, memory(), address, 0)
        };
        let restored: Vec<_> = state.iter().enumerate().map(restore).collect();
        clif.branch_unless(must_stop, onward, &restored);
        clif.mark_as_cold();
        let cancelled = clif.cursor.ins().iconst(types::I64, CANCELLED as i64);
        clif.cursor.ins().return_(&[cancelled]);
        clif.cursor.insert_block(onward);
        kept
    }
}
