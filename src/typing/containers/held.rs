//! A value, with all that a container would know of it but its labels.

use crate::expr::{Kind, NAT, TimeLiteral};
use crate::graph::{Clock, Nulls};
use crate::typing::missing::Maybe;
use crate::typing::reals::Typer;

#[derive(Clone, Copy)]
pub(in crate::typing) struct Held {
    pub maybe: Maybe,
    pub(super) origin: Origin,
    pub(super) zone: Zone,
    /// What a masked result holds under its mask: the data of its first contained operand. `None` is its own value.
    pub(super) underlay: Option<crate::graph::NodeId>,
}

/// Where a value comes from. A step has the last origin among its operands'.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Origin {
    Plain,
    /// A container without flags.
    Container,
    Nullable,
}

/// What a date's ticks count. A zone is known by the input that has it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Zone {
    /// The value is NaT or no date, and may meet any other.
    Any,
    Unstated,
    Naive,
    /// UTC, from a text with an offset.
    Utc,
    /// UTC, to be seen in a zone.
    Instant(usize),
    /// Whole days on a zone's calendar, which is what Arrow's dates are.
    LocalDay(usize),
}

impl Held {
    pub fn of_input(typer: &Typer, index: usize, maybe: Maybe) -> Self {
        let input = &typer.graph.inputs[index];
        let origin = match input.nulls {
            _ if !input.annotation().is_contained => Origin::Plain,
            Nulls::Never => Origin::Container,
            Nulls::Absent | Nulls::Validity | Nulls::Mask | Nulls::FlagsOf(_) => Origin::Nullable,
        };
        let zone = match input.annotation().clock {
            _ if typer.kind(maybe.value) != Kind::Date => Zone::Any,
            Clock::Unstated => Zone::Unstated,
            Clock::Naive => Zone::Naive,
            Clock::Zoned(_) => Zone::Instant(index),
        };
        Self { maybe, origin, zone, underlay: None }
    }

    /// Whether it is a single missing value that has no dtype yet, as Python's `None` is.
    pub(super) fn is_gap(self, typer: &Typer) -> bool {
        let is_never_there = self.maybe.present.is_some_and(|own| typer.graph.as_constant(own) == Some(false.into()));
        is_never_there && typer.ty(self.maybe.value).is_weak()
    }
}

impl Zone {
    pub fn of_literal(literal: &TimeLiteral) -> Self {
        match literal.has_offset {
            _ if literal.value.to_int() == NAT.into() => Self::Any,
            true => Self::Utc,
            false => Self::Unstated,
        }
    }
}
