//! Every rule fires on its examples and keeps the bits, and no tempting rewrite that would change them is made.

use mapfuse::{DType, Expr, Input, InputType, Options, Signature, special_inputs};

use crate::agreement::{assert_same, compile, random_array};
use crate::random::Random;

fn plan(text: &str, dtype: DType, options: Options) -> mapfuse::Explanation {
    let signature = Signature::new([
        InputType::slice(dtype).named("x"),
        InputType::slice(dtype).named("y"),
        InputType::weak(DType::F64).named("s"),
    ]);
    mapfuse::explain(&text.parse().unwrap(), &signature, &options).unwrap_or_else(|error| panic!("{text}: {error}"))
}

#[test]
fn every_rule_fires_on_its_examples_and_is_sound() {
    for (name, is_fast, examples) in mapfuse::internal::rules() {
        assert!(!examples.is_empty(), "{name}");
        for &(dtype, before, after) in examples {
            let options = Options::default().fast_math(is_fast);
            let simplified = plan(before, dtype, options);
            assert!(simplified.rules().iter().any(|&(fired, _)| fired == name), "{name} doesn't fire on {before}");
            assert_eq!(simplified.simplified().to_string(), after, "{name}");

            let random = [7, 8].map(|seed| random_array(&mut Random::new(seed), dtype, &[500]));
            for arrays in [special_inputs(&[dtype; 2]).unwrap(), random.into()] {
                let inputs = [
                    Input::from(&arrays[0]).named("x"),
                    Input::from(&arrays[1]).named("y"),
                    Input::from(3.0).named("s"),
                ];
                let kernel = compile(&before.parse::<Expr>().unwrap(), &inputs, &options).unwrap();
                // The reference evaluator simplifies nothing, unless it is asked for what fast maths means.
                let expected = mapfuse::internal::reference_on_library_kernels(&kernel, &inputs).unwrap();
                assert_same(&kernel.map(&inputs).unwrap(), &expected, &(name, before));
                let strict = kernel.reference(&inputs).unwrap();
                let inputs_with_nan = arrays[0]
                    .scalars()
                    .zip(strict[0].scalars().zip(expected[0].scalars()))
                    .filter(|(x, _)| x.to_f64().is_nan());
                inputs_with_nan.for_each(|(_, (a, b))| assert_eq!(a.ulps_from(b), 0, "{name} assumes NaN away"));
            }
        }
    }
}

/// The strict reference knows nothing of the rules. On these values no example cancels, so roundings stay small.
#[test]
fn fast_maths_stays_within_a_few_ulps_of_the_strict_result() {
    for (name, _, examples) in mapfuse::internal::rules().filter(|&(_, is_fast, _)| is_fast) {
        for &(dtype, before, _) in examples {
            let mut random = Random::new(12);
            let x =
                crate::array(dtype, &[2000], (0..2000).map(|_| random.between(2.0, 4.0) * random.pick(&[1.0, -1.0])));
            let y = crate::array(dtype, &[2000], (0..2000).map(|_| random.between(0.25, 0.5)));
            let inputs = [Input::from(&x).named("x"), Input::from(&y).named("y")];
            let kernel = compile(&before.parse().unwrap(), &inputs, &Options::default().fast_math(true)).unwrap();
            let (fast, strict) = (kernel.map(&inputs).unwrap(), kernel.reference(&inputs).unwrap());
            let worst = fast[0].scalars().zip(strict[0].scalars()).map(|(fast, strict)| fast.ulps_from(strict)).max();
            assert!(worst <= Some(4), "{name} is {worst:?} ULPs off on {before}");
        }
    }
}

#[test]
fn rewrites_that_would_change_bits_are_not_made() {
    let tempting = [
        "x + 0.0",
        "0.0 - x",
        "x * 0.0",
        "x - x",
        "x == x",
        "x / x",
        "x / 49.0",
        "x + 1.0 + 2.0",
        "x * 3.0 * 5.0",
        "x * y + x",
        "x ** 3.0",
        "x ** -0.5",
        "exp(log(x))",
        "square(sqrt(x))",
        "not x < y",
    ];
    for text in tempting {
        assert_eq!(plan(text, DType::F32, Options::default()).simplified().to_string(), text);
    }
    for text in ["Divide(x, 4)", "fmod(x, 4)", "i32(i8(x))"] {
        assert_eq!(plan(text, DType::I32, Options::default()).simplified().to_string(), text);
    }
}

#[test]
fn defined_powers_need_no_simplifier() {
    for (text, meaning) in [
        ("x ** 1", "x"),
        ("x ** 2", "square(x)"),
        ("x ** -1", "reciprocal(x)"),
        ("x ** 0.5", "sqrt(x)"),
        ("Pow(x, -0.5)", "rsqrt(x)"),
    ] {
        assert_eq!(plan(text, DType::F64, Options::default().simplify(false)).simplified().to_string(), meaning);
    }
}

#[test]
fn a_dropped_input_still_shapes_the_output() {
    let x = crate::array(DType::I32, &[2, 2], 1..5);
    assert_eq!(crate::shown(&crate::evaluate("x*0 + 7", [&x]).unwrap()), "i32 7 7 7 7");
    assert_eq!(crate::evaluate("exp(ones_like(x))", [&[1.0]]).unwrap().shape(), [1]);
    assert_eq!(crate::shown(&crate::evaluate("sum(x - x + 1)", [&x]).unwrap()), "i64 4");
}

#[test]
fn uniform_work_is_hoisted_into_a_stage_of_its_own() {
    let signature = Signature::new([&[9, 5][..], &[5], &[5]].map(|shape| InputType::array(DType::F32, shape)));
    let plan = mapfuse::explain(&"x * (gain / sqrt(v + 1))".parse().unwrap(), &signature, &Options::default()).unwrap();
    assert_eq!(plan.hoisted().unwrap().to_string(), "gain / sqrt(v + 1.0)");
    assert_eq!(plan.codelets(false).len(), 2);
}
