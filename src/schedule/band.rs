//! The band of a nest: the loops that one kernel spreads over threads.
//!
//! Threads never wait for each other here. So between two such loops there may only be assignments
//! to private scalars, which every thread of the inner loop repeats.

use std::ops::Add;
use std::rc::Rc;
use std::sync::Arc;

use super::calls;
use super::local_arrays::VaryingArrays;
use super::trips::Trips;
use crate::analysis::dependence::Nest;
use crate::analysis::verdict::{Obstacle, Verdict};
use crate::ir::flow::Live;
use crate::ir::{Expr, For, Order, Stmt, StmtKind, VarId, VarSet, Vars, requests, visit};

/// A guess, for a loop whose bounds only the kernel knows.
const TRIPS_OF_AN_UNEVEN_LOOP: i64 = 32;

/// A loop of any kind, with what the analysis says of it.
#[derive(Clone)]
pub struct AnalysedLoop<'a> {
    pub stmt: &'a Stmt,
    pub verdict: Arc<Verdict>,
}

impl<'a> AnalysedLoop<'a> {
    pub fn uncounted(stmt: &'a Stmt) -> Self {
        AnalysedLoop { stmt, verdict: Arc::new(Verdict { obstacles: vec![Obstacle::Uncounted], ..Verdict::default() }) }
    }
}

pub struct BandLoop<'a> {
    pub stmt: &'a Stmt,
    pub counted: &'a For,
    pub verdict: Arc<Verdict>,
    pub live: Live,
    /// All kernels for the band share these.
    pub trips: Trips,
}

impl<'a> BandLoop<'a> {
    pub fn new(stmt: &'a Stmt, counted: &'a For, verdict: Arc<Verdict>, live: Live, vars: &mut Vars) -> Self {
        BandLoop { stmt, counted, verdict, live, trips: Trips::of(stmt.span, counted, vars) }
    }
}

/// Parallel loops, each the last statement of the one before.
pub struct Band<'a> {
    /// Outermost first. There is at least one.
    pub loops: Vec<BandLoop<'a>>,
    /// The loops inside the innermost, in the order of the source.
    pub inner: Vec<AnalysedLoop<'a>>,
    pub nest: Rc<Nest>,
    pub varying_arrays: VaryingArrays,
    /// All that the nest writes.
    pub written: VarSet,
}

/// Which of the loops inside a band's first may join it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Admit {
    AllParallel,
    /// None whose independence rests on a test at the launch.
    OnlyAsserted,
}

impl<'a> Band<'a> {
    pub fn grow(root: BandLoop<'a>, nest: Rc<Nest>, admit: Admit, vars: &mut Vars) -> Band<'a> {
        let mut band = Band::without_inner_loops(vec![root], nest, vars);
        while let Some(next) = band.next_loop(admit, vars) {
            band.loops.push(next);
        }
        band.with_inner_loops(vars)
    }

    /// Of loops that the caller has chosen, each the last statement of the one before.
    pub fn of(loops: Vec<BandLoop<'a>>, nest: Rc<Nest>, vars: &mut Vars) -> Band<'a> {
        Band::without_inner_loops(loops, nest, vars).with_inner_loops(vars)
    }

    fn without_inner_loops(loops: Vec<BandLoop<'a>>, nest: Rc<Nest>, vars: &mut Vars) -> Band<'a> {
        let root = loops[0].stmt.alone();
        Band {
            loops,
            inner: Vec::new(),
            nest,
            varying_arrays: VaryingArrays::of(root, vars),
            written: visit::writes(root),
        }
    }

    fn with_inner_loops(self, vars: &Vars) -> Band<'a> {
        let (mut inner, innermost) = (Vec::new(), self.innermost());
        collect_inner_loops(innermost.stmt, &innermost.live, &self.nest, vars, &mut inner);
        Band { inner, ..self }
    }

    pub fn root(&self) -> &BandLoop<'a> {
        &self.loops[0]
    }

    pub fn innermost(&self) -> &BandLoop<'a> {
        &self.loops[self.loops.len() - 1]
    }

    /// What one iteration of all its loops runs.
    pub fn body(&self) -> &'a [Stmt] {
        &self.innermost().counted.body
    }

    /// The statements between the loop at `depth` and the next. The innermost has none.
    pub fn between(&self, depth: usize) -> &'a [Stmt] {
        let body = &self.loops[depth].counted.body;
        if depth + 1 < self.loops.len() { &body[..body.len() - 1] } else { &[] }
    }

    /// The number of its iterations, as the launcher counts them.
    pub fn iterations(&self) -> Expr {
        self.loops.iter().fold(Expr::long(1), |all, member| all * member.trips.count.clone())
    }

    pub fn has_iterations(&self) -> Expr {
        self.loops.iter().fold(Expr::bool(true), |all, member| all.and(member.trips.any()))
    }

    /// Whether an iteration only computes and stores: it has no arrays of its own and no other effects, and what it
    /// stores has no alias that a launcher cannot rule out.
    pub fn only_computes(&self, vars: &Vars) -> bool {
        visit::declared(self.body()).iter().all(|&var| !vars[var].is_array())
            && visit::all(self.body()).iter().all(|stmt| stmt.as_effect().is_none())
            && !calls::has_pointer_aliases(self.root().stmt.alone(), vars)
    }

    /// Whether the bounds of a loop in the nest are known at the launch.
    pub fn has_known_bounds(&self, inner: &For) -> bool {
        inner.has_harmless_control() && inner.control_reads().is_disjoint(&self.written)
    }

    /// The length of `inner` in the band's middle iteration, where the launcher can tell it.
    pub fn typical_trips(&self, inner: &For) -> Option<Expr> {
        let mut trips = inner.known_trips();
        for BandLoop { counted, .. } in self.loops.iter().rev() {
            trips.substitute(counted.index, &counted.index_after(counted.trips() / Expr::long(2)));
        }
        (trips.is_harmless() && trips.reads().is_disjoint(&self.written)).then_some(trips)
    }

    /// About how often the innermost loops of `stmts`, which are inside the band, run their bodies.
    pub fn steps(&self, stmts: &[Stmt]) -> Expr {
        let of_statement = |stmt: &Stmt| {
            let inside = stmt.bodies().into_iter().filter(|body| visit::has_loop(body)).map(|body| self.steps(body));
            let inside = inside.reduce(Expr::add).unwrap_or(Expr::long(1));
            let trips = |counted| self.typical_trips(counted).unwrap_or(Expr::long(TRIPS_OF_AN_UNEVEN_LOOP));
            stmt.as_for().map_or(Expr::long(1), trips) * inside
        };
        let loops = stmts.iter().filter(|stmt| visit::has_loop(stmt.alone()));
        loops.map(of_statement).reduce(Expr::add).unwrap_or(Expr::long(1))
    }

    pub fn is_perfect(&self) -> bool {
        (0..self.loops.len()).all(|depth| self.between(depth).is_empty())
    }

    /// The nest with another body for its innermost loop.
    pub fn around(&self, body: Vec<Stmt>) -> Stmt {
        let wrap = |inner: Vec<Stmt>, (depth, member): (usize, &BandLoop)| {
            let body = self.between(depth).iter().cloned().chain(inner).collect();
            vec![Stmt::counted(member.stmt.span, member.counted.around(body))]
        };
        self.loops.iter().enumerate().rfold(body, wrap).swap_remove(0)
    }

    /// The private scalars whose last values are needed, apart from the indices of its own loops.
    pub fn last_values(&self) -> Vec<VarId> {
        let needed = self.root().verdict.last_values.iter().map(|last| last.var);
        needed.filter(|&var| self.loops.iter().all(|member| member.counted.index != var)).collect()
    }

    /// Whether results depend on which iteration came first or last.
    pub fn needs_order(&self) -> bool {
        let verdict = &self.root().verdict;
        !self.last_values().is_empty()
            || verdict.reductions.iter().any(|reduction| reduction.location.is_some())
            || verdict.private_arrays.iter().any(|private| private.kept.is_some())
    }

    /// What the launcher must test for its loops to be parallel, beside overlaps.
    pub fn assumptions(&self) -> Vec<Expr> {
        let mut all = Vec::new();
        self.loops.iter().for_each(|member| extend_distinct(&mut all, &member.verdict.assumptions));
        let root = &self.root().verdict;
        all.retain(|test| !(root.is_tested && root.assumptions.contains(test)));
        all
    }

    fn next_loop(&self, admit: Admit, vars: &mut Vars) -> Option<BandLoop<'a>> {
        let (root, outer) = (self.root(), self.innermost());
        let (stmt, between) = outer.counted.body.split_last()?;
        let counted = stmt.as_for().filter(|counted| {
            !outer.counted.hints.innermost
                && self.has_known_bounds(counted)
                && (admit == Admit::AllParallel || counted.hints.order == Order::Independent)
        })?;
        let live = outer.live.inside(outer.stmt);
        // The outer loop's own accumulation and scratch space are no reason to keep a value.
        let own = &outer.verdict;
        let scratch = own.private_arrays.iter().filter(|private| private.kept.is_none()).map(|private| private.var);
        let dead = own.copied_in.iter().copied().filter(|&var| own.last_values.iter().all(|last| last.var != var));
        let verdict = Verdict::of(counted, &self.nest, &(&live.after - &scratch.chain(dead).collect()), vars);

        let (written, named_between) = (visit::writes(stmt.alone()), visit::mentions(between));
        let touched_between = &named_between | &visit::declared(between);
        let is_repeatable = !visit::has_loop(between)
            && !requests::any(between)
            && (&visit::writes(between) | &visit::declared(between)).iter().all(|&var| !vars[var].is_array())
            && named_between.is_disjoint(&written)
            && calls::aliased_by_pointers(&named_between, &written, vars).is_empty()
            && own.reductions.iter().all(|reduction| !touched_between.contains(&reduction.var));
        let agrees = verdict.reductions.iter().all(|inner| own.reductions.iter().any(|outer| outer.var == inner.var))
            && verdict
                .scatters
                .iter()
                .all(|inner| inner.is_indirect || root.verdict.scatters.iter().any(|outer| outer.var == inner.var))
            && verdict.atomics.is_subset(&root.verdict.atomics)
            && verdict.keeps_bits_within(counted, &root.verdict, vars)
            && private_set(&verdict) == private_set(own)
            && (!verdict.assumes_offsets
                || root.verdict.assumes_offsets
                || root.counted.hints.order == Order::Independent);
        let keeps_values = self.needs_order() || !root.verdict.last_values.is_empty();
        let can_keep_values = visit::writes(between).is_empty() && self.loops.len() < 3;
        (verdict.is_parallel() && is_repeatable && agrees && (!keeps_values || can_keep_values))
            .then(|| BandLoop::new(stmt, counted, Arc::new(verdict), live, vars))
    }
}

fn collect_inner_loops<'a>(outer: &'a Stmt, live: &Live, nest: &Nest, vars: &Vars, found: &mut Vec<AnalysedLoop<'a>>) {
    for body in outer.bodies().into_iter().filter(|body| visit::has_loop(body)) {
        for (stmt, live) in body.iter().zip(live.inside(outer).after_each(body)) {
            match &stmt.kind {
                StmtKind::For(counted) => {
                    found.push(AnalysedLoop { stmt, verdict: Arc::new(Verdict::of(counted, nest, &live.after, vars)) })
                }
                StmtKind::Repeat(..) => found.push(AnalysedLoop::uncounted(stmt)),
                _ => {}
            }
            collect_inner_loops(stmt, &live, nest, vars, found);
        }
    }
}

fn private_set(verdict: &Verdict) -> VarSet {
    verdict.private_arrays.iter().map(|private| private.var).collect()
}

pub fn extend_distinct(tests: &mut Vec<Expr>, more: &[Expr]) {
    for test in more {
        if !tests.contains(test) {
            tests.push(test.clone());
        }
    }
}
