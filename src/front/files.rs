//! How the front ends reach files and preprocessors, which the caller provides.

use std::path::{Path, PathBuf};

use super::Summary;
use crate::options::{Language, Options};
use crate::source::Reader;

/// What translation needs of the world outside. An `Err` is what the tool printed.
pub trait Files: Reader {
    /// With line markers, and for C with the definitions of its macros.
    fn preprocess(&self, path: &Path, language: Language) -> Result<Vec<u8>, String>;
    /// Runs C's preprocessor over a text that includes nothing.
    fn expand_macros(&self, text: &[u8]) -> Result<Vec<u8>, String>;
    /// The file that a Fortran `include` line names.
    fn find_include(&self, name: &Path, includer: &Path) -> Option<PathBuf>;
    /// What the translation of a module left for its users.
    fn summary(&self, module: &str) -> Option<Summary>;
    /// All the sources of the command line. A region may call into any of them.
    fn sources(&self) -> Vec<&Path>;
    /// Whether a later command links this file, by when the others of this command may have been compiled again.
    fn is_linked_later(&self) -> bool;
    /// The options that a source of the command line is compiled with.
    fn options_of(&self, path: &Path) -> &Options;
    /// The files in the folder of the one being translated. A `routine` may be defined in any of them.
    fn neighbours(&self) -> Vec<PathBuf>;
    /// Other C sources that may define a routine which these files declare, the likeliest first.
    fn distant_sources(&self, headers: &[PathBuf]) -> Vec<PathBuf>;
}
