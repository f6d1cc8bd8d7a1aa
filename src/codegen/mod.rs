//! From lane ops to machine code. Cranelift makes a 128-bit loop, and `widen` may then double it.
//!
//! The order of instructions is ours: Cranelift's optimiser would undo the interleaving and hoist constants until they
//! spill, so it is off.

mod carriers;
mod clif;
mod control;
mod loops;
mod memory;
mod portable;
mod prefetch;
mod registers;
mod schedule;
mod target;
mod widen;

use std::panic::{AssertUnwindSafe, catch_unwind};

use cranelift::codegen::Context;
use cranelift::codegen::control::ControlPlane;
use cranelift::module::{FuncId, ModuleReloc};

pub(crate) use loops::{ALL_DONE, Slot};
pub(crate) use memory::{Executable, writes_perf_map};
pub(crate) use schedule::LONGEST_BLOCK;
pub(crate) use target::Target;

use crate::error::{Result, error};
use crate::graph::Body;
use crate::lower::{Lanes, Tier, Variant, lower};
use schedule::Schedule;

/// One loop for one target, not yet installed.
pub(crate) struct MachineCode {
    pub bytes: Vec<u8>,
    /// Where the instructions lie among the bytes. The rest are constants.
    pub instructions: std::ops::Range<usize>,
    relocations: Vec<ModuleReloc>,
    pub facts: LoopFacts,
}

#[derive(Clone, Debug)]
pub(crate) struct LoopFacts {
    /// How many elements one iteration takes. It is a power of two.
    pub block: usize,
    /// How many registers of the widest lane type that is.
    pub unroll: usize,
    pub vector_bits: u32,
    /// Why the widening pass refused the loop, if it did.
    pub refusal: Option<String>,
    /// Whether the loop can leave at a hard block.
    pub may_leave: bool,
}

/// What a loop was made from.
pub(crate) struct Sources {
    pub lanes: Lanes,
    pub clif: cranelift::codegen::ir::Function,
}

/// Makes a loop whose block is at most `longest_block`, as wide as the target and the widening pass allow.
pub(crate) fn generate(
    body: &Body,
    variant: Variant,
    target: &Target,
    longest_block: usize,
) -> Result<(MachineCode, Sources)> {
    let mut refusal = None;
    // Calls can't be widened.
    if target.widens && variant.tier != Tier::Huge {
        let (mut code, sources, substitutes) = compile(body, variant, target, longest_block, true)?;
        match widen::widen(&code.bytes, &substitutes) {
            Ok((bytes, entry)) => {
                (code.instructions, code.bytes) = (entry..bytes.len(), bytes);
                return Ok((code, sources));
            }
            Err(reason) => refusal = Some(reason),
        }
    }
    let (mut code, sources, _) = compile(body, variant, target, longest_block, false)?;
    code.facts.refusal = refusal;
    Ok((code, sources))
}

fn compile(
    body: &Body,
    variant: Variant,
    target: &Target,
    longest_block: usize,
    wide: bool,
) -> Result<(MachineCode, Sources, Vec<widen::Tagged>)> {
    let lanes = lower(body, variant, wide);
    let schedule = Schedule::new(&lanes, if wide { 32 } else { 16 }, target.registers(), longest_block);
    let (function, substitutes) = loops::build(&lanes, &schedule, target, variant);
    let mut context = Context::for_function(function);
    // Cranelift panics on some of what it can't lower, and a host shouldn't go down for that.
    let attempt = || {
        context
            .compile(&*target.isa, &mut ControlPlane::default())
            .map(drop)
            .map_err(|failure| format!("{:?}", failure.inner))
    };
    let outcome = catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|_| Err("it panicked".into()));
    outcome.map_err(|cause| {
        error!(Unsupported, "Cranelift can't compile this loop for {}: {cause}", target.isa.triple())
    })?;
    let buffer = &context.compiled_code().ok_or_else(|| error!(Unsupported, "Cranelift gave no code"))?.buffer;
    let tagged = buffer.get_srclocs_sorted().iter().filter(|range| !range.loc.is_default());
    let tagged = tagged.map(|range| widen::Tagged {
        bytes: range.start as usize..range.end as usize,
        tag: range.loc.bits() as usize,
        substitute: substitutes[range.loc.bits() as usize],
    });
    let facts = LoopFacts {
        block: schedule.block,
        unroll: schedule.unroll,
        vector_bits: 8 * schedule.width as u32,
        refusal: None,
        may_leave: !lanes.hard.is_empty(),
    };
    let relocate = |relocation| ModuleReloc::from_mach_reloc(relocation, &context.func, FuncId::from_u32(0));
    let relocations = buffer.relocs().iter().map(relocate).collect();
    let code = MachineCode { bytes: buffer.data().to_vec(), instructions: 0..buffer.data().len(), relocations, facts };
    let tagged = tagged.collect();
    Ok((code, Sources { lanes, clif: context.func }, tagged))
}

impl MachineCode {
    /// The instructions in Intel's syntax, if they are x86's.
    pub fn listing(&self, target: &Target) -> String {
        match target.is_x86() {
            true => widen::listing(&self.bytes, self.instructions.start),
            false => self.bytes.chunks(4).map(|word| format!("{word:02x?}\n")).collect(),
        }
    }
}
