//! Chooses a scan or a wavefront for loops whose iterations depend on each other.

use std::sync::Arc;

use super::Selector;
use super::extremes::{self, Freed};
use super::fusion::Fused;
use super::lists;
use super::loops::Loop;
use super::restructure::Form;
use crate::analysis::verdict::{Obstacle, Verdict};
use crate::ir::{BinaryOp, Expr, For, Stmt, StmtKind, VarId, VarSet, visit};
use crate::passes::saturation;
use crate::passes::sink::{self, Sunk};
use crate::schedule::band::{Band, BandLoop};
use crate::schedule::local_arrays;
use crate::schedule::model::Reason;
use crate::schedule::patterns::scan::{self, Scan};
use crate::schedule::patterns::wavefront::{self, Wavefront};
use crate::schedule::patterns::{compaction, reduce};
use crate::schedule::tree::{Control, Recurrence, RowByRow, Step};

/// Layers, rows and columns.
const MOST_LOOPS_OF_A_WAVEFRONT: usize = 3;
/// A loop that is known to be shorter gives no diagonals worth a barrier.
const FEWEST_TRIPS_IN_A_WAVEFRONT: i64 = 8;
/// A kernel with fewer threads is no better than a wavefront's few blocks.
const FEWEST_ITERATIONS_OF_A_MAP: i64 = 1024;
/// The iterations that one thread runs in the time of a launch.
const STEPS_PER_LAUNCH: i64 = 64;

pub enum Offer<'a> {
    Scan(Box<Recurrence<'a, Scan>>),
    Wavefront(Box<Recurrence<'a, Wavefront>>),
}

impl<'a> Selector<'a, '_> {
    /// Over as many loops of the nest as can be.
    pub(super) fn scan<'t>(&mut self, target: &Loop<'t>) -> Option<Box<Recurrence<'t, Scan>>> {
        let running = scan::running_totals(&target.counted.body, &target.verdict, self.vars)?;
        (1..=rectangular_loops(target.stmt).len()).rev().find_map(|depth| {
            let mut band = self.band_of(target, depth)?;
            let pattern = scan::offer(&mut band, &running, self.vars)?;
            self.recurrence(band, pattern)
        })
    }

    pub(super) fn wavefront<'t>(&mut self, target: &Loop<'t>) -> Option<Box<Recurrence<'t, Wavefront>>> {
        let is_batch = |counted: &For| counted.label == target.counted.label && target.verdict.is_parallel();
        let is_long = |counted: &For| {
            is_batch(counted)
                || target
                    .nest
                    .accesses
                    .most_trips(counted, self.vars)
                    .is_none_or(|most| most >= FEWEST_TRIPS_IN_A_WAVEFRONT)
        };
        let long: Vec<&For> = rectangular_loops(target.stmt).into_iter().take_while(|it| is_long(it)).collect();
        (2..=long.len().min(MOST_LOOPS_OF_A_WAVEFRONT)).rev().find_map(|depth| {
            // A further recurrence inside belongs in the wavefront, which then starts at a later loop.
            let has_deeper = long.get(depth).is_some_and(|inner| target.nest.carried_by(inner.label).next().is_some());
            let mut band = (!has_deeper).then(|| self.band_of(target, depth))??;
            let pattern = wavefront::offer(&mut band, self.settings.is_plain, self.vars)?;
            self.recurrence(band, pattern)
        })
    }

    /// For the nest made perfect, if that lets one kernel take its inner loops too.
    pub(super) fn of_perfect_nest(&mut self, Loop { stmt, verdict, live, .. }: &Loop) -> Option<Offer<'a>> {
        if !verdict.obstacles.iter().any(|obstacle| matches!(obstacle, Obstacle::Array(_))) {
            return None;
        }
        let Sunk { nest, assumptions } =
            sink::into_inner_loops(stmt, MOST_LOOPS_OF_A_WAVEFRONT, &live.after, self.vars)?;
        let (nest, depth) = (&*self.rewritten.alloc(nest), rectangular_loops(stmt).len());
        let perfect = self.analyse(nest, nest.as_for()?, live);
        let scan = self
            .scan(&perfect)
            .filter(|scan| scan.band.loops.len() > depth && !scan.pattern.compaction.lists.is_empty());
        let mut offer = scan.map(Offer::Scan).or_else(|| {
            self.wavefront(&perfect).filter(|wavefront| wavefront.band.loops.len() > depth).map(Offer::Wavefront)
        })?;
        let band = match &mut offer {
            Offer::Scan(scan) => &mut scan.band,
            Offer::Wavefront(wavefront) => &mut wavefront.band,
        };
        Arc::make_mut(&mut band.loops[0].verdict).assumptions.extend(assumptions);
        Some(offer)
    }

    /// A form in which only a scan or a wavefront is left to do, for a loop that also looks for extremes of reals or
    /// stops counting at a limit.
    pub(super) fn form_for_recurrence(&mut self, target: &Loop) -> Option<Form> {
        let Loop { stmt, nest, verdict, live, .. } = target;
        let is_flat = rectangular_loops(stmt).len() < MOST_LOOPS_OF_A_WAVEFRONT;
        let form = saturation::count_past_limit(stmt, verdict, self.vars).map(Form::of).or_else(|| {
            let freed = extremes::freed_beside_recurrence(stmt, nest, verdict, is_flat, self.vars);
            freed.map(|Freed { stmts, assumptions }| Form { assumptions, ..Form::of(stmts) })
        });
        let form = form.or_else(|| lists::without_looking_back(target, self.vars))?;
        let at = form.stmts.iter().position(|stmt| stmt.as_for().is_some())?;
        let freed = self.analyse(&form.stmts[at], form.stmts[at].as_for()?, &live.before(&form.stmts[at + 1..]));
        let pays =
            self.scan(&freed).is_some() || self.wavefront(&freed).is_some() || self.of_perfect_nest(&freed).is_some();
        pays.then_some(form)
    }

    /// `None` if the loop is better off on the host.
    pub(super) fn recurrence_step(
        &mut self,
        target: &Loop<'a>,
        offer: Offer<'a>,
        fused: &Fused<'a>,
    ) -> Option<Step<'a>> {
        match offer {
            Offer::Scan(scan) => Some(self.scan_step(target, scan, fused)),
            Offer::Wavefront(wavefront) => {
                self.by_diagonals_or(target, wavefront, fused, |it, found| it.wavefront_step(target, found, fused))
            }
        }
    }

    fn scan_step(&mut self, target: &Loop<'a>, mut scan: Box<Recurrence<'a, Scan>>, fused: &Fused<'a>) -> Step<'a> {
        let (span, live) = (target.stmt.span, &target.live);
        let steps = scan.band.steps(scan.band.body());
        if steps.constant().is_none_or(|steps| steps > STEPS_PER_LAUNCH) && visit::has_loop(scan.band.body()) {
            scan.row_by_row = self.row_by_row_instead(target, &scan.band, steps);
        }
        self.on_device.extend(scan.reductions.results());
        self.on_device.extend(&scan.pattern.scalars() & &live.after);
        let tests = self.tests(target.counted, scan.band.root().verdict.assumptions.clone());
        let passed = |selector: &mut Self| {
            let Some(compaction::Probe { stmts, holds }) = scan.pattern.compaction.probe.take() else {
                return vec![Step::Scan(scan)];
            };
            let choice = &*selector.rewritten.alloc(Stmt::new(span, StmtKind::If(holds, Vec::new(), Vec::new())));
            let mut steps = selector.list_of_rewritten(stmts, &live.before(target.stmt.alone()).before(choice.alone()));
            let bodies = vec![vec![Step::Scan(scan)], vec![selector.fallback(fused, live, Reason::ListsMeet)]];
            steps.push(Step::Control(Control { stmt: choice, analysed: None, bodies }));
            steps
        };
        self.behind_tests(span, tests, passed, |selector, reason| selector.fallback(fused, live, reason))
    }

    /// `None` if a launch for each iteration of the outermost loop gives the inner loops the whole card.
    fn wavefront_step(
        &mut self,
        target: &Loop<'a>,
        mut wavefront: Box<Recurrence<'a, Wavefront>>,
        fused: &Fused<'a>,
    ) -> Option<Step<'a>> {
        let band = &wavefront.band;
        let rows = self.row_by_row_instead(target, band, wavefront.pattern.depth(band) * band.steps(band.body()));
        if visit::has_loop(band.body()) && rows.as_ref().is_some_and(|rows| hosted(band, &rows.step).count() == 1) {
            return None;
        }
        wavefront.row_by_row = rows;
        self.on_device.extend(wavefront.reductions.results());
        let tests = self.tests(target.counted, band.root().verdict.assumptions.clone());
        let failed = |selector: &mut Self, reason| selector.fallback(fused, &target.live, reason);
        Some(self.behind_tests(target.stmt.span, tests, |_| vec![Step::Wavefront(wavefront)], failed))
    }

    /// Whether a step has no loop that runs in order, and no kernel that is known to be small.
    pub(super) fn is_wholly_parallel(step: &Step) -> bool {
        !step.has_slow_loop()
            && !step.any(&|step| match step {
                Step::Control(control) => control.analysed.is_some(),
                Step::Parallel(it) => {
                    let is_small = it.band.iterations().constant().is_some_and(|all| all < FEWEST_ITERATIONS_OF_A_MAP);
                    is_small && visit::has_loop(it.band.body())
                }
                _ => false,
            })
    }

    /// The band's outer loops in the launcher, for the runs in which their launches take less than so many `steps`.
    fn row_by_row_instead(&mut self, root: &Loop<'a>, band: &Band<'a>, steps: Expr) -> Option<RowByRow<'a>> {
        let is_other_way = |step: &Step| {
            step.has_parallel_kernel() && !step.has_slow_loop() && !step.any(&|it| matches!(it, Step::Wavefront(_)))
        };
        let step = self.attempt(|selector| selector.control(root.stmt, None, &root.live), is_other_way).ok()?;
        let launches = hosted(band, &step).fold(Expr::long(STEPS_PER_LAUNCH), |all, it| all * it.trips.count.clone());
        let test = Expr::binary(BinaryOp::Gt, steps, launches);
        (test.constant() != Some(0) || hosted(band, &step).count() == 1).then_some(RowByRow { test, step })
    }

    /// The outermost loops of the nest, unless a directive keeps one of them in order.
    fn band_of<'t>(&mut self, Loop { stmt, nest, verdict, live, .. }: &Loop<'t>, depth: usize) -> Option<Band<'t>> {
        let mut loops = vec![BandLoop::new(stmt, stmt.as_for()?, verdict.clone(), live.clone(), self.vars)];
        while loops.len() < depth {
            let outer: &BandLoop<'t> = loops.last()?;
            let (stmt, live) = (outer.counted.body.first()?, outer.live.inside(outer.stmt));
            let scratch = verdict.private_arrays.iter().filter(|private| private.kept.is_none()).map(|it| it.var);
            let verdict = Verdict::of(stmt.as_for()?, nest, &(&live.after - &scratch.collect::<VarSet>()), self.vars);
            if verdict.obstacles.iter().any(|obstacle| matches!(obstacle, Obstacle::Requested | Obstacle::Jump(_))) {
                return None;
            }
            loops.push(BandLoop::new(stmt, stmt.as_for()?, Arc::new(verdict), live, self.vars));
        }
        Some(Band::of(loops, nest.clone(), self.vars))
    }

    /// `None` if an iteration's own arrays would need a workspace.
    fn recurrence<'t, Pattern>(&self, band: Band<'t>, pattern: Pattern) -> Option<Box<Recurrence<'t, Pattern>>> {
        let is_small =
            |var: VarId| self.vars[var].element_count().and_then(|it| it.constant()).is_some_and(|it| it <= 256);
        let fits = local_arrays::too_large_for_stack(band.body(), self.vars).is_empty()
            && band.root().verdict.private_arrays.iter().all(|private| is_small(private.var));
        fits.then(|| {
            Box::new(Recurrence { reductions: reduce::offer(&band, self.vars), band, pattern, row_by_row: None })
        })
    }
}

/// The loop, and the perfect nest inside it as far as the launcher knows its bounds.
fn rectangular_loops(root: &Stmt) -> Vec<&For> {
    let written = visit::writes(root.alone());
    let inner = |outer: &&For| outer.body.len() == 1 && !outer.hints.innermost;
    let is_known = |inner: &&For| inner.has_harmless_control() && inner.control_reads().is_disjoint(&written);
    std::iter::successors(root.as_for(), |outer| Some(*outer).filter(inner)?.body[0].as_for().filter(is_known))
        .collect()
}

/// The band's loops that the launcher runs in `step`.
fn hosted<'b, 'a>(band: &'b Band<'a>, step: &'b Step) -> impl Iterator<Item = &'b BandLoop<'a>> {
    let runs =
        |member: &BandLoop, step: &Step| matches!(step, Step::Control(it) if it.stmt.label() == member.stmt.label());
    band.loops.iter().filter(move |member| step.any(&|step| runs(member, step)))
}
