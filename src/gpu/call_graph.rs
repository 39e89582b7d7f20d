//! What follows from the procedures that some statements reach.

use std::collections::BTreeSet;

use super::indexing::constant_size;
use crate::ir::calls::reached;
use crate::ir::{Origin, Stmt, VarId, VarSet, Vars, visit};

/// Whether a thread takes this local array from the heap, unless the launcher gives it a workspace.
fn is_automatic(array: VarId, vars: &Vars) -> bool {
    matches!(vars[array].origin, Origin::Local) && constant_size(array, vars).is_none()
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
