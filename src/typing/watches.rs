//! Steps with no answer, which count only where their values reach a result.
//!
//! The typer puts a *watch* on each such step: its value, with a bool that says where it has none. That is right if the
//! value always reaches a result. But a `where` may not pick it, a slice may leave it out, or a null may hide it. Such a
//! watch is taken off, and its bool travels on beside the value, through every later step, to the first value that does
//! always reach a result. That gets the watch.
//!
//! ```text
//! where(c, watch(a // b, b == 0), 0) + 1    becomes    watch(where(c, a // b, 0), c & (b == 0)) + 1
//! ```
//!
//! A loop raises an alarm at a watch, as it writes. Where the outputs must stay untouched, an error's watch becomes a
//! *check* instead, which is a pass of its own.

use cranelift_entity::SecondaryMap;

use super::reals::Typer;
use crate::error::{Result, Span};
use crate::expr::{DType, Op};
use crate::graph::{Action, Check, Fault, Fold, Graph, Lookup, NodeId, Reduce, Requirement, ShapeId, Type};
use crate::limits;
use crate::warning::Alarm;

/// A fault that no watch has yet.
#[derive(Clone, Copy)]
struct Pending {
    fault: Fault,
    is_bad: NodeId,
    span: Option<Span>,
}

/// Where an operand's value reaches that of its node.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Passage {
    Always,
    Never,
    /// Where the operand at this position has this truth.
    Where(usize, bool),
    /// Where a slice or an index picks it.
    Picked,
}

/// Moves each watch to where its value always counts.
pub(super) fn place_watches(typer: &mut Typer) -> Result<()> {
    let graph = &mut typer.graph;
    if !graph.ids().any(|id| graph[id].is_watch()) {
        return Ok(());
    }
    let counts = always_counting(graph);
    let results: Vec<_> = graph.outputs.iter().map(|output| output.node).collect();
    let mut pending = SecondaryMap::<NodeId, Vec<Pending>>::new();
    let typed = graph.additions;
    graph.rewrite(|graph, id, copy| {
        let mut own = inherited(graph, id, copy, &pending);
        limits::EXPANDED.check(graph.additions - typed)?;
        if counts[id] {
            return Ok(watched(graph, copy, &own));
        }
        let mut value = copy;
        if let Action::Watch(fault) = graph[copy].action {
            let fault = if let Fault::Index(array) = fault { Fault::EarlierIndex(array) } else { fault };
            add(graph, &mut own, Pending { fault, is_bad: graph[copy].operands[1], span: graph.span(id) });
            value = graph[copy].operands[0];
        }
        pending[id] = own;
        Ok(value)
    })?;

    // A result that may be missing counts where it is there.
    for (number, index) in (graph.results().len()..).zip(graph.flagged.clone()) {
        let (mut own, is_there) = (pending[results[index]].clone(), graph.outputs[number].node);
        own.iter_mut().for_each(|pending| pending.is_bad = graph.op(Op::And, &[pending.is_bad, is_there]));
        graph.outputs[index].node = watched(graph, graph.outputs[index].node, &own);
    }
    Ok(())
}

/// Whether every element of each value reaches a result.
fn always_counting(graph: &Graph) -> SecondaryMap<NodeId, bool> {
    let mut counts = SecondaryMap::new();
    for (index, output) in graph.outputs.iter().enumerate() {
        counts[output.node] |= graph.flagged.binary_search(&index).is_err();
    }
    for id in graph.ids().rev() {
        for (position, &operand) in graph.needs(id).iter().enumerate() {
            counts[operand] |= counts[id] && passage(graph, id, position) == Passage::Always;
        }
    }
    counts
}

fn passage(graph: &Graph, id: NodeId, position: usize) -> Passage {
    let node = &graph[id];
    let (guard, truth) = match (&node.action, position) {
        (Action::Watch(_), 1) => return Passage::Never,
        (Action::View(_) | Action::Lookup(Lookup::Take), 0) => return Passage::Picked,
        (Action::Op(Op::Select), 0 | 1) => (2, position == 0),
        (Action::Reduce(Reduce { fold: Fold::Custom(_), .. }), 0) => (1, true),
        (Action::Op(Op::And | Op::BitwiseAnd), _) if node.dtype() == DType::Bool => (1 - position, true),
        (Action::Op(Op::Or | Op::BitwiseOr), _) if node.dtype() == DType::Bool => (1 - position, false),
        _ => return Passage::Always,
    };
    match graph.as_constant(node.operands[guard]) {
        Some(constant) if constant == truth.into() => Passage::Always,
        Some(_) => Passage::Never,
        None => Passage::Where(guard, truth),
    }
}

/// The faults of a node's operands, where they reach it. `copy` is the node on the operands that now stand for its own.
fn inherited(
    graph: &mut Graph,
    id: NodeId,
    copy: NodeId,
    pending: &SecondaryMap<NodeId, Vec<Pending>>,
) -> Vec<Pending> {
    let mut own = Vec::new();
    for (position, operand) in graph.needs(id).to_vec().into_iter().enumerate() {
        let passes = match passage(graph, id, position) {
            _ if pending[operand].is_empty() => continue,
            Passage::Never => continue,
            Passage::Always | Passage::Picked => None,
            Passage::Where(guard, truth) => {
                let value = graph[copy].operands[guard];
                let holds = if truth { value } else { graph.op(Op::Not, &[value]) };
                // A guard that has no answer itself hides nothing.
                let doubts = pending[graph[id].operands[guard]].iter();
                Some(doubts.fold(holds, |passes, doubt| graph.op(Op::Or, &[passes, doubt.is_bad])))
            }
        };
        for &earlier in &pending[operand] {
            let is_bad = passes.map_or(earlier.is_bad, |passes| graph.op(Op::And, &[earlier.is_bad, passes]));
            let is_bad = moved_as_operand(graph, copy, position, is_bad);
            add(graph, &mut own, Pending { is_bad, ..earlier });
        }
    }
    own
}

/// Takes bools that lie as an operand's elements do to the elements of the node that those go into.
fn moved_as_operand(graph: &mut Graph, id: NodeId, position: usize, bools: NodeId) -> NodeId {
    const BOOL: Type = Type::Strong(DType::Bool);
    let node = graph[id].clone();
    let mut operands = node.operands.clone();
    match node.action {
        Action::Reduce(reduce) => {
            let any = Reduce { fold: Fold::Op(Op::Or, false.into()), needs_elements: false, ..reduce };
            return graph.add(Action::Reduce(any), &[bools], BOOL);
        }
        _ if position > 0 || graph.shape(bools) == ShapeId::SCALAR => return bools,
        Action::View(_) => operands[0] = bools,
        Action::Lookup(Lookup::Take) => operands[0] = graph.add(graph[operands[0]].action.clone(), &[bools], BOOL),
        // A search may read any element.
        Action::Lookup(Lookup::Search { .. } | Lookup::Member) => return graph.fold_everything(Op::Or, bools),
        _ => return bools,
    }
    graph.add(node.action, &operands, BOOL)
}

fn add(graph: &mut Graph, list: &mut Vec<Pending>, new: Pending) {
    match list.iter_mut().find(|known| known.fault == new.fault) {
        Some(known) if known.is_bad == new.is_bad => {}
        Some(known) => known.is_bad = graph.op(Op::Or, &[known.is_bad, new.is_bad]),
        None => {
            // It takes as much room as a node.
            graph.additions += 1;
            list.push(new);
        }
    }
}

fn watched(graph: &mut Graph, value: NodeId, faults: &[Pending]) -> NodeId {
    faults.iter().fold(value, |value, &Pending { fault, is_bad, span }| {
        graph.cursor = span;
        graph.watch(fault, value, is_bad)
    })
}

/// Turns the watch of each error into a check, which a call makes before it writes anything.
pub(crate) fn check_before_writing(graph: &mut Graph) -> Result<()> {
    let mut checks = Vec::new();
    graph.rewrite(|graph, _, id| {
        let (&Action::Watch(fault), &[value, is_bad]) = (&graph[id].action, &graph[id].operands[..]) else {
            return Ok(id);
        };
        let mut check = |graph: &mut Graph, op, values, requirement| {
            checks.push(Check { node: graph.fold_everything(op, values), requirement, span: graph.cursor });
        };
        match fault {
            _ if fault.alarm() != Alarm::Error => return Ok(id),
            // The extremes cost no more than the bool, and the message can name them.
            Fault::Index(array) => {
                let within = Requirement::Within { array, index: graph.shape(value) };
                check(graph, Op::Maximum, value, within);
                if graph[value].dtype().is_signed() {
                    check(graph, Op::Minimum, value, within);
                }
            }
            _ => check(graph, Op::Or, is_bad, Requirement::Never(fault)),
        }
        Ok(value)
    })?;
    graph.checks.extend(checks);
    Ok(())
}
