//! The front ends: the only users of tree-sitter. Each turns a file into a [`Unit`] of the IR.

mod builder;
mod c;
mod control;
mod directive;
mod files;
mod fortran;
mod linking;
mod liveness;
mod markers;
mod openmp;
mod procedures;
mod syntax;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::diagnostic::{Diagnostic, error};
use crate::ir::Unit;
use crate::options::{Language, Options};
use crate::source::{FileId, Sources, Span};
pub use c::cxx_refusal;
pub use files::Files;
pub use fortran::Summary;
pub use linking::{Linking, MARK_PREFIX, SECTIONS_SYMBOL};

pub struct Environment<'a> {
    pub files: &'a dyn Files,
    pub options: &'a Options,
    pub sources: RefCell<Sources>,
    /// The files that the translation rests on.
    pub dependencies: RefCell<BTreeSet<FileId>>,
    pub linking: RefCell<BTreeSet<Linking>>,
}

impl Environment<'_> {
    /// What `read` returns, and the files that it has come across.
    fn tracked<T>(&self, read: impl FnOnce() -> T) -> (T, Vec<FileId>) {
        let start = self.sources.borrow().log.len();
        let found = read();
        (found, self.sources.borrow().log[start..].to_vec())
    }

    fn depend_on(&self, files: &[FileId]) {
        self.dependencies.borrow_mut().extend(files);
    }

    /// Whether a line of the file holds `name`, and one of `keywords` if there are any. Parsing costs far more.
    fn mentions(&self, path: &Path, name: &str, keywords: &[&str]) -> bool {
        let text = String::from_utf8_lossy(&self.files.read(path).unwrap_or_default()).to_ascii_lowercase();
        let name = name.to_ascii_lowercase();
        let has_keyword = |line: &str| keywords.is_empty() || keywords.iter().any(|keyword| line.contains(keyword));
        text.lines().any(|line| line.contains(&name) && has_keyword(line))
    }

    /// The other sources of the command line.
    fn companions(&self) -> impl Iterator<Item = (&Path, Language)> {
        let main = self.sources.borrow().path(Sources::MAIN).to_owned();
        let others = self.files.sources().into_iter().filter(move |path| *path != main);
        others.filter_map(|path| Some((path, self.options.language(path)?)))
    }

    /// The sources beside this one that other commands compile, and that hold one of `names` in any case.
    fn neighbours(&self, names: &[String]) -> Vec<(PathBuf, Language)> {
        let named = self.files.sources();
        let others =
            self.files.neighbours().into_iter().filter(|path| !names.is_empty() && !named.contains(&path.as_path()));
        let sources = others.filter_map(|path| self.options.language(&path).map(|language| (path, language)));
        sources.filter(|(path, _)| names.iter().any(|name| self.mentions(path, name, &[]))).collect()
    }
}

/// The symbol that stands for this version of a file with routines.
fn mark_of<'a>(path: &Path, code: impl Iterator<Item = &'a [u8]>) -> String {
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    format!("{MARK_PREFIX}{name}_{}", digest_of(code))
}

fn digest_of<'a>(code: impl Iterator<Item = &'a [u8]>) -> String {
    let digest = code.fold(Sha256::new(), |digest, part| digest.chain_update(part).chain_update(" ")).finalize();
    digest[..4].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// For a directive that has no bytes of its own in the user's file. The front end then starts again, from a
/// text with every include and macro expanded.
fn hidden(span: Span) -> Box<Diagnostic> {
    error(span, HIDDEN).help("write it out in the file that is compiled")
}

const HIDDEN: &str = "acc2cu cannot find where this stands in the file";

#[derive(Default)]
pub struct Parsed {
    /// `None` for a file without directives.
    pub unit: Option<Unit>,
    pub summaries: Vec<Summary>,
    pub used_modules: BTreeSet<String>,
}

pub fn parse(
    path: &Path,
    text: &[u8],
    language: Language,
    environment: &Environment,
    diagnostics: &mut Vec<Diagnostic>,
) -> Parsed {
    let attempt = |is_flattened, diagnostics: &mut Vec<Diagnostic>| match language {
        Language::C => c::parse(path, text, is_flattened, environment, diagnostics)
            .map(|unit| Parsed { unit, ..Parsed::default() }),
        Language::Fortran { .. } => fortran::parse(path, text, language, is_flattened, environment, diagnostics),
    };
    let mut parsed = attempt(false, diagnostics);
    if diagnostics.iter().chain(parsed.as_ref().err().map(|fault| &**fault)).any(|fault| fault.message == HIDDEN) {
        diagnostics.clear();
        parsed = attempt(true, diagnostics);
    }
    parsed.unwrap_or_else(|fault| {
        diagnostics.push(*fault);
        Parsed::default()
    })
}

fn no_source(span: Span, name: &str) -> Box<Diagnostic> {
    error(span, format!("`{name}` cannot run on the device: it is not a maths function, and its source is not at hand"))
        .at(name)
        .help(
            "move the call out of the region, or name the file that defines it on the same command line; a \
               `routine` is also found in the same folder, in a `-I` folder, or through the summary that compiling its \
               file with acc2cu leaves",
        )
}

fn too_deep(span: Span, limit: usize, what: &str) -> Box<Diagnostic> {
    error(span, format!("this is nested more deeply than the limit of {limit} {what}")).help("split it")
}
