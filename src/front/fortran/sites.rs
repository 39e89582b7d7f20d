//! Walks the host code, and matches each directive with the statements that it governs.

use std::ops::Range;
use std::rc::Rc;

use super::library::Library;
use super::lowering::Lowering;
use super::statements::{associations, no_loop};
use super::structure::{self, Item, Scope};
use super::terms::Term;
use crate::front::builder::Builder;
use crate::front::directive::sites::{self, Surroundings};
use crate::front::directive::{Directive, Kind};
use crate::ir::{Anchor, Unit};
use crate::report::diagnostic::{Diagnostic, Result, error};
use crate::source::{self, Sources, Span};

pub struct Walk<'a> {
    library: &'a Library<'a>,
    placing: &'a [Directive],
    /// Where each line of the file starts, and where the last one ends.
    line_starts: Vec<usize>,
    /// The names that the `associate` constructs around this point give.
    associations: Vec<(String, Term)>,
    pub unit: Unit,
    diagnostics: &'a mut Vec<Diagnostic>,
}

impl<'a> Walk<'a> {
    pub fn new(
        library: &'a Library<'a>,
        placing: &'a [Directive],
        text: &[u8],
        unit: Unit,
        diagnostics: &'a mut Vec<Diagnostic>,
    ) -> Self {
        let ends = source::lines(text).scan(0, |end, line| {
            *end += line.len();
            Some(*end)
        });
        Walk {
            library,
            placing,
            line_starts: [0].into_iter().chain(ends).collect(),
            associations: Vec::new(),
            unit,
            diagnostics,
        }
    }

    pub fn scope(&mut self, scope: &Rc<Scope>) {
        self.items(&scope.body, scope, &Surroundings { procedure: scope.name.clone(), ..Surroundings::default() });
        scope.procedures.iter().for_each(|procedure| self.scope(procedure));
    }

    fn items(&mut self, mut items: &[Item], scope: &Rc<Scope>, around: &Surroundings) {
        while let Some((item, rest)) = items.split_first() {
            items = rest;
            match item {
                Item::Statement(_) => {}
                Item::Block(block) => self.items(&block.body, block, around),
                Item::Construct(construct) => {
                    let (opening, outer) = (&construct.arms[0].0, self.associations.len());
                    if opening.keyword == "associate" {
                        self.associations.extend(associations(opening).unwrap_or_default());
                    }
                    let host_loop = opening.keyword.starts_with("do").then(|| opening.span()).or(around.host_loop);
                    construct
                        .arms
                        .iter()
                        .for_each(|(_, body)| self.items(body, scope, &Surroundings { host_loop, ..around.clone() }));
                    self.associations.truncate(outer);
                }
                Item::Directive(directive) => {
                    let outcome = governed(directive, rest).and_then(|(inside, end, taken)| {
                        items = &rest[taken..];
                        self.site(directive, inside, end, scope, around)
                    });
                    self.diagnostics.extend(outcome.err().map(|fault| *fault));
                }
            }
        }
    }

    fn bytes(&self, span: Span) -> Result<Range<usize>> {
        let start = |line: u32| {
            self.line_starts.get(line.checked_sub(1)? as usize).copied().filter(|_| span.file == Sources::MAIN)
        };
        let hidden = || {
            error(span, "this line stands in an included file, where acc2cu cannot put its call")
                .help("write it out in the file that is compiled")
        };
        Ok(start(span.line).ok_or_else(hidden)?..start(span.last_line + 1).ok_or_else(hidden)?)
    }

    fn site(
        &mut self,
        directive: &Directive,
        inside: &[Item],
        end: Span,
        scope: &Rc<Scope>,
        around: &Surroundings,
    ) -> Result<()> {
        if !sites::is_site(directive)? {
            return Ok(());
        }
        if matches!(scope.keyword(), "module" | "submodule") {
            return Err(structure::misplaced(directive.span));
        }
        let anchor = Anchor { directive: self.bytes(directive.span)?, end: self.bytes(end)?.end };
        let construct = if let Kind::Compute(construct) = directive.kind { Some(construct) } else { None };
        let builder = Builder::new(directive.span, construct, self.unit.spelling);
        let mut lowering =
            Lowering::new(builder, self.library, self.placing, scope.clone(), self.associations.clone(), end);
        if construct.is_some() {
            lowering.find_labels(inside);
            lowering.builder.stmts = if directive.has_loop {
                lowering.governed_loop(directive, &inside[0])?
            } else {
                lowering.body(inside)?
            };
        }
        self.unit.sites.push(sites::site(&mut lowering, directive, around, anchor)?);
        self.diagnostics.append(&mut lowering.builder.warnings);
        if directive.kind == Kind::Data {
            self.items(
                inside,
                scope,
                &Surroundings { data: [&around.data[..], &[directive]].concat(), ..around.clone() },
            );
            return no_jump_out(inside);
        }
        Ok(())
    }
}

/// What `directive` governs of the items that follow it, the last line of that, and how many items it takes.
fn governed<'i>(directive: &Directive, following: &'i [Item]) -> Result<(&'i [Item], Span, usize)> {
    let is_partner = |item: &Item, is_end: bool| matches!(item, Item::Directive(other) if other.kind == directive.kind && other.is_end == is_end);
    if !matches!(directive.kind, Kind::Compute(_) | Kind::Data | Kind::HostData) {
        return Ok((&[], directive.span, 0));
    }
    if directive.is_end {
        return Err(error(directive.span, format!("`end {}` has no beginning in its block", directive.name))
            .help("begin and end a construct in the same `do` loop or branch"));
    }
    if directive.has_loop {
        let Some(Item::Construct(construct)) = following.first() else { return Err(no_loop(directive)) };
        if construct.shares_end || construct.last.is_followed {
            return Err(error(construct.last.span, "the region's loop must end on a line of its own")
                .help("give it its own `end do`"));
        }
        return Ok((
            &following[..1],
            construct.last.span,
            1 + usize::from(following.get(1).is_some_and(|next| is_partner(next, true))),
        ));
    }
    let mut depth = 1;
    let end = following.iter().position(|item| {
        depth += i32::from(directive.kind == Kind::Data && is_partner(item, false)) - i32::from(is_partner(item, true));
        depth == 0
    });
    match end.map(|at| (at, &following[at])) {
        Some((at, Item::Directive(end))) => Ok((&following[..at], end.span, at + 1)),
        _ => Err(error(directive.span, format!("this `{0}` has no `end {0}` in its block", directive.name))
            .help("end it in the same procedure, `do` loop or branch")),
    }
}

/// The end of a data construct is a call, which a jump would skip.
fn no_jump_out(items: &[Item]) -> Result<()> {
    fn find<'i>(items: &'i [Item], labels: &[u32], open: &mut Vec<&'i super::statement::Statement>) -> Option<Span> {
        items.iter().find_map(|item| {
            let first = item.first()?;
            let lists: Vec<&[Item]> = match item {
                Item::Construct(construct) => construct.arms.iter().map(|(_, body)| body.as_slice()).collect(),
                Item::Block(scope) => vec![&scope.body],
                _ => Vec::new(),
            };
            let statement = first.action.as_deref().unwrap_or(first);
            let leaves = match statement.keyword {
                "return" => true,
                "goto" => statement.rest.parse().is_ok_and(|label| !labels.contains(&label)),
                "exit" | "cycle" => !open.iter().any(|outer| {
                    if statement.rest.is_empty() {
                        outer.keyword.starts_with("do")
                    } else {
                        outer.name.as_ref() == Some(&statement.rest)
                    }
                }),
                _ => false,
            };
            open.push(first);
            let inner = lists.into_iter().find_map(|list| find(list, labels, open));
            open.pop();
            leaves.then(|| first.span()).or(inner)
        })
    }
    let mut labels = Vec::new();
    structure::statements(items, &mut |statement| labels.extend(statement.line.label));
    find(items, &labels, &mut Vec::new()).map_or(Ok(()), |span| {
        Err(error(span, "this statement leaves a data construct").help("jump to a label just before its end instead"))
    })
}
