//! What each op means on single values. Constant folding, weak arithmetic and the reference evaluator all ask here.

mod huge;
mod scalar;
mod weak;
mod weak_program;

pub(crate) use huge::{Exact, evaluate_huge};
pub(crate) use scalar::{angle_factor, evaluate};
pub(crate) use weak::evaluate_weak;
pub(crate) use weak_program::{StepId, WeakProgram, WeakValues};
