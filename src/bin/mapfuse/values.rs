//! The inputs on a command line: files, numbers, dates, lists and bare types.

use mapfuse::{Array, DType, Input, InputType, Scalar, TimeUnit};

use crate::failure::{Outcome, bad};
use crate::files::Npy;

pub struct Value {
    pub name: Option<String>,
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub data: Data,
}

pub enum Data {
    /// Only the type was given.
    None,
    Number(Number),
    List(Array),
    File(Npy),
}

#[derive(Clone, Copy)]
pub enum Number {
    Bool(bool),
    Int(i128),
    /// The float nearest to an integer past 128 bits.
    Huge(f64),
    Float(f64),
    Complex(f64, f64),
}

impl Number {
    fn parse(text: &str) -> Option<Self> {
        let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
        match text {
            "True" | "true" => Some(Self::Bool(true)),
            "False" | "false" => Some(Self::Bool(false)),
            _ if !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()) => {
                text.parse().map(Self::Int).or_else(|_| text.parse().map(Self::Huge)).ok()
            }
            _ if let Ok(value) = text.parse() => Some(Self::Float(value)),
            _ => {
                let [re, im] = Scalar::from_text(DType::C128, text).ok()?.parts();
                Some(Self::Complex(re.to_f64(), im.to_f64()))
            }
        }
    }

    fn input(self) -> Input<'static> {
        match self {
            Self::Bool(value) => value.into(),
            Self::Int(value) => value.into(),
            Self::Huge(nearest) => Input::huge_integer(nearest),
            Self::Float(value) => value.into(),
            Self::Complex(re, im) => Input::complex(re, im),
        }
    }
}

impl Value {
    pub fn of(name: Option<&str>, data: Data) -> Self {
        let (dtype, shape) = match &data {
            Data::File(file) => (file.dtype, file.shape.clone()),
            Data::List(list) => (list.dtype(), list.shape().into()),
            Data::Number(number) => (number.input().input_type().dtype(), Vec::new()),
            Data::None => (DType::F64, Vec::new()),
        };
        Self { name: name.map(Into::into), dtype, shape, data }
    }

    pub fn input_type(&self) -> InputType {
        let ty = if let Data::Number(_) = self.data {
            InputType::weak(self.dtype)
        } else {
            InputType::array(self.dtype, &self.shape)
        };
        self.name.iter().fold(ty, |ty, name| ty.named(name))
    }

    pub fn input(&self) -> Outcome<Input<'_>> {
        Ok(match &self.data {
            Data::Number(number) => number.input(),
            Data::List(list) => list.into(),
            Data::File(file) => file.view()?.into(),
            Data::None => {
                return Err(bad!("`{}` is a type, and `run` needs values", self.dtype)
                    .with_help("give a .npy file, a number, or a list such as 1,2,3"));
            }
        })
    }
}

/// Whether the text is a real number or the type of one, which it stays even if a file has that name.
pub fn is_number_or_type(text: &str) -> bool {
    let dtype = text.split_once(':').map_or(text, |(dtype, _)| dtype);
    let is_real = Number::parse(text).is_some_and(|number| !matches!(number, Number::Complex(..)));
    is_real || dtype.parse().is_ok_and(DType::is_real)
}

/// A number, a date, a duration, a list or a bare type.
pub fn inline(name: Option<&str>, text: &str) -> Outcome<Value> {
    if let Some(number) = Number::parse(text) {
        return Ok(Value::of(name, Data::Number(number)));
    }
    if let Some(dtype) = time_dtype(text) {
        let values = items(text).map(|item| Scalar::from_text(dtype, item)).collect::<mapfuse::Result<Vec<_>>>()?;
        let shape = if text.contains(',') { vec![values.len()] } else { Vec::new() };
        return Ok(Value::of(name, Data::List(Array::from_scalars(dtype, &shape, &values)?)));
    }
    let (dtype, shape) = text.split_once(':').map_or((text, None), |(dtype, shape)| (dtype, Some(shape)));
    match dtype.parse::<DType>() {
        _ if text.contains(',') && shape.is_none() => Ok(Value::of(name, Data::List(list(text)?))),
        Err(_) if text.split_once('-').is_some_and(|(year, _)| year.parse::<u32>().is_ok()) => {
            Err(bad!("it is no file, and no date").with_help("write a date as in 1994-01-31 or 1994-01-31T09:30:00"))
        }
        Err(error) if shape.is_none() => {
            Err(bad!("it is no file, number, date, list or dtype").with_help(error.help().unwrap_or_default()))
        }
        Err(error) => Err(bad!("{error}").with_help(error.help().unwrap_or_default())),
        Ok(dtype) => {
            let lengths = shape.into_iter().flat_map(|shape| shape.split('x'));
            let shape = lengths.map(|length| {
                length
                    .parse()
                    .map_err(|_| bad!("`{length}` isn't a length").with_help("write a shape as in f32:1080x1920"))
            });
            Ok(Value { dtype, shape: shape.collect::<Outcome<_>>()?, ..Value::of(name, Data::None) })
        }
    }
}

/// One trailing comma is allowed, as in `5,`.
fn items(text: &str) -> impl Iterator<Item = &str> {
    text.strip_suffix(',').unwrap_or(text).split(',').map(str::trim)
}

/// The finest dtype among the items that are dates or durations, if there are any. A plain number is neither.
fn time_dtype(text: &str) -> Option<DType> {
    let kinds = [DType::Date(TimeUnit::Generic), DType::Duration(TimeUnit::Generic)];
    let own = |item: &str| kinds.into_iter().find_map(|kind| Scalar::from_text(kind, item).ok()).map(Scalar::dtype);
    items(text).filter(|item| Number::parse(item).is_none()).filter_map(own).max_by_key(|dtype| dtype.time_unit())
}

/// i64, or u64, f64 or c128 if any element needs that, or bool if all are.
fn list(text: &str) -> Outcome<Array> {
    let numbers = items(text)
        .map(|item| Number::parse(item).ok_or_else(|| bad!("`{item}` isn't a number")))
        .collect::<Outcome<Vec<_>>>()?;
    let dtype = match &numbers {
        all if all.iter().all(|number| matches!(number, Number::Bool(_))) => DType::Bool,
        all if all.iter().any(|number| matches!(number, Number::Complex(..))) => DType::C128,
        all if all.iter().any(|number| matches!(number, Number::Float(_))) => DType::F64,
        all if all.iter().any(|number| matches!(number, Number::Int(value) if *value > i64::MAX.into())) => DType::U64,
        _ => DType::I64,
    };
    let is_of_integers = matches!(dtype, DType::I64 | DType::U64);
    let scalar = |number: &Number| match *number {
        Number::Bool(value) => Ok(Scalar::from(value)),
        Number::Float(value) => Ok(value.into()),
        Number::Complex(re, im) => Ok(Scalar::from_parts(dtype, re, im)),
        Number::Huge(nearest) if !is_of_integers && nearest.is_finite() => Ok(nearest.into()),
        Number::Huge(_) => Err(bad!("an integer past 128 bits doesn't fit {dtype}")),
        Number::Int(value) if !is_of_integers => Ok((value as f64).into()),
        Number::Int(value) => {
            let scalar = if dtype == DType::U64 {
                u64::try_from(value).map(Scalar::from)
            } else {
                i64::try_from(value).map(Scalar::from)
            };
            scalar.map_err(|_| bad!("{value} doesn't fit {dtype}"))
        }
    };
    Ok(Array::from_scalars(dtype, &[numbers.len()], &numbers.iter().map(scalar).collect::<Outcome<Vec<_>>>()?)?)
}
