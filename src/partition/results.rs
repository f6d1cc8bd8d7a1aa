//! Room for a result in Arrow's layout.

#![expect(unsafe_code, reason = "writes into a host's buffers")]

use std::ops::Range;
use std::sync::Arc;

use crate::array::ViewMut;
use crate::call::Input;
use crate::error::Error;
use crate::expr::{DType, TimeUnit};
use crate::kernel::Prepared;

/// What a library of columns does in its own way.
///
/// # Safety
///
/// [`allocate`](Self::allocate) must give a pointer to so many bytes, which nothing else uses. They must stay valid to
/// write for as long as the buffer lives, wherever that is moved. They needn't be initialised.
pub unsafe trait Host {
    /// Keeps some memory alive.
    type Buffer;
    /// Any failure.
    type Error: From<Error>;

    /// Room for a result's values or its validity.
    ///
    /// # Errors
    ///
    /// Fails if memory runs out.
    fn allocate(&mut self, bytes: usize) -> Result<(Self::Buffer, *mut u8), Self::Error>;

    /// Gives a call [all its lengths](Prepared::measured).
    ///
    /// # Errors
    ///
    /// Fails if a run does.
    fn measured(&mut self, call: Prepared, inputs: &[Input<'_>]) -> Result<Prepared, Self::Error>;

    /// Runs a call on some rows.
    ///
    /// # Errors
    ///
    /// Fails if the run does.
    fn run(&mut self, call: &Prepared, inputs: &[Input<'_>], outputs: &mut [ViewMut<'_>]) -> Result<(), Self::Error>;
}

/// A column in one chunk. The bits after its last row are clear.
#[derive(Debug)]
pub struct ArrowResult<Buffer> {
    /// What it holds, which is [stored](arrow_storage) in another way if it is a day.
    pub dtype: DType,
    /// The time zone of its timestamps.
    pub zone: Option<Arc<str>>,
    /// The count of its rows, or `None` if it stands for a single value, and has that in one row.
    pub length: Option<usize>,
    /// Its values.
    pub values: Buffer,
    /// Whether each is there, if any may be missing.
    pub validity: Option<Buffer>,
}

/// What Arrow's buffers hold for a dtype.
pub fn arrow_storage(dtype: DType) -> DType {
    if dtype == DType::Date(TimeUnit::Days) { DType::I32 } else { dtype }
}

/// A result whose rows are still to be written.
pub(super) struct Room<Buffer> {
    pub result: ArrowResult<Buffer>,
    values: *mut u8,
    validity: Option<*mut u8>,
}

impl<Buffer> Room<Buffer> {
    pub fn new<H: Host<Buffer = Buffer>>(
        host: &mut H,
        dtype: DType,
        length: Option<usize>,
        may_be_missing: bool,
    ) -> Result<Self, H::Error> {
        let rows = length.unwrap_or(1);
        let bits = |host: &mut H| {
            // SAFETY: the host vouches for the bytes.
            host.allocate(rows.div_ceil(8)).inspect(|(_, start)| unsafe { start.write_bytes(0, rows.div_ceil(8)) })
        };
        let (values, start) = match arrow_storage(dtype) {
            DType::Bool => bits(host)?,
            stored => host.allocate(rows.saturating_mul(stored.size()))?,
        };
        let (validity, first_flag) = may_be_missing.then(|| bits(host)).transpose()?.unzip();
        let result = ArrowResult { dtype, zone: None, length, values, validity };
        Ok(Self { result, values: start, validity: first_flag })
    }

    pub fn view(&mut self, rows: Range<usize>) -> Result<ViewMut<'_>, Error> {
        let all = self.result.length.unwrap_or(1);
        assert!(rows.start <= rows.end && rows.end <= all, "no such rows");
        // SAFETY: each buffer of bits has one for every row, and was cleared. The view borrows the room.
        let bits = |start| unsafe { std::slice::from_raw_parts_mut(start, all.div_ceil(8)) };
        let values = match arrow_storage(self.result.dtype) {
            DType::Bool => ViewMut::from_bits(bits(self.values), rows.start, rows.len())?,
            // SAFETY: the buffer has room for all rows, and the view borrows the room.
            dtype => unsafe {
                let first = self.values.add(rows.start * dtype.size());
                ViewMut::from_raw_parts(first, dtype, &[rows.len()], &[dtype.size() as isize])
            },
        };
        match self.validity {
            Some(start) => values.with_validity(ViewMut::from_bits(bits(start), rows.start, rows.len())?),
            None => Ok(values),
        }
    }
}
