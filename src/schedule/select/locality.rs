//! Other forms of a parallel nest, in which its threads walk along memory or can share its inner loops.

use super::extremes;
use super::restructure::{Form, MOST_PROMOTIONS, interchange_remark};
use crate::analysis::dependence::Nest;
use crate::analysis::idioms;
use crate::ir::flow::Live;
use crate::ir::{For, Label, Place, Stmt, StmtKind, VarId, VarSet, Vars, visit};
use crate::passes::{distribute, interchange, promote, sink};
use crate::schedule::band::{AnalysedLoop, Band, BandLoop};
use crate::schedule::cost::{Case, Model};
use crate::schedule::model::Remark;
use crate::schedule::patterns::{strides, tile};

/// An inner loop takes the warps from the band's loops if that makes its statements this many times as cheap.
const GAIN_OF_ANOTHER_ORDER: f64 = 1.1;

/// The nest split so that a loop that walks along memory joins a band, where it now cannot.
pub fn distributed(band: &Band, model: &Model, vars: &mut Vars) -> Option<Form> {
    let is_simple = |member: &BandLoop| {
        member.verdict.last_values.is_empty()
            && !member.counted.hints.innermost
            && member.counted.control_reads().is_disjoint(&band.written)
    };
    if band.inner.is_empty() || !band.is_perfect() || !band.loops.iter().all(is_simple) {
        return None;
    }
    let (innermost, case) = (band.innermost(), model.typical());
    let would_join = |AnalysedLoop { stmt, verdict }: &AnalysedLoop| {
        let counted = stmt.as_for()?;
        let is_reduced_outside = |var| innermost.verdict.reductions.iter().any(|outer| outer.var == var);
        let can_join = verdict.is_parallel()
            && verdict.scatters.is_empty()
            && verdict.assumptions.is_empty()
            && verdict.reductions.iter().all(|inner| is_reduced_outside(inner.var))
            && (band.has_known_bounds(counted) || tile::may_span_triangle(band, counted));
        (can_join && (counted.hints.threads || walks_better(counted, band, &case))).then_some(counted.label)
    };
    let wanted: Vec<Label> = band.inner.iter().filter_map(would_join).collect();
    let is_wanted = |stmt: &Stmt| stmt.label().is_some_and(|label| wanted.contains(&label));
    if !band.body().iter().any(is_wanted) {
        return None;
    }

    let private = innermost.verdict.private_arrays.iter().map(|private| private.var).collect();
    let pieces = distribute::in_order(innermost.counted, &private, &innermost.live.after, vars);
    let exposes = |piece: &For| {
        piece.body.last().is_some_and(is_wanted)
            && piece.body.iter().filter(|stmt| visit::has_loop(stmt.alone())).count() == 1
    };
    if pieces.len() < 2 || !pieces.iter().any(exposes) {
        return None;
    }
    let in_outer_loops = |piece: For| {
        band.loops.iter().rev().skip(1).fold(Stmt::counted(innermost.stmt.span, piece), |inner, outer| {
            Stmt::counted(outer.stmt.span, For { label: vars.label(), ..outer.counted.around(vec![inner]) })
        })
    };
    Some(Form::distributed(band.root().stmt.span, pieces.into_iter().map(in_outer_loops).collect()))
}

/// The nest with each loop that walks along memory moved out of one that runs in order, and a remark for each.
pub fn interchanged(band: &Band, model: &Model, vars: &mut Vars) -> Option<(Form, Vec<Remark>)> {
    let (innermost, nest, body) = (band.innermost(), &band.nest, band.body());
    if innermost.counted.hints.innermost || band.inner.len() < 2 {
        return None;
    }
    let case = model.typical();
    let lives = innermost.live.inside(innermost.stmt).after_each(body);
    let mut swapped = |stmt: &Stmt, live: Live| {
        let sunk = sink::into_inner_loops(stmt, 2, &live.after, vars).filter(|sunk| sunk.assumptions.is_empty());
        let stmt = sunk.as_ref().map_or(stmt, |sunk| &sunk.nest);
        let gains = |counted: &For| walks_better(counted, band, &case);
        let is_worth_a_look = interchange::perfect_nest(stmt).iter().skip(1).any(|inner| gains(inner.counted))
            && nest.carried_by(stmt.label()?).next().is_some();
        let swapped = is_worth_a_look
            .then(|| interchange::hoist_parallel_loop(stmt, &Nest::of(stmt, vars, &[]), &live.after, vars))??;
        (gains(swapped.as_for()?) && nest.carried_by(swapped.label()?).next().is_none()).then_some(swapped)
    };
    let all: Vec<Option<Stmt>> = body.iter().zip(lives).map(|(stmt, live)| swapped(stmt, live)).collect();
    let remark = |(stmt, swapped): (&Stmt, &Option<Stmt>)| interchange_remark(stmt.span, swapped.as_ref()?);
    let remarks: Vec<Remark> = body.iter().zip(&all).filter_map(remark).collect();
    let in_place = body.iter().zip(all).map(|(stmt, swapped)| swapped.unwrap_or_else(|| stmt.clone()));
    (!remarks.is_empty()).then(|| (Form::of(vec![band.around(in_place.collect())]), remarks))
}

fn walks_better(inner: &For, band: &Band, case: &Case) -> bool {
    let load = |along: &For| case.load(inner.label, along.label);
    !strides::is_short(inner)
        && band.loops.iter().all(|member| load(inner) * GAIN_OF_ANOTHER_ORDER < load(member.counted))
}

/// The nest with the elements that its inner loops accumulate into kept in scalars, and with their extremes freed
/// from order. `None` if there are neither.
pub fn with_sums_in_scalars(band: &Band, vars: &mut Vars) -> Option<Form> {
    let verdicts = band.loops.iter().map(|member| &member.verdict);
    let colliding =
        verdicts.flat_map(|it| it.scatters.iter().map(|scatter| scatter.var).chain(it.atomics.iter().copied()));
    let mut body = (!band.inner.is_empty()).then(|| band.body().to_vec())?;
    let is_promoted = promote_sums(&mut body, &colliding.collect(), vars);
    (extremes::free_inner_loops(&mut body, vars) || is_promoted)
        .then(|| Form { keeps_fingerprint: true, ..Form::of(vec![band.around(body)]) })
}

/// Says whether there were any.
fn promote_sums(stmts: &mut Vec<Stmt>, skipped: &VarSet, vars: &mut Vars) -> bool {
    let (mut pending, mut is_changed): (Vec<Stmt>, _) = (std::mem::take(stmts).into_iter().rev().collect(), false);
    let mut of_this_loop = 0;
    while let Some(mut stmt) = pending.pop() {
        match (of_this_loop < MOST_PROMOTIONS).then(|| with_a_sum_promoted(&stmt, skipped, vars)).flatten() {
            Some(promoted) => {
                promote::append(stmts, promoted, vars);
                // The loop may have more sums.
                let at = stmts.iter().rposition(|stmt| stmt.as_for().is_some()).unwrap_or(stmts.len());
                pending.extend(stmts.drain(at..).rev());
                (of_this_loop, is_changed) = (of_this_loop + 1, true);
            }
            None => {
                stmt.bodies_mut().into_iter().for_each(|body| is_changed |= promote_sums(body, skipped, vars));
                stmts.push(stmt);
                of_this_loop = 0;
            }
        }
    }
    is_changed
}

fn with_a_sum_promoted(stmt: &Stmt, skipped: &VarSet, vars: &mut Vars) -> Option<Vec<Stmt>> {
    let body = &stmt.as_for()?.body;
    let mut sums = &visit::writes(body) - skipped;
    sums.retain(|&var| vars[var].is_array() && accumulates_into_element(body, var, vars));
    let nest = (!sums.is_empty()).then(|| Nest::of(stmt, vars, &[]))?;
    sums.into_iter().find_map(|array| promote::promote_element(stmt, &nest, array, vars))
}

/// The loop may also read other elements of the array, as the entry of a table does.
fn accumulates_into_element(body: &[Stmt], array: VarId, vars: &mut Vars) -> bool {
    let mut stored = visit::all(body).into_iter().filter_map(|stmt| match &stmt.kind {
        StmtKind::Assign(place, _) if place.var == array => Some(place),
        _ => None,
    });
    let is_fixed = |place: &&Place| place.read(vars).reads().is_disjoint(&(&visit::writes(body) - &[array].into()));
    idioms::accumulation(body, array).is_some()
        || stored.next().filter(is_fixed).is_some_and(|place| {
            let (mut probed, element) = (body.to_vec(), vars.local("element", vars[array].ty));
            visit::replace_place(&mut probed, place, &Place::scalar(element), vars);
            !visit::writes(&probed).contains(&array) && idioms::accumulation(&probed, element).is_some()
        })
}
