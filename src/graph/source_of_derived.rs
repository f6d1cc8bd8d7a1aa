//! Lists and views as the terms of a program.

use super::{Action, Bound, Graph, NodeId};
use crate::expr::{DType, Form, Pick, Program, Scalar, TermId, Weak};

impl Graph {
    /// Adds the term for a derived array, whose `operands` are there already.
    pub(super) fn write_derived(&self, program: &mut Program, id: NodeId, operands: &[TermId]) -> TermId {
        let dtype = self[id].dtype();
        match &self[id].action {
            Action::List(bytes) => {
                let literal = |bytes| Form::Literal(Scalar::from_bytes(dtype, bytes).to_weak());
                let items: Vec<_> =
                    bytes.chunks(dtype.size()).map(|item| program.push(literal(item), &[], None)).collect();
                let list = program.push(Form::List, &items, None);
                let is_implied = matches!(dtype, DType::Bool | DType::I64 | DType::F64 | DType::C128);
                if is_implied { list } else { program.push(Form::Cast(dtype), &[list], None) }
            }
            Action::View(_) => self.write_view(program, id, operands),
            Action::Table { .. } => operands[0],
            // The text of the fold that takes them doesn't show them.
            Action::Positions(_) => program.push(Form::Literal(Weak::Int(0)), &[], None),
            action => unreachable!("{action:?} isn't derived"),
        }
    }

    /// The subscript is one of the shape that the array is broadcast to, and is written for the array's own.
    fn write_view(&self, program: &mut Program, id: NodeId, operands: &[TermId]) -> TermId {
        let Action::View(subscript) = self[id].action else { unreachable!("{id} is no view") };
        let (subscript, of, _) = &self.shapes.subscripts[subscript];
        let (whole, own) = (&self.shapes[*of], &self.shapes[self.shape(self[id].operands[0])]);
        let (mut weak, mut picks, mut terms) = (operands[1..].iter().copied(), Vec::new(), vec![operands[0]]);
        for (pick, axis) in subscript.with_axes() {
            let mut literal = |value| program.push(Form::Literal(Weak::Int(value)), &[], None);
            let pick = pick.map(|bound| match bound {
                Bound::Literal(value) => literal(value),
                Bound::Weak(_) => weak.next().unwrap_or_default(),
            });
            let is_broadcast = |axis: usize| whole.varying.has(axis) && !own.varying.has(axis);
            let pick = match (pick, axis) {
                (Pick::Index(_), Some(axis)) if axis >= own.rank => continue,
                (_, Some(axis)) if axis >= own.rank => Pick::NewAxis,
                (Pick::Index(_), Some(axis)) if is_broadcast(axis) => Pick::Index(literal(0)),
                (_, Some(axis)) if is_broadcast(axis) => Pick::WHOLE,
                _ => pick,
            };
            picks.push(pick.map(|bound| terms.push(bound)));
        }
        while picks.pop_if(|last| *last == Pick::WHOLE).is_some() {}
        let picked =
            if picks.is_empty() { operands[0] } else { program.push(Form::Subscript(picks.into()), &terms, None) };
        if subscript.order.is_empty() {
            picked
        } else {
            program.push(Form::transposing(&subscript.order), &[picked], None)
        }
    }
}
