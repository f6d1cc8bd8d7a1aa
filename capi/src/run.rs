//! Runs a program, and cancels runs.

use std::cell::Cell;

use mapfuse::{Footprint, Input, Prepared, Progress, Run, ViewMut, Warning, Warnings};

use crate::arrays::MapfuseArray;
use crate::errors::{MAPFUSE_ERROR_LIMIT, MapfuseError, MapfuseStatus, Outcome, guarded};
use crate::pointers::{is_null, structs};
use crate::program::{MapfuseProgram, read_inputs};

/// A warning: an integer was divided by zero, which gave 0.
pub const MAPFUSE_WARNING_DIVISION_BY_ZERO: u32 = 1;
/// A warning: NaN or NaT became an integer, which gave 0.
pub const MAPFUSE_WARNING_INVALID_VALUE: u32 = 2;

thread_local! {
    static LAST_WARNINGS: Cell<u32> = const { Cell::new(0) };
}

/// A switch that ends runs. The caller owns it, and frees it with `mapfuse_cancel_free`.
pub struct MapfuseCancel(Progress);

/// Runs the program, and returns when it is done. `cancel` may be NULL.
///
/// Each output must have its result's dtype, and a shape that the result broadcasts to. Outputs may overlap inputs in any
/// way. Nothing else may write the arrays meanwhile, or read the outputs. A run that is refused has written nothing.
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
    let warnings = Warnings::default();
    // SAFETY: each pointer is null, or what the header says.
    let status = unsafe {
        guarded(error, || {
            let (program, inputs) =
                (program.ok_or_else(|| is_null("program"))?, read_inputs(inputs, input_count, true)?);
            let outputs = structs(outputs, output_count, "outputs")?.into_iter().map(|array| array.output());
            let mut outputs = outputs.collect::<Outcome<Vec<_>>>()?;
            let run = cancel.map_or_else(Run::default, |MapfuseCancel(progress)| Run::default().progress(progress));
            let run = run.warnings(&warnings);
            let Some(bounds) = program.bounds else {
                return Ok(program.dispatcher.run_with(&inputs, &mut outputs, &run)?);
            };
            let prepared = program.measured(&inputs, &outputs, &run)?;
            check_bounds(prepared.footprint(), bounds)?;
            Ok(prepared.run_with(&inputs, &mut outputs, &run)?)
        })
    };
    let flag = |warning| match warning {
        Warning::DivisionByZero => MAPFUSE_WARNING_DIVISION_BY_ZERO,
        _ => MAPFUSE_WARNING_INVALID_VALUE,
    };
    LAST_WARNINGS.set(warnings.iter().map(flag).fold(0, |flags, flag| flags | flag));
    status
}

/// The MAPFUSE_WARNING flags of this thread's last run, joined with `|`. They say that some result holds a 0 which is
/// made up. After a run that failed there are none.
#[unsafe(no_mangle)]
pub extern "C" fn mapfuse_warnings() -> u32 {
    LAST_WARNINGS.get()
}

impl MapfuseProgram {
    /// The call with all its lengths. No run that measures one passes the bounds.
    pub(crate) fn measured(&self, inputs: &[Input<'_>], outputs: &[ViewMut<'_>], run: &Run<'_>) -> Outcome<Prepared> {
        let mut prepared = self.dispatcher.prepare(inputs, outputs)?;
        while prepared.needs_measuring() {
            self.bounds.map_or(Ok(()), |bounds| check_bounds(prepared.footprint(), bounds))?;
            prepared = prepared.measure_next(inputs, outputs, run)?;
        }
        Ok(prepared)
    }
}

fn check_bounds(footprint: Footprint, [operations, bytes]: [u64; 2]) -> Outcome {
    for (needed, most, what) in [(footprint.operations, operations, "operations"), (footprint.bytes, bytes, "bytes")] {
        if needed > most {
            let message = format!("the run would take up to {needed} {what}, past the limit of {most}");
            return Err(MapfuseError::new(MAPFUSE_ERROR_LIMIT, &message));
        }
    }
    Ok(())
}

/// A new switch, which any number of runs may share.
#[unsafe(no_mangle)]
pub extern "C" fn mapfuse_cancel_new() -> Box<MapfuseCancel> {
    Box::new(MapfuseCancel(Progress::default()))
}

/// Ends the runs that have this switch, and all later ones, with MAPFUSE_ERROR_CANCELLED. It doesn't wait for them, and a
/// signal's handler may call it. NULL is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn mapfuse_cancel(cancel: Option<&MapfuseCancel>) {
    if let Some(MapfuseCancel(progress)) = cancel {
        progress.cancel();
    }
}

/// Frees a switch. NULL is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn mapfuse_cancel_free(cancel: Option<Box<MapfuseCancel>>) {
    drop(cancel);
}
