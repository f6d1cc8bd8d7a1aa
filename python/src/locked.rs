//! State that the interpreter's lock guards.

#![expect(unsafe_code, reason = "lets Python's objects hold cells and counted references")]

use pyo3::prelude::*;

/// A value that is reached only by the thread which holds the interpreter's lock. The module asks for that lock as it
/// loads, on builds of Python that could do without.
///
/// Any call into Python may let another thread in, so a cell that is borrowed across one is only ever tried.
pub struct Locked<T>(T);

// SAFETY: `get` needs proof of the lock. Each `Locked` is a static, which is never dropped, or part of a Python object,
// which is dropped under the lock. Counts and borrow flags change only under it. While it is let go, a thread uses
// nothing but what a cell has lent to that thread alone.
unsafe impl<T> Send for Locked<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Locked<T> {}

impl<T> Locked<T> {
    pub const fn new(value: T) -> Self {
        Self(value)
    }

    #[inline]
    pub fn get<'a>(&'a self, _: Python<'a>) -> &'a T {
        &self.0
    }
}
