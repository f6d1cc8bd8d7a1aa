//! The sizes past which input is refused. Below them, time and memory are linear.

use crate::error::{Result, error};

/// A bound on one measure of the input.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limit {
    pub most: usize,
    what: &'static str,
}

pub(crate) const TEXT: Limit = Limit { most: 1 << 20, what: "bytes of text (1 MiB)" };
pub(crate) const OPERATIONS: Limit = Limit { most: 100_000, what: "operations" };
/// Each definition is within the limit of operations, but there may be many.
pub(crate) const INLINED: Limit = Limit { most: 2_000_000, what: "values in inlined functions" };
/// The typer spells `diff`, complex functions and more out in many steps, and a step that it has met before counts again.
pub(crate) const EXPANDED: Limit = Limit { most: 2_000_000, what: "steps that a text expands to" };
pub(crate) const NESTING: Limit = Limit { most: 1000, what: "levels of brackets" };
pub(crate) const INTEGER_BITS: Limit = Limit { most: 4096, what: "bits in a constant integer" };
pub(crate) const INPUTS: Limit = Limit { most: 1024, what: "inputs" };
pub(crate) const AXES: Limit = Limit { most: 32, what: "axes" };
/// As many as NumPy allows. An output may have more axes than its result, which is then broadcast.
pub(crate) const OUTPUT_AXES: Limit = Limit { most: 64, what: "axes of an output" };
/// A combiner is inlined at every level of a reduction's tree, and can't be split into stages.
pub(crate) const COMBINER: Limit = Limit { most: 100, what: "operations in the `lambda` of a `reduce`" };
/// A step keeps its state in registers, so it is one loop.
pub(crate) const STEP: Limit = Limit { most: 500, what: "operations in a step" };
pub(crate) const STEP_VALUES: Limit = Limit { most: 16, what: "parameters of a step, or parts of its state" };
pub(crate) const STEP_OPERANDS: Limit = Limit { most: 32, what: "real numbers that a step reads" };
/// Each piece of a join is a loop of its own.
pub(crate) const PIECES: Limit =
    Limit { most: 1 << 14, what: "arrays, or repeats of one, that are joined along an axis" };

/// Loops count a table's elements in 31 bits.
pub(crate) const TABLE: Limit = Limit { most: i32::MAX as usize, what: "elements in a table" };
/// Its hash table has up to five slots for each.
pub(crate) const SET: Limit = Limit { most: 1 << 28, what: "values for `isin`" };

/// Broadcasting small inputs can describe a reduction that needs no memory, and years to finish.
pub(crate) const FOLDED: Limit = Limit { most: 1 << 42, what: "elements in a reduction" };
/// The reference evaluator holds every value of a program at 16 bytes an element.
pub(crate) const REFERENCE: Limit = Limit { most: 1 << 27, what: "elements in the reference evaluator" };

impl Limit {
    pub fn check(self, count: usize) -> Result<()> {
        if count > self.most { Err(error!(Limit, "past the limit of {} {}", self.most, self.what)) } else { Ok(()) }
    }
}

/// A key takes 32 bits on its way to a table, and each group 8 bytes in it.
pub(crate) const GROUPS: Limit = Limit { most: 1 << 28, what: "groups or bins" };
/// Each takes a plan of its own.
pub(crate) const MEASURES: Limit = Limit { most: 32, what: "lengths that come from the data" };
