//! Files, processes and caches: everything around the translation itself.

mod build;
mod commands;
mod export;
mod files;
mod output;
mod process;
mod runtime;
mod toolchain;
mod tune;

use std::io::{IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use acc2cu::Outcome;
use acc2cu::options::Language;
use acc2cu::report::diagnostic::Severity;
use acc2cu::report::explain;

use crate::cli::flags::{Format, Invocation};
pub use build::{build, run};
pub use export::translate;
use files::Disk;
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
        self.0.into_iter().for_each(|message| tell(&format!("acc2cu: error: {message}\n")));
        ExitCode::FAILURE
    }
}

pub fn warn(message: &str) {
    tell(&format!("acc2cu: warning: {message}\n"));
}

/// There is nowhere to report that stderr is closed.
fn tell(text: &str) {
    _ = std::io::stderr().write_all(text.as_bytes());
}

fn print(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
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
    disk: Disk<'a>,
    outcome: Outcome,
}

/// Prints the diagnostics of every source, and fails if any has an error.
fn translate_all(invocation: &Invocation) -> Result<Vec<Translated<'_>>> {
    let mut all = Vec::new();
    for (path, language) in
        invocation.sources.iter().filter_map(|path| Some((path, invocation.options.language(path)?)))
    {
        let (text, disk) = (output::read(path)?, Disk { invocation, source: path });
        let outcome = acc2cu::translate(path, &text, language, &invocation.options, &disk);
        for diagnostic in
            outcome.diagnostics.iter().filter(|found| !invocation.is_quiet || found.severity == Severity::Error)
        {
            tell(&(diagnostic.render(&outcome.sources, &disk, std::io::stderr().is_terminal()) + "\n"));
        }
        all.push(Translated { path, language, text, disk, outcome });
    }
    if all.iter().any(|translated| acc2cu::has_error(&translated.outcome.diagnostics)) {
        Err(Failure(None))
    } else {
        Ok(all)
    }
}

fn require_sources(invocation: &Invocation) -> Result<()> {
    if invocation.sources.is_empty() { Err("no C or Fortran source is named".into()) } else { Ok(()) }
}

pub fn explain(invocation: &Invocation) -> Result<()> {
    require_sources(invocation)?;
    let (mut text, mut regions) = (String::new(), Vec::new());
    for Translated { path, disk, outcome, .. } in translate_all(invocation)? {
        let Some(translation) = &outcome.translation else {
            text += &if invocation.format == Format::Text {
                format!("{} has no directives.\n", path.display())
            } else {
                String::new()
            };
            continue;
        };
        let found = explain::regions(translation, &outcome.sources);
        text += &match invocation.format {
            Format::Text => explain::text(&found, &outcome.sources, &disk, std::io::stdout().is_terminal()),
            Format::Dot => acc2cu::report::graph::dot(translation, &outcome.sources),
            Format::Json => String::new(),
        };
        regions.extend(found);
    }
    print(&if invocation.format == Format::Json { explain::json(&regions) } else { text })
}
