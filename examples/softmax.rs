//! A softmax over each row: two reductions that feed further work.

use mapfuse::View;

const SOFTMAX: &str = "
e = exp(x - max(x, axis=-1, keepdims=True))
e / sum(e, axis=-1, keepdims=True)
";

fn main() -> mapfuse::Result<()> {
    let logits = [1000.0_f32, 1000.0, 1000.0, 1000.0, 0.0, f32::NEG_INFINITY, 0.0, f32::NEG_INFINITY];
    let shares = mapfuse::map(&SOFTMAX.parse()?, [View::from(&logits).reshape(&[2, 4])?])?;

    println!("{:?}", shares.as_slice::<f32>()?);
    assert_eq!(shares.as_slice::<f32>()?, [0.25, 0.25, 0.25, 0.25, 0.5, 0.0, 0.5, 0.0]);
    Ok(())
}
