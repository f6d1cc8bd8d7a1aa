//! Case files: programs with inputs and the results that they must give.

mod binomial;
mod format;
mod judge;

use mapfuse::{Array, Options};

pub use format::read;

pub struct Case {
    /// The document's number and description.
    pub label: String,
    program: String,
    options: Options,
    fused: Option<bool>,
    codelet: Option<String>,
    tests: Vec<Test>,
    error_rates: Vec<ErrorRate>,
}

struct Test {
    inputs: Vec<(Option<String>, Array)>,
    /// Each with the ULPs that it may be off by. `None` if the program must be refused.
    outputs: Option<Vec<(Array, u64)>>,
}

#[derive(Clone, Copy, serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct ErrorRate {
    #[serde(rename = "global-p-error")]
    probability: f64,
    #[serde(rename = "nb-repetition")]
    repetitions: usize,
}
