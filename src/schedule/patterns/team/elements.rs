//! Teams for rows that work in scratch arrays of their own: spectral elements, small dense systems, blocks of columns.
//!
//! The team splits every nest that it can, since one lane would otherwise fill the scratch alone. It has a lane for
//! each point of the busiest nest, but for one loop that each lane walks. What the steps of that loop read alike then
//! stays in registers.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::splits::{Split, Splittable, SplittableNest};
use crate::analysis::accesses::{Access, Stride};
use crate::ir::{Expr, Label, VarSet, Vars, visit};
use crate::schedule::band::Band;
use crate::schedule::model::{Lanes, Length, MOST_SHARED_BYTES_OF_A_LANE};
use crate::schedule::patterns::strides::{FEWEST_TRIPS, WARP};

const MOST_LANES: i64 = 256;
/// For a loop whose length only the run knows.
const USUAL_TRIPS: i64 = 16;
/// In a nest whose lengths only the run knows. Fewer lanes wait less at its barriers.
const POINTS_OF_A_LANE: i64 = 4;
/// Rounded up, they fill a sector with their doubles.
const FEWEST_WALKING_LANES: i64 = 5;
/// A lane would take too long over more.
const MOST_WALKED_TRIPS: i64 = 64;

/// The arrays that last for one row, and that its `loops` fill together.
pub fn scratch(band: &Band, loops: &[Splittable], vars: &Vars) -> VarSet {
    let private = band.root().verdict.private_arrays.iter().map(|private| private.var);
    let of_row: VarSet = private.chain(visit::declared(band.body())).collect();
    loops.iter().flat_map(|inner| &inner.common_arrays(vars) & &of_row).collect()
}

/// Where constants give them.
pub fn bytes(arrays: &VarSet, vars: &Vars) -> Option<i64> {
    let mut each =
        arrays.iter().map(|&array| vars[array].element_count()?.constant()?.checked_mul(vars[array].ty.size()));
    each.try_fold(0, |sum: i64, bytes| sum.checked_add(bytes?))
}

/// Among nests inside each other: the one that the user asks for, that stores, and that walks along the host's
/// arrays. The outer one wins among equals, since it needs fewer barriers.
pub fn nests_to_split<'a>(band: &Band, loops: &[Splittable<'a>], vars: &Vars) -> Vec<SplittableNest<'a>> {
    let mut nests = SplittableNest::all(loops, vars);
    let is_long =
        |nest: &SplittableNest| nest.most_points(usize::MAX, band, vars).is_none_or(|most| most >= FEWEST_TRIPS);
    nests.retain(|nest| is_long(nest) || !nest.outermost().common_arrays(vars).is_empty());
    nests.sort_by_cached_key(|nest| {
        let is_asked = nest.loops.iter().any(|inner| inner.counted.hints.threads);
        let stores = !nest.outermost().common_arrays(vars).is_empty();
        Reverse((is_asked, stores, is_long(nest), !walks_across(nest, band, vars)))
    });
    let mut chosen: Vec<SplittableNest> = Vec::new();
    for nest in nests {
        if chosen.iter().all(|other| !other.overlaps(&nest)) {
            chosen.push(nest);
        }
    }
    chosen
}

/// `None` if there are no nests. `scratch_bytes` are a team's.
pub fn deal(
    band: &Band,
    nests: &[SplittableNest],
    scratch_bytes: Option<i64>,
    vars: &Vars,
) -> Option<(Lanes, Vec<Split>)> {
    let weight = |nest: &&SplittableNest| accesses_in_a_row(nest, band, vars);
    let busiest = nests.iter().max_by_key(weight)?;
    let Some(all_points) = busiest.most_points(usize::MAX, band, vars) else {
        let lengths = |nest: &SplittableNest| -> Option<Expr> {
            let all =
                nest.loops.iter().try_fold(Expr::long(1), |points, inner| Some(points * inner.length(band, vars)?))?;
            let each = Expr::long(if nest.loops.len() > 1 { POINTS_OF_A_LANE } else { 1 });
            Some((all + (each.clone() - Expr::long(1))) / each)
        };
        let known = nests.iter().filter_map(|nest| Some((weight(&nest), lengths(nest)?)));
        let points = known.max_by_key(|(weight, _)| *weight).map_or(Expr::long(MOST_LANES / 2), |(_, points)| points);
        let splits = nests.iter().map(|nest| nest.split(nest.loops.len(), band)).collect();
        return Some((Lanes::ByLength(Length::Points(points)), splits));
    };

    // The points that are left if each lane walks the slowest loop, provided that they are enough.
    let walking = |nest: &SplittableNest, fewest: i64| {
        let trips = nest.fastest_first().last()?.most_trips(band, vars)?;
        let points = nest.most_points(nest.loops.len() - 1, band, vars)?;
        (nest.loops.len() > 1 && trips <= MOST_WALKED_TRIPS && points >= fewest).then_some(points)
    };
    let for_scratch = (scratch_bytes.unwrap_or(0) / MOST_SHARED_BYTES_OF_A_LANE).min(MOST_LANES);
    let points = walking(busiest, for_scratch.max(FEWEST_WALKING_LANES)).unwrap_or(all_points).clamp(1, MOST_LANES);
    // One warp needs no barrier of the block's, and a lane's two points share half of what they read.
    let suits_one_warp = |nest: &SplittableNest| {
        let trips =
            nest.fastest_first().iter().map(|inner| inner.counted.constant_trips()).collect::<Option<Vec<i64>>>();
        let is_even = trips.is_some_and(|trips| matches!(trips[..], [_, slower, _] if slower % 2 == 0));
        is_even
            && walking(nest, points) == Some(2 * WARP)
            && scratch_bytes.is_some_and(|bytes| bytes <= WARP * MOST_SHARED_BYTES_OF_A_LANE)
    };
    let in_halves = suits_one_warp(busiest) && visit::has_loop(&busiest.innermost().counted.body);
    let lanes = match points {
        _ if in_halves => WARP,
        ..=WARP => (points as u64).next_power_of_two() as i64,
        _ => (points as u64).next_multiple_of(WARP as u64) as i64,
    };
    let split = |nest: &SplittableNest| Split {
        parts: if in_halves && suits_one_warp(nest) { 2 } else { 1 },
        ..nest.split(nest.loops.len() - usize::from(walking(nest, points - points / 4).is_some()), band)
    };
    Some((Lanes::Fixed(lanes), nests.iter().map(split).collect()))
}

/// Roughly, for comparing nests.
fn accesses_in_a_row(nest: &SplittableNest, band: &Band, vars: &Vars) -> i64 {
    let accesses = &band.nest.accesses;
    let loops = band.inner.iter().filter_map(|inner| inner.stmt.as_for());
    let trips: BTreeMap<Label, i64> =
        loops.map(|counted| (counted.label, accesses.most_trips(counted, vars).unwrap_or(USUAL_TRIPS))).collect();
    let times = |access: &Access| {
        access.loops.iter().filter_map(|label| trips.get(label).copied()).fold(1, i64::saturating_mul)
    };
    accesses.inside(nest.outermost().counted.label).iter().map(times).fold(0, i64::saturating_add)
}

/// Whether neighbouring lanes would touch only elements of the host's arrays that lie apart. Scratch suits any order.
fn walks_across(nest: &SplittableNest, band: &Band, vars: &Vars) -> bool {
    let (accesses, along) = (&band.nest.accesses, nest.fastest_first()[0].counted.label);
    let is_private = |array| band.root().verdict.private_arrays.iter().any(|private| private.var == array);
    let is_in_memory = |access: &&Access| vars[access.place.var].host().is_some() && !is_private(access.place.var);
    let strides = accesses.inside(along).iter().filter(is_in_memory).map(|it| accesses.stride(it, along, vars));
    let strides: Vec<Stride> = strides.collect();
    strides.contains(&Stride::Far) && !strides.contains(&Stride::Unit)
}
