//! Turns the `break` that ends a loop once its list is full into a test for room.
//!
//! Needs the launcher's test of the assumption. Afterwards every iteration runs.

use crate::analysis::slicing;
use crate::analysis::symbolic::without_skips;
use crate::ir::flow::Flow;
use crate::ir::{BinaryOp, Expr, ExprKind, For, Stmt, StmtKind, VarSet, Vars, visit};
use crate::passes::speculation;

/// A greater bound, such as `INT_MAX`, only says that there is none.
const MOST_TRIPS_PAST_AN_EXIT: i64 = 1 << 30;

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
    let leading_up = slicing::slice(before, &wanted.reads(), vars, |var| own.contains(&var));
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
