//! `mapfuse name`.

use std::io::Write;

use mapfuse::Fusion;

use crate::failure::Outcome;
use crate::program::ProgramArgs;

/// Prints the codelet name of each stage, as `--fusion always` would give it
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
    let names = args
        .program
        .with(|program| Ok(program.explain(&program.options.fusion(Fusion::Always))?.codelets(args.in_place)))?;
    names.iter().try_for_each(|name| Ok(writeln!(out, "{name}")?))
}
