//! Multiplies, and takes a square root, where the program raises a real to a small constant power such as 3 or -1.5.
//! A card's `pow` takes many times as long. As with any maths function, the last bits may change.
//!
//! Needs nothing.

use crate::ir::{BinaryOp, Expr, ExprKind, Function, Math, Runtime, Stmt, UnaryOp, visit};

/// Each multiplication rounds, so a higher power would lose more than its last few bits.
const LARGEST_EXPONENT: f64 = 12.0;

pub fn multiply_out(stmts: &mut [Stmt]) {
    visit::rewrite_exprs(stmts, &mut multiplied_out);
}

fn multiplied_out(expr: &Expr) -> Option<Expr> {
    let ExprKind::Call(Function::Math(Math::Pow), arguments) = &expr.kind else { return None };
    let exponent = literal(&arguments[1]).filter(|it| it.abs() <= LARGEST_EXPONENT && (2.0 * it).fract() == 0.0)?;
    // Both compilers round a constant's power correctly.
    let mut base = Some(&arguments[0]).filter(|base| !base.reads().is_empty())?.clone();
    base.rewrite(&mut multiplied_out);
    let (function, exponent) = match exponent >= 0.0 && exponent.fract() == 0.0 {
        true => (Runtime::Power, Expr::int(exponent as i64)),
        false => (Runtime::SmallPower, Expr::real(exponent, expr.ty)),
    };
    Some(Expr::call(Function::Runtime(function), vec![base, exponent], expr.ty))
}

/// The value of a real that is written as `1.5`, `-2` or `3.0 / 2`.
fn literal(expr: &Expr) -> Option<f64> {
    match &expr.kind {
        ExprKind::Real(bits) => Some(f64::from_bits(*bits)),
        _ if expr.ty.is_int() => expr.constant().map(|value| value as f64),
        ExprKind::Unary(UnaryOp::Negate, operand) => literal(operand).map(|value| -value),
        ExprKind::Convert(operand) => literal(operand),
        ExprKind::Binary(BinaryOp::Div, left, right) if literal(right) == Some(2.0) => Some(literal(left)? / 2.0),
        _ => None,
    }
}
