//! Lookups in tables of several axes, as lookups in their flat elements.

use super::joins::flattened;
use super::subscripts::{plain_integer, subscript, with_new_axes};
use super::tables::{checked_index, element};
use crate::error::{Result, error};
use crate::expr::{Builtin, DType, Pick, Weak};
use crate::graph::{Action, NodeId, ShapeId, Type};
use crate::shape::Axes;
use crate::typing::reals::{Formula, Selection, Typer};
use crate::typing::values::{convert, strong};

/// The index `x` among `y` elements, counted from the start.
static FROM_THE_START: Formula = Formula::new(&["where(x < 0, x + y, x)"]);

pub(super) fn arange(typer: &mut Typer, end: NodeId) -> Result<NodeId> {
    let (end, length) = plain_integer(typer, end, "n")?;
    let shape = typer.graph.shapes.replaced(ShapeId::SCALAR, Axes::NONE, length);
    let ty = Type::Strong(DType::I64);
    // Only what lies in memory can be sliced.
    let positions = typer.graph.add(Action::Positions(shape), &[end], ty);
    Ok(typer.graph.add(Action::Copy(shape), &[positions], ty))
}

fn length_along(typer: &mut Typer, array: NodeId, back: usize) -> Result<NodeId> {
    typer.count(Selection { axes: Axes(1 << back), ..typer.everything(array) })
}

/// Each place along one axis of an array, with so many new axes after it.
pub(super) fn arange_along(typer: &mut Typer, array: NodeId, back: usize, new_axes: usize) -> Result<NodeId> {
    let length = match typer.graph.varies(array).has(back) {
        true => length_along(typer, array, back)?,
        false => typer.literal(Weak::Int(1)),
    };
    let places = arange(typer, length)?;
    with_new_axes(typer, places, new_axes)
}

/// The elements at an index along each axis. An index out of range gives any element.
pub(super) fn gathered(typer: &mut Typer, table: NodeId, indexes: &[NodeId]) -> Result<NodeId> {
    let mut flat = None;
    // From the last axis outward, so that what varies along the inner ones alone is one value.
    let mut stride = typer.literal(Weak::Int(1));
    for (back, &index) in indexes.iter().rev().enumerate() {
        // A table has under 2³¹ elements.
        let mut offset = convert(typer, index, DType::U32)?;
        if let Some(inner) = flat {
            let most = typer.literal(Weak::Int(u32::MAX.into()));
            let narrow = typer.apply_real(Builtin::Minimum, &[stride, most])?;
            offset = typer.apply_real(Builtin::Mul, &[offset, narrow])?;
            offset = typer.apply_real(Builtin::Add, &[offset, inner])?;
        }
        let length = length_along(typer, table, back)?;
        (flat, stride) = (Some(offset), typer.apply_real(Builtin::Mul, &[stride, length])?);
    }
    let table = flattened(typer, table);
    Ok(element(typer, table, flat.unwrap_or_else(|| unreachable!("the table has no axes"))))
}

/// How many axes of a table lie after those that a subscript picks with arrays of integers. `None` if it has no such array.
pub(in crate::typing) fn axes_after_indexes(typer: &Typer, table: NodeId, picks: &[Pick<NodeId>]) -> Option<usize> {
    let holds_integers = |index: NodeId| matches!(typer.ty(index), Type::Strong(dtype) if dtype.is_int());
    let is_array = |pick: &Pick<NodeId>| matches!(*pick, Pick::Index(index) if holds_integers(index));
    let last = picks.iter().rposition(|pick| matches!(pick, Pick::Index(_))).filter(|_| picks.iter().any(is_array))?;
    let taken = |picks: &[Pick<NodeId>]| picks.iter().filter(|pick| pick.takes_axis()).count();
    Some(match picks[..last].contains(&Pick::Ellipsis) {
        true => taken(&picks[last + 1..]),
        false => typer.rank(table).saturating_sub(taken(&picks[..=last])),
    })
}

/// A subscript with arrays of indexes, which has so many axes `after` those.
pub(super) fn looked_up(typer: &mut Typer, table: NodeId, picks: &[Pick<NodeId>], after: usize) -> Result<NodeId> {
    let index = |pick: &Pick<NodeId>| if let Pick::Index(index) = *pick { Some(index) } else { None };
    let indexes: Vec<_> = picks.iter().filter_map(index).collect();
    let mut from_first = picks.iter().skip_while(|pick| index(pick).is_none()).take(indexes.len());
    if !from_first.all(|pick| index(pick).is_some()) || picks.contains(&Pick::NewAxis) {
        return Err(error!(Index, "arrays of indexes must stand side by side, and without `None`")
            .with_help("slice or transpose the table first"));
    }
    let slices: Vec<_> = picks.iter().map(|&pick| if index(&pick).is_some() { Pick::WHOLE } else { pick }).collect();
    let table = subscript(typer, table, &slices)?;

    let mut own = Vec::new();
    for (back, &index) in (after..after + indexes.len()).rev().zip(&indexes) {
        let length = length_along(typer, table, back)?;
        let index = checked_index(typer, index, length, length)?;
        let mut index = with_new_axes(typer, index, after)?;
        if typer.ty(index).dtype().is_signed() {
            let wide = convert(typer, index, DType::I64)?;
            [index] = typer.inline(&FROM_THE_START, &[wide, length])?;
        }
        own.push(strong(typer, index)?);
    }
    let picked = own.iter().map(|&index| typer.rank(index)).fold(after, usize::max);
    let mut all = Vec::new();
    for back in (after + indexes.len()..typer.rank(table)).rev() {
        all.push(arange_along(typer, table, back, back - after - indexes.len() + picked)?);
    }
    all.extend(own);
    for back in (0..after).rev() {
        all.push(arange_along(typer, table, back, back)?);
    }
    gathered(typer, table, &all)
}
