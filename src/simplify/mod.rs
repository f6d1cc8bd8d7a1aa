//! Named, guarded rewrites. Shared subexpressions need no rule: the graph is hash-consed.
//!
//! One pass rebuilds the nodes from the inputs up, applying rules to each until none fires. Every rule removes a
//! node or trades an op for one that no rule turns back, so that ends. Operands keep their order, since the codelet's
//! name shows it.

mod exact;
mod fast_math;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::expr::{DType, Op, Scalar};
use crate::graph::{Action, Graph, NodeId};
use crate::options::Options;

pub(crate) struct Rule {
    pub name: &'static str,
    /// Programs over `x` and `y` of one dtype, before and after. The tests check that the rule fires on each, and
    /// that both sides agree on special values.
    pub examples: &'static [(DType, &'static str, &'static str)],
    apply: fn(&mut Rewriter<'_>, &Site) -> Option<NodeId>,
}

/// The rules that keep every bit, and those that fast maths adds.
pub(crate) const RULES: [&[Rule]; 2] = [exact::RULES, fast_math::RULES];

/// The node that a rule looks at.
struct Site {
    op: Option<Op>,
    dtype: DType,
    operands: SmallVec<[NodeId; 3]>,
    constants: SmallVec<[Option<Scalar>; 3]>,
}

impl Site {
    /// The operands of a binary op whose right one is constant.
    fn with_constant(&self) -> Option<(Op, NodeId, Scalar)> {
        Some((self.op?, self.operands[0], (*self.constants.get(1)?)?))
    }

    /// A constant on either side of a binary op, and the operand on the other.
    fn either_constant(&self) -> Option<(Op, NodeId, Scalar)> {
        self.with_constant().or_else(|| Some((self.op?, *self.operands.get(1)?, self.constants[0]?)))
    }
}

struct Rewriter<'a> {
    graph: &'a mut Graph,
    rules: Vec<&'static Rule>,
    /// The casts from f32 to a half type that fast maths put in, and may take out again.
    added_roundings: FxHashSet<NodeId>,
    fired: Vec<(&'static str, usize)>,
}

impl Rewriter<'_> {
    /// The operands of `id`, if it applies `op` in a kernel.
    fn operands_of(&self, id: NodeId, op: Op) -> Option<SmallVec<[NodeId; 3]>> {
        (self.graph[id].action == Action::Op(op)).then(|| self.graph[id].operands.clone())
    }

    fn number(&mut self, dtype: DType, value: f64) -> NodeId {
        self.graph.constant(Scalar::from_f64(dtype, value))
    }

    /// A new op, itself simplified.
    fn op(&mut self, op: Op, operands: &[NodeId]) -> NodeId {
        let id = self.graph.op(op, operands);
        self.settle(id)
    }

    /// Applies the first rule that fits. Rules settle the nodes that they make, so the result is final.
    fn settle(&mut self, id: NodeId) -> NodeId {
        let node = &self.graph[id];
        let op = match node.action {
            Action::Op(op) => Some(op),
            Action::Cast if self.graph.is_computed(id) => None,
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

/// Rewrites the graph's outputs. Returns the rules that fired, each with how often.
pub(crate) fn simplify(graph: &mut Graph, options: &Options) -> Vec<(&'static str, usize)> {
    let enabled = RULES.into_iter().zip([options.simplify, options.fast_math]).filter(|&(_, on)| on);
    let rules = enabled.flat_map(|(rules, _)| rules).collect();
    let live = graph.live();
    let mut moved: Vec<_> = (0..graph.len()).collect();
    let mut rewriter = Rewriter { graph, rules, added_roundings: FxHashSet::default(), fired: Vec::new() };
    for id in live {
        let node = rewriter.graph[id].clone();
        let operands: SmallVec<[_; 3]> = node.operands.iter().map(|&operand| moved[operand]).collect();
        rewriter.graph.cursor = rewriter.graph.span(id);
        let rebuilt = rewriter.graph.add(node.action, &operands, node.ty);
        moved[id] = rewriter.settle(rebuilt);
    }
    rewriter.graph.outputs.iter_mut().for_each(|output| output.node = moved[output.node]);
    rewriter.fired
}
