//! Runs a program on columns in chunks, for Rust's Arrow and for Python's libraries alike.
//!
//! The columns are cut wherever any of them is, and a map runs on one piece after another. For any other program each
//! column's chunks are joined first, which copies them. So a table is built once.

use std::ops::Range;

use smallvec::SmallVec;

use super::outer_map::is_map_of_its_inputs;
use super::results::{ArrowResult, Host, Room};
use crate::array::ChunkedArray;
use crate::call::{Input, InputValue};
use crate::error::{Result, error};
use crate::expr::DType;
use crate::graph::{Annotation, Clock};
use crate::kernel::{Dispatcher, Prepared};

/// Pieces with fewer rows than this, on average, take less time to copy than to call one by one.
const SHORT_PIECE: usize = 8192;

/// What a variable stands for.
#[derive(Debug)]
pub enum Operand<'a> {
    /// A column in chunks.
    Column(Column<'a>),
    /// A named array or number.
    Whole(Input<'a>),
}

/// A column with its variable's name.
#[derive(Debug)]
pub struct Column<'a> {
    /// The variable.
    pub name: &'a str,
    /// The rows.
    pub array: ChunkedArray<'a>,
    /// What its type and its container say of it.
    pub annotation: Annotation,
    /// Whether its one row stands for a value without axes.
    pub is_scalar: bool,
}

impl Operand<'_> {
    /// Makes it one piece.
    ///
    /// # Errors
    ///
    /// Fails if memory runs out.
    pub fn join(&mut self) -> Result<()> {
        if let Self::Column(column) = self { column.array.join() } else { Ok(()) }
    }

    /// Some rows that no cut parts, or with `None` all of an operand that is one piece.
    ///
    /// # Errors
    ///
    /// Fails if a buffer is too short for its rows.
    pub fn input(&self, rows: Option<Range<usize>>) -> Result<Input<'_>> {
        let column = match (self, rows.clone()) {
            (Self::Whole(input), Some(rows))
                if let Some(view) = input.view().filter(|view| view.shape().len() == 1) =>
            {
                let mut part = input.clone();
                part.value = InputValue::View(view.clone().rows(rows));
                return Ok(part);
            }
            (Self::Whole(input), _) => return Ok(input.clone()),
            (Self::Column(column), _) => column,
        };
        let view = match column.is_scalar {
            true => column.array.view(0..1)?.reshape(&[])?,
            false => column.array.view(rows.unwrap_or(0..column.array.len()))?,
        };
        Ok(Input::from(view).named(column.name).annotated(&column.annotation))
    }

    fn shape(&self) -> SmallVec<[usize; 2]> {
        match self {
            Self::Whole(input) => input.shape().into(),
            Self::Column(column) => (!column.is_scalar).then_some(column.array.len()).into_iter().collect(),
        }
    }
}

/// A call on columns, whose results go into Arrow's buffers.
#[derive(Debug)]
pub struct ChunkedCall {
    /// Each call with its rows, or else one call for everything.
    pieces: Vec<(Prepared, Option<Range<usize>>)>,
}

impl ChunkedCall {
    /// Prepares every piece. The dispatcher must follow conventions that are for Arrow.
    ///
    /// # Errors
    ///
    /// As for [`Dispatcher::prepare`], and if the host fails to measure a length.
    pub fn new<H: Host>(dispatcher: &Dispatcher, operands: &mut [Operand<'_>], host: &mut H) -> Result<Self, H::Error> {
        assert!(dispatcher.conventions().is_for_arrow(), "the results aren't for Arrow");
        // Days are cast to the 32 bits that Arrow holds them in.
        let dispatcher = dispatcher.clone().casting_outputs().into_new_outputs();
        let prepare = |operands: &[Operand<'_>], rows: Option<Range<usize>>| -> Result<_> {
            Ok((dispatcher.prepare(&inputs(operands, &rows)?, &[])?, rows))
        };
        let rows = pieces(&dispatcher, operands).into_iter();
        let pieces = rows.map(|rows| prepare(operands, Some(rows))).collect::<Result<Vec<_>>>()?;
        if pieces.first().is_some_and(|(first, _)| first.outputs().all(|output| output.shape.len() == 1)) {
            return Ok(Self { pieces });
        }
        operands.iter_mut().try_for_each(Operand::join)?;
        let (whole, _) = prepare(operands, None)?;
        Ok(Self { pieces: vec![(host.measured(whole, &inputs(operands, &None)?)?, None)] })
    }

    /// The call on its first rows, which are all rows unless it is a map.
    pub fn first(&self) -> &Prepared {
        &self.pieces[0].0
    }

    /// # Errors
    ///
    /// Fails if a result has several axes, or a dtype that Arrow lacks.
    pub fn check_results(&self) -> Result<()> {
        for (number, layout) in (1..).zip(self.pieces[0].0.outputs()) {
            if layout.dtype.is_complex() || layout.dtype == DType::BF16 {
                return Err(error!(Type, "output {number} is {}, which Arrow lacks", layout.dtype)
                    .with_help("cast the result in the program"));
            }
            if layout.shape.len() > 1 {
                return Err(error!(Shape, "output {number} has {} axes, and a column has one", layout.shape.len()));
            }
        }
        Ok(())
    }

    /// Runs it on the operands that it was prepared for.
    ///
    /// # Errors
    ///
    /// As for [`check_results`](Self::check_results), and if the host fails.
    pub fn run<H: Host>(
        &self,
        operands: &[Operand<'_>],
        host: &mut H,
    ) -> Result<Vec<ArrowResult<H::Buffer>>, H::Error> {
        self.check_results()?;
        let (last, last_rows) = &self.pieces[self.pieces.len() - 1];
        let mut rooms = Vec::new();
        for (index, (layout, description)) in last.outputs().zip(self.first().descriptions()).enumerate() {
            let length = last_rows.as_ref().map(|rows| rows.end).or(layout.shape.first().copied());
            let has_flags =
                |(piece, _): &(Prepared, _)| piece.outputs().nth(index).is_some_and(|own| own.may_be_missing);
            let mut room = Room::new(host, layout.dtype, length, self.pieces.iter().any(has_flags))?;
            if let Some(input) = description.zone
                && let Clock::Zoned(name) = &last.annotation(input).clock
            {
                room.result.zone = Some(name.clone());
            }
            rooms.push(room);
        }
        for (piece, rows) in &self.pieces {
            let mut outputs = SmallVec::<[_; 2]>::new();
            for room in &mut rooms {
                outputs.push(room.view(rows.clone().unwrap_or(0..room.result.length.unwrap_or(1)))?);
            }
            host.run(piece, &inputs(operands, rows)?, &mut outputs)?;
        }
        Ok(rooms.into_iter().map(|room| room.result).collect())
    }
}

fn inputs<'a>(operands: &'a [Operand<'_>], rows: &Option<Range<usize>>) -> Result<Vec<Input<'a>>> {
    operands.iter().map(|operand| operand.input(rows.clone())).collect()
}

/// The rows of each piece. There are none unless the program is to run on several.
fn pieces(dispatcher: &Dispatcher, operands: &[Operand<'_>]) -> Vec<Range<usize>> {
    let columns = || {
        operands.iter().filter_map(|operand| if let Operand::Column(own) = operand { Some(&own.array) } else { None })
    };
    let Some(length) = columns().find(|array| array.cuts().next().is_some()).map(ChunkedArray::len) else {
        return Vec::new();
    };
    let has_same_rows = |operand: &Operand<'_>| [&[][..], &[length]].contains(&&operand.shape()[..]);
    let has_long_chunks = |array: &ChunkedArray<'_>| array.cuts().count() <= length / SHORT_PIECE;
    if !operands.iter().all(has_same_rows)
        || !columns().all(has_long_chunks)
        || !is_map_of_its_inputs(&dispatcher.expr().hashed().program)
    {
        return Vec::new();
    }
    let mut cuts: Vec<_> = columns().flat_map(ChunkedArray::cuts).chain([0, length]).collect();
    cuts.sort_unstable();
    cuts.dedup();
    cuts.windows(2).map(|ends| ends[0]..ends[1]).collect()
}
