//! `iterate` as nodes: its step and its test are typed once, on parameters, and cut out of the graph as one body.

use std::sync::Arc;

use super::lambdas::{Step, settled_state};
use super::state::{Fields, Parameters, fields_of, whole};
use crate::error::{Result, counted, error};
use crate::expr::{Call, DType, Op};
use crate::graph::{Action, Body, Iteration, NodeId, Precondition, Type};
use crate::limits;
use crate::typing::functions::plain_integer;
use crate::typing::reals::Typer;
use crate::typing::values::convert;
use crate::typing::watches::{Pending, take_watches, watched};

/// One round, while it is put together.
struct Round {
    fields: Fields,
    is_done: NodeId,
}

/// The call's part of the last state. An element that isn't `present` takes no step.
pub(in crate::typing) fn iterate(
    typer: &mut Typer,
    call: &Call,
    operands: &[NodeId],
    present: Option<NodeId>,
) -> Result<NodeId> {
    let starts = call.values("start", operands);
    let [step, until] = ["step", "until"]
        .map(|name| call.step(name).map(|lambda| Step { lambda, captures: call.values(name, operands) }));
    let step = step.unwrap_or_else(|| unreachable!("`iterate` has a step"));
    check_counts(step, "step", starts.len(), starts.len())?;
    until.map_or(Ok(()), |until| check_counts(until, "until", starts.len(), 1))?;
    let (steps, bound) = plain_integer(typer, call.values("steps", operands)[0], "steps")?;
    typer.graph.presuppose(Precondition::Steps(bound));

    let [dtypes, _] = settled_state(typer, step, starts, &[])?;
    let starts = fields_of(typer, starts, &dtypes)?;
    let mut parameters = Parameters::default();
    let state = parameters.like(typer, &starts);
    let arguments = whole(typer, &state, &dtypes)?;
    let verdict = match until {
        Some(until) => until.apply(typer, &arguments)?[0],
        None => typer.graph.constant(false.into()),
    };
    let mut is_done = convert(typer, verdict, DType::Bool)?;
    if let Some(present) = present {
        let is_missing = typer.graph.op(Op::Not, &[present]);
        is_done = typer.graph.op(Op::Or, &[is_done, is_missing]);
    }
    let next = step.apply(typer, &arguments)?;
    let next = fields_of(typer, &next, &dtypes)?;

    let count = state.len();
    let mut round = Round { fields: Fields { parameters, state, starts, next }, is_done };
    let mut faults = round.take_faults(typer);
    let steps = convert(typer, steps, DType::I64)?;
    let mut results = round.into_nodes(typer, steps)?;
    faults.iter_mut().zip(&results[count..]).for_each(|(fault, &was_bad)| fault.is_bad = was_bad);
    results.truncate(count);
    results.iter_mut().for_each(|result| *result = watched(&mut typer.graph, *result, &faults));
    Ok(whole(typer, &results, &dtypes)?[call.part])
}

/// Fails unless the `lambda` takes each of the state's `parts`, and gives as many values as are `wanted`.
fn check_counts(step: Step<'_>, name: &str, parts: usize, wanted: usize) -> Result<()> {
    let arity = step.lambda.arity;
    let given = step.lambda.body.outputs.len();
    if arity != parts {
        return Err(error!(
            Type,
            "`{name}` takes {}, but the state has {}",
            counted(arity, "parameter"),
            counted(parts, "part")
        )
        .with_help("start from a tuple with a value for each parameter"));
    }
    if given != wanted {
        return Err(error!(Type, "`{name}` must give {}, but gives {given}", counted(wanted, "value")));
    }
    Ok(())
}

impl Round {
    /// Takes the watches off, and adds a field for each fault, which says whether the element has met it.
    fn take_faults(&mut self, typer: &mut Typer) -> Vec<Pending> {
        let graph = &mut typer.graph;
        let of_test = take_watches(graph, &self.fields.state, std::slice::from_mut(&mut self.is_done));
        let mut of_step = take_watches(graph, &self.fields.state, &mut self.fields.next);
        if !of_test.is_empty() {
            // An element that is done must still note the test's fault. So it takes one more round, and stands still.
            for (next, &own) in self.fields.next.iter_mut().zip(&self.fields.state) {
                *next = graph.op(Op::Select, &[own, *next, self.is_done]);
            }
            let goes_on = graph.op(Op::Not, &[self.is_done]);
            of_step.iter_mut().for_each(|fault| fault.is_bad = graph.op(Op::And, &[fault.is_bad, goes_on]));
        }
        for fault in &of_test {
            let has_met = self.fields.add_flag(typer, fault.is_bad);
            let is_noted = typer.graph.op(Op::Gte, &[has_met, fault.is_bad]);
            self.is_done = typer.graph.op(Op::And, &[self.is_done, is_noted]);
        }
        for fault in &of_step {
            self.fields.add_flag(typer, fault.is_bad);
        }
        [of_test, of_step].concat()
    }

    /// Each field after so many `steps`.
    fn into_nodes(self, typer: &mut Typer, steps: NodeId) -> Result<Vec<NodeId>> {
        let (round, sources) =
            Body::of_step(&typer.graph, &self.fields.state, &[&self.fields.next[..], &[self.is_done]].concat());
        limits::STEP_OPERANDS.check(1 + round.arguments.len() + round.tables.len())?;
        let operands = [&[steps], &self.fields.starts[..], &sources.arguments, &sources.tables].concat();
        let iteration = Arc::new(Iteration { round });
        let field = |field: usize| {
            let ty = Type::Strong(iteration.round.arguments[field]);
            typer.graph.add(Action::Iterate(iteration.clone(), field), &operands, ty)
        };
        Ok((0..iteration.fields()).map(field).collect())
    }
}
