//! A map that reads joins, cut wherever one of their pieces ends. In each *cell*, every operand is one strided array.
//!
//! ```text
//!   ┌─┬───────┬─┐      A stencil with periodic edges has nine cells. The one in the middle has nearly all elements,
//!   ├─┼───────┼─┤      and reads the array itself, at five offsets.
//!   │ │       │ │
//!   ├─┼───────┼─┤
//!   └─┴───────┴─┘
//! ```

use std::sync::Arc;

use super::memory::Piece;
use crate::array::Layout;
use crate::fusion::{Place, StageKind};
use crate::runtime::{LoopSet, StageNest};
use crate::shape::Dims;

pub(super) struct Cell {
    shape: Dims,
    /// For each operand, the array that it lies in, and how far the cell's first element is from that array's.
    origins: Vec<(Place, isize)>,
    layouts: Vec<Layout>,
}

impl Cell {
    /// The map over it, and the place of each of its bases. `order` is that of the domain's axes.
    pub fn into_nest(self, loops: &Arc<LoopSet>, order: &[usize]) -> (StageNest, Vec<Place>) {
        let nest = StageNest::new(loops, StageKind::Map, &self.layouts, &self.shape, order);
        (
            nest.moved(self.origins.iter().map(|&(_, offset)| offset)),
            self.origins.iter().map(|&(place, _)| place).collect(),
        )
    }
}

/// The cells of a `domain`, in C order, for operands with these pieces. `None` if there would be over `most`.
pub(super) fn cells(domain: &[usize], operands: &[Vec<Piece>], most: usize) -> Option<Vec<Cell>> {
    // For each axis, counted back from the last, where its cells start and where the last one ends.
    let cuts = |(back, &length): (usize, &usize)| {
        let starts = operands.iter().flatten().map(|piece| piece.along(back).start);
        let mut cuts: Vec<_> = starts.chain([0, length]).collect();
        cuts.sort_unstable();
        cuts.dedup();
        cuts
    };
    let cuts: Vec<_> = domain.iter().rev().enumerate().map(cuts).collect();
    let count = cuts.iter().map(|cuts| cuts.len() - 1).fold(1, usize::saturating_mul);
    let cell = |mut number: usize| {
        let (mut corner, mut shape) = (Dims::new(), Dims::new());
        for cuts in &cuts {
            let own = &cuts[number % (cuts.len() - 1)..];
            number /= cuts.len() - 1;
            corner.push(own[0]);
            shape.insert(0, own[1] - own[0]);
        }
        let (origins, layouts) = operands.iter().map(|pieces| in_cell(pieces, &corner)).unzip();
        Cell { shape, origins, layouts }
    };
    (count <= most).then(|| (0..count).map(cell).collect())
}

/// Where an operand's element at the `corner` lies, whose places are counted back from the last axis.
fn in_cell(pieces: &[Piece], corner: &[usize]) -> ((Place, isize), Layout) {
    // An axis of length 1 is broadcast.
    let place = |piece: &Piece, back: usize| if piece.layout.length(back) == 1 { 0 } else { corner[back] };
    let holds = |piece: &&Piece| (0..corner.len()).all(|back| piece.along(back).contains(&place(piece, back)));
    let piece = pieces.iter().find(holds).unwrap_or_else(|| unreachable!("no piece has the element at {corner:?}"));
    let distances = (0..corner.len())
        .map(|back| (place(piece, back) - piece.along(back).start) as isize * piece.layout.stride(back));
    ((piece.origin, distances.fold(piece.offset, isize::wrapping_add)), piece.layout.clone())
}
