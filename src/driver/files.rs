//! The file system and the preprocessors, as the translation sees them.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use acc2cu::options::{Language, Options};
use acc2cu::{Files, Summary};

use super::invocation::Invocation;
use super::process::{self, words};
use super::{Failure, commands, output, runtime, toolchain};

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
        self.summary_beside(&self.module_to_read(module)?)
    }

    fn is_linked_later(&self) -> bool {
        self.invocation.only_compiles
    }

    fn options_of(&self, path: &Path) -> &Options {
        &self.command_for(path).options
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
