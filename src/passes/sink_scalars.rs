//! Makes a nest perfect by moving the scalars that stand before its inner loop into that loop, as the `t` of
//! `for k { t = alpha * a[i][k]; for j { c[i][j] += t * b[k][j]; } }`.
//!
//! Needs to know what is live after the nest, and relies on different arrays not overlapping. Afterwards each inner
//! iteration computes the scalars again.

use crate::ir::flow::Flow;
use crate::ir::{Stmt, StmtKind, VarSet, Vars, visit};

/// `None` unless the loop's body is a few such assignments and then a loop.
pub fn into_inner_loop(root: &Stmt, live: &VarSet, vars: &Vars) -> Option<Stmt> {
    let outer = root.as_for()?;
    let (last, before) = outer.body.split_last().filter(|(_, before)| !before.is_empty())?;
    let (inner, assigned) = (last.as_for()?, &visit::writes(before) | &visit::declared(before));
    let is_simple = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::Declare(_));
    let (needed, changed) = (Flow::of(before).exposed, visit::writes(last.alone()));
    let can_move = before.iter().all(is_simple)
        && assigned.iter().all(|&var| !vars[var].is_array())
        && [live, &needed, &changed, &inner.control_reads()].iter().all(|others| others.is_disjoint(&assigned))
        && needed.is_disjoint(&changed)
        && !needed.iter().chain(&changed).any(|&var| vars[var].is_pointee());
    let perfect = || vec![Stmt::counted(last.span, inner.around([before, &inner.body].concat()))];
    can_move.then(|| Stmt::counted(root.span, outer.around(perfect())))
}
