//! The kernel's two loops, over rows and over blocks, and so its calling convention:
//!
//! ```text
//! fn(slots: *const Slot, first: usize, end: usize, first_row: usize, end_row: usize, helper) -> usize
//! ```
//!
//! It runs the elements `first..end` of each row in `first_row..end_row`. Neither range may be empty, and the first
//! must be whole blocks. It returns [`ALL_DONE`], or `row * end + element` for the start of a block that holds a hard
//! argument, of which it has stored nothing. A fold stores nothing of that row, and reports its start.

use cranelift::codegen::cursor::{Cursor, FuncCursor};
use cranelift::codegen::ir::condcodes::IntCC;
use cranelift::codegen::ir::{
    AbiParam, Block, BlockArg, Function, InstBuilder, Signature, Type, UserFuncName, Value, types,
};

use super::Target;
use super::carriers::Carriers;
use super::clif::{Clif, Forms, memory, vector_type};
use super::portable::Portable;
use super::registers::{Emitter, Registers};
use super::schedule::Schedule;
use super::widen::Substitute;
use crate::lower::{Lanes, Phase, Prim};

pub(crate) const ALL_DONE: usize = usize::MAX;

/// Where an operand's rows lie. Within a row its elements are contiguous, or if it is uniform there is one.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Slot {
    pub pointer: *mut u8,
    pub row_stride: isize,
}

pub(super) fn build(
    lanes: &Lanes,
    schedule: &Schedule,
    target: &Target,
    streaming: bool,
) -> (Function, Vec<Substitute>) {
    let mut signature = Signature::new(target.isa.default_call_conv());
    signature.params = vec![AbiParam::new(types::I64); 6];
    signature.returns = vec![AbiParam::new(types::I64)];
    let mut function = Function::with_name_signature(UserFuncName::default(), signature);
    let mut clif = Clif { cursor: FuncCursor::new(&mut function), is_x86: target.is_x86(), substitutes: Vec::new() };
    let (entry, arguments) = clif.block([types::I64; 6]);
    clif.cursor.insert_block(entry);
    let forms: &dyn Forms = if schedule.width > 16 { &Carriers { streaming } } else { &Portable };
    let values = vec![Registers::new(); lanes.steps.len()];
    let mut emitter = Emitter {
        clif,
        forms,
        lanes,
        schedule,
        values,
        pointers: Vec::new(),
        position: 0,
        hard: None,
        helper: arguments[5],
    };
    emitter.rows(&arguments, streaming);
    let substitutes = emitter.clif.substitutes;
    (function, substitutes)
}

impl Clif<'_> {
    fn block(&mut self, parameters: impl IntoIterator<Item = Type>) -> (Block, Vec<Value>) {
        let block = self.cursor.func.dfg.make_block();
        (block, parameters.into_iter().map(|ty| self.cursor.func.dfg.append_block_param(block, ty)).collect())
    }

    /// Starts a loop whose variables begin as `starts`.
    fn enter(&mut self, starts: &[Value]) -> (Block, Vec<Value>) {
        let (head, variables) = self.block(starts.iter().map(|&start| self.type_of(start)).collect::<Vec<_>>());
        self.cursor.ins().jump(head, &block_args(starts));
        self.cursor.insert_block(head);
        (head, variables)
    }

    /// Goes to `target` if `condition` holds, and on in a new block if not.
    fn branch(&mut self, condition: Value, target: Block, arguments: &[Value]) {
        let (next, _) = self.block([]);
        self.cursor.ins().brif(condition, target, &block_args(arguments), next, &[]);
        self.cursor.insert_block(next);
    }

    /// Ends a loop, whose first variable counts up to `end`.
    fn repeat(&mut self, head: Block, mut variables: Vec<Value>, step: usize, end: Value) {
        variables[0] = self.cursor.ins().iadd_imm_u(variables[0], step as i64);
        let more = self.cursor.ins().icmp(IntCC::UnsignedLessThan, variables[0], end);
        self.branch(more, head, &variables);
    }
}

fn block_args(values: &[Value]) -> Vec<BlockArg> {
    values.iter().map(|&value| value.into()).collect()
}

impl Emitter<'_> {
    fn rows(&mut self, arguments: &[Value], streaming: bool) {
        let &[slots, first, end, first_row, end_row, ..] = arguments else { return };
        for &constant in &self.schedule.hoisted {
            self.all(constant, 1);
        }
        let (row_head, variables) = self.clif.enter(&[first_row]);
        let row = variables[0];
        let sizes = self.element_sizes();
        let starts: Vec<_> = (0..sizes.len() as i32).map(|slot| self.row_start(slots, slot, row)).collect();
        self.pointers.clone_from(&starts);
        self.phase(|phase| phase == Phase::Row, &[]);
        let mut exits = Vec::from_iter(self.leave_if_hard(first));

        let mut totals: Vec<_> =
            self.lanes.accumulators.iter().map(|accumulator| self.accumulator(accumulator.start)).collect();
        let carried: Vec<_> = [first].into_iter().chain(totals.iter().flatten().copied()).collect();
        let (block_head, mut carried) = self.clif.enter(&carried);
        let element = carried[0];
        totals.iter_mut().flatten().zip(&carried[1..]).for_each(|(total, &variable)| *total = variable);
        for (pointer, size) in self.pointers.iter_mut().zip(sizes) {
            let offset =
                if size == 1 { element } else { self.clif.cursor.ins().ishl_imm_u(element, i64::from(size.ilog2())) };
            *pointer = self.clif.cursor.ins().iadd(*pointer, offset);
        }
        for position in (0..self.schedule.block).step_by(self.schedule.group) {
            self.position = position;
            self.phase(|phase| phase == Phase::Block, &totals);
            self.accumulate(&mut totals);
        }
        self.position = 0;
        exits.extend(self.leave_if_hard(if totals.is_empty() { element } else { first }));
        if totals.is_empty() {
            self.store(self.schedule.block);
        }
        let busy = totals.first().map_or_else(|| self.all(self.lanes.stores[0].1, 1)[0], |total| total[0]);
        self.prefetch(busy, streaming);
        carried.splice(1.., totals.iter().flatten().copied());
        self.clif.repeat(block_head, carried, self.schedule.block, end);

        if !totals.is_empty() {
            self.pointers = starts;
            self.phase(|phase| matches!(phase, Phase::Finish(_)), &totals);
            exits.extend(self.leave_if_hard(first));
            self.store(1);
        }
        self.clif.repeat(row_head, variables, 1, end_row);
        let done = self.clif.cursor.ins().iconst(types::I64, ALL_DONE as i64);
        self.clif.cursor.ins().return_(&[done]);
        for (exit, element) in exits {
            self.clif.cursor.insert_block(exit);
            self.clif.cursor.func.layout.set_cold(exit);
            let before = self.clif.cursor.ins().imul(row, end);
            let place = self.clif.cursor.ins().iadd(before, element);
            self.clif.cursor.ins().return_(&[place]);
        }
    }

    /// The size of an element in each slot.
    fn element_sizes(&self) -> Vec<usize> {
        let steps = &self.lanes.steps;
        let loads = steps
            .iter()
            .filter_map(|step| if let Prim::Load(slot) = step.prim { Some((slot, step.lane)) } else { None });
        let mut sizes = Vec::new();
        for (slot, lane) in loads.chain(self.lanes.stores.iter().map(|&(slot, value)| (slot, steps[value].lane))) {
            sizes.resize(sizes.len().max(slot + 1), 1);
            sizes[slot] = lane.size();
        }
        sizes
    }

    fn row_start(&mut self, slots: Value, slot: i32, row: Value) -> Value {
        let field = |field| slot * size_of::<Slot>() as i32 + 8 * field;
        let [pointer, stride] =
            [0, 1].map(|index| self.clif.cursor.ins().load(types::I64, memory(), slots, field(index)));
        let offset = self.clif.cursor.ins().imul(stride, row);
        self.clif.cursor.ins().iadd(pointer, offset)
    }

    /// Branches to a new block, which is to report `element`.
    fn leave_if_hard(&mut self, element: Value) -> Option<(Block, Value)> {
        let hard = self.hard.take()?;
        let hard = self.clif.cast(hard, types::I32X4);
        let (any, (exit, _)) = (self.clif.cursor.ins().vany_true(hard), self.clif.block([]));
        self.clif.branch(any, exit, &[]);
        Some((exit, element))
    }

    /// Asks for the lines that each array will need soon, where the hardware's own prefetching falls behind: beside
    /// streaming stores, and in long bodies. A short body that waits for the cache only loses by it.
    fn prefetch(&mut self, any: Value, streaming: bool) {
        const STEPS_PER_ARRAY: usize = 6;
        const AHEAD: usize = 1024;
        const CACHE_LINE: usize = 64;
        let steps = &self.lanes.steps;
        let loads = steps.iter().filter_map(|step| {
            if let (Prim::Load(slot), Phase::Block) = (step.prim, step.phase) { Some((slot, step.lane)) } else { None }
        });
        let stores = self
            .lanes
            .stores
            .iter()
            .filter(|_| !streaming && self.lanes.accumulators.is_empty())
            .map(|&(slot, value)| (slot, steps[value].lane));
        let arrays: Vec<_> = loads.chain(stores).collect();
        if !streaming && steps.iter().filter(|step| step.phase == Phase::Block).count() < STEPS_PER_ARRAY * arrays.len()
        {
            return;
        }
        // An accumulator is both loaded and stored, and stays in the cache.
        for &(slot, lane) in
            arrays.iter().filter(|(slot, _)| arrays.iter().filter(|(other, _)| other == slot).count() == 1)
        {
            for offset in (AHEAD..AHEAD + self.schedule.block * lane.size()).step_by(CACHE_LINE) {
                self.forms.prefetch(&mut self.clif, (self.pointers[slot], offset as i32), any);
            }
        }
    }

    /// Moves the current group's part of each accumulator on.
    fn accumulate(&mut self, totals: &mut [Registers]) {
        for (accumulator, total) in self.lanes.accumulators.iter().zip(totals) {
            let lane = self.lanes.steps[accumulator.start].lane;
            let nexts = self.all(accumulator.next, self.schedule.registers(lane, self.schedule.group));
            let part = &mut total[self.position * lane.size() / self.schedule.width..];
            part.iter_mut().zip(nexts).for_each(|(total, next)| *total = self.clif.cast(next, vector_type(lane)));
        }
    }

    /// Stores `count` elements of each result. All are in registers first, since a result may lie where an argument does.
    fn store(&mut self, count: usize) {
        let (lanes, width) = (self.lanes, self.schedule.width);
        let bytes = |value: usize| count * lanes.steps[value].lane.size();
        let results: Vec<_> =
            lanes.stores.iter().map(|&(_, value)| self.all(value, bytes(value).div_ceil(width))).collect();
        for (&(slot, value), registers) in lanes.stores.iter().zip(results) {
            for (offset, register) in (0..).step_by(width).zip(registers) {
                self.forms.store(&mut self.clif, (self.pointers[slot], offset), register, bytes(value).min(width));
            }
        }
    }
}
