//! Decides which of the host's scalars a region takes, and which it gives back.

use super::clauses;
use crate::analysis::idioms;
use crate::ir::flow::Flow;
use crate::ir::{Construct, Motion, Region, Site, Stmt, Unit, VarId, visit};
use crate::schedule::model::Plan;

/// Whether what the region assigns to `var` matters afterwards.
pub fn reaches_host(var: VarId, unit: &Unit, site: &Site, region: &Region) -> bool {
    let Some(host) = site.vars[var].host().filter(|_| !region.firstprivate.contains(&var)) else { return false };
    let own = clauses::on(var, &site.clauses).next().map(|clause| clause.motion);
    let has_device_copy =
        host.is_declared || own == Some(Motion::Present) || clauses::on(var, &region.enclosing).next().is_some();
    if site.vars[var].is_array() {
        // `create` uses a device copy that exists, where PGI's `local` says that the values are not needed.
        let is_scratch =
            own == Some(Motion::Create) && !has_device_copy && (unit.spelling.legacy || !host.may_be_present);
        return (host.live_after || has_device_copy) && !is_scratch;
    }
    // In `parallel` and `serial` a scalar is firstprivate by default, unless it is plainly a reduction.
    let is_reduced =
        || region.reductions.iter().any(|&(stated, _)| stated == var) || is_unstated_reduction(region, var);
    let is_shared = own.map_or(region.construct == Construct::Kernels || host.is_member, |motion| {
        matches!(motion, Motion::Copy | Motion::CopyOut)
    });
    has_device_copy || (host.live_after && (is_shared || is_reduced()))
}

pub fn place(site: &Site, region: &Region, body: &[Stmt], plan: &mut Plan) {
    let vars = &plan.vars;
    let is_host_scalar = |var: &VarId| !vars[*var].is_array() && vars[*var].host().is_some();
    let premises = plan.premises.iter().flat_map(|premise| premise.holds.reads());
    let needed = (&Flow::of(body).exposed | &plan.results).into_iter().chain(plan.tested_scalars()).chain(premises);
    plan.inputs = needed.chain(vars.bound_reads(body)).filter(is_host_scalar).collect();

    let is_shared = |&var: &VarId| {
        let is_named = clauses::on(var, &site.clauses).chain(clauses::on(var, &region.enclosing)).next().is_some();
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

/// Whether a `parallel` construct only accumulates into `var`, and so means the host to see the result.
fn is_unstated_reduction(region: &Region, var: VarId) -> bool {
    let accumulates = |stmt: &Stmt| {
        stmt.as_for().is_some_and(|counted| {
            idioms::accumulation(&counted.body, var).is_some()
                || locates(&counted.body, var)
                || is_updated_by_call(&counted.body, var)
        })
    };
    let is_stated = |stmt: &&Stmt| {
        stmt.as_for().is_some_and(|counted| counted.hints.reductions.iter().any(|&(stated, _)| stated == var))
    };
    let mut outermost = region.body.iter();
    region.construct == Construct::Parallel && outermost.any(accumulates)
        || (visit::all(&region.body).iter().any(is_stated)
            && (region.body.iter().any(|stmt| is_stated(&stmt)) || Flow::of(&region.body).exposed.contains(&var)))
}

/// The analysis cannot see whether a call that stays accumulates.
fn is_updated_by_call(body: &[Stmt], var: VarId) -> bool {
    let mut calls = visit::all(body).into_iter().filter_map(Stmt::as_effect);
    calls.any(|call| call.changed().any(|changed| changed == var)) && Flow::of(body).exposed.contains(&var)
}

fn locates(body: &[Stmt], var: VarId) -> bool {
    let exposed = Flow::of(body).exposed;
    let mut reductions = visit::writes(body)
        .into_iter()
        .filter(|extreme| exposed.contains(extreme))
        .filter_map(|extreme| idioms::reduction(body, extreme));
    reductions.any(|reduction| reduction.location.is_some_and(|location| location.vars.contains(&var)))
}
