//! Spells subscripts without the scalars that only name a part of them: after `at = i * n + k`, `a[at]` becomes
//! `a[i * n + k]`.
//!
//! Needs nothing. Afterwards such a subscript can be computed away from its statement, as staging a read demands.

use std::collections::BTreeMap;

use crate::ir::{Expr, ExprKind, Stmt, StmtKind, VarId, Vars, visit};

/// Each definition may double the size of those that follow from it.
const MOST_NODES: usize = 64;

/// Puts in the scalars that one statement of a list assigns, and nothing else in that list does.
pub fn spell_out(stmts: &mut [Stmt], vars: &Vars) {
    let mut stores: BTreeMap<VarId, usize> = BTreeMap::new();
    visit::walk(stmts, &mut |stmt| {
        let changed = stmt.as_effect().into_iter().flat_map(|effect| effect.changed());
        stmt.target().into_iter().chain(changed).for_each(|var| *stores.entry(var).or_default() += 1);
    });
    let mut known: BTreeMap<VarId, Expr> = BTreeMap::new();
    for stmt in stmts {
        stmt.bodies_mut().into_iter().for_each(|body| spell_out(body, vars));
        if !known.is_empty() {
            visit::walk_mut(std::slice::from_mut(stmt), &mut |inner| in_statement(inner, &known));
        }
        if let StmtKind::Assign(place, value) = &stmt.kind
            && place.subscripts.is_empty()
            && vars[place.var].ty.is_int()
            && stores[&place.var] == 1
        {
            let mut value = value.clone();
            put_in(&mut value, &known);
            let is_fixed = value.reads().iter().all(|var| !stores.contains_key(var) && !vars[*var].is_array());
            known.extend((is_fixed && value.is_harmless() && value.size() <= MOST_NODES).then_some((place.var, value)));
        }
    }
}

fn in_statement(stmt: &mut Stmt, known: &BTreeMap<VarId, Expr>) {
    if let StmtKind::Assign(place, _) = &mut stmt.kind {
        place.subscripts.iter_mut().for_each(|subscript| put_in(subscript, known));
    }
    stmt.exprs_mut().into_iter().for_each(|expr| in_loads(expr, known));
}

fn in_loads(expr: &mut Expr, known: &BTreeMap<VarId, Expr>) {
    match &mut expr.kind {
        ExprKind::Load(_, subscripts) => subscripts.iter_mut().for_each(|subscript| put_in(subscript, known)),
        _ => expr.operands_mut().into_iter().for_each(|operand| in_loads(operand, known)),
    }
}

fn put_in(expr: &mut Expr, known: &BTreeMap<VarId, Expr>) {
    expr.rewrite(&mut |part| if let ExprKind::Var(var) = part.kind { known.get(&var).cloned() } else { None });
}
