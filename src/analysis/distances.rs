//! How many iterations of each loop of a nest lie between accesses to one element.

use std::collections::HashMap;

use super::accesses::{Access, Accesses};
use super::conflict::Pair;
use super::delinearisation::Difference;
use super::dependence::{Dependence, Nest};
use super::launch_tests;
use super::poly::Poly;
use super::search::Bundle;
use super::solver::Domain;
use super::values;
use crate::ir::{Expr, Label, VarSet, Vars};

/// The sink's iteration minus the source's. In a loop whose step is 1 or -1 that is the change of the index along the
/// loop's direction, wherever the loop starts. `None` is no bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Distance {
    pub least: Option<i64>,
    pub greatest: Option<i64>,
}

#[derive(Clone, Debug)]
pub struct DistanceVector {
    pub dependence: Dependence,
    /// One for each loop, outermost first.
    pub distances: Vec<Distance>,
}

#[derive(Debug, Default)]
pub struct DistanceVectors {
    pub vectors: Vec<DistanceVector>,
    /// What the launcher must test for these to be all.
    pub assumptions: Vec<Expr>,
}

/// What one pair of accesses adds to the vectors.
#[derive(Clone)]
struct Finding {
    /// `None` if the assumptions leave no dependence.
    distances: Option<Vec<Distance>>,
    assumptions: Vec<Expr>,
}

#[derive(PartialEq, Eq, Hash)]
struct Question {
    differences: Vec<Difference>,
    domains: [Domain; 2],
    carrier: usize,
}

impl Distance {
    pub const UNKNOWN: Distance = Distance { least: None, greatest: None };
    const ZERO: Distance = Distance { least: Some(0), greatest: Some(0) };
    const LATER: Distance = Distance { least: Some(1), greatest: None };

    pub fn constant(self) -> Option<i64> {
        self.least.filter(|_| self.least == self.greatest)
    }

    pub(super) fn hull(self, other: Distance) -> Distance {
        let greatest = self.greatest.zip(other.greatest).map(|(mine, theirs)| mine.max(theirs));
        Distance { least: self.least.min(other.least), greatest }
    }
}

impl Nest {
    /// The array dependences that one of `loops` carries, apart from those on the `ignored` arrays. Each of the loops
    /// lies directly in the one before.
    pub fn distance_vectors(&self, loops: &[Label], ignored: &VarSet, vars: &Vars) -> DistanceVectors {
        let (mut found, mut known, mut needed) = (DistanceVectors::default(), HashMap::new(), Vec::new());
        for (carrier, &label) in loops.iter().enumerate() {
            let is_ignored = |at: usize| ignored.contains(&self.accesses.all[at].place.var);
            for bundle in self.bundles(label).filter(|it| !is_ignored(it.first.source) && !is_ignored(it.first.sink)) {
                let is_compatible = |finding: &Finding| {
                    let mut new =
                        finding.assumptions.iter().filter(|test| !found.assumptions.contains(test)).peekable();
                    new.peek().is_none() || values::can_all_hold(new.chain(&found.assumptions), vars)
                };
                let Finding { distances, assumptions } = self
                    .finding(bundle, loops, carrier, &mut known)
                    .filter(is_compatible)
                    .unwrap_or_else(|| Finding { distances: Some(unknown(loops, carrier)), assumptions: Vec::new() });
                needed.extend(bundle.first.conflict.assumptions(&assumptions));
                for test in assumptions {
                    found.assumptions.extend((!found.assumptions.contains(&test)).then_some(test));
                }
                let vector = distances.map(|distances| DistanceVector { dependence: bundle.first.clone(), distances });
                found.vectors.extend(vector);
            }
        }
        DistanceVectors { assumptions: values::strongest(needed.into_iter(), vars), ..found }
    }

    fn finding(
        &self,
        Bundle { first, sources, sinks }: &Bundle,
        loops: &[Label],
        carrier: usize,
        known: &mut HashMap<Question, Option<Finding>>,
    ) -> Option<Finding> {
        let accesses = &self.accesses;
        let is_inside = |&at: &usize| loops.last().is_some_and(|innermost| accesses.all[at].loops.contains(innermost));
        if first.conflict.is_assumed || !sources.iter().chain(sinks.iter()).all(is_inside) {
            return None;
        }
        let depth = accesses.bodies[&loops[carrier]].depth;
        let ends = [first.source, first.sink].map(|at| &accesses.all[at]);
        let domains = ends.map(|access| accesses.relevant_domain(access, depth));
        let pair = Pair::new(accesses, ends[0], ends[1], depth);
        let question = Question { differences: pair.differences.clone(), domains, carrier };
        let answer = |Question { domains: [source, sink], .. }: &Question| {
            let (meetings, mut distances) = (pair.meetings(source, sink), unknown(loops, carrier));
            for (distance, label) in distances.iter_mut().zip(loops).skip(carrier) {
                *distance = pair.distance(accesses.bodies[label].depth, &meetings).unwrap_or(*distance);
            }
            let is_bounded = !meetings.remaining.is_empty() && distances.iter().all(|it| it.least.is_some());
            if !is_bounded && !first.conflict.unless.is_empty() {
                return Some(Finding { distances: None, assumptions: first.conflict.unless.clone() });
            }
            let assumptions = launch_tests::exprs(&accesses.symbols, &vec![meetings.layout])?;
            Some(Finding { distances: Some(distances), assumptions }).filter(|_| !meetings.remaining.is_empty())
        };
        known.entry(question).or_insert_with_key(answer).clone()
    }
}

/// All that is known of a dependence whose carrier is the loop at this position.
fn unknown(loops: &[Label], carrier: usize) -> Vec<Distance> {
    let ahead = std::iter::repeat_n(Distance::ZERO, carrier).chain([Distance::LATER]);
    ahead.chain(std::iter::repeat(Distance::UNKNOWN)).take(loops.len()).collect()
}

impl Accesses {
    /// The constant `d` for which `to` in iteration `x` of the `loops` names the element that `from` names in iteration
    /// `x + d`. It is 0 for a loop that neither moves with.
    pub fn offset_in_iterations(&self, from: &Access, to: &Access, loops: &[Label]) -> Option<Vec<i64>> {
        let counters: Vec<_> = loops.iter().map(|label| self.counters.get(label)).collect::<Option<_>>()?;
        if from.place.var != to.place.var || !self.is_affine(from) || counters.iter().any(|counter| !counter.is_dense) {
            return None;
        }
        let mut offsets: Vec<Option<i128>> = vec![None; loops.len()];
        let moved = |subscript: &Poly, offsets: &[Option<i128>]| {
            counters.iter().zip(offsets).fold(subscript.clone(), |so_far, (counter, offset)| {
                so_far.substitute(counter.symbol, &(&Poly::from(counter.symbol) + offset.unwrap_or(0) * counter.sign))
            })
        };
        // A subscript that moves with one loop settles that loop's offset for the others.
        let mut pairs: Vec<(&Poly, &Poly)> = from.subscripts.iter().zip(&to.subscripts).collect();
        pairs.sort_by_key(|(mine, _)| counters.iter().filter(|counter| mine.has(counter.symbol)).count());
        for (mine, theirs) in pairs {
            let stride = |at: usize| Some((at, &mine.linear_in(counters[at].symbol)?.quotient * counters[at].sign));
            let mut strides: Vec<(usize, Poly)> = (0..loops.len()).map(stride).collect::<Option<_>>()?;
            strides.retain(|(at, stride)| offsets[*at].is_none() && *stride != Poly::default());
            strides.sort_by_key(|(_, stride)| std::cmp::Reverse((stride.degree(), stride.offset().abs())));
            for (at, stride) in strides {
                offsets[at] = Some(nearest_multiple(&(theirs - &moved(mine, &offsets)), &stride)?);
            }
        }
        let is_exact = from.subscripts.iter().map(|it| moved(it, &offsets)).eq(to.subscripts.iter().cloned());
        offsets.iter().map(|offset| offset.unwrap_or(0).try_into().ok()).collect::<Option<_>>().filter(|_| is_exact)
    }
}

/// How many times the `stride` leaves the least of the `gap`.
fn nearest_multiple(gap: &Poly, stride: &Poly) -> Option<i128> {
    match stride.constant() {
        Some(size) => Some((gap.offset() + size.abs() / 2).div_euclid(size.abs()) * size.signum()),
        None => gap.divide(stride).quotient.constant(),
    }
}
