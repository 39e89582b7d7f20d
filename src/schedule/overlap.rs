//! Which host arrays a launcher must show to be disjoint, and what the tests around a point have shown.

use std::collections::BTreeSet;

use super::model::Disjoint;
use crate::ir::{Expr, ExprKind, For, Stmt, Type, VarId, VarSet, Vars, visit};

/// The tests that have passed on the way to a point in the launcher.
#[derive(Clone, Default)]
pub struct KnownDisjoint {
    pairs: BTreeSet<(VarId, VarId)>,
}

impl KnownDisjoint {
    pub fn with(&self, tests: &[Disjoint]) -> KnownDisjoint {
        let mut known = self.clone();
        for test in tests {
            match *test {
                Disjoint::Pair(a, b) => known.pairs.insert((a, b)),
                Disjoint::Rows(array) => known.pairs.insert((array, array)),
            };
        }
        known
    }

    fn may_overlap(&self, a: VarId, b: VarId, vars: &Vars) -> bool {
        vars.may_overlap(a, b) && !self.pairs.contains(&(a.min(b), a.max(b)))
    }

    /// The further tests without which the loop's iterations cannot be reordered.
    pub fn tests_for(&self, counted: &For, vars: &Vars) -> Vec<Disjoint> {
        let is_testable = |var: &VarId| vars[*var].is_array() && vars[*var].host().is_some();
        let used: Vec<VarId> =
            (&visit::mentions(&counted.body) | &counted.control_reads()).into_iter().filter(is_testable).collect();
        let written = visit::writes(&counted.body);
        let pairs = used.iter().enumerate().flat_map(|(at, &a)| used[at..].iter().map(move |&b| (a, b)));
        pairs
            .filter(|&(a, b)| (written.contains(&a) || written.contains(&b)) && self.may_overlap(a, b, vars))
            .map(|(a, b)| if a == b { Disjoint::Rows(a) } else { Disjoint::Pair(a, b) })
            .collect()
    }

    /// The arrays of `stmts` that may still share memory with another, where one of the two is written.
    pub fn overlapping(&self, stmts: &[Stmt], vars: &Vars) -> VarSet {
        let arrays = |named: VarSet| -> VarSet { named.into_iter().filter(|&var| vars[var].is_array()).collect() };
        let (used, written) = (arrays(visit::mentions(stmts)), arrays(visit::writes(stmts)));
        let conflicts = |array: &VarId| {
            let suspects = if written.contains(array) { &used } else { &written };
            suspects.iter().any(|&other| self.may_overlap(*array, other, vars))
        };
        used.iter().copied().filter(conflicts).collect()
    }
}

impl Disjoint {
    /// As a test for the launcher.
    pub(super) fn holds(&self) -> Expr {
        let kind = match *self {
            Disjoint::Pair(a, b) => ExprKind::Overlap(a, b),
            Disjoint::Rows(array) => ExprKind::Overlap(array, array),
        };
        !Expr { ty: Type::Bool, kind }
    }
}
