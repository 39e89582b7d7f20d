//! Removes the values that nothing reads, which a reader would wonder about and nvcc would warn of.

use std::collections::BTreeMap;

use crate::ir::{Stmt, StmtKind, VarId, VarSet, visit};
use crate::passes::simplify;

/// `needs` tells what one statement reads, apart from the statements in it. Only stores to variables that are
/// `removable` go. Returns what the remaining statements read.
pub fn remove(stmts: &mut Vec<Stmt>, needs: impl Fn(&Stmt) -> VarSet, removable: impl Fn(VarId) -> bool) -> VarSet {
    let defined = |stmt: &Stmt| match &stmt.kind {
        StmtKind::Assign(place, _) => Some(place.var).filter(|&var| removable(var)),
        StmtKind::Declare(var) => Some(*var).filter(|&var| removable(var)),
        _ => None,
    };
    loop {
        let (mut pending, mut inputs) = (Vec::new(), BTreeMap::<VarId, Vec<VarId>>::new());
        visit::walk(stmts, &mut |stmt| match defined(stmt) {
            Some(var) => inputs.entry(var).or_default().extend(needs(stmt)),
            None => pending.extend(needs(stmt)),
        });
        let mut needed = VarSet::new();
        while let Some(var) = pending.pop() {
            needed.insert(var);
            pending.extend(inputs.remove(&var).unwrap_or_default());
        }
        visit::lists_mut(stmts, &mut |list| {
            list.retain_mut(|stmt| match &mut stmt.kind {
                StmtKind::Effect(effect) => {
                    effect.result.take_if(|result| removable(*result) && !needed.contains(result));
                    true
                }
                _ => defined(stmt).is_none_or(|var| needed.contains(&var)),
            });
        });
        // A test that is left with nothing to guard goes too, and then so may what it read.
        let count = visit::all(stmts).len();
        simplify::drop_dead_code(stmts);
        if visit::all(stmts).len() == count {
            return needed;
        }
    }
}
