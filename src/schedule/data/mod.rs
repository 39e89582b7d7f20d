//! Decides which of the host's data a directive moves, and which way.

mod clauses;
mod constructs;
mod pointers;
mod region;
mod scalars;
mod sections;
mod touches;

pub use clauses::of_clauses;
pub use constructs::repair_constructs;

use super::model::Plan;
use crate::ir::{Region, Site, Stmt, Unit, VarSet, visit};

/// The variables that the region changes, and whose values matter afterwards.
pub fn live_after(unit: &Unit, site: &Site, region: &Region) -> VarSet {
    let changed = visit::writes(&region.body);
    let mut live = pointers::reachable(&region.body, &site.vars);
    live.retain(|var| changed.contains(var));
    live.extend(changed.into_iter().filter(|&var| scalars::reaches_host(var, unit, site, region)));
    live
}

/// For a plan that has its kernels. `body` is what they were made from.
pub fn place(unit: &Unit, site: &Site, region: &Region, body: &[Stmt], plan: &mut Plan) {
    let mut problems = std::mem::take(&mut plan.problems);
    plan.arrays = region::arrays(unit, site, region, body, plan, &mut problems);
    plan.updates = of_clauses(unit, &region.updates, &mut problems);
    plan.problems = problems;
    scalars::place(site, region, body, plan);
}
