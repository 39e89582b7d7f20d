//! Files, processes and caches: everything around the translation itself.

mod assembler;
mod build;
pub mod cmake;
mod commands;
mod compile;
mod conflicts;
mod depfile;
mod explain;
mod export;
mod files;
mod generated;
mod indented;
pub mod interrupts;
pub mod invocation;
mod link;
mod modules;
mod mpi;
mod output;
mod process;
mod routines;
mod run;
mod runtime;
mod toolchain;
mod tune;

use std::borrow::Cow;
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use acc2cu::Outcome;
use acc2cu::diagnostic::{Diagnostic, Severity};
use acc2cu::options::Language;
use acc2cu::source::Sources;

pub use build::build;
pub use explain::explain;
pub use export::translate;
use files::Disk;
use invocation::{Foreign, Input, Invocation};
pub use run::run;
pub use toolchain::info;
pub use tune::tune;

pub type Result<T> = std::result::Result<T, Failure>;

/// Why a command stops. `None` if that has been printed already.
pub struct Failure(Option<String>);

impl<T: Into<String>> From<T> for Failure {
    fn from(message: T) -> Failure {
        Failure(Some(message.into()))
    }
}

impl Failure {
    fn into_message(self) -> String {
        self.0.unwrap_or_default()
    }

    pub fn report(self) -> ExitCode {
        interrupts::let_finish();
        self.0.into_iter().for_each(|message| tell(&format!("acc2cu: error: {message}\n")));
        ExitCode::FAILURE
    }
}

pub fn warn(message: &str) {
    tell(&format!("acc2cu: warning: {message}\n"));
}

/// There is nowhere to report that stderr is closed.
pub fn tell(text: &str) {
    _ = std::io::stderr().write_all(text.as_bytes());
}

pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    match std::io::stdout().write_all(text.as_ref()) {
        Err(fault) if fault.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write the output: {fault}").into())
        }
        _ => Ok(()),
    }
}

/// One source of the command line, translated.
struct Translated<'a> {
    path: &'a Path,
    language: Language,
    text: Vec<u8>,
    is_as_on_disk: bool,
    disk: Disk<'a>,
    outcome: Outcome,
}

impl Translated<'_> {
    /// What the host compiler gets under another name.
    fn host_text(&self) -> Cow<'_, [u8]> {
        match &self.outcome.translation {
            Some(translation) => Cow::Borrowed(&translation.emitted.host),
            None => Cow::Owned(acc2cu::emit::unchanged(self.path, &self.text, self.language)),
        }
    }

    fn defines(&self, module: &str) -> bool {
        self.outcome.summaries.iter().any(|summary| summary.module == module)
    }
}

/// Prints the diagnostics of every source, and fails if any has an error.
fn translate_all(invocation: &Invocation) -> Result<Vec<Translated<'_>>> {
    for input in &invocation.inputs {
        if let (Input::Foreign(path, Foreign::Cxx), false) = (input, invocation.ignores_directives) {
            require_no_directives(&Disk::new(invocation, path, &[]))?;
        }
    }
    let all: Vec<_> = invocation.sources.iter().map(|path| translate_one(Disk::new(invocation, path, &[]))).collect();
    all.into_iter().collect()
}

fn translate_one(disk: Disk) -> Result<Translated> {
    let (invocation, path) = (disk.invocation, disk.source);
    let language = invocation.options.language(path).ok_or(format!("{} is neither C nor Fortran", path.display()))?;
    let on_disk = output::read_source(path)?;
    let unindented = indented::unindented(&on_disk, language);
    let (is_as_on_disk, text) = (unindented.is_none(), unindented.unwrap_or(on_disk));
    let mut outcome = match invocation.ignores_directives && !language.is_cuda() {
        true => Outcome::untouched(path),
        false => acc2cu::translate(path, &text, language, &invocation.options, &disk),
    };
    show(&outcome.diagnostics, &outcome.sources, &disk)?;
    let real = |path: &PathBuf| routines::summary_holding(path).unwrap_or(path).to_owned();
    outcome.dependencies = outcome.dependencies.iter().map(real).collect();
    Ok(Translated { path, language, text, is_as_on_disk, disk, outcome })
}

fn require_no_directives(disk: &Disk) -> Result<()> {
    let command =
        [commands::foreign_compiler(disk.invocation, Foreign::Cxx)?, process::words!["-w", "-E", disk.source]];
    let outcome = acc2cu::check_cxx(disk.source, &process::capture(&command.concat(), None)?.stdout);
    show(&outcome.diagnostics, &outcome.sources, disk)
}

/// Fails if one is an error.
fn show(diagnostics: &[Diagnostic], sources: &Sources, disk: &Disk) -> Result<()> {
    let is_shown = |found: &&Diagnostic| !disk.invocation.is_quiet || found.severity == Severity::Error;
    for diagnostic in diagnostics.iter().filter(is_shown) {
        tell(&(diagnostic.render(sources, disk, std::io::stderr().is_terminal()) + "\n"));
    }
    if acc2cu::diagnostic::has_error(diagnostics) { Err(Failure(None)) } else { Ok(()) }
}

fn require_sources(invocation: &Invocation) -> Result<()> {
    if invocation.sources.is_empty() { Err("no C or Fortran source is named".into()) } else { Ok(()) }
}
