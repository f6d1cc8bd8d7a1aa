//! Subscripts, lookups and positions. The Python tests compare them with NumPy.

use std::cell::Cell;

use mapfuse::{_1, _2, DType, ErrorKind, Expr, Input, InputType, Options, Signature, View};
use rayon::prelude::*;

use crate::agreement::{all_ways_agree, compile, random_array, ways};
use crate::conformance::conforms;
use crate::programs::REALS;
use crate::random::Random;
use crate::{array, evaluate, shown};

const INDEXES: [DType; 8] =
    [DType::I8, DType::U8, DType::I16, DType::U16, DType::I32, DType::U32, DType::I64, DType::U64];

#[test]
fn known_answers() {
    let values = [3_i32, 1, 4, 1, 5, 9];
    let inputs =
        [Input::from(&values).named("x"), Input::from(View::from(&values).reshape(&[2, 3]).unwrap()).named("m")];
    for (text, expected) in [
        ("x[::-2]", "i32 9 1 1"),
        ("x[size(x) // 2:]", "i32 1 5 9"),
        ("(m + x[:3]).T[1]", "i32 2 6"),
        ("(m + x[1:2])[:, 2]", "i32 5 10"),
        ("sum(m, axis=0)[::-1] * 2", "i64 26 12 8"),
        ("diff(x, 2)", "i32 5 -6 7 0"),
        ("x[m - 4]", "i32 9 1 3 1 1 9"),
        ("take(x, m*2 - 7, mode='wrap')", "i32 9 1 1 1 1 9"),
        ("take(x, m*2 - 7, mode='clip')", "i32 3 3 1 3 1 9"),
        ("[10, 20][i8(x > 3)]", "i64 10 10 20 10 20 20"),
        ("x in m[0]", "bool True True True True False False"),
        ("searchsorted([1, 3, 3, 5], x, side='right')", "i64 3 1 3 1 4 4"),
        ("digitize(x, [5, 3])", "i64 1 2 1 2 0 0"),
        ("interp(x, [2, 4], [0, 1], right=-1)", "f64 0.5 0.0 1.0 0.0 -1.0 -1.0"),
        ("argmin(m.T)", "i64 1"),
        ("argmax(-m, axis=1)", "i64 1 0"),
        ("nanargmin(where(x < 9, nan, inf))", "i64 5"),
        ("x[argmax(x)] + ptp(x)", "i32 17"),
    ] {
        assert_eq!(shown(&evaluate(text, inputs.clone()).unwrap()), expected, "{text}");
        assert!(all_ways_agree(text, &inputs), "{text}");
        let printed = text.parse::<Expr>().unwrap().to_string();
        assert_eq!(shown(&evaluate(&printed, inputs.clone()).unwrap()), expected, "{printed}");
    }
}

#[test]
fn what_is_not_supported_is_refused_with_its_place() {
    let values = [3_i32, 1, 4, 1, 5, 9];
    let inputs =
        [Input::from(&values).named("x"), Input::from(View::from(&values).reshape(&[2, 3]).unwrap()).named("m")];
    for (text, cause) in [
        ("m[0, x > 1]", "be alone in its subscript"),
        ("m[x, x]", "is out of range for axis 0 of `m`"),
        ("m[x]", "is out of range for axis 0 of `m`"),
        ("x[0.5]", "must be an integer"),
        ("x[1, 2]", "takes 2 axes"),
        ("x[..., ...]", "only one `...`"),
        ("x[6]", "index 6 is out of range for axis 0, whose length is 6"),
        ("x[x]", "index 9 is out of range for `x`, whose length is 6"),
        ("x[-x + 2]", "index -7 is out of range"),
        ("take(x[:0], x, mode='clip')", "empty table"),
        ("x[::0]", "step can't be 0"),
        ("(x + m)[:1]", "don't broadcast"),
        ("x[]", "an index or a slice"),
        ("x[1:2:3:4]", "expected an operator"),
        ("[x, 1] * 2", "only constants"),
        ("sort(x)", "isn't supported"),
        ("take(x, x, mode='nearest')", "'raise', 'wrap', 'clip'"),
        ("digitize(1, x)", "rise or fall"),
        ("interp(1, x, x)", "must not fall"),
        ("interp(1, [1, 2], [1])", "`xp` has 2 elements, but `fp` has 1"),
        ("argmin(m, axis=(0, 1))", "one axis"),
        ("argmin(x[:0])", "nothing to fold"),
        ("nanargmax(where(m > 4, m, nan), axis=1)", "only NaNs"),
        ("reduce(x, lambda a, b: [0, 1][a])", "a subscript or a table"),
    ] {
        let error = evaluate(text, inputs.clone()).unwrap_err();
        assert!(error.to_string().contains(cause) && error.span().is_some(), "{text}: {error}");
    }
}

#[test]
fn a_refused_index_leaves_every_output_as_it_was() {
    let (table, mut index) = ([1.0_f64, 2.0], vec![0_i64; 100_000]);
    index[99_999] = 2;
    for options in ways() {
        let inputs = [Input::from(&table), Input::from(&index)];
        let kernel = compile(&"t[i], sum(t[i]), sum(t), max(i)".parse().unwrap(), &inputs, &options).unwrap();
        let (mut all, mut sum, mut other, mut greatest) = (vec![7.0; index.len()], [7.0], [7.0], [7_i64]);
        let outputs = &mut [(&mut all).into(), (&mut sum).into(), (&mut other).into(), (&mut greatest).into()];
        assert_eq!(kernel.run(&inputs, outputs).unwrap_err().kind(), ErrorKind::Index);
        assert!(all.iter().chain(&sum).chain(&other).all(|&value| value == 7.0) && greatest == [7]);
    }
}

#[test]
fn stencils_and_lookups_are_right_in_place() {
    for (text, first, expected) in [
        (
            "u[1:-1] + (u[2:] - 2*u[1:-1] + u[:-2])",
            1,
            (|k| if k == 0 || k == 999 { k * k } else { k * k + 2 }) as fn(i32) -> i32,
        ),
        ("u[::-1]", 0, |k| (999 - k) * (999 - k)),
        ("u[u % 2]", 0, |k| k % 2),
    ] {
        let cells: Vec<_> = (0..1000).map(|k| Cell::new(k * k)).collect();
        mapfuse::map_into(&text.parse().unwrap(), [&cells[..]], &cells[first..1000 - first]).unwrap();
        assert!((0..).zip(&cells).all(|(k, cell)| cell.get() == expected(k)), "{text}");
    }
}

#[test]
fn one_kernel_takes_any_bounds() {
    let values: Vec<i64> = (0..10).collect();
    let signature = Signature::new([InputType::slice(DType::I64), InputType::weak(DType::I64)]);
    let kernel =
        mapfuse::Kernel::compile(&"sum(x[k:] * x[k])".parse().unwrap(), &signature, &Options::default()).unwrap();
    for k in [2_i64, 9, 0, 2, 5, 6, 7, 8, 2] {
        let results = kernel.map(&[(&values).into(), k.into()]).unwrap();
        assert_eq!(results[0].as_slice::<i64>().unwrap(), [k * (k..10).sum::<i64>()]);
    }
}

#[test]
fn a_wide_stencil_is_one_stage() {
    let picks = [":-2", "1:-1", "2:"];
    let point = |n: usize| format!("w{}*u[{}, {}, {}]", n % 8, picks[n / 9], picks[n / 3 % 3], picks[n % 3]);
    let text = (0..27).map(point).collect::<Vec<_>>().join(" + ");
    let names: Vec<_> = (0..8).map(|n| format!("w{n}")).collect();
    let grid = random_array(&mut Random::new(1), DType::F32, &[5, 6, 40]);
    let inputs: Vec<_> = names.iter().map(|name| Input::from(0.5).named(name)).chain([Input::from(&grid)]).collect();
    let signature = Signature::new(inputs.iter().map(Input::input_type));
    assert_eq!(mapfuse::explain(&text.parse().unwrap(), &signature, &Options::default()).unwrap().stages().len(), 1);
    assert!(all_ways_agree(&text, &inputs));
    // Stencils of stencils are stored on the way, and so stay linear.
    assert!(all_ways_agree("diff(u, 30)", &inputs[8..]));
}

#[test]
fn every_table_with_every_index_at_every_size() {
    let others = [DType::C64, DType::C128, "datetime64[s]".parse().unwrap()];
    REALS.par_iter().chain(&others).enumerate().for_each(|(number, &dtype)| {
        let random = &mut Random::new(number as u64);
        for (turn, length) in [1, 3, 8, 9, 17, 33, 64, 100, 127, 300].into_iter().enumerate() {
            let (table, index_dtype) = (random_array(random, dtype, &[length]), INDEXES[(number + turn) % 8]);
            let reach = length.min(127);
            let least = if index_dtype.to_string().starts_with('i') { -(reach as i64) } else { 0 };
            let index = array(
                index_dtype,
                &[150],
                (0..150).map(|_| least + random.below((reach as i64 - least) as usize) as i64),
            );
            assert!(all_ways_agree("t[i]", &[(&table).into(), (&index).into()]));
        }
    });
}

#[test]
fn lookups_conform_on_every_target() {
    REALS.par_iter().for_each(|&dtype| {
        for text in ["isin(_1, _2)", "searchsorted(_1, _2)", "searchsorted(_1, _2, 'right')"] {
            assert!(conforms(text, &[dtype.into(), dtype.into()]));
        }
        assert!(conforms("take(_1, _2, mode='wrap')", &[dtype.into(), DType::I64.into()]));
        assert!(conforms("_1[_2]", &[dtype.into(), DType::I8.into()]));
    });
    assert!(conforms("interp(_1, _2, _3)", &[DType::F32.into(), DType::I16.into(), DType::F64.into()]));
}

#[test]
fn a_long_list_becomes_a_set() {
    let text = format!(
        "x in ({}) or x > 5000",
        (0..400).map(|k| (k * k % 1009 - 300).to_string()).collect::<Vec<_>>().join(", ")
    );
    for dtype in [DType::I16, DType::U8, DType::I64, DType::F16, DType::F64] {
        assert!(all_ways_agree(&text, &[(&array(dtype, &[1200], -400..800)).into()]));
    }
    let plan = mapfuse::explain(&text.parse().unwrap(), &Signature::new([DType::I64]), &Options::default()).unwrap();
    assert!(plan.codelets(false).iter().any(|name| name.contains("HAS")));
    assert!(plan.rules().contains(&("comparisons-to-set", 1)));
}

#[test]
fn names_demangle() {
    for (text, types, name, program) in [
        (
            "take(t, i, mode='wrap')",
            [DType::F32, DType::I32],
            "TAKEu_float_1__Cast_MODULOu_int_2__int_3__d_uint_d00001",
            "_1[u32(_2 % _3)]",
        ),
        (
            "isin(x, s) & (x > 0)",
            [DType::I32; 2],
            "BITWISE_ANDu_HASu_int_2__int_1__d_GREATER_THANu_int_1__0_d_d0000",
            "isin(_1, _2) & (_1 > 0)",
        ),
        ("argmin(a*b)", [DType::F64; 2], "ARG_MINu_MULTIPLYu_double_1__double_2__d_all_d0000", "argmin(_1 * _2)"),
    ] {
        let plan = mapfuse::explain(&text.parse().unwrap(), &Signature::new(types), &Options::default()).unwrap();
        assert_eq!(plan.codelets(false), [name]);
        assert_eq!(mapfuse::demangle(name).unwrap().program.unwrap().to_string(), program);
    }
}

#[test]
fn the_builder_has_them_too() {
    let built = (_1 * 2).subscript("::-1, k:").unwrap().transposed() + Expr::call("take", [_2, Expr::from(0)]).unwrap();
    assert_eq!(built.to_string(), "(_1 * 2)[::-1, k:].T + take(_2, 0)");
    for wrong in ["1] + x[2", "", "1:é?"] {
        let error = _1.subscript(wrong).unwrap_err();
        assert!(error.span().is_none_or(|span| wrong.get(span).is_some()), "{wrong}");
    }
}

#[test]
fn a_long_search_finds_the_first_best_wherever_it_lies() {
    const LENGTH: usize = 20_011;
    for place in [0, 1023, 1024, 9000, 18_990, 19_456, LENGTH - 1] {
        for (dtype, best) in
            [(DType::U8, 9.0), (DType::I16, 9.0), (DType::U64, 9.0), (DType::F32, f64::NAN), (DType::F64, 9.0)]
        {
            let value = |index: usize| {
                if index >= place && (index - place).is_multiple_of(777) { best } else { (index % 5) as f64 }
            };
            let x = crate::array(dtype, &[LENGTH], (0..LENGTH).map(value));
            let found = |text: &str| crate::evaluate(text, [&x]).unwrap().as_slice::<i64>().unwrap()[0] as usize;
            assert_eq!([found("argmax(x)"), found("argmin(20 - x)")], [place; 2], "{dtype}");
            assert_eq!(found("argmax(x[::-1])"), (LENGTH - 1 - place) % 777, "{dtype}");
            assert_eq!(found("nanargmax(where(x < 5, nan, 1))"), place, "{dtype}");
        }
    }
}
