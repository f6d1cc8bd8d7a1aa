//! From an untyped program and a signature to a graph. Names are bound, promotions become casts, and everything that
//! the language composes from ops is spelled out. Complex numbers become pairs of floats, dates integers, and
//! what may be missing a value and a bool.

mod binding;
mod complex;
mod composed;
mod constants;
mod formula;
mod lists;
mod missing;
mod positions;
mod promote;
mod reductions;
mod routines;
mod subscripts;
mod tables;
mod terms;
mod time;
mod typer;
mod zones;

pub(crate) use terms::type_program;
pub(crate) use typer::defined_power;
pub use zones::output_zones;
