//! Lists, views and joins as the terms of a program.

use super::{Action, Beyond, Bound, Graph, Join, JoinId, JoinOf, NodeId, ShapeRule};
use crate::expr::{Argument, Call, Callee, DType, Form, Joining, Pick, Program, Routine, Scalar, Term, TermId, Weak};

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
            Action::Join(join) => self.write_join(program, *join, operands),
            Action::Reshape(to) if let ShapeRule::Flat(_) = self.shapes[*to].rule => {
                let flattening = Call::new(Callee::Joining(Joining::Concatenate)).along(Vec::new());
                program.push(flattening.into(), operands, None)
            }
            // Only `roll` gives a flat array its shape back, and the text of its join says so.
            Action::Reshape(_) => {
                let Term { form, operands: rolled, .. } = program.terms[operands[0]].clone();
                let (Form::Call(roll), [flat, places]) = (form, &rolled[..]) else { return operands[0] };
                let whole = program.terms[*flat].operands.first().copied().unwrap_or(*flat);
                program.push(roll.with("axis", None).into(), &[whole, *places], None)
            }
            Action::Table { .. } => operands[0],
            Action::Positions(_) if !operands.is_empty() => {
                program.push(Call::of_routine(Routine::Arange).into(), operands, None)
            }
            // The text of the fold that takes them doesn't show them.
            Action::Positions(_) => program.push(Form::Literal(Weak::Int(0)), &[], None),
            action => unreachable!("{action:?} isn't derived"),
        }
    }

    fn write_join(&self, program: &mut Program, id: JoinId, operands: &[TermId]) -> TermId {
        let (JoinOf { join, arrays, back }, _) = &self.shapes.joins[id];
        let weak_bounds = join.bounds().iter().filter(|bound| matches!(bound, Bound::Weak(_))).count();
        let (bases, weak) = operands.split_at(operands.len() - weak_bounds);
        let mut weak = weak.iter().copied();
        let mut bound = |bound| match bound {
            Bound::Literal(value) => program.push(Form::Literal(Weak::Int(value)), &[], None),
            Bound::Weak(_) => weak.next().unwrap_or_default(),
        };
        let call = |function| Call::new(Callee::Joining(function));
        let axis = vec![-1 - *back as i64];
        let (call, terms) = match *join {
            Join::Concatenation => {
                (call(Joining::Concatenate).with("arrays", Argument::Values(bases.len())).along(axis), bases.to_vec())
            }
            Join::Shift(Beyond::Constant, places) => {
                let shift = call(Joining::Shift).with("n", Argument::Values(1)).with("fill", Argument::Values(1));
                (shift.along(axis), vec![bases[0], bound(places), bases[1]])
            }
            Join::Shift(_, places) => (call(Joining::Roll).along(axis), vec![bases[0], bound(places)]),
            Join::Padding(beyond, widths) => {
                let of_axis = |own: usize| if own == *back { widths } else { [Bound::Literal(0); 2] };
                let widths: Vec<_> = (0..self.shapes[arrays[0]].rank).rev().flat_map(of_axis).map(bound).collect();
                let mode = Beyond::MODES.iter().find(|(_, own)| *own == beyond).map(|&(mode, _)| Argument::Word(mode));
                let pad = call(Joining::Pad)
                    .with("pad_width", Argument::Values(widths.len()))
                    .with("mode", mode)
                    .with("constant_values", (bases.len() > 1).then_some(Argument::Values(2)));
                (pad, [&bases[..1], &widths, &bases[1..]].concat())
            }
        };
        program.push(call.into(), &terms, None)
    }

    /// The subscript is one of the shape that the array is broadcast to, and is written for the array's own.
    fn write_view(&self, program: &mut Program, id: NodeId, operands: &[TermId]) -> TermId {
        let Action::View(subscript) = self[id].action else { unreachable!("{id} is no view") };
        let (subscript, of, _) = &self.shapes.subscripts[subscript];
        let whole = &self.shapes[*of];
        let own = &self.shapes[self.shape(self[id].operands[0])];
        let mut weak = operands[1..].iter().copied();
        let mut picks = Vec::new();
        let mut terms = vec![operands[0]];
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
