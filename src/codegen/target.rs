//! The machine that code is made for.

use std::sync::OnceLock;

use cranelift::codegen::isa::{self, OwnedTargetIsa};
use cranelift::codegen::settings::{self, Configurable};

use crate::error::{Result, error};

/// What `x86-64-v2` needs. Below it, Cranelift would call a helper that doesn't exist.
const X86_V2: [&str; 4] = ["has_sse3", "has_ssse3", "has_sse41", "has_sse42"];
/// AVX-512 is left out, since the widening pass doesn't read its encodings.
const X86_V3: [&str; 3] = ["has_avx", "has_avx2", "has_fma"];

#[derive(Clone)]
pub(crate) struct Target {
    pub(super) isa: OwnedTargetIsa,
    /// Whether loops are widened to 256 bits.
    pub widens: bool,
}

impl Target {
    /// This machine, with vectors of at most `vector_bits`.
    pub fn host(vector_bits: Option<u32>) -> Result<Self> {
        static HOST: OnceLock<Result<Target>> = OnceLock::new();
        let host = HOST.get_or_init(|| host_name().and_then(Self::named)).clone()?;
        // Windows saves half of ten vector registers across calls, which the widening pass doesn't know.
        Ok(Self { widens: host.widens && cfg!(unix) && vector_bits != Some(128), ..host })
    }

    /// `x86-64-v2`, `x86-64-v3` or `aarch64`.
    pub fn named(name: &str) -> Result<Self> {
        let (architecture, features) = match name {
            "x86-64-v2" => ("x86_64", X86_V2.to_vec()),
            "x86-64-v3" => ("x86_64", [&X86_V2[..], &X86_V3].concat()),
            _ => (name, Vec::new()),
        };
        let system = match std::env::consts::OS {
            "macos" => "apple-darwin",
            "windows" => "pc-windows-msvc",
            _ => "unknown-linux-gnu",
        };
        let build = || -> std::result::Result<_, Box<dyn std::error::Error>> {
            let mut flags = settings::builder();
            flags.set("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" })?;
            flags.set("unwind_info", "false")?;
            let mut builder = isa::lookup_by_name(&format!("{architecture}-{system}"))?;
            features.iter().try_for_each(|feature| builder.enable(feature))?;
            Ok(builder.finish(settings::Flags::new(flags))?)
        };
        let isa = build().map_err(|cause| error!(Unsupported, "no code can be made for {name}: {cause}"))?;
        Ok(Self { isa, widens: name == "x86-64-v3" })
    }

    pub(super) fn is_x86(&self) -> bool {
        self.isa.name() == "x64"
    }

    /// How many vector registers there are.
    pub(super) fn registers(&self) -> usize {
        if self.is_x86() { 16 } else { 32 }
    }
}

#[cfg(target_arch = "x86_64")]
fn host_name() -> Result<&'static str> {
    use std::arch::is_x86_feature_detected as has;
    match (has!("sse4.2"), has!("avx2") && has!("fma") && has!("f16c")) {
        (false, _) => Err(error!(Unsupported, "this CPU has no SSE4.2, which mapfuse needs")),
        (true, false) => Ok("x86-64-v2"),
        (true, true) => Ok("x86-64-v3"),
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn host_name() -> Result<&'static str> {
    match std::env::consts::ARCH {
        "aarch64" if cfg!(target_endian = "little") => Ok("aarch64"),
        other => Err(error!(Unsupported, "mapfuse runs on x86-64 and little-endian aarch64, not on {other}")),
    }
}
