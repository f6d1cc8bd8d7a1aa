//! Subscripts. A slice of a map is the map of its operands' slices, so only arrays in memory are ever sliced.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::axes::{resolve_axes, resolve_axis};
use crate::error::{Result, counted, error};
use crate::expr::{Builtin, Call, DType, Kind, Pick, Weak};
use crate::graph::{Action, Bound, NodeId, Precondition, ShapeId, Subscript, SubscriptId, Type};
use crate::limits;
use crate::shape::Axes;
use crate::typing::reals::Typer;
use crate::typing::values::{apply, strong};

/// Each slice of a map computes its values afresh. A map with more steps than this is stored instead, and sliced there.
const MOST_STEPS: usize = 64;
/// So is one that reads more slices than this, since stencils of stencils would multiply them.
const MOST_SLICES: usize = 4;

/// The `picks` hold the values of their bounds.
pub(in crate::typing) fn subscript(typer: &mut Typer, array: NodeId, picks: &[Pick<NodeId>]) -> Result<NodeId> {
    let array = strong(typer, array)?;
    let rank = typer.rank(array);
    let taken = picks.iter().filter(|pick| pick.takes_axis()).count();
    if taken > rank {
        let array = typer.graph.quoted(array);
        return Err(error!(Index, "the subscript takes {}, but `{array}` is {rank}-d", counted(taken, "axis")));
    }
    let ellipses = picks.iter().filter(|pick| **pick == Pick::Ellipsis).count();
    if ellipses > 1 {
        return Err(error!(Index, "a subscript can have only one `...`"));
    }
    let mut whole = Vec::new();
    for &pick in picks.iter().chain((ellipses == 0).then_some(&Pick::Ellipsis)) {
        match pick.map(|id| bound(typer, id)) {
            Pick::Ellipsis => whole.extend(vec![Pick::WHOLE; rank - taken]),
            Pick::NewAxis => whole.push(Pick::NewAxis),
            Pick::Index(index) => whole.push(Pick::Index(index?)),
            Pick::Slice([start, stop, step]) => {
                whole.push(Pick::Slice([start.transpose()?, stop.transpose()?, step.transpose()?]));
            }
        }
    }
    picked(typer, array, Subscript { picks: whole, order: Vec::new() })
}

/// The value with so many new axes after its last.
pub(in crate::typing) fn with_new_axes(typer: &mut Typer, value: NodeId, count: usize) -> Result<NodeId> {
    subscript(typer, value, &[vec![Pick::Ellipsis], vec![Pick::NewAxis; count]].concat())
}

/// The value with a new axis that has so many `later_axes` after it.
pub(in crate::typing) fn with_axis_before(typer: &mut Typer, value: NodeId, later_axes: usize) -> Result<NodeId> {
    subscript(typer, value, &[vec![Pick::Ellipsis, Pick::NewAxis], vec![Pick::WHOLE; later_axes]].concat())
}

/// The picks of a subscript with their bounds, which are its operands after the first.
pub(in crate::typing) fn with_bounds(typer: &mut Typer, picks: &[Pick<()>], bounds: &[NodeId]) -> Vec<Pick<NodeId>> {
    let mut bounds = bounds.iter().map(|&bound| as_plain_integer(typer, bound));
    picks.iter().map(|pick| pick.map(|()| bounds.next().unwrap_or_default())).collect()
}

pub(super) fn transpose(typer: &mut Typer, array: NodeId, axes: Option<&[i64]>) -> Result<NodeId> {
    let mut order = transposed_order(typer, array, axes)?;
    let picks = vec![Pick::WHOLE; order.len()];
    if order.is_sorted() {
        order.clear();
    }
    picked(typer, array, Subscript { picks, order })
}

/// Which axis of the array each axis of its transpose is.
pub(in crate::typing) fn transposed_order(typer: &Typer, array: NodeId, axes: Option<&[i64]>) -> Result<Vec<usize>> {
    let rank = typer.rank(array);
    let quoted = || typer.graph.quoted(array);
    let Some(axes) = axes else { return Ok((0..rank).rev().collect()) };
    if resolve_axes("transpose", Some(axes), rank, quoted)? != Axes::all(rank) {
        return Err(error!(
            Shape,
            "`transpose` is given {}, but `{}` is {rank}-d",
            counted(axes.len(), "axis"),
            quoted()
        ));
    }
    Ok(axes.iter().map(|axis| axis.rem_euclid(rank as i64) as usize).collect())
}

/// How many times a call of `diff` takes differences, and along which axis, counted back from the last.
pub(in crate::typing) fn differences(typer: &Typer, call: &Call, operands: &[NodeId]) -> Result<(usize, usize)> {
    let literal = |name| match call.value(name, operands).map(|value| typer.as_literal(value)) {
        None => Ok(None),
        Some(Some(Weak::Int(value))) => Ok(Some(value.clamp(i32::MIN.into(), i32::MAX.into()) as i64)),
        Some(_) => Err(error!(Type, "`n` and `axis` of `diff` must be literal integers")),
    };
    let times = literal("n")?.unwrap_or(1);
    let times = usize::try_from(times).map_err(|_| error!(Value, "`diff` can't be taken {times} times"))?;
    let axis = match (literal("axis")?, call.axes()) {
        (axis, None) => axis.unwrap_or(-1),
        (None, Some(&[axis])) => axis,
        _ => return Err(error!(Type, "`diff` takes one axis")),
    };
    let array = operands[0];
    Ok((times, resolve_axis("diff", axis, typer.rank(array), || typer.graph.quoted(array))?))
}

/// A call of `diff`, in which neighbours give this `difference`.
pub(in crate::typing) fn diff(
    typer: &mut Typer,
    difference: Builtin,
    call: &Call,
    operands: &[NodeId],
) -> Result<NodeId> {
    let (times, back) = differences(typer, call, operands)?;
    (0..times).try_fold(operands[0], |array, _| {
        let neighbours = neighbours(typer, array, back)?;
        apply(typer, difference, &neighbours)
    })
}

/// All but the first element along an axis, which is counted back from the last, and all but the last.
pub(super) fn neighbours(typer: &mut Typer, array: NodeId, back: usize) -> Result<[NodeId; 2]> {
    let [one, last] = [1, -1].map(|bound| Some(typer.literal(Weak::Int(bound))));
    let along = |bounds| [vec![Pick::Ellipsis, Pick::Slice(bounds)], vec![Pick::WHOLE; back]].concat();
    Ok([subscript(typer, array, &along([one, None, None]))?, subscript(typer, array, &along([None, last, None]))?])
}

/// The plain integer that an `i64` was made of, as `np.minimum(k, 3)` is, or else the value itself.
pub(super) fn as_plain_integer(typer: &mut Typer, id: NodeId) -> NodeId {
    let node = &typer.graph[id];
    match node.action {
        _ if node.ty != Type::Strong(DType::I64) => id,
        Action::Const(value) => typer.literal(value.to_weak()),
        Action::Cast if typer.ty(node.operands[0]) == Type::Weak(Kind::Int) => node.operands[0],
        _ => id,
    }
}

/// The argument of this `name`, which lengths depend on, as a weak integer and as a bound.
pub(in crate::typing) fn plain_integer(typer: &mut Typer, id: NodeId, name: &str) -> Result<(NodeId, Bound)> {
    let id = as_plain_integer(typer, id);
    if typer.ty(id) != Type::Weak(Kind::Int) {
        return Err(error!(Type, "`{name}` must be a plain integer, and `{}` isn't", typer.graph.quoted(id))
            .with_help("in Python, pass `int(n)`"));
    }
    Ok((id, bound(typer, id)?))
}

/// A [`plain_integer`] below whose `least` value a call fails.
pub(in crate::typing) fn at_least(typer: &mut Typer, id: NodeId, least: i128, name: &'static str) -> Result<NodeId> {
    let (value, bound) = plain_integer(typer, id, name)?;
    typer.graph.presuppose(Precondition::AtLeast { bound, least, name });
    Ok(value)
}

fn bound(typer: &mut Typer, id: NodeId) -> Result<Bound> {
    let dtype = typer.ty(id).dtype();
    let (what, help) = match (typer.ty(id), dtype.kind()) {
        (Type::Weak(_), Kind::Int) => {
            return Ok(typer
                .as_literal(id)
                .map_or_else(|| weak_bound(typer, id), |value| Bound::Literal(value.to_int())));
        }
        (_, Kind::Bool) => {
            ("a mask must have axes, and be alone in its subscript".into(), "filter first, as in `x[mask]`")
        }
        (_, Kind::Int) if typer.rank(id) == 0 => {
            (format!("this bound is a 0-d array of {dtype}"), "pass a plain integer; in Python, `int(i)`")
        }
        (_, Kind::Int) => ("the bound of a slice can't be an array".into(), "pass a plain integer"),
        _ => (format!("an index must be an integer, not {dtype}"), "use `//`, or cast it"),
    };
    Err(error!(Type, "{what}").with_help(help))
}

fn weak_bound(typer: &mut Typer, id: NodeId) -> Bound {
    let bounds = &mut typer.graph.bounds;
    Bound::Weak(*typer.bound_places.entry(id).or_insert_with(|| {
        bounds.push(id);
        bounds.len() - 1
    }))
}

fn picked(typer: &mut Typer, array: NodeId, subscript: Subscript) -> Result<NodeId> {
    if subscript.order.is_empty() && subscript.picks.iter().all(|&pick| pick == Pick::WHOLE) {
        return Ok(array);
    }
    limits::AXES.check(subscript.sources().len())?;
    let of = typer.graph.shape(array);
    let first_new = typer.graph.len();
    let subscript = typer.graph.shapes.subscript(subscript, of, typer.graph.cursor);
    let mut copies = FxHashMap::default();
    for step in steps_of_map(typer, array).unwrap_or_default() {
        let node = typer.graph[step].clone();
        let part = |operand: &NodeId| match copies.get(operand) {
            Some(&copy) => copy,
            None if typer.graph.shape(*operand) == ShapeId::SCALAR => *operand,
            None => view(typer, *operand, subscript),
        };
        let operands: SmallVec<[_; 3]> = node.operands.iter().map(part).collect();
        copies.insert(step, typer.graph.add(node.action, &operands, node.ty));
    }
    let result = copies.get(&array).copied().unwrap_or_else(|| view(typer, array, subscript));
    typer.inlined += typer.graph.len() - first_new;
    typer.check_expansion()?;
    Ok(result)
}

fn view(typer: &mut Typer, array: NodeId, subscript: SubscriptId) -> NodeId {
    let mut operands = vec![array];
    for pick in &typer.graph.shapes.subscripts[subscript].0.picks {
        pick.map(|bound| {
            operands.extend(if let Bound::Weak(place) = bound { Some(typer.graph.bounds[place]) } else { None })
        });
    }
    typer.graph.add(Action::View(subscript), &operands, typer.ty(array))
}

/// The element-wise steps that make a value from arrays in memory, in order. `None` if it is better stored.
fn steps_of_map(typer: &Typer, value: NodeId) -> Option<Vec<NodeId>> {
    let mut steps = Vec::new();
    let mut slices = 0;
    let mut seen = FxHashSet::default();
    let mut stack = vec![value];
    while let Some(id) = stack.pop() {
        if typer.graph.shape(id) == ShapeId::SCALAR || !seen.insert(id) {
            continue;
        }
        match typer.graph[id].action {
            Action::Op(_) | Action::Cast | Action::Watch(_) => {
                steps.push(id);
                stack.extend(&typer.graph[id].operands);
            }
            Action::View(_) => slices += 1,
            _ => {}
        }
        if steps.len() > MOST_STEPS || slices > MOST_SLICES {
            return None;
        }
    }
    steps.sort_unstable();
    Some(steps)
}
