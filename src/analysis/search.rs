//! Finds the dependences on one array in one loop, without testing each pair of its accesses.
//!
//! Accesses with equal subscripts form a group, and those of a group with equal guards a class. Groups that differ in
//! a constant subscript are never paired, and pairs with equal differences share one test.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::hash::Hash;
use std::rc::Rc;

use super::accesses::{Access, Accesses, Route};
use super::budget::{Budget, OverBudget, Step};
use super::conflict::{Conflict, Pair};
use super::delinearisation::Difference;
use super::poly::{Poly, Symbol};
use super::solver::Domain;
use crate::ir::{Label, VarId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// A write, then a read.
    Flow,
    /// A read, then a write.
    Anti,
    Output,
}

#[derive(Clone, Debug)]
pub struct Dependence {
    pub kind: Kind,
    /// Indices into [`Accesses::all`]. The source runs first.
    pub source: usize,
    pub sink: usize,
    /// The loop between whose iterations it runs. `None` is within one iteration of the outermost.
    pub carrier: Option<Label>,
    pub conflict: Conflict,
}

/// A dependence that holds alike from each of the `sources` to each of the `sinks`.
#[derive(Debug)]
pub struct Bundle {
    pub first: Dependence,
    pub sources: Rc<[usize]>,
    pub sinks: Rc<[usize]>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    /// Every dependence that the loop carries.
    Carried,
    /// Those too, until one is found that no launcher can test. From then on only those that are worse than that.
    WorstCarried,
    /// Pairs that may touch one element in the same iteration, in either order.
    SameIteration,
}

/// The dependences in `scope` in which `array` is written, in the order of their first accesses.
pub fn dependences(accesses: &Accesses, array: VarId, scope: Label, wanted: Wanted) -> Vec<Bundle> {
    let members = |array| {
        accesses.indices(array, Some(scope)).iter().copied().filter(|&at| accesses.all[at].route != Route::Address)
    };
    let own: Vec<usize> = members(array).collect();
    let has_atomics = own.iter().any(|&at| accesses.all[at].is_atomic);
    let mut search = Search {
        accesses,
        carrier: (wanted != Wanted::SameIteration).then_some(scope),
        depth: accesses.bodies[&scope].depth + usize::from(wanted == Wanted::SameIteration),
        wants_worst: wanted == Wanted::WorstCarried && !has_atomics,
        budget: Budget::for_accesses(own.len()),
        domains: RefCell::default(),
        may_be_carried: HashMap::new(),
        may_share_quotients: HashMap::new(),
        conflicts: HashMap::new(),
        worst: None,
        found: Vec::new(),
    };
    let outcome = search.among(&own);
    search.found.sort_by_key(|bundle| (bundle.first.source, bundle.first.sink));
    let writes: Rc<[usize]> = own.iter().copied().filter(|&at| accesses.all[at].is_write).collect();
    if outcome.is_err() {
        accesses.over_budget.borrow_mut().insert(array);
        search.assume(&writes, own.into());
    }
    for alias in accesses.aliases.of(array).filter(|&alias| alias != array) {
        search.assume(&writes, members(alias).collect());
    }
    search.found
}

/// Accesses that differ at most in their guards.
struct Group<'a> {
    first: &'a Access,
    members: Vec<usize>,
    is_exact: bool,
    shapes: Vec<Shape>,
    classes: OnceCell<Vec<Class>>,
}

struct Class {
    members: Rc<[usize]>,
    domain: Rc<Domain>,
    /// Equal for equal domains.
    domain_number: usize,
}

/// How a subscript changes between the two iterations of a question.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    Invariant,
    /// A multiple of the carrier's counter, plus something invariant.
    Advancing {
        step: i128,
    },
    Other,
}

/// The lesser is the better reason to give for a loop that stays in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_uncertain: bool,
    kind: Kind,
    source: usize,
    sink: usize,
}

#[derive(PartialEq, Eq, Hash)]
struct Test {
    differences: Vec<Difference>,
    domains: [usize; 2],
    is_exact: bool,
}

struct Search<'a> {
    accesses: &'a Accesses,
    carrier: Option<Label>,
    /// Symbols of this depth or more differ between the two accesses.
    depth: usize,
    wants_worst: bool,
    budget: Budget,
    domains: RefCell<HashMap<Rc<Domain>, usize>>,
    may_be_carried: HashMap<Vec<Difference>, bool>,
    may_share_quotients: HashMap<Vec<Difference>, bool>,
    conflicts: HashMap<Test, Option<Conflict>>,
    /// Among those that no launcher can test.
    worst: Option<Rank>,
    found: Vec<Bundle>,
}

impl<'a> Search<'a> {
    fn among(&mut self, members: &[usize]) -> Result<(), OverBudget> {
        let accesses = self.accesses;
        let likeness = |&at: &usize| {
            let access = &accesses.all[at];
            (&access.subscripts, access.is_write, access.is_atomic, access.loops.len(), accesses.is_exact(access))
        };
        let groups: Vec<Group> =
            partition(members.iter().copied(), likeness).into_iter().map(|members| self.group(members)).collect();
        let Some(model) = groups.first() else { return Ok(()) };
        let is_uniform = |dim: usize| groups.iter().all(|group| self.is_parallel(model, group, dim));
        let uniform: Vec<usize> = (0..model.shapes.len()).filter(|&dim| is_uniform(dim)).collect();
        // No iteration changes a subscript's offset modulo its step.
        let residues = |group: &&Group| -> Vec<i128> {
            let residue = |&dim: &usize| match (model.shapes[dim], group.first.subscripts[dim].offset()) {
                (Shape::Advancing { step }, offset) => offset.rem_euclid(step),
                (_, offset) => offset,
            };
            uniform.iter().map(residue).collect()
        };
        for bucket in partition(groups.iter(), residues) {
            let stays_in_step = |&dim: &usize| {
                model.shapes[dim] != Shape::Invariant
                    && bucket.iter().all(|group| group.first.subscripts[dim] == bucket[0].first.subscripts[dim])
            };
            if uniform.iter().any(stays_in_step) {
                continue;
            }
            let writes: Vec<&Group> = bucket.iter().copied().filter(|group| group.first.is_write).collect();
            for source in &bucket {
                for sink in if source.first.is_write { &bucket } else { &writes } {
                    self.between(source, sink)?;
                }
            }
        }
        Ok(())
    }

    fn group(&self, members: Vec<usize>) -> Group<'a> {
        let (accesses, first) = (self.accesses, &self.accesses.all[members[0]]);
        let counter = self.carrier.and_then(|label| accesses.counters.get(&label)).map(|counter| counter.symbol);
        let varies =
            |symbol: &Symbol| accesses.symbols.meaning(*symbol).is_some_and(|meaning| meaning.depth >= self.depth);
        let shape = |subscript: &Poly| {
            let mut varying = subscript.occurrences().filter(varies);
            match (varying.next(), varying.next()) {
                (None, _) => Shape::Invariant,
                (Some(only), None) if Some(only) == counter => {
                    subscript.coefficient(only).map_or(Shape::Other, |step| Shape::Advancing { step })
                }
                _ => Shape::Other,
            }
        };
        let shapes = first.subscripts.iter().map(shape).collect();
        Group { first, members, is_exact: accesses.is_exact(first), shapes, classes: OnceCell::new() }
    }

    /// Whether the two subscripts in `dim` differ only by a constant, and count from the same address.
    fn is_parallel(&self, a: &Group, b: &Group, dim: usize) -> bool {
        let (mine, theirs) = (&a.first.subscripts, &b.first.subscripts);
        let has_same_base = || a.shapes[0] == Shape::Invariant && mine[0] == theirs[0];
        a.shapes[dim] != Shape::Other
            && mine[dim].without_offset() == theirs[dim].without_offset()
            && (!self.accesses.aliases.is_pointee(a.first.place.var) || has_same_base())
    }

    fn between(&mut self, sources: &Group, sinks: &Group) -> Result<(), OverBudget> {
        self.budget.spend(Step::Screen)?;
        let kind = kind(sources.first, sinks.first);
        let is_exact = sources.is_exact && sinks.is_exact;
        let is_outranked = |worst: Option<Rank>, source: usize, sink: usize| {
            worst.is_some_and(|worst| worst < Rank { is_uncertain: !is_exact, kind, source, sink })
        };
        let separates = |dim: usize| {
            let is_same = sources.first.subscripts[dim].offset() == sinks.first.subscripts[dim].offset();
            is_same == (sources.shapes[dim] != Shape::Invariant) && self.is_parallel(sources, sinks, dim)
        };
        if is_outranked(self.worst, sources.members[0], sinks.members[0]) || (0..sources.shapes.len()).any(separates) {
            return Ok(());
        }
        self.budget.spend(Step::LookUp)?;
        let pair = Pair::new(self.accesses, sources.first, sinks.first, self.depth);
        if self.carrier.is_some() && !self.may_be_carried(&pair)? {
            return Ok(());
        }
        for from in self.classes(sources) {
            for to in self.classes(sinks) {
                let (source, sink) = (from.members[0], to.members[0]);
                if is_outranked(self.worst, source, sink) {
                    break;
                }
                let Some(conflict) = self.conflict(&pair.differences, from, to, is_exact)? else { continue };
                if self.wants_worst && conflict.unless.is_empty() {
                    let rank = Rank { is_uncertain: !conflict.is_certain, kind, source, sink };
                    self.worst = Some(self.worst.map_or(rank, |worst| worst.min(rank)));
                }
                let first = Dependence { kind, source, sink, carrier: self.carrier, conflict };
                self.found.push(Bundle { first, sources: from.members.clone(), sinks: to.members.clone() });
            }
        }
        Ok(())
    }

    fn may_be_carried(&mut self, pair: &Pair) -> Result<bool, OverBudget> {
        if !self.may_share_quotients(pair)? {
            return Ok(false);
        }
        if let Some(&known) = self.may_be_carried.get(&pair.differences) {
            return Ok(known);
        }
        self.budget.spend(Step::Solve)?;
        Ok(*self.may_be_carried.entry(pair.differences.clone()).or_insert(pair.may_be_carried()))
    }

    fn may_share_quotients(&mut self, pair: &Pair) -> Result<bool, OverBudget> {
        let divided = pair.divided();
        if let Some(&known) = self.may_share_quotients.get(&divided).or(divided.is_empty().then_some(&true)) {
            return Ok(known);
        }
        self.budget.spend(Step::Test)?;
        let answer = pair.may_share_quotients(&divided);
        self.may_share_quotients.insert(divided, answer);
        Ok(answer)
    }

    fn conflict(
        &mut self,
        differences: &[Difference],
        from: &Class,
        to: &Class,
        is_exact: bool,
    ) -> Result<Option<Conflict>, OverBudget> {
        self.budget.spend(Step::LookUp)?;
        let test =
            Test { differences: differences.to_vec(), domains: [from.domain_number, to.domain_number], is_exact };
        if let Some(known) = self.conflicts.get(&test) {
            return Ok(known.clone());
        }
        self.budget.spend(Step::Test)?;
        let pair = Pair::new(
            self.accesses,
            &self.accesses.all[from.members[0]],
            &self.accesses.all[to.members[0]],
            self.depth,
        );
        let conflict = match self.carrier {
            Some(_) => pair.carried(&from.domain, &to.domain),
            None => pair.may_conflict_in(&from.domain, &to.domain, vec![Vec::new()]).then(Conflict::default),
        };
        self.conflicts.insert(test, conflict.clone());
        Ok(conflict)
    }

    fn classes<'g>(&self, group: &'g Group) -> &'g [Class] {
        let accesses = self.accesses;
        let guards = |&at: &usize| accesses.relevant_guards(&accesses.all[at], |meaning| meaning.depth < self.depth);
        let class = |members: Vec<usize>| {
            let domain = Rc::new(accesses.with_facts(guards(&members[0]), group.first, |_| true));
            let mut domains = self.domains.borrow_mut();
            let next = domains.len();
            Class { members: members.into(), domain_number: *domains.entry(domain.clone()).or_insert(next), domain }
        };
        group.classes.get_or_init(|| partition(group.members.iter().copied(), guards).into_iter().map(class).collect())
    }

    /// Takes each of `writes` to conflict with each of `others`, both ways.
    fn assume(&mut self, writes: &Rc<[usize]>, others: Rc<[usize]>) {
        for (sources, sinks) in [(writes, &others), (&others, writes)] {
            let Some((&source, &sink)) = sources.first().zip(sinks.first()) else { return };
            let kind = kind(&self.accesses.all[source], &self.accesses.all[sink]);
            let conflict = Conflict::assumed();
            let first = Dependence { kind, source, sink, carrier: self.carrier, conflict };
            self.found.push(Bundle { first, sources: sources.clone(), sinks: sinks.clone() });
        }
    }
}

/// At least one of the two is a write.
pub fn kind(source: &Access, sink: &Access) -> Kind {
    match (source.is_write, sink.is_write) {
        (true, false) => Kind::Flow,
        (true, true) => Kind::Output,
        (false, _) => Kind::Anti,
    }
}

/// The items with equal keys, in the order of their first ones.
pub fn partition<T, Key: Eq + Hash>(items: impl Iterator<Item = T>, key: impl Fn(&T) -> Key) -> Vec<Vec<T>> {
    let (mut parts, mut numbers): (Vec<Vec<T>>, HashMap<Key, usize>) = Default::default();
    for item in items {
        let number = *numbers.entry(key(&item)).or_insert(parts.len());
        parts.resize_with(parts.len().max(number + 1), Vec::new);
        parts[number].push(item);
    }
    parts
}
