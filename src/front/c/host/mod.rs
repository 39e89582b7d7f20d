//! Walks the host code, and makes a site of each directive that needs a call there.

mod addresses;
mod anchors;
mod host_data;
mod host_only;
mod left_alone;

use super::lower::{ChangedPointers, Findings, Lowering};
use super::resolve::program::Program;
use super::resolve::routines::{Programs, accessor};
use super::resolve::scopes;
use super::syntax::name;
use crate::diagnostic::{Diagnostic, Result, error};
use crate::front::builder::with_rows_found;
use crate::front::directive::sites::{self, Surroundings};
use crate::front::directive::{Directive, Kind as DirectiveKind};
use crate::front::syntax::c::{Field, Kind, Node};
use crate::front::{Environment, hidden, openmp};
use crate::ir::{Anchor, Lifetime, Piece, Rewrite, Site, Unit};
use crate::source::{HostText, Sources, Span, string_literal};
use anchors::Original;

/// `unit` with the sites of the main program.
pub fn with_sites<'a>(
    unit: Unit,
    host: &'a HostText,
    programs: &'a Programs<'a>,
    environment: &'a Environment<'a>,
    changed: &'a mut ChangedPointers,
    diagnostics: &'a mut Vec<Diagnostic>,
) -> Unit {
    let program = programs.main;
    let mut walk =
        Walk { programs, environment, original: Original::new(host), unit, changed, diagnostics, reached: Vec::new() };
    for function in program.items.iter().filter(|item| item.kind == Kind::FunctionDefinition) {
        let named = function.field(Field::Declarator).and_then(scopes::declared_name);
        walk.host_code(
            function,
            &Surroundings { procedure: named.map(name).unwrap_or_default().to_owned(), ..Surroundings::default() },
        );
    }

    for (token, placed) in program.tokens.iter().enumerate() {
        let Some(directive) = placed.directive.map(|number| &program.directives[number]) else { continue };
        if !sites::is_site(directive) {
            walk.unit.consumed.extend(walk.original.directive(program, token));
        } else if walk.reached.binary_search(&token).is_err() {
            let outcome = walk.at_file_scope(token, directive);
            walk.diagnostics.extend(outcome.err().map(|fault| *fault));
        }
    }
    walk.add_accessors(host);
    walk.unit
}

struct Walk<'a> {
    programs: &'a Programs<'a>,
    environment: &'a Environment<'a>,
    original: Original<'a>,
    unit: Unit,
    changed: &'a mut ChangedPointers,
    diagnostics: &'a mut Vec<Diagnostic>,
    /// The tokens of the directives that have been dealt with, in order.
    reached: Vec<usize>,
}

impl<'a> Walk<'a> {
    fn host_code(&mut self, node: &Node, around: &Surroundings<'a>) {
        let program = self.programs.main;
        let mut inner = None;
        if let Some((directive, governed)) = program.directive(node) {
            let is_compute = matches!(directive.kind, DirectiveKind::Compute(_));
            let last = if is_compute { node.position.end - 1 } else { node.position.start };
            self.reached.extend(program.token_at(node.position.start)..=program.token_at(last));
            if let Err(fault) = self.site(node, directive, governed, around) {
                self.diagnostics.push(*fault);
            }
            match directive.kind {
                _ if is_compute => return,
                DirectiveKind::Data => inner.insert(around.clone()).data.push(directive),
                _ => {}
            }
        } else if matches!(node.kind, Kind::ForStatement | Kind::WhileStatement | Kind::DoStatement) {
            inner = Some(Surroundings { host_loop: Some(program.span(node)), ..around.clone() });
        }
        node.named().for_each(|child| self.host_code(child, inner.as_ref().unwrap_or(around)));
    }

    /// The functions stand at the end of the file, where every name is declared and none is hidden.
    fn add_accessors(&mut self, host: &HostText) {
        let (accessed, end) = (self.programs.accessed.take(), host.bytes.len());
        let head = |name: &String| format!("static __attribute__((unused)) void *{}(void)", accessor(name));
        let declarations = accessed.iter().map(|name| format!("{};", head(name)));
        let definitions = accessed
            .iter()
            .map(|name| format!("#undef {name}\n{} {{ return __extension__(void *)&{name}; }}", head(name)));
        let span = Span::line(Sources::MAIN, 1);
        let rewrite = |at: usize, lines: Vec<String>| Rewrite {
            range: at..at,
            span,
            pieces: lines.into_iter().map(Piece::Statement).collect(),
        };
        if !accessed.is_empty() {
            self.unit.rewrites.extend([rewrite(0, declarations.collect()), rewrite(end, definitions.collect())]);
        }
    }

    fn add(&mut self, mut site: Site) {
        site.anchor.macros = self.programs.main.macros_in(&site.vars);
        self.unit.sites.push(site);
    }

    fn anchor(&self, token: usize, directive: &Directive) -> Result<Anchor> {
        let bytes = self.original.directive(self.programs.main, token).ok_or_else(|| hidden(directive.span))?;
        Ok(Anchor { directive: bytes, ..Anchor::default() })
    }

    /// The file, the function and the line, as arguments for the runtime.
    fn place_in_c(&self, directive: &Directive, procedure: &str) -> String {
        let sources = self.environment.sources.borrow();
        let file = string_literal(sources.path(directive.span.file).as_os_str().as_encoded_bytes());
        format!("{file}, {}, {}", string_literal(procedure.as_bytes()), directive.span.line)
    }

    fn lowering(&self, directive: &Directive, position: usize, around: &Surroundings) -> Lowering<'a> {
        Lowering::new(self.programs, self.environment, self.unit.spelling, directive, position, around)
    }

    fn at_file_scope(&mut self, token: usize, directive: &Directive) -> Result<()> {
        let (program, position) = (self.programs.main, self.programs.main.tokens[token].position);
        if directive.kind != DirectiveKind::Declare
            || program.items.iter().any(|item| item.position.start < position && position < item.position.end)
        {
            return Err(error(directive.span, "this directive does not stand in a function that acc2cu can read"));
        }
        let around =
            Surroundings { procedure: "file".to_owned(), lifetime: Some(Lifetime::Program), ..Surroundings::default() };
        let site = sites::site(
            &mut self.lowering(directive, position, &around),
            directive,
            &around,
            self.anchor(token, directive)?,
        )?;
        self.add(site);
        Ok(())
    }

    fn site(&mut self, node: &Node, directive: &Directive, governed: &Node, around: &Surroundings) -> Result<()> {
        if !sites::is_site(directive) {
            return Ok(());
        }
        let (program, position) = (self.programs.main, node.position.start);
        let token = program.token_at(position);
        let mut anchor = self.anchor(token, directive)?;
        let follows_statement = || {
            program.tokens[..token]
                .iter()
                .rfind(|before| before.directive.is_none())
                .is_some_and(|before| matches!(*before.text, [b';' | b'{' | b'}' | b':']))
        };
        if !directive.is_construct() && !follows_statement() {
            return Err(error(
                directive.span,
                format!("`{}` cannot be the whole body of an `if` or a loop", directive.name),
            )
            .help("put braces around it"));
        }
        if directive.is_construct() && governed.kind == Kind::Declaration {
            return Err(error(directive.span, format!("`{}` must stand before a statement", directive.name))
                .help("put braces around the code that it governs"));
        }
        let mut around = around.clone();
        match directive.kind {
            DirectiveKind::Data | DirectiveKind::HostData => {
                anchor.end = self.original.end(program, governed).ok_or_else(|| hidden(directive.span))?
            }
            DirectiveKind::Compute(_) if self.environment.options.openmp => {
                let first = openmp::of_same_loop(&program.tokens[token].openmp_before)?;
                anchor.start =
                    first.map(|span| self.original.start_of_line(span).ok_or_else(|| hidden(span))).transpose()?;
            }
            DirectiveKind::Declare => around.lifetime = declared_lifetime(directive, program, position)?,
            _ => {}
        }
        if directive.kind == DirectiveKind::HostData {
            return self.host_data(
                &mut self.lowering(directive, position, &around),
                directive,
                &around.procedure,
                anchor,
            );
        }
        let lower = |findings: &Findings, lowering: &mut Lowering| {
            if let DirectiveKind::Compute(_) = directive.kind {
                lowering.region(directive, governed, findings)?;
            }
            sites::site(lowering, directive, &around, anchor.clone())
        };
        let (programs, environment, spelling) = (self.programs, self.environment, self.unit.spelling);
        let start = || Lowering::new(programs, environment, spelling, directive, position, &around);
        let attempt = |findings: &Findings| {
            with_rows_found(start, |lowering| lower(findings, lowering)).map_err(|fault| (fault, findings.clone()))
        };
        let (mut site, mut lowering) = match Findings::settle(self.changed, attempt) {
            Ok(lowered) => lowered,
            Err((fault, findings)) => {
                let is_region = matches!(directive.kind, DirectiveKind::Compute(_));
                let ty = findings.host_only_type(&fault).filter(|_| is_region && !start().has_device_pointers());
                let Some(ty) = ty else { return Err(fault) };
                self.diagnostics.push(*host_only::warning_for(directive, &ty, &fault));
                return self.leave_to_host(directive, governed, &around.procedure, anchor);
            }
        };
        if directive.kind == DirectiveKind::Data && directive.has("copyout") {
            let is_left_alone = left_alone::changes_no_array(governed, program);
            site.clauses.iter_mut().for_each(|clause| clause.is_left_alone = is_left_alone);
        }
        site.vars.types.assertions = lowering.layouts.assertions();
        self.check_addresses(&lowering, directive)?;
        if lowering.follows_addresses() {
            self.hold_data(node, directive, governed, &around, &anchor)?;
        }
        self.add(site);
        self.diagnostics.append(&mut lowering.builder.warnings);
        Ok(())
    }
}

/// A static variable keeps its device copy from call to call. `None` if the directive names none.
fn declared_lifetime(directive: &Directive, program: &Program, position: usize) -> Result<Option<Lifetime>> {
    let variables = ["create", "copyin", "device_resident"].iter().flat_map(|clause| directive.variables(clause));
    let is_own_static = |name: &str| {
        program.scopes.lookup(name, position).is_some_and(|found| found.function.is_some() && found.is_static())
    };
    let (lasting, others): (Vec<_>, Vec<_>) = variables.partition(|variable| is_own_static(&variable.designator));
    match (lasting.len(), others.len() + directive.variables("copy").chain(directive.variables("copyout")).count()) {
        (0, _) => Ok(None),
        (_, 0) => Ok(Some(Lifetime::Allocated { is_local: false })),
        _ => Err(error(directive.span, "this `declare` names both static and automatic variables")
            .help("give the static ones a directive of their own")),
    }
}
