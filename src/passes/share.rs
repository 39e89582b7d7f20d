//! Puts a scalar in memory where the iterations of an independent loop change it with `atomic`.
//!
//! Threads keep their own copies of scalars. Afterwards the loop uses an array of one element, which they share.

use super::atomics;
use crate::analysis::idioms;
use crate::ir::flow::Flow;
use crate::ir::{Dim, Expr, For, Order, Origin, Place, Stmt, StmtKind, Var, VarId, VarSet, Vars, visit};

pub fn share_atomic_scalars(stmts: &mut Vec<Stmt>, vars: &mut Vars) {
    for mut stmt in std::mem::take(stmts) {
        let (span, mut after) = (stmt.span, Vec::new());
        for scalar in stmt.as_for().map(|counted| contended(counted, vars)).unwrap_or_default() {
            let array = vars.add(Var { dims: Dim::of_one(), origin: Origin::Local, ..vars[scalar].clone() });
            let element = Place { var: array, subscripts: vec![Expr::int(0)] };
            stmt.bodies_mut()
                .into_iter()
                .for_each(|body| visit::replace_place(body, &Place::scalar(scalar), &element, vars));
            stmts.push(Stmt::new(span, StmtKind::Declare(array)));
            stmts.push(Stmt::assign(span, element.clone(), vars.read(scalar), vars));
            after.push(Stmt::set(span, scalar, element.read(vars), vars));
        }
        stmt.bodies_mut().into_iter().for_each(|body| share_atomic_scalars(body, vars));
        stmts.extend([stmt].into_iter().chain(after));
    }
}

/// A scalar that is only accumulated into is left to a reduction.
fn contended(counted: &For, vars: &Vars) -> VarSet {
    if counted.hints.order != Order::Independent || vars.atomics.is_empty() {
        return VarSet::new();
    }
    let (all, exposed) = (visit::all(&counted.body), Flow::of(&counted.body).exposed);
    let is_only_assigned =
        |var: VarId| all.iter().all(|stmt| stmt.target() != Some(var) || matches!(stmt.kind, StmtKind::Assign(..)));
    let targets = all.iter().filter(|stmt| vars.atomic_around(stmt.span).is_some()).filter_map(|stmt| stmt.target());
    targets
        .chain(atomics::updated_by_calls(&counted.body, vars))
        .filter(|&var| !vars[var].is_array() && exposed.contains(&var) && is_only_assigned(var))
        .filter(|&var| idioms::accumulation(&counted.body, var).is_none())
        .collect()
}
