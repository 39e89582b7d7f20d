//! Removes what a reader would wonder about and nvcc would warn of: values that nothing reads, and statements that
//! nothing reaches.

use std::collections::BTreeMap;

use crate::ir::structure::always_jumps;
use crate::ir::{BinaryOp, Expr, ExprKind, Stmt, StmtKind, VarId, VarSet, visit};

/// `needs` tells what one statement reads, apart from the statements in it. Only stores to variables that are
/// `removable` go. Returns what the remaining statements read.
pub fn remove(stmts: &mut Vec<Stmt>, needs: impl Fn(&Stmt) -> VarSet, removable: impl Fn(VarId) -> bool) -> VarSet {
    let defined = |stmt: &Stmt| match &stmt.kind {
        StmtKind::Assign(place, _) => Some(place.var).filter(|&var| removable(var)),
        StmtKind::Declare(var) => Some(*var).filter(|&var| removable(var)),
        _ => None,
    };
    loop {
        let (mut pending, mut inputs) = (Vec::new(), BTreeMap::<VarId, Vec<VarId>>::new());
        visit::walk(stmts, &mut |stmt| match defined(stmt) {
            Some(var) => inputs.entry(var).or_default().extend(needs(stmt)),
            None => pending.extend(needs(stmt)),
        });
        let mut needed = VarSet::new();
        while let Some(var) = pending.pop() {
            needed.insert(var);
            pending.extend(inputs.remove(&var).unwrap_or_default());
        }
        let mut lost_a_test = false;
        visit::lists_mut(stmts, &mut |list| {
            list.retain_mut(|stmt| match &mut stmt.kind {
                StmtKind::If(_, then, otherwise) if then.is_empty() && otherwise.is_empty() => {
                    lost_a_test = true;
                    false
                }
                StmtKind::Effect(effect) => {
                    effect.result.take_if(|result| removable(*result) && !needed.contains(result));
                    true
                }
                _ => defined(stmt).is_none_or(|var| needed.contains(&var)),
            });
        });
        if !lost_a_test {
            return needed;
        }
    }
}

/// Also settles the comparisons that ask whether an unsigned number is negative.
pub fn simplify(expr: &mut Expr) {
    expr.simplify();
    expr.rewrite(&mut |part| {
        let ExprKind::Binary(op, left, right) = &part.kind else { return None };
        let op = if left.is_literal(0) { op.mirrored() } else { Some(*op).filter(|_| right.is_literal(0))? };
        let is_unsigned = left.ty.is_unsigned();
        (is_unsigned && matches!(op, BinaryOp::Lt | BinaryOp::Ge)).then(|| Expr::bool(op == BinaryOp::Ge))
    });
}

/// `ends` tells the statements, other than jumps, after which nothing runs.
pub fn remove_unreachable(stmts: &mut Vec<Stmt>, ends: impl Fn(&Stmt) -> bool) {
    visit::lists_mut(stmts, &mut |list| {
        let never_ends = |stmt: &Stmt| match &stmt.kind {
            StmtKind::Repeat(label, body) => !visit::leaves(body, *label),
            _ => always_jumps(stmt.alone()) || ends(stmt),
        };
        list.truncate(list.iter().position(never_ends).map_or(list.len(), |last| last + 1));
    });
}
