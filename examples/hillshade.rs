//! The shading of a terrain, from the eight neighbours of each height. The slices copy nothing, and it is one loop.

use mapfuse::{Input, View};

const HILLSHADE: &str = "
weighted = lambda a, b, c: a + 2*b + c
east = weighted(z[:-2, 2:], z[1:-1, 2:], z[2:, 2:]) - weighted(z[:-2, :-2], z[1:-1, :-2], z[2:, :-2])
north = weighted(z[:-2, :-2], z[:-2, 1:-1], z[:-2, 2:]) - weighted(z[2:, :-2], z[2:, 1:-1], z[2:, 2:])
dx = east / (8*cell)
dy = north / (8*cell)
lit = sin(radians(altitude)) - cos(radians(altitude)) * (dx*sin(radians(azimuth)) + dy*cos(radians(azimuth)))
u8(rint(255 * lit / sqrt(1 + dx*dx + dy*dy)))
";

fn main() -> mapfuse::Result<()> {
    // A ridge from north to south, with the sun in the west.
    let heights = [[0.0_f32, 30.0, 60.0, 30.0, 0.0]; 3];
    let inputs = [
        Input::from(View::from(heights.as_flattened()).reshape(&[3, 5])?).named("z"),
        Input::from(30.0).named("cell"),
        Input::from(270.0).named("azimuth"),
        Input::from(45.0).named("altitude"),
    ];
    let shade = mapfuse::map(&HILLSHADE.parse()?, inputs)?;

    println!("{:?}", shade.as_slice::<u8>()?);
    assert_eq!(shade.as_slice::<u8>()?, [255, 180, 0]);
    Ok(())
}
