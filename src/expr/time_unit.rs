//! The units that dates and durations are counted in.

/// What one tick of a date or a duration stands for, from the coarsest to the finest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names say it all")]
pub enum TimeUnit {
    /// No unit yet. Such a value takes its partner's, as NumPy's `timedelta64(5)` and `datetime64('NaT')` do.
    Generic,
    Years,
    Months,
    Weeks,
    Days,
    Hours,
    Minutes,
    Seconds,
    Milliseconds,
    Microseconds,
    Nanoseconds,
    Picoseconds,
    Femtoseconds,
    Attoseconds,
}

const SECOND: i128 = 1_000_000_000_000_000_000;
/// The mean of the Gregorian calendar's 400 years.
const YEAR: i128 = 146_097 * 86_400 / 400 * SECOND;

/// Each unit, NumPy's code for it, and its length in attoseconds, in the enum's order.
const TABLE: [(TimeUnit, &str, i128); 14] = [
    (TimeUnit::Generic, "generic", 1),
    (TimeUnit::Years, "Y", YEAR),
    (TimeUnit::Months, "M", YEAR / 12),
    (TimeUnit::Weeks, "W", 7 * 86_400 * SECOND),
    (TimeUnit::Days, "D", 86_400 * SECOND),
    (TimeUnit::Hours, "h", 3600 * SECOND),
    (TimeUnit::Minutes, "m", 60 * SECOND),
    (TimeUnit::Seconds, "s", SECOND),
    (TimeUnit::Milliseconds, "ms", 1_000_000_000_000_000),
    (TimeUnit::Microseconds, "us", 1_000_000_000_000),
    (TimeUnit::Nanoseconds, "ns", 1_000_000_000),
    (TimeUnit::Picoseconds, "ps", 1_000_000),
    (TimeUnit::Femtoseconds, "fs", 1000),
    (TimeUnit::Attoseconds, "as", 1),
];

impl TimeUnit {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        TABLE.iter().map(|&(unit, ..)| unit)
    }

    pub(crate) fn at(index: usize) -> Self {
        TABLE[index].0
    }

    /// NumPy's code, such as `ms`.
    pub fn code(self) -> &'static str {
        TABLE[self as usize].1
    }

    pub(crate) fn from_code(code: &str) -> Option<Self> {
        Self::all().find(|unit| unit.code() == if code == "\u{3bc}s" { "us" } else { code })
    }

    /// For years and months it is the mean length.
    pub(crate) fn attoseconds(self) -> i128 {
        TABLE[self as usize].2
    }

    /// Whether its ticks differ in length.
    pub(crate) fn is_of_calendar(self) -> bool {
        matches!(self, Self::Years | Self::Months)
    }

    /// How many of `other` one of these is, as a fraction in its lowest terms.
    pub(crate) fn ratio_to(self, other: Self) -> [i128; 2] {
        let own = self.attoseconds();
        let other = other.attoseconds();
        let common = num_integer::gcd(own, other);
        [own / common, other / common]
    }
}
