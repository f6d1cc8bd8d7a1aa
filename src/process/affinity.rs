//! Which CPUs a run may use: those of the calling thread, and those of the process's main thread.
//!
//! On Linux a new thread inherits its creator's CPUs, so one pinned caller would otherwise pin the pool for good.

#![cfg_attr(target_os = "linux", expect(unsafe_code, reason = "asks and tells the kernel where threads run"))]

pub(crate) use system::Cpus;

#[cfg(target_os = "linux")]
mod system {
    use std::os::unix::thread::JoinHandleExt;
    use std::thread::JoinHandle;

    /// A bit for each CPU, laid out as `cpu_set_t` is.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(crate) struct Cpus([u64; 16]);

    const _: () = assert!(size_of::<Cpus>() == size_of::<libc::cpu_set_t>());

    impl Cpus {
        /// `None` if the system won't tell.
        pub fn usable() -> Option<Self> {
            let own = Self::of(0)?;
            let main = Self::of(std::process::id() as libc::pid_t)?;
            Some(Self(std::array::from_fn(|word| own.0[word] | main.0[word])))
        }

        /// How many CPUs are usable, within any quota of the process's.
        pub fn count() -> usize {
            // The standard library knows the quotas, but counts the CPUs of the thread that asks.
            let widened = Self::of(0).zip(Self::usable()).filter(|(own, usable)| own != usable);
            // SAFETY: the call has no conditions.
            let this_thread = unsafe { libc::pthread_self() };
            widened.inspect(|(_, usable)| usable.set(this_thread));
            let count = std::thread::available_parallelism().map_or(1, usize::from);
            widened.inspect(|(own, _)| own.set(this_thread));
            count
        }

        pub fn give_to(&self, thread: &JoinHandle<()>) {
            self.set(thread.as_pthread_t() as libc::pthread_t);
        }

        fn of(thread: libc::pid_t) -> Option<Self> {
            let mut cpus = Self([0; 16]);
            // SAFETY: the call writes at most the size that it is given.
            let status = unsafe { libc::sched_getaffinity(thread, size_of::<Self>(), cpus.0.as_mut_ptr().cast()) };
            (status == 0).then_some(cpus)
        }

        /// If the system refuses, the thread stays where it was, which costs only speed.
        fn set(&self, thread: libc::pthread_t) {
            // SAFETY: the thread is this one or has a handle that wasn't joined, and the set has the given size.
            unsafe { libc::pthread_setaffinity_np(thread, size_of::<Self>(), self.0.as_ptr().cast()) };
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    /// Threads inherit no CPUs here.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(crate) enum Cpus {}

    impl Cpus {
        pub fn usable() -> Option<Self> {
            None
        }

        pub fn count() -> usize {
            std::thread::available_parallelism().map_or(1, usize::from)
        }

        pub fn give_to(&self, _: &std::thread::JoinHandle<()>) {
            match *self {}
        }
    }
}
