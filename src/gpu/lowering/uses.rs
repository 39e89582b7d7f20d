//! Which variables the statements of a list need, and so where each has to be declared.

use std::collections::BTreeMap;

use super::{Frame, Lowering, declared_array};
use crate::gpu::copies::Future;
use crate::ir::flow::Flow;
use crate::ir::{Expr, Origin, Stmt, StmtKind, Type, VarId, VarSet, visit};

/// What one list's statements do with variables, each of which stands for all the members that it holds.
#[derive(Default)]
pub struct Uses {
    pub needs: Vec<VarSet>,
    pub exposed: Vec<VarSet>,
    pub last_write: BTreeMap<VarId, usize>,
    pub last_use: BTreeMap<VarId, usize>,
}

impl Uses {
    pub fn of_nothing(statements: usize) -> Uses {
        Uses { needs: vec![VarSet::new(); statements], exposed: vec![VarSet::new(); statements], ..Uses::default() }
    }
}

/// The statements of a list that come after one of them.
pub struct Rest<'a> {
    pub uses: &'a Uses,
    pub after: usize,
}

impl Future for Rest<'_> {
    fn writes(&self, var: VarId) -> bool {
        self.uses.last_write.get(&var).is_some_and(|&last| last > self.after)
    }

    fn needs(&self, var: VarId) -> bool {
        self.uses.last_use.get(&var).is_some_and(|&last| last > self.after)
    }
}

impl Lowering<'_> {
    /// What the statement reads, apart from the statements in it.
    pub(super) fn own_reads(&self, stmt: &Stmt) -> VarSet {
        let mut reads: VarSet = stmt.exprs().into_iter().flat_map(Expr::reads).collect();
        let mut laid_out = stmt.target();
        match (&stmt.kind, self.frame) {
            (StmtKind::Declare(array), _) if self.storage.vars[*array].is_array() => {
                reads.extend(self.memory(self.storage.holder(*array)).size().into_iter().flat_map(Expr::reads));
                laid_out = Some(*array);
            }
            (StmtKind::Launch(kernel, _), Frame::Launcher(launches)) => reads = launches[kernel.0].reads.clone(),
            (StmtKind::Atomic(place, ..), _) => _ = reads.insert(place.var),
            _ => {}
        }
        let is_indexed = |_: &VarId| !matches!(stmt.kind, StmtKind::Launch(..));
        let indexed = reads.iter().copied().filter(is_indexed).chain(laid_out);
        let layout: VarSet = indexed.flat_map(|var| self.layout_reads(var)).collect();
        &reads | &layout
    }

    /// The scalars and the structs that `stmts` have to declare.
    pub(super) fn locals(&self, stmts: &[Stmt]) -> VarSet {
        let (storage, mut named) = (self.storage, self.needs(stmts));
        let is_holder = |var: &VarId| matches!(storage.vars[*var].ty, Type::Struct { .. });
        let declared = storage.holders(visit::declared(stmts));
        named.retain(|var| !storage.vars[*var].is_array() || (is_holder(var) && declared.contains(var)));
        named.retain(|var| !matches!(storage.vars[*var].origin, Origin::Constant(_)));
        &named - &self.bound
    }

    fn needs(&self, stmts: &[Stmt]) -> VarSet {
        let mut named = visit::writes(stmts);
        visit::walk(stmts, &mut |stmt| {
            named.extend(self.own_reads(stmt));
            named.extend(declared_array(stmt, self.storage));
        });
        self.storage.holders(named)
    }

    pub(super) fn uses(&self, stmts: &[&Stmt]) -> Uses {
        let mut uses = Uses::default();
        for (at, stmt) in stmts.iter().map(|stmt| stmt.alone()).enumerate() {
            let (needs, written) = (self.needs(stmt), self.storage.holders(visit::writes(stmt)));
            // The flow does not see what only layouts and launches read.
            let mut unseen = &(&needs - &written) - &self.storage.holders(visit::declared(stmt));
            unseen.extend(self.storage.holders(Flow::of(stmt).exposed));
            uses.last_write.extend(written.into_iter().map(|var| (var, at)));
            uses.last_use.extend(needs.iter().map(|&var| (var, at)));
            uses.needs.push(needs);
            uses.exposed.push(unseen);
        }
        uses
    }
}
