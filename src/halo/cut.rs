//! How a value that is computed on a tile relates to the same value on the whole arrays, along one axis.

/// How many neighbours a tile needs along one tiled axis.
///
/// To get the results from `start` to `end`, give the inputs from `start - before` to `end + after`, but no further than
/// they go. The tile's results then begin at the same index as its inputs do. Drop those outside `start..end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Halo {
    /// The neighbours at lower indexes.
    pub before: usize,
    /// The neighbours at higher indexes.
    pub after: usize,
}

/// An axis of a value that a host has cut into tiles.
///
/// If a tile's inputs start at index `a`, its element `i` of the value is the whole value's element `a + i`. The
/// exceptions are a few *spoilt* elements at each end, which took the tile's edge for that of the whole.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cut {
    /// Which of the inputs' axes it comes from, counted back from the last.
    pub axis: usize,
    /// How much longer the value is than the inputs. A slice makes this negative.
    pub growth: i64,
    /// How many elements are spoilt at the start and at the end.
    spoilt: [i64; 2],
    /// The shortest tile of the inputs for which all this holds.
    shortest: i64,
}

impl Cut {
    pub fn of_input(axis: usize) -> Self {
        Self { axis, growth: 0, spoilt: [0; 2], shortest: 1 }
    }

    /// The cut of an element-wise step on two values, which have the same axis and growth.
    pub fn meeting(self, other: Self) -> Self {
        let spoilt = [0, 1].map(|end| self.spoilt[end].max(other.spoilt[end]));
        Self { spoilt, shortest: self.shortest.max(other.shortest), ..self }
    }

    /// Without so many elements at the start and at the end.
    pub fn trimmed(self, counts: [i64; 2]) -> Self {
        let growth = self.growth - counts[0] - counts[1];
        let spoilt = [0, 1].map(|end| (self.spoilt[end] - counts[end]).max(0));
        Self { growth, spoilt, shortest: self.shortest.max(1 - growth), ..self }
    }

    /// With so many more elements at the start and at the end. They are made from up to `sources` elements at that end.
    pub fn padded(self, counts: [i64; 2], sources: i64) -> Self {
        // At a true edge, those must all lie clear of what the tile's other edge spoils.
        let needed = if sources == 0 { 0 } else { sources + self.spoilt[0].max(self.spoilt[1]) - self.growth };
        Self {
            growth: self.growth + counts[0] + counts[1],
            spoilt: [0, 1].map(|end| self.spoilt[end] + counts[end]),
            shortest: self.shortest.max(needed),
            ..self
        }
    }

    /// Moved on by so many places, within its own length.
    pub fn shifted(self, places: i64) -> Self {
        let gap = [places.max(0), (-places).max(0)];
        self.padded(gap, 0).trimmed([gap[1], gap[0]])
    }

    /// Each element is made of itself and of so many before it.
    pub fn looking_back(self, count: i64) -> Self {
        self.meeting(self.shifted(count))
    }
}

impl Halo {
    /// The halo that also serves an output with this cut.
    pub(super) fn serving(self, cut: Cut) -> Self {
        // A tile for one result at a true edge has its halo on one side only, and must still be long enough.
        let before = cut.spoilt[0].max(cut.shortest - 1 + cut.growth);
        let after = (cut.spoilt[1] - cut.growth).max(cut.shortest - 1);
        Self { before: self.before.max(before as usize), after: self.after.max(after as usize) }
    }
}
