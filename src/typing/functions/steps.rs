//! One term on plain values, whatever its form.

use super::joins::joining;
use super::lists::list;
use super::reductions::{reduction, selection};
use super::routines::routine;
use super::subscripts::{as_plain_integer, subscript, transpose};
use super::tables::take;
use crate::error::{Result, error};
use crate::expr::{Builtin, Callee, Form, Kind, Pick, Program, Weak};
use crate::graph::{Body, NodeId, Type};
use crate::typing::reals::Typer;
use crate::typing::values::{apply, cast, strong};

/// The call of `reduce` comes with its `combiner`.
pub(in crate::typing) fn plain_step(
    typer: &mut Typer,
    form: &Form,
    operands: &[NodeId],
    combiner: Option<Body>,
) -> Result<NodeId> {
    match form {
        Form::Placeholder(_) => unreachable!("a placeholder is always an input"),
        Form::Name(name) => Ok(typer.literal(Weak::Float(Program::constant_named(name).unwrap_or(f64::NAN)))),
        Form::Literal(value) => Ok(typer.literal(*value)),
        Form::HugeLiteral(_) => unreachable!("a huge literal is always folded"),
        Form::Time(literal) => Ok(typer.graph.constant(literal.value)),
        // PopLibs' names spell a cast that changes nothing, so it stays until a rule removes it.
        Form::Cast(dtype) if typer.ty(operands[0]) == Type::Strong(*dtype) && dtype.kind() <= Kind::Float => {
            Ok(typer.graph.cast(operands[0], *dtype))
        }
        Form::Cast(dtype) => cast(typer, operands[0], *dtype),
        Form::BareBitwise(op) if typer.is_bool(operands[0]) != typer.is_bool(operands[1]) => {
            let symbol = op.symbol();
            Err(error!(Type, "`{symbol}` binds tighter than a comparison, so this mixes a bool with a number")
                .with_help(format!("put each comparison in brackets, as in `(a > 1) {symbol} (b > 20)`")))
        }
        Form::Builtin(op) if *op != Builtin::Complex && operands.iter().all(|&id| typer.kind(id) <= Kind::Float) => {
            typer.apply_watched(*op, operands)
        }
        Form::Builtin(op) | Form::BareBitwise(op) => apply(typer, *op, operands),
        Form::Call(call) => match call.callee {
            Callee::Routine(function) => routine(typer, function, call, operands),
            Callee::Reduction(_) => {
                let over = selection(typer, call, operands)?;
                reduction(typer, call, operands, over, combiner)
            }
            Callee::Joining(function) => joining(typer, function, call, operands, None),
            Callee::Series(_) | Callee::Accumulate(_) => unreachable!("a later layer takes {call:?}"),
            Callee::Builtin(_) | Callee::Astype | Callee::Convert(_) => unreachable!("{call:?} has a form of its own"),
        },
        Form::Subscript(picks) => {
            let bounds: Vec<_> = operands[1..].iter().map(|&bound| as_plain_integer(typer, bound)).collect();
            let mut bounds = bounds.into_iter();
            let picks: Vec<_> = picks.iter().map(|pick| pick.map(|()| bounds.next().unwrap_or_default())).collect();
            match picks[..] {
                [Pick::Index(index)] if matches!(typer.ty(index), Type::Strong(dtype) if dtype.is_int()) => {
                    let table = strong(typer, operands[0])?;
                    take(typer, table, index, None)
                }
                _ => subscript(typer, operands[0], &picks),
            }
        }
        Form::Transpose => transpose(typer, operands[0], None),
        Form::List => list(typer, operands),
    }
}
