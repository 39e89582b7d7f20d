//! Chooses among the patterns' candidates for a parallel nest. A cost model belongs here.

use super::fusion::Fused;
use super::loops::Loop;
use super::restructure::Form;
use super::{Selector, locality, sizes};
use crate::ir::{Order, Stmt, visit};
use crate::schedule::band::{Admit, Band, BandLoop, extend_distinct};
use crate::schedule::model::{Reason, Version};
use crate::schedule::patterns::map::{self, Mapping, Style};
use crate::schedule::patterns::team::{self, Teams};
use crate::schedule::patterns::{Candidate, Decomposition, reduce, slices, tile};
use crate::schedule::tree::{ForSizes, Parallel, RowByRow, Step};

/// What the patterns offer for one band.
pub struct Offers {
    pub map: Mapping,
    pub tiles: Option<tile::Tiles>,
    pub teams: Option<Teams>,
    pub slices: Option<slices::Slices>,
    /// Only where nothing else is offered.
    pub standby: Option<team::Standby>,
}

impl Offers {
    /// Tiles save the most traffic, and teams are offered only where they beat a map.
    fn best(&self) -> Candidate {
        self.tiles.clone().map(Box::new).map_or_else(|| self.best_untiled(), Decomposition::Tiles).into()
    }

    pub fn best_untiled(&self) -> Decomposition {
        self.teams.clone().map_or_else(|| Decomposition::Map(self.map.clone()), Decomposition::Teams)
    }
}

impl<'a> Selector<'a, '_> {
    pub(super) fn parallel(&mut self, target: &Loop<'a>, fused: &Fused<'a>) -> Step<'a> {
        let failed = |selector: &mut Self, reason| match target.counted.hints.order {
            Order::Independent => selector.as_asserted(target, reason),
            _ => selector.fallback(fused, &target.live, reason),
        };
        let band = self.band(target, Admit::AllParallel);
        let mut assumptions = band.assumptions();
        if !self.settings.is_plain && self.may_transform(target.stmt) {
            let tested = |form| Form { assumptions: assumptions.clone(), ..form };
            if let Some(form) =
                locality::distributed(&band, self.vars).or_else(|| locality::interchanged(&band, self.vars))
            {
                return self.in_form(target, tested(form), failed);
            }
            // Sums in scalars are worth having only if threads can then share the inner loops.
            if let Some(form) = locality::with_sums_in_scalars(&band, self.vars)
                && let Ok(step) = self.attempt(|it| it.in_form(target, tested(form), failed), shares_inner_loops)
            {
                return step;
            }
        }
        let offers = self.offers(&band);
        for split in offers.teams.iter().flat_map(|teams| &teams.splits) {
            extend_distinct(&mut assumptions, &split.verdict.assumptions);
        }
        let tests = self.tests(target.counted, assumptions);
        self.behind_tests(target.stmt.span, tests, |selector| vec![selector.chosen(band, &offers)], failed)
    }

    fn band(&mut self, Loop { stmt, counted, nest, verdict, live }: &Loop<'a>, admit: Admit) -> Band<'a> {
        let root = BandLoop::new(stmt, counted, verdict.clone(), live.clone(), self.vars);
        Band::grow(root, nest.clone(), admit, self.vars)
    }

    fn offers(&mut self, band: &Band) -> Offers {
        if self.settings.is_plain {
            let map = map::offer(band, Style::Plain, self.vars);
            return Offers { map, tiles: None, teams: None, slices: None, standby: None };
        }
        let fingerprint = self.fingerprint_of(band.root().stmt);
        let style =
            self.settings.tuned.choice(self.settings.procedure, &fingerprint).map_or(Style::Usual, Style::Tuned);
        let map = Mapping { fingerprint: Some(fingerprint), ..map::offer(band, style, self.vars) };
        let tiles = tile::offer(band, self.vars);
        // Teams that only stand in for tiles are not worth another test.
        let is_untested = |teams: &Teams| teams.splits.iter().all(|split| split.verdict.assumptions.is_empty());
        let teams = team::offer(band, self.vars).filter(|teams| tiles.is_none() || is_untested(teams));
        let slices = slices::offer(band, self.vars);
        let standby =
            (teams.is_none() && slices.is_none()).then(|| team::offer_for_few_rows(band, self.vars)).flatten();
        Offers { map, tiles, teams, slices, standby }
    }

    /// The best candidate for long loops, and others for the lengths that it does not suit.
    fn chosen(&mut self, band: Band<'a>, offers: &Offers) -> Step<'a> {
        let mut usual = offers.best();
        let mut others = sizes::other_candidates(&band, &usual, offers);
        if let Some(at) = others.iter().position(|other| other.test.constant() == Some(1)) {
            usual = others.split_off(at).swap_remove(0).candidate;
        }
        Step::Parallel(Box::new(self.with_kernels(band, usual, others, None)))
    }

    /// The loops that the user asserts to be independent stay parallel where arrays overlap.
    fn as_asserted(&mut self, target: &Loop<'a>, reason: Reason) -> Step<'a> {
        let band = self.band(target, Admit::OnlyAsserted);
        let style = if self.settings.is_plain { Style::Plain } else { Style::Usual };
        let usual = Decomposition::Map(map::offer(&band, style, self.vars)).into();
        Step::Parallel(Box::new(self.with_kernels(band, usual, Vec::new(), Some(reason))))
    }

    fn with_kernels(
        &mut self,
        band: Band<'a>,
        usual: Candidate,
        for_other_sizes: Vec<ForSizes>,
        is_fallback_for: Option<Reason>,
    ) -> Parallel<'a> {
        let reductions = reduce::offer(&band, self.vars);
        self.on_device.extend(reductions.results());
        let is_alone = for_other_sizes.is_empty() && is_fallback_for.is_none() && !self.settings.is_plain;
        let row_by_row = is_alone.then(|| self.row_by_row(&band, &usual)).flatten();
        Parallel { band, reductions, usual, for_other_sizes, row_by_row, is_fallback_for }
    }

    /// `None` unless all loops inside the band's would then run in parallel.
    fn row_by_row(&mut self, band: &Band<'a>, usual: &Candidate) -> Option<RowByRow<'a>> {
        let (test, root) = (sizes::when_row_by_row(band, usual, self.vars)?, band.root());
        let is_slow = |step: &Step| {
            let has_loop = |stmts: &[&Stmt]| stmts.iter().any(|stmt| visit::has_loop(stmt.alone()));
            matches!(step, Step::InOrder(kernel) if kernel.version != Version::Fallback && has_loop(&kernel.stmts))
        };
        let hosted = |selector: &mut Self| selector.control(root.stmt, None, &root.live);
        let step = self.attempt(hosted, |step| step.has_parallel_kernel() && !step.any(&is_slow)).ok()?;
        Some(RowByRow { test, step })
    }
}

fn shares_inner_loops(step: &Step) -> bool {
    let shares = |it: &Candidate| it.slices.is_some() || !matches!(it.decomposition, Decomposition::Map(_));
    step.any(&|step| matches!(step, Step::Parallel(parallel) if parallel.candidates().any(shares)))
}
