//! Types a user's step, and finds the dtypes that its state settles on.

use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;

use crate::error::{Result, error};
use crate::expr::{Builtin, DType, Form, Lambda, TermId, Weak};
use crate::graph::{Conventions, Graph, InputType, NodeId, Outcome, Type};
use crate::typing::functions::plain_step;
use crate::typing::reals::Typer;
use crate::typing::time::check_quoted_dates;
use crate::typing::values::apply;

/// A `lambda` with the values that it captures.
#[derive(Clone, Copy)]
pub(in crate::typing) struct Step<'a> {
    pub lambda: &'a Lambda,
    pub captures: &'a [NodeId],
}

impl Step<'_> {
    /// Adds its terms on these parameters, and gives its values.
    pub fn apply(self, typer: &mut Typer, parameters: &[NodeId]) -> Result<Vec<NodeId>> {
        let cursor = typer.graph.cursor;
        let conventions = typer.conventions;
        // A state can't be missing, so what would make it so is an error.
        if conventions.integer_over_zero == Outcome::Missing {
            typer.conventions = Conventions { integer_over_zero: Outcome::Error, ..conventions };
        }
        typer.is_in_step = true;
        let body = &self.lambda.body;
        let arguments = [parameters, self.captures].concat();
        let mut values = PrimaryMap::<TermId, NodeId>::with_capacity(body.terms.len());
        for term in body.terms.values() {
            typer.graph.cursor = term.span.or(cursor);
            check_quoted_dates(body, Some(&term.form), &term.operands, |id| typer.kind(values[id]))?;
            let operands: SmallVec<[_; 3]> = term.operands.iter().map(|&operand| values[operand]).collect();
            values.push(match &term.form {
                Form::Placeholder(index) => arguments[*index],
                form => plain_step(typer, form, &operands, None).map_err(|error| error.at(term.span))?,
            });
        }
        check_quoted_dates(body, None, &body.outputs, |id| typer.kind(values[id]))?;
        (typer.graph.cursor, typer.conventions, typer.is_in_step) = (cursor, conventions, false);
        typer.check_expansion()?;
        Ok(body.outputs.iter().map(|&output| values[output]).collect())
    }
}

/// The dtypes of a state that begins as `starts`, and those of the values that the step then gives. The step takes the
/// state and then the `elements`.
///
/// The state is promoted with what the step makes of it, until that changes nothing. The trials are made on a graph of
/// their own, since arithmetic on a weak state would otherwise be done in every call.
pub(in crate::typing) fn settled_state(
    outer: &mut Typer,
    step: Step<'_>,
    starts: &[NodeId],
    elements: &[NodeId],
) -> Result<[Vec<DType>; 2]> {
    let mut state: Vec<_> = starts.iter().map(|&start| outer.ty(start)).collect();
    loop {
        let parameters = state.iter().copied().chain(elements.iter().map(|&element| outer.ty(element)));
        let mut types: Vec<_> = parameters.map(|ty| input_type(ty, 0)).collect();
        types.extend(step.captures.iter().map(|&capture| input_type(outer.ty(capture), outer.rank(capture))));
        let mut labels = vec![String::from("state"); state.len() + elements.len()];
        labels.resize(types.len(), "a captured value".into());
        let mut trial = Typer::new(Graph::new(&types, &labels), outer.assumptions);
        (trial.conventions, trial.graph.cursor) = (outer.conventions, outer.graph.cursor);

        let mut inputs: Vec<_> = (0..types.len()).map(|index| trial.input(index)).collect();
        let (parameters, captures) = inputs.split_at_mut(state.len() + elements.len());
        for (own, &capture) in captures.iter_mut().zip(step.captures) {
            *own = outer.as_literal(capture).map_or(*own, |literal| trial.literal(literal));
        }
        let values = Step { captures, ..step }.apply(&mut trial, parameters)?;
        let joined = parameters.iter().zip(&values).map(|(&old, &new)| promoted(&mut trial, old, new));
        let mut next = joined.collect::<Result<Vec<_>>>()?;
        outer.graph.additions += trial.graph.additions;
        outer.check_expansion()?;

        if next == state && !state.iter().any(|ty| ty.is_weak()) {
            let given = values
                .iter()
                .zip(&state)
                .map(|(&value, own)| Some(trial.ty(value)).filter(|ty| !ty.is_weak()).unwrap_or(*own).dtype());
            return Ok([state.iter().map(|ty| ty.dtype()).collect(), given.collect()]);
        }
        if next == state {
            next.iter_mut().for_each(|ty| *ty = Type::Strong(ty.dtype()));
        }
        // Promotion only ever widens a type, so the rounds end.
        state = next;
    }
}

fn input_type(ty: Type, rank: usize) -> InputType {
    if ty.is_weak() { InputType::weak(ty.dtype()) } else { InputType::array(ty.dtype(), &vec![2; rank]) }
}

/// The type that holds a part of the state both before and after a step.
fn promoted(typer: &mut Typer, old: NodeId, new: NodeId) -> Result<Type> {
    let types = [old, new].map(|value| typer.ty(value));
    let [before, after] = types.map(Type::dtype);
    let unsettled = || {
        error!(Type, "the state has no settled dtype: the step turns {before} into {after}")
            .with_help("cast the step's value, or start from a value of its kind")
    };
    if (before.is_time() || after.is_time()) && before.kind() != after.kind() && !types.iter().any(|ty| ty.is_weak()) {
        return Err(unsettled());
    }
    let either = typer.literal(Weak::Bool(true));
    apply(typer, Builtin::Select, &[old, new, either]).map(|value| typer.ty(value)).map_err(|_| unsettled())
}
