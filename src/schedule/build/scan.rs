//! Builds the kernel of a scan.

use super::kernel::{Launch, Outputs};
use super::partial::Accumulators;
use super::recurrence::{self, Iteration};
use crate::analysis::idioms::Reduction;
use crate::ir::flow::Flow;
use crate::ir::{Expr, For, ReductionOp, Stmt, Type, VarSet, Vars};
use crate::schedule::band::Band;
use crate::schedule::model::{Kernel, MappedLoop, Pattern, Reason};
use crate::schedule::patterns::scan::Scan;
use crate::schedule::tree::Recurrence;

pub fn build(found: &Recurrence<Scan>, vars: &mut Vars) -> Launch {
    let (band, Scan { shape, running, terms, compaction }) = (&found.band, &found.pattern);
    let (span, root) = (band.root().stmt.span, band.root());
    let compares = |running: &&Reduction| {
        matches!(running.op, ReductionOp::Min | ReductionOp::Max) && vars[running.var].ty.is_real()
    };
    let compared: VarSet = running.iter().filter(compares).map(|running| running.var).collect();
    let mut accumulators = Accumulators::new(span, vars.read(root.trips.trip), vars);
    running.iter().for_each(|running| accumulators.reduce(running, &mut Vec::new()));
    compared.into_iter().for_each(|var| accumulators.keep_nan(var));
    let (partial, _) = accumulators.finish(&mut Outputs::default());

    let Iteration { mut body, totals, mut outputs } = recurrence::iteration(found, compaction.body.clone(), vars);
    let running: VarSet = running.iter().map(|running| running.var).collect();
    let stores: Vec<Stmt> = running.intersection(&root.live.after).map(|&var| outputs.store(span, var, vars)).collect();
    let is_last = band.loops.iter().fold(Expr::bool(true), |all, member| all.and(member.trips.is_last(vars)));
    body.extend((!stores.is_empty()).then(|| Stmt::when(span, is_last, stores)));

    let mut mapped = MappedLoop { trips: band.iterations(), ..root.trips.mapped(shape.clone()) };
    mapped.spans.extend(band.loops[1..].iter().map(|member| member.stmt.span));
    let mut numbering = Vec::new();
    if band.loops.len() > 1 {
        mapped.trip = vars.local("trip", Type::LONG);
        numbering = trips_of_loops(band, vars.read(mapped.trip), vars);
    }
    let [terms, body] =
        [terms.clone(), body].map(|stmts| [numbering.clone(), recurrence::indexed(band, stmts, vars)].concat());
    let each = For::counting(mapped.label, mapped.trip, Expr::long(0), mapped.trips.clone(), body);
    let body = vec![Stmt::counted(span, For { inclusive: false, ..each })];

    let mut fetched_with = Flow::of(&terms).exposed;
    fetched_with.retain(|&var| !vars[var].is_array() && var != mapped.trip);
    let reason = if compaction.lists.is_empty() { Reason::RunningTotals } else { Reason::Compaction };
    let pattern = Pattern::Scan { partial, terms, kept: compaction.kept.clone(), totals };
    let mut kernel =
        Kernel { loops: vec![mapped], outputs: outputs.by_cell, ..Kernel::new(span, pattern, reason, body, vars) };
    kernel.inputs = &(&kernel.inputs | &fetched_with) - &compaction.kept.iter().copied().collect();
    // Other blocks store to what it has read.
    kernel.may_overlap = compaction.lists.iter().filter(|it| !it.other_reads.is_empty()).map(|it| it.array).collect();
    recurrence::launch(found, kernel, vars)
}

/// Finds each loop's trip from the number of an iteration in the whole nest.
fn trips_of_loops(band: &Band, mut number: Expr, vars: &mut Vars) -> Vec<Stmt> {
    let (span, mut stmts) = (band.root().stmt.span, Vec::new());
    for depth in (1..band.loops.len()).rev() {
        let trips = &band.loops[depth].trips;
        let outer = if depth == 1 { band.root().trips.trip } else { vars.local("outer_trip", Type::LONG) };
        stmts.push(Stmt::set(span, outer, quotient(number.clone(), trips.count.clone()), vars));
        stmts.push(Stmt::set(span, trips.trip, number - vars.read(outer) * trips.count.clone(), vars));
        number = vars.read(outer);
    }
    stmts
}

/// A division of `long`s has branches, which keep a thread's loads from overlapping. This is exact below 2^50.
fn quotient(number: Expr, count: Expr) -> Expr {
    if count.constant().is_some() {
        return number / count;
    }
    let real = |value| Expr::real(value, Type::DOUBLE);
    (number.to(Type::DOUBLE) + real(0.5)) * (real(1.0) / count.to(Type::DOUBLE))
}
