//! What a container says of an input beyond its elements, and what the typer then says of each result.

use std::sync::Arc;

/// What an input has beyond its dtype and its shape.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Annotation {
    /// Whether it comes from a container, so that the call's [`Conventions`](super::Conventions) hold for it.
    pub is_contained: bool,
    /// Whether it is a single missing value, which takes any dtype.
    pub is_missing: bool,
    /// Whether its `i32`s are dates, counted in days as Arrow holds them.
    pub counts_days: bool,
    /// Whether it is no input of the caller's, but what the call has measured in those.
    pub is_measured: bool,
    /// Whether a host that works in tiles gives all of it with each tile.
    pub is_whole: bool,
    /// If its integers are the codes of categories, how many of those there are.
    pub categories: Option<usize>,
    /// Which clock it is on, if it holds dates.
    pub clock: Clock,
    /// One for each axis, or none if no axis has a label.
    pub labels: Vec<Option<AxisLabel>>,
}

impl Annotation {
    /// The annotation of a plain array or number.
    pub const NONE: Self = Self {
        is_contained: false,
        is_missing: false,
        counts_days: false,
        is_measured: false,
        is_whole: false,
        categories: None,
        clock: Clock::Unstated,
        labels: Vec::new(),
    };

    /// The annotation of a plain array which no tile cuts.
    pub(crate) const WHOLE: Self = {
        let mut annotation = Self::NONE;
        annotation.is_whole = true;
        annotation
    };
}

/// What a date's ticks count.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Clock {
    /// NumPy's dates don't say. They stand for UTC beside a text that has an offset.
    #[default]
    Unstated,
    /// The time on a wall, in no zone.
    Naive,
    /// UTC, to be seen in the zone of this name or offset. The text is empty if the zone has neither.
    Zoned(Arc<str>),
}

/// How a library knows one axis of a container.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AxisLabel {
    /// Axes that have names meet by those, and others by position.
    pub name: Option<Arc<str>>,
    /// A number for the labels along it, which equal labels share. `None` if it has no labels.
    pub index: Option<usize>,
}

/// What a result keeps of its inputs' annotations.
#[derive(Clone, Debug, Default)]
pub struct Description {
    /// The contained inputs that reach it, other than as tables, in the order of the text.
    pub sources: Vec<usize>,
    /// The inputs whose attributes the result keeps: both sides' for an operator, and the first operand's for a function.
    pub attributed: Vec<usize>,
    /// One for each axis, or none if no axis has a label.
    pub axes: Vec<Option<ResultAxis>>,
    /// The input whose time zone it keeps.
    pub zone: Option<usize>,
    /// Whether it is of a kind of column that has flags, even if it needs none.
    pub is_nullable: bool,
}

/// An axis of a value that comes from labelled ones.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResultAxis {
    /// What its members have in common.
    pub label: AxisLabel,
    /// Each input's axis that has met in it, as that input and the axis's position. One that was folded has none.
    pub members: Vec<(usize, usize)>,
    /// How many of their first labels it lacks, as a difference does.
    pub skipped: usize,
    /// Whether it has a place for each group of a reduction.
    pub is_of_groups: bool,
    /// If those are an input's categories, that input.
    pub categories: Option<usize>,
    /// If it has only the labels that a filter keeps, the number of that mask among the call's measurements.
    pub mask: Option<usize>,
}

impl ResultAxis {
    pub(crate) fn new(label: AxisLabel, members: Vec<(usize, usize)>) -> Self {
        Self { label, members, skipped: 0, is_of_groups: false, categories: None, mask: None }
    }
}
