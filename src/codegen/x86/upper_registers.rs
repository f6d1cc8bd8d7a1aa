//! Gives zmm16 to zmm31, which Cranelift doesn't know, to the spill slots and constants that are used most.
//!
//! Each load or store of such a place becomes a copy between registers. Later readers of the copy then read the upper
//! register itself, which leaves most of the copies dead.

use std::collections::BTreeMap;

use iced_x86::{Code, Instruction, InstructionInfoFactory, Mnemonic, OpKind, Register};

use super::blocks::{Block, Effects};
use super::operands::{as_copy, has_memory, on_registers, vector, vector_operand};
use super::twins::LOAD;

/// The indexes with which `vpermq` puts a packed register's quarters of 128 bits back in order.
pub(super) const QUARTERS: Register = Register::ZMM31;
const QUARTERS_ORDER: [u64; 8] = [0, 2, 4, 6, 1, 3, 5, 7];
const LOWER: usize = 16;
const BYTES: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    /// Its offset in the frame.
    Spill(u64),
    /// Its offset in the pool.
    Constant(u64),
}

fn place_of(instruction: &Instruction) -> Option<Place> {
    match instruction.memory_base() {
        Register::RSP if has_memory(instruction) => Some(Place::Spill(instruction.memory_displacement64())),
        Register::RIP => Some(Place::Constant(instruction.memory_displacement64())),
        _ => None,
    }
}

pub(super) fn use_upper_registers(blocks: &mut [Block], pool: &mut Vec<u8>) {
    let all = || blocks.iter().flat_map(|block| &block.instructions);
    let needs_quarters = all().any(|instruction| vector_operand(instruction, 1) == Some(QUARTERS));
    let free = (LOWER..32).map(|number| vector(number, BYTES)).filter(|&upper| !needs_quarters || upper != QUARTERS);
    // A call may overwrite every register. Constants can be loaded again after it, but spills would be lost.
    let has_call = all().any(is_call);
    let places = busiest_places(all()).into_iter().filter(|place| !has_call || matches!(place, Place::Constant(_)));
    let mut registers_by_place: BTreeMap<_, _> = places.zip(free).collect();

    for block in blocks.iter_mut() {
        for instruction in &mut block.instructions {
            let Some(&upper) = place_of(instruction).and_then(|place| registers_by_place.get(&place)) else { continue };
            let operand = instruction.op_kinds().take_while(|&kind| kind != OpKind::Memory).count() as u32;
            instruction.set_op_kind(operand, OpKind::Register);
            instruction.set_op_register(operand, upper);
            instruction.set_memory_base(Register::None);
        }
        read_through_copies(&mut block.instructions);
    }

    if needs_quarters {
        registers_by_place.insert(Place::Constant(pool.len() as u64), QUARTERS);
        pool.extend(QUARTERS_ORDER.iter().flat_map(|index| index.to_le_bytes()));
    }
    let loads = registers_by_place.iter().filter_map(|(place, &upper)| match place {
        Place::Constant(offset) => Some(load_constant(upper, *offset)),
        Place::Spill(_) => None,
    });
    // A call ends its block.
    for index in 0..blocks.len() {
        if index == 0 || blocks[index - 1].instructions.last().is_some_and(is_call) {
            blocks[index].instructions.splice(..0, loads.clone());
        }
    }
}

fn is_call(instruction: &Instruction) -> bool {
    instruction.mnemonic() == Mnemonic::Call
}

/// The places that only whole vectors touch, with those first that would save the most.
fn busiest_places<'a>(instructions: impl Iterator<Item = &'a Instruction>) -> Vec<Place> {
    let (mut savings, mut scalars) = (BTreeMap::<Place, usize>::new(), Vec::new());
    for instruction in instructions {
        match place_of(instruction) {
            Some(place) if instruction.memory_size().size() == BYTES => {
                // A spill is a store, and its reload waits for that.
                *savings.entry(place).or_default() += if instruction.op0_kind() == OpKind::Memory { 2 } else { 1 };
            }
            Some(Place::Spill(offset)) => scalars.push(offset),
            _ => {}
        }
    }
    let is_alone = |&(place, _): &(Place, usize)| match place {
        Place::Spill(offset) => {
            offset.is_multiple_of(BYTES as u64)
                && scalars.iter().all(|scalar| scalar / BYTES as u64 != offset / BYTES as u64)
        }
        Place::Constant(_) => true,
    };
    let mut places: Vec<_> = savings.into_iter().filter(is_alone).collect();
    places.sort_by_key(|&(_, saving)| std::cmp::Reverse(saving));
    places.into_iter().map(|(place, _)| place).collect()
}

fn load_constant(register: Register, offset: u64) -> Instruction {
    const CODE: Code = LOAD[1];
    let mut load = on_registers(CODE, &[register]);
    load.set_op1_kind(OpKind::Memory);
    load.set_memory_base(Register::RIP);
    load.set_memory_displ_size(8);
    load.set_memory_displacement64(offset);
    load
}

/// Makes each source operand that is a copy of an upper register name that register. Only the first operand is ever
/// written, so all others are sources.
fn read_through_copies(instructions: &mut [Instruction]) {
    let mut factory = InstructionInfoFactory::new();
    let mut originals = [None::<Register>; LOWER];
    for instruction in instructions {
        // What clears a gather's result reads nothing, and its short encoding can't name an upper register.
        let clears = instruction.code() == Code::VEX_Vpxor_xmm_xmm_xmmm128;
        for operand in (1..instruction.op_count()).filter(|_| !clears) {
            let Some(source) = vector_operand(instruction, operand) else { continue };
            if let Some(Some(original)) = originals.get(source.number()) {
                instruction.set_op_register(operand, vector(original.number(), source.size()));
            }
        }
        let writes = Effects::of(instruction, &mut factory).writes;
        for (number, original) in originals.iter_mut().enumerate() {
            original.take_if(|original| writes.has(*original) || writes.has(vector(number, BYTES)));
        }
        if let Some((to, from)) =
            as_copy(instruction).filter(|(to, from)| to.number() < LOWER && from.number() >= LOWER)
        {
            originals[to.number()] = Some(from);
        }
    }
}
