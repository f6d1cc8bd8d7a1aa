//! Turns Cranelift's 128-bit x86 code, built with longer strides, into code of 256 or 512 bits.
//!
//! The pass is sound by construction. An instruction passes only if it is on a list of those that are right at any
//! width, or is a carrier that the emitter tagged with its substitute. Anything else refuses the whole loop.
//! Constants are repeated into a new pool, and the stack frame is scaled and aligned. That gives correct code, and each
//! later step only makes it shorter.

use iced_x86::{Code, FlowControl, IcedError, Instruction, MemoryOperand, Mnemonic, OpKind, Register, RflagsBits};

use super::assemble::assemble;
use super::blocks::{Block, branch_target};
use super::decode::{decode, text};
use super::gather::gather;
use super::masks::{self, keep_masks_in_registers};
use super::operands::{for_width, has_memory, vector, vector_operand};
use super::substitute::{Carrier, Part, Substitute, Tagged};
use super::tidy::tidy;
use super::twins::{is_carrier, is_scalar, twins};
use super::upper_registers::{QUARTERS, use_upper_registers};
use crate::codegen::Width;

/// Why a loop can't be widened.
pub(crate) type Refusal = String;

const PAGE: usize = 4096;

/// The bytes of the widened loop, and where it starts in them.
pub(crate) fn widen(bytes: &[u8], tagged: &[Tagged], width: Width) -> Result<(Vec<u8>, usize), Refusal> {
    let (mut blocks, mut pool) = translate(bytes, tagged, width)?;
    if width == Width::Bits512 {
        use_upper_registers(&mut blocks, &mut pool);
        keep_masks_in_registers(&mut blocks);
    }
    tidy(&mut blocks, width);
    assemble(&blocks, pool)
}

/// Each instruction at the new width, and the constants, which they now name by their offsets in that pool.
fn translate(bytes: &[u8], tagged: &[Tagged], width: Width) -> Result<(Vec<Block>, Vec<u8>), Refusal> {
    let instructions = decode(bytes, 0);
    let targets: Vec<_> = instructions.iter().filter_map(branch_target).collect();
    let mut translator = Translator { bytes, width, constants: Vec::new() };
    let mut blocks = Vec::<Block>::new();
    let mut ranges = tagged.iter().peekable();
    // The tags that got their substitutes, which must be all of them, once each.
    let mut found = Vec::new();
    let mut starts_block = true;
    // The register that points at the table of the next gather.
    let mut table = None;
    let mut flags_are_of_a_vector_test = false;
    for instruction in instructions {
        // That test's twin at 512 bits sets only the zero flag alike.
        if flags_are_of_a_vector_test && instruction.rflags_read() & !RflagsBits::ZF != 0 {
            return Err(format!("`{}` reads another flag of a vector test than zero", text(&instruction)));
        }
        if instruction.rflags_modified() != 0 {
            flags_are_of_a_vector_test = instruction.mnemonic() == Mnemonic::Vptest;
        }
        let address = instruction.ip();
        if starts_block || targets.contains(&address) {
            blocks.push(Block { label: address, instructions: Vec::new() });
            table = None;
        }
        table.take_if(|_| is_scalar(&instruction));
        starts_block = instruction.flow_control() != FlowControl::Next;
        let last = blocks.len() - 1;
        let wide = &mut blocks[last].instructions;

        while ranges.next_if(|range| range.bytes.end as u64 <= address).is_some() {}
        let range = ranges.peek().filter(|range| range.bytes.contains(&(address as usize)));
        match range.filter(|range| is_carrier(&instruction, range.substitute.carrier)) {
            Some(range) => {
                found.push(range.tag);
                match range.substitute.carrier {
                    Carrier::Table => table = Some(instruction.memory_base()),
                    Carrier::Gather(scale) => {
                        let steps = |table| gather(&instruction, range.substitute.code, (table, scale), width);
                        wide.extend(table.take().and_then(steps).ok_or("Cranelift took a gather's carriers apart")?);
                    }
                    _ => wide.push(substituted(instruction, range.substitute, width)),
                }
            }
            None => translator
                .push_listed(instruction, wide)
                .ok_or_else(|| format!("`{}` isn't known to be right at {} bits", text(&instruction), width.bits()))?,
        }
    }
    let mut expected: Vec<_> = tagged.iter().map(|range| range.tag).collect();
    expected.sort_unstable();
    expected.dedup();
    found.sort_unstable();
    if found != expected {
        return Err("Cranelift didn't make one instruction of each carrier".into());
    }
    Ok((blocks, translator.constants.iter().flat_map(|constant| constant.repeat(width.scale())).collect()))
}

struct Translator<'a> {
    bytes: &'a [u8],
    width: Width,
    constants: Vec<&'a [u8]>,
}

impl Translator<'_> {
    /// `None` if the instruction isn't listed, or touches memory that may not be scaled.
    fn push_listed(&mut self, mut instruction: Instruction, wide: &mut Vec<Instruction>) -> Option<()> {
        let (width, twins) = (self.width, twins(&instruction));
        if twins.is_none() && !is_scalar(&instruction) {
            return None;
        }
        if instruction.is_ip_rel_memory_operand() {
            let start = instruction.ip_rel_memory_address() as usize;
            let constant = self.bytes.get(start..start + 16).filter(|_| twins.is_some())?;
            let index = self.constants.iter().position(|&known| known == constant).unwrap_or(self.constants.len());
            self.constants.extend((index == self.constants.len()).then_some(constant));
            instruction.set_memory_displacement64((width.bytes() * index) as u64);
        } else if instruction.memory_base() == Register::RSP {
            instruction.set_memory_displacement64(width.scale() as u64 * instruction.memory_displacement64());
            instruction.set_memory_displ_size(1);
        } else if twins.is_some() && has_memory(&instruction) {
            // Only the emitter knows how many bytes of an array an instruction may touch.
            return None;
        }

        match (twins, instruction.mnemonic(), instruction.op0_register()) {
            (Some(twins), ..) => {
                resize_registers(&mut instruction, |_| width.bytes());
                match width {
                    Width::Bits512 => masks::push_with_masks(instruction, for_width(twins, width), wide)?,
                    _ => wide.push(with_code(instruction, for_width(twins, width))),
                }
            }
            (_, Mnemonic::Sub, Register::RSP) => {
                open_frame(width.scale() * instruction.immediate(1) as usize, width, wide).ok()?;
            }
            // The epilogue goes on to restore the stack pointer from the frame pointer.
            (_, Mnemonic::Add, Register::RSP) => {}
            _ => wide.push(instruction),
        }
        Some(())
    }
}

fn with_code(mut instruction: Instruction, code: Code) -> Instruction {
    instruction.set_code(code);
    instruction
}

fn resize_registers(instruction: &mut Instruction, bytes: impl Fn(u32) -> usize) {
    for operand in 0..instruction.op_count() {
        if let Some(register) = vector_operand(instruction, operand) {
            instruction.set_op_register(operand, vector(register.number(), bytes(operand)));
        }
    }
}

fn substituted(mut carrier: Instruction, substitute: Substitute, width: Width) -> Instruction {
    resize_registers(&mut carrier, |operand| match substitute.parts[operand as usize] {
        Part::Whole => width.bytes(),
        Part::Half => width.bytes() / 2,
        Part::Low => 16,
    });
    let operands = carrier.op_count();
    let mut instruction = with_code(carrier, substitute.code);
    if let Some(immediate) = substitute.immediate {
        instruction.set_op_kind(operands, OpKind::Immediate8);
        instruction.set_immediate8(immediate);
    }
    if substitute.code == Code::EVEX_Vpermq_zmm_k1z_zmm_zmmm512b64 {
        instruction.set_op2_register(instruction.op1_register());
        instruction.set_op1_register(QUARTERS);
    }
    if has_memory(&instruction) {
        // The encoder then takes the shortest displacement that fits.
        instruction.set_memory_displ_size(u32::from(instruction.memory_displ_size() > 0));
    }
    instruction
}

/// Aligns the stack and makes room. It touches each page on the way down, so that a frame can't leap the guard page.
fn open_frame(mut bytes: usize, width: Width, wide: &mut Vec<Instruction>) -> Result<(), IcedError> {
    wide.push(Instruction::with2(Code::And_rm64_imm8, Register::RSP, -(width.bytes() as i32))?);
    // The alignment may have taken up to a vector of the first page.
    let step = PAGE - width.bytes();
    while bytes > step {
        wide.push(Instruction::with2(Code::Sub_rm64_imm32, Register::RSP, step as i32)?);
        wide.push(Instruction::with2(Code::Or_rm32_imm8, MemoryOperand::with_base(Register::RSP), 0)?);
        bytes -= step;
    }
    wide.push(Instruction::with2(Code::Sub_rm64_imm32, Register::RSP, bytes as i32)?);
    Ok(())
}
