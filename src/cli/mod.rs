//! The commands. What follows a command's name is a compiler's command line, which `flags` reads.

mod cmake;
mod flags;
mod gcc;
mod manual;
mod pgi;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};
use clap_complete::Shell;

use crate::driver::invocation::Invocation;
use crate::driver::{self, Result};

/// Translates C and Fortran with PGI Accelerator directives, OpenACC or CUDA Fortran to CUDA C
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
    /// Build in a temporary folder, and run with the arguments after `--`
    Run(CommandLine),
    /// Say of each loop whether it is parallel, and why
    Explain(CommandLine),
    /// Time schedules on a run with the arguments after `--`, and keep the best for later builds
    Tune(CommandLine),
    /// Show the GPUs and the compilers found
    Info(Info),
    /// What the CMake package runs
    #[command(hide = true, subcommand)]
    CmakeStep(cmake::Step),
}

#[derive(Args)]
#[command(after_help = manual::flags_help())]
struct CommandLine {
    /// Sources, objects, libraries and flags
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true, value_hint = clap::ValueHint::FilePath)]
    arguments: Vec<OsString>,
}

#[derive(Args)]
#[group(multiple = false)]
struct Info {
    /// Print the folder of the CMake package instead
    #[arg(long)]
    cmake_dir: bool,
    /// Print a shell's completions instead
    #[arg(long, value_name = "SHELL")]
    completions: Option<Shell>,
    /// Print the man page instead
    #[arg(long)]
    man: bool,
}

pub fn run() -> Result<ExitCode> {
    let mut arguments = std::env::args_os();
    let called_as = arguments.next().unwrap_or_default();
    let is_called = |names: &[&str]| names.iter().any(|name| Path::new(&called_as).ends_with(name));
    let is_fortran_driver = is_called(&pgi::FORTRAN_DRIVERS);
    if is_fortran_driver || is_called(&pgi::C_DRIVERS) {
        driver::build(&Invocation { is_fortran_driver, ..flags::parse(arguments.collect())? })?;
        return Ok(ExitCode::SUCCESS);
    }
    let read = |line: CommandLine| flags::parse(line.arguments);
    match Cli::parse().command {
        Command::Translate(line) => driver::translate(&read(line)?)?,
        Command::Build(line) => driver::build(&read(line)?)?,
        Command::Run(line) => return driver::run(read(line)?),
        Command::Explain(line) => driver::explain(&read(line)?)?,
        Command::Tune(line) => driver::tune(read(line)?)?,
        Command::Info(Info { cmake_dir: true, .. }) => driver::cmake::print_package_folder()?,
        Command::Info(Info { completions: Some(shell), .. }) => driver::print(manual::completions(shell))?,
        Command::Info(Info { man: true, .. }) => driver::print(manual::man_page())?,
        Command::Info(_) => driver::info()?,
        Command::CmakeStep(step) => step.run()?,
    }
    Ok(ExitCode::SUCCESS)
}
