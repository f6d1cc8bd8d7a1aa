//! A call with missing values is a plain call of another kernel, whose further inputs and outputs are the flags.

#![expect(unsafe_code, reason = "fills a view")]

use super::input::{Input, Value};
use crate::array::{Raw, Validity, View, ViewMut, copy_array};
use crate::error::{Result, error};
use crate::expr::DType;
use crate::graph::{Graph, Nulls};

#[inline]
pub(crate) fn has_validity(inputs: &[Input<'_>], outputs: &[ViewMut<'_>]) -> bool {
    inputs.iter().any(|input| input.view().and_then(View::validity).is_some())
        || outputs.iter().any(ViewMut::has_validity)
}

/// The inputs' values, each marked with how its missing ones are known, and then the flags.
pub(crate) fn plain_inputs<'a>(inputs: &[Input<'a>]) -> Vec<Input<'a>> {
    let may_be_empty = inputs.iter().any(|input| input.shape().contains(&0));
    let (mut plain, mut all_flags) = (inputs.to_vec(), Vec::new());
    for input in &mut plain {
        let Some(view) = input.view() else { continue };
        let nulls = match view.validity() {
            None => continue,
            Some(Validity::Whole) => Nulls::Absent { may_be_empty },
            Some(Validity::Present(_)) => Nulls::Validity,
            Some(Validity::Masked(_)) => Nulls::Mask,
        };
        let (values, flags) = view.apart();
        *input = Input { value: Value::View(values), name: input.name, nulls };
        all_flags.extend(flags.map(|flags| Input { nulls: Nulls::Flags, ..flags.into() }));
    }
    plain.append(&mut all_flags);
    plain
}

/// Calls `run` with the outputs that the graph has. Then it sets the flags of those that can't be missing.
pub(super) fn with_plain_outputs<T>(
    graph: &Graph,
    outputs: &[ViewMut<'_>],
    run: impl FnOnce(&[ViewMut<'_>]) -> Result<T>,
) -> Result<T> {
    let count = graph.outputs.len() - graph.flagged.len();
    if outputs.len() != count {
        return Err(error!(Shape, "the program has {count} outputs, but {} were given", outputs.len()).about_output());
    }
    let (mut plain, mut flags): (Vec<_>, Vec<_>) = outputs.iter().map(ViewMut::apart).unzip();
    for &index in &graph.flagged {
        let refusal = || {
            error!(Type, "output {} may be missing, but has no room for its validity", index + 1)
                .with_help("`coalesce(…, 0)` is never missing")
                .about_output()
        };
        plain.push(flags[index].take().ok_or_else(refusal)?);
    }
    let outcome = run(&plain)?;
    for flags in flags.iter().flatten() {
        // SAFETY: the source is one bool, and the view is valid to write and holds bools.
        unsafe { copy_array(&Raw::scalar(&[1, 0], DType::Bool), flags.raw()) };
    }
    Ok(outcome)
}
