//! Puts a barrier wherever one lane of a team may touch an element that another has touched since the last barrier,
//! unless both only read it.

use std::collections::BTreeMap;

use super::touches::{Row, Touches, is_for_first_lane};
use crate::ir::{Builtin, Callee, Label, Stmt, StmtKind, VarSet, visit};
use crate::source::Span;

/// Returns the arrays in which lanes may meet, with a barrier between them.
pub fn place(body: &mut Vec<Stmt>, row: &Row) -> VarSet {
    Placer { row, at_jumps: BTreeMap::new() }.list(body, &mut Touches::default());
    visit::lists_mut(body, &mut join_first_lane_tests);
    let has_barriers = visit::all(body).into_iter().any(is_barrier);
    if has_barriers { row.all_touches(body).contended(row.vars) } else { VarSet::new() }
}

/// Neighbouring statements of the first lane share one test.
fn join_first_lane_tests(stmts: &mut Vec<Stmt>) {
    stmts.dedup_by(|later, earlier| {
        let are_joined = is_for_first_lane(earlier) && is_for_first_lane(later);
        if are_joined {
            earlier.bodies_mut()[0].append(later.bodies_mut()[0]);
        }
        are_joined
    });
}

pub fn barrier(span: Span) -> Stmt {
    Stmt::call(span, Callee::Builtin(Builtin::SyncTeam), Vec::new(), None)
}

fn is_barrier(stmt: &Stmt) -> bool {
    stmt.as_effect().is_some_and(|effect| effect.callee == Callee::Builtin(Builtin::SyncTeam))
}

struct Placer<'a> {
    row: &'a Row<'a>,
    /// What has been touched since the last barrier on the way to the end of a loop or block.
    at_jumps: BTreeMap<Label, Touches<'a>>,
}

impl<'a> Placer<'a> {
    /// `pending` is what has been touched since the last barrier.
    fn list(&mut self, stmts: &mut Vec<Stmt>, pending: &mut Touches<'a>) {
        for mut stmt in std::mem::take(stmts) {
            let (all, is_loop) =
                (self.row.touches(&stmt), matches!(stmt.kind, StmtKind::For(_) | StmtKind::Repeat(..)));
            let is_opened = self.row.can_hold_barriers(&stmt);
            let own = self.row.own_touches(&stmt);
            // One barrier before a loop may spare one in each of its iterations.
            if pending.conflicts_with(if is_opened && !is_loop { &own } else { &all }, self.row.vars) {
                stmts.push(barrier(stmt.span));
                *pending = Touches::default();
            }
            if is_opened {
                pending.join(own.clone());
                self.open(&mut stmt, is_loop, pending);
                pending.join(if is_loop { own } else { Touches::default() });
            } else {
                pending.join(all);
                for (target, _) in visit::escapes(stmt.alone()) {
                    self.at_jumps.entry(target).or_default().join(pending.clone());
                }
            }
            stmts.push(stmt);
        }
    }

    fn open(&mut self, stmt: &mut Stmt, is_loop: bool, pending: &mut Touches<'a>) {
        let span = stmt.span;
        let before = if is_loop { pending.clone() } else { std::mem::take(pending) };
        for body in stmt.bodies_mut() {
            let mut inside = before.clone();
            self.list(body, &mut inside);
            let mut unguarded = body.iter().take_while(|stmt| is_loop && !is_barrier(stmt));
            if unguarded.any(|stmt| inside.conflicts_with(&self.row.touches(stmt), self.row.vars)) {
                body.push(barrier(span));
                inside = Touches::default();
            }
            pending.join(inside);
        }
        // A jump in a later iteration may leave with what the one before has touched.
        for (target, _) in visit::escapes(stmt.alone()).into_iter().filter(|_| is_loop) {
            self.at_jumps.entry(target).or_default().join(pending.clone());
        }
        pending.join(stmt.label().and_then(|label| self.at_jumps.remove(&label)).unwrap_or_default());
    }
}
