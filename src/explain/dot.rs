//! The simplified graph in Graphviz's language.

use std::fmt::Write;

use rustc_hash::FxHashSet;

use crate::graph::{Action, Fold, Lookup, Serial, Series};
use crate::plan::Plan;

/// Inputs are boxes, and what is hoisted out of the loop is grey.
pub(super) fn dot(plan: &Plan) -> String {
    let graph = &plan.graph;
    let hoisted = FxHashSet::from_iter(&plan.hoisted);
    let mut text = String::from("digraph program {\n  rankdir=LR;\n  node [fontname=\"sans-serif\"];\n");
    for id in graph.live_values().into_iter().filter(|&id| !graph[id].is_watch()) {
        let node = &graph[id];
        let (label, shape) = match &node.action {
            Action::Input(index) => (graph.labels[*index].clone(), "box"),
            Action::Const(value) => (value.to_string(), "plaintext"),
            Action::Op(op) => (op.builtin().symbol().into(), "ellipse"),
            Action::Reduce(reduce) if reduce.fold == Fold::Kept => ("filter".into(), "invtrapezium"),
            Action::Reduce(reduce) => (reduce.fold.reduction().name().into(), "invtrapezium"),
            Action::Series(Series { serial: Serial::Scan(..), .. }) => ("scan".into(), "cds"),
            Action::Series(_) => ("moving window".into(), "cds"),
            Action::Iterate(..) => ("iterate".into(), "doublecircle"),
            Action::Copy(_) => ("copy".into(), "ellipse"),
            Action::Reshape(_) => ("reshape".into(), "parallelogram"),
            Action::Join(_) => ("join".into(), "parallelogram"),
            Action::Table { .. } => ("table".into(), "parallelogram"),
            Action::Lookup(Lookup::Take) => ("take".into(), "ellipse"),
            Action::Lookup(Lookup::Search { .. }) => ("searchsorted".into(), "ellipse"),
            Action::Lookup(Lookup::Member) => ("isin".into(), "ellipse"),
            Action::Positions(_) => ("positions".into(), "plaintext"),
            Action::List(_) => ("list".into(), "plaintext"),
            Action::View(_) => ("subscript".into(), "parallelogram"),
            _ if !graph.is_adopted(id) => ("cast".into(), "ellipse"),
            _ if let Action::Input(index) = graph[node.operands[0]].action => (graph.labels[index].clone(), "box"),
            _ => ("from plain numbers".into(), "box"),
        };
        let style = if hoisted.contains(&id) { ", style=filled" } else { "" };
        // Graphviz gives meaning to quotes, backslashes and HTML's entities, and a name from the API may hold any.
        let label =
            label.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace(char::is_control, " ");
        _ = writeln!(text, "  {id} [label=\"{label}\\n{}\", shape={shape}{style}];", node.dtype());
        for &operand in graph.needs(id) {
            _ = writeln!(text, "  {} -> {id};", graph.unwatched(operand));
        }
    }
    for (number, output) in (1..).zip(&graph.outputs) {
        _ = writeln!(
            text,
            "  out{number} [label=\"output {number}\", shape=box, style=bold];\n  {} -> out{number};",
            graph.unwatched(output.node)
        );
    }
    text + "}\n"
}
