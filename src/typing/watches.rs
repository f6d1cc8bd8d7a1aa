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

use std::sync::Arc;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::reals::Typer;
use crate::error::{Result, Span};
use crate::expr::{DType, Op};
use crate::graph::{
    Action, Check, Fault, Fold, Graph, Join, Lookup, Node, NodeId, Reduce, Requirement, Scan, Serial, Series, ShapeId,
    Statistic, Type,
};
use crate::limits;
use crate::warning::Alarm;

/// A fault that no watch has yet.
#[derive(Clone, Copy)]
pub(super) struct Pending {
    fault: Fault,
    pub is_bad: NodeId,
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
        let value = unwatched(graph, id, copy, &mut own);
        pending[id] = own;
        Ok(value)
    })?;

    // A result that may be missing counts where it is there.
    for (number, index) in (graph.results().len()..).zip(graph.flagged.clone()) {
        let mut own = pending[results[index]].clone();
        let is_there = graph.outputs[number].node;
        own.iter_mut().for_each(|pending| pending.is_bad = graph.op(Op::And, &[pending.is_bad, is_there]));
        graph.outputs[index].node = watched(graph, graph.outputs[index].node, &own);
    }
    Ok(())
}

/// Takes the watches off the nodes between a step's parameters and its outputs, and returns the faults that reach those.
pub(super) fn take_watches(graph: &mut Graph, parameters: &[NodeId], outputs: &mut [NodeId]) -> Vec<Pending> {
    let members = graph.between(parameters, outputs);
    let mut faults = Vec::new();
    if !members.iter().any(|&id| graph[id].is_watch()) {
        return faults;
    }
    let mut pending = SecondaryMap::<NodeId, Vec<Pending>>::new();
    let mut moved = FxHashMap::default();
    for id in members {
        let Node { action, operands, ty } = graph[id].clone();
        let operands: Vec<_> = operands.iter().map(|operand| *moved.get(operand).unwrap_or(operand)).collect();
        let copy = graph.add(action, &operands, ty);
        let mut own = inherited(graph, id, copy, &pending);
        moved.insert(id, unwatched(graph, id, copy, &mut own));
        pending[id] = own;
    }
    for output in outputs {
        pending[*output].iter().for_each(|&fault| add(graph, &mut faults, fault));
        *output = *moved.get(output).unwrap_or(output);
    }
    faults
}

/// The value of a node's `copy`. If that is a watch, its fault is added to the node's `own`.
fn unwatched(graph: &mut Graph, id: NodeId, copy: NodeId, own: &mut Vec<Pending>) -> NodeId {
    let Action::Watch(fault) = graph[copy].action else { return copy };
    let fault = match fault {
        Fault::Index(array) => Fault::EarlierIndex(array),
        Fault::Key(_) => Fault::Other("a key is out of range"),
        fault => fault,
    };
    add(graph, own, Pending { fault, is_bad: graph[copy].operands[1], span: graph.span(id) });
    graph[copy].operands[0]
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
        (Action::Join(join), _) if graph.shapes.joins[*join].0.join != Join::Concatenation => return Passage::Picked,
        (Action::Op(Op::Select), 0 | 1) => (2, position == 0),
        (Action::Reduce(Reduce { fold: Fold::Custom(_) | Fold::Kept, .. }), 0) => (1, true),
        (Action::Reduce(Reduce { fold: Fold::Grouped(..), .. }), 0) => (2, true),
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
        Action::Reduce(Reduce { fold: Fold::Kept, .. }) if position == 0 => operands[0] = bools,
        Action::Reduce(reduce @ Reduce { fold: Fold::Grouped(..), .. }) if position == 0 => {
            operands[0] = graph.cast(bools, DType::I64);
            let any = Reduce { fold: Fold::Grouped(Op::BitwiseOr, 0_i64.into()), ..reduce };
            let any = graph.add(Action::Reduce(any), &operands, Type::Strong(DType::I64));
            return graph.cast(any, DType::Bool);
        }
        // A wrong key may have spoiled any group.
        Action::Reduce(reduce) if reduce.fold.scatters() => return graph.fold_everything(Op::Or, bools),
        Action::Reduce(reduce) => {
            let any = Reduce { fold: Fold::Op(Op::Or, false.into()), needs_elements: false, ..reduce };
            return graph.add(Action::Reduce(any), &[bools], BOOL);
        }
        Action::Series(series) => return along_series(graph, series, bools, &node.operands[1..]),
        Action::Join(_) => {
            let bases = graph.bases(id).len();
            let never = graph.constant(false.into());
            operands[..bases].fill(never);
            operands[position] = bools;
        }
        _ if position > 0 || graph.shape(bools) == ShapeId::SCALAR => return bools,
        Action::View(_) | Action::Copy(_) | Action::Reshape(_) => operands[0] = bools,
        Action::Lookup(Lookup::Take) => operands[0] = graph.add(graph[operands[0]].action.clone(), &[bools], BOOL),
        // A search may read any element.
        Action::Lookup(Lookup::Search { .. } | Lookup::Member) => return graph.fold_everything(Op::Or, bools),
        _ => return bools,
    }
    graph.add(node.action, &operands, BOOL)
}

/// Whether any of the bools holds among those that each element of a series comes from. `lengths` are a window's.
fn along_series(graph: &mut Graph, series: Series, bools: NodeId, lengths: &[NodeId]) -> NodeId {
    if let Serial::Scan(..) = series.serial {
        let any = Series { serial: Serial::Scan(Arc::new(Scan::of_any()), 0), ..series };
        return graph.add(Action::Series(any), &[bools], Type::Strong(DType::Bool));
    }
    let ones = graph.cast(bools, DType::F64);
    let none = graph.constant(0_i64.into());
    let count = Series { serial: Serial::Window(Statistic::Sum), ..series };
    let count = graph.add(Action::Series(count), &[ones, lengths[0], none, none], Type::Strong(DType::F64));
    graph.cast(count, DType::Bool)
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

pub(super) fn watched(graph: &mut Graph, value: NodeId, faults: &[Pending]) -> NodeId {
    let cursor = graph.cursor;
    let watched = faults.iter().fold(value, |value, &Pending { fault, is_bad, span }| {
        graph.cursor = span;
        graph.watch(fault, value, is_bad)
    });
    graph.cursor = cursor;
    watched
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
            Fault::Key(groups) => {
                let [none, least] = [i64::MIN, i64::MIN + 1].map(|key| graph.constant(key.into()));
                let wide = graph.cast(value, DType::I64);
                let wide = graph.op(Op::Maximum, &[wide, least]);
                let wrong = graph.op(Op::Select, &[wide, none, is_bad]);
                check(graph, Op::Maximum, wrong, Requirement::Keys(groups));
            }
            _ => check(graph, Op::Or, is_bad, Requirement::Never(fault)),
        }
        Ok(value)
    })?;
    graph.checks.extend(checks);
    Ok(())
}
