//! Runs a program.

use std::cell::Cell;

use mapfuse::{Run, Warning, Warnings};

use crate::arrays::{Arrays, MapfuseArray};
use crate::cancel::MapfuseCancel;
use crate::errors::{MapfuseError, MapfuseStatus, Outcome};
use crate::program::MapfuseProgram;

/// A warning: an integer was divided by zero, which gave 0.
pub const MAPFUSE_WARNING_DIVISION_BY_ZERO: u32 = 1;
/// A warning: NaN or NaT became an integer, which gave 0.
pub const MAPFUSE_WARNING_INVALID_VALUE: u32 = 2;

thread_local! {
    static LAST_WARNINGS: Cell<u32> = const { Cell::new(0) };
}

/// Runs the program, and returns when it is done. `cancel` may be NULL.
///
/// Each output must have a shape that its result broadcasts to, and unless the options have MAPFUSE_CAST_OUTPUTS, the
/// result's dtype. Outputs and their bitmaps may overlap inputs in any way, but may share no byte with each other. Nothing
/// else may write the arrays meanwhile, or read the outputs. A run that is refused has written nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mapfuse_run(
    program: Option<&MapfuseProgram>,
    inputs: *const MapfuseArray,
    input_count: usize,
    outputs: *const MapfuseArray,
    output_count: usize,
    cancel: Option<&MapfuseCancel>,
    error: *mut *mut MapfuseError,
) -> MapfuseStatus {
    // SAFETY: each pointer is null, or what the header says.
    unsafe {
        running(program, cancel, error, |program, run| {
            run_any_arrays(program, &Arrays::new(inputs, input_count, outputs, output_count)?, run)
        })
    }
}

/// The MAPFUSE_WARNING flags of this thread's last run, joined with `|`. They say that some result holds a 0 which is
/// made up. After a run that failed there are none.
#[unsafe(no_mangle)]
pub extern "C" fn mapfuse_warnings() -> u32 {
    LAST_WARNINGS.get()
}

/// Gives `work` a `Run` with the host's threads and its switch, and keeps the warnings that it meets.
///
/// # Safety
///
/// `error` must be null or valid to write.
#[inline]
pub(crate) unsafe fn running(
    program: Option<&MapfuseProgram>,
    cancel: Option<&MapfuseCancel>,
    error: *mut *mut MapfuseError,
    work: impl FnOnce(&MapfuseProgram, &Run<'_>) -> Outcome,
) -> MapfuseStatus {
    let warnings = Warnings::default();
    let run = Run::default().warnings(&warnings);
    let run = cancel.map_or(run, |MapfuseCancel(progress)| run.progress(progress));
    // SAFETY: the caller vouches for the pointer.
    let status = unsafe {
        MapfuseProgram::guarded(program, error, |program| program.with_threads(run, |run| work(program, run)))
    };
    let flag = |warning| match warning {
        Warning::DivisionByZero => MAPFUSE_WARNING_DIVISION_BY_ZERO,
        _ => MAPFUSE_WARNING_INVALID_VALUE,
    };
    LAST_WARNINGS.set(warnings.iter().map(flag).fold(0, |flags, flag| flags | flag));
    status
}

/// # Safety
///
/// The arrays' elements must be as `mapfuse_run` says.
#[inline(never)]
pub(crate) unsafe fn run_any_arrays(program: &MapfuseProgram, arrays: &Arrays, run: &Run<'_>) -> Outcome {
    // SAFETY: the caller vouches for the elements.
    let (inputs, mut outputs) = unsafe { (arrays.inputs(true)?, arrays.outputs(true)?) };
    if program.limits.is_none() {
        return Ok(program.dispatcher.run_with(&inputs, &mut outputs, run)?);
    }
    let prepared = program.measured(&inputs, &outputs, run)?;
    program.check_limits(&prepared)?;
    Ok(prepared.run_with(&inputs, &mut outputs, run)?)
}
