//! Machine code as instructions, and as text.

use iced_x86::{Decoder, DecoderOptions, Formatter, Instruction, IntelFormatter, Mnemonic};

/// The instructions from `entry` on. They end where nothing falls or jumps through to the next byte.
pub(super) fn decode(bytes: &[u8], entry: usize) -> Vec<Instruction> {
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

pub(super) fn text(instruction: &Instruction) -> String {
    let mut formatter = IntelFormatter::new();
    let mut text = String::new();
    let options = formatter.options_mut();
    options.set_space_after_operand_separator(true);
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    formatter.format(instruction, &mut text);
    text
}

pub(crate) fn listing(bytes: &[u8], entry: usize) -> String {
    decode(bytes, entry)
        .iter()
        .map(|instruction| format!("{:#6x}  {}\n", instruction.ip(), text(instruction)))
        .collect()
}
