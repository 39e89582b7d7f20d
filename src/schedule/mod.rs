//! Decides what runs where, and records each decision with its reason. Emitting decides nothing more.

mod aliased;
mod atomics;
mod chain;
mod choices;
mod clause_checks;

mod data;
mod extremes;
mod finishing;
mod kernel;

mod launcher;
mod mapping;
mod model;
mod partial;
mod preparation;
mod reproducible;
mod scalars;
mod scan;
mod schedule;
mod sizes;
mod slices;
mod strategy;
mod team;
mod team_body;
mod tiles;
mod tuned;
mod user_kernel;
mod variants;
mod verification;

pub use aliased::{AliasedVersion, InMemory};
pub use finishing::finish;
pub use model::*;
pub use tuned::Tuned;
pub use verification::{Agreement, Compared, Verification};

use crate::diagnostic::Diagnostic;
use crate::ir::flow::Live;
use crate::ir::print::Printer;
use crate::ir::{Site, SiteKind, Unit, VarSet, visit};
use crate::options::Options;

/// One plan for each of the unit's sites. They can be emitted only if no error was reported.
pub fn plan(unit: &Unit, options: &Options, tuned: Tuned, diagnostics: &mut Vec<Diagnostic>) -> Vec<Plan> {
    let mut plans: Vec<Plan> =
        unit.sites.iter().map(|site| plan_versions(unit, site, options, tuned, diagnostics)).collect();
    clause_checks::repair_data_constructs(unit, &mut plans, diagnostics);
    plans
}

fn plan_versions(unit: &Unit, site: &Site, options: &Options, tuned: Tuned, diagnostics: &mut Vec<Diagnostic>) -> Plan {
    let mut plan = plan_site(unit, site, options, tuned, diagnostics);
    if let SiteKind::Compute(region) = &site.kind
        && let Some((site, in_memory)) = aliased::site(site, region, &plan)
    {
        // The user hears of the usual version only. If this one cannot be had, the host stands in.
        let mut unsaid = Vec::new();
        let aliased = plan_site(unit, &site, options, tuned, &mut unsaid);
        plan.aliased =
            (!crate::has_error(&unsaid)).then(|| Box::new(AliasedVersion { site, plan: aliased, in_memory }));
    }
    plan
}

fn plan_site(unit: &Unit, site: &Site, options: &Options, tuned: Tuned, diagnostics: &mut Vec<Diagnostic>) -> Plan {
    let mut plan = Plan { vars: site.vars.clone(), ..Plan::default() };
    if let SiteKind::Kernel(kernel) = &site.kind {
        user_kernel::plan(site, kernel, &mut plan, diagnostics);
        if options.is_reproducible {
            reproducible::warn(&kernel.body, &plan, diagnostics);
        }
        return plan;
    }
    let SiteKind::Compute(region) = &site.kind else {
        plan.arrays = data::of_clauses(unit, site, &site.clauses, diagnostics);
        return plan;
    };
    let changed = visit::writes(&region.body).into_iter().filter(|&var| scalars::reaches_host(var, unit, site, region));
    let live: VarSet = changed.collect();
    let printer = Printer { vars: &site.vars, spelling: unit.spelling };
    diagnostics.extend(clause_checks::dropped_results(site, region, &live, printer));
    let prepared = preparation::prepared(unit, region, &live, options, &mut plan);
    let Ok(body) = prepared.map_err(|fault| diagnostics.push(*fault)) else { return plan };
    plan.results = live.iter().copied().filter(|&var| !site.vars[var].is_array()).collect();
    launcher::Planner::new(&mut plan, site, region.construct, unit.spelling, tuned, diagnostics)
        .run(&body, &Live::new(live.clone()));
    plan.arrays = data::of_region(unit, site, region, &body, &plan, diagnostics);
    plan.updates = data::of_clauses(unit, site, &region.updates, diagnostics);
    scalars::place(site, region, &body, &mut plan);
    if options.is_reproducible {
        reproducible::warn(&body, &plan, diagnostics);
    }
    plan.verification = options.verifies.then(|| verification::of(site, &body, &live, &plan, diagnostics));
    plan
}
