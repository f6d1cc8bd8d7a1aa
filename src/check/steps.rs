//! One op on whole arrays, and a body of them, for the reference evaluator.

use cranelift_entity::PrimaryMap;

use super::lookups::look_up;
use super::tensor::Tensor;
use crate::error::Result;
use crate::eval::evaluate;
use crate::expr::{DType, Scalar};
use crate::graph::{Action, Body, BodyId, Iteration, Node};
use crate::limits;

/// Gives the value of an inexact action, which has this dtype. Its operands have been broadcast to one shape.
pub(super) type Oracle<'a> = &'a dyn Fn(&Action, DType, &[Tensor]) -> Result<Tensor>;

/// An element-wise node on single values.
pub(super) fn on_scalars<Id: std::fmt::Debug>(node: &Node<Id>, operands: &[Scalar]) -> Scalar {
    match node.action {
        Action::Const(value) => value,
        Action::Op(op) => evaluate(op, operands),
        Action::Watch(_) | Action::Copy(_) => operands[0],
        Action::Cast => operands[0].cast(node.dtype()),
        _ => unreachable!("{node:?} isn't computed element by element"),
    }
}

/// An element-wise node or a lookup, in this `shape`.
pub(super) fn on_tensors<Id: std::fmt::Debug>(
    node: &Node<Id>,
    operands: &[&Tensor],
    shape: &[usize],
    oracle: Option<Oracle<'_>>,
) -> Result<Tensor> {
    let tensor = |values| Ok(Tensor { dtype: node.dtype(), shape: shape.into(), values });
    if let (&Action::Lookup(lookup), [table, values]) = (&node.action, operands) {
        let found = |&value: &Scalar| look_up(lookup, &table.values, table.dtype, value);
        return tensor(values.broadcast(shape).values.iter().map(found).collect());
    }
    if let Action::Iterate(iteration, field) = &node.action {
        return Ok(iterate(iteration, operands, shape, oracle)?.swap_remove(*field));
    }
    let operands: Vec<_> = operands.iter().map(|operand| operand.broadcast(shape)).collect();
    if let (Action::Op(op), Some(oracle)) = (&node.action, oracle)
        && op.ulps() > 0
        && node.dtype().is_float()
    {
        return oracle(&node.action, node.dtype(), &operands);
    }
    let mut scalars = Vec::new();
    let element = |index: usize| {
        scalars.clear();
        scalars.extend(operands.iter().map(|operand| operand.values[index]));
        on_scalars(node, &scalars)
    };
    tensor((0..shape.iter().product()).map(element).collect())
}

/// Each field of the last state. All elements take every round, and those that are done are then put back.
fn iterate(
    iteration: &Iteration,
    operands: &[&Tensor],
    shape: &[usize],
    oracle: Option<Oracle<'_>>,
) -> Result<Vec<Tensor>> {
    let steps = operands[0].values[0].to_int() as usize;
    let fields = iteration.fields();
    let mut state: Vec<_> = operands[1..=fields].iter().map(|start| start.broadcast(shape)).collect();
    for round in 1..=steps {
        limits::REFERENCE.check(round.saturating_mul(state[0].values.len() * iteration.round.nodes.len()))?;
        let arguments: Vec<_> = state.iter().chain(operands[fields + 1..].iter().copied()).collect();
        let next = run_body(&iteration.round, &arguments, shape, oracle)?;
        let live: Vec<_> = (0..state[0].values.len()).filter(|&at| next[fields].values[at].to_bits() == 0).collect();
        if live.is_empty() {
            break;
        }
        for (field, next) in state.iter_mut().zip(&next) {
            live.iter().for_each(|&at| field.values[at] = next.values[at]);
        }
    }
    Ok(state)
}

/// The outputs of a map's body, in this `shape`. Its tables come after its arguments.
pub(super) fn run_body(
    body: &Body,
    arguments: &[&Tensor],
    shape: &[usize],
    oracle: Option<Oracle<'_>>,
) -> Result<Vec<Tensor>> {
    let mut values = PrimaryMap::<BodyId, Tensor>::new();
    for node in body.nodes.values() {
        let value = match node.action {
            Action::Input(index) => arguments[index].broadcast(shape),
            Action::TableArgument(table) => arguments[body.arguments.len() + table].clone(),
            _ => on_tensors(node, &node.operands.iter().map(|&id| &values[id]).collect::<Vec<_>>(), shape, oracle)?,
        };
        values.push(value);
    }
    Ok(body.outputs.iter().map(|&output| values[output].clone()).collect())
}
