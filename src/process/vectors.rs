//! Runs a loop that is written in Rust with the vectors of this CPU, and not just those that every CPU has.

#![cfg_attr(target_arch = "x86_64", expect(unsafe_code, reason = "calls code for a CPU that it has checked"))]

/// The closure, and all that it calls, must be `#[inline(always)]` to gain from it.
#[inline(always)]
pub(crate) fn with_wide_vectors<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: the CPU has it.
        return unsafe { with_avx2(work) };
    }
    work()
}
