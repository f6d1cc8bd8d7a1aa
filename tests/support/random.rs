//! Seeded random numbers for tests and benchmarks.

/// xorshift64*, after any choices that a fuzzer dictates.
pub struct Random(u64, Vec<u8>);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(seed.wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15) | 1, Vec::new())
    }

    #[allow(dead_code, reason = "only the fuzzer has choices")]
    pub fn guided(choices: &[u8]) -> Self {
        Self(Self::new(choices.len() as u64).0, choices.iter().rev().copied().collect())
    }

    pub fn bits(&mut self) -> u64 {
        self.0 ^= self.0 >> 12;
        self.0 ^= self.0 << 25;
        self.0 ^= self.0 >> 27;
        self.0.wrapping_mul(0x2545_F491_4F6C_DD1D).rotate_left(32)
    }

    pub fn below(&mut self, end: usize) -> usize {
        (self.1.pop().map_or_else(|| self.bits(), u64::from) % end as u64) as usize
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * (self.bits() as f64 / 2_f64.powi(64))
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }
}
