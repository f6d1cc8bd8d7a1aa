//! A composite without clouds: each pixel comes from the date on which it was greenest.

use mapfuse::{DType, InputType, Kernel, Options, Signature, View};

const COMPOSITE: &str = "
ndvi = (nir - red) / (nir + red)
best = nanargmax(ndvi, axis=0)
dates[best], sum(red, axis=0, where=dates[:, None] == dates[best])
";

fn main() -> mapfuse::Result<()> {
    // Three dates of two pixels. A cloud is NaN.
    let nir = [0.5_f32, 0.3, 0.8, f32::NAN, 0.6, 0.7];
    let red = [0.3_f32, 0.2, 0.1, f32::NAN, 0.4, 0.25];
    let days_of_year = [100_u16, 116, 132];

    let band = InputType::array(DType::F32, &[3, 2]);
    let signature = Signature::new([band.clone(), band, DType::U16.into()]);
    let kernel = Kernel::compile(&COMPOSITE.parse()?, &signature, &Options::default())?;
    let [nir, red] = [&nir, &red].map(|values| View::from(values).reshape(&[3, 2]));
    let results = kernel.map(&[nir?.into(), red?.into(), (&days_of_year).into()])?;

    let (days, reds) = (results[0].as_slice::<u16>()?, results[1].as_slice::<f32>()?);
    println!("days {days:?}, red {reds:?}");
    assert!(days == [116, 132] && reds == [0.1, 0.25]);
    Ok(())
}
