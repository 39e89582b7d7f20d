//! Writes out the iterations of short loops, so that each element of a small array that they update has a statement of
//! its own, and can be promoted.

use std::collections::BTreeMap;

use crate::ir::flow::Live;
use crate::ir::{Expr, For, Stmt, VarId, Vars, visit};
use crate::passes::simplify;

/// Enough for a vector, a complex matrix or a symmetric tensor.
const MOST_TRIPS: i64 = 9;
const MOST_STATEMENTS: usize = 64;

/// Those that are `wanted`, inner ones first. `live` is what matters after `stmts`. Says whether there were any.
pub fn short_loops(stmts: &mut Vec<Stmt>, live: &Live, wanted: &impl Fn(&Stmt) -> bool, vars: &mut Vars) -> bool {
    let (lives, mut is_changed) = (live.after_each(stmts), false);
    for (mut stmt, live) in std::mem::take(stmts).into_iter().zip(lives) {
        let inside = live.inside(&stmt);
        stmt.bodies_mut().into_iter().for_each(|body| is_changed |= short_loops(body, &inside, wanted, vars));
        let counted = stmt.as_for().filter(|counted| !live.after.contains(&counted.index) && wanted(&stmt));
        match counted.and_then(|counted| iterations(counted, vars)) {
            Some(iterations) => {
                stmts.extend(iterations);
                is_changed = true;
            }
            None => stmts.push(stmt),
        }
    }
    is_changed
}

pub fn is_short(counted: &For) -> bool {
    counted.constant_trips().is_some_and(|trips| trips <= MOST_TRIPS)
}

fn iterations(counted: &For, vars: &mut Vars) -> Option<Vec<Stmt>> {
    let (trips, own) = (counted.constant_trips().filter(|_| is_short(counted))?, visit::declared(&counted.body));
    let is_plain = !visit::has_loop(&counted.body)
        && !counted.changes_its_control()
        && visit::escapes(&counted.body).is_empty()
        && own.iter().all(|&var| !vars[var].is_array() && vars[var].member.is_none())
        && visit::all(&counted.body).len() * trips as usize <= MOST_STATEMENTS;
    let iteration = |trip: i64| {
        let index = Expr::literal(counted.index_after(Expr::long(trip)).constant()?.into(), vars[counted.index].ty);
        let fresh: BTreeMap<VarId, VarId> = own.iter().map(|&var| (var, vars.add(vars[var].clone()))).collect();
        fresh.iter().for_each(|(&original, &copy)| vars.inherit(copy, original));
        let mut body = counted.body.clone();
        visit::rewrite_exprs(&mut body, &mut |expr| (expr.var() == Some(counted.index)).then(|| index.clone()));
        visit::rename_all(&mut body, &|var| fresh.get(&var).copied().unwrap_or(var));
        visit::relabel(&mut body, vars);
        simplify::fold(&mut body);
        Some(body)
    };
    let each: Vec<Vec<Stmt>> = is_plain.then(|| (0..trips).map(iteration).collect::<Option<_>>())??;
    Some(each.concat())
}
