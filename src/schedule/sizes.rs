//! Tells for which lengths of its loops a nest's usual kernel would leave most of the card idle.

use super::chain::Chain;
use super::kernel::{Sharing, Trips};
use super::team::Teamwork;
use super::{Axis, Kernel, Pattern};
use crate::analysis::dependence::Nest;
use crate::ir::{BinaryOp, Expr, For, Stmt, Vars, visit};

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

pub const FEW_ROWS: &str = "rows are few and long";

/// When another kernel should run, as a test for the launcher and in words.
pub struct SizeCase<'a> {
    pub test: Expr,
    pub reason: String,
    pub sharing: Sharing<'a>,
}

/// In the order of their tests. `numbered` are the chain's loops, and `possible` is all that another kernel could do.
pub fn size_cases<'a>(usual: &Kernel, numbered: &[(For, Trips)], possible: Sharing<'a>) -> Vec<SizeCase<'a>> {
    let length = possible.work.and_then(|work| work.repeated_length.clone()).filter(|_| usual.team.is_some());
    let too_short = length.map(|length| SizeCase {
        test: is_below(length, FEWEST_TRIPS_FOR_A_TEAM),
        reason: "a loop is too short for teams".to_owned(),
        sharing: Sharing { work: None, ..possible },
    });
    too_short.into_iter().chain(too_narrow_or_few(usual, numbered, possible)).collect()
}

/// For `work` that would share inner loops of this `length`.
pub fn too_few_for_threads<'a>(numbered: &[(For, Trips)], work: &'a Teamwork, length: &Expr) -> Option<SizeCase<'a>> {
    let test = is_below(rows(numbered), TOO_MANY_ROWS_FOR_TEAMS).and(!is_below(length.clone(), FEWEST_STEPS_TO_SLICE));
    let (reason, sharing) = (FEW_ROWS.to_owned(), Sharing { work: Some(work), cut: None });
    (test.constant() != Some(0)).then_some(SizeCase { test, reason, sharing })
}

/// When the launcher had better run a chain of one loop itself, and give each row the whole card.
pub fn suits_row_by_row(usual: &Kernel, chain: &Chain, nest: &Nest, vars: &mut Vars) -> Option<Expr> {
    let [root] = chain.links.as_slice() else { return None };
    let inner: Vec<&For> = visit::all(&root.counted.body)
        .into_iter()
        .filter_map(Stmt::as_for)
        .filter(|counted| !counted.hints.is_recovery)
        .collect();
    let is_plain =
        |counted: &&For| chain.is_even(counted) && counted.hints.span.is_none() && !visit::has_loop(&counted.body);
    let has_own_arrays = !root.verdict.private_arrays.is_empty() || !usual.workspaces.is_empty();
    let is_simple = !has_own_arrays
        && root.verdict.copied_in.is_empty()
        && !root.counted.hints.is_reproducible
        && root.counted.hints.span.is_none()
        && inner.len() <= MOST_LOOPS_IN_A_HOSTED_ROW
        && inner.iter().all(is_plain);
    let per_row = if usual.team.is_some() { STEPS_OF_A_TEAM_IN_A_LAUNCH } else { STEPS_OF_A_THREAD_IN_A_LAUNCH };
    let fewest = per_row.max(FEWEST_STEPS_FOR_A_LAUNCH);
    let may_be_long = |counted: &&&For| nest.accesses.most_trips(counted, vars).is_none_or(|trips| trips >= fewest);
    let length = inner.first().filter(may_be_long).filter(|_| is_simple)?.known_trips();
    let rows = rows(chain.numbered(vars));
    let may_be_few = rows.constant().is_none_or(|rows| rows <= MOST_HOSTED_ROWS);
    let needed = Expr::folded(BinaryOp::Max, rows * Expr::long(per_row), Expr::long(fewest));
    Some(Expr::binary(BinaryOp::Ge, length, needed)).filter(|test| may_be_few && test.constant() != Some(0))
}

fn too_narrow_or_few<'a>(
    usual: &Kernel,
    numbered: &[(For, Trips)],
    Sharing { work, cut }: Sharing<'a>,
) -> Option<SizeCase<'a>> {
    let (enough, fewest_steps, shortest_side) = match &usual.pattern {
        Pattern::Tiled(tiling) if tiling.sweep.is_none() => (0, 0, Some(SHORTEST_SIDE_OF_A_TRANSPOSE)),
        Pattern::Tiled(_) if numbered.len() > 1 => {
            (ENOUGH_IN_TILES, FEWEST_STEPS_TO_SLICE, Some(SHORTEST_SIDE_OF_A_PRODUCT))
        }
        _ if usual.team.is_some() => (ENOUGH_TEAMS, FEWEST_STEPS_TO_SLICE_FOR_TEAMS, None),
        _ => (ENOUGH_THREADS, FEWEST_STEPS_TO_SLICE, None),
    };
    let sides = usual.loops.iter().filter(|mapped| mapped.shape.block_axis < Some(Axis::Z));
    let are_short = sides.filter_map(|side| Some(is_below(side.trips.clone(), shortest_side?)));
    let is_narrow = are_short.fold(Expr::bool(false), Expr::or);
    let needs_slices = cut.map_or(Expr::bool(false), |cut| {
        is_below(rows(numbered), enough).and(!is_below(cut.steps.clone(), fewest_steps))
    });

    let reasons = [(&is_narrow, "a loop is too short for tiles"), (&needs_slices, FEW_ROWS)];
    let possible: Vec<&str> =
        reasons.into_iter().filter(|(test, _)| test.constant() != Some(0)).map(|(_, reason)| reason).collect();
    (!possible.is_empty()).then(|| SizeCase {
        sharing: Sharing { work, cut: cut.filter(|_| needs_slices.constant() != Some(0)) },
        test: is_narrow.or(needs_slices),
        reason: possible.join(" or "),
    })
}

fn rows(numbered: &[(For, Trips)]) -> Expr {
    numbered.iter().fold(Expr::long(1), |rows, (_, trips)| rows * trips.count.clone())
}

fn is_below(count: Expr, limit: i64) -> Expr {
    let test = Expr::binary(BinaryOp::Lt, count, Expr::long(limit));
    test.constant().map_or(test, |holds| Expr::bool(holds == 1))
}
