//! Programs on Arrow's arrays.

use std::sync::Arc;

use arrow_array::*;
use mapfuse::{ErrorKind, Input, Options, arrow};

fn run(text: &str, columns: &[(&str, &dyn Array)]) -> mapfuse::Result<Vec<ArrayRef>> {
    arrow::evaluate_arrays(&text.parse()?, columns, &[Input::from(3).named("k")], &Options::default())
}

#[track_caller]
fn gives(text: &str, columns: &[(&str, &dyn Array)], expected: &dyn Array) {
    assert_eq!(run(text, columns).unwrap()[0].as_ref(), expected, "{text}");
}

#[test]
fn slices_keep_their_own_values_and_nulls() {
    let numbers: Int16Array = (0..300).map(|k| (k % 7 != 0).then_some(k)).collect();
    let flags: BooleanArray = (0..300).map(|k| (k % 5 != 0).then_some(k % 3 == 0)).collect();
    for offset in 0..70 {
        let (n, p) = (numbers.slice(offset, 200), flags.slice(70 - offset, 200));
        let columns: [(_, &dyn Array); 2] = [("n", &n), ("p", &p)];
        let chosen: Int16Array = n.iter().zip(&p).map(|(n, p)| if p? { Some(n? * 3) } else { Some(-1) }).collect();
        gives("where(p, n*k, -1)", &columns, &chosen);
        let either = |(n, p): (Option<i16>, Option<bool>)| match (n.map(|n| n > 99), p) {
            (Some(true), _) | (_, Some(true)) => Some(true),
            (a, b) => a.and(b),
        };
        gives("n > 99 or p", &columns, &n.iter().zip(&p).map(either).collect::<BooleanArray>());
        gives("sum(n)", &columns, &Int64Array::from(vec![n.iter().flatten().map(i64::from).sum::<i64>()]));
    }
}

#[test]
fn nothing_to_fold_is_null() {
    for x in [Float32Array::from(vec![None, None]), Float32Array::from(Vec::<f32>::new())] {
        gives("max(x)", &[("x", &x)], &Float32Array::from(vec![None]));
        gives("count_nonzero(x)", &[("x", &x)], &Int64Array::from(vec![0]));
    }
}

#[test]
fn dates_keep_their_units_and_zones() {
    let days = Date32Array::from(vec![Some(-1), None, Some(19_000)]);
    let instants = TimestampMillisecondArray::from(vec![Some(0), Some(5), None]).with_timezone("+01:00");
    let columns: [(_, &dyn Array); 2] = [("d", &days), ("t", &instants)];
    assert!(run("d + k", &columns).unwrap_err().to_string().contains("bare number"));
    gives("d + timedelta64(k, 'D')", &columns, &Date32Array::from(vec![Some(2), None, Some(19_003)]));
    gives("d - min(d)", &columns, &DurationSecondArray::from(vec![Some(0), None, Some(19_001 * 86_400)]));
    gives("where(d < '2000', d, datetime64('NaT'))", &columns, &Date32Array::from(vec![Some(-1), None, None]));
    let later = TimestampMillisecondArray::from(vec![Some(1000), Some(1005), None]).with_timezone("+01:00");
    gives("t + timedelta64(1, 's')", &columns, &later);
    assert!(run("t > d", &columns).unwrap_err().to_string().contains("time zone"));
    assert!(run("d + timedelta64(2**40, 'D')", &columns).unwrap_err().to_string().contains("32 bits"));
}

#[test]
fn only_named_columns_are_looked_at() {
    let (words, x) =
        (Arc::new(StringArray::from(vec!["a"])) as ArrayRef, Arc::new(UInt8Array::from(vec![2])) as ArrayRef);
    let batch = RecordBatch::try_from_iter([("s", words), ("x", x.clone()), ("y", x.clone()), ("y", x)]).unwrap();
    let run = |text: &str| arrow::evaluate(&text.parse().unwrap(), &batch, &[], &Options::default());
    assert_eq!(run("x * x").unwrap()[0].as_ref(), &UInt8Array::from(vec![4]));
    let kinds = ["s", "x * 1j", "y", "z", "x[None]"].map(|text| run(text).unwrap_err().kind());
    assert_eq!(kinds, [ErrorKind::Type, ErrorKind::Type, ErrorKind::Name, ErrorKind::Name, ErrorKind::Shape]);
}

#[test]
fn an_extension_type_is_refused_and_an_empty_zone_is_none() {
    let x = Arc::new(Int8Array::from(vec![2])) as ArrayRef;
    let metadata = [("ARROW:extension:name".to_string(), "arrow.bool8".to_string())];
    let field = arrow_schema::Field::new("x", x.data_type().clone(), false)
        .with_metadata(std::collections::HashMap::from(metadata));
    let batch = RecordBatch::try_new(Arc::new(arrow_schema::Schema::new(vec![field])), vec![x]).unwrap();
    let error = arrow::evaluate(&"x + 1".parse().unwrap(), &batch, &[], &Options::default()).unwrap_err();
    assert!(error.to_string().contains("arrow.bool8"));

    let naive = TimestampSecondArray::from(vec![0]).with_timezone("");
    gives("t < '2000'", &[("t", &naive)], &BooleanArray::from(vec![true]));
}

#[test]
fn batches_are_one_table() {
    let batch = |values: Vec<Option<i64>>| {
        RecordBatch::try_from_iter([("n", Arc::new(Int64Array::from(values)) as ArrayRef)]).unwrap()
    };
    let run = |text: &str, batches: &[RecordBatch]| {
        mapfuse::arrow::evaluate_batches(&text.parse().unwrap(), batches, &[], &Options::default())
    };
    // Long batches run one by one, and short ones are joined.
    for rows in [3, 30_000] {
        let values: Vec<_> = (0..2 * rows).map(|row| (row != rows + 1).then_some(row)).collect();
        let batches = values.chunks(rows as usize).map(|own| batch(own.into())).collect::<Vec<_>>();
        let doubled = Int64Array::from_iter(values.iter().map(|value| value.map(|value| 2 * value)));
        assert_eq!(run("2 * n", &batches).unwrap()[0].as_ref(), &doubled);
        let total = Int64Array::from(vec![values.iter().flatten().sum::<i64>()]);
        assert_eq!(run("sum(n)", &batches).unwrap()[0].as_ref(), &total);
        assert!(run("7 // n", &batches).unwrap_err().to_string().contains("divided by zero"));
    }
    assert!(run("n", &[]).is_err());
}
