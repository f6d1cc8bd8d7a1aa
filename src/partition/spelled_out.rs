//! A call whose axes are cut into blocks, as plain steps that a host can take across them: folds that can each merge their
//! own results, scans that hand their state on, windows and joins.
//!
//! The typer spells the call out, and its nodes are written back as text. So `var` is defined in one place.

use rustc_hash::FxHashMap;

use super::names::Names;
use super::serial_steps::serial_step;
use super::steps::{Step, StepKind, Steps};
use crate::call::{Input, general_specialisation};
use crate::error::Result;
use crate::expr::{Argument, Call, DType, Expr, Form, Op, Program, Reduction};
use crate::graph::{
    Action, ArgReduction, Conventions, Fault, Fold, Graph, Node, NodeId, Reduce, Requirement, Specialisation, identity,
};
use crate::needed::needed;
use crate::typing::{check_before_writing, type_program};

/// What the call of each step names its first operand.
const OPERAND: &str = "x";

impl Steps {
    /// Spells the call of a [`StepKind::Fold`] or of a [`StepKind::AlongAnAxis`] out for these inputs, which aren't read.
    ///
    /// A plain fold runs on each block of its first operand, broadcast
    /// with the inputs, and then again on the results. A second operand says which elements count. No value is missing:
    /// an input `x` that has flags is read as its values and as `x.flags`, and if the result may be missing, the second
    /// output says where it is there.
    ///
    /// # Errors
    ///
    /// Fails if the call doesn't take these inputs.
    pub fn of_call(call: &Expr, inputs: &[Input<'_>], conventions: Conventions) -> Result<Self> {
        let specialisation = Specialisation { conventions, ..general_specialisation(inputs) };
        let mut graph = type_program(&call.hashed().program, &specialisation)?;
        graph.check_is_measured()?;
        graph.rewrite(|graph, _, id| Ok(with_plain_fault(graph, id)))?;
        check_before_writing(&mut graph)?;
        graph.rewrite(|graph, _, id| Ok(without_search(graph, id)))?;
        graph.rewrite(|graph, _, id| Ok(without_empty_mark(graph, id)))?;

        let mut outputs: Vec<_> = graph.outputs.iter().map(|output| output.node).collect();
        let mut errors = Vec::new();
        for check in &graph.checks {
            errors.push(match check.requirement {
                Requirement::Never(fault) => fault.error(),
                Requirement::HasElements(fold) => graph.nothing_to_fold(fold),
                Requirement::Within { .. } | Requirement::Keys(_) => unreachable!("its fault is a plain one"),
            });
            outputs.push(check.node);
        }

        let is_needed = needed(graph.ids(), outputs.iter().copied(), |id| graph[id].sources());
        let mut names = Names::new(graph.labels.iter().map(String::as_str));
        let mut named = FxHashMap::<NodeId, String>::default();
        let mut steps = Vec::new();
        for id in graph.ids().filter(|&id| is_needed[id]) {
            let has_keys = matches!(&graph[id].action, Action::Reduce(reduce) if reduce.fold.scatters());
            if has_keys || matches!(graph[id].action, Action::Series(_) | Action::Join(_) | Action::Reshape(_)) {
                if !named.contains_key(&id) {
                    steps.push(serial_step(&graph, inputs, id, &mut names, &mut named)?);
                }
                continue;
            }
            let Some((kind, call)) = step_of(&graph, id) else { continue };
            let is_read =
                |&&operand: &&NodeId| operand == graph[id].operands[0] || graph.as_constant(operand).is_none();
            let text = |&operand: &NodeId| graph.to_program_from(&[operand], &|id| named.get(&id).cloned());
            let maps = graph[id].operands.iter().filter(is_read).map(text).map(Expr::from_program);
            let operands = [OPERAND, "counts"].into_iter().map(String::from).zip(maps).collect();
            let name = names.fresh();
            named.insert(id, name.clone());
            steps.push(Step { name, operands, call: Expr::from_program(call), kind });
        }
        let rest = Expr::from_program(graph.to_program_from(&outputs, &|id| named.get(&id).cloned()));
        Ok(Self { steps, rest, errors })
    }
}

/// A watch whose check is a bool. Each block checks its own keys.
fn with_plain_fault(graph: &mut Graph, id: NodeId) -> NodeId {
    match (&graph[id].action, &graph[id].operands[..]) {
        (Action::Watch(Fault::Key(_)), &[keys, _]) => keys,
        (&Action::Watch(Fault::Index(array)), &[index, is_bad]) => {
            graph.watch(Fault::EarlierIndex(array), index, is_bad)
        }
        _ => id,
    }
}

/// A least or greatest float by keys that is NaN for an empty group, as two folds whose blocks can be merged.
fn without_empty_mark(graph: &mut Graph, id: NodeId) -> NodeId {
    let Node { action: Action::Reduce(reduce), mut operands, ty } = graph[id].clone() else { return id };
    let Fold::Grouped(op @ (Op::Minimum | Op::Maximum), nan) = reduce.fold else { return id };
    if !nan.is_nan() {
        return id;
    }
    let by = |op: Op| Action::Reduce(Reduce { fold: Fold::Grouped(op, identity(op, nan.dtype())), ..reduce.clone() });
    let extreme = graph.add(by(op), &operands, ty);
    operands[0] = graph.constant(1.0_f64.into());
    let counts = graph.add(by(Op::Add), &operands, ty);
    let has_any = graph.cast(counts, DType::Bool);
    let nan = graph.constant(nan);
    graph.op(Op::Select, &[extreme, nan, has_any])
}

/// A search for a position as two plain folds: the best key, and then the least position that has it.
fn without_search(graph: &mut Graph, id: NodeId) -> NodeId {
    let Action::Reduce(reduce @ Reduce { fold: Fold::Position(search), .. }) = &graph[id].action else { return id };
    let (reduce, ArgReduction { op, worst, .. }) = (reduce.clone(), *search);
    let skips_nans = search.skips_nans();
    let [positions, key] = [graph[id].operands[0], graph[id].operands[1]];
    let of_keys = Reduce { fold: Fold::Op(op, worst), keepdims: true, ..reduce.clone() };
    let best = graph.add(Action::Reduce(of_keys), &[key], graph[key].ty);
    let mut is_best = graph.op(Op::Equal, &[key, best]);
    if worst.dtype().is_float() && !skips_nans {
        let is_nan = graph.op(Op::IsNaN, &[key]);
        is_best = graph.op(Op::Or, &[is_best, is_nan]);
    }
    let nowhere = identity(Op::Minimum, graph[id].dtype());
    let elsewhere = graph.constant(nowhere);
    let candidates = graph.op(Op::Select, &[positions, elsewhere, is_best]);
    graph.add(Action::Reduce(Reduce { fold: Fold::Op(Op::Minimum, nowhere), ..reduce }), &[candidates], graph[id].ty)
}

/// `None` for a node that a map computes.
fn step_of(graph: &Graph, id: NodeId) -> Option<(StepKind, Program)> {
    let mut program = Program::default();
    let mut operands = vec![program.push(Form::Name(OPERAND.into()), &[], None)];
    let (kind, call) = match &graph[id].action {
        Action::Positions(_) if graph[id].operands.is_empty() => {
            (StepKind::Positions, Call::of_reduction(Reduction::Size))
        }
        Action::Size(_, axes) => {
            let call = Call::of_reduction(Reduction::Size).along(axes.negative());
            (StepKind::Size(Some(axes.negative())), call)
        }
        Action::Reduce(reduce) => {
            let call = reduce.call(graph[id].dtype(), graph.shapes[reduce.domain].rank);
            let mut call = call.with("where", None).with("keepdims", Argument::Flag(true));
            // These have no identity in the language.
            if let Fold::Op(Op::Minimum | Op::Maximum | Op::FMin | Op::FMax, identity) = reduce.fold
                && !reduce.needs_elements
            {
                operands.push(program.push(Form::Literal(identity.to_weak()), &[], None));
                call = call.with("initial", Argument::Values(1));
            }
            (StepKind::Fold { axes: call.axes().map(Into::into), keepdims: reduce.keepdims }, call)
        }
        _ => return None,
    };
    program.outputs = vec![program.push(call.into(), &operands, None)];
    Some((kind, program))
}
