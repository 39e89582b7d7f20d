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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::text;

    fn assert_spelled(before: &str, after: &str) {
        let declarations = "host a: f64[99]; host n: i32; local i: i32; local row: i32; local at: i32;";
        let [(mut found, vars), (wanted, _)] =
            [before, after].map(|body| text::parse(&format!("{declarations} {body}")));
        spell_out(&mut found, &vars);
        assert_eq!(text::print(&found, &vars), text::print(&wanted, &vars));
    }

    #[test]
    fn scalars_of_outer_and_inner_lists_are_put_in() {
        assert_spelled(
            "row = n * 3; for i = 0 < n { at = row + i; a[at] = a[at + 1]; }",
            "row = n * 3; for i = 0 < n { at = row + i; a[n * 3 + i] = a[n * 3 + i + 1]; }",
        );
    }

    #[test]
    fn a_scalar_stays_if_it_or_what_it_reads_changes() {
        for body in ["at = n; a[at] = a[0]; at = 1;", "at = row; row = 2; a[at] = a[0];"] {
            assert_spelled(body, body);
        }
    }
}
