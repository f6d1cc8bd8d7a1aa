//! Folds of complex numbers.

use super::functions::apply_complex;
use super::parts::{join, parts};
use crate::error::Result;
use crate::expr::{Builtin, Op, Scalar};
use crate::graph::{Fold, NodeId, identity};
use crate::typing::reals::{Selection, Typer};

pub(in crate::typing) fn fold_complex(
    typer: &mut Typer,
    op: Op,
    values: NodeId,
    over: Selection,
    initial: Option<NodeId>,
) -> Result<NodeId> {
    let folded = match op {
        Op::Add => {
            let (parts, initial) = (parts(typer, values)?, initial.map(|initial| parts(typer, initial)).transpose()?);
            let [re, im] =
                [0, 1].map(|part| typer.fold_real(op, parts[part], over, initial.map(|initial| initial[part])));
            return join(typer, [re?, im?], typer.ty(values));
        }
        Op::Mul => product(typer, values, over)?,
        _ => extreme_of(typer, op, values, over, initial.is_some())?,
    };
    initial.map_or(Ok(folded), |initial| apply_complex(typer, op.builtin(), &[initial, folded]))
}

/// The only fold that mixes the parts, and so the only one that reaches a loop as complex.
fn product(typer: &mut Typer, mut values: NodeId, over: Selection) -> Result<NodeId> {
    if let Some(mask) = over.mask {
        let one = apply_complex(typer, Builtin::OnesLike, &[values])?;
        values = apply_complex(typer, Builtin::Select, &[values, one, mask])?;
    }
    let one = Scalar::from_int(typer.ty(values).dtype(), 1);
    Ok(typer.reduce(Fold::Op(Op::Mul, one), &[values], over, false))
}

/// In two passes: the extreme real part, and then the extreme imaginary part among those that have it.
fn extreme_of(typer: &mut Typer, op: Op, values: NodeId, over: Selection, may_be_empty: bool) -> Result<NodeId> {
    let [x, y] = parts(typer, values)?;
    let neutral = typer.graph.constant(identity(op, typer.ty(x).dtype()));
    let initial = may_be_empty.then_some(neutral);
    let has_nan = typer.apply_real(Builtin::IsNaN, &[y])?;
    let key = typer.apply_real(Builtin::Select, &[y, x, has_nan])?;
    let best = typer.fold_real(op, key, Selection { keepdims: true, ..over }, initial)?;
    let is_best = typer.apply_real(Builtin::Equal, &[key, best])?;
    let candidates = typer.apply_real(Builtin::Select, &[y, neutral, is_best])?;
    let [re, im] = [typer.fold_real(op, key, over, initial)?, typer.fold_real(op, candidates, over, initial)?];
    let is_nan = typer.apply_real(Builtin::IsNaN, &[re])?;
    let im = typer.apply_real(Builtin::Select, &[re, im, is_nan])?;
    join(typer, [re, im], typer.ty(values))
}
