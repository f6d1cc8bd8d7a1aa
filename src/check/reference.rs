//! The reference evaluator on a kernel's own inputs and outputs.

use super::evaluator::{Argument, evaluate_graph};
use super::library::run_library_kernel;
use super::tensor::Tensor;
use crate::array::{Array, View};
use crate::call::{Input, InputValue, general_specialisation};
use crate::error::Result;
use crate::expr::DType;
use crate::fusion::StageKind;
use crate::graph::{Action, Body, Measure};
use crate::kernel::{Kernel, add_measurement, with_measurements};
use crate::limits;
use crate::process::DefaultFloatMode;
use crate::shape::element_count;
use crate::simplify::simplify;
use crate::typing::{check_before_writing, type_program};

/// Where the reference evaluator takes the values of inexact ops and float reductions from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Inexact {
    /// The evaluator computes inexact ops in f64, and ignores fast maths.
    Precise,
    /// From the library kernel of each, so that the result can be compared bit for bit.
    Library,
}

impl Kernel {
    /// What the reference evaluator gives. It shares the typing with the kernel, but none of its loops. It ignores fast
    /// maths, and computes inexact functions and sums in f64, one element at a time. It is slow.
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run), and if the program's values have more than 2²⁷ elements in all.
    pub fn reference(&self, inputs: &[Input<'_>]) -> Result<Vec<Array>> {
        self.evaluate(inputs, Inexact::Precise)
    }

    pub(crate) fn evaluate(&self, inputs: &[Input<'_>], inexact: Inexact) -> Result<Vec<Array>> {
        self.prepare(inputs, &[])?;
        let elements = inputs.iter().map(|input| element_count(input.shape()).unwrap_or(usize::MAX));
        limits::REFERENCE.check(elements.fold(0, usize::saturating_add))?;
        let _mode = DefaultFloatMode::enter();
        let mut measurements = Vec::new();
        loop {
            let (measure, mut results) = self.evaluate_one_plan(&with_measurements(inputs, &measurements), inexact)?;
            let Some(measure) = measure else { return Ok(results) };
            add_measurement(&mut measurements, measure, results.swap_remove(0))?;
        }
    }

    /// The results, or else the next measure of a length.
    fn evaluate_one_plan(&self, inputs: &[Input<'_>], inexact: Inexact) -> Result<(Option<Measure>, Vec<Array>)> {
        let mut specialisation = general_specialisation(inputs);
        for (ty, declared) in specialisation.inputs.iter_mut().zip(&self.declared().specialisation.inputs) {
            ty.name.clone_from(&declared.name);
        }
        let mut graph = type_program(&self.expr().hashed().program, &specialisation)?;
        let options = &self.selector.options;
        if options.fast_math && inexact == Inexact::Library {
            simplify(&mut graph, options);
        }
        check_before_writing(&mut graph)?;
        let flags = inputs.iter().filter_map(|input| input.view()?.flags());
        let arguments: Vec<_> =
            inputs.iter().map(argument).chain(flags.map(|flags| Argument::Array(tensor(&flags)))).collect();
        let oracle = |action: &Action, dtype, operands: &[Tensor]| on_library_kernel(self, action, dtype, operands);
        let results = evaluate_graph(&graph, &arguments, (inexact == Inexact::Library).then_some(&oracle))?;
        let mut arrays = results.iter().map(array).collect::<Result<Vec<_>>>()?;
        let flags = arrays.split_off(arrays.len() - graph.flagged.len());
        graph.flagged.iter().zip(flags).for_each(|(&index, flags)| arrays[index].set_validity(flags));
        Ok((graph.measure, arrays))
    }
}

fn argument(input: &Input<'_>) -> Argument {
    match &input.value {
        InputValue::Weak(weak) => Argument::Weak(*weak),
        InputValue::Scalar(scalar) => Argument::Array(Tensor::scalar(*scalar)),
        InputValue::View(view) => Argument::Array(tensor(view)),
    }
}

fn tensor(view: &View<'_>) -> Tensor {
    Tensor { dtype: view.dtype(), shape: view.shape().into(), values: view.scalars() }
}

fn array(tensor: &Tensor) -> Result<Array> {
    Array::from_scalars(tensor.dtype, &tensor.shape, &tensor.values)
}

fn on_library_kernel(kernel: &Kernel, action: &Action, dtype: DType, operands: &[Tensor]) -> Result<Tensor> {
    let body = Body::of_action(action, dtype, operands.iter().map(|operand| operand.dtype));
    let arguments = operands.iter().map(array).collect::<Result<Vec<_>>>()?;
    let result = run_library_kernel(body, StageKind::of(action), &arguments, kernel.selector.knobs)?;
    Ok(Tensor { dtype: result.dtype(), shape: result.shape().into(), values: result.scalars().collect() })
}
