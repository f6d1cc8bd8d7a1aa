//! The workloads with their data, and hand-written loops for some of them.

#![allow(dead_code, reason = "each benchmark uses its own part")]

pub mod handwritten;
#[path = "../../tests/support/random.rs"]
pub mod random;

use mapfuse::{Array, DType, Expr, Input, Kernel, Options, Scalar, Signature, View, ViewMut};

use random::Random;

const ROW: usize = 256;

pub struct Workload {
    pub name: String,
    pub text: String,
    inputs: toml::Table,
}

/// A workload's inputs at one size.
pub struct Data {
    pub expr: Expr,
    /// Each array, or plain number.
    values: Vec<(String, Result<Array, f64>)>,
}

pub fn workloads() -> Vec<Workload> {
    let table: toml::Table = include_str!("../workloads.toml").parse().unwrap();
    let workload = |(name, entry): (String, toml::Value)| Workload {
        name,
        text: entry["program"].as_str().unwrap().into(),
        inputs: entry["inputs"].as_table().unwrap().clone(),
    };
    table.into_iter().map(workload).collect()
}

/// Uniform random values. A long array repeats after a million.
pub fn uniform(random: &mut Random, dtype: DType, shape: &[usize], low: f64, high: f64) -> Array {
    let count = shape.iter().product::<usize>();
    let period = count.min(1 << 20);
    let mut draw = || match dtype.is_complex() {
        true => Scalar::from_parts(dtype, random.between(low, high), random.between(low, high)),
        false => random.between(low, high).into(),
    };
    let values: Vec<Scalar> = (0..period).map(|_| draw()).collect();
    let bytes = Array::from_scalars(dtype, &[period], &values).unwrap().as_bytes().repeat(count.div_ceil(period));
    let view = View::from_bytes(&bytes[..count * dtype.size()], dtype).unwrap().reshape(shape).unwrap();
    mapfuse::map(&mapfuse::_1, [view]).unwrap()
}

impl Workload {
    pub fn data(&self, elements: usize) -> Data {
        let (mut random, rows, columns) = (Random::new(0), elements.div_ceil(ROW), elements.min(ROW));
        let value = |(name, spec): (&String, &toml::Value)| {
            let words =
                spec.as_str().map(|spec| spec.split(' ').collect::<Vec<_>>()).ok_or_else(|| spec.as_float().unwrap());
            let array = words.map(|words| {
                let shape = match words.get(3) {
                    Some(&"row") => vec![columns],
                    Some(_) => vec![rows, 1],
                    None => vec![rows, columns],
                };
                uniform(
                    &mut random,
                    words[0].parse().unwrap(),
                    &shape,
                    words[1].parse().unwrap(),
                    words[2].parse().unwrap(),
                )
            });
            (name.clone(), array)
        };
        Data { expr: self.text.parse().unwrap(), values: self.inputs.iter().map(value).collect() }
    }
}

impl Data {
    pub fn inputs(&self) -> Vec<Input<'_>> {
        self.values
            .iter()
            .map(|(name, value)| value.as_ref().map_or_else(|&number| Input::from(number), Input::from).named(name))
            .collect()
    }

    pub fn slice<T: mapfuse::Element>(&self, name: &str) -> &[T] {
        self.values.iter().find(|(own, _)| own == name).unwrap().1.as_ref().unwrap().as_slice().unwrap()
    }

    pub fn signature(&self) -> Signature {
        Signature::new(self.inputs().iter().map(Input::input_type))
    }

    pub fn runner(&self, options: Options) -> Box<dyn FnMut() + '_> {
        runner(&self.expr, self.inputs(), options)
    }
}

/// Runs a compiled kernel into outputs that exist already.
pub fn runner<'a>(expr: &Expr, inputs: Vec<Input<'a>>, options: Options) -> Box<dyn FnMut() + 'a> {
    let kernel = Kernel::compile(expr, &Signature::new(inputs.iter().map(Input::input_type)), &options).unwrap();
    let mut results = kernel.map(&inputs).unwrap();
    Box::new(move || {
        kernel.run(&inputs, &mut results.iter_mut().map(ViewMut::from).collect::<smallvec::SmallVec<[_; 4]>>()).unwrap()
    })
}

impl Workload {
    /// The program with a small output added to its loop, whose constant keeps any cache from knowing it.
    pub fn unseen(&self, number: usize) -> String {
        let extra = format!("{} > {number}", self.inputs.keys().next().unwrap());
        let text = self.text.trim();
        if text.starts_with("sum(") || text.starts_with("max(") {
            format!("{text}, any({extra})")
        } else {
            format!("{text}, {extra}")
        }
    }
}
