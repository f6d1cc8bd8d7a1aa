//! Lengths and sets of axes.

use std::fmt;

use smallvec::SmallVec;

/// A set of axes, each counted back from the last, since that is how broadcasting lines them up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Axes(pub u32);

impl Axes {
    pub const NONE: Self = Self(0);

    pub fn all(rank: usize) -> Self {
        Self(((1_u64 << rank) - 1) as u32)
    }

    /// The axes of `shape` whose length isn't 1.
    #[inline]
    pub fn varying(shape: &[usize]) -> Self {
        Self(shape.iter().fold(0, |bits, &length| bits << 1 | u32::from(length != 1)))
    }

    pub fn has(self, back: usize) -> bool {
        back < 32 && self.0 >> back & 1 == 1
    }

    /// How many of these axes come after the one that is `back` from the last.
    pub fn count_after(self, back: usize) -> usize {
        (self.0 & Self::all(back).0).count_ones() as usize
    }

    /// What is left of a shape once these axes are folded.
    pub fn fold(self, shape: &[usize], keepdims: bool) -> Dims {
        let left = |(axis, &length): (usize, &usize)| match self.has(shape.len() - 1 - axis) {
            true => keepdims.then_some(1),
            false => Some(length),
        };
        shape.iter().enumerate().filter_map(left).collect()
    }

    /// The axes as negative numbers, first axis first.
    pub fn negative(self) -> Vec<i64> {
        (0..32).rev().filter(|&back| self.has(back)).map(|back| -1 - back as i64).collect()
    }

    /// The last of them, counted back from the last of all. For none it is 0.
    pub(crate) fn last(self) -> usize {
        self.0.trailing_zeros() as usize % 32
    }

    /// The shape with one axis of this `length` in place of these, which must be neighbours.
    pub(crate) fn replace(self, shape: &[usize], length: usize) -> Dims {
        let mut replaced = self.fold(shape, false);
        replaced.insert(replaced.len() - self.last(), length);
        replaced
    }

    /// Where an axis of such a shape, other than the new one, was before.
    pub(crate) fn before_replacing(self, back: usize) -> usize {
        if back < self.last() { back } else { back + self.0.count_ones() as usize - 1 }
    }
}

/// How far from the last of `rank` axes lies the one that NumPy numbers `axis`, if there is such an axis.
pub(crate) fn back_from_last(axis: i64, rank: usize) -> Option<usize> {
    let back = if axis < 0 { -1 - axis } else { rank as i64 - 1 - axis };
    usize::try_from(back).ok().filter(|&back| back < rank)
}

/// One value for each axis, first axis first.
pub(crate) type Dims<T = usize> = SmallVec<[T; 4]>;

/// The count of elements, if it is small enough to be an offset.
#[inline]
pub(crate) fn element_count(shape: &[usize]) -> Option<usize> {
    if shape.contains(&0) {
        return Some(0);
    }
    shape.iter().try_fold(1_usize, |count, &length| count.checked_mul(length)).filter(|&n| n <= isize::MAX as usize)
}

/// Displays a shape as NumPy does.
pub(crate) struct Tuple<'a>(pub &'a [usize]);

impl fmt::Display for Tuple<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lengths: Vec<_> = self.0.iter().map(usize::to_string).collect();
        write!(f, "({}{})", lengths.join(", "), if lengths.len() == 1 { "," } else { "" })
    }
}
