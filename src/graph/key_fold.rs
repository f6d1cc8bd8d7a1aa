//! The body that finds the best key of a search for a position, without the position.

use super::{Action, ArgReduction, Body, BodyId, Fold, Node};
use crate::expr::{DType, Kind, Op, Scalar};
use crate::needed::needed;

/// A fold of keys alone, which is as quick as any `min` or `max`.
pub(crate) struct KeyFold {
    pub body: Body,
    /// Which of the whole body's arguments each of its own is.
    pub arguments: Vec<usize>,
    /// Which of the whole body's arguments counts the positions.
    pub positions: usize,
    pub search: ArgReduction,
}

impl Body {
    /// `None` unless the body is a single search for a position, among all of its elements.
    pub fn key_fold(&self) -> Option<KeyFold> {
        let [output] = self.outputs[..] else { return None };
        let Node { action: Action::Fold(fold), operands, .. } = &self.nodes[output] else { return None };
        let Fold::Position(search @ ArgReduction { is_in_order: true, .. }) = *fold else { return None };
        let Action::Input(positions) = self.nodes[operands[0]].action else { return None };
        let key = self.before_widening(operands[1]);

        let is_needed = needed(self.nodes.keys(), [key], |id| &self.nodes[id].operands);

        let mut body = Self { tables: self.tables.clone(), ..Self::default() };
        let mut arguments = Vec::new();
        let mut moved = vec![output; self.nodes.len()];
        for (id, node) in self.nodes.iter().filter(|&(id, _)| is_needed[id]) {
            moved[id.as_u32() as usize] = if let Action::Input(argument) = node.action {
                arguments.push(argument);
                body.argument(self.arguments[argument])
            } else {
                let operands = node.operands.iter().map(|operand| moved[operand.as_u32() as usize]).collect();
                body.nodes.push(Node { operands, ..node.clone() })
            };
        }
        let ty = self.nodes[key].ty;
        let fold = match ty.dtype() {
            dtype if dtype == search.worst.dtype() => Fold::Op(search.op, search.worst),
            DType::Bool if search.wants_least() => Fold::Op(Op::And, true.into()),
            DType::Bool => Fold::Op(Op::Or, false.into()),
            // A cast saturates an infinity, and so gives the worst key of a narrower dtype.
            dtype => Fold::Op(search.op, Scalar::from_f64(dtype, f64::INFINITY.copysign(search.worst.to_f64()))),
        };
        let operands = [moved[key.as_u32() as usize]].into_iter().collect();
        let best = body.nodes.push(Node { action: Action::Fold(fold), operands, ty });
        body.outputs.push(best);
        Some(KeyFold { body, arguments, positions, search })
    }

    /// The bools or narrow integers that a key was made from, which are in the same order, or else the key.
    fn before_widening(&self, key: BodyId) -> BodyId {
        let node = &self.nodes[key];
        let is_narrower = |&&source: &&BodyId| {
            let from = self.nodes[source].dtype();
            let to = node.dtype();
            node.action == Action::Cast && from.kind() <= Kind::Int && to.is_signed() && from.size() < to.size()
        };
        node.operands.first().filter(is_narrower).map_or(key, |&source| source)
    }
}
