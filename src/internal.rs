//! What the Python package and the project's own tests need. None of it is stable.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::check::Inexact;
use crate::codegen::{LONGEST_BLOCK, Target, generate};
use crate::error::Result;
use crate::expr::{DType, Expr, Form, Program};
use crate::fusion::{Place, Stage};
use crate::graph::Signature;
use crate::lower::{Tier, Variant};
use crate::plan::plan;
use crate::runtime::expected_variant;
use crate::typing::Caution;
use crate::{Array, Explanation, Input, Kernel, Options};

pub use crate::expr::adapt::{Part, cast_outputs, split_reductions, widen_like_numexpr};

/// The cached kernel for a call.
#[inline]
pub fn kernel_for(expr: &Expr, inputs: &[Input<'_>], options: &Options) -> Result<Kernel> {
    crate::runtime::kernel_for(expr, inputs, options)
}

/// Checks options before any program meets them.
pub fn validate(options: &Options) -> Result<()> {
    options.validate()
}

/// Whether the fault is in the arrays that were to take the results.
pub fn blames_output(error: &crate::Error) -> bool {
    error.blames_output()
}

/// Parses through a cache.
#[inline]
pub fn parse(text: &str) -> Result<Expr> {
    crate::runtime::parse_cached(text)
}

/// Each name and placeholder that the program reads, in order, with whether it has a value of its own.
pub fn variables(expr: &Expr) -> Vec<(String, bool)> {
    let (program, mut seen) = (expr.hashed().program, FxHashSet::default());
    let variables = program.terms.values().filter_map(|term| match &term.form {
        Form::Name(name) => Some((name.to_string(), Program::constant_named(name).is_some())),
        Form::Placeholder(index) => Some((format!("_{}", *index as u128 + 1), false)),
        _ => None,
    });
    variables.filter(|variable| seen.insert(variable.clone())).collect()
}

/// Visits each result's dtype and shape, and its strides if they aren't C's.
#[inline]
pub fn for_each_layout<E: From<crate::Error>>(
    kernel: &Kernel,
    inputs: &[Input<'_>],
    visit: impl FnMut(DType, &[usize], Option<&[isize]>) -> Result<(), E>,
) -> Result<(), E> {
    kernel.for_each_layout(inputs, visit)
}

/// The reference evaluator's results, with each inexact op taken from its library kernel, to compare bit for bit.
pub fn reference_on_library_kernels(kernel: &Kernel, inputs: &[Input<'_>]) -> Result<Vec<Array>> {
    kernel.evaluate(inputs, Inexact::Library)
}

/// The dtype of each result.
pub fn output_dtypes(kernel: &Kernel) -> SmallVec<[DType; 4]> {
    let graph = &kernel.parts().2.graph;
    graph.outputs.iter().map(|output| graph[output.node].dtype()).collect()
}

/// The explanation for `x86-64-v2`, `x86-64-v3` or `aarch64`.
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

/// Makes each stage's loop for a named target, with as many tiers as it can reach.
pub fn generate_for(expr: &Expr, signature: &Signature, options: &Options, target: &str) -> Result<Vec<Vec<Code>>> {
    let (plan, target) =
        (plan(&expr.hashed().program, signature.inputs(), options, Caution::Usual)?, Target::named(target)?);
    let tiers = |stage: &Stage| {
        let mut codes = Vec::<Code>::new();
        for tier in [Tier::Ordinary, Tier::Special, Tier::Huge] {
            let longest = codes.last().map_or(LONGEST_BLOCK, |code| code.block);
            let (code, _) =
                generate(&stage.body, Variant { tier, ..expected_variant(&plan, stage) }, &target, longest)?;
            let input = |&(_, place): &(crate::graph::NodeId, Place)| {
                if let Place::Input(index) = place { Some(index) } else { None }
            };
            let (arguments, facts) = (stage.arguments.iter().map(input).collect(), code.facts);
            codes.push(Code {
                bytes: code.bytes,
                entry: code.instructions.start,
                block: facts.block,
                vector_bits: facts.vector_bits,
                arguments,
            });
            if !facts.may_leave {
                break;
            }
        }
        Ok(codes)
    };
    plan.stages.iter().map(tiers).collect()
}

/// Each rewrite rule's name, whether it is fast maths, and its examples: a dtype, a program, and what it becomes.
pub fn rules() -> impl Iterator<Item = (&'static str, bool, &'static [(DType, &'static str, &'static str)])> {
    let [exact, fast] = crate::simplify::RULES;
    let describe =
        |rules: &'static [crate::simplify::Rule], fast| rules.iter().map(move |rule| (rule.name, fast, rule.examples));
    describe(exact, false).chain(describe(fast, true))
}
