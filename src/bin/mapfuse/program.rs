//! The arguments that most commands share: a program, its inputs and the options.

use std::ffi::OsString;
use std::path::Path;

use clap_lex::OsStrExt;
use mapfuse::{Expr, Fusion, Options, Signature};

use crate::arguments;
use crate::failure::{Failure, Outcome, bad};
use crate::files::{InputArchive, read_text};
use crate::values::Value;

#[derive(clap::Args)]
pub struct ProgramArgs {
    /// The program's text, or @FILE
    #[arg(allow_hyphen_values = true)]
    program: OsString,
    /// [NAME=] and then FILE.npy, a plain number, a date or a duration such as 1994-01-31 or 90D, or a list such as
    /// 1,2,3; or FILE.npz for its members by name. Except in `run` it may also be a type, such as f32 (0-d), f32:5 or u16:1080x1920
    #[arg(value_name = "INPUT")]
    inputs: Vec<OsString>,
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Compiler options")]
pub struct Flags {
    /// Whether the program gets a loop of its own
    #[arg(long, value_name = "auto|always|never")]
    fusion: Option<Fusion>,
    /// Skip the rewrites that keep every bit
    #[arg(long)]
    no_simplify: bool,
    /// Allow rewrites that change roundings, such as fused multiply-adds
    #[arg(long)]
    fast_math: bool,
    /// The widest vectors to use [default: the fastest for each loop]
    #[arg(long, value_name = "128|256|512")]
    vector_bits: Option<u32>,
    /// The most threads to use [default: MAPFUSE_NUM_THREADS, or all CPUs up to OMP_NUM_THREADS]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
}

impl Flags {
    /// `options`, with whatever the flags change.
    pub fn over(&self, mut options: Options) -> Options {
        options.fusion = self.fusion.unwrap_or(options.fusion);
        options.simplify &= !self.no_simplify;
        options.fast_math |= self.fast_math;
        options.vector_bits = self.vector_bits.or(options.vector_bits);
        options.threads = self.threads.or(options.threads);
        options
    }
}

pub struct Program {
    pub expr: Expr,
    pub values: Vec<Value>,
    pub archives: Vec<InputArchive>,
    pub signature: Signature,
    pub options: Options,
}

impl ProgramArgs {
    /// The value of `--fusion`, if it was given.
    pub fn fusion(&self) -> Option<Fusion> {
        self.flags.fusion
    }

    /// Reads the program and its inputs for `command`, whose errors then point into the program's text.
    pub fn with<T>(&self, command: impl FnOnce(Program) -> Outcome<T>) -> Outcome<T> {
        let path = self.program.strip_prefix("@").map(Path::new);
        let text = match path {
            Some(path) => read_text(path)?,
            None => self.program.to_str().ok_or_else(|| bad!("the program isn't UTF-8"))?.trim_start().into(),
        };
        let run = || {
            let expr: Expr = text.parse()?;
            let (values, archives) = arguments::read_all(&self.inputs, &expr)?;
            let signature = Signature::new(values.iter().map(Value::input_type));
            command(Program { expr, values, archives, signature, options: self.flags.over(Options::default()) })
        };
        run().map_err(|failure: Failure| failure.in_text(&text, path))
    }
}

impl Program {
    pub fn explain(&self, options: &Options) -> Outcome<mapfuse::Explanation> {
        let shapes: Vec<_> = self.values.iter().map(|value| &value.shape).collect();
        let explanation = mapfuse::explain(&self.expr, &self.signature, options)?;
        // A bare type has a shape, but no layout.
        Ok(match self.values.iter().map(Value::input).collect::<Outcome<Vec<_>>>() {
            Ok(inputs) => explanation.with_inputs(&inputs)?,
            Err(_) => explanation.with_shapes(&shapes)?,
        })
    }
}
