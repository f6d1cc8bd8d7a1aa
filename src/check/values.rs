//! The values that kernels get wrong, and seeded random ones.

use crate::array::Array;
use crate::error::Result;
use crate::expr::{DType, Kind, Scalar};

/// The most combinations that are tried, which is all of them for four floats.
const MOST_COMBINATIONS: usize = 13 * 13 * 13 * 13;

/// The combinations repeat as often as so many bytes have elements. It fixes the length of [`special_inputs`].
const TURN_BYTES: usize = 128;

/// For a float: ±0, ±1, ±∞, NaN, and ± the least subnormal, the least normal and the largest finite value. For an
/// integer: 0, ±1 and the extremes. For a complex number: each pair of a float's. For a date or a duration: an `i64`'s,
/// whose least is NaT.
pub fn special_values(dtype: DType) -> Vec<Scalar> {
    if dtype.is_complex() {
        let parts: Vec<_> = special_values(dtype.part()).into_iter().map(Scalar::to_f64).collect();
        return parts.iter().flat_map(|&re| parts.iter().map(move |&im| Scalar::from_parts(dtype, re, im))).collect();
    }
    if !dtype.is_float() {
        let (least, greatest) = dtype.int_range();
        let mut values = vec![least, (-1).max(least), 0, 1, greatest];
        values.dedup();
        return values.into_iter().map(|value| Scalar::from_int(dtype, value)).collect();
    }
    let [one, infinity, nan] = [1.0, f64::INFINITY, f64::NAN].map(|value| Scalar::from_f64(dtype, value).word());
    let magnitudes = [0, 1, 1 << dtype.fraction_bits(), one, infinity - 1, infinity];
    let both_signs = magnitudes.into_iter().flat_map(|bits| [bits, bits | 1 << (dtype.bits() - 1)]);
    both_signs.chain([nan]).map(|bits| Scalar::from_word(dtype, bits)).collect()
}

/// One array for each dtype. Together they hold every combination of [`special_values`], or past four floats a sample.
///
/// The combinations repeat with an odd period, so that each comes to every lane of a vector. To bring them to a loop's
/// tail as well, run it on short slices of the arrays.
///
/// # Errors
///
/// Fails if memory runs out.
pub fn special_inputs(dtypes: &[DType]) -> Result<Vec<Array>> {
    let turns = TURN_BYTES / dtypes.iter().map(|dtype| dtype.size()).max().unwrap_or(1);
    let rotated =
        |(column, &dtype): (Vec<Scalar>, _)| Array::from_scalars(dtype, &[column.len() * turns], &column.repeat(turns));
    combinations(dtypes).into_iter().zip(dtypes).map(rotated).collect()
}

/// A column for each dtype, all of one odd length.
pub(super) fn combinations(dtypes: &[DType]) -> Vec<Vec<Scalar>> {
    let choices: Vec<_> = dtypes.iter().map(|&dtype| special_values(dtype)).collect();
    let total = choices.iter().fold(1_usize, |total, values| total.saturating_mul(values.len()));
    let rows = if total <= MOST_COMBINATIONS { total } else { 4 * MOST_COMBINATIONS / dtypes.len().max(4) };
    let (mut random, mut period) = (Random(0), 1_usize);
    let column = |values: &Vec<Scalar>| {
        let pick = |row: usize| if total <= MOST_COMBINATIONS { row / period } else { random.next() as usize };
        let column = (0..rows | 1).map(pick).map(|index| values[index % values.len()]).collect();
        period = period.saturating_mul(values.len());
        column
    };
    choices.iter().map(column).collect()
}

/// SplitMix64.
pub(super) struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        mixed ^ mixed >> 31
    }

    /// A value of everyday size: a float of either sign up to 100, or an integer of any length.
    pub fn ordinary(&mut self, dtype: DType) -> Scalar {
        let (bits, choice) = (self.next() as i64, self.next());
        match dtype.kind() {
            Kind::Float => {
                Scalar::from_f64(dtype, bits as f64 / i64::MAX as f64 * [1.0, 4.0, 100.0][choice as usize % 3])
            }
            Kind::Complex => {
                let [re, im] = [(); 2].map(|()| self.ordinary(dtype.part()).to_f64());
                Scalar::from_parts(dtype, re, im)
            }
            Kind::Int | Kind::Date | Kind::Duration => {
                Scalar::from_word(dtype, (bits >> (63 - choice % u64::from(dtype.bits()))) as u64)
            }
            Kind::Bool => (bits < 0).into(),
        }
    }

    /// An ordinary value, or one time in four any bits at all.
    pub fn any(&mut self, dtype: DType) -> Scalar {
        if dtype.is_complex() {
            let [re, im] = [(); 2].map(|()| self.any(dtype.part()).to_f64());
            return Scalar::from_parts(dtype, re, im);
        }
        if self.next().is_multiple_of(4) { Scalar::from_word(dtype, self.next()) } else { self.ordinary(dtype) }
    }
}
