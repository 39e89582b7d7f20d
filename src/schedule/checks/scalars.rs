//! Finds the results that a construct drops.

use crate::ir::flow::Flow;
use crate::ir::{Region, Site, VarId, VarSet, visit};
use crate::schedule::calls;
use crate::schedule::model::Problem;

/// For the scalars that a construct assigns and the procedure then reads, but that OpenACC makes `firstprivate`.
pub fn dropped_results(site: &Site, region: &Region, results: &VarSet) -> Vec<Problem> {
    // A scalar that a loop assigns before it reads it is that loop's temporary.
    let loops = region.body.iter().map(|stmt| stmt.alone()).filter(|stmt| visit::has_loop(stmt));
    let temporaries: VarSet = loops.flat_map(|stmt| &visit::reads(stmt) - &Flow::of(stmt).exposed).collect();
    let all = visit::all(&region.body);
    let dropped = |scalar: VarId| {
        let declared = &site.vars[scalar];
        let is_named = region.firstprivate.contains(&scalar) || site.clauses.iter().any(|clause| clause.var == scalar);
        let is_plain = !declared.is_array() && !declared.may_have_other_name();
        let is_read = declared.host()?.live_after && is_plain && !is_named;
        let write = is_read.then(|| all.iter().find(|stmt| calls::changed_by(stmt).any(|var| var == scalar)))??;
        write.as_for().is_none().then_some(Problem::DroppedResult { span: write.span, scalar })
    };
    (&(&visit::writes(&region.body) - results) - &temporaries).into_iter().filter_map(dropped).collect()
}
