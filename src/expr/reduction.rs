//! The table of reductions.

macro_rules! reductions {
    ($(#[doc = $doc:literal] $reduction:ident [$($name:literal),*] [$($parameter:literal),*],)*) => {
        /// An operation that folds axes away.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Reduction {
            $(#[doc = $doc] $reduction,)*
        }

        impl Reduction {
            pub const ALL: &[Reduction] = &[$(Reduction::$reduction),*];

            pub fn names(self) -> &'static [&'static str] {
                match self { $(Self::$reduction => &[$($name),*],)* }
            }

            /// The parameters after the array. Those after `*` must be given by keyword, as in Python.
            pub fn parameters(self) -> &'static [&'static str] {
                match self { $(Self::$reduction => &[$($parameter),*],)* }
            }

            pub fn doc(self) -> &'static str {
                match self { $(Self::$reduction => $doc.trim_ascii(),)* }
            }
        }
    };
}

reductions! {
    /// Sum. Integers and bools sum in 64 bits.
    Sum ["sum"] ["axis", "dtype", "*", "keepdims", "initial", "where"],
    /// Product. Integers and bools multiply in 64 bits.
    Prod ["prod"] ["axis", "dtype", "*", "keepdims", "initial", "where"],
    /// The least; NaN if there is one. `amin` also takes its axis by position.
    Min ["min", "amin"] ["*", "axis", "keepdims", "initial", "where"],
    /// The greatest; NaN if there is one. `amax` also takes its axis by position.
    Max ["max", "amax"] ["*", "axis", "keepdims", "initial", "where"],
    /// The greatest less the least.
    Ptp ["ptp"] ["axis", "*", "keepdims"],
    /// Arithmetic mean.
    Mean ["mean"] ["axis", "dtype", "*", "keepdims", "where"],
    /// Variance, in two passes.
    Var ["var"] ["axis", "dtype", "*", "ddof", "keepdims", "where"],
    /// Standard deviation, in two passes.
    Std ["std"] ["axis", "dtype", "*", "ddof", "keepdims", "where"],
    /// Whether any element is non-zero.
    Any ["any"] ["axis", "*", "keepdims", "where"],
    /// Whether every element is non-zero.
    All ["all"] ["axis", "*", "keepdims", "where"],
    /// How many elements are non-zero.
    CountNonzero ["count_nonzero"] ["axis", "*", "keepdims"],
    /// Sum, ignoring NaNs.
    NanSum ["nansum"] ["axis", "dtype", "*", "keepdims", "initial", "where"],
    /// Mean, ignoring NaNs.
    NanMean ["nanmean"] ["axis", "dtype", "*", "keepdims", "where"],
    /// Product, ignoring NaNs.
    NanProd ["nanprod"] ["axis", "dtype", "*", "keepdims", "initial", "where"],
    /// Variance, ignoring NaNs.
    NanVar ["nanvar"] ["axis", "dtype", "*", "ddof", "keepdims", "where"],
    /// Standard deviation, ignoring NaNs.
    NanStd ["nanstd"] ["axis", "dtype", "*", "ddof", "keepdims", "where"],
    /// The least, ignoring NaNs.
    NanMin ["nanmin"] ["axis", "*", "keepdims", "initial", "where"],
    /// The greatest, ignoring NaNs.
    NanMax ["nanmax"] ["axis", "*", "keepdims", "initial", "where"],
    /// The position of the first least element, or of the first NaN or NaT.
    ArgMin ["argmin"] ["axis", "*", "keepdims"],
    /// The position of the first greatest element, or of the first NaN or NaT.
    ArgMax ["argmax"] ["axis", "*", "keepdims"],
    /// The position of the first least element, ignoring NaNs. Having only NaNs is an error.
    NanArgMin ["nanargmin"] ["axis", "*", "keepdims"],
    /// The position of the first greatest element, ignoring NaNs. Having only NaNs is an error.
    NanArgMax ["nanargmax"] ["axis", "*", "keepdims"],
    /// Bitwise *and* of all elements.
    And ["reduce_and"] ["axis", "dtype", "*", "keepdims", "initial", "where"],
    /// Bitwise *or* of all elements.
    Or ["reduce_or"] ["axis", "dtype", "*", "keepdims", "initial", "where"],
    /// Bitwise exclusive *or* of all elements.
    Xor ["reduce_xor"] ["axis", "dtype", "*", "keepdims", "initial", "where"],
    /// Folds with an associative, commutative `lambda a, b: …`, which needs no identity.
    Custom ["reduce"] ["combiner", "axis", "*", "keepdims", "initial", "where"],
    /// How many elements there are, as a weak integer.
    Size ["size"] ["axis"],
}

impl Reduction {
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|reduction| reduction.names().contains(&name))
    }

    pub fn name(self) -> &'static str {
        self.names()[0]
    }
}
