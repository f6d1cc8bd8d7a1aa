//! Executable memory as Apple's hardened runtime wants it: one region with `MAP_JIT` for the whole process, which a thread
//! may write or execute, but not both at once.

#![cfg_attr(target_os = "macos", expect(unsafe_code, reason = "maps and protects memory"))]

use std::ops::Range;

/// The free parts of a region, in order. No two touch.
struct FreeList(Vec<Range<usize>>);

impl FreeList {
    fn take(&mut self, bytes: usize) -> Option<Range<usize>> {
        let free = self.0.iter_mut().find(|free| free.len() >= bytes)?;
        let taken = free.start..free.start + bytes;
        free.start = taken.end;
        self.0.retain(|free| !free.is_empty());
        Some(taken)
    }

    fn give_back(&mut self, part: Range<usize>) {
        self.0.insert(self.0.partition_point(|free| free.start < part.start), part);
        self.0.dedup_by(|next, earlier| {
            let touches = earlier.end == next.start;
            earlier.end = if touches { next.end } else { earlier.end };
            touches
        });
    }
}

#[cfg(target_os = "macos")]
pub(super) use provider::JitMemory;

#[cfg(target_os = "macos")]
mod provider {
    use std::ffi::c_void;
    use std::io;
    use std::ops::Range;
    use std::sync::{Mutex, PoisonError};

    use cranelift::module::ModuleResult;
    use cranelift_jit::{BranchProtection, JITMemoryKind, JITMemoryProvider};

    use super::FreeList;
    use crate::process::hold_off_forks;

    /// Far more than the caches hold. Only the pages that are written take memory.
    const REGION: usize = 1 << 30;
    /// A cache line of Apple's CPUs, and more than any loop's alignment.
    const GRAIN: usize = 128;

    static FREE: Mutex<Option<FreeList>> = Mutex::new(None);

    unsafe extern "C" {
        fn sys_icache_invalidate(start: *mut c_void, length: usize);
    }

    /// One loop's part of the region. From `allocate` to `finalize`, this thread can run no generated code.
    #[derive(Default)]
    pub(in crate::codegen) struct JitMemory(Vec<Range<usize>>);

    fn map_the_region() -> io::Result<FreeList> {
        let access = libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_JIT;
        // SAFETY: a new anonymous mapping touches nothing that exists.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), REGION, access, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let whole = start.expose_provenance()..start.addr() + REGION;
        Ok(FreeList(vec![whole]))
    }

    fn let_this_thread_write(may_write: bool) {
        // SAFETY: it changes only this thread's view of the region.
        unsafe { libc::pthread_jit_write_protect_np((!may_write).into()) };
    }

    impl JITMemoryProvider for JitMemory {
        fn allocate(&mut self, size: usize, _: u64, _: JITMemoryKind) -> io::Result<*mut u8> {
            let mut free = FREE.lock().unwrap_or_else(PoisonError::into_inner);
            let free = match &mut *free {
                Some(free) => free,
                unmapped => unmapped.insert(map_the_region()?),
            };
            let part = free.take(size.max(1).next_multiple_of(GRAIN)).ok_or(io::ErrorKind::OutOfMemory)?;
            self.0.push(part.clone());
            let_this_thread_write(true);
            Ok(std::ptr::with_exposed_provenance_mut(part.start))
        }

        fn finalize(&mut self, _: BranchProtection) -> ModuleResult<()> {
            let_this_thread_write(false);
            for part in &self.0 {
                // SAFETY: the part lies in the region, which is never unmapped.
                unsafe { sys_icache_invalidate(std::ptr::with_exposed_provenance_mut(part.start), part.len()) };
            }
            Ok(())
        }

        unsafe fn free_memory(&mut self) {
            // A loop that failed halfway is freed by the thread that was writing it.
            let_this_thread_write(false);
            let _no_fork = hold_off_forks();
            if let Some(free) = &mut *FREE.lock().unwrap_or_else(PoisonError::into_inner) {
                self.0.drain(..).for_each(|part| free.give_back(part));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn freed_parts_join_and_serve_again() {
        let whole = 0..100;
        let mut free = FreeList(vec![whole.clone()]);
        let [a, b, c] = [30, 30, 40].map(|bytes| free.take(bytes).unwrap());
        assert_eq!(([&a, &b, &c], free.take(1)), ([&(0..30), &(30..60), &(60..100)], None));
        free.give_back(c);
        free.give_back(a);
        assert_eq!(free.take(41), None);
        free.give_back(b);
        assert_eq!(free.take(100), Some(whole));
    }
}
