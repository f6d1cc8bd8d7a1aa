//! Encodes the widened instructions behind their constants, with every loop aligned.

use iced_x86::{Encoder, Instruction, OpKind};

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

/// Each instruction's address is still its old one, by which branches name it. Constants are named by their offset
/// in `pool`. Returns the bytes and where the instructions start.
pub(super) fn assemble(instructions: &[Instruction], pool: Vec<u8>) -> Result<(Vec<u8>, usize), String> {
    let is_branch = |instruction: &Instruction| instruction.op0_kind() == OpKind::NearBranch64;
    let backward = instructions.iter().filter(|jump| is_branch(jump) && jump.near_branch_target() <= jump.ip());
    let mut heads: Vec<_> = backward.map(Instruction::near_branch_target).collect();
    let (entry, mut bytes, mut encoder) = (pool.len(), pool, Encoder::new(64));
    let (mut starts, mut branches) = (Vec::with_capacity(instructions.len()), Vec::new());
    for mut instruction in instructions.iter().copied() {
        if heads.contains(&instruction.ip()) {
            heads.retain(|&head| head != instruction.ip());
            while !bytes.len().is_multiple_of(LOOP_ALIGNMENT) {
                bytes.extend(NO_OPS[(bytes.len().next_multiple_of(LOOP_ALIGNMENT) - bytes.len()).min(8) - 1]);
            }
        }
        let start = bytes.len();
        starts.push(start);
        // With 32-bit displacements throughout, no length depends on a distance.
        instruction.set_code(instruction.code().as_near_branch());
        encoder.set_buffer(bytes);
        let encoded = encoder.encode(&instruction, start as u64);
        bytes = encoder.take_buffer();
        encoded.map_err(|error| format!("{:?} can't be encoded: {error}", instruction.code()))?;
        branches.extend(is_branch(&instruction).then_some((bytes.len(), instruction.near_branch_target())));
    }
    for (end, target) in branches {
        let index = instructions.partition_point(|instruction| instruction.ip() < target);
        let start =
            starts.get(index).filter(|_| instructions[index].ip() == target).ok_or("a branch leaves the code")?;
        bytes[end - 4..end].copy_from_slice(&(start.wrapping_sub(end) as i32).to_le_bytes());
    }
    Ok((bytes, entry))
}
