//! The front half of the compiler, pass by pass. The back half, which runs for each loop, is `codegen::generate`.

use crate::error::Result;
use crate::eval::WeakProgram;
use crate::expr::Program;
use crate::fusion::{self, Decision, DerivedArrays, Stage, Temporaries, verify_stages};
use crate::graph::{Graph, InputType, NodeId, verify_graph};
use crate::options::Options;
use crate::process::DefaultFloatMode;
use crate::simplify::simplify;
use crate::typing::{Caution, type_program};

/// All that is settled about a program before any code is made.
#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub graph: Graph,
    /// The outputs' nodes before any rewrite.
    pub typed: Vec<NodeId>,
    /// The rewrite rules that fired, each with how often.
    pub rules: Vec<(&'static str, usize)>,
    pub decision: Decision,
    /// The values that are computed outside the loop over elements, since they are uniform along some of its axes.
    pub hoisted: Vec<NodeId>,
    /// The values that are stored, though the named stages would each compute them.
    pub kept: Vec<NodeId>,
    pub weak: WeakProgram,
    pub stages: Vec<Stage>,
    pub temporaries: Temporaries,
    pub derived: DerivedArrays,
}

pub(crate) fn plan(program: &Program, inputs: &[InputType], options: &Options, caution: Caution) -> Result<Plan> {
    options.validate()?;
    let _mode = DefaultFloatMode::enter();

    // Bind the names, and give every value a type and a shape.
    let mut graph = type_program(program, inputs, caution)?;
    let typed = graph.outputs.iter().map(|output| output.node).collect();

    // Rewrite it.
    let rules = simplify(&mut graph, options);
    let live = graph.live();

    // Decide whether to fuse, and what to keep out of the loops.
    let decision = Decision::new(&graph, &live, options.fusion);
    let hoisted = if decision.fused { fusion::hoisted(&graph, &live) } else { Vec::new() };
    let weak = WeakProgram::new(&graph);

    // Cut the rest into loops.
    let (stages, temporaries, derived) = fusion::split(&graph, &weak, &live, &hoisted, decision.fused, caution);

    if cfg!(debug_assertions) {
        // Rewrites only add nodes, so this covers the typer's too.
        verify_graph(&graph)?;
        verify_stages(&graph, &stages, &temporaries)?;
    }
    let hoisted = hoisted.into_iter().map(|(id, _)| id).collect();
    Ok(Plan { graph, typed, rules, decision, hoisted, kept: Vec::new(), weak, stages, temporaries, derived })
}

impl Plan {
    /// The same plan, cut so that dear values are computed once. `None` if no stages share one.
    pub fn keeping(&self) -> Result<Option<Self>> {
        let kept = fusion::worth_keeping(&self.graph, &self.stages);
        if kept.is_empty() {
            return Ok(None);
        }
        let (graph, live) = (&self.graph, self.graph.live());
        let mut stored = fusion::hoisted(graph, &live);
        stored.extend(kept.iter().map(|&id| (id, true)));
        let (stages, temporaries, derived) = fusion::split(graph, &self.weak, &live, &stored, true, Caution::Usual);
        if cfg!(debug_assertions) {
            verify_stages(graph, &stages, &temporaries)?;
        }
        Ok(Some(Self { kept, stages, temporaries, derived, ..self.clone() }))
    }
}
