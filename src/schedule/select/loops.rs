//! Chooses what becomes of one counted loop.

use std::rc::Rc;
use std::sync::Arc;

use super::Selector;
use super::fusion::Fused;
use super::recurrences::Offer;
use super::restructure::Form;
use super::ways::Way;
use crate::analysis::dependence::Nest;
use crate::analysis::verdict::{Obstacle, Verdict};
use crate::ir::flow::Live;
use crate::ir::{Construct, Expr, For, Order, Stmt, visit};
use crate::schedule::band::{Admit, AnalysedLoop};
use crate::schedule::cost::LoopName;
use crate::schedule::model::{LaunchTests, Reason, Version};
use crate::schedule::patterns::in_order::{self, InOrder};
use crate::schedule::patterns::strides;
use crate::schedule::tree::Step;
use crate::schedule::{calls, local_arrays};

/// A loop under consideration, with its analysis.
pub struct Loop<'a> {
    pub stmt: &'a Stmt,
    pub counted: &'a For,
    pub nest: Rc<Nest>,
    pub verdict: Arc<Verdict>,
    /// After it.
    pub live: Live,
}

impl Loop<'_> {
    /// Parallel, and in no way that an inner loop or another order of loops might improve on.
    pub fn is_plainly_parallel(&self) -> bool {
        let (verdict, has_inner_loops) = (&self.verdict, visit::has_loop(&self.counted.body));
        let is_asserted = self.counted.hints.order == Order::Independent && has_inner_loops;
        let collides = verdict.scatters.iter().any(|scatter| !scatter.is_indirect) && !is_asserted;
        verdict.is_parallel() && !collides && !(verdict.assumes_offsets && has_inner_loops)
    }
}

impl<'a> Selector<'a, '_> {
    /// The first of these that is possible: parallel as it stands, parallel in another form, on the host around
    /// parallel loops, parallel with atomic updates or more tests, and in order.
    pub(super) fn counted_loop(&mut self, fused: &Fused<'a>, counted: &'a For, live: &Live) -> Step<'a> {
        if counted.hints.is_recovery {
            return self.fallback(fused, live, Reason::OrderOfExtremes);
        }
        let target = self.analyse(fused.whole, counted, live);
        if let Some(form) = self.without_exit(&target) {
            return self.in_form(&target, form, |selector, reason| selector.fallback(fused, live, reason));
        }
        let may_be_parallel = !self.must_stay_in_order(&target);
        let assumed = may_be_parallel.then(|| self.on_assumptions(&target, fused));
        assumed.flatten().unwrap_or_else(|| self.as_it_stands(&target, fused, may_be_parallel))
    }

    /// With no more tests than the loop's own verdict and its other forms ask for.
    pub(super) fn as_it_stands(&mut self, target: &Loop<'a>, fused: &Fused<'a>, may_be_parallel: bool) -> Step<'a> {
        let (counted, live) = (target.counted, &target.live);
        if may_be_parallel && target.is_plainly_parallel() {
            return self.batch_of_tables(target, |it| it.parallel(target, fused)).remarked(fused.remarks());
        }
        if fused.parts.len() > 1 && !self.known.tests_for(counted, self.vars).is_empty() {
            return self.each_part(fused, live);
        }
        let restructured =
            (may_be_parallel && self.may_transform(target.stmt)).then(|| self.restructured(target, fused));
        let step = restructured.flatten().unwrap_or_else(|| {
            let analysed = AnalysedLoop { stmt: target.stmt, verdict: target.verdict.clone() };
            let hosted = |selector: &mut Self| selector.control(target.stmt, Some(analysed), live);
            let is_last_resort = !(may_be_parallel && target.verdict.is_parallel());
            match self.attempt(hosted, |step| is_last_resort || step.has_parallel_kernel()) {
                Ok(step) if is_last_resort || target.verdict.assumes_offsets => step,
                Ok(step) => self.hosted_or_atomic(target, step, fused),
                Err(_) => self.parallel(target, fused),
            }
        });
        step.remarked(fused.remarks())
    }

    /// For a loop whose iterations add to the same elements. On the host it keeps the order of their terms.
    fn hosted_or_atomic(&mut self, target: &Loop<'a>, hosted: Step<'a>, fused: &Fused<'a>) -> Step<'a> {
        let rounds = target.verdict.scatters.iter().any(|scatter| self.vars[scatter.var].ty.rounds());
        let atomic = Way::new("atomic updates", self.parallel(target, fused));
        let band = self.band(target, Admit::AllParallel);
        let ways = vec![Way::hosted("row by row", hosted), atomic.reordering(rounds.then_some(target.counted.label))];
        self.fastest(&self.scales(&band), ways)
    }

    pub(super) fn analyse<'t>(&self, stmt: &'t Stmt, counted: &'t For, live: &Live) -> Loop<'t> {
        let nest = self.nest(stmt);
        let verdict = match self.settings.construct {
            Construct::Serial => Verdict { obstacles: vec![Obstacle::Requested], ..Verdict::default() },
            _ => Verdict::of(counted, &nest, &live.beyond(stmt.alone()), self.vars),
        };
        Loop { stmt, counted, nest, verdict: Arc::new(verdict), live: live.clone() }
    }

    /// Whether no form of the loop could be parallel, or could repay its launches.
    fn must_stay_in_order(&self, target: &Loop) -> bool {
        let is_final = |obstacle| matches!(obstacle, &Obstacle::Requested | Obstacle::Jump(_) | Obstacle::Prints(_));
        target.verdict.obstacles.iter().any(is_final) || self.is_quicker_than_its_launches(target)
    }

    /// For a loop without a directive, inside the launcher's loops. In one thread it can join the statements around it,
    /// and even those loops.
    fn is_quicker_than_its_launches(&self, target @ Loop { stmt, counted, nest, verdict, .. }: &Loop) -> bool {
        if self.enclosing.is_empty() || counted.hints.span.is_some() || calls::has_loop_or_call(&counted.body) {
            return false;
        }
        // A map that fills part of a warp is reported as parallel, and so it stays. A total deep in a nest is an
        // iteration's own affair.
        let is_map = verdict.is_parallel() && verdict.reductions.is_empty() && verdict.scatters.is_empty();
        let is_inner_total =
            || self.enclosing.len() > 1 && !is_map && nest.accesses.most_trips(counted, self.vars).is_some();
        let in_one_thread = || {
            let model = self.model(target);
            model.typical().in_one_thread(&Vec::from_iter(LoopName::of(stmt))).time(self.settings.card)
        };
        (strides::is_short(counted) || is_inner_total()) && in_one_thread().in_launches() < 1.0
    }

    /// The transformations know arrays by their names, and do not see what an array's bounds read.
    pub(super) fn may_transform(&self, nest: &Stmt) -> bool {
        !calls::has_pointer_aliases(nest.alone(), self.vars)
            && local_arrays::varying(nest.alone(), self.vars).is_empty()
    }

    fn each_part(&mut self, fused: &Fused<'a>, live: &Live) -> Step<'a> {
        let parts: Vec<Stmt> = fused.parts.iter().copied().cloned().collect();
        let each = fused.parts.iter().zip(live.after_each(&parts));
        Step::sequence(each.map(|(part, live)| Step::sequence(self.list(part.alone(), &live))).collect())
    }

    /// For a loop that is not parallel as it stands: a scan, a form that is parallel, or a wavefront.
    fn restructured(&mut self, target: &Loop<'a>, fused: &Fused<'a>) -> Option<Step<'a>> {
        let failed = |selector: &mut Self, reason| selector.fallback(fused, &target.live, reason);
        let mut scan = self.scan(target);
        if let Some(scan) = scan.take_if(|scan| !visit::has_loop(scan.band.body())) {
            return Some(self.scan_step(target, scan, fused));
        }
        let wavefront = self.wavefront(target).map(Offer::Wavefront);
        let is_whole = wavefront.is_some();
        let offer = self.by_rows(target).or(wavefront).or_else(|| self.of_perfect_nest(target));
        if offer.is_none()
            && scan.is_none()
            && let Some(form) = self.form_for_recurrence(target)
        {
            return Some(self.in_form(target, form, failed));
        }
        let rearranged = self.parallel_form(target).map(|form| self.in_form(target, form, failed));
        if offer.is_none() && rearranged.is_some() {
            return rearranged;
        }
        // Pieces of a wavefront would each take as long as the whole.
        let splits = |step: &Step| is_whole && step.any(&|it| matches!(it, Step::Wavefront(_)));
        let rearranged = rearranged.filter(|step| !step.has_slow_loop() && !splits(step));
        Some(self.fastest_for_recurrence(target, offer.or(scan.map(Offer::Scan))?, rearranged, fused))
    }

    /// The steps for another form of the loop, behind the tests that it rests on.
    pub(super) fn in_form(
        &mut self,
        target: &Loop,
        form: Form,
        failed: impl FnOnce(&mut Self, Reason) -> Step<'a>,
    ) -> Step<'a> {
        let Form { stmts, assumptions, remark, keeps_fingerprint } = form;
        let passed = |selector: &mut Self| match keeps_fingerprint {
            true => selector.list_tuned_as(target.stmt, stmts, &target.live),
            false => selector.list_of_rewritten(stmts, &target.live),
        };
        self.behind_tests(target.stmt.span, self.tests(target.counted, assumptions), passed, failed).remarked(remark)
    }

    pub(super) fn tests(&self, counted: &For, assumptions: Vec<Expr>) -> LaunchTests {
        LaunchTests { disjoint: self.known.tests_for(counted, self.vars), assumptions }
    }

    /// The loop in one thread, for the runs in which `reason` holds.
    pub(super) fn fallback(&mut self, fused: &Fused<'a>, live: &Live, reason: Reason) -> Step<'a> {
        let offer = in_order::offer(fused.parts.clone(), &live.after, self.vars);
        self.in_order(InOrder { version: Version::Fallback, reason, ..offer })
    }
}
