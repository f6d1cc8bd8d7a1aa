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
    let batches = [line_items(0)?, line_items(ROWS)?, line_items(2 * ROWS)?];
    // The batches count as one table, so each sum is over all of them. A group without rows has a null.
    let results = arrow::evaluate_batches(&query, &batches, &[], &Options::default())?;
    let counts: Vec<_> = results[0].as_primitive::<Int64Type>().iter().map(Option::unwrap_or_default).collect();
    let sums: [_; 5] = std::array::from_fn(|index| results[1 + index].as_primitive::<Float64Type>().values());
    for (group, count) in counts.iter().copied().enumerate() {
        let [quantity, price, discounted, charged, discount] = sums.map(|sums| sums[group]);
        let flags = [b"ANR"[group / 2], b"FO"[group % 2]].map(char::from);
        let mean_discount = discount / count as f64;
        println!("{flags:?} {count} rows: {quantity} {price} {discounted:.2} {charged:.2} {mean_discount:.4}");
    }
    // The last day that counts is 10,471.
    assert_eq!((counts, sums[1].iter().sum::<f64>()), (vec![412; 6], (900..3372).sum::<i32>().into()));
    Ok(())
}
