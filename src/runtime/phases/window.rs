//! One moving window on a group of lines, from tile to tile.

#![expect(unsafe_code, reason = "copies through raw pointers")]

use super::aligned::Floats;
use super::plane::Plane;
use super::van_herk::{LANES, Strip, WindowLengths, strip};
use crate::error::Result;
use crate::graph::Statistic;
use crate::runtime::tuning::Tuning;
use crate::runtime::{Control, Event};

const SIZE: usize = size_of::<f64>();

pub(super) enum Window {
    /// Each strip has some of the lines, or else the only one.
    Strips(Vec<Box<dyn Strip>>),
    Cut(CutLine),
}

/// A single line, of which each tile is cut into stretches of whole blocks. Those then go side by side, like lines. Each
/// starts with the block before it, which gives no results.
pub(super) struct CutLine {
    strip: Box<dyn Strip>,
    block: usize,
    /// The block before the one that the tile starts in, and room for all values from there on.
    line: Floats,
    /// The stretches side by side.
    rows: Floats,
    results: Floats,
}

/// The steps in a tile of one line, whose longest window has this length.
pub(in crate::runtime) fn cut_tile(window: usize, tuning: &Tuning) -> usize {
    if window == 0 || window > tuning.longest_cut_window {
        return tuning.series_tile;
    }
    let blocks_in_a_stretch = (tuning.series_tile / (LANES * window)).max(if window < 1024 { 4 } else { 2 });
    LANES * window * blocks_in_a_stretch
}

impl Window {
    /// For tiles of at most so many steps and lines.
    pub fn new(
        statistic: Statistic,
        lengths: WindowLengths,
        [steps, width]: [usize; 2],
        control: &Control<'_>,
    ) -> Result<Self> {
        let block = lengths.length;
        if width > 1 {
            return (0..width / LANES)
                .map(|_| strip::<LANES>(statistic, lengths))
                .collect::<Result<_>>()
                .map(Self::Strips);
        }
        if steps < LANES / 2 * block {
            return Ok(Self::Strips(vec![strip::<1>(statistic, lengths)?]));
        }
        control.knobs.note(Event::LineCut);
        let stretch = (steps.div_ceil(block) + 1).div_ceil(LANES) * block;
        Ok(Self::Cut(CutLine {
            strip: strip::<LANES>(statistic, lengths)?,
            block,
            line: Floats::zeros(block + LANES * stretch)?,
            rows: Floats::zeros(LANES * (block + stretch))?,
            results: Floats::zeros(LANES * stretch)?,
        }))
    }

    /// Goes to the start of the next group of lines.
    pub fn start(&mut self) {
        match self {
            Self::Strips(strips) => strips.iter_mut().for_each(|strip| strip.start()),
            Self::Cut(cut) => cut.line[..cut.block].fill(f64::NAN),
        }
    }

    /// Takes the next tile, which starts at `first_step`.
    ///
    /// # Safety
    ///
    /// Both planes must be plain `f64`s, valid for so many steps and lines, and apart or the same. Several lines must be
    /// contiguous, and whole strips, unless the source is a single element.
    pub unsafe fn run(&mut self, mut source: Plane, target: Plane, first_step: usize, [steps, width]: [usize; 2]) {
        // SAFETY: all that is read and written is within the caller's tile.
        unsafe {
            if source.is_single() && source.address != target.address {
                source.copy_to(target, [steps, width]);
                source = target;
            }
            match self {
                Self::Strips(strips) => {
                    for (strip, line) in strips.iter_mut().zip((0..width).step_by(LANES)) {
                        strip.take(source.after(0, line), target.after(0, line), steps);
                    }
                }
                Self::Cut(cut) => cut.run(source, target, first_step, steps),
            }
        }
    }
}

impl CutLine {
    /// # Safety
    ///
    /// As for [`Window::run`], with one line.
    unsafe fn run(&mut self, source: Plane, target: Plane, first_step: usize, steps: usize) {
        let block = self.block;
        let skipped = first_step % self.block;
        let stretch = (skipped + steps).div_ceil(block).div_ceil(LANES) * block;
        let in_line = |values: &mut [f64]| Plane::dense(values.as_mut_ptr().cast(), SIZE, 1);
        let in_rows = |rows: &mut [[f64; LANES]]| Plane::dense(rows.as_mut_ptr().cast(), SIZE, LANES);
        let in_stretches = |line: Plane| Plane { line_stride: (stretch * SIZE) as isize, ..line };
        // A tile that isn't whole stretches goes by way of `line`, in and out.
        let is_whole = steps == LANES * stretch;
        let rows = &mut self.rows.rows()[..block + stretch];
        let line = &mut self.line[..block + LANES * stretch];
        // SAFETY: the slices above have room for the stretches, and the tile is the caller's. Values past its end are
        // stale, and reach only results that are dropped.
        unsafe {
            if !is_whole {
                source.copy_to(in_line(&mut line[block + skipped..]), [steps, 1]);
            }
            let values = if is_whole { source } else { in_line(&mut line[block..]) };
            in_stretches(values).copy_to(in_rows(&mut rows[block..]), [stretch, LANES]);
        }
        // Each stretch starts with the last block of the one before it.
        rows.as_flattened_mut().copy_within(stretch * LANES..(block + stretch) * LANES - 1, 1);
        (0..block).for_each(|place| rows[place][0] = line[place]);
        if is_whole {
            (0..block).for_each(|place| line[place] = rows[stretch + place][LANES - 1]);
        } else {
            let end = block + skipped + steps;
            line.copy_within(end - end % block - block..end, 0);
        }

        self.strip.take_blocks(rows.as_flattened_mut());
        let results = if is_whole { target } else { in_line(&mut self.results[..LANES * stretch]) };
        // SAFETY: as above.
        unsafe {
            in_rows(rows).copy_to(in_stretches(results), [stretch, LANES]);
            if !is_whole {
                results.after(skipped, 0).copy_to(target, [steps, 1]);
            }
        }
    }
}
