//! The C front end: finds the directives of a file, and lowers the code that they govern.

mod host;
mod lower;
mod resolve;
mod syntax;

use std::path::Path;

use super::directive::{self, Directive};
use super::{Environment, markers};
use crate::diagnostic::{Diagnostic, Result, error};
use crate::ir::Unit;
use crate::source::{HostText, Sources, Span};
use lower::ChangedPointers;
use resolve::program::Program;
use resolve::routines::Programs;
use syntax::tokens;

/// `None` for a file without directives.
pub fn parse(
    path: &Path,
    text: &[u8],
    is_flattened: bool,
    environment: &Environment,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Option<Unit>> {
    let (program, files) = environment.tracked(|| Program::read(path, true, is_flattened, environment, diagnostics));
    environment.depend_on(&files);
    let Some(mut program) = program? else { return Ok(None) };
    let host = program.flattened.take().unwrap_or_else(|| HostText::of_main(text));
    let spelling = directive::c_spelling(&program.directives, environment.options.sections);
    environment
        .linking
        .borrow_mut()
        .extend(directive::dialect_claim(&program.directives, environment.options.sections));
    let is_whole_program = spelling.legacy || program.scopes.definition("main").is_some();
    let uses_runtime = program.scopes.at_file_scope("acc_copyin").is_some();
    let data_may_be_present = !is_whole_program
        || environment.options.managed
        || uses_runtime
        || program.directives.iter().any(Directive::places_data);
    let (programs, mut changed) = (Programs::new(&program), ChangedPointers::default());
    // A region that changes pointers has a bearing on those before it.
    let unit = loop {
        let (known, mut own) = (changed.clone(), Vec::new());
        let unit = Unit { spelling, data_may_be_present, has_c_semantics: true, ..Unit::default() };
        let unit = host::with_sites(unit, &host, &programs, environment, &mut changed, &mut own);
        if changed == known {
            diagnostics.append(&mut own);
            break unit;
        }
    };
    let own_mark = program.mark(path, environment);
    Ok(Some(Unit { host, own_mark, exported: program.exported(), needed_marks: programs.needed_marks.take(), ..unit }))
}

pub fn cxx_refusal(preprocessed: &[u8], sources: &mut Sources) -> Option<Diagnostic> {
    let lines = markers::lines(preprocessed, Span::line(Sources::MAIN, 1), false, sources);
    let (span, _) = lines.into_iter().find(|(_, line)| tokens::after_pragma_acc(line).is_some())?;
    Some(
        *error(span, "acc2cu does not translate directives in C++")
            .help("move the region to a file whose name ends in a lower-case `.c`"),
    )
}
