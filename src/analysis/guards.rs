//! The conditions and loop bounds under which accesses happen, as a tree.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Index;
use std::rc::Rc;

use super::poly::{Poly, Symbol};
use super::solver::{Cases, Constraint, Domain};
use super::symbols::{Meaning, Symbols};
use crate::ir::Label;

/// Of the conditions around an access, questions see only these. The access then counts as one that may not happen.
const OUTERMOST_CONDITIONS: usize = 8;
const INNERMOST_CONDITIONS: usize = 16;

/// Guards are numbered in the order that they are entered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GuardId(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GuardKind {
    Condition,
    /// What follows may be skipped, for a reason that is not modelled.
    Unknown,
    /// Of a loop's counter.
    Bounds(Label),
    /// It holds throughout the statements.
    Assumed,
    /// Limits what an argument's axes reach.
    Axes,
}

#[derive(Debug)]
pub struct Guard {
    pub kind: GuardKind,
    pub cases: Rc<Cases>,
    pub parent: GuardId,
    /// How many of it and its ancestors are not bounds.
    pub conditions: usize,
    /// Wherever the [`Guards::domain`] holds, it is reached.
    pub is_exact: bool,
    /// The nearest ancestor that is in every domain below it.
    lasting_ancestor: GuardId,
    /// The first guard after its descendants.
    end: GuardId,
}

#[derive(Debug)]
pub struct Guards {
    all: Vec<Guard>,
}

impl GuardId {
    /// It always holds.
    pub const ROOT: GuardId = GuardId(0);
    const NEVER: GuardId = GuardId(usize::MAX);
}

impl Default for Guards {
    fn default() -> Guards {
        let root = Guard {
            kind: GuardKind::Condition,
            cases: Rc::new(vec![Vec::new()]),
            parent: GuardId::ROOT,
            conditions: 0,
            is_exact: true,
            lasting_ancestor: GuardId::ROOT,
            end: GuardId::NEVER,
        };
        Guards { all: vec![root] }
    }
}

impl Index<GuardId> for Guards {
    type Output = Guard;

    fn index(&self, id: GuardId) -> &Guard {
        &self.all[id.0]
    }
}

impl Guards {
    pub fn enter(&mut self, parent: GuardId, kind: GuardKind, cases: Rc<Cases>, symbols: &Symbols) -> GuardId {
        let outer = &self[parent];
        let conditions = outer.conditions + usize::from(!matches!(kind, GuardKind::Bounds(_) | GuardKind::Assumed));
        let is_exact = outer.is_exact
            && kind != GuardKind::Unknown
            && conditions <= OUTERMOST_CONDITIONS + INNERMOST_CONDITIONS
            && polys(&cases).all(|poly| symbols.meanings_in(poly).all(|meaning| meaning.is_exact));
        let is_lasting = matches!(outer.kind, GuardKind::Bounds(_)) || outer.conditions <= OUTERMOST_CONDITIONS;
        let lasting_ancestor = if is_lasting { parent } else { outer.lasting_ancestor };
        self.all.push(Guard { kind, cases, parent, conditions, is_exact, lasting_ancestor, end: GuardId::NEVER });
        GuardId(self.all.len() - 1)
    }

    /// Ends `guard` and its ancestors below `outer`.
    pub fn leave(&mut self, mut guard: GuardId, outer: GuardId) {
        while guard != outer {
            self.all[guard.0].end = GuardId(self.all.len());
            guard = self[guard].parent;
        }
    }

    /// Whether `outer` is `inner` or one of its ancestors.
    pub fn encloses(&self, outer: GuardId, inner: GuardId) -> bool {
        (outer..self[outer].end).contains(&inner)
    }

    /// What is known to hold under a guard, outermost first.
    pub fn domain(&self, innermost: GuardId) -> Domain {
        self.around(innermost).map(|guard| guard.cases.clone()).collect()
    }

    /// The same, less what conditions ask of values that the statements never change.
    pub fn domain_without_switches(&self, innermost: GuardId, symbols: &Symbols) -> Domain {
        let cases = |guard: &Guard| {
            let is_kept = |it: &&Constraint| guard.kind != GuardKind::Condition || symbols.depth(&it.poly) > 0;
            Rc::new(guard.cases.iter().map(|case| case.iter().filter(is_kept).cloned().collect()).collect())
        };
        self.around(innermost).map(cases).collect()
    }

    fn around(&self, innermost: GuardId) -> impl Iterator<Item = &Guard> {
        let (mut around, mut id) = (Vec::new(), innermost);
        while id != GuardId::ROOT {
            let guard = &self[id];
            around.extend((guard.kind != GuardKind::Unknown).then_some(guard));
            let is_near = self[innermost].conditions - self[guard.parent].conditions < INNERMOST_CONDITIONS;
            id = if is_near { guard.parent } else { guard.lasting_ancestor };
        }
        around.into_iter().rev()
    }
}

pub fn polys(cases: &Cases) -> impl Iterator<Item = &Poly> {
    cases.iter().flatten().map(|constraint| &constraint.poly)
}

/// Drops the guards that some value of their own data satisfies, such as `x[i] > 0`. They say nothing about the
/// `subscripts`, nor about the symbols that are `shared` with the rest of a question.
pub fn drop_irrelevant(domain: &mut Domain, subscripts: &[Poly], symbols: &Symbols, shared: impl Fn(&Meaning) -> bool) {
    let facts = symbols.facts(subscripts.iter().chain(domain.iter().flat_map(|cases| polys(cases))), |_| true);
    let tied: BTreeSet<Symbol> =
        subscripts.iter().chain(facts.iter().flat_map(|cases| polys(cases))).flat_map(Poly::occurrences).collect();
    let mut relations: BTreeMap<Symbol, usize> = BTreeMap::new();
    for relation in domain.iter().flat_map(|cases| polys(cases)).filter(|poly| poly.occurrences().count() > 1) {
        relation.occurrences().for_each(|symbol| *relations.entry(symbol).or_default() += 1);
    }
    let is_free = |symbol: Symbol| {
        symbols.meaning(symbol).is_some_and(|meaning| !meaning.is_counter && !shared(meaning))
            && !tied.contains(&symbol)
            && relations.get(&symbol).is_none_or(|&count| count == 1)
    };
    let can_hold = |constraint: &Constraint| {
        constraint.poly.occurrences().any(is_free)
            || constraint.poly.constant().is_some_and(|value| value == 0 || (value > 0 && !constraint.is_equality))
    };
    domain.retain(|cases| !cases.iter().any(|case| case.iter().all(can_hold)));
}
