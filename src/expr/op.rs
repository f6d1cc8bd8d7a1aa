//! The op table. The parser, the printer, the mangler, the reference docs and the conformance tests all read it.

/// How an op's operands are promoted, and what type comes out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Typing {
    /// The common type, whatever it is.
    Any,
    /// The common type; bools become `i8`.
    Number,
    /// The common type; bools are refused.
    NoBool,
    /// The smallest float type that holds each operand.
    Float,
    /// The common type if it is a float, else `f64`.
    Quotient,
    /// The common type, which must be an integer or bool.
    Bits,
    /// The common type, which must be an integer; bools become `i8`.
    Integer,
    /// As `Integer`, giving `u8`.
    Count,
    /// The common type, giving a bool.
    Predicate,
    /// As `Predicate`, but integers compare exactly whatever their types.
    Comparison,
    /// As `Float`, giving a bool.
    FloatPredicate,
    /// Each operand becomes a bool.
    Logic,
    /// The common type of the two choices; the condition becomes a bool.
    Choice,
}

/// One row of the table.
pub(crate) struct Row {
    pub arity: usize,
    /// Every function name that the parser takes. The printer uses the first.
    pub names: &'static [&'static str],
    /// The spelling in codelet names. An op without one is rewritten into others when it is typed.
    pub code: &'static str,
    pub typing: Typing,
    /// The bound on the error for f32 and f64, in ULPs. Zero for an op that is defined exactly.
    pub ulps: u8,
    /// Roughly how many vector instructions it takes.
    pub cost: u32,
    pub doc: &'static str,
}

macro_rules! ops {
    ($(#[doc = $doc:literal] $op:ident($arity:literal) [$($name:literal),*] $code:literal $typing:ident $ulps:literal $cost:literal,)*) => {
        /// An element-wise operation.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Op {
            $(#[doc = $doc] $op,)*
        }

        impl Op {
            pub const ALL: &[Op] = &[$(Op::$op),*];

            pub fn row(self) -> &'static Row {
                static ROWS: &[Row] = &[$(Row {
                    arity: $arity,
                    names: &[$($name),*],
                    code: $code,
                    typing: Typing::$typing,
                    ulps: $ulps,
                    cost: $cost,
                    doc: $doc.trim_ascii(),
                }),*];
                &ROWS[self as usize]
            }
        }
    };
}

// Variant(arity) [names] code typing ulps cost
ops! {
    /// Sum. Integers wrap; on bools it is *or*.
    Add(2) ["add", "Add"] "ADD" Any 0 1,
    /// Difference. Integers wrap.
    Sub(2) ["subtract", "Sub"] "SUBTRACT" NoBool 0 1,
    /// Product. Integers wrap; on bools it is *and*.
    Mul(2) ["multiply", "Mul"] "MULTIPLY" Any 0 1,
    /// Quotient, as a float.
    TrueDivide(2) ["divide", "true_divide"] "" Quotient 0 6,
    /// Quotient in the operands' type. Integers round toward zero, and a zero divisor gives 0.
    Divide(2) ["Divide"] "DIVIDE" Number 0 6,
    /// Quotient, rounded down. A zero integer divisor gives 0.
    FloorDivide(2) ["floor_divide"] "FLOOR_DIVIDE" Number 0 30,
    /// Remainder with the divisor's sign. A zero integer divisor gives 0.
    Mod(2) ["mod", "remainder"] "MODULO" Number 0 25,
    /// Remainder with the dividend's sign. A zero integer divisor gives 0.
    Rem(2) ["fmod", "Rem"] "REMAINDER" Number 0 20,
    /// `a*b + c`, rounded once.
    Fma(3) ["fma"] "FUSED_MULTIPLY_ADD" Float 0 1,
    /// Negation. Integers wrap.
    Neg(1) ["negative", "Neg"] "NEGATE" NoBool 0 1,
    /// The number itself.
    Positive(1) ["positive"] "" NoBool 0 0,
    /// Magnitude. The least integer stays as it is.
    Abs(1) ["abs", "absolute", "Abs"] "ABSOLUTE" Any 0 1,
    /// Magnitude, as a float.
    Fabs(1) ["fabs"] "" Float 0 1,
    /// -1, 0 or 1; NaN for NaN.
    Sign(1) ["sign"] "SIGN" NoBool 0 5,
    /// -1, 0 or 1; 0 for NaN.
    Signum(1) ["Signum"] "SIGNUM" NoBool 0 4,
    /// `x*x`.
    Square(1) ["square", "Square"] "SQUARE" Number 0 1,
    /// `1/x` in the operand's type. An integer 0 gives 0.
    Inv(1) ["reciprocal", "Inv"] "INVERSE" Number 0 6,
    /// Square root.
    Sqrt(1) ["sqrt", "Sqrt"] "SQRT" Float 0 10,
    /// `1/sqrt(x)`.
    Rsqrt(1) ["rsqrt", "Rsqrt"] "RSQRT" Float 2 16,
    /// Cube root.
    Cbrt(1) ["cbrt", "Cbrt"] "CBRT" Float 2 35,
    /// Power. Integers wrap, and a negative integer exponent truncates toward zero.
    Power(2) ["power", "pow"] "POWER" Number 2 70,
    /// `Power` with a run-time scalar exponent, for which 1, 2, -1 and 0.5 are exact ops.
    ScalarPower(2) [] "POWER" Number 2 70,
    /// As `power`, but a constant exponent of -0.5 means `rsqrt`.
    Pow(2) ["Pow"] "" Number 2 70,
    /// `sqrt(a*a + b*b)`, without overflow on the way.
    Hypot(2) ["hypot"] "HYPOT" Float 2 16,
    /// Rounds down.
    Floor(1) ["floor", "Floor"] "FLOOR" Any 0 1,
    /// Rounds up.
    Ceil(1) ["ceil", "Ceil"] "CEIL" Any 0 1,
    /// Rounds toward zero.
    Trunc(1) ["trunc", "Trunc"] "TRUNC" Any 0 1,
    /// Rounds to the nearest whole float, ties to even.
    NearbyInt(1) ["rint", "NearbyInt"] "NEARBY_INT" Float 0 1,
    /// Rounds to nearest, ties away from zero.
    Round(1) ["Round"] "ROUND" Any 0 4,
    /// `e` to the power of `x`.
    Exp(1) ["exp", "Exp"] "EXPONENT" Float 1 18,
    /// 2 to the power of `x`.
    Exp2(1) ["exp2", "Exp2"] "EXPONENT2" Float 1 16,
    /// `exp(x) - 1`, accurate near 0.
    Expm1(1) ["expm1", "Expm1"] "EXPONENT_MINUS_ONE" Float 2 24,
    /// Natural logarithm.
    Log(1) ["log", "Log"] "LOGARITHM" Float 1 24,
    /// Logarithm to base 2.
    Log2(1) ["log2"] "LOGARITHM2" Float 2 26,
    /// Logarithm to base 10.
    Log10(1) ["log10"] "LOGARITHM10" Float 2 26,
    /// `log(1 + x)`, accurate near 0.
    Log1p(1) ["log1p", "Log1p"] "LOGARITHM_ONE_PLUS" Float 2 32,
    /// `log(exp(a) + exp(b))`, without overflow on the way.
    Logaddexp(2) ["logaddexp"] "LOG_ADD_EXP" Float 4 55,
    /// Sine.
    Sin(1) ["sin", "Sin"] "SIN" Float 2 28,
    /// Cosine.
    Cos(1) ["cos", "Cos"] "COS" Float 2 28,
    /// Tangent.
    Tan(1) ["tan", "Tan"] "TAN" Float 2 38,
    /// Inverse sine.
    Asin(1) ["arcsin", "asin", "Asin"] "ASIN" Float 2 30,
    /// Inverse cosine.
    Acos(1) ["arccos", "acos"] "ACOS" Float 2 32,
    /// Inverse tangent.
    Atan(1) ["arctan", "atan"] "ATAN" Float 2 30,
    /// The angle of the point `(b, a)`.
    Atan2(2) ["arctan2", "atan2", "Atan2"] "ATAN2" Float 2 38,
    /// Hyperbolic sine.
    Sinh(1) ["sinh"] "SINH" Float 2 30,
    /// Hyperbolic cosine.
    Cosh(1) ["cosh"] "COSH" Float 2 28,
    /// Hyperbolic tangent.
    Tanh(1) ["tanh", "Tanh"] "TANH" Float 2 32,
    /// Inverse hyperbolic sine.
    Asinh(1) ["arcsinh", "asinh"] "ASINH" Float 2 55,
    /// Inverse hyperbolic cosine.
    Acosh(1) ["arccosh", "acosh"] "ACOSH" Float 2 58,
    /// Inverse hyperbolic tangent.
    Atanh(1) ["arctanh", "atanh"] "ATANH" Float 2 48,
    /// The error function.
    Erf(1) ["erf", "Erf"] "ERF" Float 2 42,
    /// `1 - erf(x)`, accurate for large `x`.
    Erfc(1) ["erfc"] "ERFC" Float 4 58,
    /// `1/(1 + exp(-x))`.
    Sigmoid(1) ["sigmoid", "Sigmoid"] "SIGMOID" Float 4 26,
    /// `x/2 * (1 + erf(x/sqrt(2)))`.
    Gelu(1) ["gelu", "GeluErf"] "GELU_ERF" Float 4 48,
    /// `x` if it is positive, else 0, also for NaN.
    Relu(1) ["relu", "Relu"] "RELU" Any 0 1,
    /// Degrees to radians.
    Deg2Rad(1) ["deg2rad", "radians"] "DEG_TO_RAD" Float 0 1,
    /// Radians to degrees.
    Rad2Deg(1) ["rad2deg", "degrees"] "RAD_TO_DEG" Float 0 1,
    /// `1/sqrt(a + b)`, rounded at each step.
    VarianceToInvStdDev(2) ["VarianceToInvStdDev"] "VARIANCE_TO_INV_STD_DEV" Float 0 17,
    /// `1/(a*a) - b`, rounded at each step.
    InvStdDevToVariance(2) ["InvStdDevToVariance"] "INV_STD_DEV_TO_VARIANCE" Float 0 8,
    /// The greater; NaN if either is.
    Maximum(2) ["maximum"] "MAXIMUM_OR_NAN" Any 0 3,
    /// The lesser; NaN if either is.
    Minimum(2) ["minimum"] "MINIMUM_OR_NAN" Any 0 3,
    /// The greater, ignoring a NaN.
    Max(2) ["fmax", "Max"] "MAXIMUM" Any 0 3,
    /// The lesser, ignoring a NaN.
    Min(2) ["fmin", "Min"] "MINIMUM" Any 0 3,
    /// `fmax(b, fmin(a, c))`: `a` held between `b` and `c`.
    Clamp(3) ["Clamp"] "CLAMP" Any 0 6,
    /// `b` where `a`, else `c`.
    Where(3) ["where"] "" Choice 0 1,
    /// `a` where `c`, else `b`.
    Select(3) ["Select"] "SELECT" Choice 0 1,
    /// The magnitude of `a` with the sign of `b`.
    Copysign(2) ["copysign"] "COPY_SIGN" Float 0 3,
    /// The next float after `a` in the direction of `b`.
    Nextafter(2) ["nextafter"] "NEXT_AFTER" Float 0 14,
    /// 0 for NaN, and the largest finite values for the infinities.
    NanToNum(1) ["nan_to_num"] "NAN_TO_NUM" Any 0 4,
    /// `a == b`.
    Equal(2) ["equal", "Equal"] "EQUAL" Comparison 0 1,
    /// `a != b`.
    NotEqual(2) ["not_equal", "NotEqual"] "NOT_EQUAL" Comparison 0 1,
    /// `a < b`.
    Lt(2) ["less", "Lt"] "LESS_THAN" Comparison 0 1,
    /// `a <= b`.
    Lte(2) ["less_equal", "Lte"] "LESS_THAN_EQUAL" Comparison 0 1,
    /// `a > b`.
    Gt(2) ["greater", "Gt"] "GREATER_THAN" Comparison 0 1,
    /// `a >= b`.
    Gte(2) ["greater_equal", "Gte"] "GREATER_THAN_EQUAL" Comparison 0 1,
    /// Whether the value is a NaN.
    IsNaN(1) ["isnan", "IsNaN"] "IS_NAN" Predicate 0 1,
    /// Whether the value is an infinity.
    IsInf(1) ["isinf", "IsInf"] "IS_INF" Predicate 0 2,
    /// Whether the value is neither an infinity nor a NaN.
    IsFinite(1) ["isfinite", "IsFinite"] "IS_FINITE" Predicate 0 2,
    /// Whether the sign bit is set.
    Signbit(1) ["signbit"] "SIGN_BIT" FloatPredicate 0 1,
    /// Whether both are non-zero.
    And(2) ["logical_and", "And"] "LOGICAL_AND" Logic 0 1,
    /// Whether either is non-zero.
    Or(2) ["logical_or", "Or"] "LOGICAL_OR" Logic 0 1,
    /// Whether exactly one is non-zero.
    Xor(2) ["logical_xor"] "LOGICAL_XOR" Logic 0 1,
    /// Whether the value is zero.
    Not(1) ["logical_not", "Not"] "LOGICAL_NOT" Logic 0 1,
    /// Bitwise *and*.
    BitwiseAnd(2) ["bitwise_and", "BitwiseAnd"] "BITWISE_AND" Bits 0 1,
    /// Bitwise *or*.
    BitwiseOr(2) ["bitwise_or", "BitwiseOr"] "BITWISE_OR" Bits 0 1,
    /// Bitwise exclusive *or*.
    BitwiseXor(2) ["bitwise_xor", "BitwiseXor"] "BITWISE_XOR" Bits 0 1,
    /// `~(a ^ b)`.
    BitwiseXnor(2) ["BitwiseXnor"] "BITWISE_XNOR" Bits 0 2,
    /// Flips every bit; on bools it is *not*.
    BitwiseNot(1) ["invert", "bitwise_not", "bitwise_invert", "BitwiseNot"] "BITWISE_NOT" Bits 0 1,
    /// Shifts left. A negative count, or one of the width or more, gives 0.
    Shl(2) ["left_shift", "bitwise_left_shift", "Shl"] "SHIFT_LEFT" Integer 0 2,
    /// `ShrSE` on signed types and `Shr` on unsigned ones.
    RightShift(2) ["right_shift", "bitwise_right_shift"] "" Integer 0 2,
    /// Shifts right, filling with zeros.
    Shr(2) ["Shr"] "SHIFT_RIGHT" Integer 0 2,
    /// Shifts right, filling with the top bit.
    ShrSE(2) ["ShrSE"] "SHIFT_RIGHT_SIGN_EXTEND" Integer 0 2,
    /// The count of leading zero bits.
    Clz(1) ["clz", "Clz"] "COUNT_LEADING_ZEROS" Integer 0 14,
    /// The count of one bits as stored.
    Popcount(1) ["Popcount"] "POPCOUNT" Integer 0 14,
    /// The count of one bits of `abs(x)`, as `u8`.
    BitwiseCount(1) ["bitwise_count"] "BITWISE_COUNT" Count 0 16,
    /// The value itself.
    Copy(1) ["copy", "real"] "" Any 0 0,
    /// The number itself, since it has no imaginary part.
    Conj(1) ["conj", "conjugate"] "" Number 0 0,
    /// Zeros of the operand's type and shape.
    ZerosLike(1) ["zeros_like", "imag"] "" Any 0 0,
    /// Ones of the operand's type and shape.
    OnesLike(1) ["ones_like"] "" Any 0 0,
}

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

const OPERATORS: &[(&str, Op, Precedence)] = &[
    ("or", Op::Or, Precedence::Or),
    ("and", Op::And, Precedence::And),
    ("not", Op::Not, Precedence::Not),
    ("==", Op::Equal, Precedence::Comparison),
    ("!=", Op::NotEqual, Precedence::Comparison),
    ("<", Op::Lt, Precedence::Comparison),
    ("<=", Op::Lte, Precedence::Comparison),
    (">", Op::Gt, Precedence::Comparison),
    (">=", Op::Gte, Precedence::Comparison),
    ("|", Op::BitwiseOr, Precedence::BitOr),
    ("^", Op::BitwiseXor, Precedence::BitXor),
    ("&", Op::BitwiseAnd, Precedence::BitAnd),
    ("<<", Op::Shl, Precedence::Shift),
    (">>", Op::RightShift, Precedence::Shift),
    ("+", Op::Add, Precedence::Sum),
    ("-", Op::Sub, Precedence::Sum),
    ("*", Op::Mul, Precedence::Product),
    ("/", Op::TrueDivide, Precedence::Product),
    ("//", Op::FloorDivide, Precedence::Product),
    ("%", Op::Mod, Precedence::Product),
    ("-", Op::Neg, Precedence::Unary),
    ("+", Op::Positive, Precedence::Unary),
    ("~", Op::BitwiseNot, Precedence::Unary),
    ("**", Op::Power, Precedence::Power),
];

impl Op {
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|op| op.row().names.contains(&name))
    }

    pub(super) fn from_operator(symbol: &str, arity: usize) -> Option<(Self, Precedence)> {
        let found = OPERATORS.iter().find(|(text, op, _)| *text == symbol && op.row().arity == arity);
        found.map(|&(_, op, precedence)| (op, precedence))
    }

    pub(super) fn operator(self) -> Option<(&'static str, Precedence)> {
        OPERATORS.iter().find(|(_, op, _)| *op == self).map(|&(symbol, _, precedence)| (symbol, precedence))
    }

    pub fn name(self) -> &'static str {
        self.row().names.first().unwrap_or(&"power")
    }

    /// The operator if there is one, else the function's name.
    pub fn symbol(self) -> &'static str {
        self.operator().map_or(self.name(), |(symbol, _)| symbol)
    }

    /// Which operand is a condition, and so takes no part in promotion.
    pub fn condition(self) -> Option<usize> {
        match self {
            Self::Where => Some(0),
            Self::Select => Some(2),
            _ => None,
        }
    }

    pub fn gives_bool(self) -> bool {
        matches!(self.row().typing, Typing::Predicate | Typing::Comparison | Typing::FloatPredicate | Typing::Logic)
    }
}
