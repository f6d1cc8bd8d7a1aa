//! The instructions that the widening pass knows.

use iced_x86::{Code, Instruction, Mnemonic, OpKind, Register};

use super::substitute::Carrier;

pub(super) fn has_memory(instruction: &Instruction) -> bool {
    instruction.op_kinds().any(|kind| kind == OpKind::Memory)
}

/// The 256-bit form of a vector instruction that treats every lane alike, if this is one.
pub(super) fn twin(instruction: &Instruction) -> Option<Code> {
    use Mnemonic::*;
    let stores = instruction.op0_kind() == OpKind::Memory;
    match instruction.mnemonic() {
        // Cranelift moves and spills registers in the old encoding, which has no 256-bit form.
        Movdqa | Movdqu | Movaps | Movups | Movapd | Movupd | Vmovdqa | Vmovdqu | Vmovaps | Vmovups | Vmovapd
        | Vmovupd => Some(if stores { Code::VEX_Vmovups_ymmm256_ymm } else { Code::VEX_Vmovups_ymm_ymmm256 }),
        // A count in a register is read from its low lane alone, and that operand doesn't widen.
        Vpsllw | Vpslld | Vpsllq | Vpsrlw | Vpsrld | Vpsrlq | Vpsraw | Vpsrad
            if instruction.op2_kind() != OpKind::Immediate8 =>
        {
            None
        }
        Vpsllw | Vpslld | Vpsllq | Vpsrlw | Vpsrld | Vpsrlq | Vpsraw | Vpsrad | Vaddps | Vaddpd | Vsubps | Vsubpd
        | Vmulps | Vmulpd | Vdivps | Vdivpd | Vsqrtps | Vsqrtpd | Vminps | Vminpd | Vmaxps | Vmaxpd | Vroundps
        | Vroundpd | Vcmpps | Vcmppd | Vandps | Vandpd | Vandnps | Vandnpd | Vorps | Vorpd | Vxorps | Vxorpd
        | Vpand | Vpandn | Vpor | Vpxor | Vblendvps | Vblendvpd | Vpblendvb | Vpaddb | Vpaddw | Vpaddd | Vpaddq
        | Vpsubb | Vpsubw | Vpsubd | Vpsubq | Vpmullw | Vpmulld | Vpcmpeqb | Vpcmpeqw | Vpcmpeqd | Vpcmpeqq
        | Vpcmpgtb | Vpcmpgtw | Vpcmpgtd | Vpcmpgtq | Vpminsb | Vpminsw | Vpminsd | Vpminub | Vpminuw | Vpminud
        | Vpmaxsb | Vpmaxsw | Vpmaxsd | Vpmaxub | Vpmaxuw | Vpmaxud | Vcvtdq2ps | Vcvttps2dq | Vptest => {
            // iced lists each 256-bit form right after its 128-bit one. The encoder refuses any other operands.
            Code::try_from(instruction.code() as usize + 1)
                .ok()
                .filter(|twin| twin.mnemonic() == instruction.mnemonic())
        }
        _ => None,
    }
}

/// Whether this is an instruction of the loops' own counting and addressing, which stays as it is.
pub(super) fn is_scalar(instruction: &Instruction) -> bool {
    use Mnemonic::*;
    let moves_stack = instruction.op0_register() == Register::RSP;
    match instruction.mnemonic() {
        Add | Sub if moves_stack => instruction.op1_kind() != OpKind::Register && !has_memory(instruction),
        Mov if moves_stack => instruction.op1_register() == Register::RBP,
        Push | Pop => instruction.op0_register() == Register::RBP,
        // Doubling an offset into the frame is right only where it is at once loaded from or stored to.
        Lea => instruction.memory_base() != Register::RSP,
        Mov | Movzx | Add | Imul | Shl | Xor | Cmp | Test | Setne | Ret => instruction.memory_base() != Register::RBP,
        _ => instruction.op0_kind() == OpKind::NearBranch64 && instruction.mnemonic() != Call,
    }
}

/// Whether this is the instruction that Cranelift makes of such a carrier, and not a move or a spill beside it.
pub(super) fn is_carrier(instruction: &Instruction, carrier: Carrier) -> bool {
    let in_array = has_memory(instruction) && ![Register::RSP, Register::RIP].contains(&instruction.memory_base());
    match (carrier, instruction.mnemonic()) {
        (Carrier::Load | Carrier::Store, Mnemonic::Vmovdqu | Mnemonic::Vmovups | Mnemonic::Vmovupd) => {
            in_array && (instruction.op0_kind() == OpKind::Memory) == (carrier == Carrier::Store)
        }
        (Carrier::Unary, Mnemonic::Vpabsd)
        | (Carrier::Binary, Mnemonic::Vpsubd)
        | (Carrier::Ternary, Mnemonic::Vfmadd213ps | Mnemonic::Vfmadd213pd) => !has_memory(instruction),
        _ => false,
    }
}
