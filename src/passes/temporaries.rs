//! Removes the scalars that lowering made up to hold a call's result, where the next statement can do without.
//!
//! Needs nothing, but hides loads and calls in expressions, so it runs once the schedule is chosen.

use std::collections::{BTreeMap, BTreeSet};

use crate::ir::flow::Flow;
use crate::ir::{Callee, Effect, Expr, Function, Origin, ProcedureId, Stmt, StmtKind, VarId, VarSet, Vars, visit};

/// Those of `procedures` whose calls do nothing but give a value, unless they are given something to write.
pub fn pure_among(procedures: &BTreeSet<ProcedureId>, vars: &Vars) -> BTreeSet<ProcedureId> {
    let mut pure = procedures.clone();
    loop {
        let is_pure = |effect: &Effect| match effect.callee {
            Callee::Procedure(id) => pure.contains(&id),
            _ => matches!(effect.callee, Callee::Fail(_)),
        };
        let stays = |id: &ProcedureId| visit::all(&vars[*id].body).into_iter().filter_map(Stmt::as_effect).all(is_pure);
        let staying: BTreeSet<ProcedureId> = pure.iter().copied().filter(stays).collect();
        if staying.len() == pure.len() {
            return pure;
        }
        pure = staying;
    }
}

/// `kept` are read from outside `body`.
pub fn remove(body: &mut Vec<Stmt>, kept: &VarSet, pure: &BTreeSet<ProcedureId>, vars: &Vars) {
    let mut reads: BTreeMap<VarId, usize> = BTreeMap::new();
    let bounds = visit::declared(body).into_iter().flat_map(|var| &vars[var].dims).flat_map(|dim| dim.exprs());
    let kept: VarSet = bounds.flat_map(Expr::reads).chain(kept.iter().copied()).collect();
    for expr in visit::all(body).into_iter().flat_map(Stmt::exprs) {
        expr.walk(&mut |part| part.var().into_iter().for_each(|var| *reads.entry(var).or_default() += 1));
    }
    let is_spare = |var: &VarId| vars.temporaries.contains(var) && reads.get(var) == Some(&1) && !kept.contains(var);
    let mut removed = VarSet::new();
    visit::lists_mut(body, &mut |list| {
        for mut stmt in std::mem::take(list) {
            while let Some(var) = list.last().and_then(|last| absorb(last, &mut stmt, &is_spare, pure, vars)) {
                removed.insert(var);
                list.pop();
            }
            list.push(stmt);
        }
    });
    removed = &removed - &visit::writes(body);
    visit::lists_mut(body, &mut |list| {
        list.retain(|stmt| !matches!(stmt.kind, StmtKind::Declare(var) if removed.contains(&var)));
    });
}

/// Makes `next` do the work of `first` too. Returns the temporary that has gone.
fn absorb(
    first: &Stmt,
    next: &mut Stmt,
    is_spare: &impl Fn(&VarId) -> bool,
    pure: &BTreeSet<ProcedureId>,
    vars: &Vars,
) -> Option<VarId> {
    let is_read = |var: &VarId| next.exprs().iter().any(|expr| expr.mentions(*var));
    if let Some(var) = first.target().filter(|var| is_spare(var) && is_read(var) && can_evaluate(next, *var))
        && let Some(value) = value_of(first, pure, vars)
    {
        next.exprs_mut().into_iter().for_each(|expr| expr.substitute(var, &value));
        return Some(var);
    }
    let StmtKind::Assign(place, value) = &next.kind else { return None };
    let (copy, var) = (place.var, value.var().filter(|var| is_spare(var) && !value.is_load())?);
    let is_own = matches!(vars[copy].origin, Origin::Local) && !vars[copy].is_array();
    let is_replaced = !visit::mentions(first.alone()).contains(&copy) && visit::escapes(first.alone()).is_empty();
    if !is_own || !is_replaced || !Flow::of(first.alone()).assigned.contains(&var) {
        return None;
    }
    *next = first.clone();
    visit::rename(std::slice::from_mut(next), var, copy);
    Some(var)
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
