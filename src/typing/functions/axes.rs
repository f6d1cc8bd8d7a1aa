//! The axes that a call names, checked against its operand.

use crate::error::{Result, error};
use crate::expr::Call;
use crate::graph::NodeId;
use crate::shape::{Axes, back_from_last};
use crate::typing::reals::Typer;

/// The `axes` that the function `name` is given, for an operand of this rank. `None` stands for all of them.
pub(in crate::typing) fn resolve_axes(
    name: &str,
    axes: Option<&[i64]>,
    rank: usize,
    operand: impl Fn() -> String,
) -> Result<Axes> {
    let Some(axes) = axes else { return Ok(Axes::all(rank)) };
    axes.iter().try_fold(Axes::NONE, |set, &axis| {
        let back = resolve_axis(name, axis, rank, &operand)?;
        if set.has(back) {
            return Err(error!(Shape, "`{name}` is given axis {axis} of `{}` twice", operand()));
        }
        Ok(Axes(set.0 | 1 << back))
    })
}

/// One `axis` that the function `name` is given, counted back from the last of an operand of this rank.
pub(super) fn resolve_axis(name: &str, axis: i64, rank: usize, operand: impl Fn() -> String) -> Result<usize> {
    let refusal = || error!(Shape, "axis {axis} is out of range: `{name}` takes `{}` as {rank}-d", operand());
    back_from_last(axis, rank).ok_or_else(refusal)
}

/// The one axis that a call takes, counted back from the last, among those of the array and so many `new` ones.
pub(in crate::typing) fn one_axis(typer: &Typer, call: &Call, array: NodeId, new: usize) -> Result<usize> {
    let axis = match (call.axes(), call.callee.default_axis()) {
        (Some(&[axis]), _) | (None, Some(axis)) => axis,
        _ => return Err(error!(Type, "`{}` takes one axis", call.name())),
    };
    resolve_axis(call.name(), axis, typer.rank(array) + new, || typer.graph.quoted(array))
}
