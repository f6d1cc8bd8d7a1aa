//! Code as basic blocks, and which vector and mask registers are live in it.
//!
//! What an instruction reads and writes is iced's knowledge, so no list here can forget an operand.

use iced_x86::{FlowControl, Instruction, InstructionInfoFactory, InstructionInfoOptions, OpAccess, OpKind, Register};

/// Instructions that are entered only at the top, and left only at the bottom.
pub(super) struct Block {
    /// The address that it had in Cranelift's code, by which branches name it.
    pub label: u64,
    pub instructions: Vec<Instruction>,
}

/// A set of vector and mask registers. A part of a register stands for all of it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct RegisterSet(u64);

impl RegisterSet {
    fn bit(register: Register) -> u64 {
        match register {
            _ if register.is_vector_register() => 1 << register.number(),
            _ if register.is_k() => 1 << (32 + register.number()),
            _ => 0,
        }
    }

    pub fn has(self, register: Register) -> bool {
        self.0 & Self::bit(register) != 0
    }
}

/// What one instruction does to those registers.
#[derive(Clone, Copy)]
pub(super) struct Effects {
    pub reads: RegisterSet,
    pub writes: RegisterSet,
    /// Whether it does nothing but write them.
    is_pure: bool,
}

impl Effects {
    pub fn of(instruction: &Instruction, factory: &mut InstructionInfoFactory) -> Self {
        let (mut reads, mut writes) = (0, 0);
        for used in factory.info_options(instruction, InstructionInfoOptions::NO_MEMORY_USAGE).used_registers() {
            let bit = RegisterSet::bit(used.register());
            match used.access() {
                OpAccess::Write => writes |= bit,
                OpAccess::Read | OpAccess::CondRead => reads |= bit,
                // A write that may not happen lets the old value through.
                OpAccess::ReadWrite | OpAccess::ReadCondWrite | OpAccess::CondWrite => {
                    (reads, writes) = (reads | bit, writes | bit)
                }
                OpAccess::None | OpAccess::NoMemAccess => {}
            }
        }
        let is_pure = writes != 0 && instruction.op0_kind() == OpKind::Register && instruction.rflags_modified() == 0;
        Self { reads: RegisterSet(reads), writes: RegisterSet(writes), is_pure }
    }

    /// Whether the instruction can go, if only `live` is needed after it.
    pub fn is_dead(self, live: RegisterSet) -> bool {
        self.is_pure && self.writes.0 & live.0 == 0
    }

    /// What is needed before it. One that is dead needs nothing, so a whole chain dies at once.
    fn live_before(self, live: RegisterSet) -> RegisterSet {
        if self.is_dead(live) { live } else { RegisterSet(live.0 & !self.writes.0 | self.reads.0) }
    }
}

/// For each instruction of each block, its effects and the registers that are needed after it.
pub(super) fn liveness(blocks: &[Block]) -> Vec<Vec<(Effects, RegisterSet)>> {
    let mut factory = InstructionInfoFactory::new();
    let mut describe = |instruction| (Effects::of(instruction, &mut factory), RegisterSet::default());
    let mut facts: Vec<Vec<_>> =
        blocks.iter().map(|block| block.instructions.iter().map(&mut describe).collect()).collect();
    let mut live_in = vec![RegisterSet::default(); blocks.len()];
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for index in (0..blocks.len()).rev() {
            let mut live = RegisterSet(successors(blocks, index).fold(0, |live, next| live | live_in[next].0));
            for (effects, after) in facts[index].iter_mut().rev() {
                *after = live;
                live = effects.live_before(live);
            }
            has_grown |= std::mem::replace(&mut live_in[index], live) != live;
        }
    }
    facts
}

fn successors(blocks: &[Block], index: usize) -> impl Iterator<Item = usize> {
    let last = blocks[index].instructions.last();
    let flow = last.map_or(FlowControl::Next, Instruction::flow_control);
    let falls_through = !matches!(flow, FlowControl::UnconditionalBranch | FlowControl::Return);
    let target = last.and_then(branch_target).and_then(|label| blocks.iter().position(|block| block.label == label));
    target.into_iter().chain((falls_through && index + 1 < blocks.len()).then_some(index + 1))
}

pub(super) fn branch_target(instruction: &Instruction) -> Option<u64> {
    (instruction.op0_kind() == OpKind::NearBranch64).then(|| instruction.near_branch_target())
}
