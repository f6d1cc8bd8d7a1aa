//! Rounds to nearest, keeps subnormals and traps on nothing, whatever mode the calling thread is in.
//!
//! The vector maths and integer division need that mode. And a constant that was folded in another, or a thread that
//! was started in one, would go on giving other bits to every later caller.

#![expect(unsafe_code, reason = "reads and writes the floating-point control register")]

use std::marker::PhantomData;

/// This thread is in the default mode while this lives. Then it gets its own back.
pub(crate) struct DefaultFloatMode {
    /// The thread's own mode, unless that is the default.
    own: Option<register::Bits>,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl DefaultFloatMode {
    #[inline]
    #[must_use]
    pub fn enter() -> Self {
        let own = Some(register::read()).filter(|bits| bits & register::CONTROL != register::DEFAULT);
        if own.is_some() {
            register::write(register::DEFAULT);
        }
        Self { own, stays_on_its_thread: PhantomData }
    }
}

impl Drop for DefaultFloatMode {
    #[inline]
    fn drop(&mut self) {
        if let Some(own) = self.own {
            register::write(own);
        }
    }
}

/// MXCSR. Its low six bits only record what has happened.
#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    pub type Bits = u32;
    pub const CONTROL: Bits = 0xFFC0;
    pub const DEFAULT: Bits = 0x1F80;

    #[inline]
    pub fn read() -> Bits {
        let mut bits = 0;
        // SAFETY: the instruction writes the four bytes that it is pointed to.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut bits, options(nostack, preserves_flags)) };
        bits
    }

    #[inline]
    pub fn write(bits: Bits) {
        // SAFETY: the value is the default that Rust assumes, or one that the host had set and is getting back.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const bits, options(nostack)) };
    }
}

/// FPCR.
#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    pub type Bits = u64;
    pub const CONTROL: Bits = Bits::MAX;
    pub const DEFAULT: Bits = 0;

    #[inline]
    pub fn read() -> Bits {
        let bits;
        // SAFETY: the instruction only reads a register.
        unsafe { asm!("mrs {}, fpcr", out(reg) bits, options(nostack, preserves_flags)) };
        bits
    }

    #[inline]
    pub fn write(bits: Bits) {
        // SAFETY: the value is the default that Rust assumes, or one that the host had set and is getting back.
        unsafe { asm!("msr fpcr, {}", in(reg) bits, options(nostack, preserves_flags)) };
    }
}

/// No loop is made for any other machine.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub type Bits = u32;
    pub const CONTROL: Bits = 0;
    pub const DEFAULT: Bits = 0;

    pub fn read() -> Bits {
        DEFAULT
    }

    pub fn write(_: Bits) {}
}
