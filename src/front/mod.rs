//! The front ends: the only users of tree-sitter. Each turns a file into a [`Unit`] of the IR.

mod builder;
mod c;
mod control;
mod directive;
mod fortran;
mod liveness;
mod markers;
mod syntax;

use std::cell::RefCell;
use std::path::Path;

use crate::Files;
use crate::ir::Unit;
use crate::options::{Language, Options};
use crate::report::diagnostic::{Diagnostic, error};
use crate::source::{Sources, Span};
pub use fortran::Summary;

/// Inlining can double a region at each level of calls. Real programs stay far below this.
const MOST_INLINED_CALLS: usize = 5000;

pub struct Environment<'a> {
    pub files: &'a dyn Files,
    pub options: &'a Options,
    pub sources: RefCell<Sources>,
}

impl Environment<'_> {
    /// The other sources of the command line.
    fn companions(&self) -> impl Iterator<Item = (&Path, Language)> {
        let main = self.sources.borrow().path(Sources::MAIN).to_owned();
        let others = self.files.sources().iter().filter(move |path| **path != main);
        others.filter_map(|path| Some((path.as_path(), self.options.language(path)?)))
    }
}

#[derive(Default)]
pub struct Parsed {
    /// `None` for a file without directives.
    pub unit: Option<Unit>,
    pub summaries: Vec<Summary>,
}

pub fn parse(
    path: &Path,
    text: &[u8],
    language: Language,
    environment: &Environment,
    diagnostics: &mut Vec<Diagnostic>,
) -> Parsed {
    let parsed = match language {
        Language::C => {
            c::parse(path, text, environment, diagnostics).map(|unit| Parsed { unit, summaries: Vec::new() })
        }
        Language::Fortran { .. } => fortran::parse(path, text, language, environment, diagnostics),
    };
    parsed.unwrap_or_else(|fault| {
        diagnostics.push(*fault);
        Parsed::default()
    })
}

fn no_source(span: Span, name: &str) -> Box<Diagnostic> {
    error(span, format!("`{name}` cannot run on the device: it is not a maths function, and its source is not at hand"))
        .at(name)
        .help("move the call out of the region, or name the file that defines it on the same command line")
}

fn recursion(span: Span, name: &str) -> Box<Diagnostic> {
    error(span, format!("`{name}` is recursive, so it cannot be translated for the device"))
        .at(name)
        .help("write it as a loop")
}

fn too_many_calls(span: Span) -> Box<Diagnostic> {
    error(span, format!("the region holds more than {MOST_INLINED_CALLS} calls once they are expanded"))
        .help("split the region")
}
