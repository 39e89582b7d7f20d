//! For `--verify`: which of a region's variables are compared with the host's, and how closely.

mod sources;

use sources::Sources;

use super::model::{Agreement, Compared, Kernel, Pattern, Placement, Plan, Problem, Unverifiable, Verification};
use crate::analysis::accesses::Accesses;
use crate::analysis::coverage;
use crate::ir::{Motion, Order, ReductionOp, Site, Stmt, VarId, VarSet, visit};

/// `results` are what matters after `body`.
pub fn add(site: &Site, body: &[Stmt], results: &VarSet, plan: &mut Plan) {
    let obstacle = if site.anchor.is_rewritten || plan.arrays.iter().any(|array| array.motion == Motion::InPlace) {
        Some(Unverifiable::NoHostCode)
    } else {
        // Nothing says how far the data behind a pointer reach, and the device's addresses are not the host's.
        let concerns_pointers = |var: VarId| plan.vars[var].is_pointee() || plan.vars[var].ty.is_pointer();
        visit::mentions(body).into_iter().any(concerns_pointers).then_some(Unverifiable::FollowsPointers)
    };
    plan.problems.extend(obstacle.map(Problem::Unverified));
    plan.verification = Some(match obstacle {
        Some(_) => Verification { lacks_host_code: true, ..Verification::default() },
        None => comparison(body, results, plan),
    });
}

fn comparison(body: &[Stmt], results: &VarSet, plan: &Plan) -> Verification {
    let vars = &plan.vars;
    let (accesses, sources) = (Accesses::of(body, vars, &[]), Sources::of(body));
    let moved: VarSet = plan.arrays.iter().map(|array| array.var).collect();
    let inputs: VarSet =
        moved.iter().copied().filter(|&var| coverage::exposed_read(&accesses, var, None).is_some()).collect();

    let mapped = || plan.loops.iter().filter(|report| report.placement == Placement::Threads);
    let rounds = |var: VarId, op| vars[var].ty.rounds() && matches!(op, ReductionOp::Sum | ReductionOp::Product);
    let has_other_order = |kernel: &Kernel| {
        let totals = matches!(kernel.pattern, Pattern::Reduce { .. } | Pattern::Scan { .. });
        kernel.slicing.is_some() || (kernel.version.is_for_speed() && (totals || kernel.team.is_some()))
    };
    let reorders = plan.kernels.iter().any(has_other_order)
        || mapped().any(|report| {
            report.verdict.reductions.iter().chain(&report.scans).any(|found| rounds(found.var, found.op))
                || report.verdict.scatters.iter().any(|found| rounds(found.var, found.op))
        });
    let accumulates = |var: &VarId| vars[*var].ty.rounds() && sources.all(*var).contains(var);
    let summed: VarSet = sources.assigned().filter(|var| reorders && accumulates(var)).collect();
    let unordered: VarSet = mapped().flat_map(|report| report.verdict.atomics.iter().copied()).collect();
    let compare = |&var: &VarId| {
        let sources = &sources.all(var) | &VarSet::from([var]);
        let agreement = match (sources.is_disjoint(&unordered), sources.is_disjoint(&summed)) {
            (false, _) => Agreement::InAnyOrder,
            (true, false) => Agreement::ToReorderedSums,
            (true, true) => Agreement::ToRounding,
        };
        Compared { var, agreement, sources: &sources & &inputs }
    };
    let compared = results.iter().filter(|var| moved.contains(var) || plan.results.contains(var)).map(compare);
    // The host must start from the old values of these too, though nothing reads their new ones.
    let scratch = &(&inputs & &visit::writes(body)) - results;
    let restored =
        scratch.into_iter().map(|var| Compared { var, agreement: Agreement::InAnyOrder, sources: VarSet::new() });
    let outputs = compared.chain(restored).collect();
    let is_asserted = |stmt: &&Stmt| stmt.as_for().is_some_and(|counted| counted.hints.order == Order::Independent);
    let asserted_line = visit::all(body).into_iter().find(is_asserted).map(|stmt| stmt.span.line);
    Verification { lacks_host_code: false, asserted_line, inputs, outputs }
}
