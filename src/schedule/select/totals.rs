//! Forms of a band in which threads can share the totals of its rows, and need fewer passes for them.

use super::Selector;
use super::loops::Loop;
use super::parallel::shares_inner_loops;
use super::restructure::Form;
use crate::analysis::dependence::Nest;
use crate::analysis::verdict::Obstacle;
use crate::ir::flow::Live;
use crate::ir::{For, Label, Stmt, VarId, VarSet, Vars, visit};
use crate::passes::promote::{self, unroll};
use crate::passes::{gather, interchange};
use crate::schedule::band::{AnalysedLoop, Band};
use crate::schedule::model::Reason;
use crate::schedule::patterns::strides::WARP;
use crate::schedule::tree::Step;

impl<'a> Selector<'a, '_> {
    /// `None` if the band has no such form.
    pub(super) fn with_better_totals(
        &mut self,
        target: &Loop<'a>,
        band: &Band,
        failed: impl Fn(&mut Self, Reason) -> Step<'a>,
    ) -> Option<Step<'a>> {
        let with_row = |selector: &mut Self, row| {
            let form =
                Form { assumptions: band.assumptions(), keeps_fingerprint: true, ..Form::of(vec![band.around(row)]) };
            selector.in_form(target, form, &failed)
        };
        if let Some(row) = out_of_arrays(band, self.vars)
            && let Ok(step) = self.attempt(|it| with_row(it, row), |step| shares_inner_loops(step, false))
        {
            return Some(step);
        }
        let (innermost, mut row) = (band.innermost(), (band.inner.len() > 1).then(|| band.body().to_vec())?);
        let enclosing = [self.enclosing.clone(), headers(band)].concat();
        gather::totals(&mut row, &innermost.live.inside(innermost.stmt), &enclosing, self.vars)
            .then(|| with_row(self, row))
    }
}

/// The row in a form whose sums and places of extremes can be kept in scalars, where now they lie in arrays.
fn out_of_arrays(band: &Band, vars: &mut Vars) -> Option<Vec<Stmt>> {
    let colliding = colliding(band);
    let is_long = |inner: &&AnalysedLoop| {
        inner.stmt.as_for().is_some_and(|it| band.nest.accesses.most_trips(it, vars).is_none_or(|most| most >= WARP))
    };
    let long: Vec<&AnalysedLoop> = band.inner.iter().filter(is_long).collect();
    with_sums_written_out(band, &long, &colliding, vars)
        .or_else(|| with_places_in_scalars(band, &long, &colliding, vars))
        .or_else(|| with_sums_innermost(band, &colliding, vars))
}

/// Unrolls the short loops inside the `long` ones, and those that start or use their sums.
fn with_sums_written_out(
    band: &Band,
    long: &[&AnalysedLoop],
    colliding: &VarSet,
    vars: &mut Vars,
) -> Option<Vec<Stmt>> {
    let (mut sums, mut inside) = (VarSet::new(), Vec::<Label>::new());
    for AnalysedLoop { stmt, verdict } in long.iter().filter(|inner| inner.verdict.is_parallel()) {
        let nested: Vec<&Stmt> =
            visit::all(stmt.alone()).into_iter().skip(1).filter(|it| it.as_for().is_some()).collect();
        let own: VarSet = verdict.scatters.iter().filter(|it| !it.is_indirect).map(|scatter| scatter.var).collect();
        let is_short = |it: &&Stmt| it.as_for().is_some_and(unroll::is_short);
        if !own.is_empty() && own.is_disjoint(colliding) && !nested.is_empty() && nested.iter().all(is_short) {
            sums.extend(own);
            inside.extend(nested.into_iter().filter_map(Stmt::label));
        }
    }
    let is_wanted = |stmt: &Stmt| {
        stmt.label().is_some_and(|label| inside.contains(&label)) || !visit::mentions(stmt.alone()).is_disjoint(&sums)
    };
    let (innermost, mut row) = (band.innermost(), (!sums.is_empty()).then(|| band.body().to_vec())?);
    unroll::short_loops(&mut row, &innermost.live.inside(innermost.stmt), &is_wanted, vars).then_some(row)
}

/// For `if (d < best) { best = d; at[i] = j; }`.
fn with_places_in_scalars(
    band: &Band,
    long: &[&AnalysedLoop],
    colliding: &VarSet,
    vars: &mut Vars,
) -> Option<Vec<Stmt>> {
    let array =
        |obstacle: &Obstacle| if let Obstacle::Array(found) = obstacle { Some(found.source.place.var) } else { None };
    long.iter().find_map(|AnalysedLoop { stmt, verdict }| {
        let (counted, at) = (stmt.as_for()?, band.body().iter().position(|own| std::ptr::eq(own, *stmt))?);
        let is_place = |var: &VarId| !colliding.contains(var) && !visit::reads(&counted.body).contains(var);
        let place = verdict.obstacles.iter().filter_map(array).find(is_place)?;
        verdict.obstacles.iter().find(|obstacle| matches!(obstacle, Obstacle::Scalar { .. }))?;
        let promoted = promote::promote_element(stmt, &Nest::of(stmt, vars, &[]), place, vars)?;
        Some([&band.body()[..at], &promoted, &band.body()[at + 1..]].concat())
    })
}

/// In a row with scratch arrays, each loop that adds to elements moves inside the loops that choose those. A team then has
/// a lane for each element.
fn with_sums_innermost(band: &Band, colliding: &VarSet, vars: &Vars) -> Option<Vec<Stmt>> {
    let adds = |AnalysedLoop { stmt, verdict }: &&AnalysedLoop| {
        let nest = interchange::perfect_nest(stmt);
        verdict.is_parallel()
            && !verdict.scatters.is_empty()
            && verdict.scatters.iter().all(|it| !it.is_indirect && !colliding.contains(&it.var))
            && nest.len() > 1
            && nest.iter().all(|level| level.counted.hints.span.is_none())
    };
    let sums: Vec<Label> = band.inner.iter().filter(adds).filter_map(|inner| inner.stmt.label()).collect();
    let (innermost, mut row) =
        (band.innermost(), (!sums.is_empty() && has_scratch(band, vars)).then(|| band.body().to_vec())?);
    move_inwards(&mut row, &sums, &innermost.live.inside(innermost.stmt), &headers(band), vars).then_some(row)
}

/// Moves the loops with these labels as far inwards as they go. Says whether any moved.
fn move_inwards(stmts: &mut [Stmt], sums: &[Label], live: &Live, enclosing: &[For], vars: &Vars) -> bool {
    let (lives, mut is_changed) = (live.after_each(stmts), false);
    for (stmt, live) in stmts.iter_mut().zip(lives) {
        if stmt.label().is_some_and(|label| sums.contains(&label))
            && let Some(swapped) =
                interchange::hoist_parallel_loop(stmt, &Nest::of(stmt, vars, enclosing), &live.after, vars)
        {
            (*stmt, is_changed) = (swapped, true);
        }
        let inside = live.inside(stmt);
        stmt.bodies_mut().into_iter().for_each(|body| is_changed |= move_inwards(body, sums, &inside, enclosing, vars));
    }
    is_changed
}

fn headers(band: &Band) -> Vec<For> {
    band.loops.iter().map(|member| member.trips.header.clone()).collect()
}

/// Whether each row has arrays of its own.
pub fn has_scratch(band: &Band, vars: &Vars) -> bool {
    !band.root().verdict.private_arrays.is_empty()
        || visit::declared(band.body()).iter().any(|&var| vars[var].is_array())
}

/// The arrays on which the band's own iterations may meet.
pub fn colliding(band: &Band) -> VarSet {
    let verdicts = band.loops.iter().map(|member| &member.verdict);
    verdicts.flat_map(|it| it.scatters.iter().map(|scatter| scatter.var).chain(it.atomics.iter().copied())).collect()
}
