//! Marks the integer operations that may wrap where the analysis would notice.
//!
//! Needs nothing. Afterwards, while the premises hold, every sum, product and conversion outside a
//! [`Function::Wrapped`] has its value as whole numbers, and no counted loop's index wraps.

use crate::analysis::wrapping::{self, Findings, Premise};
use crate::ir::{BinaryOp, Expr, ExprKind, Function, ProcedureId, Stmt, Type, UnaryOp, Vars, structure, visit};

pub fn mark(stmts: &mut Vec<Stmt>, vars: &Vars) -> Vec<Premise> {
    loop {
        let findings = wrapping::judge(stmts, vars);
        if findings.wrapped.is_empty() && findings.uncounted.is_empty() {
            return findings.premises;
        }
        visit::walk_mut(stmts, &mut |stmt| stmt.exprs_mut().into_iter().for_each(|expr| mark_in(expr, &findings)));
        visit::lists_mut(stmts, &mut |list| {
            *list = std::mem::take(list).into_iter().flat_map(|stmt| as_written(stmt, &findings, vars)).collect();
        });
    }
}

fn mark_in(expr: &mut Expr, findings: &Findings) {
    expr.operands_mut().into_iter().for_each(|operand| mark_in(operand, findings));
    // A mark that no longer holds gives way to the one that has just been put inside it.
    if expr.is_wrapped() && expr.operands()[0].is_wrapped() {
        *expr = expr.operands()[0].clone();
    }
    let Some(&wrap) = findings.wrapped.get(&std::ptr::from_ref(expr)) else { return };
    let plain = expr.unmarked().clone();
    // A literal that is judged to wrap must get a mark, or it would be judged again without end.
    *expr = match plain.constant().filter(|_| !matches!(plain.kind, ExprKind::Int(_))) {
        Some(value) => Expr::literal(value.into(), expr.ty),
        None => Expr::call(Function::Wrapped(wrap), vec![plain], expr.ty),
    };
}

/// A loop whose index may wrap runs until its test fails.
fn as_written(stmt: Stmt, findings: &Findings, vars: &Vars) -> Vec<Stmt> {
    let counted = stmt.as_for().filter(|counted| findings.uncounted.contains(&counted.label));
    counted.map(|counted| structure::uncounted(stmt.span, counted, vars)).unwrap_or_else(|| vec![stmt])
}

/// For `-fwrapv`: signed arithmetic becomes unsigned, which wraps in CUDA too.
pub fn make_signed_wrap(stmts: &mut [Stmt], vars: &mut Vars) {
    let change = |stmts: &mut [Stmt]| {
        visit::walk_mut(stmts, &mut |stmt| stmt.exprs_mut().into_iter().for_each(through_unsigned))
    };
    change(stmts);
    (0..vars.procedures.len()).for_each(|id| change(&mut vars.procedure_mut(ProcedureId(id)).body));
}

fn through_unsigned(expr: &mut Expr) {
    use BinaryOp::{Add, Mul, Shl, Sub};
    expr.operands_mut().into_iter().for_each(through_unsigned);
    let Type::Int { bytes, signed: true } = expr.ty else { return };
    let ty = Type::Int { bytes, signed: false };
    let unsigned = |operand: &Expr| match &operand.kind {
        ExprKind::Convert(inner) if inner.ty == ty => (**inner).clone(),
        _ => operand.clone().to(ty),
    };
    let wrapping = match &expr.kind {
        _ if expr.constant().is_some() => return,
        ExprKind::Binary(op @ (Add | Sub | Mul), left, right) => Expr::binary(*op, unsigned(left), unsigned(right)),
        ExprKind::Binary(Shl, left, count) => Expr::binary(Shl, unsigned(left), (**count).clone()),
        ExprKind::Unary(UnaryOp::Negate, operand) => Expr::unary(UnaryOp::Negate, unsigned(operand)),
        _ => return,
    };
    *expr = wrapping.to(expr.ty);
}
