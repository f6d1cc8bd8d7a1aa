//! Runs a stage that goes along one axis in order. A *line* is all elements along that axis, and lines are independent.
//!
//! ```text
//!   one line alone               lines abreast
//!   ┌──────┬──────┬──────┐       ┌────────────┐     Each tile goes through all of the stage's phases, by way of
//!   │tile 0│tile 1│tile 2│       │   tile 0   │     buffers. A scan hands its state on to the next tile, and a
//!   └──────┴──────┴──────┘       ├────────────┤     window its last elements. Threads share the groups of lines.
//!                                │   tile 1   │
//!                                └────────────┘
//! ```
//!
//! Lines abreast are a vector's lanes, and a scan's step is then a map over one row after another. Alone, a scan has one
//! lane, and keeps its state in registers. Both take the same steps in the same order, and so give the same bits.

#![expect(unsafe_code, reason = "passes on its caller's promise about memory")]

use std::ops::ControlFlow::Continue;
use std::ptr::from_ref;
use std::sync::Arc;

use super::phases::{LANES, Lines, TileShape, WindowLengths, Workspace, cut_tile};
use crate::array::{Encoding, copy};
use crate::error::Result;
use crate::graph::{Link, Task, TilePhase};
use crate::runtime::nest::{Bases, Nest, SharedBases};
use crate::runtime::threads::{for_each_chunk, made_once, threads_for};
use crate::runtime::{Control, Event, LoopSet};

/// Fewer lines go one by one, and twice as many are worth turning their tiles for.
const FEW_LINES: usize = LANES / 2;
/// From this many steps on, a line's own fixed cost is slight.
const LONG_LINE: usize = 64;
/// The elements in the short block of a loop over bytes.
const BYTES_ABREAST: usize = 32;
/// The most bytes that the windows of lines abreast keep, unless the fewest lines need more.
const WINDOWS_ABREAST: usize = 192 << 10;

pub(in crate::runtime) struct Series {
    loops: Arc<LoopSet>,
    lines: Lines,
}

impl Series {
    /// A series along this axis of the nest, or along one of length 1. `None` if there is no element to visit.
    pub fn new(loops: Arc<LoopSet>, nest: Nest, axis: Option<usize>) -> Option<Self> {
        (nest.elements() > 0).then(|| Self { loops, lines: Lines::along(nest, axis) })
    }

    /// # Safety
    ///
    /// As for [`PreparedStage::run`](crate::runtime::PreparedStage::run).
    pub unsafe fn run(&self, bases: &Bases<'_>, control: &Control<'_>) -> Result<()> {
        let length = self.lines.along.length;
        let lines = self.lines.across.length;
        let stacked = self.lines.nest.elements();
        let elements = stacked * lines * length;
        let threads = threads_for(self.loops.picoseconds(elements, control.most_steps), control);
        // SAFETY: the nest isn't empty, so it reaches each operand's first element.
        let windows = unsafe { self.windows(bases) };
        let shape = self.tile_shape(&windows, threads.div_ceil(stacked), control);
        if shape.width > 1 {
            control.knobs.note(Event::LinesAbreast);
        }

        // The lines that don't make whole vectors are a group of their own, since they go through buffers.
        let whole = lines - lines % shape.whole_lines;
        let groups = whole.div_ceil(shape.width) + usize::from(whole < lines);
        let shared = &SharedBases(bases);
        let run_group = |workspace: &mut Option<Workspace>, number: usize, control: &Control<'_>| {
            let workspace = made_once(workspace, || Workspace::new(&self.loops, shape, &windows, control))?;
            let first = (number % groups * shape.width).min(whole);
            let count = if first == whole { lines - whole } else { shape.width.min(whole - first) };
            let bases = shared.get();
            let planes = self.lines.planes(bases, number / groups, [0, first]);
            // SAFETY: the groups partition the lines, and each number is handed out once.
            unsafe { workspace.run(&self.loops, &planes, bases.tables, [length, count], &mut |_| {}, control) }?;
            Ok(Continue(0))
        };
        let bytes = elements.saturating_mul(self.loops.bytes_per_element);
        for_each_chunk(stacked * groups, bytes, threads, control, run_group).map(drop)
    }

    /// The lengths of each window among the phases.
    ///
    /// # Safety
    ///
    /// The first element of each argument must be valid to read.
    unsafe fn windows(&self, bases: &Bases<'_>) -> Vec<WindowLengths> {
        let phases = self.loops.phases();
        let integer = |link: Link| {
            let address = match link {
                Link::Operand(index) => self.lines.nest.operands[index].address(bases),
                Link::Constant(index) => from_ref(phases.constants[index].stored()).cast_mut().cast::<u8>().into(),
                Link::Buffer(_) => unreachable!("a window's lengths are plain integers"),
            };
            let mut value = 0_i64;
            // SAFETY: a plain integer is an `i64` in this machine's order.
            unsafe { copy(address, (&raw mut value).cast::<u8>().into(), &mut [], size_of::<i64>(), Encoding::Plain) };
            value
        };
        let windows = phases.phases.iter().filter(|phase| matches!(phase.task, Task::Window(_)));
        windows
            .map(|phase| {
                WindowLengths::new([1, 2, 3].map(|index| integer(phase.arguments[index])), self.lines.along.length)
            })
            .collect()
    }

    /// The lines are to make at least so many `groups`, if they are enough.
    fn tile_shape(&self, windows: &[WindowLengths], groups: usize, control: &Control<'_>) -> TileShape {
        let tuning = &control.knobs.tuning;
        let length = self.lines.along.length;
        let lines = self.lines.across.length;
        let longest_window = windows.iter().map(|window| window.length).max().unwrap_or(0);
        let lie_abreast = self.lines.lie_abreast();
        let fewest_lines = if lie_abreast || length < LONG_LINE { FEW_LINES } else { 2 * FEW_LINES };
        if lines < fewest_lines || !lie_abreast && longest_window > tuning.longest_cut_window {
            return TileShape {
                width: 1,
                steps: cut_tile(longest_window, tuning).min(length),
                whole_lines: 1,
                is_flat: false,
            };
        }
        let has_narrow_state = |phase: &TilePhase<Arc<LoopSet>>| match &phase.task {
            Task::Scan { step, .. } => step.results.iter().all(|dtype| dtype.size() < size_of::<f32>()),
            Task::Map(_) | Task::Window(_) => false,
        };
        let whole_lines = if self.loops.phases().phases.iter().any(has_narrow_state) { BYTES_ABREAST } else { LANES };
        let wanted = self.lines.best_width(tuning.series_tile, tuning.most_lines);
        let kept: usize = windows.iter().map(|window| window.length * 4 * size_of::<f64>()).sum();
        let width = wanted.min(WINDOWS_ABREAST / kept.max(1)).min(lines.div_ceil(groups));
        let width = width.max(1).next_multiple_of(whole_lines);
        TileShape { width, steps: (tuning.series_tile / width).max(LANES).min(length), whole_lines, is_flat: false }
    }
}
