//! Makes the updates indivisible on which a loop's iterations may collide.

use crate::analysis::idioms;
use crate::analysis::verdict::Verdict;
use crate::ir::{Stmt, StmtKind, VarId, Vars, visit};
use crate::passes::atomics::lower_constructs;

pub fn apply(body: &mut Vec<Stmt>, verdict: &Verdict, vars: &mut Vars) {
    verdict.scatters.iter().for_each(|scatter| accumulate(body, scatter.var, vars));
    verdict.atomics.iter().for_each(|&array| lower_constructs(body, array, vars));
}

fn accumulate(body: &mut [Stmt], array: VarId, vars: &Vars) {
    visit::walk_mut(body, &mut |stmt| {
        let Some(update) = idioms::update(stmt, array) else { return };
        let atomic = Stmt::new(stmt.span, StmtKind::Atomic(update.place, update.op, update.value.to(vars[array].ty)));
        *stmt =
            if update.guard.constant() == Some(1) { atomic } else { Stmt::when(stmt.span, update.guard, vec![atomic]) };
    });
}
