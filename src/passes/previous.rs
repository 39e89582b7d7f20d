//! Computes again what the previous iteration has left in a scalar, as `last` in `if (a[i] != last) { …; last = a[i]; }`.
//!
//! The scalar is then private, and counters may depend on it. Needs nothing but that different arrays do not overlap.

use crate::analysis::symbolic::{Values, alternatives};
use crate::ir::{BinaryOp, Expr, ExprKind, For, Stmt, StmtKind, VarId, VarSet, Vars, visit};

/// Changes the loop, and returns the statement that must precede it. `live` is what matters afterwards.
pub fn recompute(counted: &mut For, var: VarId, live: &VarSet, vars: &mut Vars) -> Option<Stmt> {
    let (span, written) = (counted.body.first()?.span, visit::writes(&counted.body));
    let steps_back_exactly = counted.rising? || !vars[counted.index].ty.is_unsigned();
    let is_later = is_after_first(counted, vars).filter(|_| steps_back_exactly)?;
    let left = Values::after(&counted.body).of(&vars.read(var))?;
    let mut value = match left.mentions(var) {
        true => equal_to(&left, var).filter(|_| !vars[var].ty.is_real() || is_only_compared(counted, var, live))?,
        false => left,
    };
    let is_unchanged = |&changed: &VarId| vars[changed].is_array() && only_copies(&counted.body, changed, &value);
    if vars[var].ty.is_complex() || !value.reads().intersection(&written).all(is_unchanged) {
        return None;
    }
    value.substitute(counted.index, &(vars.read(counted.index) - counted.step.clone()).simplified());
    let start = vars.local(&format!("{}_start", vars[var].name), vars[var].ty);
    counted.body.insert(0, Stmt::set(span, var, Expr::select(is_later, value, vars.read(start)), vars));
    Some(Stmt::set(span, start, vars.read(var), vars))
}

/// The test that an iteration has a predecessor.
pub(super) fn is_after_first(counted: &For, vars: &Vars) -> Option<Expr> {
    let is_fixed = counted.first.is_harmless()
        && !counted.first.mentions(counted.index)
        && counted.first.reads().is_disjoint(&visit::writes(&counted.body))
        && !counted.changes_its_control();
    let beyond = if counted.rising? { BinaryOp::Gt } else { BinaryOp::Lt };
    is_fixed.then(|| Expr::binary(beyond, vars.read(counted.index), counted.first.clone()))
}

/// `x`, for `x != var ? x : var`. Further reasons to choose `x` make no difference.
fn equal_to(choice: &Expr, var: VarId) -> Option<Expr> {
    let ExprKind::Select(test, then, otherwise) = &choice.kind else { return None };
    let is_own = |expr: &Expr| expr.unwidened().kind == ExprKind::Var(var);
    let (test, taken) = if is_own(otherwise) { ((**test).clone(), then) } else { (!(**test).clone(), otherwise) };
    let compares = |reason: &Expr| match &reason.kind {
        ExprKind::Binary(BinaryOp::Ne, left, right) => [(left, right), (right, left)]
            .iter()
            .any(|(own, other)| is_own(own) && other.unwidened() == taken.unwidened()),
        _ => false,
    };
    let is_kept = is_own(then) || is_own(otherwise);
    (is_kept && !taken.mentions(var) && alternatives(&test).iter().any(compares)).then(|| (**taken).clone())
}

/// Equal reals may differ in the sign of a zero, which only a comparison overlooks.
fn is_only_compared(counted: &For, var: VarId, live: &VarSet) -> bool {
    let is_own = |expr: &&Expr| expr.unwidened().kind == ExprKind::Var(var);
    let (mut reads, mut comparisons) = (0, 0);
    for expr in visit::all(&counted.body).into_iter().flat_map(Stmt::exprs) {
        expr.walk(&mut |part| {
            reads += usize::from(part.var() == Some(var));
            if matches!(part.kind, ExprKind::Binary(op, ..) if op.is_comparison()) {
                comparisons += part.operands().into_iter().filter(is_own).count();
            }
        });
    }
    reads == comparisons && !live.contains(&var)
}

/// Whether an iteration leaves the element of `array` that `value` reads as it is, because all it stores is that element.
fn only_copies(body: &[Stmt], array: VarId, value: &Expr) -> bool {
    let mut loads = Vec::new();
    value.walk(&mut |part| loads.extend((part.var() == Some(array)).then_some(part)));
    let stores = Values::after(body).stores;
    let changes = |stmt: &&Stmt| match &stmt.kind {
        StmtKind::If(..) | StmtKind::Block(..) => false,
        _ => visit::writes(stmt.alone()).contains(&array),
    };
    let own: Vec<_> = stores.iter().filter(|store| store.array == array).collect();
    own.len() == visit::all(body).into_iter().filter(changes).count()
        && own.iter().all(|store| loads.iter().all(|&load| store.value.as_ref() == Some(load)))
}
