//! Seeded random numbers for tests and benchmarks.

/// xorshift64*, unless a fuzzer or proptest dictates the choices.
pub struct Random(u64, Option<Vec<u8>>);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(seed.wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15) | 1, None)
    }

    /// Takes its choices from a list, and then always the first. Generators put the simplest first, so that
    /// shrinking the list shrinks the case.
    #[allow(dead_code, reason = "the benchmarks have no choices")]
    pub fn guided(choices: &[u8]) -> Self {
        Self(Self::new(0).0, Some(choices.iter().rev().copied().collect()))
    }

    /// A generator for bulk data, which takes just one choice.
    #[allow(dead_code, reason = "the benchmarks have no choices")]
    pub fn for_data(&mut self) -> Self {
        Self::new(self.below(256) as u64)
    }

    pub fn bits(&mut self) -> u64 {
        self.0 ^= self.0 >> 12;
        self.0 ^= self.0 << 25;
        self.0 ^= self.0 >> 27;
        self.0.wrapping_mul(0x2545_F491_4F6C_DD1D).rotate_left(32)
    }

    pub fn below(&mut self, end: usize) -> usize {
        match &mut self.1 {
            Some(choices) => usize::from(choices.pop().unwrap_or(0)) * end / 256,
            None => (self.bits() % end as u64) as usize,
        }
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * (self.bits() as f64 / 2_f64.powi(64))
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }
}
