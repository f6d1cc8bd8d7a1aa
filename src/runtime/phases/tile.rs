//! Takes a group of lines through a body's phases, one tile after another.

#![expect(unsafe_code, reason = "hands pointers to loops")]

use std::ops::Range;
use std::ptr::from_ref;

use smallvec::SmallVec;

use super::plane::Plane;
use super::van_herk::WindowLengths;
use super::window::Window;
use crate::array::{Arena, Buffer, Encoding};
use crate::error::{Result, error};
use crate::expr::DType;
use crate::graph::{Link, Task, TilePhase};
use crate::lower::Mode;
use crate::runtime::nest::PerOperand;
use crate::runtime::tiles::{Access, TileOperand, Tiling, run_in_order, run_tiles};
use crate::runtime::{Control, LoopSet};
use crate::tables::TableHead;

/// Tiles that pass through no buffer are taken so many at once.
const DIRECT_TILES: usize = 32;

/// The most lines and steps that a tile has.
#[derive(Clone, Copy)]
pub(in crate::runtime) struct TileShape {
    pub width: usize,
    pub steps: usize,
    /// The lines of each tile are a multiple of this, which makes whole strips and whole short blocks.
    pub whole_lines: usize,
    /// Whether each row of a tile must follow the last without a gap.
    pub is_flat: bool,
}

/// One tile of the outputs that scatter.
pub(in crate::runtime) struct Scattered<'a> {
    /// Two for each output. Each is plain, and its lines are contiguous, or with one line its steps.
    pub planes: &'a [Plane],
    pub steps: usize,
    pub lines: usize,
}

pub(in crate::runtime) type Sink<'a> = &'a mut dyn FnMut(&Scattered<'_>);

/// All that one thread needs beside the operands. Each offset is into its memory.
pub(in crate::runtime) struct Workspace {
    shape: TileShape,
    memory: Buffer,
    /// Room for a tile of each operand that a loop can't use where it lies, and for each of the phases' buffers.
    stand_ins: PerOperand<usize>,
    buffers: PerOperand<usize>,
    /// Room for a tile of each plane that is scattered, in case that is a single element.
    spread: PerOperand<usize>,
    /// How many elements of that room the constants fill already.
    spread_constants: usize,
    /// Room for one row of each field of each scan.
    states: PerOperand<usize>,
    windows: Vec<Window>,
    /// The elements since it last looked whether to go on.
    unchecked: usize,
}

/// One tile, as its phases see it. Each plane is plain, and along a row it is uniform or contiguous.
struct Tile<'a> {
    /// Where it starts along the lines.
    first_step: usize,
    steps: usize,
    /// The lines in a row. Any past the real ones repeat the last of those.
    width: usize,
    tables: &'a [TableHead],
    control: &'a Control<'a>,
}

impl Workspace {
    pub fn new(loops: &LoopSet, shape: TileShape, lengths: &[WindowLengths], control: &Control<'_>) -> Result<Self> {
        let phases = loops.phases();
        let mut arena = Arena::default();
        let mut rows = |dtype: &DType, count: usize| arena.reserve(count * shape.width * dtype.size());
        let results = if phases.scattered.is_empty() { &loops.results[..] } else { &[] };
        let spread = phases.scattered.as_flattened().iter().map(|_| rows(&DType::C128, shape.steps)).collect();
        let stand_ins = loops.body.arguments.iter().chain(results).map(|dtype| rows(dtype, shape.steps)).collect();
        let buffers = phases.buffers.iter().map(|dtype| rows(dtype, shape.steps)).collect();
        let mut states = PerOperand::new();
        let mut windows = Vec::new();
        for phase in &phases.phases {
            match &phase.task {
                Task::Map(_) => {}
                Task::Scan { step, .. } => states.extend(step.results.iter().map(|dtype| rows(dtype, 1))),
                Task::Window(statistic) => {
                    windows.push(Window::new(*statistic, lengths[windows.len()], [shape.steps, shape.width], control)?);
                }
            }
        }
        let memory = arena.allocate().ok_or_else(|| error!(Memory, "there is no memory for a tile of a series"))?;
        Ok(Self { shape, memory, stand_ins, buffers, spread, spread_constants: 0, states, windows, unchecked: 0 })
    }

    /// Runs so many steps of so many lines, from their start.
    ///
    /// # Safety
    ///
    /// There must be a plane for each operand, which is valid for those elements. No other thread may touch the results,
    /// and each must lie apart from the other operands or exactly on an argument. The lines mustn't outnumber the shape's.
    pub unsafe fn run(
        &mut self,
        loops: &LoopSet,
        operands: &[Plane],
        tables: &[TableHead],
        [length, lines]: [usize; 2],
        sink: Sink<'_>,
        control: &Control<'_>,
    ) -> Result<()> {
        let width = lines.next_multiple_of(self.shape.whole_lines);
        let arguments = loops.body.arguments.len();
        let stand_in = |(index, (&operand, &offset)): (usize, (&Plane, &usize))| {
            let has_no_gap = operand.step_stride == width as isize * isize::from(operand.size);
            let is_contiguous = match width {
                1 => has_no_gap,
                _ => {
                    operand.line_stride == operand.size.into() && width == lines && (has_no_gap || !self.shape.is_flat)
                }
            };
            let is_uniform = index < arguments && operand.step_stride == 0 && (width == 1 || operand.line_stride == 0);
            let is_usable = operand.encoding == Encoding::Plain && (is_contiguous || is_uniform);
            (!is_usable).then(|| Plane::dense(self.at(offset), operand.size.into(), width))
        };
        let stand_ins: PerOperand<_> = operands.iter().zip(&self.stand_ins).enumerate().map(stand_in).collect();
        let should_stop = || control.must_stop();
        let alone = control.for_a_part(Some(1), &should_stop);
        self.windows.iter_mut().for_each(Window::start);
        let is_whole = |&link: &Link| !self.plane(loops, operands, link, width).is_single();
        let is_direct = stand_ins.iter().all(Option::is_none)
            && loops.phases().take_any_tile()
            && loops.phases().scattered.as_flattened().iter().all(is_whole);
        let most_steps = self.shape.steps * if is_direct { DIRECT_TILES } else { 1 };

        for first_step in (0..length).step_by(most_steps) {
            let steps = most_steps.min(length - first_step);
            let own = operands.iter().map(|operand| operand.after(first_step, 0));
            let planes: PerOperand<_> =
                own.clone().zip(&stand_ins).map(|(own, stand_in)| stand_in.unwrap_or(own)).collect();
            let buffered =
                own.zip(&stand_ins).enumerate().filter_map(|(index, (own, stand_in))| Some((index, own, (*stand_in)?)));
            for (_, own, stand_in) in buffered.clone().filter(|&(index, ..)| index < arguments) {
                // SAFETY: the tile is within the operand, and a stand-in has room for the shape's steps of this width.
                unsafe {
                    own.copy_to(stand_in, [steps, lines]);
                    if lines < width {
                        Plane { line_stride: 0, ..stand_in.after(0, lines - 1) }
                            .copy_to(stand_in.after(0, lines), [steps, width - lines]);
                    }
                }
            }
            // SAFETY: each plane is a stand-in, or has all the lines of the width, or is a single element.
            unsafe {
                self.run_phases(loops, &planes, &Tile { first_step, steps, width, tables, control: &alone }, sink)?
            };
            for (_, own, stand_in) in buffered.filter(|&(index, ..)| index >= arguments) {
                // SAFETY: as for the arguments.
                unsafe { stand_in.copy_to(own, [steps, lines]) };
            }
            control.pass_over(steps * lines, &mut self.unchecked)?;
        }
        Ok(())
    }

    fn at(&self, offset: usize) -> *mut u8 {
        self.memory.pointer().wrapping_add(offset)
    }

    /// # Safety
    ///
    /// The operands must be valid for the tile, and all earlier tiles of its lines must have run.
    unsafe fn run_phases(
        &mut self,
        loops: &LoopSet,
        operands: &[Plane],
        tile: &Tile<'_>,
        sink: Sink<'_>,
    ) -> Result<()> {
        let phases = loops.phases();
        let (mut fields, mut windows) = (0, 0);
        for TilePhase { task, arguments, tables, results } in &phases.phases {
            let plane = |link: &Link| self.plane(loops, operands, *link, tile.width);
            let planes: PerOperand<_> = arguments.iter().chain(results).map(plane).collect();
            let tables: SmallVec<[_; 2]> = tables.iter().map(|&table| tile.tables[table]).collect();
            let tile = &Tile { tables: &tables, ..*tile };
            // SAFETY: each buffer has room for the tile, and an earlier phase has written those that this one reads. Only
            // the last phase writes an operand.
            unsafe {
                match task {
                    Task::Map(map) => tile.map(map, &planes)?,
                    Task::Scan { step, starts_with_first } => {
                        let row = |(&offset, dtype): (&usize, &DType)| {
                            Plane::dense(self.at(offset), dtype.size(), tile.width)
                        };
                        let state: PerOperand<_> = self.states[fields..].iter().zip(&step.results).map(row).collect();
                        fields += state.len();
                        tile.scan(step, *starts_with_first, &state, &planes)?;
                    }
                    Task::Window(_) => {
                        self.windows[windows].run(
                            planes[0],
                            planes[planes.len() - 1],
                            tile.first_step,
                            [tile.steps, tile.width],
                        );
                        windows += 1;
                    }
                }
            }
        }
        let whole = |(&link, &room): (&Link, &usize)| {
            let plane = self.plane(loops, operands, link, tile.width);
            if !plane.is_single() {
                return plane;
            }
            let spread = Plane::dense(self.at(room), plane.size.into(), tile.width);
            if !matches!(link, Link::Constant(_)) || tile.steps * tile.width > self.spread_constants {
                // SAFETY: the room holds a tile of the widest elements.
                unsafe { plane.copy_to(spread, [tile.steps, tile.width]) };
            }
            spread
        };
        let scattered: PerOperand<_> = phases.scattered.as_flattened().iter().zip(&self.spread).map(whole).collect();
        self.spread_constants = self.spread_constants.max(tile.steps * tile.width);
        sink(&Scattered { planes: &scattered, steps: tile.steps, lines: tile.width });
        Ok(())
    }

    fn plane(&self, loops: &LoopSet, operands: &[Plane], link: Link, width: usize) -> Plane {
        let phases = loops.phases();
        match link {
            Link::Operand(index) if width == 1 => Plane { line_stride: 0, ..operands[index] },
            Link::Operand(index) => operands[index],
            Link::Constant(index) => {
                let constant = &phases.constants[index];
                Plane::single(from_ref(constant.stored()).cast_mut().cast(), constant.dtype().size())
            }
            Link::Buffer(index) => Plane::dense(self.at(self.buffers[index]), phases.buffers[index].size(), width),
        }
    }
}

impl Tile<'_> {
    /// # Safety
    ///
    /// The planes must be the map's operands, and valid for the tile.
    unsafe fn map(&self, map: &LoopSet, planes: &[Plane]) -> Result<()> {
        let is_one_row =
            |plane: &Plane| plane.is_single() || plane.step_stride == self.width as isize * isize::from(plane.size);
        let is_flat = planes.iter().all(is_one_row);
        let operand = |plane: &Plane| match plane.is_single() {
            false if is_flat => Plane { line_stride: plane.size.into(), step_stride: 0, ..*plane }.in_rows(),
            _ => plane.in_rows(),
        };
        let operands: PerOperand<_> = planes.iter().map(operand).collect();
        let shape = if is_flat { [1, self.steps * self.width] } else { [self.steps, self.width] };
        let tiling = Tiling::rectangle(Mode::Map, &operands, map.body.arguments.len(), self.tables, shape);
        // SAFETY: the tiling reaches the elements of the tile, each once.
        unsafe { run_tiles(map, &tiling, self.control) }.map(drop)
    }

    /// The `planes` are the starts, the step's other arguments, and the results. The `state` has one row of each field.
    ///
    /// # Safety
    ///
    /// All must be valid for the tile. Unless that is the first, the state must be what the tile before it left.
    unsafe fn scan(&self, step: &LoopSet, starts_with_first: bool, state: &[Plane], planes: &[Plane]) -> Result<()> {
        let (starts, planes) = planes.split_at(state.len());
        let results = &planes[planes.len() - state.len()..];
        let copy_rows = |from: &[Plane], row: usize, to: &[Plane]| {
            // SAFETY: the row is within the tile, and the state lies apart from all else.
            from.iter().zip(to).for_each(|(from, &to)| unsafe { from.after(row, 0).copy_to(to, [1, self.width]) });
        };
        let run = |before: &[Plane], rows: Range<usize>| {
            let later = planes.iter().map(|plane| plane.after(rows.start, 0));
            let mut operands: PerOperand<TileOperand> =
                before.iter().copied().chain(later).map(Plane::in_rows).collect();
            let mode = if self.width == 1 { Mode::Recurrence } else { Mode::Map };
            operands.iter_mut().filter(|_| self.width == 1).for_each(|operand| operand.access = Access::Uniform);
            let tiling =
                Tiling::rectangle(mode, &operands, step.body.arguments.len(), self.tables, [rows.len(), self.width]);
            // SAFETY: the rows are within the tile, and each reads the state from the row before it.
            if rows.is_empty() { Ok(()) } else { unsafe { run_in_order(step, &tiling, self.control) } }
        };
        if self.first_step == 0 {
            copy_rows(starts, 0, state);
        }
        if self.first_step == 0 && starts_with_first {
            copy_rows(state, 0, results);
        } else {
            run(state, 0..1)?;
        }
        run(results, 1..self.steps)?;
        copy_rows(results, self.steps - 1, state);
        Ok(())
    }
}
