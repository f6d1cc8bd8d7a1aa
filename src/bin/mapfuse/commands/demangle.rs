//! `mapfuse demangle`.

use std::io::{BufRead, Write};

use mapfuse::{Demangled, Expr, Fusion, InputType, Options};
use serde_json::json;

use crate::failure::{Failure, Outcome, bad};

const POPLIBS_PREFIX: &[u8] = b"popops::map::";

/// Prints codelet names as programs. With no name, it filters standard input, as c++filt does
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mapfuse demangle ADDu_float_1__0z5f_d000
  MAPFUSE_PERF_MAP=1 perf record ./host && perf report --stdio | mapfuse demangle")]
pub struct Args {
    /// Codelet names, ours or PopLibs'
    names: Vec<String>,
    /// Print a line of JSON for each name, with its types, its flags, and `args` for `mapfuse name`
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Outcome {
    if args.names.is_empty() {
        return filter(args.json, out);
    }
    for name in &args.names {
        // A perf map adds the loop's variant after a dot.
        let name = name.split('.').next().unwrap_or_default();
        let demangled = mapfuse::demangle(name).map_err(|error| Failure::from(error).in_text(name, None))?;
        match &demangled.program {
            _ if args.json => writeln!(out, "{}", describe(name, &demangled))?,
            Some(program) => writeln!(out, "{program}")?,
            None => writeln!(out, "# this name was cut for its length, so it doesn't hold its whole program")?,
        }
    }
    Ok(())
}

/// Replaces each name in the text, and leaves every other byte as it is. With `json`, only the names are printed.
fn filter(json: bool, out: &mut dyn Write) -> Outcome {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let mut stdin = std::io::stdin().lock();
    let mut line = Vec::new();
    while stdin.read_until(b'\n', &mut line).map_err(|error| bad!("can't read standard input: {error}"))? > 0 {
        let mut text = Vec::new();
        for piece in line.chunk_by(|a, b| is_word(a) == is_word(b)) {
            let name = str::from_utf8(piece).ok().filter(|word| word.starts_with(|c: char| c.is_ascii_uppercase()));
            match name.and_then(|name| Some((name, mapfuse::demangle(name).ok()?))) {
                Some((name, demangled)) if json => writeln!(out, "{}", describe(name, &demangled))?,
                Some((_, Demangled { program: Some(program), .. })) => {
                    text.truncate(text.strip_suffix(POPLIBS_PREFIX).unwrap_or(&text).len());
                    text.extend(program.to_string().bytes());
                }
                _ => text.extend(piece),
            }
        }
        out.write_all(if json { &[] } else { &text })?;
        out.flush()?;
        line.clear();
    }
    Ok(())
}

fn describe(name: &str, demangled: &Demangled) -> serde_json::Value {
    let inputs = demangled.signature.inputs();
    let is_single = |input: &InputType| input.shape_with(2).iter().all(|&length| length == 1);
    json!({
        "name": name,
        "cut": demangled.program.is_none(),
        "program": demangled.program.as_ref().map(Expr::to_string),
        "types": inputs.iter().map(|input| input.dtype().name()).collect::<Vec<_>>(),
        "flags": {"in_place": demangled.in_place, "all_single": inputs.iter().all(is_single), "single": inputs.iter().map(is_single).collect::<Vec<_>>()},
        "args": demangled.program.as_ref().map(|program| arguments(name, program, demangled)),
    })
}

/// What `mapfuse name` takes to print the name back.
fn arguments(name: &str, program: &Expr, demangled: &Demangled) -> Vec<String> {
    let types = demangled.signature.inputs().iter().map(|input| {
        let lengths: Vec<_> = input.shape_with(2).iter().map(usize::to_string).collect();
        format!("{}{}{}", input.dtype(), if lengths.is_empty() { "" } else { ":" }, lengths.join("x"))
    });
    let gives_name = |simplify| {
        let options = Options::default().fusion(Fusion::Always).simplify(simplify);
        mapfuse::explain(program, &demangled.signature, &options)
            .is_ok_and(|plan| plan.codelets(demangled.in_place) == [name])
    };
    let flags = [(demangled.in_place, "--in-place"), (!gives_name(true) && gives_name(false), "--no-simplify")];
    [program.to_string()]
        .into_iter()
        .chain(types)
        .chain(flags.into_iter().filter(|&(on, _)| on).map(|(_, flag)| flag.into()))
        .collect()
}
