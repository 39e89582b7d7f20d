//! `run`.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitCode;

use super::invocation::{Invocation, Target};
use super::process::{self, words};
use super::{Result, build, output, tell, toolchain};

pub fn run(mut invocation: Invocation) -> Result<ExitCode> {
    if invocation.only_compiles || invocation.output.is_some() {
        return Err("`run` keeps no output, so it takes neither -c nor -o; use `build`".into());
    }
    if invocation.target.is_none() {
        let (target, reason) = match (toolchain::cards().first(), toolchain::nvcc()) {
            (Some(card), Ok(_)) => (Target::Gpu, format!("the GPU ({})", card.name)),
            (Some(_), Err(_)) => (Target::Emulator, "the emulator, since nvcc was not found".to_owned()),
            (None, _) => (Target::Emulator, "the emulator, since no GPU was found".to_owned()),
        };
        tell(&format!("acc2cu: running on {reason}\n"));
        invocation.target = Some(target);
    }
    let scratch = output::scratch_folder()?;
    let program = scratch.path().join("program");
    invocation.output = Some(program.clone());
    invocation.module_folder.get_or_insert(scratch.path().to_owned());
    build(&invocation)?;
    let status = process::status(&[words![program], invocation.program_arguments].concat())?;
    status.signal().into_iter().for_each(|_| tell(&format!("acc2cu: the program ended with {status}\n")));
    Ok(ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8))
}
