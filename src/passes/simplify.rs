//! Folds integer arithmetic, and drops the statements that can never run or that do nothing. Needs nothing.

use crate::ir::{Expr, Stmt, StmtKind, structure, visit};

/// Leaves arithmetic as it is, which may still have to wrap.
pub fn drop_dead_code(stmts: &mut Vec<Stmt>) {
    drop_dead_code_after(stmts, |_| false);
}

/// `ends` tells the statements, other than jumps, after which nothing runs.
pub fn drop_dead_code_after(stmts: &mut Vec<Stmt>, ends: impl Fn(&Stmt) -> bool) {
    let is_last = |stmt: &Stmt| match &stmt.kind {
        StmtKind::Repeat(label, body) => !visit::leaves(body, *label),
        _ => structure::always_jumps(stmt.alone()) || ends(stmt),
    };
    visit::walk_mut(stmts, &mut |stmt| stmt.exprs_mut().into_iter().for_each(Expr::drop_dead_arms));
    visit::lists_mut(stmts, &mut |list| {
        for Stmt { span, kind } in std::mem::take(list) {
            let start = list.len();
            match kind {
                StmtKind::If(condition, then, otherwise) => match condition.constant() {
                    Some(holds) => list.extend(if holds != 0 { then } else { otherwise }),
                    None if then.is_empty() && otherwise.is_empty() => {}
                    None if then.is_empty() => list.push(Stmt::new(span, StmtKind::If(!condition, otherwise, then))),
                    None => list.push(Stmt::new(span, StmtKind::If(condition, then, otherwise))),
                },
                StmtKind::Block(label, body) if !visit::leaves(&body, label) => list.extend(body),
                kind => list.push(Stmt::new(span, kind)),
            }
            if list[start..].last().is_some_and(is_last) {
                break;
            }
        }
    });
}

pub fn fold(stmts: &mut Vec<Stmt>) {
    visit::walk_mut(stmts, &mut |stmt| stmt.exprs_mut().into_iter().for_each(Expr::simplify));
    drop_dead_code(stmts);
}
