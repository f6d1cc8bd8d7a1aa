//! What the compiler does with a program, for people to read.

mod dot;
mod functions;
mod profile;
mod report;
mod stages;

use std::fmt::Write;
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use functions::{Function, functions};
pub use profile::StageProfile;
pub use stages::StageReport;

use crate::call::{Call, CompiledPlan, Input};
use crate::codegen::{LoopFacts, Target, generate, listing};
use crate::codelet::mangle;
use crate::error::{Result, counted, error};
use crate::expr::{DType, Expr, Weak};
use crate::fusion::Stage;
use crate::graph::{Body, Extents, Signature};
use crate::kernel::{Kernel, Prepared, Selector};
use crate::lower::Variant;
use crate::options::Options;
use crate::plan::Plan;
use crate::shape::{Axes, Tuple};

/// A program's plan. Nothing is run, and machine code is made only for what asks about it.
///
/// ```
/// use mapfuse::{DType, Options, Signature};
///
/// let plan = mapfuse::explain(&"(x*1 + y) / 4".parse()?, &Signature::new([DType::F32; 2]), &Options::default())?;
/// assert!(plan.fused());
/// assert_eq!(plan.simplified().to_string(), "(x + y) * 0.25");
/// assert_eq!(plan.codelets(false), ["MULTIPLYu_ADDu_float_1__float_2__d_0z25f_d0000"]);
/// # Ok::<(), mapfuse::Error>(())
/// ```
pub struct Explanation {
    selector: Selector,
    /// The plan that the call runs, or else the usual one for the signature.
    compiled: Arc<CompiledPlan>,
    /// The call, once the inputs' shapes are known.
    call: Option<Call>,
    /// The plans that run before it, and each measure a length.
    measuring: Vec<Arc<CompiledPlan>>,
    pub(crate) target: Target,
}

/// A form that a program passes through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Emit {
    /// A screenful on all stages, in their order.
    Report,
    /// The program as typed, with every promotion a cast.
    Graph,
    /// The typed program after the rewrites.
    Simplified,
    /// The simplified graph for Graphviz.
    Dot,
    /// Each loop as lane ops.
    Lanes,
    /// Each loop in Cranelift's IR, before it is widened.
    Clif,
    /// Each loop's machine code.
    Asm,
}

/// Plans `expr` as [`Kernel::compile`] would. A call with unusual shapes may run another plan, which
/// [`with_inputs`](Explanation::with_inputs) shows.
///
/// # Errors
///
/// As for [`Kernel::compile`].
pub fn explain(expr: &Expr, signature: &Signature, options: &Options) -> Result<Explanation> {
    let kernel = Kernel::planned(expr, signature, options)?;
    Explanation::of(&kernel.selector, kernel.declared(), None)
}

impl Prepared {
    /// The plan that it runs, and how.
    ///
    /// # Errors
    ///
    /// Fails if this CPU isn't supported.
    pub fn explain(&self) -> Result<Explanation> {
        Explanation::of(&self.selector, self.call.compiled(), (!self.needs_measuring()).then(|| self.call.clone()))
    }
}

impl Explanation {
    fn of(selector: &Selector, first: &Arc<CompiledPlan>, call: Option<Call>) -> Result<Self> {
        let mut measuring = selector.plans_from(first)?;
        let compiled = measuring.pop().unwrap_or_else(|| first.clone());
        Ok(Self {
            selector: selector.clone(),
            compiled,
            call,
            measuring,
            target: Target::host(selector.options.vector_bits)?,
        })
    }

    /// As [`with_inputs`](Self::with_inputs), for inputs of these shapes in C order. A plain number counts as 1.
    ///
    /// # Errors
    ///
    /// As for [`with_inputs`](Self::with_inputs).
    pub fn with_shapes(self, shapes: &[impl AsRef<[usize]>]) -> Result<Self> {
        let shapes: Vec<_> = shapes.iter().map(AsRef::as_ref).collect();
        self.check_shapes(&shapes)?;
        let compiled = self.compiled.clone();
        let types = compiled.specialisation.inputs.iter().zip(shapes);
        let input = |(ty, shape)| {
            let input = Input::standing_for(ty, shape)?;
            Ok(ty.name().into_iter().fold(input, Input::named))
        };
        self.with_inputs(&types.map(input).collect::<Result<Vec<_>>>()?)
    }

    /// The explanation of a call on these inputs, into new arrays. No element is read. Without inputs or shapes, each
    /// axis counts as 1 or 2 long.
    ///
    /// # Errors
    ///
    /// Fails if they aren't of the signature's kind, or don't broadcast.
    pub fn with_inputs(self, inputs: &[Input<'_>]) -> Result<Self> {
        self.check_shapes(&inputs.iter().map(Input::shape).collect::<Vec<_>>())?;
        Ok(Self { target: self.target, ..self.selector.prepare(inputs, &[])?.explain()? })
    }

    fn check_shapes(&self, shapes: &[&[usize]]) -> Result<()> {
        let graph = &self.plan().graph;
        let inputs: Vec<_> = graph.own_inputs().iter().filter(|input| !input.annotation().is_measured).collect();
        if shapes.len() != inputs.len() {
            return Err(error!(
                Shape,
                "the program has {}, but is given {}",
                counted(inputs.len(), "input"),
                counted(shapes.len(), "shape")
            ));
        }
        for ((shape, input), label) in shapes.iter().zip(inputs).zip(&graph.labels) {
            if (shape.len(), Axes::varying(shape)) != (input.rank, input.varying) {
                return Err(error!(Shape, "the signature doesn't allow `{label}` the shape {}", Tuple(shape)));
            }
        }
        Ok(())
    }

    fn plan(&self) -> &Plan {
        &self.compiled.plan
    }

    /// Whether the program gets loops of its own.
    pub fn fused(&self) -> bool {
        self.plan().decision.fused
    }

    /// Why it does or doesn't, for people to read.
    pub fn reason(&self) -> &str {
        self.plan().decision.reason
    }

    /// The program after the rewrites. An input that they drop still shapes the results, which this doesn't show.
    pub fn simplified(&self) -> Expr {
        Expr::from_program(self.plan().graph.source())
    }

    /// The name of each rewrite rule that fired, and how often it did.
    pub fn rules(&self) -> Vec<(&str, usize)> {
        self.plan().rules.clone()
    }

    /// The values that are uniform along some axis, and are computed outside its loop, as a program's outputs.
    pub fn hoisted(&self) -> Option<Expr> {
        (!self.plan().hoisted.is_empty())
            .then(|| Expr::from_program(self.plan().graph.to_program(&self.plan().hoisted)))
    }

    /// The name of each stage's codelet, for a call that is `in_place` or not. An unfused program has none.
    pub fn codelets(&self, in_place: bool) -> Vec<String> {
        let plans = self.measuring.iter().map(|compiled| &compiled.plan).chain([self.plan()]);
        let names =
            |plan: &Plan| plan.split.stages.iter().map(|stage| mangle(plan, stage, in_place)).collect::<Vec<_>>();
        plans.filter(|plan| plan.decision.fused).flat_map(names).collect()
    }

    /// Each loop, in the order that they run.
    pub fn stages(&self) -> Vec<StageReport> {
        stages::stage_reports(self.plan(), self.call.as_ref()).collect()
    }

    /// The dtype and shape of each output.
    ///
    /// # Errors
    ///
    /// Fails if an output has too many elements to count.
    pub fn outputs(&self) -> Result<Vec<(DType, Vec<usize>)>> {
        let graph = &self.plan().graph;
        let extents = self.extents()?;
        Ok(graph.results().iter().map(|output| (output.own_dtype, extents[output.shape].to_vec())).collect())
    }

    /// The width of the narrowest loop.
    ///
    /// # Errors
    ///
    /// Fails if no code can be made for this CPU.
    pub fn vector_bits(&self) -> Result<u32> {
        Ok(self.loops()?.iter().flatten().map(|facts| facts.width.bits()).min().unwrap_or(128))
    }

    /// The program in one of its forms. Only `Graph` and `Simplified` are meant to be parsed; the rest may change.
    ///
    /// # Errors
    ///
    /// Fails if no code can be made for this CPU.
    pub fn emit(&self, form: Emit) -> Result<String> {
        match form {
            Emit::Report => report::report(self),
            Emit::Graph => Ok(format!("{}\n", self.plan().graph.to_program(&self.plan().typed))),
            Emit::Simplified => Ok(format!("{}\n", self.simplified())),
            Emit::Dot => Ok(dot::dot(self.plan())),
            Emit::Lanes | Emit::Clif | Emit::Asm => {
                let mut text = String::new();
                for (number, stage) in (1..).zip(&self.plan().split.stages) {
                    for (body, variant) in Variant::expected(self.plan(), stage) {
                        let (code, sources) = generate(&body, variant, &self.target, None)?;
                        let listing = match form {
                            Emit::Lanes => sources.lanes.to_string(),
                            Emit::Clif => sources.clif.display().to_string(),
                            _ => listing(&code, sources, &self.target)?,
                        };
                        _ = write!(text, "; stage {number}: {}\n{listing}", report::shape_of_loop(&code.facts));
                    }
                }
                Ok(text)
            }
        }
    }

    /// The generated loops of each stage.
    fn loops(&self) -> Result<Vec<Vec<LoopFacts>>> {
        let mut known = FxHashMap::<_, LoopFacts>::default();
        let mut facts = |key: (Arc<Body>, Variant)| {
            let made = || generate(&key.0, key.1, &self.target, None).map(|(code, _)| code.facts);
            let facts = known.get(&key).cloned().map_or_else(made, Ok)?;
            Ok(known.entry(key).or_insert(facts).clone())
        };
        let of_stage = |stage: &Stage| Variant::expected(self.plan(), stage).into_iter().map(&mut facts).collect();
        self.plan().split.stages.iter().map(of_stage).collect()
    }

    fn extents(&self) -> Result<Extents> {
        if let Some(call) = &self.call {
            return call.extents();
        }
        let Plan { graph, weak, .. } = self.plan();
        let shapes: Vec<_> = graph.inputs.iter().map(|input| input.shape_with(2)).collect();
        weak.extents(graph, |index| &shapes[index], |_| Weak::Int(1))
    }
}

impl std::fmt::Debug for Explanation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Explanation({})", self.simplified())
    }
}
