//! Folds of dates and durations.

use super::functions::order_key;
use super::units::{is_nat, of_ticks, ticks};
use crate::error::Result;
use crate::expr::{Builtin, NAT, Op};
use crate::graph::NodeId;
use crate::typing::reals::{Selection, Typer};

/// A sum, or an extreme.
pub(in crate::typing) fn fold_time(
    typer: &mut Typer,
    op: Op,
    values: NodeId,
    over: Selection,
    initial: Option<NodeId>,
) -> Result<NodeId> {
    let (ticks, initial) = (ticks(typer, values)?, initial.map(|initial| ticks(typer, initial)).transpose()?);
    let folded = match op {
        Op::Add => sum_of_ticks(typer, ticks, over, initial)?,
        _ => extreme_of_ticks(typer, op, ticks, over, initial)?,
    };
    Ok(of_ticks(typer, folded, typer.ty(values).dtype()))
}

fn sum_of_ticks(typer: &mut Typer, ticks: NodeId, over: Selection, initial: Option<NodeId>) -> Result<NodeId> {
    let (is_nat, starts_as_nat) = (is_nat(typer, ticks)?, initial.map(|initial| is_nat(typer, initial)).transpose()?);
    let has_nat = typer.fold_real(Op::Or, is_nat, over, starts_as_nat)?;
    let (sum, nat) = (typer.fold_real(Op::Add, ticks, over, initial)?, typer.graph.constant(NAT.into()));
    typer.apply_real(Builtin::Select, &[nat, sum, has_nat])
}

fn extreme_of_ticks(
    typer: &mut Typer,
    op: Op,
    ticks: NodeId,
    over: Selection,
    initial: Option<NodeId>,
) -> Result<NodeId> {
    let keys = order_key(typer, op.builtin(), ticks, Builtin::Sub)?;
    let initial = initial.map(|initial| order_key(typer, op.builtin(), initial, Builtin::Sub)).transpose()?;
    let on_integers = if matches!(op, Op::Minimum | Op::FMin) { Op::Minimum } else { Op::Maximum };
    let extreme = typer.fold_real(on_integers, keys, over, initial)?;
    order_key(typer, op.builtin(), extreme, Builtin::Add)
}
