//! The rows of the table for the functions that the typer spells out: routines, reductions, counts, series and joins.

use super::row::Row;
use super::{Garbage, NullRule, Parameter, Passing, Reach, Role};
use Role::{Combiner, Ends, Integer, List, Paired, Rest, Single, Table, Tables, Tuple, Word};

macro_rules! rows {
    (
        #[doc = $about:literal] $group:ident:
        $(#[doc = $doc:literal] $function:ident [$($name:literal),*] $parameters:expr, $reach:ident, $nulls:expr;)*
    ) => {
        #[doc = $about]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum $group {
            $(#[doc = $doc] $function,)*
        }

        impl $group {
            pub(super) const ALL: &[Self] = &[$(Self::$function),*];

            pub(super) fn row(self) -> Row {
                use NullRule::*;
                const ROWS: &[Row] = &[$(Row {
                    names: &[$($name),*],
                    parameters: $parameters,
                    reach: Reach::$reach,
                    nulls: $nulls,
                    doc: $doc.trim_ascii(),
                }),*];
                ROWS[self as usize]
            }
        }
    };
}

impl Routine {
    pub fn name(self) -> &'static str {
        self.row().names[0]
    }
}

impl Reduction {
    pub fn takes_keys(self) -> bool {
        self.row().parameters.iter().any(|parameter| parameter.name == BY.name)
    }

    pub fn name(self) -> &'static str {
        self.row().names[0]
    }
}

pub(super) const fn operand(name: &'static str) -> Parameter {
    Parameter::new(name, Paired, Passing::Operand)
}

pub(super) const fn required(name: &'static str, role: Role) -> Parameter {
    Parameter::new(name, role, Passing::Required)
}

const fn paired(name: &'static str) -> Parameter {
    required(name, Paired)
}

const fn optional(name: &'static str, role: Role) -> Parameter {
    Parameter::new(name, role, Passing::Optional)
}

const fn keyword(name: &'static str, role: Role) -> Parameter {
    Parameter::new(name, role, Passing::Keyword)
}

/// A bound of `clip`, which NumPy knows by two names.
const fn bound(name: &'static str, alias: &'static str) -> Parameter {
    Parameter { alias: Some(alias), ..optional(name, Paired) }
}

pub(super) const X: Parameter = operand("x");

rows! {
    /// A function that takes options, lists or tables.
    Routine:
    /// Rounds to a literal number of decimals, ties to even.
    Round ["round", "around"] &[X, optional("decimals", Integer)], Element, Strict;
    /// `minimum(maximum(x, min), max)`. Either bound may be `None`.
    Clip ["clip"] &[X, bound("min", "a_min"), bound("max", "a_max")], Element, Strict;
    /// `abs(a - b) <= atol + rtol*abs(b)`, or `a == b`. The defaults are 1e-5 and 1e-8.
    IsClose ["isclose"]
        &[paired("a"), paired("b"), optional("rtol", Paired), optional("atol", Paired), optional("equal_nan", Paired)],
        Element, Strict;
    /// The choice for the first condition that holds, or else `default`, which is 0 unless it is given.
    Select ["select"] &[required("condlist", List), required("choicelist", List), optional("default", Paired)],
        Element, FirstChoice;
    /// 0 below zero, 1 above it, and `b` at it.
    Heaviside ["heaviside"] &[paired("a"), paired("b")], Element, Strict;
    /// `sin(pi*x) / (pi*x)`, and 1 at zero.
    Sinc ["sinc"] &[paired("x")], Element, Masked(1, Garbage::Any);
    /// `a` times 2 to the power of the integer `b`, rounded once.
    Ldexp ["ldexp"] &[paired("a"), paired("b")], Element, Masked(1, Garbage::Any);
    /// Whether the value is the positive infinity.
    IsPosInf ["isposinf"] &[paired("x")], Element, Strict;
    /// Whether the value is the negative infinity.
    IsNegInf ["isneginf"] &[paired("x")], Element, Strict;
    /// 0 for NaN, and the largest finite values for the infinities, unless others are given.
    NanToNum ["nan_to_num"]
        &[paired("x"), keyword("nan", Paired), keyword("posinf", Paired), keyword("neginf", Paired)], Element, Strict;
    /// The differences of neighbours along the last axis, `n` times over. Bools give whether they differ.
    Diff ["diff"] &[paired("x"), optional("n", Single), optional("axis", Single), keyword("dim", Role::Axes)], Neighbours, Neighbours;
    /// The value with its axes in another order, which is the reverse unless it is given.
    Transpose ["transpose", "permute_dims"] &[paired("x"), optional("axes", Role::Axes)], Picked, Moved;
    /// `table[index]`. An index out of range is an error, unless `mode` is `'clip'` or `'wrap'`.
    Take ["take"] &[required("table", Table), paired("index"), keyword("mode", Word(&["raise", "wrap", "clip"]))],
        Table, Moved;
    /// Whether the value equals any of `values`.
    IsIn ["isin"] &[paired("x"), required("values", Table), optional("assume_unique", Paired), optional("invert", Paired)],
        Table, Strict;
    /// How many elements of a sorted `table` are less than the value, or with `side='right'` aren't greater.
    SearchSorted ["searchsorted"] &[required("table", Table), paired("x"), optional("side", Word(&["left", "right"]))],
        Table, Strict;
    /// Which of the `bins` the value lies in. They must rise or fall throughout.
    Digitize ["digitize"] &[paired("x"), required("bins", Table), optional("right", Single)], Table, Strict;
    /// The value at `x` of the straight lines through the points `(xp, fp)`. `xp` must not fall.
    Interp ["interp"]
        &[paired("x"), required("xp", Table), required("fp", Table), optional("left", Paired), optional("right", Paired)],
        Table, Strict;
    /// Whether the value is missing. NaN is only in pandas and xarray.
    IsNull ["isnull"] &[paired("x")], Element, Test;
    /// The first value that isn't missing, of two or more.
    Coalesce ["coalesce"] &[paired("a"), required("b", Rest)], Element, FirstPresent;
    /// `a`, but missing where it equals `b`. Here NaN equals NaN.
    NullIf ["nullif"] &[paired("a"), paired("b")], Element, Sentinel;
    /// Applies the `lambda` `step` to each element up to `steps` times, but no more once the `lambda` `until` holds for it.
    Iterate ["iterate"]
        &[required("start", Tuple), required("step", Role::Step), required("steps", Single), optional("until", Role::Step)],
        Table, Idles;
    /// The integers from 0 up to a plain `n`, without it.
    Arange ["arange"] &[required("n", Single)], Picked, Ignores;
    /// The year of a date, in its own time zone.
    Year ["year"] &[X], Element, Strict;
    /// The month of a date, from 1 to 12.
    Month ["month"] &[X], Element, Strict;
    /// The day of the month, from 1.
    Day ["day"] &[X], Element, Strict;
    /// The hour of the day, from 0 to 23.
    Hour ["hour"] &[X], Element, Strict;
    /// The minute of the hour.
    Minute ["minute"] &[X], Element, Strict;
    /// The second of the minute.
    Second ["second"] &[X], Element, Strict;
    /// The day of the year, from 1.
    DayOfYear ["dayofyear"] &[X], Element, Strict;
    /// The day of the week, from 0 for Monday to 6.
    DayOfWeek ["dayofweek"] &[X], Element, Strict;
}

const AXIS: Parameter = Parameter { alias: Some("dim"), ..optional("axis", Role::Axes) };
const DTYPE: Parameter = optional("dtype", Role::DType);
const KEEPDIMS: Parameter = keyword("keepdims", Role::Flag);
const INITIAL: Parameter = keyword("initial", Single);
const WHERE: Parameter = keyword("where", Paired);

const BY: Parameter = keyword("by", Paired);
const GROUPS: Parameter = keyword("groups", Single);

const POSITION: &[Parameter] = &[X, AXIS, KEEPDIMS];
const PLAIN: &[Parameter] = &[X, AXIS, KEEPDIMS, BY, GROUPS];
const LOGICAL: &[Parameter] = &[X, AXIS, KEEPDIMS, WHERE, BY, GROUPS];
const TOTAL: &[Parameter] = &[X, AXIS, DTYPE, KEEPDIMS, INITIAL, WHERE, BY, GROUPS];
const AVERAGE: &[Parameter] = &[X, AXIS, DTYPE, KEEPDIMS, WHERE, BY, GROUPS];
const SPREAD: &[Parameter] = &[X, AXIS, DTYPE, keyword("ddof", Single), KEEPDIMS, WHERE, BY, GROUPS];
/// Python's `max(a, b)` compares, so a second argument is no axis here.
const EXTREME: &[Parameter] =
    &[X, Parameter { passing: Passing::Keyword, ..AXIS }, KEEPDIMS, INITIAL, WHERE, BY, GROUPS];
pub(super) const EXTREME_BY_POSITION: &[Parameter] = &[X, AXIS, KEEPDIMS, INITIAL, WHERE, BY, GROUPS];

rows! {
    /// A function that folds axes away.
    Reduction:
    /// Sum. Integers and bools sum in 64 bits.
    Sum ["sum"] TOTAL, Fold, Skips;
    /// Product. Integers and bools multiply in 64 bits.
    Prod ["prod"] TOTAL, Fold, Skips;
    /// The least; NaN if there is one. `amin` also takes its axis by position.
    Min ["min", "amin"] EXTREME, Fold, Skips;
    /// The greatest; NaN if there is one. `amax` also takes its axis by position.
    Max ["max", "amax"] EXTREME, Fold, Skips;
    /// The greatest less the least.
    Ptp ["ptp"] PLAIN, Fold, Skips;
    /// Arithmetic mean.
    Mean ["mean"] AVERAGE, Fold, Skips;
    /// Variance, in two passes.
    Var ["var"] SPREAD, Fold, Skips;
    /// Standard deviation, in two passes.
    Std ["std"] SPREAD, Fold, Skips;
    /// Whether any element is non-zero.
    Any ["any"] LOGICAL, Fold, Skips;
    /// Whether every element is non-zero.
    All ["all"] LOGICAL, Fold, Skips;
    /// How many elements are non-zero.
    CountNonzero ["count_nonzero"] PLAIN, Fold, Counts;
    /// Sum, ignoring NaNs.
    NanSum ["nansum"] TOTAL, Fold, Skips;
    /// Mean, ignoring NaNs.
    NanMean ["nanmean"] AVERAGE, Fold, Skips;
    /// Product, ignoring NaNs.
    NanProd ["nanprod"] TOTAL, Fold, Skips;
    /// Variance, ignoring NaNs.
    NanVar ["nanvar"] SPREAD, Fold, Skips;
    /// Standard deviation, ignoring NaNs.
    NanStd ["nanstd"] SPREAD, Fold, Skips;
    /// The least, ignoring NaNs.
    NanMin ["nanmin"] EXTREME_BY_POSITION, Fold, Skips;
    /// The greatest, ignoring NaNs.
    NanMax ["nanmax"] EXTREME_BY_POSITION, Fold, Skips;
    /// The position of the first least element, or of the first NaN or NaT.
    ArgMin ["argmin"] POSITION, Fold, Skips;
    /// The position of the first greatest element, or of the first NaN or NaT.
    ArgMax ["argmax"] POSITION, Fold, Skips;
    /// The position of the first least element, ignoring NaNs. Having only NaNs is an error.
    NanArgMin ["nanargmin"] POSITION, Fold, Skips;
    /// The position of the first greatest element, ignoring NaNs. Having only NaNs is an error.
    NanArgMax ["nanargmax"] POSITION, Fold, Skips;
    /// Bitwise *and* of all elements.
    And ["reduce_and"] TOTAL, Fold, Skips;
    /// Bitwise *or* of all elements.
    Or ["reduce_or"] TOTAL, Fold, Skips;
    /// Bitwise exclusive *or* of all elements.
    Xor ["reduce_xor"] TOTAL, Fold, Skips;
    /// Folds with an associative, commutative `lambda a, b: …`, which needs no identity.
    Custom ["reduce"] &[X, required("combiner", Combiner), AXIS, KEEPDIMS, INITIAL, WHERE], Fold, Skips;
    /// How many elements there are, as a weak integer.
    Size ["size"] &[X, AXIS], Fold, Ignores;
}

rows! {
    /// A function that is short for a few reductions and maps.
    Shorthand:
    /// `log(sum(exp(x)))`, without overflow on the way.
    LogSumExp ["logsumexp"] POSITION, Fold, Skips;
    /// `exp(x) / sum(exp(x))`, in the shape of `x`, and without overflow on the way.
    Softmax ["softmax"] &[X, AXIS], Fold, Skips;
    /// `log(softmax(x))`, accurate also where that is far below zero.
    LogSoftmax ["log_softmax"] &[X, AXIS], Fold, Skips;
}

const RANGE: Parameter = optional("range", Ends);
const DENSITY: Parameter = optional("density", Role::Flag);
const WEIGHTS: Parameter = optional("weights", Paired);

rows! {
    /// A function that counts its elements in bins.
    Counting:
    /// How often each integer from 0 on occurs, or the sum of its `weights`.
    Bincount ["bincount"] &[X, WEIGHTS, optional("minlength", Single)], Groups, Counts;
    /// The count in each bin, and the edges. `bins` is a number of even ones, 10 unless it is given, or the edges.
    Histogram ["histogram"] &[X, optional("bins", Tables), RANGE, DENSITY, WEIGHTS], Groups, Counts;
    /// The counts of points in a grid of bins, and its edges along each axis.
    Histogram2d ["histogram2d"] &[X, operand("y"), optional("bins", Tables), RANGE, DENSITY, WEIGHTS], Groups, Counts;
}

pub(super) const RUNNING: &[Parameter] = &[X, AXIS, DTYPE];
const WINDOW: Parameter = required("window", Single);
const MIN_COUNT: Parameter = optional("min_count", Single);
const MOVING: &[Parameter] = &[X, WINDOW, MIN_COUNT, AXIS];
const MOVING_SPREAD: &[Parameter] = &[X, WINDOW, MIN_COUNT, AXIS, optional("ddof", Single)];

rows! {
    /// A function that goes along one axis in order, and gives a result for each element.
    Series:
    /// The running sum. Without an `axis` it flattens the array first.
    CumSum ["cumsum"] RUNNING, Scan, StepsOver;
    /// The running product. Without an `axis` it flattens the array first.
    CumProd ["cumprod"] RUNNING, Scan, StepsOver;
    /// The running sum, with 0 for NaN.
    NanCumSum ["nancumsum"] RUNNING, Scan, StepsOver;
    /// The running product, with 1 for NaN.
    NanCumProd ["nancumprod"] RUNNING, Scan, StepsOver;
    /// The state after each element, where `step` is a `lambda` from the state and an element to the next state.
    Scan ["scan"]
        &[Parameter::new("x", Tuple, Passing::Operand), required("step", Role::Step), optional("initial", Tuple), AXIS],
        Scan, StepsOver;
    /// The latest value that isn't NaN, NaT or missing.
    Ffill ["ffill"] &[X, AXIS], Scan, Fills;
    /// The mean of the values so far, whose weights shrink by `1 - alpha` at each step. It skips NaN.
    EwmMean ["ewm_mean"] &[X, required("alpha", Single), AXIS], Scan, Fills;
    /// The sum of each element and the `window - 1` before it. It skips NaN, and is NaN with under `min_count` values.
    MoveSum ["move_sum"] MOVING, Neighbours, Fills;
    /// The mean of each window.
    MoveMean ["move_mean"] MOVING, Neighbours, Fills;
    /// The least value of each window.
    MoveMin ["move_min"] MOVING, Neighbours, Fills;
    /// The greatest value of each window.
    MoveMax ["move_max"] MOVING, Neighbours, Fills;
    /// The variance of each window.
    MoveVar ["move_var"] MOVING_SPREAD, Neighbours, Fills;
    /// The standard deviation of each window.
    MoveStd ["move_std"] MOVING_SPREAD, Neighbours, Fills;
}

const ARRAYS: Parameter = required("arrays", List);
const PAD_MODE: Parameter = optional("mode", Word(&["constant", "edge", "wrap", "reflect", "symmetric"]));

rows! {
    /// A function whose result is pieces of arrays, laid end to end.
    Joining:
    /// Element `i` is `x[i - n]`, or `fill` where there is none. The defaults are 1, and NaN or a missing value.
    Shift ["shift"] &[X, optional("n", Single), AXIS, optional("fill", Single)], Neighbours, Joined;
    /// Element `i` is `x[i - shift]`, counted round the ends. Without an `axis` it rolls the flattened array.
    Roll ["roll"] &[X, required("shift", Tuple), AXIS], Joined, Joined;
    /// The array with `pad_width` more elements before and after each axis.
    Pad ["pad"] &[X, required("pad_width", Ends), PAD_MODE, keyword("constant_values", Ends)], Joined, Joined;
    /// The arrays one after another along an axis, which is the first unless it is given.
    Concatenate ["concatenate", "concat"] &[ARRAYS, AXIS], Joined, Joined;
    /// The arrays side by side along a new axis, which is the first unless it is given.
    Stack ["stack"] &[ARRAYS, AXIS], Joined, Joined;
}
