//! The elements that statements name.

use crate::ir::{ExprKind, Function, Place, Stmt, StmtKind, VarSet, visit};

/// All that they load, store or pass on. The subscripts of an array that is passed on keep their axes.
pub fn named(stmts: &[Stmt]) -> Vec<Place> {
    let mut found = Vec::new();
    for stmt in visit::all(stmts) {
        if let StmtKind::Assign(place, _) | StmtKind::Atomic(place, ..) = &stmt.kind {
            found.push(place.clone());
        }
        for expr in stmt.exprs() {
            expr.walk(&mut |part| {
                if let ExprKind::Load(var, subscripts) | ExprKind::Reference(var, subscripts, _) = &part.kind {
                    found.push(Place { var: *var, subscripts: subscripts.clone() });
                }
            });
        }
    }
    found.retain(|place| !place.subscripts.is_empty());
    found
}

/// The arrays from which they load an element that may not exist.
pub fn speculated(stmts: &[Stmt]) -> VarSet {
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
