//! Builds the kernel of a map or of teams, with its reductions and slices.

use super::collapsed::Collapsed;
use super::kernel::{self, Launch, Outputs};
use super::partial::Accumulators;
use super::{atomics, private, slices, team, variants};
use crate::ir::{Expr, For, Stmt, VarId, VarSet, Vars, visit};
use crate::passes::slide;
use crate::schedule::band::Band;
use crate::schedule::calls;
use crate::schedule::model::{Axis, Kernel, Locality, MappedLoop, Partial, Pattern, Shape, Staging, Variants};
use crate::schedule::patterns::reduce::Reductions;
use crate::schedule::patterns::{Candidate, Decomposition, staging};

/// Grids of a reduction, in multiples of what the card runs at once. Uneven work needs many small blocks.
const WAVES_OF_A_NEST: i64 = 8;
const WAVES_WITH_INNER_LOOPS: i64 = 32;
/// One loop gets a wave for so many threads of a block. With small blocks, more waves leave too many results to merge.
const THREADS_FOR_A_WAVE: i64 = 128;

/// Blocks may keep their own copies of an array that they accumulate into, if `may_bin` says so. A thread's loops
/// may be joined if `may_join`, which needs arrays that do not overlap.
pub fn build(
    band: &Band,
    reductions: &Reductions,
    candidate: &Candidate,
    may_bin: impl Fn(VarId) -> bool,
    may_join: bool,
    vars: &mut Vars,
) -> Launch {
    let (span, teams, mut body) = (band.root().stmt.span, candidate.teams(), band.body().to_vec());
    let slicing =
        candidate.slices.as_ref().map(|it| slices::rewrite(it, &mut body, &position(band, vars), teams, vars));
    teams.into_iter().for_each(|teams| team::prepare(teams, &mut body, vars));
    band.loops.iter().for_each(|member| atomics::apply(&mut body, &member.verdict, vars));
    let Results { partial, finish, outputs } = results(band, reductions, &mut body, vars);
    let waves = match band.loops.len() {
        _ if calls::has_loop_or_call(&body) => WAVES_WITH_INNER_LOOPS,
        1 => {
            (candidate.shapes().iter().flatten().map(|shape| shape.width).product::<i64>() / THREADS_FOR_A_WAVE).max(2)
        }
        _ => WAVES_OF_A_NEST,
    };

    let (exact_arrays, mut totals): (VarSet, VarSet) = reductions.exact.iter().partition(|&&var| vars[var].is_array());
    totals.extend(partial.fields.iter().map(|field| field.var));
    let live = band.innermost().live.inside(band.innermost().stmt);
    if may_join && candidate.staging().is_some_and(|staging| staging.arrays().is_empty()) {
        let mut live = live.clone();
        live.after.extend(totals.iter().chain(outputs.by_cell.keys()));
        let enclosing: Vec<For> = band.loops.iter().map(|member| member.trips.header.clone()).collect();
        slide::windows(&mut body, &live, &enclosing, vars);
    }
    let (team, split) = teams.map(|teams| team::rewrite(teams, &mut body, totals, &live, vars)).unzip();
    let shares_inner_loops = team.is_some() || slicing.is_some();
    let mut bins = if slicing.is_some() { Vec::new() } else { variants::bins(&body, vars) };
    bins.retain(|&(array, _)| may_bin(array) && !exact_arrays.contains(&array));

    let can_cover = partial.fields.is_empty() && bins.is_empty();
    let collapsed = Collapsed::of(band, candidate.collapsed(), vars);
    let own = band.loops.iter().zip(candidate.shapes()).enumerate().filter_map(|(depth, (member, shape))| {
        let shape = shape.clone().map(|shape| Shape { covers: shape.covers && can_cover, ..shape })?;
        match collapsed.as_ref().filter(|_| candidate.collapsed().contains(&depth)) {
            Some(collapsed) => (collapsed.depth == depth).then(|| collapsed.mapped(shape)),
            None => Some(member.trips.mapped(shape)),
        }
    });
    let loops: Vec<MappedLoop> = own.chain(split.into_iter().flatten()).collect();
    let along_memory = loops.iter().find(|it| it.shape.thread_axis == Some(Axis::X) && it.shape.is_unit_stride);
    let locality = along_memory.filter(|_| loops.len() > 1).map(|mapped| Locality::UnitStride(mapped.index));
    let locality = candidate.staging().and_then(Staging::locality).or(locality);

    let pattern = if partial.fields.is_empty() { Pattern::Map } else { Pattern::Reduce { partial, finish, waves } };
    let body = in_loops(band, candidate, collapsed.as_ref(), body, vars);
    let mut kernel = Kernel {
        loops,
        outputs: outputs.by_cell,
        exact_arrays,
        team,
        slicing,
        shared_steps: shares_inner_loops.then(|| band.steps(band.body())),
        variants: if bins.is_empty() { Variants::One } else { Variants::Bins(bins) },
        ..Kernel::new(span, pattern, kernel::independence(band, locality), body, vars)
    };
    if let Decomposition::Map(mapping) = &candidate.decomposition {
        kernel.fingerprint.clone_from(&mapping.fingerprint);
        kernel.staging.clone_from(&mapping.staging);
        staging::prepare(&kernel.staging, &mut kernel.body, vars);
    }
    kernel.inputs.extend(band.loops.iter().flat_map(|member| member.trips.count.reads()));
    kernel.place_arrays(&band.varying_arrays, vars);
    Launch { before: Vec::new(), guard: band.has_iterations(), kernel, after: final_indices(band, vars) }
}

/// The current iteration's place in the serial order.
fn position(band: &Band, vars: &Vars) -> Expr {
    let trips = band.loops.iter().map(|member| &member.trips);
    trips.fold(Expr::long(0), |position, trips| position * trips.count.clone() + vars.read(trips.trip))
}

pub(super) struct Results {
    pub partial: Partial,
    pub finish: Vec<Stmt>,
    pub outputs: Outputs,
}

/// Gives `body` its private arrays and partial results, and has the last iteration store what it must leave.
pub(super) fn results(band: &Band, reductions: &Reductions, body: &mut Vec<Stmt>, vars: &mut Vars) -> Results {
    let (span, used, mut outputs) = (band.root().stmt.span, visit::mentions(body), Outputs::default());
    let private = band.root().verdict.private_arrays.iter().filter(|private| used.contains(&private.var));
    let mut at_last: Vec<Stmt> = private.flat_map(|array| private::privatise(span, body, array, vars)).collect();

    let mut accumulators = Accumulators::new(span, position(band, vars), vars);
    for total in &reductions.totals {
        match reductions.exact.contains(&total.var) {
            true => accumulators.sum_exactly(total.var, body),
            false => accumulators.reduce(total, body),
        }
    }
    reductions.assigned_sometimes.iter().for_each(|&var| accumulators.keep_last(var, body));
    let (partial, finish) = accumulators.finish(&mut outputs);

    at_last.extend(reductions.assigned_always.iter().map(|&var| outputs.store(span, var, vars)));
    let is_last = band.loops.iter().fold(Expr::bool(true), |all, member| all.and(member.trips.is_last(vars)));
    body.extend((!at_last.is_empty()).then(|| Stmt::when(span, is_last, at_last)));
    Results { partial, finish, outputs }
}

/// `body` inside the loops over the band's trips.
fn in_loops(
    band: &Band,
    candidate: &Candidate,
    collapsed: Option<&Collapsed>,
    body: Vec<Stmt>,
    vars: &Vars,
) -> Vec<Stmt> {
    let (mut inside_out, shapes): (Vec<usize>, _) = ((0..band.loops.len()).rev().collect(), candidate.shapes());
    // A thread's repeated iterations load all at once only if no other loop stands inside them.
    if (band.is_perfect() || collapsed.is_some()) && !band.needs_order() {
        inside_out.sort_by_key(|&depth| shapes[depth].as_ref().is_none_or(|shape| shape.per_thread == 1));
    }
    let Some(collapsed) = collapsed else {
        return inside_out.into_iter().fold(body, |body, depth| {
            let before = depth.checked_sub(1).map_or(&[][..], |outer| band.between(outer));
            before.iter().cloned().chain([band.loops[depth].trips.wrap(body, vars)]).collect()
        });
    };
    // Every iteration repeats what stands between the loops.
    let body = (0..band.loops.len()).flat_map(|depth| band.between(depth)).cloned().chain(body).collect();
    inside_out.into_iter().fold(body, |body, depth| match depth {
        _ if depth == collapsed.depth => vec![collapsed.wrap(body, vars)],
        _ if candidate.collapsed().contains(&depth) => body,
        _ => vec![band.loops[depth].trips.wrap(body, vars)],
    })
}

/// What the launcher does to leave the band's indices as its loops would.
pub fn final_indices(band: &Band, vars: &Vars) -> Vec<Stmt> {
    let root = band.root();
    band.loops.iter().enumerate().rfold(Vec::new(), |inner: Vec<Stmt>, (depth, member)| {
        let (index, trips) = (member.counted.index, &member.trips);
        let is_live = match depth {
            0 => root.live.after.contains(&index),
            _ => root.verdict.last_values.iter().any(|last| last.var == index),
        };
        let inner = (!inner.is_empty()).then(|| Stmt::when(root.stmt.span, trips.any(), inner));
        inner.into_iter().chain(is_live.then(|| trips.set_final_index(root.stmt.span, vars))).collect()
    })
}
