//! Turns Cranelift's 128-bit x86 code, built with doubled strides, into 256-bit code.
//!
//! The pass is sound by construction. An instruction passes only if it is on a list of those that are right when
//! doubled, or is a carrier that the emitter tagged with its substitute. Anything else refuses the whole loop.
//! Constants are doubled into a new pool, and the stack frame is doubled and aligned.

mod assemble;
mod fold;
mod table;

use std::ops::Range;

use iced_x86::{Code, Decoder, DecoderOptions, Formatter, Instruction, IntelFormatter, Mnemonic, OpKind, Register};

/// The shape of the instruction that stands in for a substitute until this pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Carrier {
    Load,
    Store,
    Unary,
    Binary,
    Ternary,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Substitute {
    pub carrier: Carrier,
    pub code: Code,
    /// A bit for each operand that stays an xmm register.
    pub narrow: u8,
    pub immediate: Option<u8>,
}

/// The code that Cranelift made for one carrier. Moves and spills may lie in it too.
pub(super) struct Tagged {
    pub bytes: Range<usize>,
    pub tag: usize,
    pub substitute: Substitute,
}

/// The bytes of the widened loop and where it starts in them, or why there is none.
pub(super) fn widen(bytes: &[u8], tagged: &[Tagged]) -> Result<(Vec<u8>, usize), String> {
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
        if let Some(range) = range.filter(|range| table::is_carrier(&instruction, range.substitute.carrier)) {
            found.push(range.tag);
            push(substitute(instruction, range.substitute));
            continue;
        }
        let refuse = || format!("`{}` isn't known to be right at 256 bits", text(&instruction));
        let is_vector = match table::twin(&instruction) {
            Some(code) => Some(code),
            None if table::is_scalar(&instruction) => None,
            None => return Err(refuse()),
        };
        if instruction.is_ip_rel_memory_operand() {
            let start = instruction.ip_rel_memory_address() as usize;
            let constant = bytes.get(start..start + 16).filter(|_| is_vector.is_some()).ok_or_else(refuse)?;
            let index = pool.iter().position(|&known| known == constant).unwrap_or(pool.len());
            pool.extend((index == pool.len()).then_some(constant));
            instruction.set_memory_displacement64(32 * index as u64);
        } else if instruction.memory_base() == Register::RSP {
            instruction.set_memory_displacement64(2 * instruction.memory_displacement64());
            instruction.set_memory_displ_size(1);
        } else if is_vector.is_some() && table::has_memory(&instruction) {
            // Only the emitter knows how many bytes of an array an instruction may touch.
            return Err(refuse());
        }
        match (is_vector, instruction.mnemonic(), instruction.op0_register()) {
            (Some(code), ..) => {
                push(substitute(instruction, Substitute { carrier: Carrier::Unary, code, narrow: 0, immediate: None }))
            }
            (_, Mnemonic::Sub, Register::RSP) => {
                let frame = [(Code::Sub_rm64_imm32, 2 * instruction.immediate(1) as i32), (Code::And_rm64_imm8, -32)];
                for (code, immediate) in frame {
                    push(Instruction::with2(code, Register::RSP, immediate).map_err(|error| error.to_string())?);
                }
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
    fold::fold_loads(&mut widened);
    assemble::assemble(&widened, pool.iter().flat_map(|constant| constant.repeat(2)).collect())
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

/// The instructions from `entry` on. They end where nothing falls or jumps through to the next byte.
fn decode(bytes: &[u8], entry: usize) -> Vec<Instruction> {
    let (mut instructions, mut furthest) = (Vec::new(), 0);
    for instruction in Decoder::with_ip(64, &bytes[entry..], entry as u64, DecoderOptions::NONE) {
        instructions.push(instruction);
        furthest = instruction.near_branch_target().max(furthest);
        if matches!(instruction.mnemonic(), Mnemonic::Ret | Mnemonic::Jmp) && instruction.next_ip() > furthest {
            break;
        }
    }
    instructions
}

fn text(instruction: &Instruction) -> String {
    let (mut formatter, mut text) = (IntelFormatter::new(), String::new());
    let options = formatter.options_mut();
    options.set_space_after_operand_separator(true);
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    formatter.format(instruction, &mut text);
    text
}

pub(super) fn listing(bytes: &[u8], entry: usize) -> String {
    decode(bytes, entry)
        .iter()
        .map(|instruction| format!("{:#6x}  {}\n", instruction.ip(), text(instruction)))
        .collect()
}
