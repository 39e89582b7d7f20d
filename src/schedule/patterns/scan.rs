//! Prefix sums: loops held back only by scalars that accumulate and are read on the way.
//!
//! Each iteration's term is computed on its own, the terms are scanned, and then the whole body runs
//! with the scalars at the values that the serial loop would have reached.

use std::sync::Arc;

use crate::analysis::dependence::Nest;
use crate::analysis::idioms::{self, Reduction};
use crate::analysis::slicing;
use crate::analysis::verdict::{Obstacle, Verdict};
use crate::ir::{Stmt, VarId, VarSet, Vars, visit};
use crate::schedule::calls;
use crate::schedule::model::{Axis, Shape};
use crate::schedule::trips::Trips;

/// As in runtime/kernels/scans.h.
const THREADS: i64 = 256;
/// The shared memory in which a thread keeps its terms while it waits for the tiles before its own.
const BYTES_PER_THREAD: i64 = 108;

pub struct Scan<'a> {
    pub stmt: &'a Stmt,
    pub verdict: Arc<Verdict>,
    pub trips: Trips,
    pub shape: Shape,
    pub running: Vec<Reduction>,
    /// The part of the body that feeds the running values.
    pub terms: Vec<Stmt>,
    /// The scalars whose values in the last iteration matter afterwards.
    pub results: Vec<VarId>,
    pub is_index_live: bool,
}

/// `live` is what matters after the loop.
pub fn offer<'a>(
    stmt: &'a Stmt,
    verdict: &Arc<Verdict>,
    nest: &Nest,
    live: &VarSet,
    vars: &mut Vars,
) -> Option<Scan<'a>> {
    let counted = stmt.as_for()?;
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
        && !visit::has_loop(&counted.body)
        && !calls::has_pointer_aliases(stmt.alone(), vars);
    if !is_simple {
        return None;
    }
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
    let running: Vec<Reduction> = accumulated
        .iter()
        .map(|&var| idioms::running_total(&terms, var).filter(is_arithmetic))
        .collect::<Option<_>>()?;
    // They are also computed twice, which a call that stores must not be.
    let stores = visit::writes(&terms).iter().any(|&var| vars[var].is_array());
    let bytes: i64 = accumulated.iter().map(|&var| vars[var].ty.size()).sum();
    if reads_own_store || stores || bytes > BYTES_PER_THREAD {
        return None;
    }

    let shape = Shape {
        block_axis: Some(Axis::X),
        thread_axis: Some(Axis::X),
        width: THREADS,
        covers: true,
        per_thread: ((BYTES_PER_THREAD / bytes.max(4)) - 1) | 1,
        ..Shape::default()
    };
    let results =
        accumulated.intersection(live).copied().chain(verdict.last_values.iter().map(|last| last.var)).collect();
    let (trips, is_index_live) = (Trips::of(stmt.span, counted, vars), live.contains(&counted.index));
    Some(Scan { stmt, verdict: verdict.clone(), trips, shape, running, terms, results, is_index_live })
}
