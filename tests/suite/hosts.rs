//! What a host needs to stay in charge: its own vectors, its own threads, and bounds on a run.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use mapfuse::{_1, ErrorKind, Kernel, Options, View, map_to_vec};

#[test]
fn a_result_as_a_vector() {
    let x = View::from(&[1_u8, 2, 3, 4, 5, 6]).reshape(&[2, 3]).unwrap().transposed();
    assert_eq!(map_to_vec::<u8>(&(_1 + 1), [x.clone()]).unwrap(), [2, 5, 3, 6, 4, 7]);
    let greatest = _1.reduction("max", Some(&[0]), false).unwrap();
    assert_eq!(map_to_vec::<u8>(&greatest, [x.clone()]).unwrap(), [3, 6]);
    assert_eq!(map_to_vec::<f32>(&greatest, [x]).unwrap_err().kind(), ErrorKind::Type);
    let vast = View::from(&[0_u8]).strided(0, &[1 << 31, 1 << 31], &[0, 0]).unwrap();
    assert_eq!(map_to_vec::<u8>(&_1, [vast]).unwrap_err().kind(), ErrorKind::Memory);
    assert!(["reduce", "size", "sin"].iter().all(|name| _1.reduction(name, None, true).is_err()));
}

#[test]
fn a_footprint_counts_what_broadcasting_makes() {
    let inputs = [(&[1.0_f32; 1000]).into()];
    let of = |text: &str| {
        let kernel = Kernel::cached(&text.parse().unwrap(), &inputs, &Options::default()).unwrap();
        kernel.footprint(&inputs).unwrap()
    };
    assert_eq!((of("x + 1").elements, of("x + 1").bytes), (1000, 4000));
    assert!(of("x*x*x*x + 1").operations > of("x + 1").operations);
    let hidden = of("max(sum(x * x[:, None] * x[:, None, None], axis=0))");
    assert!(hidden.elements > 1_000_000_000 && (4_000_000..9_000_000).contains(&hidden.bytes), "{hidden:?}");
    assert!(of("isin(1, x * x[:, None])").bytes > 24_000_000);
    assert!(of("x ** x").operations > 10 * of("x + x").operations);
    let [short, long] = [1, 90].map(|terms| of(&format!("reduce(x, lambda a, b: a{})", " + b".repeat(terms))));
    assert!(long.operations > short.operations + 80_000 && long.code > short.code + 80, "{short:?} {long:?}");
}

#[test]
fn a_host_may_lend_any_number_of_threads() {
    let x: Vec<f32> = (0..1 << 20).map(|k| (k % 1000) as f32 / 100.0).collect();
    let inputs = [View::from(&x).reshape(&[2048, 512]).unwrap().into()];
    for text in [
        "sin(x)",
        "exp(x) / sum(exp(x), axis=1, keepdims=True)",
        "x - mean(x)",
        "cumsum(x, axis=1)",
        "move_std(x, 9, 1, axis=0)",
    ] {
        let kernel = Kernel::cached(&text.parse().unwrap(), &inputs, &Options::default().threads(3)).unwrap();
        let expected = kernel.map(&inputs).unwrap();
        for lent in [0, 2, 7] {
            let (mut out, asked) = (vec![0.0_f32; x.len()], AtomicUsize::new(0));
            let lend = |count: usize, work: &(dyn Fn() + Sync)| {
                asked.fetch_max(count, Relaxed);
                std::thread::scope(|scope| (0..lent).for_each(|_| drop(scope.spawn(work))));
            };
            let output = mapfuse::ViewMut::from(&mut out).reshape(&[2048, 512]).unwrap();
            kernel.run_on(&inputs, &mut [output], &lend).unwrap();
            assert!(out == expected[0].as_slice::<f32>().unwrap() && (2..=3).contains(&asked.into_inner()), "{text}");
        }
    }
}
