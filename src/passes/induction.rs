//! Computes a counter such as `k = k + 2` from the loop's index.
//!
//! Needs nothing. Afterwards no iteration depends on an earlier one for such a counter, and
//! subscripts that use it are affine.

use crate::analysis::idioms;
use crate::ir::{
    BinaryOp, Expr, ExprKind, For, ReductionOp, Stmt, StmtKind, Type, UnaryOp, VarId, VarSet, Vars, visit,
};

/// Those whose types are `wanted`.
pub fn replace_counters(stmts: &mut Vec<Stmt>, wanted: impl Fn(Type) -> bool, vars: &mut Vars) {
    visit::lists_mut(stmts, &mut |list| {
        for mut stmt in std::mem::take(list) {
            let mut totals = Vec::new();
            if let StmtKind::For(counted) = &mut stmt.kind {
                let is_counter = |stmt: &Stmt, var: VarId| {
                    let ty = vars[var].ty;
                    !vars[var].is_array()
                        && ty.is_int()
                        && ty.size() >= 4
                        && wanted(ty)
                        && idioms::update(stmt, var).is_some()
                };
                let counters: VarSet =
                    counted.body.iter().filter_map(|stmt| stmt.target().filter(|&var| is_counter(stmt, var))).collect();
                for var in counters {
                    let Some(change) = change_per_trip(counted, var, vars) else { continue };
                    let now = vars.local(&format!("{}_now", vars[var].name), vars[var].ty);
                    vars.stands_for.insert(now, var);
                    visit::rename(&mut counted.body, var, now);
                    vars.rename_in_bounds(&counted.body, var, now);
                    let done = (vars.read(counted.index).to(Type::LONG) - counted.first.clone().to(Type::LONG))
                        / counted.step.clone();
                    let start = Stmt::set(stmt.span, now, vars.read(var) + done * change.clone(), vars);
                    counted.body.insert(0, start);
                    totals.push(Stmt::set(stmt.span, var, vars.read(var) + trips(counted) * change, vars));
                }
            }
            list.push(stmt);
            list.append(&mut totals);
        }
    });
}

/// A `long` that changes a `counter` as `step` does, and is negative where that counts down.
fn as_signed(step: &Expr, counter: Type) -> Expr {
    match &step.kind {
        _ if !step.ty.is_unsigned() => step.clone(),
        ExprKind::Int(_) => step.clone().to(Type::signed(counter.size() as u8)),
        ExprKind::Unary(UnaryOp::Negate, down) => -as_signed(down, counter).to(Type::LONG),
        ExprKind::Convert(signed) if signed.ty.is_int() => as_signed(signed, counter),
        _ => step.clone().to(Type::LONG),
    }
}

/// In a form that the analysis sees through, where there is one.
fn trips(counted: &For) -> Expr {
    match counted.step.constant() {
        Some(1) if !counted.may_misread_first() => Expr::folded(
            BinaryOp::Max,
            counted.limit() + Expr::int(1) - counted.first.clone().to(Type::LONG),
            Expr::long(0),
        ),
        _ => counted.trips(),
    }
}

/// What each iteration adds to `var`, if that is all it does to it, and something else reads it.
fn change_per_trip(counted: &For, var: VarId, vars: &Vars) -> Option<Expr> {
    let mut written = visit::writes(&counted.body);
    written.insert(counted.index);
    let is_stable = |var: VarId| !written.contains(&var) && (!vars[var].is_array() || !vars[var].may_have_other_name());
    if !counted.control_reads().into_iter().all(is_stable) || !visit::escapes(&counted.body).is_empty() {
        return None;
    }
    let (mut change, mut is_used) = (Expr::long(0), vars.bound_reads(&counted.body).contains(&var));
    for stmt in &counted.body {
        match idioms::update(stmt, var).filter(|update| update.op == ReductionOp::Sum) {
            // The total is computed even if the loop never runs, so it must be safe to.
            Some(update) if update.value.reads().into_iter().all(is_stable) && update.value.is_harmless() => {
                change = change + as_signed(&update.value, vars[var].ty)
            }
            _ if visit::writes(stmt.alone()).contains(&var) || visit::declared(stmt.alone()).contains(&var) => {
                return None;
            }
            _ => is_used |= visit::reads(stmt.alone()).contains(&var),
        }
    }
    is_used.then_some(change)
}
