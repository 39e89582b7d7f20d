//! The C front end: finds the directives of a file, and lowers the code that they govern.

mod anchors;
mod calls;
mod clauses;
mod expressions;
mod library;
mod literals;
mod lowering;
mod normalise;
mod objects;
mod program;
mod scopes;
mod statements;
mod tokens;
mod types;
mod usage;

use std::path::Path;

use super::Environment;
use super::directive::sites::{self, Surroundings};
use super::directive::{self, Directive, Kind};
use super::syntax::Node;
use crate::ir::{Anchor, Unit};
use crate::report::diagnostic::{Diagnostic, Result, error};
use anchors::Original;
use lowering::{Frame, Lowering, Programs};
use program::Program;

/// `None` for a file without directives.
pub fn parse(
    path: &Path,
    text: &[u8],
    environment: &Environment,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Option<Unit>> {
    let Some(program) = Program::read(path, true, environment, diagnostics)? else { return Ok(None) };
    let spelling = directive::c_spelling(&program.directives, environment.options.sections);
    let is_whole_program = spelling.legacy || program.scopes.definition("main").is_some();
    let uses_runtime = program.scopes.lookup("acc_copyin", usize::MAX - 1).is_some();
    let data_may_be_present =
        !is_whole_program || uses_runtime || program.directives.iter().any(Directive::places_data);
    let unit = Unit { spelling, data_may_be_present, ..Unit::default() };
    let programs = Programs::new(&program);
    let mut walk = Walk {
        programs: &programs,
        environment,
        original: Original::new(text),
        unit,
        diagnostics,
        reached: Vec::new(),
    };
    for function in program.items.iter().filter(|item| item.kind == "function_definition") {
        let named = function.field("declarator").and_then(scopes::declared_name);
        walk.host_code(
            function,
            &Surroundings {
                procedure: named.map(scopes::name).unwrap_or_default().to_owned(),
                ..Surroundings::default()
            },
        );
    }

    for (token, placed) in program.tokens.iter().enumerate() {
        let Some(directive) = placed.directive.map(|number| &program.directives[number]) else { continue };
        match sites::is_site(directive) {
            Ok(false) => walk.unit.consumed.extend(walk.original.directive(&program, token)),
            _ if walk.reached.binary_search(&token).is_ok() => {}
            Ok(true) => walk
                .diagnostics
                .push(*error(directive.span, "this directive does not stand in a function that acc2cu can read")),
            Err(fault) => walk.diagnostics.push(*fault),
        }
    }
    Ok(Some(walk.unit))
}

struct Walk<'a> {
    programs: &'a Programs<'a>,
    environment: &'a Environment<'a>,
    original: Original<'a>,
    unit: Unit,
    diagnostics: &'a mut Vec<Diagnostic>,
    /// The tokens of the directives that have been dealt with, in order.
    reached: Vec<usize>,
}

impl<'a> Walk<'a> {
    fn host_code(&mut self, node: &Node, around: &Surroundings<'a>) {
        let program = self.programs.main;
        let mut inner = None;
        if let Some((directive, governed)) = program.directive(node) {
            let is_compute = matches!(directive.kind, Kind::Compute(_));
            let last = if is_compute { node.position.end - 1 } else { node.position.start };
            self.reached.extend(program.token_at(node.position.start)..=program.token_at(last));
            if let Err(fault) = self.site(node, directive, governed, around) {
                self.diagnostics.push(*fault);
            }
            match directive.kind {
                _ if is_compute => return,
                Kind::Data => inner.insert(around.clone()).data.push(directive),
                _ => {}
            }
        } else if matches!(node.kind, "for_statement" | "while_statement" | "do_statement") {
            inner = Some(Surroundings { host_loop: Some(program.span(node)), ..around.clone() });
        }
        node.named().for_each(|child| self.host_code(child, inner.as_ref().unwrap_or(around)));
    }

    fn site(&mut self, node: &Node, directive: &Directive, governed: &Node, around: &Surroundings) -> Result<()> {
        if !sites::is_site(directive)? {
            return Ok(());
        }
        let (program, position) = (self.programs.main, node.position.start);
        let token = program.token_at(position);
        let hidden = |what: &str| {
            error(directive.span, format!("{what} in a macro or an included file, where acc2cu cannot put its call"))
                .help("write it out in the file that is compiled")
        };
        let mut anchor = Anchor {
            directive: self.original.directive(program, token).ok_or_else(|| hidden("this directive stands"))?,
            ..Anchor::default()
        };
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
        if directive.is_construct() && governed.kind == "declaration" {
            return Err(error(directive.span, format!("`{}` must stand before a statement", directive.name))
                .help("put braces around the code that it governs"));
        }
        if directive.kind == Kind::Data {
            anchor.end = self.original.end(program, governed).ok_or_else(|| hidden("this construct ends"))?;
        }

        let mut lowering = Lowering::new(self.programs, self.environment, self.unit.spelling, directive, node, around);
        if let Kind::Compute(_) = directive.kind {
            if governed.has_error {
                return Err(lowering.unreadable(governed));
            }
            lowering.builder.stmts = if directive.has_loop {
                lowering.governed_loop(directive, governed)?
            } else {
                lowering.body(Some(governed))?
            };
        }
        self.unit.sites.push(sites::site(&mut lowering, directive, around, anchor)?);
        self.diagnostics.append(&mut lowering.builder.warnings);
        Ok(())
    }
}
