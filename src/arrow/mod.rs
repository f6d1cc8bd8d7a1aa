//! Programs on Arrow's arrays, with their nulls. It needs the feature `arrow`.
//!
//! Columns of numbers, bools, dates, timestamps and durations are read where they lie, sliced ones too.
//!
//! ```
//! use std::sync::Arc;
//!
//! use arrow_array::{ArrayRef, Float64Array, RecordBatch};
//! use mapfuse::{Input, Options};
//!
//! let price: ArrayRef = Arc::new(Float64Array::from(vec![Some(8.0), None]));
//! let batch = RecordBatch::try_from_iter([("price", price)]).unwrap();
//! let tax = [Input::from(0.25).named("tax")];
//! let results = mapfuse::arrow::evaluate(&"price * (1 + tax)".parse()?, &batch, &tax, &Options::default())?;
//! assert_eq!(results[0].as_ref(), &Float64Array::from(vec![Some(10.0), None]));
//! # Ok::<(), mapfuse::Error>(())
//! ```

mod columns;
mod evaluate;
mod results;
mod types;

pub use evaluate::{evaluate, evaluate_arrays, evaluate_batches};
