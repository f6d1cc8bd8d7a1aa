//! The inputs on a command line: files, numbers, lists and bare types.

use mapfuse::{Array, DType, Expr, Input, InputType, Scalar};

use crate::failure::{Outcome, bad};
use crate::files::{Archive, Npy};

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
    Float(f64),
}

impl Number {
    fn parse(text: &str) -> Option<Outcome<Self>> {
        let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
        match text {
            "True" | "true" => Some(Ok(Self::Bool(true))),
            "False" | "false" => Some(Ok(Self::Bool(false))),
            _ if !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()) => {
                Some(text.parse().map(Self::Int).map_err(|_| bad!("{text} is too large for an integer")))
            }
            _ => text.parse().ok().map(|value| Ok(Self::Float(value))),
        }
    }

    fn input(self) -> Input<'static> {
        match self {
            Self::Bool(value) => value.into(),
            Self::Int(value) => value.into(),
            Self::Float(value) => value.into(),
        }
    }
}

impl Value {
    fn of(name: Option<&str>, data: Data) -> Self {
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

pub fn read_all(arguments: &[String], expr: &Expr) -> Outcome<Vec<Value>> {
    let (mut values, mut unused) = (Vec::new(), Vec::new());
    let wanted = expr.names();
    for argument in arguments.iter().map(|argument| argument.trim()) {
        let is_name = |name: &str| {
            !name.starts_with(|c: char| c.is_ascii_digit())
                && name.chars().all(|c| c == '_' || c.is_alphanumeric() || !c.is_ascii())
        };
        let (name, text) = argument
            .split_once('=')
            .filter(|(name, _)| !name.is_empty() && is_name(name))
            .map_or((None, argument), |(name, text)| (Some(name), text));
        if !text.to_ascii_lowercase().ends_with(".npz") {
            values.push(read(name, text).map_err(|failure| failure.within(format_args!("`{argument:.200}`")))?);
            continue;
        }
        if let Some(name) = name {
            return Err(
                bad!("`{text}` names its own members, so it can't be called `{name}`").with_help("give the file alone")
            );
        }
        // Members that the program doesn't name stay unread, so they may hold anything.
        let mut archive = Archive::open(text)?;
        let members = archive.names();
        let placeholders = members
            .iter()
            .filter(|member| member.strip_prefix('_').is_some_and(|number| number.parse::<usize>().is_ok()));
        for member in wanted.iter().filter(|name| members.contains(name)).chain(placeholders) {
            values.push(Value::of(Some(member), Data::File(archive.member(member)?)));
        }
        unused.extend(members.into_iter().filter(|member| !wanted.contains(member)));
    }
    let has_input = |name: &String| values.iter().any(|value| value.name.as_ref().is_none_or(|own| own == name));
    if let Some(missing) = wanted
        .iter()
        .find(|name| !unused.is_empty() && !has_input(name) && !["nan", "inf", "pi"].contains(&name.as_str()))
    {
        return Err(bad!("unknown name `{missing}`")
            .with_help(format!("the unused members are {}", unused[..unused.len().min(20)].join(", "))));
    }
    Ok(values)
}

fn read(name: Option<&str>, text: &str) -> Outcome<Value> {
    if let Some(number) = Number::parse(text) {
        return Ok(Value::of(name, Data::Number(number?)));
    }
    let (dtype, shape) = text.split_once(':').map_or((text, None), |(dtype, shape)| (dtype, Some(shape)));
    let is_path =
        text.to_ascii_lowercase().ends_with(".npy") || text.contains('/') || std::path::Path::new(text).is_file();
    match dtype.parse::<DType>() {
        Err(_) if is_path => Ok(Value::of(name, Data::File(Npy::open(text)?))),
        _ if text.contains(',') && shape.is_none() => Ok(Value::of(name, Data::List(list(text)?))),
        Err(error) if shape.is_none() => {
            Err(bad!("it is no file, number, list or dtype").with_help(error.help().unwrap_or_default()))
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

/// i64, or f64 if any element is a float, or bool if all are. One trailing comma is allowed, as in `5,`.
fn list(text: &str) -> Outcome<Array> {
    let items = text.strip_suffix(',').unwrap_or(text).split(',').map(str::trim);
    let numbers = items
        .map(|item| Number::parse(item).unwrap_or_else(|| Err(bad!("`{item}` isn't a number"))))
        .collect::<Outcome<Vec<_>>>()?;
    let dtype = match &numbers {
        all if all.iter().all(|number| matches!(number, Number::Bool(_))) => DType::Bool,
        all if all.iter().any(|number| matches!(number, Number::Float(_))) => DType::F64,
        _ => DType::I64,
    };
    let scalar = |number: &Number| match *number {
        Number::Bool(value) => Ok(Scalar::from(value)),
        Number::Float(value) => Ok(value.into()),
        Number::Int(value) if dtype == DType::F64 => Ok((value as f64).into()),
        Number::Int(value) => i64::try_from(value).map(Scalar::from).map_err(|_| bad!("{value} doesn't fit i64")),
    };
    Ok(Array::from_scalars(dtype, &[numbers.len()], &numbers.iter().map(scalar).collect::<Outcome<Vec<_>>>()?)?)
}
