//! The table of routines: NumPy's functions that take options, lists or tables. The typer spells each out.

use crate::error::{Result, error};

macro_rules! routines {
    ($(#[doc = $doc:literal] $routine:ident $name:literal [$($required:literal),*] [$($optional:literal),*],)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Routine {
            $(#[doc = $doc] $routine,)*
        }

        impl Routine {
            pub const ALL: &[Routine] = &[$(Routine::$routine),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$routine => $name,)* }
            }

            /// Those after `*` must be given by keyword, as in Python.
            pub fn parameters(self) -> &'static [&'static str] {
                match self { $(Self::$routine => &[$($required,)* $($optional),*],)* }
            }

            /// How many of the first parameters must be given.
            pub fn required(self) -> usize {
                match self { $(Self::$routine => [$($required),*].len(),)* }
            }

            pub fn doc(self) -> &'static str {
                match self { $(Self::$routine => $doc.trim_ascii(),)* }
            }
        }
    };
}

routines! {
    /// `abs(a - b) <= atol + rtol*abs(b)`, or `a == b`. The defaults are 1e-5 and 1e-8.
    IsClose "isclose" ["a", "b"] ["rtol", "atol", "equal_nan"],
    /// The choice for the first condition that holds, or else `default`, which is 0 unless it is given.
    Select "select" ["condlist", "choicelist"] ["default"],
    /// 0 below zero, 1 above it, and `b` at it.
    Heaviside "heaviside" ["a", "b"] [],
    /// `sin(pi*x) / (pi*x)`, and 1 at zero.
    Sinc "sinc" ["x"] [],
    /// `a` times 2 to the power of the integer `b`, rounded once.
    Ldexp "ldexp" ["a", "b"] [],
    /// Whether the value is the positive infinity.
    IsPosInf "isposinf" ["x"] [],
    /// Whether the value is the negative infinity.
    IsNegInf "isneginf" ["x"] [],
    /// As the builtin of this name, with other values in their place.
    NanToNum "nan_to_num" ["x"] ["*", "nan", "posinf", "neginf"],
    /// The differences of neighbours along the last axis, `n` times over. Bools give whether they differ.
    Diff "diff" ["x"] ["n", "axis"],
    /// `table[index]`. An index out of range is an error, unless `mode` is `'clip'` or `'wrap'`.
    Take "take" ["table", "index"] ["*", "mode"],
    /// Whether the value equals any of `values`.
    IsIn "isin" ["x", "values"] ["assume_unique", "invert"],
    /// How many elements of a sorted `table` are less than the value, or with `side='right'` aren't greater.
    SearchSorted "searchsorted" ["table", "x"] ["side"],
    /// Which of the `bins` the value lies in. They must rise or fall throughout.
    Digitize "digitize" ["x", "bins"] ["right"],
    /// The value at `x` of the straight lines through the points `(xp, fp)`. `xp` must not fall.
    Interp "interp" ["x", "xp", "fp"] ["left", "right"],
    /// Whether the value is missing. NaN isn't.
    IsNull "isnull" ["x"] [],
    /// The first value that isn't missing, of two or more.
    Coalesce "coalesce" ["a", "b"] [],
}

impl Routine {
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|routine| routine.name() == name)
    }

    pub fn is_element_wise(self) -> bool {
        !matches!(self, Self::Diff | Self::Take | Self::IsIn | Self::SearchSorted | Self::Digitize | Self::Interp)
    }

    /// The parameter that takes a word in quotes, if there is one, and the words. The first is the default.
    pub fn words(self) -> Option<(&'static str, &'static [&'static str])> {
        match self {
            Self::Take => Some(("mode", &["raise", "wrap", "clip"])),
            Self::SearchSorted => Some(("side", &["left", "right"])),
            _ => None,
        }
    }

    /// The call that gives its first `count` parameters. For `select` those are conditions, choices and a default.
    pub fn by_position(self, count: usize) -> Result<RoutineCall> {
        let given = match self {
            Self::Select => (count >= 3 && count % 2 == 1).then_some(self.parameters()),
            Self::Coalesce => (count >= 2).then_some(self.parameters()),
            _ => self.parameters().get(..count).filter(|_| count >= self.required()),
        };
        let word = self.words().map(|(parameter, _)| parameter);
        let given = given.filter(|given| given.iter().all(|&parameter| parameter != "*" && Some(parameter) != word));
        let refusal = || error!(Syntax, "`{}` can't take {count} operands", self.name());
        Ok(RoutineCall { routine: self, given: given.ok_or_else(refusal)?.into(), word: None })
    }
}

/// A call of a routine. The term's operands are the values of `given`. Those of `select` are its conditions, its
/// choices and its default, and `coalesce` has any number.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RoutineCall {
    pub routine: Routine,
    /// In the order of the parameters.
    pub given: Vec<&'static str>,
    /// One of the routine's [`words`](Routine::words), if it was given.
    pub word: Option<&'static str>,
}

impl RoutineCall {
    /// The call that gives the required parameters, and perhaps a word.
    pub fn new(routine: Routine, word: Option<&'static str>) -> Self {
        Self { routine, given: routine.parameters()[..routine.required()].into(), word }
    }

    /// Picks the value of a parameter out of the term's operands.
    pub fn value<T: Copy>(&self, parameter: &str, operands: &[T]) -> Option<T> {
        self.given.iter().position(|&given| given == parameter).map(|index| operands[index])
    }
}
