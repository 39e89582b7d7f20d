//! Takes the divisions out of subscripts that count through the dimensions of a contiguous array.
//!
//! Afterwards a first subscript may pass its dimension's bound, so no analysis may follow.

use crate::ir::{Expr, ExprKind, SequenceOffset, Stmt, StmtKind, Type, Var, Vars, visit};

pub fn remove_divisions(stmts: &mut [Stmt], vars: &Vars) {
    visit::walk_mut(stmts, &mut |stmt| {
        if let StmtKind::Assign(place, _) | StmtKind::Atomic(place, ..) = &mut stmt.kind {
            count_on(&vars[place.var], &mut place.subscripts);
        }
        stmt.exprs_mut().into_iter().for_each(|expr| in_expression(expr, vars));
    });
}

fn in_expression(expr: &mut Expr, vars: &Vars) {
    if let ExprKind::Load(array, subscripts) | ExprKind::Reference(array, subscripts, _) = &mut expr.kind {
        count_on(&vars[*array], subscripts);
    }
    expr.operands_mut().into_iter().for_each(|operand| in_expression(operand, vars));
}

fn count_on(array: &Var, subscripts: &mut [Expr]) {
    let found = array.sequence_offset(subscripts).filter(|found| array.is_contiguous(found.dims));
    let Some(SequenceOffset { dims, start, offset }) = found else { return };
    subscripts.iter_mut().zip(&array.dims).take(dims).for_each(|(at, dim)| *at = dim.lower.clone());
    subscripts[0] = (offset + subscripts[0].clone().to(Type::LONG)).simplified();
    subscripts[dims - 1] = start;
}
