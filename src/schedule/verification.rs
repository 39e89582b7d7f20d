//! For `--verify`: which of a region's variables are compared with the host's, and how closely.

use std::collections::BTreeMap;

use super::{Kernel, Pattern, Placement, Plan};
use crate::analysis::accesses::Accesses;
use crate::analysis::coverage;
use crate::diagnostic::{Diagnostic, warning};
use crate::ir::{Expr, Motion, Order, ReductionOp, Site, Stmt, VarId, VarSet, visit};

#[derive(Debug, Default)]
pub struct Verification {
    pub lacks_host_code: bool,
    /// Of the first loop that is parallel on the user's word.
    pub asserted_line: Option<u32>,
    /// The arrays whose old values the region may read.
    pub inputs: VarSet,
    pub outputs: Vec<Compared>,
}

#[derive(Debug)]
pub struct Compared {
    pub var: VarId,
    pub agreement: Agreement,
    /// The inputs that it is computed from.
    pub sources: VarSet,
}

/// As in runtime/verify/verifier.h.
#[derive(Clone, Copy, Debug)]
pub enum Agreement {
    ToRounding,
    ToReorderedSums,
    /// It rests on the order of `atomic` constructs, so any value is right.
    InAnyOrder,
}

/// `results` are what matters after `body`.
pub fn of(
    site: &Site,
    body: &[Stmt],
    results: &VarSet,
    plan: &Plan,
    diagnostics: &mut Vec<Diagnostic>,
) -> Verification {
    let vars = &plan.vars;
    if site.anchor.is_rewritten || plan.arrays.iter().any(|array| array.motion == Motion::InPlace) {
        diagnostics.push(*warning(site.span, "this region is not verified, since the host cannot run it"));
        return Verification { lacks_host_code: true, ..Verification::default() };
    }
    let (accesses, mut direct) = (Accesses::of(body, vars, &[]), BTreeMap::new());
    note_sources(body, &VarSet::new(), &mut direct);
    let moved: VarSet = plan.arrays.iter().map(|array| array.var).collect();
    let inputs = moved.iter().copied().filter(|&var| coverage::exposed_read(&accesses, var, None).is_some()).collect();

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
    let accumulates = |var: &VarId| vars[*var].ty.rounds() && all_sources(*var, &direct).contains(var);
    let summed: VarSet = direct.keys().copied().filter(|var| reorders && accumulates(var)).collect();
    let unordered: VarSet = mapped().flat_map(|report| report.verdict.atomics.iter().copied()).collect();
    let compare = |&var: &VarId| {
        let sources = &all_sources(var, &direct) | &VarSet::from([var]);
        let agreement = match (sources.is_disjoint(&unordered), sources.is_disjoint(&summed)) {
            (false, _) => Agreement::InAnyOrder,
            (true, false) => Agreement::ToReorderedSums,
            (true, true) => Agreement::ToRounding,
        };
        Compared { var, agreement, sources: &sources & &inputs }
    };
    let outputs = results.iter().filter(|var| moved.contains(var) || plan.results.contains(var)).map(compare).collect();
    let is_asserted = |stmt: &&Stmt| stmt.as_for().is_some_and(|counted| counted.hints.order == Order::Independent);
    let asserted_line = visit::all(body).into_iter().find(is_asserted).map(|stmt| stmt.span.line);
    Verification { lacks_host_code: false, asserted_line, inputs, outputs }
}

/// For each variable, what its assignments and the conditions around them read.
fn note_sources(stmts: &[Stmt], conditions: &VarSet, direct: &mut BTreeMap<VarId, VarSet>) {
    let mut conditions = conditions.clone();
    for stmt in stmts {
        let read: VarSet = stmt.exprs().into_iter().flat_map(Expr::reads).chain(conditions.iter().copied()).collect();
        stmt.target().into_iter().for_each(|var| direct.entry(var).or_default().extend(&read));
        stmt.bodies().into_iter().for_each(|body| note_sources(body, &read, direct));
        if !visit::escapes(stmt.alone()).is_empty() {
            conditions.extend(visit::reads(stmt.alone()));
        }
    }
}

fn all_sources(var: VarId, direct: &BTreeMap<VarId, VarSet>) -> VarSet {
    let (mut found, mut pending) = (VarSet::new(), vec![var]);
    while let Some(next) = pending.pop() {
        pending.extend(direct.get(&next).into_iter().flatten().filter(|&&source| found.insert(source)));
    }
    found
}
