//! What the project's own tests need. None of it is stable.

use std::sync::Arc;

use crate::array::Array;
use crate::call::Input;
use crate::check::Inexact;
use crate::codegen::{FIRST_REFUSAL, Target, generate};
use crate::error::Result;
use crate::explain::Explanation;
use crate::expr::{DType, Expr};
use crate::fusion::{Place, Stage};
use crate::graph::{Body, NodeId, Signature, Specialisation};
use crate::kernel::Kernel;
use crate::lower::{Tier, Variant};
use crate::options::Options;
use crate::plan::plan;

pub use crate::runtime::{Event, Knobs, Tally};

/// The kernel, to be run with other sizes.
pub fn with_knobs(mut kernel: Kernel, knobs: &'static Knobs) -> Kernel {
    kernel.selector.knobs = knobs;
    kernel
}

/// Why the widening pass refused a loop, if it ever has in this process.
pub fn first_refusal() -> Option<&'static str> {
    FIRST_REFUSAL.get().map(String::as_str)
}

/// The reference evaluator's results, with each inexact op taken from its library kernel, to compare bit for bit.
pub fn reference_on_library_kernels(kernel: &Kernel, inputs: &[Input<'_>]) -> Result<Vec<Array>> {
    kernel.evaluate(inputs, Inexact::Library)
}

/// The explanation for `x86-64-v2`, `x86-64-v3`, `x86-64-v4` or `aarch64`.
pub fn for_target(mut explanation: Explanation, target: &str) -> Result<Explanation> {
    explanation.target = Target::named(target)?;
    Ok(explanation)
}

/// One tier of a stage's loop.
pub struct Code {
    pub bytes: Vec<u8>,
    pub entry: usize,
    pub block: usize,
    pub vector_bits: u32,
    /// Which input each argument is, if it is one.
    pub arguments: Vec<Option<usize>>,
}

/// Makes each stage's loops for a named target, with as many tiers as it can reach.
pub fn generate_for(expr: &Expr, signature: &Signature, options: &Options, target: &str) -> Result<Vec<Vec<Code>>> {
    let plan = plan(&expr.hashed().program, &Specialisation::usual(signature.inputs()), options)?;
    let target = Target::named(target)?;
    let tiers = |(stage, (body, variant)): (&Stage, (Arc<Body>, Variant))| {
        let (mut codes, mut last) = (Vec::new(), None);
        for tier in [Tier::Ordinary, Tier::Special, Tier::Huge] {
            let (code, _) = generate(&body, variant.in_tier(tier), &target, last.as_ref())?;
            let input = |&(_, place): &(NodeId, Place)| {
                if let Place::Input(index) = place { Some(index) } else { None }
            };
            let arguments = stage.arguments.iter().map(input).collect();
            let facts = code.facts;
            codes.push(Code {
                bytes: code.bytes,
                entry: code.instructions.start,
                block: facts.abi.block,
                vector_bits: facts.width.bits(),
                arguments,
            });
            if !facts.may_leave {
                break;
            }
            last = Some(facts);
        }
        Ok(codes)
    };
    let loops = |stage| Variant::expected(&plan, stage).into_iter().map(move |own| (stage, own));
    plan.split.stages.iter().flat_map(loops).map(tiers).collect()
}

/// Each rewrite rule's name, whether it is fast maths, and its examples: a dtype, a program, and what it becomes.
pub fn rules() -> impl Iterator<Item = (&'static str, bool, &'static [(DType, &'static str, &'static str)])> {
    let [exact, fast] = crate::simplify::RULES;
    let describe =
        |rules: &'static [crate::simplify::Rule], fast| rules.iter().map(move |rule| (rule.name, fast, rule.examples));
    describe(exact, false).chain(describe(fast, true))
}
