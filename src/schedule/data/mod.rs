//! Decides which of the host's data a directive moves, and which way.

mod clauses;
mod constructs;
mod pointers;
mod region;
mod scalars;
mod sections;
mod structs;
mod touches;

pub use clauses::of_clauses;
pub use constructs::repair_constructs;
use region::{ArrayPlanner, Planned};

use super::model::{Plan, Remark, RemarkKind};
use crate::ir::{ExprKind, Motion, Region, Site, Stmt, Unit, VarId, VarSet, visit};
use crate::options::Options;

/// The variables that the region changes, and whose values matter afterwards.
pub fn live_after(unit: &Unit, site: &Site, region: &Region) -> VarSet {
    let changed = visit::writes(&region.body);
    let mut live = pointers::reachable(&region.body, &site.vars);
    live.retain(|var| changed.contains(var));
    live.extend(changed.into_iter().filter(|&var| scalars::reaches_host(var, unit, site, region)));
    live
}

/// How a region's arrays would move. Scheduling may yet do away with some.
pub struct Arrays {
    /// Those that its statements name.
    named: Vec<Planned>,
    /// Those that only its clauses name, and that matter even so.
    unnamed: Vec<Planned>,
    /// These must be on the device, whether or not a kernel uses them.
    required: VarSet,
}

impl Arrays {
    /// Tells the plan which arrays of structs move whole.
    pub fn of(unit: &Unit, site: &Site, region: &Region, body: &[Stmt], options: &Options, plan: &mut Plan) -> Arrays {
        let (vars, planner) = (&plan.vars, ArrayPlanner::new(unit, site, region, body, &plan.vars, options));
        let is_host_array = |var: &VarId| vars[*var].is_array() && vars[*var].host().is_some();
        let present = site.clauses.iter().filter(|clause| clause.motion == Motion::Present).map(|clause| clause.var);
        let required: VarSet = present.filter(is_host_array).collect();
        let arrays: VarSet = visit::mentions(body).into_iter().filter(is_host_array).chain(required.clone()).collect();
        let in_clauses: VarSet = site.clauses.iter().map(|clause| clause.var).collect();
        let mut found = Arrays {
            named: arrays.iter().map(|&array| planner.named(array)).collect(),
            unnamed: in_clauses.difference(&arrays).filter_map(|&var| planner.unnamed(var)).collect(),
            required,
        };
        // `--verify` compares numbers, and so needs each member as an array.
        if !options.verifies {
            let uses =
                structs::Uses { site, body, accesses: &planner.accesses, is_reproducible: options.is_reproducible };
            plan.whole_structs = structs::join_members(&mut found.named, &mut found.unnamed, &uses, vars);
        }
        let over_budget = planner.accesses.over_budget().into_iter().filter(is_host_array);
        plan.remarks
            .extend(over_budget.map(|array| Remark { span: site.span, kind: RemarkKind::DataOverBudget(array) }));
        found
    }
}

/// For a plan that has its kernels. `body` is what they were made from.
pub fn place(arrays: Arrays, unit: &Unit, site: &Site, region: &Region, body: &[Stmt], plan: &mut Plan) {
    let used: VarSet = named_in(plan).union(&arrays.required).map(|&var| plan.whole_structs.holder(var)).collect();
    let named = arrays.named.into_iter().filter(|planned| used.contains(&planned.array.var));
    for Planned { array, problems } in named.chain(arrays.unnamed) {
        plan.arrays.push(array);
        plan.problems.extend(problems);
    }
    plan.updates = of_clauses(unit, &region.updates, &mut plan.problems);
    scalars::place(site, region, body, plan);
}

/// All that the kernels and the launcher name.
fn named_in(plan: &Plan) -> VarSet {
    let mut named: VarSet = plan.kernels.iter().flat_map(|kernel| visit::mentions(&kernel.body)).collect();
    for expr in visit::all(&plan.launcher).into_iter().flat_map(Stmt::exprs) {
        expr.walk(&mut |part| match &part.kind {
            ExprKind::Overlap(a, b) => named.extend([a, b]),
            ExprKind::AnyOverlap(test) => named.extend(test.written.iter().chain(&test.others)),
            _ => named.extend(part.var()),
        });
    }
    named
}
