//! The file system and the preprocessors, as the translation sees them.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use acc2cu::options::{Language, Options};
use acc2cu::source::Reader;
use acc2cu::{Files, Summary};
use tempfile::TempDir;

use super::invocation::Invocation;
use super::process::{self, words};
use super::{Failure, commands, indented, output, routines, runtime, toolchain};

pub struct Disk<'a> {
    pub invocation: &'a Invocation,
    pub source: &'a Path,
    /// Commands that compile other sources of the program.
    others: &'a [Invocation],
    pub summaries_read: RefCell<BTreeSet<PathBuf>>,
}

impl<'a> Disk<'a> {
    pub fn new(invocation: &'a Invocation, source: &'a Path, others: &'a [Invocation]) -> Self {
        Disk { invocation, source, others, summaries_read: RefCell::default() }
    }

    /// Each source is read with its own flags.
    fn command_for(&self, source: &Path) -> &Invocation {
        let compiles_it = |other: &&Invocation| source != self.source && other.sources.iter().any(|its| its == source);
        self.others.iter().find(compiles_it).unwrap_or(self.invocation)
    }

    pub fn module_folder(&self) -> &Path {
        self.invocation.module_folder.as_deref().unwrap_or(Path::new("."))
    }

    /// The first of that name along gfortran's search path, which starts at `first`.
    pub fn search(&self, first: &Path, name: &Path, source: &Path) -> Option<PathBuf> {
        let folders = [first, output::folder_of(source)]
            .into_iter()
            .chain(self.command_for(source).include_folders.iter().map(PathBuf::as_path));
        folders.chain([self.module_folder()]).map(|folder| folder.join(name)).find(|path| path.is_file())
    }
}

const COPY: &str = "source.F90";

/// A folder in which [`COPY`] holds `text`, and names `path` as its origin.
fn copy_of(path: &Path, text: &[u8], language: Language) -> super::Result<TempDir> {
    let folder = output::scratch_folder()?;
    output::write(&folder.path().join(COPY), &acc2cu::emit::unchanged(path, text, language)).map(|()| folder)
}

impl Reader for Disk<'_> {
    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        output::read_source(path).ok().or_else(|| routines::text_of(path))
    }
}

impl Files for Disk<'_> {
    fn preprocess(&self, path: &Path, language: Language) -> std::result::Result<Vec<u8>, String> {
        if let Some(text) = routines::preprocessed_text_of(path) {
            return Ok(text);
        }
        let unindented = self.read(path).and_then(|text| indented::unindented(&text, language));
        let copy = unindented.map(|text| copy_of(path, &text, language)).transpose().map_err(Failure::into_message)?;
        // Without the last flag, line markers stand in the middle of expressions.
        let own = if language == Language::C {
            words!["-E", "-dD", "-ftrack-macro-expansion=0", path]
        } else {
            let file = copy.as_ref().map_or(path.to_owned(), |folder| folder.path().join(COPY));
            [words!["-E"], commands::as_fortran_to_preprocess(language), words![file]].concat()
        };
        let command = [
            toolchain::host_compiler(language)?,
            copy.iter().flat_map(|_| commands::beside(output::folder_of(path), language)).collect(),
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
        self.summary_beside(&self.module_to_read(module)?)
    }

    fn is_linked_later(&self) -> bool {
        self.invocation.only_compiles
    }

    fn options_of(&self, path: &Path) -> &Options {
        &self.command_for(path).options
    }

    fn neighbours(&self) -> Vec<PathBuf> {
        let files = output::files_in(output::folder_of(self.source));
        files.iter().filter_map(|file| Some(self.source.with_file_name(file.file_name()?))).collect()
    }

    fn distant_sources(&self, headers: &[PathBuf]) -> Vec<PathBuf> {
        self.search_for_routines(headers)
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
