//! Decides where a loop's extremes of reals are freed from their order, as [`Extremes`] does it.

use crate::analysis::dependence::Nest;
use crate::analysis::verdict::{Obstacle, Verdict};
use crate::analysis::{idioms, slicing};
use crate::ir::{Expr, Order, Stmt, VarId, VarSet, Vars, visit};
use crate::passes::extremes::Extremes;

pub struct Freed {
    pub stmts: Vec<Stmt>,
    /// What the launcher must test first.
    pub assumptions: Vec<Expr>,
}

/// `None` unless such extremes are all that holds the loop back.
pub fn freed(stmt: &Stmt, nest: &Nest, verdict: &Verdict, vars: &mut Vars) -> Option<Freed> {
    freed_if(stmt, nest, verdict, &VarSet::new(), true, vars)
}

/// For the scalar extremes of a loop that something else holds back too.
pub fn freed_beside_recurrence(
    stmt: &Stmt,
    nest: &Nest,
    verdict: &Verdict,
    may_spill: bool,
    vars: &mut Vars,
) -> Option<Freed> {
    let body = &stmt.as_for()?.body;
    let is_extreme = |obstacle: &Obstacle| matches!(*obstacle, Obstacle::Scalar { var, .. } if idioms::accumulation(body, var).is_some());
    let (obstacles, others): (Vec<Obstacle>, Vec<Obstacle>) = verdict.obstacles.iter().cloned().partition(is_extreme);
    let carried: VarSet = others.iter().map(target).collect::<Option<_>>().filter(|_| !others.is_empty())?;
    freed_if(stmt, nest, &Verdict { obstacles, ..verdict.clone() }, &carried, may_spill, vars)
}

fn target(obstacle: &Obstacle) -> Option<VarId> {
    match obstacle {
        Obstacle::Scalar { var, .. } => Some(*var),
        Obstacle::Array(found) => Some(found.source.place.var),
        _ => None,
    }
}

/// `recurring` are the other variables through which iterations pass values.
fn freed_if(
    stmt: &Stmt,
    nest: &Nest,
    verdict: &Verdict,
    recurring: &VarSet,
    may_spill: bool,
    vars: &mut Vars,
) -> Option<Freed> {
    let counted = stmt.as_for()?;
    let targets: VarSet = verdict.obstacles.iter().map(target).collect::<Option<_>>()?;
    if targets.is_empty() || !targets.iter().all(|&var| idioms::is_extreme_in_order(&counted.body, var)) {
        return None;
    }
    let private: VarSet = verdict.private_arrays.iter().map(|private| private.var).collect();
    // The extremes may be computed apart from the stores, so no inner loop may pass a value through an array either.
    let inner = visit::all(&counted.body)
        .into_iter()
        .filter(|inner| inner.as_for().is_none_or(|inner| inner.hints.order != Order::Independent));
    let carried = inner.filter_map(Stmt::label).flat_map(|label| nest.carried_by(label));
    let exempt = &(&private | &targets) | &visit::declared(&counted.body);
    let inputs = visit::reads(&slicing::slice(&counted.body, &targets, vars, |var| {
        !vars[var].is_array() || exempt.contains(&var)
    }));
    let passing = carried.filter(|found| inputs.contains(&nest.array(found)) && !exempt.contains(&nest.array(found)));
    let tests: Vec<&Vec<Expr>> = passing.map(|found| &found.conflict.unless).collect();
    let (mut assumptions, has_plain_inputs) =
        (verdict.assumptions.clone(), tests.iter().all(|unless| !unless.is_empty()) && inputs.is_disjoint(recurring));
    for test in tests.into_iter().flatten().filter(|_| has_plain_inputs) {
        assumptions.extend((!assumptions.contains(test)).then(|| test.clone()));
    }
    let stmts = Extremes { span: stmt.span, counted, targets, private, has_plain_inputs, may_spill }.rewritten(vars)?;
    Some(Freed { stmts, assumptions })
}

/// Frees the scalar extremes of the loops in a parallel loop's body. Says whether there were any.
pub fn free_inner_loops(stmts: &mut Vec<Stmt>, vars: &mut Vars) -> bool {
    let mut is_changed = false;
    for mut stmt in std::mem::take(stmts) {
        let rewritten = stmt.as_for().and_then(|counted| {
            let is_held = |&var: &VarId| {
                !vars[var].is_array()
                    && idioms::accumulation(&counted.body, var).is_some()
                    && idioms::reduction(&counted.body, var).is_none()
            };
            visit::writes(&counted.body).into_iter().find(is_held)?;
            let nest = Nest::of(&stmt, vars, &[]);
            let verdict = Verdict::of(
                counted,
                &nest,
                &visit::writes(&counted.body).into_iter().filter(|&var| vars[var].is_array()).collect(),
                vars,
            );
            let is_plain = verdict
                .obstacles
                .iter()
                .all(|obstacle| matches!(obstacle, Obstacle::Scalar { var, .. } if is_held(var)));
            is_plain
                .then(|| freed_if(&stmt, &nest, &verdict, &VarSet::new(), false, vars))?
                .filter(|freed| freed.assumptions.is_empty())
        });
        is_changed |= rewritten.is_some();
        match rewritten {
            Some(freed) => stmts.extend(freed.stmts),
            None => {
                stmt.bodies_mut().into_iter().for_each(|body| is_changed |= free_inner_loops(body, vars));
                stmts.push(stmt);
            }
        }
    }
    is_changed
}
