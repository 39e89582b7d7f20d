//! Decides what runs where, and records each decision with its reason. Emitting decides nothing more.
//!
//! A region goes through these stages, each of which reads only what the earlier ones have made:
//!
//! 1. [`data`] decides how each array would move to and from the device.
//! 2. [`select`] restructures the loops, and chooses among the candidates that the [`patterns`] offer. That gives a
//!    [`tree`] of steps.
//! 3. [`outcome`] reads off the tree what became of each loop, and [`checks`] what is wrong with the clauses.
//! 4. [`build`] turns the tree into kernels and a launcher.
//! 5. [`data`] keeps the arrays and scalars that those use, and [`verify`] decides what `--verify` compares.

mod aliased;
mod band;
mod build;
mod calls;
mod checks;
pub mod cost;
mod data;
mod finishing;
mod local_arrays;
mod model;
mod outcome;
mod overlap;
mod patterns;
mod preparation;
mod select;
mod tree;
mod trips;
mod tuned;
mod verify;

pub use finishing::finish;
pub use model::*;
pub use tuned::Tuned;
use typed_arena::Arena;

use crate::ir::flow::Live;
use crate::ir::{Region, Site, SiteKind, Unit};
use crate::options::Options;

/// One plan for each of the unit's sites. They can be emitted only if none [has an error](Plan::has_error).
pub fn plan(unit: &Unit, options: &Options, tuned: Tuned) -> Vec<Plan> {
    let mut plans: Vec<Plan> = unit.sites.iter().map(|site| plan_versions(unit, site, options, tuned)).collect();
    data::repair_constructs(unit, &mut plans);
    plans
}

fn plan_versions(unit: &Unit, site: &Site, options: &Options, tuned: Tuned) -> Plan {
    let mut plan = plan_site(unit, site, options, tuned);
    if let SiteKind::Compute(region) = &site.kind
        && let Some((site, in_memory)) = aliased::site(site, region, &plan)
    {
        // The user hears of the usual version only. If this one cannot be had, the host stands in.
        let aliased = plan_site(unit, &site, options, tuned);
        plan.aliased = (!aliased.has_error()).then(|| Box::new(AliasedVersion { site, plan: aliased, in_memory }));
    }
    plan
}

fn plan_site(unit: &Unit, site: &Site, options: &Options, tuned: Tuned) -> Plan {
    let mut plan = Plan { vars: site.vars.clone(), ..Plan::default() };
    match &site.kind {
        SiteKind::Compute(region) => plan_region(unit, site, region, options, tuned, &mut plan),
        SiteKind::Kernel(kernel) => {
            plan.problems = checks::user_kernel::problems(&kernel.body, &site.vars);
            plan.kernels = vec![build::user_kernel(site.span, &kernel.body, &plan.vars)];
            if options.is_reproducible {
                plan.problems.extend(checks::reproducible::problems(&kernel.body, &plan));
            }
        }
        _ => plan.arrays = data::of_clauses(unit, &site.clauses, &mut plan.problems),
    }
    plan
}

fn plan_region(unit: &Unit, site: &Site, region: &Region, options: &Options, tuned: Tuned, plan: &mut Plan) {
    let live = data::live_after(unit, site, region);
    plan.results = live.iter().copied().filter(|&var| !site.vars[var].is_array()).collect();
    plan.problems = checks::scalars::dropped_results(site, region, &live);
    let body = match preparation::prepared(unit, region, &live, options, plan) {
        Ok(body) => body,
        Err(fault) => return plan.problems.push(Problem::InPass(fault)),
    };

    let arrays = data::Arrays::of(unit, site, region, &body, options, plan);
    let rewritten = Arena::new();
    let settings = select::Settings {
        construct: region.construct,
        procedure: &site.procedure,
        spelling: unit.spelling,
        tuned,
        card: cost::Card::of(options.architecture),
        structs: &plan.whole_structs,
        is_plain: options.is_plain,
        may_fuse: options.may_fuse,
    };
    let steps = select::steps(&body, &Live::new(live.clone()), settings, &rewritten, &mut plan.vars);
    outcome::record(&steps, site, region.construct, unit.spelling, plan);
    build::launcher_and_kernels(&steps, region.construct, options.is_plain, plan);

    data::place(arrays, unit, site, region, &body, plan);
    if options.is_reproducible {
        plan.problems.extend(checks::reproducible::problems(&body, plan));
    }
    if options.verifies {
        verify::add(site, &body, &live, plan);
    }
}
