//! The commands that the CMake package runs.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use clap::Subcommand;

use super::flags;
use crate::driver::Result;
use crate::driver::cmake::{self, CommandLine};

#[derive(Subcommand)]
pub enum Step {
    /// Copies the runtime into `folder`, and prints what to link
    Runtime {
        folder: PathBuf,
        #[arg(long)]
        fortran: bool,
        #[arg(long)]
        shared: bool,
        #[arg(last = true)]
        options: Vec<OsString>,
    },
    /// Prints the host compiler's flags for a source with that name
    HostFlags {
        folder: PathBuf,
        name: PathBuf,
        #[arg(last = true)]
        options: Vec<OsString>,
    },
    /// Writes the host file, and beside it the kernels' object
    Translate { command_line: PathBuf, others: PathBuf, host: PathBuf },
    /// Runs the host compiler, and joins the kernels to its object
    Compile {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        command: Vec<OsString>,
    },
}

impl Step {
    pub fn run(self) -> Result<()> {
        match self {
            Step::Runtime { folder, fortran, shared, options } => {
                cmake::copy_runtime(&flags::parse(options)?, &folder, fortran, shared)
            }
            Step::HostFlags { folder, name, options } => {
                cmake::print_host_flags(&flags::parse(options)?, &folder, &name)
            }
            Step::Translate { command_line, others, host } => {
                // One that cannot be read is of a source that is still to be generated.
                let others =
                    cmake::read_lines(&others)?.into_iter().filter_map(|file| read_command_line(file.into()).ok());
                cmake::translate(read_command_line(command_line)?, others.collect(), &host)
            }
            Step::Compile { command } => cmake::compile_and_join(command),
        }
    }
}

/// It arrives in a file, one argument a line, since only there does CMake evaluate it for a language.
fn read_command_line(file: PathBuf) -> Result<CommandLine> {
    let ungrouped = |word: OsString| match word.as_bytes().strip_prefix(b"SHELL:") {
        Some(group) => group.split(|&byte| byte == b' ').map(|part| OsStr::from_bytes(part).to_owned()).collect(),
        None => vec![word],
    };
    let words = cmake::read_lines(&file)?.into_iter().flat_map(ungrouped).filter(|word| !word.is_empty());
    Ok(CommandLine { invocation: flags::parse(words.collect())?, file })
}
