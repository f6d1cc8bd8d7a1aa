//! A program's plans for one signature, and which of them a call runs.

#![expect(unsafe_code, reason = "runs a call that was prepared for these arguments")]

use super::Input;
use super::call::Call;
use super::compiled::CompiledPlan;
use super::places::Arguments;
use super::recent::{LastCall, Recent, Remembered};
use super::shapes::CallShapes;
use crate::array::ViewMut;
use crate::error::{Result, ensure};
use crate::eval::WeakValues;
use crate::expr::Expr;
use crate::graph::InputType;
use crate::options::Options;
use crate::plan::plan;
use crate::process::Once;
use crate::runtime::{Control, Knobs};
use crate::typing::Caution;

pub(super) struct Plans {
    pub expr: Expr,
    pub options: Options,
    pub usual: CompiledPlan,
    /// It keeps dear values that the usual plan computes in several stages. Calls with room for those run it.
    pub keeping: Option<CompiledPlan>,
    /// For the rare call that breaks something which the usual plan takes for granted.
    cautious: Once<Result<CompiledPlan>>,
    pub recent: Recent,
}

fn compiled(expr: &Expr, inputs: &[InputType], options: &Options, caution: Caution) -> Result<CompiledPlan> {
    CompiledPlan::new(plan(&expr.hashed().program, inputs, options, caution)?.with_sets(caution)?, options)
}

impl Plans {
    pub fn new(expr: &Expr, inputs: &[InputType], options: &Options) -> Result<Self> {
        let usual = compiled(expr, inputs, options, Caution::Usual)?;
        let keeping = usual.plan.keeping()?.map(|plan| CompiledPlan::new(plan, options)).transpose()?;
        Ok(Self {
            expr: expr.clone(),
            options: *options,
            usual,
            keeping,
            cautious: Once::new(),
            recent: Recent::default(),
        })
    }

    /// Runs the last call again if it fits, or else a new one. `known` must be what `recent` has for these inputs.
    #[inline]
    pub fn run(
        &self,
        known: &mut Remembered,
        inputs: &[Input<'_>],
        outputs: &[ViewMut<'_>],
        control: &Control<'_>,
    ) -> Result<()> {
        let (compiled, mut weak) = (&self.usual, WeakValues::default());
        if known.last.is_none() && !known.shapes.suit(&compiled.plan) {
            return self.run_cautiously(inputs, outputs, control);
        }
        match known.shapes.weak_values(compiled, inputs, &mut weak) {
            Err(_) if compiled.plan.graph.assumes_weak_integers_fit => {
                return self.run_cautiously(inputs, outputs, control);
            }
            outcome => outcome?,
        }
        let arguments = Arguments { inputs, outputs, weak: &weak };
        let fits = |last: &LastCall| {
            last.is_for(outputs, control.knobs) && last.call.has_the_hazards_of(self.plan_of(last), arguments)
        };
        let last = match &mut known.last {
            Some(last) if fits(last) => last,
            other => other.insert(self.prepare(&known.shapes, arguments, control.knobs)?),
        };
        // SAFETY: it was made for these arguments, or for ones that were just found to lie in the same way.
        unsafe { last.call.run(self.plan_of(last), &known.shapes, arguments, control, || ()) }
    }

    #[inline]
    fn plan_of(&self, last: &LastCall) -> &CompiledPlan {
        self.keeping.as_ref().filter(|_| last.is_keeping).unwrap_or(&self.usual)
    }

    /// The shapes must suit the usual plan.
    #[inline(never)]
    fn prepare(&self, shapes: &CallShapes, arguments: Arguments<'_>, knobs: &'static Knobs) -> Result<LastCall> {
        if let Some(keeping) = self.keeping.as_ref().filter(|keeping| shapes.suit(&keeping.plan)) {
            let call = Call::new(keeping, shapes, arguments, true, knobs)?;
            if knobs.is_worth_keeping(call.kept_bytes(keeping)) {
                return Ok(LastCall::new(call, true, arguments.outputs, knobs));
            }
        }
        Ok(LastCall::new(Call::new(&self.usual, shapes, arguments, true, knobs)?, false, arguments.outputs, knobs))
    }

    #[cold]
    fn run_cautiously(&self, inputs: &[Input<'_>], outputs: &[ViewMut<'_>], control: &Control<'_>) -> Result<()> {
        let (compiled, shapes, weak) = self.cautious(inputs)?;
        let arguments = Arguments { inputs, outputs, weak: &weak };
        let call = Call::new(compiled, &shapes, arguments, true, control.knobs)?;
        // SAFETY: it was made for these arguments.
        unsafe { call.run(compiled, &shapes, arguments, control, || ()) }
    }

    /// The usual plan if these inputs suit it, or else the cautious one, and what it makes of them.
    pub fn fitting(&self, inputs: &[Input<'_>]) -> Result<(&CompiledPlan, CallShapes, WeakValues)> {
        let (usual, mut weak) = (&self.usual, WeakValues::default());
        let shapes = CallShapes::new(&usual.plan, inputs)?;
        let is_usual = shapes.suit(&usual.plan) && shapes.weak_values(usual, inputs, &mut weak).is_ok();
        if is_usual { Ok((usual, shapes, weak)) } else { self.cautious(inputs) }
    }

    /// The cautious plan, and what it makes of these inputs.
    fn cautious(&self, inputs: &[Input<'_>]) -> Result<(&CompiledPlan, CallShapes, WeakValues)> {
        let (types, options) = (&self.usual.plan.graph.inputs, &self.options);
        let make = || compiled(&self.expr, types, options, Caution::Full);
        let compiled = self.cautious.get_or_init(make).as_ref().map_err(Clone::clone)?;
        let (shapes, mut weak) = (CallShapes::new(&compiled.plan, inputs)?, WeakValues::default());
        ensure!(shapes.suit(&compiled.plan), "the cautious plan doesn't fit");
        shapes.weak_values(compiled, inputs, &mut weak)?;
        Ok((compiled, shapes, weak))
    }
}
