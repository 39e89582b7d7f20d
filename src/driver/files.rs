//! The file system and the preprocessors, as the translation sees them.

use std::path::{Path, PathBuf};

use acc2cu::options::Language;
use acc2cu::{Files, Summary};
use serde::{Deserialize, Serialize};

use super::process::{self, words};
use super::{Failure, Result, commands, output, runtime, toolchain};
use crate::cli::invocation::Invocation;

const SUMMARY_SUFFIX: &str = "acc2cu";
const SUMMARY_VERSION: u32 = 1;

/// The file beside a module's `.mod`.
#[derive(Serialize, Deserialize)]
struct Stored<S> {
    version: u32,
    /// Of the `.mod`. If another compiler run replaces that, the summary no longer counts.
    module_digest: String,
    summary: S,
}

pub struct Disk<'a> {
    pub invocation: &'a Invocation,
    pub source: &'a Path,
    /// Commands that compile other sources of the program.
    others: &'a [Invocation],
}

impl<'a> Disk<'a> {
    pub fn new(invocation: &'a Invocation, source: &'a Path, others: &'a [Invocation]) -> Self {
        Disk { invocation, source, others }
    }

    /// Each source is read with its own flags.
    fn command_for(&self, source: &Path) -> &Invocation {
        let compiles_it = |other: &&Invocation| source != self.source && other.sources.iter().any(|its| its == source);
        self.others.iter().find(compiles_it).unwrap_or(self.invocation)
    }

    fn module_folder(&self) -> &Path {
        self.invocation.module_folder.as_deref().unwrap_or(Path::new("."))
    }

    /// The first of that name along gfortran's search path, which starts at `first`.
    fn search(&self, first: &Path, name: &Path, source: &Path) -> Option<PathBuf> {
        let folders = [first, output::folder_of(source)]
            .into_iter()
            .chain(self.command_for(source).include_folders.iter().map(PathBuf::as_path));
        folders.chain([self.module_folder()]).map(|folder| folder.join(name)).find(|path| path.is_file())
    }

    /// Once gfortran has written the module's `.mod`.
    pub fn store(&self, summary: &Summary) -> Result<()> {
        let module = self.module_folder().join(format!("{}.mod", summary.module));
        let Ok(compiled) = std::fs::read(&module) else { return Ok(()) };
        let stored = Stored { version: SUMMARY_VERSION, module_digest: output::digest(&[&compiled]), summary };
        let text = serde_json::to_vec(&stored).map_err(|fault| fault.to_string())?;
        let path = module.with_extension(SUMMARY_SUFFIX);
        if std::fs::read(&path).is_ok_and(|old| old == text) {
            return Ok(());
        }
        // Kernels hold copies of a module's procedures. gfortran leaves the `.mod` alone if only those change.
        output::write(&module, &compiled)?;
        output::write(&path, &text)
    }
}

impl Files for Disk<'_> {
    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        output::read_source(path).ok()
    }

    fn preprocess(&self, path: &Path, language: Language) -> std::result::Result<Vec<u8>, String> {
        // Without the last flag, line markers stand in the middle of expressions.
        let own = if language == Language::C {
            words!["-E", "-dD", "-ftrack-macro-expansion=0", path]
        } else {
            [words!["-E"], commands::as_fortran_to_preprocess(language), words![path]].concat()
        };
        let command = [
            toolchain::host_compiler(language)?,
            commands::host_flags(
                self.command_for(path),
                language,
                &runtime::sources().map_err(Failure::into_message)?,
                Path::to_owned,
            ),
            words!["-w"],
            own,
        ]
        .concat();
        Ok(process::capture(&command, None)?.stdout)
    }

    fn expand_macros(&self, text: &[u8]) -> std::result::Result<Vec<u8>, String> {
        let command =
            [toolchain::host_compiler(Language::C)?, words!["-E", "-P", "-undef", "-nostdinc", "-w", "-x", "c", "-"]]
                .concat();
        Ok(process::capture(&command, Some(text))?.stdout)
    }

    fn find_include(&self, name: &Path, includer: &Path) -> Option<PathBuf> {
        self.search(output::folder_of(includer), name, includer)
    }

    fn summary(&self, module: &str) -> Option<Summary> {
        let compiled = self.search(Path::new("."), Path::new(&format!("{module}.mod")), self.source)?;
        let stored: Stored<Summary> =
            serde_json::from_slice(&self.read(&compiled.with_extension(SUMMARY_SUFFIX))?).ok()?;
        (stored.version == SUMMARY_VERSION && stored.module_digest == output::digest(&[&self.read(&compiled)?]))
            .then_some(stored.summary)
    }

    fn neighbours(&self) -> Vec<PathBuf> {
        let entries = std::fs::read_dir(output::folder_of(self.source)).into_iter().flatten().flatten();
        let mut paths: Vec<PathBuf> = entries.map(|entry| self.source.with_file_name(entry.file_name())).collect();
        paths.sort();
        paths
    }

    fn sources(&self) -> Vec<&Path> {
        [self.invocation]
            .into_iter()
            .chain(self.others)
            .flat_map(|command| &command.sources)
            .map(AsRef::as_ref)
            .collect()
    }
}
