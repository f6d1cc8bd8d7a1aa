//! What follows from a step and the types of its operands.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Recorded, Recording};
use crate::array::View;
use crate::call::Input;
use crate::error::{Result, error};
use crate::expr::{DType, Expr, Program, Reach};
use crate::graph::{Graph, Specialisation};
use crate::kernel::Dispatcher;
use crate::options::Options;
use crate::typing::type_program;

/// An operand whose elements may not exist yet.
pub enum Sketch<'a> {
    /// An array's dtype and shape.
    Array(DType, &'a [usize]),
    /// A plain number or a scalar.
    Number(Input<'a>),
}

impl<'a> Sketch<'a> {
    /// An input without memory, which may be typed and prepared, but never run.
    fn as_input(&self) -> Input<'a> {
        match self {
            Self::Array(dtype, shape) => View::of_layout(*dtype, shape).into(),
            Self::Number(number) => number.clone(),
        }
    }
}

/// A step on operands of certain dtypes and ranks.
pub struct TypedStep {
    program: Arc<Program>,
    dispatcher: Dispatcher,
    /// The dtype of its value.
    pub dtype: DType,
    /// Roughly how many vector instructions an element takes.
    pub cost: usize,
    /// Whether some values of its arrays make it fail or warn.
    pub can_fail: bool,
    /// Whether each element of its value needs only those in its own place. Its shape is then that which all operands
    /// broadcast to.
    pub is_element_wise: bool,
    /// Whether it looks values up in a table.
    pub has_table: bool,
}

impl TypedStep {
    /// Types a program over one placeholder for each operand, which has one output.
    ///
    /// # Errors
    ///
    /// Fails if the program doesn't take the operands.
    pub fn new(step: &Expr, operands: &[Sketch<'_>]) -> Result<Self> {
        let program = step.hashed().program;
        let inputs: Vec<_> = operands.iter().map(Sketch::as_input).collect();
        let graph = typed(&program, &inputs)?;
        graph.check_is_measured()?;
        let [output] = graph.outputs[..] else {
            return Err(error!(Type, "a step has one value, which is never missing"));
        };

        // Only with its numbers in place does `x // 7` show that it can't fail, and `x ** 2` that it is cheap.
        let mut recording = Recording::with_capacity(1);
        let place = |input: &Input<'_>| {
            let placeholder = recording.input();
            if input.ty().is_weak() { recording.literal(input) } else { placeholder }
        };
        let placed: Vec<_> = inputs.iter().map(place).collect();
        let value = recording.inline(&program, &placed);
        let graph = typed(&recording.into_program(&[value]), &inputs)?;
        let live = graph.live();

        let has_reach = |reach| program.terms.values().any(|term| term.form.reach() == reach);
        Ok(Self {
            dispatcher: Dispatcher::new(step, &Options::default()),
            dtype: output.own_dtype,
            cost: live.iter().map(|&id| graph[id].cost()).sum(),
            can_fail: !graph.checks.is_empty() || live.iter().any(|&id| graph[id].is_watch()),
            is_element_wise: program.terms.values().all(|term| term.form.reach() == Reach::Element),
            has_table: has_reach(Reach::Table),
            program,
        })
    }

    /// The shape of its value.
    ///
    /// # Errors
    ///
    /// Fails if the operands' shapes don't go together.
    pub fn shape(&self, operands: &[Sketch<'_>]) -> Result<SmallVec<[usize; 4]>> {
        let inputs: SmallVec<[_; 3]> = operands.iter().map(Sketch::as_input).collect();
        let prepared = self.dispatcher.prepare(&inputs, &[])?;
        Ok(prepared.outputs().flat_map(|layout| layout.shape).copied().collect())
    }

    /// Adds the step to a recording, on as many operands as it was typed for.
    pub fn record(&self, recording: &mut Recording, operands: &[Recorded]) -> Recorded {
        recording.inline(&self.program, operands)
    }
}

fn typed(program: &Program, inputs: &[Input<'_>]) -> Result<Graph> {
    let types: Vec<_> = inputs.iter().map(Input::input_type).collect();
    type_program(program, &Specialisation::usual(&types))
}
