//! An Adam step: three buffers updated in place, in one pass.

use std::cell::Cell;

use mapfuse::{Input, Kernel, Options, Signature};

const STEP: &str = "
m1 = 0.9*m + 0.1*g
v1 = 0.999*v + 0.001*g*g
p - lr*sqrt(1 - 0.999**t)/(1 - 0.9**t) * m1 / (sqrt(v1) + 1e-8), m1, v1
";

fn main() -> mapfuse::Result<()> {
    // Cells let a buffer be an input and an output at once. Every output is computed from the old values.
    let [p, m, v, g] = [5.0_f32, 0.0, 0.0, 0.0].map(|start| vec![Cell::new(start); 1000]);
    let (p, m, v, g) = (&p[..], &m[..], &v[..], &g[..]);
    // `lr` and `t` are plain numbers: they keep the arrays f32, and a new value compiles nothing.
    let inputs = |t: i64| {
        let values = [Input::from(p), m.into(), v.into(), g.into(), 0.1.into(), t.into()];
        values
            .into_iter()
            .zip(["p", "m", "v", "g", "lr", "t"])
            .map(|(value, name)| value.named(name))
            .collect::<Vec<_>>()
    };
    let step =
        Kernel::compile(&STEP.parse()?, &Signature::new(inputs(1).iter().map(Input::input_type)), &Options::default())?;

    let gradient = "2*(p - 3)".parse()?;
    for t in 1..=300 {
        mapfuse::map_into(&gradient, [p], g)?;
        step.run(&inputs(t), &mut [p.into(), m.into(), v.into()])?;
    }
    println!("(p - 3)² is least at p = {}", p[0].get());
    assert!((p[0].get() - 3.0).abs() < 1e-3);
    Ok(())
}
