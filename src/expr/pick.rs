//! One item between the square brackets of a subscript.

/// In a program the bounds are `()`, and stand for the term's operands after the first, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Pick<Bound = ()> {
    Index(Bound),
    /// The start, the stop and the step.
    Slice([Option<Bound>; 3]),
    NewAxis,
    Ellipsis,
}

impl<Bound> Pick<Bound> {
    /// `:`
    pub const WHOLE: Self = Self::Slice([None, None, None]);

    /// Whether it takes one of the array's axes.
    pub fn takes_axis(&self) -> bool {
        matches!(self, Self::Index(_) | Self::Slice(_))
    }

    /// The same pick with other bounds, which are asked for in order.
    pub fn map<Other>(self, mut change: impl FnMut(Bound) -> Other) -> Pick<Other> {
        match self {
            Self::Index(index) => Pick::Index(change(index)),
            Self::Slice(bounds) => Pick::Slice(bounds.map(|bound| bound.map(&mut change))),
            Self::NewAxis => Pick::NewAxis,
            Self::Ellipsis => Pick::Ellipsis,
        }
    }
}
