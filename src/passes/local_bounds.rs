//! Copies the elements and the changing scalars that a local array's bounds read, right before its declaration.
//!
//! Bounds are kept with the variable, where neither the analysis nor a pass that renames or promotes sees them. Needs
//! nothing. Afterwards they read only the indices of loops around them, scalars that the statements never assign, and
//! locals that are set once, in the list that declares the array.

use std::collections::{BTreeMap, BTreeSet};

use crate::ir::{Dim, Expr, ExprKind, Function, Origin, Stmt, StmtKind, VarId, VarSet, Vars, calls, visit};

/// Comes before the passes that change the arguments of calls.
pub fn copy_calls(stmts: &mut Vec<Stmt>, vars: &mut Vars) {
    let is_call = |part: &Expr| matches!(part.kind, ExprKind::Call(Function::Procedure(_), _));
    let is_wanted = |part: &Expr, _: &VarSet, _: &Vars| (part.is_lazy() && part.any(&is_call)) || is_call(part);
    copy_where(stmts, vars, is_wanted);
    // A copy may show a procedure that only a bound calls.
    let mut done = BTreeSet::new();
    loop {
        let left: Vec<_> = calls::reached(stmts, vars).into_iter().filter(|&id| done.insert(id)).collect();
        if left.is_empty() {
            return;
        }
        left.into_iter().for_each(|id| vars.rewrite_procedure(id, |body, vars| copy_where(body, vars, is_wanted)));
    }
}

pub fn copy_assigned(stmts: &mut Vec<Stmt>, vars: &mut Vars) {
    let mut assignments: BTreeMap<VarId, usize> = BTreeMap::new();
    for stmt in visit::all(stmts).into_iter().filter(|stmt| stmt.bodies().is_empty()) {
        visit::writes(stmt.alone()).into_iter().for_each(|var| *assignments.entry(var).or_default() += 1);
    }
    let indices: VarSet = visit::all(stmts).iter().filter_map(|stmt| Some(stmt.as_for()?.index)).collect();
    let left_by_loops = &indices & &free_in_bounds(stmts, vars);
    copy_where(stmts, vars, |part, set_here, vars| match part.kind {
        ExprKind::Var(var) if left_by_loops.contains(&var) => true,
        ExprKind::Var(var) => match assignments.get(&var) {
            Some(1) => !(set_here.contains(&var) && matches!(vars[var].origin, Origin::Local)),
            count => count.is_some(),
        },
        _ => is_indivisible(part),
    });
    // Their summaries must show these loads.
    for id in calls::reached(stmts, vars) {
        vars.rewrite_procedure(id, |body, vars| copy_where(body, vars, |part, _, _| is_indivisible(part)));
    }
}

/// For a scalar that may change by another name.
pub fn copy_scalar(stmts: &mut Vec<Stmt>, scalar: VarId, vars: &mut Vars) {
    copy_where(stmts, vars, |part, _, _| part.kind == ExprKind::Var(scalar));
}

/// What bounds read, other than the indices of the loops around their declarations.
fn free_in_bounds(stmts: &[Stmt], vars: &Vars) -> VarSet {
    let of_statement = |stmt: &Stmt| match stmt.kind {
        StmtKind::Declare(_) => vars.bound_reads(stmt.alone()),
        _ => {
            let inside: VarSet = stmt.bodies().into_iter().flat_map(|body| free_in_bounds(body, vars)).collect();
            &inside - &stmt.as_for().map(|counted| counted.index).into_iter().collect()
        }
    };
    stmts.iter().flat_map(of_statement).collect()
}

/// A load under a condition must stay there, and a call needs its references.
fn is_indivisible(part: &Expr) -> bool {
    (part.is_lazy() && part.has_load())
        || matches!(part.kind, ExprKind::Load(..) | ExprKind::Call(Function::Procedure(_), _))
}

/// `is_wanted` also learns which variables the earlier statements of the declaration's list assign.
fn copy_where(stmts: &mut Vec<Stmt>, vars: &mut Vars, is_wanted: impl Fn(&Expr, &VarSet, &Vars) -> bool) {
    visit::lists_mut(stmts, &mut |list| {
        let (mut set_here, mut copies) = (VarSet::new(), Vec::<(Expr, VarId)>::new());
        for stmt in std::mem::take(list) {
            let StmtKind::Declare(declared) = stmt.kind else {
                set_here.extend(stmt.target().filter(|_| stmt.bodies().is_empty()));
                copies.clear();
                list.push(stmt);
                continue;
            };
            for array in Vec::from_iter(vars.holders(declared)) {
                let mut dims = vars[array].dims.clone();
                let mut copied = |part: &Expr| {
                    let known = copies.iter().find(|(value, _)| value == part).map(|&(_, copy)| copy);
                    let copy = known.or_else(|| {
                        let name = is_wanted(part, &set_here, vars).then(|| &vars[part.var().unwrap_or(array)].name)?;
                        let copy = vars.local(&format!("{name}_fixed"), part.ty);
                        list.push(Stmt::set(stmt.span, copy, part.clone(), vars));
                        copies.push((part.clone(), copy));
                        Some(copy)
                    })?;
                    Some(vars.read(copy))
                };
                dims.iter_mut().flat_map(Dim::exprs_mut).for_each(|bound| bound.rewrite(&mut copied));
                vars[array].dims = dims;
            }
            list.push(stmt);
        }
    });
}
