//! `mapfuse verify`.

use std::io::Write;

use mapfuse::{Difference, Kernel, Verification};
use serde_json::json;

use crate::failure::{Failure, Outcome};
use crate::program::ProgramArgs;

/// Compares the compiled program with the reference evaluator, on special and on random values
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mapfuse verify 'a // b' i32:100 i32:100")]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    program: ProgramArgs,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Outcome {
    let found = args.program.with(|program| {
        program.explain(&program.options)?;
        Ok(Kernel::compile(&program.expr, &program.signature, &program.options)?.verify()?)
    })?;
    if args.json {
        // Values are text, since JSON has no NaN and no 64-bit integers.
        let worst = found.worst.as_ref().map(|worst| {
            let inputs = worst.inputs.iter().map(|(name, value)| (name.clone(), value.to_string().into()));
            json!({
                "output": worst.output + 1,
                "ulps": worst.ulps,
                "inputs": inputs.collect::<serde_json::Map<_, _>>(),
                "found": worst.found.to_string(),
                "expected": worst.expected.to_string(),
            })
        });
        writeln!(
            out,
            "{:#}",
            json!({"passed": found.passed(), "compared": found.compared, "allowed_ulps": found.allowed, "worst": worst})
        )?;
    } else {
        let verdict = if found.passed() { "passed" } else { "FAILED" };
        writeln!(out, "{verdict}: {} results compared, {}", found.compared, describe(&found))?;
    }
    if found.passed() { Ok(()) } else { Err(Failure::Mismatch) }
}

/// How far off the worst result was. Only a failure shows that result.
fn describe(verification: &Verification) -> String {
    let Some(Difference { output, found, expected, inputs, ulps, .. }) = &verification.worst else {
        return "all with the reference's bits".into();
    };
    let distance = if *ulps == u64::MAX { "wholly".into() } else { format!("{ulps} ULP") };
    let summary = format!("the worst {distance} off, with {} allowed", verification.allowed);
    if verification.passed() {
        return summary;
    }
    let inputs: Vec<_> = inputs.iter().map(|(name, value)| format!("{name} = {value}")).collect();
    format!("{summary}\noutput {} is {found}, not {expected}, for {}", output + 1, inputs.join(", "))
}
