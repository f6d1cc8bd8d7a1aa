//! Turns Cranelift's 128-bit x86 code, built with doubled strides, into 256-bit code.
//!
//! The pass is sound by construction. An instruction passes only if it is on a list of those that are right when
//! doubled, or is a carrier that the emitter tagged with its substitute. Anything else refuses the whole loop.
//! Constants are doubled into a new pool, and the stack frame is doubled and aligned.

use iced_x86::{Code, Instruction, MemoryOperand, Mnemonic, OpKind, Register};

use super::decode::{decode, text};
use super::substitute::{Carrier, Substitute, Tagged};
use super::{assemble, memory_operands, twins};
use crate::codegen::Width;

/// Why a loop can't be widened.
pub(crate) type Refusal = String;

const PAGE: usize = 4096;

/// The bytes of the widened loop and where it starts in them, or why there is none.
pub(crate) fn widen(bytes: &[u8], tagged: &[Tagged], width: Width) -> Result<(Vec<u8>, usize), Refusal> {
    let (mut widened, mut pool) = (Vec::new(), Vec::<&[u8]>::new());
    let mut ranges = tagged.iter().peekable();
    // The tags that got their substitutes, which must be all of them, once each.
    let mut found = Vec::new();
    for mut instruction in decode(bytes, 0) {
        let address = instruction.ip();
        while ranges.next_if(|range| range.bytes.end as u64 <= address).is_some() {}
        let range = ranges.peek().filter(|range| range.bytes.contains(&(address as usize)));
        let mut push = |mut instruction: Instruction| {
            instruction.set_ip(address);
            widened.push(instruction);
        };
        if let Some(range) = range.filter(|range| twins::is_carrier(&instruction, range.substitute.carrier)) {
            found.push(range.tag);
            push(substitute(instruction, range.substitute));
            continue;
        }
        let refuse = || format!("`{}` isn't known to be right at {} bits", text(&instruction), width.bits());
        let is_vector = match twins::twin(&instruction) {
            Some(code) => Some(code),
            None if twins::is_scalar(&instruction) => None,
            None => return Err(refuse()),
        };
        if instruction.is_ip_rel_memory_operand() {
            let start = instruction.ip_rel_memory_address() as usize;
            let constant = bytes.get(start..start + 16).filter(|_| is_vector.is_some()).ok_or_else(refuse)?;
            let index = pool.iter().position(|&known| known == constant).unwrap_or(pool.len());
            pool.extend((index == pool.len()).then_some(constant));
            instruction.set_memory_displacement64((width.bytes() * index) as u64);
        } else if instruction.memory_base() == Register::RSP {
            instruction.set_memory_displacement64(width.scale() as u64 * instruction.memory_displacement64());
            instruction.set_memory_displ_size(1);
        } else if is_vector.is_some() && twins::has_memory(&instruction) {
            // Only the emitter knows how many bytes of an array an instruction may touch.
            return Err(refuse());
        }
        match (is_vector, instruction.mnemonic(), instruction.op0_register()) {
            (Some(code), ..) => {
                push(substitute(instruction, Substitute { carrier: Carrier::Unary, code, narrow: 0, immediate: None }))
            }
            (_, Mnemonic::Sub, Register::RSP) => {
                let frame = open_frame(width.scale() * instruction.immediate(1) as usize, width);
                frame.map_err(|error| error.to_string())?.into_iter().for_each(push);
            }
            // The epilogue goes on to restore the stack pointer from the frame pointer.
            (_, Mnemonic::Add, Register::RSP) => push(Instruction::with(Code::Nopd)),
            (_, Mnemonic::Ret, _) => [Instruction::with(Code::VEX_Vzeroupper), instruction].into_iter().for_each(push),
            _ => push(instruction),
        }
    }
    let mut expected: Vec<_> = tagged.iter().map(|range| range.tag).collect();
    expected.sort_unstable();
    expected.dedup();
    found.sort_unstable();
    if found != expected {
        return Err("Cranelift didn't make one instruction of each carrier".into());
    }
    memory_operands::merge_loads(&mut widened);
    assemble::assemble(&widened, pool.iter().flat_map(|constant| constant.repeat(width.scale())).collect())
}

fn substitute(mut instruction: Instruction, substitute: Substitute) -> Instruction {
    let count = instruction.op_count();
    instruction.set_code(substitute.code);
    for operand in (0..count).filter(|operand| substitute.narrow >> operand & 1 == 0) {
        if instruction.op_kind(operand) == OpKind::Register {
            instruction.set_op_register(
                operand,
                Register::YMM0 + (instruction.op_register(operand) as u32 - Register::XMM0 as u32),
            );
        }
    }
    if let Some(immediate) = substitute.immediate {
        instruction.set_op_kind(count, OpKind::Immediate8);
        instruction.set_immediate8(immediate);
    }
    instruction
}

/// Aligns the stack and makes room. It touches each page on the way down, so that a frame can't leap the guard page.
fn open_frame(mut bytes: usize, width: Width) -> Result<Vec<Instruction>, iced_x86::IcedError> {
    let mut instructions = vec![Instruction::with2(Code::And_rm64_imm8, Register::RSP, -(width.bytes() as i32))?];
    // The alignment may have taken up to a vector of the first page.
    let step = PAGE - width.bytes();
    while bytes > step {
        instructions.push(Instruction::with2(Code::Sub_rm64_imm32, Register::RSP, step as i32)?);
        instructions.push(Instruction::with2(Code::Or_rm32_imm8, MemoryOperand::with_base(Register::RSP), 0)?);
        bytes -= step;
    }
    instructions.push(Instruction::with2(Code::Sub_rm64_imm32, Register::RSP, bytes as i32)?);
    Ok(instructions)
}
