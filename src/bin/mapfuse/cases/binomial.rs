//! How many errors chance may explain.

/// How unlikely a count must be to fail a test.
const SIGNIFICANCE: f64 = 1e-5;

/// The least count whose cumulative probability, in `trials` of this `probability`, exceeds `1 - SIGNIFICANCE`.
pub fn most_errors(trials: usize, probability: f64) -> usize {
    // In logarithms, since the first terms underflow when there are many trials.
    let mut term = trials as f64 * (-probability).ln_1p();
    let mut cumulative = 0.0;
    let is_enough = |&count: &usize| {
        cumulative += term.exp();
        term += ((trials - count) as f64 / (count + 1) as f64 * probability / (1.0 - probability)).ln();
        cumulative > 1.0 - SIGNIFICANCE
    };
    (0..trials).find(is_enough).unwrap_or(trials)
}

#[test]
fn thresholds() {
    let cases = [(100, 0.05, 16), (100, 0.01, 7), (100, 0.001, 3), (10_000, 0.0001, 8), (50, 0.0, 0), (50, 1.0, 50)];
    for (trials, probability, expected) in cases {
        assert_eq!(most_errors(trials, probability), expected, "{trials} trials at {probability}");
    }
}
