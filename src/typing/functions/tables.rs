//! Lookups in tables: `take`, `isin`, `searchsorted`, and `digitize` and `interp`, which are built on those.

use super::composed::{clip, in_one_dtype, require};
use super::subscripts::{neighbours, subscript};
use crate::error::{Result, error};
use crate::expr::{Builtin, DType, Kind, Op, Pick, Routine, Weak};
use crate::graph::{Action, Fault, Lookup, NodeId, Precondition, Requirement, Type};
use crate::limits;
use crate::typing::reals::{Formula, Typer};
use crate::typing::values::{apply, convert, strong};

/// NumPy's steps for `x` on the line from the point `(y, v)` to `(u, w)`, which it takes from either end.
static LINE: Formula = Formula::new(&["
    slope = (w - v) / (u - y)
    near = slope*(x - y) + v
    far = slope*(x - u) + w
    where(x == y, v, where(isnan(near), where(isnan(far) & (v == w), v, far), near))
"]);

/// The least and the greatest index into `x` elements, whose last is at `y`, within a dtype from `u` to `v`.
static INDEX_RANGE: Formula = Formula::new(&["maximum(-x, u), minimum(y, v)"]);

/// `mode` is `clip` or `wrap`. With any other, an index out of range is an error.
pub(super) fn take(typer: &mut Typer, array: NodeId, index: NodeId, mode: Option<&str>) -> Result<NodeId> {
    let array = one_dimensional(typer, array, "the table of `take`")?;
    let index = integer_index(typer, index)?;
    let length = length(typer, array)?;
    let dtype = typer.ty(index).dtype();
    let index = match mode {
        Some("clip") => {
            let zero = typer.literal(Weak::Int(0));
            let last = one_less(typer, length)?;
            let held = clip(typer, index, Some(zero), Some(last))?;
            never_negative(typer, held)?
        }
        Some("wrap") => {
            let index = convert(typer, index, if dtype.size() < 4 { DType::I32 } else { dtype })?;
            let wrapped = apply(typer, Builtin::Mod, &[index, length])?;
            never_negative(typer, wrapped)?
        }
        _ => checked_index(typer, index, length, array)?,
    };
    Ok(element(typer, array, index))
}

fn integer_index(typer: &mut Typer, index: NodeId) -> Result<NodeId> {
    match typer.kind(index) {
        Kind::Bool => convert(typer, index, DType::U8),
        Kind::Int => strong(typer, index),
        _ => {
            let dtype = typer.ty(index).dtype();
            Err(error!(Type, "an index must be an integer, not {dtype}").with_help("use `//`, or cast it"))
        }
    }
}

/// An index that is an error unless it lies within a `length`, which is that of what its fault `blames`.
pub(super) fn checked_index(typer: &mut Typer, index: NodeId, length: NodeId, blames: NodeId) -> Result<NodeId> {
    let index = integer_index(typer, index)?;
    let dtype = typer.ty(index).dtype();
    // A bound that the dtype doesn't hold can't be passed.
    let [least, greatest] = [dtype.int_range().0, dtype.int_range().1].map(|end| typer.literal(Weak::Int(end)));
    let last = one_less(typer, length)?;
    let [first, last] = typer.inline(&INDEX_RANGE, &[length, last, least, greatest])?;
    let first = convert(typer, first, dtype)?;
    let last = convert(typer, last, dtype)?;
    let mut is_outside = apply(typer, Builtin::Gt, &[index, last])?;
    if dtype.is_signed() {
        let is_before = apply(typer, Builtin::Lt, &[index, first])?;
        is_outside = apply(typer, Builtin::Or, &[is_outside, is_before])?;
    }
    Ok(typer.watch(Fault::Index(blames), index, is_outside))
}

pub(super) fn is_in(typer: &mut Typer, x: NodeId, values: NodeId, invert: Option<NodeId>) -> Result<NodeId> {
    let found = match [x, values].map(|side| typer.ty(side)) {
        [Type::Strong(DType::U64), Type::Weak(Kind::Int)] => apply(typer, Builtin::Equal, &[x, values])?,
        [Type::Weak(Kind::Int), Type::Strong(DType::U64)] => {
            let (held, [is_below, is_above]) = held_within(typer, x, DType::U64)?;
            let found = is_member(typer, held, values)?;
            let never = typer.graph.constant(false.into());
            let is_outside = apply(typer, Builtin::Or, &[is_below, is_above])?;
            apply(typer, Builtin::Where, &[is_outside, never, found])?
        }
        _ => is_member(typer, x, values)?,
    };
    invert.map_or(Ok(found), |invert| apply(typer, Builtin::Xor, &[found, invert]))
}

fn is_member(typer: &mut Typer, x: NodeId, values: NodeId) -> Result<NodeId> {
    let sides = [strong(typer, x)?, strong(typer, values)?];
    let [x_type, values_type] = sides.map(|side| typer.ty(side).dtype());
    let has_u64 = [x_type, values_type].contains(&DType::U64);
    let mixes_signs = has_u64 && (x_type.is_signed() || values_type.is_signed());
    let [x, values] = match mixes_signs {
        // No dtype holds both. Two values are equal if their bits are, and the top one is clear.
        true => [convert(typer, sides[0], DType::I64)?, convert(typer, sides[1], DType::I64)?],
        false => keys(typer, Routine::IsIn, sides)?,
    };
    let of = typer.graph.shape(values);
    typer.graph.presuppose(Precondition::AtMost(of, limits::SET));
    let set = typer.graph.add(Action::Table { of, is_set: true }, &[values], typer.ty(values));
    let mut found = typer.graph.add(Action::Lookup(Lookup::Member), &[set, x], Type::Strong(DType::Bool));
    if mixes_signs || x_type.is_time() {
        let zero = typer.literal(Weak::Int(0));
        let can_equal = match mixes_signs {
            true => apply(typer, Builtin::Gte, &[x, zero])?,
            false => apply(typer, Builtin::Equal, &[sides[0]; 2])?,
        };
        found = apply(typer, Builtin::And, &[found, can_equal])?;
    }
    Ok(found)
}

/// The integer of `dtype` that is nearest to `x`, and whether `x` lies below that, and whether above.
fn held_within(typer: &mut Typer, x: NodeId, dtype: DType) -> Result<(NodeId, [NodeId; 2])> {
    let [least, greatest] = [dtype.int_range().0, dtype.int_range().1].map(|end| typer.literal(Weak::Int(end)));
    let held = clip(typer, x, Some(least), Some(greatest))?;
    let beyond = [apply(typer, Builtin::Lt, &[x, held])?, apply(typer, Builtin::Gt, &[x, held])?];
    Ok((convert(typer, held, dtype)?, beyond))
}

pub(in crate::typing) fn search_sorted(typer: &mut Typer, array: NodeId, x: NodeId, is_right: bool) -> Result<NodeId> {
    let dtypes = [array, x].map(|side| typer.ty(side).dtype());
    // Such a pair promotes to `f64`, which would round both.
    if dtypes.contains(&DType::U64) && dtypes.iter().any(|dtype| dtype.is_signed()) {
        let (held, [is_below, is_above]) = held_within(typer, x, dtypes[0])?;
        let count = search_sorted(typer, array, held, is_right)?;
        let none = typer.literal(Weak::Int(0));
        let count = apply(typer, Builtin::Where, &[is_below, none, count])?;
        let all = length(typer, array)?;
        return apply(typer, Builtin::Where, &[is_above, all, count]);
    }
    let sides = [one_dimensional(typer, array, "a table that is searched")?, strong(typer, x)?];
    let sides = in_one_dtype(typer, &sides)?;
    // A search knows that NaT sorts last, so a table of times is used as it lies.
    let [array, x] = match typer.ty(sides[0]).dtype().is_time() {
        true => [sides[0], sides[1]],
        false => keys(typer, Routine::SearchSorted, [sides[0], sides[1]])?,
    };
    let table = table(typer, array);
    Ok(typer.graph.add(Action::Lookup(Lookup::Search { is_right }), &[table, x], Type::Strong(DType::I64)))
}

pub(super) fn digitize(typer: &mut Typer, x: NodeId, bins: NodeId, right: Option<NodeId>) -> Result<NodeId> {
    let includes_right = match right.map(|right| typer.as_literal(right)) {
        Some(None) => return Err(error!(Type, "`right` must be `True` or `False`")),
        given => given.flatten().is_some_and(|right| right.to_f64() != 0.0),
    };
    let bins = one_dimensional(typer, bins, "`bins`")?;
    let steps = [steps(typer, Builtin::Lt, bins)?, steps(typer, Builtin::Gt, bins)?];
    let [falls, rises] = steps.map(|steps| typer.graph.fold_everything(Op::Or, steps));
    let does_both = apply(typer, Builtin::And, &[falls, rises])?;
    typer.check(
        Op::Or,
        does_both,
        Requirement::Never(Fault::Other("the `bins` of `digitize` must rise or fall throughout")),
    );

    let backward = Some(typer.literal(Weak::Int(-1)));
    let reversed = subscript(typer, bins, &[Pick::Slice([None, None, backward])])?;
    let rising = apply(typer, Builtin::Where, &[falls, reversed, bins])?;
    let below = search_sorted(typer, rising, x, !includes_right)?;
    let length = length(typer, bins)?;
    let above = apply(typer, Builtin::Sub, &[length, below])?;
    apply(typer, Builtin::Where, &[falls, above, below])
}

/// `ends` are the values before the first point and after the last.
pub(super) fn interp(typer: &mut Typer, [x, xp, fp]: [NodeId; 3], ends: [Option<NodeId>; 2]) -> Result<NodeId> {
    let values: Vec<_> = [x, xp, fp].into_iter().chain(ends.into_iter().flatten()).collect();
    require(typer, Routine::Interp, &values, Kind::Float)?;
    let xp = one_dimensional(typer, xp, "`xp`")?;
    let fp = one_dimensional(typer, fp, "`fp`")?;
    typer.graph.presuppose(Precondition::SameLength(typer.graph.shape(xp), typer.graph.shape(fp)));
    let x = convert(typer, x, DType::F64)?;
    let xp = convert(typer, xp, DType::F64)?;
    let fp = convert(typer, fp, DType::F64)?;
    let falls = steps(typer, Builtin::Lt, xp)?;
    typer.check(Op::Or, falls, Requirement::Never(Fault::Other("the `xp` of `interp` must not fall")));

    // Outside the points, both neighbours are the nearest one.
    let count = search_sorted(typer, xp, x, true)?;
    let length = length(typer, xp)?;
    let last = one_less(typer, length)?;
    let before = one_less(typer, count)?;
    let after = apply(typer, Builtin::Minimum, &[count, last])?;
    let before = never_negative(typer, before)?;
    let after = never_negative(typer, after)?;
    let [x0, x1, y0, y1] =
        [(xp, before), (xp, after), (fp, before), (fp, after)].map(|(array, index)| element(typer, array, index));
    let [mut result] = typer.inline(&LINE, &[x, x0, x1, y0, y1])?;
    for ((test, edge), end) in [(Builtin::Lt, x0), (Builtin::Gt, x1)].into_iter().zip(ends) {
        let is_outside = apply(typer, test, &[x, edge])?;
        let end = convert(typer, end.unwrap_or(y0), DType::F64)?;
        result = apply(typer, Builtin::Where, &[is_outside, end, result])?;
    }
    // A single point gives its value even for NaN.
    let is_nan = apply(typer, Builtin::IsNaN, &[x])?;
    let stays_nan = apply(typer, Builtin::And, &[is_nan, last])?;
    apply(typer, Builtin::Where, &[stays_nan, x, result])
}

/// An index that needn't be counted from the end, in the dtype that says so.
fn never_negative(typer: &mut Typer, index: NodeId) -> Result<NodeId> {
    match typer.ty(index) {
        Type::Strong(DType::I32) => convert(typer, index, DType::U32),
        Type::Strong(DType::I64) => convert(typer, index, DType::U64),
        _ => Ok(index),
    }
}

pub(super) fn one_dimensional(typer: &mut Typer, array: NodeId, what: &str) -> Result<NodeId> {
    match typer.rank(array) {
        1 => Ok(array),
        rank => Err(error!(Shape, "{what} must be 1-d, but `{}` is {rank}-d", typer.graph.quoted(array))
            .with_help("take one column at a time, as in `table[:, 0]`")),
    }
}

fn table(typer: &mut Typer, array: NodeId) -> NodeId {
    let of = typer.graph.shape(array);
    typer.graph.presuppose(Precondition::AtMost(of, limits::TABLE));
    typer.graph.add(Action::Table { of, is_set: false }, &[array], typer.ty(array))
}

/// The element at an index that is in range.
pub(in crate::typing) fn element(typer: &mut Typer, array: NodeId, index: NodeId) -> NodeId {
    typer.graph.presuppose(Precondition::Filled { table: typer.graph.shape(array), index: typer.graph.shape(index) });
    let table = table(typer, array);
    typer.graph.add(Action::Lookup(Lookup::Take), &[table, index], typer.ty(array))
}

/// Two strong values in one dtype that a loop can look up. Dates and durations give their ticks.
fn keys(typer: &mut Typer, routine: Routine, sides: [NodeId; 2]) -> Result<[NodeId; 2]> {
    let sides = in_one_dtype(typer, &sides)?;
    let dtype = typer.ty(sides[0]).dtype();
    if dtype.is_complex() {
        return Err(error!(Type, "`{}` doesn't take {dtype}", routine.name()));
    }
    let key = dtype.as_key();
    Ok([convert(typer, sides[0], key)?, convert(typer, sides[1], key)?])
}

/// How each element of a 1-d array compares with the one before it.
pub(super) fn steps(typer: &mut Typer, test: Builtin, array: NodeId) -> Result<NodeId> {
    let neighbours = neighbours(typer, array, 0)?;
    apply(typer, test, &neighbours)
}

pub(super) fn length(typer: &mut Typer, array: NodeId) -> Result<NodeId> {
    typer.count(typer.everything(array))
}

/// `count - 1`, but never below 0.
fn one_less(typer: &mut Typer, count: NodeId) -> Result<NodeId> {
    let [zero, one] = [0, 1].map(|number| typer.literal(Weak::Int(number)));
    let less = apply(typer, Builtin::Sub, &[count, one])?;
    apply(typer, Builtin::Maximum, &[less, zero])
}
