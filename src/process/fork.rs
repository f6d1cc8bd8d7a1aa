//! Keeps `fork` from copying a lock that another thread holds.
//!
//! A child has only the thread that forked, so any lock that another thread held stays held for ever. Some of those
//! locks are out of our reach, such as the tables that Cranelift and iced fill on first use. So every stretch of code
//! that may take a lock counts itself in, and a handler makes `fork` wait until the count is zero. The longest such
//! stretch plans one program or compiles one loop. A running loop takes no lock, and doesn't hold a fork up.

#![cfg_attr(unix, expect(unsafe_code, reason = "registers handlers for fork"))]

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

/// How many threads are in such a stretch.
static INSIDE: AtomicUsize = AtomicUsize::new(0);
/// How many threads are forking. No stretch starts meanwhile.
static FORKING: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// Stretches nest, and only the outermost counts. An inner one must not wait for a fork that waits for it.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// No other thread forks while this lives. Its holder must not wait for a thread that may have none.
pub(crate) struct NoFork(PhantomData<*const ()>);

#[must_use]
pub(crate) fn hold_off_forks() -> NoFork {
    // A static link leaves out any object of an archive that nothing refers to.
    #[cfg(unix)]
    std::hint::black_box(&handlers::REGISTER);
    if DEPTH.replace(DEPTH.get() + 1) == 0 {
        INSIDE.fetch_add(1, SeqCst);
        while FORKING.load(SeqCst) > 0 {
            INSIDE.fetch_sub(1, SeqCst);
            while FORKING.load(SeqCst) > 0 {
                std::thread::yield_now();
            }
            INSIDE.fetch_add(1, SeqCst);
        }
    }
    NoFork(PhantomData)
}

impl Drop for NoFork {
    fn drop(&mut self) {
        if DEPTH.replace(DEPTH.get() - 1) == 1 {
            INSIDE.fetch_sub(1, SeqCst);
        }
    }
}

#[cfg(unix)]
mod handlers {
    use super::{DEPTH, FORKING, INSIDE, SeqCst};

    /// 1 if this thread is inside a stretch itself, as when a signal's handler forks.
    fn own_count() -> usize {
        DEPTH.get().min(1)
    }

    extern "C" fn before() {
        FORKING.fetch_add(1, SeqCst);
        while INSIDE.load(SeqCst) > own_count() {
            std::thread::yield_now();
        }
    }

    extern "C" fn in_parent() {
        FORKING.fetch_sub(1, SeqCst);
    }

    extern "C" fn in_child() {
        INSIDE.store(own_count(), SeqCst);
        FORKING.store(0, SeqCst);
    }

    extern "C" fn register() {
        // The handlers that were registered last run first. An allocator that locks itself for a fork must do so after
        // we have waited, so it is given the chance to register now.
        drop(std::hint::black_box(Box::new(0_u8)));
        // SAFETY: the handlers touch only atomics and a constant thread-local, which is allowed around a fork.
        unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
    }

    /// The loader calls this. On first use would be too late: a fork that is under way ignores new handlers.
    #[used]
    #[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
    #[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
    pub(super) static REGISTER: extern "C" fn() = register;
}
