//! Cuts a series' lines into groups, which threads share, and chooses the shape of their tiles.

#![expect(unsafe_code, reason = "passes on its caller's promise about memory")]

use std::ops::ControlFlow::Continue;
use std::ptr::from_ref;
use std::sync::Arc;

use super::plane::Plane;
use super::tile::{TileShape, Workspace};
use super::van_herk::{LANES, WindowLengths};
use super::window::cut_tile;
use crate::array::{Encoding, copy};
use crate::error::Result;
use crate::graph::{Link, Task, TilePhase};
use crate::runtime::nest::{Axis, Bases, Nest, Operand, PerOperand, SharedBases};
use crate::runtime::threads::{for_each_chunk, threads_for};
use crate::runtime::{Control, Event, LoopSet};

/// Fewer lines go one by one, and twice as many are worth turning their tiles for.
const FEW_LINES: usize = LANES / 2;
/// From this many steps on, a line's own fixed cost is slight.
const LONG_LINE: usize = 64;
/// The lines of a tile that is turned, unless they are short. So many hide a step's latency.
const TURNED_LINES: usize = 16;
/// The elements in the short block of a loop over bytes.
const BYTES_ABREAST: usize = 32;
/// The most bytes that the windows of lines abreast keep, unless the fewest lines need more.
const WINDOWS_ABREAST: usize = 192 << 10;

pub(in crate::runtime) struct Series {
    loops: Arc<LoopSet>,
    /// The operands, and the axes outside these two.
    nest: Nest,
    along: Axis,
    across: Axis,
}

impl Series {
    /// It goes along this axis of the nest, or along one of length 1. `None` if there is no element to visit.
    pub fn new(loops: Arc<LoopSet>, mut nest: Nest, axis: Option<usize>) -> Option<Self> {
        if nest.axes.iter().any(|axis| axis.length == 0) {
            return None;
        }
        let along = match axis {
            Some(axis) => nest.axes.remove(axis),
            None => nest.single_axis(),
        };
        nest.simplify();
        let many = nest.axes.iter().rposition(|axis| axis.length >= TURNED_LINES);
        let across = match many {
            Some(axis) => nest.axes.remove(axis),
            None => nest.pop(),
        };
        Some(Self { loops, nest, along, across })
    }

    /// # Safety
    ///
    /// As for [`PreparedStage::run`](crate::runtime::PreparedStage::run).
    pub unsafe fn run(&self, bases: &Bases<'_>, control: &Control<'_>) -> Result<()> {
        let (length, lines) = (self.along.length, self.across.length);
        let stacked: usize = self.nest.axes.iter().map(|axis| axis.length).product();
        let elements = stacked * lines * length;
        let threads = threads_for(elements.saturating_mul(self.loops.picoseconds_per_element), control);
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
            let workspace = match workspace {
                Some(workspace) => workspace,
                None => workspace.insert(Workspace::new(&self.loops, shape, &windows, control)?),
            };
            let first = (number % groups * shape.width).min(whole);
            let count = if first == whole { lines - whole } else { shape.width.min(whole - first) };
            let SharedBases(bases) = SharedBases::clone(shared);
            let planes = self.planes(bases, number / groups, first);
            // SAFETY: the groups partition the lines, and each number is handed out once.
            unsafe { workspace.run(&self.loops, &planes, bases.tables, [length, count], control) }?;
            Ok(Continue(0))
        };
        let bytes = elements.saturating_mul(self.loops.bytes_per_element);
        for_each_chunk(stacked * groups, bytes, threads, control, run_group).map(drop)
    }

    /// Each operand, from a line on, in one of the planes that the outer axes stack.
    fn planes(&self, bases: &Bases<'_>, stacked: usize, first_line: usize) -> PerOperand<Plane> {
        let plane = |(index, operand): (usize, &Operand)| {
            let (mut address, mut left) = (operand.address(bases), stacked);
            for axis in self.nest.axes.iter().rev() {
                address = address.offset((left % axis.length) as isize * axis.strides[index]);
                left /= axis.length;
            }
            let (step_stride, line_stride) = (self.along.strides[index], self.across.strides[index]);
            Plane { address, step_stride, line_stride, size: operand.size, encoding: operand.encoding }
                .after(0, first_line)
        };
        self.nest.operands.iter().enumerate().map(plane).collect()
    }

    /// The lengths of each window among the phases.
    ///
    /// # Safety
    ///
    /// The first element of each argument must be valid to read.
    unsafe fn windows(&self, bases: &Bases<'_>) -> Vec<WindowLengths> {
        let phases = self.loops.phases();
        let integer = |link: Link| {
            let (address, mut value) = (
                match link {
                    Link::Operand(index) => self.nest.operands[index].address(bases),
                    Link::Constant(index) => from_ref(phases.constants[index].stored()).cast_mut().cast::<u8>().into(),
                    Link::Buffer(_) => unreachable!("a window's lengths are plain integers"),
                },
                0_i64,
            );
            // SAFETY: a plain integer is an `i64` in this machine's order.
            unsafe { copy(address, (&raw mut value).cast::<u8>().into(), &mut [], size_of::<i64>(), Encoding::Plain) };
            value
        };
        let windows = phases.phases.iter().filter(|phase| matches!(phase.task, Task::Window(_)));
        windows
            .map(|phase| WindowLengths::new([1, 2, 3].map(|index| integer(phase.arguments[index])), self.along.length))
            .collect()
    }

    /// The lines are to make at least so many `groups`, if they are enough.
    fn tile_shape(&self, windows: &[WindowLengths], groups: usize, control: &Control<'_>) -> TileShape {
        let (tuning, length, lines) = (&control.knobs.tuning, self.along.length, self.across.length);
        let longest_window = windows.iter().map(|window| window.length).max().unwrap_or(0);
        let distance = |axis: &Axis| axis.strides.iter().map(|stride| stride.unsigned_abs()).sum::<usize>();
        let lie_abreast = distance(&self.across) < distance(&self.along);
        let fewest_lines = if lie_abreast || length < LONG_LINE { FEW_LINES } else { 2 * FEW_LINES };
        if lines < fewest_lines || !lie_abreast && longest_window > tuning.longest_cut_window {
            return TileShape { width: 1, steps: cut_tile(longest_window, tuning).min(length), whole_lines: 1 };
        }
        let has_narrow_state = |phase: &TilePhase<Arc<LoopSet>>| match &phase.task {
            Task::Scan { step, .. } => step.results.iter().all(|dtype| dtype.size() < size_of::<f32>()),
            Task::Map(_) | Task::Window(_) => false,
        };
        let whole_lines = if self.loops.phases().phases.iter().any(has_narrow_state) { BYTES_ABREAST } else { LANES };
        let wanted = if lie_abreast { tuning.most_lines } else { TURNED_LINES.max(tuning.series_tile / length) };
        let kept: usize = windows.iter().map(|window| window.length * 4 * size_of::<f64>()).sum();
        let width = wanted.min(WINDOWS_ABREAST / kept.max(1)).min(lines.div_ceil(groups));
        let width = width.max(1).next_multiple_of(whole_lines);
        TileShape { width, steps: (tuning.series_tile / width).max(LANES).min(length), whole_lines }
    }
}
