//! A prepared call that keeps its arguments, so that the next call need only say where its arrays lie.

#![expect(unsafe_code, reason = "keeps views past their borrow")]

use super::Prepared;
use crate::array::ViewMut;
use crate::call::{Arguments, Input, KeptArguments};
use crate::error::Result;
use crate::runtime::Run;

/// For a host that can tell at a glance whether its arrays lie as the last ones did. On short arrays, building views and
/// checking them against a call take longer than the loop.
pub struct Repeated {
    prepared: Prepared,
    kept: KeptArguments,
}

impl Repeated {
    /// `None` unless the arguments [fit](Prepared::fits), and have outputs.
    pub fn new(prepared: Prepared, inputs: &[Input<'_>], outputs: &[ViewMut<'_>]) -> Option<Self> {
        if outputs.is_empty() || !prepared.fits(inputs, outputs) {
            return None;
        }
        let kept = KeptArguments::new(prepared.call.compiled(), Arguments { inputs, outputs });
        Some(Self { prepared, kept })
    }

    /// The call.
    #[inline]
    pub fn prepared(&self) -> &Prepared {
        &self.prepared
    }

    /// The arguments of the next run.
    #[inline]
    pub fn arguments(&mut self) -> &mut KeptArguments {
        &mut self.kept
    }

    /// As [`Prepared::run_with`].
    ///
    /// # Errors
    ///
    /// As for that.
    ///
    /// # Safety
    ///
    /// Each array must be valid where it was last put, as for a view, until the run ends.
    #[inline]
    pub unsafe fn run(&mut self, run: &Run<'_>) -> Result<()> {
        // SAFETY: the caller vouches for the arrays, and `new` found that they fit this call.
        let (arguments, bound) = unsafe { self.kept.bind(&self.prepared.call) };
        self.prepared.run_bound(arguments, bound, run)
    }
}
