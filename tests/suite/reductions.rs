//! Every reduction with every keyword, and the fixed tree of a float sum.

use mapfuse::{DType, ErrorKind, Input, Options, View};
use rayon::prelude::*;

use crate::agreement::{all_ways_agree, assert_same, compile, unless_refused, ways};
use crate::layouts::{Layout, random_shape};
use crate::programs::REALS;
use crate::random::Random;
use crate::{array, evaluate, shown};

#[test]
fn every_reduction_on_every_rank_with_where_and_initial() {
    let mut calls = Vec::new();
    for function in mapfuse::functions().into_iter().filter(|function| function.is_reduction) {
        let heads = if function.names[0] == "reduce" {
            vec!["x, lambda a, b: a + b", "x, lambda a, b: a * b"]
        } else {
            vec!["x"]
        };
        for (head, keywords) in heads.iter().flat_map(|head| {
            [&[][..], &["where"], &["initial"], &["where", "initial"]].map(|keywords| (head, keywords))
        }) {
            let tail: String = keywords
                .iter()
                .map(|&keyword| if keyword == "where" { ", where=mask" } else { ", initial=2" })
                .collect();
            calls.extend(
                keywords
                    .iter()
                    .all(|keyword| function.parameters.contains(keyword))
                    .then(|| format!("{}({head}{tail}", function.names[0])),
            );
        }
    }
    let shapes: [&[usize]; 7] = [&[70], &[0], &[5, 34], &[0, 3], &[3, 0], &[3, 18, 4], &[2, 1, 17]];
    calls.par_iter().for_each(|call| {
        let mut ran = 0;
        for (shape, dtype) in shapes.iter().flat_map(|shape| [DType::I16, DType::F64].map(|dtype| (shape, dtype))) {
            // Powers of two keep sums and products exact, in any order.
            let (count, mut random) = (shape.iter().product::<usize>(), Random::new(6));
            let x = array(dtype, shape, (0..count).map(|_| random.pick(&[1.0, -1.0, 2.0, 0.5, -2.0])));
            let axes = ["None", "0", "-1", "(0, 2)"].into_iter().take(shape.len() + 1);
            for (axis, kept) in
                axes.flat_map(|axis| (0..if call.contains("mask") { 4 } else { 1 }).map(move |kept| (axis, kept)))
            {
                let mask = array(
                    DType::Bool,
                    shape,
                    (0..count).map(|index| [true, false, index % 2 == 0, index % 2 == 1][kept]),
                );
                let (text, inputs) =
                    (format!("{call}, axis={axis})"), [Input::from(&x).named("x"), Input::from(&mask).named("mask")]);
                for kernel in ways()
                    .iter()
                    .filter_map(|options| unless_refused(compile(&text.parse().unwrap(), &inputs, options)))
                {
                    ran += 1;
                    match (kernel.map(&inputs), kernel.reference(&inputs)) {
                        (Ok(found), Ok(expected))
                            if ["var(", "std(", "softmax(", "exp("].iter().any(|word| call.contains(word)) =>
                        {
                            assert!(
                                found[0].scalars().zip(expected[0].scalars()).all(|(a, b)| a.ulps_from(b) <= 32),
                                "{text} on {shape:?}"
                            );
                        }
                        (Ok(found), Ok(expected)) => assert_same(&found, &expected, &(&text, shape, dtype, kept)),
                        (found, expected) => {
                            assert_eq!(found.unwrap_err().kind(), expected.unwrap_err().kind(), "{text} on {shape:?}")
                        }
                    }
                }
            }
        }
        let needs_initial = (call.contains("min(") || call.contains("max(")) && call.ends_with("mask");
        assert_eq!(ran == 0, needs_initial, "{call}");
    });
}

#[test]
fn totals_of_every_dtype_survive_from_one_band_of_rows_to_the_next() {
    let text = "max(x, axis=0), nanmin(x, axis=0), any(x > 2, axis=0), sum(x < 2, axis=0), \
                reduce(x, lambda a, b: minimum(a, b), axis=0, where=x != 0, initial=1)";
    REALS.par_iter().for_each(|&dtype| {
        let mut random = Random::new(11);
        for shape in [[9, 64], [27, 300], [75, 37], [2100, 3]] {
            let x = array(dtype, &shape, (0..shape[0] * shape[1]).map(|_| random.between(0.0, 100.0).round()));
            for options in ways() {
                let kernel = compile(&text.parse().unwrap(), &[Input::from(&x)], &options).unwrap();
                let [found, expected] = [kernel.map(&[(&x).into()]), kernel.reference(&[(&x).into()])];
                assert_same(&found.unwrap(), &expected.unwrap(), &(dtype, shape));
            }
        }
    });
}

#[test]
fn sums_of_small_integers_hold_their_extremes() {
    let cases: [(DType, i64); 9] = [
        (DType::Bool, 1),
        (DType::U8, 255),
        (DType::I8, -128),
        (DType::I8, 127),
        (DType::U16, 65_535),
        (DType::I16, -32_768),
        (DType::I16, 32_767),
        (DType::I32, -1 << 31),
        (DType::U32, (1 << 32) - 1),
    ];
    for (dtype, value) in cases {
        for (count, options) in
            [33, 1024, 70_001].into_iter().flat_map(|count| ways().into_iter().map(move |way| (count, way)))
        {
            let x = array(dtype, &[count as usize], (0..count).map(|_| value));
            let expected = [value * count, count, i64::from((value * count) as i32)];
            for (text, expected) in ["sum(x)", "count_nonzero(x)", "sum(x, dtype=i32)"].into_iter().zip(expected) {
                let kernel = compile(&text.parse().unwrap(), &[Input::from(&x)], &options).unwrap();
                assert_eq!(kernel.map(&[(&x).into()]).unwrap()[0].get(0).unwrap().to_f64(), expected as f64, "{text}");
            }
        }
    }
    let x = array(DType::U8, &[5000], [255; 5000]);
    assert_eq!(shown(&evaluate("sum(x) + max(u64(x) << 20)", [&x]).unwrap()), "u64 268661880");
}

#[test]
fn empty_input_gives_the_identity_or_an_error() {
    let empty = array(DType::F32, &[0], [0.0; 0]);
    for (text, expected) in [
        ("sum(x)", "f32 0.0"),
        ("prod(x)", "f32 1.0"),
        ("mean(x)", "f32 nan"),
        ("max(x, initial=3)", "f32 3.0"),
        ("all(x)", "bool True"),
    ] {
        assert_eq!(shown(&evaluate(text, [&empty]).unwrap()), expected);
    }
    for text in ["min(x)", "nanmax(x)", "reduce(x, lambda a, b: a + b)"] {
        let error = evaluate(text, [&empty]).unwrap_err();
        assert!(error.kind() == ErrorKind::Shape && error.to_string().contains("(x"), "{error}");
    }
}

#[test]
fn a_float_sum_has_the_same_bits_in_every_way() {
    (0..150).into_par_iter().for_each(|seed| {
        let mut random = Random::new(seed);
        let large = [vec![1_000_003], vec![700, 1500], vec![200_000, 3], vec![60, 70, 80], vec![3; 13]];
        let shape = large.get(seed as usize).cloned().unwrap_or_else(|| random_shape(&mut random));
        let layouts = [0; 2].map(|_| Layout::random(&mut random, &shape));
        let data = layouts
            .each_ref()
            .map(|layout| (0..layout.span).map(|_| random.between(-1.0, 3.0) as f32).collect::<Vec<_>>());
        let inputs = [0, 1].map(|position| Input::from(layouts[position].view(&data[position])));
        for axis in ["None", "0", "-1"].into_iter().take(shape.len() + 1) {
            let expr = format!("sum(a*b + 1, axis={axis}), sum(f64(b), axis={axis})").parse().unwrap();
            let kernels = ways().into_iter().flat_map(|options| {
                [1, 2, 7].map(|threads| compile(&expr, &inputs, &options.threads(threads)).unwrap())
            });
            let results: Vec<_> = kernels.map(|kernel| kernel.map(&inputs).unwrap()).collect();
            results.iter().for_each(|result| assert_same(result, &results[0], &(seed, axis)));
            let expected = compile(&expr, &inputs, &Options::default()).unwrap().reference(&inputs).unwrap();
            let count = (shape.iter().product::<usize>() / expected[0].scalars().len().max(1)) as f64;
            assert!(
                results[0][0]
                    .scalars()
                    .zip(expected[0].scalars())
                    .all(|(a, b)| (a.to_f64() - b.to_f64()).abs() <= 2e-6 * count),
                "{seed}"
            );
        }
    });
}

#[test]
fn a_hundred_million_tenths_sum_within_a_millionth() {
    let tenths = vec![0.1_f32; 10_000];
    let shapes: [(&[usize], &[isize]); 3] =
        [(&[100_000_000], &[0]), (&[10_000, 10_000], &[0, 1]), (&[25_000_000, 4], &[0, 1])];
    for (shape, strides) in shapes {
        let sum = evaluate("sum(x)", [View::from(&tenths).strided(0, shape, strides).unwrap()])
            .unwrap()
            .get(0)
            .unwrap()
            .to_f64();
        assert!((sum / (1e8 * f64::from(0.1_f32)) - 1.0).abs() < 1e-6, "{sum} for {shape:?}");
    }
}

#[test]
fn hard_arguments_are_folded_once() {
    let x = array(
        DType::F64,
        &[40, 600],
        (0..24_000).map(|index| if index % 1001 == 0 { 1e300 } else { f64::from(index) }),
    );
    let sines = evaluate("sin(x)", [&x]).unwrap();
    for axis in ["None", "0", "1"] {
        let fused = evaluate(&format!("sum(sin(x), axis={axis})"), [&x]).unwrap();
        assert_same(&[fused], &[evaluate(&format!("sum(x, axis={axis})"), [&sines]).unwrap()], &axis);
    }
    let logs = array(DType::F64, &[100], (0..100).map(|index| if index == 7 { f64::NEG_INFINITY } else { -800.0 }));
    let total = evaluate("reduce(x, lambda a, b: logaddexp(a, b))", [&logs]).unwrap().get(0).unwrap().to_f64();
    assert!((total - (99_f64.ln() - 800.0)).abs() < 1e-11, "{total}");
}

#[test]
fn variance_survives_a_large_mean_and_halves_sum_in_f32() {
    assert_eq!(
        shown(&evaluate("var(x, ddof=1)", [&[1e9 + 4.0, 1e9 + 7.0, 1e9 + 13.0, 1e9 + 16.0]]).unwrap()),
        "f64 30.0"
    );
    assert_eq!(shown(&evaluate("sum(x)", [&array(DType::F16, &[10_000], [1.0; 10_000])]).unwrap()), "f16 10000.0");
}

#[test]
fn a_combiners_result_may_be_repeated_and_feed_other_outputs() {
    let x = array(DType::F64, &[2, 64], [1.0; 128]);
    for (outputs, expected) in [("r, r", &[2.0, 2.0][..]), ("r, r, r > 0", &[2.0, 2.0, 1.0])] {
        let expr = format!("r = reduce(x, lambda a, b: a + b, axis=0); {outputs}").parse().unwrap();
        for options in ways() {
            let results = compile(&expr, &[(&x).into()], &options).unwrap().map(&[(&x).into()]).unwrap();
            for (result, &expected) in results.iter().zip(expected) {
                assert_same(std::slice::from_ref(result), &[array(result.dtype(), &[64], [expected; 64])], &outputs);
            }
        }
    }
}

#[test]
fn many_reductions_run_in_batches_that_share_expensive_work() {
    let x = array(DType::F32, &[5, 40], (0..200).map(|index| f64::from(index) / 50.0));
    let expensive = format!("y = x; {}", "y = sin(y) + x; ".repeat(60));
    for (start, count, is_stored) in [("y = x*2; ", 9, false), ("y = x*2; ", 40, false), (&expensive, 40, true)] {
        let folds: Vec<_> = (0..count).map(|step| format!("sum(y + {step}.5, axis=1)")).collect();
        let text = format!("{start}{}", folds.join(", "));
        assert!(all_ways_agree(&text, &[(&x).into()]));
        let signature = mapfuse::Signature::new([Input::from(&x).input_type()]);
        let plan = mapfuse::explain(&text.parse().unwrap(), &signature, &Options::default()).unwrap();
        let folding = plan.codelets(false).iter().filter(|name| name.contains("SUM")).count();
        assert_eq!((folding, plan.codelets(false).len() > folding), (usize::div_ceil(count, 8), is_stored), "{start}");
    }
}

#[test]
fn any_and_all_find_one_element_anywhere() {
    for (count, options) in
        [40, 9000, 200_003].into_iter().flat_map(|count| ways().into_iter().map(move |way| (count, way)))
    {
        let mut x = vec![0_u8; count];
        let expr = |text: &str| compile(&text.parse().unwrap(), &[Input::from(&x)], &options.threads(2)).unwrap();
        let kernels = ["any(x)", "~all(x == 0)", "max(x) > 0", "any(sin(f64(x)) > 0)"].map(expr);
        for place in [None, Some(0), Some(33), Some(count / 2), Some(count - 33), Some(count - 1)] {
            x.fill(0);
            place.inspect(|&place| x[place] = 1);
            for kernel in &kernels {
                let found = kernel.map(&[(&x).into()]).unwrap();
                assert_eq!(found[0].as_slice::<bool>().unwrap(), [place.is_some()], "{kernel:?} at {place:?}");
            }
        }
    }
}

#[test]
fn any_and_all_stop_when_they_know() {
    for (text, expected) in [("any(x > 0)", true), ("all(x < 0)", false)] {
        for shape in [&[1 << 26][..], &[1 << 20, 1 << 20]] {
            let inputs = [View::from(&[1.0_f32]).strided(0, shape, &vec![0; shape.len()]).unwrap().into()];
            let kernel = compile(&text.parse().unwrap(), &inputs, &Options::default()).unwrap();
            // It is asked after every few thousand elements.
            let (asked, mut out) = (std::cell::Cell::new(0), [!expected]);
            let has_gone_on = || asked.replace(asked.get() + 1) > 3;
            kernel.run_until(&inputs, &mut [(&mut out).into()], &has_gone_on).unwrap();
            assert_eq!(out, [expected]);
        }
    }
}

#[test]
fn the_extremes_of_floats_keep_a_nan_wherever_it_lies() {
    let mut random = Random::new(5);
    for (dtype, shape) in
        [DType::F16, DType::F32, DType::F64].into_iter().flat_map(|dtype| [(dtype, [40, 70]), (dtype, [3, 2100])])
    {
        let spoilt = [0; 2].map(|_| random.below(shape[0] * shape[1]));
        let value = |index| if spoilt.contains(&index) { f64::NAN } else { random.between(-9.0, 9.0) };
        let (x, column) = (
            array(dtype, &shape, (0..shape[0] * shape[1]).map(value)),
            array(dtype, &[shape[0], 1], (0..shape[0]).map(|row| if row == 1 { f64::NAN } else { 1.0 })),
        );
        for text in ["max(x), min(x, axis=0), max(x, axis=1)", "max(where(False, x, c), axis=1), min(x*c, axis=0)"] {
            assert!(all_ways_agree(text, &[Input::from(&x).named("x"), Input::from(&column).named("c")]));
        }
    }
}
