//! Which reals cannot be a negative zero, which compares equal to the other zero and so makes order matter.

use super::idioms::changes;
use crate::ir::flow::Flow;
use crate::ir::{BinaryOp, Expr, ExprKind, Function, Math, Runtime, Stmt, StmtKind, visit};

/// How many scalars are followed to their assignments.
const MOST_STEPS: usize = 3;

/// Whether a value in `stmts` is a NaN or has no sign.
pub fn is_never_negative(value: &Expr, stmts: &[Stmt]) -> bool {
    has_no_sign(value, stmts, MOST_STEPS)
}

fn has_no_sign(value: &Expr, stmts: &[Stmt], steps: usize) -> bool {
    use BinaryOp::{Add, Div, Max, Min, Mul};
    let holds = |part: &Expr| has_no_sign(part, stmts, steps);
    match &value.kind {
        ExprKind::Real(bits) => f64::from_bits(*bits).is_sign_positive(),
        ExprKind::Call(
            Function::Math(Math::Fabs | Math::Hypot | Math::Exp) | Function::Runtime(Runtime::Modulus),
            _,
        ) => true,
        ExprKind::Call(Function::Math(Math::Sqrt), operands) => holds(&operands[0]),
        ExprKind::Convert(inner) => inner.ty.is_real() && holds(inner),
        ExprKind::Binary(Mul, left, right) if left == right => true,
        ExprKind::Binary(Add | Mul | Div | Min | Max, left, right) | ExprKind::Select(_, left, right) => {
            holds(left) && holds(right)
        }
        ExprKind::Var(var) if steps > 0 && !Flow::of(stmts).exposed.contains(var) => visit::all(stmts)
            .into_iter()
            .filter(|stmt| changes(stmt, *var))
            .all(|stmt| matches!(&stmt.kind, StmtKind::Assign(_, assigned) if has_no_sign(assigned, stmts, steps - 1))),
        _ => false,
    }
}
