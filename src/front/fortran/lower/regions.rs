//! The statements of a compute construct, and the host's pointers that they assign.

use std::collections::BTreeSet;

use super::expressions::Actual;
use super::outer::naming;
use super::{Lowering, do_loops, pointers, statements};
use crate::diagnostic::{Result, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::directive::Directive;
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::resolve::{outline, usage};
use crate::front::fortran::syntax::structure::{self, Item};
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::flow::Flow;
use crate::ir::{Expr, ExprKind, Function, Stmt, StmtKind, Use, VarId, visit};

pub fn region_body(lowering: &mut Lowering, directive: &Directive, items: &[Item]) -> Result<Vec<Stmt>> {
    statements::find_labels(lowering, items);
    let (declarations, pointers) = lowering.apart(|lowering| take_over_pointers(lowering, directive, items))?;
    let mut body = if directive.has_loop {
        do_loops::governed_loop(lowering, directive, &items[0])?
    } else {
        lowering.body(items)?
    };
    require_no_linked_copy(lowering, directive)?;
    if !pointers.is_empty() {
        lowering.builder.span = directive.span;
        let (first_targets, ()) = lowering.apart(|lowering| first_targets(lowering, &pointers, &body))?;
        let used = visit::mentions(&body);
        let needed =
            declarations.into_iter().filter(|stmt| matches!(stmt.kind, StmtKind::Declare(var) if used.contains(&var)));
        body = needed.chain(first_targets).chain(body).collect();
    }
    settle_pointees(lowering, &mut body).map(|()| body)
}

/// Only a loop's `private` gives a linked variable a copy.
fn require_no_linked_copy(lowering: &Lowering, directive: &Directive) -> Result<()> {
    let private = directive.variables("private").filter(|_| !directive.has_loop);
    let names = private.chain(directive.variables("firstprivate")).map(|variable| &variable.designator);
    let is_linked = |found: &Symbol| lowering.site.linked.contains(found) && !found.entity.has(Attribute::Pointer);
    names.filter_map(|name| lowering.declared_symbol(name)).find(is_linked).map_or(
        Ok(()),
        |Symbol { entity, .. }| {
            Err(unsupported(directive.span, format!("a copy of `{}`, whose pointers the region follows,", entity.name))
                .help("make it `private` on the loop, or declare it in a `block`"))
        },
    )
}

/// The region has its own variable for each pointer that it assigns.
fn take_over_pointers(lowering: &mut Lowering, directive: &Directive, items: &[Item]) -> Result<Vec<Symbol>> {
    let (mut names, mut taken) = (BTreeSet::new(), Vec::new());
    structure::statements(items, &mut |statement| names.extend(outline::pointers_assigned(statement)));
    for name in names {
        let Some(symbol) = lowering.declared_symbol(name).filter(|found| found.entity.has(Attribute::Pointer)) else {
            continue;
        };
        if !is_private(name, directive, items) && usage::is_association_live_after(&symbol, lowering.site.end) {
            return Err(unsupported(
                directive.span,
                format!("a change to the pointer `{name}`, which the host may use afterwards,"),
            )
            .help(format!("add `private({name})`")));
        }
        let own = pointers::own_pointer(lowering, &symbol)?;
        lowering.frames.top_mut().bind(&symbol, Actual::Variable(own));
        taken.push(symbol);
    }
    Ok(taken)
}

/// Gives the host's targets to those that `body` may use before it assigns them.
fn first_targets(lowering: &mut Lowering, pointers: &[Symbol], body: &[Stmt]) -> Result<()> {
    let exposed = Flow::of(body).exposed;
    for symbol in pointers {
        let own = lowering.variable(&Term::Name(symbol.entity.name.clone()))?;
        let holder = lowering.variables.holder(&own);
        if holder.is_some_and(|holder| exposed.contains(&holder)) {
            let target = naming::host_reference(lowering, &symbol.entity.name, symbol)?;
            pointers::point(lowering, &own, &[], Actual::Variable(target))?;
        }
    }
    Ok(())
}

/// Only now is it known whether anything is stored through an address.
fn settle_pointees(lowering: &mut Lowering, body: &mut [Stmt]) -> Result<()> {
    let vars = &lowering.builder.vars;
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
        return Err(unsupported(lowering.builder.span, what).help("use that pointer for both"));
    }
    if !vars.addressed.is_empty() && !pointees.iter().any(|pointee| written.contains(pointee)) {
        visit::walk_mut(body, &mut |stmt| stmt.exprs_mut().into_iter().for_each(only_read_targets));
    }
    Ok(())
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
