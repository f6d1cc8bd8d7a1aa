//! The few ways in which libraries of containers differ. Values and dtypes are NumPy's in all of them.

use crate::expr::TimeUnit;

/// What a step gives that has no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    /// 0, with a warning.
    Zero,
    Missing,
    Error,
}

/// What a library's results are stored in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    /// Arrays that may have flags beside them.
    Flagged,
    /// Arrays alone, in which only a NaN or a NaT can stand for a missing value.
    Bare,
    /// Arrays alone for times and complex numbers, and else arrays that may have flags.
    Mixed,
    /// Arrow's buffers, which have flags and no NaT, and hold a day in 32 bits.
    Arrow,
}

/// How a library treats missing values, steps with no answer, and times. The typer reads it for each step on a value
/// that comes from one of that library's containers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conventions {
    /// Whether NaN and NaT are what is missing. In a column that has flags, they become nulls.
    pub(crate) nan_is_missing: bool,
    /// Whether NaT becomes a null, and NaN doesn't.
    pub(crate) nat_is_null: bool,
    /// Whether a quotient, a root, a logarithm or the like is missing unless it is finite.
    pub(crate) masks_invalid: bool,
    pub(crate) integer_over_zero: Outcome,
    pub(crate) nan_as_integer: Outcome,
    /// Whether a reduction of nothing gives its identity if it has one, where it would be missing.
    pub(crate) nothing_sums_to_zero: bool,
    /// Whether `cumsum` and `cumprod` give the total so far at a missing element.
    pub(crate) running_totals_fill_gaps: bool,
    /// The coarsest unit that it holds, and the one that it takes for a coarser. `None` if it has all of NumPy's.
    pub(crate) units: Option<[TimeUnit; 2]>,
    pub(crate) storage: Storage,
}

impl Conventions {
    /// Plain arrays, and those with flags that belong to no library.
    pub const PLAIN: Self = Self {
        nan_is_missing: false,
        nat_is_null: false,
        masks_invalid: false,
        integer_over_zero: Outcome::Zero,
        nan_as_integer: Outcome::Zero,
        nothing_sums_to_zero: false,
        running_totals_fill_gaps: false,
        units: None,
        storage: Storage::Flagged,
    };

    /// NumPy's masked arrays.
    pub const MASKED: Self = Self { masks_invalid: true, integer_over_zero: Outcome::Missing, ..Self::PLAIN };

    /// pandas.
    pub const PANDAS: Self = Self {
        nan_is_missing: true,
        integer_over_zero: Outcome::Error,
        nan_as_integer: Outcome::Error,
        nothing_sums_to_zero: true,
        units: Some([TimeUnit::Seconds; 2]),
        storage: Storage::Mixed,
        ..Self::PLAIN
    };

    /// pandas' columns that are backed by Arrow.
    pub const PANDAS_ON_ARROW: Self = Self { nat_is_null: true, storage: Storage::Arrow, ..Self::PANDAS };

    /// xarray.
    pub const XARRAY: Self =
        Self { nan_as_integer: Outcome::Zero, running_totals_fill_gaps: true, storage: Storage::Bare, ..Self::PANDAS };

    /// pyarrow, Rust's Arrow, and any other library that has only Arrow's interface.
    pub const ARROW: Self = Self {
        nat_is_null: true,
        integer_over_zero: Outcome::Error,
        nan_as_integer: Outcome::Error,
        units: Some([TimeUnit::Seconds; 2]),
        storage: Storage::Arrow,
        ..Self::PLAIN
    };

    /// Polars.
    pub const POLARS: Self = Self {
        integer_over_zero: Outcome::Missing,
        nothing_sums_to_zero: true,
        units: Some([TimeUnit::Milliseconds, TimeUnit::Microseconds]),
        ..Self::ARROW
    };

    /// Whether results go into Arrow's buffers.
    pub fn is_for_arrow(&self) -> bool {
        self.storage == Storage::Arrow
    }
}
