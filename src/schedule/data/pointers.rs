//! The arrays that a region may reach through pointers. What pointers point at is never moved by itself.

use crate::ir::{Stmt, VarSet, Vars, visit};
use crate::schedule::calls;
use crate::schedule::model::TouchKind;

/// The arrays that `body` names, and that it or a later region may also reach through a pointer.
pub fn reachable(body: &[Stmt], vars: &Vars) -> VarSet {
    let named = visit::mentions(body);
    let pointees = calls::pointees(&named, vars);
    &(&calls::aliased_by_pointers(&named, &pointees, vars) | &pointees) | &(&vars.addressed & &named)
}

/// What `body` may do to an array that it reaches only through pointers. `None` if it follows none.
pub fn touch(body: &[Stmt], vars: &Vars) -> Option<TouchKind> {
    let any_pointee = |named: VarSet| !calls::pointees(&named, vars).is_empty();
    any_pointee(visit::mentions(body))
        .then(|| if any_pointee(visit::writes(body)) { TouchKind::MayWrite } else { TouchKind::MayRead })
}
