//! A loop's instructions, for people to read.

use cranelift::codegen::Context;
use cranelift::codegen::control::ControlPlane;

use super::{MachineCode, Sources, Target, x86};
use crate::error::{Result, error};
use crate::process::hold_off_forks;

/// x86 code is decoded, in Intel's syntax, since the widening pass has rewritten it. Any other is as Cranelift made it,
/// so Cranelift can print it.
pub(crate) fn listing(code: &MachineCode, sources: Sources, target: &Target) -> Result<String> {
    let _no_fork = hold_off_forks();
    if target.is_x86() {
        return Ok(x86::listing(&code.bytes, code.instructions.start));
    }
    let mut context = Context::for_function(sources.clif);
    context.set_disasm(true);
    let compiled = context.compile(&*target.finished, &mut ControlPlane::default());
    let text = compiled.ok().and_then(|compiled| compiled.vcode.clone());
    text.ok_or_else(|| error!(Internal, "Cranelift can't list a loop that it has compiled"))
}
