//! Chooses among the forms of a parallel nest and the patterns' candidates for it, by the cost model.

use std::collections::BTreeMap;

use super::blocks::best_map;
use super::fusion::Fused;
use super::loops::Loop;
use super::offers::{Offered, unnamed_sums};
use super::phases::Phased;
use super::restructure::Form;
use super::rows::{self, Pieces};
use super::{Selector, asked, locality};
use crate::ir::{Expr, Order, Stmt, Vars};
use crate::passes::interchange::{Level, perfect_nest};
use crate::schedule::band::{Admit, AnalysedLoop, Band, BandLoop, extend_distinct};
use crate::schedule::cost::{Decision, Measure, Model, Offer, OtherVersion};
use crate::schedule::model::{Reason, Remark, RemarkKind, SizeCondition};
use crate::schedule::patterns::map::Style;
use crate::schedule::patterns::{Candidate, Decomposition, reduce, team, tile};
use crate::schedule::tree::{ForSizes, Instead, Parallel, Step};

impl<'a> Selector<'a, '_> {
    pub(super) fn parallel(&mut self, target: &Loop<'a>, fused: &Fused<'a>) -> Step<'a> {
        let failed = |selector: &mut Self, reason| selector.after_failed_tests(target, fused, reason);
        let (band, model) = (self.band(target, Admit::AllParallel), self.model(target));
        let mut assumptions = band.assumptions();
        if !self.settings.is_plain && self.may_transform(target.stmt) {
            let tested = |form| Form { assumptions: assumptions.clone(), ..form };
            let distributed =
                locality::distributed(&band, &model, self.vars).filter(|_| !self.is_better_whole(&band, &model));
            if let Some(form) = distributed {
                return self.in_form(target, tested(form), failed);
            }
            if let Some((form, remarks)) = locality::interchanged(&band, &model, self.vars) {
                return self.in_form(target, tested(form), failed).remarked(remarks);
            }
            // Sums in scalars are worth having only if threads can then share the inner loops.
            if let Some(form) = locality::with_sums_in_scalars(&band, self.vars)
                && let needs_tiles = tile::offer(&band, self.settings.may_fuse, self.vars).is_some()
                && let Ok(step) = self
                    .attempt(|it| it.in_form(target, tested(form), failed), |it| shares_inner_loops(it, needs_tiles))
            {
                return step;
            }
            if let Some(step) = self.with_better_totals(target, &band, failed) {
                return step;
            }
        }
        if let Some(step) = self.by_columns(target, &band, failed) {
            return step;
        }
        let mut offers = self.offers(&band, &model);
        if let Some(free) = self.with_better_sizes(target, &band, &offers, &model) {
            return self
                .parallel(&free, fused)
                .remarked([Remark { span: target.stmt.span, kind: RemarkKind::SizesSetAside }]);
        }
        // Only the usual kernel is worth further tests.
        let needed = |offered: &Offered| offered.candidate.assumptions();
        if offers.iter().any(|offered| !needed(offered).is_empty()) {
            let usual = model.choose(&to_model(&offers, &band, self.vars), &[]).usual;
            extend_distinct(&mut assumptions, &needed(&offers[usual]));
            offers.retain(|offered| needed(offered).iter().all(|test| assumptions.contains(test)));
        }
        let tests = self.tests(target.counted, assumptions);
        self.behind_tests(target.stmt.span, tests, |selector| vec![selector.chosen(band, &offers, &model)], failed)
    }

    pub(super) fn after_failed_tests(&mut self, target: &Loop<'a>, fused: &Fused<'a>, reason: Reason) -> Step<'a> {
        match (target.counted.hints.order, reason) {
            (Order::Independent, reason) => self.as_asserted(target, reason),
            (_, Reason::FailedTests(tests)) => self.fallback(fused, &target.live, Reason::Unasserted(tests)),
            (_, reason) => self.fallback(fused, &target.live, reason),
        }
    }

    pub(super) fn band(&mut self, Loop { stmt, counted, nest, verdict, live }: &Loop<'a>, admit: Admit) -> Band<'a> {
        let root = BandLoop::new(stmt, counted, verdict.clone(), live.clone(), self.vars);
        Band::grow(root, nest.clone(), admit, self.vars)
    }

    pub(super) fn model(&self, target: &Loop) -> Model {
        Model::of(target.stmt, &target.nest.accesses, self.settings.card, self.vars)
    }

    /// Whether one kernel saves launches over the distributed nest, and never loses by it. The model cannot see what
    /// a stencil would gain from a kernel of its own.
    fn is_better_whole(&mut self, band: &Band, model: &Model) -> bool {
        let is_stencil = band.loops.iter().any(|member| band.nest.accesses.is_reread_along(member.counted.label));
        let Some(pieces) = Pieces::of(band, self.vars).filter(|_| !self.enclosing.is_empty() && !is_stencil) else {
            return false;
        };
        let mut offers = self.offers(band, model);
        offers.retain(|offered| offered.candidate.teams().is_some());
        let (whole, distributed) = (to_model(&offers, band, self.vars), [pieces.distributed()]);
        !whole.is_empty() && model.may_lose(&distributed, &whole) && !model.may_lose(&whole, &distributed)
    }

    /// The loop without the sizes that its directives ask for, if those may be clearly slower.
    fn with_better_sizes(&mut self, target: &Loop, band: &Band, offers: &[Offered], model: &Model) -> Option<Loop<'a>> {
        let free = asked::without_sizes(band, &offers[0].candidate).filter(|_| !self.settings.is_plain)?;
        let stmt: &'a Stmt = self.rewritten.alloc(free);
        let (nest, verdict, live) = (target.nest.clone(), target.verdict.clone(), target.live.clone());
        let free = Loop { stmt, counted: stmt.as_for()?, nest, verdict, live };
        let free_band = self.band(&free, Admit::AllParallel);
        let rivals = self.offers(&free_band, model);
        model.may_lose(&to_model(offers, band, self.vars), &to_model(&rivals, &free_band, self.vars)).then_some(free)
    }

    /// The best candidate for long loops, and others for the lengths that it does not suit.
    fn chosen(&mut self, band: Band<'a>, offers: &[Offered], model: &Model) -> Step<'a> {
        let (decision, mut several) = self.decision(&band, offers, model);
        let remark = decision.remark(band.root().stmt.span);
        let Some(usual) = offers.get(decision.usual).map(|offered| offered.candidate.clone()) else {
            let step = several.remove(&decision.usual).and_then(Instead::into_step);
            return Step::sequence(step.into_iter().collect()).remarked(remark);
        };
        let version = |other: OtherVersion| {
            let kernel = offers.get(other.offer).map(|offered| Instead::Kernel(offered.candidate.clone().into()));
            let instead = kernel.or_else(|| several.remove(&other.offer))?;
            Some(ForSizes { test: other.test, conditions: other.conditions, instead })
        };
        let mut others: Vec<ForSizes> = decision.others.into_iter().filter_map(version).collect();
        if !self.settings.is_plain
            && others.is_empty()
            && usual.teams().is_none()
            && let Some(test) = rows::when_few_rows_allocate(&band)
        {
            let conditions = vec![SizeCondition::FewLongRows];
            others.extend(self.row_by_row(&band).map(|step| ForSizes {
                test,
                conditions,
                instead: Instead::RowByRow(step),
            }));
        }
        self.with_kernels(band, usual, others, None).remarked(remark)
    }

    /// With the steps for the ways of several kernels that the decision takes, by their places after the `offers`.
    fn decision(
        &mut self,
        band: &Band<'a>,
        offers: &[Offered],
        model: &Model,
    ) -> (Decision, BTreeMap<usize, Instead<'a>>) {
        let has_slices = offers.iter().any(|offered| offered.candidate.slices.is_some());
        let mut phased = Phased::of(band, has_slices, self.vars).filter(|_| !self.settings.is_plain);
        let mut pieces = Pieces::of(band, self.vars).filter(|_| !self.settings.is_plain);
        loop {
            let mut all = to_model(offers, band, self.vars);
            let needs_host = !phased.as_ref().is_some_and(Phased::shares_all_loops);
            let hosted = pieces
                .as_ref()
                .filter(|_| needs_host)
                .and_then(|pieces| pieces.row_by_row(band, has_slices, self.vars));
            let several = phased.as_ref().map(Phased::offer).into_iter().chain(hosted);
            all.extend(several.map(|offer| offer.reordering(unnamed_sums(band, self.vars).collect())));
            let decision = model.choose(&all, &measures(band));
            drop(all);
            let taken: Vec<usize> = decision.others.iter().map(|other| other.offer).chain([decision.usual]).collect();
            let (mut steps, hosted_at) = (BTreeMap::new(), offers.len() + usize::from(phased.is_some()));
            if let Some(wanted) = phased.as_ref().filter(|_| taken.contains(&offers.len())) {
                let Some(step) = self.in_phases(band, wanted) else {
                    phased = None;
                    continue;
                };
                steps.insert(offers.len(), Instead::Phases(step));
            }
            if taken.contains(&hosted_at) {
                let Some(step) = self.row_by_row(band) else {
                    pieces = None;
                    continue;
                };
                steps.insert(hosted_at, Instead::RowByRow(step));
            }
            return (decision, steps);
        }
    }

    /// The loops that the user asserts to be independent stay parallel where arrays overlap.
    pub(super) fn as_asserted(&mut self, target: &Loop<'a>, reason: Reason) -> Step<'a> {
        let band = self.band(target, Admit::OnlyAsserted);
        let style = if self.settings.is_plain { Style::Plain } else { Style::OnAxes };
        let usual = Decomposition::Map(best_map(&band, style, None, &self.model(target), self.vars)).into();
        self.with_kernels(band, usual, Vec::new(), Some(reason))
    }

    pub(super) fn with_kernels(
        &mut self,
        band: Band<'a>,
        usual: Candidate,
        for_other_sizes: Vec<ForSizes<'a>>,
        is_fallback_for: Option<Reason>,
    ) -> Step<'a> {
        let reductions = reduce::offer(&band, self.vars);
        self.on_device.extend(reductions.results());
        Step::Parallel(Box::new(Parallel { band, reductions, usual, for_other_sizes, is_fallback_for }))
    }

    /// `None` unless all loops inside the band's would then run in parallel.
    fn row_by_row(&mut self, band: &Band<'a>) -> Option<Step<'a>> {
        let root = band.root();
        let analysed = AnalysedLoop { stmt: root.stmt, verdict: root.verdict.clone() };
        let hosted = |selector: &mut Self| selector.control(root.stmt, Some(analysed), &root.live);
        self.attempt(hosted, |step| step.has_parallel_kernel() && !step.has_slow_loop()).ok()
    }
}

pub(super) fn to_model<'o>(offers: &'o [Offered], band: &'o Band, vars: &Vars) -> Vec<Offer<'o>> {
    offers.iter().map(|offered| offered.to_model(band, vars)).collect()
}

/// The band's iterations, each of its loops, each nest and loop inside it, and the first of those for each iteration.
pub(super) fn measures(band: &Band) -> Vec<Measure> {
    let all = Measure::new(band.loops.iter().map(|member| member.counted.label).collect(), band.iterations());
    let own = band.loops.iter().map(|member| Measure::new(vec![member.counted.label], member.trips.count.clone()));
    let of_levels = |levels: &[Level]| {
        let count =
            levels.iter().try_fold(Expr::long(1), |all, it| Some(all * team::estimated_trips(it.counted, band)?))?;
        Some(Measure::new(levels.iter().map(|level| level.counted.label).collect(), count))
    };
    let nests = band.inner.iter().map(|inner| perfect_nest(inner.stmt)).filter(|levels| !levels.is_empty());
    let inner: Vec<Measure> =
        nests.flat_map(|levels| [of_levels(&levels), of_levels(&levels[..1])]).flatten().collect();
    let for_each = inner.first().map(|first| Measure { per: Some(all.clone().into()), ..first.clone() });
    [all].into_iter().chain(own).chain(inner).chain(for_each).collect()
}

pub(super) fn shares_inner_loops(step: &Step, needs_tiles: bool) -> bool {
    let shares = |it: &Candidate| match it.decomposition {
        Decomposition::Tiles(_) => true,
        Decomposition::Map(_) => !needs_tiles && it.slices.is_some(),
        _ => !needs_tiles,
    };
    step.any(&|step| matches!(step, Step::Parallel(parallel) if parallel.candidates().any(shares)))
}
