//! The machine that code is made for.

use cranelift::codegen::isa::{self, OwnedTargetIsa, TargetIsa};
use cranelift::codegen::settings::{self, Configurable};

use super::Width;
use super::schedule::INTERLEAVED;
use crate::error::{Result, error};
use crate::lower::Features;
use crate::process::{Once, hold_off_forks};

/// What `x86-64-v2` needs. Below it, Cranelift would call a helper that doesn't exist.
const X86_V2: [&str; 4] = ["has_sse3", "has_ssse3", "has_sse41", "has_sse42"];
/// Cranelift is never told of AVX-512. The widening pass reads only these encodings, and writes the others itself.
const X86_V3: [&str; 3] = ["has_avx", "has_avx2", "has_fma"];

#[derive(Clone)]
pub(crate) struct Target {
    /// For loops that are used as Cranelift makes them.
    pub(super) finished: OwnedTargetIsa,
    /// For loops that are to be widened. That pass grows the frame, so it adds the stack probes too.
    unprobed: OwnedTargetIsa,
    pub widths: Widths,
    /// Whether the CPU runs a gather of 256 bits as microcode, which plain loads beat.
    pub(super) has_slow_gathers: bool,
}

/// The widest vectors that each kind of loop gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Widths {
    pub widest: Width,
    /// For a loop that does little but load and store.
    pub light: Width,
    /// For such a loop on arrays that fit a core's own cache.
    pub cached: Width,
}

impl Target {
    /// This machine, with vectors of at most `vector_bits`.
    pub fn host(vector_bits: Option<u32>) -> Result<Self> {
        static HOST: Once<Result<Target>> = Once::new();
        let host = HOST.get_or_init(|| host_name().and_then(Self::named)).clone()?;
        let most_bits = vector_bits.unwrap_or(u32::MAX);
        let is_allowed = |width: &Width| *width <= host.widths.widest && width.bits() <= most_bits;
        let widest = Width::ALL.into_iter().find(is_allowed).unwrap_or(Width::Bits128);
        let light = if vector_bits.is_none() { widest.min(Width::Bits256) } else { widest };
        // Zen 5 is then up to 1.5 times as quick at 512 bits, and Ice Lake up to a fifth slower.
        let cached = if is_amd() { widest } else { light };
        Ok(Self { widths: Widths { widest, light, cached }, has_slow_gathers: is_amd(), ..host })
    }

    /// `x86-64-v2`, `x86-64-v3`, `x86-64-v4` or `aarch64`.
    pub fn named(name: &str) -> Result<Self> {
        let (architecture, features) = match name {
            "x86-64-v2" => ("x86_64", X86_V2.to_vec()),
            "x86-64-v3" | "x86-64-v4" => ("x86_64", [&X86_V2[..], &X86_V3].concat()),
            _ => (name, Vec::new()),
        };
        let system = match std::env::consts::OS {
            "macos" => "apple-darwin",
            // On x86-64 a loop always has System V's convention. Windows' own saves half of ten vector registers, which
            // the widening pass doesn't know.
            "windows" if architecture != "x86_64" => "pc-windows-msvc",
            _ => "unknown-linux-gnu",
        };
        let _no_fork = hold_off_forks();
        let build = |probes: &str| -> std::result::Result<_, Box<dyn std::error::Error>> {
            let mut flags = settings::builder();
            // It would run again after each pass. Debug builds run it once, on what we wrote.
            flags.set("enable_verifier", "false")?;
            flags.set("unwind_info", "false")?;
            flags.set("enable_probestack", probes)?;
            flags.set("probestack_strategy", "inline")?;
            let mut builder = isa::lookup_by_name(&format!("{architecture}-{system}"))?;
            features.iter().try_for_each(|feature| builder.enable(feature))?;
            Ok(builder.finish(settings::Flags::new(flags))?)
        };
        let isa =
            |probes| build(probes).map_err(|cause| error!(Unsupported, "no code can be made for {name}: {cause}"));
        let widest = match name {
            "x86-64-v4" => Width::Bits512,
            "x86-64-v3" => Width::Bits256,
            _ => Width::Bits128,
        };
        Ok(Self {
            finished: isa("true")?,
            unprobed: isa("false")?,
            widths: Widths { widest, light: widest, cached: widest },
            has_slow_gathers: false,
        })
    }

    pub(super) fn isa(&self, width: Width) -> &dyn TargetIsa {
        if width == Width::Bits128 { &*self.finished } else { &*self.unprobed }
    }

    /// On x86 the optional primitives all travel as carriers, so only widened loops have them.
    pub(super) fn features(&self, width: Width) -> Features {
        let is_widened = width > Width::Bits128;
        Features {
            half_floats: is_widened,
            shift_each: is_widened,
            marks_misfits: is_widened,
            quick_halves: width == Width::Bits256,
            all_conversions: width == Width::Bits512 || !self.is_x86(),
            avx512: width == Width::Bits512,
        }
    }

    /// The most bytes that a map's block takes of one operand.
    pub fn block_bytes(&self, is_light: bool) -> usize {
        INTERLEAVED * if is_light { self.widths.widest.min(Width::Bits256) } else { self.widths.widest }.bytes()
    }

    pub(super) fn is_x86(&self) -> bool {
        self.finished.name() == "x64"
    }

    /// How many vector registers there are.
    pub(super) fn registers(&self) -> usize {
        if self.is_x86() { 16 } else { 32 }
    }
}

#[cfg(target_arch = "x86_64")]
fn host_name() -> Result<&'static str> {
    use std::arch::is_x86_feature_detected as has;
    let has_v4 = has!("avx512f") && has!("avx512bw") && has!("avx512cd") && has!("avx512dq") && has!("avx512vl");
    match (has!("sse4.2"), has!("avx2") && has!("fma") && has!("f16c")) {
        (false, _) => Err(error!(Unsupported, "this CPU has no SSE4.2, which mapfuse needs")),
        (true, false) => Ok("x86-64-v2"),
        (true, true) if has_v4 => Ok("x86-64-v4"),
        (true, true) => Ok("x86-64-v3"),
    }
}

fn is_amd() -> bool {
    // The question traps to the hypervisor, which takes microseconds.
    static IS_AMD: Once<bool> = Once::new();
    *IS_AMD.get_or_init(|| {
        cfg_select! {
            target_arch = "x86_64" => std::arch::x86_64::__cpuid(0).ebx.to_le_bytes() == *b"Auth",
            _ => false,
        }
    })
}

#[cfg(not(target_arch = "x86_64"))]
fn host_name() -> Result<&'static str> {
    match std::env::consts::ARCH {
        "aarch64" if cfg!(target_endian = "little") => Ok("aarch64"),
        other => Err(error!(Unsupported, "mapfuse runs on x86-64 and little-endian aarch64, not on {other}")),
    }
}
