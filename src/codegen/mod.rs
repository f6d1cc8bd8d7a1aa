//! From lane ops to machine code. Cranelift makes a 128-bit loop, and the pass in `x86/` may then widen it.
//!
//! The order of instructions is ours: Cranelift's optimiser would undo the interleaving and hoist constants until they
//! spill, so it is off.

mod abi;
#[cfg(any(target_os = "macos", test))]
mod apple;
mod clif;
mod control;
mod convention;
mod frame_constants;
mod generate;
mod iteration;
mod listing;
mod loops;
mod memory;
mod order;
mod portable;
mod prefetch;
mod registers;
mod schedule;
mod target;
mod width;
mod x86;

pub(crate) use abi::{ALL_DONE, CANCELLED, MOST_SLOTS, PerSlot, STREAMING_ALIGNMENT, Slot, Slots};
pub(crate) use generate::{FIRST_REFUSAL, LoopFacts, MachineCode, Sources, generate};
pub(crate) use listing::listing;
pub(crate) use memory::{Executable, writes_perf_map};
pub(crate) use schedule::LONGEST_BLOCK;
pub(crate) use target::{Target, Widths};
use width::Width;
