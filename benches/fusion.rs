//! Criterion's record of each workload: fused, unfused and hand-written, at each size, and how long it takes to compile.
//!
//!     cargo bench --bench fusion [-- axpby]

mod support;

use std::cell::LazyCell;
use std::time::Duration;

use criterion::{BatchSize, BenchmarkId, Criterion, SamplingMode, Throughput};
use mapfuse::{Expr, Fusion, Kernel, Options};

use support::handwritten::handwritten;
use support::{Workload, workloads};

/// The first shows the cost of a call, and the last that of memory.
const SIZES: [usize; 5] = [16, 1 << 10, 16 << 10, 256 << 10, 64 << 20];

fn running(criterion: &mut Criterion, workload: &Workload) {
    let mut group = criterion.benchmark_group(&workload.name);
    group.sampling_mode(SamplingMode::Flat);
    for elements in SIZES {
        let (data, one) = (LazyCell::new(|| workload.data(elements)), Options::default().threads(1));
        group.throughput(Throughput::Elements(elements as u64));
        for (name, options) in
            [("fused", one), ("threaded", Options::default()), ("unfused", one.fusion(Fusion::Never))]
        {
            let mut run = None;
            group.bench_function(BenchmarkId::new(name, elements), |bencher| {
                bencher.iter(run.get_or_insert_with(|| data.runner(options)))
            });
        }
        if handwritten(&workload.name, &workload.data(SIZES[0])).is_some() {
            let mut run = None;
            group.bench_function(BenchmarkId::new("rust", elements), |bencher| {
                bencher.iter(run.get_or_insert_with(|| handwritten(&workload.name, &data).unwrap()));
            });
        }
    }
}

fn compiling(criterion: &mut Criterion, workload: &Workload) {
    let (data, options) = (workload.data(1024), Options::default());
    let (signature, mut group, mut count) =
        (data.signature(), criterion.benchmark_group(format!("{}/compile", workload.name)), 0);
    group.bench_function("parse", |bencher| bencher.iter(|| workload.text.parse::<Expr>()));
    group.bench_function("plan", |bencher| bencher.iter(|| mapfuse::explain(&data.expr, &signature, &options)));
    group.bench_function("text to callable", |bencher| {
        let text = || {
            count += 1;
            workload.unseen(count)
        };
        bencher.iter_batched(
            text,
            |text| Kernel::compile(&text.parse().unwrap(), &signature, &options).unwrap(),
            BatchSize::SmallInput,
        );
    });
}

fn main() {
    let quick = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(400));
    let mut criterion = quick.configure_from_args();
    for workload in workloads() {
        running(&mut criterion, &workload);
        compiling(&mut criterion, &workload);
    }
    criterion.final_summary();
}
