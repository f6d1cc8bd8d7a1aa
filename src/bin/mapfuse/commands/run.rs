//! `mapfuse run`.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use mapfuse::{Kernel, Progress, Run, Warnings};

use crate::failure::{Outcome, bad};
use crate::files::Outputs;
use crate::print;
use crate::program::ProgramArgs;
use crate::values::Value;

/// Runs a program, and prints its results or writes them to .npy or .npz files
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mapfuse run 'where(x > 0, x, 0.1*x)' x=-2,0,3
  mapfuse run '(n - r) / (n + r)' bands.npz -o ndvi.npy
  mapfuse run @step.txt p=p.npy g=g.npy lr=0.01 -o p.npy")]
pub struct Args {
    /// Where to write a result. Give it once for each output, or one .npz file for all. It may be an input's path
    #[arg(short, long = "output", value_name = "FILE")]
    outputs: Vec<PathBuf>,
    #[command(flatten)]
    program: ProgramArgs,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Outcome {
    let mut outputs = Outputs::claim(&args.outputs)?;
    let warnings = Warnings::default();
    args.program.with(|program| {
        let inputs = program.values.iter().map(Value::input).collect::<Outcome<Vec<_>>>()?;
        let kernel = Kernel::compile(&program.expr, &program.signature, &program.options)?;
        let prepared = kernel.prepare(&inputs, &[])?.measured(&inputs, &[], &Run::default().warnings(&warnings))?;
        if let Some(index) = prepared.outputs().position(|layout| layout.may_be_missing) {
            return Err(bad!(
                "output {} may be missing, and an array has no gaps; fill them with `coalesce`",
                index + 1
            ));
        }
        if args.outputs.is_empty() {
            let results = kernel.map_with(&inputs, &Run::default().warnings(&warnings))?;
            return results.iter().try_for_each(|result| Ok(writeln!(out, "{}", print::array(result))?));
        }
        let types: Vec<_> = prepared.outputs().map(|layout| (layout.dtype, layout.shape.to_vec())).collect();
        program.archives.iter().try_for_each(|archive| outputs.spare(archive, types.len()))?;
        let mut views = outputs.views(types)?;
        let run = |progress: &Progress| {
            prepared.run_with(&inputs, &mut views, &Run::default().progress(progress).warnings(&warnings))
        };
        Ok(with_progress_bar(run)?)
    })?;
    // A closed standard error is no reason to lose the results.
    warnings.iter().for_each(|warning| drop(writeln!(std::io::stderr(), "warning: {warning}")));
    // The inputs are no longer mapped, which Windows needs if an output has the path of one.
    outputs.finish()
}

/// The bar appears only on a terminal, and only once the work has taken a while.
fn with_progress_bar<T>(work: impl FnOnce(&Progress) -> T) -> T {
    let progress = &Progress::default();
    if !std::io::stderr().is_terminal() {
        return work(progress);
    }
    let (running, finished) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        let draw = move || {
            let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {eta} left");
            let bar = ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
            while finished.recv_timeout(Duration::from_millis(200)) == Err(RecvTimeoutError::Timeout) {
                let (done, total) = progress.get();
                bar.set_length(total);
                bar.set_position(done);
            }
            bar.finish_and_clear();
        };
        // Without a thread there is no bar, and the work is the same.
        _ = std::thread::Builder::new().spawn_scoped(scope, draw);
        let result = work(progress);
        drop(running);
        result
    })
}
