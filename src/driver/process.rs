//! Runs the compilers.

use std::ffi::OsString;
use std::io::{Seek, Write};
use std::process::{Command, Output, Stdio};

use super::{Failure, Result};

/// A program and its arguments.
pub type Words = Vec<OsString>;

/// Builds [`Words`] from anything that is an `OsStr`.
macro_rules! words {
    ($($word:expr),* $(,)?) => {
        Vec::from([$(std::ffi::OsString::from(&$word)),*])
    };
}
pub(super) use words;

fn command(words: &[OsString]) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

/// What the program prints goes to the user.
pub fn run(words: &[OsString]) -> Result<()> {
    let status = command(words).status().map_err(|fault| format!("cannot run {}: {fault}", words[0].display()))?;
    if status.success() { Ok(()) } else { Err(Failure::from(format!("{} failed ({status})", words[0].display()))) }
}

/// An `Err` says why, with what the program printed on stderr.
pub fn capture(words: &[OsString], input: Option<&[u8]>) -> std::result::Result<Output, String> {
    let feed = |bytes: &[u8]| {
        let mut file = tempfile::tempfile()?;
        file.write_all(bytes).and_then(|()| file.rewind()).map(|()| Stdio::from(file))
    };
    let output = input.map_or(Ok(Stdio::null()), feed).and_then(|stdin| command(words).stdin(stdin).output());
    match output.map_err(|fault| format!("cannot run {}: {fault}", words[0].display()))? {
        output if output.status.success() => Ok(output),
        output => Err(format!(
            "{} failed ({})\n{}",
            words[0].display(),
            output.status,
            String::from_utf8_lossy(&output.stderr).trim_end()
        )),
    }
}
