//! From an untyped program and a signature to a graph. Names are bound, promotions become casts, and everything that
//! the language composes from ops is spelled out. Complex numbers become pairs of floats, dates integers, and
//! what may be missing a value and a bool.
//!
//! It is built in layers, each of which imports only from those before it:
//!
//! | Layer | Takes |
//! |---|---|
//! | `reals/` | Bools, integers and floats |
//! | `complex/`, `time/` | Complex numbers; dates and durations |
//! | `values.rs` | Any of those, in a cast, a builtin or a fold |
//! | `functions/` | Any of those, in every other function |
//! | `watches.rs` | The steps with no answer, once they are typed |
//! | `steps/`, `series/` | A `lambda` over a state; scans and windows |
//! | `missing/` | Values that may be missing |
//! | `filters.rs` | Values of which a mask keeps some |
//! | `containers/` | Values from another library's containers, with its conventions, their zones and their labels |
//! | `dialects/` | Another system's rules for types |
//! | `terms.rs` | A whole program |

mod binding;
mod complex;
mod constants;
mod containers;
mod dialects;
mod filters;
mod functions;
mod missing;
mod reals;
mod series;
mod steps;
mod terms;
mod time;
mod values;
mod watches;

pub(crate) use reals::defined_power;
pub(crate) use terms::{TypedTerms, on_plain_axes, type_program, type_terms};
pub(crate) use watches::check_before_writing;
