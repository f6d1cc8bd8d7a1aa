//! Random typed programs agree with the reference evaluator, fused and unfused, at every width.

#![no_main]
#![allow(dead_code, reason = "the tests use the rest of their helpers")]

#[path = "../../tests/support/agreement.rs"]
mod agreement;
#[path = "../../tests/support/programs.rs"]
mod programs;
#[path = "../../tests/support/random.rs"]
mod random;

use std::sync::LazyLock;

use programs::Programs;

static PROGRAMS: LazyLock<[Programs; 8]> = LazyLock::new(|| {
    [0, 1, 2, 3, 4, 5, 6, 7].map(|kinds| Programs { with_indexing: kinds & 2 > 0, with_series: kinds >= 4, ..Programs::new(4, kinds % 2 == 1) })
});

libfuzzer_sys::fuzz_target!(|choices: &[u8]| {
    let random = &mut random::Random::guided(choices);
    let shape: Vec<_> = (0..1 + random.below(2)).map(|_| random.below(40)).collect();
    agreement::a_random_program_agrees(&PROGRAMS[random.below(8)], &shape, random);
});
