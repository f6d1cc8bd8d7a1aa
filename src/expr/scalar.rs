//! Single values that have a dtype.

use half::{bf16, f16};

use super::calendar::{Instant, NAT};
use super::{DType, Element, Kind, TimeUnit};

/// One value of any dtype. Two scalars are equal when their dtypes and bits are.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Scalar {
    dtype: DType,
    /// The bytes as they are stored, and zero beyond them. A bool is 0 or 1.
    words: [u64; 2],
}

impl Scalar {
    /// The value of `dtype` that is stored as the low bits of `bits`. A complex number's real part is the lower half.
    pub fn from_bits(dtype: DType, bits: u128) -> Self {
        match dtype {
            DType::C128 => Self { dtype, words: [bits as u64, (bits >> 64) as u64] },
            _ => Self::from_word(dtype, bits as u64),
        }
    }

    /// [`from_bits`](Self::from_bits), for the values that a register holds.
    pub(crate) fn from_word(dtype: DType, bits: u64) -> Self {
        let bits = bits & (u64::MAX >> 64_u32.saturating_sub(dtype.bits()));
        Self { dtype, words: [if dtype == DType::Bool { u64::from(bits != 0) } else { bits }, 0] }
    }

    /// `value` cast to `dtype`: rounded once for a float; truncated and saturated for an integer, with 0 for NaN;
    /// truncated to ticks for a date or a duration, with NaT for what doesn't fit.
    pub fn from_f64(dtype: DType, value: f64) -> Self {
        match dtype {
            DType::Bool => (value != 0.0).into(),
            DType::F64 => value.into(),
            DType::F32 => (value as f32).into(),
            DType::F16 => f16::from_f32(round_to_odd(value)).into(),
            DType::BF16 => bf16::from_f32(round_to_odd(value)).into(),
            DType::C64 | DType::C128 => Self::from_parts(dtype, value, 0.0),
            _ if dtype.is_time() => {
                Self::from_int(dtype, if value.abs() < -(NAT as f64) { value as i128 } else { NAT.into() })
            }
            _ => {
                let (least, greatest) = dtype.int_range();
                Self::from_int(dtype, (value as i128).clamp(least, greatest))
            }
        }
    }

    /// The complex number `re + im*j` cast to `dtype`.
    pub fn from_parts(dtype: DType, re: f64, im: f64) -> Self {
        let single = |part: f64| u64::from((part as f32).to_bits());
        match dtype {
            DType::C64 => Self { dtype, words: [single(im) << 32 | single(re), 0] },
            DType::C128 => Self { dtype, words: [re.to_bits(), im.to_bits()] },
            DType::Bool => (re != 0.0 || im != 0.0).into(),
            _ => Self::from_f64(dtype, re),
        }
    }

    /// The value's dtype.
    pub fn dtype(self) -> DType {
        self.dtype
    }

    /// The stored bits, extended with zeros. A complex number's real part is the lower half of them.
    pub fn to_bits(self) -> u128 {
        u128::from(self.words[1]) << 64 | u128::from(self.words[0])
    }

    /// The low 64 of those bits, which are all there are of any dtype but `c128`.
    pub(crate) fn word(self) -> u64 {
        self.words[0]
    }

    /// The real and the imaginary part. Any value but a complex one is its own real part, and zero is the other.
    pub fn parts(self) -> [Self; 2] {
        let words = if self.dtype == DType::C64 { [self.words[0], self.words[0] >> 32] } else { self.words };
        words.map(|bits| Self::from_word(self.dtype.part(), bits))
    }

    /// The value as an `f64`, which is exact except for 64-bit integers. It is the real part of a complex number, and
    /// the ticks of a date or a duration.
    pub fn to_f64(self) -> f64 {
        let bits = self.word();
        match self.dtype.part() {
            DType::F16 => f16::from_bits(bits as u16).to_f64(),
            DType::BF16 => bf16::from_bits(bits as u16).to_f64(),
            DType::F32 => f32::from_bits(bits as u32).into(),
            DType::F64 => f64::from_bits(bits),
            _ => self.to_int() as f64,
        }
    }

    /// `value` cast to `dtype`: wrapped for an integer, rounded once for a float.
    pub(crate) fn from_int(dtype: DType, value: i128) -> Self {
        match dtype {
            DType::Bool => (value != 0).into(),
            DType::F64 => (value as f64).into(),
            DType::F16 | DType::BF16 | DType::F32 => {
                // Bits that an f64 can't hold only need to be remembered as "not zero".
                let magnitude = value.unsigned_abs();
                let dropped = (128 - magnitude.leading_zeros()).saturating_sub(53);
                let sticky = u128::from(magnitude & ((1 << dropped) - 1) != 0);
                let exact = ((magnitude >> dropped | sticky) << dropped) as f64;
                Self::from_f64(dtype, if value < 0 { -exact } else { exact })
            }
            DType::C64 | DType::C128 => Self::from_int(dtype.part(), value).cast(dtype),
            _ => Self::from_word(dtype, value as u64),
        }
    }

    /// The value of an integer or bool, or the ticks of a date or a duration.
    pub(crate) fn to_int(self) -> i128 {
        let bits = self.word();
        let spare = 64 - self.dtype.bits();
        if self.dtype.is_signed() { ((bits << spare) as i64 >> spare).into() } else { bits.into() }
    }

    /// A date or a duration that doesn't fit the new unit becomes NaT.
    pub(crate) fn cast(self, to: DType) -> Self {
        match (self.dtype.kind(), to.time_unit()) {
            _ if self.dtype == to => self,
            (Kind::Float, _) => Self::from_f64(to, self.to_f64()),
            (Kind::Complex, _) => Self::from_parts(to, self.to_f64(), self.parts()[1].to_f64()),
            (Kind::Date | Kind::Duration, Some(unit)) => Self::from_int(to, self.ticks_in(unit).unwrap_or(NAT).into()),
            _ => Self::from_int(to, self.to_int()),
        }
    }

    /// The tick of `unit` that a date or a duration falls in, if 64 bits hold that. NaT stays.
    pub(crate) fn ticks_in(self, unit: TimeUnit) -> Option<i64> {
        let ticks = self.word() as i64;
        let own = self.dtype.time_unit()?;
        if ticks == NAT || own == TimeUnit::Generic || unit == TimeUnit::Generic {
            return Some(ticks);
        }
        if self.dtype.kind() == Kind::Date {
            return Instant::from_ticks(ticks, own).ticks(unit);
        }
        let [times, over] = own.ratio_to(unit);
        i128::from(ticks).checked_mul(times)?.div_euclid(over).try_into().ok()
    }

    /// The bytes where a kernel can read them.
    pub(crate) fn stored(&self) -> &[u64; 2] {
        &self.words
    }

    pub(crate) fn is_nan(self) -> bool {
        self.to_f64().is_nan()
    }

    /// The greatest finite value of a float type.
    pub(crate) fn largest_finite(dtype: DType) -> Self {
        Self::from_word(dtype, Self::from_f64(dtype, f64::INFINITY).word() - 1)
    }

    /// Reads an element that is stored in the machine's byte order.
    pub(crate) fn from_bytes(dtype: DType, bytes: &[u8]) -> Self {
        let mut words = [0_u64; 2];
        bytemuck::bytes_of_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        Self { dtype, words: [Self::from_word(dtype, words[0]).word(), words[1]] }
    }
}

/// Narrows to `f32` so that a second rounding, to fewer bits, gives what a single one would.
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) == value || value.is_nan() {
        return nearest;
    }
    let toward_zero = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    f32::from_bits(toward_zero | 1)
}

impl<T: Element> From<T> for Scalar {
    fn from(value: T) -> Self {
        Self::from_bytes(T::DTYPE, bytemuck::bytes_of(&value))
    }
}
