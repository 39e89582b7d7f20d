//! Forms for loops that fill lists: those that end when the list is full, and those that look back at the previous
//! iteration or at the last entry, to remove neighbouring duplicates or to count runs.

use super::Selector;
use super::loops::Loop;
use super::restructure::Form;
use crate::analysis::verdict::Obstacle;
use crate::ir::{Stmt, VarSet, Vars, visit};
use crate::passes::list_ends::Appending;
use crate::passes::previous;
use crate::passes::saturation::{self, exits};

/// Each takes a few passes over the loop.
const MOST_CARRIED_VARIABLES: usize = 16;

impl Selector<'_, '_> {
    /// For a loop that would be a compaction but for its `break`.
    pub(super) fn without_exit(&mut self, Loop { stmt, counted, verdict, live, .. }: &Loop) -> Option<Form> {
        let only_jumps = verdict.obstacles.iter().any(|obstacle| matches!(obstacle, Obstacle::Jump(_)))
            && !verdict.obstacles.iter().any(|obstacle| matches!(obstacle, Obstacle::Requested | Obstacle::Prints(_)));
        let counted = Some(counted).filter(|_| only_jumps && self.may_transform(stmt))?;
        let exits::Limitation { counted, assumption } = exits::test_instead_of_exit(counted, &live.after, self.vars)?;
        let limited = Stmt::counted(stmt.span, counted);
        let limited = self.analyse(&limited, limited.as_for()?, live);
        let stmts = saturation::count_past_limit(limited.stmt, &limited.verdict, self.vars)?;
        let at = stmts.iter().position(|stmt| stmt.as_for().is_some())?;
        self.scan(&self.analyse(&stmts[at], stmts[at].as_for()?, &live.before(&stmts[at + 1..])))?;
        Some(Form { assumptions: vec![assumption], ..Form::of(stmts) })
    }
}

/// `None` if nothing changes.
pub fn without_looking_back(Loop { stmt, counted, verdict, live, .. }: &Loop, vars: &mut Vars) -> Option<Form> {
    let (mut scalars, mut arrays) = (VarSet::new(), VarSet::new());
    for obstacle in &verdict.obstacles {
        match obstacle {
            Obstacle::Scalar { var, .. } => scalars.insert(*var),
            Obstacle::Array(found) => arrays.insert(found.source.place.var),
            _ => return None,
        };
    }
    if scalars.len() + arrays.len() > MOST_CARRIED_VARIABLES || visit::has_loop(&counted.body) {
        return None;
    }
    let (mut counted, [mut before, mut after], mut assumptions) = ((*counted).clone(), Default::default(), Vec::new());
    if let Some(mut appending) = scalars.iter().find_map(|&counter| Appending::of(stmt, counter, vars)) {
        scalars.extend(arrays.into_iter().filter_map(|array| appending.keep_last_entry(array, vars)));
        assumptions.extend(appending.decide_emptiness_at_start(vars));
        counted = appending.counted();
        [before, after] = appending.surroundings();
    }
    let live = live.before(&after).after;
    before.extend(scalars.into_iter().filter_map(|var| previous::recompute(&mut counted, var, &live, vars)));
    let stmts = (!before.is_empty()).then(|| [before, vec![Stmt::counted(stmt.span, counted)], after].concat())?;
    Some(Form { assumptions, ..Form::of(stmts) })
}
