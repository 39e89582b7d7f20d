//! The part of a loop's body that computes some of its variables.

use crate::ir::{Stmt, VarId, VarSet, Vars, visit};

/// The statements that lead to `wanted`, under their conditions. Only the variables that are `own` are followed.
pub fn slice(stmts: &[Stmt], wanted: &VarSet, vars: &Vars, is_own: impl Fn(VarId) -> bool) -> Vec<Stmt> {
    let mut needed = wanted.clone();
    loop {
        let kept = assigning(stmts, &needed);
        let named = &visit::mentions(&kept) | &vars.bound_reads(&kept);
        let wider = &needed | &named.into_iter().filter(|&var| is_own(var)).collect();
        if wider == needed {
            return kept;
        }
        needed = wider;
    }
}

fn assigning(stmts: &[Stmt], needed: &VarSet) -> Vec<Stmt> {
    let is_needed = |stmt: &&Stmt| {
        let own = stmt.alone();
        !(&visit::writes(own) | &visit::declared(own)).is_disjoint(needed) || !visit::escapes(own).is_empty()
    };
    let sliced = |stmt: &Stmt| {
        let mut kept = stmt.clone();
        kept.bodies_mut().into_iter().for_each(|body| *body = assigning(body, needed));
        kept
    };
    stmts.iter().filter(is_needed).map(sliced).collect()
}
