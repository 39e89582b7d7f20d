//! Runs the passes that come before a region's loops are scheduled.

use super::checks::reproducible;
use super::model::Plan;
use crate::analysis::aliases;
use crate::diagnostic::Result;
use crate::ir::{Region, Stmt, Unit, VarId, VarSet, visit};
use crate::options::Options;
use crate::passes::{self, Facts};

/// The statements to plan. `live` is what matters after them. Gives the plan what its launcher must test.
pub fn prepared(unit: &Unit, region: &Region, live: &VarSet, options: &Options, plan: &mut Plan) -> Result<Vec<Stmt>> {
    let mut body = region.body.clone();
    if options.is_reproducible {
        reproducible::mark_loops(&mut body);
    }
    let facts = Facts { firstprivate: region.firstprivate.clone(), live: live.clone(), ..Facts::of(unit, options) };
    let found = passes::run(passes::LOOPS, &mut body, &mut plan.vars, &facts)?;
    (plan.hazards, plan.premises) = (found.hazards, found.premises);
    plan.hazards.extend(aliases::hazards_of_choosers(&region.body, &region.choosers, &plan.vars));
    let may_be_present =
        |var: &VarId| unit.data_may_be_present && plan.vars[*var].host().is_some_and(|host| host.may_be_present);
    plan.choosers = region.choosers.iter().copied().filter(may_be_present).collect();
    if !unit.has_c_semantics {
        plan.hazards.extend(aliases::hazards_of_links(&region.body, &region.firstprivate, &plan.vars));
    }
    let implied = visit::all(&body).into_iter().filter_map(Stmt::as_for).filter(|counted| counted.hints.implied);
    plan.vars.unreported.extend(implied.map(|counted| counted.index));
    Ok(body)
}
