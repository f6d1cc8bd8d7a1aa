//! One term on plain values, whatever its form.

use super::counts::counting;
use super::gathers::{axes_after_indexes, looked_up};
use super::joins::joining;
use super::lists::list;
use super::reductions::{reduction, selection};
use super::routines::routine;
use super::subscripts::{subscript, transpose, with_bounds};
use super::tables::take;
use crate::error::{Result, error};
use crate::expr::{Builtin, Callee, Form, Kind, Pick, Program, Weak};
use crate::graph::{Body, NodeId, Type};
use crate::typing::reals::Typer;
use crate::typing::values::{apply, cast};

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
                let over = selection(typer, call, operands, &|_, _| Ok(None))?;
                reduction(typer, call, operands, over, combiner)
            }
            Callee::Counting(function) => counting(typer, function, call, operands, None),
            Callee::Joining(function) => joining(typer, function, call, operands, None),
            Callee::Series(_) | Callee::Accumulate(_) => unreachable!("a later layer takes {call:?}"),
            Callee::Shorthand(_) => unreachable!("the parser spells {call:?} out"),
            Callee::Builtin(_) | Callee::Astype | Callee::Convert(_) => unreachable!("{call:?} has a form of its own"),
        },
        Form::Subscript(picks) => {
            let picks = with_bounds(typer, picks, &operands[1..]);
            match (axes_after_indexes(typer, operands[0], &picks), &picks[..]) {
                (Some(_), &[Pick::Index(index)]) if typer.rank(operands[0]) == 1 => {
                    take(typer, operands[0], index, None)
                }
                (Some(after), _) => looked_up(typer, operands[0], &picks, after),
                (None, _) => subscript(typer, operands[0], &picks),
            }
        }
        Form::Transpose => transpose(typer, operands[0], None),
        Form::List => list(typer, operands),
    }
}
