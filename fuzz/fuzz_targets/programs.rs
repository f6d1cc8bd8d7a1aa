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

/// One for each mix of the kinds of function.
static PROGRAMS: LazyLock<[Programs; 32]> = LazyLock::new(|| {
    std::array::from_fn(|kinds| {
        let [with_reductions, with_indexing, with_series, with_groups, with_iteration] =
            [0, 1, 2, 3, 4].map(|bit| kinds >> bit & 1 == 1);
        Programs { with_indexing, with_series, with_groups, with_iteration, ..Programs::new(4, with_reductions) }
    })
});

libfuzzer_sys::fuzz_target!(|choices: &[u8]| {
    let random = &mut random::Random::guided(choices);
    let shape: Vec<_> = (0..1 + random.below(2)).map(|_| random.below(40)).collect();
    agreement::a_random_program_agrees(&PROGRAMS[random.below(PROGRAMS.len())], &shape, random);
});
