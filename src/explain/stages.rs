//! Each stage as a small program, over the inputs and over names for what earlier stages wrote.

use rustc_hash::FxHashMap;

use crate::call::Call;
use crate::codelet::mangle;
use crate::fusion::{Place, Stage, StageKind};
use crate::graph::NodeId;
use crate::plan::Plan;

/// One loop of a plan.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StageReport {
    /// What it computes, from the inputs and the results of earlier stages.
    pub program: String,
    /// The name of its codelet, or of its library kernel.
    pub codelet: String,
    /// What later stages call each of its results.
    pub results: Vec<String>,
    /// Whether it takes turns with its neighbours, a block of rows at a time. That needs the inputs' shapes.
    pub runs_in_blocks: bool,
    /// The operands that are copied into buffers on the way, since they don't lie as the loop needs them.
    pub buffered: Vec<String>,
}

pub(super) fn stage_reports<'a>(plan: &'a Plan, call: Option<&'a Call>) -> impl Iterator<Item = StageReport> + 'a {
    let (graph, names) = (&plan.graph, names(plan));
    let groups = call.map(Call::groups).unwrap_or_default();
    plan.split.stages.iter().enumerate().map(move |(position, stage)| {
        let stored = |id: NodeId| {
            let sliced = plan
                .split
                .derived
                .values()
                .flat_map(|derived| graph.bases(derived.node).iter().copied().zip(derived.bases.iter().copied()));
            let bases = sliced.chain(stage.tables.iter().map(|&table| plan.split.tables[table].array));
            let is_read = |(_, place): &(NodeId, Place)| stage.roots.contains(place);
            let (_, place) =
                stage.arguments.iter().copied().chain(bases.filter(is_read)).find(|&(node, _)| node == id)?;
            names.get(&place).cloned()
        };
        let name = |&(id, place): &(NodeId, Place)| names.get(&place).cloned().unwrap_or_else(|| graph.quoted(id));
        let buffered = call.into_iter().flat_map(|call| call.buffered(position));
        StageReport {
            program: graph.to_program_from(&values(stage).map(|&(id, _)| id).collect::<Vec<_>>(), &stored).to_string(),
            codelet: mangle(plan, stage, false),
            results: values(stage).map(name).collect(),
            runs_in_blocks: groups.iter().any(|group| group.contains(&position)),
            buffered: buffered.filter_map(|operand| stage.operands().nth(operand)).map(name).collect(),
        }
    })
}

/// A stage's results, less the second field of a fold that has two.
fn values(stage: &Stage) -> impl Iterator<Item = &(NodeId, Place)> {
    let is_same_fold = |a: &(NodeId, Place), b: &(NodeId, Place)| match stage.kind {
        StageKind::Map | StageKind::Series(_) | StageKind::Groups(..) | StageKind::Filter(..) => false,
        StageKind::Fold(_) => a.0 == b.0,
    };
    stage.results.chunk_by(is_same_fold).map(|results| &results[0])
}

/// Outputs are `out1`, `out2`, …, and temporaries `s1`, `s2`, …, unless an input has that name.
fn names(plan: &Plan) -> FxHashMap<Place, String> {
    let mut temporaries = 0;
    let name = |&(_, place): &(NodeId, Place)| {
        let mut name = if let Place::Output(index) = place {
            format!("out{}", index + 1)
        } else {
            temporaries += 1;
            format!("s{temporaries}")
        };
        while plan.graph.labels.contains(&name) {
            name.push('_');
        }
        (place, name)
    };
    plan.split.stages.iter().flat_map(values).map(name).collect()
}
