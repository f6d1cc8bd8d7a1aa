//! A prepared call, which runs with little to check while its arrays differ only in where they lie.

use std::ffi::{CStr, CString};
use std::sync::Mutex;

use mapfuse::binding::{Repeated, Start};

use crate::arrays::{Arrays, MAPFUSE_WEAK, MapfuseArray};
use crate::cancel::MapfuseCancel;
use crate::dtypes::MapfuseDType;
use crate::errors::{MapfuseError, MapfuseStatus, Outcome, guarded};
use crate::pointers::{Structs, clear, hand_over, is_null};
use crate::program::MapfuseProgram;
use crate::run::{run_any_arrays, running};

/// A program that is compiled and checked for arrays of some dtypes and layouts. It needs neither those arrays nor the
/// program to stay. The caller owns it, and frees it with `mapfuse_call_free`.
pub struct MapfuseCall {
    program: MapfuseProgram,
    inputs: Vec<Description>,
    outputs: Vec<Description>,
    /// `None` if a length comes from the data. No thread waits for the lock: one that finds it taken makes a plain run.
    repeated: Option<Mutex<Repeated>>,
}

/// All of an array's struct but where its elements lie.
struct Description {
    name: Option<CString>,
    dtype: MapfuseDType,
    flags: u32,
    shape: Vec<usize>,
    strides: Option<Vec<isize>>,
    has_validity: bool,
    validity_strides: Option<Vec<isize>>,
}

/// A list with an item for each axis, unless its pointer is null.
///
/// # Safety
///
/// Unless it is null, there must be so many items, for all of `'a`.
#[inline]
unsafe fn per_axis<'a, T>(first: *const T, rank: usize) -> Option<&'a [T]> {
    match rank {
        0 => Some(&[]),
        // SAFETY: the caller vouches for the items.
        _ => (!first.is_null()).then(|| unsafe { std::slice::from_raw_parts(first, rank) }),
    }
}

/// Compares in place, where `==` would call `memcmp` for a few words.
#[inline]
fn are_equal<T: PartialEq>(given: Option<&[T]>, own: Option<&[T]>) -> bool {
    given.zip(own).map_or(given.is_none() && own.is_none(), |(given, own)| given.iter().eq(own))
}

impl Description {
    /// # Safety
    ///
    /// The array's lists must be as its fields say, and so must its name if it `is_input`.
    unsafe fn of(array: &MapfuseArray, is_input: bool) -> Self {
        let has_validity = !array.validity.is_null();
        // SAFETY: the caller vouches for the pointers.
        unsafe {
            Self {
                name: (is_input && !array.name.is_null()).then(|| CStr::from_ptr(array.name).into()),
                dtype: array.dtype,
                flags: array.flags,
                shape: per_axis(array.shape, array.rank).unwrap_or_default().into(),
                strides: per_axis(array.strides, array.rank).map(Vec::from),
                has_validity,
                validity_strides: has_validity
                    .then(|| per_axis(array.validity_strides, array.rank).map(Vec::from))
                    .flatten(),
            }
        }
    }

    /// Where the array starts, if it has this description in all else.
    ///
    /// # Safety
    ///
    /// As for [`of`](Self::of).
    #[inline]
    unsafe fn start_of(&self, array: &MapfuseArray, is_input: bool) -> Option<Start> {
        let rank = self.shape.len();
        let is_alike = (array.dtype, array.flags, array.rank) == (self.dtype, self.flags, rank)
            && array.validity.is_null() != self.has_validity
            && !array.data.is_null()
            && isize::try_from(array.bit_offset).is_ok()
            // SAFETY: the caller vouches for the pointers, and the array has this rank.
            && unsafe {
                are_equal(per_axis(array.shape, rank), Some(&self.shape))
                    && are_equal(per_axis(array.strides, rank), self.strides.as_deref())
                    && (!self.has_validity
                        || are_equal(per_axis(array.validity_strides, rank), self.validity_strides.as_deref()))
                    && (!is_input || self.has_name_of(array))
            };
        is_alike.then_some(Start { values: array.data.cast(), flags: array.validity, bit_offset: array.bit_offset })
    }

    /// # Safety
    ///
    /// The array's name must be null or a C string.
    #[inline]
    unsafe fn has_name_of(&self, array: &MapfuseArray) -> bool {
        let (Some(name), false) = (&self.name, array.name.is_null()) else {
            return self.name.is_none() && array.name.is_null();
        };
        // SAFETY: it stops at the first byte that differs, so it never reads past the end of either.
        name.as_bytes_with_nul()
            .iter()
            .enumerate()
            .all(|(index, &byte)| unsafe { array.name.add(index).read() } as u8 == byte)
    }
}

impl MapfuseCall {
    /// # Safety
    ///
    /// The elements of weak inputs must be valid.
    unsafe fn new(program: &MapfuseProgram, arrays: &Arrays) -> Outcome<Self> {
        // SAFETY: no run gets these views. The repeated call is first told where its arrays lie.
        let (inputs, outputs) = unsafe { (arrays.inputs(false)?, arrays.outputs(false)?) };
        let prepared = program.dispatcher.prepare(&inputs, &outputs)?;
        program.check_limits(&prepared)?;
        prepared.compile()?;
        let describe = |structs: &Structs<MapfuseArray>, is_input: bool| -> Outcome<Vec<_>> {
            // SAFETY: whoever made the `Arrays` vouched for their names and lists.
            (0..structs.count).map(|index| Ok(unsafe { Description::of(&structs.read(index)?, is_input) })).collect()
        };
        Ok(Self {
            program: program.clone(),
            inputs: describe(&arrays.inputs, true)?,
            outputs: describe(&arrays.outputs, false)?,
            repeated: Repeated::new(prepared, &inputs, &outputs).map(Mutex::new),
        })
    }

    /// Tells the repeated call where each array lies, and each plain number. `None` if they differ in anything else.
    ///
    /// # Safety
    ///
    /// The elements of weak inputs must be valid.
    #[inline]
    unsafe fn put(&self, arrays: &Arrays, repeated: &mut Repeated) -> Option<()> {
        ((arrays.inputs.count, arrays.outputs.count) == (self.inputs.len(), self.outputs.len())).then_some(())?;
        let arguments = repeated.arguments();
        // SAFETY: whoever made the `Arrays` vouched for their names and lists, and the caller for the plain numbers.
        unsafe {
            for (index, description) in self.inputs.iter().enumerate() {
                let array = arrays.inputs.read(index).ok()?;
                let start = description.start_of(&array, true)?;
                let is_put = match array.has(MAPFUSE_WEAK) {
                    true => arguments.put_scalar(index, &array.weak().ok()?),
                    false => arguments.move_input(index, start),
                };
                is_put.then_some(())?;
            }
            for (index, description) in self.outputs.iter().enumerate() {
                let start = description.start_of(&arrays.outputs.read(index).ok()?, false)?;
                arguments.move_output(index, start).then_some(())?;
            }
        }
        Some(())
    }
}

/// Checks a run on these arrays, compiles its loops, and stores a new call, or NULL on failure. It reads only the plain
/// numbers and writes no element, but give each `data` as a run would, since arrays at one address overlap.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mapfuse_prepare(
    program: Option<&MapfuseProgram>,
    inputs: *const MapfuseArray,
    input_count: usize,
    outputs: *const MapfuseArray,
    output_count: usize,
    call: *mut *mut MapfuseCall,
    error: *mut *mut MapfuseError,
) -> MapfuseStatus {
    // SAFETY: each pointer is null, or what the header says.
    unsafe {
        clear(call);
        MapfuseProgram::guarded(program, error, |program| {
            let prepared = MapfuseCall::new(program, &Arrays::new(inputs, input_count, outputs, output_count)?)?;
            hand_over(call, "call", || Box::into_raw(Box::new(prepared)))
        })
    }
}

/// As `mapfuse_run`, but quicker on arrays that differ from the prepared ones only in `data`, `validity` and `bit_offset`.
/// Any others work too, as the short tiles at an edge do. So do several threads at once, but only one of them gains.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mapfuse_call(
    call: Option<&MapfuseCall>,
    inputs: *const MapfuseArray,
    input_count: usize,
    outputs: *const MapfuseArray,
    output_count: usize,
    cancel: Option<&MapfuseCancel>,
    error: *mut *mut MapfuseError,
) -> MapfuseStatus {
    // SAFETY: each pointer is null, or what the header says. The repeated call runs only once every array has been put
    // where the caller says, with the layout that it was prepared for.
    unsafe {
        let Some(call) = call else { return guarded(error, || Err(is_null("call"))) };
        running(Some(&call.program), cancel, error, |program, run| {
            let arrays = Arrays::new(inputs, input_count, outputs, output_count)?;
            if let Some(Ok(mut repeated)) = call.repeated.as_ref().map(Mutex::try_lock)
                && call.put(&arrays, &mut repeated).is_some()
            {
                return Ok(repeated.run(run)?);
            }
            run_any_arrays(program, &arrays, run)
        })
    }
}

/// Frees a call. NULL is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn mapfuse_call_free(call: Option<Box<MapfuseCall>>) {
    drop(call);
}
