//! The functions that are short for a few reductions and maps. A call is replaced by those terms as soon as it is read, so
//! labels, missing values and chunks need no rule for it.

use super::{Argument, Call, Callee, Form, Program, Shorthand, Weak};
use crate::error::Result;

/// The greatest value is taken out first, so that no exponential overflows. Dividing by 1 turns integers into floats.
const PEAK: &str = "values = _1 / 1; peak = max(values, keepdims=True, initial=-inf)";

/// The ones that the peaks add are counted apart, since they would drown a small rest.
const LOG_SUM_EXP: &str = "
    is_peak = values == peak
    rest = sum(where(is_peak, 0, exp(values - peak))) + (sum(where(is_peak, ones_like(values), 0)) - 1)
    log1p(rest) + max(values, initial=-inf)";

const SOFTMAX: &str = "shares = exp(values - peak); shares / sum(shares, keepdims=True)";

const LOG_SOFTMAX: &str = "
    shifted = values - where(isfinite(peak), peak, 0)
    shifted - log(sum(exp(shifted), keepdims=True))";

impl Form {
    /// If it is the call of a shorthand, the program over `_1` that it stands for.
    pub(super) fn spelled_out(&self) -> Result<Option<Program>> {
        let Self::Call(call) = self else { return Ok(None) };
        let Callee::Shorthand(shorthand) = call.callee else { return Ok(None) };
        let text = match shorthand {
            Shorthand::LogSumExp => LOG_SUM_EXP,
            Shorthand::Softmax => SOFTMAX,
            Shorthand::LogSoftmax => LOG_SOFTMAX,
        };
        let mut program = Program::parse(&format!("{PEAK}\n{text}"))?;
        for term in program.terms.values_mut() {
            term.span = None;
            match &term.form {
                Self::Call(fold) => {
                    // A single value broadcasts as it is, which suits filtered values too.
                    let axis = call.argument("axis").cloned();
                    let keepdims =
                        (fold.keepdims() && axis.is_some() || call.keepdims()).then_some(Argument::Flag(true));
                    let along = Call::clone(fold).with("axis", axis);
                    term.form = along.with("keepdims", keepdims).into();
                }
                // The only name is `inf`, which an input may have too.
                Self::Name(_) => term.form = Self::Literal(Weak::Float(f64::INFINITY)),
                _ => {}
            }
        }
        Ok(Some(program))
    }
}
