//! Fused or not. The rule follows the published behaviour of PopLibs' `popops::map`, and goes further for arrays.

use crate::expr::{Op, Scalar};
use crate::graph::{Action, Graph, NodeId};
use crate::options::Fusion;
use crate::shape::Axes;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Decision {
    pub fused: bool,
    pub reason: &'static str,
}

impl Decision {
    pub fn new(graph: &Graph, fusion: Fusion) -> Self {
        let (fused, reason) = match fusion {
            Fusion::Always => (true, "the options ask for fusion"),
            Fusion::Never => (false, "the options forbid fusion"),
            Fusion::Auto => automatic(graph),
        };
        Self { fused, reason }
    }
}

fn automatic(graph: &Graph) -> (bool, &'static str) {
    let live: Vec<_> = graph.live_values().into_iter().filter(|&id| !graph[id].is_watch()).collect();
    let all_single = graph.inputs.iter().all(|input| input.varying == Axes::NONE);
    let constants: Vec<_> = live.iter().filter_map(|&id| graph.as_constant(id)).collect();
    let ops: Vec<_> = live.iter().filter(|&&id| graph.is_computed(id)).map(|&id| &graph[id]).collect();
    if all_single && constants.iter().any(|constant| !constant.to_f64().is_finite()) {
        return (false, "every input has one element, and a constant is infinite or NaN");
    }
    if graph.outputs.len() > 1 {
        return (true, "several outputs share one pass");
    }
    // A bare input or constant counts as one cast of it.
    let (action, operands) = match ops[..] {
        [] => (&Action::Cast, &live[..]),
        [op] => (&op.action, &op.operands[..]),
        _ => return (true, "two or more ops share one pass"),
    };
    let constants: Vec<_> = operands.iter().filter_map(|&id| graph.as_constant(id)).collect();
    match (action, &constants[..]) {
        (_, &[constant]) if all_single => match is_common(constant) {
            true => (true, "one op on single elements, with a constant so common that its codelet will be used again"),
            false => (false, "one op on single elements, with a constant too rare to earn a codelet"),
        },
        (Action::Op(op), _) if all_single && operands.len() == 2 => match op {
            Op::Add | Op::Sub | Op::Mul | Op::Equal => (true, "one common binary op on single elements"),
            _ => (false, "one binary op on single elements, other than add, subtract, multiply and equal"),
        },
        (Action::Op(op), _) if !all_single && constant_helps(graph, *op, operands) => {
            (true, "one op whose constant buys a cheaper loop")
        }
        (Action::Series(_), _) => (true, "a series has loops of its own"),
        (Action::Reduce(reduce), _) if reduce.fold.scatters() => (true, "groups and filters have loops of their own"),
        _ => (false, "a single op runs as fast on a library kernel"),
    }
}

fn is_common(constant: Scalar) -> bool {
    [0.0, 0.5, 1.0, 2.0].contains(&constant.to_f64().abs())
}

fn constant_helps(graph: &Graph, op: Op, operands: &[NodeId]) -> bool {
    operands.get(1).and_then(|&id| graph.as_constant(id)).is_some_and(|constant| match op {
        Op::Divide | Op::FloorDivide | Op::Mod | Op::Rem => constant.dtype().is_int(),
        _ => matches!(op, Op::Shl | Op::Shr | Op::ShrSE | Op::Power),
    })
}
