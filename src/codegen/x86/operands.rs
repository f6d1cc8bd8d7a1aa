//! Small questions about instructions and their registers.

use iced_x86::{Code, Instruction, OpKind, Register};

use crate::codegen::Width;

/// An instruction's form at 256 bits, and at 512.
pub(super) type ByWidth = [Code; 2];

pub(super) fn for_width(codes: ByWidth, width: Width) -> Code {
    codes[usize::from(width == Width::Bits512)]
}

pub(super) fn has_memory(instruction: &Instruction) -> bool {
    instruction.op_kinds().any(|kind| kind == OpKind::Memory)
}

/// The vector register of this number and size in bytes.
pub(super) fn vector(number: usize, bytes: usize) -> Register {
    let first = match bytes {
        64 => Register::ZMM0,
        32 => Register::YMM0,
        _ => Register::XMM0,
    };
    first + number as u32
}

/// The register of an operand, if it is a vector register.
pub(super) fn vector_operand(instruction: &Instruction, operand: u32) -> Option<Register> {
    let is_register = operand < instruction.op_count() && instruction.op_kind(operand) == OpKind::Register;
    is_register.then(|| instruction.op_register(operand)).filter(|register| register.is_vector_register())
}

/// An instruction on registers alone.
pub(super) fn on_registers(code: Code, registers: &[Register]) -> Instruction {
    let mut instruction = Instruction::default();
    instruction.set_code(code);
    (0..).zip(registers).for_each(|(operand, &register)| instruction.set_op_register(operand, register));
    instruction
}

/// The destination and the source of a plain copy of a whole 512-bit register.
pub(super) fn as_copy(instruction: &Instruction) -> Option<(Register, Register)> {
    let is_move = matches!(instruction.code(), Code::EVEX_Vmovups_zmm_k1z_zmmm512 | Code::EVEX_Vmovups_zmmm512_k1z_zmm);
    vector_operand(instruction, 0).zip(vector_operand(instruction, 1)).filter(|_| is_move && !instruction.has_op_mask())
}
