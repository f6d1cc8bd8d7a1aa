//! Holds every inexact function to its bound in ULPs, against references of higher precision.
//!
//! `cargo test` runs a seeded sample. The full sweep prints the table in docs/accuracy.md:
//!
//!     cargo test --release --test accuracy -- --ignored --nocapture
//!
//! `MAPFUSE_FUNCTIONS=exp,log` limits either to some functions.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod arguments;
mod complex;
#[path = "../support/random.rs"]
mod random;
mod references;

use std::f64::consts::FRAC_2_PI;

use mapfuse::{Array, DType, Function, Input, Kernel, Options, Scalar, Signature, View};
use rayon::prelude::*;

use random::Random;
use references::Exact;

const BATCH: usize = 1 << 16;

/// An error in ULPs, and its arguments.
#[derive(Clone, Copy, Default)]
struct Worst(f64, [f64; 2]);

impl Worst {
    fn or(self, other: Self) -> Self {
        if other.0 > self.0 { other } else { self }
    }
}

/// How far `found` is from the exact value, in units of the last place at that value, or at `scale` if that is larger.
///
/// A special value that isn't the right one is infinitely far.
fn error(dtype: DType, found: f64, (nearest, rest): Exact, scale: f64) -> f64 {
    let (precision, greatest_exponent) = match dtype {
        DType::F16 => (11, 15),
        DType::BF16 => (8, 127),
        DType::F32 => (24, 127),
        _ => (53, 1023),
    };
    if nearest.is_nan() || found.is_nan() {
        return if nearest.is_nan() == found.is_nan() { 0.0 } else { f64::INFINITY };
    }
    if nearest.is_infinite() && found == nearest {
        return 0.0;
    }
    // Just under a power of two, the exact value has the smaller unit.
    let magnitude =
        if rest * nearest.signum() < 0.0 { nearest.abs().next_down() } else { nearest.abs() }.max(scale).max(0.0);
    let exponent = ((magnitude.to_bits() >> 52) as i32 - 1023).clamp(1 - greatest_exponent, greatest_exponent);
    let power = f64::from_bits(((exponent + 1023) as u64) << 52);
    // In units of `power`, an infinity stands for 2, the first value that is out of range.
    let scaled =
        |value: f64| if exponent == greatest_exponent { (value / power).clamp(-2.0, 2.0) } else { value / power };
    let rest = if nearest.is_finite() { rest * (nearest.abs().max(f64::MIN_POSITIVE) / power) } else { 0.0 };
    // A zero that comes of terms cancelling is measured like any other value.
    let has_wrong_sign =
        scale == 0.0 && found == 0.0 && nearest == 0.0 && found.is_sign_negative() != nearest.is_sign_negative();
    if has_wrong_sign {
        f64::INFINITY
    } else {
        (scaled(found) - scaled(nearest) - rest).abs() * (1_u64 << (precision - 1)) as f64
    }
}

/// The value whose last place is the least unit of an error. Beside a zero, that makes the bound an absolute one.
fn least_scale(name: &str, [a, b]: [f64; 2]) -> f64 {
    let largest =
        |values: &[f64]| values.iter().map(|value| value.abs()).filter(|size| size.is_finite()).fold(0.0, f64::max);
    match name {
        "gelu" => largest(&[a]),
        "logaddexp" => largest(&[a, b]),
        "j0" | "j1" if a.abs() > 2.0 => (FRAC_2_PI / a.abs()).sqrt(),
        "gammaln" if a < -2.0 => largest(&[1.0, libm::lgamma(-a)]),
        "digamma" if a < 0.0 => largest(&[2.0, (1.0 - a).ln()]),
        "betaln" if a.min(b) > 0.0 => largest(&[2.0, a.min(b).min(1.0).ln()]),
        "betaln" => {
            let (low, high) = (a.min(b), a.max(b));
            largest(&[4.0, libm::lgamma(low), libm::lgamma(high.min(1.0)), (1.0 - low) * high.max(-low).ln_1p()])
        }
        _ => 0.0,
    }
}

struct Sweep<'a> {
    function: &'a Function,
    dtype: DType,
    kernel: Kernel,
}

impl<'a> Sweep<'a> {
    fn new(function: &'a Function, dtype: DType) -> Self {
        let arguments = ["a", "a, b"][function.parameters.len() - 1];
        let expr = format!("{}({arguments})", function.names[0]).parse().unwrap();
        Self {
            function,
            dtype,
            kernel: Kernel::compile(&expr, &Signature::new([dtype; 2]), &Options::default().threads(1)).unwrap(),
        }
    }

    fn run(&self, a: View<'_>, b: View<'_>) -> Array {
        self.kernel.map(&[Input::from(a), b.into()]).unwrap().remove(0)
    }

    fn judge(&self, found: f64, exact: Exact, arguments: [f64; 2]) -> Worst {
        let scale = least_scale(self.function.names[0], arguments);
        let error = error(self.dtype, found, exact, scale);
        Worst(if error.is_nan() { f64::INFINITY } else { error }, arguments)
    }

    fn of_values(&self, values: [Vec<Scalar>; 2]) -> Worst {
        let arrays = values.each_ref().map(|values| Array::from_scalars(self.dtype, &[values.len()], values).unwrap());
        let [a, b] = arrays.each_ref().map(|array| array.scalars().map(Scalar::to_f64).collect::<Vec<_>>());
        let name = self.function.names[0];
        let exact = match self.dtype {
            DType::F64 => references::in_quad(name, &a, &b),
            _ => references::in_f64(name, &a, &b).into_iter().map(|exact| (exact, 0.0)).collect(),
        };
        let found = self.run((&arrays[0]).into(), (&arrays[1]).into());
        let judge = |(index, found): (usize, Scalar)| self.judge(found.to_f64(), exact[index], [a[index], b[index]]);
        found.scalars().enumerate().map(judge).fold(Worst::default(), Worst::or)
    }

    fn sample(&self, count: usize) -> Worst {
        let batch = |seed: usize| {
            let mut random = Random::new(seed as u64);
            let pairs = (0..count.min(BATCH)).map(|_| arguments::pair(&mut random, self.dtype, self.function.names[0]));
            self.of_values(<[Vec<Scalar>; 2]>::from(pairs.map(|(a, b)| (Scalar::from(a), Scalar::from(b))).unzip()))
        };
        (0..count.div_ceil(BATCH)).into_par_iter().map(batch).reduce(Worst::default, Worst::or)
    }

    fn every_half(&self) -> Worst {
        let all: Vec<_> = (0..1 << 16).map(|bits| Scalar::from_bits(self.dtype, bits)).collect();
        self.of_values([all.clone(), all])
    }

    fn every_single(&self) -> Worst {
        // Larger batches spend a quarter of their time in page faults, since the allocator gives their memory back.
        const LOW_BITS: u32 = 11;
        let batch = |high: u32| {
            let singles: Vec<_> = (0..1 << LOW_BITS).map(|low| f32::from_bits(high << LOW_BITS | low)).collect();
            let found = self.run((&singles).into(), (&singles).into());
            let doubles: Vec<_> = singles.iter().copied().map(f64::from).collect();
            let exact = references::in_f64(self.function.names[0], &doubles, &doubles);
            let mut worst = Worst::default();
            for ((&x, &found), exact) in singles.iter().zip(found.as_slice::<f32>().unwrap()).zip(exact) {
                // The correctly rounded result is within half an ULP, which no function's worst is. Skipping it is quick.
                if found.to_bits() != (exact as f32).to_bits() && !(found.is_nan() && exact.is_nan()) {
                    worst = worst.or(self.judge(found.into(), (exact, 0.0), [x.into(); 2]));
                }
            }
            worst
        };
        (0..1 << (32 - LOW_BITS)).into_par_iter().map(batch).reduce(Worst::default, Worst::or)
    }
}

fn is_wanted(name: &str) -> bool {
    std::env::var("MAPFUSE_FUNCTIONS").map_or(true, |names| names.split(',').any(|wanted| wanted == name))
}

fn sweep(samples: usize, is_full: bool) {
    let mut failures = Vec::new();
    println!("| Function | Bound | f32 | at | f64 | at | f16 | bf16 |\n|---|---|---|---|---|---|---|---|");
    for function in mapfuse::functions()
        .iter()
        .filter(|function| function.ulps > 0 && function.names[0] != "Pow" && is_wanted(function.names[0]))
    {
        let (name, arity) = (function.names[0], function.parameters.len());
        let cells = [DType::F32, DType::F64, DType::F16, DType::BF16].map(|dtype| {
            let (sweep, is_half) = (Sweep::new(function, dtype), dtype.size() == 2);
            let Worst(error, arguments) = match dtype {
                _ if is_half && arity == 1 => sweep.every_half(),
                DType::F32 if is_full && arity == 1 => sweep.every_single(),
                // A special function's reference takes many steps in software.
                DType::F64 => sweep.sample(if function.ulps > 4 { samples / 8 } else { samples }),
                _ => sweep.sample(5 * samples),
            };
            let at = arguments[..arity]
                .iter()
                .map(|&value| Scalar::from_f64(dtype, value).to_string())
                .collect::<Vec<_>>()
                .join(", ");
            if error > if is_half { 1.0 } else { function.ulps.into() } {
                failures.push(format!("{name}({at}) in {dtype} is {error} ULP off"));
            }
            if is_half { format!("{error:.3}") } else { format!("{error:.3} | {at}") }
        });
        println!("| `{name}` | {} | {} |", function.ulps, cells.join(" | "));
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn a_sample_is_within_the_bounds() {
    sweep(2 * BATCH, false);
}

#[test]
#[ignore = "takes about an hour"]
fn every_input_is_within_the_bounds() {
    sweep(10_000_000, true);
}

#[test]
fn the_measure_tells_right_from_wrong() {
    let one_ulp_up = f64::from(1_f32.next_up());
    assert_eq!(error(DType::F32, one_ulp_up, (1.0, 0.0), 0.0), 1.0);
    assert_eq!(error(DType::F32, 1.0, (1.0 - 2_f64.powi(-25), 0.0), 0.0), 0.5);
    assert_eq!(error(DType::F64, 1.0, (1.0, 2_f64.powi(-54)), 0.0), 0.25);
    assert_eq!(error(DType::F64, 0.0, (5e-324, 0.0), 0.0), 1.0);
    assert_eq!(error(DType::F32, f64::INFINITY, (1e300, 0.0), 0.0), 0.0);
    assert_eq!(error(DType::F32, 0.0, (-0.0, 0.0), 0.0), f64::INFINITY);
    assert!(error(DType::F32, f64::INFINITY, (1e38, 0.0), 0.0) > 1e6);
}
