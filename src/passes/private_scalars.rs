//! Declares in a loop's body each scalar that only seems to pass from one iteration to the next.
//!
//! Such a scalar is assigned and read under conditions that agree, as in `if (wet) t = …; …; if (wet) … = t`, or is set
//! in the first trip of an inner loop. Needs nothing. Afterwards its flow alone shows it to be private.

use std::collections::BTreeMap;

use crate::analysis::accesses::Accesses;
use crate::analysis::aliases::Overlaps;
use crate::analysis::idioms;
use crate::analysis::privatisation::{self, Start};
use crate::ir::flow::Live;
use crate::ir::{For, Label, Stmt, StmtKind, VarId, VarSet, Vars, visit};

/// `live` is what matters after the region.
pub fn declare(stmts: &mut [Stmt], live: &VarSet, vars: &mut Vars) {
    let in_bounds = vars.bound_reads(stmts);
    let loops = visit::all(stmts).into_iter().filter_map(Stmt::as_for);
    let mut private: BTreeMap<Label, VarSet> = loops
        .map(|it| (it.label, &(&privatisation::doubtful_scalars(it, vars) - &in_bounds) - &vars.unreported))
        .collect();
    let watched: VarSet = private.values().flatten().copied().collect();
    if watched.is_empty() {
        return;
    }
    let accesses = Accesses::with_scalars(stmts, watched, Overlaps::Untested, vars);
    for (&label, scalars) in &mut private {
        scalars.retain(|&var| privatisation::start(&accesses, var, label) == Some(Start::Undefined));
    }
    if private.values().any(|scalars| !scalars.is_empty()) {
        in_list(stmts, &Live::new(live.clone()), &private, &BTreeMap::new(), vars);
    }
}

/// Goes backwards, since a scalar that a later loop has declared is no longer live before that. `current` has the names
/// that loops further out have given.
fn in_list(
    stmts: &mut [Stmt],
    live: &Live,
    private: &BTreeMap<Label, VarSet>,
    current: &BTreeMap<VarId, VarId>,
    vars: &mut Vars,
) {
    let mut live = live.clone();
    for stmt in stmts.iter_mut().rev() {
        if visit::has_loop(stmt.alone()) {
            let (span, needed, mut current) = (stmt.span, live.beyond(stmt.alone()), current.clone());
            let mut own = Vec::new();
            if let StmtKind::For(counted) = &mut stmt.kind {
                for &original in &private[&counted.label] {
                    let var = current.get(&original).copied().unwrap_or(original);
                    let Some(copy) = give_copy(counted, var, needed.contains(&var), vars) else { continue };
                    counted.body.insert(0, Stmt::new(span, StmtKind::Declare(copy)));
                    current.insert(original, copy);
                    own.push(copy);
                }
            }
            let inside = live.inside(stmt);
            for body in stmt.bodies_mut() {
                in_list(body, &inside, private, &current, vars);
                let used = if own.is_empty() { VarSet::new() } else { visit::mentions(body) };
                body.retain(
                    |it| !matches!(it.kind, StmtKind::Declare(var) if own.contains(&var) && !used.contains(&var)),
                );
            }
        }
        live = live.before(stmt.alone());
    }
}

/// Makes the loop's body use a new scalar, which the caller declares. If the old one `is_live`, it is assigned too.
pub fn give_copy(counted: &mut For, var: VarId, is_live: bool, vars: &mut Vars) -> Option<VarId> {
    let is_assignment = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Assign(..));
    let is_changed_otherwise = |stmt: &&Stmt| !is_assignment(stmt) && idioms::changes(stmt, var);
    if (is_live && visit::all(&counted.body).iter().any(is_changed_otherwise))
        || vars.bound_reads(&counted.body).contains(&var)
    {
        return None;
    }
    let name = if is_live { format!("{}_own", vars[var].name) } else { vars[var].name.clone() };
    let copy = vars.local(&name, vars[var].ty);
    vars.stands_for.insert(copy, vars.stands_for.get(&var).copied().unwrap_or(var));
    visit::rename(&mut counted.body, var, copy);
    visit::lists_mut(&mut counted.body, &mut |list| {
        for stmt in std::mem::take(list) {
            let again =
                (is_live && stmt.target() == Some(copy)).then(|| Stmt::set(stmt.span, var, vars.read(copy), vars));
            list.extend([stmt].into_iter().chain(again));
        }
    });
    Some(copy)
}
