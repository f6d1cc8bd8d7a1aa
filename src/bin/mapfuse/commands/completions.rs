//! `mapfuse completions`.

use std::io::Write;

use clap::CommandFactory;

use crate::failure::Outcome;

/// Prints a script that completes commands and flags in a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(mapfuse completions bash)")]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Outcome {
    // The generator panics if its writer fails, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::Cli::command(), "mapfuse", &mut script);
    Ok(out.write_all(&script)?)
}
