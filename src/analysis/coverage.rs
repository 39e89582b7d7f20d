//! Whether elements are sure to be written before they are read.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::rc::Rc;

use super::accesses::{Access, Accesses, Run};
use super::budget::{Budget, OverBudget, Step};
use super::coordinates::{Coordinates, coordinate, element};
use super::fills::Fills;
use super::guards::{self, GuardId};
use super::poly::{Poly, Symbol};
use super::ranges::Block;
use super::search::partition;
use super::solver::{self, Cases, Constraint, Domain, System, at_least, with};
use crate::ir::{Label, VarId};

/// How many fills may together cover one set of elements.
const MOST_FILLS: usize = 12;

/// The first read of `array` that may see a value from before one iteration of `scope`, or from
/// before the analysed statements.
pub fn exposed_read(accesses: &Accesses, array: VarId, scope: Option<Label>) -> Option<&Access> {
    exposed_within(accesses, array, scope, vec![System::new()])
}

/// Whether an iteration of `scope` may read from `array` what an earlier one has written, or what a later one writes.
pub fn passes_values(accesses: &Accesses, array: VarId, scope: Label) -> bool {
    exposed_within(accesses, array, Some(scope), written_by_any_iteration(accesses, array, scope)).is_some()
}

/// Sets of elements that hold all that the loop writes, with the conditions on what it does not change.
fn written_by_any_iteration(accesses: &Accesses, array: VarId, scope: Label) -> Cases {
    const MOST_WRITES: usize = 64;
    const MOST_SETS: usize = 4;
    let depth = accesses.bodies[&scope].depth;
    let is_kept = |symbol: Symbol| accesses.symbols.meaning(symbol).is_none_or(|meaning| meaning.depth < depth);
    let writes = accesses.to(array, Some(scope)).filter(|access| access.is_write);
    let alike = partition(writes, |write| (&write.subscripts, write.guard));
    if alike.len() > MOST_WRITES {
        return vec![System::new()];
    }
    let mut sets = Cases::new();
    for write in alike.iter().map(|alike| alike[0]) {
        for situation in solver::expand(&accesses.domain(write, |_| true)) {
            let set = solver::project(&with(&situation, element(&write.subscripts)), &is_kept);
            sets.extend(set.filter(|set| !sets.contains(set)));
        }
    }
    if sets.len() <= MOST_SETS {
        return sets;
    }
    let bounds_all = |face: &&Constraint| sets.iter().all(|set| solver::implies(set, face));
    vec![sets.iter().take(MOST_SETS).flatten().filter(bounds_all).cloned().collect()]
}

/// Only the elements in one of the `sets` count.
fn exposed_within(accesses: &Accesses, array: VarId, scope: Option<Label>, sets: Cases) -> Option<&Access> {
    let budget = Budget::for_accesses(accesses.indices(array, scope).len());
    let (coordinates, sets) = (Coordinates::of(accesses, array, scope), Rc::new(sets));
    let at_end = LazyCell::new(|| all_fills(accesses, &coordinates, array, scope));
    // A loop with a longer step fills as far as a quotient says.
    let fillers = accesses.to(array, scope).filter(|access| access.is_write).filter_map(|write| write.loops.last());
    let strided = fillers.filter_map(|label| accesses.counters.get(label)).filter(|counter| counter.scale != 1);
    let last_trips =
        accesses.symbols.facts(strided.flat_map(|counter| guards::polys(&counter.bounds)), |it| it.depth == 0);
    let mut runs: Vec<&Run> = accesses.runs.get(&array).into_iter().flatten().collect();
    runs.retain(|run| scope.is_none_or(|label| run.loops.contains(&label)));
    runs.sort_by_key(|run| std::cmp::Reverse(run.before_access));
    let declared = accesses.declared.get(&array).into_iter().flatten().enumerate();
    let within = |(dim, bounds): (usize, &Option<RangeInclusive<Poly>>)| {
        bounds.as_ref().map(|bounds| between(dim, bounds.start(), bounds.end()))
    };
    let within_array: System = declared.filter_map(within).flatten().collect();
    let mut fills = Fills::new(accesses, &coordinates);
    // For each element that is known to have been written: the guard under which it is.
    let mut written: HashMap<&[Poly], GuardId> = HashMap::new();
    for (&at, access) in accesses.indices(array, scope).iter().zip(accesses.to(array, scope)) {
        while let Some(run) = runs.pop_if(|run| run.before_access <= at) {
            fills.add_run(run);
        }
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
        domain.push(Rc::new(vec![within_array.clone()]));
        domain.extend(coordinates.wanted(&access.subscripts));
        domain.extend([sets.clone()].into_iter().chain(last_trips.iter().cloned()));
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
    let coordinates = Coordinates::of(accesses, array, scope).for_blocks();
    let any_element: Vec<Poly> = (0..block.sides.len()).map(coordinate).collect();
    let domain: Domain = [Rc::new(vec![wanted])].into_iter().chain(coordinates.wanted(&any_element)).collect();
    let budget = Budget::for_accesses(accesses.indices(array, scope).len());
    let fills = all_fills(accesses, &coordinates, array, scope);
    let candidates = fills.unconditional().chain(fills.conditional());
    solver::expand(&domain).iter().all(|wanted| is_covered(accesses, array, wanted, candidates.clone(), &budget))
}

fn between(dim: usize, first: &Poly, last: &Poly) -> [Constraint; 2] {
    [at_least(&coordinate(dim), first), at_least(last, &coordinate(dim))]
}

fn all_fills<'a>(
    accesses: &'a Accesses,
    coordinates: &'a Coordinates,
    array: VarId,
    scope: Option<Label>,
) -> Fills<'a> {
    let outside = scope.and_then(|label| accesses.bodies.get(&label)).map_or(GuardId::ROOT, |body| body.guard);
    Fills::new(accesses, coordinates).after(accesses.to(array, scope).filter(|access| access.is_write), outside)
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
