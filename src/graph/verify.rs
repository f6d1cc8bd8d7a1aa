//! What every pass may take for granted about a graph and a body. Debug builds check it between passes.
//!
//! - Operands come before their users.
//! - Leaves have no operands, and every other node as many as its action takes.
//! - Weak values are made from weak values alone, and only a cast turns one into a strong value.
//! - An op's operands have one dtype, apart from a condition, which is a bool, and from `u64` compared with `i64`.
//! - Each node has the type that its action gives, and a fold's identity has that type too.
//! - No op but `Real` and `Imag` takes a complex number, no fold but a product does, and no constant is one.
//! - A date or a duration is only cast to and from `i64`, which changes no bit.
//! - A search or a set has keys of 32 or 64 bits.
//! - The step of a scan or of an iteration gives the dtypes of its state, and is a map without alarms.
//! - Outputs are strong.
//! - A body holds nothing weak, and its reductions are exactly its outputs, unless it has none.

use std::fmt::Debug;

use cranelift_entity::{EntityRef, PrimaryMap};

use super::{Action, Body, Fold, Graph, Lookup, Node, Reduce, Serial, Series, Type};
use crate::error::{Result, ensure};
use crate::expr::{DType, Kind, Op, Typing};

pub(crate) fn verify_graph(graph: &Graph) -> Result<()> {
    let inputs: Vec<_> = graph.inputs.iter().map(|input| input.ty).collect();
    verify_nodes(&graph.nodes, &inputs)?;
    for (id, node) in &graph.nodes {
        ensure!(
            !matches!(node.action, Action::Fold(_) | Action::Serial(_) | Action::TableArgument(_) | Action::Alarm(_)),
            "{id} belongs in a body"
        );
    }
    for output in &graph.outputs {
        ensure!(!graph[output.node].ty.is_weak(), "the output {} is weak", output.node);
        let extra = graph.varies(output.node).0 & !graph.shapes[output.shape].varying.0;
        ensure!(extra == 0, "the output {} varies along an axis that its shape lacks", output.node);
    }
    Ok(())
}

pub(crate) fn verify_body(body: &Body) -> Result<()> {
    let arguments: Vec<_> = body.arguments.iter().map(|&dtype| Type::Strong(dtype)).collect();
    verify_nodes(&body.nodes, &arguments)?;
    for (id, node) in &body.nodes {
        ensure!(!node.ty.is_weak(), "{id} is weak, in a body");
        ensure!(
            !node.action.is_derived()
                && !matches!(
                    node.action,
                    Action::Reduce(_) | Action::Series(_) | Action::Parameter(_) | Action::Copy(_) | Action::Watch(_)
                ),
            "{id} belongs in a graph"
        );
        if let Action::TableArgument(table) = node.action {
            ensure!(body.tables.get(table) == Some(&node.dtype()), "{id} is no table of its body");
        }
        let is_fold = matches!(node.action, Action::Fold(_));
        ensure!(!is_fold || body.outputs.contains(&id), "the reduction {id} isn't an output of its loop");
    }
    ensure!([0, body.outputs.len()].contains(&body.folds().count()), "one loop both maps and folds");
    Ok(())
}

fn verify_nodes<Id: EntityRef + Debug>(nodes: &PrimaryMap<Id, Node<Id>>, inputs: &[Type]) -> Result<()> {
    for (id, node) in nodes {
        ensure!(node.operands.iter().all(|operand| operand.index() < id.index()), "{id:?} comes before an operand");
        let operands: Vec<_> = node.operands.iter().map(|&operand| nodes[operand].ty).collect();
        ensure!(is_well_typed(node, &operands, inputs), "{node:?} can't take {operands:?}");
        if let Action::Reduce(Reduce { fold: Fold::Custom(combiner), .. }) = &node.action {
            verify_body(combiner)?;
        }
        if let Some(step) = node.action.step() {
            verify_body(step)?;
            let is_plain = !step.has_alarms() && !step.has_series() && step.cost_of_a_round() == 0;
            ensure!(is_plain, "the step of {id:?} is no plain map");
        }
    }
    Ok(())
}

fn is_well_typed<Id>(node: &Node<Id>, operands: &[Type], inputs: &[Type]) -> bool {
    const BOOL: Type = Type::Strong(DType::Bool);
    let is_real = |ty: &Type| ty.dtype().kind() <= Kind::Float;
    let takes_any_kind = match &node.action {
        Action::Input(_) | Action::Literal(_) | Action::Size(..) | Action::Weak(_) => true,
        Action::List(_) | Action::View(_) | Action::Table { .. } | Action::Positions(_) => true,
        Action::Lookup(Lookup::Take) | Action::Copy(_) | Action::Reshape(_) | Action::Join(_) => true,
        // A step may capture a table of any kind.
        Action::Series(_) | Action::Serial(_) | Action::Iterate(..) => is_real(&node.ty),
        Action::Parameter(_) => false,
        Action::Lookup(Lookup::Member) => false,
        Action::Lookup(Lookup::Search { .. }) => operands[0].dtype().is_time(),
        Action::Op(op) => matches!(op, Op::Real | Op::Imag | Op::Complex),
        Action::TableArgument(_) | Action::Watch(_) | Action::Alarm(_) => true,
        Action::Reduce(Reduce { fold, .. }) | Action::Fold(fold) => {
            *fold == Fold::Kept || node.dtype().is_complex() && matches!(fold, Fold::Op(Op::Mul, _))
        }
        Action::Const(value) => value.dtype().is_time(),
        Action::Cast => {
            let sides = || operands.iter().chain([&node.ty]);
            sides().any(|ty| ty.dtype().is_time()) && sides().any(|&ty| ty == Type::Strong(DType::I64))
        }
    };
    if !takes_any_kind && !operands.iter().chain([&node.ty]).all(is_real) {
        return false;
    }
    match &node.action {
        Action::Input(index) => operands.is_empty() && inputs.get(*index) == Some(&node.ty),
        Action::Const(value) => operands.is_empty() && node.ty == Type::Strong(value.dtype()),
        Action::Literal(value) => operands.is_empty() && node.ty == Type::Weak(value.kind()),
        Action::Size(..) => operands.len() == 1 && node.ty.is_weak(),
        Action::TableArgument(_) | Action::Parameter(_) => operands.is_empty() && !node.ty.is_weak(),
        Action::Copy(_) | Action::Reshape(_) => operands == [node.ty] && !node.ty.is_weak(),
        Action::Join(_) => !node.ty.is_weak() && operands.iter().all(|&ty| ty == node.ty || ty.is_weak()),
        Action::Series(Series { serial, .. }) | Action::Serial(serial) => match serial {
            Serial::Scan(scan, field) => {
                let dtypes: Vec<_> = operands.iter().map(|ty| ty.dtype()).collect();
                let [starts, arguments, tables] = scan.split(&dtypes);
                scan.step.arguments == [starts, arguments].concat()
                    && scan.step.tables == tables
                    && scan.step.results() == starts
                    && node.ty == Type::Strong(starts[*field])
            }
            Serial::Window(_) => {
                operands == [DType::F64, DType::I64, DType::I64, DType::I64].map(Type::Strong) && node.ty == operands[0]
            }
        },
        Action::Iterate(iteration, field) => {
            let dtypes: Vec<_> = operands.iter().map(|ty| ty.dtype()).collect();
            let (&steps, arguments, tables) = iteration.split(&dtypes);
            steps == DType::I64
                && iteration.round.arguments == arguments
                && iteration.round.tables == tables
                && iteration.round.results() == [&arguments[..iteration.fields()], &[DType::Bool]].concat()
                && node.ty == Type::Strong(arguments[*field])
        }
        Action::Weak(op) => {
            operands.len() == op.builtin().row().arity && operands.iter().all(|ty| ty.is_weak()) && node.ty.is_weak()
        }
        Action::Table { .. } => operands == [node.ty] && !node.ty.is_weak(),
        Action::Lookup(lookup) => match (lookup, operands) {
            (Lookup::Take, &[table, Type::Strong(index)]) => table == node.ty && index.is_int(),
            (_, &[table, value]) => {
                let gives = if *lookup == Lookup::Member { DType::Bool } else { DType::I64 };
                table == value && table.dtype().size() >= 4 && node.ty == Type::Strong(gives)
            }
            _ => false,
        },
        Action::Positions(_) => {
            operands.iter().all(|ty| ty.is_weak()) && matches!(node.dtype(), DType::I32 | DType::I64)
        }
        Action::List(bytes) => operands.is_empty() && bytes.len().is_multiple_of(node.dtype().size()),
        Action::View(_) => operands[0] == node.ty && !node.ty.is_weak() && operands[1..].iter().all(|ty| ty.is_weak()),
        Action::Watch(_) | Action::Alarm(_) => operands == [node.ty, BOOL] && !node.ty.is_weak(),
        Action::Cast => operands.len() == 1 && !node.ty.is_weak(),
        Action::Op(op) => {
            let row = op.builtin().row();
            if operands.len() != row.arity || operands.iter().any(|ty| ty.is_weak()) {
                return false;
            }
            let (values, condition) = operands.split_at(op.builtin().promoted());
            let is_long = |ty: &Type| matches!(ty.dtype(), DType::I64 | DType::U64);
            let is_exact_comparison = row.typing == Typing::Comparison && values.iter().all(is_long);
            (is_exact_comparison || values.iter().all(|&ty| ty == values[0]))
                && condition.iter().all(|&ty| ty == BOOL)
                && node.ty == Type::Strong(op.result(values[0].dtype()))
        }
        Action::Reduce(Reduce { fold, .. }) | Action::Fold(fold) => match fold {
            Fold::Op(_, identity) => operands == [node.ty] && node.ty == Type::Strong(identity.dtype()),
            Fold::Position(search) => {
                let key = search.worst.dtype();
                operands == [node.ty, Type::Strong(key)] && key.size() == node.dtype().size() && !key.is_unsigned()
            }
            Fold::Grouped(_, start) => {
                let is_wide = [DType::I64, DType::U64, DType::F64].contains(&start.dtype());
                let has_keys = operands.get(1).is_some_and(|keys| !keys.is_weak() && keys.dtype().is_int());
                is_wide
                    && has_keys
                    && node.ty == Type::Strong(start.dtype())
                    && operands == [node.ty, operands[1], BOOL, Type::Strong(DType::I64)]
            }
            Fold::Kept => operands == [node.ty, BOOL],
            Fold::Custom(combiner) => operands == [node.ty, BOOL] && combiner.arguments == [node.dtype(); 2],
        },
    }
}
