//! Casts, builtins and folds on values of any kind. Each goes to the layer for that kind.

use smallvec::SmallVec;

use super::complex::{apply_complex, convert_complex, fold_complex, is_nonzero, make_complex};
use super::reals::{Selection, Typer};
use super::time::{apply_time, convert_time, counted_in, fold_time, ticks};
use crate::error::Result;
use crate::expr::{Builtin, DType, Kind, Meaning, Op, Typing};
use crate::graph::{NodeId, Type};

/// The value in `dtype`, through a cast only if it needs one.
pub(super) fn convert(typer: &mut Typer, id: NodeId, dtype: DType) -> Result<NodeId> {
    if typer.ty(id) == Type::Strong(dtype) {
        return Ok(id);
    }
    match typer.kind(id).max(dtype.kind()) {
        Kind::Date | Kind::Duration if dtype.is_time() => convert_time(typer, id, dtype),
        Kind::Date | Kind::Duration => {
            let ticks = ticks(typer, id)?;
            convert(typer, ticks, dtype)
        }
        Kind::Complex => convert_complex(typer, id, dtype),
        Kind::Bool | Kind::Int | Kind::Float => typer.convert_watched(id, dtype),
    }
}

/// As [`convert`], for a cast that is asked for. A number then counts the ticks of a time under any conventions.
pub(super) fn cast(typer: &mut Typer, id: NodeId, dtype: DType) -> Result<NodeId> {
    if dtype.is_time() && typer.kind(id) < Kind::Date {
        counted_in(typer, id, dtype)
    } else {
        convert(typer, id, dtype)
    }
}

/// The value with a dtype. A weak one takes the one that it has without a partner.
pub(super) fn strong(typer: &mut Typer, id: NodeId) -> Result<NodeId> {
    convert(typer, id, typer.ty(id).dtype())
}

/// Promotes the operands and applies what the builtin means.
pub(super) fn apply(typer: &mut Typer, builtin: Builtin, operands: &[NodeId]) -> Result<NodeId> {
    if let Meaning::ConditionFirst(op) = builtin.meaning() {
        return apply(typer, op.builtin(), &[operands[1], operands[2], operands[0]]);
    }
    let mut operands = SmallVec::<[_; 3]>::from_slice(operands);
    let values = if builtin.row().typing == Typing::Logic { 0 } else { builtin.promoted() };
    for condition in &mut operands[values..] {
        *condition = truth(typer, *condition)?;
    }
    match operands.iter().map(|&operand| typer.kind(operand)).fold(Kind::Bool, Kind::max) {
        Kind::Date | Kind::Duration => apply_time(typer, builtin, &operands),
        Kind::Complex => apply_complex(typer, builtin, &operands),
        Kind::Bool | Kind::Int | Kind::Float if builtin == Builtin::Complex => make_complex(typer, &operands),
        Kind::Bool | Kind::Int | Kind::Float => typer.apply_real(builtin, &operands),
    }
}

/// Whether a complex number, a date or a duration isn't zero. Any other value stays as it is.
fn truth(typer: &mut Typer, id: NodeId) -> Result<NodeId> {
    match typer.kind(id) {
        Kind::Complex => is_nonzero(typer, id),
        Kind::Date | Kind::Duration => convert(typer, id, DType::Bool),
        Kind::Bool | Kind::Int | Kind::Float => Ok(id),
    }
}

pub(super) fn fold(
    typer: &mut Typer,
    op: Op,
    values: NodeId,
    over: Selection,
    initial: Option<NodeId>,
) -> Result<NodeId> {
    match typer.kind(values) {
        Kind::Date | Kind::Duration => fold_time(typer, op, values, over, initial),
        Kind::Complex => fold_complex(typer, op, values, over, initial),
        Kind::Bool | Kind::Int | Kind::Float => typer.fold_real(op, values, over, initial),
    }
}

/// The selection, less its NaNs or its NaTs.
pub(super) fn without_nans(typer: &mut Typer, over: Selection) -> Result<Selection> {
    let is_number = apply(typer, Builtin::Equal, &[over.array; 2])?;
    let mask = over.mask.map_or(is_number, |mask| typer.graph.op(Op::And, &[mask, is_number]));
    Ok(Selection { mask: Some(mask), ..over })
}
