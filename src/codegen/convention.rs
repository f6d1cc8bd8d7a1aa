//! The calling convention of a loop, and of the functions that it calls. On x86-64 it is System V's on every system.

use super::Slot;
use crate::lower::Helper;

macro_rules! in_convention {
    ($convention:literal) => {
        pub(super) type Entry = unsafe extern $convention fn(
            *const Slot,
            usize,
            usize,
            usize,
            usize,
            extern $convention fn(usize, f64, f64) -> f64,
        ) -> usize;

        pub(super) extern $convention fn helper(function: usize, a: f64, b: f64) -> f64 {
            Helper::ALL.get(function).map_or(f64::NAN, |function| function.apply(a, b))
        }

        pub(super) extern $convention fn fma32(a: f32, b: f32, c: f32) -> f32 {
            libm::fmaf(a, b, c)
        }

        pub(super) extern $convention fn fma64(a: f64, b: f64, c: f64) -> f64 {
            libm::fma(a, b, c)
        }
    };
}

#[cfg(target_arch = "x86_64")]
in_convention!("sysv64");
#[cfg(not(target_arch = "x86_64"))]
in_convention!("C");
