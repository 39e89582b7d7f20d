//! Operations per memory access: whether a loop is worth moving its data for.

use std::collections::{BTreeMap, HashSet};

use crate::ir::{Expr, ExprKind, ProcedureId, Stmt, StmtKind, Vars, calls, visit};
use crate::source::Span;

#[derive(Clone, Copy, Default)]
struct Work {
    operations: f64,
    accesses: f64,
}

/// For each loop that touches memory, the intensity of its body with every statement counted once, and a procedure
/// once for each call. Subscripts are not counted as operations, and an element that is read twice is one access.
pub fn of_loops(stmts: &[Stmt], vars: &Vars) -> Vec<(Span, f64)> {
    let mut of_procedures = BTreeMap::new();
    for procedure in calls::reached(stmts, vars) {
        of_procedures.insert(procedure, work(&vars[procedure].body, &of_procedures));
    }
    let intensity = |stmt: &Stmt| {
        let Work { operations, accesses } = work(&stmt.as_for()?.body, &of_procedures);
        (accesses > 0.0).then(|| (stmt.span, operations / accesses))
    };
    visit::all(stmts).into_iter().filter_map(intensity).collect()
}

/// A recursive call counts for nothing.
fn work(body: &[Stmt], of_procedures: &BTreeMap<ProcedureId, Work>) -> Work {
    let (mut total, mut loads) = (Work::default(), HashSet::new());
    visit::walk(body, &mut |stmt| {
        match &stmt.kind {
            StmtKind::Assign(place, value) => {
                total.accesses += f64::from(!place.subscripts.is_empty());
                total.operations += operations(value);
            }
            StmtKind::If(condition, ..) => total.operations += operations(condition),
            _ => {}
        }
        for expr in stmt.exprs() {
            expr.walk(&mut |part| loads.extend(matches!(part.kind, ExprKind::Load(..)).then_some(part)));
        }
    });
    calls::each(body, &mut |callee, _| {
        let own = of_procedures.get(&callee).copied().unwrap_or_default();
        total = Work { operations: total.operations + own.operations, accesses: total.accesses + own.accesses };
    });
    Work { accesses: total.accesses + loads.len() as f64, ..total }
}

fn operations(expr: &Expr) -> f64 {
    let inside = || expr.operands().into_iter().fold(0.0, |sum, operand| sum + operations(operand));
    match expr.kind {
        ExprKind::Load(..) | ExprKind::Reference(..) => 0.0,
        ExprKind::Binary(..) | ExprKind::Unary(..) | ExprKind::Call(..) => 1.0 + inside(),
        _ => inside(),
    }
}
