//! The interface's three structs. Each releases itself when it is dropped, unless it has been moved out of.

#![expect(unsafe_code, reason = "calls a producer's callbacks")]

use std::ffi::{c_char, c_int, c_void};

#[repr(C)]
#[derive(Default)]
pub struct Schema {
    pub format: *const c_char,
    pub name: *const c_char,
    pub metadata: *const c_char,
    pub flags: i64,
    pub n_children: i64,
    pub children: *const *const Schema,
    pub dictionary: *const Schema,
    pub release: Option<unsafe extern "C" fn(*mut Schema)>,
    pub private_data: *mut c_void,
}

#[repr(C)]
#[derive(Default)]
pub struct Array {
    pub length: i64,
    pub null_count: i64,
    pub offset: i64,
    pub n_buffers: i64,
    pub n_children: i64,
    pub buffers: *const *const c_void,
    pub children: *const *const Array,
    pub dictionary: *const Array,
    pub release: Option<unsafe extern "C" fn(*mut Array)>,
    pub private_data: *mut c_void,
}

#[repr(C)]
#[derive(Default)]
pub struct Stream {
    pub get_schema: Option<unsafe extern "C" fn(*mut Stream, *mut Schema) -> c_int>,
    pub get_next: Option<unsafe extern "C" fn(*mut Stream, *mut Array) -> c_int>,
    pub get_last_error: Option<unsafe extern "C" fn(*mut Stream) -> *const c_char>,
    pub release: Option<unsafe extern "C" fn(*mut Stream)>,
    pub private_data: *mut c_void,
}

macro_rules! released_on_drop {
    ($($ty:ty),*) => {$(
        impl Drop for $ty {
            fn drop(&mut self) {
                if let Some(release) = self.release {
                    // SAFETY: a struct that has its callback is live, and this is its one owner.
                    unsafe { release(self) };
                }
            }
        }

        // SAFETY: the interface lets a struct be moved to any thread, and released there.
        unsafe impl Send for $ty {}
        // SAFETY: a shared one is only read.
        unsafe impl Sync for $ty {}
    )*};
}
released_on_drop!(Schema, Array, Stream);
