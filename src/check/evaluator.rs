//! The reference evaluator: a graph over whole arrays, one scalar at a time, in the plainest way.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use smallvec::SmallVec;

use super::lookups::look_up;
use crate::error::{Result, ensure};
use crate::eval::WeakValues;
use crate::eval::{WeakProgram, evaluate};
use crate::expr::{DType, Op, Scalar, Weak};
use crate::graph::{Action, Body, Fold, Graph, Node, NodeId, Reduce, Window};
use crate::limits;
use crate::shape::{Dims, element_count};

/// An array in C order.
#[derive(Clone, Debug)]
pub(super) struct Tensor {
    pub dtype: DType,
    pub shape: Dims,
    pub values: Vec<Scalar>,
}

impl Tensor {
    pub fn scalar(value: Scalar) -> Self {
        Self { dtype: value.dtype(), shape: Dims::new(), values: vec![value] }
    }

    pub fn broadcast(&self, shape: &[usize]) -> Self {
        let values = (0..shape.iter().product()).map(|index| self.values[source_index(&self.shape, shape, index)]);
        Self { dtype: self.dtype, shape: shape.into(), values: values.collect() }
    }

    /// The elements that a window shows, in this `shape`.
    fn through(&self, window: &Window, shape: &[usize]) -> Vec<Scalar> {
        let element = |mut index: usize| {
            let mut places = vec![0; window.starts.len()];
            window.starts.iter().for_each(|&(back, start)| places[back] = start as isize);
            for (step, &length) in window.steps.iter().zip(shape).rev() {
                step.inspect(|&(back, step)| places[back] += step * (index % length) as isize);
                index /= length;
            }
            let along = self.shape.iter().zip(places[..self.shape.len()].iter().rev());
            self.values[along.fold(0, |source, (&length, &place)| source * length + place as usize % length)]
        };
        (0..shape.iter().product()).map(element).collect()
    }
}

/// Where element `index` of `shape` lies in an array of the shape `small`, which broadcasts to it.
pub(super) fn source_index(small: &[usize], shape: &[usize], mut index: usize) -> usize {
    let (mut source, mut stride) = (0, 1);
    for (&own, &length) in small.iter().rev().zip(shape.iter().rev()) {
        source += index % length % own * stride;
        (index, stride) = (index / length, stride * own);
    }
    source
}

pub(super) enum Argument {
    Array(Tensor),
    Weak(Weak),
}

/// Gives the value of an inexact node from its operands, which have been broadcast to one shape.
pub(super) type Oracle<'a> = &'a dyn Fn(NodeId, &[Tensor]) -> Result<Tensor>;

/// Evaluates every output. Without an `oracle`, inexact ops and float sums are as precise as f64 makes them.
pub(super) fn evaluate_graph(graph: &Graph, arguments: &[Argument], oracle: Option<Oracle<'_>>) -> Result<Vec<Tensor>> {
    let weak_program = WeakProgram::new(graph);
    let weak = |index: usize| if let Argument::Weak(value) = arguments[index] { value } else { Weak::Int(0) };
    let shape = |index: usize| if let Argument::Array(tensor) = &arguments[index] { &tensor.shape[..] } else { &[] };
    let extents = weak_program.extents(graph, shape, weak)?;
    let elements = |id: NodeId| match &graph[id].action {
        Action::Reduce(reduce) => {
            extents[reduce.domain].iter().fold(1, |count: usize, &length| count.saturating_mul(length.max(1)))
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
        if let (&Action::Lookup(lookup), &[table, value]) = (&node.action, &node.operands[..])
            && let (Some(table), Some(value)) = (&values[table], &values[value])
        {
            let found = value.values.iter().map(|&value| look_up(lookup, &table.values, table.dtype, value)).collect();
            values[id] = Some(Tensor { dtype: node.dtype(), shape: shape.into(), values: found });
            continue;
        }
        if node.action.is_derived() {
            let base = graph.base(id).and_then(|base| values[base].as_ref());
            let elements = match (&node.action, base) {
                (Action::List(bytes), _) => {
                    bytes.chunks(node.dtype().size()).map(|item| Scalar::from_bytes(node.dtype(), item)).collect()
                }
                (Action::View(subscript), Some(base)) => base.through(&extents.windows[*subscript], shape),
                (Action::Table { of, .. }, Some(base)) => base.broadcast(&extents[*of]).values,
                (Action::Positions(_), _) => {
                    (0..shape.iter().product()).map(|at: usize| Scalar::from_int(node.dtype(), at as i128)).collect()
                }
                (action, _) => unreachable!("{action:?} isn't derived"),
            };
            values[id] = Some(Tensor { dtype: node.dtype(), shape: shape.into(), values: elements });
            continue;
        }
        let domain = if let Action::Reduce(reduce) = &node.action { &extents[reduce.domain] } else { shape };
        let operands: Vec<_> = node.operands.iter().flat_map(|&id| &values[id]).map(|v| v.broadcast(domain)).collect();
        values[id] = Some(match (&node.action, oracle) {
            (Action::Const(value), _) => Tensor::scalar(*value),
            (Action::Input(index), _) if let Argument::Array(tensor) = &arguments[*index] => tensor.clone(),
            _ if graph.is_adopted(id) => {
                Tensor::scalar(Scalar::from_word(node.dtype(), adopted[weak_program.step(id)]))
            }
            (Action::Reduce(reduce), _) => {
                let values = fold(reduce, &operands).ok_or_else(|| graph.nothing_to_fold(id))?;
                let own = Tensor { dtype: node.dtype(), shape: shape.into(), values };
                oracle.filter(|_| is_inexact(node)).map_or(Ok(own), |oracle| oracle(id, &operands))?
            }
            (_, Some(oracle)) if is_inexact(node) => oracle(id, &operands)?,
            _ => {
                let at =
                    |index: usize| operands.iter().map(|operand| operand.values[index]).collect::<SmallVec<[_; 3]>>();
                let values = (0..shape.iter().product()).map(|index| step(node, &at(index))).collect();
                Tensor { dtype: node.dtype(), shape: shape.into(), values }
            }
        });
    }
    for check in &graph.checks {
        values[check.node].iter().try_for_each(|value| extents.judge(graph, check, value.values[0]))?;
    }
    let outputs = graph.outputs.iter();
    Ok(outputs.flat_map(|output| values[output.node].as_ref().map(|v| v.broadcast(&extents[output.shape]))).collect())
}

/// Whether the language leaves the last bits of the node's value to the implementation.
fn is_inexact(node: &Node) -> bool {
    node.dtype().part().is_float()
        && match &node.action {
            Action::Op(op) => op.ulps() > 0,
            Action::Reduce(_) => true,
            _ => false,
        }
}

fn step<Id: std::fmt::Debug>(node: &Node<Id>, operands: &[Scalar]) -> Scalar {
    match node.action {
        Action::Const(value) => value,
        Action::Op(op) => evaluate(op, operands),
        Action::Watch(_) => operands[0],
        Action::Cast => operands[0].cast(node.dtype()),
        _ => unreachable!("{node:?} isn't computed element by element"),
    }
}

fn combine(combiner: &Body, a: Scalar, b: Scalar) -> Scalar {
    let mut values = PrimaryMap::new();
    for node in combiner.nodes.values() {
        let operands: SmallVec<[_; 3]> = node.operands.iter().map(|&id| values[id]).collect();
        values.push(if let Action::Input(index) = node.action { [a, b][index] } else { step(node, &operands) });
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
            Fold::Custom(_) | Fold::Op(..) => group.push(value),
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
        Fold::Custom(combiner) => {
            group.into_iter().reduce(|a, b| combine(combiner, a, b)).unwrap_or(Scalar::from_word(*dtype, 0))
        }
    };
    Some(groups.into_iter().map(total).collect())
}
