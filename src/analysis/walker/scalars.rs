//! What the walk notes of scalars beside their values: accesses to those that are watched, and counters of lists.

use super::Walker;
use crate::analysis::accesses::{Access, Run};
use crate::analysis::guards::GuardId;
use crate::analysis::idioms;
use crate::analysis::poly::Poly;
use crate::analysis::search::partition;
use crate::ir::{Expr, Place, Stmt, VarId, visit};
use crate::source::Span;

/// So many of a loop's stores are tried as the first to a list, and of its increments as a list's.
const MOST_TRIES: usize = 16;

/// An assignment that adds one to a scalar.
pub struct Increment {
    var: VarId,
    from: Poly,
    guard: GuardId,
}

/// A counter's values at three points of a loop.
pub struct Counts {
    pub before: Poly,
    pub at_each_start: Poly,
    pub after: Poly,
}

/// A loop appends to it: it stores to `first + count` whenever it adds one to the count.
pub struct List {
    array: VarId,
    first: Vec<Poly>,
    dim: usize,
}

impl Walker<'_> {
    pub(super) fn assign(&mut self, var: VarId, assigned: &Expr, span: Span) {
        let value = self.values.value(assigned);
        if assigned.ty.is_int() && assigned.mentions(var) {
            let from = self.values.scalar(var);
            self.increments.extend((value == &from + 1).then_some(Increment { var, from, guard: self.guard }));
        }
        self.values.assign(var, value);
        self.watch(var, true, span);
    }

    pub(super) fn watch(&mut self, var: VarId, is_write: bool, span: Span) {
        if self.watched.contains(&var) {
            self.add(self.access(Place::scalar(var), Vec::new(), is_write, span));
        }
    }

    /// The lists of a loop that has just been walked, each with its counter. Its first access and increment are given.
    pub(super) fn lists(&self, body: &[Stmt], first_access: usize, first_increment: usize) -> Vec<(VarId, List)> {
        let (symbols, mut found) = (&self.values.symbols, Vec::new());
        let counters = partition(self.increments[first_increment..].iter(), |increment| increment.var);
        for increments in counters.iter().filter(|increments| increments.len() <= MOST_TRIES).take(MOST_TRIES) {
            let stores = |guard: GuardId| {
                self.found.all[first_access..].iter().filter(move |access| access.is_write && access.guard == guard)
            };
            let list = |store: &Access, from: &Poly| {
                let is_fixed = |subscript: &Poly| symbols.depth(subscript) < self.loops.len();
                let (dim, mut first) =
                    (store.subscripts.iter().position(|it| !is_fixed(it))?, store.subscripts.clone());
                first[dim] = &first[dim] - from;
                first.iter().all(is_fixed).then_some(List { array: store.place.var, first, dim })
            };
            let goes_with = |found: &List, Increment { from, guard, .. }: &Increment| {
                let mut others = stores(*guard).filter_map(|store| list(store, from));
                others.any(|other| (other.array, &other.first, other.dim) == (found.array, &found.first, found.dim))
            };
            let Increment { var, from, guard } = increments[0];
            let changes = visit::all(body).into_iter().filter(|stmt| idioms::changes(stmt, *var)).count();
            if changes == increments.len() && !visit::declared(body).contains(var) {
                let lists = stores(*guard).filter_map(|store| list(store, from)).take(MOST_TRIES);
                found.extend(lists.filter(|it| increments.iter().all(|each| goes_with(it, each))).map(|it| (*var, it)));
            }
        }
        found
    }

    /// Notes what the loop that has just ended has appended, by the start of each iteration and by now.
    pub(super) fn add_runs(&mut self, list: List, counts: Counts, first_access: usize, guard_of_body: GuardId) {
        let List { array, mut first, dim } = list;
        first[dim] = &first[dim] + &counts.before;
        let ends =
            [(counts.at_each_start, first_access, guard_of_body), (counts.after, self.found.all.len(), self.guard)];
        for (count, before_access, guard) in ends {
            let (length, loops) = (&count - &counts.before, self.loops.clone());
            let run = Run { first: first.clone(), dim, length, before_access, guard, loops };
            self.found.runs.entry(array).or_default().push(run);
        }
    }
}
