//! Finds the arrays that the host's code inside a data construct cannot change.

use std::rc::Rc;

use super::HostCode;
use super::placement::governed;
use crate::front::directive::Kind;
use crate::front::fortran::resolve::callees::Callee;
use crate::front::fortran::resolve::usage::is_used_inside;
use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::structure::{Item, Scope};
use crate::front::fortran::syntax::tokens::{self, is_name};
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::{Motion, Site};

/// Those outside regions.
fn host_statements<'i>(mut items: &'i [Item], found: &mut Vec<&'i Statement>) {
    while let Some((item, rest)) = items.split_first() {
        items = rest;
        match item {
            Item::Statement(statement) => {
                found.extend(std::iter::successors(Some(statement), |guard| guard.action.as_deref()))
            }
            Item::Construct(construct) => {
                for arm in &construct.arms {
                    found.push(&arm.opening);
                    host_statements(&arm.body, found);
                }
            }
            Item::Block(block) => host_statements(&block.body, found),
            Item::Directive(directive) if matches!(directive.kind, Kind::Compute(_)) => {
                items = &rest[governed(directive, rest).map_or(0, |(_, _, taken)| taken)..];
            }
            Item::Directive(_) => {}
        }
    }
}

impl HostCode<'_> {
    /// For the `copyout` clauses of a construct around `inside`.
    pub fn mark_left_alone(&self, site: &mut Site, inside: &[Item], scope: &Rc<Scope>) {
        if !site.clauses.iter().any(|clause| clause.motion == Motion::CopyOut) || !self.enclosing.aliases.is_empty() {
            return;
        }
        let (reader, mut statements) = (self.reader(scope), Vec::new());
        host_statements(inside, &mut statements);
        let has_call = statements.iter().any(|statement| {
            let words = statement.tokens();
            (0..words.len()).filter(|&at| is_name(words[at])).any(|at| {
                let is_called = statement.calls_name_at(&words, at);
                (is_called || words.get(at + 1) == Some(&"("))
                    && Callee::at(&reader, &words[..=at], is_called).is_some()
            })
        });
        for clause in site.clauses.iter_mut().filter(|clause| clause.motion == Motion::CopyOut) {
            let var = &site.vars[clause.var];
            let words = var.host().map(|host| tokens::split(&host.designator)).unwrap_or_default();
            let Some(root) = reader.designator(&words).map(|found| found.root) else { continue };
            let is_known_to_callees =
                root.scope != *scope || root.entity.has(Attribute::Common) || is_used_inside(&root);
            let may_change = var.may_have_other_name()
                || (has_call && is_known_to_callees)
                || root.entity.has_any(&[Attribute::Namelist, Attribute::Volatile, Attribute::Asynchronous])
                || statements.iter().any(|statement| statement.names().any(|name| name == words[0]));
            clause.is_left_alone = !may_change;
        }
    }
}
