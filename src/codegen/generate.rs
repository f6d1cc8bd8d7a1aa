//! The back half of the compiler, pass by pass: one variant of one body becomes one loop.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use cranelift::codegen::control::ControlPlane;
use cranelift::codegen::ir::Function;
use cranelift::codegen::isa::TargetIsa;
use cranelift::codegen::{CompiledCode, Context, verify_function};
use cranelift::module::{FuncId, ModuleReloc};

use super::abi::Abi;
use super::schedule::{LONGEST_BLOCK, Schedule, is_light};
use super::x86::{self, Refusal, Substitute, Tagged};
use super::{Target, Width, loops};
use crate::error::{Result, error};
use crate::graph::Body;
use crate::lower::{BlockSize, Lanes, Mode, Prim, Variant, lower, verify_lanes};
use crate::process::{DefaultFloatMode, Once, hold_off_forks};

/// The first loop that the widening pass refused in this process. A refusal costs only speed, so tests must look for it.
pub(crate) static FIRST_REFUSAL: Once<Refusal> = Once::new();

/// One loop for one target, not yet installed.
pub(crate) struct MachineCode {
    pub bytes: Vec<u8>,
    /// Where the instructions lie among the bytes. The rest are constants.
    pub instructions: Range<usize>,
    pub(super) relocations: Vec<ModuleReloc>,
    pub facts: LoopFacts,
}

#[derive(Clone, Debug)]
pub(crate) struct LoopFacts {
    pub abi: Abi,
    /// How many registers of the widest lane type a block is.
    pub unroll: usize,
    pub width: Width,
    /// Whether the [cached](Variant::cached) variant differs from this one.
    pub is_wider_if_cached: bool,
    /// Why the widening pass refused a wider loop, if it did.
    pub refusal: Option<Refusal>,
    /// Whether the loop can leave at a hard block.
    pub may_leave: bool,
    /// Whether what lies in a block's spare lanes can make it leave, raise an alarm, or take more rounds.
    pub minds_padding: bool,
    pub raises_alarms: bool,
}

/// What a loop was made from.
pub(crate) struct Sources {
    pub lanes: Lanes,
    pub clif: Function,
}

/// Makes a loop that is as wide as the target and the widening pass allow.
///
/// One that is to work `beside` another is no wider, and its block divides that one's.
pub(crate) fn generate(
    body: &Body,
    variant: Variant,
    target: &Target,
    beside: Option<&LoopFacts>,
) -> Result<(MachineCode, Sources)> {
    let _no_fork = hold_off_forks();
    let _mode = DefaultFloatMode::enter();
    let (widest, longest_block) = match beside {
        _ if variant.mode == Mode::Recurrence => (Width::Bits128, 1),
        Some(first) => (first.width, first.abi.block),
        None if variant.block == BlockSize::Short => (target.widths.widest.min(Width::Bits256), LONGEST_BLOCK),
        None => (target.widths.widest, LONGEST_BLOCK),
    };
    let widest_light = if variant.cached { target.widths.cached } else { target.widths.light };
    let mut refusal = None;
    let mut is_wider_if_cached = false;
    let mut light_lanes = None;
    for width in Width::ALL.into_iter().filter(|&width| width <= widest) {
        // Spell each op as lane ops.
        let features = target.features(width);
        let lanes = light_lanes.take_if(|_| width == widest_light).unwrap_or_else(|| lower(body, variant, features));
        if cfg!(debug_assertions) {
            verify_lanes(&lanes, features)?;
        }

        // Calls on lanes can't be widened.
        if width > Width::Bits128 && lanes.steps.values().any(|step| matches!(step.prim, Prim::Call(_))) {
            continue;
        }
        // A narrower loop may need several steps for one of AVX-512's, and then be far from light.
        let lower_narrower = || lower(body, variant, target.features(widest_light));
        if width > widest_light
            && beside.is_none()
            && is_light(&lanes)
            && is_light(light_lanes.get_or_insert_with(lower_narrower))
        {
            is_wider_if_cached = width <= target.widths.cached;
            continue;
        }

        // Write the loop around them, and have Cranelift compile it.
        let schedule = Schedule::new(&lanes, width, target.registers(), variant.block, longest_block);
        let (function, substitutes) = loops::build(&lanes, &schedule, target, variant);
        let (clif, compiled) = compile(function, target.isa(width))?;

        // Widen what it made, or else try the next width down.
        let narrow = compiled.code_buffer();
        let (bytes, entry) = match width {
            Width::Bits128 => (narrow.to_vec(), 0),
            _ => match x86::widen(narrow, &tagged(&compiled, &substitutes), width) {
                Ok(widened) => widened,
                Err(reason) => {
                    FIRST_REFUSAL.get_or_init(|| reason.clone());
                    refusal.get_or_insert(reason);
                    continue;
                }
            },
        };

        let slots = lanes.slots.values().copied().collect();
        let abi = Abi { slots, block: schedule.block, stores: variant.stores };
        let may_leave = !lanes.hard.is_empty();
        let raises_alarms = !lanes.alarms.is_empty();
        let minds_padding = may_leave || raises_alarms || !lanes.inner_loops.is_empty();
        let facts = LoopFacts {
            abi,
            unroll: schedule.unroll(),
            width,
            is_wider_if_cached,
            refusal,
            may_leave,
            minds_padding,
            raises_alarms,
        };
        let relocate = |relocation| ModuleReloc::from_mach_reloc(relocation, &clif, FuncId::from_u32(0));
        let relocations = compiled.buffer.relocs().iter().map(relocate).collect();
        let code = MachineCode { instructions: entry..bytes.len(), bytes, relocations, facts };
        return Ok((code, Sources { lanes, clif }));
    }
    unreachable!("nothing refuses 128 bits")
}

fn compile(function: Function, isa: &dyn TargetIsa) -> Result<(Function, CompiledCode)> {
    if cfg!(debug_assertions) {
        verify_function(&function, isa).map_err(|faults| error!(Internal, "a loop's CLIF is wrong: {faults}"))?;
    }
    let mut context = Context::for_function(function);
    let attempt = || match context.compile(isa, &mut ControlPlane::default()) {
        Ok(_) => Ok(()),
        Err(failure) => Err(format!("{:?}", failure.inner)),
    };
    // Cranelift panics on some of what it can't lower, and a host shouldn't go down for that.
    let outcome = catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|_| Err("it panicked".into()));
    outcome.map_err(|cause| error!(Unsupported, "Cranelift can't compile this loop for {}: {cause}", isa.triple()))?;
    let compiled = context.take_compiled_code().ok_or_else(|| error!(Unsupported, "Cranelift gave no code"))?;
    Ok((context.func, compiled))
}

/// The code of each carrier, which its source location tags.
fn tagged(compiled: &CompiledCode, substitutes: &[Substitute]) -> Vec<Tagged> {
    let ranges = compiled.buffer.get_srclocs_sorted().iter().filter(|range| !range.loc.is_default());
    let with_substitute = ranges.map(|range| {
        let tag = range.loc.bits() as usize;
        Tagged { bytes: range.start as usize..range.end as usize, tag, substitute: substitutes[tag] }
    });
    with_substitute.collect()
}
