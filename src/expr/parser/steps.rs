//! Reads the `lambda` that a call applies again and again, such as the step of a `scan`.
//!
//! Its terms are added to the program like any others. Those that depend on its parameters are then taken out again.

use rustc_hash::FxHashMap;

use super::state::{Operand, Parser, Scope};
use crate::error::{Result, error};
use crate::expr::lexer::Token;
use crate::expr::{Form, Lambda, NullRule, Pick, Reach, Term};
use crate::limits;

impl Parser<'_> {
    /// Reads a `lambda`, or the name of a defined function. Returns it with its captures.
    #[inline(never)]
    pub(super) fn step(&mut self) -> Result<(Lambda, Vec<Operand>)> {
        let start = self.span();
        let first = self.program.terms.len();
        if self.scope == Scope::Combiner {
            return Err(error!(Syntax, "a combiner can't hold another `lambda`").at(start));
        }
        let (arity, values) = match self.peek(0) {
            Token::Name(name) if let Some(arity) = self.arity_of(name) => {
                self.advance(1);
                let parameter = |index| Operand::new(self.program.push(Form::Placeholder(index), &[], None), start);
                let parameters: Vec<_> = (0..arity).map(parameter).collect();
                (arity, self.inline(name, &parameters, start).map(|value| self.items(value))?)
            }
            Token::Symbol("lambda") => {
                self.advance(1);
                let parameters: FxHashMap<_, _> = self.parameters()?;
                let arity = parameters.len();
                self.locals.push(parameters);
                let values = self.value_or_tuple()?;
                self.locals.pop();
                (arity, values)
            }
            _ => return Err(self.unexpected("`lambda`")),
        };
        let outputs: Vec<_> = values.iter().map(|value| value.id).collect();
        let (step, captures) = self.program.take_lambda(first, arity, &outputs);
        let span = start.to(self.taken());
        limits::STEP.check(step.body.operation_count()).map_err(|error| error.at(span))?;
        limits::STEP_VALUES.check(arity.max(outputs.len())).map_err(|error| error.at(span))?;
        for term in step.body.terms.values() {
            check_in_step(&step, term).map_err(|error| error.at(term.span))?;
        }
        Ok((step, captures.into_iter().map(|id| Operand::new(id, span)).collect()))
    }
}

/// Refuses a term that needs more of a parameter than the one element which a step has.
fn check_in_step(step: &Lambda, term: &Term) -> Result<()> {
    let is_captured = |position: usize| match step.body.terms[term.operands[position]].form {
        Form::Placeholder(index) => index >= step.arity,
        _ => false,
    };
    let is_element_wise = match (&term.form, term.form.reach()) {
        (Form::Call(call), _) if call.steps().next().is_some() => {
            return Err(error!(Syntax, "a step can't give its parameters to another function that takes a step"));
        }
        (_, Reach::Element | Reach::Table) => term.form.tables().all(is_captured),
        (Form::Subscript(picks), _) => is_captured(0) && picks.iter().all(|&pick| pick == Pick::Index(())),
        (_, Reach::Neighbours | Reach::Picked | Reach::Fold | Reach::Groups | Reach::Scan | Reach::Joined) => false,
    };
    if !is_element_wise {
        return Err(error!(Syntax, "a step has one element of each parameter, and this needs an array")
            .with_help("keep what a later step needs in the state, which may be a tuple"));
    }
    if matches!(term.form.null_rule(), NullRule::Test | NullRule::FirstPresent | NullRule::Sentinel) {
        return Err(error!(Syntax, "a step never meets a missing value, and can't make one")
            .with_help("fill the gaps first with `coalesce`, or test for NaN with `isnan`"));
    }
    Ok(())
}
