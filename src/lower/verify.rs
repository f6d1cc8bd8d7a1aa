//! What the code generator may take for granted about lane ops. Debug builds check it.
//!
//! - Arguments come before their users, and run in a phase whose values the user can see.
//! - A step has as many arguments as its primitive takes, of the right size.
//! - A primitive is used only on lanes that have it, and only if the machine has it.
//! - A load or a store has its slot's size, and suits its role. Every result is stored once.
//! - An accumulator keeps its size.

use super::{Features, Lane, Lanes, Phase, Prim, Resize, Role, Shift, SlotType, Step, Test, Value};
use crate::error::{Result, ensure};

pub(crate) fn verify_lanes(lanes: &Lanes, features: Features) -> Result<()> {
    let size = |value| lanes.steps[value].lane.size();
    for (value, step) in &lanes.steps {
        for &arg in &step.args {
            ensure!(arg < value, "{value} comes before {arg}");
            ensure!(can_see(step.phase, lanes.steps[arg].phase), "{value} can't see {arg}, of another phase");
        }
        ensure!(exists(step, features), "there is no {:?} on {:?}", step.prim, step.lane);
        ensure!(has_its_arguments(lanes, step), "{value} has the wrong arguments: {step:?}");
    }
    for (slot, lane, phase) in lanes.loads() {
        let is_allowed = match lanes.slots[slot].role {
            Role::Argument => phase == Phase::Block,
            Role::Uniform => phase == Phase::Row,
            Role::Result => phase == Phase::Resume,
            Role::Total | Role::Table => false,
            Role::LaneMask => matches!(phase, Phase::Finish(_)),
        };
        ensure!(is_allowed && lane.size() == usize::from(lanes.slots[slot].size), "{slot} can't be loaded as {lane:?}");
    }
    let results = lanes.slots.iter().filter(|(_, ty)| matches!(ty.role, Role::Result | Role::Total));
    let stores = lanes.stored().map(|(slot, lane)| (slot, lane.size()));
    ensure!(stores.eq(results.map(|(slot, ty)| (slot, usize::from(ty.size)))), "the stores aren't the results");
    for total in &lanes.accumulators {
        let mut others = total.resumed.into_iter().chain([total.next]);
        ensure!(others.all(|value| size(value) == size(total.start)), "{total:?} changes its size");
    }
    Ok(())
}

fn can_see(user: Phase, argument: Phase) -> bool {
    match (user, argument) {
        (Phase::Finish(fewer), Phase::Finish(more)) => fewer <= more,
        _ => argument == Phase::Row || argument == user,
    }
}

fn exists(&Step { prim, lane, .. }: &Step, features: Features) -> bool {
    let is_int = !lane.is_float();
    let is_had = match (prim, lane) {
        (Prim::ShiftEach(_), Lane::I32) | (Prim::ShiftEach(Shift::Left | Shift::Right), Lane::I64) => {
            features.shift_each
        }
        (Prim::Permute, Lane::I8) => features.shift_each && !features.avx512,
        (Prim::Permute, Lane::I32) => features.shift_each,
        (Prim::ToFloat, Lane::F64)
        | (Prim::ToInt | Prim::ShiftBy(Shift::RightSigned, _), Lane::I64)
        | (Prim::UnsignedToFloat | Prim::ToUnsigned, _) => features.all_conversions,
        // Cranelift has a sequence for it.
        (Prim::Mul, _) => !features.quick_halves || lane != Lane::I64,
        _ => features.avx512 || !prim.is_optional(lane),
    };
    if !is_had || lane == Lane::Pair && !matches!(prim, Prim::Load(_) | Prim::Join) {
        return false;
    }
    match prim {
        Prim::Const(bits) => bits <= lane.ones(),
        Prim::Load(_) | Prim::Running(_) | Prim::Total(_) | Prim::UpperHalf => true,
        Prim::State(..) | Prim::LastState(..) => true,
        Prim::Field(..) => matches!(lane, Lane::I32 | Lane::I64),
        Prim::TableRegister(..) | Prim::Permute => matches!(lane, Lane::I8 | Lane::I32 | Lane::I64),
        Prim::Gather { bytes, .. } => {
            matches!(lane, Lane::I32 | Lane::I64) && (usize::from(bytes) == lane.size() || !features.shift_each)
        }
        Prim::Add | Prim::Sub | Prim::Mul | Prim::And | Prim::Or | Prim::Xor | Prim::AndNot | Prim::Select => true,
        Prim::Div | Prim::Sqrt | Prim::Fma { .. } | Prim::Round(_) => lane.is_float(),
        Prim::PermuteTwo => lane == Lane::I32,
        Prim::Min | Prim::Max | Prim::Bitwise(_) => true,
        Prim::MinUnsigned | Prim::MaxUnsigned => is_int,
        Prim::Compare(test) => lane.is_float() || matches!(test, Test::Equal | Test::Less),
        Prim::MulHigh => matches!(lane, Lane::I16 | Lane::I32),
        Prim::MulHalves | Prim::MinHalves => lane == Lane::I64,
        Prim::ShiftBy(shift, count) => is_int && count < lane.bits() && (shift, lane) != (Shift::RightSigned, Lane::I8),
        Prim::ShiftEach(_) => is_int && lane != Lane::I8,
        Prim::ToFloat | Prim::UnsignedToFloat | Prim::Scale => lane.is_float(),
        Prim::ToInt | Prim::ToUnsigned | Prim::LeadingZeros => matches!(lane, Lane::I32 | Lane::I64),
        Prim::Widen(Resize::Signed | Resize::Unsigned) | Prim::Narrow(Resize::Signed | Resize::Unsigned) => is_int,
        Prim::Widen(Resize::Float | Resize::Integer) | Prim::Call(_) => lane == Lane::F64,
        Prim::Widen(Resize::Half) => features.half_floats && lane == Lane::F32,
        Prim::Part(part) => lane.is_float() && part < 2,
        Prim::Join => matches!(lane, Lane::I64 | Lane::Pair),
        Prim::Narrow(Resize::Float) => lane == Lane::F32,
        Prim::Narrow(Resize::Integer) => lane == Lane::I32,
        Prim::Narrow(Resize::Half) => features.half_floats && lane == Lane::I16,
    }
}

fn has_its_arguments(lanes: &Lanes, step: &Step) -> bool {
    let own = step.lane.size();
    let are = |count: usize, size: usize| {
        step.args.len() == count && step.args.iter().all(|&arg| lanes.steps[arg].lane.size() == size)
    };
    let is_table = |slot| lanes.slots[slot] == SlotType::TABLE;
    match step.prim {
        Prim::Const(_) | Prim::Load(_) => step.args.is_empty(),
        Prim::Field(slot, _) | Prim::TableRegister(slot, _) => step.args.is_empty() && is_table(slot),
        Prim::Gather { slot, .. } => are(1, own) && is_table(slot),
        Prim::Permute => are(2, own),
        Prim::Running(index) | Prim::Total(index) => step.args.is_empty() && index < lanes.accumulators.len(),
        Prim::State(index, field) | Prim::LastState(index, field) => {
            let field = lanes.inner_loops.get(index).and_then(|inner| inner.fields.get(field));
            let has_own_size = |value: Value| lanes.steps[value].lane.size() == own;
            step.args.is_empty() && field.is_some_and(|field| has_own_size(field.start) && has_own_size(field.next))
        }
        Prim::UpperHalf | Prim::Sqrt | Prim::Round(_) | Prim::ShiftBy(..) | Prim::LeadingZeros => are(1, own),
        Prim::ToFloat | Prim::UnsignedToFloat | Prim::ToInt | Prim::ToUnsigned => are(1, own),
        Prim::Add | Prim::Sub | Prim::Mul | Prim::Div | Prim::MulHigh | Prim::MulHalves | Prim::Call(_) => are(2, own),
        Prim::Min | Prim::Max | Prim::MinUnsigned | Prim::MaxUnsigned | Prim::MinHalves | Prim::Compare(_) => {
            are(2, own)
        }
        Prim::And | Prim::Or | Prim::Xor | Prim::AndNot | Prim::ShiftEach(_) | Prim::Scale => are(2, own),
        Prim::Fma { .. } | Prim::Select | Prim::Bitwise(_) | Prim::PermuteTwo => are(3, own),
        Prim::Narrow(_) | Prim::Part(_) => are(1, 2 * own),
        Prim::Join => are(2, own / 2),
        Prim::Widen(_) => {
            let is_from_load = step.args.iter().all(|&arg| matches!(lanes.steps[arg].prim, Prim::Load(_)));
            are(1, own / 2) || is_from_load && step.phase != Phase::Row && (are(1, own / 4) || are(1, own / 8))
        }
    }
}
