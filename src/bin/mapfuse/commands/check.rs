//! `mapfuse check`.

use std::io::Write;
use std::path::PathBuf;

use crate::cases;
use crate::failure::{Failure, Outcome};
use crate::program::Flags;

/// Runs the tests in YAML case files, fused and unfused, at each vector width
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mapfuse check tests/cases/*.yaml")]
pub struct Args {
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Outcome {
    let files = args.files.iter().map(|path| cases::read(path, &args.flags)).collect::<Outcome<Vec<_>>>()?;
    let mut all_passed = true;
    for (path, cases) in args.files.iter().map(|path| path.display()).zip(files) {
        let (mut passed, mut failed) = (0, 0);
        for case in &cases {
            for (test, verdict) in case.judge() {
                match verdict {
                    Ok(()) => passed += 1,
                    Err(difference) => {
                        failed += 1;
                        writeln!(out, "FAILED {path}: {}, {test}: {difference}", case.label)?;
                    }
                }
            }
        }
        writeln!(out, "{path}: {passed} passed, {failed} failed")?;
        all_passed &= failed == 0;
    }
    if all_passed { Ok(()) } else { Err(Failure::Mismatch) }
}
