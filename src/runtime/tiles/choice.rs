//! Which of a body's loops a tiling gets.

#![expect(unsafe_code, reason = "reads a uniform argument")]

use super::cuts::lone_tile;
use super::tiling::{Access, TileOperand, Tiling};
use crate::array::{Encoding, copy};
use crate::codegen::STREAMING_ALIGNMENT;
use crate::error::Result;
use crate::expr::{DType, Scalar};
use crate::lower::{Exponents, Mode, Stores, Variant};
use crate::runtime::loop_set::{Loop, LoopSet};
use crate::runtime::{Control, Event, Knobs};
use crate::tables::TableSizes;

/// The loop that can run any piece.
///
/// # Safety
///
/// The first element of each argument must be valid to read.
#[inline]
pub(super) unsafe fn plain_loop<'a>(loops: &'a LoopSet, tiling: &Tiling<'_>, knobs: &Knobs) -> Result<&'a Loop> {
    let arguments = &tiling.operands[..tiling.arguments];
    let exponent = |&(dtype, index): &(DType, usize)| {
        let TileOperand { address, size, encoding, access, .. } = arguments[index];
        let is_single = access == Access::Uniform && tiling.strides_between_rows(index).all(|stride| stride == 0);
        is_single.then(|| {
            let mut bytes = [0_u8; 16];
            // SAFETY: the caller vouches for the element, and `copy` takes none that is larger than the bytes.
            unsafe { copy(address, bytes.as_mut_ptr().into(), &mut [], size.into(), encoding) };
            Scalar::from_bytes(loops.body.arguments[index], &bytes).cast(dtype).to_f64()
        })
    };
    let mut variant = tiling.variant;
    if !loops.exponents.is_empty() {
        variant.exponents = Exponents::new(loops.exponents.iter().map(exponent));
    }
    if !loops.lookups.is_empty() {
        variant.tables = TableSizes::of(tiling.tables, &loops.body.tables, &loops.lookups);
    }
    at_best_width(loops, variant, tiling, knobs)
}

#[inline]
fn at_best_width<'a>(loops: &'a LoopSet, variant: Variant, tiling: &Tiling<'_>, knobs: &Knobs) -> Result<&'a Loop> {
    let plain = loops.get(variant)?;
    // Short rows were cut to fit the usual loop's block, which is half as long.
    let fits_rows = tiling.steps == tiling.elements
        || variant.mode == Mode::AlongRows
        || tiling.steps.is_multiple_of(2 * plain.block());
    let cached = plain.code.facts.is_wider_if_cached
        && fits_rows
        && knobs.tuning.within_the_cache.contains(&tiling.elements.saturating_mul(loops.bytes_per_element));
    if cached { loops.get(Variant { cached, ..variant }) } else { Ok(plain) }
}

/// The loop, if the tiling is a single piece that needs no buffers, whatever its pointers and values are.
pub(super) fn only_call(loops: &LoopSet, tiling: &Tiling<'_>, knobs: &Knobs) -> Result<Option<Variant>> {
    let tuning = &knobs.tuning;
    let mode = tiling.variant.mode;
    let is_one_piece = tiling.is_direct
        && tiling.period == 1
        && tiling.outer.is_empty()
        && tiling.elements <= lone_tile(tiling, tuning)
        && loops.picoseconds(tiling.elements, usize::MAX) < 2 * tuning.worth_a_thread
        && (mode == Mode::AlongRows || tiling.steps < tuning.worth_aligning)
        && (mode != Mode::AcrossRows || tiling.rows <= tuning.band);
    if !is_one_piece || !loops.exponents.is_empty() || !tiling.tables.is_empty() {
        return Ok(None);
    }
    let entry = at_best_width(loops, tiling.variant, tiling, knobs)?;
    Ok(tiling.steps.is_multiple_of(entry.block()).then_some(entry.variant))
}

/// The loop for the middles of tiles, which start `head` steps into each row. It stores past the cache, or reads
/// ahead, if that is best.
pub(super) fn middle_loop<'a>(
    loops: &'a LoopSet,
    plain: &'a Loop,
    tiling: &Tiling<'_>,
    head: usize,
    control: &Control<'_>,
) -> Result<&'a Loop> {
    let is_aligned = |index: usize| {
        let TileOperand { address, size, row_stride, .. } = tiling.operands[index];
        let size = usize::from(size);
        let mut offsets = tiling.strides_between_rows(index).chain([row_stride]).map(isize::unsigned_abs);
        // A result narrower than the alignment in each block would lose it from one tile to the next.
        offsets.all(|offset| offset.is_multiple_of(STREAMING_ALIGNMENT))
            && (address.pointer().addr() + head * size).is_multiple_of(STREAMING_ALIGNMENT)
            && (plain.block() * size).is_multiple_of(STREAMING_ALIGNMENT)
    };
    let bytes = tiling.elements.saturating_mul(loops.bytes_per_element);
    // Packed bits don't keep the wider results from being streamed.
    let only_bits_are_buffered =
        tiling.operands.iter().all(|operand| operand.encoding == Encoding::Bits || !operand.needs_buffer());
    let stores = if tiling.is_direct { Stores::Streamed } else { Stores::StreamedUnlessBytes };
    let results = tiling.arguments..tiling.operands.len();
    let mut streamed = results.filter(|&index| stores.streams(tiling.operands[index].size.into())).peekable();
    // A slow loop gains nothing, and leaves parts of lines waiting so long that they are written in two pieces.
    let streams = loops.is_bound_by_memory
        && bytes.saturating_mul(control.placement.repeats) >= control.knobs.tuning.beyond_the_cache
        && tiling.variant.mode == Mode::Map
        && only_bits_are_buffered
        && !tiling.is_in_place()
        && streamed.peek().is_some()
        && streamed.all(is_aligned);
    if streams {
        control.knobs.note(Event::Streamed);
    }
    let reads_ahead =
        control.placement.reads_ahead.filter(|&index| !tiling.operands[usize::from(index)].needs_buffer());
    let stores = if streams { stores } else { Stores::Cached };
    loops.beside(plain, Variant { stores, reads_ahead, ..plain.variant })
}
