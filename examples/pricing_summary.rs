//! TPC-H's first query on Arrow's batches. Its filter, its formulas and all its grouped sums are one pass.
//!
//! `cargo run --example pricing_summary --features arrow`

use std::error::Error;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{ArrayRef, Date32Array, Float64Array, RecordBatch, UInt8Array};
use mapfuse::{Expr, Options, arrow};

/// The two flags are codes, of three values and of two.
const QUERY: &str = "
    total = lambda x: sum(x, by=2*return_flag + line_status, groups=6, where=shipped <= '1998-09-02')
    discounted = price * (1 - discount)
    total(1), total(quantity), total(price), total(discounted), total(discounted * (1 + tax)), total(discount)
";
const ROWS: usize = 1000;

fn line_items(first: usize) -> Result<RecordBatch, Box<dyn Error>> {
    let rows = || first..first + ROWS;
    let floats = |value: fn(f64) -> f64| Arc::new(Float64Array::from_iter_values(rows().map(|row| value(row as f64))));
    let codes = |count: usize| Arc::new(UInt8Array::from_iter_values(rows().map(|row| (row % count) as u8)));
    Ok(RecordBatch::try_from_iter([
        ("return_flag", codes(3) as ArrayRef),
        ("line_status", codes(2)),
        ("quantity", floats(|row| 1.0 + row % 50.0)),
        ("price", floats(|row| 900.0 + row)),
        ("discount", floats(|row| row % 4.0 / 32.0)),
        ("tax", floats(|row| row % 3.0 / 32.0)),
        ("shipped", Arc::new(Date32Array::from_iter_values(rows().map(|row| 8000 + row as i32)))),
    ])?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let query: Expr = QUERY.parse()?;
    let (mut counts, mut sums) = ([0; 6], [[0.0; 6]; 5]);
    // Sums can be added up from batch to batch, so no batch is copied. A group without rows has a null.
    for first in [0, ROWS, 2 * ROWS] {
        let results = arrow::evaluate(&query, &line_items(first)?, &[], &Options::default())?;
        let own = results[0].as_primitive::<Int64Type>();
        counts.iter_mut().zip(own).for_each(|(count, own)| *count += own.unwrap_or(0));
        for (sums, result) in sums.iter_mut().zip(&results[1..]) {
            let own = result.as_primitive::<Float64Type>();
            sums.iter_mut().zip(own).for_each(|(sum, own)| *sum += own.unwrap_or(0.0));
        }
    }
    for (group, count) in counts.into_iter().enumerate() {
        let [quantity, price, discounted, charged, discount] = sums.map(|sums| sums[group]);
        let flags = [b"ANR"[group / 2], b"FO"[group % 2]].map(char::from);
        let mean_discount = discount / count as f64;
        println!("{flags:?} {count} rows: {quantity} {price} {discounted:.2} {charged:.2} {mean_discount:.4}");
    }
    // The last day that counts is 10,471.
    assert_eq!((counts, sums[1].iter().sum::<f64>()), ([412; 6], (900..3372).sum::<i32>().into()));
    Ok(())
}
