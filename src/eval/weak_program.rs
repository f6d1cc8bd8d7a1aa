//! The weak arithmetic that each call does, on the plain numbers that it is given and on the sizes of its arrays.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::evaluate_weak;
use crate::error::{Result, Span};
use crate::expr::Weak;
use crate::graph::{Action, Extents, Graph, Node, NodeId, ShapeId};
use crate::shape::Axes;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct StepId(u32);
entity_impl!(StepId);

/// All of a graph's run-time weak work, also that which rewrites have made dead: its errors still count.
#[derive(Clone, Debug, Default)]
pub(crate) struct WeakProgram {
    steps: PrimaryMap<StepId, (Node<StepId>, Option<Span>)>,
    by_node: FxHashMap<NodeId, StepId>,
    /// The casts whose value the plan takes to fit, in order.
    assumed: Vec<StepId>,
    /// The inputs that the bounds of subscripts depend on, and so the shapes too.
    pub bound_inputs: Vec<usize>,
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
        let mut program = Self::default();
        let (mut needed, mut is_for_bound) = (SecondaryMap::<_, bool>::new(), SecondaryMap::<_, bool>::new());
        graph.bounds.iter().for_each(|&bound| is_for_bound[bound] = true);
        for id in graph.ids().rev() {
            needed[id] |= graph.is_adopted(id) || graph[id].ty.is_weak() && !graph[id].operands.is_empty();
            needed[id] |= is_for_bound[id];
            for &operand in operands(id) {
                needed[operand] |= needed[id];
                is_for_bound[operand] |= is_for_bound[id];
            }
            if let (true, &Action::Input(index)) = (is_for_bound[id], &graph[id].action) {
                program.bound_inputs.push(index);
            }
        }
        for id in graph.ids().filter(|&id| needed[id]) {
            let operands = operands(id).iter().map(|&operand| program.step(operand)).collect();
            let node = Node { action: graph[id].action.clone(), operands, ty: graph[id].ty };
            program.by_node.insert(id, program.steps.push((node, graph.span(id))));
        }
        program.assumed = graph.reliance.fitting_casts.iter().map(|&cast| program.step(cast)).collect();
        program.assumed.sort_unstable();
        program
    }

    /// Where [`run`](Self::run) leaves a node's value.
    pub fn step(&self, id: NodeId) -> StepId {
        self.by_node[&id]
    }

    pub fn needs_sizes(&self) -> bool {
        self.steps.values().any(|(node, _)| matches!(node.action, Action::Size(..)))
    }

    /// What [`run`](Self::run) gives on these sizes, unless it reads an input too, or stops.
    pub fn values_of_sizes(&self, size: impl Fn(ShapeId, Axes) -> usize) -> Option<WeakValues> {
        if self.steps.values().any(|(node, _)| matches!(node.action, Action::Input(_))) {
            return None;
        }
        let mut values = WeakValues::default();
        let outcome = self.run(|_| unreachable!("no step reads an input"), size, &mut values);
        (outcome == Ok(true)).then_some(values)
    }

    /// The lengths of the graph's shapes, for inputs with these shapes and weak values.
    pub fn extents<'a>(
        &self,
        graph: &Graph,
        shape: impl Fn(usize) -> &'a [usize],
        input: impl Fn(usize) -> Weak,
    ) -> Result<Extents> {
        let mut steps = self.steps.values();
        let mut values = Vec::new();
        Extents::new(graph, shape, &mut |bound, known| {
            let wanted = self.step(bound).index();
            for (node, span) in steps.by_ref().take((wanted + 1).saturating_sub(values.len())) {
                let value = step(node, &values, &input, |shape, axes| known.count(shape, axes));
                values.push(value.map_err(|error| error.at(*span))?);
            }
            Ok(values[wanted].to_int())
        })
    }

    /// Fills `stored`, which must be empty. It stops, and returns false, at an integer that the plan wrongly takes to fit.
    #[inline]
    pub fn run(
        &self,
        input: impl Fn(usize) -> Weak,
        size: impl Fn(ShapeId, Axes) -> usize,
        stored: &mut WeakValues,
    ) -> Result<bool> {
        let mut values = SmallVec::<[Weak; 32]>::new();
        for (id, (node, span)) in &self.steps {
            let value = step(node, &values, &input, &size).map_err(|error| error.at(*span))?;
            let adopted = matches!(node.action, Action::Cast).then(|| value.adopt(node.dtype()));
            stored.0.push(match adopted {
                None => 0,
                Some(Ok(scalar)) => scalar.word(),
                Some(Err(_)) if self.assumed.binary_search(&id).is_ok() => return Ok(false),
                Some(Err(error)) => return Err(error.at(*span)),
            });
            values.push(value);
        }
        Ok(true)
    }

    /// Whether [`run`](Self::run) would meet an integer that the plan wrongly takes to fit.
    #[inline]
    pub fn misfits(&self, input: impl Fn(usize) -> Weak, size: impl Fn(ShapeId, Axes) -> usize) -> bool {
        !self.assumed.is_empty() && self.run(input, size, &mut WeakValues::default()) == Ok(false)
    }
}

/// The value of one step, from those of the `earlier` ones.
#[inline]
fn step(
    node: &Node<StepId>,
    earlier: &[Weak],
    input: impl Fn(usize) -> Weak,
    size: impl Fn(ShapeId, Axes) -> usize,
) -> Result<Weak> {
    let operand = |step: &StepId| earlier[step.index()];
    Ok(match &node.action {
        Action::Input(index) => input(*index),
        Action::Literal(value) => *value,
        Action::Size(shape, axes) => Weak::Int(size(*shape, *axes) as i128),
        Action::Weak(op) => {
            let operands: SmallVec<[_; 3]> = node.operands.iter().map(operand).collect();
            evaluate_weak(op.builtin(), &operands, node.dtype().kind())?
        }
        Action::Cast => operand(&node.operands[0]),
        _ => unreachable!("{node:?} isn't weak"),
    })
}
