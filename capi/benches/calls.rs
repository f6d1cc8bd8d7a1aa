//! The cost of a short call from C, beside the same call from Rust. Contenders take turns, and each keeps its best time.
//!
//!     cargo bench --package mapfuse-c

#[path = "../tests/support/mod.rs"]
mod support;

use std::hint::black_box;
use std::time::{Duration, Instant};

use mapfuse::{Dispatcher, Input, Options, View, ViewMut};

use support::{Columns, TEXT};

const ROWS: usize = 64;
const CALLS: u32 = 2000;

/// The arguments are made anew for each call, as a host makes them for each batch.
fn with_arguments<T>(
    columns: &mut Columns,
    has_bitmaps: bool,
    work: impl FnOnce(&[Input<'_>], &mut [ViewMut<'_>]) -> mapfuse::Result<T>,
) -> T {
    let Columns { values: [a, b, out], bitmaps: [a_bits, b_bits, out_bits] } = black_box(columns);
    let outcome = if has_bitmaps {
        let input = |values, bits| View::from(values).with_validity(View::from_bits(bits, 0, ROWS).unwrap()).unwrap();
        let output = ViewMut::from(out).with_validity(ViewMut::from_bits(out_bits, 0, ROWS).unwrap()).unwrap();
        work(&[input(&*a, a_bits).into(), input(&*b, b_bits).into()], &mut [output])
    } else {
        work(&[(&*a).into(), (&*b).into()], &mut [out.into()])
    };
    outcome.unwrap()
}

fn main() {
    let mut contenders: Vec<Box<dyn FnMut()>> = Vec::new();
    for has_bitmaps in [false, true] {
        let dispatcher = Dispatcher::new(&TEXT.to_str().unwrap().parse().unwrap(), &Options::default());
        let mut columns = Columns::new(ROWS);
        let prepared = with_arguments(&mut columns, has_bitmaps, |inputs, outputs| dispatcher.prepare(inputs, outputs));
        contenders.push(Box::new(move || {
            with_arguments(&mut columns, has_bitmaps, |inputs, outputs| prepared.run(inputs, outputs));
        }));
        for is_prepared in [true, false] {
            let mut columns = Columns::new(ROWS);
            let caller = columns.caller(has_bitmaps);
            contenders.push(Box::new(move || caller.run(black_box(&mut columns), is_prepared)));
        }
    }
    let mut best = vec![f64::INFINITY; contenders.len()];
    let start = Instant::now();
    while start.elapsed() < Duration::from_secs(3) {
        for (contender, best) in contenders.iter_mut().zip(&mut best) {
            let start = Instant::now();
            (0..CALLS).for_each(|_| contender());
            *best = best.min(start.elapsed().as_nanos() as f64 / f64::from(CALLS));
        }
    }
    println!("ns for `{}` on {ROWS} elements of f64\n", TEXT.to_string_lossy());
    println!("| Call | Plain | Over Rust | With bitmaps | Over plain |\n|---|---|---|---|---|");
    for (index, name) in ["`Prepared::run`", "`mapfuse_call`", "`mapfuse_run`"].iter().enumerate() {
        let (plain, with_bitmaps) = (best[index], best[index + 3]);
        println!("| {name} | {plain:.0} | {:.2} | {with_bitmaps:.0} | {:.2} |", plain / best[0], with_bitmaps / plain);
    }
}
