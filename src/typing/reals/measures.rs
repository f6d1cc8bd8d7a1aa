//! Lengths that come from the data.
//!
//! A graph's shapes follow from its inputs alone. So the typer stops at the first length that doesn't, and the graph then
//! only measures that. What a call has measured follows its inputs, and with those the typer gets further.

use super::Typer;
use crate::error::{Result, error};
use crate::graph::{Measure, NodeId};
use crate::limits;

impl Typer {
    /// The inputs that hold the measure of a value. If the call has none yet, it notes so in the graph and fails.
    pub fn measure<const N: usize>(&mut self, value: NodeId, measure: Measure) -> Result<[NodeId; N]> {
        let turn = self.measured.iter().position(|&known| known == (value, measure)).unwrap_or_else(|| {
            self.measured.push((value, measure));
            self.measured.len() - 1
        });
        limits::MEASURES.check(self.measured.len())?;
        let own = self.graph.own_inputs();
        let earlier: usize = self.measured[..turn].iter().map(|(_, measure)| measure.inputs()).sum();
        let first = own.partition_point(|input| !input.annotation().is_measured) + earlier;
        if first + N > own.len() {
            self.graph.measure = Some(measure);
            return Err(error!(Type, "a length comes from the data, and isn't known yet"));
        }
        Ok(std::array::from_fn(|index| self.input(first + index)))
    }
}
