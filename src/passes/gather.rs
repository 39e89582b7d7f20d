//! Loop fusion for a row's totals: joins two nests of which the later has totals, so that what both read is read once.
//! The statements between them move ahead of the first or behind the second.
//!
//! Needs arrays that do not overlap.

use super::{fuse, interchange};
use crate::analysis::dependence::Nest;
use crate::analysis::verdict::Verdict;
use crate::ir::flow::{Flow, Live};
use crate::ir::{For, Stmt, StmtKind, VarSet, Vars, visit};

/// Each pair is analysed, so a nest looks only this far back.
const MOST_NESTS_TO_PASS: usize = 4;
/// A longer nest would run out of registers.
const MOST_STATEMENTS: usize = 48;

/// `live` is what matters after `stmts`, and `enclosing` are the loops around them. Says whether any were joined.
pub fn totals(stmts: &mut Vec<Stmt>, live: &Live, enclosing: &[For], vars: &Vars) -> bool {
    let (lives, mut is_changed) = (live.after_each(stmts), false);
    for (mut stmt, live) in std::mem::take(stmts).into_iter().zip(lives) {
        if matches!(stmt.kind, StmtKind::If(..) | StmtKind::Block(..)) {
            let inside = live.inside(&stmt);
            stmt.bodies_mut().into_iter().for_each(|body| is_changed |= totals(body, &inside, enclosing, vars));
        }
        let accumulates = |counted: &For| {
            (&visit::writes(&counted.body) & &Flow::of(&counted.body).exposed).iter().any(|&var| !vars[var].is_array())
        };
        let is_wanted = stmt.as_for().is_some_and(accumulates);
        let nests = (0..stmts.len()).rev().filter(|&at| is_wanted && stmts[at].as_for().is_some());
        let join = |at: usize| Some((at, joined(&stmts[at], &stmts[at + 1..], &stmt, &live, enclosing, vars)?));
        match nests.take(MOST_NESTS_TO_PASS).find_map(join) {
            Some((at, joined)) => {
                stmts.splice(at.., joined);
                is_changed = true;
            }
            None => stmts.push(stmt),
        }
    }
    is_changed
}

/// What stands for all these statements. `live` is what matters after the second nest.
fn joined(
    first: &Stmt,
    between: &[Stmt],
    second: &Stmt,
    live: &Live,
    enclosing: &[For],
    vars: &Vars,
) -> Option<Vec<Stmt>> {
    let common = &visit::mentions(first.alone()) & &visit::reads(second.alone());
    let is_plain = visit::escapes(between).is_empty() && visit::all(between).iter().all(|it| it.as_effect().is_none());
    let size = visit::all(first.alone()).len() + visit::all(second.alone()).len();
    if !is_plain || size > MOST_STATEMENTS || !common.iter().any(|&var| vars[var].is_array()) {
        return None;
    }
    let (mut ahead, mut behind) = (Vec::new(), Vec::new());
    for stmt in between {
        let must_wait = depend(first.alone(), stmt.alone()) || depend(&behind, stmt.alone());
        if must_wait { &mut behind } else { &mut ahead }.push(stmt.clone());
    }
    let live = live.before(&behind).after;
    let both = (!depend(&behind, second.alone())).then(|| fuse::fuse(first, second, &live, vars))??;
    let nest = Nest::of(&both, vars, enclosing);
    let stays_parallel = |level: &interchange::Level| {
        let verdict = Verdict::of(level.counted, &nest, &live, vars);
        verdict.is_parallel()
            && verdict.reductions.iter().all(|found| found.location.is_none())
            && nest.carried_by(level.counted.label).next().is_none()
    };
    interchange::perfect_nest(&both).iter().all(stays_parallel).then(|| [ahead, vec![both], behind].concat())
}

/// Whether their order may matter.
pub fn depend(earlier: &[Stmt], later: &[Stmt]) -> bool {
    let changed = |stmts| -> VarSet { &visit::writes(stmts) | &visit::declared(stmts) };
    let (first, second) = (changed(earlier), changed(later));
    !first.is_disjoint(&(&second | &visit::reads(later))) || !second.is_disjoint(&visit::reads(earlier))
}
