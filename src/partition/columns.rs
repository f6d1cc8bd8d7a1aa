//! What a query engine must know of a program before it knows the dtypes of its columns.

use cranelift_entity::SecondaryMap;

use super::outer_map::is_map_of_its_inputs;
use crate::error::Result;
use crate::expr::{Expr, Form, Pick, Reach, TermId};

/// A program with one output, on columns and single values.
#[derive(Clone, Debug)]
pub struct OnColumns {
    /// The program, with a column of one row in place of a single value.
    pub column: Expr,
    /// Whether it may run on any rows alone.
    pub is_map: bool,
    /// Whether its own result is a single value.
    pub is_single: bool,
}

impl OnColumns {
    /// The variables that aren't among the `columns` count as single values.
    ///
    /// # Errors
    ///
    /// As for [`Expr::subscript`].
    pub fn of(expr: &Expr, columns: &[String]) -> Result<Self> {
        let program = expr.hashed().program;
        let mut has_rows = SecondaryMap::<TermId, bool>::new();
        for (id, term) in &program.terms {
            let paired = |&(position, _): &(usize, _)| !term.reads_as_table(position);
            let any_has_rows = term.operands.iter().enumerate().filter(paired).any(|(_, &operand)| has_rows[operand]);
            has_rows[id] = match (&term.form, term.form.reach()) {
                (Form::Name(_) | Form::Placeholder(_), _) => {
                    term.form.variable().is_some_and(|name| columns.contains(&name))
                }
                (Form::Subscript(picks), _) => any_has_rows || picks.iter().any(|&pick| pick != Pick::Index(())),
                (Form::Call(call), Reach::Fold) => call.keepdims(),
                (_, Reach::Element | Reach::Table) => any_has_rows,
                (_, Reach::Neighbours | Reach::Picked | Reach::Fold | Reach::Groups | Reach::Scan | Reach::Joined) => {
                    true
                }
            };
        }
        let is_single = !has_rows[program.outputs[0]];
        let column = if is_single { expr.clone().subscript("None")? } else { expr.clone() };
        Ok(Self { column, is_map: is_map_of_its_inputs(&program), is_single })
    }
}
