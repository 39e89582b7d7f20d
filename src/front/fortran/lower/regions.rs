//! The statements of a compute construct, and the host's pointers that they assign.

use std::collections::BTreeSet;

use super::Lowering;
use super::expressions::Actual;
use crate::diagnostic::{Result, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::directive::Directive;
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::resolve::usage;
use crate::front::fortran::syntax::structure::{self, Item};
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::flow::Flow;
use crate::ir::{Expr, ExprKind, Function, Stmt, StmtKind, Use, VarId, visit};

impl Lowering<'_> {
    pub fn region_body(&mut self, directive: &Directive, items: &[Item]) -> Result<Vec<Stmt>> {
        self.find_labels(items);
        let (declarations, pointers) = self.apart(|lowering| lowering.take_over_pointers(directive, items))?;
        let mut body = if directive.has_loop { self.governed_loop(directive, &items[0])? } else { self.body(items)? };
        self.require_no_linked_copy(directive)?;
        if !pointers.is_empty() {
            self.builder.span = directive.span;
            let (first_targets, ()) = self.apart(|lowering| lowering.first_targets(&pointers, &body))?;
            let used = visit::mentions(&body);
            let needed = declarations
                .into_iter()
                .filter(|stmt| matches!(stmt.kind, StmtKind::Declare(var) if used.contains(&var)));
            body = needed.chain(first_targets).chain(body).collect();
        }
        self.settle_pointees(&mut body).map(|()| body)
    }

    /// Only a loop's `private` gives a linked variable a copy.
    fn require_no_linked_copy(&self, directive: &Directive) -> Result<()> {
        let private = directive.variables("private").filter(|_| !directive.has_loop);
        let names = private.chain(directive.variables("firstprivate")).map(|variable| &variable.designator);
        let is_linked = |found: &Symbol| self.site.linked.contains(found) && !found.entity.has(Attribute::Pointer);
        names.filter_map(|name| self.declared_symbol(name)).find(is_linked).map_or(
            Ok(()),
            |Symbol { entity, .. }| {
                Err(unsupported(
                    directive.span,
                    format!("a copy of `{}`, whose pointers the region follows,", entity.name),
                )
                .help("make it `private` on the loop, or declare it in a `block`"))
            },
        )
    }

    /// The region has its own variable for each pointer that it assigns.
    fn take_over_pointers(&mut self, directive: &Directive, items: &[Item]) -> Result<Vec<Symbol>> {
        let (mut names, mut taken) = (BTreeSet::new(), Vec::new());
        structure::statements(items, &mut |statement| names.extend(usage::pointers_assigned(statement)));
        for name in names {
            let Some(symbol) = self.declared_symbol(name).filter(|found| found.entity.has(Attribute::Pointer)) else {
                continue;
            };
            if !is_private(name, directive, items) && usage::is_association_live_after(&symbol, self.site.end) {
                return Err(unsupported(
                    directive.span,
                    format!("a change to the pointer `{name}`, which the host may use afterwards,"),
                )
                .help(format!("add `private({name})`")));
            }
            let own = self.own_pointer(&symbol)?;
            self.frames.top_mut().bind(&symbol, Actual::Variable(own));
            taken.push(symbol);
        }
        Ok(taken)
    }

    /// Gives the host's targets to those that `body` may use before it assigns them.
    fn first_targets(&mut self, pointers: &[Symbol], body: &[Stmt]) -> Result<()> {
        let exposed = Flow::of(body).exposed;
        for symbol in pointers {
            let own = self.variable(&Term::Name(symbol.entity.name.clone()))?;
            let holder = self.variables.holder(&own);
            if holder.is_some_and(|holder| exposed.contains(&holder)) {
                let target = self.outer(&symbol.entity.name, symbol)?;
                self.point(&own, &[], Actual::Variable(target))?;
            }
        }
        Ok(())
    }

    /// Only now is it known whether anything is stored through an address.
    fn settle_pointees(&mut self, body: &mut [Stmt]) -> Result<()> {
        let vars = &self.builder.vars;
        let (written, used) = (visit::writes(body), visit::mentions(body));
        // The host passes such a scalar by value, and so it has no place that an address could reach.
        let meets = |pointee: VarId, scalar: VarId| {
            let is_it = vars[scalar]
                .host()
                .is_some_and(|host| host.aliasing.is_pointer() && host.member.as_ref() == Some(&vars[pointee].name));
            is_it && !vars[scalar].is_array() && (written.contains(&pointee) || written.contains(&scalar))
        };
        let pointees: Vec<VarId> = used.iter().copied().filter(|&var| vars[var].is_pointee()).collect();
        if let Some(&scalar) = used.iter().find(|&&scalar| pointees.iter().any(|&pointee| meets(pointee, scalar))) {
            let what =
                format!("`{}`, which the region may also reach through a pointer that it assigns,", vars[scalar].name);
            return Err(unsupported(self.builder.span, what).help("use that pointer for both"));
        }
        if !vars.addressed.is_empty() && !pointees.iter().any(|pointee| written.contains(pointee)) {
            visit::walk_mut(body, &mut |stmt| stmt.exprs_mut().into_iter().for_each(only_read_targets));
        }
        Ok(())
    }
}

fn only_read_targets(expr: &mut Expr) {
    if let ExprKind::Call(Function::AddressOf, operands) = &mut expr.kind
        && let ExprKind::Reference(.., how) = &mut operands[0].kind
    {
        *how = Use::Read;
    }
    expr.operands_mut().into_iter().for_each(only_read_targets);
}

fn is_private(name: &str, directive: &Directive, items: &[Item]) -> bool {
    let names_it = |clause| directive.variables(clause).any(|variable| variable.designator == name);
    let is_private_inside = |item: &Item| match item {
        Item::Directive(inner) => is_private(name, inner, &[]),
        Item::Construct(construct) => construct.arms.iter().any(|arm| is_private(name, directive, &arm.body)),
        Item::Block(scope) => is_private(name, directive, &scope.body),
        Item::Statement(_) => false,
    };
    names_it("private") || names_it("firstprivate") || items.iter().any(is_private_inside)
}
