//! Other orders for tables that are filled from their own earlier entries.
//!
//! A wavefront suits cheap entries. One that takes a long loop of its own needs more than a thread, so such a table
//! gets a launch for each diagonal. In turn, a table of cheap entries that is written by diagonals becomes a wavefront.

use std::sync::Arc;

use super::Selector;
use super::fusion::Fused;
use super::loops::Loop;
use super::recurrences::Offer;
use super::restructure::Form;
use crate::analysis::accesses::Stride;
use crate::analysis::dependence::Nest;
use crate::analysis::distances::DistanceVector;
use crate::ir::flow::Live;
use crate::ir::{BinaryOp, Expr, Label, Order, Stmt, VarSet, Vars, visit};
use crate::passes::sink::{self, Sunk};
use crate::passes::{distribute, skew};
use crate::schedule::band::{Band, BandLoop};
use crate::schedule::model::{LaunchTests, Remark, RemarkKind};
use crate::schedule::patterns::strides;
use crate::schedule::patterns::wavefront::Wavefront;
use crate::schedule::tree::{Recurrence, Step};

/// The steps of an entry's loops that take one thread as long as a launch. Loops that store overlap their loads less.
const STEPS_PER_LAUNCH: i64 = 64;
const STORING_STEPS_PER_LAUNCH: i64 = 8;
/// So many iterations of an inner loop use the card well by themselves.
const ITERATIONS_THAT_FILL_A_CARD: i64 = 1 << 13;
/// A smaller table leaves most of a strip's threads idle.
const FEWEST_TRIPS_OF_A_TABLE: i64 = 24;

impl<'a> Selector<'a, '_> {
    /// `usual` selects what becomes of the wavefront otherwise, and gives `None` to leave its rows to the launcher.
    pub(super) fn by_diagonals_or(
        &mut self,
        target: &Loop<'a>,
        wavefront: Box<Recurrence<'a, Wavefront>>,
        fused: &Fused<'a>,
        usual: impl FnOnce(&mut Self, Box<Recurrence<'a, Wavefront>>) -> Option<Step<'a>>,
    ) -> Option<Step<'a>> {
        let Some(diagonals) = self.by_diagonals(target, &wavefront, fused) else { return usual(self, wavefront) };
        let (band, depth) = (&wavefront.band, wavefront.pattern.depth(&wavefront.band));
        let mut inner = band.inner.iter().filter_map(|inner| inner.stmt.as_for());
        let indices: VarSet = band.loops.iter().map(|member| member.counted.index).collect();
        if inner.any(|counted| !counted.control_reads().is_disjoint(&indices)) {
            return Some(diagonals);
        }
        let (steps, enough) = (band.steps(band.body()), steps_per_launch(band, self.vars));
        let (depth, entries) = (spelled_out(depth, band), spelled_out(band.iterations(), band));
        let (test, otherwise) = match usual(self, wavefront) {
            Some(step) => (Expr::folded(BinaryOp::Ge, steps, Expr::long(enough)), step),
            None => {
                let are_few = Expr::folded(BinaryOp::Lt, steps, Expr::long(ITERATIONS_THAT_FILL_A_CARD));
                let is_wide = Expr::folded(BinaryOp::Lt, Expr::long(STORING_STEPS_PER_LAUNCH) * depth, entries);
                (are_few.and(is_wide), self.control(target.stmt, None, &target.live))
            }
        };
        let tests = LaunchTests { assumptions: vec![test.clone()], ..LaunchTests::default() };
        Some(match test.constant() {
            Some(0) => otherwise,
            Some(_) => diagonals,
            None => {
                Step::Tested { span: target.stmt.span, tests, passed: vec![diagonals], failed: Box::new(otherwise) }
            }
        })
    }

    /// `None` unless its entries have loops, and the loop along a diagonal is seen to be parallel.
    fn by_diagonals(
        &mut self,
        target: &Loop<'a>,
        found: &Recurrence<Wavefront>,
        fused: &Fused<'a>,
    ) -> Option<Step<'a>> {
        let (band, [root, columns]) = (&found.band, &found.band.loops[..]) else { return None };
        let is_long = !self.settings.is_plain
            && band.steps(band.body()).constant().is_none_or(|steps| steps >= steps_per_launch(band, self.vars));
        let needs_no_order = found.pattern.carried.is_empty() && !band.needs_order();
        if !visit::has_loop(band.body()) || !is_long || !needs_no_order {
            return None;
        }
        let nest = skew::by_diagonals(root.stmt, found.pattern.strips.skew.row_lag, &target.live.after, self.vars)?;
        let (nest, live, along) = (&*self.rewritten.alloc(nest), &target.live, columns.counted.label);
        let runs_along = |step: &Step| matches!(step, Step::Parallel(it) if it.band.root().counted.label == along);
        let tests = self.tests(target.counted, root.verdict.assumptions.clone());
        let select = |selector: &mut Self| {
            let failed = |selector: &mut Self, reason| selector.fallback(fused, live, reason);
            selector.behind_tests(nest.span, tests, |selector| vec![selector.control(nest, None, live)], failed)
        };
        let step = self.attempt(select, |step| step.any(&runs_along)).ok()?;
        Some(step.remarked([Remark { span: nest.span, kind: RemarkKind::Skewed(columns.stmt.span) }]))
    }

    /// For a nest whose parallel inner loop runs along a diagonal.
    pub(super) fn by_rows(&mut self, Loop { stmt, counted, nest, live, .. }: &Loop) -> Option<Offer<'a>> {
        let along = counted.body.last()?.as_for().filter(|along| !visit::has_loop(&along.body))?;
        let loops: [Label; 2] = [counted.label, along.label];
        let is_diagonal =
            !self.settings.is_plain
                && along.hints.order != Order::Sequential
                && nest.accesses.inside(along.label).iter().any(|access| {
                    access.is_write && nest.accesses.stride(access, along.label, self.vars) == Stride::Far
                });
        let rectangle = is_diagonal.then(|| skew::in_rectangle(stmt, &live.after, self.vars))??;
        let found = self.nest(&rectangle).distance_vectors(&loops, &VarSet::new(), self.vars);
        if found.vectors.iter().any(|it| it.dependence.carrier == Some(along.label)) {
            return None;
        }
        let all = |holds: fn(&DistanceVector) -> bool| found.vectors.iter().all(holds);
        let backwards = !all(|it| it.distances[1].least >= Some(0));
        if backwards && !all(|it| it.distances[1].greatest.is_some_and(|greatest| greatest <= 0)) {
            return None;
        }
        let rows = skew::interchanged(stmt, backwards, &live.after, self.vars)?;
        let Sunk { nest: rows, assumptions } = self.made_perfect(&rows, 2, live);
        let rows = &*self.rewritten.alloc(rows);
        let mut wavefront = self.wavefront(&self.analyse(rows, rows.as_for()?, live))?;
        let Recurrence { band, pattern, .. } = &mut *wavefront;
        let keeps_results =
            !band.needs_order() && pattern.carried.is_empty() && band.root().verdict.scatters.is_empty();
        Arc::make_mut(&mut band.loops[0].verdict).assumptions.extend(found.assumptions.into_iter().chain(assumptions));
        (keeps_results && !pattern.windows.is_empty()).then_some(Offer::Wavefront(wavefront))
    }

    /// For a parallel loop each of whose iterations fills a table. `usual` selects a thread for each.
    pub(super) fn batch_of_tables(&mut self, target: &Loop<'a>, usual: impl Fn(&mut Self) -> Step<'a>) -> Step<'a> {
        let is_batch = !self.settings.is_plain
            && target.counted.body.iter().any(|stmt| is_table(stmt, &target.nest))
            && target.verdict.private_arrays.is_empty()
            && target.verdict.last_values.is_empty()
            && self.may_transform(target.stmt);
        is_batch.then(|| self.as_batch(target, &usual)).flatten().unwrap_or_else(|| usual(self))
    }

    fn as_batch(&mut self, target: &Loop<'a>, usual: &impl Fn(&mut Self) -> Step<'a>) -> Option<Step<'a>> {
        let Loop { stmt, counted, nest, verdict, live } = target;
        let (span, failed) = (stmt.span, |selector: &mut Self, _| usual(selector));
        // What a row sets before its inner loop would keep the table out of shared memory.
        let (mut finer, inside) = (Vec::new(), live.inside(stmt).after_each(&counted.body));
        for (inner, live) in counted.body.iter().zip(inside) {
            match inner.as_for().filter(|rows| is_table(inner, nest) && visit::escapes(&rows.body).is_empty()) {
                Some(rows) => {
                    let pieces = distribute::by_components(rows, &self.nest(inner), &live.after, self.vars);
                    finer.extend(pieces.into_iter().map(|piece| Stmt::counted(inner.span, piece)));
                }
                None => finer.push(inner.clone()),
            }
        }
        let pieces = distribute::in_order(&counted.around(finer), &VarSet::new(), &live.after, self.vars);
        if pieces.len() > 1 {
            let form = Form::distributed(span, pieces.into_iter().map(|piece| Stmt::counted(span, piece)).collect());
            let form = Form { assumptions: verdict.assumptions.clone(), ..form };
            let has_wavefront = |step: &Step| step.any(&|it| matches!(it, Step::Wavefront(_)));
            return self.attempt(|selector| selector.in_form(target, form, failed), has_wavefront).ok();
        }
        let Sunk { nest, mut assumptions } = self.made_perfect(stmt, 3, live);
        let nest = &*self.rewritten.alloc(nest);
        let found = self.wavefront(&self.analyse(nest, nest.as_for()?, live))?;
        let (band, [tables, rows, columns]) = (&found.band, &found.band.loops[..]) else { return None };
        let has =
            |member: &BandLoop, least| Expr::folded(BinaryOp::Ge, member.counted.known_trips(), Expr::long(least));
        // Threads that each take a table coalesce, if the tables are interleaved.
        let are_interleaved = strides::score(tables.counted, band, self.vars) == strides::best_score(band, self.vars);
        let are_few = Expr::bool(!are_interleaved).or(!has(tables, ITERATIONS_THAT_FILL_A_CARD));
        let pays = has(rows, FEWEST_TRIPS_OF_A_TABLE).and(has(columns, FEWEST_TRIPS_OF_A_TABLE)).and(are_few);
        if !found.pattern.strips.is_batch || visit::has_loop(band.body()) || pays.constant() == Some(0) {
            return None;
        }
        assumptions.extend(band.root().verdict.assumptions.clone());
        assumptions.extend(pays.constant().is_none().then_some(pays));
        self.on_device.extend(found.reductions.results());
        Some(self.behind_tests(span, self.tests(counted, assumptions), |_| vec![Step::Wavefront(found)], failed))
    }

    fn made_perfect(&mut self, nest: &Stmt, depth: usize, live: &Live) -> Sunk {
        let sunk = sink::into_inner_loops(nest, depth, &live.after, self.vars);
        sunk.unwrap_or_else(|| Sunk { nest: nest.clone(), assumptions: Vec::new() })
    }
}

/// Whether the statement is a loop around another, and both carry dependences.
fn is_table(stmt: &Stmt, nest: &Nest) -> bool {
    let carries = |stmt: &Stmt| stmt.as_for().is_some_and(|it| nest.carried_by(it.label).next().is_some());
    let inner = stmt.as_for().map_or(&[][..], |rows| &rows.body);
    visit::has_loop(inner) && carries(stmt) && inner.iter().any(carries)
}

fn steps_per_launch(band: &Band, vars: &Vars) -> i64 {
    let stores = |stmt: &Stmt| visit::writes(stmt.alone()).iter().any(|&var| vars[var].is_array());
    if band.inner.iter().any(|inner| stores(inner.stmt)) { STORING_STEPS_PER_LAUNCH } else { STEPS_PER_LAUNCH }
}

/// For a test that comes before the launcher has counted the band's trips.
fn spelled_out(mut size: Expr, band: &Band) -> Expr {
    for member in &band.loops {
        member.trips.count.var().into_iter().for_each(|count| size.substitute(count, &member.counted.trips()));
    }
    size
}
