//! Runs a band whose rows are too few for the card in phases: a kernel for each long inner loop, for all rows at once.

use std::collections::BTreeMap;

use super::Selector;
use super::blocks::best_map;
use super::loops::Loop;
use super::parallel::{measures, to_model};
use super::totals::colliding;
use crate::ir::{For, Label, Stmt, StmtKind, VarSet, Vars, visit};
use crate::passes::extremes::is_recovery;
use crate::passes::interchange::perfect_nest;
use crate::passes::phases::{Row, Treatment};
use crate::schedule::band::{Admit, AnalysedLoop, Band, BandLoop};
use crate::schedule::cost::{Case, Effort, Layout, Offer, OtherVersion, Share, WARP, Work};
use crate::schedule::model::{Remark, RemarkKind};
use crate::schedule::patterns::map::Style;
use crate::schedule::patterns::{Candidate, Decomposition, slices, strides};
use crate::schedule::tree::{ForSizes, Instead, Step};
use crate::tuning::Choice;

/// Each has a kernel of its own, which a reader must get past.
const MOST_LONG_LOOPS: usize = 6;
/// A shorter loop goes with its neighbours.
const FEWEST_TRIPS: i64 = 32;
const THREADS: f64 = 256.0;
/// A thread of a shared loop has the loads of so many points on their way.
const POINTS_AT_ONCE: f64 = 4.0;
/// To load what earlier phases have left, to post the totals and to merge them.
const ROUND_TRIPS_OF_A_SUM: f64 = 4.0;

/// A band that can run as a kernel for each of its long inner loops.
pub struct Phased<'a> {
    row: Row<'a>,
    /// Those without a long loop.
    plain_phases: usize,
    /// The band's loop that walks best along memory.
    along_rows: Label,
    /// For each shared loop: itself and the parallel loops that it holds, the one that walks best along memory first.
    nests: BTreeMap<Label, Vec<Label>>,
}

impl<'a> Phased<'a> {
    /// `None` also if slices alone would do as well.
    pub fn of(band: &Band<'a>, has_slices: bool, vars: &Vars) -> Option<Phased<'a>> {
        let is_plain = |BandLoop { verdict, counted, .. }: &BandLoop| {
            verdict.private_arrays.is_empty()
                && verdict.copied_in.is_empty()
                && band.has_known_bounds(counted)
                && !(counted.hints.innermost || counted.hints.is_reproducible || counted.hints.most_blocks.is_some())
        };
        if band.loops.len() > 2 || band.needs_order() || !band.loops.iter().all(is_plain) || !band.only_computes(vars) {
            return None;
        }
        let totals: VarSet = band.root().verdict.reductions.iter().map(|found| found.var).collect();
        let (mut treatments, mut nests) = (BTreeMap::new(), BTreeMap::new());
        for inner in long_loops(band.body(), band, vars) {
            let (label, treatment) = (inner.stmt.label()?, treatment(inner, &totals, band, vars));
            treatments.insert(label, treatment);
            nests.extend((treatment != Treatment::Whole).then(|| (label, parallel_nest(inner.stmt, band, vars))));
        }
        let gains = !nests.is_empty() && (treatments.len() > 1 || !has_slices) && treatments.len() <= MOST_LONG_LOOPS;
        let loops: Vec<&For> = band.loops.iter().map(|member| member.counted).collect();
        let along_rows = loops.iter().max_by_key(|counted| strides::score(counted, band, vars))?.label;
        let row = Row { loops, body: band.body(), totals, treatments };
        gains.then(|| Phased { plain_phases: row.plain_phases(vars), row, along_rows, nests })
    }

    pub fn shares_all_loops(&self) -> bool {
        self.nests.len() == self.row.treatments.len()
    }

    pub fn offer(&self) -> Offer<'_> {
        let works = |case: &Case| {
            let of_loop = |(&label, &treatment): (&Label, &Treatment)| match treatment {
                Treatment::Whole => self.whole(label, case),
                _ => self.shared(label, treatment, case),
            };
            let plain = Work { memory_bytes: 0.0, ..Work::new(case) };
            self.row.treatments.iter().map(of_loop).chain(std::iter::repeat_n(plain, self.plain_phases)).collect()
        };
        Offer::of_several("phases", works).in_reserve()
    }

    fn rows(&self, case: &Case) -> f64 {
        self.row.loops.iter().map(|counted| case.trips(counted.label)).product()
    }

    fn whole(&self, label: Label, case: &Case) -> Work {
        let (rows, layout) = (self.rows(case), warp_along(self.along_rows, case));
        Work {
            blocks: (rows / WARP).ceil(),
            threads: rows.min(WARP),
            each_thread: case.whole_effort(label, &layout),
            memory_bytes: case.footprint() / self.row.treatments.len() as f64,
            ..Work::new(case)
        }
    }

    /// Its warps lie along the loop or along the rows, whichever is faster.
    fn shared(&self, label: Label, treatment: Treatment, case: &Case) -> Work {
        let nest = &self.nests[&label];
        let points = nest.iter().fold(self.rows(case), |all, &label| all * case.trips(label));
        let innermost = nest.iter().copied().min_by(|&a, &b| case.steps(a).total_cmp(&case.steps(b))).unwrap_or(label);
        let with_warps = |along: Label| {
            let threads = points * WARP / case.trips(along).min(WARP);
            let blocks = (threads / POINTS_AT_ONCE).min(2.0 * case.card.resident_threads()) / THREADS;
            let rounds = (threads / (blocks.ceil() * THREADS)).ceil();
            let all = case.effort(innermost, &warp_along(along, case)) * rounds;
            let round_trips = if treatment == Treatment::Summed { ROUND_TRIPS_OF_A_SUM } else { 1.0 };
            Work {
                blocks: blocks.ceil(),
                threads: THREADS,
                each_thread: Effort { cycles: all.cycles / rounds.min(POINTS_AT_ONCE), ..all },
                chain_cycles: round_trips * Effort::round_trip().cycles,
                ..Work::new(case)
            }
        };
        let [inner, outer] = [nest[0], self.along_rows].map(with_warps);
        if outer.time(case.card).seconds < inner.time(case.card).seconds { outer } else { inner }
    }

    /// Whether the candidate spreads the phase's shared loop over the card, if it has one.
    fn is_spread(&self, band: &Band, candidate: &Candidate) -> bool {
        let is_shared = |inner: &&AnalysedLoop| inner.stmt.label().is_some_and(|label| self.nests.contains_key(&label));
        let sliced = candidate.slices.as_ref().map(|slices| slices.trips.header.label);
        band.inner.iter().find(is_shared).and_then(|inner| inner.stmt.label()) == sliced
    }
}

fn warp_along(label: Label, case: &Case) -> Layout {
    Layout { warp: vec![Share { label, ways: case.trips(label).min(WARP) }], ..Layout::default() }
}

/// The outermost, also under conditions.
fn long_loops<'b, 'a>(stmts: &[Stmt], band: &'b Band<'a>, vars: &Vars) -> Vec<&'b AnalysedLoop<'a>> {
    let is_long = |stmt: &Stmt| match &stmt.kind {
        StmtKind::For(counted) => band.nest.accesses.most_trips(counted, vars).is_none_or(|most| most >= FEWEST_TRIPS),
        kind => matches!(kind, StmtKind::Repeat(..)),
    };
    let of_statement = |stmt: &Stmt| match band.inner.iter().find(|inner| std::ptr::eq(inner.stmt, stmt)) {
        Some(inner) => Vec::from_iter(visit::all(stmt.alone()).into_iter().any(is_long).then_some(inner)),
        None => stmt.bodies().into_iter().flat_map(|body| long_loops(body, band, vars)).collect(),
    };
    let is_seldom = |stmt: &&Stmt| is_recovery(stmt) && stmt.bodies().into_iter().flatten().all(is_part_of_recovery);
    stmts.iter().filter(|stmt| visit::has_loop(stmt.alone()) && !is_seldom(stmt)).flat_map(of_statement).collect()
}

fn is_part_of_recovery(stmt: &Stmt) -> bool {
    is_recovery(stmt) || !visit::has_loop(stmt.alone())
}

/// `totals` are the band's.
fn treatment(AnalysedLoop { stmt, verdict }: &AnalysedLoop, totals: &VarSet, band: &Band, vars: &Vars) -> Treatment {
    let reduced: VarSet = verdict.reductions.iter().map(|found| found.var).collect();
    match stmt.as_for().is_some_and(|counted| slices::can_cut(counted, verdict, band, vars)) {
        true if reduced.is_subset(totals) => Treatment::Joined,
        true if reduced.is_disjoint(totals) => Treatment::Summed,
        _ => Treatment::Whole,
    }
}

fn parallel_nest(outermost: &Stmt, band: &Band, vars: &Vars) -> Vec<Label> {
    let is_parallel = |counted: &&For| {
        band.inner.iter().any(|inner| inner.stmt.label() == Some(counted.label) && inner.verdict.is_parallel())
    };
    let mut loops: Vec<&For> =
        perfect_nest(outermost).iter().map(|level| level.counted).take_while(is_parallel).collect();
    loops.sort_by_cached_key(|counted| -strides::score(counted, band, vars));
    loops.iter().map(|counted| counted.label).collect()
}

impl<'a> Selector<'a, '_> {
    /// `None` unless each phase gets a kernel that spreads its shared loop, with no further test.
    pub(super) fn in_phases(&mut self, band: &Band<'a>, phased: &Phased) -> Option<Step<'a>> {
        let (root, phases) = (band.root(), phased.row.cut(self.vars));
        let mut apart = &(&band.written - &colliding(band)) | &phases.arrays.iter().copied().collect();
        apart.retain(|&var| self.vars[var].is_array());
        let nests: Vec<Stmt> = phases.bodies.into_iter().map(|row| cleared(band, row, &apart, self.vars)).collect();
        let nests: &'a [Stmt] = self.rewritten.alloc_extend(nests);

        let declare = |&array| Stmt::new(root.stmt.span, StmtKind::Declare(array));
        let mut steps = self.list_of_rewritten(phases.arrays.iter().map(declare).collect(), &root.live);
        let on_device = self.on_device.clone();
        let each = nests.iter().zip(root.live.after_each(nests)).map(|(nest, live)| {
            let target = self.analyse(nest, nest.as_for()?, &live);
            self.phase(&target, phased)
        });
        let kernels: Option<Vec<Step>> = each.collect();
        if kernels.is_none() {
            self.on_device = on_device;
        }
        steps.extend(kernels?);
        let kind = RemarkKind::Distributed { pieces: nests.len() };
        Some(Step::sequence(steps).remarked([Remark { span: root.stmt.span, kind }]))
    }

    fn phase(&mut self, target: &Loop<'a>, phased: &Phased) -> Option<Step<'a>> {
        let band = target.verdict.is_parallel().then(|| self.band(target, Admit::AllParallel))?;
        let model = self.model(target);
        let mut offers = self.offers(&band, &model);
        offers.retain(|it| phased.is_spread(&band, &it.candidate) && it.candidate.assumptions().is_empty());
        if offers.is_empty() || !band.assumptions().is_empty() {
            return None;
        }
        // A thread for each row suits only rows that lie side by side in memory.
        let is_along_loop = |inner: &AnalysedLoop| {
            inner
                .stmt
                .as_for()
                .is_some_and(|it| strides::score(it, &band, self.vars) > strides::best_score(&band, self.vars))
        };
        let is_whole =
            |inner: &AnalysedLoop| inner.stmt.label().is_some_and(|it| phased.row.treatments.contains_key(&it));
        let is_sliced = offers[0].candidate.slices.is_some();
        if is_sliced && offers.iter().any(|it| it.candidate.teams().is_some()) && band.inner.iter().any(is_along_loop) {
            offers.retain(|it| it.candidate.teams().is_some());
        }
        let measures = if is_sliced { measures(&band) } else { Vec::new() };
        let decision = model.choose(&to_model(&offers, &band, self.vars), &measures);
        let version = |OtherVersion { offer, test, conditions }| ForSizes {
            test,
            conditions,
            instead: Instead::Kernel(offers[offer].candidate.clone().into()),
        };
        let others = decision.others.into_iter().map(version).collect();
        let mut usual = offers[decision.usual].candidate.clone();
        // Few rows reach more multiprocessors in small blocks, where their warps do not delay each other.
        if !is_sliced && band.inner.iter().any(is_whole) && usual.staging().is_some_and(|it| it.arrays().is_empty()) {
            let one_warp = Choice { threads: strides::WARP, iterations: 1 };
            usual = Decomposition::Map(best_map(&band, Style::OnAxes, Some(one_warp), &model, self.vars)).into();
        }
        Some(self.with_kernels(band, usual, others, None))
    }
}

/// The band around one phase of its `row`. Its own analysis has shown that no two rows meet on the arrays that are `apart`.
fn cleared(band: &Band, row: Vec<Stmt>, apart: &VarSet, vars: &mut Vars) -> Stmt {
    let mut nest = [band.around(row)];
    visit::walk_mut(&mut nest, &mut |stmt| {
        if let StmtKind::For(counted) = &mut stmt.kind
            && band.loops.iter().any(|member| member.counted.label == counted.label)
        {
            counted.label = vars.label();
            counted.hints.inspected.extend(apart);
        }
    });
    let [nest] = nest;
    nest
}
