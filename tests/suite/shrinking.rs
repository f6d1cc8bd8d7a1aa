//! Runs a property on seeded cases, and shrinks one that fails.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use rayon::prelude::*;

use crate::random::Random;

/// More choices than nearly any case takes.
const CHOICES: usize = 256;
const SHARDS: u32 = 4;

/// `property` draws its case, and returns whether that ran or was rightly refused. Returns how many ran.
pub fn count_that_run(cases: u32, property: impl Fn(&mut Random) -> bool + Sync) -> usize {
    let ran = AtomicUsize::new(0);
    (0..SHARDS).into_par_iter().for_each(|shard| {
        let config = ProptestConfig {
            cases: cases / SHARDS,
            rng_seed: RngSeed::Fixed(shard.into()),
            failure_persistence: None,
            max_shrink_iters: 2000,
            ..ProptestConfig::default()
        };
        let outcome = TestRunner::new(config).run(&prop::collection::vec(any::<u8>(), CHOICES), |choices| {
            ran.fetch_add(property(&mut Random::guided(&choices)).into(), Relaxed);
            Ok(())
        });
        if let Err(failure) = outcome {
            panic!("the smallest case that was found: {}", failure.to_string().split("; minimal").next().unwrap());
        }
    });
    ran.into_inner()
}
