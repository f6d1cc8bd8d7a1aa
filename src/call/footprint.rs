//! What a run would take, for a host that must bound it before it starts.

use super::CompiledPlan;

/// What one run takes. Each count saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Footprint {
    /// The elements that all its loops and copies pass over.
    pub elements: u64,
    /// The elements of all loops, each counted once for every load, store and simple operation that it takes. A function counts as
    /// the operations that it is made of, which for `exp` are about twenty, and an iteration takes all its steps. A run's
    /// time goes by this.
    pub operations: u64,
    /// The operations in its loops, each counted once. The time to compile a first run goes by this.
    pub code: u64,
    /// The memory of its results, its temporary arrays and its tables. Buffers of a few MiB for each thread come on top.
    pub bytes: u64,
}

/// Roughly what putting a value into a set takes. Copying one into a table takes less.
pub(super) const OPERATIONS_IN_A_TABLE: u64 = 30;
/// A load and a store.
pub(super) const OPERATIONS_IN_A_COPY: u64 = 2;

impl Footprint {
    #[inline]
    pub(super) fn of_flat(compiled: &CompiledPlan, shape: &[usize]) -> Self {
        let mut footprint = Self::default();
        footprint.add_loop(shape, compiled.costs[0]);
        for result in &compiled.loops[0].results {
            footprint.add_bytes(footprint.elements.saturating_mul(result.size() as u64));
        }
        footprint
    }

    #[inline]
    pub(super) fn add_loop(&mut self, shape: &[usize], cost: u64) {
        self.add_pass(count(shape), cost);
        self.code += cost;
    }

    #[inline]
    pub(super) fn add_pass(&mut self, elements: u64, operations_each: u64) {
        self.elements = self.elements.saturating_add(elements);
        self.add_operations(elements.saturating_mul(operations_each));
    }

    #[inline]
    pub(super) fn add_operations(&mut self, operations: u64) {
        self.operations = self.operations.saturating_add(operations);
    }

    #[inline]
    pub(super) fn add_bytes(&mut self, bytes: u64) {
        self.bytes = self.bytes.saturating_add(bytes);
    }
}

#[inline]
pub(super) fn count(shape: &[usize]) -> u64 {
    shape.iter().map(|&length| length as u64).fold(1, u64::saturating_mul)
}
