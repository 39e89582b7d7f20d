//! Keeps a `double` a `double` where the program converts it to an `int` and straight back to drop its fraction, as
//! portable random number generators do. A card converts doubles far more slowly than it adds them.
//!
//! Needs nothing.

use crate::ir::{Expr, ExprKind, Function, Runtime, Stmt, Type, visit};

pub fn avoid_conversions(stmts: &mut [Stmt]) {
    visit::rewrite_exprs(stmts, &mut whole_part);
}

fn whole_part(expr: &Expr) -> Option<Expr> {
    let integer = converted(expr, Type::INT, Type::DOUBLE)?;
    let mut value = converted(integer, Type::DOUBLE, Type::INT).filter(|value| !value.reads().is_empty())?.clone();
    value.rewrite(&mut whole_part);
    Some(Expr::call(Function::Runtime(Runtime::WholePart), vec![value], Type::DOUBLE))
}

fn converted(expr: &Expr, from: Type, to: Type) -> Option<&Expr> {
    match &expr.unmarked().kind {
        ExprKind::Convert(inner) if inner.ty == from && expr.ty == to => Some(inner),
        _ => None,
    }
}
