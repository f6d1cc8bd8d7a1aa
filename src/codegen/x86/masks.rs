//! Masks at 512 bits, where comparisons write mask registers and selects read them.
//!
//! Cranelift keeps every mask in a vector, so at first each comparison is spread into one, and each select gathers its
//! vector into a mask again:
//!
//! ```text
//! vcmpltps k1, a, b                     vcmpltps k2, a, b
//! vpmovm2d m, k1               ──►      vpmovm2d m, k2          dead, unless something else reads m
//! vpmovd2m k1, m
//! vblendmps r{k1}, no, yes              vblendmps r{k2}, no, yes
//! ```
//!
//! A walk down each block then notes which vectors are copies of which mask registers, and works on those instead. It
//! still writes every vector, so forgetting a note is always safe, and no mask register is ever spilled.

use iced_x86::{Code, Instruction, Mnemonic, OpKind, Register};

use super::blocks::{Block, RegisterSet, liveness};
use super::operands::{as_copy, has_memory, on_registers, vector, vector_operand};

/// The one mask register of the plain translation. It is live only within the steps of one of Cranelift's instructions.
pub(super) const SCRATCH: Register = Register::K1;
/// k0 can't select.
const MASK_REGISTERS: std::ops::Range<usize> = 1..8;

/// The instructions for each size of lane, from 1 byte to 8.
const SPREAD: [Code; 4] =
    [Code::EVEX_Vpmovm2b_zmm_kr, Code::EVEX_Vpmovm2w_zmm_kr, Code::EVEX_Vpmovm2d_zmm_kr, Code::EVEX_Vpmovm2q_zmm_kr];
const GATHER: [Code; 4] =
    [Code::EVEX_Vpmovb2m_kr_zmm, Code::EVEX_Vpmovw2m_kr_zmm, Code::EVEX_Vpmovd2m_kr_zmm, Code::EVEX_Vpmovq2m_kr_zmm];
const KEEP_OR_ZERO: [Code; 4] = [
    Code::EVEX_Vmovdqu8_zmm_k1z_zmmm512,
    Code::EVEX_Vmovdqu16_zmm_k1z_zmmm512,
    Code::EVEX_Vmovdqu32_zmm_k1z_zmmm512,
    Code::EVEX_Vmovdqu64_zmm_k1z_zmmm512,
];
/// These join two masks into one of the next smaller size.
const JOIN: [Code; 3] = [Code::VEX_Kunpckdq_kr_kr_kr, Code::VEX_Kunpckwd_kr_kr_kr, Code::VEX_Kunpckbw_kr_kr_kr];

/// Pushes `instruction`, whose registers are already wide, as `code`, with the steps into and out of a mask register
/// that this needs. `None` if it has a memory operand where those can't.
pub(super) fn push_with_masks(mut instruction: Instruction, code: Code, wide: &mut Vec<Instruction>) -> Option<()> {
    use Mnemonic::*;
    let size = match code.mnemonic() {
        Vpcmpeqb | Vpcmpgtb | Vpblendmb => 0,
        Vpcmpeqw | Vpcmpgtw => 1,
        Vpcmpeqd | Vpcmpgtd | Vcmpps | Vblendmps => 2,
        _ => 3,
    };
    let first = instruction.op0_register();
    match instruction.mnemonic() {
        Vpcmpeqb | Vpcmpeqw | Vpcmpeqd | Vpcmpeqq | Vpcmpgtb | Vpcmpgtw | Vpcmpgtd | Vpcmpgtq | Vcmpps | Vcmppd => {
            instruction.set_code(code);
            instruction.set_op0_register(SCRATCH);
            wide.extend([instruction, on_registers(SPREAD[size], &[first, SCRATCH])]);
        }
        Vblendvps | Vblendvpd | Vpblendvb => {
            wide.push(on_registers(GATHER[size], &[SCRATCH, instruction.op3_register()]));
            instruction.set_op3_register(Register::None);
            instruction.set_code(code);
            instruction.set_op_mask(SCRATCH);
            wide.push(instruction);
        }
        // Only the zero flag is the same, and that is all that the emitter's one test reads.
        Vptest => wide.extend([
            on_registers(code, &[SCRATCH, first, vector_operand(&instruction, 1)?]),
            on_registers(Code::VEX_Kortestq_kr_kr, &[SCRATCH; 2]),
        ]),
        _ => {
            instruction.set_code(code);
            wide.push(instruction);
        }
    }
    Some(())
}

/// Says that a vector is a mask register's bits, each spread over a lane. That register has no other bits set.
#[derive(Clone, Copy)]
struct Note {
    mask: Register,
    /// The lanes have `1 << size` bytes.
    size: usize,
    /// Whether it was just packed, so that its quarters are still out of order.
    is_crossed: bool,
}

struct Walk {
    notes: [Option<Note>; 32],
    /// Where the scratch register's value is now.
    scratch: Register,
    /// When each mask register was last used, as a count of instructions.
    last_use: [usize; 8],
    done: Vec<Instruction>,
}

pub(super) fn keep_masks_in_registers(blocks: &mut [Block]) {
    let facts = liveness(blocks);
    for (block, facts) in blocks.iter_mut().zip(facts) {
        let mut walk = Walk { notes: [None; 32], scratch: SCRATCH, last_use: [0; 8], done: Vec::new() };
        for (&instruction, (effects, live)) in block.instructions.iter().zip(facts) {
            let note = walk.step(instruction, live);
            if let Some(written) = vector_operand(&instruction, 0).filter(|&first| effects.writes.has(first)) {
                walk.notes[written.number()] = note;
            }
        }
        block.instructions = walk.done;
    }
}

impl Walk {
    /// Takes one instruction, and returns what is known of the vector that it writes.
    fn step(&mut self, mut instruction: Instruction, live: RegisterSet) -> Option<Note> {
        let code = instruction.code();
        let [first, second] = [1, 2].map(|operand| self.notes[vector_operand(&instruction, operand)?.number()]);
        let in_order = |note: Option<Note>| note.filter(|note| !note.is_crossed);
        let alike = in_order(first).zip(in_order(second)).filter(|(a, b)| a.size == b.size);

        if instruction.op0_kind() == OpKind::Register && instruction.op0_register() == SCRATCH {
            let is_self_test =
                code.mnemonic() == Mnemonic::Vptestmd && instruction.op1_register() == instruction.op2_register();
            match in_order(first) {
                _ if code == Code::VEX_Kortestq_kr_kr => self.done.push(on_registers(code, &[self.scratch; 2])),
                Some(note) if is_self_test || code == GATHER[note.size] => self.scratch = self.touch(note.mask),
                _ => {
                    self.scratch = self.free_mask(live);
                    instruction.set_op0_register(self.scratch);
                    self.done.push(instruction);
                }
            }
            return None;
        }
        if let Some(size) = SPREAD.iter().position(|&spread| spread == code) {
            self.done.push(on_registers(code, &[instruction.op0_register(), self.scratch]));
            return Some(Note { mask: self.scratch, size, is_crossed: false });
        }
        if instruction.has_op_mask() {
            instruction.set_op_mask(self.scratch);
        }

        let to = instruction.op0_register();
        let note = match (logic(code.mnemonic()), alike) {
            (Some(logic), Some((a, b))) => {
                let mask = self.combine(logic, [a.mask, b.mask], live);
                instruction = on_registers(SPREAD[a.size], &[to, mask]);
                Some(Note { mask, ..a })
            }
            (Some(Code::VEX_Kandq_kr_kr_kr), None) if !has_memory(&instruction) => {
                let sides =
                    [(in_order(first), instruction.op2_register()), (in_order(second), instruction.op1_register())];
                if let Some((note, value)) = sides.into_iter().find_map(|(note, value)| Some((note?, value))) {
                    instruction = on_registers(KEEP_OR_ZERO[note.size], &[to, value]);
                    instruction.set_op_mask(self.touch(note.mask));
                    instruction.set_zeroing_masking(true);
                }
                None
            }
            (None, Some((low, high))) if packs(&instruction) == Some(low.size) => {
                let mask = self.combine(JOIN[low.size - 1], [high.mask, low.mask], live);
                Some(Note { mask, size: low.size - 1, is_crossed: true })
            }
            // On a mask, the emitter's only use of this instruction is to put the quarters in order.
            _ if code == Code::EVEX_Vpermq_zmm_k1z_zmm_zmmm512b64 => {
                second.filter(|note| note.is_crossed).map(|note| {
                    instruction = on_registers(SPREAD[note.size], &[to, self.touch(note.mask)]);
                    Note { is_crossed: false, ..note }
                })
            }
            _ => as_copy(&instruction).and(first),
        };
        self.done.push(instruction);
        note
    }

    fn combine(&mut self, code: Code, [a, b]: [Register; 2], live: RegisterSet) -> Register {
        let mask = self.free_mask(live);
        self.done.push(on_registers(code, &[mask, a, b]));
        mask
    }

    fn touch(&mut self, mask: Register) -> Register {
        self.last_use[mask.number()] = self.done.len() + 1;
        mask
    }

    /// A mask register to overwrite: one that no live vector is a copy of, or else the one that has rested longest.
    fn free_mask(&mut self, live: RegisterSet) -> Register {
        let mut is_wanted = [false; 8];
        for (number, note) in self.notes.iter().enumerate() {
            note.inspect(|note| is_wanted[note.mask.number()] |= live.has(vector(number, 64)));
        }
        let number = MASK_REGISTERS.min_by_key(|&number| (is_wanted[number], self.last_use[number])).unwrap_or(1);
        let mask = Register::K0 + number as u32;
        self.notes.iter_mut().for_each(|note| _ = note.take_if(|note| note.mask == mask));
        self.touch(mask)
    }
}

/// The same operation on mask registers. None of these sets a bit that both operands have clear.
fn logic(mnemonic: Mnemonic) -> Option<Code> {
    use Mnemonic::*;
    match mnemonic {
        Vpandd | Vandps | Vandpd => Some(Code::VEX_Kandq_kr_kr_kr),
        Vpandnd | Vandnps | Vandnpd => Some(Code::VEX_Kandnq_kr_kr_kr),
        Vpord | Vorps | Vorpd => Some(Code::VEX_Korq_kr_kr_kr),
        Vpxord | Vxorps | Vxorpd => Some(Code::VEX_Kxorq_kr_kr_kr),
        _ => None,
    }
}

/// The size of the lanes that an instruction halves, if it keeps a mask a mask.
fn packs(instruction: &Instruction) -> Option<usize> {
    match instruction.mnemonic() {
        Mnemonic::Vpacksswb => Some(1),
        Mnemonic::Vpackssdw => Some(2),
        Mnemonic::Vshufps if instruction.immediate8() == 0x88 => Some(3),
        _ => None,
    }
}
