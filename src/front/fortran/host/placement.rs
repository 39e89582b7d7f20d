//! Which statements a directive governs, and where its call goes.

use std::ops::Range;

use super::HostCode;
use crate::diagnostic::{Result, error};
use crate::front::directive::{Directive, Kind};
use crate::front::fortran::lower::statements::no_loop;
use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::structure::{self, Arm, Item};
use crate::front::fortran::syntax::tokens;
use crate::front::fortran::syntax::words::Keyword;
use crate::front::openmp;
use crate::ir::Anchor;
use crate::source::Span;

impl HostCode<'_> {
    /// Settles where a region's call goes, and whether the host keeps its code. `lines` run from its first to its last.
    pub fn place_region(
        &self,
        anchor: &mut Anchor,
        directive: &Directive,
        inside: &[Item],
        lines: Range<usize>,
    ) -> Result<()> {
        // gfortran 12 rejects `local` and `reduce`.
        let mut has_locality = false;
        structure::statements(inside, &mut |statement| {
            has_locality |=
                statement.keyword == Keyword::DoConcurrent && !tokens::after_group(&statement.rest).is_empty()
        });
        if has_locality && (directive.has("if") || directive.has("self")) {
            return Err(error(
                directive.span,
                "the host cannot run a `do concurrent` with `local` or `reduce`, so the region cannot have a condition",
            )
            .help("remove the clause, or write the loop with `do`"));
        }
        anchor.is_rewritten |= has_locality;
        if !self.lines[lines.start].is_directive {
            anchor.directive.end = anchor.directive.start;
            anchor.start = Some(anchor.directive.start);
        }
        if self.library.environment.options.openmp {
            let before = openmp::of_same_loop(&self.lines[lines.start].openmp_before)?;
            anchor.start = before.map(|span| self.bytes(span)).transpose()?.map(|bytes| bytes.start).or(anchor.start);
            let following = &self.lines[lines.end + 1..];
            let next = following.iter().take(
                1 + following
                    .iter()
                    .take_while(|line| line.is_directive && line.text.trim_start().starts_with("end"))
                    .count(),
            );
            if let Some(end) = next.filter_map(|line| line.openmp_before.first()).find(|found| found.ends_loop())
                && (directive.has_loop || before.is_some())
            {
                anchor.end = self.bytes(end.span)?.end;
            }
        }
        Ok(())
    }
}

/// What `directive` governs of the items that follow it, the last line of that, and how many items it takes.
pub fn governed<'i>(directive: &Directive, following: &'i [Item]) -> Result<(&'i [Item], Span, usize)> {
    let is_partner = |item: &Item, is_end: bool| match item {
        Item::Directive(other) => other.kind == directive.kind && other.is_end == is_end,
        _ => false,
    };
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
        depth += i32::from(!matches!(directive.kind, Kind::Compute(_)) && is_partner(item, false))
            - i32::from(is_partner(item, true));
        depth == 0
    });
    match end.map(|at| (at, &following[at])) {
        Some((at, Item::Directive(end))) => Ok((&following[..at], end.span, at + 1)),
        _ => Err(error(directive.span, format!("this `{0}` has no `end {0}` in its block", directive.name))
            .help("end it in the same procedure, `do` loop or branch")),
    }
}

/// The end of a data construct is a call, which a jump would skip.
pub fn no_jump_out(items: &[Item]) -> Result<()> {
    fn find<'i>(items: &'i [Item], labels: &[u32], open: &mut Vec<&'i Statement>) -> Option<Span> {
        items.iter().find_map(|item| {
            let first = item.first()?;
            let lists: Vec<&[Item]> = match item {
                Item::Construct(construct) => construct.arms.iter().map(|Arm { body, .. }| body.as_slice()).collect(),
                Item::Block(scope) => vec![&scope.body],
                _ => Vec::new(),
            };
            let statement = first.action.as_deref().unwrap_or(first);
            let leaves = match statement.keyword {
                Keyword::Return => true,
                Keyword::GoTo => statement.rest.parse().is_ok_and(|label| !labels.contains(&label)),
                Keyword::Exit | Keyword::Cycle => !open.iter().any(|outer| {
                    if statement.rest.is_empty() {
                        outer.keyword.is_loop()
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
