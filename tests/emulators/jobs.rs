//! Every op on every dtype, as jobs for `loader.c`, and the results that they must give.

use mapfuse::internal::generate_for;
use mapfuse::{Array, DType, Input, Scalar, Signature, View};

use crate::agreement::{compile, random_array, unless_refused, ways};
use crate::programs::REALS;
use crate::random::Random;

const PAGE: usize = 4096;
/// These need more than the loader gives a loop: a combiner, a count of elements, each element's position, or a second result.
const LEFT_OUT: [&str; 9] =
    ["reduce", "size", "mean", "nanmean", "argmin", "argmax", "nanargmin", "nanargmax", "nullif"];

/// As the loader numbers them.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Map,
    AcrossRows,
    AlongRows,
}

/// Special values, then random ones, in whole blocks. A fold gets one leaf or slab, and an operand may be `uniform`.
fn arguments(dtype: DType, arity: usize, mode: Mode, uniform: bool) -> Vec<Array> {
    let (specials, mut random) = (mapfuse::special_inputs(&vec![dtype; arity]).unwrap(), Random::new(10));
    let mut column = |(position, special): (usize, &Array)| {
        let shape: &[usize] = match mode {
            _ if uniform && position == 1 => &[],
            Mode::Map => &[3072],
            Mode::AcrossRows => &[12, 64],
            Mode::AlongRows => &[512],
        };
        let more = random_array(&mut random, dtype, shape);
        let values = special.scalars().take(if shape == [3072] { 2200 } else { 0 }).chain(more.scalars());
        Array::from_scalars(dtype, shape, &values.take(shape.iter().product()).collect::<Vec<Scalar>>()).unwrap()
    };
    specials.iter().enumerate().map(&mut column).collect()
}

/// For each angle, the number of a scalar helper, the angle and the helper's answer. The loader's C library might round
/// that otherwise.
fn helper_answers(text: &str, operand: &Array) -> Vec<u8> {
    let helpers: [fn(f64) -> f64; 3] = [libm::sin, libm::cos, libm::tan];
    let (numbers, scale) = match text {
        "sin(_1)" => (0..1, 1.0),
        "cos(_1)" => (1..2, 1.0),
        "tan(_1)" => (2..3, 1.0),
        "sinc(_1)" => (0..1, std::f64::consts::PI),
        "j0(_1)" | "j1(_1)" => (0..2, 1.0),
        _ => return Vec::new(),
    };
    let angles = operand.scalars().map(|value| scale * value.to_f64());
    let angles = angles.flat_map(|angle| [angle, angle.abs()]).filter(|angle| angle.abs() > 1e5);
    let answers =
        angles.flat_map(|angle| numbers.clone().map(move |number| [number as f64, angle, helpers[number](angle)]));
    answers.flatten().flat_map(f64::to_le_bytes).collect()
}

/// Their states, their constants and their masks must all survive the call that polls for a cancel.
const ITERATIONS: [&str; 3] = [
    "iterate(_1, lambda u: maximum(u * 2, _2), 7, lambda u: u > 100)",
    "iterate((_1, 0), lambda u, n: (where(u > _2, u - _2, u + u), n + 1), 8, lambda u, n: u == _2)[1]",
    "iterate(f64(_1), lambda u: u - (u - tanh(u) * 0.3 - _2) / (2 + exp(-abs(u))), 5, lambda u: abs(u) < 1)",
];

/// Each program's text, how many inputs it has, and its kind of loop.
fn programs() -> Vec<(String, usize, Mode)> {
    let mut programs: Vec<_> = REALS.iter().map(|dtype| (format!("{dtype}(_1)"), 1, Mode::Map)).collect();
    programs.extend(["_1 // 7", "_1 % -10", "_1 << 3", "_1 >> 5", "_1 ** 5"].map(|text| (text.into(), 1, Mode::Map)));
    programs.extend(ITERATIONS.map(|text| (text.into(), 2, Mode::Map)));
    for function in mapfuse::functions()
        .into_iter()
        .filter(|function| function.is_element_wise || function.is_reduction)
        .filter(|function| !LEFT_OUT.contains(&function.names[0]))
    {
        let arity = function.required;
        let call = format!("{}({}", function.names[0], ["_1", "_2", "_3"][..arity].join(", "));
        if function.is_reduction {
            programs.push((format!("{call})"), arity, Mode::AlongRows));
            programs.push((format!("{call}, axis=0)"), arity, Mode::AcrossRows));
        } else {
            programs.push((format!("{call})"), arity, Mode::Map));
        }
    }
    programs
}

pub struct Job {
    pub text: String,
    pub arguments: Vec<Array>,
    expected: Array,
}

pub struct Jobs {
    target: &'static str,
    vector_bits: u32,
    /// The jobs, in the loader's format.
    pub image: Vec<u8>,
    jobs: Vec<Job>,
}

impl Jobs {
    pub fn of_every_op(target: &'static str, vector_bits: u32) -> Self {
        let mut jobs = Self { target, vector_bits, image: Vec::new(), jobs: Vec::new() };
        for (text, arity, mode) in programs() {
            for dtype in REALS {
                for uniform in [false, true].into_iter().take(arity) {
                    jobs.add(&text, arguments(dtype, arity, mode, uniform), mode);
                }
            }
        }
        jobs.words(&[0]);
        jobs
    }

    /// Adds a job, if the program types and is one loop.
    fn add(&mut self, text: &str, arrays: Vec<Array>, mode: Mode) {
        let (expr, inputs) = (text.parse().unwrap(), arrays.iter().map(Input::from).collect::<Vec<_>>());
        let options = ways()[0].vector_bits(128);
        let Some(kernel) = unless_refused(compile(&expr, &inputs, &options)) else { return };
        let signature = Signature::new(inputs.iter().map(Input::input_type));
        let [tiers] = &generate_for(&expr, &signature, &options, self.target).unwrap()[..] else { return };
        assert!(tiers.iter().take(2).all(|code| code.vector_bits == self.vector_bits), "{text} fell back");
        // `power` refuses the negative exponents among the arguments. `Pow` is the same loop, and takes them.
        let Some(expected) = unless_refused(kernel.map(&inputs)).map(|mut results| results.remove(0)) else { return };

        let (&elements, rows) = arrays[0].shape().split_last().unwrap();
        self.words(&[elements, mode as usize, rows.iter().product(), tiers.len()]);
        for code in tiers {
            self.words(&[code.entry, code.block]);
            self.blob(&code.bytes);
        }
        self.blob(&helper_answers(text, &arrays[0]));
        self.words(&[tiers[0].arguments.len()]);
        tiers[0].arguments.iter().for_each(|input| self.blob(arrays[input.unwrap()].as_bytes()));
        self.blob(&vec![0x55; expected.as_bytes().len()]);
        self.jobs.push(Job { text: text.into(), arguments: arrays, expected });
    }

    fn words(&mut self, words: &[usize]) {
        self.image.extend(words.iter().flat_map(|word| word.to_le_bytes()));
    }

    fn blob(&mut self, bytes: &[u8]) {
        self.words(&[bytes.len()]);
        self.image.resize(self.image.len().next_multiple_of(PAGE), 0);
        self.image.extend(bytes);
        self.image.resize(self.image.len().next_multiple_of(8), 0);
    }

    /// `is_excused` gets a job, the index of an element that is off, that element, and the right one.
    pub fn check(&self, mut results: &[u8], is_excused: impl Fn(&Job, usize, Scalar, Scalar) -> bool) {
        let mut failures = Vec::new();
        for job @ Job { text, arguments, expected } in &self.jobs {
            let bytes = results
                .split_off(..expected.as_bytes().len())
                .unwrap_or_else(|| panic!("{text} on {} didn't end", arguments[0].dtype()));
            let found = mapfuse::map(&mapfuse::_1, [View::from_bytes(bytes, expected.dtype()).unwrap()]).unwrap();
            let is_wrong = |&(index, (found, expected)): &(usize, (Scalar, Scalar))| {
                found.ulps_from(expected) > 0 && !is_excused(job, index, found, expected)
            };
            let wrong = found.scalars().zip(expected.scalars()).enumerate().find(is_wrong);
            failures.extend(wrong.map(|wrong| format!("{text} on {arguments:?}: {wrong:?}")));
        }
        assert!(failures.is_empty(), "{failures:#?}");
        assert!(results.is_empty() && self.jobs.len() > 1500);
        println!("{} loops agree", self.jobs.len());
    }
}
