//! Marks the procedures that print, and their calls, so that later stages treat such a call as they do a statement that
//! prints. Needs [`inline`](super::inline).

use crate::ir::{Stmt, StmtKind, Vars, calls, requests, visit};

pub fn mark_calls(body: &mut [Stmt], vars: &mut Vars) {
    let printing = calls::reaching(&calls::reached(body, vars), vars, requests::any);
    let mut mark = |stmt: &mut Stmt| {
        if let StmtKind::Effect(effect) = &mut stmt.kind {
            effect.callee_prints = effect.procedure().is_some_and(|id| printing.contains(&id));
        }
    };
    visit::walk_mut(body, &mut mark);
    for &id in &printing {
        let procedure = vars.procedure_mut(id);
        procedure.prints = true;
        visit::walk_mut(&mut procedure.body, &mut mark);
    }
}
