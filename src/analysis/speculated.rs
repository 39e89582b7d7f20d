//! The loads of elements that may not exist.

use crate::ir::{ExprKind, Function, Stmt, VarSet, visit};

/// The arrays of which the statements make such a load.
pub fn arrays(stmts: &[Stmt]) -> VarSet {
    let mut found = VarSet::new();
    for expr in visit::all(stmts).into_iter().flat_map(Stmt::exprs) {
        expr.walk(&mut |part| {
            if let ExprKind::Call(Function::Speculated, loads) = &part.kind {
                found.extend(loads[0].var());
            }
        });
    }
    found
}
