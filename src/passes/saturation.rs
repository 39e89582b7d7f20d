//! Lets a counter run past its limit, so that `if (wanted && k < room) out[k++] = x` is a compaction like any other.
//!
//! The test stays around the stores, and the counter is cut back after the loop. Needs nothing.

use super::speculation;
use crate::analysis::symbolic::without_skips;
use crate::analysis::verdict::{Obstacle, Verdict};
use crate::analysis::{idioms, slicing};
use crate::ir::flow::Flow;
use crate::ir::{BinaryOp, Expr, ExprKind, For, ReductionOp, Stmt, StmtKind, Type, VarId, VarSet, Vars, visit};

/// A greater bound, such as `INT_MAX`, only says that there is none.
const MOST_TRIPS_PAST_AN_EXIT: i64 = 1 << 30;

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

/// A loop that tests a limit in place of ending there.
pub struct Limitation {
    pub counted: For,
    /// The counter has not started past the limit, and the loop's own bound is a real one.
    pub assumption: Expr,
}

/// For a loop that does nothing but count under one condition, until a `break` ends it. `live` is what matters after it.
pub fn test_instead_of_exit(counted: &For, live: &VarSet, vars: &Vars) -> Option<Limitation> {
    let (mut body, escapes) = (without_skips(&counted.body), visit::escapes(&counted.body));
    let full = |stmt: Option<&Stmt>| match (&stmt?.kind, &stmt?.bodies()[..]) {
        (StmtKind::If(test, ..), [[Stmt { kind: StmtKind::Leave(label), .. }], []]) if *label == counted.label => {
            Some(test.clone())
        }
        _ => None,
    };
    let leading = full(body.first()).inspect(|_| _ = body.remove(0));
    let trailing = |stmts: &mut Vec<Stmt>| full(stmts.last()).inspect(|_| _ = stmts.pop());
    let is_full = leading.clone().or_else(|| trailing(&mut body));
    let (choice, before) = body.split_last_mut().filter(|_| escapes.len() == 1 && !live.contains(&counted.index))?;
    let StmtKind::If(wanted, then, otherwise) = &mut choice.kind else { return None };
    if then.is_empty() {
        (*wanted, *then) = (!wanted.clone(), std::mem::take(otherwise));
    }
    let ExprKind::Binary(op, left, right) = is_full.or_else(|| trailing(then))?.kind else { return None };
    let changes = |side: &Expr| !side.reads().is_disjoint(&visit::writes(then));
    let (op, counter, limit) = if changes(&left) { (op, *left, *right) } else { (op.mirrored(), *right, *left) };
    let below = match op {
        BinaryOp::Eq | BinaryOp::Ge => BinaryOp::Lt,
        BinaryOp::Gt => BinaryOp::Le,
        _ => return None,
    };
    // What comes before the condition now runs past the limit too.
    let own = visit::writes(before);
    let is_idle = own.iter().all(|var| !vars[*var].is_array() && !live.contains(var))
        && own.is_disjoint(&Flow::of(&counted.body).exposed)
        && before.iter().all(|stmt| matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::Declare(_)));
    let is_fixed = limit.is_harmless() && limit.reads().is_disjoint(&visit::writes(&counted.body));
    if !(is_idle && is_fixed && otherwise.is_empty() && counter.is_harmless()) || limit.mentions(counted.index) {
        return None;
    }
    // Every iteration now runs. A search that reads no input along its index may count on the `break` to end it.
    let leading_up = slicing::slice(before, &wanted.reads(), |var| own.contains(&var));
    let moving = &own | &[counted.index].into();
    let loads_along = |expr: &Expr| expr.any(&|part| part.is_load() && !part.reads().is_disjoint(&moving));
    let reads_input = loads_along(wanted) || leading_up.iter().flat_map(Stmt::exprs).any(loads_along);
    let is_bounded = Expr::folded(BinaryOp::Le, counted.known_trips(), Expr::long(MOST_TRIPS_PAST_AN_EXIT));
    if !reads_input || is_bounded.constant() == Some(0) {
        return None;
    }
    for expr in before.iter_mut().flat_map(Stmt::exprs_mut).chain([&mut *wanted]) {
        *expr = speculation::harmless(expr, vars)?;
    }
    let has_room = Expr::binary(below, counter.clone(), limit.clone());
    *wanted = wanted.clone().and(has_room.clone());
    let assumption = if leading.is_some() { Expr::binary(BinaryOp::Le, counter, limit) } else { has_room };
    Some(Limitation { counted: counted.around(body), assumption: assumption.and(is_bounded) })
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
