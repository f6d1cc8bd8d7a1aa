//! The calling convention of a loop, and of the functions that it calls. On x86-64 it is System V's on every system.

use std::mem::offset_of;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::Slot;
use crate::lower::Helper;
use crate::warning::{Alarm, Alarms};

/// Even the shortest rounds then take a hundred times as long as a poll, and the longest take about a millisecond.
const ROUNDS_BETWEEN_POLLS: usize = 2048;

/// What a loop has of its caller's, beside the slots.
#[repr(C)]
pub(super) struct Context<'a> {
    pub helper: HelperFunction,
    /// The rounds of iterations that are left until the loop calls `poll`.
    pub fuel: usize,
    /// Fills the fuel up again, and gives 1 if the loop must stop.
    pub poll: PollFunction,
    should_stop: &'a dyn Fn() -> bool,
    /// After each block, a loop stores 0 in the first byte of an alarm's pair, or else 1 in the second. That takes no
    /// branch for the data to mispredict, and no load that would wait for the last store.
    alarms: [[u8; 2]; Alarm::ALL.len()],
}

impl<'a> Context<'a> {
    #[inline]
    pub fn new(should_stop: &'a dyn Fn() -> bool) -> Self {
        Self { helper, fuel: ROUNDS_BETWEEN_POLLS, poll, should_stop, alarms: Default::default() }
    }

    pub fn offset_of_alarm(index: usize) -> i32 {
        (offset_of!(Self, alarms) + 2 * index) as i32
    }

    /// Passes on what the loop has raised.
    pub fn report(&self, alarms: &Alarms) {
        Alarm::ALL.into_iter().filter(|alarm| self.alarms[alarm.index()][1] != 0).for_each(|alarm| alarms.raise(alarm));
    }
}

macro_rules! in_convention {
    ($convention:literal) => {
        pub(super) type Entry =
            unsafe extern $convention fn(*const Slot, usize, usize, usize, usize, *mut Context<'_>) -> usize;

        type HelperFunction = extern $convention fn(usize, f64, f64) -> f64;

        type PollFunction = extern $convention fn(&mut Context<'_>) -> usize;

        extern $convention fn poll(context: &mut Context<'_>) -> usize {
            context.fuel = ROUNDS_BETWEEN_POLLS;
            // Nothing can unwind through generated code.
            catch_unwind(AssertUnwindSafe(context.should_stop)).unwrap_or(true).into()
        }

        extern $convention fn helper(function: usize, a: f64, b: f64) -> f64 {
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
