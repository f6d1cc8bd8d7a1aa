//! `iterate`: what it gives, what it costs, and how it is stopped.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use mapfuse::{Array, DType, Dispatcher, ErrorKind, Fusion, Input, Kernel, Options, Progress, Run, Signature, View};

use crate::evaluate;

/// More steps than any test could wait for.
const ENDLESS: i64 = 1 << 50;

fn dispatcher(text: &str) -> Dispatcher {
    Dispatcher::new(&text.parse().unwrap(), &Options::default())
}

#[test]
fn each_element_counts_its_own_steps() {
    let collatz =
        "iterate((x, 0), lambda u, n: (where(u % 2 == 0, u // 2, 3*u + 1), n + 1), 100, lambda u, n: u == 1)[1]";
    let starts: Vec<i64> = (1..200).collect();
    let next = |&u: &i64| (u != 1).then(|| if u % 2 == 0 { u / 2 } else { 3 * u + 1 });
    let count = |&start: &i64| std::iter::successors(Some(start), next).skip(1).take(100).count() as i64;
    let found = mapfuse::map(&collatz.parse().unwrap(), [&starts]).unwrap();
    assert_eq!(found.as_slice::<i64>().unwrap(), starts.iter().map(count).collect::<Vec<_>>());
}

#[test]
fn the_state_outlasts_many_polls() {
    let starts: Vec<_> = (0..100).map(f64::from).collect();
    let text = "a, b = iterate((x, x), lambda a, b: (a + 1, b + x), 10000); b - a";
    let found = mapfuse::map(&text.parse().unwrap(), [&starts]).unwrap();
    assert_eq!(found.as_slice::<f64>().unwrap(), starts.iter().map(|x| 10_000.0 * (x - 1.0)).collect::<Vec<_>>());
}

#[test]
fn an_element_that_is_done_sends_no_block_to_a_slower_tier() {
    let values: Vec<_> = (0..4096).map(|k| f64::from(k % 50) + 0.5).collect();
    let slow_share = |test: &str| {
        let text = format!("iterate(x, lambda u: log(u), steps=9, until={test})");
        let kernel = Kernel::compile(&text.parse().unwrap(), &Signature::new([DType::F64]), &Options::default());
        kernel.unwrap().profile(&[(&values).into()], &mut [(&mut values.clone()).into()]).unwrap()[0].slow_share
    };
    assert_eq!(slow_share("lambda u: u <= 0"), 0.0);
    assert_eq!(slow_share("None"), 1.0);
}

#[test]
fn the_steps_count_in_the_footprint_and_in_the_choice_of_threads() {
    let (program, values) = (dispatcher("iterate(x, lambda u: u*0.5 + 1, n)"), vec![0.0; 256]);
    let cost = |steps: i64| {
        let inputs = [Input::from(&values).named("x"), Input::from(steps).named("n")];
        let (prepared, most_threads) = (program.prepare(&inputs, &[]).unwrap(), AtomicUsize::new(1));
        let lend = |count: usize, _: &(dyn Fn() + Sync)| most_threads.store(count, Relaxed);
        prepared.run_with(&inputs, &mut [(&mut values.clone()).into()], &Run::default().threads(4).on(&lend)).unwrap();
        (prepared.footprint().operations, most_threads.into_inner())
    };
    let [(few, one), (many, several)] = [10, 100_000].map(cost);
    assert!(many > 5000 * few && many > 256 * 100_000, "{few} and {many}");
    assert_eq!((one, several), (1, 4));
}

#[test]
fn an_endless_run_is_cancelled_in_every_kind_of_stage() {
    let values = vec![0.25; 6000];
    let inputs = [View::from(&values).reshape(&[20, 300]).unwrap().into()];
    for around in [
        "{}",
        "sum({})",
        "sum({}, axis=0)",
        "cumsum({}, axis=1)",
        "sum({}, by=i8(x), groups=2)",
        "{}[x > 0]",
        "softmax({}, 1)",
    ] {
        for (step, threads) in [("1 - u", 1), ("1 - u", 3), ("log(-u)", 1)] {
            let text = around.replace("{}", &format!("iterate(x, lambda u: {step}, {ENDLESS})"));
            let prepared =
                dispatcher(&text).prepare(&inputs, &[]).unwrap().measured(&inputs, &[], &Run::default()).unwrap();
            let shape = prepared.outputs().next().unwrap().shape.to_vec();
            let mut out = Array::from_scalars(DType::F64, &shape, &vec![0.0.into(); shape.iter().product()]).unwrap();

            let asked = AtomicUsize::new(0);
            let at_last = || asked.fetch_add(1, Relaxed) > 20;
            let outcome =
                prepared.run_with(&inputs, &mut [(&mut out).into()], &Run::default().threads(threads).until(&at_last));
            assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Cancelled, "{text}");

            let progress = Progress::default();
            let outcome = std::thread::scope(|scope| {
                scope.spawn(|| {
                    std::thread::sleep(std::time::Duration::from_millis(5));
                    progress.cancel();
                });
                prepared.run_with(
                    &inputs,
                    &mut [(&mut out).into()],
                    &Run::default().threads(threads).progress(&progress),
                )
            });
            assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Cancelled, "{text}");
        }
    }
}

#[test]
fn the_caller_still_asks_while_only_a_helper_is_at_work() {
    // The last element is never done, and lies in a helper's share.
    let mut values = vec![0_i64; 1 << 16];
    values[(1 << 16) - 1] = 1;
    let inputs = [Input::from(&values)];
    let program = dispatcher(&format!("iterate(x, lambda u: -u, {ENDLESS}, lambda u: u == 0)"));
    let started = std::time::Instant::now();
    let is_late = || started.elapsed().as_millis() > 100;
    let run = Run::default().threads(2).until(&is_late);
    let outcome = program.prepare(&inputs, &[]).unwrap().run_with(&inputs, &mut [(&mut values.clone()).into()], &run);
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Cancelled);
}

#[test]
fn neither_padding_nor_a_missing_element_takes_steps() {
    let text = format!("iterate(x, lambda u: u - 1, {ENDLESS}, lambda u: u == 1)");
    let inputs: [Input<'_>; 1] =
        [View::from(&[3_i64, -5, 7]).with_validity((&[true, false, true]).into()).unwrap().into()];
    let found = evaluate(&text, inputs).unwrap();
    assert_eq!(found.validity().unwrap(), [true, false, true]);
    assert_eq!([0, 2].map(|at| found.as_slice::<i64>().unwrap()[at]), [1, 1]);
}

#[test]
fn a_name_comes_back_as_its_program() {
    let text = "iterate(_1, lambda u: u*u + _2, 8, lambda u: u > 2)";
    let name = |text: &str| {
        let signature = Signature::new([DType::F32; 2]);
        mapfuse::explain(&text.parse().unwrap(), &signature, &Options::default().fusion(Fusion::Always))
            .unwrap()
            .codelets(false)
            .remove(0)
    };
    let again = mapfuse::demangle(&name(text)).unwrap().program.unwrap().to_string();
    assert_eq!(name(&again), name(text));
}

#[test]
fn what_has_no_bound_or_no_meaning_is_refused_with_its_place() {
    for (text, cause) in [
        ("iterate(x, lambda u: u)", "needs a value for `steps`"),
        ("iterate(x, lambda u: u, -1)", "`steps` must be at least 0"),
        ("iterate(x, lambda u: u, x)", "`steps` must be a plain integer"),
        ("iterate(x, lambda u: u, 2.5)", "`steps` must be a plain integer"),
        ("iterate(x, lambda u, v: u, 2)", "takes 2 parameters"),
        ("iterate((x, x), lambda u, v: u, 2)", "must give 2 values"),
        ("iterate(x, lambda u: u, 2, lambda u: (u, u))", "`until` must give 1"),
        ("iterate(x, lambda u: iterate(u, lambda v: v + 1, 2), 2)", "another function that takes a step"),
        ("scan(x, lambda s, v: iterate(v, lambda u: u + 1, 2))", "another function that takes a step"),
        ("iterate(x, lambda u: u - sum(u), 2)", "needs an array"),
        ("iterate(x, lambda u: [1, 2][u], 2)", "out of range"),
        ("iterate(x, lambda u: u, 2, lambda u: [1, 2][u] > 0)", "out of range"),
    ] {
        let error = evaluate(text, [Input::from(&[1_i64, 5])]).unwrap_err();
        assert!(error.to_string().contains(cause) && error.span().is_some(), "{text}: {error}");
    }
}
