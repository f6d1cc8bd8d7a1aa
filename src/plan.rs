//! The front half of the compiler, pass by pass. The back half, which runs for each loop, is `codegen::generate`.

use crate::error::Result;
use crate::eval::WeakProgram;
use crate::expr::Program;
use crate::fusion::{self, Decision, DerivedArrays, Stage, Temporaries, verify_stages};
use crate::graph::{Graph, InputType, NodeId, verify_graph};
use crate::options::Options;
use crate::process::DefaultFloatMode;
use crate::simplify::{gather_sets, simplify};
use crate::typing::{Caution, type_program};

/// The rewrite rules that fired, each with how often.
type Rules = Vec<(&'static str, usize)>;

/// All that is settled about a program before any code is made.
#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub graph: Graph,
    /// The outputs' nodes before any rewrite.
    pub typed: Vec<NodeId>,
    pub rules: Rules,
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

    // Rewrite it, and decide whether to fuse.
    let rules = simplify(&mut graph, options);
    let decision = Decision::new(&graph, &graph.live(), options.fusion);
    into_stages(graph, typed, rules, decision, caution)
}

fn into_stages(graph: Graph, typed: Vec<NodeId>, rules: Rules, decision: Decision, caution: Caution) -> Result<Plan> {
    // Decide what to keep out of the loops.
    let live = graph.live();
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
    /// The plan that runs. It differs from the one that has the names only if that compares with very many constants.
    pub fn with_sets(self, caution: Caution) -> Result<Self> {
        const FEWEST_NODES: usize = 64;
        if !self.decision.fused || self.graph.len() < FEWEST_NODES {
            return Ok(self);
        }
        let mut graph = self.graph.clone();
        if gather_sets(&mut graph) {
            into_stages(graph, self.typed, self.rules, self.decision, caution)
        } else {
            Ok(self)
        }
    }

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
