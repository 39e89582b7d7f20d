//! Builds the kernel of a scan.

use super::kernel::{Launch, Outputs};
use super::partial::Accumulators;
use super::recurrence::{self, Iteration};
use crate::analysis::idioms::Reduction;
use crate::ir::flow::Flow;
use crate::ir::{Expr, For, ReductionOp, Stmt, StmtKind, Type, VarId, Vars};
use crate::schedule::band::Band;
use crate::schedule::model::{Field, Kernel, MappedLoop, Partial, Pattern, Reason};
use crate::schedule::patterns::scan::Scan;
use crate::schedule::tree::Recurrence;
use crate::source::Span;

pub fn build(found: &Recurrence<Scan>, vars: &mut Vars) -> Launch {
    let (band, Scan { shape, terms, compaction, .. }) = (&found.band, &found.pattern);
    let (span, root) = (band.root().stmt.span, band.root());
    let partial = running_values(&found.pattern, span, vars);

    let Iteration { mut body, totals, mut outputs } = recurrence::iteration(found, compaction.body.clone(), vars);
    let running = found.pattern.scalars();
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

/// The struct that the scan merges.
fn running_values(scan: &Scan, span: Span, vars: &mut Vars) -> Partial {
    let (mut all, mut flags) = (Partial::default(), Vec::new());
    for var in scan.scalars() {
        let Partial { fields, merge } = match scan.running.iter().find(|total| total.var == var) {
            Some(total) => of_total(total, span, vars),
            None => Partial { fields: vec![field(var, vars)], merge: Vec::new() },
        };
        match scan.restarts.get(&var).map(|&flag| field(flag, vars)) {
            Some(flag) => {
                let take = [&fields[0], &flag].map(|it| Stmt::set(span, it.var, vars.read(it.other), vars));
                all.merge.push(Stmt::new(span, StmtKind::If(vars.read(flag.other), take.into(), merge)));
                flags.push(flag);
            }
            None => all.merge.extend(merge),
        }
        all.fields.extend(fields);
    }
    all.fields.extend(flags);
    all
}

fn field(var: VarId, vars: &mut Vars) -> Field {
    Field { var, other: vars.local("other", vars[var].ty), identity: Expr::literal(0, vars[var].ty) }
}

fn of_total(total: &Reduction, span: Span, vars: &mut Vars) -> Partial {
    let compares_reals = matches!(total.op, ReductionOp::Min | ReductionOp::Max) && vars[total.var].ty.is_real();
    let mut accumulators = Accumulators::new(span, Expr::long(0), vars);
    accumulators.reduce(total, &mut Vec::new());
    if compares_reals {
        accumulators.keep_nan(total.var);
    }
    accumulators.finish(&mut Outputs::default()).0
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
