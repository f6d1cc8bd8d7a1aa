//! Parts the terms of a `lambda` into those that depend on its parameters, and the values that it captures.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Form, Lambda, Program, Term, TermId};

impl Program {
    /// Turns the terms from `first` on into a function, of which the first `arity` are the parameters. Those that don't
    /// depend on a parameter stay in this program. Returns the function and its captures.
    pub(super) fn take_lambda(&mut self, first: usize, arity: usize, outputs: &[TermId]) -> (Lambda, Vec<TermId>) {
        let mut kept: Vec<Term> = std::mem::take(&mut self.terms).into();
        let read = kept.split_off(first);
        self.terms = kept.into();

        let mut taken = TakenLambda::default();
        for (offset, term) in read.iter().enumerate() {
            let id = TermId::from_u32((first + offset) as u32);
            if offset < arity {
                taken.inside.insert(id, taken.body.push(Form::Placeholder(offset), &[], None));
            } else if term.operands.iter().any(|operand| taken.inside.contains_key(operand)) {
                let operand = |(position, &operand)| taken.mention(self, arity, operand, term.reads_as_table(position));
                let operands: SmallVec<[_; 3]> = term.operands.iter().enumerate().map(operand).collect();
                taken.inside.insert(id, taken.body.push_copy(term, &operands, term.span));
            } else {
                let operands: SmallVec<[_; 3]> = term.operands.iter().map(|&operand| taken.outside(operand)).collect();
                taken.moved.insert(id, self.push_copy(term, &operands, term.span));
            }
        }
        taken.body.outputs = outputs.iter().map(|&output| taken.mention(self, arity, output, false)).collect();
        let (captures, reads_as_table) = taken.captures.into_iter().unzip();
        (Lambda { body: taken.body, arity, reads_as_table }, captures)
    }
}

#[derive(Default)]
struct TakenLambda {
    body: Program,
    /// The body's term for each one that depends on a parameter.
    inside: FxHashMap<TermId, TermId>,
    /// Where each other term of the `lambda` now lies in the outer program.
    moved: FxHashMap<TermId, TermId>,
    /// Each is a term of the outer program, and whether it is read as a table.
    captures: Vec<(TermId, bool)>,
    /// The body's term for each capture.
    placeholders: FxHashMap<(TermId, bool), TermId>,
}

impl TakenLambda {
    fn outside(&self, id: TermId) -> TermId {
        self.moved.get(&id).copied().unwrap_or(id)
    }

    /// The body's term for a value. A literal is copied into it, and any other value from outside is captured.
    fn mention(&mut self, outer: &Program, arity: usize, id: TermId, is_table: bool) -> TermId {
        if let Some(&own) = self.inside.get(&id) {
            return own;
        }
        let capture = (self.outside(id), is_table);
        let term = &outer.terms[capture.0];
        if matches!(term.form, Form::Literal(_) | Form::Time(_)) {
            return self.body.push_copy(term, &[], term.span);
        }
        *self.placeholders.entry(capture).or_insert_with(|| {
            self.captures.push(capture);
            self.body.push(Form::Placeholder(arity + self.captures.len() - 1), &[], term.span)
        })
    }
}
