//! `shift`, `roll`, `pad`, `concatenate` and `stack`, each as joins along one axis.

use super::axes::{one_axis, resolve_axis};
use super::composed::in_one_dtype;
use super::subscripts::{plain_integer, with_axis_before};
use crate::error::{Result, error};
use crate::expr::{Call, Joining, NAT, Scalar, Weak};
use crate::graph::{Action, Beyond, Bound, Join, JoinOf, NodeId};
use crate::typing::reals::Typer;
use crate::typing::values::{cast, strong};

/// `fill` stands for what is shifted in or padded with, unless the call gives that itself.
pub(in crate::typing) fn joining(
    typer: &mut Typer,
    function: Joining,
    call: &Call,
    operands: &[NodeId],
    fill: Option<NodeId>,
) -> Result<NodeId> {
    let array = strong(typer, operands[0])?;
    match function {
        Joining::Shift => {
            let back = one_axis(typer, call, array, 0)?;
            let places = call.value("n", operands).unwrap_or_else(|| typer.literal(Weak::Int(1)));
            let (_, places) = plain_integer(typer, places, "n")?;
            let fill = call.value("fill", operands).or(fill).unwrap_or_else(|| match typer.ty(array).dtype() {
                dtype if dtype.is_time() => typer.graph.constant(Scalar::from_int(dtype, NAT.into())),
                _ => typer.literal(Weak::Float(f64::NAN)),
            });
            check_single(typer, fill, "fill")?;
            let own = in_one_dtype(typer, &[array, fill])?;
            Ok(join(typer, Join::Shift(Beyond::Constant, places), &[own[0], own[1], own[1]], back))
        }
        Joining::Roll => roll(typer, array, call.values("shift", operands), call.axes()),
        Joining::Pad => {
            let fill = [fill.unwrap_or_else(|| typer.literal(Weak::Int(0))); 2];
            pad(typer, array, call, operands, &fill)
        }
        Joining::Concatenate | Joining::Stack => {
            let arrays = operands.iter().map(|&array| strong(typer, array)).collect::<Result<Vec<_>>>()?;
            let mut arrays = in_one_dtype(typer, &arrays)?;
            if function == Joining::Concatenate && call.axes() == Some(&[]) {
                arrays.iter_mut().for_each(|array| *array = flattened(typer, *array));
                return Ok(join(typer, Join::Concatenation, &arrays, 0));
            }
            if let Some(&other) = arrays.iter().find(|&&other| typer.rank(other) != typer.rank(array)) {
                let [first, other] =
                    [array, other].map(|own| format!("`{}` is {}-d", typer.graph.quoted(own), typer.rank(own)));
                return Err(error!(Shape, "`{}` takes arrays of one rank, but {first} and {other}", call.name()));
            }
            let back = one_axis(typer, call, array, usize::from(function == Joining::Stack))?;
            if function == Joining::Stack {
                arrays = arrays.iter().map(|&array| with_axis_before(typer, array, back)).collect::<Result<_>>()?;
            }
            Ok(join(typer, Join::Concatenation, &arrays, back))
        }
    }
}

/// All elements of a strong value along one axis, in C order.
pub(in crate::typing) fn flattened(typer: &mut Typer, array: NodeId) -> NodeId {
    if typer.rank(array) == 1 {
        return array;
    }
    let own = typer.graph.shape(array);
    let flat = typer.graph.shapes.flat(own);
    typer.graph.reshape(array, own, flat)
}

fn roll(typer: &mut Typer, array: NodeId, shifts: &[NodeId], axes: Option<&[i64]>) -> Result<NodeId> {
    let mut rolled = if axes.is_none() { flattened(typer, array) } else { array };
    let own_axes = axes.unwrap_or(&[0]);
    let count = if shifts.len() == 1 { own_axes.len() } else { shifts.len() };
    if ![1, count].contains(&own_axes.len()) {
        return Err(error!(Shape, "`roll` has {count} shifts, but {} axes", own_axes.len()));
    }
    for turn in 0..count {
        let axis = own_axes[turn % own_axes.len()];
        let back = resolve_axis("roll", axis, typer.rank(rolled), || typer.graph.quoted(array))?;
        let (_, places) = plain_integer(typer, shifts[turn % shifts.len()], "shift")?;
        rolled = join(typer, Join::Shift(Beyond::Wrap, places), &[rolled], back);
    }
    if typer.rank(rolled) == typer.rank(array) {
        return Ok(rolled);
    }
    let flat = typer.graph.shape(rolled);
    let whole = typer.graph.shape(array);
    let whole = typer.graph.shapes.in_c_order(whole);
    Ok(typer.graph.reshape(rolled, flat, whole))
}

/// Pads the first axis first, as NumPy does, so a later axis gives the corners their constants.
fn pad(typer: &mut Typer, mut array: NodeId, call: &Call, operands: &[NodeId], default: &[NodeId]) -> Result<NodeId> {
    let rank = typer.rank(array);
    let dtype = typer.ty(array).dtype();
    let mode = Beyond::MODES.iter().find(|&&(mode, _)| Some(mode) == call.word("mode"));
    let beyond = mode.map_or(Beyond::Constant, |&(_, beyond)| beyond);
    let widths = call.values("pad_width", operands);
    let constants = call.values("constant_values", operands);
    if beyond != Beyond::Constant && !constants.is_empty() {
        return Err(error!(Type, "only the mode 'constant' takes `constant_values`"));
    }
    let constants = if constants.is_empty() { default } else { constants };
    for (name, pairs) in [("pad_width", widths.len() / 2), ("constant_values", constants.len() / 2)] {
        if ![1, rank].contains(&pairs) {
            return Err(error!(Shape, "`{name}` has {pairs} pairs, but `{}` is {rank}-d", typer.graph.quoted(array)));
        }
    }
    for axis in 0..rank {
        let of_axis = |ends: &[NodeId]| [0, 1].map(|end| ends[(2 * axis + end) % ends.len()]);
        let [before, after] = of_axis(widths).map(|width| plain_integer(typer, width, "pad_width"));
        let widths = [before?.1, after?.1];
        let mut bases = vec![array];
        for constant in of_axis(constants).into_iter().filter(|_| beyond == Beyond::Constant) {
            check_single(typer, constant, "constant_values")?;
            bases.push(cast(typer, constant, dtype)?);
        }
        if widths != [Bound::Literal(0); 2] {
            array = join(typer, Join::Padding(beyond, widths), &bases, rank - 1 - axis);
        }
    }
    Ok(array)
}

fn check_single(typer: &Typer, value: NodeId, name: &str) -> Result<()> {
    match typer.rank(value) {
        0 => Ok(()),
        _ => Err(error!(Shape, "`{name}` takes single values, not arrays")),
    }
}

/// The `bases` have one dtype.
fn join(typer: &mut Typer, join: Join, bases: &[NodeId], back: usize) -> NodeId {
    let graph = &mut typer.graph;
    let arrays = if join == Join::Concatenation { bases } else { &bases[..1] };
    if let (Join::Concatenation, &[only]) = (join, arrays) {
        return only;
    }
    let arrays = arrays.iter().map(|&array| graph.shape(array)).collect();
    let weak = |bound: &Bound| if let Bound::Weak(place) = *bound { Some(graph.bounds[place]) } else { None };
    let operands: Vec<_> = bases.iter().copied().chain(join.bounds().iter().filter_map(weak)).collect();
    let id = graph.shapes.join(JoinOf { join, arrays, back }, graph.cursor);
    graph.add(Action::Join(id), &operands, graph[bases[0]].ty)
}
