//! From a call's arguments to its plan and its call. Every way to run, prepare, explain or measure comes through here.

use std::sync::Arc;

use super::cache::ProgramCache;
use crate::call::{Arguments, Attempt, BoundCall, CompiledPlan, Input, StagedCall};
use crate::error::{Result, counted, ensure, error};
use crate::graph::{Assumptions, Conventions, InputType, Specialisation};
use crate::options::Options;
use crate::runtime::{Event, Knobs};
use crate::shape::Axes;

/// A program, and all that decides on its plans beside the arguments.
#[derive(Clone)]
pub(crate) struct Selector {
    pub(super) cache: Arc<ProgramCache>,
    pub options: Options,
    pub knobs: &'static Knobs,
    /// Whether results are cast to outputs of other dtypes, or such outputs are refused.
    pub(super) casts_outputs: bool,
    /// Whether no one minds what the outputs hold after a failure, even those that the host has allocated.
    pub(super) outputs_are_new: bool,
    pub(super) conventions: &'static Conventions,
    /// The usual plan of a kernel. Inputs must then have its dtypes and ranks, and they take its names.
    pub declared: Option<Arc<CompiledPlan>>,
}

impl Selector {
    pub(super) fn new(cache: Arc<ProgramCache>, options: &Options) -> Self {
        Self {
            cache,
            options: *options,
            knobs: &Knobs::USUAL,
            casts_outputs: false,
            outputs_are_new: false,
            conventions: &Conventions::PLAIN,
            declared: None,
        }
    }

    /// Calls `work` with the call for these arguments. If that returns `None`, since a plain integer doesn't fit where
    /// the plan assumes so, it gets the call of a plan that doesn't assume it.
    #[inline]
    pub fn with_call<T>(
        &self,
        arguments: Arguments<'_>,
        mut work: impl FnMut(BoundCall<'_>) -> Result<Option<T>>,
    ) -> Result<T> {
        if let Some(declared) = self.declared.as_ref().filter(|declared| has_names_of(declared, arguments.inputs))
            && declared.suits(arguments.outputs.is_empty())
            && let Some(call) = BoundCall::flat(declared, arguments)
            && let Some(outcome) = work(call)?
        {
            return Ok(outcome);
        }
        self.with_any_call(arguments, &mut work)
    }

    #[inline(never)]
    pub(super) fn with_any_call<T>(
        &self,
        arguments: Arguments<'_>,
        work: &mut impl FnMut(BoundCall<'_>) -> Result<Option<T>>,
    ) -> Result<T> {
        self.check_types(arguments.inputs)?;
        if let Some(outcome) = self.with_call_assuming(true, arguments, work)? {
            return Ok(outcome);
        }
        self.knobs.note(Event::Replanned);
        let outcome = self.with_call_assuming(false, arguments, work)?;
        outcome.ok_or_else(|| error!(Internal, "a bug in mapfuse: a plan assumes that an integer fits, and may not"))
    }

    /// Takes a staged call that is known, or a flat one of a plan that is known, or else makes what is lacking.
    #[inline]
    fn with_call_assuming<T>(
        &self,
        weak_integers_fit: bool,
        arguments: Arguments<'_>,
        work: &mut impl FnMut(BoundCall<'_>) -> Result<T>,
    ) -> Result<T> {
        let assumptions = Assumptions { weak_integers_fit, ..Assumptions::ALL };
        // The second try also follows an error in a loop, and must then find out which it was.
        let outputs_are_new = arguments.outputs.is_empty() || self.outputs_are_new && weak_integers_fit;
        for call in self.cache.calls().iter() {
            if call.compiled.specialisation.assumptions.weak_integers_fit == weak_integers_fit
                && call.compiled.suits(outputs_are_new)
                && std::ptr::eq(call.knobs, self.knobs)
                && let Some(bound) = BoundCall::staged(call, arguments)
                && self.is_own(&call.compiled, arguments.inputs)
            {
                self.knobs.note(Event::Replayed);
                return work(bound);
            }
        }
        for compiled in self.cache.plans().iter() {
            if (Assumptions { outputs_are_new: true, ..compiled.specialisation.assumptions }) == assumptions
                && compiled.suits(outputs_are_new)
                && let Some(bound) = BoundCall::flat(compiled, arguments)
                && self.is_own(compiled, arguments.inputs)
                && has_axes_of(compiled, arguments.inputs)
                && (compiled.specialisation.casts.is_empty() || !arguments.outputs.is_empty())
            {
                return work(bound);
            }
        }
        self.with_new_call(assumptions, outputs_are_new, arguments, work)
    }

    #[cold]
    fn with_new_call<T>(
        &self,
        assumptions: Assumptions,
        outputs_are_new: bool,
        arguments: Arguments<'_>,
        work: &mut dyn FnMut(BoundCall<'_>) -> Result<T>,
    ) -> Result<T> {
        let mut wanted = Specialisation { assumptions, ..self.usual_specialisation(arguments.inputs) };
        let mut compiled = self.plan(&wanted)?;
        let own = compiled.plan.graph.results().iter().map(|output| output.own_dtype);
        let given = arguments.outputs.iter().map(|output| output.dtype());
        if self.casts_outputs && own.len() == given.len() && own.ne(given.clone()) {
            wanted.casts = given.collect();
            compiled = self.plan(&wanted)?;
        }
        if !compiled.suits(outputs_are_new) {
            wanted.assumptions.outputs_are_new = false;
            compiled = self.plan(&wanted)?;
        }
        if let Some(bound) = BoundCall::flat(&compiled, arguments) {
            return work(bound);
        }
        // Each round drops an assumption, so there are few.
        let call = loop {
            match StagedCall::prepare(&compiled, arguments, self.knobs)? {
                Attempt::Ready(call) => break call,
                Attempt::Broke(broken) => {
                    let fewer = wanted.assumptions.without(broken);
                    ensure!(fewer != wanted.assumptions, "a plan relies on what it may not assume");
                    self.knobs.note(Event::Replanned);
                    wanted.assumptions = fewer;
                    compiled = self.plan(&wanted)?;
                }
            }
        };
        self.cache.add_call(&call);
        let bound = BoundCall::staged(&call, arguments);
        work(bound.ok_or_else(|| error!(Internal, "a bug in mapfuse: a call doesn't fit its own arguments"))?)
    }

    #[inline]
    pub(super) fn check_types(&self, inputs: &[Input<'_>]) -> Result<()> {
        let own = inputs.iter().rposition(|input| !input.is_measured()).map_or(0, |last| last + 1);
        self.declared.as_ref().map_or(Ok(()), |declared| check_types(declared, &inputs[..own]))
    }

    /// The usual plan for these inputs. Finding one that is known allocates nothing.
    #[inline]
    pub(super) fn usual_plan(&self, inputs: &[Input<'_>]) -> Result<Arc<CompiledPlan>> {
        let is_usual = |compiled: &&Arc<CompiledPlan>| {
            compiled.takes(inputs)
                && has_axes_of(compiled, inputs)
                && self.is_own(compiled, inputs)
                && compiled.specialisation.assumptions == Assumptions::ALL
                && compiled.specialisation.casts.is_empty()
        };
        let known = self.cache.plans().iter().find(is_usual).cloned();
        known.map_or_else(|| self.plan(&self.usual_specialisation(inputs)), Ok)
    }

    fn usual_specialisation(&self, inputs: &[Input<'_>]) -> Specialisation {
        let input_type = |(index, input): (usize, &Input<'_>)| match &self.declared {
            Some(declared) if let Some(own) = declared.specialisation.inputs.get(index) => {
                InputType { name: own.name.clone(), ..input.input_type() }
            }
            _ => input.input_type(),
        };
        let inputs: Vec<_> = inputs.iter().enumerate().map(input_type).collect();
        Specialisation { conventions: *self.conventions, ..Specialisation::usual(&inputs) }
    }

    /// The plan for a specialisation, which is made on first need.
    pub(super) fn plan(&self, wanted: &Specialisation) -> Result<Arc<CompiledPlan>> {
        self.options.validate()?;
        let is_wanted = |known: &&Arc<CompiledPlan>| known.specialisation == *wanted && self.has_options_of(known);
        if let Some(known) = self.declared.iter().chain(self.cache.plans().iter()).find(is_wanted) {
            return Ok(known.clone());
        }
        let compiled = Arc::new(CompiledPlan::new(&self.cache.expr, wanted.clone(), &self.options)?);
        self.cache.add_plan(&compiled);
        Ok(compiled)
    }

    /// Whether a plan that takes these inputs also has their names, and this selector's choices.
    #[inline]
    pub(super) fn is_own(&self, compiled: &CompiledPlan, inputs: &[Input<'_>]) -> bool {
        let Specialisation { inputs: types, casts, conventions, .. } = &compiled.specialisation;
        let has_names = match &self.declared {
            Some(declared) => declared.specialisation.inputs.iter().zip(types).all(|(own, ty)| own.name == ty.name),
            None => inputs.iter().zip(types).all(|(input, ty)| input.name == ty.name()),
        };
        has_names
            && self.has_options_of(compiled)
            && conventions == self.conventions
            && (self.casts_outputs || casts.is_empty())
    }

    /// Whether a plan of this selector's that takes these inputs binds them as a new call would.
    #[inline]
    pub(super) fn names_agree(&self, compiled: &CompiledPlan, inputs: &[Input<'_>]) -> bool {
        match &self.declared {
            Some(declared) => has_names_of(declared, inputs),
            None => self.is_own(compiled, inputs),
        }
    }

    #[inline]
    fn has_options_of(&self, compiled: &CompiledPlan) -> bool {
        compiled.options == Options { threads: None, ..self.options } && self.options.threads != Some(0)
    }
}

/// Whether the same axes have length 1.
#[inline]
pub(super) fn has_axes_of(compiled: &CompiledPlan, inputs: &[Input<'_>]) -> bool {
    inputs.iter().zip(&compiled.specialisation.inputs).all(|(input, ty)| Axes::varying(input.shape()) == ty.varying)
}

/// Whether each input that has a name has the one that the plan calls it.
#[inline]
pub(super) fn has_names_of(compiled: &CompiledPlan, inputs: &[Input<'_>]) -> bool {
    inputs.iter().zip(&compiled.plan.graph.labels).all(|(input, label)| input.name.is_none_or(|name| name == label))
}

#[inline]
fn check_types(declared: &CompiledPlan, inputs: &[Input<'_>]) -> Result<()> {
    let types = &declared.specialisation.inputs;
    if inputs.len() != types.len() {
        return Err(error!(Type, "the kernel takes {}, but is given {}", counted(types.len(), "input"), inputs.len()));
    }
    for ((input, expected), label) in inputs.iter().zip(types).zip(&declared.plan.graph.labels) {
        if input.ty() != expected.ty || input.shape().len() != expected.rank {
            return Err(error!(
                Type,
                "`{label}` is {}, but the kernel was compiled for {expected}",
                input.input_type()
            ));
        }
        if let Some(name) = input.name.filter(|name| name != label) {
            return Err(error!(Name, "`{name}` is given where the kernel takes `{label}`")
                .with_help("keep the signature's order"));
        }
    }
    Ok(())
}
