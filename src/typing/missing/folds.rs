//! Reductions skip what is missing. One with nothing left is missing, unless it has `initial`, or its library
//! gives the identity.

use super::presence::{Maybe, all_present, always, flags, holds, values_of, whole_flags};
use crate::error::Result;
use crate::expr::{Builtin, Call, Callee, DType, Reduction, Role, Weak};
use crate::graph::{Body, Conventions, NodeId, Nulls};
use crate::typing::functions::{counting, reduction, selection};
use crate::typing::reals::{Selection, Typer};

pub(super) fn skipping_missing(
    typer: &mut Typer,
    call: &Call,
    operands: &[Maybe],
    combiner: Option<Body>,
) -> Result<Maybe> {
    let values = values_of(operands);
    if let Callee::Counting(function) = call.callee {
        let paired = call.given().filter(|(parameter, ..)| parameter.role == Role::Paired);
        let paired: Vec<_> = paired.map(|(.., own)| operands[own.start]).collect();
        let present = all_present(typer, &paired);
        let present = flags(typer, Maybe::new(values[0], present));
        return counting(typer, function, call, &values, present).map(Maybe::from);
    }
    let condition = call.given().find(|(parameter, ..)| parameter.name == "where").map(|(.., own)| own.start);
    let present = |typer: &mut Typer, position: usize| match flags(typer, operands[position]) {
        Some(_) if Some(position) == condition => Ok(Some(holds(typer, operands[position]))),
        _ if position > 0 && call.has_keys() => whole_flags(typer, operands[position]),
        own => Ok(own),
    };
    let over = Selection { may_be_empty: true, ..selection(typer, call, &values, &present)? };
    let value = reduction(typer, call, &values, over, combiner)?;

    let mut needed: Vec<_> = ["initial", "ddof"].iter().filter_map(|name| call.value(name, operands)).collect();
    if call.value("initial", operands).is_none() {
        let has_answer = has_answer(typer, call, &values, over)?;
        needed.extend(has_answer.map(|has_answer| Maybe::new(value, Some(has_answer))));
    }
    let present = all_present(typer, &needed).unwrap_or_else(|| always(typer));
    Ok(Maybe::new(value, Some(present)))
}

/// Whether enough elements are left for a result. `None` if they always are.
fn has_answer(typer: &mut Typer, call: &Call, operands: &[NodeId], over: Selection) -> Result<Option<NodeId>> {
    use Reduction::*;
    let Callee::Reduction(reduction) = call.callee else { unreachable!("`{}` is no reduction", call.name()) };
    let has_identity = matches!(reduction, Sum | NanSum | Prod | NanProd | Any | All | And | Or | Xor);
    let ddof = call.value("ddof", operands).filter(|_| typer.conventions != Conventions::PLAIN);
    if has_identity && typer.conventions.nothing_sums_to_zero
        || ddof.is_none() && over.mask.is_none() && !may_meet_nothing(typer)
    {
        return Ok(None);
    }
    if ddof.is_none() && !matches!(reduction, Mean | Var | Std) {
        return typer.meets_any(over).map(Some);
    }
    // These count their elements anyway. In every library, a variance without a degree of freedom is missing.
    let count = typer.count(over)?;
    let zero = typer.literal(Weak::Int(0));
    let least = typer.apply_real(Builtin::Maximum, &[ddof.unwrap_or(zero), zero])?;
    let is_enough = typer.apply_real(Builtin::Gt, &[count, least])?;
    typer.convert_real(is_enough, DType::Bool).map(Some)
}

/// Whether some value may have no elements. Only an empty input or a slice can make one.
fn may_meet_nothing(typer: &mut Typer) -> bool {
    let has_full_column = typer.graph.inputs.iter().any(|input| input.nulls == Nulls::Absent);
    let is_known_full =
        has_full_column && typer.assumptions.inputs_have_elements && !typer.graph.shapes.are_rearranged();
    typer.graph.reliance.inputs_have_elements |= is_known_full;
    !is_known_full
}
