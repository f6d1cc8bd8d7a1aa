//! The reference evaluator: a graph over whole arrays, one scalar at a time, in the plainest way.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use smallvec::SmallVec;

use super::groups::{grouped, kept};
use super::series::{scan, window};
use super::steps::{Oracle, on_scalars, on_tensors};
use super::tensor::{Tensor, source_index};
use crate::error::{Result, ensure};
use crate::eval::WeakValues;
use crate::eval::{WeakProgram, evaluate};
use crate::expr::{DType, Op, Scalar, Weak};
use crate::graph::{Action, Body, Bound, Fold, Graph, NodeId, Reduce, Serial, Series};
use crate::limits;
use crate::shape::element_count;

pub(super) enum Argument {
    Array(Tensor),
    Weak(Weak),
}

/// Evaluates every output. Without an `oracle`, inexact ops and float sums are as precise as f64 makes them.
pub(super) fn evaluate_graph(graph: &Graph, arguments: &[Argument], oracle: Option<Oracle<'_>>) -> Result<Vec<Tensor>> {
    let weak_program = WeakProgram::new(graph);
    let weak = |index: usize| if let Argument::Weak(value) = arguments[index] { value } else { Weak::Int(0) };
    let shape = |index: usize| if let Argument::Array(tensor) = &arguments[index] { &tensor.shape[..] } else { &[] };
    let extents = weak_program.extents(graph, shape, weak)?;
    let elements = |id: NodeId| match &graph[id].action {
        Action::Reduce(reduce) => {
            let passed =
                extents[reduce.domain].iter().fold(1, |count: usize, &length| count.saturating_mul(length.max(1)));
            passed.max(element_count(&extents[graph.shape(id)]).unwrap_or(usize::MAX))
        }
        _ => element_count(&extents[graph.shape(id)]).unwrap_or(usize::MAX),
    };
    let outputs = graph.outputs.iter().map(|output| element_count(&extents[output.shape]).unwrap_or(usize::MAX));
    limits::REFERENCE.check(graph.live().into_iter().map(elements).chain(outputs).fold(0, usize::saturating_add))?;
    let mut adopted = WeakValues::default();
    let fits = weak_program.run(weak, |shape, axes| extents.count(shape, axes), &mut adopted)?;
    ensure!(fits, "the reference evaluator assumes that an integer fits");
    let mut values = SecondaryMap::<NodeId, Option<Tensor>>::new();
    for id in graph.live() {
        let node = &graph[id];
        let shape = &extents[graph.shape(id)];
        let operands: Vec<_> = graph.needs(id).iter().flat_map(|&operand| &values[operand]).collect();
        let tensor = |values| Tensor { dtype: node.dtype(), shape: shape.into(), values };
        let broadcast = |shape: &[usize]| operands.iter().map(|operand| operand.broadcast(shape)).collect::<Vec<_>>();
        let value = match &node.action {
            Action::Const(value) => Tensor::scalar(*value),
            Action::Input(index) if let Argument::Array(tensor) = &arguments[*index] => tensor.clone(),
            _ if graph.is_adopted(id) => {
                Tensor::scalar(Scalar::from_word(node.dtype(), adopted[weak_program.step(id)]))
            }
            Action::List(bytes) => {
                tensor(bytes.chunks(node.dtype().size()).map(|item| Scalar::from_bytes(node.dtype(), item)).collect())
            }
            Action::View(subscript) => tensor(operands[0].through(&extents.windows[*subscript], shape)),
            Action::Reshape(_) => tensor(operands[0].values.clone()),
            Action::Join(join) => {
                let back = graph.shapes.joins[*join].0.back;
                let slices = extents.stretches[*join].iter().flat_map(|&own| operands[own.operand].stretch(back, own));
                Tensor::of_slices(
                    node.dtype(),
                    shape,
                    back,
                    &slices.take_while(|_| !shape.contains(&0)).collect::<Vec<_>>(),
                )
            }
            Action::Table { of, .. } => tensor(operands[0].broadcast(&extents[*of]).values),
            Action::Positions(_) => tensor(
                (0..shape.iter().product()).map(|at: usize| Scalar::from_int(node.dtype(), at as i128)).collect(),
            ),
            Action::Reduce(Reduce { fold: Fold::Kept, domain, .. }) => tensor(kept(&broadcast(&extents[*domain]))),
            Action::Reduce(reduce) if let Fold::Grouped(op, start) = reduce.fold => {
                let operands = broadcast(&extents[reduce.domain]);
                let length = Some(Bound::Literal(shape[shape.len() - 1 - reduce.axes.last()] as i128));
                match oracle.filter(|_| node.dtype().is_float() && matches!(op, Op::Add | Op::Mul)) {
                    Some(oracle) => {
                        oracle(&Action::Reduce(Reduce { length, ..reduce.clone() }), node.dtype(), &operands)?
                    }
                    None => tensor(grouped(op, start, &operands, reduce.axes, shape)),
                }
            }
            Action::Reduce(reduce) => {
                let operands = broadcast(&extents[reduce.domain]);
                let own = tensor(fold(reduce, &operands).ok_or_else(|| graph.nothing_to_fold(id))?);
                let oracle = oracle.filter(|_| node.dtype().part().is_float());
                oracle.map_or(Ok(own), |oracle| oracle(&node.action, node.dtype(), &operands))?
            }
            Action::Series(Series { serial: Serial::Scan(own, field), back, .. }) => {
                scan((own, *field), &operands, (shape, *back), oracle)?
            }
            Action::Series(Series { serial: Serial::Window(statistic), back, .. }) => match oracle {
                Some(oracle) => oracle(&node.action, node.dtype(), &broadcast(shape))?,
                None => window(*statistic, &broadcast(shape), *back)?,
            },
            _ => on_tensors(node, &operands, shape, oracle)?,
        };
        values[id] = Some(value);
    }
    for check in &graph.checks {
        values[check.node].iter().try_for_each(|value| extents.judge(graph, check, value.values[0]))?;
    }
    let outputs = graph.outputs.iter();
    Ok(outputs.flat_map(|output| values[output.node].as_ref().map(|v| v.broadcast(&extents[output.shape]))).collect())
}

fn combine(combiner: &Body, a: Scalar, b: Scalar) -> Scalar {
    let mut values = PrimaryMap::new();
    for node in combiner.nodes.values() {
        let operands: SmallVec<[_; 3]> = node.operands.iter().map(|&id| values[id]).collect();
        values.push(if let Action::Input(index) = node.action { [a, b][index] } else { on_scalars(node, &operands) });
    }
    values[combiner.outputs[0]]
}

/// `None` if a result needs an element and has none.
fn fold(reduce: &Reduce, operands: &[Tensor]) -> Option<Vec<Scalar>> {
    let Tensor { dtype, shape, values } = &operands[0];
    let kept = reduce.axes.fold(shape, true);
    let mut groups = vec![Vec::new(); kept.iter().product()];
    for (index, &value) in values.iter().enumerate() {
        let group = &mut groups[source_index(&kept, shape, index)];
        match reduce.fold {
            Fold::Position(_) => group.push(operands[1].values[index]),
            Fold::Custom(_) if operands[1].values[index].to_bits() == 0 => {}
            _ => group.push(value),
        }
    }
    let is_hollow = shape.iter().rev().enumerate().any(|(back, &length)| length == 0 && reduce.axes.has(back));
    if reduce.needs_elements && (is_hollow || groups.iter().any(Vec::is_empty)) {
        return None;
    }
    let total = |group: Vec<Scalar>| match &reduce.fold {
        Fold::Op(op, identity) => {
            let wide = match op {
                Op::Mul if dtype.is_complex() => DType::C128,
                Op::Add | Op::Mul if dtype.is_float() => DType::F64,
                _ => *dtype,
            };
            group
                .into_iter()
                .fold(identity.cast(wide), |total, value| evaluate(*op, &[total, value.cast(wide)]))
                .cast(*dtype)
        }
        Fold::Position(search) => {
            let best = group.iter().fold(search.worst, |best, &key| evaluate(search.op, &[best, key]));
            let is_best = |&key: &Scalar| {
                evaluate(Op::Equal, &[key, best]).to_bits() != 0 || key.is_nan() && !search.skips_nans()
            };
            Scalar::from_int(*dtype, group.iter().position(is_best).map_or(dtype.int_range().1, |at| at as i128))
        }
        Fold::Grouped(..) | Fold::Kept => unreachable!("{reduce:?} scatters"),
        Fold::Custom(combiner) => {
            group.into_iter().reduce(|a, b| combine(combiner, a, b)).unwrap_or(Scalar::from_word(*dtype, 0))
        }
    };
    Some(groups.into_iter().map(total).collect())
}
