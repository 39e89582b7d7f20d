//! For `--reproducible`: marks the loops, and warns of what no order of summation can fix.

use super::Plan;
use crate::diagnostic::{Diagnostic, warning};
use crate::ir::{Expr, ExprKind, Function, Runtime, Stmt, StmtKind, visit};

pub fn mark_loops(body: &mut [Stmt]) {
    visit::walk_mut(body, &mut |stmt| {
        if let StmtKind::For(counted) = &mut stmt.kind {
            counted.hints.is_reproducible = true;
        }
    });
}

pub fn warn(body: &[Stmt], plan: &Plan, diagnostics: &mut Vec<Diagnostic>) {
    let mut named = Vec::new();
    for stmt in visit::all(body) {
        let mut functions = Vec::new();
        stmt.exprs().into_iter().for_each(|expr| expr.walk(&mut |part| functions.extend(inexact_function(part))));
        for name in functions {
            let message = format!(
                "the last bits of `{name}` may differ between cards and the emulator, which breaks --reproducible"
            );
            diagnostics.extend((!named.contains(&name)).then(|| *warning(stmt.span, message).at(name)));
            named.push(name);
        }
    }
    let updates_real = |stmt: &&Stmt| {
        stmt.as_effect().is_some_and(|effect| effect.updated().is_some() && effect.arguments[0].ty.rounds())
    };
    let by_hand = visit::all(body).into_iter().filter(updates_real).map(|stmt| stmt.span);
    let in_loops = plan.loops.iter().filter(|report| !report.verdict.atomics.is_empty()).map(|report| report.span);
    let message = "threads reach these atomic operations in any order, which may break --reproducible";
    diagnostics.extend(by_hand.chain(in_loops).next().map(|span| *warning(span, message)));
}

/// By the name that the user knows it by.
fn inexact_function(expr: &Expr) -> Option<&'static str> {
    let ExprKind::Call(function, arguments) = &expr.kind else { return None };
    match *function {
        Function::Math(function) => (!function.is_exact()).then(|| function.into()),
        Function::Runtime(Runtime::Modulus) => Some("abs"),
        Function::Runtime(Runtime::Argument) => Some("carg"),
        Function::Runtime(Runtime::ComplexSqrt) => Some("sqrt"),
        Function::Runtime(Runtime::ComplexExp) => Some("exp"),
        Function::Runtime(Runtime::ComplexLog) => Some("log"),
        Function::Runtime(Runtime::ComplexSin) => Some("sin"),
        Function::Runtime(Runtime::ComplexCos) => Some("cos"),
        Function::Runtime(Runtime::ComplexPow) => Some("pow"),
        Function::Cuda(function) => (expr.ty.is_real() && !arguments.is_empty()).then(|| function.into()),
        _ => None,
    }
}
