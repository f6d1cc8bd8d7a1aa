//! The ratios that docs/performance.md reports. Contenders take turns in one run, and each keeps its best time.
//!
//!     cargo bench --bench ratios [-- loops | maths | layouts | compile | threads | sharing | costs]

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod maths;
#[path = "../support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use mapfuse::{DType, Fusion, Input, Kernel, Options, Signature};

use support::handwritten::handwritten;
use support::random::Random;
use support::{runner, uniform, workloads};

type Contender<'a> = Box<dyn FnMut() + 'a>;

/// Each contender's least time for one call, in nanoseconds.
fn race<const N: usize>(mut contenders: [Contender<'_>; N]) -> [f64; N] {
    let (mut best, start, mut rounds) = ([f64::INFINITY; N], Instant::now(), 0);
    while rounds < 5 || start.elapsed() < Duration::from_millis(400) {
        for (contender, best) in contenders.iter_mut().zip(&mut best) {
            let (calls, start) = ((5e5 / *best).max(1.0) as u32, Instant::now());
            (0..calls).for_each(|_| contender());
            *best = best.min(start.elapsed().as_nanos() as f64 / f64::from(calls));
        }
        rounds += 1;
    }
    best
}

fn one_thread() -> Options {
    Options::default().threads(1)
}

fn loops() {
    const ELEMENTS: usize = 16 << 10;
    println!("\nns per element on 16 Ki elements and one thread\n");
    println!(
        "| Program | Fused | 512 bits | 256 bits | 128 bits | Unfused | Rust | Fused / Rust |\n|---|---|---|---|---|---|---|---|"
    );
    for workload in workloads() {
        let data = workload.data(ELEMENTS);
        let at = |bits| one_thread().vector_bits(bits);
        let options = [one_thread(), at(512), at(256), at(128), one_thread().fusion(Fusion::Never)];
        let ([fused, widest, wide, narrow, unfused], rust) =
            (options.map(|options| data.runner(options)), handwritten(&workload.name, &data));
        let has_rust = rust.is_some();
        let [fused, widest, wide, narrow, unfused, rust] =
            race([fused, widest, wide, narrow, unfused, rust.unwrap_or(Box::new(|| ()))])
                .map(|time| time / ELEMENTS as f64);
        let beside = if has_rust { format!("{rust:.3} | {:.2}", fused / rust) } else { " | ".into() };
        println!(
            "| {} | {fused:.3} | {widest:.3} | {wide:.3} | {narrow:.3} | {unfused:.3} | {beside} |",
            workload.name
        );
    }
}

fn layouts() {
    println!("\nTime on about 256 Ki f32 elements and one thread, over that on flat arrays\n");
    println!("| Program | Shapes | ns per element | Over flat |\n|---|---|---|---|");
    let cases: [(&str, &str, &[usize], &[usize]); 8] = [
        ("x * y", "x * y", &[1024, 256], &[256]),
        ("x * y", "x * y", &[1024, 256], &[1024, 1]),
        ("x * y", "x * y", &[296, 296, 3], &[3]),
        ("x * y", "x * y", &[2621, 100], &[2621, 1]),
        ("sum(x, axis=0)", "sum(x)", &[512, 512], &[]),
        ("sum(x, axis=1)", "sum(x)", &[512, 512], &[]),
        ("sum(x, axis=0)", "sum(x)", &[87381, 3], &[]),
        ("sum(x, axis=1)", "sum(x)", &[87381, 3], &[]),
    ];
    for (text, flat_text, x_shape, y_shape) in cases {
        let count = x_shape.iter().product();
        let [x, y, flat_x, flat_y] = [x_shape, y_shape, &[count], &[count]]
            .map(|shape| uniform(&mut Random::new(1), DType::F32, shape, 0.5, 2.0));
        let contender =
            |text: &str, x, y| runner(&text.parse().unwrap(), vec![Input::from(x), Input::from(y)], one_thread());
        let [shaped, flat] = race([contender(text, &x, &y), contender(flat_text, &flat_x, &flat_y)]);
        let spelled = |shape: &[usize]| shape.iter().map(ToString::to_string).collect::<Vec<_>>().join("×");
        let shapes = [x_shape, y_shape].into_iter().filter(|shape| !shape.is_empty()).map(spelled);
        let shapes = shapes.collect::<Vec<_>>().join(" and ");
        println!("| `{text}` | {shapes} | {:.3} | {:.2} |", shaped / count as f64, shaped / flat);
    }
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// Milliseconds to parse, to plan, and from text to a callable kernel.
fn compile_times(text: impl Fn(usize) -> String, signature: &Signature, repeats: usize) -> [f64; 3] {
    let times: Vec<_> = (0..repeats)
        .map(|number| {
            let (text, start) = (text(number), Instant::now());
            let expr = text.parse().unwrap();
            let parsed = start.elapsed();
            let _kernel = Kernel::compile(&expr, signature, &Options::default()).unwrap();
            let (whole, start) = (start.elapsed(), Instant::now());
            let _plan = mapfuse::explain(&expr, signature, &Options::default()).unwrap();
            [parsed, start.elapsed(), whole].map(|time| time.as_secs_f64() * 1e3)
        })
        .collect();
    [0, 1, 2].map(|stage| median(times.iter().map(|times| times[stage]).collect()))
}

fn compile() {
    println!(
        "\nMedian ms from text to a callable kernel\n\n| Program | Parse | Plan | Code | In all |\n|---|---|---|---|---|"
    );
    let row = |name: &str, [parse, plan, whole]: [f64; 3]| {
        println!("| {name} | {parse:.3} | {plan:.3} | {:.2} | {whole:.2} |", whole - parse - plan)
    };
    for workload in workloads() {
        row(&workload.name, compile_times(|number| workload.unseen(number), &workload.data(1024).signature(), 41));
    }
    for ops in [100, 1000, 10_000] {
        let chain = |number| (0..ops / 2).map(|step| format!("x = x*y + {step}.{number}5\n")).collect();
        row(&format!("{ops} ops"), compile_times(chain, &Signature::new([DType::F32; 2]), 5));
    }
}

fn threads() {
    let sizes = [1 << 10, 1 << 14, 1 << 16, 1 << 18, 1 << 20, 1 << 24, 160 << 20];
    println!("\nns per element on one thread, and how many times faster two are\n");
    println!("| Program | 1 Ki | 16 Ki | 64 Ki | 256 Ki | 1 Mi | 16 Mi | 160 Mi |\n|---|---|---|---|---|---|---|---|");
    for workload in
        workloads().iter().filter(|workload| ["axpby", "cubic", "black_scholes", "log_loss"].contains(&&*workload.name))
    {
        let cell = |elements| {
            let data = workload.data(elements);
            let [one, two] = race([1, 2].map(|threads| data.runner(Options::default().threads(threads))));
            format!("{:.2}, {:.2}×", one / elements as f64, one / two)
        };
        println!("| {} | {} |", workload.name, sizes.map(cell).join(" | "));
    }
}

/// The median of short batches leaves out those in which a thread waited for a core.
fn sharing() {
    const BATCH: u32 = 200;
    println!("\nMedian ns for a call on 64 elements, in each of the threads that share its kernel\n");
    println!("| Program | 1 thread | 8 threads | Ratio |\n|---|---|---|---|");
    for text in ["x*x + 1", "x - mean(x)"] {
        let kernel = Kernel::compile(&text.parse().unwrap(), &Signature::new([DType::F32]), &one_thread()).unwrap();
        let time_calls = || {
            let (x, mut out) = ([1.5_f32; 64], [0.0_f32; 64]);
            let (inputs, mut outputs) = ([Input::from(&x)], [(&mut out).into()]);
            let batch = |_| {
                let start = Instant::now();
                (0..BATCH).for_each(|_| kernel.run(&inputs, &mut outputs).unwrap());
                start.elapsed().as_nanos() as f64 / f64::from(BATCH)
            };
            median((0..4000).map(batch).collect())
        };
        let [one, eight] = [1, 8].map(|count| {
            std::thread::scope(|scope| {
                let threads: Vec<_> = (0..count).map(|_| scope.spawn(time_calls)).collect();
                median(threads.into_iter().map(|thread| thread.join().unwrap()).collect())
            })
        });
        println!("| `{text}` | {one:.0} | {eight:.0} | {:.2} |", eight / one);
    }
}

/// What the op table's costs are taken from. The unit is an instruction, at 256 bits and within the L1 cache. A step of a
/// polynomial waits for the last one, and so takes the time of two.
fn costs() {
    const ELEMENTS: usize = 2048;
    const STEPS: usize = 64;
    println!("\nEach op's cost in the table, and as measured\n\n| Op | Table | Measured |\n|---|---|---|");
    let polynomial = "t = a; ".to_owned() + &"t = fma(t, b, c); ".repeat(STEPS) + "t";
    for function in mapfuse::functions().iter().filter(|function| function.is_element_wise) {
        let text = format!("{}({})", function.names[0], ["a", "b", "c"][..function.required].join(", "));
        let (low, high) = if text.starts_with("arccosh") { (1.1, 1.9) } else { (0.1, 0.9) };
        let arrays = [1, 2, 3].map(|seed| uniform(&mut Random::new(seed), DType::F32, &[ELEMENTS], low, high));
        let (inputs, options) = (arrays.each_ref().map(Input::from), one_thread().vector_bits(256));
        let declared = |text: &str| Kernel::cached(&text.parse()?, &inputs, &options)?.footprint(&inputs);
        let Ok(footprint) = declared(&text) else { continue };
        let times =
            race([&text, &polynomial, "-a"].map(|text| runner(&text.parse().unwrap(), inputs.to_vec(), options)));
        let [own, of_polynomial] = [times[0], times[1]].map(|time| time - times[2]);
        let moves = 1 + function.required as u64;
        println!(
            "| `{text}` | {} | {:.0} |",
            footprint.code.saturating_sub(moves),
            1.0 + own / of_polynomial * (2 * STEPS) as f64
        );
    }
}

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let tables: &[(&str, fn())] = &[
        ("loops", loops),
        #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
        ("maths", maths::table),
        ("layouts", layouts),
        ("compile", compile),
        ("threads", threads),
        ("sharing", sharing),
        ("costs", costs),
    ];
    tables
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name))
        .for_each(|(_, table)| table());
}
