//! `mapfuse bench`.

use std::hint::black_box;
use std::io::Write;
use std::time::{Duration, Instant};

use mapfuse::{Array, DType, Fusion, Kernel, Scalar, StageProfile, View, ViewMut};
use serde_json::json;

use crate::failure::{Outcome, bad};
use crate::program::{Program, ProgramArgs};
use crate::values::{Data, Value};

/// Times a program fused, stage by stage, unfused, and beside a plain copy of as many bytes
#[derive(clap::Args)]
#[command(after_help = "\
An input that is only a type is filled with floats or parts from 0.1 to 0.9, or integers or ticks from 1 to 100.

Example:
  mapfuse bench 'a / (1 + exp(-a)) * b' f32:1000000 f32:1000000 --threads 1")]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    program: ProgramArgs,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Outcome {
    args.program.with(|mut program| {
        for (seed, value) in program.values.iter_mut().enumerate().filter(|(_, value)| matches!(value.data, Data::None)) {
            value.data = Data::List(filled(value.dtype, &value.shape, seed)?);
        }
        let Program { expr, values, signature, options, .. } = &program;
        let inputs = values.iter().map(Value::input).collect::<Outcome<Vec<_>>>()?;
        let start = Instant::now();
        let fused = Kernel::compile(expr, signature, &options.fusion(Fusion::Always))?;
        let compile = start.elapsed().as_secs_f64();
        let unfused = Kernel::compile(expr, signature, &options.fusion(Fusion::Never))?;

        let mut results = fused.map(&inputs)?;
        let sizes = values.iter().map(|value| (value.shape.iter().product(), value.dtype));
        let result_sizes = results.iter().map(|result| (result.scalars().len(), result.dtype()));
        let sizes: Vec<(usize, _)> = sizes.chain(result_sizes).collect();
        let elements = sizes.iter().map(|&(count, _)| count).max().unwrap_or(1).max(1);
        let bytes: usize = sizes.iter().map(|(count, dtype)| count * dtype.size()).sum();
        let source = filled(DType::U8, &[bytes / 2], 0)?;
        let mut copy = Vec::new();
        copy.try_reserve_exact(bytes / 2).map_err(|_| bad!("{bytes} bytes are too many for memory"))?;
        let mut outputs: Vec<_> = results.iter_mut().map(ViewMut::from).collect();
        let stages = best_stages(|| fused.profile(&inputs, &mut outputs))?;
        let [fused, unfused, copy] = best_times(|contender| match contender {
            0 => fused.run(&inputs, &mut outputs),
            1 => unfused.run(&inputs, &mut outputs),
            _ => {
                source.as_bytes().clone_into(black_box(&mut copy));
                Ok(())
            }
        })?;
        if args.json {
            let stage = |StageProfile { program, codelet, seconds, slow_share, .. }| {
                json!({"program": program, "codelet": codelet, "seconds": seconds, "slow_share": slow_share})
            };
            let stages: Vec<_> = stages.into_iter().map(stage).collect();
            let report = json!({"elements": elements, "bytes": bytes, "compile_s": compile, "fused_s": fused, "unfused_s": unfused, "copy_s": copy, "stages": stages});
            return Ok(writeln!(out, "{report:#}")?);
        }
        let plural = if elements == 1 { "" } else { "s" };
        writeln!(out, "{elements} element{plural}, {bytes} bytes, compiled in {:.2} ms\n", compile * 1e3)?;
        writeln!(out, "{:<8}{:>12}{:>12}{:>8}{:>18}", "", "µs", "ns/element", "GB/s", "time over fused")?;
        for (name, seconds) in [("fused", fused), ("unfused", unfused), ("copy", copy)] {
            let each = seconds * 1e9 / elements as f64;
            let rate = bytes as f64 / seconds / 1e9;
            writeln!(out, "{name:<8}{:>12.2}{each:>12.3}{rate:>8.1}{:>18.2}", seconds * 1e6, seconds / fused)?;
        }
        writeln!(out, "\n{:<8}{:>12}{:>12}  program", "stage", "µs alone", "slow tier")?;
        for (number, StageProfile { program, seconds, slow_share, .. }) in (1..).zip(&stages) {
            let program = program.replace('\n', "; ");
            writeln!(out, "{number:<8}{:>12.2}{:>11.0}%  {program}", seconds * 1e6, slow_share * 100.0)?;
        }
        Ok(())
    })
}

/// Each stage with its least time over several runs.
fn best_stages(mut profile: impl FnMut() -> mapfuse::Result<Vec<StageProfile>>) -> Outcome<Vec<StageProfile>> {
    let (mut best, start) = (profile()?, Instant::now());
    loop {
        best.iter_mut().zip(profile()?).for_each(|(best, next)| best.seconds = best.seconds.min(next.seconds));
        if start.elapsed() > Duration::from_millis(200) {
            return Ok(best);
        }
    }
}

/// The least time of each contender, in seconds, over rounds in which they take turns.
fn best_times<const N: usize>(mut run: impl FnMut(usize) -> mapfuse::Result<()>) -> Outcome<[f64; N]> {
    let mut best = [f64::INFINITY; N];
    let start = Instant::now();
    for round in 0.. {
        if round >= 3 && start.elapsed() > Duration::from_millis(600) {
            break;
        }
        for (contender, best) in best.iter_mut().enumerate() {
            // Enough calls to outlast the clock's own cost.
            let calls = (1e-3 / *best).clamp(1.0, 1e5) as u32;
            let start = Instant::now();
            (0..calls).try_for_each(|_| run(contender))?;
            *best = best.min(start.elapsed().as_secs_f64() / f64::from(calls));
        }
    }
    Ok(best)
}

/// Scattered values that lie in the domain of nearly every function.
fn filled(dtype: DType, shape: &[usize], seed: usize) -> Outcome<Array> {
    const PERIOD: usize = 4099;
    let value = |index: usize| {
        let fraction = ((index + 1) as f64 * (0.618_033_988_7 + seed as f64 * 0.123_456_7)).fract();
        if dtype == DType::Bool {
            (fraction < 0.5).into()
        } else if dtype.is_complex() {
            Scalar::from_parts(dtype, 0.1 + 0.8 * fraction, 0.1 + 0.8 * (7.0 * fraction).fract())
        } else {
            Scalar::from_f64(dtype, if dtype.is_float() { 0.1 + 0.8 * fraction } else { 1.0 + 100.0 * fraction })
        }
    };
    let pattern = Array::from_scalars(dtype, &[PERIOD], &(0..PERIOD).map(value).collect::<Vec<_>>())?;
    let too_large = || bad!("{dtype} of shape {shape:?} is too large for memory");
    let count = shape.iter().try_fold(1_usize, |count, &length| count.checked_mul(length)).ok_or_else(too_large)?;
    let identity = "x".parse()?;
    let repeated =
        mapfuse::map(&identity, [View::from(&pattern).strided(0, &[count.div_ceil(PERIOD), PERIOD], &[0, 1])?])
            .map_err(|_| too_large())?;
    Ok(mapfuse::map(&identity, [View::from(&repeated).strided(0, &[count], &[1])?.reshape(shape)?])?)
}
