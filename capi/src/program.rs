//! A parsed program, and what can be asked of it without a run.

use std::ffi::{CString, c_char};

use mapfuse::{Definitions, Dispatcher, Emit, Expr, Fusion, Input, Options, OutputLayout, Run};

use crate::arrays::{MAPFUSE_MAX_RANK, MapfuseArray};
use crate::dtypes::{MapfuseDType, code_of};
use crate::errors::{MapfuseError, MapfuseStatus, Outcome, c_string, guarded};
use crate::pointers::{self, is_null, places, store, structs};

/// A flag: allow the rewrites that change roundings.
pub const MAPFUSE_FAST_MATH: u32 = 1;
/// A flag: run op by op, on shared kernels. The results are the same.
pub const MAPFUSE_NO_FUSION: u32 = 2;

/// Choices for `mapfuse_compile`. Zero is every field's default.
#[repr(C)]
pub struct MapfuseOptions {
    /// `sizeof(MapfuseOptions)`
    pub size: usize,
    /// NULL, or a text of definitions that the program may call, such as "double = lambda x: 2*x".
    pub functions: *const c_char,
    /// Some of the flags above, joined with `|`.
    pub flags: u32,
    /// The widest vectors to use: 128, 256 or 512.
    pub vector_bits: u32,
    /// The most threads for a run.
    pub threads: usize,
    /// A run that would do more operations on elements than this is refused before it starts.
    pub max_operations: u64,
    /// So is one whose results and temporary arrays might take more bytes than this.
    pub max_bytes: u64,
}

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

/// A program. It never changes. The caller owns it, and frees it with `mapfuse_program_free`.
pub struct MapfuseProgram {
    pub(crate) dispatcher: Dispatcher,
    names: Vec<CString>,
    /// The most operations and bytes, if either is bounded.
    pub(crate) bounds: Option<[u64; 2]>,
}

impl MapfuseProgram {
    /// # Safety
    ///
    /// The options' `functions` must be null or a C string.
    unsafe fn new(text: &str, given: Option<&MapfuseOptions>) -> Outcome<Self> {
        let (mut options, mut library, mut bounds) = (Options::default(), Definitions::default(), None);
        if let Some(given) = given {
            if given.flags & !(MAPFUSE_FAST_MATH | MAPFUSE_NO_FUSION) != 0 {
                return Err(MapfuseError::argument("`options` has an unknown flag"));
            }
            options.fast_math = given.flags & MAPFUSE_FAST_MATH != 0;
            options.fusion = if given.flags & MAPFUSE_NO_FUSION != 0 { Fusion::Never } else { Fusion::Auto };
            options.vector_bits = Some(given.vector_bits).filter(|&bits| bits != 0);
            options.threads = Some(given.threads).filter(|&threads| threads != 0);
            options.validate()?;
            // SAFETY: the caller vouches for the string.
            let functions = unsafe { pointers::text(given.functions, "functions")? };
            library = functions.map_or(Ok(library), str::parse).map_err(MapfuseError::in_functions)?;
            let most = [given.max_operations, given.max_bytes];
            bounds = (most != [0; 2]).then(|| most.map(|most| if most == 0 { u64::MAX } else { most }));
        }
        let expr = Expr::parse_with(text, &library)?;
        let needed = expr.variables().into_iter().filter(|variable| !variable.is_optional);
        let names = needed.map(|variable| c_string(&variable.name)).collect();
        Ok(Self { dispatcher: Dispatcher::new(&expr, &options), names, bounds })
    }
}

/// # Safety
///
/// There must be so many arrays, each as [`MapfuseArray::input`] needs it, for all of `'a`.
pub(crate) unsafe fn read_inputs<'a>(
    first: *const MapfuseArray,
    count: usize,
    are_read: bool,
) -> Outcome<Vec<Input<'a>>> {
    // SAFETY: the caller vouches for the arrays.
    unsafe { structs(first, count, "inputs")?.into_iter().map(|array| array.input(are_read)).collect() }
}

/// Parses `text`, which is UTF-8, and stores a new program, or NULL on failure. `options` may be NULL.
///
/// Machine code is made when a run first meets a new combination of dtypes and ranks, and the program then keeps it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mapfuse_compile(
    text: *const c_char,
    options: *const MapfuseOptions,
    program: *mut *mut MapfuseProgram,
    error: *mut *mut MapfuseError,
) -> MapfuseStatus {
    // SAFETY: each pointer is null, or what the header says.
    unsafe {
        guarded(error, || {
            store(program, std::ptr::null_mut(), "program")?;
            let text = pointers::text(text, "text")?.ok_or_else(|| is_null("text"))?;
            let options = structs(options, usize::from(!options.is_null()), "options")?;
            let compiled = MapfuseProgram::new(text, options.first().copied())?;
            store(program, Box::into_raw(Box::new(compiled)), "program")
        })
    }
}

/// Frees a program and its names. NULL is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn mapfuse_program_free(program: Option<Box<MapfuseProgram>>) {
    drop(program);
}

/// The name of a variable that the program reads, in order of first appearance. The program owns the text. Past the last
/// one, and for a NULL program, it is NULL.
#[unsafe(no_mangle)]
pub extern "C" fn mapfuse_variable(program: Option<&MapfuseProgram>, index: usize) -> *const c_char {
    program.and_then(|program| program.names.get(index)).map_or(std::ptr::null(), |name| name.as_ptr())
}

/// Stores how many results the program has in `count`, and describes the first `capacity` of them for these inputs.
/// Only a weak or a packed input needs its `data`, unless a length comes from the values, as that of `x[x > 0]` does. It
/// then reads the inputs to measure that, within the limits of the options.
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
    // SAFETY: each pointer is null, or what the header says. Only inputs that are read as such have their elements read.
    unsafe {
        guarded(error, || {
            let (program, unread) =
                (program.ok_or_else(|| is_null("program"))?, read_inputs(inputs, input_count, false)?);
            let (places, size) = places(results, capacity, "results")?;
            let mut prepared = program.dispatcher.prepare(&unread, &[])?;
            if prepared.needs_measuring() {
                prepared = program.measured(&read_inputs(inputs, input_count, true)?, &[], &Run::default())?;
            }
            store(count, prepared.outputs().len(), "count")?;
            for (place, OutputLayout { dtype, shape: own, may_be_missing, .. }) in
                places.into_iter().zip(prepared.outputs())
            {
                let shape = std::array::from_fn(|axis| own.get(axis).copied().unwrap_or(0));
                let may_be_missing = may_be_missing.into();
                let result = MapfuseResult { size, dtype: code_of(dtype), may_be_missing, rank: own.len(), shape };
                store(place.cast_mut(), result, "results")?;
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
    // SAFETY: each pointer is null, or what the header says. No element of an input is read.
    unsafe {
        guarded(error, || {
            store(report, std::ptr::null_mut(), "report")?;
            let (program, inputs) =
                (program.ok_or_else(|| is_null("program"))?, read_inputs(inputs, input_count, false)?);
            let explanation = program.dispatcher.prepare(&inputs, &[])?.explain()?;
            store(report, c_string(&explanation.emit(Emit::Report)?).into_raw(), "report")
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
