//! Whether values are there, and the logic on that. It keeps "always" a constant, so that no nulls cost nothing.

use smallvec::SmallVec;

use crate::error::Result;
use crate::expr::{Builtin, DType, Op, TimeUnit};
use crate::graph::{NodeId, Nulls};
use crate::typing::functions::falses_like;
use crate::typing::reals::Typer;
use crate::typing::values::{apply, cast};

/// A bool that broadcasts to a value's shape. `None` if the value doesn't come from anything that could be missing.
pub(in crate::typing) type Presence = Option<NodeId>;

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
    pub fn new(value: NodeId, present: Presence) -> Self {
        Self { value, present, known: None }
    }

    /// The value, which is also missing wherever the bool `holds` is false.
    pub fn only_where(self, typer: &mut Typer, holds: NodeId) -> Result<Self> {
        let holds = typer.convert_real(holds, DType::Bool)?;
        let own = flags(typer, self);
        Ok(Self::new(self.value, typer.both(own, Some(holds))))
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

pub(in crate::typing) fn maybe_input(typer: &mut Typer, index: usize) -> Result<Maybe> {
    let mut value = typer.input(index);
    if typer.graph.inputs[index].annotation().counts_days {
        value = cast(typer, value, DType::Date(TimeUnit::Days))?;
    }
    let present = match typer.graph.inputs[index].nulls {
        _ if typer.graph.inputs[index].annotation().is_missing => typer.graph.constant(false.into()),
        Nulls::Never | Nulls::FlagsOf(_) => return Ok(value.into()),
        Nulls::Absent => always(typer),
        Nulls::Validity => flags_of_input(typer, index),
        Nulls::Mask => {
            let mask = flags_of_input(typer, index);
            typer.graph.op(Op::Not, &[mask])
        }
    };
    Ok(Maybe::new(value, Some(present)))
}

fn flags_of_input(typer: &mut Typer, index: usize) -> NodeId {
    let later = typer.graph.inputs[index..].iter().filter(|input| input.nulls.has_flags()).count();
    typer.input(typer.graph.inputs.len() - later)
}

pub(in crate::typing) fn always(typer: &mut Typer) -> NodeId {
    typer.graph.constant(true.into())
}

/// Whether the value is there, unless it always is.
pub(in crate::typing) fn flags(typer: &Typer, value: Maybe) -> Option<NodeId> {
    value.present.filter(|&present| typer.graph.as_constant(present) != Some(true.into()))
}

/// Whether all are there.
pub(super) fn all_present(typer: &mut Typer, values: &[Maybe]) -> Presence {
    let mut all = None;
    for &value in values {
        all = typer.both(all, flags(typer, value));
    }
    all.or_else(|| values.iter().find_map(|value| value.present))
}

/// Whether the `condition` is there, and the branch that it picks.
pub(super) fn chosen_present(typer: &mut Typer, condition: Maybe, yes: Maybe, no: Maybe) -> Result<Presence> {
    if flags(typer, yes) == flags(typer, no) {
        return Ok(all_present(typer, &[condition, yes, no]));
    }
    let [yes, no] = [yes, no].map(|branch| branch.present.unwrap_or_else(|| always(typer)));
    let chosen = apply(typer, Builtin::Where, &[condition.value, yes, no])?;
    Ok(typer.both(flags(typer, condition), Some(chosen)))
}

/// The same as [`holds`], in two parts.
pub(super) fn affirmed(typer: &Typer, truth: Maybe) -> Conjunction {
    truth.known.map_or(Conjunction { value: truth.value, flags: flags(typer, truth) }, |known| known.affirmed)
}

/// Where a bool is there and false.
pub(super) fn denied(typer: &mut Typer, truth: Maybe) -> NodeId {
    truth.known.map(|known| known.denied).unwrap_or_else(|| {
        let value = typer.graph.op(Op::Not, &[truth.value]);
        joined(typer, Conjunction { value, flags: flags(typer, truth) })
    })
}

pub(super) fn joined(typer: &mut Typer, Conjunction { value, flags }: Conjunction) -> NodeId {
    typer.both(Some(value), flags).unwrap_or(value)
}

/// Whether the value is there, in the value's own shape.
pub(super) fn whole_flags(typer: &mut Typer, value: Maybe) -> Result<Option<NodeId>> {
    let Some(flags) = flags(typer, value) else { return Ok(None) };
    let shaped = falses_like(typer, value.value)?;
    Ok(Some(typer.broadcast_with(flags, shaped)))
}

/// Where a bool is there and true.
pub(in crate::typing) fn holds(typer: &mut Typer, truth: Maybe) -> NodeId {
    let affirmed = affirmed(typer, truth);
    joined(typer, affirmed)
}
