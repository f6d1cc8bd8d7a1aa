//! What the compiler does with a program, for people to read.

mod dot;
mod functions;
mod profile;
mod report;
mod stages;

use std::fmt::Write;

use rustc_hash::FxHashMap;

pub use functions::{Function, functions};
pub use profile::StageProfile;
pub use stages::StageReport;

use crate::array::View;
use crate::codegen::{LoopFacts, MachineCode, Sources, Target, generate, listing};
use crate::codelet::mangle;
use crate::error::{Result, error};
use crate::expr::{DType, Expr, Kind, Weak};
use crate::fusion::Stage;
use crate::graph::{Extents, InputType, Signature, Type};
use crate::kernel::{Input, Outlook, outlook};
use crate::lower::Variant;
use crate::options::Options;
use crate::plan::{Plan, plan};
use crate::shape::{Axes, Dims, Tuple};
use crate::typing::Caution;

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
    plan: Plan,
    pub(crate) target: Target,
    /// The inputs' shapes, if they were given.
    shapes: Option<Vec<Dims>>,
    /// The inputs' weak values, if they were given. The bounds of subscripts may need them.
    weak: Option<Vec<Weak>>,
    options: Options,
    /// How a call on those would run.
    outlook: Outlook,
}

/// A form that a program passes through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Emit {
    /// A screenful on all stages, in their order.
    Report,
    /// The program as typed, with every promotion a cast.
    Graph,
    /// The same after the rewrites.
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

/// Plans `expr` as [`Kernel::compile`](crate::Kernel::compile) would.
///
/// # Errors
///
/// As for [`Kernel::compile`](crate::Kernel::compile).
pub fn explain(expr: &Expr, signature: &Signature, options: &Options) -> Result<Explanation> {
    let plan = plan(&expr.hashed().program, signature.inputs(), options, Caution::Usual)?;
    Ok(Explanation {
        plan,
        target: Target::host(options.vector_bits)?,
        shapes: None,
        weak: None,
        options: *options,
        outlook: Outlook::default(),
    })
}

impl Explanation {
    /// Sets the inputs' shapes, from which sizes are worked out. Without them, each axis counts as 1 or 2 long.
    /// A plain integer in a subscript counts as 1.
    ///
    /// # Errors
    ///
    /// Fails if they aren't of the signature's kind, or don't broadcast.
    pub fn with_shapes(self, shapes: &[impl AsRef<[usize]>]) -> Result<Self> {
        let explanation = self.with_checked_shapes(shapes)?;
        let in_c_order = |(shape, input): (&_, &InputType)| match input.ty {
            Type::Weak(Kind::Int) => Input::from(1),
            _ => View::of_layout(input.dtype(), AsRef::as_ref(shape)).into(),
        };
        let inputs: Vec<_> = shapes.iter().zip(&explanation.plan.graph.inputs).map(in_c_order).collect();
        Ok(Self { outlook: outlook(&explanation.plan, &explanation.options, &inputs)?, ..explanation })
    }

    /// As [`with_shapes`](Self::with_shapes), which takes every input to be in C order, but with their own strides and
    /// byte orders. No element is read.
    ///
    /// # Errors
    ///
    /// As for [`with_shapes`](Self::with_shapes).
    pub fn with_inputs(mut self, inputs: &[Input<'_>]) -> Result<Self> {
        self.weak = Some(inputs.iter().map(Input::weak).collect());
        let explanation = self.with_checked_shapes(&inputs.iter().map(Input::shape).collect::<Vec<_>>())?;
        Ok(Self { outlook: outlook(&explanation.plan, &explanation.options, inputs)?, ..explanation })
    }

    fn with_checked_shapes(mut self, shapes: &[impl AsRef<[usize]>]) -> Result<Self> {
        let graph = &self.plan.graph;
        if shapes.len() != graph.inputs.len() {
            return Err(error!(Shape, "there are {} inputs, but {} shapes", graph.inputs.len(), shapes.len()));
        }
        for ((shape, input), label) in shapes.iter().map(AsRef::as_ref).zip(&graph.inputs).zip(&graph.labels) {
            if (shape.len(), Axes::varying(shape)) != (input.rank, input.varying) {
                return Err(error!(Shape, "the signature doesn't allow `{label}` the shape {}", Tuple(shape)));
            }
        }
        self.shapes = Some(shapes.iter().map(|shape| shape.as_ref().into()).collect());
        self.extents()?;
        Ok(self)
    }

    /// Whether the program gets loops of its own.
    pub fn fused(&self) -> bool {
        self.plan.decision.fused
    }

    /// Why it does or doesn't, for people to read.
    pub fn reason(&self) -> &str {
        self.plan.decision.reason
    }

    /// The program after the rewrites. An input that they drop still shapes the results, which this doesn't show.
    pub fn simplified(&self) -> Expr {
        Expr::from_program(self.plan.graph.source())
    }

    /// The name of each rewrite rule that fired, and how often it did.
    pub fn rules(&self) -> Vec<(&str, usize)> {
        self.plan.rules.clone()
    }

    /// The values that are uniform along some axis, and are computed outside its loop, as a program's outputs.
    pub fn hoisted(&self) -> Option<Expr> {
        (!self.plan.hoisted.is_empty()).then(|| Expr::from_program(self.plan.graph.to_program(&self.plan.hoisted)))
    }

    /// The name of each stage's codelet, for a call that is `in_place` or not. An unfused program has none.
    pub fn codelets(&self, in_place: bool) -> Vec<String> {
        self.plan.stages.iter().filter(|_| self.fused()).map(|stage| mangle(&self.plan, stage, in_place)).collect()
    }

    /// Each loop, in the order that they run.
    pub fn stages(&self) -> Vec<StageReport> {
        stages::stage_reports(&self.plan, &self.outlook).collect()
    }

    /// The dtype and shape of each output.
    ///
    /// # Errors
    ///
    /// Fails if an output has too many elements to count.
    pub fn outputs(&self) -> Result<Vec<(DType, Vec<usize>)>> {
        let (graph, extents) = (&self.plan.graph, self.extents()?);
        Ok(graph.outputs.iter().map(|output| (graph[output.node].dtype(), extents[output.shape].to_vec())).collect())
    }

    /// The width of the narrowest loop.
    ///
    /// # Errors
    ///
    /// Fails if no code can be made for this CPU.
    pub fn vector_bits(&self) -> Result<u32> {
        Ok(self.loops()?.iter().map(|facts| facts.width.bits()).min().unwrap_or(128))
    }

    /// The program in one of its forms. Only `Graph` and `Simplified` are meant to be parsed; the rest may change.
    ///
    /// # Errors
    ///
    /// Fails if no code can be made for this CPU.
    pub fn emit(&self, form: Emit) -> Result<String> {
        match form {
            Emit::Report => report::report(self),
            Emit::Graph => Ok(format!("{}\n", self.plan.graph.to_program(&self.plan.typed))),
            Emit::Simplified => Ok(format!("{}\n", self.simplified())),
            Emit::Dot => Ok(dot::dot(&self.plan)),
            Emit::Lanes | Emit::Clif | Emit::Asm => {
                (1..).zip(&self.plan.stages).try_fold(String::new(), |mut text, (number, stage)| {
                    let (code, sources) = self.generate(stage)?;
                    let listing = match form {
                        Emit::Lanes => sources.lanes.to_string(),
                        Emit::Clif => sources.clif.display().to_string(),
                        _ => listing(&code, sources, &self.target)?,
                    };
                    _ = write!(text, "; stage {number}: {}\n{listing}", report::shape_of_loop(&code.facts));
                    Ok(text)
                })
            }
        }
    }

    fn generate(&self, stage: &Stage) -> Result<(MachineCode, Sources)> {
        generate(&stage.body, Variant::expected(&self.plan, stage), &self.target, None)
    }

    fn loops(&self) -> Result<Vec<LoopFacts>> {
        let mut known = FxHashMap::<_, LoopFacts>::default();
        let facts = |stage: &Stage| {
            let key = (stage.body.clone(), Variant::expected(&self.plan, stage));
            let facts =
                known.get(&key).cloned().map_or_else(|| self.generate(stage).map(|(code, _)| code.facts), Ok)?;
            Ok(known.entry(key).or_insert(facts).clone())
        };
        self.plan.stages.iter().map(facts).collect()
    }

    fn extents(&self) -> Result<Extents> {
        let least = || self.plan.graph.inputs.iter().map(|input| input.shape_with(2).into()).collect();
        let shapes: Vec<Dims> = self.shapes.clone().unwrap_or_else(least);
        let weak = |index: usize| self.weak.as_ref().map_or(Weak::Int(1), |weak| weak[index]);
        self.plan.weak.extents(&self.plan.graph, |index| &shapes[index], weak)
    }
}

impl std::fmt::Debug for Explanation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Explanation({})", self.simplified())
    }
}
