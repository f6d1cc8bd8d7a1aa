//! What a run would take, for a host that must bound it before it starts.

use super::missing::has_validity;
use super::{Input, Kernel};
use crate::error::Result;
use crate::graph::{Action, Extents, ShapeId};
use crate::plan::Plan;

/// A set's hash table has up to five slots for each value, and is built in 64-bit keys before it is copied.
const SET_BYTES_PER_VALUE: u64 = 5 * (8 + 8) + 2 * 8;

/// Upper bounds on one run. Each saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Footprint {
    /// The elements that all its loops pass over.
    pub elements: u64,
    /// The same, with each element counted once for each operation of its loop. A run's time goes by this.
    pub operations: u64,
    /// The memory of its results and its temporary arrays. Buffers of a few MiB for each thread come on top.
    pub bytes: u64,
}

impl Kernel {
    /// What a run on these inputs would take, into outputs of the results' own shapes. It reads no element.
    ///
    /// Broadcasting lets a short formula on small inputs ask for terabytes, or for hours. So check this first if
    /// strangers write the formulas.
    ///
    /// ```
    /// use mapfuse::{Kernel, Options};
    ///
    /// let inputs = [(&[0.5_f64; 1000]).into()];
    /// let kernel = Kernel::cached(&"sum(x * x[:, None] * x[:, None, None])".parse()?, &inputs, &Options::default())?;
    /// assert!(kernel.footprint(&inputs)?.elements >= 1_000_000_000);
    /// # Ok::<(), mapfuse::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`output_types`](Self::output_types), and if a weak value doesn't fit.
    pub fn footprint(&self, inputs: &[Input<'_>]) -> Result<Footprint> {
        self.check_types(inputs)?;
        if has_validity(inputs, &[]) {
            let (kernel, inputs) = self.for_missing_values(inputs)?;
            return kernel.footprint(&inputs);
        }
        if !self.is_for(inputs) {
            return self.for_other_shapes(inputs)?.footprint(inputs);
        }
        let (compiled, shapes, _) = self.plans.fitting(inputs)?;
        Ok(Footprint::of(&compiled.plan, &shapes.extents))
    }
}

impl Footprint {
    fn of(plan: &Plan, extents: &Extents) -> Self {
        let count = |shape: ShapeId| extents[shape].iter().map(|&length| length as u64).fold(1, u64::saturating_mul);
        let (graph, mut total) = (&plan.graph, Self::default());
        for stage in &plan.stages {
            total.add(count(stage.domains[0]), stage.body.nodes.len() as u64, 0);
        }
        for temporary in plan.temporaries.values() {
            total.add_bytes(count(temporary.shape), temporary.dtype.size() as u64);
        }
        for output in &graph.outputs {
            // A result may wait in a copy until the run is done.
            total.add_bytes(count(output.shape), 2 * graph[output.node].dtype().size() as u64);
        }
        for node in plan.derived.values().map(|derived| &graph[derived.node]) {
            if let Action::Table { of, is_set } = node.action {
                total.add(count(of), 1, if is_set { SET_BYTES_PER_VALUE } else { node.dtype().size() as u64 });
            }
        }
        total
    }

    fn add(&mut self, elements: u64, operations_each: u64, bytes_each: u64) {
        self.elements = self.elements.saturating_add(elements);
        self.operations = self.operations.saturating_add(elements.saturating_mul(operations_each));
        self.add_bytes(elements, bytes_each);
    }

    fn add_bytes(&mut self, elements: u64, each: u64) {
        self.bytes = self.bytes.saturating_add(elements.saturating_mul(each));
    }
}
