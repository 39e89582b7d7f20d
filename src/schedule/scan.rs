//! Prefix sums: loops held back only by scalars that accumulate and are read on the way.
//!
//! Each iteration's term is computed on its own, the terms are scanned, and then the whole body runs
//! with the scalars at the values that the serial loop would have reached.

use super::kernel::{self, Launch, Outputs, Trips};
use super::partial::Accumulators;
use super::{Axis, Pattern, Shape};
use crate::analysis::dependence::Nest;
use crate::analysis::idioms::{self, Reduction};
use crate::analysis::slicing;
use crate::analysis::verdict::{Obstacle, Verdict};
use crate::ir::{For, ReductionOp, Stmt, StmtKind, VarSet, Vars, visit};

/// As in runtime/kernels/scans.h.
const THREADS: i64 = 256;
/// The shared memory in which a thread keeps its terms while it waits for the tiles before its own.
const BYTES_PER_THREAD: i64 = 108;

pub struct Scan {
    pub running: Vec<Reduction>,
    terms: Vec<Stmt>,
}

pub fn recognise(counted: &For, verdict: &Verdict, nest: &Nest, vars: &Vars) -> Option<Scan> {
    let carried = verdict
        .obstacles
        .iter()
        .map(|obstacle| if let Obstacle::Scalar { var, .. } = obstacle { Some(*var) } else { None });
    let carried: VarSet = carried.collect::<Option<VarSet>>().filter(|carried| !carried.is_empty())?;
    // What nothing reads on the way is better off as a reduction.
    if carried.iter().all(|&var| idioms::accumulation(&counted.body, var).is_some()) {
        return None;
    }
    let is_simple = verdict.scatters.is_empty()
        && verdict.atomics.is_empty()
        && verdict.private_arrays.is_empty()
        && verdict.copied_in.is_empty()
        && verdict.reductions.iter().all(|reduction| reduction.location.is_none())
        && verdict.last_values.iter().all(|last| !last.is_conditional)
        && visit::declared(&counted.body).iter().all(|&var| !vars[var].is_array())
        // Long inner loops are better spread over threads themselves.
        && !visit::has_loop(&counted.body);
    let accumulated: VarSet =
        carried.iter().copied().chain(verdict.reductions.iter().map(|reduction| reduction.var)).collect();

    let terms = slicing::slice(&counted.body, &accumulated, |var| !vars[var].is_array());
    // The terms are computed before any store, so they must not read what the iteration has stored.
    let accesses = &nest.accesses.all;
    let inputs = visit::reads(&terms);
    let reads_own_store = accesses.iter().enumerate().any(|(at, store)| {
        store.is_write
            && inputs.contains(&store.place.var)
            && accesses[at..].iter().any(|read| !read.is_write && read.place.var == store.place.var)
    });
    let is_arithmetic = |found: &Reduction| found.location.is_none() && !found.op.is_logical();
    let running = accumulated
        .iter()
        .map(|&var| idioms::running_total(&terms, var).filter(is_arithmetic))
        .collect::<Option<_>>()?;
    let fits = accumulated.iter().map(|&var| vars[var].ty.size()).sum::<i64>() <= BYTES_PER_THREAD;
    (is_simple && fits && !reads_own_store).then_some(Scan { running, terms })
}

pub fn kernel(stmt: &Stmt, counted: &For, scan: &Scan, verdict: &Verdict, live: &VarSet, vars: &mut Vars) -> Launch {
    let (span, mut header) = (stmt.span, counted.clone());
    let trips = Trips::of(span, &mut header, vars);
    let compares = |running: &&Reduction| {
        matches!(running.op, ReductionOp::Min | ReductionOp::Max) && vars[running.var].ty.is_real()
    };
    let compared: VarSet = scan.running.iter().filter(compares).map(|running| running.var).collect();
    let mut accumulators = Accumulators::new(span, vars.read(trips.trip), vars);
    scan.running.iter().for_each(|running| accumulators.reduce(running, &mut Vec::new()));
    compared.into_iter().for_each(|var| accumulators.keep_nan(var));
    let (partial, _) = accumulators.finish(&mut Outputs::default());

    let mut outputs = Outputs::default();
    let running = scan.running.iter().map(|running| running.var).filter(|var| live.contains(var));
    let stores: Vec<Stmt> = running
        .chain(verdict.last_values.iter().map(|last| last.var))
        .map(|var| outputs.store(span, var, vars))
        .collect();
    let mut body = counted.body.clone();
    body.extend((!stores.is_empty()).then(|| Stmt::when(span, trips.is_last(vars), stores)));
    let StmtKind::For(terms) = trips.wrap(span, &header, scan.terms.clone(), vars).kind else {
        unreachable!("wrap makes a loop")
    };

    let bytes: i64 = partial.fields.iter().map(|field| field.identity.ty.size()).sum();
    let per_thread = ((BYTES_PER_THREAD / bytes.max(4)) - 1) | 1;
    let shape = Shape {
        block_axis: Some(Axis::X),
        thread_axis: Some(Axis::X),
        width: THREADS,
        covers: true,
        per_thread,
        ..Shape::default()
    };
    let (body, loops) = (vec![trips.wrap(span, &header, body, vars)], vec![trips.mapped(span, &header, shape)]);
    let reason = "iterations depend on each other only through running totals".to_owned();
    let kernel =
        kernel::assemble(span, Pattern::Scan { partial, terms: terms.body }, reason, body, loops, outputs, vars);
    let index = live
        .contains(&header.index)
        .then(|| Stmt::set(span, header.index, header.index_after(trips.count.clone()), vars));
    Launch { before: trips.setup.clone(), guard: trips.any(), kernel, after: index.into_iter().collect() }
}
