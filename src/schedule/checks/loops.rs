//! Compares a loop's directive with what the analysis has found.

use std::sync::Arc;

use crate::analysis::verdict::{Obstacle, Verdict};
use crate::ir::{Construct, Order, Spelling, Stmt, VarId, Vars};
use crate::schedule::band::Band;
use crate::schedule::model::Problem;

/// For loops that the user asserts to be parallel: the clauses that other compilers would need. `written` are the
/// variables before planning added any.
pub fn missing_clauses(band: &Band, written: &Vars, construct: Construct, spelling: Spelling) -> Vec<Problem> {
    let (hints, verdict) = (&band.root().counted.hints, &band.root().verdict);
    let Some(directive) = hints.span.filter(|_| hints.order == Order::Independent && !spelling.legacy) else {
        return Vec::new();
    };
    let stated = || band.loops.iter().flat_map(|member| &member.counted.hints.reductions);
    let needs_clause = |scalar: VarId| {
        construct == Construct::Parallel
            && stated().all(|&(var, _)| var != scalar)
            && written.ids().any(|var| var == scalar)
    };
    let reductions = verdict.reductions.iter().filter(|found| needs_clause(found.var));
    let reductions = reductions.map(|found| Problem::MissingReduction { directive, scalar: found.var, op: found.op });
    let private =
        verdict.private_arrays.iter().map(|private| Problem::MissingPrivate { directive, array: private.var });
    reductions.chain(private).collect()
}

/// For a loop that stays in order, if its directive says otherwise.
pub fn not_parallel(stmt: &Stmt, verdict: &Arc<Verdict>) -> Option<Problem> {
    let (hints, obstacle) = (&stmt.as_for()?.hints, verdict.obstacles.first()?);
    let is_asserted = hints.order == Order::Independent;
    let is_claimed = hints.span.is_some() && (is_asserted || hints.blocks || hints.threads);
    (is_claimed && !matches!(obstacle, Obstacle::Rounding(..) | Obstacle::Requested)).then(|| Problem::NotParallel {
        span: stmt.span,
        is_asserted,
        obstacle: obstacle.clone(),
        verdict: verdict.clone(),
    })
}
