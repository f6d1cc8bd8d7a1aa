//! One call of a plan: every check and choice for some arrays, and then the run, which has nothing left to decide.
//!
//! A *flat* call is a single map over contiguous arrays, and needs no preparing. Any other is *staged*: it is prepared
//! from the layouts of its arrays, and then serves all arrays that lie in the same way. A [`BoundCall`] is either kind
//! together with arrays that have been found to fit it, and is the only way to run one.

mod arguments;
mod axis_order;
mod bound;
mod cells;
mod compiled;
mod fingerprint;
mod flat;
mod footprint;
mod hazards;
mod input;
mod kept;
mod memory;
mod outputs;
mod sections;
mod shapes;
mod staged;

pub(crate) use arguments::Arguments;
pub(crate) use axis_order::c_order;
pub(crate) use bound::{BoundCall, Call};
pub(crate) use compiled::CompiledPlan;
pub use footprint::Footprint;
pub use input::Input;
pub(crate) use input::{Value as InputValue, general_specialisation};
pub use kept::KeptArguments;
pub use outputs::OutputLayout;
pub(crate) use staged::{Attempt, StagedCall};
