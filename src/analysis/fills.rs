//! Must-write sets, or *fills*: the elements that writes are sure to reach.
//!
//! Unlike everywhere else in the analysis, these sets may only be too small.

use std::collections::{BTreeMap, HashMap};

use super::accesses::{Access, Accesses, Counter, Run};
use super::coordinates::{Coordinates, coordinate, element};
use super::guards::{GuardId, GuardKind};
use super::poly::{Division, Poly, Symbol};
use super::solver::{Constraint, System, above, at_least, with};
use crate::ir::Label;

/// A write under more conditions than these, or under more combinations of their cases, counts only inside them.
const MOST_CONDITIONS: usize = 12;
const MOST_CASES: usize = 8;
/// Of the conditional fills under one guard, only the latest are offered to a question.
const MOST_CONDITIONAL_FILLS: usize = 24;

/// Every element whose [`Coordinates`] satisfy the system has been written.
#[derive(Clone)]
struct Fill {
    system: System,
    /// How many of the write's conditions are in the system.
    conditions: usize,
    /// Into how many fills their cases have split the write.
    cases: usize,
    /// A loop that has ended, for any value of whose counter it holds.
    masked_in: Option<Label>,
}

/// What has been written wherever one guard holds.
struct Level {
    guard: GuardId,
    unconditional: Vec<Fill>,
    /// `None` for one that has been joined with another.
    conditional: Vec<Option<Fill>>,
    /// Each system, sorted, with its index if it is conditional.
    known: HashMap<System, Option<usize>>,
}

/// Follows the writes of one array in their order, and keeps what those so far have filled.
pub struct Fills<'a> {
    accesses: &'a Accesses,
    coordinates: &'a Coordinates,
    /// For those guards around the current point under which something has been written, outermost first.
    levels: Vec<Level>,
    /// For each loop that has been left: what its iterations before any given one fill.
    pub by_earlier_iterations: BTreeMap<Label, Vec<System>>,
}

impl<'a> Fills<'a> {
    pub fn new(accesses: &'a Accesses, coordinates: &'a Coordinates) -> Self {
        Fills { accesses, coordinates, levels: Vec::new(), by_earlier_iterations: BTreeMap::new() }
    }

    /// With what all of `writes` fill, as seen under the guard `outside`, which is around them.
    pub fn after(mut self, writes: impl Iterator<Item = &'a Access>, outside: GuardId) -> Self {
        writes.for_each(|write| self.add(write));
        self.move_to(outside);
        self
    }

    pub fn add(&mut self, write: &Access) {
        // The guards of an argument's axes belong to the write alone, and must be left together with its symbols.
        let (guards, mut guard, mut reach) = (&self.accesses.guards, write.guard, System::new());
        while !write.axes.is_empty() && guards[guard].kind == GuardKind::Axes {
            reach.extend(guards[guard].cases.iter().flatten().cloned());
            guard = guards[guard].parent;
        }
        let is_closed = |system: &System| {
            let mut meanings = system.iter().flat_map(|constraint| self.accesses.symbols.meanings_in(&constraint.poly));
            meanings.all(|meaning| meaning.depth <= write.loops.len())
        };
        let whole = |element: &System| {
            write.axes.iter().try_fold(with(element, reach.clone()), |system, &axis| union_over(&system, axis))
        };
        let systems: Vec<System> = self.coordinates.written(write).iter().filter_map(whole).filter(is_closed).collect();
        self.add_under(guard, systems);
    }

    pub fn add_run(&mut self, Run { first, dim, length, guard, .. }: &Run) {
        let (mut system, along) = (element(first), coordinate(*dim));
        system.splice(dim..=dim, [at_least(&along, &first[*dim]), above(&(&first[*dim] + length), &along)]);
        self.add_under(*guard, vec![system]);
    }

    fn add_under(&mut self, guard: GuardId, systems: Vec<System>) {
        self.move_to(guard);
        self.insert(guard, systems.into_iter().map(|system| Fill { system, conditions: 0, cases: 1, masked_in: None }));
    }

    /// Leaves the guards that are not around `guard`.
    pub fn move_to(&mut self, guard: GuardId) {
        while let Some(level) = self.levels.pop_if(|level| !self.accesses.guards.encloses(level.guard, guard)) {
            let outside = self.accesses.guards[level.guard].parent;
            let lifted = self.lifted(level);
            self.insert(outside, lifted);
        }
    }

    /// The fills that hold at the current point whatever the data are.
    pub fn unconditional(&self) -> impl Iterator<Item = &System> + Clone {
        self.levels.iter().flat_map(|level| &level.unconditional).map(|fill| &fill.system)
    }

    pub fn conditional(&self) -> impl Iterator<Item = &System> + Clone {
        let latest =
            self.levels.iter().rev().flat_map(|level| level.conditional.iter().rev().take(MOST_CONDITIONAL_FILLS));
        latest.flatten().map(|fill| &fill.system)
    }

    fn insert(&mut self, guard: GuardId, fills: impl IntoIterator<Item = Fill>) {
        for fill in fills {
            if self.levels.last().is_none_or(|level| level.guard != guard) {
                let (unconditional, conditional, known) = Default::default();
                self.levels.push(Level { guard, unconditional, conditional, known });
            }
            if let Some(level) = self.levels.last_mut() {
                let joined = level.joined(fill);
                level.insert(unmasked(self.accesses, &joined).unwrap_or(joined));
            }
        }
    }

    /// The level's fills, as they are seen outside its guard.
    fn lifted(&mut self, level: Level) -> Vec<Fill> {
        let accesses = self.accesses;
        let guard = &accesses.guards[level.guard];
        let fills = level.unconditional.into_iter().chain(level.conditional.into_iter().flatten());
        let guarded = |fill: Fill, more_conditions: usize| {
            let (conditions, cases) = (fill.conditions + more_conditions, fill.cases * guard.cases.len());
            let kept = if cases <= MOST_CASES { guard.cases.len() } else { 1 };
            let cases = fill.cases * kept;
            let each = guard.cases.iter().take(kept).filter(move |_| conditions <= MOST_CONDITIONS);
            each.map(move |case| Fill { system: with(&fill.system, case.iter().cloned()), conditions, cases, ..fill })
        };
        let label = match guard.kind {
            GuardKind::Unknown | GuardKind::Axes => return Vec::new(),
            GuardKind::Condition | GuardKind::Assumed => return fills.flat_map(|fill| guarded(fill, 1)).collect(),
            GuardKind::Bounds(label) => label,
        };
        let Some(counter) = accesses.counters.get(&label).filter(|counter| counter.is_dense) else { return Vec::new() };
        let depth = accesses.bodies[&label].depth;
        let (each_iteration, mut masked): (Vec<Fill>, Vec<Fill>) = fills
            .flat_map(|fill| guarded(fill, 0))
            .partition(|fill| varies_only_by(accesses, &fill.system, counter.symbol, depth));
        // These hold for any value of the counter, and so in a later loop that shares it and tests the same mask.
        masked.retain(|fill| fill.conditions > 0);
        masked.iter_mut().for_each(|fill| fill.masked_in = Some(label));
        let earlier =
            each_iteration.iter().filter_map(|fill| earlier_iterations(accesses, &fill.system, counter, depth));
        self.by_earlier_iterations.insert(label, earlier.collect());
        let united = |fill: Fill| Some(Fill { system: union_over(&fill.system, counter.symbol)?, ..fill });
        masked.into_iter().chain(each_iteration.into_iter().filter_map(united)).collect()
    }
}

impl Level {
    /// Two fills that differ only in a condition and its opposite become one without it.
    fn joined(&mut self, mut fill: Fill) -> Fill {
        while fill.conditions > 0 {
            let partner = |at: &usize| {
                let mut other = fill.system.clone();
                other[*at] = other[*at].violations().swap_remove(0);
                let other = sorted(other);
                Some((*at, (*self.known.get(&other)?)?, other))
            };
            let mut inequalities = (0..fill.system.len()).rev().filter(|&at| !fill.system[at].is_equality);
            let Some((condition, index, system)) = inequalities.find_map(|at| partner(&at)) else { break };
            self.known.remove(&system);
            self.conditional[index] = None;
            fill.system.remove(condition);
            fill.conditions -= 1;
        }
        fill
    }

    fn insert(&mut self, fill: Fill) {
        let index = (fill.conditions > 0).then_some(self.conditional.len());
        match (self.known.insert(sorted(fill.system.clone()), index), index) {
            (Some(None), _) => _ = self.known.insert(sorted(fill.system), None),
            (earlier, index) => {
                earlier.flatten().into_iter().for_each(|earlier| self.conditional[earlier] = None);
                if index.is_some() { self.conditional.push(Some(fill)) } else { self.unconditional.push(fill) }
            }
        }
    }
}

fn sorted(mut system: System) -> System {
    system.sort_unstable();
    system.dedup();
    system
}

/// What a mask and its opposite fill together, as `where` and `elsewhere` do.
fn unmasked(accesses: &Accesses, fill: &Fill) -> Option<Fill> {
    let label = fill.masked_in?;
    let counter = accesses.counters[&label].symbol;
    let is_unmasked = varies_only_by(accesses, &fill.system, counter, accesses.bodies[&label].depth);
    Some(Fill { system: is_unmasked.then(|| union_over(&fill.system, counter))??, masked_in: None, ..*fill })
}

fn varies_only_by(accesses: &Accesses, fill: &System, counter: Symbol, depth: usize) -> bool {
    let others = fill.iter().flat_map(|constraint| constraint.poly.occurrences()).filter(|&symbol| symbol != counter);
    others.filter_map(|symbol| accesses.symbols.meaning(symbol)).all(|meaning| meaning.depth < depth)
}

/// What the iterations of a loop before the current one have filled.
fn earlier_iterations(accesses: &Accesses, fill: &System, counter: &Counter, depth: usize) -> Option<System> {
    let now = Poly::from(counter.symbol);
    let then = accesses.symbols.primed(&now, depth);
    let before = above(&(&(&now - &then) * counter.sign), &0.into());
    let moved: System =
        fill.iter().map(|constraint| constraint.map(|poly| poly.substitute(counter.symbol, &then))).collect();
    union_over(&with(&moved, [before]), then.as_symbol()?)
}

/// A constraint `±counter + rest ≥ 0`.
struct UnitBound {
    is_lower: bool,
    /// The value of the counter that makes it zero.
    value: Poly,
}

/// The union of a fill over every value of `counter`, where that can be said exactly.
fn union_over(fill: &System, counter: Symbol) -> Option<System> {
    let (involved, mut result): (System, System) =
        fill.iter().cloned().partition(|constraint| constraint.poly.has(counter));
    let unit = |constraint: &Constraint| {
        let Division { quotient, rest } = constraint.poly.linear_in(counter)?;
        let sign = quotient.constant().filter(|factor| factor.abs() == 1)?;
        Some(UnitBound { is_lower: sign > 0, value: &rest * -sign })
    };
    if let Some(UnitBound { value, .. }) = involved.iter().filter(|constraint| constraint.is_equality).find_map(unit) {
        let substituted = involved.iter().map(|constraint| constraint.map(|poly| poly.substitute(counter, &value)));
        result.extend(substituted.filter(|constraint| constraint.poly != Poly::default()));
        return Some(result);
    }
    if involved.iter().any(|constraint| constraint.is_equality) {
        return None;
    }
    let bounds = |is_lower| {
        involved
            .iter()
            .filter_map(unit)
            .filter(|bound| bound.is_lower == is_lower)
            .map(|bound| bound.value)
            .collect::<Vec<_>>()
    };
    let (lows, highs) = (bounds(true), bounds(false));
    result.extend(lows.iter().flat_map(|low| highs.iter().map(move |high| at_least(high, low))));
    let rows: Vec<&Poly> =
        involved.iter().filter(|constraint| unit(constraint).is_none()).map(|constraint| &constraint.poly).collect();
    match (rows.as_slice(), lows.as_slice(), highs.as_slice()) {
        ([], ..) => Some(result),
        // Rows of a linearised array, each of which starts where the one before ends.
        ([a, b], [low], [high]) => [(a, b), (b, a)].into_iter().find_map(|(start, end)| {
            let stride = end.linear_in(counter)?.quotient;
            let adjoins = &(*start + *end) + 1 == stride && start.linear_in(counter)?.quotient == -&stride;
            let ends = [start.substitute(counter, low), end.substitute(counter, high), &stride + -1];
            adjoins.then(|| with(&result, ends.map(|poly| Constraint { poly, is_equality: false })))
        }),
        _ => None,
    }
}
