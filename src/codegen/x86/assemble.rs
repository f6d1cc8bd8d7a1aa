//! Encodes the widened instructions behind their constants, with every loop aligned.
//!
//! iced's own `BlockEncoder` can't align.

use iced_x86::{Code, Encoder, Instruction, Mnemonic};

use super::blocks::{Block, branch_target};

const LOOP_ALIGNMENT: usize = 32;
/// The recommended no-ops of one to eight bytes.
const NO_OPS: [&[u8]; 8] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0F, 0x1F, 0],
    &[0x0F, 0x1F, 0x40, 0],
    &[0x0F, 0x1F, 0x44, 0, 0],
    &[0x66, 0x0F, 0x1F, 0x44, 0, 0],
    &[0x0F, 0x1F, 0x80, 0, 0, 0, 0],
    &[0x0F, 0x1F, 0x84, 0, 0, 0, 0, 0],
];

/// Constants are named by their offset in `pool`. Returns the bytes, and where the instructions start.
pub(super) fn assemble(blocks: &[Block], pool: Vec<u8>) -> Result<(Vec<u8>, usize), String> {
    let backward =
        |block: &Block| block.instructions.last().and_then(branch_target).filter(|&label| label <= block.label);
    let loop_heads: Vec<_> = blocks.iter().filter_map(backward).collect();
    let entry = pool.len();
    let mut bytes = pool;
    let mut encoder = Encoder::new(64);
    let mut starts = Vec::new();
    let mut branches = Vec::new();
    for block in blocks {
        while loop_heads.contains(&block.label) && !bytes.len().is_multiple_of(LOOP_ALIGNMENT) {
            bytes.extend(NO_OPS[(bytes.len().next_multiple_of(LOOP_ALIGNMENT) - bytes.len()).min(8) - 1]);
        }
        starts.push(bytes.len());
        for mut instruction in block.instructions.iter().copied() {
            if matches!(instruction.mnemonic(), Mnemonic::Ret | Mnemonic::Call) {
                // Rust's SSE code would be slow beside dirty upper halves. No vector register is live here.
                encode(&mut encoder, &Instruction::with(Code::VEX_Vzeroupper), &mut bytes)?;
            }
            // With 32-bit displacements throughout, no length depends on a distance.
            instruction.set_code(instruction.code().as_near_branch());
            encode(&mut encoder, &instruction, &mut bytes)?;
            branches.extend(branch_target(&instruction).map(|label| (bytes.len(), label)));
        }
    }
    for (end, label) in branches {
        let target = blocks.iter().position(|block| block.label == label).ok_or("a branch leaves the code")?;
        bytes[end - 4..end].copy_from_slice(&(starts[target].wrapping_sub(end) as i32).to_le_bytes());
    }
    Ok((bytes, entry))
}

/// The encoder refuses operands that the instruction can't take.
fn encode(encoder: &mut Encoder, instruction: &Instruction, bytes: &mut Vec<u8>) -> Result<(), String> {
    let address = bytes.len() as u64;
    encoder.set_buffer(std::mem::take(bytes));
    let encoded = encoder.encode(instruction, address);
    *bytes = encoder.take_buffer();
    encoded.map(drop).map_err(|error| format!("{:?} can't be encoded: {error}", instruction.code()))
}
