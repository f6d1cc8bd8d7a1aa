//! Which variables a program doesn't pair element for element, which matters to a library whose arrays have labels.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use crate::expr::{Expr, Form, Reach, TermId};

/// The variables that a program reads by position.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Unpaired {
    /// Those that a subscript, a `.T` or a `diff` takes elements from, themselves or after some steps.
    pub subscripted: Vec<String>,
    /// Those that reach the outputs only as tables, such as the values of an `isin`.
    pub tables: Vec<String>,
}

/// `None` if the program has nothing but element-wise functions and reductions.
pub fn unpaired_variables(expr: &Expr) -> Option<Unpaired> {
    let program = expr.hashed().program;
    program.terms.values().find(|term| match term.form.reach() {
        Reach::Element | Reach::Fold => false,
        Reach::Table | Reach::Neighbours | Reach::Picked => true,
    })?;
    let (mut is_subscripted, mut is_paired) =
        (SecondaryMap::<TermId, bool>::new(), SecondaryMap::<TermId, bool>::new());
    program.outputs.iter().for_each(|&output| is_paired[output] = true);
    let (mut unpaired, mut paired) = (Unpaired::default(), Vec::new());
    for (id, term) in program.terms.iter().rev() {
        for (position, &operand) in term.operands.iter().enumerate() {
            is_subscripted[operand] |= is_subscripted[id] || position == 0 && moves_elements(term.form.reach());
            is_paired[operand] |= is_paired[id] && !is_table_of(&term.form, position);
        }
        let Some(name) = term.form.variable() else { continue };
        unpaired.subscripted.extend(is_subscripted[id].then(|| name.clone()));
        if is_paired[id] { paired.push(name) } else { unpaired.tables.push(name) }
    }
    paired.sort();
    unpaired.tables.retain(|name| paired.binary_search(name).is_err());
    Some(unpaired)
}

/// Whether each element of the outputs comes from the same element of each variable, but for tables. Such a program can
/// run on any part of some columns alone.
pub fn is_element_wise(expr: &Expr) -> bool {
    let program = expr.hashed().program;
    let [mut is_paired, mut is_table] = [(); 2].map(|()| SecondaryMap::<TermId, bool>::new());
    program.outputs.iter().for_each(|&output| is_paired[output] = true);
    let [mut paired, mut tables] = [(); 2].map(|()| FxHashSet::default());
    for (id, term) in program.terms.iter().rev() {
        let stays_in_place = match term.form.reach() {
            Reach::Element | Reach::Table => true,
            Reach::Neighbours | Reach::Picked | Reach::Fold => false,
        };
        if is_paired[id] && !stays_in_place {
            return false;
        }
        for (position, &operand) in term.operands.iter().enumerate() {
            is_paired[operand] |= is_paired[id] && !is_table_of(&term.form, position);
            is_table[operand] |= is_table[id] || is_table_of(&term.form, position);
        }
        paired.extend(term.form.variable().filter(|_| is_paired[id]));
        tables.extend(term.form.variable().filter(|_| is_table[id]));
    }
    paired.is_disjoint(&tables)
}

/// Whether it takes elements of its first operand by their places.
fn moves_elements(reach: Reach) -> bool {
    match reach {
        Reach::Neighbours | Reach::Picked => true,
        Reach::Element | Reach::Table | Reach::Fold => false,
    }
}

fn is_table_of(form: &Form, position: usize) -> bool {
    form.tables().any(|(table, _)| table == position)
}
