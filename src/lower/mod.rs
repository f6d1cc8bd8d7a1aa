//! Each op on each dtype as lane ops. Nothing here knows Cranelift.
//!
//! In lanes, a bool is a mask of whichever width suits its users, and f16 and bf16 are held as `F32`.

mod body;
mod builder;
mod casts;
mod division;
mod floats;
mod folds;
mod halves;
mod integers;
mod lanes;
mod math;
mod nodes;
mod specialise;

pub(crate) use body::lower;
pub(crate) use lanes::{
    Accumulator, FOLD_LANES, Helper, Lane, Lanes, Phase, Prim, Resize, Rounding, Shift, Step, Test, Value,
};
pub(crate) use specialise::{DEEPEST_LANE, Exponents, exponents};

/// The arguments that a loop can take. It leaves at a block that holds any other, for the next tier to run.
///
/// An element that two tiers can take gets the same bits from both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Tier {
    Ordinary,
    /// Also subnormals, infinities, poles and results that overflow, still in vector code.
    Special,
    /// Everything, with a scalar call for a huge angle or a long `fmod`.
    Huge,
}

/// What a loop does with its body's outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Mode {
    /// Stores them. None may be a reduction.
    Map,
    /// Folds each column into one element. Row 0 starts afresh, and a later first row from the results as they stand.
    AcrossRows,
    /// Folds each row into one element. A last slot holds a byte for each lane, zero if the lane is to be left out.
    AlongRows,
}

/// One of the loops that a body can become.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Variant {
    pub mode: Mode,
    pub tier: Tier,
    /// A bit for each argument that has one value a row.
    pub uniform: u64,
    pub exponents: Exponents,
    /// Whether stores go past the cache. Results must then be aligned to 16 bytes.
    pub streaming: bool,
}

impl Variant {
    pub fn new(mode: Mode, uniform: u64) -> Self {
        Self { mode, tier: Tier::Ordinary, uniform, exponents: Exponents::default(), streaming: false }
    }
}

/// A few words, as they follow a codelet's name in a perf map.
impl std::fmt::Display for Variant {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mode = ["map", "fold_across", "fold_along"][self.mode as usize];
        let tier = ["", "_special", "_huge"][self.tier as usize];
        write!(
            f,
            "{mode}{tier}{}_u{:x}{}",
            if self.streaming { "_streaming" } else { "" },
            self.uniform,
            self.exponents
        )
    }
}

impl Helper {
    pub const ALL: [Self; 4] = [Self::Sin, Self::Cos, Self::Tan, Self::Fmod];

    pub fn apply(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Sin => libm::sin(a),
            Self::Cos => libm::cos(a),
            Self::Tan => libm::tan(a),
            Self::Fmod => libm::fmod(a, b),
        }
    }
}
