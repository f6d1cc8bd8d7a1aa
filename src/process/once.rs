//! A value that is made on first use, and that no child of `fork` finds half made.

use std::sync::OnceLock;

use super::hold_off_forks;

pub(crate) struct Once<T>(OnceLock<T>);

impl<T> Once<T> {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    #[inline]
    pub fn get(&self) -> Option<&T> {
        self.0.get()
    }

    pub fn into_inner(self) -> Option<T> {
        self.0.into_inner()
    }

    #[inline]
    pub fn get_or_init(&self, make: impl FnOnce() -> T) -> &T {
        self.get().unwrap_or_else(|| {
            let _no_fork = hold_off_forks();
            self.0.get_or_init(make)
        })
    }
}
