//! The command line, on the library's public API alone.

mod arguments;
mod cases;
mod commands;
mod failure;
mod files;
mod print;
mod program;
mod values;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use commands::{bench, check, completions, demangle, explain, name, ops, run, verify};
use failure::{EvenIfUnread, Failure};

/// Compiles array expressions into fused native loops, with NumPy's answers.
#[derive(Parser)]
#[command(
    name = "mapfuse",
    version,
    after_help = "\
Examples:
  mapfuse run 'sqrt(a*a + b*b)' a=3,5 b=4,12
  mapfuse run 'x / sum(x)' x=counts.npy -o shares.npy
  mapfuse explain 'a / (1 + exp(-a))' f32:1000
  perf report --stdio | mapfuse demangle

The exit status is 1 if a check or a verification fails, and 2 for bad input."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    Name(name::Args),
    Explain(explain::Args),
    Bench(bench::Args),
    Verify(verify::Args),
    Demangle(demangle::Args),
    Check(check::Args),
    /// Lists the functions of the language, as Markdown
    Ops,
    Completions(completions::Args),
}

/// A space keeps a value such as `-1,2,3` from being read as flags.
fn shield_negative(argument: OsString) -> OsString {
    let rest = argument.to_str().and_then(|text| text.strip_prefix('-'));
    let is_number =
        rest.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit() || c == '.') || rest.starts_with("inf"));
    if is_number { OsString::from_iter([" ".into(), argument]) } else { argument }
}

fn main() -> ExitCode {
    let cli = Cli::parse_from(std::env::args_os().map(shield_negative));
    let out = &mut std::io::BufWriter::new(std::io::stdout().lock());
    let outcome = match cli.command {
        Command::Run(args) => run::run(&args, out),
        Command::Name(args) => name::run(&args, out),
        Command::Explain(args) => explain::run(&args, out),
        Command::Bench(args) => bench::run(&args, out),
        Command::Verify(args) => verify::run(&args, &mut EvenIfUnread(out)),
        Command::Demangle(args) => demangle::run(&args, out),
        Command::Check(args) => check::run(&args, &mut EvenIfUnread(out)),
        Command::Ops => ops::run(out),
        Command::Completions(args) => completions::run(&args, out),
    };
    let flushed = out.flush();
    outcome.and_then(|()| Ok(flushed?)).map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}
