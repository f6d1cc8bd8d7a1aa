//! A nest as one long run of elements, in the order of its axes, for a body that scatters them.

#![expect(unsafe_code, reason = "passes on its caller's promise about memory")]

use std::ops::Range;

use super::{Lines, Sink, TileShape, Workspace};
use crate::error::Result;
use crate::runtime::nest::{Bases, Nest};
use crate::runtime::{Control, LoopSet};

/// Its steps are rows, and its lines are the columns of those.
pub(in crate::runtime) struct Flat(Lines);

impl Flat {
    pub fn new(mut nest: Nest) -> Self {
        nest.merge();
        let (across, along) = (nest.pop(), nest.pop());
        Self(Lines { nest, along, across })
    }

    pub fn elements(&self) -> usize {
        self.0.nest.elements() * self.0.along.length * self.0.across.length
    }

    pub fn workspace(&self, loops: &LoopSet, control: &Control<'_>) -> Result<Workspace> {
        Workspace::new(loops, self.tile_shape(control), &[], control)
    }

    fn tile_shape(&self, control: &Control<'_>) -> TileShape {
        let tile = 2 * control.knobs.tuning.series_tile;
        let width = self.0.across.length.clamp(1, tile);
        TileShape { width, steps: self.0.along.length.clamp(1, tile / width), whole_lines: 1, is_flat: true }
    }

    /// Gives the `sink` some of the elements in order, a tile at a time. Each of its planes is without gaps.
    ///
    /// # Safety
    ///
    /// The bases must be the nest's, the elements among its own, and the workspace one that it has made for these loops.
    pub unsafe fn run(
        &self,
        (loops, workspace): (&LoopSet, &mut Workspace),
        bases: &Bases<'_>,
        Range { start: mut next, end }: Range<usize>,
        sink: Sink<'_>,
        control: &Control<'_>,
    ) -> Result<()> {
        let rows = self.0.along.length;
        let columns = self.0.across.length;
        let width = self.tile_shape(control).width;
        while next < end {
            let row = next / columns % rows;
            let column = next % columns;
            let mut planes = self.0.planes(bases, next / columns / rows, [row, column]);
            let in_row = (columns - column).min(end - next);
            let [steps, lines] = if in_row == columns && columns == width && rows > 1 {
                [(rows - row).min((end - next) / columns), columns]
            } else {
                // Part of one row is taken as several, each of which fills a tile.
                let lines = in_row.min(width);
                planes.iter_mut().for_each(|plane| plane.step_stride = lines as isize * plane.line_stride);
                [in_row / lines, lines]
            };
            // SAFETY: the rectangle is the next of the caller's elements, and no wider than the workspace.
            unsafe { workspace.run(loops, &planes, bases.tables, [steps, lines], sink, control) }?;
            next += steps * lines;
        }
        Ok(())
    }
}
