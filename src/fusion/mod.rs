//! Whether a program is fused, and the stages that it runs in.

mod decision;
mod stages;
mod uniformity;

pub(crate) use decision::Decision;
pub(crate) use stages::{Folding, MOST_OPERANDS, Place, Stage};

use crate::error::Result;
use crate::expr::{DType, Program};
use crate::graph::{Caution, Graph, HostProgram, InputType, NodeId, ShapeId};
use crate::options::Options;
use crate::simplify::simplify;

/// All that is settled about a program before any code is made.
#[derive(Debug)]
pub(crate) struct Plan {
    pub graph: Graph,
    /// The outputs' nodes before any rewrite.
    pub typed: Vec<NodeId>,
    pub rules: Vec<(&'static str, usize)>,
    pub decision: Decision,
    /// The values that are computed outside the loop over elements, since they are uniform along some of its axes.
    pub hoisted: Vec<NodeId>,
    pub host: HostProgram,
    pub stages: Vec<Stage>,
    /// The arrays that only stages see.
    pub temporaries: Vec<(DType, ShapeId)>,
}

impl Plan {
    pub fn new(program: &Program, inputs: &[InputType], options: &Options, caution: Caution) -> Result<Self> {
        options.validate()?;
        let mut graph = Graph::build(program, inputs, caution)?;
        let typed = graph.outputs.iter().map(|output| output.node).collect();
        let rules = simplify(&mut graph, options);
        let live = graph.live();
        let decision = Decision::new(&graph, &live, options.fusion);
        let hoisted = if decision.fused { uniformity::hoisted(&graph, &live) } else { Vec::new() };
        let host = HostProgram::new(&graph);
        let (stages, temporaries) = stages::split(&graph, &host, &live, &hoisted, decision.fused, caution);
        let hoisted = hoisted.into_iter().map(|(id, _)| id).collect();
        Ok(Self { graph, typed, rules, decision, hoisted, host, stages, temporaries })
    }
}
