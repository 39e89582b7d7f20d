//! A kernel that the user wrote stays as it is. What remains to find is what it takes, and how.
//!
//! It has no workspaces, since those would limit the grid, which the user chooses.

use crate::ir::{Callee, Effect, Expr, Origin, Stmt, VarId, VarSet, Vars, visit};
use crate::schedule::calls;
use crate::schedule::model::{Kernel, Pattern, Reason};
use crate::source::Span;

pub fn user_kernel(span: Span, body: &[Stmt], vars: &Vars) -> Kernel {
    let mut kernel = Kernel::new(span, Pattern::Written, Reason::Written, body.to_vec(), vars);
    let arrays: VarSet = visit::mentions(body).into_iter().filter(|&var| vars[var].is_array()).collect();
    let lower_bounds = arrays.iter().flat_map(|&array| &vars[array].dims).map(|dim| &dim.lower);
    kernel.inputs.extend(lower_bounds.flat_map(Expr::reads));
    kernel.inputs.retain(|&var| !matches!(vars[var].origin, Origin::Local | Origin::Shared { .. }));
    kernel.may_overlap = unrestricted(arrays, body, vars);
    kernel
}

/// `__restrict__` would let nvcc move an access across a barrier or a fence, or keep its value there.
fn unrestricted(arrays: VarSet, body: &[Stmt], vars: &Vars) -> VarSet {
    let all = calls::reachable(body, vars).into_iter().filter(|stmt| !calls::is_call(stmt));
    let effects: Vec<&Effect> = all.filter_map(Stmt::as_effect).collect();
    let orders_memory = |effect: &&Effect| match effect.callee {
        Callee::Builtin(builtin) => builtin.is_fence(),
        Callee::Atomic(_) => true,
        _ => false,
    };
    let (changed, hears_others) = (visit::writes(body), effects.iter().any(orders_memory));
    let aliased = calls::aliased_by_pointers(&arrays, &arrays, vars);
    let is_exposed = |array: &VarId| {
        hears_others
            || (changed.contains(array) && !effects.is_empty())
            || vars[*array].aliasing().is_pointer()
            || aliased.contains(array)
    };
    arrays.into_iter().filter(is_exposed).collect()
}
