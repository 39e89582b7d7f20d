//! The summaries that carry a C file's routines to the regions of later commands, and where those look for them.
//!
//! The front end sees the summary `FOLDER/NAME.c.acc2cu` as the source `FOLDER/NAME.c.acc2cu/NAME.c`.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use acc2cu::Files;
use acc2cu::options::Language;
use serde::{Deserialize, Serialize};

use super::files::Disk;
use super::modules::SUMMARY_SUFFIX;
use super::process::words;
use super::{Result, link, output, warn};

const VERSION: u32 = 1;

/// Each character of a string stands for one byte.
#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    /// The source's absolute path when it was compiled.
    source: String,
    text: String,
    /// With the flags of that command.
    preprocessed: String,
}

fn as_characters(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

fn as_bytes(characters: &str) -> Vec<u8> {
    characters.chars().map(|character| character as u8).collect()
}

impl Stored {
    fn read(path: &Path) -> Option<Stored> {
        let stored: Stored = serde_json::from_slice(&std::fs::read(path).ok()?).ok()?;
        (stored.version == VERSION).then_some(stored)
    }

    fn source(&self) -> PathBuf {
        OsString::from_vec(as_bytes(&self.source)).into()
    }
}

/// The summary that `source` lies in, if it is no file of its own.
pub fn summary_holding(source: &Path) -> Option<&Path> {
    source
        .parent()
        .filter(|parent| parent.extension().is_some_and(|suffix| suffix == SUMMARY_SUFFIX) && parent.is_file())
}

pub fn text_of(source: &Path) -> Option<Vec<u8>> {
    Some(as_bytes(&Stored::read(summary_holding(source)?)?.text))
}

pub fn preprocessed_text_of(source: &Path) -> Option<Vec<u8>> {
    Some(as_bytes(&Stored::read(summary_holding(source)?)?.preprocessed))
}

/// What stands for the file at `path` if that is a summary. A source that has been edited since is itself the better guess.
fn summarised_source(path: &Path) -> Option<PathBuf> {
    let name = path.file_name()?.as_encoded_bytes();
    let is_of_c = name.ends_with(format!(".c.{SUMMARY_SUFFIX}").as_bytes());
    let stored = is_of_c.then(|| Stored::read(path))??;
    let source = stored.source();
    let is_edited = output::read_source(&source).is_ok_and(|text| text != as_bytes(&stored.text));
    if is_edited { Some(source) } else { Some(path.join(source.file_name()?)) }
}

impl Disk<'_> {
    /// Writes the summary of this source, which defines routines, where those of modules go.
    pub fn store_routines(&self) -> Result<()> {
        let source = output::absolute(self.source);
        let stored = Stored {
            version: VERSION,
            source: as_characters(source.as_os_str().as_encoded_bytes()),
            text: as_characters(&output::read_source(self.source)?),
            preprocessed: as_characters(&self.preprocess(self.source, Language::C)?),
        };
        let text = serde_json::to_vec(&stored).map_err(|fault| fault.to_string())?;
        // The name may be taken by a file of the user's, or by the summary of a like-named source in another folder.
        let name = |number: u32| -> OsString {
            let infix = if number == 1 { String::new() } else { format!(".{number}") };
            words![source.file_stem().unwrap_or_default(), format!("{infix}.c.{SUMMARY_SUFFIX}")].into_iter().collect()
        };
        let is_free = |path: &PathBuf| {
            let is_replaced = |old: Stored| !old.source().exists() || output::is_same_file(&old.source(), &source);
            path.symlink_metadata().is_err() || Stored::read(path).is_some_and(is_replaced)
        };
        let path = (1..).map(|number| self.module_folder().join(name(number))).find(is_free).unwrap_or_default();
        if !std::fs::read(&path).is_ok_and(|old| old == text)
            && let Err(failure) = output::write(&path, &text)
        {
            warn(&format!("{}; name a folder with -J, so that other files find its routines", failure.into_message()));
        }
        Ok(())
    }

    /// Summaries come first, the newest first, since they know the flags that their sources need.
    pub fn search_for_routines(&self, headers: &[PathBuf]) -> Vec<PathBuf> {
        let linked = self.invocation.inputs.iter().filter_map(|input| {
            let path = input.path();
            link::after(path.as_os_str(), "-L").map(Path::new).or(path.is_file().then(|| output::folder_of(path)))
        });
        let folders = (headers.iter().map(|header| output::folder_of(header)))
            .chain([Path::new("."), self.module_folder()])
            .chain(self.invocation.include_folders.iter().map(PathBuf::as_path))
            .chain(linked);
        let mut seen = BTreeSet::new();
        let files: Vec<PathBuf> = folders
            .filter(|folder| folder.canonicalize().is_ok_and(|real| seen.insert(real)))
            .flat_map(output::files_in)
            .collect();

        let mut summaries: Vec<_> = files.iter().filter_map(|path| Some((path, summarised_source(path)?))).collect();
        summaries.sort_by_key(|(path, _)| Reverse(path.metadata().and_then(|file| file.modified()).ok()));
        let is_distant_c = |path: &&PathBuf| {
            self.invocation.options.language(path) == Some(Language::C)
                && !output::is_same_file(output::folder_of(path), output::folder_of(self.source))
        };
        summaries.into_iter().map(|(_, source)| source).chain(files.iter().filter(is_distant_c).cloned()).collect()
    }
}
