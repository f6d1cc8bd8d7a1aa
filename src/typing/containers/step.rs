//! One step, by the conventions of the library that its operands come from.

use smallvec::SmallVec;

use super::gaps::{adopt_gaps, as_held, as_read, where_answered};
use super::held::{Held, Origin, Zone};
use super::zones::{local_floor, local_time, meet_zones};
use crate::error::{Result, error};
use crate::expr::{
    Builtin, Call, Callee, DType, Form, Kind, Lambda, NAT, NullRule, Reach, Reduction, Routine, Term, TermId, TimeUnit,
};
use crate::graph::{Conventions, NodeId};
use crate::typing::missing::{Maybe, flags};
use crate::typing::reals::Typer;
use crate::typing::values::convert;

/// `type_as` types the form on some operands by mapfuse's own rules.
pub(in crate::typing) fn held_step(
    typer: &mut Typer,
    library: Conventions,
    form: &Form,
    operands: &mut [Held],
    type_as: impl FnOnce(&mut Typer, SmallVec<[Maybe; 4]>) -> Result<Maybe>,
) -> Result<Held> {
    // A missing key only leaves its row out.
    let keys = if let Form::Call(call) = form { call.given().find(|(own, ..)| own.name == "by") } else { None };
    keys.into_iter()
        .for_each(|(.., own)| operands[own.start].origin = operands[own.start].origin.min(Origin::Container));
    let mut origin = operands.iter().map(|operand| operand.origin).fold(Origin::Plain, Origin::max);
    typer.conventions = if origin == Origin::Plain { Conventions::PLAIN } else { library };
    adopt_gaps(typer, form, operands, origin);
    refine_duration(typer, library, form, operands)?;
    let mut zone = meet_zones(typer, operands)?;

    let had_flags = operands.iter().any(|operand| flags(typer, operand.maybe).is_some());
    let read = operands.iter().enumerate().map(|(position, &operand)| as_read(typer, form, position, operand, origin));
    let mut read: SmallVec<[_; 4]> = read.collect::<Result<_>>()?;
    let result = match (form, zone) {
        (&Form::Cast(DType::Date(unit)), Zone::Instant(input)) if is_of_clock(unit) => {
            let value;
            (value, zone) = local_floor(typer, library, read[0].value, input, unit)?;
            Maybe::new(value, read[0].present)
        }
        (Form::Call(call), Zone::Instant(input)) if is_field(call) => {
            read[0] = Maybe::new(local_time(typer, read[0].value, input)?, read[0].present);
            type_as(typer, read)?
        }
        (Form::Call(call), Zone::Instant(_)) if call.steps().any(reads_the_clock) => {
            return Err(error!(Type, "a step doesn't know the time zone of its dates")
                .with_help("take the field or the cast first, and pass that beside the dates"));
        }
        _ => type_as(typer, read)?,
    };
    let result = where_answered(typer, form, result)?;

    // pandas answers `isna` with plain bools.
    if form.null_rule() == NullRule::Test && library.nan_is_missing {
        origin = origin.min(Origin::Container);
    }
    let has_new_flags = !had_flags && form.reach() == Reach::Fold;
    let (maybe, origin) = as_held(typer, result, origin, has_new_flags)?;
    let zone = match (form, zone) {
        _ if typer.kind(maybe.value) != Kind::Date => Zone::Any,
        (Form::Time(literal), _) => Zone::of_literal(literal),
        (Form::Cast(_), Zone::Any) if typer.kind(operands[0].maybe.value) != Kind::Date => Zone::Unstated,
        _ => zone,
    };
    Ok(Held { maybe, origin, zone, underlay: underlay(form, operands) })
}

/// Whether a tick of the unit may start at another instant in a zone than in UTC. Offsets are whole seconds.
fn is_of_clock(unit: TimeUnit) -> bool {
    (TimeUnit::Years..TimeUnit::Seconds).contains(&unit)
}

fn is_field(call: &Call) -> bool {
    use Routine::*;
    matches!(call.callee, Callee::Routine(Year | Month | Day | Hour | Minute | Second | DayOfYear | DayOfWeek))
}

/// Whether a step's values would depend on a time zone.
fn reads_the_clock(step: &Lambda) -> bool {
    step.body.terms.values().any(|term| match &term.form {
        Form::Cast(DType::Date(unit)) => is_of_clock(*unit),
        Form::Call(call) => is_field(call),
        Form::Time(literal) => !literal.has_offset && literal.value.to_int() != NAT.into(),
        _ => false,
    })
}

fn underlay(form: &Form, operands: &[Held]) -> Option<NodeId> {
    let first = match form.null_rule() {
        _ if form.reach() != Reach::Element => return None,
        NullRule::Choice { condition: 0, .. } => 1,
        _ => 0,
    };
    let mut contained = operands[first..].iter().chain(operands).filter(|operand| operand.origin != Origin::Plain);
    contained.next().map(|operand| operand.underlay.unwrap_or(operand.maybe.value))
}

/// Before a step that truncates a duration, brings it to a unit that the library holds. So half an hour isn't nothing.
fn refine_duration(typer: &mut Typer, library: Conventions, form: &Form, operands: &mut [Held]) -> Result<()> {
    let Some([coarsest, usual]) = library.units else { return Ok(()) };
    let kinds: SmallVec<[_; 4]> = operands.iter().map(|operand| typer.kind(operand.maybe.value)).collect();
    let position = match (form, &kinds[..]) {
        (Form::Builtin(Builtin::Mul), [Kind::Duration, Kind::Float]) => 0,
        (Form::Builtin(Builtin::Mul), [Kind::Float, Kind::Duration]) => 1,
        (Form::Builtin(Builtin::TrueDivide | Builtin::FloorDivide), [Kind::Duration, Kind::Int | Kind::Float]) => 0,
        (Form::Call(call), [Kind::Duration, ..])
            if matches!(call.callee, Callee::Reduction(Reduction::Mean | Reduction::NanMean)) =>
        {
            0
        }
        _ => return Ok(()),
    };
    let duration = &mut operands[position].maybe.value;
    match typer.ty(*duration).dtype().time_unit() {
        Some(unit) if unit.is_of_calendar() => {
            return Err(error!(Type, "years and months have no fixed length, and so no fractions"));
        }
        Some(unit) if (TimeUnit::Weeks..coarsest).contains(&unit) => {
            *duration = convert(typer, *duration, DType::Duration(usual))?;
        }
        _ => {}
    }
    Ok(())
}

/// Leaves out each bound of a `clip` that is a missing scalar, as every library does.
pub(in crate::typing) fn without_missing_bounds(typer: &Typer, term: &mut Term, value: impl Fn(TermId) -> Held) {
    let Form::Call(call) = &mut term.form else { return };
    if call.callee != Callee::Routine(Routine::Clip) {
        return;
    }
    let bounds: Vec<_> = call.given().skip(1).map(|(parameter, _, own)| (parameter.name, own.start)).collect();
    for &(name, position) in bounds.iter().rev() {
        if value(term.operands[position]).is_gap(typer) {
            **call = call.clone().with(name, None);
            term.operands.remove(position);
        }
    }
}
