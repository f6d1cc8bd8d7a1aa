//! Prepared calls, dispatchers, and the ways to run them.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use mapfuse::internal::{Event, Knobs, Tally, with_knobs};
use mapfuse::{_1, Dispatcher, ErrorKind, Expr, Input, Kernel, Options, Progress, Run, View};

use crate::shown;

#[test]
fn two_lengths_make_an_ordinary_call() {
    static TALLY: Tally = Tally::new();
    static COUNTING: Knobs = Knobs::counting(&TALLY);
    let inputs = [Input::from(&[1.0, 2.0, 6.0]), Input::from(&[1.0, 0.0])];
    let kernel = Kernel::cached(&"mean(a) - mean(b)".parse().unwrap(), &inputs, &Options::default()).unwrap();
    let (kernel, mut out) = (with_knobs(kernel, &COUNTING), [0.0]);
    for _ in 0..5 {
        kernel.run(&inputs, &mut [(&mut out).into()]).unwrap();
    }
    assert_eq!((out, TALLY.of(Event::Replanned), TALLY.of(Event::Replayed)), ([2.5], 1, 4));
}

#[test]
fn a_prepared_call_tells_what_fits_it_and_runs_the_rest_too() {
    let centre = Dispatcher::new(&"x - min(x)".parse().unwrap(), &Options::default());
    let prepared = centre.prepare(&[(&[3, 4]).into()], &[]).unwrap();
    assert!(prepared.fits(&[(&[7, 9]).into()], &[]));
    let mut out = [0; 3];
    for (other, expected) in [(View::from(&[5, 1, 2]), [4, 0, 1]), (View::from(&[8]), [0; 3])] {
        let inputs = [other.into()];
        assert!(!prepared.fits(&inputs, &[]));
        prepared.run(&inputs, &mut [(&mut out).into()]).unwrap();
        assert_eq!(out, expected);
    }
    let error = prepared.run(&[(&[0.5]).into()], &mut [(&mut out).into()]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Type);
    centre.casting_outputs().run(&[(&[0.5, 3.0, 2.0]).into()], &mut [(&mut out).into()]).unwrap();
    assert_eq!(out, [0, 2, 1]);
}

#[test]
fn any_mix_of_threads_lender_progress_and_cancelling() {
    let x: Vec<_> = (0..1 << 20).map(|k| (k % 100) as f32).collect();
    let inputs = [Input::from(&x)];
    let kernel = Kernel::cached(&"sqrt(x*x) - max(x)".parse().unwrap(), &inputs, &Options::default()).unwrap();
    let prepared = kernel.prepare(&inputs, &[]).unwrap();
    for mix in 0..16 {
        let [has_threads, lends, reports, stops] = [0, 1, 2, 3].map(|bit| mix >> bit & 1 == 1);
        let (lent, progress, mut out) = (AtomicUsize::new(0), Progress::default(), vec![0.0_f32; x.len()]);
        let lend = |count: usize, work: &(dyn Fn() + Sync)| {
            lent.fetch_max(count, Relaxed);
            std::thread::scope(|scope| drop(scope.spawn(work)));
        };
        let should_stop = || stops;
        let mut run = Run::default().threads(if has_threads { 3 } else { 1 }).until(&should_stop);
        if lends {
            run = run.on(&lend);
        }
        if reports {
            run = run.progress(&progress);
        }
        let outcome = prepared.run_with(&inputs, &mut [(&mut out).into()], &run);
        if stops {
            assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Cancelled);
            continue;
        }
        outcome.unwrap();
        assert!(out.iter().zip(&x).all(|(out, x)| *out == x - 99.0));
        assert_eq!(lent.load(Relaxed) > 0, has_threads && lends);
        assert_eq!(progress.get(), if reports { (2 << 20, 2 << 20) } else { (0, 0) });
    }
}

#[test]
fn a_hosts_panic_leaves_the_kernel_as_it_was() {
    static TALLY: Tally = Tally::new();
    static COUNTING: Knobs = Knobs::counting(&TALLY);
    let (inputs, mut out) = ([Input::from(&[1, 2])], [0; 2]);
    let kernel = Kernel::cached(&"max(x) - x".parse().unwrap(), &inputs, &Options::default()).unwrap();
    let kernel = with_knobs(kernel, &COUNTING);
    assert!(kernel.run_until(&inputs, &mut [(&mut out).into()], &|| panic!("the host gave up")).is_err());
    kernel.run(&inputs, &mut [(&mut out).into()]).unwrap();
    assert_eq!((out, TALLY.of(Event::Replayed)), ([1, 0], 1));
}

#[test]
fn the_builder_binds_arguments_as_the_text_does() {
    let run = |expr: Expr| shown(&mapfuse::map(&expr, [&[0.26, 7.0]]).unwrap());
    assert_eq!(run(Expr::call("clip", [_1, Expr::from(1), Expr::from(2)]).unwrap()), "f64 1.0 2.0");
    assert_eq!(run(Expr::call("round", [_1, Expr::from(1)]).unwrap()), "f64 0.3 7.0");
}
