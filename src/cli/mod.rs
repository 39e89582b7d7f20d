//! The commands. What follows a command's name is a compiler's command line, which `flags` reads.

pub mod flags;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};

use crate::driver::{self, Result};
use flags::Invocation;

const FLAGS: &str = "\
Options:
  -o PATH                   Where the output goes
  -c                        Compile, and do not link
  --target gpu|emulator     The back end [env: ACC2CU_TARGET]
  --sections inclusive|length
                            How C's a[x:y] is read, instead of deciding for each file
  --format text|json|dot    What `explain` prints
  -gpu=cc90,fma,nofma,…     The architecture, and fused multiply-add
  -Minfo=accel,intensity    List what became of each loop
  -I, -D, -O2, -fast, …     GCC's and PGI's flags

Compilers: ACC2CU_CC, ACC2CU_FC, ACC2CU_CXX and CUDACXX, else those on PATH.";

/// Translates C and Fortran with PGI Accelerator or OpenACC directives to CUDA C
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write CUDA C, host files, the runtime and a Makefile into the folder that -o names
    Translate(CommandLine),
    /// Translate, compile and link, as a compiler does
    Build(CommandLine),
    /// Build in a cache, and run with the arguments after `--`
    Run(CommandLine),
    /// Say of each loop whether it is parallel, and why
    Explain(CommandLine),
    /// Time schedules on a run with the arguments after `--`, and keep the best for later builds
    Tune(CommandLine),
    /// Show the GPUs and the compilers found
    Info,
}

#[derive(Args)]
#[command(after_help = FLAGS)]
struct CommandLine {
    /// Sources, objects, libraries and flags
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

pub fn run() -> Result<ExitCode> {
    let read = |line: CommandLine| Invocation::parse(line.arguments);
    match Cli::parse().command {
        Command::Translate(line) => driver::translate(&read(line)?)?,
        Command::Build(line) => driver::build(&read(line)?)?,
        Command::Run(line) => return driver::run(read(line)?),
        Command::Explain(line) => driver::explain(&read(line)?)?,
        Command::Tune(line) => driver::tune(read(line)?)?,
        Command::Info => driver::info()?,
    }
    Ok(ExitCode::SUCCESS)
}
