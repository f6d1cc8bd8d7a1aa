//! Ticks, and NaT among them.

use crate::error::{Result, error};
use crate::expr::{Builtin, DType, Kind, NAT, Scalar, Weak};
use crate::graph::{Action, Fault, NodeId, Type};
use crate::typing::reals::{Formula, Typer};

/// A float as ticks, and whether 64 bits don't hold it. It is then NaT.
pub(super) static TRUNCATE: Formula = Formula::new(&["fits = abs(x) < 2.0**63; where(fits, i64(x), -2**63), ~fits"]);

/// The ticks of a date or a duration, or any other number as ticks.
pub(in crate::typing) fn ticks(typer: &mut Typer, id: NodeId) -> Result<NodeId> {
    const TOO_LARGE: Fault = Fault::Other("a number overflows the 64 bits of a date or a duration");
    let node = typer.graph[id].clone();
    match (node.dtype().kind(), &node.action) {
        (Kind::Date | Kind::Duration, Action::Cast) => Ok(node.operands[0]),
        (Kind::Date | Kind::Duration, Action::Const(value)) => Ok(typer.graph.constant(value.cast(DType::I64))),
        (Kind::Date | Kind::Duration, _) => Ok(typer.graph.cast(id, DType::I64)),
        (Kind::Float, _) => {
            let wide = typer.convert_real(id, DType::F64)?;
            let [ticks, is_lost] = typer.inline(&TRUNCATE, &[wide])?;
            let is_finite = typer.apply_real(Builtin::IsFinite, &[wide])?;
            let overflows = typer.apply_real(Builtin::And, &[is_lost, is_finite])?;
            Ok(typer.watch(TOO_LARGE, ticks, overflows))
        }
        (Kind::Int, _) if node.ty == Type::Strong(DType::U64) => {
            let ticks = typer.convert_real(id, DType::I64)?;
            let zero = typer.literal(Weak::Int(0));
            let has_wrapped = typer.apply_real(Builtin::Lt, &[ticks, zero])?;
            Ok(typer.watch(TOO_LARGE, ticks, has_wrapped))
        }
        (Kind::Complex, _) => Err(error!(Type, "a complex number can't be a date or a duration")),
        (Kind::Bool | Kind::Int, _) => typer.convert_real(id, DType::I64),
    }
}

pub(super) fn of_ticks(typer: &mut Typer, ticks: NodeId, dtype: DType) -> NodeId {
    match typer.graph.as_constant(ticks) {
        Some(value) => typer.graph.constant(value.cast(dtype)),
        None => typer.graph.cast(ticks, dtype),
    }
}

pub(super) fn is_nat(typer: &mut Typer, ticks: NodeId) -> Result<NodeId> {
    let nat = typer.graph.constant(NAT.into());
    typer.apply_real(Builtin::Equal, &[ticks, nat])
}

/// `value`, or where any of `ticks` is NaT, what stands for that in its dtype: NaT, or NaN.
pub(super) fn unless_nat(typer: &mut Typer, value: NodeId, ticks: &[NodeId]) -> Result<NodeId> {
    let instead = if typer.ty(value) == Type::Strong(DType::F64) { Scalar::from(f64::NAN) } else { NAT.into() };
    let instead = typer.graph.constant(instead);
    let has_nat = any_nat(typer, ticks)?;
    typer.apply_real(Builtin::Select, &[instead, value, has_nat])
}

pub(super) fn any_nat(typer: &mut Typer, ticks: &[NodeId]) -> Result<NodeId> {
    let first = is_nat(typer, ticks[0])?;
    ticks[1..].iter().try_fold(first, |any, &ticks| {
        let is_nat = is_nat(typer, ticks)?;
        typer.apply_real(Builtin::Or, &[any, is_nat])
    })
}
