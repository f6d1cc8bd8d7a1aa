//! Runs a kernel beside the reference evaluator, on special and on random values.

use super::reference::Inexact;
use super::rounds::{fill, rounds, tame_rounds};
use super::tensor::source_index;
use super::values::Random;
use crate::array::Array;
use crate::call::{Input, InputValue};
use crate::error::{ErrorKind, Result, error};
use crate::expr::{DType, Op, Scalar};
use crate::graph::{Action, InputType, NodeId};
use crate::kernel::Kernel;

/// What [`Kernel::verify`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verification {
    /// How many results were compared.
    pub compared: usize,
    /// How many ULPs a result may be from the reference. It is 0 unless the program is a single inexact op.
    pub allowed: u64,
    /// The result that is furthest from the reference, unless all agree.
    pub worst: Option<Difference>,
}

/// A result that isn't the reference's.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Difference {
    /// Which output, from 0.
    pub output: usize,
    /// Each input's name, and its element at that place. An input that doesn't broadcast to the output is left out.
    pub inputs: Vec<(String, Scalar)>,
    /// What the kernel gave.
    pub found: Scalar,
    /// What the reference evaluator gave.
    pub expected: Scalar,
    /// How far apart they are.
    pub ulps: u64,
}

impl Verification {
    /// Whether every result was within the bound.
    pub fn passed(&self) -> bool {
        self.worst.as_ref().is_none_or(|worst| worst.ulps <= self.allowed)
    }
}

impl Kernel {
    /// Compares the kernel with the reference evaluator, on special values in every lane and in the tail, and on
    /// seeded random ones.
    ///
    /// A single inexact op is held to its bound in ULPs. In any other program an error may grow without limit, so each
    /// inexact op's value is taken from its library kernel, and all bits must agree.
    ///
    /// # Errors
    ///
    /// Fails if the kernel and the reference evaluator don't refuse the same inputs, or refuse all that are tried.
    pub fn verify(&self) -> Result<Verification> {
        self.verify_with(&|inputs| self.map(inputs))
    }

    /// As [`verify`](Self::verify), but judges what `run` gives: your own implementation of this program, say.
    ///
    /// # Errors
    ///
    /// As for [`verify`](Self::verify).
    pub fn verify_with(&self, run: &dyn Fn(&[Input<'_>]) -> Result<Vec<Array>>) -> Result<Verification> {
        let graph = &self.declared().plan.graph;
        let single = self.single_inexact_op();
        // The reference for f64 is no more precise than the kernel, and may itself be an ULP off.
        let allowed =
            single.map_or(
                0,
                |(op, dtype)| {
                    if dtype.is_half() { 1 } else { u64::from(op.ulps()) + u64::from(dtype == DType::F64) }
                },
            );
        let mut verification = Verification { compared: 0, allowed, worst: None };
        let mut refusal = None;
        let has_conditions =
            self.declared().needs_new_outputs || !graph.preconditions.is_empty() || !graph.shapes.subscripts.is_empty();
        let tame = tame_rounds(graph.own_inputs(), graph.len()).filter(|_| has_conditions);
        for arrays in rounds(graph.own_inputs(), graph.len()).chain(tame) {
            let arrays = arrays?;
            let inputs: Vec<_> = arrays.iter().zip(&graph.inputs).map(|(array, ty)| as_input(array, ty)).collect();
            let inexact = if single.is_some() { Inexact::Precise } else { Inexact::Library };
            let (found, expected) = match (run(&inputs), self.evaluate(&inputs, inexact)) {
                (Ok(found), Ok(expected)) => (found, expected),
                // A weak value may not fit, and `where` may leave nothing to fold.
                (Err(error), Err(expected)) if error.kind() == expected.kind() && error.kind().is_refusal() => {
                    refusal = Some(error);
                    continue;
                }
                // A rewrite may drop a reduction that has nothing to fold, and the reference applies none.
                (Ok(_), Err(error)) if error.kind() == ErrorKind::Shape => {
                    refusal = Some(error);
                    continue;
                }
                (Ok(_), Err(error)) if matches!(error.kind(), ErrorKind::Value | ErrorKind::Index) => {
                    return Err(error!(Value, "a result was given for inputs that must be refused: {error}"));
                }
                (Err(error), _) | (_, Err(error)) => return Err(error),
            };
            for (output, expected) in expected.iter().enumerate() {
                let found = found.get(output).filter(|found| found.shape() == expected.shape());
                let found = found.ok_or_else(|| error!(Shape, "output {} has the wrong shape", output + 1))?;
                for (index, (found, wanted)) in found.scalars().zip(expected.scalars()).enumerate() {
                    verification.compared += 1;
                    let least = verification.worst.as_ref().map_or(0, |worst| worst.ulps);
                    if found.ulps_from(wanted) > least {
                        let inputs = elements_at(&graph.labels, &arrays, expected.shape(), index);
                        let ulps = distance(single.map(|(op, _)| op), found, wanted, &inputs);
                        verification.worst = (ulps > least)
                            .then_some(Difference { output, inputs, found, expected: wanted, ulps })
                            .or(verification.worst);
                    }
                }
            }
        }
        refusal.filter(|_| verification.compared == 0).map_or(Ok(verification), Err)
    }

    /// Draws seeded random inputs of the types and shapes of `like`, and counts the draws on which some result is more
    /// than `ulps` from the [`reference`](Self::reference)'s, output by output.
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run).
    pub fn count_errors(&self, like: &[Input<'_>], ulps: &[u64], draws: usize) -> Result<usize> {
        let mut random = Random(1);
        (0..draws).try_fold(0, |errors, _| {
            let types: Vec<_> = like.iter().map(Input::input_type).collect();
            let draw = |(input, ty): (&Input<'_>, &InputType)| {
                fill(ty.dtype(), input.shape(), |_| random.ordinary(ty.dtype()))
            };
            let arrays = like.iter().zip(&types).map(draw).collect::<Result<Vec<_>>>()?;
            let inputs: Vec<_> = arrays.iter().zip(&types).map(|(array, ty)| as_input(array, ty)).collect();
            let found = self.map(&inputs)?;
            let expected = self.reference(&inputs)?;
            let mut outputs = found.iter().zip(&expected).zip(ulps.iter().chain(std::iter::repeat(&0)));
            let is_wrong = outputs.any(|((found, expected), &ulps)| {
                found.scalars().zip(expected.scalars()).any(|(a, b)| a.ulps_from(b) > ulps)
            });
            Ok(errors + usize::from(is_wrong))
        })
    }

    /// The op and its dtype, if the program is one inexact op on inputs or constants, or on casts of them.
    fn single_inexact_op(&self) -> Option<(Op, DType)> {
        let options = &self.selector.options;
        let plan = &self.declared().plan;
        let (graph, &[id]) = (&plan.graph, &plan.typed[..]) else { return None };
        let is_plain = |&id: &NodeId| {
            !graph.is_computed(if graph[id].action == Action::Cast { graph[id].operands[0] } else { id })
        };
        let Action::Op(op) = graph[id].action else { return None };
        (op.ulps() > 0 && graph[id].dtype().is_float() && !options.fast_math && graph[id].operands.iter().all(is_plain))
            .then(|| (op, graph[id].dtype()))
    }
}

/// The ULPs between two results. Those of `gelu` and `logaddexp` are of the largest of the result and the arguments.
fn distance(op: Option<Op>, found: Scalar, expected: Scalar, inputs: &[(String, Scalar)]) -> u64 {
    let ulps = found.ulps_from(expected);
    let gap = (found.to_f64() - expected.to_f64()).abs();
    let largest = inputs.iter().map(|(_, value)| value.to_f64().abs()).fold(expected.to_f64().abs(), f64::max);
    let largest = Scalar::from_f64(expected.dtype(), largest);
    let unit = (largest.to_f64() - Scalar::from_word(largest.dtype(), largest.word() ^ 1).to_f64()).abs();
    match op {
        Some(Op::Gelu | Op::Logaddexp) if unit.is_finite() && gap.is_finite() => ulps.min((gap / unit).ceil() as u64),
        // However many ULPs are allowed, an infinity or a zero of the wrong sign is wrong.
        Some(_) if gap == 0.0 && ulps > 0 => u64::MAX,
        _ => ulps,
    }
}

fn elements_at(labels: &[String], arrays: &[Array], shape: &[usize], index: usize) -> Vec<(String, Scalar)> {
    let fits = |array: &Array| {
        array.shape().len() <= shape.len()
            && array.shape().iter().rev().zip(shape.iter().rev()).all(|(own, length)| [1, *length].contains(own))
    };
    let pairs = labels.iter().zip(arrays).filter(|(_, array)| fits(array));
    pairs
        .filter_map(|(label, array)| Some((label.clone(), array.get(source_index(array.shape(), shape, index))?)))
        .collect()
}

fn as_input<'a>(array: &'a Array, ty: &InputType) -> Input<'a> {
    let mut input = Input::from(array);
    if let Some(value) = array.get(0).filter(|_| ty.is_weak()) {
        input.value = InputValue::Weak(value.to_weak());
    }
    input
}
