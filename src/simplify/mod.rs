//! Named, guarded rewrites. Shared subexpressions need no rule: the graph is hash-consed.
//!
//! One pass rebuilds the nodes from the inputs up, applying rules to each until none fires. Every rule removes a
//! node or trades an op for one that no rule turns back, so that ends. Long chains of comparisons then become sets.

mod exact;
mod fast_math;
mod rule;
mod sets;
mod steps;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use rule::Rewriter;
pub(crate) use rule::Rule;

use crate::graph::{Graph, NodeId};
use crate::options::{Fusion, Options};

/// The rules that keep every bit, and those that fast maths adds.
pub(crate) const RULES: [&[Rule]; 2] = [exact::RULES, fast_math::RULES];

/// Rewrites the graph's outputs. Returns the rules that fired, each with how often.
pub(crate) fn simplify(graph: &mut Graph, options: &Options) -> Vec<(&'static str, usize)> {
    let enabled = RULES.into_iter().zip([options.simplify, options.fast_math]).filter(|&(_, on)| on);
    let rules = enabled.flat_map(|(rules, _)| rules).collect();
    let live = graph.live();
    let mut moved: PrimaryMap<NodeId, NodeId> = graph.ids().collect();
    let mut rewriter = Rewriter {
        graph,
        rules,
        added_roundings: FxHashSet::default(),
        watched: FxHashSet::default(),
        fired: Vec::new(),
    };
    for id in live {
        let node = rewriter.graph[id].clone();
        let mut operands: SmallVec<[_; 3]> = node.operands.iter().map(|&operand| moved[operand]).collect();
        rewriter.graph.cursor = rewriter.graph.span(id);
        let action = rewriter.with_simpler_step(node.action, &mut operands);
        let rebuilt = rewriter.graph.add(action, &operands, node.ty);
        moved[id] = rewriter.settle(rebuilt);
        if rewriter.graph[moved[id]].is_watch() || operands.iter().any(|operand| rewriter.watched.contains(operand)) {
            rewriter.watched.extend(rewriter.graph.as_constant(moved[id]).is_none().then_some(moved[id]));
        }
    }
    rewriter.graph.move_roots(&moved);
    let mut fired = rewriter.fired;
    let sets = if options.simplify && options.fusion != Fusion::Never { sets::gather_sets(graph) } else { 0 };
    fired.extend((sets > 0).then_some(("comparisons-to-set", sets)));
    fired
}
