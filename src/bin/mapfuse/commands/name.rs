//! `mapfuse name`.

use std::io::Write;

use mapfuse::Fusion;

use crate::failure::Outcome;
use crate::program::ProgramArgs;

/// Prints the codelet name of each stage. Unless you give `--fusion`, the program is fused
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mapfuse name 'Add(Sub(Add(_1, _2), _1), _2)' f32:5 f32:5")]
pub struct Args {
    /// Name the codelet that overwrites an input
    #[arg(long)]
    in_place: bool,
    #[command(flatten)]
    program: ProgramArgs,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Outcome {
    let names = args.program.with(|program| {
        let fusion = args.program.fusion().unwrap_or(Fusion::Always);
        let explanation = program.explain(&program.options.fusion(fusion))?;
        Ok(match explanation.fused() {
            true => explanation.codelets(args.in_place),
            false => explanation.stages().into_iter().map(|stage| stage.codelet).collect(),
        })
    })?;
    names.iter().try_for_each(|name| Ok(writeln!(out, "{name}")?))
}
