//! The element-wise steps that end a program. They can run on any part of their operands alone.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::names::Names;
use crate::expr::{Expr, Form, Program, Reach, TermId};

/// A program as a map, and the values in it that must be computed as a whole.
#[derive(Clone, Debug)]
pub struct OuterMap {
    /// The map reads the program's variables, and the `inner` values by their names.
    pub map: Expr,
    /// Each value's name, its program, and whether the map reads it as a table.
    pub inner: Vec<(String, Expr, bool)>,
}

impl OuterMap {
    /// Cuts a program at its last reductions and subscripts, and at the tables of its last lookups.
    pub fn of(expr: &Expr) -> Self {
        let source = expr.hashed().program;
        let is_outer = outer_terms(&source);
        let mut names = Names::new(source.names().into_iter().map(|(name, _)| name));
        let mut map = Program::default();
        let mut inner = Vec::new();
        let mut cut = |map: &mut Program, id: TermId, is_table| {
            let name = names.fresh();
            inner.push((name.clone(), Expr::from_program(source.pruned(&[id])), is_table));
            map.push(Form::Name(name.into()), &[], None)
        };
        let mut moved = SecondaryMap::<TermId, TermId>::new();
        for (id, term) in source.terms.iter().filter(|&(id, _)| is_outer[id]) {
            moved[id] = if stays_in_place(&term.form) {
                let operand = |(position, &operand)| match term.form.is_table(position) {
                    true => cut(&mut map, operand, true),
                    false => moved[operand],
                };
                let operands: SmallVec<[_; 3]> = term.operands.iter().enumerate().map(operand).collect();
                map.push_copy(term, &operands, None)
            } else {
                cut(&mut map, id, false)
            };
        }
        map.outputs = source.outputs.iter().map(|&output| moved[output]).collect();
        Self { map: Expr::from_program(map), inner }
    }
}

/// Whether the whole program is a map, whose only tables are lists of constants.
pub(super) fn is_map_of_its_inputs(program: &Program) -> bool {
    let is_outer = outer_terms(program);
    program.terms.iter().filter(|&(id, _)| is_outer[id]).all(|(_, term)| {
        let is_list = |position: usize| program.terms[term.operands[position]].form == Form::List;
        stays_in_place(&term.form) && term.form.tables().all(is_list)
    })
}

/// The terms whose elements reach the same elements of an output.
fn outer_terms(program: &Program) -> SecondaryMap<TermId, bool> {
    let mut is_outer = SecondaryMap::new();
    program.outputs.iter().for_each(|&output| is_outer[output] = true);
    for (id, term) in program.terms.iter().rev() {
        for (position, &operand) in term.operands.iter().enumerate() {
            is_outer[operand] |= is_outer[id] && stays_in_place(&term.form) && !term.form.is_table(position);
        }
    }
    is_outer
}

fn stays_in_place(form: &Form) -> bool {
    match form.reach() {
        Reach::Element | Reach::Table => true,
        Reach::Neighbours | Reach::Picked | Reach::Fold | Reach::Groups | Reach::Scan | Reach::Joined => false,
    }
}
