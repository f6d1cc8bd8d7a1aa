//! Each reduction of the language as plain folds and the arithmetic around them.

use std::sync::Arc;

use super::axes::resolve_axes;
use super::groups::{along_the_axis, by_keys, for_each_element};
use super::positions::position;
use crate::error::{Result, error};
use crate::expr::{Builtin, Call, Callee, DType, Kind, Op, Reduction, Weak};
use crate::graph::{Body, Fold, NodeId, ShapeId};
use crate::typing::complex::{on_each_part, parts};
use crate::typing::reals::{Selection, Typer};
use crate::typing::time::mean_of_durations;
use crate::typing::values::{apply, convert, fold, strong, without_nans};

/// Gives a bool that says where the operand at some position is there, unless it always is. For `where`, that is also true.
type Presence<'a> = &'a dyn Fn(&mut Typer, usize) -> Result<Option<NodeId>>;

/// The elements that a call is given, which are those that are there, and that its `where` and any filter pick.
pub(in crate::typing) fn selection(
    typer: &mut Typer,
    call: &Call,
    operands: &[NodeId],
    present: Presence<'_>,
) -> Result<Selection> {
    let array = strong(typer, operands[0])?;
    for keyword in ["initial", "ddof"] {
        if call.value(keyword, operands).is_some_and(|value| typer.graph.shape(value) != ShapeId::SCALAR) {
            return Err(error!(Shape, "`{keyword}` must be a single value, not an array"));
        }
    }
    let mut operands = operands.to_vec();
    let mut paired = vec![array];
    let mut picked = typer.filter;
    for (parameter, _, own) in call.given().filter(|(parameter, ..)| ["where", "by"].contains(&parameter.name)) {
        let position = own.start;
        let dtype = typer.ty(operands[position]).dtype();
        if parameter.name == "where" && dtype != DType::Bool {
            return Err(error!(Type, "`where` must be bool, not {dtype}").with_help("compare it with 0"));
        }
        let value = strong(typer, operands[position])?;
        operands[position] = along_the_axis(typer, call, position, array, value)?;
        paired.push(operands[position]);
        let holds = match present(typer, position)? {
            Some(holds) => Some(along_the_axis(typer, call, position, array, holds)?),
            None => (parameter.name == "where").then_some(operands[position]),
        };
        picked = typer.both(picked, holds);
    }
    let domain = typer.graph.broadcast(&paired);
    let axes = resolve_axes(call.name(), call.axes(), typer.graph.shapes[domain].rank, || typer.graph.quoted(array))?;
    let keepdims = call.keepdims();
    let mask = present(typer, 0)?;
    let is_filtered = typer.filter.is_some();
    let over = Selection { domain, axes, keepdims, mask, is_filtered, ..typer.everything(array) };
    if call.has_keys() {
        return by_keys(typer, call, &operands, over, picked);
    }
    if call.value("groups", &operands).is_some() {
        return Err(error!(Type, "`groups` needs keys").with_help("give them as `by=`"));
    }
    Ok(Selection { mask: typer.both(mask, picked), ..over })
}

/// Folds the elements that are selected. The call of `reduce` comes with its `combiner`, typed for them.
pub(in crate::typing) fn reduction(
    typer: &mut Typer,
    call: &Call,
    operands: &[NodeId],
    mut over: Selection,
    combiner: Option<Body>,
) -> Result<NodeId> {
    use Reduction as R;
    let name = call.name();
    let Callee::Reduction(reduction) = call.callee else { unreachable!("`{name}` is no reduction") };
    let Selection { array, mask, .. } = over;
    let initial = call.value("initial", operands);
    let own = typer.ty(array).dtype();
    check_kinds(reduction, call, own)?;
    let has_nans = own.kind() >= Kind::Float;
    let skips_nans = has_nans && matches!(reduction, R::NanSum | R::NanMean | R::NanProd | R::NanVar | R::NanStd);
    if skips_nans {
        over = without_nans(typer, over)?;
    }
    let widest = if own.is_unsigned() { DType::U64 } else { DType::I64 };
    let total = call.dtype().unwrap_or(if own.kind() >= Kind::Float { own } else { widest });
    let average = call.dtype().unwrap_or(if own.kind() >= Kind::Float { own } else { DType::F64 });
    let (op, dtype) = match reduction {
        R::Size => return typer.count(over),
        R::Custom => {
            return custom(typer, combiner.unwrap_or_else(|| unreachable!("it has no combiner")), over, initial);
        }
        R::Mean | R::NanMean => {
            let values = accumulable(typer, array, average)?;
            let mean = mean(typer, values, over)?;
            return convert(typer, mean, average);
        }
        R::Var | R::Std | R::NanVar | R::NanStd => {
            if !average.part().is_float() || own.is_complex() && !average.is_complex() {
                let wanted = if own.is_complex() { "complex" } else { "float" };
                return Err(error!(Type, "`{name}` needs a {wanted} `dtype`"));
            }
            let values = accumulable(typer, array, average)?;
            let variance = variance(typer, values, over, call.value("ddof", operands), skips_nans)?;
            let is_root = matches!(reduction, R::Std | R::NanStd);
            let root = if is_root { typer.graph.op(Op::Sqrt, &[variance]) } else { variance };
            return convert(typer, root, call.dtype().unwrap_or(average.part()));
        }
        R::ArgMin | R::ArgMax | R::NanArgMin | R::NanArgMax => {
            if call.axes().is_some_and(|axes| axes.len() != 1) {
                return Err(error!(Type, "`{name}` takes one axis, or `None` for all"));
            }
            return position(typer, reduction, over);
        }
        R::Ptp => {
            let extremes = [fold(typer, Op::Maximum, array, over, None)?, fold(typer, Op::Minimum, array, over, None)?];
            return apply(typer, Builtin::Sub, &extremes);
        }
        R::CountNonzero => {
            let is_nonzero = convert(typer, array, DType::Bool)?;
            let mask = Some(mask.map_or(is_nonzero, |mask| typer.graph.op(Op::And, &[mask, is_nonzero])));
            return typer.count(Selection { mask, ..over });
        }
        R::Sum | R::NanSum | R::Prod | R::NanProd => {
            let values = accumulable(typer, array, total)?;
            let initial = initial.map(|initial| accumulable(typer, initial, total)).transpose()?;
            let op = if matches!(reduction, R::Prod | R::NanProd) { Op::Mul } else { Op::Add };
            let folded = fold(typer, op, values, over, initial)?;
            return convert(typer, folded, total);
        }
        R::Min | R::Max | R::NanMin | R::NanMax
            if call.value("where", operands).is_some() && initial.is_none() && !call.has_keys() =>
        {
            return Err(error!(Value, "`{name}` with `where` needs `initial`, since it has no identity"));
        }
        R::NanMin if own.kind() >= Kind::Float => (Op::FMin, own),
        R::NanMax if own.kind() >= Kind::Float => (Op::FMax, own),
        R::Min | R::NanMin => (Op::Minimum, own),
        R::Max | R::NanMax => (Op::Maximum, own),
        R::Any => (Op::Or, DType::Bool),
        R::All => (Op::And, DType::Bool),
        R::And | R::Or | R::Xor if call.dtype().unwrap_or(own).kind() >= Kind::Float => {
            return Err(error!(Type, "`{name}` takes integers, not {}", call.dtype().unwrap_or(own)));
        }
        R::And => (Op::BitwiseAnd, call.dtype().unwrap_or(own)),
        R::Or => (Op::BitwiseOr, call.dtype().unwrap_or(own)),
        R::Xor => (Op::BitwiseXor, call.dtype().unwrap_or(own)),
    };
    let values = convert(typer, array, dtype)?;
    let initial = initial.map(|initial| convert(typer, initial, dtype)).transpose()?;
    fold(typer, op, values, over, initial)
}

/// The value as `dtype`, and then as the type that sums of `dtype` are kept in.
fn accumulable(typer: &mut Typer, value: NodeId, dtype: DType) -> Result<NodeId> {
    let value = convert(typer, value, dtype)?;
    convert(typer, value, if dtype.is_half() { DType::F32 } else { dtype })
}

/// A real sum over a count, as a float.
fn quotient(typer: &mut Typer, sum: NodeId, count: NodeId) -> Result<NodeId> {
    let dtype = Some(typer.ty(sum).dtype()).filter(|dtype| dtype.is_float()).unwrap_or(DType::F64);
    let operands = [convert(typer, sum, dtype)?, convert(typer, count, dtype)?];
    Ok(typer.graph.op(Op::Divide, &operands))
}

fn mean(typer: &mut Typer, values: NodeId, over: Selection) -> Result<NodeId> {
    let count = typer.count(over)?;
    if typer.kind(values) == Kind::Duration {
        return mean_of_durations(typer, values, over, count);
    }
    let sum = fold(typer, Op::Add, values, over, None)?;
    match typer.kind(sum) {
        Kind::Complex => on_each_part(typer, sum, |typer, part| quotient(typer, part, count)),
        _ => quotient(typer, sum, count),
    }
}

/// With no degree of freedom it is infinite, or NaN in the form that `skips_nans`.
fn variance(
    typer: &mut Typer,
    values: NodeId,
    over: Selection,
    ddof: Option<NodeId>,
    skips_nans: bool,
) -> Result<NodeId> {
    let mut mean = mean(typer, values, Selection { keepdims: over.keys.is_none(), ..over })?;
    if let Some(keys) = over.keys {
        mean = for_each_element(typer, mean, over, keys)?;
    }
    let deviation = apply(typer, Builtin::Sub, &[values, mean])?;
    let squares = match typer.kind(values) {
        Kind::Complex => {
            let squares = parts(typer, deviation)?.map(|part| typer.graph.op(Op::Square, &[part]));
            typer.graph.op(Op::Add, &squares)
        }
        _ => typer.graph.op(Op::Square, &[deviation]),
    };
    let mut freedom = typer.count(over)?;
    if let Some(ddof) = ddof {
        if typer.kind(ddof) > Kind::Float {
            return Err(error!(Type, "`ddof` must be a real number"));
        }
        let zero = typer.literal(Weak::Int(0));
        // A narrow typed `ddof` mustn't make the count narrow too.
        let ddof = if typer.ty(ddof).is_weak() { ddof } else { convert(typer, ddof, DType::F64)? };
        freedom = apply(typer, Builtin::Sub, &[freedom, ddof])?;
        freedom = apply(typer, Builtin::Maximum, &[freedom, zero])?;
        if skips_nans {
            let nan = typer.literal(Weak::Float(f64::NAN));
            freedom = apply(typer, Builtin::Select, &[freedom, nan, freedom])?;
        }
    }
    let sum = fold(typer, Op::Add, squares, over, None)?;
    quotient(typer, sum, freedom)
}

fn custom(typer: &mut Typer, combiner: Body, over: Selection, initial: Option<NodeId>) -> Result<NodeId> {
    let dtype = typer.ty(over.array).dtype();
    let gives = combiner.nodes[combiner.outputs[0]].dtype();
    if gives != dtype {
        return Err(error!(Type, "the combiner takes {dtype} but gives {gives}")
            .with_help(format!("cast the array to {gives}")));
    }
    let counts = over.mask.unwrap_or_else(|| typer.graph.constant(true.into()));
    let combiner = Arc::new(combiner);
    let folded = typer.reduce(Fold::Custom(combiner.clone()), &[over.array, counts], over, initial.is_none());
    let Some(initial) = initial else {
        if !over.may_be_empty && typer.graph.as_constant(counts) != Some(true.into()) {
            typer.check_has_elements(folded, over)?;
        }
        return Ok(folded);
    };
    let initial = convert(typer, initial, dtype)?;
    let joined = combiner.inline(&mut typer.graph, &[initial, folded]);
    let any = fold(typer, Op::Or, counts, Selection { mask: None, ..over }, None)?;
    Ok(typer.graph.op(Op::Select, &[joined, initial, any]))
}

/// Refuses a reduction that has no meaning for the array's `own` dtype, or for the one that it is asked to work in.
fn check_kinds(reduction: Reduction, call: &Call, own: DType) -> Result<()> {
    use Reduction as R;
    let is_complex = own.is_complex() || call.dtype().is_some_and(DType::is_complex);
    if call.has_keys()
        && is_complex
        && matches!(reduction, R::Prod | R::NanProd | R::Min | R::Max | R::NanMin | R::NanMax | R::Ptp)
    {
        return Err(error!(Type, "`{}` by keys doesn't take complex numbers", call.name()));
    }
    let is_meant = |kind: Kind| match reduction {
        R::Size | R::Any | R::All | R::CountNonzero | R::Min | R::Max | R::NanMin | R::NanMax | R::Ptp => true,
        R::ArgMin | R::ArgMax | R::NanArgMin | R::NanArgMax => true,
        R::Sum | R::NanSum | R::Mean | R::NanMean => kind != Kind::Date,
        R::Prod | R::NanProd | R::Var | R::Std | R::NanVar | R::NanStd => kind <= Kind::Complex,
        R::And | R::Or | R::Xor | R::Custom => kind <= Kind::Float,
    };
    let Some(dtype) = [own].into_iter().chain(call.dtype()).find(|dtype| !is_meant(dtype.kind())) else {
        return Ok(());
    };
    let help = match dtype.kind() {
        Kind::Date => "subtract a date first, which gives durations",
        Kind::Duration => "a duration over `timedelta64(1, 's')` is a number of seconds",
        _ => "take `real`, `imag` or `abs` first",
    };
    Err(error!(Type, "`{}` doesn't take {dtype}", call.name()).with_help(help))
}
