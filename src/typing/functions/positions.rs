//! `argmin` and its kin, as one fold over the elements' positions and keys.

use crate::error::{Result, error};
use crate::expr::{Builtin, DType, Kind, Op, Reduction, Scalar, Weak};
use crate::graph::{Action, ArgReduction, Fault, Fold, NodeId, Type, identity};
use crate::shape::Axes;
use crate::typing::reals::{Selection, Typer};
use crate::typing::time::ticks;
use crate::typing::values::{apply, convert, without_nans};

pub(in crate::typing) const ONLY_NANS: Fault = Fault::Other("there are only NaNs or NaTs to choose a position from");

pub(super) fn position(typer: &mut Typer, reduction: Reduction, all: Selection) -> Result<NodeId> {
    let skips_nans = matches!(reduction, Reduction::NanArgMin | Reduction::NanArgMax);
    let skips_nat = skips_nans && typer.ty(all.array).dtype().is_time();
    let over = if skips_nat { without_nans(typer, all)? } else { all };
    let wants_least = matches!(reduction, Reduction::ArgMin | Reduction::NanArgMin);
    let mut key = key(typer, over.array, wants_least)?;
    let dtype = typer.ty(key).dtype();
    let op = match (dtype.is_float() && skips_nans, wants_least) {
        (false, true) => Op::Minimum,
        (false, false) => Op::Maximum,
        (true, true) => Op::FMin,
        (true, false) => Op::FMax,
    };
    let mut positions = positions(typer, over, if dtype.size() == 4 { DType::I32 } else { DType::I64 })?;
    let search = ArgReduction { op, worst: identity(op, dtype), is_in_order: over.mask.is_none() };
    let nowhere = Weak::Int(typer.ty(positions).dtype().int_range().1);
    if let Some(mask) = over.mask {
        // What is left out has the worst key, and loses every tie.
        let worst = typer.graph.constant(search.worst);
        let nowhere = typer.literal(nowhere);
        key = apply(typer, Builtin::Select, &[key, worst, mask])?;
        positions = apply(typer, Builtin::Select, &[positions, nowhere, mask])?;
    }
    let mut found = typer.reduce(Fold::Position(search), &[positions, key], over, true);
    if search.skips_nans() || skips_nat {
        let nowhere = typer.literal(nowhere);
        let mut is_lost = apply(typer, Builtin::Equal, &[found, nowhere])?;
        if let Some(meets_any) = over.may_be_empty.then(|| typer.meets_any(all)).transpose()? {
            is_lost = apply(typer, Builtin::And, &[is_lost, meets_any])?;
        }
        found = typer.watch(ONLY_NANS, found, is_lost);
    }
    convert(typer, found, DType::I64)
}

/// Where each element lies among those that it is folded with.
fn positions(typer: &mut Typer, over: Selection, dtype: DType) -> Result<NodeId> {
    let kept = Axes(Axes::all(typer.graph.shapes[over.domain].rank).0 & !over.axes.0);
    let shape = typer.graph.shapes.reduce(over.domain, kept, true);
    typer.graph.reliance.short_counts.extend((dtype == DType::I32).then_some(shape));
    Ok(typer.graph.add(Action::Positions(shape), &[], Type::Strong(dtype)))
}

/// Floats or signed integers of 32 or 64 bits, in the order of the values. NaT is the best of all.
fn key(typer: &mut Typer, values: NodeId, wants_least: bool) -> Result<NodeId> {
    let dtype = typer.ty(values).dtype();
    let is_long = dtype.size() == 8 || !typer.assumptions.positions_fit_32_bits;
    let signed = if is_long { DType::I64 } else { DType::I32 };
    match dtype.kind() {
        Kind::Complex => Err(error!(Type, "the position of an extreme of {dtype} isn't supported")
            .with_help("take `real`, `imag` or `abs` first")),
        Kind::Float => convert(typer, values, if is_long { DType::F64 } else { DType::F32 }),
        Kind::Date | Kind::Duration => {
            let ticks = ticks(typer, values)?;
            let one = typer.literal(Weak::Int(1));
            if wants_least { Ok(ticks) } else { apply(typer, Builtin::Sub, &[ticks, one]) }
        }
        Kind::Int if dtype.is_unsigned() && dtype.size() == signed.size() => {
            let top_bit = typer.graph.constant(Scalar::from_int(signed, signed.int_range().0));
            let wrapped = convert(typer, values, signed)?;
            Ok(typer.graph.op(Op::BitwiseXor, &[wrapped, top_bit]))
        }
        Kind::Bool | Kind::Int => convert(typer, values, signed),
    }
}
