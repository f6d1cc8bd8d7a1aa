//! [`Expr`]: a program as a value, parsed from text or built with Rust's operators.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::str::FromStr;
use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::{
    Builtin, DType, Definitions, Dialect, Form, Program, Reduction, ReductionCall, Routine, Term, TermId, Weak,
};
use crate::error::{Error, Result, error};
use crate::process::Once;

/// A program, before it meets the types of its inputs. Clones are cheap, and share their parts.
///
/// Parse one from text, or build one from [`_1`], [`_2`], …, numbers and operators. It displays as text that parses
/// back. In the builder, operators mean what they mean in Rust: on integers, `/` and `%` round toward zero.
///
/// ```
/// use mapfuse::{_1, _2, Expr};
///
/// let built = (_1 * _1 + _2 * _2).sqrt();
/// assert_eq!(built.to_string(), "sqrt(_1 * _1 + _2 * _2)");
/// let parsed: Expr = "where(x > 0, x, 0.01*x)".parse()?;
/// assert_eq!(parsed.names(), ["x"]);
/// # Ok::<(), mapfuse::Error>(())
/// ```
#[derive(Clone)]
pub struct Expr(Repr);

#[derive(Clone)]
enum Repr {
    Placeholder(usize),
    Hashed(Hashed),
    Built(Arc<Built>),
}

/// A step of the builder. Without a form, it lists outputs.
struct Built {
    form: Option<Form>,
    operands: Vec<Expr>,
    hashed: Once<Hashed>,
}

/// A program with its hash, so that finding it in a cache costs little.
#[derive(Clone)]
pub(crate) struct Hashed {
    pub program: Arc<Program>,
    hash: u64,
}

impl From<Program> for Hashed {
    fn from(program: Program) -> Self {
        Self { hash: FxBuildHasher.hash_one(&program), program: Arc::new(program) }
    }
}

impl PartialEq for Hashed {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash && (Arc::ptr_eq(&self.program, &other.program) || self.program == other.program)
    }
}

impl Eq for Hashed {}

impl Hash for Hashed {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

impl Drop for Built {
    /// Unlinks operands in a loop, since a long chain would overflow the stack.
    fn drop(&mut self) {
        while let Some(operand) = self.operands.pop() {
            if let Repr::Built(built) = operand.0
                && let Some(mut built) = Arc::into_inner(built)
            {
                self.operands.append(&mut built.operands);
            }
        }
    }
}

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
    /// The input at `index`, counted from 0: `Expr::input(0)` is [`_1`].
    pub const fn input(index: usize) -> Self {
        Self(Repr::Placeholder(index))
    }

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

    /// Applies any function of the language but a reduction, by name. The operands are its first parameters.
    ///
    /// # Errors
    ///
    /// Fails if there is no such function, or it takes another number of operands.
    pub fn call(function: &str, operands: impl IntoIterator<Item = Self>) -> Result<Self> {
        let operands: Vec<_> = operands.into_iter().collect();
        let Some(op) = Builtin::from_name(function) else {
            let routine = Routine::from_name(function)
                .ok_or_else(|| error!(Name, "unknown element-wise function `{function}`"))?;
            return Ok(Self::apply(Form::Routine(Box::new(routine.by_position(operands.len())?)), operands));
        };
        if operands.len() != op.row().arity {
            return Err(error!(Syntax, "`{function}` takes {} operands, but has {}", op.row().arity, operands.len()));
        }
        Ok(Self::apply(Form::Builtin(op), operands))
    }

    /// A program with the outputs of `self`, then those of `next`.
    ///
    /// Where a program with several outputs is used as an operand, it stands for its last output.
    #[must_use]
    pub fn and_output(self, next: impl Into<Self>) -> Self {
        Self(Repr::Built(Arc::new(Built { form: None, operands: vec![self, next.into()], hashed: Once::new() })))
    }

    /// The names that the program reads, in order of first appearance.
    pub fn names(&self) -> Vec<String> {
        self.hashed().program.names().into_iter().map(|(name, _)| name.into()).collect()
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
        Self::apply(Form::Reduction(Box::new(ReductionCall::new(Reduction::Sum))), vec![self])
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
        let takes_these = |&reduction: &Reduction| {
            reduction != Reduction::Custom && (!keepdims || reduction.parameters().contains(&"keepdims"))
        };
        let reduction = Reduction::from_name(name).filter(takes_these);
        let reduction = reduction.ok_or_else(|| error!(Name, "no reduction `{name}` takes these arguments"))?;
        let call = ReductionCall { axes: axes.map(Into::into), keepdims, ..ReductionCall::new(reduction) };
        Ok(Self::apply(Form::Reduction(Box::new(call)), vec![self]))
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

    fn apply(form: Form, operands: Vec<Self>) -> Self {
        Self(Repr::Built(Arc::new(Built { form: Some(form), operands, hashed: Once::new() })))
    }

    pub(crate) fn from_program(program: Program) -> Self {
        Self(Repr::Hashed(program.into()))
    }

    pub(crate) fn hashed(&self) -> Hashed {
        match &self.0 {
            Repr::Hashed(hashed) => hashed.clone(),
            Repr::Built(built) => built.hashed.get_or_init(|| self.flatten().into()).clone(),
            Repr::Placeholder(_) => self.flatten().into(),
        }
    }

    /// Where a shared part lives, which tells it from an equal one.
    fn address(&self) -> Option<usize> {
        match &self.0 {
            Repr::Placeholder(_) => None,
            Repr::Hashed(hashed) => Some(Arc::as_ptr(&hashed.program).addr()),
            Repr::Built(built) => Some(Arc::as_ptr(built).addr()),
        }
    }

    fn flatten(&self) -> Program {
        let mut flattener = Flattener::default();
        let mut lists = vec![self];
        // A list that holds itself twice over, again and again, ends at the limit instead of filling memory.
        while let Some(expr) = lists.pop().filter(|_| flattener.program.outputs.len() <= crate::limits::OPERATIONS.most)
        {
            match &expr.0 {
                Repr::Built(built) if built.form.is_none() => lists.extend(built.operands.iter().rev()),
                _ => {
                    let outputs = flattener.add(expr);
                    flattener.program.outputs.extend(outputs);
                }
            }
        }
        flattener.program
    }
}

#[derive(Default)]
struct Flattener {
    program: Program,
    done: FxHashMap<usize, SmallVec<[TermId; 1]>>,
}

impl Flattener {
    /// Adds what isn't there yet of `root`, and returns its outputs.
    fn add(&mut self, root: &Expr) -> SmallVec<[TermId; 1]> {
        let mut values: Vec<SmallVec<[TermId; 1]>> = Vec::new();
        let mut stack = vec![(root, false)];
        while let Some((expr, operands_done)) = stack.pop() {
            if let Some(known) = expr.address().and_then(|address| self.done.get(&address)) {
                values.push(known.clone());
                continue;
            }
            let outputs = match &expr.0 {
                Repr::Placeholder(index) => [self.program.push(Form::Placeholder(*index), &[], None)].into(),
                Repr::Hashed(hashed) => self.splice(&hashed.program),
                Repr::Built(built) if !operands_done => {
                    stack.push((expr, true));
                    stack.extend(built.operands.iter().rev().map(|operand| (operand, false)));
                    continue;
                }
                Repr::Built(built) => {
                    let first = values.len() - built.operands.len();
                    let ids: Vec<_> = values.drain(first..).map(|outputs| outputs[outputs.len() - 1]).collect();
                    [built.form.clone().map_or_else(|| ids[ids.len() - 1], |form| self.program.push(form, &ids, None))]
                        .into()
                }
            };
            self.done.extend(expr.address().map(|address| (address, SmallVec::clone(&outputs))));
            values.push(outputs);
        }
        values.pop().unwrap_or_default()
    }

    /// Appends a parsed program. Its spans go, since they would point into one text of several.
    fn splice(&mut self, other: &Program) -> SmallVec<[TermId; 1]> {
        let mut moved = PrimaryMap::<TermId, TermId>::new();
        for term in other.terms.values() {
            let operands: SmallVec<[_; 3]> = term.operands.iter().map(|&id| moved[id]).collect();
            moved.push(self.program.push(term.form.clone(), &operands, None));
        }
        other.outputs.iter().map(|&id| moved[id]).collect()
    }
}

impl FromStr for Expr {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Program::parse(text).map(Self::from_program)
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.hashed().program.fmt(f)
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Expr({self})")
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
