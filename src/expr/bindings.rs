//! What a binding to another language needs of a program: the values to look up, and casts to the caller's arrays.

use rustc_hash::FxHashSet;

use super::{DType, Expr, Form, Pick, Program, normal_name};

/// A name or a placeholder that a program reads.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Variable {
    /// The name, or `_1`, `_2`, … for a placeholder. An input of that [name](crate::Input::named) binds to it.
    pub name: String,
    /// The name's NFKC form, if that is another. An input of that name serves when none has the exact one.
    pub normal_name: Option<String>,
    /// Whether it stands for a constant unless an input has its name, as `pi` does.
    pub is_optional: bool,
}

impl Expr {
    /// The names and placeholders that the program reads, in order of first appearance.
    pub fn variables(&self) -> Vec<Variable> {
        let program = self.hashed().program;
        let mut seen = FxHashSet::default();
        let variables = program.terms.values().filter_map(|term| match &term.form {
            Form::Name(name) => Some(Variable {
                name: name.to_string(),
                normal_name: normal_name(name),
                is_optional: Program::constant_named(name).is_some(),
            }),
            Form::Placeholder(index) => {
                Some(Variable { name: format!("_{}", *index as u128 + 1), normal_name: None, is_optional: false })
            }
            _ => None,
        });
        variables.filter(|variable| seen.insert(variable.name.clone())).collect()
    }

    /// For each output, the name that the text has assigned it to, as `area` in `area = w * h`.
    pub fn output_names(&self) -> Vec<Option<String>> {
        let program = self.hashed().program;
        (0..program.outputs.len()).map(|index| Some(program.output_names.get(index)?.as_deref()?.into())).collect()
    }

    /// The program with its first outputs cast to `dtypes`. Each gives what casting its array would.
    #[must_use]
    pub fn cast_outputs(&self, dtypes: &[DType]) -> Self {
        let mut program = Program::clone(&self.hashed().program);
        for (position, &dtype) in dtypes.iter().enumerate().take(program.outputs.len()) {
            let output = program.outputs[position];
            // `x[...]` is an array, so a weak output takes its own dtype first.
            let strong = program.push(Form::Subscript([Pick::Ellipsis].into()), &[output], program.terms[output].span);
            program.outputs[position] = program.push(Form::Cast(dtype), &[strong], program.terms[output].span);
        }
        Self::from_program(program)
    }
}
