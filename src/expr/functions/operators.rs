//! The builtins that have an operator, and how tightly each binds.

use super::Builtin;

/// Python's operator precedence, loosest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Precedence {
    Or,
    And,
    Not,
    Comparison,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Sum,
    Product,
    Unary,
    Power,
    Atom,
}

const OPERATORS: &[(&str, Builtin, Precedence)] = &[
    ("or", Builtin::Or, Precedence::Or),
    ("and", Builtin::And, Precedence::And),
    ("not", Builtin::Not, Precedence::Not),
    ("==", Builtin::Equal, Precedence::Comparison),
    ("!=", Builtin::NotEqual, Precedence::Comparison),
    ("<", Builtin::Lt, Precedence::Comparison),
    ("<=", Builtin::Lte, Precedence::Comparison),
    (">", Builtin::Gt, Precedence::Comparison),
    (">=", Builtin::Gte, Precedence::Comparison),
    ("|", Builtin::BitwiseOr, Precedence::BitOr),
    ("^", Builtin::BitwiseXor, Precedence::BitXor),
    ("&", Builtin::BitwiseAnd, Precedence::BitAnd),
    ("<<", Builtin::Shl, Precedence::Shift),
    (">>", Builtin::RightShift, Precedence::Shift),
    ("+", Builtin::Add, Precedence::Sum),
    ("-", Builtin::Sub, Precedence::Sum),
    ("*", Builtin::Mul, Precedence::Product),
    ("/", Builtin::TrueDivide, Precedence::Product),
    ("//", Builtin::FloorDivide, Precedence::Product),
    ("%", Builtin::Mod, Precedence::Product),
    ("-", Builtin::Neg, Precedence::Unary),
    ("+", Builtin::Positive, Precedence::Unary),
    ("~", Builtin::BitwiseNot, Precedence::Unary),
    ("**", Builtin::Power, Precedence::Power),
];

impl Builtin {
    pub(in crate::expr) fn from_operator(symbol: &str, arity: usize) -> Option<(Self, Precedence)> {
        let found = OPERATORS.iter().find(|(text, op, _)| *text == symbol && op.row().arity == arity);
        found.map(|&(_, op, precedence)| (op, precedence))
    }

    pub fn operator(self) -> Option<(&'static str, Precedence)> {
        OPERATORS.iter().find(|(_, op, _)| *op == self).map(|&(symbol, _, precedence)| (symbol, precedence))
    }

    /// The operator if there is one, else the function's name.
    pub fn symbol(self) -> &'static str {
        self.operator().map_or(self.name(), |(symbol, _)| symbol)
    }
}
