//! Gives each iteration its own scratch arrays, and finds room for them.

use crate::analysis::verdict::PrivateArray;
use crate::ir::{BinaryOp, Bounds, Dim, Expr, Origin, Stmt, StmtKind, Var, Vars, visit};
use crate::source::Span;

/// Gives `body` its own copy of the array. Returns what the last iteration does to leave its result.
pub fn privatise(span: Span, body: &mut Vec<Stmt>, private: &PrivateArray, vars: &mut Vars) -> Vec<Stmt> {
    let shared = vars[private.var].clone();
    let extent = |bounds: &Bounds| {
        let length = bounds.last.clone().unwrap_or(bounds.first.clone()) + Expr::int(1) - bounds.first.clone();
        length
            .constant()
            .map_or_else(|| Expr::binary(BinaryOp::Max, length, Expr::int(0)), |length| Expr::int(length.max(0)))
    };
    let dims = Dim::packed_like(
        &shared,
        private.touched.iter().map(|bounds| (bounds.first.clone(), extent(bounds))).collect(),
    );
    let name = if private.kept.is_some() { format!("{}_own", shared.name) } else { shared.name };
    let own = vars.add(Var::new(name, shared.ty, dims, Origin::Local));
    visit::rename(body, private.var, own);
    body.insert(0, Stmt::new(span, StmtKind::Declare(own)));

    let Some(kept) = &private.kept else { return Vec::new() };
    let ends = |bounds: &Bounds| (bounds.first.clone(), bounds.last.clone().unwrap_or(bounds.first.clone()));
    vec![Stmt::copy_elements(span, private.var, own, &kept.iter().map(ends).collect::<Vec<_>>(), vars)]
}
