//! Operations per memory access: whether a loop is worth moving its data for.

use crate::ir::{Expr, ExprKind, Stmt, StmtKind, visit};
use crate::source::Span;

/// For each loop that touches memory, the intensity of its body with every statement counted once.
/// Subscripts are not counted as operations, and an element that is read twice is one access.
pub fn of_loops(stmts: &[Stmt]) -> Vec<(Span, f64)> {
    let loops = visit::all(stmts).into_iter().filter_map(|stmt| Some((stmt.span, stmt.as_for()?)));
    loops.filter_map(|(span, counted)| Some((span, of_body(&counted.body)?))).collect()
}

fn of_body(body: &[Stmt]) -> Option<f64> {
    let (mut operation_count, mut loads, mut stores) = (0, Vec::new(), 0);
    visit::walk(body, &mut |stmt| {
        match &stmt.kind {
            StmtKind::Assign(place, value) => {
                stores += usize::from(!place.subscripts.is_empty());
                operation_count += operations(value);
            }
            StmtKind::If(condition, ..) => operation_count += operations(condition),
            _ => {}
        }
        stmt.exprs().into_iter().for_each(|expr| {
            expr.walk(&mut |part| {
                if matches!(part.kind, ExprKind::Load(..)) && !loads.contains(&part) {
                    loads.push(part);
                }
            })
        });
    });
    let accesses = loads.len() + stores;
    (accesses > 0).then(|| operation_count as f64 / accesses as f64)
}

fn operations(expr: &Expr) -> usize {
    let inside = || expr.operands().into_iter().map(operations).sum::<usize>();
    match expr.kind {
        ExprKind::Load(..) => 0,
        ExprKind::Binary(..) | ExprKind::Unary(..) | ExprKind::Call(..) => 1 + inside(),
        _ => inside(),
    }
}
