//! Folds of dates and durations.

use super::order::order_key;
use super::ticks::{is_nat, of_ticks, ticks};
use crate::error::Result;
use crate::expr::{Builtin, DType, NAT, Op};
use crate::graph::{Fault, NodeId};
use crate::typing::reals::{Formula, Selection, Typer};

/// Whether a sum `x` has wrapped round or fallen on NaT, given its estimate `y` in floats.
static OVERFLOWS: Formula = Formula::new(&["(abs(y - f64(x)) > 2.0**62) | (x == -2**63)"]);

/// The exact mean of `u` values, truncated. The estimate comes so near that what it leaves of the sum doesn't wrap.
static MEAN: Formula = Formula::new(&["
    near = i64(y / u)
    left = x - near*u
    below = near + left // u
    where(u == 0, -2**63, below + ((below < 0) & (left % u != 0)))"]);

/// A sum of ticks.
struct Total {
    wrapped: NodeId,
    /// The sum in floats, which doesn't wrap.
    estimate: NodeId,
    has_nat: NodeId,
}

impl Total {
    fn of(typer: &mut Typer, ticks: NodeId, over: Selection, initial: Option<NodeId>) -> Result<Self> {
        let mut fold = |op, of: fn(&mut Typer, NodeId) -> Result<NodeId>| {
            let values = of(typer, ticks)?;
            let initial = initial.map(|initial| of(typer, initial)).transpose()?;
            typer.fold_real(op, values, over, initial)
        };
        Ok(Self {
            has_nat: fold(Op::Or, is_nat)?,
            wrapped: fold(Op::Add, |_, ticks| Ok(ticks))?,
            estimate: fold(Op::Add, |typer, ticks| typer.convert_real(ticks, DType::F64))?,
        })
    }

    fn unless_nat(&self, typer: &mut Typer, ticks: NodeId) -> Result<NodeId> {
        let nat = typer.graph.constant(NAT.into());
        typer.apply_real(Builtin::Select, &[nat, ticks, self.has_nat])
    }
}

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
        Op::Add => {
            let total = Total::of(typer, ticks, over, initial)?;
            let [overflows] = typer.inline(&OVERFLOWS, &[total.wrapped, total.estimate])?;
            let sum = typer.watch(Fault::Overflow("sum", typer.ty(values).dtype()), total.wrapped, overflows);
            total.unless_nat(typer, sum)?
        }
        _ => extreme_of_ticks(typer, op, ticks, over, initial)?,
    };
    Ok(of_ticks(typer, folded, typer.ty(values).dtype()))
}

/// The mean of so many durations, which has an answer even if their sum overflows.
pub(in crate::typing) fn mean_of_durations(
    typer: &mut Typer,
    values: NodeId,
    over: Selection,
    count: NodeId,
) -> Result<NodeId> {
    let ticks = ticks(typer, values)?;
    let count = typer.convert_real(count, DType::I64)?;
    let total = Total::of(typer, ticks, over, None)?;
    let [mean] = typer.inline(&MEAN, &[total.wrapped, total.estimate, count])?;
    let mean = total.unless_nat(typer, mean)?;
    Ok(of_ticks(typer, mean, typer.ty(values).dtype()))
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
