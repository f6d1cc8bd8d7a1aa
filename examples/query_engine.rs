//! The projection and the filter of a small query engine, on Arrow's batches. Each is one fused loop.
//!
//! `cargo run --example query_engine --features arrow`

use std::error::Error;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, Date32Array, Float64Array, RecordBatch, StringArray};
use mapfuse::{Expr, Options, arrow};

/// `SELECT item, projection WHERE filter`
struct Query {
    projection: Expr,
    filter: Expr,
}

impl Query {
    fn run(&self, batch: &RecordBatch) -> mapfuse::Result<Vec<(String, Option<f64>)>> {
        // An engine has its own threads, one for each batch. `in_tiles` refuses a formula such as `price - mean(price)`,
        // whose answer would depend on where the batches end.
        let options = Options::default().threads(1).in_tiles(&[-1]);
        let both = self.projection.clone().and_output(&self.filter);
        let results = arrow::evaluate(&both, batch, &[], &options)?;

        let values: &Float64Array = results[0].as_primitive();
        let rows = batch["item"].as_string::<i32>().iter().flatten().map(String::from).zip(values);
        // As in SQL, a row whose condition is unknown is left out.
        let kept = rows.zip(results[1].as_boolean()).filter(|&(_, passes)| passes == Some(true));
        Ok(kept.map(|(row, _)| row).collect())
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let orders = RecordBatch::try_from_iter([
        ("item", Arc::new(StringArray::from(vec!["bolt", "nut", "gear", "belt", "cog"])) as ArrayRef),
        ("price", Arc::new(Float64Array::from(vec![Some(4.0), Some(2.0), None, Some(16.0), Some(8.0)]))),
        ("discount", Arc::new(Float64Array::from(vec![Some(0.25), None, Some(0.5), Some(0.5), None]))),
        ("shipped", Arc::new(Date32Array::from(vec![Some(20_100), Some(20_200), Some(20_300), None, Some(19_000)]))),
    ])?;
    let query = Query {
        projection: "price * (1 - coalesce(discount, 0))".parse()?,
        filter: "shipped >= '2025-01-01' or price > 10".parse()?,
    };

    let mut rows = Vec::new();
    for batch in [orders.slice(0, 3), orders.slice(3, 2)] {
        rows.extend(query.run(&batch)?);
    }
    println!("{rows:?}");
    let expected = [("bolt", Some(3.0)), ("nut", Some(2.0)), ("gear", None), ("belt", Some(8.0))];
    assert_eq!(rows, expected.map(|(item, value)| (item.to_string(), value)));

    for text in ["price - mean(price)", "price - shift(price)"] {
        let across_rows = Query { projection: text.parse()?, filter: query.filter.clone() };
        println!("{}", across_rows.run(&orders).expect_err("it needs other batches").draw(text));
    }
    Ok(())
}
