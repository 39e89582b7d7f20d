//! Prefix sums: loops held back only by scalars that accumulate and are read on the way, and by the stores that those
//! choose the elements for.
//!
//! Each iteration's term is computed on its own, the terms are scanned, and then the whole body runs
//! with the scalars at the values that the serial loop would have reached. A perfect nest counts as one long loop. An
//! iteration may also give a scalar a new start, as in a segmented sum.

mod restarts;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::compaction::{self, Compaction};
use crate::analysis::idioms::{self, Reduction};
use crate::analysis::slicing;
use crate::analysis::verdict::{Obstacle, Verdict};
use crate::ir::flow::Flow;
use crate::ir::{ReductionOp, Stmt, VarId, VarSet, Vars, requests, visit};
use crate::schedule::band::Band;
use crate::schedule::model::{Axis, Shape};

/// As in runtime/kernels/scans.h.
const THREADS: i64 = 256;
/// The shared memory in which a thread keeps its terms while it waits for the tiles before its own. It has as much
/// room in registers for the elements that those have read.
const BYTES_PER_THREAD: i64 = 140;
/// Iterations with loops of their own are better spread over more blocks.
const MOST_PER_THREAD_WITH_LOOPS: i64 = 3;

pub struct Scan {
    pub shape: Shape,
    pub running: Vec<Reduction>,
    /// For each scalar that iterations may overwrite, the flag by which `terms` says so.
    pub restarts: BTreeMap<VarId, VarId>,
    /// The part of an iteration that runs before its tile knows the running values.
    pub terms: Vec<Stmt>,
    /// Its body is the band's, if no store is at a counter.
    pub compaction: Compaction,
}

/// The scalars that a scan carries.
#[derive(Default)]
pub struct Running {
    pub totals: Vec<Reduction>,
    /// Some iterations overwrite these. Those that none accumulates into are not among the totals.
    pub restarted: VarSet,
}

impl Running {
    fn of(scalars: &VarSet, terms: &[Stmt]) -> Option<Running> {
        let mut running = Running::default();
        for &var in scalars {
            let updates = restarts::without(terms, var);
            running.restarted.extend(updates.is_some().then_some(var));
            let updates = updates.as_deref().unwrap_or(terms);
            if visit::mentions(updates).contains(&var) || !running.restarted.contains(&var) {
                let total = idioms::running_total(updates, var);
                running.totals.push(total.filter(|found| found.location.is_none() && !found.op.is_logical())?);
            }
        }
        Some(running)
    }

    pub fn scalars(&self) -> VarSet {
        self.totals.iter().map(|total| total.var).chain(self.restarted.iter().copied()).collect()
    }
}

/// The scalars that hold a loop back, if they are running totals and only arrays do so besides.
pub fn running_totals(body: &[Stmt], verdict: &Verdict, vars: &Vars) -> Option<Running> {
    let mut carried = VarSet::new();
    for obstacle in &verdict.obstacles {
        match obstacle {
            Obstacle::Scalar { var, .. } => _ = carried.insert(*var),
            Obstacle::Array(_) => {}
            _ => return None,
        }
    }
    // What nothing reads on the way is better off as a reduction.
    if carried.iter().all(|&var| idioms::accumulation(body, var).is_some()) {
        return None;
    }
    Running::of(&carried, &terms(body, &carried, &VarSet::new(), vars))
}

/// Those that an iteration of the band may find as an earlier one has left them, apart from its reductions.
pub fn carried_scalars(band: &Band, vars: &Vars) -> VarSet {
    let mut carried = &Flow::of(band.body()).exposed & &visit::writes(band.body());
    carried.retain(|&var| !vars[var].is_array() && band.root().verdict.reductions.iter().all(|it| it.var != var));
    carried
}

/// The part of the body that feeds the running values, and those that are `kept`.
fn terms(body: &[Stmt], running: &VarSet, kept: &VarSet, vars: &Vars) -> Vec<Stmt> {
    let own = visit::declared(body);
    let mut terms = slicing::slice(body, &(running | kept), vars, |var| !vars[var].is_array() || own.contains(&var));
    running.iter().for_each(|&var| restarts::spell_as_branches(&mut terms, var));
    terms
}

/// The band's root gets the verdict that holds for the whole scan.
pub fn offer(band: &mut Band, running: &Running, vars: &mut Vars) -> Option<Scan> {
    let root = band.root().verdict.clone();
    let agrees = |inner: &Verdict| {
        inner.private_arrays.iter().map(|it| it.var).eq(root.private_arrays.iter().map(|it| it.var))
            && inner.scatters.iter().all(|found| root.scatters.iter().any(|outer| outer.var == found.var))
            && inner.atomics.is_subset(&root.atomics)
            && !inner.obstacles.iter().any(|obstacle| matches!(obstacle, Obstacle::Rounding(..)))
    };
    let scalars = running.scalars();
    if !band.loops.iter().all(|member| agrees(&member.verdict)) || !carried_scalars(band, vars).is_subset(&scalars) {
        return None;
    }
    let sums = running.totals.iter().filter(|total| total.op == ReductionOp::Sum).map(|total| total.var);
    let compaction = compaction::offer(band, &scalars, &(&sums.collect::<VarSet>() - &running.restarted), vars)?;
    let has_loops = visit::has_loop(&compaction.body);
    // Long inner loops are better spread over threads themselves, unless they only lead up to a store.
    if has_loops && compaction.lists.is_empty() {
        return None;
    }
    let mut terms = terms(&compaction.ahead, &scalars, &compaction.kept.iter().copied().collect(), vars);
    let are_totals = Running::of(&scalars, &terms).is_some_and(|found| found.restarted == running.restarted);
    let restarts: BTreeMap<VarId, VarId> =
        running.restarted.iter().map(|&var| (var, restarts::flag(&mut terms, var, vars))).collect();
    let members: Vec<VarId> = scalars.iter().chain(restarts.values()).copied().collect();
    let (scanned, kept) = (struct_bytes(&members, vars), struct_bytes(&compaction.kept, vars));
    if !are_totals || !can_run_ahead(&terms, band, &compaction, vars) || scanned > BYTES_PER_THREAD {
        return None;
    }
    let per_thread = (BYTES_PER_THREAD / scanned.max(kept).max(loaded_bytes(&terms)) - 1).max(0) | 1;
    let shape = Shape {
        block_axis: Some(Axis::X),
        thread_axis: Some(Axis::X),
        width: THREADS,
        covers: true,
        per_thread: if has_loops { per_thread.min(MOST_PER_THREAD_WITH_LOOPS) } else { per_thread },
        ..Shape::default()
    };
    let assumptions = [band.assumptions(), compaction.assumptions.clone()].concat();
    band.loops[0].verdict = Arc::new(Verdict { obstacles: Vec::new(), assumptions, ..(*root).clone() });
    Some(Scan { shape, running: running.totals.clone(), restarts, terms, compaction })
}

impl Scan {
    /// In the order of the struct that holds them, whose flags follow.
    pub fn scalars(&self) -> VarSet {
        self.running.iter().map(|total| total.var).chain(self.restarts.keys().copied()).collect()
    }
}

/// Of a struct with these members in their order, and at least a word for each.
fn struct_bytes(members: &[VarId], vars: &Vars) -> i64 {
    let sizes = || members.iter().map(|&var| vars[var].ty.size().max(4) as u64);
    let end = sizes().fold(0, |end: u64, size| end.next_multiple_of(size) + size);
    end.next_multiple_of(sizes().max().unwrap_or(1)) as i64
}

/// The registers that the different elements take which `stmts` read.
fn loaded_bytes(stmts: &[Stmt]) -> i64 {
    let mut loads = HashSet::new();
    for expr in visit::all(stmts).into_iter().flat_map(Stmt::exprs) {
        expr.walk(&mut |part| loads.extend(part.is_load().then_some(part)));
    }
    loads.into_iter().map(|load| load.ty.size().max(4)).sum()
}

/// The terms are computed before any store, and then again. So they must store nothing, and must not read what their
/// iteration has stored.
fn can_run_ahead(terms: &[Stmt], band: &Band, compaction: &Compaction, vars: &Vars) -> bool {
    let own = visit::declared(terms);
    let shared =
        |named: VarSet| -> VarSet { named.difference(&own).copied().filter(|&var| vars[var].is_array()).collect() };
    let read_first = compaction.lists.iter().filter(|list| !list.other_reads.is_empty()).map(|list| list.array);
    let (accesses, inputs) = (&band.nest.accesses.all, &shared(visit::reads(terms)) - &read_first.collect());
    let is_in_inner_loop = |at: usize| accesses[at].loops.len() > band.loops.len();
    let reads_own_store = accesses.iter().enumerate().any(|(at, store)| {
        let later = &accesses[if is_in_inner_loop(at) { 0 } else { at }..];
        store.is_write
            && inputs.contains(&store.place.var)
            && later.iter().any(|read| !read.is_write && read.place.var == store.place.var)
    });
    !reads_own_store && !requests::any(terms) && shared(visit::writes(terms)).is_empty()
}
