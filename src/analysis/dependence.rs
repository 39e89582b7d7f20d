//! The dependence graph of a loop nest: statements, joined where they may touch the same element.
//!
//! Each part of it is found when it is first asked for.

use std::cell::OnceCell;
use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use super::accesses::{Access, Accesses};
pub use super::conflict::Conflict;
use super::conflict::Pair;
use super::poly::Poly;
use super::search::{self, Bundle, Wanted};
pub use super::search::{Dependence, Kind};
use super::solver::{above, equal};
use super::values::{self, Assumption};
use crate::ir::{Expr, For, Label, Stmt, VarId, VarSet, Vars, visit};

/// A bundle with more edges between statements than these keeps all its statements in their order, or together.
const MOST_EDGES_OF_A_BUNDLE: usize = 256;

#[derive(Debug)]
pub struct Nest {
    pub accesses: Accesses,
    root: Option<Label>,
    /// By [`Access::statement`]: which statement of the outermost loop's body holds it.
    parts: Vec<usize>,
    /// For each loop, and each array that it writes.
    carried: BTreeMap<Label, BTreeMap<VarId, Carried>>,
}

#[derive(Debug, Default)]
struct Carried {
    all: OnceCell<Vec<Bundle>>,
    worst: OnceCell<Vec<Bundle>>,
}

impl Nest {
    pub fn of(root: &Stmt, vars: &Vars, enclosing: &[For]) -> Nest {
        Nest::around(root, Accesses::of(root.alone(), vars, enclosing))
    }

    /// The `accesses` are the root's.
    pub fn around(root: &Stmt, accesses: Accesses) -> Nest {
        let mut parts = vec![0];
        for (part, top) in root.bodies().into_iter().flatten().enumerate() {
            visit::walk(top.alone(), &mut |_| parts.push(part));
        }
        let mut carried: BTreeMap<Label, BTreeMap<VarId, Carried>> = BTreeMap::new();
        for write in accesses.all.iter().filter(|access| access.is_write) {
            write
                .loops
                .iter()
                .for_each(|&label| _ = carried.entry(label).or_default().entry(write.place.var).or_default());
        }
        Nest { accesses, root: root.label(), parts, carried }
    }

    /// One dependence for each set of alike ones that the loop carries.
    pub fn carried_by(&self, label: Label) -> impl Iterator<Item = &Dependence> {
        self.bundles(label).map(|bundle| &bundle.first)
    }

    /// Those on one array.
    pub(super) fn carried_on(&self, label: Label, array: VarId) -> impl Iterator<Item = &Dependence> {
        self.searched(label, array, Wanted::Carried).iter().map(|bundle| &bundle.first)
    }

    /// The same, but if any cannot be tested at the launch, only the worst of them is sure to be there.
    pub(super) fn worst_carried(&self, label: Label, array: VarId) -> impl Iterator<Item = &Dependence> {
        self.searched(label, array, Wanted::WorstCarried).iter().map(|bundle| &bundle.first)
    }

    fn searched(&self, label: Label, array: VarId, wanted: Wanted) -> &[Bundle] {
        let Some(carried) = self.carried.get(&label).and_then(|arrays| arrays.get(&array)) else { return &[] };
        let known = if wanted == Wanted::WorstCarried { &carried.worst } else { &carried.all };
        known.get_or_init(|| search::dependences(&self.accesses, array, label, wanted))
    }

    pub(super) fn bundles(&self, label: Label) -> impl Iterator<Item = &Bundle> {
        let written = self.carried.get(&label).into_iter().flat_map(BTreeMap::keys);
        written.flat_map(move |&array| self.searched(label, array, Wanted::Carried))
    }

    /// Within one iteration of the outermost loop.
    fn loop_independent(&self) -> Vec<Bundle> {
        let Some((root, written)) = self.root.and_then(|root| self.carried.get_key_value(&root)) else {
            return Vec::new();
        };
        written
            .keys()
            .flat_map(|&array| search::dependences(&self.accesses, array, *root, Wanted::SameIteration))
            .collect()
    }

    /// The tests under which no row of a flattened array overruns, in any loop of the nest.
    pub fn layout_tests(&self, vars: &Vars) -> Vec<Expr> {
        let conflicts = self.carried.keys().flat_map(|&label| self.carried_by(label)).map(|found| &found.conflict);
        let tests = values::strongest(conflicts.flat_map(|it| it.assumptions(&it.layout)), vars);
        if values::can_all_hold(tests.iter(), vars) { tests } else { Vec::new() }
    }

    /// Tests that rule out the certain dependences that a loop carries on the `arrays`. Those are certain only for long
    /// loops, and where their conditions hold. `None` if they occur for every value of the unknowns.
    pub fn tests_against_certain_dependences(&self, label: Label, arrays: &VarSet, vars: &Vars) -> Option<Vec<Expr>> {
        const MOST_DEPENDENCES: usize = 16;
        let all = arrays.iter().flat_map(|&array| self.searched(label, array, Wanted::Carried));
        let certain: Vec<&Bundle> =
            all.filter(|bundle| bundle.first.conflict.is_certain).take(MOST_DEPENDENCES + 1).collect();
        let depth = self.accesses.bodies[&label].depth;
        let tests = |Bundle { first, .. }: &&Bundle| {
            let [source, sink] = [first.source, first.sink].map(|at| &self.accesses.all[at]);
            Pair::new(&self.accesses, source, sink, depth).tests_in_any_run()
        };
        let has_atomics = arrays.iter().flat_map(|&array| self.accesses.to(array, None)).any(|access| access.is_atomic);
        if has_atomics || !(1..=MOST_DEPENDENCES).contains(&certain.len()) {
            return None;
        }
        let tests = certain.iter().map(tests).collect::<Option<Vec<_>>>()?.concat();
        let assumptions = tests.into_iter().map(|test| Assumption { test, matters_if: Vec::new() });
        Some(values::strongest(assumptions, vars)).filter(|tests| values::can_all_hold(tests.iter(), vars))
    }

    /// Edges between the statements of the outermost loop's body, with a path wherever there is a dependence.
    pub fn part_edges(&self) -> Vec<(usize, usize)> {
        let mut edges = BTreeSet::new();
        let parts = |accesses: &[usize]| -> BTreeSet<usize> { accesses.iter().map(|&at| self.part(at)).collect() };
        let loop_independent = if self.parts.last() > Some(&0) { self.loop_independent() } else { return Vec::new() };
        for bundle in self.root.into_iter().flat_map(|root| self.bundles(root)).chain(&loop_independent) {
            let (sources, sinks, is_carried) =
                (parts(&bundle.sources), parts(&bundle.sinks), bundle.first.carrier.is_some());
            if sources.len() * sinks.len() <= MOST_EDGES_OF_A_BUNDLE {
                let pairs = sources.iter().flat_map(|&from| sinks.iter().map(move |&to| (from, to)));
                edges.extend(pairs.filter(|(from, to)| is_carried || from < to));
                continue;
            }
            let all = &sources | &sinks;
            edges.extend(all.iter().copied().zip(all.iter().copied().skip(1)));
            let runs_backwards = is_carried && sources.last() > sinks.first();
            edges.extend(all.last().copied().zip(all.first().copied()).filter(|_| runs_backwards));
        }
        edges.into_iter().collect()
    }

    fn part(&self, access: usize) -> usize {
        self.parts[self.accesses.all[access].statement]
    }

    /// Every dependence, for a picture of the graph. One that is merely assumed stands for all that are like it.
    pub fn dependences(&self) -> Vec<Dependence> {
        let (loop_independent, mut found) = (self.loop_independent(), Vec::new());
        for Bundle { first, sources, sinks } in
            self.carried.keys().flat_map(|&label| self.bundles(label)).chain(&loop_independent)
        {
            let most = if first.conflict.is_assumed { 1 } else { usize::MAX };
            let each = sources
                .iter()
                .flat_map(|&source| sinks.iter().map(move |&sink| Dependence { source, sink, ..first.clone() }));
            found.extend(
                each.take(most)
                    .filter(|found| found.carrier.is_some() || self.part(found.source) < self.part(found.sink)),
            );
        }
        found
    }

    /// The array that is written. The other access names the same one, unless a pointer may join the two.
    pub fn array(&self, dependence: &Dependence) -> VarId {
        self.accesses.all[if dependence.kind == Kind::Anti { dependence.sink } else { dependence.source }].place.var
    }

    pub fn joins_two_arrays(&self, dependence: &Dependence) -> bool {
        self.accesses.all[dependence.source].place.var != self.accesses.all[dependence.sink].place.var
    }

    /// For each loop around both accesses, outermost first: how the source's iteration may stand to the sink's.
    pub fn directions(&self, dependence: &Dependence) -> Vec<(Label, Vec<Ordering>)> {
        let (a, b) = (&self.accesses.all[dependence.source], &self.accesses.all[dependence.sink]);
        let shared: Vec<Label> =
            a.loops.iter().zip(&b.loops).take_while(|(x, y)| x == y).map(|(&label, _)| label).collect();
        let carrier = shared.iter().position(|&label| Some(label) == dependence.carrier);
        let depth = carrier.map_or(2, |at| at + 1);
        let ordered = |label: Label, order: Ordering| {
            let counter = self.accesses.counters.get(&label).filter(|counter| counter.sign != 0)?;
            let here = &Poly::from(counter.symbol) * counter.sign;
            let there = self.accesses.symbols.primed(&here, depth);
            Some([above(&there, &here), equal(&here, &there), above(&here, &there)][(order as i8 + 1) as usize].clone())
        };
        let possible = |at: usize| {
            let is_possible = |&order: &Ordering| {
                let constraints = dependence
                    .carrier
                    .and_then(|carrier| ordered(carrier, Ordering::Less))
                    .into_iter()
                    .chain(ordered(shared[at], order));
                dependence.conflict.is_assumed
                    || Pair::new(&self.accesses, a, b, depth).may_conflict(vec![constraints.collect()])
            };
            match at + 1 {
                _ if Some(at) == carrier => vec![Ordering::Less],
                outside if outside < depth => vec![Ordering::Equal],
                _ => [Ordering::Less, Ordering::Equal, Ordering::Greater].into_iter().filter(is_possible).collect(),
            }
        };
        (0..shared.len()).map(|at| (shared[at], possible(at))).collect()
    }

    /// Whether a dependence may join different iterations of `inner`.
    pub fn crosses(&self, dependence: &Dependence, inner: Label) -> bool {
        let directions = self.directions(dependence);
        directions
            .iter()
            .find(|(label, _)| *label == inner)
            .is_none_or(|(_, possible)| possible.iter().any(|order| order.is_ne()))
    }

    /// Whether two accesses may touch one element at any time.
    pub fn may_meet(&self, a: &Access, b: &Access) -> bool {
        Pair::new(&self.accesses, a, b, 1).may_conflict(vec![Vec::new()])
    }
}
