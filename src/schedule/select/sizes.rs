//! Tells for which lengths of its loops a band's usual kernel would leave most of the card idle, and what to run then.

use super::parallel::Offers;
use crate::ir::{BinaryOp, Expr, For, Vars, visit};
use crate::schedule::band::Band;
use crate::schedule::local_arrays;
use crate::schedule::model::{Axis, SizeCondition};
use crate::schedule::patterns::team::Standby;
use crate::schedule::patterns::{Candidate, Decomposition};
use crate::schedule::tree::ForSizes;

/// Threads, teams and iterations of tiles that keep a large card busy.
const ENOUGH_THREADS: i64 = 1 << 17;
const ENOUGH_TEAMS: i64 = 1 << 10;
const ENOUGH_IN_TILES: i64 = 1 << 16;
/// A shorter loop ends about as soon as its slices could be merged.
const FEWEST_STEPS_TO_SLICE: i64 = 1 << 9;
const FEWEST_STEPS_TO_SLICE_FOR_TEAMS: i64 = 1 << 14;
/// The threads of a tile with a shorter side mostly work past the nest's edge.
const SHORTEST_SIDE_OF_A_PRODUCT: i64 = 32;
const SHORTEST_SIDE_OF_A_TRANSPOSE: i64 = 12;
/// A shorter loop costs less than merging its result.
const FEWEST_TRIPS_FOR_A_TEAM: i64 = 12;
/// Teams that walk across memory gain nothing once threads would fill a quarter of the card.
const TOO_MANY_ROWS_FOR_TEAMS: i64 = 1 << 16;

/// The steps that a thread, and a team, take in the time that it costs to launch a row's kernels.
const STEPS_OF_A_THREAD_IN_A_LAUNCH: i64 = 1 << 8;
const STEPS_OF_A_TEAM_IN_A_LAUNCH: i64 = 1 << 13;
const FEWEST_STEPS_FOR_A_LAUNCH: i64 = 1 << 12;
const MOST_HOSTED_ROWS: i64 = 1 << 9;
/// Each has a kernel of its own, which a reader must get past.
const MOST_LOOPS_IN_A_HOSTED_ROW: usize = 3;
/// Fewer rows than a warp has threads, if each needs memory of its own and no team can share its loops.
const FEWEST_ROWS_THAT_ALLOCATE: i64 = 32;

/// In the order of their tests.
pub fn other_candidates(band: &Band, usual: &Candidate, offers: &Offers) -> Vec<ForSizes> {
    let too_short = usual.teams().and_then(|teams| teams.repeated_length.clone()).map(|length| ForSizes {
        test: is_below(length, FEWEST_TRIPS_FOR_A_TEAM),
        conditions: vec![SizeCondition::TooShortForTeams],
        candidate: Candidate { decomposition: Decomposition::Map(offers.map.clone()), slices: offers.slices.clone() },
    });
    let found: Vec<ForSizes> = too_short.into_iter().chain(too_narrow_or_few(band, usual, offers)).collect();
    match &offers.standby {
        Some(standby) if found.is_empty() => too_few_for_threads(band, standby).into_iter().collect(),
        _ => found,
    }
}

fn too_few_for_threads(band: &Band, Standby { teams, length }: &Standby) -> Option<ForSizes> {
    let test =
        is_below(band.iterations(), TOO_MANY_ROWS_FOR_TEAMS).and(!is_below(length.clone(), FEWEST_STEPS_TO_SLICE));
    let (conditions, candidate) = (vec![SizeCondition::FewLongRows], Decomposition::Teams(teams.clone()).into());
    (test.constant() != Some(0)).then_some(ForSizes { test, conditions, candidate })
}

fn too_narrow_or_few(band: &Band, usual: &Candidate, offers: &Offers) -> Option<ForSizes> {
    let (enough, fewest_steps, shortest_side) = match &usual.decomposition {
        Decomposition::Tiles(tiles) if tiles.swept.is_none() => (0, 0, Some(SHORTEST_SIDE_OF_A_TRANSPOSE)),
        Decomposition::Tiles(_) if band.loops.len() > 1 => {
            (ENOUGH_IN_TILES, FEWEST_STEPS_TO_SLICE, Some(SHORTEST_SIDE_OF_A_PRODUCT))
        }
        Decomposition::Teams(_) => (ENOUGH_TEAMS, FEWEST_STEPS_TO_SLICE_FOR_TEAMS, None),
        _ => (ENOUGH_THREADS, FEWEST_STEPS_TO_SLICE, None),
    };
    let sides = band.loops.iter().zip(usual.shapes().iter().flatten()).filter(|(_, it)| it.block_axis < Some(Axis::Z));
    let are_short = sides.filter_map(|(side, _)| Some(is_below(side.trips.count.clone(), shortest_side?)));
    let is_narrow = are_short.fold(Expr::bool(false), Expr::or);
    let needs_slices = offers.slices.as_ref().map_or(Expr::bool(false), |slices| {
        is_below(band.iterations(), enough).and(!is_below(slices.steps.clone(), fewest_steps))
    });

    let may_hold = |test: &Expr| test.constant() != Some(0);
    let conditions = [(&is_narrow, SizeCondition::TooShortForTiles), (&needs_slices, SizeCondition::FewLongRows)];
    let conditions: Vec<SizeCondition> =
        conditions.into_iter().filter_map(|(test, it)| may_hold(test).then_some(it)).collect();
    (!conditions.is_empty()).then(|| {
        let slices = offers.slices.clone().filter(|_| may_hold(&needs_slices));
        let candidate = Candidate { decomposition: offers.best_untiled(), slices };
        ForSizes { test: is_narrow.or(needs_slices), conditions, candidate }
    })
}

/// When the launcher had better run a band of one loop itself, and give each row the whole card.
pub fn when_row_by_row(band: &Band, usual: &Candidate, vars: &Vars) -> Option<Expr> {
    let [root] = band.loops.as_slice() else { return None };
    let is_free = root.verdict.private_arrays.is_empty()
        && root.verdict.copied_in.is_empty()
        && !root.counted.hints.is_reproducible
        && root.counted.hints.span.is_none();
    let test = match band.varying_arrays.is_empty() {
        true => when_rows_are_long(band, usual, vars)?,
        false if usual.teams().is_some() => return None,
        false => when_few_rows_allocate(band),
    };
    (is_free && test.constant() != Some(0)).then_some(test)
}

/// For a band whose local arrays change their size. Rows of a length that data decide may be long.
fn when_few_rows_allocate(band: &Band) -> Expr {
    let is_open = !band.varying_arrays.unbounded.is_empty() && band.iterations().constant().is_none();
    let are_long = Expr::binary(BinaryOp::Ge, band.steps(band.body()), Expr::long(FEWEST_STEPS_FOR_A_LAUNCH));
    is_below(band.iterations(), FEWEST_ROWS_THAT_ALLOCATE).and(Expr::bool(is_open).or(are_long))
}

fn when_rows_are_long(band: &Band, usual: &Candidate, vars: &Vars) -> Option<Expr> {
    let loops = band.inner.iter().filter_map(|inner| inner.stmt.as_for());
    let inner: Vec<&For> = loops.filter(|counted| !counted.hints.is_recovery).collect();
    let is_plain = |counted: &&For| {
        band.has_known_bounds(counted) && counted.hints.span.is_none() && !visit::has_loop(&counted.body)
    };
    if !(1..=MOST_LOOPS_IN_A_HOSTED_ROW).contains(&inner.len()) || !inner.iter().all(is_plain) {
        return None;
    }
    let shared = usual.teams().map(|teams| teams.shared_arrays(band.body(), vars)).unwrap_or_default();
    let has_workspaces = !local_arrays::too_large_for_stack(band.body(), vars).is_empty()
        || !shared.is_disjoint(&visit::declared(band.body()));
    let per_row = if usual.teams().is_some() { STEPS_OF_A_TEAM_IN_A_LAUNCH } else { STEPS_OF_A_THREAD_IN_A_LAUNCH };
    let (rows, fewest) = (band.iterations(), per_row.max(FEWEST_STEPS_FOR_A_LAUNCH));
    let may_be_long = band.nest.accesses.most_trips(inner[0], vars).is_none_or(|trips| trips >= fewest);
    let may_be_few = rows.constant().is_none_or(|rows| rows <= MOST_HOSTED_ROWS);
    let needed = Expr::folded(BinaryOp::Max, rows * Expr::long(per_row), Expr::long(fewest));
    (may_be_long && may_be_few && !has_workspaces).then(|| Expr::binary(BinaryOp::Ge, inner[0].known_trips(), needed))
}

fn is_below(count: Expr, limit: i64) -> Expr {
    let test = Expr::binary(BinaryOp::Lt, count, Expr::long(limit));
    test.constant().map_or(test, |holds| Expr::bool(holds == 1))
}
