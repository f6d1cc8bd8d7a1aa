//! A vegetation index from interleaved u16 bands, with NaN wherever the quality bits say cloud.

use mapfuse::{Input, View};

const NDVI: &str = "
n = float32(nir)
r = float32(red)
where((qa & 0x0C00) == 0, (n - r) / (n + r), nan)
";

fn main() -> mapfuse::Result<()> {
    // Two rows of two pixels, each red, near infrared and quality.
    let scene: [u16; 12] = [1000, 3000, 0, 2000, 2000, 0, 500, 4500, 0x0400, 3000, 1000, 0];
    let band =
        |index, name| View::from(&scene).strided(index, &[2, 2], &[6, 3]).map(|view| Input::from(view).named(name));
    let ndvi = mapfuse::map(&NDVI.parse()?, [band(0, "red")?, band(1, "nir")?, band(2, "qa")?])?;

    let values = ndvi.as_slice::<f32>()?;
    println!("{values:?}");
    assert!(values[..2] == [0.5, 0.0] && values[2].is_nan() && values[3] == -0.5);
    Ok(())
}
