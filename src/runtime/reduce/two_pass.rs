//! The one position of an extreme along a long axis, at the speed of `min` or `max`.
//!
//! Carrying positions through a loop costs several times as much as the keys alone. So a first pass finds the best key of
//! each stretch, and the search with positions then runs on the first of the best stretches. The last stretch ends with the
//! axis, and so may overlap the one before it. That does no harm, since it wins only with a key that no earlier one has.

#![expect(unsafe_code, reason = "passes on its caller's promise about memory")]

use bytemuck::Pod;

use super::passes::{Fold, Passes, with_partials};
use crate::array::{Arena, Encoding};
use crate::error::Result;
use crate::expr::DType;
use crate::graph::{ArgReduction, KeyFold};
use crate::runtime::nest::{Axis, Bases, Nest, Operand};
use crate::runtime::tree::Tree;
use crate::runtime::{Control, Event};

/// With fewer stretches, searching one again would cost more than the first pass saves.
const FEWEST_STRETCHES: usize = 8;
/// A search among bools may stop after each pass over keys, and each pass goes so many times as far as the last.
const GROWTH: usize = 4;

pub(in crate::runtime) struct TwoPassSearch {
    /// The passes over the keys alone, each with how many stretches are done after it. The last stretch has its own.
    key_passes: Vec<(Passes, usize)>,
    /// The key of bools that no later one can beat.
    decisive: Option<bool>,
    /// The search of the first stretch.
    position_pass: Passes,
    /// Each argument's base, and its stride along the axis.
    moves: Vec<(usize, isize)>,
    length: usize,
    stretch: usize,
    /// The room for each stretch's best key.
    keys: Arena,
    dtype: DType,
    search: ArgReduction,
}

impl TwoPassSearch {
    /// `None` unless the fold is such a search. Its operands must each have one of so many `bases` to themselves.
    pub fn new(fold: &Fold, bases: usize, tree: &Tree) -> Option<Self> {
        let KeyFold { body, arguments, positions, search } = fold.loops.body.key_fold()?;
        let mut nest = fold.nest.clone();
        let mut folded = fold.nest.axes.iter().zip(&fold.folded);
        if !folded.all(|(axis, &is_folded)| is_folded || axis.length == 1) {
            return None;
        }
        // Only if the positions rise by one along a single axis is the first stretch the first in C order.
        nest.simplify();
        let [axis] = &nest.axes[..] else { return None };
        // This weighs the work at the end of each stretch against the search of one.
        let stretch = (8 * axis.length.isqrt().max(128)).next_power_of_two().min(tree.longest_stretch);
        if axis.strides[positions] != 1 || axis.length < FEWEST_STRETCHES * stretch {
            return None;
        }

        let loops = fold.loops.helper(body);
        let whole = axis.length / stretch;
        let dtype = loops.results[0];
        let mut keys = Arena::default();
        let size = dtype.size() as isize;
        keys.reserve((whole + 1) * dtype.size());
        let key_pass = |first: usize, count: usize, first_key: usize| {
            let moved = |&index: &usize| Operand {
                offset: nest.operands[index].offset + first as isize * axis.strides[index],
                ..nest.operands[index]
            };
            let result =
                Operand { base: bases, offset: first_key as isize * size, size: size as u8, encoding: Encoding::Plain };
            let along = |length, steps: usize, in_keys| {
                let strides = arguments.iter().map(|&index| axis.strides[index] * steps as isize);
                Axis { length, strides: strides.chain([in_keys]).collect() }
            };
            let operands = arguments.iter().map(moved).chain([result]).collect();
            let nest = Nest {
                operands,
                arguments: arguments.len(),
                axes: vec![along(count, stretch, size), along(stretch, 1, 0)],
            };
            let folded = [false, true].into_iter().collect();
            Passes::new(Fold { loops: loops.clone(), nest, folded, is_merging: false }, bases + 1, tree)
        };
        let decisive = loops.decisive.filter(|_| !fold.loops.body.has_alarms());
        let (mut key_passes, mut done) = (Vec::new(), 0);
        while done < whole {
            let end = if decisive.is_some() { whole.min(GROWTH * done + 1) } else { whole };
            key_passes.push((key_pass(done * stretch, end - done, done)?, end));
            done = end;
        }
        key_passes.push((key_pass(axis.length - stretch, 1, whole)?, whole + 1));

        let moves = (0..nest.arguments).map(|index| (nest.operands[index].base, axis.strides[index])).collect();
        let one_stretch = Nest { axes: vec![Axis { length: stretch, ..axis.clone() }], ..nest.clone() };
        let of_one_stretch = Fold { nest: one_stretch, folded: [true].into_iter().collect(), ..fold.clone() };
        Some(Self {
            key_passes,
            decisive,
            position_pass: Passes::new(of_one_stretch, bases, tree)?,
            moves,
            length: axis.length,
            stretch,
            keys,
            dtype,
            search,
        })
    }

    /// # Safety
    ///
    /// As for [`Passes::run`] on the whole fold.
    pub unsafe fn run(&self, bases: &mut Bases<'_>, control: &Control<'_>) -> Result<()> {
        control.knobs.note(Event::TwoPassSearch);
        let uncounted = control.uncounted();
        let best = with_partials(self.keys, bases, |bases| {
            let mut keys: &[u8] = &[];
            for (passes, done) in &self.key_passes {
                let control = if *done > self.length / self.stretch { &uncounted } else { control };
                // SAFETY: the stretches lie within the axis, and the passes so far have written so many keys.
                keys = unsafe {
                    _ = passes.run(bases, control)?;
                    std::slice::from_raw_parts(bases.arrays[bases.arrays.len() - 1].pointer(), done * self.dtype.size())
                };
                if self.decisive.is_some_and(|decisive| keys.contains(&decisive.into())) {
                    break;
                }
            }
            Ok(self.first_best(keys))
        })?;
        let first = (best * self.stretch).min(self.length - self.stretch);
        let mut moved = bases.clone();
        for &(base, stride) in &self.moves {
            moved.arrays[base] = moved.arrays[base].offset(first as isize * stride);
        }
        // SAFETY: the stretch lies within the axis, and the results are the caller's.
        unsafe { self.position_pass.run(&mut moved, &uncounted).map(drop) }
    }

    fn first_best(&self, keys: &[u8]) -> usize {
        let find = match self.dtype {
            DType::I8 => first_best::<i8>,
            DType::I16 => first_best::<i16>,
            DType::I32 => first_best::<i32>,
            DType::I64 => first_best::<i64>,
            DType::Bool | DType::U8 => first_best::<u8>,
            DType::U16 => first_best::<u16>,
            DType::U32 => first_best::<u32>,
            DType::F32 => first_best::<f32>,
            DType::F64 => first_best::<f64>,
            other => unreachable!("no key is {other}"),
        };
        find(keys, self.search)
    }
}

fn first_best<T: Pod + PartialOrd>(keys: &[u8], search: ArgReduction) -> usize {
    let is_nan = |key: T| key.partial_cmp(&key).is_none();
    let beats = |key: T, held: T| match (is_nan(key), is_nan(held)) {
        (false, false) if search.wants_least() => key < held,
        (false, false) => key > held,
        (key_is_nan, held_is_nan) => key_is_nan != held_is_nan && key_is_nan != search.skips_nans(),
    };
    let keys = keys.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned::<T>).enumerate();
    keys.reduce(|held, next| if beats(next.1, held.1) { next } else { held }).map_or(0, |(index, _)| index)
}
