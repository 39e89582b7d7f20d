//! Leaves a host scalar in its memory, where every name for it sees each change.
//!
//! Needs a scalar that is no loop's index. Afterwards the statements use an array of one element at its address.
//! Clauses and the bounds of the host's arrays still name the scalar, since they are read when the region starts.

use super::local_bounds;
use crate::ir::{Dim, Expr, ExprKind, Order, Origin, Place, Stmt, StmtKind, Var, VarId, Vars, visit};

pub fn can_leave_in_memory(stmts: &[Stmt], scalar: VarId) -> bool {
    visit::all(stmts).iter().all(|stmt| stmt.as_for().is_none_or(|counted| counted.index != scalar))
}

/// Returns the array.
pub fn leave_in_memory(stmts: &mut Vec<Stmt>, scalar: VarId, vars: &mut Vars) -> VarId {
    local_bounds::copy_scalar(stmts, scalar, vars);
    let mut array = Var { dims: Dim::of_one(), ..vars[scalar].clone() };
    if let Origin::Host(host) = &mut array.origin {
        (host.is_optional, host.live_after) = (false, true);
    }
    let element = Place { var: vars.add(array), subscripts: vec![Expr::int(0)] };
    visit::lists_mut(stmts, &mut |list| {
        *list = std::mem::take(list).into_iter().flat_map(|stmt| with_result_assigned(stmt, scalar, vars)).collect();
    });
    visit::replace_place(stmts, &Place::scalar(scalar), &element, vars);
    visit::walk_mut(stmts, &mut |stmt| stmt.exprs_mut().into_iter().for_each(|expr| refer_to(expr, scalar, &element)));
    visit::walk_mut(stmts, &mut |stmt| match &mut stmt.kind {
        // As for any reduction of an array, the analysis decides.
        StmtKind::For(counted) if counted.hints.reductions.iter().any(|&(stated, _)| stated == scalar) => {
            counted.hints.reductions.retain(|&(stated, _)| stated != scalar);
            if counted.hints.order == Order::Independent {
                counted.hints.order = Order::Analysed;
            }
        }
        _ => {}
    });
    element.var
}

/// A call's result can only be a scalar, so one that goes to `scalar` takes a detour.
fn with_result_assigned(mut stmt: Stmt, scalar: VarId, vars: &mut Vars) -> Vec<Stmt> {
    let StmtKind::Effect(effect) = &mut stmt.kind else { return vec![stmt] };
    let assignment = (effect.result == Some(scalar)).then(|| {
        let result = *effect.result.insert(vars.local("result", vars[scalar].ty));
        Stmt::set(stmt.span, scalar, vars.read(result), vars)
    });
    [stmt].into_iter().chain(assignment).collect()
}

fn refer_to(expr: &mut Expr, scalar: VarId, element: &Place) {
    match &mut expr.kind {
        ExprKind::Reference(var, subscripts, _) if *var == scalar => {
            (*var, *subscripts) = (element.var, element.subscripts.clone())
        }
        _ => expr.operands_mut().into_iter().for_each(|operand| refer_to(operand, scalar, element)),
    }
}
