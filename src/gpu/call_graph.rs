//! Which procedures some statements reach, and what those need of the device.

use std::collections::BTreeSet;

use crate::ir::{Expr, ExprKind, Function, Origin, ProcedureId, Stmt, VarId, VarSet, Vars, visit};

/// The procedures that `stmts` call themselves.
pub fn callees(stmts: &[Stmt]) -> BTreeSet<ProcedureId> {
    let mut found = BTreeSet::new();
    visit::walk(stmts, &mut |stmt| {
        found.extend(stmt.as_effect().and_then(|effect| effect.procedure()));
        for expr in stmt.exprs() {
            expr.walk(&mut |part| {
                if let ExprKind::Call(Function::Procedure(id), _) = part.kind {
                    found.insert(id);
                }
            });
        }
    });
    found
}

/// The procedures that `stmts` call, directly or not.
pub fn reached(stmts: &[Stmt], vars: &Vars) -> BTreeSet<ProcedureId> {
    let (mut found, mut pending) = (BTreeSet::new(), Vec::from_iter(callees(stmts)));
    while let Some(id) = pending.pop() {
        if found.insert(id) {
            pending.extend(callees(&vars[id].body));
        }
    }
    found
}

/// The procedure, and those that it calls and that call it in turn.
pub fn cycle_of(id: ProcedureId, vars: &Vars) -> Vec<ProcedureId> {
    if !vars[id].is_recursive {
        return vec![id];
    }
    let calls_back = |other: &ProcedureId| vars[*other].is_recursive && reached(&vars[*other].body, vars).contains(&id);
    let cycle = reached(&vars[id].body, vars).into_iter().filter(calls_back);
    cycle.chain([id]).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Whether a thread takes this local array from the heap, unless the launcher gives it a workspace.
pub fn is_automatic(array: VarId, vars: &Vars) -> bool {
    let count = vars[array].element_count();
    matches!(vars[array].origin, Origin::Local) && count.as_ref().and_then(Expr::constant).is_none()
}

/// What the device must set aside before a launch, because no compiler can tell how much a thread will use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Reserve {
    Stack,
    Heap,
}

pub fn reserves(body: &[Stmt], workspaces: &VarSet, vars: &Vars) -> BTreeSet<Reserve> {
    let called = reached(body, vars);
    let in_procedures = called.iter().flat_map(|&id| visit::declared(&vars[id].body));
    let mut arrays = in_procedures.chain(&visit::declared(body) - workspaces);
    let stack = called.iter().any(|&id| vars[id].is_recursive).then_some(Reserve::Stack);
    stack.into_iter().chain(arrays.any(|array| is_automatic(array, vars)).then_some(Reserve::Heap)).collect()
}
