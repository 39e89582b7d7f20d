//! Recognises the step of a matrix product in double precision, which tensor cores can take.

use std::collections::BTreeMap;

use crate::ir::{BinaryOp, Expr, ExprKind, Stmt, StmtKind, Type, VarId, VarSet, Vars};
use crate::schedule::model::{Product, StagedRead};

/// Each assignment may double the size of what follows from it.
const MOST_NODES: usize = 64;

/// For a step that only adds a row's factor times a column's to one sum, which it then spells as one statement.
/// `varying` are the scalars that may differ between iterations.
pub fn of(
    step: &mut Vec<Stmt>,
    reads: &[StagedRead],
    carried: &VarSet,
    varying: &VarSet,
    vars: &Vars,
) -> Option<Product> {
    let mut values = values_after(step)?;
    values.retain(|var, _| carried.contains(var));
    let (sum, value) = values.pop_first().filter(|(sum, _)| values.is_empty() && vars[*sum].ty == Type::DOUBLE)?;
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

/// What the statements leave in each scalar, in terms of the values before them. `None` unless they only assign those.
fn values_after(stmts: &[Stmt]) -> Option<BTreeMap<VarId, Expr>> {
    let mut values = BTreeMap::<VarId, Expr>::new();
    for stmt in stmts.iter().filter(|stmt| !matches!(stmt.kind, StmtKind::Declare(_))) {
        let StmtKind::Assign(place, value) = &stmt.kind else { return None };
        let mut value = value.clone();
        value.rewrite(&mut |part| values.get(&part.var()?).cloned());
        values.insert(place.var, Some(value).filter(|value| value.size() <= MOST_NODES)?);
    }
    Some(values)
}
