//! The host's code: the calls that stand for its directives, and the statements that acc2cu adds or rewrites.

mod allocations;
mod blocks;
pub mod changes;
mod declare;
pub mod enclosing;
mod host_data;
mod left_alone;
mod links;
mod mirrors;
mod packing;
pub mod placement;
mod procedure_numbers;

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::rc::Rc;

use super::lower::outer::{attachments, guards};
use super::lower::{Context, Lowering};
use super::resolve::designators::Reader;
use super::resolve::library::Library;
use super::syntax::lines::{Line, cuda_sentinel};
use super::syntax::structure::{Item, Scope};
use super::syntax::words::Keyword;
use crate::diagnostic::{Diagnostic, Result};
use crate::front::builder::Builder;
use crate::front::directive::{Directive, Kind};
use crate::front::hidden;
use crate::ir::{Construct, Piece, Site, Unit};
use crate::source::{self, Span};
use changes::{Changes, pieces};
use enclosing::Enclosing;

/// One file, while it is rewritten.
pub struct HostCode<'a> {
    pub library: &'a Library<'a>,
    pub lines: &'a [Line],
    indices: HashMap<Span, usize>,
    pub placing: &'a [Directive],
    /// Where each line of the file starts, and where the last one ends.
    line_starts: Vec<usize>,
    /// Of the point that has been reached.
    pub enclosing: Enclosing,
    pub changes: Changes,
    pub needs: Needs,
    pub temporaries: usize,
    /// The procedures that regions know by their numbers.
    numbered: BTreeSet<i64>,
    pub unit: Unit,
    pub diagnostics: &'a mut Vec<Diagnostic>,
}

/// What the procedure being rewritten needs ahead of its statements.
#[derive(Default)]
pub struct Needs {
    /// Each a module and a name in it.
    pub imports: BTreeSet<(String, String)>,
    /// Modules whose device data of fixed size it uses.
    pub set_ups: BTreeSet<String>,
    /// The statements that allocate its own.
    pub allocations: Vec<String>,
}

/// A name of acc2cu's for something of the user's, within Fortran's 63 characters.
pub fn derived_name(purpose: &str, name: &str) -> String {
    format!("acc2cu_{purpose}_{name}").chars().take(63).collect()
}

impl<'a> HostCode<'a> {
    pub fn new(
        library: &'a Library<'a>,
        lines: &'a [Line],
        placing: &'a [Directive],
        mut unit: Unit,
        diagnostics: &'a mut Vec<Diagnostic>,
    ) -> Self {
        let mut line_starts = vec![0];
        for line in source::lines(&unit.host.bytes) {
            let start = line_starts[line_starts.len() - 1];
            unit.blanked.extend(
                cuda_sentinel(line)
                    .filter(|_| library.is_cuda)
                    .map(|sentinel| start + sentinel.start..start + sentinel.end),
            );
            line_starts.push(start + line.len());
        }
        HostCode {
            library,
            lines,
            indices: lines.iter().map(|line| (line.span, line.index)).collect(),
            placing,
            line_starts,
            enclosing: Enclosing::default(),
            changes: Changes::default(),
            needs: Needs::default(),
            temporaries: 0,
            numbered: BTreeSet::new(),
            unit,
            diagnostics,
        }
    }

    pub fn finish(mut self) -> Result<Unit> {
        self.name_procedures();
        if self.library.is_cuda {
            self.changes.spell_out_pointer_kind(self.lines);
        }
        self.unit.rewrites = std::mem::take(&mut self.changes).rewrites(self.lines, |span| self.bytes(span))?;
        Ok(self.unit)
    }

    pub fn report(&mut self, outcome: Result<()>) {
        self.diagnostics.extend(outcome.err().map(|fault| *fault));
    }

    pub fn reader<'s>(&'s self, scope: &'s Rc<Scope>) -> Reader<'s> {
        Reader { library: self.library, scope, aliases: &self.enclosing.aliases }
    }

    pub fn index_of(&self, item: &Item) -> Option<usize> {
        let Item::Directive(directive) = item else { return item.first().map(|first| first.line.index) };
        self.index_at(directive.span)
    }

    /// Of the last statement or directive that has those lines.
    pub fn index_at(&self, span: Span) -> Option<usize> {
        self.indices.get(&span).copied()
    }

    /// The index of the line.
    pub fn first_executable(&self, scope: &Rc<Scope>) -> Option<usize> {
        let is_declarative = |item: &&Item| match item {
            Item::Directive(directive) => matches!(directive.kind, Kind::Routine | Kind::Declare),
            _ => false,
        };
        self.library
            .after_statement_functions(scope)
            .iter()
            .find(|item| !is_declarative(item))
            .and_then(|item| self.index_of(item))
    }

    pub fn add_module_procedure(&mut self, module: &Scope, name: &str, suffix: &str, body: Vec<Piece>) {
        let Some(end) = &module.body_end else { return };
        let procedure =
            [pieces([format!("subroutine {name}(){suffix}")]), body, pieces(["end subroutine".to_owned()])].concat();
        let change = self.changes.at(end.index);
        let is_first = change.before.is_empty();
        change.before.splice(0..0, pieces((module.keyword() == Keyword::Module).then(|| format!("public :: {name}"))));
        match end.text.as_str() {
            "contains" => change.after.extend(procedure),
            _ => change.before.extend([pieces(is_first.then(|| "contains".to_owned())), procedure].concat()),
        }
    }

    /// As it can stand between apostrophes.
    pub fn file_name(&self, span: Span) -> String {
        let sources = self.library.environment.sources.borrow();
        let name = sources.path(span.file).file_name().unwrap_or_default().as_encoded_bytes();
        name.iter().map(|&byte| if byte < b' ' || byte == b'\'' { '?' } else { char::from(byte) }).collect()
    }

    pub fn bytes(&self, span: Span) -> Result<Range<usize>> {
        let number = |line: u32| self.unit.host.number_of(span.file, line).ok_or_else(|| hidden(span));
        Ok(self.line_starts[number(span.line)? as usize - 1]..self.line_starts[number(span.last_line)? as usize])
    }

    /// For code at `span` that ends at `end`.
    pub fn lowering(&self, scope: &Rc<Scope>, span: Span, construct: Option<Construct>, end: Span) -> Lowering<'a> {
        Lowering::new(Builder::new(span, construct, self.unit.spelling), self.library, self.context(scope, end))
    }

    pub fn context(&self, scope: &Rc<Scope>, end: Span) -> Context<'a> {
        Context {
            scope: scope.clone(),
            associations: self.enclosing.associations.clone(),
            placing: self.placing,
            end,
            is_kernel: false,
            linked: Default::default(),
        }
    }

    /// Returns its call.
    pub fn add_site(&mut self, mut site: Site, mut lowering: Lowering) -> Piece {
        attachments::settle(&mut site);
        let outcome = guards::settle(&mut site);
        self.report(outcome);
        self.diagnostics.append(&mut lowering.builder.warnings);
        self.needs.set_ups.extend(lowering.outer.set_ups);
        self.numbered.extend(lowering.outer.numbered);
        self.unit.sites.push(site);
        Piece::Site(self.unit.sites.len() - 1)
    }
}
