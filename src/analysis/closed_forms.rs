//! Spells subscripts by the indices of a nest alone, so that an element can be fetched apart from its iteration.

use std::collections::BTreeMap;

use crate::ir::flow::Flow;
use crate::ir::{Effect, Expr, ExprKind, Place, Stmt, StmtKind, VarId, VarSet, visit};

/// Each assignment may double the size of what follows from it.
const MOST_NODES: usize = 200;

pub struct ClosedForms {
    /// Of the scalars that an iteration assigns once.
    values: BTreeMap<VarId, Expr>,
    written: VarSet,
}

impl ClosedForms {
    /// `body` is one iteration.
    pub fn of(body: &[Stmt]) -> ClosedForms {
        let (all, exposed, mut stores) = (visit::all(body), Flow::of(body).exposed, BTreeMap::<VarId, usize>::new());
        for stmt in &all {
            let changed = stmt.target().into_iter().chain(stmt.as_effect().into_iter().flat_map(Effect::changed));
            changed.for_each(|var| *stores.entry(var).or_default() += 1);
        }
        let mut forms = ClosedForms { values: BTreeMap::new(), written: stores.keys().copied().collect() };
        for stmt in all {
            if let StmtKind::Assign(Place { var, subscripts }, value) = &stmt.kind
                && (subscripts.is_empty() && stores[var] == 1 && !exposed.contains(var))
                && let Some(value) = forms.expr(value)
            {
                forms.values.insert(*var, value);
            }
        }
        forms
    }

    /// Its subscripts load nothing, cannot trap, and read nothing that the body assigns.
    pub fn place(&self, place: &Place) -> Option<Place> {
        let subscripts = place.subscripts.iter().map(|subscript| self.expr(subscript)).collect::<Option<_>>()?;
        Some(Place { var: place.var, subscripts })
    }

    fn expr(&self, expr: &Expr) -> Option<Expr> {
        let mut closed = expr.clone();
        closed.rewrite(&mut |part| match part.kind {
            ExprKind::Var(var) => self.values.get(&var).cloned(),
            _ => None,
        });
        (closed.size() <= MOST_NODES && closed.is_harmless() && closed.reads().is_disjoint(&self.written))
            .then_some(closed)
    }
}
