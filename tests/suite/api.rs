//! The Rust interface: the builder, kernels, views, and the errors that come before any write.

use std::cell::Cell;

use mapfuse::{
    _1, _2, DType, ErrorKind, Expr, Input, InputType, Kernel, Options, Progress, Scalar, Signature, View, ViewMut,
};

use crate::agreement::compile;
use crate::{array, evaluate, shown};

#[test]
fn the_builders_operators_are_rusts() {
    let (a, b) = ([-7_i32, 7], [2_i32, -2]);
    assert_eq!(shown(&mapfuse::map(&(_1 / _2 * 10 + _1 % _2), [&a, &b]).unwrap()), "i32 -31 -29");
    let named = Expr::call("hypot", [Expr::named("y").unwrap(), 4.into()]).unwrap();
    assert_eq!(shown(&mapfuse::map(&named, [Input::from(&a), Input::from(&[3.0_f32]).named("y")]).unwrap()), "f32 5.0");
    assert!(Expr::named("a + b").is_err() && Expr::call("sin", []).is_err());
}

#[test]
fn a_kernel_takes_any_length_and_is_shared_among_threads() {
    let signature =
        Signature::new([InputType::slice(DType::I64), InputType::slice(DType::I64), InputType::weak(DType::I64)]);
    let kernel = Kernel::compile(&"a*b + c".parse().unwrap(), &signature, &Options::default()).unwrap();
    std::thread::scope(|scope| {
        for length in [0, 1, 2, 1000, 300_000] {
            let kernel = &kernel;
            scope.spawn(move || {
                let a: Vec<i64> = (0..length).collect();
                // The second has another axis of length 1 than the signature, and so runs another plan.
                for b in [vec![3_i64; a.len()], vec![3]] {
                    let found = kernel.map(&[(&a).into(), (&b).into(), length.into()]).unwrap();
                    assert!(found[0].as_slice::<i64>().unwrap().iter().copied().eq(a.iter().map(|a| a * 3 + length)));
                }
            });
        }
    });
}

#[test]
fn a_refused_call_names_its_cause_and_writes_nothing() {
    let (x, short, empty) = (array(DType::F32, &[2, 3], 0..6), [1.0_f32; 2], array(DType::F32, &[0], [0; 0]));
    let huge = View::from(&short).strided(0, &[1 << 40, 2], &[0, 0]).unwrap();
    let cases: [(_, Input<'_>, _, _, _, _); 10] = [
        ("x + y", (&short).into(), &[2, 3], &[3, 1], ErrorKind::Shape, "3 from `x` and 2 from `y`"),
        ("sum(x, axis=2) + y", 1.into(), &[2, 3], &[3, 1], ErrorKind::Shape, "2 is out of range: `sum` takes `x`"),
        ("x + sum(x*y, axis=(0, -2))", 2.into(), &[2, 3], &[3, 1], ErrorKind::Shape, "axis -2 of `x * f32(y)` twice"),
        ("x + y", 1.into(), &[3, 2], &[2, 1], ErrorKind::Shape, "output 1 has shape (3, 2)"),
        ("x + y", 1.into(), &[2, 3], &[0, 1], ErrorKind::Shape, "output 1 has one value along axis -2, but `x`"),
        ("x + y", 1.into(), &[2, 3], &[1, 1], ErrorKind::Overlap, "output 1"),
        ("x > y", 1.into(), &[2, 3], &[3, 1], ErrorKind::Type, "output 1 is f32, but its result is bool"),
        ("x + min(y)", (&empty).into(), &[2, 3], &[3, 1], ErrorKind::Shape, "`min(y)`"),
        (
            "x + reduce(x, lambda a, b: a + b, where=x > y)",
            9.into(),
            &[2, 3],
            &[3, 1],
            ErrorKind::Shape,
            "nothing to fold",
        ),
        (
            "x + sum(y - sum(y, axis=1, keepdims=True))",
            huge.into(),
            &[2, 3],
            &[3, 1],
            ErrorKind::Memory,
            "`sum(y, axis=",
        ),
    ];
    for (text, y, shape, strides, kind, words) in cases {
        let mut out = [7.0_f32; 6];
        let error = mapfuse::map_into(
            &text.parse().unwrap(),
            [(&x).into(), y],
            ViewMut::from(&mut out).strided(0, shape, strides).unwrap(),
        )
        .unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(words), "{text}: {error:?}");
        assert_eq!(out, [7.0; 6]);
    }
    let error = evaluate("y + 1", [View::from(&short).strided(0, &[1 << 55], &[0]).unwrap()]).unwrap_err();
    assert!(error.kind() == ErrorKind::Memory && error.to_string().contains("output 1"), "{error}");
    let [column, row] =
        [[1 << 40, 1], [1, 1 << 40]].map(|shape| View::from(&short).strided(0, &shape, &[0, 0]).unwrap());
    let error = evaluate("sum(a * b)", [column, row]).unwrap_err();
    assert!(error.kind() == ErrorKind::Memory && error.to_string().contains("from `a` and `b`"), "{error}");
}

#[test]
fn a_kernel_refuses_arguments_of_other_types() {
    let kernel =
        Kernel::compile(&"a + b".parse().unwrap(), &Signature::new([DType::F32; 2]), &Options::default()).unwrap();
    let a = Input::from(&[1.0_f32; 2]);
    let wrong = [
        vec![a.clone()],
        vec![a.clone(), (&[1.0_f64; 2]).into()],
        vec![a.clone(), 1.0.into()],
        vec![a.clone().named("b"), a.clone()],
    ];
    assert!(wrong.iter().all(|inputs| kernel.map(inputs).is_err()));
    assert!(kernel.run(&[a.clone(), a], &mut []).is_err());
}

#[test]
fn a_uniform_result_may_fill_a_broadcast_target() {
    let mut out = [0_i32; 3];
    mapfuse::map_into(&(_1 + 1), [&[1_i32, 2, 3]], ViewMut::from(&mut out).strided(0, &[4, 3], &[0, 1]).unwrap())
        .unwrap();
    assert_eq!(out, [2, 3, 4]);
    let cells = Cell::from_mut(&mut out[..]).as_slice_of_cells();
    mapfuse::map_into(&(_1 - _2), [cells, &cells[..1]], cells).unwrap();
    assert_eq!(out, [0, 1, 2]);
}

#[test]
fn no_safe_view_leaves_its_memory() {
    let view = || View::from(&[0_u16; 6]);
    assert!(view().strided(5, &[2, 3], &[-3, -1]).is_ok() && view().strided(99, &[0], &[1]).is_ok());
    let outside: [(usize, &[usize], &[isize]); 6] = [
        (1, &[2, 3], &[3, 1]),
        (0, &[2], &[-1]),
        (6, &[], &[]),
        (0, &[2], &[isize::MAX]),
        (usize::MAX, &[1], &[1]),
        (0, &[usize::MAX; 3], &[isize::MIN; 3]),
    ];
    assert!(outside.iter().all(|&(offset, shape, strides)| view().strided(offset, shape, strides).is_err()));
    assert!(view().reshape(&[7]).is_err() && view().reshape(&[(1 << 63) + 3, 2]).is_err());
    assert!(view().reshape(&[2, 3]).unwrap().transposed().reshape(&[6]).is_err());
    assert!(View::from_bytes(&[0; 7], DType::F32).is_err());
    assert_eq!(
        evaluate("x", [view().reshape(&[[1; 32].as_slice(), &[6]].concat()).unwrap()]).unwrap_err().kind(),
        ErrorKind::Limit
    );
}

#[test]
fn a_bool_is_any_non_zero_byte() {
    let flags = View::from_bytes(&[0, 2, 255], DType::Bool).unwrap();
    assert_eq!(shown(&evaluate("u8(x == True) + u8(x)", [flags.clone()]).unwrap()), "u8 0 2 2");
    assert_eq!(evaluate("x", [flags]).unwrap().as_bytes(), [0, 1, 1]);
}

#[test]
fn progress_reaches_its_total() {
    let x = array(DType::F64, &[100_003], 0..100_003);
    for (text, stages) in [("x + 1", 1), ("x / sum(x)", 2)] {
        let (inputs, progress, mut out) = ([Input::from(&x)], Progress::default(), vec![0.0; 100_003]);
        compile(&text.parse().unwrap(), &inputs, &Options::default())
            .unwrap()
            .run_with_progress(&inputs, &mut [(&mut out).into()], &progress)
            .unwrap();
        assert_eq!(progress.get(), (stages * 100_003, stages * 100_003));
    }
}

/// A sum of 2⁴¹ elements, which would take an hour.
fn with_an_endless_sum(test: impl FnOnce(&Kernel, &[Input<'_>], &mut [ViewMut<'_>])) {
    let (row, mut total) = ([0.5; 4096], [7.0]);
    let inputs = [Input::from(View::from(&row).strided(0, &[1 << 29, 4096], &[0, 1]).unwrap())];
    let kernel = compile(&"sum(sin(x))".parse().unwrap(), &inputs, &Options::default().threads(2)).unwrap();
    test(&kernel, &inputs, &mut [ViewMut::from(&mut total).reshape(&[]).unwrap()]);
    assert_eq!(total, [7.0]);
}

#[test]
fn another_thread_can_cancel_a_run() {
    with_an_endless_sum(|kernel, inputs, outputs| {
        let progress = Progress::default();
        let (error, seen) = std::thread::scope(|scope| {
            let canceller = scope.spawn(|| {
                while progress.get().0 == 0 {
                    std::thread::yield_now();
                }
                progress.cancel();
                progress.get().0
            });
            (kernel.run_with_progress(inputs, outputs, &progress).unwrap_err(), canceller.join().unwrap())
        });
        assert_eq!(error.kind(), ErrorKind::Cancelled);
        assert!(progress.get().0 - seen <= 2 * (80 << 10), "each of two threads may finish one chunk");
    });
}

#[test]
fn the_calling_thread_can_stop_its_own_run() {
    with_an_endless_sum(|kernel, inputs, outputs| {
        let asked = Cell::new(0);
        let error = kernel.run_until(inputs, outputs, &|| asked.replace(asked.get() + 1) == 20).unwrap_err();
        assert_eq!((error.kind(), asked.get()), (ErrorKind::Cancelled, 21));
    });
}

#[test]
fn a_series_can_be_stopped_within_one_line() {
    let (x, mut out) = (vec![0.5_f32; 1 << 24], vec![0.0_f32; 1 << 24]);
    for text in ["cumsum(x)", "scan(x, lambda s, v: s*v + 1)", "move_max(x, 50)"] {
        let (inputs, asked) = ([Input::from(&x)], Cell::new(0));
        let kernel = compile(&text.parse().unwrap(), &inputs, &Options::default()).unwrap();
        let error = kernel.run_until(&inputs, &mut [(&mut out).into()], &|| asked.replace(asked.get() + 1) == 3);
        assert_eq!(error.unwrap_err().kind(), ErrorKind::Cancelled);
        assert!(out[100] > 0.0 && out[1 << 22] == 0.0, "{text}");
    }
}

#[test]
fn an_output_may_have_as_many_axes_as_in_numpy() {
    let fill = |rank: usize| {
        let mut out = [0; 2];
        let target = ViewMut::from(&mut out).reshape(&[vec![1; rank - 1], vec![2]].concat()).unwrap();
        mapfuse::map_into(&(_1 + 1), [Scalar::from(4)], target).map(|()| out).map_err(|error| error.kind())
    };
    assert_eq!([64, 65, 1_000_001].map(fill), [Ok([5, 5]), Err(ErrorKind::Limit), Err(ErrorKind::Limit)]);
}

#[test]
fn verify_fails_on_a_kernel_that_refuses_what_it_should_take() {
    let kernel = Kernel::compile(&(_1 + 1), &Signature::new([DType::F32]), &Options::default()).unwrap();
    let refuses_tails = |inputs: &[Input<'_>]| kernel.map(if inputs[0].shape()[0] < 10 { &[] } else { inputs });
    assert_eq!(kernel.verify_with(&refuses_tails).unwrap_err().kind(), ErrorKind::Type);
}

#[test]
fn verify_catches_a_wrong_kernel_and_reports_its_inputs() {
    let kernel = |text: &str| {
        Kernel::compile(&text.parse().unwrap(), &Signature::new([DType::F32; 2]), &Options::default()).unwrap()
    };
    let (right, wrong) = (kernel("a - b"), kernel("-(-a + b)"));
    assert!(right.verify().unwrap().passed());
    let found = right.verify_with(&|inputs| wrong.map(inputs)).unwrap();
    assert!(!found.passed());
    let worst = found.worst.unwrap();
    assert_eq!((worst.found, worst.expected), (Scalar::from(-0.0_f32), Scalar::from(0.0_f32)));
    assert!(worst.inputs[0].0 == "a" && worst.inputs[0].1 == worst.inputs[1].1, "{worst:?}");

    let rough = kernel("exp(a) * 1.000001");
    assert!(!kernel("exp(a)").verify_with(&|inputs| rough.map(inputs)).unwrap().passed());
}

#[test]
fn special_inputs_bring_every_pair_to_every_lane() {
    let arrays = mapfuse::special_inputs(&[DType::F32, DType::I8]).unwrap();
    let seen: std::collections::HashSet<_> =
        arrays[0].scalars().zip(arrays[1].scalars()).enumerate().map(|(index, pair)| (index % 32, pair)).collect();
    assert_eq!(seen.len(), 32 * 13 * 5);
}

#[cfg(feature = "ndarray")]
#[test]
fn ndarray_goes_in_and_out() {
    let x = ndarray::array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]];
    let sum = evaluate("a + b", [x.t(), x.slice(ndarray::s![..;-1, ..]).t()]).unwrap().to_ndarray::<f64>().unwrap();
    assert_eq!(sum, ndarray::array![[5.0, 5.0], [7.0, 7.0], [9.0, 9.0]].into_dyn());
    let mut out = ndarray::Array2::<f64>::zeros((3, 2));
    mapfuse::map_into(&(_1 * 2), [&x], out.view_mut().reversed_axes()).unwrap();
    assert_eq!(out, &x.t() * 2.0);
}
