//! The file system and the preprocessors, as the translation sees them.

use std::path::{Path, PathBuf};

use acc2cu::options::{Form, Language};
use acc2cu::{Files, Summary};
use serde::{Deserialize, Serialize};

use super::process::{self, words};
use super::{Failure, Result, commands, output, runtime, toolchain};
use crate::cli::flags::Invocation;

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
}

impl Disk<'_> {
    fn module_folder(&self) -> &Path {
        self.invocation.module_folder.as_deref().unwrap_or(Path::new("."))
    }

    /// The first of that name along gfortran's search path, which starts at `first`.
    fn search(&self, first: &Path, name: &Path) -> Option<PathBuf> {
        let folders = [first, output::folder_of(self.source)]
            .into_iter()
            .chain(self.invocation.include_folders.iter().map(PathBuf::as_path));
        folders.chain([self.module_folder()]).map(|folder| folder.join(name)).find(|path| path.is_file())
    }

    /// Once gfortran has written the module's `.mod`.
    pub fn store(&self, summary: &Summary) -> Result<()> {
        let module = self.module_folder().join(format!("{}.mod", summary.module));
        let Ok(compiled) = std::fs::read(&module) else { return Ok(()) };
        let stored = Stored { version: SUMMARY_VERSION, module_digest: output::digest(&[&compiled]), summary };
        output::write(
            &module.with_extension(SUMMARY_SUFFIX),
            &serde_json::to_vec(&stored).map_err(|fault| fault.to_string())?,
        )
    }
}

impl Files for Disk<'_> {
    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        std::fs::read(path).ok()
    }

    fn preprocess(&self, path: &Path, language: Language) -> std::result::Result<Vec<u8>, String> {
        let form =
            if matches!(language, Language::Fortran { form: Form::Free, .. }) { "-ffree-form" } else { "-ffixed-form" };
        // Without the last flag, line markers stand in the middle of expressions.
        let own = if language == Language::C {
            words!["-E", "-dD", "-ftrack-macro-expansion=0", path]
        } else {
            words!["-E", "-cpp", "-x", "f95-cpp-input", form, path]
        };
        let command = [
            toolchain::host_compiler(language)?,
            commands::host_flags(
                self.invocation,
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

    fn find_include(&self, name: &Path) -> Option<PathBuf> {
        self.search(output::folder_of(self.source), name)
    }

    fn summary(&self, module: &str) -> Option<Summary> {
        let compiled = self.search(Path::new("."), Path::new(&format!("{module}.mod")))?;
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

    fn sources(&self) -> &[PathBuf] {
        &self.invocation.sources
    }
}
