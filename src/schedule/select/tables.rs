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
use super::ways::Way;
use crate::analysis::accesses::{Access, Stride};
use crate::analysis::dependence::Nest;
use crate::analysis::distances::DistanceVector;
use crate::ir::flow::Live;
use crate::ir::{Label, Order, Stmt, VarSet, requests, visit};
use crate::passes::sink::{self, Sunk};
use crate::passes::{distribute, skew};
use crate::schedule::band::{AnalysedLoop, Band, extend_distinct};
use crate::schedule::cost::Case;
use crate::schedule::model::{Remark, RemarkKind};
use crate::schedule::patterns::wavefront::Wavefront;
use crate::schedule::tree::{Recurrence, Step};

/// A longer body is no plain table, and would take long to distribute.
const MOST_STATEMENTS_OF_A_BATCH: usize = 96;

impl<'a> Selector<'a, '_> {
    /// `None` unless its entries have loops, and the loop along a diagonal is seen to be parallel.
    pub(super) fn by_diagonals(
        &mut self,
        target: &Loop<'a>,
        found: &Recurrence<'a, Wavefront>,
        fused: &Fused<'a>,
    ) -> Option<Way<'a>> {
        let (band, [root, columns]) = (&found.band, &found.band.loops[..]) else { return None };
        let needs_no_order = found.pattern.carried.is_empty() && !band.needs_order() && !requests::stop(band.body());
        if !visit::has_loop(band.body()) || self.settings.is_plain || !needs_no_order {
            return None;
        }
        let lag = found.pattern.strips.skew.row_lag;
        let nest = &*self.rewritten.alloc(skew::by_diagonals(root.stmt, lag, &target.live.after, self.vars)?);
        let (live, outer, along) = (&target.live, root.counted.label, columns.counted.label);
        let runs_along = |step: &Step| matches!(step, Step::Parallel(it) if it.band.root().counted.label == along);
        let tests = self.tests(target.counted, root.verdict.assumptions.clone());
        // Its directive is mistaken, which the user must hear.
        let asserted = [(target.stmt, &target.verdict), (columns.stmt, &columns.verdict)]
            .into_iter()
            .find(|(stmt, verdict)| {
                stmt.as_for().is_some_and(|it| it.hints.order == Order::Independent) && !verdict.is_parallel()
            })
            .map(|(stmt, verdict)| AnalysedLoop { stmt, verdict: verdict.clone() });
        let select = |selector: &mut Self| {
            let failed = |selector: &mut Self, reason| selector.fallback(fused, live, reason);
            selector.behind_tests(nest.span, tests, |selector| vec![selector.control(nest, asserted, live)], failed)
        };
        let step = self.attempt(select, |step| step.any(&runs_along)).ok()?;
        let step = step.remarked([Remark { span: nest.span, kind: RemarkKind::Skewed(columns.stmt.span) }]);
        let lengths = move |case: &Case| {
            let (rows, columns) = (case.trips(outer), case.trips(along));
            let diagonals = columns + lag as f64 * (rows - 1.0);
            vec![(outer, diagonals), (along, rows * columns / diagonals)]
        };
        Some(Way::hosted("diagonal by diagonal", step).with_lengths(Box::new(lengths)))
    }

    /// For a nest whose inner loop runs along a diagonal or across memory, and whose outer loop runs along memory.
    pub(super) fn by_rows(&mut self, Loop { stmt, counted, nest, live, .. }: &Loop) -> Option<Offer<'a>> {
        let along = counted.body.last()?.as_for().filter(|along| !visit::has_loop(&along.body))?;
        let loops: [Label; 2] = [counted.label, along.label];
        let stride = |access: &Access, label| nest.accesses.stride(access, label, self.vars);
        let mut stores = nest.accesses.inside(along.label).iter().filter(|access| access.is_write).peekable();
        let is_diagonal = || nest.carried_by(along.label).next().is_none();
        let is_across = !self.settings.is_plain
            && along.hints.order != Order::Sequential
            && stores.peek().is_some()
            && stores.clone().all(|store| stride(store, along.label) == Stride::Far)
            && (stores.all(|store| stride(store, counted.label) == Stride::Unit) || is_diagonal());
        let rectangle = is_across.then(|| skew::in_rectangle(stmt, &live.after, self.vars))??;
        let found = self.nest(&rectangle).distance_vectors(&loops, &VarSet::new(), self.vars);
        let all = |holds: fn(&DistanceVector) -> bool| found.vectors.iter().all(holds);
        let backwards = !all(|it| it.distances[1].least >= Some(0));
        if backwards && !all(|it| it.distances[1].greatest.is_some_and(|greatest| greatest <= 0)) {
            return None;
        }
        let rows = skew::interchanged(stmt, backwards, &live.after, self.vars)?;
        let Sunk { nest: rows, assumptions } = self.made_perfect(&rows, 2, live);
        let rows = &*self.rewritten.alloc(rows);
        let rows = self.analyse(rows, rows.as_for()?, live);
        let mut wavefront = self.wavefront(&rows)?;
        // The rows of a table that was written by diagonals may in turn lie across memory.
        if let Some(Offer::Wavefront(turned)) = self.by_rows(&rows) {
            wavefront = turned;
        }
        let Recurrence { band, pattern, .. } = &mut *wavefront;
        let keeps_results =
            !band.needs_order() && pattern.carried.is_empty() && band.root().verdict.scatters.is_empty();
        Arc::make_mut(&mut band.loops[0].verdict).assumptions.extend(found.assumptions.into_iter().chain(assumptions));
        (keeps_results && !pattern.windows.is_empty()).then_some(Offer::Wavefront(wavefront))
    }

    /// For a parallel loop each of whose iterations fills a table. `usual` selects a thread for each.
    pub(super) fn batch_of_tables(&mut self, target: &Loop<'a>, usual: impl Fn(&mut Self) -> Step<'a>) -> Step<'a> {
        let is_batch = !self.settings.is_plain
            && target.verdict.private_arrays.is_empty()
            && target.verdict.last_values.is_empty()
            && visit::all(&target.counted.body).len() <= MOST_STATEMENTS_OF_A_BATCH
            && target.counted.body.iter().any(|stmt| is_table(stmt, &target.nest))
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
        let Sunk { nest, assumptions } = self.made_perfect(stmt, 3, live);
        let nest = &*self.rewritten.alloc(nest);
        let found = self.wavefront(&self.analyse(nest, nest.as_for()?, live))?;
        if !found.pattern.strips.is_batch || visit::has_loop(found.band.body()) {
            return None;
        }
        let (scales, mut found) = (self.scales(&found.band), found);
        let root = Arc::make_mut(&mut found.band.loops[0].verdict);
        extend_distinct(&mut root.assumptions, &assumptions);
        // A thread for each table needs the same tests, unless the wavefront has some of its own.
        let has_own_tests = root.assumptions.iter().any(|test| !verdict.assumptions.contains(test));
        let failed = |selector: &mut Self, reason| match has_own_tests {
            true => usual(selector),
            false => selector.after_failed_tests(target, &Fused::alone(stmt), reason),
        };
        let ways = vec![
            Way::new("a thread for each table", usual(self)),
            Way::new("wavefront", self.wavefront_step(target, found, failed)),
        ];
        Some(self.fastest(&scales, ways))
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
    inner.iter().any(carries) && carries(stmt)
}

/// Whether the loops of an entry are the longer, the further it lies from the table's edge.
pub fn has_growing_entries(band: &Band) -> bool {
    let indices: VarSet = band.loops.iter().map(|member| member.counted.index).collect();
    band.inner.iter().filter_map(|inner| inner.stmt.as_for()).any(|it| !it.control_reads().is_disjoint(&indices))
}
