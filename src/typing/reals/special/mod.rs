//! SciPy's special functions, each as a formula in the ops that exist. It serves `f32` and `f64` alike, with the
//! polynomials for that precision.
//!
//! No formula branches: every lane takes all steps, and `where` picks. A step that isn't picked is given an argument
//! that keeps it on its quick tier. What only an `unlikely` choice needs is left out of that tier.

mod bessel;
#[rustfmt::skip]
mod coefficients;
mod gamma;
mod logistic;
mod normal;

use smallvec::SmallVec;

use super::{Formula, Typer};
use crate::error::Result;
use crate::expr::{DType, Kind, Special};
use crate::graph::NodeId;

impl Typer {
    /// The function of real operands, which are promoted to `dtype` unless all are plain numbers.
    pub(super) fn special(&mut self, function: Special, operands: &[NodeId], dtype: DType) -> Result<NodeId> {
        let is_weak = operands.iter().all(|&operand| self.ty(operand).is_weak());
        let working = if dtype.is_half() { DType::F32 } else { dtype };
        let mut arguments = SmallVec::<[_; 2]>::new();
        for &operand in operands {
            arguments.push(match is_weak {
                true => self.weak_as(operand, Kind::Float)?,
                false => self.convert_real(operand, dtype).and_then(|promoted| self.convert_real(promoted, working))?,
            });
        }
        let [value] = self.inline(formula(function), &arguments)?;
        if is_weak { Ok(value) } else { self.convert_real(value, dtype) }
    }
}

fn formula(function: Special) -> &'static Formula {
    match function {
        Special::Gamma => &gamma::GAMMA,
        Special::GammaLn => &gamma::GAMMA_LN,
        Special::Digamma => &gamma::DIGAMMA,
        Special::BetaLn => &gamma::BETA_LN,
        Special::Ndtr => &normal::NDTR,
        Special::LogNdtr => &normal::LOG_NDTR,
        Special::Ndtri => &normal::NDTRI,
        Special::ErfInv => &normal::ERF_INV,
        Special::ErfcInv => &normal::ERFC_INV,
        Special::Erfcx => &normal::ERFCX,
        Special::Expit => &logistic::EXPIT,
        Special::LogExpit => &logistic::LOG_EXPIT,
        Special::Logit => &logistic::LOGIT,
        Special::ExpRel => &logistic::EXP_REL,
        Special::XLogY => &logistic::X_LOG_Y,
        Special::XLog1pY => &logistic::X_LOG1P_Y,
        Special::I0 => &bessel::I0,
        Special::I0e => &bessel::I0_SCALED,
        Special::I1 => &bessel::I1,
        Special::I1e => &bessel::I1_SCALED,
        Special::J0 => &bessel::J0,
        Special::J1 => &bessel::J1,
    }
}
