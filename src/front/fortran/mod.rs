//! The Fortran front end: finds the directives of a file, and lowers the code that they govern.
//!
//! Each part uses only those before it: syntax, resolve, lower, host, cuda, walk.

mod cuda;
mod host;
mod lower;
mod resolve;
mod syntax;
mod walk;

use std::path::Path;

use super::directive::Directive;
use super::{Environment, Parsed};
use crate::diagnostic::{Diagnostic, Result};
use crate::ir::{Spelling, Unit};
use crate::options::Language;
use crate::source::HostText;
use host::HostCode;
use resolve::library::{self, Library};
use syntax::structure;
use syntax::words::Keyword;

pub use resolve::library::Summary;

pub fn parse(
    path: &Path,
    text: &[u8],
    language: Language,
    is_flattened: bool,
    environment: &Environment,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Parsed> {
    let (read, files) = environment.tracked(|| library::read(path, text, language, is_flattened, environment));
    environment.depend_on(&files);
    let (lines, flattened) = read?;
    let directives: Vec<Directive> = lines
        .iter()
        .filter(|line| line.is_directive)
        .filter_map(|line| Directive::parse(&line.text, line.span).ok())
        .collect();
    let uses_runtime = lines.iter().any(|line| line.text.contains("acc_"));
    let units = structure::units(lines.clone(), diagnostics);
    let summaries = units.iter().filter_map(|(unit, lines)| Summary::of(unit, lines, environment)).collect();
    let used_modules = units.iter().flat_map(|(unit, _)| library::uses(unit)).collect();
    let (options, has_own) = (environment.options, !directives.is_empty() || language.is_cuda());
    let targets = lines.iter().flat_map(|line| &line.openmp_before).filter(|_| options.openmp || !has_own);
    diagnostics.extend(targets.into_iter().find_map(|found| found.refusal(options.openmp)));
    // A directive that does not parse would leave its partner without a match.
    if crate::diagnostic::has_error(diagnostics) {
        return Ok(Parsed { unit: None, summaries, used_modules });
    }

    let spelling = Spelling { c_sections: None, legacy: directives.iter().any(|directive| directive.is_legacy) };
    let placing: Vec<Directive> = directives.into_iter().filter(Directive::places_data).collect();
    let is_whole_program = spelling.legacy || units.iter().any(|(unit, _)| unit.keyword() == Keyword::Program);
    let unit = Unit {
        spelling,
        data_may_be_present: !is_whole_program || uses_runtime || options.managed || !placing.is_empty(),
        host: flattened.unwrap_or_else(|| HostText::of_main(text)),
        exported: units
            .iter()
            .filter_map(|(unit, _)| Some((unit.header.as_ref()?.span(), library::exported_name(unit))))
            .collect(),
        own_mark: library::mark(path, &lines, units.iter().map(|(unit, _)| unit), options),
        ..Unit::default()
    };
    let library = Library::new(environment, language.is_cuda(), units.iter().map(|(unit, _)| unit.clone()).collect());
    let mut code = HostCode::new(&library, &lines, &placing, unit, diagnostics);
    units.iter().for_each(|(unit, _)| code.walk(unit));
    let unit = Unit { needed_marks: library.needed_marks.take(), ..code.finish()? };
    Ok(Parsed {
        unit: Some(unit).filter(|unit| has_own || !unit.sites.is_empty() || !unit.rewrites.is_empty()),
        summaries,
        used_modules,
    })
}
