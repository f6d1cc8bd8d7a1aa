//! A rule, and what it has to work with.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::expr::{DType, Op, Scalar};
use crate::graph::{Action, Graph, NodeId};

pub(crate) struct Rule {
    pub name: &'static str,
    /// Programs over `x` and `y` of one dtype, before and after. The tests check that the rule fires on each, and
    /// that both sides agree on special values.
    pub examples: &'static [(DType, &'static str, &'static str)],
    pub(super) apply: fn(&mut Rewriter<'_>, &Site) -> Option<NodeId>,
}

/// The node that a rule looks at.
pub(super) struct Site {
    pub op: Option<Op>,
    pub dtype: DType,
    pub operands: SmallVec<[NodeId; 3]>,
    pub constants: SmallVec<[Option<Scalar>; 3]>,
}

impl Site {
    /// The operands of a binary op whose right one is constant.
    pub fn with_constant(&self) -> Option<(Op, NodeId, Scalar)> {
        Some((self.op?, self.operands[0], (*self.constants.get(1)?)?))
    }

    /// A constant on either side of a binary op, and the operand on the other.
    pub fn either_constant(&self) -> Option<(Op, NodeId, Scalar)> {
        self.with_constant().or_else(|| Some((self.op?, *self.operands.get(1)?, self.constants[0]?)))
    }
}

pub(super) struct Rewriter<'a> {
    pub graph: &'a mut Graph,
    pub rules: Vec<&'static Rule>,
    /// The casts from f32 to a half type that fast maths put in, and may take out again.
    pub added_roundings: FxHashSet<NodeId>,
    /// The values that a watch lies on the way to. No rule may drop one, or its fault would go unseen.
    pub watched: FxHashSet<NodeId>,
    pub fired: Vec<(&'static str, usize)>,
}

impl Rewriter<'_> {
    /// The operands of `id`, if it applies `op` in a kernel.
    pub fn operands_of(&self, id: NodeId, op: Op) -> Option<SmallVec<[NodeId; 3]>> {
        (self.graph[id].action == Action::Op(op)).then(|| self.graph[id].operands.clone())
    }

    pub fn number(&mut self, dtype: DType, value: f64) -> NodeId {
        self.graph.constant(Scalar::from_f64(dtype, value))
    }

    /// A new op, itself simplified.
    pub fn op(&mut self, op: Op, operands: &[NodeId]) -> NodeId {
        let id = self.graph.op(op, operands);
        self.settle(id)
    }

    /// Applies the first rule that fits. Rules settle the nodes that they make, so the result is final.
    pub fn settle(&mut self, id: NodeId) -> NodeId {
        let node = &self.graph[id];
        let op = match node.action {
            Action::Op(op) => Some(op),
            Action::Cast if self.graph.is_computed(id) => None,
            Action::Watch(_) if self.graph.as_constant(node.operands[1]) == Some(false.into()) => {
                return node.operands[0];
            }
            _ => return id,
        };
        let constants = node.operands.iter().map(|&operand| self.graph.as_constant(operand)).collect();
        let site = Site { op, dtype: node.dtype(), operands: node.operands.clone(), constants };
        for index in 0..self.rules.len() {
            let rule = self.rules[index];
            if let Some(simpler) = (rule.apply)(self, &site) {
                match self.fired.iter_mut().find(|(name, _)| *name == rule.name) {
                    Some((_, count)) => *count += 1,
                    None => self.fired.push((rule.name, 1)),
                }
                return simpler;
            }
        }
        id
    }
}
