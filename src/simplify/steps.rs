//! Applies the rules inside the steps of scans and of iterations.

use std::sync::Arc;

use smallvec::SmallVec;

use super::rule::Rewriter;
use crate::graph::{Action, Body, Iteration, NodeId, Scan, Serial, Series, Type};

impl Rewriter<'_> {
    /// The action with a simpler step, if it has a step. Its `operands` end with what the step reads, and are made to match.
    pub fn with_simpler_step(&mut self, action: Action, operands: &mut SmallVec<[NodeId; 3]>) -> Action {
        match action {
            Action::Iterate(iteration, field) => {
                Action::Iterate(Arc::new(Iteration { round: self.simpler(&iteration.round, operands) }), field)
            }
            Action::Series(Series { serial: Serial::Scan(ref scan, field), domain, back }) => {
                let scan = Arc::new(Scan { step: self.simpler(&scan.step, operands), ..**scan });
                Action::Series(Series { serial: Serial::Scan(scan, field), domain, back })
            }
            other => other,
        }
    }

    /// Puts the step back into the graph, on parameters, and cuts it out again.
    fn simpler(&mut self, step: &Body, operands: &mut SmallVec<[NodeId; 3]>) -> Body {
        let tables: Vec<_> = operands.drain(operands.len() - step.tables.len()..).collect();
        let parameter = |(index, &dtype)| self.graph.add(Action::Parameter(index), &[], Type::Strong(dtype));
        let parameters: Vec<_> = step.arguments.iter().enumerate().map(parameter).collect();
        let outputs = step.copy_with(&parameters, |node, operands| match node.action {
            Action::TableArgument(table) => tables[table],
            _ => {
                let copy = self.graph.add(node.action.clone(), &operands, node.ty);
                self.settle(copy)
            }
        });
        let (simpler, sources) = Body::of_step(self.graph, &parameters, &outputs);
        operands.extend(sources.arguments.into_iter().chain(sources.tables));
        simpler
    }
}
