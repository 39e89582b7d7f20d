//! Gives each iteration its own scratch arrays, and finds room for them.

use std::collections::BTreeMap;

use crate::analysis::verdict::PrivateArray;
use crate::ir::{BinaryOp, Bounds, Dim, Expr, Origin, Stmt, StmtKind, Var, VarId, Vars, visit};
use crate::schedule::local_arrays::{self, VaryingArrays};
use crate::schedule::model::{Kernel, LocalArrays};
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

impl Kernel {
    /// Finds room for the local arrays that cannot be on a thread's stack. Needs the mapped loops and the team.
    pub(super) fn place_arrays(&mut self, varying: &VaryingArrays, vars: &Vars) {
        let of_team = self.team.iter().flat_map(|team| team.arrays.iter().copied());
        let arrays = local_arrays::too_large_for_stack(&self.body, vars).into_iter().chain(of_team);
        let capacities: BTreeMap<VarId, Expr> =
            arrays.filter_map(|array| Some((array, varying.capacity(array, vars)?))).collect();
        self.inputs.extend(capacities.values().flat_map(Expr::reads));
        // The workspace limits the grid, so its blocks must go round.
        self.loops.iter_mut().for_each(|mapped| mapped.shape.covers &= capacities.is_empty());
        self.local_arrays = LocalArrays { workspaces: capacities.keys().copied().collect(), capacities };
    }
}
