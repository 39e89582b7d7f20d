//! Whether elements are sure to be written before they are read.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::rc::Rc;

use super::accesses::{Access, Accesses};
use super::budget::{Budget, OverBudget, Step};
use super::fills::{Fills, coordinate, element};
use super::guards::GuardId;
use super::poly::Poly;
use super::ranges::Block;
use super::solver::{self, Constraint, System, at_least, with};
use crate::ir::{Label, VarId};

/// How many fills may together cover one set of elements.
const MOST_FILLS: usize = 12;

/// The first read of `array` that may see a value from before one iteration of `scope`, or from
/// before the analysed statements.
pub fn exposed_read(accesses: &Accesses, array: VarId, scope: Option<Label>) -> Option<&Access> {
    let budget = Budget::for_accesses(accesses.indices(array, scope).len());
    let at_end = LazyCell::new(|| all_fills(accesses, array, scope));
    let declared = accesses.declared.get(&array).into_iter().flatten().enumerate();
    let within = |(dim, bounds): (usize, &Option<RangeInclusive<Poly>>)| {
        bounds.as_ref().map(|bounds| between(dim, bounds.start(), bounds.end()))
    };
    let within_array: System = declared.filter_map(within).flatten().collect();
    let mut fills = Fills::new(accesses);
    // For each element that is known to have been written: the guard under which it is.
    let mut written: HashMap<&[Poly], GuardId> = HashMap::new();
    for access in accesses.to(array, scope) {
        if written.get(&access.subscripts[..]).is_some_and(|&guard| accesses.guards.encloses(guard, access.guard)) {
            continue;
        }
        written.insert(&access.subscripts, access.guard);
        if access.is_write {
            fills.add(access);
            continue;
        }
        fills.move_to(access.guard);
        let mut domain = accesses.domain(access, |_| true);
        domain.push(Rc::new(vec![with(&element(access), within_array.iter().cloned())]));
        let loops = &access.loops[scope.map_or(0, |label| accesses.bodies[&label].depth)..];
        let earlier = loops.iter().filter_map(|label| at_end.by_earlier_iterations.get(label)).flatten();
        let candidates = fills.unconditional().chain(earlier).chain(fills.conditional());
        if !solver::expand(&domain)
            .iter()
            .all(|wanted| is_covered(accesses, array, wanted, candidates.clone(), &budget))
        {
            return Some(access);
        }
    }
    None
}

/// Whether each iteration of `scope`, or else the analysed statements, write all of `block`.
pub fn fills(accesses: &Accesses, array: VarId, scope: Option<Label>, block: &Block) -> bool {
    let Some(first) = accesses.to(array, scope).find(|access| access.is_write) else { return false };
    let mut wanted = block.when.clone();
    for (dim, side) in block.sides.iter().enumerate() {
        let Some((Some(low), Some(high))) = side.as_ref().map(|side| (&side.first.poly, &side.last.poly)) else {
            return false;
        };
        wanted.extend(between(dim, low, high));
    }
    // The bounds of `scope` and of the loops around it hold in any of its iterations.
    for label in &first.loops[..scope.map_or(0, |label| accesses.bodies[&label].depth)] {
        let Some([bounds]) = accesses.counters.get(label).map(|counter| counter.bounds.as_slice()) else {
            return false;
        };
        wanted.extend(bounds.iter().cloned());
    }
    let (fills, budget) =
        (all_fills(accesses, array, scope), Budget::for_accesses(accesses.indices(array, scope).len()));
    is_covered(accesses, array, &wanted, fills.unconditional().chain(fills.conditional()), &budget)
}

fn between(dim: usize, first: &Poly, last: &Poly) -> [Constraint; 2] {
    [at_least(&coordinate(dim), first), at_least(last, &coordinate(dim))]
}

fn all_fills(accesses: &Accesses, array: VarId, scope: Option<Label>) -> Fills<'_> {
    let outside = scope.and_then(|label| accesses.bodies.get(&label)).map_or(GuardId::ROOT, |body| body.guard);
    Fills::after(accesses, accesses.to(array, scope).filter(|access| access.is_write), outside)
}

fn is_covered<'a>(
    accesses: &Accesses,
    array: VarId,
    wanted: &System,
    fills: impl Iterator<Item = &'a System> + Clone,
    budget: &Budget,
) -> bool {
    covers(fills, wanted, MOST_FILLS, budget).unwrap_or_else(|OverBudget| {
        accesses.over_budget.borrow_mut().insert(array);
        false
    })
}

/// Takes the first fill that meets what is `wanted`, and asks the others for what lies beyond each of its faces.
fn covers<'a>(
    mut fills: impl Iterator<Item = &'a System> + Clone,
    wanted: &System,
    most_fills: usize,
    budget: &Budget,
) -> Result<bool, OverBudget> {
    let feasible = |system: &System| budget.spend(Step::Solve).map(|()| solver::feasible(system));
    if !feasible(wanted)? {
        return Ok(true);
    }
    let fill = loop {
        let Some(fill) = fills.next().filter(|_| most_fills > 0) else { return Ok(false) };
        budget.spend(Step::Screen)?;
        if !plainly_differ(fill, wanted) && feasible(&with(wanted, fill.iter().cloned()))? {
            break fill;
        }
    };
    let mut inside = wanted.clone();
    for face in fill.iter().filter(|face| !wanted.contains(face)) {
        for beyond in face.violations() {
            if !covers(fills.clone(), &with(&inside, [beyond]), most_fills - 1, budget)? {
                return Ok(false);
            }
        }
        inside.push(face.clone());
    }
    Ok(true)
}

/// Whether the two give one sum of symbols different values.
fn plainly_differ(a: &System, b: &System) -> bool {
    a.iter().filter(|mine| mine.is_equality).any(|mine| {
        b.iter().any(|theirs| {
            theirs.is_equality
                && mine.poly.offset() != theirs.poly.offset()
                && mine.poly.without_offset() == theirs.poly.without_offset()
        })
    })
}
