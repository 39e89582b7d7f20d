//! Chooses a scan or a wavefront for loops whose iterations depend on each other.

use std::sync::Arc;

use super::Selector;
use super::extremes::{self, Freed};
use super::fusion::Fused;
use super::loops::Loop;
use super::restructure::Form;
use super::ways::Way;
use super::{lists, tables};
use crate::analysis::verdict::{Obstacle, Verdict};
use crate::ir::{For, Stmt, StmtKind, VarId, VarSet, visit};
use crate::passes::saturation;
use crate::passes::sink::{self, Sunk};
use crate::schedule::band::{AnalysedLoop, Band, BandLoop};
use crate::schedule::cost::LoopName;
use crate::schedule::local_arrays;
use crate::schedule::model::Reason;
use crate::schedule::patterns::scan::{self, Scan};
use crate::schedule::patterns::strides::FEWEST_TRIPS;
use crate::schedule::patterns::wavefront::{self, Wavefront};
use crate::schedule::patterns::{compaction, reduce};
use crate::schedule::tree::{Control, Recurrence, Step};

/// Layers, rows and columns.
const MOST_LOOPS_OF_A_WAVEFRONT: usize = 3;
/// The model takes one thread for slower than it is, since it does not see what stays in L1.
const GAIN_OVER_ONE_THREAD: f64 = 3.0;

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

    /// Over as many loops as can be. With a short one among those, the cost model decides whether it joins.
    pub(super) fn wavefront<'t>(&mut self, target: &Loop<'t>) -> Option<Box<Recurrence<'t, Wavefront>>> {
        let loops = rectangular_loops(target.stmt);
        let is_short = |counted: &&For| {
            let is_batch = counted.label == target.counted.label && target.verdict.is_parallel();
            !is_batch && target.nest.accesses.most_trips(counted, self.vars).is_some_and(|most| most < FEWEST_TRIPS)
        };
        let (are_short, mut found): (Vec<bool>, Vec<_>) = (loops.iter().map(is_short).collect(), Vec::new());
        for depth in (2..=loops.len().min(MOST_LOOPS_OF_A_WAVEFRONT)).rev() {
            // A further recurrence inside belongs in the wavefront, which then starts at a later loop.
            let carries = |inner: &&For| target.nest.carried_by(inner.label).next().is_some();
            let has_deeper = loops.get(depth).is_some_and(|inner| !are_short[depth] && carries(inner));
            let all_are_short = are_short[..depth].iter().all(|&is_short| is_short);
            let Some(wavefront) = (!has_deeper && !all_are_short).then(|| self.wavefront_of(target, depth)).flatten()
            else {
                continue;
            };
            let is_long = !are_short[..depth].contains(&true);
            if is_long && found.is_empty() {
                return Some(wavefront);
            }
            found.push((wavefront, is_long));
        }
        let model = (!found.is_empty()).then(|| self.model(target))?;
        let (case, card) = (model.typical(), self.settings.card);
        let alone = case.in_one_thread(&[LoopName::of(target.stmt)?]).time(card).seconds;
        let seconds = |it: &Recurrence<Wavefront>| it.pattern.work(&it.band, &case).time(card).seconds;
        found.retain(|(wavefront, is_long)| *is_long || seconds(wavefront) * GAIN_OVER_ONE_THREAD < alone);
        found.into_iter().map(|(wavefront, _)| wavefront).min_by(|a, b| seconds(a).total_cmp(&seconds(b)))
    }

    fn wavefront_of<'t>(&mut self, target: &Loop<'t>, depth: usize) -> Option<Box<Recurrence<'t, Wavefront>>> {
        let mut band = self.band_of(target, depth)?;
        let pattern = wavefront::offer(&mut band, self.settings.is_plain, self.vars)?;
        self.recurrence(band, pattern)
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

    /// The offer, the loop as it has been `rearranged` into parallel ones, or its outer loop on the host.
    pub(super) fn fastest_for_recurrence(
        &mut self,
        target: &Loop<'a>,
        offer: Offer<'a>,
        rearranged: Option<Step<'a>>,
        fused: &Fused<'a>,
    ) -> Step<'a> {
        let analysed = AnalysedLoop { stmt: target.stmt, verdict: target.verdict.clone() };
        let is_parallel = |step: &Step| step.has_parallel_kernel() && !step.has_slow_loop();
        let hosted = self.attempt(|it| it.control(target.stmt, Some(analysed), &target.live), is_parallel).ok();
        let mut ways = Vec::from_iter(rearranged.map(|step| Way::new("rearranged loops", step)));
        let scales = match offer {
            Offer::Scan(scan) => {
                let (scales, has_lists) = (self.scales(&scan.band), !scan.pattern.compaction.lists.is_empty());
                ways.push(Way::new(if has_lists { "compaction" } else { "scan" }, self.scan_step(target, scan, fused)));
                scales
            }
            Offer::Wavefront(found) => {
                let (scales, diagonals) = (self.scales(&found.band), self.by_diagonals(target, &found, fused));
                let diagonals = match diagonals {
                    // No test could tell how long those are.
                    Some(way) if tables::has_growing_entries(&found.band) => return self.fastest(&scales, vec![way]),
                    other => other,
                };
                let failed = |selector: &mut Self, reason| selector.fallback(fused, &target.live, reason);
                ways.push(Way::new("wavefront", self.wavefront_step(target, found, failed)));
                ways.extend(diagonals);
                scales
            }
        };
        ways.extend(hosted.map(|step| Way::hosted("row by row", step)));
        self.fastest(&scales, ways)
    }

    pub(super) fn scan_step(
        &mut self,
        target: &Loop<'a>,
        mut scan: Box<Recurrence<'a, Scan>>,
        fused: &Fused<'a>,
    ) -> Step<'a> {
        let (span, live) = (target.stmt.span, &target.live);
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

    pub(super) fn wavefront_step(
        &mut self,
        target: &Loop<'a>,
        wavefront: Box<Recurrence<'a, Wavefront>>,
        failed: impl FnOnce(&mut Self, Reason) -> Step<'a>,
    ) -> Step<'a> {
        self.on_device.extend(wavefront.reductions.results());
        let tests = self.tests(target.counted, wavefront.band.root().verdict.assumptions.clone());
        self.behind_tests(target.stmt.span, tests, |_| vec![Step::Wavefront(wavefront)], failed)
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
        fits.then(|| Box::new(Recurrence { reductions: reduce::offer(&band, self.vars), band, pattern }))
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
