//! A form for loops that look back at the previous iteration or at a list's last entry, such as those that remove
//! neighbouring duplicates or count runs.

use super::loops::Loop;
use super::restructure::Form;
use crate::analysis::verdict::Obstacle;
use crate::ir::{Stmt, VarSet, Vars, visit};
use crate::passes::list_ends::Appending;
use crate::passes::previous;

/// Each takes a few passes over the loop.
const MOST_CARRIED_VARIABLES: usize = 16;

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
