//! Executable memory. A loop gets pages of its own, which are written, then made executable, and freed with it.

#![expect(unsafe_code, reason = "calls and frees generated code")]

use std::io::Write;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

use cranelift::codegen::ir::Signature;
use cranelift::module::{Linkage, Module, ModuleError, default_libcall_names};
use cranelift_jit::{JITBuilder, JITModule};

use super::convention::{Context, Entry, fma32, fma64};
use super::{LoopFacts, MachineCode, Slots, Target};
use crate::error::{Result, error};
use crate::process::{Once, hold_off_forks};
use crate::warning::Alarms;

/// Whether loops are listed in the file where `perf` looks for the names of generated code.
pub(crate) fn writes_perf_map() -> bool {
    static ASKED: Once<bool> = Once::new();
    *ASKED.get_or_init(|| std::env::var_os("MAPFUSE_PERF_MAP").is_some_and(|value| value == "1"))
}

pub(crate) struct Executable {
    entry: Entry,
    pub facts: LoopFacts,
    _pages: Pages,
}

/// The lock is never taken. It only lets a module, which isn't `Sync`, be shared.
struct Pages(Mutex<Option<JITModule>>);

impl Drop for Pages {
    fn drop(&mut self) {
        if let Ok(Some(module)) = self.0.get_mut().map(Option::take) {
            // SAFETY: the only pointer into the module is the `entry` beside these pages, which `call` uses while it
            // borrows both.
            unsafe { module.free_memory() };
        }
    }
}

impl Executable {
    /// `code` must have been made for `host`, which must be this machine. A `name` goes into the perf map.
    pub fn install(code: &MachineCode, host: &Target, name: Option<String>) -> Result<Self> {
        let _no_fork = hold_off_forks();
        let mut builder = JITBuilder::with_isa(host.finished.clone(), default_libcall_names());
        // Cranelift calls these where the CPU has no fused multiply-add.
        builder.symbols([("fmaf", fma32 as *const u8), ("fma", fma64 as *const u8)]);
        #[cfg(target_os = "macos")]
        builder.memory_provider(Box::new(super::apple::JitMemory::default()));
        let mut module = JITModule::new(builder);
        let define = || -> std::result::Result<_, Box<ModuleError>> {
            // Under `perf record`, Cranelift adds a line of its own to the map, which must give the same name.
            let signature = Signature::new(host.finished.default_call_conv());
            let function = module.declare_function(name.as_deref().unwrap_or("mapfuse"), Linkage::Local, &signature)?;
            module.define_function_bytes(function, 64, &code.bytes, &code.relocations)?;
            module.finalize_definitions()?;
            Ok(module.get_finalized_function(function))
        };
        // Cranelift panics if it can't tell the other cores of new code, as on Arm where `membarrier` is denied.
        let start = catch_unwind(AssertUnwindSafe(define)).map_or_else(
            |_| Err("the CPUs can't be told of new code".into()),
            |start| start.map_err(|cause| cause.to_string()),
        );
        let pages = Pages(Mutex::new(Some(module)));
        let start = start.map_err(|cause| error!(Memory, "the system refused executable memory: {cause}"))?;
        let start = start.wrapping_add(code.instructions.start);
        if let Some(name) = name {
            let line = format!("{:x} {:x} {name}\n", start.addr(), code.instructions.len());
            let map = std::fs::File::options()
                .create(true)
                .append(true)
                .open(format!("/tmp/perf-{}.map", std::process::id()));
            // A profile without names is no reason to refuse the program.
            drop(map.and_then(|mut map| map.write_all(line.as_bytes())));
        }
        // SAFETY: `start` is the first instruction of a function that `loops` built with this signature, in the
        // convention that `Entry` has, and the pages are now executable.
        let entry = unsafe { std::mem::transmute::<*const u8, Entry>(start) };
        Ok(Self { entry, facts: code.facts.clone(), _pages: pages })
    }

    /// Runs the loop as `abi.rs` describes.
    ///
    /// # Panics
    ///
    /// If the slots or the ranges aren't of the kind that the loop was made for.
    ///
    /// # Safety
    ///
    /// In each of the `rows`, each slot must be valid for what its role touches: the `elements`, or a single one, or a
    /// lane mask. No other thread may write any of that, or read the results.
    #[inline]
    pub unsafe fn call(
        &self,
        slots: &Slots,
        elements: Range<usize>,
        rows: Range<usize>,
        alarms: &Alarms,
        should_stop: &dyn Fn() -> bool,
    ) -> usize {
        assert!(self.facts.abi.allows(slots, &elements, &rows), "a loop was called against its ABI");
        let slots = slots.as_slice().as_ptr();
        let mut context = Context::new(should_stop);
        // SAFETY: the pages live as long as `self`. The loop touches each slot as its role and size say, and those
        // were just checked. The caller vouches for that memory.
        let place =
            unsafe { (self.entry)(slots, elements.start, elements.end, rows.start, rows.end, &raw mut context) };
        if self.facts.raises_alarms {
            context.report(alarms);
        }
        place
    }
}
