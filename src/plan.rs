//! The front half of the compiler, pass by pass. The back half, which runs for each loop, is `codegen::generate`.

use crate::error::Result;
use crate::eval::WeakProgram;
use crate::expr::Program;
use crate::fusion::{self, Decision, Split, verify_stages};
use crate::graph::{Graph, NodeId, Specialisation, verify_graph};
use crate::halo::{Halo, halo};
use crate::options::Options;
use crate::process::DefaultFloatMode;
use crate::simplify::simplify;
use crate::typing::{check_before_writing, type_program};

/// All that is settled about a program before any code is made.
#[derive(Debug)]
pub(crate) struct Plan {
    pub graph: Graph,
    /// The outputs' nodes before any rewrite.
    pub typed: Vec<NodeId>,
    /// The rewrite rules that fired, each with how often.
    pub rules: Vec<(&'static str, usize)>,
    pub decision: Decision,
    /// One for each axis that the host cuts into tiles.
    pub halo: Vec<Halo>,
    /// The values that are computed outside the loop over elements, since they are uniform along some of its axes.
    pub hoisted: Vec<NodeId>,
    pub weak: WeakProgram,
    pub split: Split,
}

pub(crate) fn plan(program: &Program, specialisation: &Specialisation, options: &Options) -> Result<Plan> {
    options.validate()?;
    let _mode = DefaultFloatMode::enter();

    // Bind the names, and give every value a type and a shape.
    let mut graph = type_program(program, specialisation)?;
    let typed = graph.outputs.iter().map(|output| output.node).collect();

    // Refuse what a host can't run tile by tile.
    let halo = halo(program, specialisation, options.tiled_axes.unwrap_or_default())?;

    // Rewrite it, and decide whether to fuse.
    let rules = simplify(&mut graph, options);
    let decision = Decision::new(&graph, options.fusion);

    // Look for errors first, if the outputs must then stay untouched.
    if !specialisation.assumptions.outputs_are_new {
        check_before_writing(&mut graph)?;
    }

    // Decide what to copy, and what to keep out of the loops.
    fusion::copy_joins(&mut graph, specialisation.assumptions)?;
    let live = graph.live();
    let hoisted = if decision.fused { fusion::hoisted(&graph, &live) } else { Vec::new() };
    let weak = WeakProgram::new(&graph);

    // Cut the rest into loops.
    let split = fusion::split(&graph, &weak, &live, &hoisted, decision.fused, specialisation.assumptions);

    if cfg!(debug_assertions) {
        // Rewrites only add nodes, so this covers the typer's too.
        verify_graph(&graph)?;
        verify_stages(&graph, &split)?;
    }
    let values = graph.live_values();
    let hoisted = hoisted.into_iter().map(|(id, _)| id).filter(|id| values.binary_search(id).is_ok()).collect();
    Ok(Plan { graph, typed, rules, decision, halo, hoisted, weak, split })
}
