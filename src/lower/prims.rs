//! The lane ops: a few primitives, each one instruction or a short fixed sequence on x86 and on NEON.
//!
//! A value stands for one lane per element of a block, however many registers that takes. Values are bits: a step
//! reads its arguments as its own lane type, and a mask is all ones or all zeros in each lane.

use super::SlotId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Lane {
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
    /// Two `F64`s, which are only loaded, split, joined and stored. Two `F32`s are an `I64`.
    Pair,
}

impl Lane {
    pub fn int(size: usize) -> Self {
        match size {
            1 => Self::I8,
            2 => Self::I16,
            4 => Self::I32,
            8 => Self::I64,
            _ => unreachable!("no lane has {size} bytes"),
        }
    }

    pub fn size(self) -> usize {
        match self {
            Self::I8 => 1,
            Self::I16 => 2,
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 => 8,
            Self::Pair => 16,
        }
    }

    pub fn bits(self) -> u32 {
        8 * self.size() as u32
    }

    pub fn ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }
}

/// The primitives that only some machines have. Each gives the same bits as the portable steps that it replaces.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Features {
    /// [`Resize::Half`].
    pub half_floats: bool,
    /// [`Prim::ShiftEach`], and [`Prim::Permute`] on 32 bits. Without AVX-512, that on bytes too.
    pub shift_each: bool,
    /// Whether [`Prim::MulHalves`] is so much quicker than a 64-bit [`Prim::Mul`] that three of them should replace it.
    pub quick_halves: bool,
    /// Whether [`Resize::Integer`] narrows NaN, and whatever doesn't fit, to the least integer.
    pub marks_misfits: bool,
    /// Every conversion between integers and floats of one size, and the signed shift of 64 bits.
    pub all_conversions: bool,
    /// All other primitives that are [optional](Prim::is_optional).
    pub avx512: bool,
}

/// A comparison. On integers there are only `Equal` and a signed `Less`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Test {
    Equal,
    Less,
    LessEqual,
    NotEqual,
    NotLess,
    NotLessEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Rounding {
    Down,
    Up,
    TowardZero,
    Nearest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Shift {
    Left,
    Right,
    RightSigned,
}

/// How a lane becomes a wider or a narrower one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Resize {
    /// Between signed integers. A narrowed value must fit, except from 64 bits, which wraps.
    Signed,
    /// Between unsigned integers, with the same rule for narrowing.
    Unsigned,
    /// Between `F32` and `F64`.
    Float,
    /// Between `I32` and `F64`. A narrowed value is truncated, and must fit.
    Integer,
    /// Between the bits of an f16 and `F32`. Only with [`Features::half_floats`].
    Half,
}

/// A function that the last tier calls for one `F64` lane at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Helper {
    Sin,
    Cos,
    Tan,
    Fmod,
}

impl Helper {
    pub const ALL: [Self; 4] = [Self::Sin, Self::Cos, Self::Tan, Self::Fmod];

    pub fn apply(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Sin => libm::sin(a),
            Self::Cos => libm::cos(a),
            Self::Tan => libm::tan(a),
            Self::Fmod => libm::fmod(a, b),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Prim {
    Const(u64),
    /// The elements of the operand in this slot.
    Load(SlotId),
    /// What lies so many bytes into the head of the table in this slot.
    Field(SlotId, u8),
    /// This register's worth of a small table. It alone among a row's values differs from lane to lane. For bytes it
    /// is sixteen of them, repeated.
    TableRegister(SlotId, u8),
    /// So many bytes from `scale` times each position in a table, extended with zeros. Widened loops fill the lane.
    Gather {
        slot: SlotId,
        scale: u8,
        bytes: u8,
    },
    /// The lane of the register `b` that the low bits of `a` name. For bytes those are four bits, and a negative `a` gives zero.
    Permute,
    /// Permutes the lanes of two registers, which come after the positions. Only AVX-512 has it, for 32 bits.
    PermuteTwo,
    /// The running value of this accumulator.
    Running(usize),
    /// Its value at the end of the fold.
    Total(usize),
    /// This field of this inner loop's state, as a round begins.
    State(usize, usize),
    /// A field of an inner loop's state, after the last round.
    LastState(usize, usize),
    /// The upper half of the lanes, moved down.
    UpperHalf,
    Add,
    Sub,
    Mul,
    Div,
    Sqrt,
    /// `a*b + c`, rounded once, with the product or the addend negated.
    Fma {
        minus_product: bool,
        minus_addend: bool,
    },
    /// `if a < b { a } else { b }`, for floats and signed integers.
    Min,
    /// `if a > b { a } else { b }`, likewise.
    Max,
    MinUnsigned,
    MaxUnsigned,
    /// The unsigned minimum of each 32 bits, in lanes of 64.
    MinHalves,
    Round(Rounding),
    Compare(Test),
    /// The upper half of the unsigned product, for 16 and 32 bits.
    MulHigh,
    /// The 64-bit product of the lanes' low halves.
    MulHalves,
    And,
    Or,
    Xor,
    /// `a & !b`.
    AndNot,
    /// `b` where the mask `a`, else `c`.
    Select,
    /// A shift by less than the width. There is no signed one for 8 bits.
    ShiftBy(Shift, u32),
    /// A shift of 16 bits or more by each lane's count, which may pass the width.
    ShiftEach(Shift),
    /// From the signed integer of the same size.
    ToFloat,
    UnsignedToFloat,
    /// To the signed integer of the same size, truncated. The value must fit.
    ToInt,
    ToUnsigned,
    LeadingZeros,
    /// `a * 2^b` for a whole `b`, rounded once.
    Scale,
    /// Any function of three bits.
    Bitwise(TruthTable),
    /// To twice the size, or to any wider integer straight from a load.
    Widen(Resize),
    /// To half the size.
    Narrow(Resize),
    /// The first or the second half of each lane: a part of a complex number.
    Part(usize),
    /// Lanes of twice the size, whose halves are the two arguments.
    Join,
    Call(Helper),
}

impl Prim {
    /// Whether only some machines have it as one instruction. [`Features`] says which.
    pub fn is_optional(self, lane: Lane) -> bool {
        match self {
            Self::ShiftEach(_)
            | Self::UnsignedToFloat
            | Self::ToUnsigned
            | Self::LeadingZeros
            | Self::Scale
            | Self::Permute
            | Self::PermuteTwo
            | Self::Bitwise(_) => true,
            Self::Mul
            | Self::Min
            | Self::Max
            | Self::MinUnsigned
            | Self::MaxUnsigned
            | Self::ShiftBy(Shift::RightSigned, _)
            | Self::ToInt => lane == Lane::I64,
            Self::ToFloat => lane == Lane::F64,
            _ => false,
        }
    }
}

/// A function of three bits `a`, `b` and `c`, whose result is bit `4*a + 2*b + c` of the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TruthTable(pub u8);

impl TruthTable {
    /// The tables of `a`, `b` and `c` themselves. Any bitwise formula on these gives its own table.
    pub const ARGUMENTS: [u8; 3] = [0xF0, 0xCC, 0xAA];

    /// The same function, for arguments that are passed in this order.
    pub fn reordered(self, order: [usize; 3]) -> Self {
        let old_row = |row: usize| (0..3).map(|place| (row >> (2 - place) & 1) << (2 - order[place])).sum::<usize>();
        Self((0..8).map(|row| (self.0 >> old_row(row) & 1) << row).sum())
    }
}
