//! Reads function calls, keyword arguments and attributes.

use std::sync::Arc;

use super::state::{Dialect, Operand, Parser, Scope};
use crate::error::{Error, Result, Span, error};
use crate::expr::lexer::Token;
use crate::expr::{
    Adaptation, Builtin, DType, Form, LOOSE_TYPE_NAMES, Program, Reduction, ReductionCall, Routine, TimeUnit, Weak,
    did_you_mean,
};

#[derive(Clone, Copy, PartialEq)]
enum Callee {
    Builtin(Builtin),
    /// `float32(x)`.
    Convert(DType),
    /// PopLibs' `Cast(x, FLOAT)`.
    Cast,
    Astype,
    Round,
    Clip,
    Reduction(Reduction),
    Adapt(Adaptation),
}

const OTHER_FUNCTIONS: [(&str, Callee); 5] = [
    ("Cast", Callee::Cast),
    ("astype", Callee::Astype),
    ("round", Callee::Round),
    ("around", Callee::Round),
    ("clip", Callee::Clip),
];

const SCANS_AND_SORTS: [&str; 12] = [
    "cumsum",
    "cumprod",
    "nancumsum",
    "nancumprod",
    "sort",
    "argsort",
    "partition",
    "median",
    "percentile",
    "quantile",
    "unique",
    "nonzero",
];

impl Callee {
    fn named(name: &str) -> Result<Self> {
        let found = Builtin::from_name(name)
            .map(Self::Builtin)
            .or_else(|| Reduction::from_name(name).map(Self::Reduction))
            .or_else(|| Adaptation::ALL.into_iter().find(|adaptation| adaptation.name() == name).map(Self::Adapt))
            .or_else(|| OTHER_FUNCTIONS.iter().find(|(known, _)| *known == name).map(|&(_, function)| function));
        match (found, name.parse()) {
            (Some(function), _) => Ok(function),
            (_, Ok(dtype)) => Ok(Self::Convert(dtype)),
            _ if SCANS_AND_SORTS.contains(&name) => Err(error!(Name, "`{name}` isn't supported").with_help(
                "a scan or a sort is neither a map nor a fold; do it first, and pass its result as an input",
            )),
            (_, Err(ambiguous)) if LOOSE_TYPE_NAMES.iter().any(|(loose, _)| *loose == name) => Err(ambiguous),
            _ => {
                let known = (Builtin::ALL.iter().flat_map(|op| op.row().names))
                    .chain(Reduction::ALL.iter().flat_map(|reduction| reduction.names()))
                    .copied()
                    .chain(Routine::ALL.iter().map(|routine| routine.name()))
                    .chain(OTHER_FUNCTIONS.map(|(name, _)| name))
                    .chain(DType::every().map(DType::numpy_name));
                let help = match DType::from_numpy_code(name).filter(|_| name.len() > 1) {
                    Some(dtype) => format!("NumPy's `{name}` is `{dtype}` here"),
                    None => did_you_mean(name, known).unwrap_or_else(|| {
                        "there is no such function; `mapfuse ops` lists those that there are".into()
                    }),
                };
                Err(error!(Name, "unknown function `{name}`").with_help(help))
            }
        }
    }

    /// How many operands come first, and the named parameters that follow them.
    fn parameters(self) -> (usize, &'static [&'static str]) {
        match self {
            Self::Builtin(op) => (op.row().arity, &[]),
            Self::Adapt(Adaptation::LikeSingle | Adaptation::LikeComplex) => (2, &[]),
            Self::Convert(_) | Self::Adapt(_) => (1, &[]),
            Self::Cast | Self::Astype => (1, &["dtype"]),
            Self::Round => (1, &["decimals"]),
            Self::Clip => (1, &["min", "max"]),
            Self::Reduction(reduction) => (1, reduction.parameters()),
        }
    }
}

/// A call whose arguments are being read.
struct Call<'a> {
    name: &'a str,
    function: Callee,
    /// The parameters that follow the operands.
    named: &'static [&'static str],
    operands: Vec<Operand>,
    given: Vec<&'static str>,
    by_keyword: bool,
    values: Vec<(&'static str, Operand)>,
    decimals: i64,
    options: ReductionCall,
}

impl<'a> Parser<'a> {
    pub(super) fn name_or_call(&mut self) -> Result<Operand> {
        let from_numpy = self.skip_namespace();
        match (self.peek(0), self.peek(1)) {
            (Token::Name(name), Token::Symbol("(")) if !from_numpy && self.is_defined(name) => self.defined_call(name),
            (Token::Name(name @ ("Const" | "ConstHalf")), Token::Symbol("(")) => self.constant(name == "ConstHalf"),
            (Token::Name("datetime64"), Token::Symbol("(")) => self.time_call(DType::datetime(TimeUnit::Generic)),
            (Token::Name("timedelta64"), Token::Symbol("(")) => self.time_call(DType::timedelta(TimeUnit::Generic)),
            (Token::Name(name), Token::Symbol("(")) => match Routine::from_name(name) {
                Some(routine) => self.routine_call(routine),
                None => self.call(name, None),
            },
            (Token::Name(name), _) if from_numpy => self.numpy_constant(name),
            (Token::Name(name), _) => self.variable(name),
            _ => Err(self.unexpected("a name")),
        }
    }

    /// Skips `np.`, `numpy.` and C++ namespaces. Returns whether it was NumPy's.
    fn skip_namespace(&mut self) -> bool {
        while let (Token::Name(_), Token::Symbol("::"), false) = (self.peek(0), self.peek(1), self.in_subscript) {
            self.advance(2);
        }
        let from_numpy = matches!((self.peek(0), self.peek(1)), (Token::Name("np" | "numpy"), Token::Symbol(".")));
        self.advance(if from_numpy { 2 } else { 0 });
        from_numpy
    }

    #[inline(never)]
    fn numpy_constant(&mut self, name: &str) -> Result<Operand> {
        let value = if name == "e" { Some(std::f64::consts::E) } else { Program::constant_named(name) };
        let unknown = || error!(Name, "unknown constant `np.{name}`").with_help("there are `pi`, `e`, `nan` and `inf`");
        let value = value.ok_or_else(|| unknown().at(self.span()))?;
        self.literal(Weak::Float(value))
    }

    #[inline(never)]
    fn constant(&mut self, half: bool) -> Result<Operand> {
        let start = self.span();
        self.advance(2);
        let negative = !self.eat("+") && self.eat("-");
        let value = match self.peek(0) {
            Token::Number(value @ (Weak::Int(_) | Weak::Float(_)), _) => value,
            Token::Name("nan" | "NAN") => Weak::Float(f64::NAN),
            Token::Name("inf" | "INFINITY") => Weak::Float(f64::INFINITY),
            Token::Name(name @ ("true" | "True" | "false" | "False")) if !negative => Weak::Bool(name.ends_with("rue")),
            _ => return Err(self.unexpected("a number")),
        };
        self.advance(1);
        self.expect(")")?;
        let value = match if half { Weak::Float(value.to_f64()) } else { value } {
            Weak::Int(value) if negative => Weak::Int(-value),
            Weak::Float(value) if negative => Weak::Float(-value),
            value => value,
        };
        self.push(Form::Literal(value), &[], start.to(self.taken()))
    }

    /// Reads the attributes and subscripts that follow a value.
    pub(super) fn attributes(&mut self, mut operand: Operand) -> Result<Operand> {
        loop {
            operand = match self.peek(0) {
                Token::Symbol("[") => self.subscript(operand),
                _ if !self.eat(".") => return Ok(operand),
                _ if self.peek(0) == Token::Name("astype") => self.call("astype", Some(operand)),
                _ => self.part(operand),
            }?;
        }
    }

    #[inline(never)]
    fn part(&mut self, operand: Operand) -> Result<Operand> {
        let form = match self.peek(0) {
            Token::Name("real") => Form::Builtin(Builtin::Real),
            Token::Name("imag") => Form::Builtin(Builtin::Imag),
            Token::Name("T") => Form::Transpose,
            Token::Name(name) => {
                let help = match Callee::named(name).is_ok() || Routine::from_name(name).is_some() {
                    true => format!("call it as a function: `{name}(…)`"),
                    false => "there are `astype`, `real`, `imag` and `T`".into(),
                };
                return Err(error!(Syntax, "unknown attribute `{name}`").at(self.span()).with_help(help));
            }
            _ => return Err(self.unexpected("an attribute")),
        };
        self.advance(1);
        self.push(form, &[operand], self.taken())
    }

    fn call(&mut self, name: &'a str, receiver: Option<Operand>) -> Result<Operand> {
        let start = self.span();
        let mut call = self.start_call(name, receiver)?;
        self.bracketed(&mut |parser| parser.argument(&mut call))?;
        self.finish_call(&mut call, start.to(self.taken()))
    }

    #[inline(never)]
    fn start_call(&mut self, name: &'a str, receiver: Option<Operand>) -> Result<Box<Call<'a>>> {
        let function = Callee::named(name).map_err(|error| match self.defining {
            Some(own) if own == name => error!(Name, "`{name}` can't call itself").at(self.span()),
            _ => error.at(self.span()),
        })?;
        if self.scope == Scope::Combiner && matches!(function, Callee::Reduction(_)) {
            let help = "for two values there are `add`, `multiply`, `minimum` and `maximum`";
            return Err(error!(Syntax, "a combiner can't hold a reduction").at(self.span()).with_help(help));
        }
        // Python's `max(a, b)` compares, so only NumPy's own spelling, or numexpr's reading, makes `b` an axis.
        let is_extreme = matches!(function, Callee::Reduction(Reduction::Min | Reduction::Max));
        let takes_axis = is_extreme && (matches!(name, "amin" | "amax") || self.dialect == Dialect::Numexpr);
        self.advance(1);
        Ok(Box::new(Call {
            name,
            function,
            named: if takes_axis { Reduction::NanMax.parameters() } else { function.parameters().1 },
            operands: receiver.into_iter().collect(),
            given: Vec::new(),
            by_keyword: false,
            values: Vec::new(),
            decimals: 0,
            options: ReductionCall::new(Reduction::Sum),
        }))
    }

    fn argument(&mut self, call: &mut Call<'a>) -> Result<()> {
        match self.parameter(call)? {
            None => call.operands.push(self.expression()?),
            Some(_) if self.peek(0) == Token::Name("None") => self.advance(1),
            Some(name @ ("min" | "max" | "where" | "initial" | "ddof")) => call.values.push((name, self.expression()?)),
            Some(name) => self.literal_argument(call, name)?,
        }
        Ok(())
    }

    /// Finds which named parameter the next argument is for. `None` is the next operand.
    #[inline(never)]
    fn parameter(&mut self, call: &mut Call<'a>) -> Result<Option<&'static str>> {
        let (arity, named) = (call.function.parameters().0, call.named);
        let (name, span) = (call.name, self.span());
        let parameter = if let (Token::Name(keyword), Token::Symbol("=")) = (self.peek(0), self.peek(1)) {
            self.advance(2);
            call.by_keyword = true;
            let wanted = keyword.strip_prefix("a_").filter(|_| call.function == Callee::Clip).unwrap_or(keyword);
            *named.iter().find(|&&known| known == wanted).ok_or_else(|| {
                let known: Vec<_> = named.iter().copied().filter(|&known| known != "*").collect();
                let error = error!(Syntax, "`{name}` has no argument `{keyword}`").at(span);
                if known.is_empty() { error } else { error.with_help(format!("it takes {}", known.join(", "))) }
            })?
        } else if call.by_keyword {
            return Err(error!(Syntax, "this argument needs a keyword, since an earlier one has one").at(span));
        } else if call.operands.len() < arity {
            return Ok(None);
        } else {
            let next = named.get(call.given.len()).filter(|&&parameter| parameter != "*");
            next.copied().ok_or_else(|| too_many_arguments(call).at(span))?
        };
        if call.given.contains(&parameter) {
            return Err(error!(Syntax, "`{parameter}` is given twice").at(span));
        }
        call.given.push(parameter);
        Ok(Some(parameter))
    }

    #[inline(never)]
    fn literal_argument(&mut self, call: &mut Call<'a>, parameter: &str) -> Result<()> {
        match parameter {
            "dtype" => call.options.dtype = Some(self.dtype(call.function == Callee::Cast)?),
            "decimals" => call.decimals = self.integer()?,
            "combiner" => call.options.combiner = Some(Arc::new(self.combiner()?)),
            "axis" if matches!(self.peek(0), Token::Symbol("(" | "[")) => {
                let axes = call.options.axes.insert(Vec::new());
                self.bracketed(&mut |parser| parser.integer().map(|axis| axes.push(axis)))?;
            }
            "axis" => call.options.axes = Some(vec![self.integer()?]),
            _ => {
                call.options.keepdims = match self.peek(0) {
                    Token::Name("True") | Token::Number(Weak::Int(1), "") => true,
                    Token::Name("False") | Token::Number(Weak::Int(0), "") => false,
                    _ => return Err(self.unexpected("`True` or `False`")),
                };
                self.advance(1);
            }
        }
        Ok(())
    }

    fn integer(&mut self) -> Result<i64> {
        let sign = if !self.eat("+") && self.eat("-") { -1 } else { 1 };
        let Token::Number(Weak::Int(value), "") = self.peek(0) else {
            return Err(self.unexpected("a literal integer"));
        };
        self.advance(1);
        Ok(sign * i64::try_from(value).unwrap_or(i64::MAX))
    }

    fn dtype(&mut self, in_cast: bool) -> Result<DType> {
        let from_numpy = self.skip_namespace();
        let (name, known) = match self.peek(0) {
            Token::Quoted(name) => (name, DType::from_numpy_code(name)),
            Token::Name(name) if from_numpy => (name, DType::from_numpy_word(name)),
            Token::Name(name) => (name, None),
            _ => return Err(self.unexpected("a dtype")),
        };
        self.advance(1);
        let known = known.or_else(|| match in_cast {
            true => DType::from_poplibs_name(name),
            false => LOOSE_TYPE_NAMES.iter().find(|(loose, _)| *loose == name).map(|&(_, dtype)| dtype),
        });
        let explained = |error: Error| match DType::from_numpy_code(name) {
            Some(dtype) => error.with_help(format!("NumPy's `{name}` is `{dtype}` here, or `'{name}'` in quotes")),
            None => error,
        };
        known.map_or_else(|| name.parse(), Ok).map_err(|error| explained(error).at(self.taken()))
    }

    #[inline(never)]
    fn finish_call(&mut self, call: &mut Call<'a>, span: Span) -> Result<Operand> {
        let (name, arity, found) = (call.name, call.function.parameters().0, call.operands.len());
        if found < arity {
            let plural = if arity == 1 { "" } else { "s" };
            return Err(error!(Syntax, "`{name}` takes {arity} operand{plural}, but has {found}").at(span));
        }
        let missing = |what| error!(Syntax, "`{name}` needs {what}").at(span);
        let has = |wanted| call.values.iter().any(|&(parameter, _)| parameter == wanted);
        let form = match call.function {
            Callee::Builtin(op) => Form::Builtin(op),
            Callee::Adapt(adaptation) => Form::Adapt(adaptation),
            Callee::Convert(dtype) => Form::Cast(dtype),
            Callee::Cast | Callee::Astype => Form::Cast(call.options.dtype.ok_or_else(|| missing("a dtype"))?),
            // Every power of ten past this one is infinite alike.
            Callee::Round => Form::Round(call.decimals.clamp(-400, 400) as i32),
            Callee::Clip if call.given.is_empty() => return Err(missing("a bound")),
            Callee::Clip => {
                let form = Form::Clip { lower: has("min"), upper: has("max") };
                call.values.sort_by_key(|&(parameter, _)| parameter == "max");
                form
            }
            Callee::Reduction(Reduction::Custom) if call.options.combiner.is_none() => {
                return Err(missing("a combiner, such as `lambda a, b: a + b`"));
            }
            Callee::Reduction(reduction) => {
                let keywords = call.values.iter().map(|&(parameter, _)| parameter).collect();
                Form::Reduction(Box::new(ReductionCall { reduction, keywords, ..call.options.clone() }))
            }
        };
        call.operands.extend(call.values.iter().map(|&(_, value)| value));
        self.push(form, &call.operands, span)
    }
}

fn too_many_arguments(call: &Call<'_>) -> Error {
    let name = call.name;
    let pairwise = match call.function {
        Callee::Reduction(Reduction::Max) if call.given.is_empty() => "maximum",
        Callee::Reduction(Reduction::Min) if call.given.is_empty() => "minimum",
        Callee::Reduction(_) => {
            return error!(Syntax, "`{name}` takes its further arguments by keyword");
        }
        _ => return error!(Syntax, "too many arguments for `{name}`"),
    };
    error!(Syntax, "`{name}` reduces one array, so a second argument is ambiguous")
        .with_help(format!("say `{pairwise}(a, b)` to compare two values, or `{name}(a, axis=…)` to reduce"))
}
