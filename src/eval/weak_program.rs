//! The weak arithmetic that each call does, on the plain numbers that it is given and on the sizes of its arrays.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::evaluate_weak;
use crate::error::{Result, Span};
use crate::expr::Weak;
use crate::graph::{Action, Graph, Node, NodeId, ShapeId};
use crate::shape::Axes;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct StepId(u32);
entity_impl!(StepId);

/// All of a graph's run-time weak work, also that which rewrites have made dead: its errors still count.
#[derive(Clone, Debug, Default)]
pub(crate) struct WeakProgram {
    steps: PrimaryMap<StepId, (Node<StepId>, Option<Span>)>,
    by_node: FxHashMap<NodeId, StepId>,
}

/// The stored bits of each step that gives its value a dtype.
#[derive(Default)]
pub(crate) struct WeakValues(SmallVec<[u64; 32]>);

impl std::ops::Index<StepId> for WeakValues {
    type Output = u64;

    fn index(&self, step: StepId) -> &u64 {
        &self.0[step.index()]
    }
}

impl WeakProgram {
    pub fn new(graph: &Graph) -> Self {
        let operands = |id: NodeId| match graph[id].action {
            Action::Size(..) => &[],
            _ => &graph[id].operands[..],
        };
        let mut needed = SecondaryMap::<_, bool>::with_capacity(graph.len());
        for id in graph.ids().rev() {
            needed[id] |= graph.is_adopted(id) || graph[id].ty.is_weak() && !graph[id].operands.is_empty();
            if needed[id] {
                operands(id).iter().for_each(|&operand| needed[operand] = true);
            }
        }
        let mut program = Self::default();
        for id in graph.ids().filter(|&id| needed[id]) {
            let operands = operands(id).iter().map(|&operand| program.step(operand)).collect();
            let node = Node { action: graph[id].action.clone(), operands, ty: graph[id].ty };
            program.by_node.insert(id, program.steps.push((node, graph.span(id))));
        }
        program
    }

    /// Where [`run`](Self::run) leaves a node's value.
    pub fn step(&self, id: NodeId) -> StepId {
        self.by_node[&id]
    }

    pub fn needs_sizes(&self) -> bool {
        self.steps.values().any(|(node, _)| matches!(node.action, Action::Size(..)))
    }

    /// Fills `stored`, which must be empty.
    #[inline]
    pub fn run(
        &self,
        input: impl Fn(usize) -> Weak,
        size: impl Fn(ShapeId, Axes) -> usize,
        stored: &mut WeakValues,
    ) -> Result<()> {
        let mut values = SmallVec::<[Weak; 32]>::new();
        for (node, span) in self.steps.values() {
            let operand = |step: &StepId| values[step.index()];
            let value = match &node.action {
                Action::Input(index) => input(*index),
                Action::Literal(value) => *value,
                Action::Size(shape, axes) => Weak::Int(size(*shape, *axes) as i128),
                Action::Weak(builtin) => {
                    let operands: SmallVec<[_; 3]> = node.operands.iter().map(operand).collect();
                    evaluate_weak(*builtin, &operands, node.dtype().kind()).map_err(|error| error.at(*span))?
                }
                Action::Cast => operand(&node.operands[0]),
                Action::Const(_) | Action::Op(_) | Action::Reduce(_) => unreachable!("{node:?} isn't weak"),
            };
            stored.0.push(match node.action {
                Action::Cast => value.adopt(node.dtype()).map_err(|error| error.at(*span))?.to_bits(),
                _ => 0,
            });
            values.push(value);
        }
        Ok(())
    }
}
