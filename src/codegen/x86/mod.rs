//! What only x86-64 has: the pass that widens Cranelift's code, and the carriers that the emitter writes for it.

mod assemble;
mod blocks;
mod carriers;
mod decode;
mod gather;
mod masks;
mod operands;
mod substitute;
#[cfg(test)]
mod tests;
mod tidy;
mod twins;
mod upper_registers;
mod widen;

pub(super) use carriers::Carriers;
pub(super) use decode::listing;
pub(super) use substitute::{Substitute, Tagged};
pub(super) use widen::{Refusal, widen};
