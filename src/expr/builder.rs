//! Builds an [`Expr`] with Rust's operators and methods.

use cranelift_entity::PrimaryMap;

use super::functions::Binder;
use super::{
    Argument, Builtin, Call, Callee, DType, Definitions, Dialect, Expr, Form, Program, Reduction, Role, Routine, Term,
    TermId, Weak, placeholder_named,
};
use crate::error::{Result, counted, error};

macro_rules! placeholders {
    ($($name:ident $number:literal),*) => {$(
        #[doc = concat!("Input number ", $number, ". [`Expr::input`] makes any other.")]
        pub const $name: Expr = Expr::input($number - 1);
    )*};
}
placeholders!(_1 1, _2 2, _3 3, _4 4, _5 5, _6 6, _7 7, _8 8);

macro_rules! methods {
    ($($method:ident($($other:ident),*) $op:ident;)*) => {$(
        #[doc = concat!("The language's `", stringify!($method), "`.")]
        #[must_use]
        pub fn $method(self $(, $other: impl Into<Self>)*) -> Self {
            Self::apply(Form::Builtin(Builtin::$op), vec![self $(, $other.into())*])
        }
    )*};
}

impl Expr {
    /// Parses a text that may call the functions of a `library`. They are inlined, so the program no longer needs it.
    ///
    /// # Errors
    ///
    /// Fails if the text isn't a program.
    pub fn parse_with(text: &str, library: &Definitions) -> Result<Self> {
        Program::parse_as(text, Dialect::Own, library.clone()).map(Self::from_program)
    }

    /// The input called `name`.
    ///
    /// # Errors
    ///
    /// Fails if `name` couldn't be written in a program's text without backticks. Parse such a name instead.
    pub fn named(name: &str) -> Result<Self> {
        match Program::parse(name).as_ref().map(|program| program.terms.values().as_slice()) {
            Ok([term]) if term.form == Form::Name(name.into()) => Ok(Self::apply(term.form.clone(), Vec::new())),
            _ => Err(error!(Name, "`{}` isn't a valid name", name.escape_debug())),
        }
    }

    /// Applies any function of the language but a reduction, by name. The operands are its first parameters. Those of
    /// `select` are its conditions, its choices and its default, and those of `concatenate` and `stack` their arrays.
    /// [`of`](Self::of) makes any other call.
    ///
    /// # Errors
    ///
    /// Fails if there is no such function, or it takes another number of operands.
    pub fn call(function: &str, operands: impl IntoIterator<Item = Self>) -> Result<Self> {
        let mut binder = Binder::new(function, Dialect::Own)?;
        if let Callee::Reduction(_) = binder.callee() {
            return Err(error!(Name, "`{function}` is a reduction").with_help("use `Expr::reduction`"));
        }
        let mut operands = operands.into_iter().collect::<Vec<_>>().into_iter();
        let in_a_list = operands.len() / if let Callee::Joining(_) = binder.callee() { 1 } else { 2 };
        if binder.callee() == Callee::Routine(Routine::Select) && operands.len().is_multiple_of(2) {
            return Err(error!(Syntax, "`{function}` can't take {}", counted(operands.len(), "operand")));
        }
        while let Some(operand) = operands.next() {
            let parameter = binder.start(None)?;
            let refusal = || error!(Syntax, "`{}` of `{function}` must be a literal", parameter.name);
            match parameter.role {
                Role::Paired | Role::Rest | Role::Table | Role::Tables | Role::Single | Role::Tuple => {
                    binder.give_value(operand)
                }
                Role::Ends => [operand.clone(), operand].into_iter().for_each(|end| binder.give_value(end)),
                Role::Axes => binder.give_literal(Argument::Axes(vec![operand.as_integer().ok_or_else(refusal)?])),
                Role::List => {
                    binder.give_value(operand);
                    operands.by_ref().take(in_a_list.saturating_sub(1)).for_each(|item| binder.give_value(item));
                }
                Role::Integer => binder.give_literal(Argument::Integer(operand.as_integer().ok_or_else(refusal)?)),
                Role::Flag | Role::DType | Role::Word(_) | Role::Combiner | Role::Step => {
                    return Err(refusal().with_help("write the call as text, for `Expr::of`"));
                }
            }
        }
        Self::of_call(binder)
    }

    fn of_call(binder: Binder<'_, Self>) -> Result<Self> {
        let (form, operands) = binder.finish()?;
        match form.spelled_out()? {
            Some(program) => Self::of_program(&program, &operands),
            None => Ok(Self::apply(form, operands)),
        }
    }

    /// A text in which `_1`, `_2`, … stand for the operands. Names in it are inputs.
    ///
    /// ```
    /// use mapfuse::{_1, Expr};
    ///
    /// let smoothed = Expr::of("scan(_1, lambda mean, v: (mean + v) / 2)", [_1.abs()])?;
    /// assert_eq!(mapfuse::map(&smoothed, [&[-4.0, 2.0, 1.0]])?.as_slice::<f64>()?, [4.0, 3.0, 2.0]);
    /// # Ok::<(), mapfuse::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if the text isn't a program, or has a placeholder for which there is no operand.
    pub fn of(text: &str, operands: impl IntoIterator<Item = Self>) -> Result<Self> {
        Self::of_program(&Program::parse(text)?, &Vec::from_iter(operands))
    }

    fn of_program(program: &Program, operands: &[Self]) -> Result<Self> {
        let mut built = PrimaryMap::<TermId, Self>::new();
        for term in program.terms.values() {
            built.push(match term.form {
                Form::Placeholder(index) => operands.get(index).cloned().ok_or_else(|| {
                    error!(Name, "this placeholder has no operand: there are {}", operands.len()).at(term.span)
                })?,
                _ => Self::like(term, term.operands.iter().map(|&operand| built[operand].clone()).collect()),
            });
        }
        Ok(Self::built(None, program.outputs.iter().map(|&output| built[output].clone()).collect()))
    }

    fn as_integer(&self) -> Option<i64> {
        let program = self.hashed().program;
        let [Term { form: Form::Literal(Weak::Int(value)), .. }] = program.terms.values().as_slice() else {
            return None;
        };
        i64::try_from(*value).ok()
    }

    /// A program with the outputs of `self`, then those of `next`.
    ///
    /// Where a program with several outputs is used as an operand, it stands for its last output.
    #[must_use]
    pub fn and_output(self, next: impl Into<Self>) -> Self {
        Self::built(None, vec![self, next.into()])
    }

    /// The names of the program's [`variables`](Self::variables), without the placeholders.
    pub fn names(&self) -> Vec<String> {
        self.variables()
            .into_iter()
            .map(|variable| variable.name)
            .filter(|name| placeholder_named(name).is_none())
            .collect()
    }

    /// Converts to `dtype`.
    #[must_use]
    pub fn cast(self, dtype: DType) -> Self {
        Self::apply(Form::Cast(dtype), vec![self])
    }

    /// `yes` where `self` is non-zero, else `no`: the language's `where`.
    #[must_use]
    pub fn select(self, yes: impl Into<Self>, no: impl Into<Self>) -> Self {
        Self::apply(Form::Builtin(Builtin::Where), vec![self, yes.into(), no.into()])
    }

    /// The sum over all axes. [`reduction`](Self::reduction) makes any other.
    #[must_use]
    pub fn sum(self) -> Self {
        Self::apply(Call::of_reduction(Reduction::Sum).into(), vec![self])
    }

    /// Applies a reduction of the language by name, over some axes, or with `None` over all. A negative axis counts from
    /// the end. With `keepdims` the folded axes stay, with length 1.
    ///
    /// ```
    /// let centred = mapfuse::_1 - mapfuse::_1.reduction("mean", Some(&[-1]), true)?;
    /// assert_eq!(centred.to_string(), "_1 - mean(_1, axis=-1, keepdims=True)");
    /// # Ok::<(), mapfuse::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if there is no such reduction. `reduce`, and keywords such as `where`, are written as text.
    pub fn reduction(self, name: &str, axes: Option<&[i64]>, keepdims: bool) -> Result<Self> {
        let refusal = || error!(Name, "no reduction `{name}` takes these arguments");
        let binder = Binder::new(name, Dialect::Own).ok();
        let mut binder = binder
            .filter(|binder| matches!(binder.callee(), Callee::Reduction(_) | Callee::Shorthand(_)))
            .ok_or_else(refusal)?;
        binder.start(None)?;
        binder.give_value(self);
        let axes = axes.map(|axes| ("axis", Argument::Axes(axes.into())));
        for (keyword, literal) in axes.into_iter().chain(keepdims.then_some(("keepdims", Argument::Flag(true)))) {
            binder.start(Some(keyword)).map_err(|_| refusal())?;
            binder.give_literal(literal);
        }
        Self::of_call(binder).map_err(|_| refusal())
    }

    /// The language's `self[subscript]`, where the subscript is text such as `"1:-1, ::2"`. Names in it are inputs.
    ///
    /// # Errors
    ///
    /// Fails if the text isn't what may stand between square brackets.
    pub fn subscript(self, subscript: &str) -> Result<Self> {
        let whole = Program::parse(&format!("0[{subscript}\n]")).map_err(|error| error.moved_back(2, subscript))?;
        let Term { form, operands, .. } = &whole.terms[whole.outputs[0]];
        if !matches!(form, Form::Subscript(_)) || operands[0].as_u32() != 0 || whole.outputs.len() > 1 {
            return Err(error!(Syntax, "`{}` isn't one subscript", subscript.escape_debug()));
        }
        let bounds = operands[1..].iter().map(|&bound| Self::from_program(whole.pruned(&[bound])));
        Ok(Self::apply(form.clone(), [self].into_iter().chain(bounds).collect()))
    }

    /// The value with its axes in reverse order: the language's `.T`.
    #[must_use]
    pub fn transposed(self) -> Self {
        Self::apply(Form::Transpose, vec![self])
    }

    methods! {
        abs() Abs; sqrt() Sqrt; square() Square; exp() Exp; log() Log; sin() Sin; cos() Cos; tanh() Tanh;
        floor() Floor; ceil() Ceil; isnan() IsNaN; isinf() IsInf;
        power(exponent) Power; minimum(other) Minimum; maximum(other) Maximum; fma(factor, addend) Fma;
        equal(other) Equal; not_equal(other) NotEqual; less(other) Lt; less_equal(other) Lte;
        greater(other) Gt; greater_equal(other) Gte;
    }
}

impl From<&Self> for Expr {
    fn from(expr: &Self) -> Self {
        expr.clone()
    }
}

macro_rules! numbers {
    ($($variant:ident: $($rust:ty),*;)*) => {$($(
        impl From<$rust> for Expr {
            fn from(value: $rust) -> Self {
                Self::apply(Form::Literal(Weak::$variant(value.into())), Vec::new())
            }
        }
    )*)*};
}
numbers!(Bool: bool; Int: i8, i16, i32, i64, u8, u16, u32, u64; Float: f32, f64;);

macro_rules! binary_operators {
    ($($trait:ident $method:ident $op:ident),*) => {$(
        impl<T: Into<Expr>> std::ops::$trait<T> for Expr {
            type Output = Expr;
            fn $method(self, right: T) -> Expr {
                Expr::apply(Form::Builtin(Builtin::$op), vec![self, right.into()])
            }
        }
        binary_operators!(@left $trait $method: &Expr, i32, f64);
    )*};
    (@left $trait:ident $method:ident: &Expr, $($number:ty),*) => {
        impl<T: Into<Expr>> std::ops::$trait<T> for &Expr {
            type Output = Expr;
            fn $method(self, right: T) -> Expr {
                self.clone().$method(right)
            }
        }
        $(impl std::ops::$trait<Expr> for $number {
            type Output = Expr;
            fn $method(self, right: Expr) -> Expr {
                Expr::from(self).$method(right)
            }
        })*
    };
}
binary_operators!(Add add Add, Sub sub Sub, Mul mul Mul, Div div Divide, Rem rem Rem, BitAnd bitand BitwiseAnd,
    BitOr bitor BitwiseOr, BitXor bitxor BitwiseXor, Shl shl Shl, Shr shr RightShift);

impl std::ops::Neg for Expr {
    type Output = Self;
    fn neg(self) -> Self {
        Self::apply(Form::Builtin(Builtin::Neg), vec![self])
    }
}

impl std::ops::Not for Expr {
    type Output = Self;
    fn not(self) -> Self {
        Self::apply(Form::Builtin(Builtin::BitwiseNot), vec![self])
    }
}
