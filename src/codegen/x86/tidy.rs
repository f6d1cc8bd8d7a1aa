//! Drops instructions whose results nothing needs, and merges a load into the one instruction that uses it.
//!
//! Cranelift never merges a constant or a spill, and is kept from merging an array.

use iced_x86::{Instruction, InstructionInfoFactory, Mnemonic, OpKind, Register};

use super::blocks::{Block, Effects, liveness};
use super::operands::{for_width, has_memory, vector_operand};
use super::twins::LOAD;
use crate::codegen::Width;

pub(super) fn tidy(blocks: &mut [Block], width: Width) {
    let facts = liveness(blocks);
    let mut factory = InstructionInfoFactory::new();
    for (block, facts) in blocks.iter_mut().zip(facts) {
        let mut kept = Vec::<Instruction>::with_capacity(block.instructions.len());
        for (&instruction, (effects, live)) in block.instructions.iter().zip(facts) {
            if effects.is_dead(live) {
                continue;
            }
            let is_last_use = |load: &&Instruction| {
                let loaded = load.op0_register();
                load.code() == for_width(LOAD, width)
                    && has_memory(load)
                    && (effects.writes.has(loaded) || !live.has(loaded))
            };
            let merged = kept.last().filter(is_last_use).and_then(|load| merged(load, instruction, &mut factory));
            kept.truncate(kept.len() - usize::from(merged.is_some()));
            kept.push(merged.unwrap_or(instruction));
        }
        block.instructions = kept;
    }
}

/// The user with the load as its third operand, which every instruction that has a whole vector there may take from memory.
fn merged(load: &Instruction, mut user: Instruction, factory: &mut InstructionInfoFactory) -> Option<Instruction> {
    let loaded = load.op0_register();
    if has_memory(&user) {
        return None;
    }
    if commutes(user.mnemonic()) && user.op1_register() == loaded {
        user.set_op1_register(user.op2_register());
        user.set_op2_register(loaded);
    }
    if vector_operand(&user, 2) != Some(loaded) {
        return None;
    }
    user.set_op2_kind(OpKind::Memory);
    user.set_op2_register(Register::None);
    user.set_memory_base(load.memory_base());
    user.set_memory_index(load.memory_index());
    user.set_memory_index_scale(load.memory_index_scale());
    user.set_memory_displacement64(load.memory_displacement64());
    user.set_memory_displ_size(load.memory_displ_size());
    (!Effects::of(&user, factory).reads.has(loaded)).then_some(user)
}

/// Whether the second and third operands may change places.
fn commutes(mnemonic: Mnemonic) -> bool {
    use Mnemonic::*;
    matches!(
        mnemonic,
        Vaddps
            | Vaddpd
            | Vmulps
            | Vmulpd
            | Vandps
            | Vandpd
            | Vorps
            | Vorpd
            | Vxorps
            | Vxorpd
            | Vpand
            | Vpor
            | Vpxor
            | Vpandd
            | Vpord
            | Vpxord
            | Vpaddb
            | Vpaddw
            | Vpaddd
            | Vpaddq
            | Vpmullw
            | Vpmulld
            | Vfmadd231ps
            | Vfmadd231pd
    )
}
