//! For `--reproducible`: marks the loops, and warns of what no order of summation can fix.

use crate::ir::{Expr, ExprKind, Function, Runtime, Stmt, StmtKind, visit};
use crate::schedule::calls;
use crate::schedule::model::{Plan, Problem};

pub fn mark_loops(body: &mut [Stmt]) {
    visit::walk_mut(body, &mut |stmt| {
        if let StmtKind::For(counted) = &mut stmt.kind {
            counted.hints.is_reproducible = true;
        }
    });
}

pub fn problems(body: &[Stmt], plan: &Plan) -> Vec<Problem> {
    let (all, mut named, mut problems) = (calls::reachable(body, &plan.vars), Vec::new(), Vec::new());
    for stmt in &all {
        let mut note = |part: &Expr| {
            if let Some(name) = inexact_function(part).filter(|name| !named.contains(name)) {
                named.push(name);
                problems.push(Problem::InexactFunction { span: stmt.span, name });
            }
        };
        stmt.exprs().into_iter().for_each(|expr| expr.walk(&mut note));
    }
    let updates_real = |stmt: &&Stmt| {
        stmt.as_effect().is_some_and(|effect| effect.updated().is_some() && effect.arguments[0].ty.rounds())
    };
    let by_hand = all.into_iter().filter(updates_real).map(|stmt| stmt.span);
    let in_loops = plan.loops.iter().filter(|report| !report.verdict.atomics.is_empty()).map(|report| report.span);
    problems.extend(by_hand.chain(in_loops).next().map(Problem::UnorderedAtomics));
    problems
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
