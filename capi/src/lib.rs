//! The C interface. It is a client of the Rust library, and cbindgen makes `include/mapfuse.h` from it.

#![expect(unsafe_code, reason = "the boundary with C")]
#![expect(clippy::missing_safety_doc, reason = "the header's first lines say it once for all functions")]

pub mod arrays;
pub mod call;
pub mod cancel;
pub mod dtypes;
pub mod errors;
pub mod options;
mod pointers;
pub mod program;
pub mod questions;
pub mod run;

use std::ffi::c_char;

/// The library's version, such as "0.2.0". The text is static.
#[unsafe(no_mangle)]
pub extern "C" fn mapfuse_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Sets the most threads that a run uses unless its program's options say otherwise, and returns the old count.
/// With 0 it changes nothing. With 1 every run stays on its caller's thread.
#[unsafe(no_mangle)]
pub extern "C" fn mapfuse_set_threads(threads: usize) -> usize {
    if threads == 0 { mapfuse::num_threads() } else { mapfuse::set_num_threads(threads) }
}
