//! Whether values are there, and the logic on that. It keeps "always" a constant, so that no nulls cost nothing.

use smallvec::SmallVec;

use crate::error::Result;
use crate::expr::{Builtin, DType, Op};
use crate::graph::{NodeId, Nulls};
use crate::typing::typer::Typer;

/// A bool that broadcasts to a value's shape. `None` if the value doesn't come from anything that could be missing.
pub(super) type Presence = Option<NodeId>;

#[derive(Clone, Copy)]
pub(in crate::typing) struct Maybe {
    pub value: NodeId,
    pub present: Presence,
    /// A result of Kleene's logic has this, so that a filter needn't work out where it is missing.
    pub(super) known: Option<KnownTruth>,
}

/// Where a bool is known to be true, and where false.
#[derive(Clone, Copy)]
pub(super) struct KnownTruth {
    pub affirmed: Conjunction,
    pub denied: NodeId,
}

/// The *and* of a value and some flags. They are kept apart, since a loop joins flags with each other far more cheaply.
#[derive(Clone, Copy)]
pub(super) struct Conjunction {
    pub value: NodeId,
    pub flags: Option<NodeId>,
}

impl Maybe {
    pub(super) fn new(value: NodeId, present: Presence) -> Self {
        Self { value, present, known: None }
    }
}

impl From<NodeId> for Maybe {
    fn from(value: NodeId) -> Self {
        Self::new(value, None)
    }
}

pub(in crate::typing) fn values_of(operands: &[Maybe]) -> SmallVec<[NodeId; 4]> {
    operands.iter().map(|operand| operand.value).collect()
}

impl Typer {
    pub(in crate::typing) fn maybe_input(&mut self, index: usize) -> Result<Maybe> {
        let mut value = self.input(index);
        if self.graph.inputs[index].counts_days {
            value = self.convert(value, DType::DateD)?;
        }
        let present = match self.graph.inputs[index].nulls {
            Nulls::Never | Nulls::FlagsOf(_) => return Ok(value.into()),
            Nulls::Absent => self.always(),
            Nulls::Validity => self.flags_of_input(index),
            Nulls::Mask => {
                let mask = self.flags_of_input(index);
                self.graph.op(Op::Not, &[mask])
            }
        };
        Ok(Maybe::new(value, Some(present)))
    }

    fn flags_of_input(&mut self, index: usize) -> NodeId {
        let later = self.graph.inputs[index..].iter().filter(|input| input.nulls.has_flags()).count();
        self.input(self.graph.inputs.len() - later)
    }

    pub(super) fn always(&mut self) -> NodeId {
        self.graph.constant(true.into())
    }

    /// Whether the value is there, unless it always is.
    pub(in crate::typing) fn flags(&self, value: Maybe) -> Option<NodeId> {
        value.present.filter(|&present| self.graph.as_constant(present).is_none())
    }

    /// Whether all are there.
    pub(super) fn all_present(&mut self, values: &[Maybe]) -> Presence {
        let mut all = None;
        for &value in values {
            all = self.both(all, self.flags(value));
        }
        all.or_else(|| values.iter().find_map(|value| value.present))
    }

    /// The *and* of two bools, of which one that isn't given is true.
    pub(super) fn both(&mut self, a: Option<NodeId>, b: Option<NodeId>) -> Option<NodeId> {
        match (a, b) {
            (Some(a), Some(b)) if a != b => Some(self.graph.op(Op::And, &[a, b])),
            _ => a.or(b),
        }
    }

    /// Whether the `condition` is there, and the branch that it picks.
    pub(super) fn chosen_present(&mut self, condition: Maybe, yes: Maybe, no: Maybe) -> Result<Presence> {
        if self.flags(yes) == self.flags(no) {
            return Ok(self.all_present(&[condition, yes, no]));
        }
        let [yes, no] = [yes, no].map(|branch| branch.present.unwrap_or_else(|| self.always()));
        let chosen = self.apply(Builtin::Where, &[condition.value, yes, no])?;
        Ok(self.both(self.flags(condition), Some(chosen)))
    }

    /// Where a bool is there and true.
    pub(super) fn affirmed(&self, truth: Maybe) -> Conjunction {
        truth.known.map_or(Conjunction { value: truth.value, flags: self.flags(truth) }, |known| known.affirmed)
    }

    /// Where a bool is there and false.
    pub(super) fn denied(&mut self, truth: Maybe) -> NodeId {
        truth.known.map(|known| known.denied).unwrap_or_else(|| {
            let value = self.graph.op(Op::Not, &[truth.value]);
            self.joined(Conjunction { value, flags: self.flags(truth) })
        })
    }

    pub(super) fn joined(&mut self, Conjunction { value, flags }: Conjunction) -> NodeId {
        self.both(Some(value), flags).unwrap_or(value)
    }

    /// Whether the value is there, in the value's own shape.
    pub(super) fn whole_flags(&mut self, value: Maybe) -> Result<Option<NodeId>> {
        let Some(flags) = self.flags(value) else { return Ok(None) };
        let shaped = self.falses_like(value.value)?;
        Ok(Some(self.broadcast_with(flags, shaped)))
    }
}
