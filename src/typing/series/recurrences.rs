//! A recurrence as nodes: its step is typed once, on parameters, and cut out of the graph as a body.

use std::sync::Arc;

use crate::error::Result;
use crate::expr::{DType, Op, Scalar};
use crate::graph::{Action, Body, NodeId, Scan, Serial, Series, ShapeId, Type};
use crate::limits;
use crate::typing::reals::Typer;
use crate::typing::steps::{Fields, Parameters, fields_of, whole};
use crate::typing::watches::{Pending, take_watches, watched};

pub(super) struct Recurrence<'a> {
    pub domain: ShapeId,
    /// The axis, counted back from the last.
    pub back: usize,
    /// The dtype of each part of the state.
    pub dtypes: &'a [DType],
    /// The state before any element. Without it, the first elements are the first state.
    pub starts: Option<&'a [NodeId]>,
    /// The arrays to scan, none of which is weak.
    pub elements: &'a [NodeId],
    /// Whether each element is there. The state steps over one that isn't.
    pub present: Option<NodeId>,
}

/// A recurrence's step, while it is put together.
struct Draft {
    fields: Fields,
    faults: Vec<Pending>,
}

impl Recurrence<'_> {
    /// The state after each element. `step` gives the next state from the state and the elements, in one list.
    pub fn states(
        &self,
        typer: &mut Typer,
        step: impl FnOnce(&mut Typer, &[NodeId]) -> Result<Vec<NodeId>>,
    ) -> Result<Vec<NodeId>> {
        let element_dtypes: Vec<_> = self.elements.iter().map(|&element| typer.ty(element).dtype()).collect();
        let mut elements = fields_of(typer, self.elements, &element_dtypes)?;
        let starts = fields_of(typer, self.starts.unwrap_or(self.elements), self.dtypes)?;
        let mut parameters = Parameters::default();
        let state = parameters.like(typer, &starts);
        let mut inputs = parameters.like(typer, &elements);

        let arguments = [whole(typer, &state, self.dtypes)?, whole(typer, &inputs, &element_dtypes)?].concat();
        let next = step(typer, &arguments)?;
        let mut next = fields_of(typer, &next, self.dtypes)?;
        let faults = take_watches(&mut typer.graph, &[&state[..], &inputs].concat(), &mut next);
        let count = state.len();
        let mut draft = Draft { fields: Fields { parameters, state, starts, next }, faults };

        let starts_with_first =
            self.starts.is_none() && self.present.is_none() && draft.faults.is_empty() && element_dtypes == self.dtypes;
        if self.starts.is_none() && !starts_with_first {
            let first = fields_of(typer, &arguments[self.dtypes.len()..], self.dtypes)?;
            draft.start_with(typer, &first);
        }
        if let Some(present) = self.present {
            let is_there = draft.fields.parameters.of(typer, DType::Bool);
            let unchanged = draft.fields.state.clone();
            draft.step_only_if(typer, is_there, &unchanged);
            elements.push(present);
            inputs.push(is_there);
        }
        let first_fault = draft.fields.state.len();
        for Pending { is_bad, .. } in draft.faults.clone() {
            draft.fields.add_flag(typer, is_bad);
        }

        let (step, sources) =
            Body::of_step(&typer.graph, &[&draft.fields.state[..], &inputs].concat(), &draft.fields.next);
        let starts = if starts_with_first { &[] } else { &draft.fields.starts[..] };
        let operands = [starts, &elements, &sources.arguments, &sources.tables].concat();
        limits::STEP_OPERANDS.check(step.arguments.len() + step.tables.len())?;
        let scan = Arc::new(Scan { step, elements: elements.len(), starts_with_first });
        let field = |(field, dtype)| {
            let series = Series { serial: Serial::Scan(scan.clone(), field), domain: self.domain, back: self.back };
            typer.graph.add(Action::Series(series), &operands, Type::Strong(dtype))
        };
        let mut results: Vec<_> = scan.step.results().into_iter().enumerate().map(field).collect();

        draft.faults.iter_mut().zip(&results[first_fault..]).for_each(|(fault, &was_bad)| fault.is_bad = was_bad);
        results.truncate(count);
        results.iter_mut().for_each(|result| *result = watched(&mut typer.graph, *result, &draft.faults));
        whole(typer, &results, self.dtypes)
    }
}

impl Draft {
    /// Has the first step give these fields, whatever the state is.
    fn start_with(&mut self, typer: &mut Typer, first: &[NodeId]) {
        for start in &mut self.fields.starts {
            *start = typer.graph.constant(Scalar::from_int(typer.ty(*start).dtype(), 1));
        }
        let always = typer.graph.constant(true.into());
        let has_started = self.fields.add_flag(typer, always);
        self.step_only_if(typer, has_started, first);
    }

    /// Where a bool doesn't hold, the first fields become the `others`, and nothing that the step does is a fault.
    fn step_only_if(&mut self, typer: &mut Typer, holds: NodeId, others: &[NodeId]) {
        for (next, &other) in self.fields.next.iter_mut().zip(others) {
            *next = typer.graph.op(Op::Select, &[*next, other, holds]);
        }
        self.faults.iter_mut().for_each(|fault| fault.is_bad = typer.graph.op(Op::And, &[fault.is_bad, holds]));
    }
}
