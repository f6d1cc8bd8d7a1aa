//! The keys of a reduction by groups.

use super::gathers::{arange_along, gathered};
use super::subscripts::{plain_integer, with_new_axes};
use crate::error::{Result, error};
use crate::expr::{Builtin, Call, DType, Kind, Op, Weak};
use crate::graph::{Action, Fault, Measure, NodeId, Precondition, ShapeId};
use crate::limits;
use crate::shape::{Axes, back_from_last};
use crate::typing::reals::{Keys, Selection, Typer};
use crate::typing::values::{convert, strong};

/// An operand of a call on an `array`. Keys of one axis, and such a `where` beside them, run along the call's axis.
pub(in crate::typing) fn along_the_axis(
    typer: &mut Typer,
    call: &Call,
    position: usize,
    array: NodeId,
    operand: NodeId,
) -> Result<NodeId> {
    match call.axes() {
        Some(&[axis]) if runs_along_the_axis(call, position) && typer.rank(operand) == 1 => {
            // The reduction itself refuses an axis that is out of range.
            let later_axes = back_from_last(axis, typer.rank(array)).unwrap_or(0);
            with_new_axes(typer, operand, later_axes)
        }
        _ => Ok(operand),
    }
}

/// Whether the operand at a position is the keys of a reduction, or its `where` beside those.
pub(in crate::typing) fn runs_along_the_axis(call: &Call, position: usize) -> bool {
    call.has_keys()
        && call.given().any(|(parameter, _, own)| ["by", "where"].contains(&parameter.name) && own.start == position)
}

/// The selection by groups. Its mask then only says which values are there, and `counts` which elements go into a group.
pub(super) fn by_keys(
    typer: &mut Typer,
    call: &Call,
    operands: &[NodeId],
    over: Selection,
    counts: Option<NodeId>,
) -> Result<Selection> {
    let Some(keys) = call.value("by", operands) else { unreachable!("it has no keys") };
    if over.keepdims {
        return Err(error!(Type, "`keepdims` has no meaning beside `by`")
            .with_help("look each element's group up, as in `mean(x, by=k)[k]`"));
    }
    if over.axes != Axes::all(typer.graph.shapes[over.domain].rank) && over.axes.0.count_ones() != 1 {
        return Err(error!(Shape, "keys run along one axis, or along all"));
    }
    let categories = match typer.graph[typer.graph.first_base(keys)].action {
        Action::Input(index) => typer.graph.inputs[index].annotation().categories,
        _ => None,
    };
    let known =
        call.value("groups", operands).or_else(|| categories.map(|count| typer.literal(Weak::Int(count as i128))));
    let groups = match known {
        Some(groups) => groups,
        None => groups_in(typer, keys, counts)?,
    };
    Ok(Selection { keys: Some(checked_keys(typer, keys, counts, groups)?), ..over })
}

/// One more than the greatest key that counts, as a plain integer.
pub(super) fn groups_in(typer: &mut Typer, keys: NodeId, counts: Option<NodeId>) -> Result<NodeId> {
    let keys = integer_keys(typer, keys)?;
    let dtype = typer.ty(keys).dtype();
    // A narrow maximum is quicker, and unsigned keys need room for -1.
    let keys = convert(typer, keys, if dtype.size() < 4 || dtype == DType::I32 { DType::I32 } else { DType::I64 })?;
    let [none, one] = [-1, 1].map(|number| typer.literal(Weak::Int(number)));
    let keys = counts.map_or(Ok(keys), |counts| typer.apply_real(Builtin::Where, &[counts, keys, none]))?;
    let greatest = typer.graph.fold_everything(Op::Maximum, keys);
    let greatest = convert(typer, greatest, DType::I64)?;
    let greatest = typer.apply_real(Builtin::Maximum, &[greatest, none])?;
    let [greatest] = typer.measure(greatest, Measure::Length)?;
    typer.apply_real(Builtin::Add, &[greatest, one])
}

fn integer_keys(typer: &mut Typer, keys: NodeId) -> Result<NodeId> {
    match typer.kind(keys) {
        Kind::Bool => convert(typer, keys, DType::U8),
        Kind::Int => strong(typer, keys),
        _ => Err(error!(Type, "keys must be integers from 0 on, not {}", typer.ty(keys).dtype()).with_help(
            "get codes for them first, from a categorical column or `np.unique(keys, return_inverse=True)`; for dates there is `month(t)`",
        )),
    }
}

/// Keys that are all among so many groups wherever they count.
pub(super) fn trusted_keys(typer: &mut Typer, keys: NodeId, counts: Option<NodeId>, groups: NodeId) -> Result<Keys> {
    let groups = plain_integer(typer, groups, "groups")?;
    let shape = typer.graph.shapes.replaced(ShapeId::SCALAR, Axes::NONE, groups.1);
    typer.graph.presuppose(Precondition::AtLeast { bound: groups.1, least: 0, name: "groups" });
    typer.graph.presuppose(Precondition::AtMost(shape, limits::GROUPS));
    Ok(Keys { keys, counts: counts.unwrap_or_else(|| typer.graph.constant(true.into())), groups })
}

/// Keys of which one that counts is an error unless it is among so many groups.
pub(super) fn checked_keys(typer: &mut Typer, keys: NodeId, counts: Option<NodeId>, groups: NodeId) -> Result<Keys> {
    let mut keys = integer_keys(typer, keys)?;
    if let Some(counts) = counts.filter(|_| typer.graph.is_computed(keys)) {
        // This hides the faults on the way to a key that doesn't count.
        let zero = typer.literal(Weak::Int(0));
        keys = typer.apply_real(Builtin::Where, &[counts, keys, zero])?;
    }
    let trusted = trusted_keys(typer, keys, counts, groups)?;
    // Without its sign, a negative key is greater than any count of groups.
    let unsigned = if typer.ty(keys).dtype().size() == 8 { DType::U64 } else { DType::U32 };
    let most = typer.literal(Weak::Int(limits::GROUPS.most as i128));
    let zero = typer.literal(Weak::Int(0));
    let end = trusted.groups.0;
    let end = typer.apply_real(Builtin::Clamp, &[end, zero, most])?;
    // A rewrite may leave a single key where there were none.
    let count = typer.count(typer.everything(keys))?;
    let end = typer.apply_real(Builtin::Where, &[count, end, most])?;
    let sides = [convert(typer, keys, unsigned)?, convert(typer, end, unsigned)?];
    let is_outside = typer.graph.op(Op::Gte, &sides);
    let is_bad = counts.map_or(is_outside, |counts| typer.graph.op(Op::And, &[is_outside, counts]));
    let groups = typer.graph.shapes.replaced(ShapeId::SCALAR, Axes::NONE, trusted.groups.1);
    Ok(Keys { keys: typer.watch(Fault::Key(groups), keys, is_bad), ..trusted })
}

/// For each element, the value of its group in a `table` that a fold over the selection has given.
pub(super) fn for_each_element(typer: &mut Typer, table: NodeId, over: Selection, keys: Keys) -> Result<NodeId> {
    let rank = typer.rank(table);
    let index = |back: usize| match back == over.axes.last() {
        true => Ok(typer.graph.unwatched(keys.keys)),
        false => arange_along(typer, table, back, over.axes.before_replacing(back)),
    };
    let indexes = (0..rank).rev().map(index).collect::<Result<Vec<_>>>()?;
    gathered(typer, table, &indexes)
}
