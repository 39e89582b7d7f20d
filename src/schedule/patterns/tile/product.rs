//! Recognises the step of a matrix product in double precision, which tensor cores can take.

use crate::analysis::symbolic::Values;
use crate::ir::{BinaryOp, Expr, ExprKind, Stmt, Type, VarSet, Vars, visit};
use crate::schedule::model::{Product, StagedRead};

/// For a step that only adds a row's factor times a column's to one sum, which it then spells as one statement.
/// `varying` are the scalars that may differ between iterations.
pub fn of(
    step: &mut Vec<Stmt>,
    reads: &[StagedRead],
    carried: &VarSet,
    varying: &VarSet,
    vars: &Vars,
) -> Option<Product> {
    let mut changed = &visit::writes(step) & carried;
    let sum = changed.pop_first().filter(|&sum| changed.is_empty() && vars[sum].ty == Type::DOUBLE)?;
    let value = Values::after(step).of(&vars.read(sum))?;
    let is_sum = |operand: &Expr| operand.kind == ExprKind::Var(sum);
    let (term, is_subtracted) = match &value.kind {
        ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), old, term) if is_sum(old) => {
            (term, *op == BinaryOp::Sub)
        }
        ExprKind::Binary(BinaryOp::Add, term, old) if is_sum(old) => (term, false),
        _ => return None,
    };
    let ExprKind::Binary(BinaryOp::Mul, left, right) = &term.kind else { return None };
    let is_of_side = |factor: &Expr, by_row: bool| {
        factor.reads().into_iter().all(|var| match reads.iter().find(|read| read.element == var) {
            Some(read) => read.by_row == by_row,
            None => !varying.contains(&var),
        })
    };
    let (of_row, of_column) = [(left, right), (right, left)]
        .into_iter()
        .find(|(of_row, of_column)| is_of_side(of_row, true) && is_of_side(of_column, false))?;
    let (of_row, of_column) = ((**of_row).clone(), (**of_column).clone());
    let product = Product { sum, of_row: if is_subtracted { -of_row } else { of_row }, of_column };
    *step = vec![Stmt::set(step.last()?.span, sum, value, vars)];
    Some(product)
}
