//! Joins steps into one program.

use smallvec::SmallVec;

use crate::call::Input;
use crate::expr::{Expr, Form, Program, TermId};
use crate::kernel::Dispatcher;
use crate::options::Options;

/// A value of a [`Recording`].
#[derive(Clone, Copy, Debug)]
pub struct Recorded(TermId);

/// A program that is being put together.
pub struct Recording {
    program: Program,
    inputs: usize,
}

impl Recording {
    /// An empty recording with room for about so many `steps`.
    pub fn with_capacity(steps: usize) -> Self {
        let mut program = Program::default();
        program.terms.reserve(2 * steps + 2);
        Self { program, inputs: 0 }
    }

    /// The next of the program's inputs.
    pub fn input(&mut self) -> Recorded {
        self.inputs += 1;
        Recorded(self.program.push(Form::Placeholder(self.inputs - 1), &[], None))
    }

    /// A plain number as part of the program.
    pub fn literal(&mut self, number: &Input<'_>) -> Recorded {
        Recorded(self.program.push(Form::Literal(number.weak()), &[], None))
    }

    pub(super) fn inline(&mut self, step: &Program, operands: &[Recorded]) -> Recorded {
        let mut moved = SmallVec::<[TermId; 8]>::new();
        for term in step.terms.values() {
            if let Form::Placeholder(index) = term.form {
                moved.push(operands[index].0);
                continue;
            }
            let own: SmallVec<[_; 3]> = term.operands.iter().map(|id| moved[id.as_u32() as usize]).collect();
            moved.push(self.program.push_copy(term, &own, None));
        }
        Recorded(moved[step.outputs[0].as_u32() as usize])
    }

    pub(super) fn into_program(mut self, outputs: &[Recorded]) -> Program {
        self.program.outputs = outputs.iter().map(|output| output.0).collect();
        self.program
    }

    /// The program with these outputs. It shares its plans with every equal one, and is for outputs that are dropped if a
    /// call fails.
    pub fn finish(self, outputs: &[Recorded], options: &Options) -> Dispatcher {
        Dispatcher::shared(&Expr::from_program(self.into_program(outputs)), options).into_new_outputs()
    }
}
