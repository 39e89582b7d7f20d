//! Which variables each result is computed from.

use std::collections::BTreeMap;

use crate::ir::{Expr, Stmt, VarId, VarSet, visit};
use crate::schedule::calls;

/// For each variable, what its assignments and the conditions around them read.
pub struct Sources {
    direct: BTreeMap<VarId, VarSet>,
}

impl Sources {
    pub fn of(stmts: &[Stmt]) -> Sources {
        let mut sources = Sources { direct: BTreeMap::new() };
        sources.note(stmts, &VarSet::new());
        sources
    }

    fn note(&mut self, stmts: &[Stmt], conditions: &VarSet) {
        let mut conditions = conditions.clone();
        for stmt in stmts {
            let read: VarSet =
                stmt.exprs().into_iter().flat_map(Expr::reads).chain(conditions.iter().copied()).collect();
            calls::changed_by(stmt).for_each(|var| self.direct.entry(var).or_default().extend(&read));
            stmt.bodies().into_iter().for_each(|body| self.note(body, &read));
            if !visit::escapes(stmt.alone()).is_empty() {
                conditions.extend(visit::reads(stmt.alone()));
            }
        }
    }

    pub fn assigned(&self) -> impl Iterator<Item = VarId> {
        self.direct.keys().copied()
    }

    /// Directly or not.
    pub fn all(&self, var: VarId) -> VarSet {
        let (mut found, mut pending) = (VarSet::new(), vec![var]);
        while let Some(next) = pending.pop() {
            pending.extend(self.direct.get(&next).into_iter().flatten().filter(|&&source| found.insert(source)));
        }
        found
    }
}
