//! One stage over arrays that have been found for it: a map or a reduction.

use std::sync::Arc;

use super::nest::Nest;
use super::order::c_order;
use super::raw::Raw;
use super::routine::Routine;
use super::threads::Crew;
use super::tiles::{self, Task};
use super::{Array, reduce};
use crate::codegen::Target;
use crate::error::Result;
use crate::fusion::Folding;
use crate::graph::Body;
use crate::shape::Axes;

/// Runs a routine over `domain`, whose axes of other lengths than 1 are in `order`.
///
/// # Safety
///
/// The operands must be valid. Arguments must broadcast to the domain, and results have its shape, less what is
/// folded. A result must lie apart from all other operands, or in a map exactly on an argument.
pub(super) unsafe fn run_nest(
    routine: &Routine,
    mut operands: Vec<Raw>,
    domain: &[usize],
    order: &[usize],
    folding: Option<Folding>,
    crew: Crew<'_>,
) -> Result<()> {
    let Some(Folding { axes, keepdims }) = folding else {
        // SAFETY: the nest reaches each element of the domain once.
        return unsafe { tiles::run(routine, Nest::new(domain, order, operands.iter()), &Task::Map, crew) };
    };
    for result in operands[routine.body.arguments.len()..].iter_mut().filter(|_| !keepdims) {
        for back in (0..domain.len()).filter(|&back| axes.has(back)) {
            let axis = result.shape.len().saturating_sub(back);
            result.shape.insert(axis, 1);
            result.strides.insert(axis, 0);
        }
    }
    // SAFETY: the results now line up with the domain.
    unsafe {
        reduce::run(
            routine,
            Nest::new(domain, order, operands.iter()),
            order.iter().map(|&back| axes.has(back)).collect(),
            crew,
        )
    }
}

/// Runs a body on its library kernel. The arguments must have its dtypes and one shape. Returns its first result.
pub(crate) fn run_body(body: Body, arguments: &[Array], folding: Option<Folding>) -> Result<Array> {
    let domain = arguments[0].shape();
    assert!(
        arguments
            .iter()
            .map(|array| (array.dtype(), array.shape()))
            .eq(body.arguments.iter().map(|&dtype| (dtype, domain)))
    );
    assert_eq!(folding.is_some(), body.folds().next().is_some());
    let routine = Routine::shared(&Arc::new(body), &Target::host(None)?, || "reference".into());
    let shape = folding.map_or_else(|| domain.into(), |folding| folding.axes.fold(domain, folding.keepdims));
    let mut results = routine
        .results
        .iter()
        .map(|&dtype| Array::unwritten(dtype, &shape, &"a result"))
        .collect::<Result<Vec<_>>>()?;
    let (operands, crew) =
        (arguments.iter().chain(&results).map(Array::raw).collect(), Crew { threads: Some(1), progress: None });
    // SAFETY: the arguments were just checked, and the results are new.
    unsafe { run_nest(&routine, operands, domain, &c_order(Axes::varying(domain)), folding, crew)? };
    Ok(results.swap_remove(0))
}
