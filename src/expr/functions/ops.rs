//! The rows of the table for the functions that are one element-wise operation on paired operands.

use super::{Garbage, NullRule};
use crate::expr::DType;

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

/// What the table says of every builtin.
pub(crate) struct OpRow {
    pub arity: usize,
    /// Every function name that the parser takes. The printer uses the first.
    pub names: &'static [&'static str],
    pub typing: Typing,
    pub nulls: NullRule,
    pub doc: &'static str,
}

/// What a builtin does once its operands are promoted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Meaning {
    Op(Op),
    /// An op that takes the first operand last.
    ConditionFirst(Op),
    BySign {
        signed: Op,
        unsigned: Op,
    },
    /// Its operand, unchanged.
    Operand,
    /// The typer spells it out in other ops, by the operand's kind.
    Composed,
    /// The typer spells it out as a formula, on real numbers only.
    Special(Special),
    /// This number, in the operand's dtype and shape.
    Filled(i128),
}

/// One of SciPy's special functions. Each is documented as the [`Builtin`] of its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Special {
    Gamma,
    GammaLn,
    Digamma,
    BetaLn,
    Ndtr,
    LogNdtr,
    Ndtri,
    ErfInv,
    ErfcInv,
    Erfcx,
    Expit,
    LogExpit,
    Logit,
    ExpRel,
    XLogY,
    XLog1pY,
    I0,
    I0e,
    I1,
    I1e,
    J0,
    J1,
}

impl Special {
    /// The bound on the error of each, for f32 and f64.
    pub const ULPS: u8 = 8;
}

/// Gives `$value`. Naming a row's code makes a repetition in [`ops`] skip the rows that have none.
macro_rules! if_op {
    ($code:literal, $value:expr) => {
        $value
    };
}

/// A row with a `code` is both a [`Builtin`] and an [`Op`]. Any other row is a builtin alone, and says what it `means`.
/// Each ends with its rule for nulls.
macro_rules! ops {
    ($(
        #[doc = $doc:literal] $builtin:ident($arity:literal) [$($name:literal),*] $typing:ident
        $(code $code:literal ulps $ulps:literal cost $cost:literal)? $(means $meaning:expr)?, $nulls:expr;
    )*) => {
        /// An element-wise function or operator, as a program spells it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Builtin {
            $(#[doc = $doc] $builtin,)*
        }

        /// An element-wise operation that kernels compute. Each is documented as the [`Builtin`] of its name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Op {
            $($(#[doc = $code] $builtin,)?)*
        }

        impl Builtin {
            pub const ALL: &[Self] = &[$(Self::$builtin),*];

            pub fn row(self) -> &'static OpRow {
                use Garbage::*;
                use NullRule::*;
                static ROWS: &[OpRow] = &[$(OpRow {
                    arity: $arity,
                    names: &[$($name),*],
                    typing: Typing::$typing,
                    nulls: $nulls,
                    doc: $doc.trim_ascii(),
                }),*];
                &ROWS[self as usize]
            }

            pub fn meaning(self) -> Meaning {
                match self {
                    $(Self::$builtin => $(if_op!($code, Meaning::Op(Op::$builtin)))? $($meaning)?,)*
                }
            }
        }

        impl Op {
            pub const ALL: &[Self] = &[$($(if_op!($code, Self::$builtin),)?)*];

            /// The builtin of the same name, whose row gives the arity and the typing.
            pub fn builtin(self) -> Builtin {
                match self { $($(Self::$builtin => if_op!($code, Builtin::$builtin),)?)* }
            }

            /// The spelling in codelet names.
            pub fn code(self) -> &'static str {
                match self { $($(Self::$builtin => $code,)?)* }
            }

            /// The bound on the error for f32 and f64, in ULPs. It is 0 for an op that is defined exactly.
            pub fn ulps(self) -> u8 {
                match self { $($(Self::$builtin => $ulps,)?)* }
            }

            /// Roughly how many vector instructions it takes. Stages are cut by this measure, and threads started.
            /// `cargo bench --bench ratios -- costs` measures it.
            pub fn cost(self) -> usize {
                match self { $($(Self::$builtin => $cost,)?)* }
            }
        }
    };
}

ops! {
    /// Sum. Integers wrap; on bools it is *or*.
    Add(2) ["add", "Add"] Any code "ADD" ulps 0 cost 1, Strict;
    /// Difference. Integers wrap.
    Sub(2) ["subtract", "Sub"] NoBool code "SUBTRACT" ulps 0 cost 1, Strict;
    /// Product. Integers wrap; on bools it is *and*.
    Mul(2) ["multiply", "Mul"] Any code "MULTIPLY" ulps 0 cost 1, Strict;
    /// Quotient, as a float.
    TrueDivide(2) ["divide", "true_divide"] Quotient means Meaning::Op(Op::Divide), Masked(1, Integers);
    /// Quotient in the operands' type. Integers round toward zero, and a zero divisor gives 0.
    Divide(2) ["Divide"] Number code "DIVIDE" ulps 0 cost 6, Masked(1, Integers);
    /// Quotient, rounded down. A zero integer divisor gives 0.
    FloorDivide(2) ["floor_divide"] Number code "FLOOR_DIVIDE" ulps 0 cost 38, Masked(1, Any);
    /// Remainder with the divisor's sign. A zero integer divisor gives 0.
    Mod(2) ["mod", "remainder"] Number code "MODULO" ulps 0 cost 25, Masked(1, Any);
    /// Remainder with the dividend's sign. A zero integer divisor gives 0.
    Rem(2) ["fmod", "Rem"] Number code "REMAINDER" ulps 0 cost 20, Masked(1, Any);
    /// `a*b + c`, rounded once.
    Fma(3) ["fma"] Float code "FUSED_MULTIPLY_ADD" ulps 0 cost 1, Strict;
    /// Negation. Integers wrap.
    Neg(1) ["negative", "Neg"] NoBool code "NEGATE" ulps 0 cost 1, Strict;
    /// The number itself.
    Positive(1) ["positive"] NoBool means Meaning::Operand, Strict;
    /// Magnitude. The least integer stays as it is.
    Abs(1) ["abs", "absolute", "Abs"] Any code "ABSOLUTE" ulps 0 cost 1, Masked(1, Complex);
    /// Magnitude, as a float.
    Fabs(1) ["fabs"] Float means Meaning::Op(Op::Abs), Strict;
    /// -1, 0 or 1; NaN for NaN.
    Sign(1) ["sign"] NoBool code "SIGN" ulps 0 cost 3, Masked(1, Complex);
    /// -1, 0 or 1; 0 for NaN.
    Signum(1) ["Signum"] NoBool code "SIGNUM" ulps 0 cost 3, Strict;
    /// `x*x`.
    Square(1) ["square", "Square"] Number code "SQUARE" ulps 0 cost 1, Strict;
    /// `1/x` in the operand's type. An integer 0 gives 0.
    Inv(1) ["reciprocal", "Inv"] Number code "INVERSE" ulps 0 cost 6, Strict;
    /// Square root.
    Sqrt(1) ["sqrt", "Sqrt"] Float code "SQRT" ulps 0 cost 10, Masked(1, Complex);
    /// `1/sqrt(x)`.
    Rsqrt(1) ["rsqrt", "Rsqrt"] Float code "RSQRT" ulps 2 cost 19, Masked(1, Any);
    /// Cube root.
    Cbrt(1) ["cbrt", "Cbrt"] Float code "CBRT" ulps 2 cost 25, Masked(1, Any);
    /// Power. Integers wrap, and a negative integer exponent is an error.
    Power(2) ["power", "pow"] Number code "POWER" ulps 2 cost 70, Masked(1, UnlessSquared);
    /// `Power` with a run-time scalar exponent, for which 1, 2, -1 and 0.5 are exact ops.
    ScalarPower(2) [] Number code "POWER" ulps 2 cost 70, Masked(1, Any);
    /// As `power`, but a negative integer exponent truncates toward zero, and a constant -0.5 means `rsqrt`.
    Pow(2) ["Pow"] Number means Meaning::Op(Op::Power), Masked(1, UnlessSquared);
    /// `sqrt(a*a + b*b)`, without overflow on the way.
    Hypot(2) ["hypot"] Float code "HYPOT" ulps 2 cost 12, Masked(1, Any);
    /// Rounds down.
    Floor(1) ["floor", "Floor"] Any code "FLOOR" ulps 0 cost 1, Strict;
    /// Rounds up.
    Ceil(1) ["ceil", "Ceil"] Any code "CEIL" ulps 0 cost 1, Strict;
    /// Rounds toward zero.
    Trunc(1) ["trunc", "Trunc"] Any code "TRUNC" ulps 0 cost 1, Strict;
    /// Rounds to the nearest whole float, ties to even.
    NearbyInt(1) ["rint", "NearbyInt"] Float code "NEARBY_INT" ulps 0 cost 1, Strict;
    /// Rounds to nearest, ties away from zero.
    Round(1) ["Round"] Any code "ROUND" ulps 0 cost 2, Strict;
    /// `e` to the power of `x`.
    Exp(1) ["exp", "Exp"] Float code "EXPONENT" ulps 1 cost 18, Masked(1, Any);
    /// 2 to the power of `x`.
    Exp2(1) ["exp2", "Exp2"] Float code "EXPONENT2" ulps 1 cost 16, Masked(1, Any);
    /// `exp(x) - 1`, accurate near 0.
    Expm1(1) ["expm1", "Expm1"] Float code "EXPONENT_MINUS_ONE" ulps 2 cost 24, Masked(1, Any);
    /// Natural logarithm.
    Log(1) ["log", "Log"] Float code "LOGARITHM" ulps 1 cost 24, Masked(1, Any);
    /// Logarithm to base 2.
    Log2(1) ["log2"] Float code "LOGARITHM2" ulps 2 cost 26, Masked(1, Any);
    /// Logarithm to base 10.
    Log10(1) ["log10"] Float code "LOGARITHM10" ulps 2 cost 26, Masked(1, Any);
    /// `log(1 + x)`, accurate near 0.
    Log1p(1) ["log1p", "Log1p"] Float code "LOGARITHM_ONE_PLUS" ulps 2 cost 32, Masked(1, Any);
    /// `log(exp(a) + exp(b))`, without overflow on the way.
    Logaddexp(2) ["logaddexp"] Float code "LOG_ADD_EXP" ulps 4 cost 55, Masked(1, Any);
    /// Sine.
    Sin(1) ["sin", "Sin"] Float code "SIN" ulps 2 cost 28, Masked(1, Any);
    /// Cosine.
    Cos(1) ["cos", "Cos"] Float code "COS" ulps 2 cost 28, Masked(1, Any);
    /// Tangent.
    Tan(1) ["tan", "Tan"] Float code "TAN" ulps 2 cost 45, Masked(1, Any);
    /// Inverse sine.
    Asin(1) ["arcsin", "asin", "Asin"] Float code "ASIN" ulps 2 cost 21, Masked(0, Any);
    /// Inverse cosine.
    Acos(1) ["arccos", "acos"] Float code "ACOS" ulps 2 cost 23, Masked(0, Any);
    /// Inverse tangent.
    Atan(1) ["arctan", "atan"] Float code "ATAN" ulps 2 cost 30, Masked(1, Any);
    /// The angle of the point `(b, a)`.
    Atan2(2) ["arctan2", "atan2", "Atan2"] Float code "ATAN2" ulps 2 cost 31, Masked(1, Any);
    /// Hyperbolic sine.
    Sinh(1) ["sinh"] Float code "SINH" ulps 2 cost 30, Masked(1, Any);
    /// Hyperbolic cosine.
    Cosh(1) ["cosh"] Float code "COSH" ulps 2 cost 28, Masked(1, Any);
    /// Hyperbolic tangent.
    Tanh(1) ["tanh", "Tanh"] Float code "TANH" ulps 2 cost 32, Masked(1, Any);
    /// Inverse hyperbolic sine.
    Asinh(1) ["arcsinh", "asinh"] Float code "ASINH" ulps 2 cost 49, Masked(1, Any);
    /// Inverse hyperbolic cosine.
    Acosh(1) ["arccosh", "acosh"] Float code "ACOSH" ulps 2 cost 45, Masked(2, Any);
    /// Inverse hyperbolic tangent.
    Atanh(1) ["arctanh", "atanh"] Float code "ATANH" ulps 2 cost 29, Masked(0, Any);
    /// The error function.
    Erf(1) ["erf", "Erf"] Float code "ERF" ulps 2 cost 42, Masked(1, Any);
    /// `1 - erf(x)`, accurate for large `x`.
    Erfc(1) ["erfc"] Float code "ERFC" ulps 4 cost 77, Masked(1, Any);
    /// `1/(1 + exp(-x))`.
    Sigmoid(1) ["sigmoid", "Sigmoid"] Float code "SIGMOID" ulps 4 cost 26, Masked(1, Any);
    /// `x/2 * (1 + erf(x/sqrt(2)))`.
    Gelu(1) ["gelu", "GeluErf"] Float code "GELU_ERF" ulps 4 cost 57, Masked(1, Any);
    /// The gamma function. It is exact for every factorial that the dtype holds.
    Gamma(1) ["gamma"] Quotient means Meaning::Special(Special::Gamma), Masked(1, Any);
    /// `log(abs(gamma(x)))`.
    GammaLn(1) ["gammaln"] Quotient means Meaning::Special(Special::GammaLn), Masked(1, Any);
    /// The derivative of `gammaln`.
    Digamma(1) ["digamma", "psi"] Quotient means Meaning::Special(Special::Digamma), Masked(1, Any);
    /// `gammaln(a) + gammaln(b) - gammaln(a + b)`, accurate for large arguments.
    BetaLn(2) ["betaln"] Quotient means Meaning::Special(Special::BetaLn), Masked(1, Any);
    /// The share of the standard normal distribution that lies below `x`.
    Ndtr(1) ["ndtr"] Quotient means Meaning::Special(Special::Ndtr), Masked(1, Any);
    /// `log(ndtr(x))`, accurate in both tails.
    LogNdtr(1) ["log_ndtr"] Quotient means Meaning::Special(Special::LogNdtr), Masked(1, Any);
    /// The inverse of `ndtr`.
    Ndtri(1) ["ndtri"] Quotient means Meaning::Special(Special::Ndtri), Masked(1, Any);
    /// The inverse of `erf`.
    ErfInv(1) ["erfinv"] Quotient means Meaning::Special(Special::ErfInv), Masked(0, Any);
    /// The inverse of `erfc`.
    ErfcInv(1) ["erfcinv"] Quotient means Meaning::Special(Special::ErfcInv), Masked(1, Any);
    /// `exp(x*x) * erfc(x)`, without overflow on the way.
    Erfcx(1) ["erfcx"] Quotient means Meaning::Special(Special::Erfcx), Masked(1, Any);
    /// `sigmoid`, but integers give `f64`.
    Expit(1) ["expit"] Quotient means Meaning::Special(Special::Expit), Masked(1, Any);
    /// `log(expit(x))`, accurate in both tails.
    LogExpit(1) ["log_expit"] Quotient means Meaning::Special(Special::LogExpit), Masked(1, Any);
    /// `log(x / (1 - x))`, the inverse of `expit`.
    Logit(1) ["logit"] Quotient means Meaning::Special(Special::Logit), Masked(1, Any);
    /// `expm1(x) / x`, and 1 at zero.
    ExpRel(1) ["exprel"] Quotient means Meaning::Special(Special::ExpRel), Masked(1, Any);
    /// `a * log(b)`, and 0 where `a` is, unless `b` is NaN.
    XLogY(2) ["xlogy"] Quotient means Meaning::Special(Special::XLogY), Masked(1, Any);
    /// `a * log1p(b)`, and 0 where `a` is, unless `b` is NaN.
    XLog1pY(2) ["xlog1py"] Quotient means Meaning::Special(Special::XLog1pY), Masked(1, Any);
    /// The modified Bessel function of the first kind, of order 0.
    I0(1) ["i0"] Quotient means Meaning::Special(Special::I0), Masked(1, Any);
    /// `exp(-abs(x)) * i0(x)`, without overflow on the way.
    I0e(1) ["i0e"] Quotient means Meaning::Special(Special::I0e), Masked(1, Any);
    /// The modified Bessel function of the first kind, of order 1.
    I1(1) ["i1"] Quotient means Meaning::Special(Special::I1), Masked(1, Any);
    /// `exp(-abs(x)) * i1(x)`, without overflow on the way.
    I1e(1) ["i1e"] Quotient means Meaning::Special(Special::I1e), Masked(1, Any);
    /// The Bessel function of the first kind, of order 0.
    J0(1) ["j0"] Quotient means Meaning::Special(Special::J0), Masked(1, Any);
    /// The Bessel function of the first kind, of order 1.
    J1(1) ["j1"] Quotient means Meaning::Special(Special::J1), Masked(1, Any);
    /// `x` if it is positive, else 0, also for NaN.
    Relu(1) ["relu", "Relu"] Any code "RELU" ulps 0 cost 1, Strict;
    /// Degrees to radians.
    Deg2Rad(1) ["deg2rad", "radians"] Float code "DEG_TO_RAD" ulps 0 cost 1, Strict;
    /// Radians to degrees.
    Rad2Deg(1) ["rad2deg", "degrees"] Float code "RAD_TO_DEG" ulps 0 cost 1, Strict;
    /// `1/sqrt(a + b)`, rounded at each step.
    VarianceToInvStdDev(2) ["VarianceToInvStdDev"] Float code "VARIANCE_TO_INV_STD_DEV" ulps 0 cost 17, Strict;
    /// `1/(a*a) - b`, rounded at each step.
    InvStdDevToVariance(2) ["InvStdDevToVariance"] Float code "INV_STD_DEV_TO_VARIANCE" ulps 0 cost 8, Strict;
    /// The greater; NaN if either is.
    Maximum(2) ["maximum"] Any code "MAXIMUM_OR_NAN" ulps 0 cost 3, Strict;
    /// The lesser; NaN if either is.
    Minimum(2) ["minimum"] Any code "MINIMUM_OR_NAN" ulps 0 cost 3, Strict;
    /// The greater, ignoring a NaN.
    FMax(2) ["fmax", "Max"] Any code "MAXIMUM" ulps 0 cost 3, Strict;
    /// The lesser, ignoring a NaN.
    FMin(2) ["fmin", "Min"] Any code "MINIMUM" ulps 0 cost 3, Strict;
    /// `fmax(b, fmin(a, c))`: `a` held between `b` and `c`.
    Clamp(3) ["Clamp"] Any code "CLAMP" ulps 0 cost 6, Strict;
    /// `b` where `a`, else `c`.
    Where(3) ["where"] Choice means Meaning::ConditionFirst(Op::Select), Choice { condition: 0, yes: 1, no: 2 };
    /// `a` where `c`, else `b`.
    Select(3) ["Select"] Choice code "SELECT" ulps 0 cost 1, Choice { condition: 2, yes: 0, no: 1 };
    /// The magnitude of `a` with the sign of `b`.
    Copysign(2) ["copysign"] Float code "COPY_SIGN" ulps 0 cost 3, Strict;
    /// The next float after `a` in the direction of `b`.
    Nextafter(2) ["nextafter"] Float code "NEXT_AFTER" ulps 0 cost 14, Strict;
    /// `a` times 2 to the power of `trunc(b)`, rounded once.
    Scale(2) ["scalbn"] Float code "SCALE" ulps 0 cost 19, Strict;
    /// `nan_to_num` without its options.
    NanToNum(1) [] Any code "NAN_TO_NUM" ulps 0 cost 4, Strict;
    /// `a == b`.
    Equal(2) ["equal", "Equal"] Comparison code "EQUAL" ulps 0 cost 1, Strict;
    /// `a != b`.
    NotEqual(2) ["not_equal", "NotEqual"] Comparison code "NOT_EQUAL" ulps 0 cost 1, Strict;
    /// `a < b`.
    Lt(2) ["less", "Lt"] Comparison code "LESS_THAN" ulps 0 cost 1, Strict;
    /// `a <= b`.
    Lte(2) ["less_equal", "Lte"] Comparison code "LESS_THAN_EQUAL" ulps 0 cost 1, Strict;
    /// `a > b`.
    Gt(2) ["greater", "Gt"] Comparison code "GREATER_THAN" ulps 0 cost 1, Strict;
    /// `a >= b`.
    Gte(2) ["greater_equal", "Gte"] Comparison code "GREATER_THAN_EQUAL" ulps 0 cost 1, Strict;
    /// Whether the value is a NaN.
    IsNaN(1) ["isnan", "IsNaN"] Predicate code "IS_NAN" ulps 0 cost 1, Strict;
    /// Whether the value is an infinity.
    IsInf(1) ["isinf", "IsInf"] Predicate code "IS_INF" ulps 0 cost 2, Strict;
    /// Whether the value is neither an infinity nor a NaN.
    IsFinite(1) ["isfinite", "IsFinite"] Predicate code "IS_FINITE" ulps 0 cost 2, Strict;
    /// Whether the sign bit is set.
    Signbit(1) ["signbit"] FloatPredicate code "SIGN_BIT" ulps 0 cost 1, Strict;
    /// Whether both are non-zero.
    And(2) ["logical_and", "And"] Logic code "LOGICAL_AND" ulps 0 cost 1, And;
    /// Whether either is non-zero.
    Or(2) ["logical_or", "Or"] Logic code "LOGICAL_OR" ulps 0 cost 1, Or;
    /// Whether exactly one is non-zero.
    Xor(2) ["logical_xor"] Logic code "LOGICAL_XOR" ulps 0 cost 1, Strict;
    /// Whether the value is zero.
    Not(1) ["logical_not", "Not"] Logic code "LOGICAL_NOT" ulps 0 cost 1, Strict;
    /// Whether the value is non-zero. As the condition of a `where`, it keeps the first choice out of the quickest loop.
    Unlikely(1) ["unlikely"] Logic code "UNLIKELY" ulps 0 cost 1, Strict;
    /// Bitwise *and*.
    BitwiseAnd(2) ["bitwise_and", "BitwiseAnd"] Bits code "BITWISE_AND" ulps 0 cost 1, And;
    /// Bitwise *or*.
    BitwiseOr(2) ["bitwise_or", "BitwiseOr"] Bits code "BITWISE_OR" ulps 0 cost 1, Or;
    /// Bitwise exclusive *or*.
    BitwiseXor(2) ["bitwise_xor", "BitwiseXor"] Bits code "BITWISE_XOR" ulps 0 cost 1, Strict;
    /// `~(a ^ b)`.
    BitwiseXnor(2) ["BitwiseXnor"] Bits code "BITWISE_XNOR" ulps 0 cost 2, Strict;
    /// Flips every bit; on bools it is *not*.
    BitwiseNot(1) ["invert", "bitwise_not", "bitwise_invert", "BitwiseNot"] Bits
        code "BITWISE_NOT" ulps 0 cost 1, Strict;
    /// Shifts left. A negative count, or one of the width or more, gives 0.
    Shl(2) ["left_shift", "bitwise_left_shift", "Shl"] Integer code "SHIFT_LEFT" ulps 0 cost 2, Strict;
    /// `ShrSE` on signed types and `Shr` on unsigned ones.
    RightShift(2) ["right_shift", "bitwise_right_shift"] Integer
        means Meaning::BySign { signed: Op::ShrSE, unsigned: Op::Shr }, Strict;
    /// Shifts right, filling with zeros.
    Shr(2) ["Shr"] Integer code "SHIFT_RIGHT" ulps 0 cost 2, Strict;
    /// Shifts right, filling with the top bit.
    ShrSE(2) ["ShrSE"] Integer code "SHIFT_RIGHT_SIGN_EXTEND" ulps 0 cost 2, Strict;
    /// The count of leading zero bits.
    Clz(1) ["clz", "Clz"] Integer code "COUNT_LEADING_ZEROS" ulps 0 cost 14, Strict;
    /// The count of one bits as stored.
    Popcount(1) ["Popcount"] Integer code "POPCOUNT" ulps 0 cost 14, Strict;
    /// The count of one bits of `abs(x)`, as `u8`.
    BitwiseCount(1) ["bitwise_count"] Count code "BITWISE_COUNT" ulps 0 cost 16, Strict;
    /// The value itself.
    Copy(1) ["copy"] Any means Meaning::Operand, Strict;
    /// The real part.
    Real(1) ["real"] Any code "REAL" ulps 0 cost 1, Strict;
    /// The imaginary part.
    Imag(1) ["imag"] Any code "IMAG" ulps 0 cost 1, Strict;
    /// The complex number whose parts are `a` and `b`.
    Complex(2) ["complex"] Float code "COMPLEX" ulps 0 cost 1, Strict;
    /// `arctan2(imag(x), real(x))`.
    Angle(1) ["angle"] Float means Meaning::Composed, Masked(1, Any);
    /// Whether a date or a duration is NaT.
    IsNaT(1) ["isnat"] Predicate means Meaning::Composed, Strict;
    /// The number with its imaginary part negated.
    Conj(1) ["conj", "conjugate"] Number means Meaning::Operand, Strict;
    /// Zeros of the operand's type and shape.
    ZerosLike(1) ["zeros_like"] Any means Meaning::Filled(0), Strict;
    /// Ones of the operand's type and shape.
    OnesLike(1) ["ones_like"] Any means Meaning::Filled(1), Strict;
}

/// The ops that the typer gives nothing but floats, real or complex, as a pattern.
macro_rules! float_ops {
    () => {
        Op::Fma
            | Op::Sqrt
            | Op::Rsqrt
            | Op::Cbrt
            | Op::ScalarPower
            | Op::Hypot
            | Op::NearbyInt
            | Op::Exp
            | Op::Exp2
            | Op::Expm1
            | Op::Log
            | Op::Log2
            | Op::Log10
            | Op::Log1p
            | Op::Logaddexp
            | Op::Sin
            | Op::Cos
            | Op::Tan
            | Op::Asin
            | Op::Acos
            | Op::Atan
            | Op::Atan2
            | Op::Sinh
            | Op::Cosh
            | Op::Tanh
            | Op::Asinh
            | Op::Acosh
            | Op::Atanh
            | Op::Erf
            | Op::Erfc
            | Op::Sigmoid
            | Op::Gelu
            | Op::Deg2Rad
            | Op::Rad2Deg
            | Op::VarianceToInvStdDev
            | Op::InvStdDevToVariance
            | Op::Copysign
            | Op::Nextafter
            | Op::Scale
            | Op::Signbit
            | Op::Real
            | Op::Imag
            | Op::Complex
    };
}

/// The ops that it gives integers and floats, but no bools.
macro_rules! number_ops {
    () => {
        Op::Sub
            | Op::Divide
            | Op::FloorDivide
            | Op::Mod
            | Op::Rem
            | Op::Neg
            | Op::Sign
            | Op::Signum
            | Op::Square
            | Op::Inv
            | Op::Power
    };
}

/// The ops that it gives nothing but integers.
macro_rules! integer_ops {
    () => {
        Op::Shl | Op::Shr | Op::ShrSE | Op::Clz | Op::Popcount | Op::BitwiseCount
    };
}

/// The ops that it gives integers and bools.
macro_rules! bitwise_ops {
    () => {
        Op::BitwiseAnd | Op::BitwiseOr | Op::BitwiseXor | Op::BitwiseXnor | Op::BitwiseNot
    };
}

/// The ops that it gives nothing but bools.
macro_rules! logical_ops {
    () => {
        Op::And | Op::Or | Op::Xor | Op::Not | Op::Unlikely
    };
}

pub(crate) use {bitwise_ops, float_ops, integer_ops, logical_ops, number_ops};

impl Builtin {
    pub fn name(self) -> &'static str {
        // The two without a name of their own are special cases of other functions.
        self.row().names.first().unwrap_or(if self == Self::NanToNum { &"nan_to_num" } else { &"power" })
    }

    /// How many operands are promoted together. In `Select` a condition follows them.
    pub fn promoted(self) -> usize {
        self.row().arity - usize::from(self.row().typing == Typing::Choice)
    }

    pub fn gives_bool(self) -> bool {
        matches!(self.row().typing, Typing::Predicate | Typing::Comparison | Typing::FloatPredicate | Typing::Logic)
    }
}

impl Op {
    /// The dtype that the op gives when it computes in `dtype`.
    pub fn result(self, dtype: DType) -> DType {
        match self.builtin() {
            builtin if builtin.gives_bool() => DType::Bool,
            builtin if builtin.row().typing == Typing::Count => DType::U8,
            Builtin::Real | Builtin::Imag => dtype.part(),
            Builtin::Complex => dtype.to_complex(),
            _ => dtype,
        }
    }
}
