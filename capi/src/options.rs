//! What a host chooses when it compiles a program.

use std::ffi::{c_char, c_void};
use std::mem::offset_of;

use mapfuse::{Definitions, Footprint, Fusion, Options};

use crate::errors::{MAPFUSE_ERROR_LIMIT, MapfuseError, Outcome};
use crate::pointers::{Growing, items, text};

/// An option's flag: allow the rewrites that change roundings.
pub const MAPFUSE_FAST_MATH: u32 = 1;
/// An option's flag: run op by op, on shared kernels. The results are the same.
pub const MAPFUSE_NO_FUSION: u32 = 2;
/// An option's flag: cast each result to the dtype of its output, as a cast in the text would, where it would refuse that
/// output.
pub const MAPFUSE_CAST_OUTPUTS: u32 = 32;

/// Takes part in a run, until no work is left. `job` is what the lender was given.
pub type MapfuseWork = unsafe extern "C" fn(job: *mut c_void);

/// Lends a run the host's threads. It should call `work(job)` on up to `count` threads at once, and must wait for those
/// calls to return. Whatever they leave is done on the calling thread. Any thread may call it, and it may not throw.
pub type MapfuseLender =
    Option<unsafe extern "C" fn(pool: *mut c_void, count: usize, work: MapfuseWork, job: *mut c_void)>;

/// Choices for `mapfuse_compile`. Zero is every field's default.
#[repr(C)]
pub struct MapfuseOptions {
    /// `sizeof(MapfuseOptions)`
    pub size: usize,
    /// NULL, or a text of definitions that the program may call, such as "double = lambda x: 2*x".
    pub functions: *const c_char,
    /// Any of MAPFUSE_FAST_MATH, MAPFUSE_NO_FUSION and MAPFUSE_CAST_OUTPUTS, joined with `|`.
    pub flags: u32,
    /// The widest vectors to use: 128, 256 or 512.
    pub vector_bits: u32,
    /// The most threads for a run.
    pub threads: usize,
    /// A call that would do more operations on elements than this is refused before it starts.
    pub max_operations: u64,
    /// So is one whose results and temporary arrays might take more bytes than this.
    pub max_bytes: u64,
    /// The axes along which the host cuts its arrays into tiles or batches. They count from the end, so -1 is the last.
    /// A program whose answer would depend on the cuts is then refused, and `mapfuse_halo` tells what a tile needs.
    pub tiled_axes: *const i32,
    /// How many `tiled_axes` there are.
    pub tiled_axis_count: usize,
    /// NULL, or the way to the host's threads. The program's runs then use none of mapfuse's own.
    pub lend: MapfuseLender,
    /// What `lend` is given. It must stay valid for as long as the program, or a call of it, may run.
    pub pool: *mut c_void,
}

// SAFETY: it has only integers, raw pointers, and a function that may be null.
unsafe impl Growing for MapfuseOptions {
    const FIRST_SIZE: usize = offset_of!(Self, tiled_axes);
}

/// The options, once they have been checked.
#[derive(Default)]
pub(crate) struct Choices {
    pub options: Options,
    pub library: Definitions,
    pub casts_outputs: bool,
    pub limits: Option<Limits>,
    pub lender: Option<Lender>,
}

impl MapfuseOptions {
    /// # Safety
    ///
    /// Its `functions` and `tiled_axes` must be as its fields say.
    pub(crate) unsafe fn checked(&self) -> Outcome<Choices> {
        if self.flags & !(MAPFUSE_FAST_MATH | MAPFUSE_NO_FUSION | MAPFUSE_CAST_OUTPUTS) != 0 {
            return Err(MapfuseError::argument("`options` has an unknown flag"));
        }
        // SAFETY: the caller vouches for the list.
        let tiled_axes = unsafe { items(self.tiled_axes, self.tiled_axis_count, "tiled_axes")? };
        if !tiled_axes.is_sorted_by(|earlier, later| earlier < later) {
            return Err(MapfuseError::argument("`tiled_axes` must rise, as -2, -1 do"));
        }
        let mut options = Options::default().in_tiles(tiled_axes);
        options.fast_math = self.flags & MAPFUSE_FAST_MATH != 0;
        options.fusion = if self.flags & MAPFUSE_NO_FUSION != 0 { Fusion::Never } else { Fusion::Auto };
        options.vector_bits = Some(self.vector_bits).filter(|&bits| bits != 0);
        options.threads = Some(self.threads).filter(|&threads| threads != 0);
        options.validate()?;

        // SAFETY: the caller vouches for the string.
        let functions = unsafe { text(self.functions, "functions")? };
        let limits = Limits { operations: self.max_operations, bytes: self.max_bytes };
        Ok(Choices {
            options,
            library: functions.map(library).transpose()?.unwrap_or_default(),
            casts_outputs: self.flags & MAPFUSE_CAST_OUTPUTS != 0,
            limits: (limits.operations != 0 || limits.bytes != 0).then_some(limits),
            lender: self.lend.map(|lend| Lender { lend, pool: self.pool }),
        })
    }
}

fn library(text: &str) -> Outcome<Definitions> {
    text.parse().map_err(|error: mapfuse::Error| {
        let place = error.span().map_or_else(String::new, |span| format!(" at byte {}", span.start));
        Box::<MapfuseError>::from(error).in_text(text).within(&format!("`functions`{place}"))
    })
}

/// The most that a call may take. 0 is no limit.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    operations: u64,
    bytes: u64,
}

impl Limits {
    pub fn check(self, footprint: Footprint) -> Outcome {
        let measures = [(footprint.operations, self.operations, "operations"), (footprint.bytes, self.bytes, "bytes")];
        let Some((needed, most, what)) = measures.into_iter().find(|&(needed, most, _)| most != 0 && needed > most)
        else {
            return Ok(());
        };
        let message = format!("the run would take up to {needed} {what}, past the limit of {most}");
        Err(MapfuseError::new(MAPFUSE_ERROR_LIMIT, &message))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Lender {
    lend: unsafe extern "C" fn(*mut c_void, usize, MapfuseWork, *mut c_void),
    pool: *mut c_void,
}

// SAFETY: the header says that any thread may call the lender with its pool.
unsafe impl Send for Lender {}
// SAFETY: as above.
unsafe impl Sync for Lender {}

impl Lender {
    pub fn lend(&self, count: usize, mut work: &(dyn Fn() + Sync)) {
        unsafe extern "C" fn take_part(job: *mut c_void) {
            // SAFETY: the job is the reference below, which lives until the lender has waited for all its calls.
            unsafe { job.cast::<&(dyn Fn() + Sync)>().read()() }
        }
        // SAFETY: the header says what the lender may do with these.
        unsafe { (self.lend)(self.pool, count, take_part, (&raw mut work).cast()) }
    }
}
