//! The loops that one body can become.

use std::sync::Arc;

use super::{FOLD_LANES, LONG_FOLD_LANES};
use crate::fusion::{MOST_ARGUMENTS, Stage, StageKind};
use crate::graph::{Body, Link, Lookup, NodeId, Task, TilePhase};
use crate::plan::Plan;
use crate::tables::TableSizes;

/// Enough for a table of some hundred elements.
const LIKELY_SEARCH_STEPS: u8 = 8;

/// The arguments that a loop can take. It leaves at a block that holds any other, for the next tier to run.
///
/// An element that two tiers can take gets the same bits from both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Tier {
    Ordinary,
    /// Also subnormals, infinities, poles and results that overflow, still in vector code.
    Special,
    /// Everything, with a scalar call for a huge `f64` angle or a long `fmod`.
    Huge,
}

/// What a loop does with its body's outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Mode {
    /// Stores them. None may be a reduction.
    Map,
    /// Folds each column into one element. Row 0 starts afresh, and a later first row from the results as they stand.
    AcrossRows,
    /// Folds each row into one element.
    AlongRows,
    /// Stores them, for rows of one element. Each result is one of the first arguments of the next row, and stays in a
    /// register, so those arguments are read only in a call's first row.
    Recurrence,
}

/// How many elements a loop takes at a time. It changes no bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum BlockSize {
    Usual,
    /// A map that takes a single narrow register, for rows that are shorter than a few usual blocks.
    Short,
    /// A fold with four times the lanes, for bytes, whose usual lanes fill one register and wait for each other.
    Long,
}

/// Which of a loop's results are stored past the cache. Those must be aligned to 16 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Stores {
    Cached,
    Streamed,
    /// All but those of one byte, which go to buffers that are packed into bits at once.
    StreamedUnlessBytes,
}

impl Stores {
    /// Whether a result whose elements have this `size` is streamed.
    #[inline]
    pub fn streams(self, size: usize) -> bool {
        match self {
            Self::Cached => false,
            Self::Streamed => true,
            Self::StreamedUnlessBytes => size > 1,
        }
    }
}

/// One of the loops that a body can become.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Variant {
    pub mode: Mode,
    pub tier: Tier,
    pub block: BlockSize,
    /// A bit for each argument that has one value a row.
    pub uniform: u128,
    pub exponents: Exponents,
    pub tables: TableSizes,
    /// Whether a fold along rows has a last slot, with a byte for each lane that is zero if the lane is to be left out.
    pub masked: bool,
    pub stores: Stores,
    /// The argument of which it asks for the next block of rows, so that reading that overlaps writing this one.
    pub reads_ahead: Option<u8>,
    /// Whether the arrays fit a core's own cache, where some CPUs run a light loop quicker with their widest vectors.
    pub cached: bool,
}

impl Variant {
    /// `is_uniform` says of each argument whether it has one value a row.
    #[inline]
    pub fn new(mode: Mode, is_uniform: impl DoubleEndedIterator<Item = bool>) -> Self {
        const { assert!(MOST_ARGUMENTS <= u128::BITS as usize) };
        let uniform = is_uniform.rev().fold(0, |bits, is_uniform| bits << 1 | u128::from(is_uniform));
        Self {
            mode,
            tier: Tier::Ordinary,
            block: BlockSize::Usual,
            uniform,
            exponents: Exponents::default(),
            tables: TableSizes::default(),
            masked: false,
            stores: Stores::Cached,
            reads_ahead: None,
            cached: false,
        }
    }

    /// The loops that a stage most likely needs, which are those for long axes in C order. A window needs none.
    pub fn expected(plan: &Plan, stage: &Stage) -> Vec<(Arc<Body>, Self)> {
        let innermost = plan.graph.shapes[stage.domains[0]].varying.0.trailing_zeros() as usize;
        let is_uniform = |&(id, _): &(NodeId, _)| !plan.graph.varies(id).has(innermost);
        let mode = match stage.kind {
            StageKind::Map => Mode::Map,
            StageKind::Fold(folding) if folding.axes.has(innermost) => Mode::AlongRows,
            StageKind::Fold(_) => Mode::AcrossRows,
            StageKind::Series(_) | StageKind::Groups(..) | StageKind::Filter(..) => {
                let is_uniform = |link: &Link| match *link {
                    Link::Operand(index) => is_uniform(&stage.arguments[index]),
                    Link::Constant(_) => true,
                    Link::Buffer(_) => false,
                };
                let expected = |TilePhase { task, arguments, .. }: TilePhase<Body>| match task {
                    Task::Map(body) => Some(Self::for_body(body.into(), Mode::Map, arguments.iter().map(is_uniform))),
                    Task::Scan { step, .. } if stage.kind == StageKind::Series(innermost) => {
                        Some(Self::for_body(step.into(), Mode::Recurrence, arguments.iter().map(|_| true)))
                    }
                    Task::Scan { step, .. } => {
                        let fields = step.outputs.len();
                        let uniform =
                            arguments.iter().enumerate().map(|(index, link)| index >= fields && is_uniform(link));
                        Some(Self::for_body(step.into(), Mode::Map, uniform))
                    }
                    Task::Window(_) => None,
                };
                return stage.body.phases().phases.into_iter().filter_map(expected).collect();
            }
        };
        vec![Self::for_body(stage.body.clone(), mode, stage.arguments.iter().map(is_uniform))]
    }

    fn for_body(body: Arc<Body>, mode: Mode, is_uniform: impl DoubleEndedIterator<Item = bool>) -> (Arc<Body>, Self) {
        let is_searching = body.lookups().iter().any(|(lookup, _)| matches!(lookup, Lookup::Search { .. }));
        let tables =
            TableSizes { search_steps: if is_searching { LIKELY_SEARCH_STEPS } else { 0 }, ..TableSizes::default() };
        (body, Self { tables, ..Self::new(mode, is_uniform) })
    }

    pub fn in_tier(self, tier: Tier) -> Self {
        Self { tier, ..self }
    }

    /// How many totals a fold carries at once.
    pub fn fold_lanes(self) -> usize {
        if self.block == BlockSize::Long { LONG_FOLD_LANES } else { FOLD_LANES }
    }

    pub fn is_uniform(self, argument: usize) -> bool {
        self.uniform >> argument & 1 == 1
    }
}

/// A few words, as they follow a codelet's name in a perf map.
impl std::fmt::Display for Variant {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mode = ["map", "fold_across", "fold_along", "recurrence"][self.mode as usize];
        let tier = ["", "_special", "_huge"][self.tier as usize];
        let masked = if self.masked { "_masked" } else { "" };
        let ahead = if self.reads_ahead.is_some() { "_ahead" } else { "" };
        let block = ["", "_short", "_long"][self.block as usize];
        write!(
            f,
            "{mode}{tier}{block}{masked}{ahead}{}_u{:x}{}",
            if self.stores == Stores::Cached { "" } else { "_streaming" },
            self.uniform,
            self.exponents
        )
    }
}

/// The values of a body's first exponents, where they are known, in halves. 0 stands for any other value.
///
/// A power of 2 or of 0.5 is many times cheaper than the general one, and users pass those as arguments too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Exponents([i8; Exponents::MOST]);

impl Exponents {
    /// How many exponents a loop can be made for.
    pub(super) const MOST: usize = 2;

    /// Keeps 0.5 and the small whole numbers. They are few, so a body's loops are too.
    #[inline]
    pub fn new(values: impl Iterator<Item = Option<f64>>) -> Self {
        let mut known = Self::default();
        for (halves, value) in known.0.iter_mut().zip(values) {
            let is_kept = |&value: &f64| value == 0.5 || value.fract() == 0.0 && value.abs() <= 8.0;
            *halves = value.filter(is_kept).map_or(0, |value| (2.0 * value) as i8);
        }
        known
    }

    pub(super) fn values(self) -> impl Iterator<Item = Option<f64>> {
        self.0.into_iter().map(|halves| (halves != 0).then(|| f64::from(halves) / 2.0))
    }
}

impl std::fmt::Display for Exponents {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let spelled = |value: f64| value.to_string().replace('-', "m").replace('.', "z");
        self.values().flatten().try_for_each(|value| write!(f, "_p{}", spelled(value)))
    }
}
