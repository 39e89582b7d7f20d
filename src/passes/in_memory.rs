//! Leaves a host scalar in its memory, where every name for it sees each change.
//!
//! Needs a scalar that is no loop's index. Afterwards the statements use an array of one element at its address.
//! Clauses and bounds still name the scalar, since they are read when the region starts.

use crate::ir::{Dim, Expr, Order, Origin, Place, Stmt, StmtKind, Var, VarId, Vars, visit};

pub fn can_leave_in_memory(stmts: &[Stmt], scalar: VarId) -> bool {
    visit::all(stmts).iter().all(|stmt| stmt.target() != Some(scalar) || matches!(stmt.kind, StmtKind::Assign(..)))
}

/// Returns the array.
pub fn leave_in_memory(stmts: &mut [Stmt], scalar: VarId, vars: &mut Vars) -> VarId {
    let mut array = Var { dims: Dim::of_one(), ..vars[scalar].clone() };
    if let Origin::Host(host) = &mut array.origin {
        (host.is_optional, host.live_after) = (false, true);
    }
    let element = Place { var: vars.add(array), subscripts: vec![Expr::int(0)] };
    visit::replace_place(stmts, &Place::scalar(scalar), &element, vars);
    visit::walk_mut(stmts, &mut |stmt| match &mut stmt.kind {
        // As for any reduction of an array, the analysis decides.
        StmtKind::For(counted) if counted.hints.reductions.iter().any(|stated| stated.0 == scalar) => {
            counted.hints.reductions.retain(|stated| stated.0 != scalar);
            if counted.hints.order == Order::Independent {
                counted.hints.order = Order::Analysed;
            }
        }
        _ => {}
    });
    element.var
}
