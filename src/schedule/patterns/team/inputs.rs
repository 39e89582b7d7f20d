//! The inputs of a row that its team had better copy into shared memory: small blocks that it reads many times over.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::elements;
use super::{Split, Teams};
use crate::analysis::accesses::{Access, Accesses, Stride, constant_difference};
use crate::analysis::ranges;
use crate::ir::{Bounds, Expr, Label, Stmt, VarId, Vars, requests, visit};
use crate::schedule::calls;
use crate::schedule::model::{Lanes, MOST_SHARED_BYTES, MOST_SHARED_BYTES_OF_A_LANE};
use crate::schedule::patterns::strides::WARP;

/// A copy costs a load, a store and a barrier.
const FEWEST_READS_OF_AN_ELEMENT: i64 = 5;
/// A row with no more points than a warp has threads reads a smaller block as fast from the cache.
const FEWEST_BYTES_FOR_A_WARP: i64 = 1 << 10;

#[derive(Clone)]
pub struct StagedInput {
    pub array: VarId,
    /// One for each of its dimensions.
    pub sides: Vec<Side>,
}

#[derive(Clone)]
pub struct Side {
    /// It has its value when the row starts.
    pub first: Expr,
    pub length: i64,
}

impl Side {
    /// Its first subscript if that is a small constant, and else zero.
    pub fn fixed_part(&self) -> i64 {
        self.first.constant().filter(|&first| i16::try_from(first).is_ok()).unwrap_or(0)
    }

    /// The rest of its first subscript.
    pub fn moving_part(&self) -> Expr {
        if self.first.constant() == Some(self.fixed_part()) { Expr::int(0) } else { self.first.clone() }
    }
}

impl Teams {
    /// Those of this `row` that fit beside its scratch.
    pub fn staged_inputs(&self, row: &[Stmt], vars: &Vars) -> Vec<StagedInput> {
        let Lanes::Fixed(lanes) = self.lanes else { return Vec::new() };
        let points = lanes * self.splits.iter().map(|split| split.parts).max().unwrap_or(1);
        let scratch = &self.shared_arrays(row, vars) & &visit::declared(row);
        match elements::bytes(&scratch, vars) {
            Some(used) if !calls::has_pointer_aliases(row, vars) && !requests::any(row) => {
                let room = (points * MOST_SHARED_BYTES_OF_A_LANE).min(MOST_SHARED_BYTES) - used;
                let fewest_bytes = if points > WARP { 0 } else { FEWEST_BYTES_FOR_A_WARP };
                self.worth_staging(row, fewest_bytes..=room, vars)
            }
            _ => Vec::new(),
        }
    }

    /// Each has that many `bytes`, and so have all together. Those come first that are read most often.
    fn worth_staging(&self, row: &[Stmt], bytes: RangeInclusive<i64>, vars: &Vars) -> Vec<StagedInput> {
        let (fewest_bytes, mut room) = bytes.into_inner();
        let (accesses, written) = (Accesses::of(row, vars, &[]), visit::writes(row));
        let loops = visit::all(row).into_iter().filter_map(Stmt::as_for);
        let trips: BTreeMap<Label, i64> = loops.filter_map(|it| Some((it.label, it.constant_trips()?))).collect();
        // What a lane reads alike at each step of the loop that it walks, it reads only once.
        let is_repeated = |access: &Access, at: usize| {
            let label = access.loops[at];
            let is_walked = |split: &Split| {
                let from = access.loops.iter().position(|&outer| outer == split.label);
                from.is_some_and(|from| (from..from + split.depth).contains(&at)) && !split.dealt.contains(&label)
            };
            accesses.stride(access, label, vars) != Stride::Zero || !self.splits.iter().any(is_walked)
        };
        let times = |access: &Access| {
            let mut loops = (0..access.loops.len()).filter(|&at| is_repeated(access, at));
            loops.try_fold(1, |times: i64, at| times.checked_mul(*trips.get(&access.loops[at])?))
        };
        let candidate = |array: VarId| {
            let is_plain =
                vars[array].host().is_some_and(|host| host.rows.is_none()) && !vars.volatile.contains(&array);
            if !is_plain || written.contains(&array) || !accesses.is_only_indexed(array) {
                return None;
            }
            let reads = accesses.to(array, None).try_fold(0, |sum: i64, access| sum.checked_add(times(access)?))?;
            let sides = sure_block(array, &accesses, vars)?;
            let elements = sides.iter().try_fold(1, |count: i64, side| count.checked_mul(side.length))?;
            let is_known =
                sides.iter().all(|side| side.first.is_harmless() && side.first.reads().is_disjoint(&written));
            let (reuse, bytes) = (reads / elements, elements.checked_mul(vars[array].ty.size())?);
            (is_known && elements > 1 && bytes >= fewest_bytes && reuse >= FEWEST_READS_OF_AN_ELEMENT)
                .then_some(Candidate { input: StagedInput { array, sides }, reuse, bytes })
        };
        let mut candidates: Vec<Candidate> = visit::reads(row).into_iter().filter_map(candidate).collect();
        candidates.sort_by_key(|candidate| -candidate.reuse);
        let fits = |candidate: &Candidate| {
            let fits = candidate.bytes <= room;
            room -= if fits { candidate.bytes } else { 0 };
            fits
        };
        candidates.into_iter().filter(fits).map(|candidate| candidate.input).collect()
    }
}

struct Candidate {
    input: StagedInput,
    reuse: i64,
    bytes: i64,
}

/// The block of constant size that holds all that a row reads of the array, if every row reads to its edges.
fn sure_block(array: VarId, accesses: &Accesses, vars: &Vars) -> Option<Vec<Side>> {
    let [block] = &ranges::blocks(accesses, accesses.to(array, None))[..] else { return None };
    let is_sure = accesses.to(array, None).all(|access| !access.is_conditional && !accesses.skips_elements(access));
    if !is_sure || !block.is_exact || block.condition(accesses).constant() != Some(1) {
        return None;
    }
    let side = |bounds: Option<Bounds>| {
        let Bounds { first, last } = bounds?;
        let length = i64::try_from(constant_difference(&last?, &first, vars)?).ok()?.checked_add(1)?;
        (length > 0).then(|| Side { first: first.simplified(), length })
    };
    block.bounds().into_iter().map(side).collect()
}
