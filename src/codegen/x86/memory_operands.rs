//! Merges a load into the instruction after it, where nothing else reads the loaded register.
//!
//! Cranelift never does so for constants or spills, and is kept from it for arrays.

use iced_x86::{Code, Instruction, Mnemonic, OpKind, Register};

use super::twins::has_memory;

pub(super) fn merge_loads(instructions: &mut Vec<Instruction>) {
    let targets: Vec<_> =
        instructions.iter().map(Instruction::near_branch_target).filter(|&target| target != 0).collect();
    let mut kept = 0;
    let mut position = 0;
    while position < instructions.len() {
        let merged = merged(&instructions[position..]).filter(|_| !targets.contains(&instructions[position + 1].ip()));
        instructions[kept] = merged.unwrap_or(instructions[position]);
        (kept, position) = (kept + 1, position + 1 + usize::from(merged.is_some()));
    }
    instructions.truncate(kept);
}

fn merged(instructions: &[Instruction]) -> Option<Instruction> {
    let [load, user, rest @ ..] = instructions else { return None };
    if load.code() != Code::VEX_Vmovups_ymm_ymmm256 || !has_memory(load) || has_memory(user) {
        return None;
    }
    let (loaded, mut user) = (load.op0_register(), *user);
    if commutes(user.mnemonic())? && user.op1_register() == loaded {
        user.set_op1_register(user.op2_register());
        user.set_op2_register(loaded);
    }
    if user.op2_register() != loaded
        || reads(&user, loaded) > 1
        || user.op0_register() != loaded && !is_dead(loaded, rest)
    {
        return None;
    }
    user.set_op2_kind(OpKind::Memory);
    user.set_op2_register(Register::None);
    user.set_memory_base(load.memory_base());
    user.set_memory_index(load.memory_index());
    user.set_memory_index_scale(load.memory_index_scale());
    user.set_memory_displacement64(load.memory_displacement64());
    user.set_memory_displ_size(load.memory_displ_size());
    user.set_ip(load.ip());
    Some(user)
}

/// For an instruction whose third operand may be 32 bytes of memory, whether the second can take its place.
fn commutes(mnemonic: Mnemonic) -> Option<bool> {
    use Mnemonic::*;
    match mnemonic {
        Vaddps | Vaddpd | Vmulps | Vmulpd | Vandps | Vandpd | Vorps | Vorpd | Vxorps | Vxorpd | Vpand | Vpor
        | Vpxor | Vpaddb | Vpaddw | Vpaddd | Vpaddq | Vpmullw | Vpmulld | Vfmadd231ps | Vfmadd231pd => Some(true),
        Vsubps | Vsubpd | Vdivps | Vdivpd | Vminps | Vminpd | Vmaxps | Vmaxpd | Vcmpps | Vcmppd | Vpsubb | Vpsubw
        | Vpsubd | Vpsubq | Vfmadd213ps | Vfmadd213pd => Some(false),
        _ => None,
    }
}

/// Whether the first operand is read. Any instruction that isn't known to only write it counts as reading it.
fn reads_first(instruction: &Instruction) -> bool {
    use Mnemonic::*;
    match instruction.mnemonic() {
        Vfmadd231ps | Vfmadd231pd | Vfmadd213ps | Vfmadd213pd => true,
        Vmovups | Vpslld | Vpsllq | Vpsrld | Vpsrlq | Vblendvps | Vblendvpd => false,
        mnemonic => commutes(mnemonic).is_none(),
    }
}

fn reads(instruction: &Instruction, register: Register) -> usize {
    let narrow = Register::XMM0 + (register as u32 - Register::YMM0 as u32);
    let operands = u32::from(!reads_first(instruction))..instruction.op_count();
    operands.filter(|&operand| [register, narrow].contains(&instruction.op_register(operand))).count()
}

/// Whether the register is overwritten before it is read, soon and before any branch.
fn is_dead(register: Register, following: &[Instruction]) -> bool {
    let straight = following.iter().take(64).take_while(|instruction| instruction.near_branch_target() == 0);
    let first_mention = straight.into_iter().find(|next| reads(next, register) > 0 || next.op0_register() == register);
    first_mention.is_some_and(|next| reads(next, register) == 0)
}
