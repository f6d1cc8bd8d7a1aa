//! Keeps the host's signals away from our threads.

#![cfg_attr(unix, expect(unsafe_code, reason = "changes the thread's mask of signals"))]

/// Calls `spawn` with signals blocked, so that the threads which it starts never take one.
///
/// The system hands a process's signal to any thread that doesn't block it. A host that blocks one later, to wait for it,
/// can't block it in threads that it doesn't know. A thread's own faults stay open, so that the host's handlers see them.
#[cfg(unix)]
pub(crate) fn without_signals<T>(spawn: impl FnOnce() -> T) -> T {
    struct Restore(libc::sigset_t);

    impl Drop for Restore {
        fn drop(&mut self) {
            // SAFETY: the set is the one that the system filled.
            unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &raw const self.0, std::ptr::null_mut()) };
        }
    }

    // SAFETY: a set is plain integers, and each call gets pointers to live ones.
    let _restore = unsafe {
        let mut blocked = std::mem::zeroed();
        let mut old = std::mem::zeroed();
        libc::sigfillset(&raw mut blocked);
        for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE] {
            libc::sigdelset(&raw mut blocked, fault);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &raw const blocked, &raw mut old);
        Restore(old)
    };
    spawn()
}

#[cfg(not(unix))]
pub(crate) fn without_signals<T>(spawn: impl FnOnce() -> T) -> T {
    spawn()
}
