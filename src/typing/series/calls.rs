//! From the call of a series to the line that it goes along, and to its scan or its window.

use super::scans::{Line, accumulate, exponential_mean, forward_fill, users_scan};
use super::windows::moving;
use crate::error::Result;
use crate::expr::{Builtin, Call, Callee, Kind, Op, Pairwise, Series, Weak};
use crate::graph::{NodeId, Statistic};
use crate::typing::functions::{flattened, one_axis};
use crate::typing::reals::Typer;
use crate::typing::values::{apply, convert, strong};

/// The call's value, the flags that are `present` in its shape, and its axis, which is counted back from the last.
///
/// The flags say where its arrays' elements are there, and must have the shape of those.
pub(in crate::typing) fn series(
    typer: &mut Typer,
    call: &Call,
    operands: &[NodeId],
    mut present: Option<NodeId>,
) -> Result<(NodeId, Option<NodeId>, usize)> {
    let mut values = strong(typer, operands[0])?;
    let mut back = 0;
    if call.axes().is_none() && call.callee.default_axis().is_none() {
        values = flattened(typer, values);
        present = present.map(|flags| flattened(typer, flags));
    } else {
        let widest = call.values("x", operands).iter().copied().max_by_key(|&array| typer.rank(array));
        back = one_axis(typer, call, widest.unwrap_or(values), 0)?;
    }
    let line = Line { values, back, present };
    let value = match call.callee {
        Callee::Accumulate(function) => accumulate(typer, function, line, call.dtype()),
        Callee::Series(function) => of_line(typer, function, line, call, operands),
        _ => unreachable!("`{}` is no series", call.name()),
    }?;
    Ok((value, present, back))
}

fn of_line(typer: &mut Typer, function: Series, mut line: Line, call: &Call, operands: &[NodeId]) -> Result<NodeId> {
    use Series::*;
    let statistic = match function {
        CumSum | CumProd | NanCumSum | NanCumProd => {
            let (builtin, identity) =
                if matches!(function, CumSum | NanCumSum) { (Builtin::Add, 0) } else { (Builtin::Mul, 1) };
            if matches!(function, NanCumSum | NanCumProd) && typer.kind(line.values) >= Kind::Float {
                let is_number = apply(typer, Builtin::Equal, &[line.values; 2])?;
                let identity = typer.literal(Weak::Int(identity));
                line.values = apply(typer, Builtin::Where, &[is_number, line.values, identity])?;
            }
            return accumulate(typer, Pairwise::Builtin(builtin), line, call.dtype());
        }
        Scan => return users_scan(typer, call, operands, line.back, line.present),
        Ffill => return forward_fill(typer, line),
        EwmMean => return exponential_mean(typer, line, operands[1]),
        MoveSum => Statistic::Sum,
        MoveMean => Statistic::Mean,
        MoveMin => Statistic::Min,
        MoveMax => Statistic::Max,
        MoveVar | MoveStd => Statistic::Variance,
    };
    let (value, dtype) = moving(typer, statistic, line, call, operands)?;
    let value = if function == MoveStd { typer.graph.op(Op::Sqrt, &[value]) } else { value };
    convert(typer, value, dtype)
}
