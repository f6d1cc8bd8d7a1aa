//! The totals of each group, and the loops that add a tile to them.
//!
//! An element that doesn't count goes into a spare group after the last. So does any other key that is too great, so none
//! can lead outside the table.

#![expect(unsafe_code, reason = "reads tiles through raw pointers")]

use std::array::from_fn;

use smallvec::SmallVec;

use super::rules::{Rule, WithRule, add_floats, start_bits, with_rule};
use crate::error::{Result, error};
use crate::expr::{DType, Op, Scalar};
use crate::graph::Fold;
use crate::process::with_wide_vectors;
use crate::runtime::LoopSet;
use crate::runtime::phases::{Plane, Scattered};

/// The most sums that lie side by side.
const MOST_IN_A_BUNDLE: usize = 8;
/// If this many keys at the start of a tile, and in its middle, have few changes, it is taken run by run.
const SAMPLE: usize = 16;

/// The totals of all outputs, for some lines side by side.
pub(super) struct Table {
    groups: usize,
    lines: usize,
    bundles: Vec<Bundle>,
}

/// Outputs with the same keys and the same rule, whose totals one loop updates.
struct Bundle {
    op: Op,
    start: Scalar,
    outputs: SmallVec<[usize; MOST_IN_A_BUNDLE]>,
    /// By group, then by line, then by output. With several lines there is one output.
    totals: Vec<u64>,
}

impl Table {
    pub fn new(loops: &LoopSet, groups: usize, lines: usize) -> Result<Self> {
        let mut bundles = Vec::<Bundle>::new();
        let scattered = &loops.phases().scattered;
        for (output, (fold, _)) in loops.body.folds().enumerate() {
            let Fold::Grouped(op, start) = *fold else { unreachable!("{fold:?} has no keys") };
            let can_join = |bundle: &&mut Bundle| {
                (op, start.dtype(), lines) == (Op::Add, DType::F64, 1)
                    && (bundle.op, bundle.start) == (op, start)
                    && scattered[bundle.outputs[0]][1] == scattered[output][1]
                    && bundle.outputs.len() < MOST_IN_A_BUNDLE
            };
            match bundles.iter_mut().find(can_join) {
                Some(bundle) => bundle.outputs.push(output),
                None => bundles.push(Bundle { op, start, outputs: [output].into_iter().collect(), totals: Vec::new() }),
            }
        }
        for Bundle { outputs, totals, start, .. } in &mut bundles {
            let count = (groups + 1) * lines * outputs.len();
            totals.try_reserve_exact(count).map_err(|_| error!(Memory, "there is no memory for {groups} groups"))?;
            totals.resize(count, start_bits(*start));
        }
        Ok(Self { groups, lines, bundles })
    }

    pub fn clear(&mut self) {
        self.bundles.iter_mut().for_each(|bundle| bundle.totals.fill(start_bits(bundle.start)));
    }

    /// Takes in a tile. A table of one line takes all its elements as that line's.
    ///
    /// # Safety
    ///
    /// The tile must come from the loops that the table was made for. If the table has several lines, the tile must have
    /// no more. If it has one, the tile must have no gaps.
    pub unsafe fn add(&mut self, &Scattered { planes, steps, lines }: &Scattered<'_>) {
        for Bundle { op, start, outputs, totals } in &mut self.bundles {
            let values = |own: usize| planes[2 * outputs[own]];
            let keys = planes[2 * outputs[0] + 1];
            // SAFETY: the keys are in a buffer of the workspace's, which is aligned and has no gaps.
            let keys = unsafe { std::slice::from_raw_parts(keys.address.pointer().cast::<u32>(), steps * lines) };
            let first = |own: usize| values(own).address.pointer().cast_const().cast::<u64>();
            if self.lines > 1 {
                let rows = Rows { totals, width: self.lines, keys, lines, values: values(0) };
                with_rule(*op, start.dtype(), rows);
                continue;
            }
            match outputs.len() {
                1 => with_rule(*op, start.dtype(), Line { totals, keys, values: [first(0)] }),
                2 => Line::<2> { totals, keys, values: from_fn(first) }.run(add_floats),
                3 => Line::<3> { totals, keys, values: from_fn(first) }.run(add_floats),
                4 => Line::<4> { totals, keys, values: from_fn(first) }.run(add_floats),
                5 => Line::<5> { totals, keys, values: from_fn(first) }.run(add_floats),
                6 => Line::<6> { totals, keys, values: from_fn(first) }.run(add_floats),
                7 => Line::<7> { totals, keys, values: from_fn(first) }.run(add_floats),
                _ => Line::<MOST_IN_A_BUNDLE> { totals, keys, values: from_fn(first) }.run(add_floats),
            }
        }
    }

    /// Takes in the table of the next span.
    pub fn merge(&mut self, later: &Self) {
        for (Bundle { op, start, totals, .. }, later) in self.bundles.iter_mut().zip(&later.bundles) {
            with_rule(*op, start.dtype(), Merge { totals, later: &later.totals, start: start_bits(*start) });
        }
    }

    /// Copies the totals of so many lines to the results, whose steps are the groups.
    ///
    /// # Safety
    ///
    /// There must be a result for each output, which is valid to write for those lines. The table must have as many.
    pub unsafe fn write(&self, results: &[Plane], lines: usize) {
        for Bundle { outputs, totals, .. } in self.bundles.iter().filter(|_| self.groups > 0) {
            for (place, &output) in outputs.iter().enumerate() {
                let first = totals[place..].as_ptr().cast_mut().cast();
                let own = Plane::dense(first, size_of::<u64>(), self.lines * outputs.len());
                // SAFETY: the totals have all groups of these lines, and are only read.
                unsafe { own.copy_to(results[output], [self.groups, lines]) };
            }
        }
    }
}

/// A tile of one line. Each pointer is valid for as many values as there are keys.
struct Line<'a, const N: usize> {
    totals: &'a mut [u64],
    keys: &'a [u32],
    values: [*const u64; N],
}

impl<const N: usize> WithRule for Line<'_, N> {
    #[inline(never)]
    fn run(self, rule: impl Rule) {
        with_wide_vectors(
            #[inline(always)]
            move || add_line(self.totals.as_chunks_mut().0, self.keys, self.values, rule),
        );
    }
}

#[inline(always)]
fn add_line<const N: usize>(totals: &mut [[u64; N]], keys: &[u32], values: [*const u64; N], rule: impl Rule) {
    let Some(spare) = totals.len().checked_sub(1) else { return };
    // SAFETY: the place is that of a key.
    let value = move |own: usize, place: usize| unsafe { values[own].add(place).read_unaligned() };
    let with = move |held: [u64; N], place: usize| from_fn(|own| rule.with(held[own], value(own, place)));
    let mut place = 0;
    if has_runs(keys) {
        // From one value to the next a total would wait for memory.
        while let Some(&key) = keys.get(place) {
            let end = place + run_length(&keys[place..], key);
            let total = &mut totals[spare.min(key as usize)];
            match &mut total[..] {
                [only] => *only = rule.with_all(*only, end - place, |later| value(0, place + later)),
                _ => *total = (place..end).fold(*total, with),
            }
            place = end;
        }
        return;
    }
    // A closure might not be inlined, and would then lose the caller's instruction set.
    macro_rules! add_each {
        ($keys:expr) => {
            for &key in $keys {
                let total = &mut totals[spare.min(key as usize)];
                let mut sums = *total;
                for (own, sum) in sums.iter_mut().enumerate() {
                    *sum = rule.with(*sum, value(own, place));
                }
                *total = sums;
                place += 1;
            }
        };
    }
    let (eights, rest) = keys.as_chunks::<8>();
    for eight in eights {
        add_each!(eight);
    }
    add_each!(rest);
}

#[inline(always)]
fn has_runs(keys: &[u32]) -> bool {
    let changes = |from: usize| keys[from..].windows(2).take(SAMPLE).filter(|pair| pair[0] != pair[1]).count();
    changes(0) + changes(keys.len() / 2) <= 2
}

/// How many of the first keys are this one.
#[inline(always)]
fn run_length(keys: &[u32], key: u32) -> usize {
    let is_all = |some: &&[u32; SAMPLE]| some.iter().fold(0, |differences, &own| differences | (own ^ key)) == 0;
    let whole = SAMPLE * keys.as_chunks().0.iter().take_while(is_all).count();
    whole + keys[whole..].iter().take_while(|&&own| own == key).count()
}

/// A tile of several `lines`, for a table that has `width` of them. The values are valid for all its keys.
struct Rows<'a> {
    totals: &'a mut [u64],
    width: usize,
    keys: &'a [u32],
    lines: usize,
    values: Plane,
}

impl WithRule for Rows<'_> {
    #[inline(never)]
    fn run(self, rule: impl Rule) {
        let spare = self.totals.len() / self.width - 1;
        let width = self.width;
        let first_of = move |key: u32| (key as usize).min(spare) * width;
        with_wide_vectors(
            #[inline(always)]
            move || {
                for (step, keys) in self.keys.chunks(self.lines).enumerate() {
                    let row = self.values.after(step, 0).address.pointer().cast::<u64>();
                    // SAFETY: the line is that of a key.
                    let value = move |line: usize| unsafe { row.add(line).read_unaligned() };
                    if run_length(keys, keys[0]) == keys.len() {
                        let totals = self.totals[first_of(keys[0])..][..keys.len()].iter_mut();
                        totals.enumerate().for_each(|(line, total)| *total = rule.with(*total, value(line)));
                        continue;
                    }
                    for (line, &key) in keys.iter().enumerate() {
                        let total = &mut self.totals[first_of(key) + line];
                        *total = rule.with(*total, value(line));
                    }
                }
            },
        );
    }
}

struct Merge<'a> {
    totals: &'a mut [u64],
    later: &'a [u64],
    start: u64,
}

impl WithRule for Merge<'_> {
    fn run(self, rule: impl Rule) {
        let pairs = self.totals.iter_mut().zip(self.later).filter(|&(_, &later)| later != self.start);
        pairs.for_each(|(total, &later)| *total = rule.with(*total, later));
    }
}
