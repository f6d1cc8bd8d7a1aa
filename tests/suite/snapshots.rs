//! Files in the repository that the compiler writes. `MAPFUSE_BLESS=1 cargo test --test suite` rewrites them.

use std::path::Path;

use mapfuse::DType;

use crate::agreement::random_array;
use crate::random::Random;

#[track_caller]
pub fn compare(path: &str, text: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if std::env::var_os("MAPFUSE_BLESS").is_some() {
        std::fs::write(&path, text).unwrap();
    }
    let stored = std::fs::read_to_string(&path).unwrap_or_default();
    assert!(
        stored.replace('\r', "") == text,
        "{} is stale; `MAPFUSE_BLESS=1 cargo test --test suite` rewrites it",
        path.display()
    );
}

/// Every CPU must give the same bits. A change of algorithm changes them, and then the full sweep is due again.
#[test]
fn the_maths_gives_the_recorded_bits() {
    let mut text = String::new();
    for function in mapfuse::functions().iter().filter(|function| function.ulps > 0) {
        let call = format!("{}({})", function.names[0], ["a", "a, b"][function.parameters.len() - 1]);
        let hash = |dtype| {
            let mut random = Random::new(11);
            let arrays = [0; 8].map(|_| random_array(&mut random, dtype, &[500]));
            let results = arrays.chunks(2).flat_map(|pair| {
                crate::evaluate(&format!("a = a/8; {call}"), pair).unwrap().scalars().collect::<Vec<_>>()
            });
            results
                .filter(|value| !value.to_f64().is_nan())
                .fold(0_u64, |hash, value| (hash ^ value.to_bits()).wrapping_mul(0x100_0000_01B3).rotate_left(5))
        };
        text += &format!("{:016x} {:016x} {call}\n", hash(DType::F32), hash(DType::F64));
    }
    compare("tests/math-bits.txt", &text);
}
