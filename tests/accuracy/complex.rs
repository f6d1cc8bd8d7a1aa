//! Holds the complex functions to 4 epsilons of the exact result's modulus, beside libquadmath.

use std::f64::consts::{FRAC_PI_2, PI};

use mapfuse::{Array, DType, Scalar};
use rayon::prelude::*;

use crate::random::Random;
use crate::references::complex_errors;

const FUNCTIONS: &str = "abs angle sign sqrt exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh arcsin \
                         arccos arctan arcsinh arccosh arctanh power";
const BOUND: f64 = 4.0;
const BATCH: usize = 4096;
/// Up to here two words hold the angle of `exp2`.
const EXP2_REACH: f64 = (1_u64 << 38) as f64;

/// A complex dtype, with its parts' epsilon and the range of their normal values.
#[derive(Clone, Copy)]
struct Precision(DType, f64, [f64; 2]);

const PRECISIONS: [Precision; 2] = [
    Precision(DType::C64, f32::EPSILON as f64, [f32::MIN_POSITIVE as f64, f32::MAX as f64]),
    Precision(DType::C128, f64::EPSILON, [f64::MIN_POSITIVE, f64::MAX]),
];

/// Of any size, or near a branch point, a pole, an end of the range, or where the exponential overflows.
fn part(random: &mut Random, Precision(_, epsilon, [least, greatest]): Precision) -> f64 {
    let nudge = random.between(epsilon.log2() - 2.0, 0.0).exp2() * random.pick(&[-1.0, 1.0]);
    let size = match random.below(12) {
        0 | 1 => random.between((least * epsilon).log2(), greatest.log2()).exp2(),
        2 => random.between(-30.0, 30.0).exp2(),
        3 => nudge,
        4 => 1.0 + nudge,
        5 => random.pick(&[0.0, 1.0]),
        6 => FRAC_PI_2 * random.below(9) as f64 + nudge,
        7 => random.pick(&[greatest, least]) * random.between(0.0, 1.0),
        8 => random.pick(&[greatest.ln(), greatest.log2(), 22.0]) + random.between(-3.0, 3.0),
        _ => random.between(0.0, 3.0),
    };
    size.min(greatest) * random.pick(&[-1.0, 1.0])
}

fn argument(random: &mut Random, name: &str, precision: Precision) -> [f64; 2] {
    let (sin, cos) = random.between(-PI, PI).sin_cos();
    match random.below(16) {
        0 => [cos, sin],
        1 => [cos - 1.0, sin],
        _ if name == "exp2" => [part(random, precision), part(random, precision) % EXP2_REACH],
        _ => [part(random, precision), part(random, precision)],
    }
}

/// The greatest error of one batch in epsilons, and its argument. A power's is over `1 + |w log z|`.
fn worst_of_batch(name: &str, precision: Precision, seed: usize) -> (f64, Scalar) {
    let (Precision(dtype, epsilon, range), mut random) = (precision, Random::new(seed as u64));
    let mut column = |draw: &dyn Fn(&mut Random) -> [f64; 2]| {
        let values: Vec<_> =
            (0..BATCH).map(|_| draw(&mut random)).map(|[re, im]| Scalar::from_parts(dtype, re, im)).collect();
        Array::from_scalars(dtype, &[BATCH], &values).unwrap()
    };
    let z = column(&|random| argument(random, name, precision));
    let w = column(&|random| [random.between(-4.0, 4.0), random.between(-4.0, 4.0)]);
    let text = if name == "power" { "_1 ** _2".into() } else { format!("{name}(_1)") };
    let found = mapfuse::map(&text.parse().unwrap(), [&z, &w]).unwrap();
    let pairs = |array: &Array| array.scalars().map(|value| value.parts().map(Scalar::to_f64)).collect::<Vec<_>>();
    let (zs, ws) = (pairs(&z), pairs(&w));
    let errors = complex_errors(name, [&zs, &ws, &pairs(&found)], range);
    let in_epsilons = |index: usize| {
        let ([x, y], [u, v]) = (zs[index], ws[index]);
        let growth =
            if name == "power" { 1.0 + u.hypot(v) * x.hypot(y).min(f64::MAX).ln().hypot(y.atan2(x)) } else { 1.0 };
        match errors[index] {
            // The Python tests compare the values at zero with NumPy's.
            _ if [x, y] == [0.0; 2] => 0.0,
            error if error.is_nan() => f64::INFINITY,
            error => error / epsilon / growth,
        }
    };
    z.scalars().enumerate().map(|(index, z)| (in_epsilons(index), z)).max_by(|a, b| a.0.total_cmp(&b.0)).unwrap()
}

fn sweep(batches: usize) {
    let mut failures = Vec::new();
    println!("| Function | c64 | c128 |\n|---|---|---|");
    for name in FUNCTIONS.split_whitespace().filter(|name| crate::is_wanted(name)) {
        let cells = PRECISIONS.map(|precision| {
            let each = (0..batches).into_par_iter().map(|seed| worst_of_batch(name, precision, seed));
            let (error, at) = each.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
            if error > BOUND {
                failures.push(format!("{name}({at:?}) is {error} epsilons off"));
            }
            format!("{error:.2}")
        });
        println!("| `{name}` | {} |", cells.join(" | "));
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn a_complex_sample_is_within_the_bound() {
    sweep(8);
}

#[test]
#[ignore = "takes a few minutes"]
fn a_large_complex_sample_is_within_the_bound() {
    sweep(512);
}

#[test]
fn the_complex_measure_tells_right_from_wrong() {
    let errors =
        complex_errors("sqrt", [&[[-4.0, 0.0]; 3], &[[0.0; 2]; 3], &[[0.0, 2.0], [0.5, 2.0], [0.0, -2.0]]], [0.0, 9.0]);
    assert_eq!(errors, [0.0, 0.25, 2.0]);
}
