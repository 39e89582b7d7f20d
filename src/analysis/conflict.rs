//! The dependence test for one pair of accesses.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::accesses::{Access, Accesses, Counter};
use super::delinearisation::{Difference, Witness, witnesses};
use super::distances::Distance;
use super::guards;
use super::launch_tests::{self, LoopLength, Meetings};
use super::poly::{Poly, Symbol};
use super::solver::{self, Cases, Constraint, Domain, System, above, at_least, equal, with};
use super::values::Assumption;
use crate::ir::Expr;

/// What is known of two accesses that may meet.
#[derive(Clone, Debug, Default)]
pub struct Conflict {
    /// In iterations, where it is constant.
    pub distance: Option<i64>,
    /// They do meet, if the loops run long enough, whatever the other unknowns are.
    pub is_certain: bool,
    /// Tests for the launcher that together rule it out. Empty if there are none.
    pub unless: Vec<Expr>,
    /// Tests that rule out those of its cases in which a row overruns.
    pub(super) layout: Vec<Expr>,
    /// Tests that pass wherever both run.
    pub(super) preconditions: Vec<Expr>,
    /// They meet only if a row of a linearised array runs into the next.
    pub needs_overrun: bool,
    /// Its tests ask only that the two lie in different planes or parts of the array.
    pub is_between_planes: bool,
    /// No test was made, for want of budget or because only a pointer joins the two arrays.
    pub is_assumed: bool,
}

impl Conflict {
    pub(super) fn assumed() -> Conflict {
        Conflict { is_assumed: true, ..Conflict::default() }
    }

    /// For some `tests` that concern it.
    pub(super) fn assumptions(&self, tests: &[Expr]) -> Vec<Assumption> {
        tests.iter().map(|test| Assumption { test: test.clone(), matters_if: self.preconditions.clone() }).collect()
    }
}

/// Two accesses, with the loops outside `depth` in one iteration. The sink's other symbols are primed.
pub struct Pair<'a> {
    accesses: &'a Accesses,
    source: &'a Access,
    sink: &'a Access,
    depth: usize,
    /// What must be zero if the two are to touch one element. Empty if they do not count from the same address.
    pub differences: Vec<Difference>,
}

impl<'a> Pair<'a> {
    pub fn new(accesses: &'a Accesses, source: &'a Access, sink: &'a Access, depth: usize) -> Self {
        let difference = |(x, y)| Difference::of(&accesses.symbols, x, &accesses.symbols.primed(y, depth));
        let mut differences: Vec<Difference> = source.subscripts.iter().zip(&sink.subscripts).map(difference).collect();
        let array = source.place.var;
        if array != sink.place.var || (accesses.aliases.is_pointee(array) && differences[0].value != Poly::default()) {
            differences.clear();
        }
        Pair { accesses, source, sink, depth, differences }
    }

    /// Whether they may touch one element in one of the `cases`.
    pub fn may_conflict(&self, cases: Cases) -> bool {
        let [source, sink] = [self.source, self.sink].map(|access| self.accesses.domain(access, |_| true));
        self.may_conflict_in(&source, &sink, cases)
    }

    /// The same, for two domains that hold the accesses' own.
    pub fn may_conflict_in(&self, source: &Domain, sink: &Domain, cases: Cases) -> bool {
        let is_ruled_out =
            self.differences.iter().any(|difference| difference.value.constant().is_some_and(|gap| gap != 0));
        let has_witness = |situation: System| !self.witnesses(&situation).is_empty();
        !is_ruled_out && self.situations(source, sink, cases).into_iter().any(has_witness)
    }

    /// The ways in which they may touch one element.
    fn witnesses(&self, situation: &System) -> Vec<Witness> {
        self.witnesses_of(situation, &self.differences)
    }

    /// Identities only rule some out: a test that they suggested, as that `i % n` never starts again, would seldom pass.
    fn witnesses_of(&self, situation: &System, differences: &[Difference]) -> Vec<Witness> {
        let symbols = &self.accesses.symbols;
        let mut shared = symbols.identities(&self.source.subscripts, self.depth);
        let of_sink = symbols.identities(&self.sink.subscripts, self.depth);
        shared.retain(|identity| of_sink.contains(identity));
        let between = |identity: &&Poly| Difference::of(symbols, identity, &symbols.primed(identity, self.depth));
        let zeros: Vec<Difference> = shared.iter().map(between).collect();
        let mut found = witnesses(symbols, situation.clone(), differences);
        found.retain(|witness| zeros.is_empty() || witness.allows(symbols, &zeros));
        found
    }

    /// The differences that hold a division by a variable.
    pub fn divided(&self) -> Vec<Difference> {
        let symbols = &self.accesses.symbols;
        let has_division =
            |it: &&Difference| !symbols.identities(std::slice::from_ref(&it.value), self.depth).is_empty();
        self.differences.iter().filter(has_division).cloned().collect()
    }

    /// Whether the [`Pair::divided`] can all be zero in two iterations. One answer then serves all the accesses to a
    /// block such as `(first - 1) / width`.
    pub fn may_share_quotients(&self, divided: &[Difference]) -> bool {
        let accesses = self.accesses;
        let mut domain = accesses.guards.domain(accesses.bodies[&self.source.loops[self.depth - 1]].guard);
        let is_in_both = |it: &Difference, symbol: Symbol| symbol.is_primed() && it.value.has(symbol.unprimed());
        let symbols =
            divided.iter().flat_map(|it| it.value.occurrences().filter(move |&symbol| is_in_both(it, symbol)));
        let shared: Vec<Poly> = symbols.map(|symbol| symbol.unprimed().into()).collect();
        domain.extend(accesses.symbols.facts_where_computed(&shared, [], |_| true));
        let situations = self.situations(&domain, &domain, self.later_iteration());
        situations.iter().any(|situation| !self.witnesses_of(situation, divided).is_empty())
    }

    /// Whether the subscripts alone allow a dependence that the loop at `depth` carries. That settles most pairs, and
    /// is far cheaper than a test with every guard.
    pub fn may_be_carried(&self) -> bool {
        let same_element =
            self.differences.iter().map(|difference| equal(&difference.value, &Poly::default())).collect();
        solver::can_hold(&[Rc::new(self.later_iteration()), Rc::new(vec![same_element])])
    }

    /// Whether the sink may touch, in a later iteration of the loop at `depth`, what the source did.
    pub fn carried(&self, source: &Domain, sink: &Domain) -> Option<Conflict> {
        let meetings = self.meetings(source, sink);
        if meetings.layout.is_empty() && meetings.remaining.is_empty() {
            return None;
        }
        let symbols = &self.accesses.symbols;
        let tests = meetings.tests().filter(|_| !self.differences.is_empty());
        let unless = tests.and_then(|tests| launch_tests::exprs(symbols, &tests)).unwrap_or_default();
        let distance = self.distance(self.depth, &meetings).and_then(Distance::constant);
        let is_exact = self.accesses.is_exact(self.source) && self.accesses.is_exact(self.sink);
        let is_certain = is_exact && unless.is_empty() && !self.differences.is_empty() && meetings.is_inevitable();
        let needs_overrun = meetings.remaining.iter().all(|meeting| meeting.witness.overruns > 0);
        let preconditions = meetings.preconditions(symbols);
        let is_between_planes = meetings.are_between_planes();
        let layout = launch_tests::exprs(symbols, &vec![meetings.layout]).unwrap_or_default();
        Some(Conflict {
            distance,
            is_certain,
            unless,
            layout,
            preconditions,
            needs_overrun,
            is_between_planes,
            is_assumed: false,
        })
    }

    /// Tests that rule out what [`Pair::carried`] finds, and that can hold in a run that is not [usual](launch_tests).
    pub fn tests_in_any_run(&self) -> Option<Vec<Expr>> {
        let (accesses, symbols) = (self.accesses, &self.accesses.symbols);
        let [source, sink] = [self.source, self.sink].map(|access| accesses.relevant_domain(access, self.depth));
        let [first, second] = [self.source, self.sink].map(|access| {
            accesses.with_facts(accesses.guards.domain_without_switches(access.guard, symbols), access, |_| true)
        });
        let runs = self.situations(&first, &second, self.later_iteration());
        launch_tests::exprs(symbols, &self.meetings(&source, &sink).tests_in(symbols, &runs, &self.loop_lengths())?)
    }

    /// The ways in which the sink may touch, in a later iteration of the loop at `depth`, what the source did.
    pub fn meetings(&self, source: &Domain, sink: &Domain) -> Meetings {
        let witnesses = |situation: &System| self.witnesses(situation);
        let (mut situations, mut positive) =
            (self.situations(source, sink, self.later_iteration()), self.positive_divisors());
        positive.retain(|claim| !situations.iter().all(|situation| solver::implies(situation, claim)));
        if positive.is_empty() || situations.iter().all(|situation| witnesses(situation).is_empty()) {
            positive.clear();
        } else {
            // One test of each sign is shorter than a test for each way in which the signs can fall.
            let later = self.later_iteration().iter().map(|case| with(case, positive.clone())).collect();
            situations = self.situations(source, sink, later);
        }
        Meetings::of(&self.accesses.symbols, situations, witnesses, &self.differences, &self.loop_lengths())
            .assuming(positive)
    }

    /// For those in the subscripts that a launcher can test.
    fn positive_divisors(&self) -> System {
        let symbols = &self.accesses.symbols;
        let subscripts = self.source.subscripts.iter().chain(&self.sink.subscripts);
        let divisions =
            subscripts.flat_map(|subscript| symbols.meanings_in(subscript)).filter(|it| it.identity.is_some());
        let divisors: BTreeSet<&Poly> = divisions.filter_map(|meaning| meaning.divisor.as_ref()).collect();
        let known =
            divisors.into_iter().filter(|divisor| divisor.occurrences().all(|symbol| symbols.is_parameter(symbol)));
        known.map(|divisor| above(divisor, &Poly::default())).collect()
    }

    /// That of the loop at `depth`, if both lie in it.
    pub fn counter(&self, depth: usize) -> Option<&Counter> {
        let label = self.source.loops.get(depth - 1).filter(|&label| self.sink.loops.get(depth - 1) == Some(label))?;
        self.accesses.counters.get(label)
    }

    fn change_of(&self, counter: &Counter) -> Poly {
        let here = Poly::from(counter.symbol);
        &self.accesses.symbols.primed(&here, self.depth) - &here
    }

    /// From the source's iteration to the sink's, in the loop at `depth`, where they meet.
    pub fn distance(&self, depth: usize, meetings: &Meetings) -> Option<Distance> {
        const MOST_STEPS: i64 = 4;
        let counter = self.counter(depth)?;
        let change = self.change_of(counter);
        if counter.is_dense {
            return Some(meetings.range(&(&change * counter.sign)));
        }
        // With a step that only the run knows, `a[i - step]` still lies one iteration back.
        let ends = guards::polys(&counter.bounds).map(|bound| bound.substitute(counter.symbol, &Poly::default()));
        let starts_alike = ends.into_iter().all(|end| self.accesses.symbols.depth(&end) < self.depth);
        let step = counter.step.as_ref().filter(|_| starts_alike)?;
        let is_exact = |&steps: &i64| meetings.range(&(&change - &(step * i128::from(steps)))).constant() == Some(0);
        (-MOST_STEPS..=MOST_STEPS).find(is_exact).map(|steps| Distance { least: Some(steps), greatest: Some(steps) })
    }

    fn later_iteration(&self) -> Cases {
        let Some(counter) = self.counter(self.depth) else { return vec![Vec::new()] };
        let ways = [1, -1].into_iter().filter(|&way| way != -counter.sign);
        let later = |way: i128| {
            let change = &self.change_of(counter) * way;
            let by_a_step = counter.step.iter().map(|step| step * way);
            let forwards = by_a_step.clone().filter(|_| counter.sign == 0).map(|step| above(&step, &Poly::default()));
            let by_a_step = by_a_step.map(|step| at_least(&change, &step)).chain(forwards);
            by_a_step.chain([above(&change, &Poly::default())]).chain(self.squares(counter, &change)).collect()
        };
        ways.map(later).collect()
    }

    /// For the rows of a triangle, as in `i * (i + 1) / 2 + j`: what the counter's bounds and its positive `change` say
    /// of its square. The solver knows nothing of products by itself.
    fn squares(&self, counter: &Counter, change: &Poly) -> System {
        let (symbols, here) = (&self.accesses.symbols, Poly::from(counter.symbol));
        let is_squared = |poly: &Poly| poly.linear_in(counter.symbol).is_none();
        let has_square = |subscript: &Poly| {
            is_squared(subscript) || symbols.meanings_in(subscript).any(|it| guards::polys(&it.facts).any(is_squared))
        };
        let ([bounds], true) = (&counter.bounds[..], self.source.subscripts.iter().any(has_square)) else {
            return System::new();
        };
        let in_each = |poly: &Poly| [poly.clone(), symbols.primed(poly, self.depth)];
        let own = [&here * &(&here + -1), &here * &(&here + 1), &bounds[0].poly * &bounds[1].poly];
        let across = bounds.iter().flat_map(|bound| in_each(&bound.poly)).map(|bound| &bound * &(change + -1));
        own.iter().flat_map(in_each).chain(across).map(|product| at_least(&product, &Poly::default())).collect()
    }

    /// The situations in which both run.
    fn situations(&self, source: &Domain, sink: &Domain, cases: Cases) -> Cases {
        let primed = |constraint: &Constraint| constraint.map(|poly| self.accesses.symbols.primed(poly, self.depth));
        let mut choices: Domain = [Rc::new(cases)].into_iter().chain(source.iter().cloned()).collect();
        for cases in sink {
            let cases = Rc::new(cases.iter().map(|case| case.iter().map(primed).collect()).collect());
            if !choices.contains(&cases) {
                choices.push(cases);
            }
        }
        solver::expand(&choices)
    }

    /// Of the loops around either access whose lengths are unknown, the one at `depth` first.
    fn loop_lengths(&self) -> Vec<LoopLength> {
        let (symbols, mut lengths) = (&self.accesses.symbols, Vec::new());
        for (at, label) in self.source.loops.iter().enumerate().chain(self.sink.loops.iter().enumerate()) {
            let Some(counter) = self.accesses.counters.get(label) else { continue };
            let is_sinks_own = self.source.loops.get(at) != Some(label);
            let reach = if is_sinks_own { symbols.primed(&counter.reach, self.depth) } else { counter.reach.clone() };
            let (is_carrier, is_strided) = (at + 1 == self.depth, counter.scale != 1);
            let length = LoopLength { counter: counter.symbol, reach, is_carrier, is_strided };
            if length.reach.constant().is_none() && !lengths.contains(&length) {
                lengths.push(length);
            }
        }
        lengths.sort_by_key(|length| !length.is_carrier);
        lengths
    }
}
