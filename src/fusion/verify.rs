//! What a call may take for granted about the stages. Debug builds check it.
//!
//! - Each body is well formed, has few enough operands, and is of its stage's kind.
//! - A stage has a place for each of its body's arguments and results, and that place holds the right dtype.
//! - Stages write only outputs and temporaries, each of them exactly once, and read them only afterwards.
//! - No argument varies along an axis that its stage doesn't loop over.

use rustc_hash::FxHashSet;

use super::bounds::{MOST_ARGUMENTS, MOST_OPERANDS};
use super::stage::{Place, Split, Stage};
use crate::error::{Result, ensure};
use crate::graph::{Graph, NodeId, verify_body};

pub(crate) fn verify_stages(graph: &Graph, Split { stages, temporaries, tables, .. }: &Split) -> Result<()> {
    let dtype = |&(id, place): &(NodeId, Place)| match place {
        Place::Input(index) => graph.inputs[index].dtype(),
        Place::Output(index) => graph[graph.outputs[index].node].dtype(),
        Place::Temporary(temporary) => temporaries[temporary].dtype,
        Place::Weak(_) | Place::Constant(_) | Place::Derived(_) | Place::Positions(_) => graph[id].dtype(),
    };
    let is_writable = |place: Place| matches!(place, Place::Output(_) | Place::Temporary(_));
    let mut written = FxHashSet::default();
    for (number, stage) in (1..).zip(stages) {
        let Stage { body, arguments, results, .. } = stage;
        verify_body(body)?;
        ensure!(arguments.len() + stage.tables.len() <= MOST_ARGUMENTS, "stage {number} has too many arguments");
        ensure!(results.len() <= MOST_OPERANDS, "stage {number} has too many results");
        ensure!(stage.kind.suits(body), "stage {number} has a body of another kind");
        let table_dtypes = stage.tables.iter().map(|&table| dtype(&tables[table].array));
        ensure!(table_dtypes.eq(body.tables.iter().copied()), "stage {number} has other tables");
        ensure!(arguments.iter().map(dtype).eq(body.arguments.iter().copied()), "stage {number} has other arguments");
        ensure!(results.iter().map(dtype).eq(body.results()), "stage {number} has other results than its body");
        let looped = graph.shapes[stage.domains[0]].varying;
        for &place in arguments.iter().map(|(_, place)| place).chain(&stage.roots) {
            ensure!(!is_writable(place) || written.contains(&place), "stage {number} reads {place:?} too early");
        }
        for &(id, _) in arguments {
            ensure!(graph.varies(id).0 & !looped.0 == 0, "stage {number} doesn't loop over all of {id}");
        }
        for &(_, place) in results {
            ensure!(is_writable(place) && written.insert(place), "stage {number} may not write {place:?}");
        }
    }
    ensure!(written.len() == graph.outputs.len() + temporaries.len(), "an output or a temporary is never written");
    Ok(())
}
