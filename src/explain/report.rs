//! The overview of a plan, which reads from top to bottom as the pipeline does.

use super::Explanation;
use super::stages::stage_reports;
use crate::call::Call;
use crate::codegen::LoopFacts;
use crate::error::Result;
use crate::fusion::StageKind;
use crate::graph::{Action, Extents, Graph, NodeId, Serial, ShapeId};
use crate::shape::{Tuple, element_count};

/// How many lines one heading gets, and how many characters one line.
const MOST_LINES: usize = 12;
const MOST_STAGE_LINES: usize = 30;
const MOST_CHARACTERS: usize = 400;

pub(super) fn shape_of_loop(facts: &LoopFacts) -> String {
    let vector_bits = facts.width.bits();
    let unroll = facts.unroll;
    let block = facts.abi.block;
    let refusal = facts.refusal.as_ref().map_or_else(String::new, |reason| format!("; not widened, since {reason}"));
    if block == 1 {
        return "one element at a time, with its state in registers".into();
    }
    let unrolled = if unroll == 1 { "not unrolled".into() } else { format!("unrolled {unroll} times") };
    format!("{vector_bits} bits, {unrolled}, {block} elements an iteration{refusal}")
}

pub(super) fn report(explanation: &Explanation) -> Result<String> {
    let plan = explanation.plan();
    let graph = &plan.graph;
    let call = explanation.call.as_ref();
    let extents = call.map(Call::extents).transpose()?;
    let input_shapes = call.map(Call::input_shapes);
    let lines = |text: String| text.lines().map(String::from).collect::<Vec<_>>();
    let or_none = |list: Vec<String>| if list.is_empty() { vec!["none".into()] } else { list };
    let shape = |shape: ShapeId| match &extents {
        Some(extents) => Tuple(&extents[shape]).to_string(),
        None => format!("{}-d", graph.shapes[shape].rank),
    };

    let inputs =
        graph.inputs.iter().zip(&graph.labels).enumerate().map(|(index, (input, label))| match &input_shapes {
            Some(shapes) if !input.is_weak() => format!("{label}: {} {}", input.dtype(), Tuple(&shapes[index])),
            _ => format!("{label}: {input}"),
        });
    let rules = plan
        .rules
        .iter()
        .map(|(name, count)| if *count == 1 { (*name).into() } else { format!("{name} ({count} times)") });
    let hoisted = plan.hoisted.iter().take(MOST_LINES + 1).map(|&id| {
        let source = graph.to_program(&[id]).to_string().replace('\n', "; ");
        format!("{source}, computed on shape {}", shape(graph.shape(id)))
    });
    let decision = format!("{}: {}", if plan.decision.fused { "fused" } else { "not fused" }, plan.decision.reason);
    let mut stages = Vec::new();
    let described = plan.split.stages.iter().zip(stage_reports(plan, call)).zip(explanation.loops()?);
    for (number, ((stage, report), facts)) in (1..).zip(described).take(MOST_LINES) {
        let (bindings, values) = report.program.split_at(last_statement(&report.program));
        let bindings = bindings.replace('\n', "; ");
        stages.push(format!("{number}. {bindings}{} = {values}", report.results.join(", ")));
        let verb = match stage.kind {
            StageKind::Map => "maps",
            StageKind::Fold(_) => "reduces",
            StageKind::Series(_) => "goes in order over",
            StageKind::Groups(..) => "groups",
            StageKind::Filter(..) => "filters",
        };
        let mut loops: Vec<_> = facts.iter().map(shape_of_loop).collect();
        let has_window = stage.body.nodes.values().any(|node| matches!(node.action, Action::Serial(Serial::Window(_))));
        loops.extend(has_window.then(|| "windows in the runtime's own loops".into()));
        loops.extend(stage.body.scatters().then(|| "results in the runtime's own loops".into()));
        stages.push(format!("   {verb} {}: {}", shape(stage.domains[0]), loops.join("; ")));
        if !report.buffered.is_empty() {
            stages.push(format!("   through buffers: {}", report.buffered.join(", ")));
        }
        stages.push(format!("   {}{}", if plan.decision.fused { "" } else { "library kernel " }, report.codelet));
    }
    let groups = call.into_iter().flat_map(Call::groups);
    let groups = groups.map(|group| format!("stages {} to {} run block by block", group.start + 1, group.end));
    let outputs = graph.outputs.iter().map(|output| format!("{} {}", graph[output.node].dtype(), shape(output.shape)));
    let moved = extents.as_ref().map(|extents| bytes_moved(explanation, extents));
    let measured =
        explanation.measuring.iter().map(|compiled| compiled.plan.graph.source().to_string().replace('\n', "; "));
    let sections = [
        ("measured", measured.collect()),
        ("inputs", or_none(inputs.collect())),
        ("typed", lines(graph.to_program(&plan.typed).to_string())),
        ("rules", or_none(rules.collect())),
        ("simplified", lines(graph.source().to_string())),
        ("hoisted", or_none(hoisted.collect())),
        ("decision", vec![decision]),
        ("stages", stages),
        ("blocks", groups.collect()),
        ("outputs", outputs.collect()),
        (
            "bytes moved",
            Vec::from_iter(moved.map(|[planned, unfused]| format!("{planned}, against {unfused} op by op"))),
        ),
    ];
    Ok(sections.into_iter().map(|(heading, lines)| section(heading, &lines)).collect())
}

/// Where the last statement of a printed program starts. A name in backticks may hold anything.
fn last_statement(program: &str) -> usize {
    let mut is_quoted = false;
    let mut start = 0;
    for (index, character) in program.char_indices() {
        match character {
            '`' => is_quoted = !is_quoted,
            ';' if !is_quoted => start = index + "; ".len(),
            '\n' if !is_quoted => start = index + 1,
            _ => {}
        }
    }
    start
}

fn section(heading: &str, lines: &[String]) -> String {
    let most = if heading == "stages" { MOST_STAGE_LINES } else { MOST_LINES };
    let shown = lines.iter().take(most).map(|line| match line.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.clone(),
    });
    let headings = [heading].into_iter().chain(std::iter::repeat(""));
    headings
        .zip(shown.chain((lines.len() > most).then(|| "…".into())))
        .map(|(heading, line)| format!("{heading:<12} {line}\n"))
        .collect()
}

/// What the stages read and write, and what would be if every op were a stage.
fn bytes_moved(explanation: &Explanation, extents: &Extents) -> [u128; 2] {
    let graph: &Graph = &explanation.plan().graph;
    let bytes = |id: NodeId| match graph.as_constant(id) {
        Some(_) => 0,
        None => element_count(&extents[graph.shape(id)]).unwrap_or(0) as u128 * graph[id].dtype().size() as u128,
    };
    let operands = explanation.plan().split.stages.iter().flat_map(|stage| stage.operands());
    let planned = operands.map(|&(id, _)| bytes(id)).sum();
    let op_by_op =
        graph.live_values().into_iter().filter(|&id| graph.is_computed(id) && !graph[id].is_watch()).map(|id| {
            let operands = &graph[id].operands;
            let distinct =
                operands.iter().enumerate().filter(|&(position, operand)| !operands[..position].contains(operand));
            bytes(id) + distinct.map(|(_, &operand)| bytes(operand)).sum::<u128>()
        });
    [planned, op_by_op.sum::<u128>().max(planned)]
}
