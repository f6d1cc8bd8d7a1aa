//! A series, a join, a reshape or a reduction by keys of a typed graph, as a step for a host that holds its arrays in blocks.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::names::Names;
use super::steps::{Step, StepKind};
use crate::call::Input;
use crate::error::Result;
use crate::eval::{WeakProgram, WeakValues};
use crate::expr::{Argument, DType, Expr, Form, Op, Program, Weak};
use crate::graph::{Action, Fold, Graph, NodeId, Nulls, Reduce, Scan, Serial, Series};

/// The step for a node. It adds the node to those that are `named`, and of a scan every field.
pub(super) fn serial_step(
    graph: &Graph,
    inputs: &[Input<'_>],
    id: NodeId,
    names: &mut Names,
    named: &mut FxHashMap<NodeId, String>,
) -> Result<Step> {
    let owner = |index: usize| if let Nulls::FlagsOf(owner) = graph.inputs[index].nulls { owner } else { index };
    let weak = WeakProgram::new(graph);
    let extents = weak.extents(graph, |index| inputs[owner(index)].shape(), |index| inputs[index].weak())?;
    let shape = extents[graph.shape(id)].to_vec();

    let is_window = matches!(graph[id].action, Action::Series(Series { serial: Serial::Window(_), .. }));
    let has_keys = matches!(graph[id].action, Action::Reduce(_));
    let arrays = if is_window { 1 } else { graph.needs(id).len() - usize::from(has_keys) };
    let (arrays, lengths) = graph.needs(id).split_at(arrays);
    let text = |operand: NodeId| Expr::from_program(graph.to_program_from(&[operand], &|id| named.get(&id).cloned()));
    let operands: Vec<_> = arrays.iter().map(|&operand| (names.fresh(), text(operand))).collect();
    let read = || operands.iter().map(|(name, _)| Form::Name(name.as_str().into()));
    let name = names.fresh();
    let (kind, call) = match &graph[id].action {
        Action::Series(Series { serial: Serial::Scan(scan, _), back, .. }) => {
            let fields: Vec<_> = (0..scan.fields()).map(|_| names.fresh()).collect();
            for other in graph.ids().filter(|&other| graph[other].operands == graph[id].operands) {
                if let Action::Series(Series { serial: Serial::Scan(own, field), back: axis, .. }) =
                    &graph[other].action
                    && (own, axis) == (scan, back)
                {
                    named.insert(other, fields[*field].clone());
                }
            }
            let starts = if scan.starts_with_first { 0 } else { scan.fields() };
            let last_state = fields.iter().map(|field| Form::Name(field.as_str().into()));
            let resuming = Arc::new(Scan { starts_with_first: false, ..Scan::clone(scan) });
            let resumed = calls(every_field(&resuming), *back, last_state.chain(read().skip(starts)));
            let counts = [starts, scan.elements, scan.step.tables.len()];
            (
                StepKind::Scan { axis: -1 - *back as i64, shape, fields, counts, resumed },
                calls(every_field(scan), *back, read()),
            )
        }
        Action::Series(Series { serial, back, .. }) => {
            let mut values = WeakValues::default();
            weak.run(|index| inputs[index].weak(), |shape, axes| extents.count(shape, axes), &mut values)?;
            let value =
                |&own: &NodeId| graph.as_constant(own).map_or_else(|| values[weak.step(own)], |known| known.word());
            let literals = lengths.iter().map(|own| Form::Literal(Weak::Int(value(own).into())));
            let kind = StepKind::Window { axis: -1 - *back as i64, shape, length: value(&lengths[0]) as usize };
            (kind, calls([serial.clone()], *back, read().chain(literals)))
        }
        Action::Reduce(reduce) => {
            let count = shape[shape.len() - 1 - reduce.axes.last()];
            let shape = extents[reduce.domain].to_vec();
            let merger = reduce.fold.reduction().name();
            let call = by_keys(reduce, graph[id].dtype(), shape.len(), read().collect(), count);
            (StepKind::Groups { axes: reduce.axes.negative(), shape, count, merger }, call)
        }
        Action::Join(join) => {
            let stretches = extents.stretches[*join].iter().map(|own| (own.operand, own.first, own.step, own.length));
            let axis = -1 - graph.shapes.joins[*join].0.back as i64;
            (StepKind::Join { axis, shape, stretches: stretches.collect() }, operands[0].1.clone())
        }
        _ => (StepKind::Reshape([extents[graph.shape(arrays[0])].to_vec(), shape]), operands[0].1.clone()),
    };
    named.entry(id).or_insert(name.clone());
    Ok(Step { name, operands, call, kind })
}

/// The reduction on the values, the keys and whether each counts, which have one shape of this `rank`.
fn by_keys(reduce: &Reduce, dtype: DType, rank: usize, mut operands: Vec<Form>, groups: usize) -> Expr {
    let mut call = reduce.call(dtype, rank);
    let mut program = Program::default();
    operands.swap(1, 2);
    operands.push(Form::Literal(Weak::Int(groups as i128)));
    if let Fold::Grouped(Op::Minimum | Op::Maximum | Op::BitwiseAnd, start) = reduce.fold {
        operands.insert(1, Form::Literal(start.to_weak()));
        call = call.with("initial", Argument::Values(1));
    }
    let operands: Vec<_> = operands.into_iter().map(|form| program.push(form, &[], None)).collect();
    program.outputs = vec![program.push(call.into(), &operands, None)];
    Expr::from_program(program)
}

fn every_field(scan: &Arc<Scan>) -> impl Iterator<Item = Serial> {
    (0..scan.fields()).map(|field| Serial::Scan(scan.clone(), field))
}

/// The program that gives each series on the same operands, along an axis that is counted back from the last.
fn calls(all: impl IntoIterator<Item = Serial>, back: usize, operands: impl Iterator<Item = Form>) -> Expr {
    let mut program = Program::default();
    let operands: SmallVec<[_; 3]> = operands.map(|form| program.push(form, &[], None)).collect();
    for serial in all {
        let mut operands = operands.clone();
        let call = serial.call(back, &mut operands);
        let output = program.push(call.into(), &operands, None);
        program.outputs.push(output);
    }
    Expr::from_program(program)
}
