//! Arguments that are hard for one function or another.

use std::f64::consts::{FRAC_PI_2, LN_2, SQRT_2};

use mapfuse::{DType, Scalar, special_values};

use crate::random::Random;

/// Where some function changes its formula or its tier, or where its result leaves the range.
const EDGES: [f64; 59] = [
    1.0,
    0.5,
    0.25,
    2.0,
    4.0,
    6.0,
    10.0,
    16.0,
    20.0,
    40.0,
    0.625,
    10.25,
    26.55,
    27.22,
    87.0,
    87.336,
    88.7228,
    89.416,
    103.97,
    125.0,
    128.0,
    149.0,
    708.0,
    708.396,
    709.7827,
    710.4758,
    745.133,
    1021.0,
    1024.0,
    1074.0,
    32768.0,
    (1_u64 << 20) as f64,
    (1_u64 << 42) as f64,
    (1_u64 << 48) as f64,
    (1_u64 << 44) as f64,
    3.0,
    8.0,
    14.0,
    23.0,
    33.0,
    35.04,
    91.9,
    168.0,
    171.62,
    713.98,
    716.35,
    38.4,
    1.461_632_144_968_362_3,
    2.404_825_557_695_773,
    3.831_705_970_207_512,
    0.999_996_927_9,
    1e18,
    1e-8,
    2e-4,
    1e-28,
    1e-280,
    SQRT_2,
    SQRT_2 / 2.0,
    LN_2 / 2.0,
];

fn nudged(random: &mut Random, dtype: DType, value: f64) -> f64 {
    let reach = 1 << random.below(4 * dtype.size() + 4);
    Scalar::from_bits(
        dtype,
        Scalar::from_f64(dtype, value)
            .to_bits()
            .wrapping_add((random.bits() % (2 * reach)).into())
            .wrapping_sub(reach.into()),
    )
    .to_f64()
}

/// One of the `f64` of some size that lie nearest to a multiple of π/2, which no random multiple comes close to.
///
/// A float is `m * 2^e`, and `m` must make `m * 2^e / (π/2)` nearly whole. The denominators of that ratio's continued
/// fraction do so best, and their small multiples nearly as well.
fn beside_a_quarter_turn(random: &mut Random) -> f64 {
    /// 2/π in units of 2^-127.
    const TWO_OVER_PI: u128 = 0x517C_C1B7_2722_0A94_FE13_ABE8_FA9A_6EE0;
    let halvings = 3 + random.below(30);
    let (mut larger, mut smaller) = (1_u128 << 127, TWO_OVER_PI >> halvings);
    let mut denominators = vec![0_u128, 1];
    while let [.., before, last] = denominators[..]
        && let next = larger / smaller * last + before
        && next < 1 << 53
    {
        denominators.push(next);
        (larger, smaller) = (smaller, larger % smaller);
    }
    let best = denominators[denominators.len() - 1 - random.below(3)];
    libm::ldexp((best * (1 + random.below(3) as u128)) as f64, -(halvings as i32))
}

fn one(random: &mut Random, dtype: DType) -> f64 {
    let magnitude = match random.below(16) {
        0 | 1 => return Scalar::from_bits(dtype, random.bits().into()).to_f64(),
        2 => return random.pick(&special_values(dtype)).to_f64(),
        3 => Scalar::from_bits(
            dtype,
            u128::from(random.bits()) >> (64 - 8 * dtype.size() + 6 + random.below(8 * dtype.size() - 7)),
        )
        .to_f64(),
        4 | 5 => {
            let edge = random.pick(&EDGES);
            nudged(random, dtype, edge)
        }
        6 if random.below(2) == 0 => beside_a_quarter_turn(random),
        6 | 7 => {
            let multiple = random.between(0.0, 50.0).exp2().round() * FRAC_PI_2;
            if random.below(2) == 0 { multiple } else { nudged(random, dtype, multiple) }
        }
        8 => random.between(-60.0, 60.0).exp2(),
        9 if random.below(2) == 0 => {
            let whole = random.between(0.0, 190.0).round();
            nudged(random, dtype, whole)
        }
        9 => random.between(0.0, 1100.0),
        10 => random.between(0.0, 30.0),
        11 | 12 => random.between(0.0, 4.0),
        _ => random.between(0.0, 1.1),
    };
    magnitude * random.pick(&[1.0, 1.0, -1.0])
}

/// Two arguments, not yet rounded to `dtype`.
pub fn pair(random: &mut Random, dtype: DType, name: &str) -> (f64, f64) {
    let a = one(random, dtype);
    // The exponents that take the base anywhere in the range.
    let reach = if dtype == DType::F64 { 750.0 } else { 105.0 };
    match (name, random.below(8)) {
        ("power", 0 | 1) => (a, random.between(-reach, reach) / a.abs().ln()),
        ("power", 2) => {
            let near_one = nudged(random, dtype, 1.0);
            (near_one, random.between(-reach, reach) / near_one.ln())
        }
        ("power", 3) => (a, random.between(-40.0, 40.0).round()),
        ("power", 4 | 5) => (a.abs(), random.between(-17.0, 17.0)),
        (_, 6) => (a, a * random.between(-4.0, 4.0)),
        _ => (a, one(random, dtype)),
    }
}
