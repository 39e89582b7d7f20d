//! How well a loop suits the threads of a warp.

use crate::analysis::accesses::Stride;
use crate::ir::{For, Label, Vars};
use crate::schedule::band::Band;

pub const WARP: i64 = 32;
/// A shorter loop fills no useful part of a warp.
pub const FEWEST_TRIPS: i64 = 8;

pub fn is_short(counted: &For) -> bool {
    counted.constant_trips().is_some_and(|trips| trips < FEWEST_TRIPS)
}

/// Higher for a loop of the band's nest whose neighbouring iterations touch neighbouring elements.
pub fn score(counted: &For, band: &Band, vars: &Vars) -> i64 {
    let accesses = &band.nest.accesses;
    let scores = accesses.inside(counted.label).iter().map(|access| {
        let weight = (if access.is_write { 2 } else { 1 }) << (2 * access.loops.len().min(8));
        weight
            * match accesses.stride(access, counted.label, vars) {
                Stride::Unit => 2,
                Stride::Near => 1,
                Stride::Zero => 0,
                Stride::Far => -2,
            }
    });
    scores.sum()
}

/// Among the band's own loops.
pub fn best_score(band: &Band, vars: &Vars) -> i64 {
    band.loops.iter().map(|member| score(member.counted, band, vars)).fold(i64::MIN, i64::max)
}

/// The longest stride that an access inside `inner` has along a loop. `None` if there are no accesses.
pub fn longest(inner: &For, along: Label, band: &Band, vars: &Vars) -> Option<Stride> {
    let accesses = &band.nest.accesses;
    accesses.inside(inner.label).iter().map(|access| accesses.stride(access, along, vars)).max()
}
