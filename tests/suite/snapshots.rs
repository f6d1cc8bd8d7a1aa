//! Files in the repository that the compiler writes. `MAPFUSE_BLESS=1 cargo test --test suite` rewrites them.

use std::path::Path;

use mapfuse::{DType, Fusion, Input, InputType, Options, Signature, View};
use rayon::prelude::*;

use crate::agreement::{compile, random_array, ways};
use crate::random::Random;

#[track_caller]
pub fn compare(path: &str, text: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if std::env::var_os("MAPFUSE_BLESS").is_some() {
        std::fs::write(&path, text).unwrap();
    }
    let stored = std::fs::read_to_string(&path).unwrap_or_default();
    assert!(
        stored.replace('\r', "") == text,
        "{} is stale; `MAPFUSE_BLESS=1 cargo test --test suite` rewrites it",
        path.display()
    );
}

/// Every CPU must give the same bits. A change of algorithm changes them, and then the full sweep is due again.
#[test]
fn the_maths_gives_the_recorded_bits() {
    let mut text = String::new();
    for function in mapfuse::functions().iter().filter(|function| function.ulps > 0) {
        let call = format!("{}({})", function.names[0], ["a", "a, b"][function.parameters.len() - 1]);
        let hash = |dtype| {
            let mut random = Random::new(11);
            let arrays = [0; 8].map(|_| random_array(&mut random, dtype, &[500]));
            let results = arrays.chunks(2).flat_map(|pair| {
                crate::evaluate(&format!("a = a/8; {call}"), pair).unwrap().scalars().collect::<Vec<_>>()
            });
            results
                .filter(|value| !value.to_f64().is_nan())
                .fold(0_u64, |hash, value| (hash ^ value.to_bits() as u64).wrapping_mul(0x100_0000_01B3).rotate_left(5))
        };
        text += &format!("{:016x} {:016x} {call}\n", hash(DType::F32), hash(DType::F64));
    }
    compare("tests/snapshots/math-bits.txt", &text);
}

/// Compares a file of cases with the one in which each has its `answer`. A case is the first three fields of a line.
#[track_caller]
fn compare_answers(path: &str, answer: impl Fn(usize, [&str; 3]) -> Vec<String> + Sync) {
    let stored = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap();
    let lines: Vec<_> = stored.lines().collect();
    assert!(lines.len() > 400, "{path} has lost its cases");
    let answered = |(number, line): (usize, &&str)| match line.split('\t').collect::<Vec<_>>()[..] {
        [a, b, c, ..] => [[a, b, c].map(String::from).into(), answer(number, [a, b, c])].concat().join("\t") + "\n",
        _ => format!("{line}\n"),
    };
    compare(path, &lines.par_iter().enumerate().map(answered).collect::<String>());
}

/// Reads `4x5`. Nothing at all is the shape of a scalar.
fn parse_shape(text: &str) -> Vec<usize> {
    text.split_terminator('x').map(|length| length.parse().unwrap()).collect()
}

/// Values of both signs and many sizes, so that a sum in any other order rounds otherwise.
fn order_sensitive(count: usize) -> Vec<f32> {
    let value = |index: u64| {
        let mixed = (index + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let mixed = (mixed ^ mixed >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        (mixed >> 32) as i32 as f32 / (1_u64 << (24 + (mixed >> 20) % 12)) as f32
    };
    (0..count as u64).map(value).collect()
}

/// A hash of all results of a program over one array, which lies in C order or in Fortran's.
fn hash_of_results(text: &str, shape: &[usize], order: &str, options: &Options) -> String {
    let values = order_sensitive(shape.iter().product());
    let reversed: Vec<_> = shape.iter().rev().copied().collect();
    let view = match order {
        "C" => View::from(&values).reshape(shape).unwrap(),
        _ => View::from(&values).reshape(&reversed).unwrap().transposed(),
    };
    let inputs = [Input::from(view)];
    let results = compile(&text.parse().unwrap(), &inputs, options).unwrap().map(&inputs).unwrap();
    let bytes = results.iter().flat_map(|result| result.as_bytes());
    let hash = bytes.fold(0_u64, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3).rotate_left(5));
    format!("{hash:016x}")
}

/// A change of the tree changes these bits. No CPU, width or fusion may.
#[test]
fn float_reductions_give_the_recorded_bits() {
    compare_answers("tests/snapshots/sums.txt", |number, [text, shape, order]| {
        let [usual, other] = [Options::default(), ways()[number % ways().len()]]
            .map(|options| hash_of_results(text, &parse_shape(shape), order, &options));
        assert_eq!(usual, other, "{text} on {shape} in order {order}");
        vec![usual]
    });
}

fn codelet_names(text: &str, inputs: &str, flags: &str) -> Vec<String> {
    let input = |spelled: &str| match spelled.split_once(':') {
        Some((dtype, shape)) => InputType::array(dtype.parse().unwrap(), &parse_shape(shape)),
        None => InputType::weak(spelled.parse::<DType>().unwrap()),
    };
    let options = Options::default()
        .fusion(if flags.contains("always") { Fusion::Always } else { Fusion::Auto })
        .simplify(!flags.contains("no-simplify"))
        .fast_math(flags.contains("fast-math"));
    let plan = mapfuse::explain(&text.parse().unwrap(), &Signature::new(inputs.split(' ').map(input)), &options);
    plan.unwrap().codelets(flags.contains("in-place"))
}

#[test]
fn programs_have_the_recorded_codelet_names() {
    compare_answers("tests/snapshots/names.txt", |_, [text, inputs, flags]| codelet_names(text, inputs, flags));
}
