//! `declare`, whose device copies last as long as their variables do.

use std::rc::Rc;

use super::HostCode;
use super::changes::pieces;
use super::derived_name;
use crate::diagnostic::Result;
use crate::front::directive::Directive;
use crate::front::directive::sites::{self, Surroundings};
use crate::front::fortran::resolve::names::{Meaning, Symbol};
use crate::front::fortran::resolve::usage::declarations;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::{Anchor, Lifetime, Piece};

impl HostCode<'_> {
    pub fn symbol(&self, scope: &Rc<Scope>, name: &str) -> Option<Symbol> {
        if let Meaning::Symbol(symbol) = self.library.resolve(scope, name)? { Some(symbol) } else { None }
    }

    pub fn declaration_site(&mut self, scope: &Rc<Scope>, directive: &Directive, lifetime: Lifetime) -> Result<Piece> {
        let mut lowering = self.lowering(scope, directive.span, None, directive.span);
        let around =
            Surroundings { procedure: scope.name.clone(), lifetime: Some(lifetime), ..Surroundings::default() };
        let site = sites::site(&mut lowering, directive, &around, Anchor { is_rewritten: true, ..Anchor::default() })?;
        Ok(self.add_site(site, lowering))
    }

    /// Acts on all the `declare` directives of `scope`.
    pub fn declare(&mut self, scope: &Rc<Scope>) -> Result<()> {
        let Some(end) = scope.body_end.as_ref().filter(|_| !scope.is_interface && declarations(scope).next().is_some())
        else {
            return Ok(());
        };
        let is_module = scope.is_module();
        let (mut calls, mut constructs) = (Vec::new(), 0);
        for directive in declarations(scope) {
            let part = |is_static: bool| {
                directive.with_variables(|variable| {
                    let symbol = self.symbol(scope, &variable.designator);
                    let is_waiting = |symbol: &Symbol| symbol.is_mirrored() && !symbol.entity.has(Attribute::Dummy);
                    !symbol.as_ref().is_some_and(is_waiting)
                        && symbol.is_some_and(|symbol| symbol.is_static(self.library)) == is_static
                })
            };
            let (lasting, own) = (part(true), part(false));
            if lasting.clauses.iter().any(|clause| !clause.variables.is_empty()) {
                let lifetime = if is_module { Lifetime::Program } else { Lifetime::Allocated { is_local: false } };
                calls.push(self.declaration_site(scope, &lasting, lifetime)?);
            }
            if !is_module {
                calls.push(self.declaration_site(scope, &own, Lifetime::Scope)?);
                constructs += 1;
            }
        }
        if is_module && !calls.is_empty() {
            let name = derived_name("declare", &scope.name);
            self.add_module_procedure(scope, &name, " bind(c)", calls);
            self.unit.initialisers.push(name);
        } else if !is_module {
            let opening =
                ["block", "use acc2cu_directives, only: acc2cu_scope", "type(acc2cu_scope) :: acc2cu_declared"]
                    .map(str::to_owned);
            let opening = pieces(opening.into_iter().chain([format!("acc2cu_declared%constructs = {constructs}")]));
            let start = self.first_executable(scope).unwrap_or(end.index);
            self.changes.at(end.index).before.extend(pieces(["end block".to_owned()]));
            let before = self.before_block(self.library.after_statement_functions(scope), scope);
            self.changes.at(start).before.splice(0..0, [before, opening, calls].concat());
        }
        Ok(())
    }
}
