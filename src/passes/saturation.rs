//! Lets a counter run past its limit, so that `if (wanted && k < room) out[k++] = x` is a compaction like any other.
//!
//! The test stays around the stores, and the counter is cut back after the loop. Needs nothing.

pub mod exits;

use super::speculation;
use crate::analysis::idioms;
use crate::analysis::verdict::{Obstacle, Verdict};
use crate::ir::{BinaryOp, Expr, ExprKind, ReductionOp, Stmt, StmtKind, Type, VarId, VarSet, Vars, visit};

/// The statements that stand for a loop whose one use of a counter is to count by one while a test allows it.
pub fn count_past_limit(root: &Stmt, verdict: &Verdict, vars: &mut Vars) -> Option<Vec<Stmt>> {
    let written = visit::writes(root.alone());
    verdict.obstacles.iter().find_map(|obstacle| {
        let &Obstacle::Scalar { var: counter, .. } = obstacle else { return None };
        let (ty, name) = (vars[counter].ty, vars[counter].name.clone());
        let test =
            visit::all(root.alone()).into_iter().find(|stmt| stmt.exprs().iter().any(|it| it.mentions(counter)))?;
        let Limited { others, limit, then } =
            limited(test, counter, &written, vars).filter(|_| ty.is_int() && ty.size() >= 4)?;
        if uses(root, counter) != uses(test, counter) {
            return None;
        }
        // It may pass the limit by the number of iterations.
        let count = vars.local(&format!("{name}_wanted"), Type::LONG);
        let own = vars.local(&name, ty);
        vars.stands_for.extend([(count, counter), (own, counter)]);
        let (span, mut stores) = (test.span, then.to_vec());
        visit::rename(&mut stores, counter, own);
        stores.insert(0, Stmt::set(span, own, vars.read(count), vars));
        let is_within = Expr::binary(BinaryOp::Lt, vars.read(count), limit.clone());
        let counting =
            [Stmt::when(span, is_within, stores), Stmt::set(span, count, vars.read(count) + Expr::long(1), vars)];
        let mut rewritten = vec![root.clone()];
        let mut replacement = Some(Stmt::when(span, others, counting.into()));
        visit::walk_mut(&mut rewritten, &mut |stmt| {
            if let Some(replacement) = replacement.take_if(|_| stmt.exprs().iter().any(|it| it.mentions(counter))) {
                *stmt = replacement;
            }
        });
        let reached = Expr::binary(BinaryOp::Min, vars.read(count), limit);
        rewritten.insert(0, Stmt::set(root.span, count, vars.read(counter), vars));
        rewritten.push(Stmt::set(root.span, counter, Expr::binary(BinaryOp::Max, vars.read(counter), reached), vars));
        Some(rewritten)
    })
}

/// `if (others && counter < limit) then`
struct Limited<'a> {
    others: Expr,
    limit: Expr,
    then: &'a [Stmt],
}

/// `then` must add one to the counter whenever it runs, and the limit must be the same throughout.
fn limited<'a>(stmt: &'a Stmt, counter: VarId, written: &VarSet, vars: &Vars) -> Option<Limited<'a>> {
    let StmtKind::If(test, then, otherwise) = &stmt.kind else { return None };
    let test = with_limit_first(test, counter);
    let (others, comparison) = match &test.kind {
        ExprKind::Binary(BinaryOp::And, left, right) if !left.mentions(counter) => ((**left).clone(), &**right),
        // The serial loop stops evaluating this one at the limit.
        ExprKind::Binary(BinaryOp::And, left, right) => (speculation::harmless(right, vars)?, &**left),
        _ => (Expr::bool(true), &test),
    };
    let ExprKind::Binary(op, left, right) = &comparison.kind else { return None };
    let (op, counted, limit) = if left.mentions(counter) { (*op, left, right) } else { (op.mirrored(), right, left) };
    let beyond = [BinaryOp::Lt, BinaryOp::Le].iter().position(|it| *it == op)?;
    let adds_one = |stmt: &Stmt| {
        idioms::update(stmt, counter).is_some_and(|it| it.op == ReductionOp::Sum && it.value.constant() == Some(1))
    };
    let changes = then.iter().filter(|stmt| visit::writes(stmt.alone()).contains(&counter));
    let is_plain = counted.unwidened().kind == ExprKind::Var(counter)
        && (limit.ty.is_int() && limit.is_harmless() && limit.reads().is_disjoint(written))
        && (otherwise.is_empty() && !others.mentions(counter) && visit::escapes(then).is_empty())
        && changes.map(adds_one).eq([true]);
    // A limit such as `SIZE_MAX`, or one past `LONG_MAX`, is no `long`, and is never reached.
    let most = Expr::literal((i64::MAX - 1).into(), limit.ty);
    let may_overflow = limit.ty == Type::SIZE || (limit.ty == Type::LONG && beyond > 0);
    let limit = if may_overflow { Expr::folded(BinaryOp::Min, (**limit).clone(), most) } else { (**limit).clone() };
    is_plain.then(|| Limited { others, limit: limit.to(Type::LONG) + Expr::long(beyond as i64), then })
}

/// `(a && b) && c` as `a && (b && c)`, if `a` is the test of the counter.
fn with_limit_first(test: &Expr, counter: VarId) -> Expr {
    let ExprKind::Binary(BinaryOp::And, left, last) = &test.kind else { return test.clone() };
    match with_limit_first(left, counter).kind {
        ExprKind::Binary(BinaryOp::And, first, middle) if first.mentions(counter) => {
            first.and(middle.and((**last).clone()))
        }
        _ => test.clone(),
    }
}

/// How many statements name the counter.
fn uses(stmt: &Stmt, counter: VarId) -> usize {
    let names = |stmt: &&Stmt| stmt.target() == Some(counter) || stmt.exprs().iter().any(|it| it.mentions(counter));
    visit::all(stmt.alone()).into_iter().filter(names).count()
}
