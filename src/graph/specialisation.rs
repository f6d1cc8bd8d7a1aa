//! All that a plan is made for, beyond its program and its options.

use super::{Conventions, InputType, NodeId, ShapeId};
use crate::expr::DType;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Specialisation {
    pub inputs: Vec<InputType>,
    /// The dtype that each result is cast to. It is empty if every result keeps its own.
    pub casts: Vec<DType>,
    /// The conventions of the library that the contained inputs and the results belong to.
    pub conventions: Conventions,
    /// What the plan may take for granted.
    pub assumptions: Assumptions,
}

impl Specialisation {
    /// The plan that nearly every call on such inputs runs.
    pub fn usual(inputs: &[InputType]) -> Self {
        Self {
            inputs: inputs.into(),
            casts: Vec::new(),
            conventions: Conventions::PLAIN,
            assumptions: Assumptions::ALL,
        }
    }
}

/// Facts about a call that a signature doesn't show, and that nearly always hold. Each makes a plan cheaper.
///
/// A graph records those that it relies on. A call that breaks one is planned again without it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Assumptions {
    /// A plain integer fits the dtype that it is compared with.
    pub weak_integers_fit: bool,
    /// `argmin` and its kin search fewer than 2³¹ elements.
    pub positions_fit_32_bits: bool,
    /// No input is empty, so a reduction of a column without nulls has a value.
    pub inputs_have_elements: bool,
    /// Results that vary along the same axes have the same lengths and order in memory, and so can share a loop.
    pub domains_agree: bool,
    /// An expensive value that several stages need stays in the cache, so storing it beats computing it again.
    pub shared_values_fit_cache: bool,
    /// The joins that a map reads cut it into few enough pieces for each to be a loop.
    pub pieces_are_few: bool,
    /// No one minds what the outputs hold after a failure, so the loop that writes them can also look for errors.
    pub outputs_are_new: bool,
}

impl Assumptions {
    pub const ALL: Self = Self {
        weak_integers_fit: true,
        positions_fit_32_bits: true,
        inputs_have_elements: true,
        domains_agree: true,
        shared_values_fit_cache: true,
        pieces_are_few: true,
        outputs_are_new: true,
    };

    /// These assumptions, less the `broken` ones.
    #[must_use]
    pub fn without(self, broken: Self) -> Self {
        Self {
            weak_integers_fit: self.weak_integers_fit && !broken.weak_integers_fit,
            positions_fit_32_bits: self.positions_fit_32_bits && !broken.positions_fit_32_bits,
            inputs_have_elements: self.inputs_have_elements && !broken.inputs_have_elements,
            domains_agree: self.domains_agree && !broken.domains_agree,
            shared_values_fit_cache: self.shared_values_fit_cache && !broken.shared_values_fit_cache,
            pieces_are_few: self.pieces_are_few && !broken.pieces_are_few,
            outputs_are_new: self.outputs_are_new && !broken.outputs_are_new,
        }
    }
}

/// Where a graph relies on the assumptions that its typing makes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Reliance {
    /// The casts of plain integers that are taken to fit.
    pub fitting_casts: Vec<NodeId>,
    /// The shapes whose elements are counted in 32 bits.
    pub short_counts: Vec<ShapeId>,
    pub inputs_have_elements: bool,
}
