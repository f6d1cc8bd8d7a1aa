//! The rows of the table for the functions that the typer spells out: NumPy's routines, and the reductions.

use super::row::Row;
use super::{Garbage, NullRule, Parameter, Passing, Reach, Role};
use Role::{Combiner, Integer, List, Paired, Rest, Single, Table, Word};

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

            pub fn name(self) -> &'static str {
                self.row().names[0]
            }
        }
    };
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
}

const AXIS: Parameter = Parameter { alias: Some("dim"), ..optional("axis", Role::Axes) };
const DTYPE: Parameter = optional("dtype", Role::DType);
const KEEPDIMS: Parameter = keyword("keepdims", Role::Flag);
const INITIAL: Parameter = keyword("initial", Single);
const WHERE: Parameter = keyword("where", Paired);

const PLAIN: &[Parameter] = &[X, AXIS, KEEPDIMS];
const LOGICAL: &[Parameter] = &[X, AXIS, KEEPDIMS, WHERE];
const TOTAL: &[Parameter] = &[X, AXIS, DTYPE, KEEPDIMS, INITIAL, WHERE];
const AVERAGE: &[Parameter] = &[X, AXIS, DTYPE, KEEPDIMS, WHERE];
const SPREAD: &[Parameter] = &[X, AXIS, DTYPE, keyword("ddof", Single), KEEPDIMS, WHERE];
/// Python's `max(a, b)` compares, so a second argument is no axis here.
const EXTREME: &[Parameter] = &[X, Parameter { passing: Passing::Keyword, ..AXIS }, KEEPDIMS, INITIAL, WHERE];
pub(super) const EXTREME_BY_POSITION: &[Parameter] = &[X, AXIS, KEEPDIMS, INITIAL, WHERE];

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
    ArgMin ["argmin"] PLAIN, Fold, Skips;
    /// The position of the first greatest element, or of the first NaN or NaT.
    ArgMax ["argmax"] PLAIN, Fold, Skips;
    /// The position of the first least element, ignoring NaNs. Having only NaNs is an error.
    NanArgMin ["nanargmin"] PLAIN, Fold, Skips;
    /// The position of the first greatest element, ignoring NaNs. Having only NaNs is an error.
    NanArgMax ["nanargmax"] PLAIN, Fold, Skips;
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
