//! A gather needs three distinct vector registers and a pointer, which is more than any one carrier has.
//!
//! So two loads from the table come first. They become nothing, but they claim the registers for the result and the
//! mask, and they show which register holds the pointer. That still holds if no scalar instruction has come since.

use iced_x86::{Code, Instruction, MemoryOperand, Register};

use super::masks::SCRATCH;
use super::operands::{on_registers, vector};
use crate::codegen::Width;

/// The instructions for a gather's `carrier`. `None` if its registers aren't distinct.
pub(super) fn gather(
    carrier: &Instruction,
    code: Code,
    (table, scale): (Register, u8),
    width: Width,
) -> Option<[Instruction; 3]> {
    let [result, positions, mask] =
        [0, 1, 2].map(|operand| vector(carrier.op_register(operand).number(), width.bytes()));
    if result == positions || result == mask || positions == mask {
        return None;
    }
    let elements = MemoryOperand::with_base_index_scale(table, positions, scale.into());
    // A gather merges into its result, and so would wait for the old value unless that is cleared.
    let low = vector(result.number(), 16);
    let clear = on_registers(Code::VEX_Vpxor_xmm_xmm_xmmm128, &[low; 3]);
    if width == Width::Bits256 {
        let all_lanes = on_registers(Code::VEX_Vpcmpeqd_ymm_ymm_ymmm256, &[mask; 3]);
        return Some([clear, all_lanes, Instruction::with3(code, result, elements, mask).ok()?]);
    }
    let all_lanes = on_registers(Code::VEX_Kxnorw_kr_kr_kr, &[SCRATCH, Register::K0, Register::K0]);
    let mut gather = Instruction::with2(code, result, elements).ok()?;
    gather.set_op_mask(SCRATCH);
    Some([clear, all_lanes, gather])
}
