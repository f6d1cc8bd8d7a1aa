//! `mapfuse explain`.

use std::io::Write;

use mapfuse::{Emit, StageReport};
use serde_json::json;

use crate::failure::Outcome;
use crate::program::ProgramArgs;

/// Shows what the compiler does with a program, and why
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mapfuse explain 'x * gain / sqrt(v + 1e-5)' f32:1024x256 f32:256 f32:256
  mapfuse explain 'a*b + c' f64:100 f64:100 f64:100 --emit asm
  mapfuse explain 'sum(x*x)' x=data.npy --emit dot | dot -Tsvg > graph.svg")]
pub struct Args {
    /// Print JSON. With `--emit`, that text is its member `emitted`
    #[arg(long)]
    json: bool,
    /// Print one form of the program instead of the overview
    #[arg(long, value_name = "FORM")]
    emit: Option<Form>,
    #[command(flatten)]
    program: ProgramArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    /// The program as typed, with every promotion a cast
    Graph,
    /// The typed program after the rewrites
    Simplified,
    /// Each loop as lane ops
    Lanes,
    /// Each loop in Cranelift's IR, before it is widened
    Clif,
    /// Each loop's machine code
    Asm,
    /// The simplified graph, for Graphviz
    Dot,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Outcome {
    let form = args.emit.map(|form| match form {
        Form::Graph => Emit::Graph,
        Form::Simplified => Emit::Simplified,
        Form::Lanes => Emit::Lanes,
        Form::Clif => Emit::Clif,
        Form::Asm => Emit::Asm,
        Form::Dot => Emit::Dot,
    });
    args.program.with(|program| {
        let plan = program.explain(&program.options)?;
        if !args.json {
            return Ok(write!(out, "{}", plan.emit(form.unwrap_or(Emit::Report))?)?);
        }
        let mut report = json!({
            "typed": plan.emit(Emit::Graph)?.trim_end(),
            "rules": plan.rules().into_iter().map(|(name, count)| json!({"name": name, "count": count})).collect::<Vec<_>>(),
            "simplified": plan.simplified().to_string(),
            "hoisted": plan.hoisted().map(|hoisted| hoisted.to_string()),
            "fused": plan.fused(),
            "reason": plan.reason(),
            "codelets": plan.codelets(false),
            "stages": plan.stages().into_iter().map(stage).collect::<Vec<_>>(),
            "outputs": plan.outputs()?.into_iter().map(|(dtype, shape)| json!({"dtype": dtype.name(), "shape": shape})).collect::<Vec<_>>(),
            "vector_bits": plan.vector_bits()?,
        });
        if let Some(form) = form {
            report["emitted"] = plan.emit(form)?.into();
        }
        Ok(writeln!(out, "{report:#}")?)
    })
}

fn stage(StageReport { program, codelet, results, runs_in_blocks, buffered, .. }: StageReport) -> serde_json::Value {
    json!({"program": program, "codelet": codelet, "results": results, "runs_in_blocks": runs_in_blocks, "buffered": buffered})
}
