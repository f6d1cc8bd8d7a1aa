//! Views with missing values.

use super::raw::Raw;
use super::view::{Validity, View, ViewMut};
use crate::error::{Result, error};
use crate::expr::DType;
use crate::shape::Tuple;

impl<'a> View<'a> {
    /// The view in which an element is missing if its flag is false. The flags are bools of the same shape, in bytes or
    /// [in bits](Self::from_bits).
    ///
    /// ```
    /// use mapfuse::View;
    ///
    /// let prices = View::from(&[2.0, 1e20, 6.0]).with_validity(View::from_bits(&[0b101], 0, 3)?)?;
    /// let shares = mapfuse::map(&"x / sum(x)".parse()?, [prices])?;
    /// assert_eq!(shares.validity(), Some(&[true, false, true][..]));
    /// assert_eq!(shares.as_slice::<f64>()?[2], 0.75);
    /// # Ok::<(), mapfuse::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if the flags aren't bools, have another shape, or may be missing themselves.
    #[inline]
    pub fn with_validity(mut self, flags: Self) -> Result<Self> {
        check_flags(self.raw(), flags.raw(), flags.validity.is_some())?;
        self.validity = Some(Validity::Present(flags.into_raw()).into());
        Ok(self)
    }

    /// The view in which an element is missing if its flag is true, as in NumPy's masked arrays.
    ///
    /// # Errors
    ///
    /// As for [`with_validity`](Self::with_validity).
    pub fn with_mask(mut self, flags: Self) -> Result<Self> {
        check_flags(self.raw(), flags.raw(), flags.validity.is_some())?;
        self.validity = Some(Validity::Masked(flags.into_raw()).into());
        Ok(self)
    }

    /// The view as a column that could have missing values, and has none unless it has flags. A map of it costs no more,
    /// but a reduction with nothing to fold is missing, as it is for its like.
    #[must_use]
    pub fn nullable(mut self) -> Self {
        self.validity.get_or_insert_with(|| Validity::Whole.into());
        self
    }

    #[inline]
    pub(crate) fn validity(&self) -> Option<&Validity> {
        self.validity.as_deref()
    }

    /// The flags of its missing values, as a view.
    pub(crate) fn flags(&self) -> Option<Self> {
        self.validity()?.flags().cloned().map(Self::of)
    }
}

impl ViewMut<'_> {
    /// The view with room for whether each result is there. The flags are bools of the same shape, in bytes or
    /// [in bits](Self::from_bits). Under a false one the view gets any value.
    ///
    /// # Errors
    ///
    /// As for [`View::with_validity`].
    #[inline]
    pub fn with_validity(mut self, flags: Self) -> Result<Self> {
        check_flags(self.raw(), flags.raw(), flags.validity.is_some())?;
        self.validity = Some(Validity::Present(flags.into_raw()).into());
        Ok(self)
    }

    /// The room for whether each result is there.
    #[inline]
    pub(crate) fn flags(&self) -> Option<&Raw> {
        self.validity.as_deref()?.flags()
    }
}

#[inline]
fn check_flags(values: &Raw, flags: &Raw, may_be_missing: bool) -> Result<()> {
    if flags.dtype != DType::Bool {
        return Err(error!(Type, "the flags of missing values must be bools, not {}", flags.dtype));
    }
    if may_be_missing {
        return Err(error!(Type, "the flags of missing values can't be missing themselves"));
    }
    if !flags.shape.iter().eq(&values.shape) {
        let values = Tuple(&values.shape);
        let flags = Tuple(&flags.shape);
        return Err(error!(Shape, "the values have shape {values}, but their flags have shape {flags}"));
    }
    Ok(())
}
