//! Harmless values under the nulls, for steps in which garbage would be a hard argument or a bad index.

use super::presence::{Maybe, flags};
use crate::error::Result;
use crate::expr::{Builtin, Garbage, Kind, Weak};
use crate::graph::NodeId;
use crate::typing::reals::Typer;
use crate::typing::values::{apply, cast};

/// Whether garbage under a null could slow a step down, on these operands.
pub(super) fn minds(typer: &Typer, garbage: Garbage, operands: &[Maybe]) -> bool {
    let has = |kind: Kind| operands.iter().any(|operand| typer.kind(operand.value) == kind);
    match garbage {
        Garbage::Any => true,
        Garbage::Integers => !has(Kind::Float),
        Garbage::Complex => has(Kind::Complex),
        Garbage::UnlessSquared => typer.as_literal(operands[1].value).is_none_or(|exponent| exponent.to_f64() != 2.0),
    }
}

/// The value, with `harmless` wherever it is missing.
pub(super) fn masked_with(typer: &mut Typer, value: Maybe, harmless: Weak) -> Result<NodeId> {
    // A plain number has no garbage, and mustn't get a dtype here.
    let Some(flags) = flags(typer, value).filter(|_| !typer.ty(value.value).is_weak()) else { return Ok(value.value) };
    let harmless = typer.literal(harmless);
    let harmless = cast(typer, harmless, typer.ty(value.value).dtype())?;
    apply(typer, Builtin::Where, &[flags, value.value, harmless])
}
