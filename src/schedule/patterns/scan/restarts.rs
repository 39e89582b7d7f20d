//! The assignments that give a running total a new start, because they do not read it.

use crate::analysis::idioms;
use crate::ir::{Expr, ExprKind, Stmt, StmtKind, Type, VarId, Vars, visit};

/// `None` if there are none.
pub fn without(stmts: &[Stmt], var: VarId) -> Option<Vec<Stmt>> {
    let (mut rest, mut is_found) = (stmts.to_vec(), false);
    replace(&mut rest, var, &mut |_| {
        is_found = true;
        Vec::new()
    });
    is_found.then_some(rest)
}

/// Has each of them set a flag, and returns that.
pub fn flag(stmts: &mut Vec<Stmt>, var: VarId, vars: &mut Vars) -> VarId {
    let flag = vars.local(&format!("{}_restarts", vars[var].name), Type::Bool);
    replace(stmts, var, &mut |restart| vec![Stmt::set(restart.span, flag, Expr::bool(true), vars), restart]);
    flag
}

fn replace(stmts: &mut Vec<Stmt>, var: VarId, by: &mut impl FnMut(Stmt) -> Vec<Stmt>) {
    for mut stmt in std::mem::take(stmts) {
        if matches!(&stmt.kind, StmtKind::Assign(place, value) if place.var == var && !value.mentions(var)) {
            stmts.extend(by(stmt));
            continue;
        }
        // The assignment in `if (x > top) top = x` is part of an update.
        if idioms::update(&stmt, var).is_none() {
            stmt.bodies_mut().into_iter().for_each(|body| replace(body, var, by));
        }
        stmts.push(stmt);
    }
}

/// Turns `s = (is_new ? 0 : s) + x` into a restart and an update.
pub fn spell_as_branches(stmts: &mut Vec<Stmt>, var: VarId) {
    visit::lists_mut(stmts, &mut |list| {
        list.iter_mut().for_each(|stmt| *stmt = as_branches(stmt, var).unwrap_or_else(|| stmt.clone()));
    });
}

fn as_branches(stmt: &Stmt, var: VarId) -> Option<Stmt> {
    let StmtKind::Assign(place, value) = &stmt.kind else { return None };
    let (choice, test, arms) = value.surely_evaluated().into_iter().find_map(|part| match &part.kind {
        ExprKind::Select(test, then, otherwise) if place.var == var && !test.mentions(var) => {
            (then.mentions(var) != otherwise.mentions(var)).then_some((part, test, [then, otherwise]))
        }
        _ => None,
    })?;
    let [then, otherwise] = arms.map(|arm| {
        let mut value = value.clone();
        value.rewrite(&mut |part| (part == choice).then(|| (**arm).clone()));
        let is_idle = value.unwidened().kind == ExprKind::Var(var);
        Vec::from_iter((!is_idle).then(|| Stmt::new(stmt.span, StmtKind::Assign(place.clone(), value))))
    });
    Some(Stmt::new(stmt.span, StmtKind::If((**test).clone(), then, otherwise)))
}
