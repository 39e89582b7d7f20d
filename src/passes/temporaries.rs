//! Removes the scalars that acc2cu made up to hold an argument or a result, where the one statement that reads them can
//! do without.
//!
//! Needs nothing, but hides loads and calls in expressions, so it runs once the schedule is chosen.

use std::collections::{BTreeMap, BTreeSet};

use crate::ir::flow::Flow;
use crate::ir::{
    Callee, Effect, Expr, ExprKind, Function, Origin, ProcedureId, Stmt, StmtKind, VarId, VarSet, Vars, calls, visit,
};

/// How many statements before its use a temporary is looked for.
const REACH: usize = 12;

/// Those of `procedures` whose calls do nothing but give a value, unless they are given something to write.
pub fn pure_among(procedures: &[ProcedureId], vars: &Vars) -> BTreeSet<ProcedureId> {
    let is_pure = |effect: &Effect| matches!(effect.callee, Callee::Procedure(_) | Callee::Fail(_));
    let impure = calls::reaching(procedures, vars, |body| {
        !visit::all(body).into_iter().filter_map(Stmt::as_effect).all(is_pure)
    });
    procedures.iter().copied().filter(|id| !impure.contains(id)).collect()
}

/// `kept` are read from outside `body`.
pub fn remove(body: &mut Vec<Stmt>, kept: &VarSet, pure: &BTreeSet<ProcedureId>, vars: &Vars) {
    let mut reads: BTreeMap<VarId, usize> = BTreeMap::new();
    let kept = &vars.bound_reads(body) | kept;
    for expr in visit::all(body).into_iter().flat_map(Stmt::exprs) {
        expr.walk(&mut |part| part.var().into_iter().for_each(|var| *reads.entry(var).or_default() += 1));
    }
    let is_spare = |var: &VarId| vars.temporaries.contains(var) && reads.get(var) == Some(&1) && !kept.contains(var);
    let mut removed = VarSet::new();
    visit::lists_mut(body, &mut |list| {
        for mut stmt in std::mem::take(list) {
            let spare: Vec<VarId> = stmt.exprs().into_iter().flat_map(Expr::reads).filter(is_spare).collect();
            removed.extend(spare.into_iter().rev().filter(|&var| forward(var, list, &mut stmt, pure, vars)));
            match copied(&stmt).filter(|copy| is_spare(&copy.from) && coalesce(*copy, list, vars)) {
                Some(copy) => _ = removed.insert(copy.from),
                None => list.push(stmt),
            }
        }
    });
    removed = &removed - &visit::writes(body);
    visit::lists_mut(body, &mut |list| {
        list.retain(|stmt| !matches!(stmt.kind, StmtKind::Declare(var) if removed.contains(&var)));
    });
}

/// The place among the last few of `earlier` that writes `var`.
fn definition(var: VarId, earlier: &[Stmt]) -> Option<usize> {
    (earlier.len().saturating_sub(REACH)..earlier.len()).rfind(|&at| visit::writes(earlier[at].alone()).contains(&var))
}

/// Moves the value of `var` into the statement that reads it. Returns whether it could.
fn forward(var: VarId, earlier: &mut Vec<Stmt>, user: &mut Stmt, pure: &BTreeSet<ProcedureId>, vars: &Vars) -> bool {
    let Some(at) = definition(var, earlier).filter(|_| can_evaluate(user, var)) else { return false };
    let Some(value) = value_of(&earlier[at], pure, vars) else { return false };
    let between = &earlier[at + 1..];
    // Another thread may change memory while this one waits at a barrier.
    let is_plain = |stmt: &Stmt| {
        matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::Declare(_)) || value_of(stmt, pure, vars).is_some()
    };
    let mut changed = &visit::writes(between) | &visit::declared(between);
    changed.extend(user.as_effect().into_iter().flat_map(Effect::changed).chain(vars.volatile.iter().copied()));
    if !between.iter().all(is_plain) || vars.may_change(&value.reads(), &changed) {
        return false;
    }
    user.exprs_mut().into_iter().for_each(|expr| expr.substitute(var, &value));
    earlier.remove(at);
    true
}

#[derive(Clone, Copy)]
struct Move {
    to: VarId,
    from: VarId,
}

fn copied(stmt: &Stmt) -> Option<Move> {
    match &stmt.kind {
        StmtKind::Assign(place, Expr { kind: ExprKind::Var(from), .. }) if place.subscripts.is_empty() => {
            Some(Move { to: place.var, from: *from })
        }
        _ => None,
    }
}

/// Lets the statement that assigns the temporary assign its copy instead. Returns whether it could.
fn coalesce(Move { to, from }: Move, earlier: &mut [Stmt], vars: &Vars) -> bool {
    let Some(at) = definition(from, earlier) else { return false };
    let since = &mut earlier[at..];
    let is_free = matches!(vars[to].origin, Origin::Local)
        && !visit::mentions(since).contains(&to)
        && !visit::declared(since).contains(&to)
        && visit::escapes(since).is_empty()
        && Flow::of(&since[..1]).assigned.contains(&from);
    is_free.then(|| visit::rename(&mut since[..1], from, to)).is_some()
}

/// A loop would evaluate the value again, and a reference needs a variable.
fn can_evaluate(stmt: &Stmt, var: VarId) -> bool {
    let needs_variable = |part: &Expr| part.referent_var() == Some(var);
    stmt.as_for().is_none() && !stmt.exprs().iter().any(|expr| expr.any(&needs_variable))
}

/// What the statement gives its target, if it does nothing else.
fn value_of(stmt: &Stmt, pure: &BTreeSet<ProcedureId>, vars: &Vars) -> Option<Expr> {
    match &stmt.kind {
        StmtKind::Assign(place, value) if place.subscripts.is_empty() => Some(value.clone()),
        StmtKind::Effect(effect) if effect.changed().next().is_none() => {
            let function = Function::Procedure(effect.procedure().filter(|id| pure.contains(id))?);
            Some(Expr::call(function, effect.arguments.clone(), vars[effect.result?].ty))
        }
        _ => None,
    }
}
