//! What released versions gave, and every later one must go on giving. Nothing rewrites the files in tests/released/.

use mapfuse::{DType, Fusion, Input, InputType, Options, Signature, View};
use rayon::prelude::*;

use crate::agreement::{compile, ways};

/// The tab-separated fields of each line that isn't a comment.
fn records(text: &str) -> Vec<Vec<&str>> {
    text.lines().filter(|line| !line.starts_with('#')).map(|line| line.split('\t').collect()).collect()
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

#[test]
fn float_reductions_keep_their_bits() {
    let records = records(include_str!("../released/sums.txt"));
    assert!(records.len() > 500);
    records.par_iter().enumerate().for_each(|(number, record)| {
        let [text, shape, order, expected] = record[..] else { panic!("{record:?}") };
        for options in [Options::default(), ways()[number % ways().len()]] {
            assert_eq!(hash_of_results(text, &parse_shape(shape), order, &options), expected, "{record:?} {options:?}");
        }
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
fn programs_keep_their_codelet_names() {
    let records = records(include_str!("../released/names.txt"));
    assert!(records.len() > 400 && records.iter().filter(|record| record.len() > 4).count() > 100);
    for record in &records {
        let [text, inputs, flags, expected @ ..] = &record[..] else { panic!("{record:?}") };
        assert_eq!(codelet_names(text, inputs, flags), expected, "{text} on {inputs}");
    }
}

#[test]
fn names_that_no_plan_has_any_more_still_demangle() {
    let records = records(include_str!("../released/retired-names.txt"));
    assert!(records.len() > 5);
    for record in &records {
        let [name, program] = record[..] else { panic!("{record:?}") };
        assert_eq!(mapfuse::demangle(name).unwrap().program.unwrap().to_string(), program);
    }
}
