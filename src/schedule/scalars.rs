//! Decides which of the host's scalars a region takes, and which it gives back.

use super::{Plan, clause_checks};
use crate::ir::flow::Flow;
use crate::ir::{Construct, Motion, Region, Site, Stmt, Unit, VarId};

/// Whether what the region assigns to `var` matters afterwards.
pub fn reaches_host(var: VarId, unit: &Unit, site: &Site, region: &Region) -> bool {
    let Some(host) = site.vars[var].host().filter(|_| !region.firstprivate.contains(&var)) else { return false };
    let own = site.clauses.iter().find(|clause| clause.var == var).map(|clause| clause.motion);
    let has_device_copy =
        host.is_declared || own == Some(Motion::Present) || region.enclosing.iter().any(|clause| clause.var == var);
    if site.vars[var].is_array() {
        // `create` uses a device copy that exists, where PGI's `local` says that the values are not needed.
        let is_scratch =
            own == Some(Motion::Create) && !has_device_copy && (unit.spelling.legacy || !host.may_be_present);
        return (host.live_after || has_device_copy) && !is_scratch;
    }
    // In `parallel` and `serial` a scalar is firstprivate by default, unless it is plainly a reduction.
    let is_reduced =
        region.reductions.iter().any(|stated| stated.0 == var) || clause_checks::is_unstated_reduction(region, var);
    let is_shared = own.map_or(region.construct == Construct::Kernels || host.is_member, |motion| {
        matches!(motion, Motion::Copy | Motion::CopyOut)
    });
    has_device_copy || (host.live_after && (is_shared || is_reduced))
}

pub fn place(site: &Site, region: &Region, body: &[Stmt], plan: &mut Plan) {
    let vars = &plan.vars;
    let is_host_scalar = |var: &VarId| !vars[*var].is_array() && vars[*var].host().is_some();
    let premises = plan.premises.iter().flat_map(|premise| premise.holds.reads());
    let needed = (&Flow::of(body).exposed | &plan.results).into_iter().chain(plan.tested_scalars()).chain(premises);
    plan.inputs = needed.filter(is_host_scalar).collect();

    let is_shared = |&var: &VarId| {
        let is_named = site.clauses.iter().chain(&region.enclosing).any(|clause| clause.var == var);
        let by_default = region.construct == Construct::Kernels
            || vars[var]
                .host()
                .is_some_and(|host| host.is_member || host.aliasing.is_pointer() || host.overlay.is_some())
            || plan.results.contains(&var);
        vars[var].host().is_some_and(|host| host.is_declared || (host.may_be_present && (is_named || by_default)))
    };
    plan.shared =
        plan.inputs.iter().copied().filter(|var| is_shared(var) && !region.firstprivate.contains(var)).collect();
}
