//! What can be asked of a program for some inputs, without a run.

use std::ffi::{CString, c_char};

use mapfuse::{Emit, OutputLayout, Prepared, Run};

use crate::arrays::{Arrays, MAPFUSE_MAX_RANK, MapfuseArray};
use crate::dtypes::{MapfuseDType, code_of};
use crate::errors::{MapfuseError, MapfuseStatus, Outcome, c_string};
use crate::pointers::{Growing, Structs, clear, hand_over, is_null, store};
use crate::program::MapfuseProgram;

/// What one result of a program is, for some inputs.
#[repr(C)]
pub struct MapfuseResult {
    /// `sizeof(MapfuseResult)`, which the caller sets.
    pub size: usize,
    /// The type of its elements.
    pub dtype: MapfuseDType,
    /// 1 if its output needs a `validity`, or else 0.
    pub may_be_missing: u32,
    /// How many axes it has.
    pub rank: usize,
    /// The length of each.
    pub shape: [usize; MAPFUSE_MAX_RANK],
}

// SAFETY: it has only integers.
unsafe impl Growing for MapfuseResult {
    const FIRST_SIZE: usize = size_of::<Self>();
}

/// The call for new outputs. It reads the inputs' elements only if a length comes from those.
///
/// # Safety
///
/// The inputs must be as `mapfuse_describe` says.
unsafe fn for_new_outputs(program: &MapfuseProgram, inputs: *const MapfuseArray, count: usize) -> Outcome<Prepared> {
    // SAFETY: the caller vouches for the arrays, and only those that are read as such go to a run.
    unsafe {
        let arrays = Arrays::new(inputs, count, std::ptr::null(), 0)?;
        let prepared = program.dispatcher.prepare(&arrays.inputs(false)?, &[])?;
        if !prepared.needs_measuring() {
            return Ok(prepared);
        }
        program.with_threads(Run::default(), |run| program.measured(&arrays.inputs(true)?, &[], run))
    }
}

/// Stores how many results the program has in `count`, and describes the first `capacity` of them for these inputs. A call
/// that is past the limits of the options is refused.
///
/// Only a weak input needs its `data`, unless a length comes from the values, as that of `x[x > 0]` does. It then reads the
/// inputs to measure that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mapfuse_describe(
    program: Option<&MapfuseProgram>,
    inputs: *const MapfuseArray,
    input_count: usize,
    results: *mut MapfuseResult,
    capacity: usize,
    count: *mut usize,
    error: *mut *mut MapfuseError,
) -> MapfuseStatus {
    // SAFETY: each pointer is null, or what the header says.
    unsafe {
        MapfuseProgram::guarded(program, error, |program| {
            let results = Structs::new(results, capacity, "results")?;
            let prepared = for_new_outputs(program, inputs, input_count)?;
            program.check_limits(&prepared)?;
            store(count, prepared.outputs().len(), "count")?;
            for (index, OutputLayout { dtype, shape, may_be_missing, .. }) in (0..capacity).zip(prepared.outputs()) {
                let result = MapfuseResult {
                    size: results.size,
                    dtype: code_of(dtype),
                    may_be_missing: may_be_missing.into(),
                    rank: shape.len(),
                    shape: std::array::from_fn(|axis| shape.get(axis).copied().unwrap_or(0)),
                };
                store(results.place(index).cast_mut(), result, "results")?;
            }
            Ok(())
        })
    }
}

/// Stores how many neighbours a tile needs, at lower indexes in `before` and at higher ones in `after`. Each needs room for
/// a number for each of the options' `tiled_axes`. Inputs are as for `mapfuse_describe`, and their lengths don't matter.
///
/// To get the results from `start` to `end`, give the inputs from `start - before` to `end + after`, but no further than
/// they go. The tile's results then begin at the same index as its inputs do. Drop those outside `start` to `end`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mapfuse_halo(
    program: Option<&MapfuseProgram>,
    inputs: *const MapfuseArray,
    input_count: usize,
    before: *mut usize,
    after: *mut usize,
    error: *mut *mut MapfuseError,
) -> MapfuseStatus {
    // SAFETY: each pointer is null, or what the header says. There is a halo for each tiled axis, which all differ.
    unsafe {
        MapfuseProgram::guarded(program, error, |program| {
            if before.is_null() || after.is_null() {
                return Err(is_null(if before.is_null() { "before" } else { "after" }));
            }
            for (index, halo) in for_new_outputs(program, inputs, input_count)?.halo().iter().enumerate() {
                before.add(index).write(halo.before);
                after.add(index).write(halo.after);
            }
            Ok(())
        })
    }
}

/// Stores a report on what the compiler does with the program for these inputs. The caller frees it with
/// `mapfuse_text_free`. It is for people, and its wording may change. Inputs are as for `mapfuse_describe`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mapfuse_explain(
    program: Option<&MapfuseProgram>,
    inputs: *const MapfuseArray,
    input_count: usize,
    report: *mut *mut c_char,
    error: *mut *mut MapfuseError,
) -> MapfuseStatus {
    // SAFETY: each pointer is null, or what the header says. No run gets the inputs.
    unsafe {
        clear(report);
        MapfuseProgram::guarded(program, error, |program| {
            let arrays = Arrays::new(inputs, input_count, std::ptr::null(), 0)?;
            let explanation = program.dispatcher.prepare(&arrays.inputs(false)?, &[])?.explain()?;
            let text = c_string(&explanation.emit(Emit::Report)?);
            hand_over(report, "report", || text.into_raw())
        })
    }
}

/// Frees a report, which must be unchanged. NULL is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mapfuse_text_free(text: *mut c_char) {
    if !text.is_null() {
        // SAFETY: `mapfuse_explain` made it with `into_raw`.
        drop(unsafe { CString::from_raw(text) });
    }
}
