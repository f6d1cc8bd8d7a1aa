//! From YAML to cases. Anything unknown or malformed is an error before any test runs.

use mapfuse::{Array, DType, Options, Scalar};
use serde::Deserialize;

use super::{Case, ErrorRate, Test};
use crate::failure::{Outcome, bad};
use crate::files::read_text;
use crate::program::Flags;

const MOST_REPETITIONS: usize = 1_000_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    description: Option<String>,
    program: String,
    #[serde(default)]
    options: WrittenOptions,
    fused: Option<bool>,
    codelet: Option<String>,
    tests: Vec<WrittenTest>,
    #[serde(default, rename = "test-error-rates")]
    error_rates: Vec<ErrorRate>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenOptions {
    fusion: Option<String>,
    simplify: Option<bool>,
    fast_math: Option<bool>,
    vector_bits: Option<u32>,
    threads: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenTest {
    #[serde(default)]
    inputs: Vec<WrittenValue>,
    outputs: Option<Vec<WrittenValue>>,
    #[serde(default)]
    refused: bool,
}

/// Numbers stay text until their dtype is known, so that none passes through a type that can't hold it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenValue {
    name: Option<String>,
    dtype: Option<String>,
    width: Option<u32>,
    signed: Option<bool>,
    scalar: Option<String>,
    tensor: Option<Vec<String>>,
    shape: Option<Vec<usize>>,
    ulp: Option<u64>,
}

pub fn read(file: &std::path::Path, flags: &Flags) -> Outcome<Vec<Case>> {
    let path = file.display();
    let documents: Vec<Document> = serde_saphyr::from_multiple(&read_text(file)?)
        .map_err(|error| bad!("{path}: {}", error.to_string().trim_start_matches("error: ")))?;
    if documents.is_empty() {
        return Err(bad!("{path} holds no test"));
    }
    let case = |(number, document): (usize, Document)| {
        let description = document.description.as_ref().map_or_else(String::new, |text| format!(" ({})", text.trim()));
        let label = format!("document {number}{description}");
        document.into_case(label.clone(), flags).map_err(|failure| failure.within(format_args!("{path}: {label}")))
    };
    (1..).zip(documents).map(case).collect()
}

impl Document {
    fn into_case(self, label: String, flags: &Flags) -> Outcome<Case> {
        let written = self.options;
        let mut options =
            Options::default().simplify(written.simplify.unwrap_or(true)).fast_math(written.fast_math.unwrap_or(false));
        options.fusion = written.fusion.map(|fusion| fusion.parse()).transpose()?.unwrap_or_default();
        (options.vector_bits, options.threads) = (written.vector_bits, written.threads);
        let options = flags.over(options);
        // Bad options would make every program count as refused.
        mapfuse::explain(&0.into(), &Default::default(), &options)?;

        let test = |(number, test): (usize, WrittenTest)| {
            test.into_test().map_err(|failure| failure.within(format_args!("test {number}")))
        };
        let tests = (1..).zip(self.tests).map(test).collect::<Outcome<Vec<_>>>()?;
        let first = tests.first().ok_or_else(|| bad!("it holds no test"))?;
        for rate in &self.error_rates {
            if !(0.0..=1.0).contains(&rate.probability) || !(1..=MOST_REPETITIONS).contains(&rate.repetitions) {
                return Err(bad!(
                    "`global-p-error` must be from 0 to 1, and `nb-repetition` from 1 to the limit of {MOST_REPETITIONS}"
                ));
            }
            if first.outputs.is_none() {
                return Err(bad!("`test-error-rates` needs a first test with `outputs`"));
            }
        }
        Ok(Case {
            label,
            program: self.program,
            options,
            fused: self.fused,
            codelet: self.codelet,
            tests,
            error_rates: self.error_rates,
        })
    }
}

impl WrittenTest {
    fn into_test(self) -> Outcome<Test> {
        if self.refused == self.outputs.is_some() {
            return Err(bad!("it needs either `outputs` or `refused: true`"));
        }
        let input = |(number, value): (usize, WrittenValue)| match value.ulp {
            Some(_) => Err(bad!("input {number}: only an output has `ulp`")),
            None => Ok((
                value.name.clone(),
                value.array().map_err(|failure| failure.within(format_args!("input {number}")))?,
            )),
        };
        let output = |(number, value): (usize, WrittenValue)| {
            Ok((
                value.array().map_err(|failure| failure.within(format_args!("output {number}")))?,
                value.ulp.unwrap_or(0),
            ))
        };
        let outputs = self.outputs.map(|outputs| (1..).zip(outputs).map(output).collect::<Outcome<_>>());
        Ok(Test { inputs: (1..).zip(self.inputs).map(input).collect::<Outcome<_>>()?, outputs: outputs.transpose()? })
    }
}

impl WrittenValue {
    fn array(&self) -> Outcome<Array> {
        let dtype = match (&self.dtype, self.width, self.signed) {
            (Some(name), None, None) => name.parse()?,
            (Some(_), ..) => return Err(bad!("give either `dtype`, or `width` and `signed`")),
            (None, Some(width @ (0 | 65..)), _) => return Err(bad!("`width` must be from 1 to 64, not {width}")),
            (None, width, signed) => format!(
                "{}{}",
                if signed == Some(true) { 'i' } else { 'u' },
                width.unwrap_or(64).next_power_of_two().max(8)
            )
            .parse()?,
        };
        let (texts, shape) = match (&self.scalar, &self.tensor, &self.shape) {
            (Some(scalar), None, None) => (std::slice::from_ref(scalar), &[][..]),
            (None, Some(tensor), Some(shape)) => (&tensor[..], &shape[..]),
            _ => return Err(bad!("give either `scalar`, or `tensor` and `shape`")),
        };
        let values =
            texts.iter().map(|text| scalar(text, dtype).ok_or_else(|| bad!("`{text}` isn't a value of {dtype}")));
        Ok(Array::from_scalars(dtype, shape, &values.collect::<Outcome<Vec<_>>>()?)?)
    }
}

fn scalar(text: &str, dtype: DType) -> Option<Scalar> {
    if !dtype.is_real() {
        return Scalar::from_text(dtype, text).ok().filter(|value| value.dtype() == dtype);
    }
    let text = text.to_ascii_lowercase();
    if dtype.is_float() {
        return text
            .replace(".inf", "inf")
            .replace(".nan", "nan")
            .parse()
            .ok()
            .map(|value| Scalar::from_f64(dtype, value));
    }
    let value = match text.as_str() {
        "true" | "false" if dtype == DType::Bool => return Some((text == "true").into()),
        _ if let Some(digits) = text.strip_prefix("0x") => i128::from_str_radix(digits, 16).ok()?,
        _ if let Some(digits) = text.strip_prefix("0o") => i128::from_str_radix(digits, 8).ok()?,
        _ => text.parse().ok()?,
    };
    let stored = Scalar::from_bits(dtype, value as u128);
    let fits = if dtype == DType::Bool { (0..=1).contains(&value) } else { stored.to_string() == value.to_string() };
    fits.then_some(stored)
}
