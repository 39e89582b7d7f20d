//! Copies each scalar that changes and that a local array's bounds read, right before the array's declaration.
//!
//! Bounds are kept with the variable, where no pass that renames or moves a scalar sees them. Needs nothing. Afterwards
//! they read only loop indices, what the statements never assign, and locals that are set once, in the list that
//! declares the array.

use std::collections::BTreeMap;

use crate::ir::{Origin, Stmt, StmtKind, VarId, VarSet, Vars, visit};

pub fn copy_assigned(stmts: &mut Vec<Stmt>, vars: &mut Vars) {
    let mut assignments: BTreeMap<VarId, usize> = BTreeMap::new();
    for stmt in visit::all(stmts).into_iter().filter(|stmt| stmt.bodies().is_empty()) {
        visit::writes(stmt.alone()).into_iter().for_each(|var| *assignments.entry(var).or_default() += 1);
    }
    copy_where(stmts, vars, |var, is_set_here, vars| match assignments.get(&var) {
        Some(1) => !(is_set_here && matches!(vars[var].origin, Origin::Local)),
        count => count.is_some(),
    });
}

/// For a scalar that may change by another name.
pub fn copy_scalar(stmts: &mut Vec<Stmt>, scalar: VarId, vars: &mut Vars) {
    copy_where(stmts, vars, |var, _, _| var == scalar);
}

/// `is_wanted` also learns whether an earlier statement of the declaration's list assigns the scalar.
fn copy_where(stmts: &mut Vec<Stmt>, vars: &mut Vars, is_wanted: impl Fn(VarId, bool, &Vars) -> bool) {
    visit::lists_mut(stmts, &mut |list| {
        let (mut set_here, mut copies) = (VarSet::new(), BTreeMap::new());
        for stmt in std::mem::take(list) {
            if !matches!(stmt.kind, StmtKind::Declare(_)) {
                set_here.extend(stmt.target().filter(|_| stmt.bodies().is_empty()));
                copies.clear();
                list.push(stmt);
                continue;
            }
            let mut scalars = vars.bound_reads(stmt.alone());
            scalars.retain(|&var| !vars[var].is_array() && is_wanted(var, set_here.contains(&var), vars));
            for scalar in scalars {
                let copy = *copies.entry(scalar).or_insert_with(|| {
                    let copy = vars.local(&format!("{}_fixed", vars[scalar].name), vars[scalar].ty);
                    list.push(Stmt::set(stmt.span, copy, vars.read(scalar), vars));
                    copy
                });
                vars.rename_in_bounds(stmt.alone(), scalar, copy);
            }
            list.push(stmt);
        }
    });
}
