//! What a call allocates, and what the caches keep. The allocator counts for the whole process, so tests take turns.

#[path = "support/allocator.rs"]
mod allocator;

use std::cell::Cell;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use mapfuse::{DType, Input, InputType, Kernel, Options, Signature, View, ViewMut};

use allocator::{CALLS, LIVE, extra_bytes};

static TURN: Mutex<()> = Mutex::new(());

#[test]
fn a_contiguous_call_allocates_nothing() {
    let _turn = TURN.lock();
    let signature = Signature::new([DType::F32.into(), DType::U8.into(), InputType::weak(DType::F64)]);
    let kernel =
        Kernel::compile(&"a*b + exp(a)*sqrt(c), a > b".parse().unwrap(), &signature, &Options::default().threads(1))
            .unwrap();
    for length in [1, 5, 100, 100_001] {
        let (a, b, mut sum, mut flags) =
            (vec![1.0_f32; length], vec![2_u8; length], vec![0.0_f32; length], vec![true; length]);
        let before = CALLS.get();
        kernel.run(&[(&a).into(), (&b).into(), 0.0.into()], &mut [(&mut sum).into(), (&mut flags).into()]).unwrap();
        assert_eq!((CALLS.get() - before, sum[length - 1], flags[length - 1]), (0, 2.0, false));
    }
}

#[test]
fn a_contiguous_call_of_many_operands_in_place_allocates_nothing() {
    let _turn = TURN.lock();
    let text = (1..=28).map(|number| format!("-_{number}")).collect::<Vec<_>>().join(", ");
    let options = Options::default().threads(1);
    let kernel = Kernel::compile(&text.parse().unwrap(), &Signature::new([DType::I8; 28]), &options).unwrap();
    let columns = vec![vec![Cell::new(3_i8); 1001]; 28];
    let inputs: Vec<_> = columns.iter().map(|column| Input::from(&column[..])).collect();
    let mut outputs: Vec<_> = columns.iter().map(|column| ViewMut::from(&column[..])).collect();
    let before = CALLS.get();
    kernel.run(&inputs, &mut outputs).unwrap();
    assert_eq!(CALLS.get() - before, 0);
    assert!(columns.iter().flatten().all(|cell| cell.get() == -3));
}

#[test]
fn two_hundred_reductions_of_one_array_need_little_memory() {
    let _turn = TURN.lock();
    let (x, count) = (vec![2.0_f64; 31 << 17], f64::from(31 << 17));
    let plain = (1..=200).map(|step| format!("sum(x*{step})"));
    let sharing = (1..=200).map(|step| format!("sum((x*x - x)*{step})"));
    for folds in [plain.collect::<Vec<_>>(), sharing.collect()] {
        let extra = extra_bytes(|| {
            let expr = folds.join(", ").parse().unwrap();
            let kernel = Kernel::compile(&expr, &Signature::new([DType::F64]), &Options::default()).unwrap();
            for (step, sum) in (1..).zip(kernel.map(&[(&x).into()]).unwrap()) {
                assert_eq!(sum.as_slice::<f64>().unwrap(), [2.0 * count * f64::from(step)]);
            }
        });
        println!("{} KiB", extra >> 10);
        assert!(extra < 8 << 20, "{extra} bytes");
    }
}

#[test]
fn no_operand_is_copied_whole() {
    let _turn = TURN.lock();
    let (values, mut out) = (vec![2.0_f32; 100_000_000], vec![0.0_f32; 25_000_000]);
    let fused_sum = extra_bytes(|| {
        let sum = mapfuse::map(&"sum(a*b + c)".parse().unwrap(), [&values; 3]).unwrap();
        assert_eq!(sum.as_slice::<f32>().unwrap(), [6e8]);
    });
    let transposed = extra_bytes(|| {
        let input = Input::from(View::from(&values[..25_000_000]).reshape(&[5000, 5000]).unwrap().transposed());
        mapfuse::map_into(
            &"a*b".parse().unwrap(),
            [input.clone(), input],
            ViewMut::from(&mut out).reshape(&[5000, 5000]).unwrap(),
        )
        .unwrap();
    });
    assert!(fused_sum < 16 << 20 && transposed < 16 << 20, "{fused_sum} and {transposed} bytes");
    assert!(out.iter().all(|&value| value == 4.0));
}

#[test]
fn a_reduction_of_any_shape_needs_little_memory() {
    let _turn = TURN.lock();
    let values: Vec<_> = (0..200_000).map(f64::from).collect();
    let cases: [(&[usize], &str); 6] = [
        (&[10_000, 10_000], "0"),
        (&[1000, 100_000], "0"),
        (&[25_000, 1000, 4], "None"),
        (&[50_000, 50, 40], "None"),
        (&[10; 8], "None"),
        (&[100, 100, 10_000], "(0, 1)"),
    ];
    for (shape, axis) in cases {
        // Each element is the sum of its indexes, so the exact totals are known.
        let x = View::from(&values).strided(0, shape, &vec![1; shape.len()]).unwrap();
        let (expr, mut found) = (format!("sum(a*b + c, axis={axis})").parse().unwrap(), Vec::new());
        let extra = extra_bytes(|| {
            let sums = mapfuse::map(&expr, [x.clone().into(), Input::from(2.0), x.into()]).unwrap();
            found = sums.as_slice::<f64>().unwrap().to_vec();
        });
        let folded = &shape[..shape.len() - usize::from(axis != "None")];
        let (count, means) = (folded.iter().product::<usize>(), folded.iter().map(|length| length - 1).sum::<usize>());
        let expected = |column: usize| (3 * count * (means + 2 * column) / 2) as f64;
        assert!(found.iter().enumerate().all(|(column, &sum)| sum == expected(column)), "{shape:?}");
        assert!(extra < 8 << 20, "{extra} bytes for {shape:?}");
    }
}

#[test]
fn a_series_of_any_shape_needs_little_memory() {
    let _turn = TURN.lock();
    let mut out = vec![0.0_f32; 100_000_000];
    let texts = ["f32(cumsum(f64(x) * 3, axis=-1) / 3)", "move_sum(x, 5000, 1) + move_std(x, 60, 1)"];
    for (text, shape) in texts.iter().flat_map(|text| [[1, 100_000_000], [10_000; 2]].map(|shape| (text, shape))) {
        let x = View::from(&[1.0_f32; 10_000]).strided(0, &shape, &[1, 0]).unwrap();
        let target = ViewMut::from(&mut out).reshape(&shape).unwrap();
        let extra = extra_bytes(|| mapfuse::map_into(&text.parse().unwrap(), [x], target).unwrap());
        let most = if text.contains("cumsum") { usize::MAX } else { 5000 };
        let is_right = |row: &[f32]| row.iter().zip(1..).all(|(&sum, count)| sum == most.min(count) as f32);
        assert!(out.chunks(shape[1]).all(is_right), "{text} on {shape:?}");
        println!("{} KiB", extra >> 10);
        assert!(extra < 10 << 20, "{extra} bytes for {text} on {shape:?}");
    }
}

/// Live bytes and memory mappings after each quarter of `programs` distinct programs, from eight threads.
#[cfg(target_os = "linux")]
fn churn(programs: i64) {
    let _turn = TURN.lock();
    let quarter = |quarter: i64| {
        std::thread::scope(|scope| {
            for thread in 0..8 {
                scope.spawn(move || {
                    for number in (quarter * programs / 4..(quarter + 1) * programs / 4).skip(thread).step_by(8) {
                        let found =
                            mapfuse::map(&format!("x*x + {number}").parse().unwrap(), [&[1_i64, 2, 3]]).unwrap();
                        assert_eq!(found.as_slice::<i64>().unwrap(), [1 + number, 4 + number, 9 + number]);
                    }
                });
            }
        });
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        let bounds = |line: &str| {
            line.split([' ', '-']).take(2).map(|hex| usize::from_str_radix(hex, 16).unwrap()).collect::<Vec<_>>()
        };
        let code = maps
            .lines()
            .filter(|line| line.contains(" r-xp 00000000 00:00 0"))
            .map(bounds)
            .map(|bounds| bounds[1] - bounds[0])
            .sum();
        [LIVE.load(Relaxed), code, maps.lines().count()]
    };
    let figures = [0, 1, 2, 3].map(quarter);
    println!("heap bytes, code bytes and mappings after each quarter: {figures:?}");
    let [[first_heap, ..], .., [heap, code, mappings]] = figures;
    // Each of the two caches holds about a thousand loops, and each loop has a page.
    assert!(heap < first_heap * 3 / 2 && code <= 2100 * 4096 && mappings < 2500, "{figures:?}");
}

#[cfg(target_os = "linux")]
#[test]
fn the_caches_stay_bounded() {
    churn(10_000);
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "takes a minute"]
fn the_caches_stay_bounded_over_a_hundred_thousand_programs() {
    churn(100_000);
}
