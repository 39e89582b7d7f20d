//! The dependence test for one pair of accesses.

use std::rc::Rc;

use super::accesses::{Access, Accesses, Counter};
use super::poly::{Division, Poly, Symbol};
use super::solver::{self, Cases, Constraint, Domain, System, above, at_least, equal, with};
use crate::ir::{Expr, ExprKind, Label, Type};

/// What is known of two accesses that may meet.
#[derive(Clone, Debug, Default)]
pub struct Conflict {
    /// In iterations, where it is constant.
    pub distance: Option<i64>,
    /// They do meet, if the loops run long enough.
    pub is_certain: bool,
    /// Tests for the launcher that together rule it out. Empty if there are none.
    pub unless: Vec<Expr>,
    /// They meet only if a row of a linearised array runs into the next.
    pub needs_overrun: bool,
    /// No test was made, for want of budget or because only a pointer joins the two arrays.
    pub is_assumed: bool,
}

/// Two accesses, with the loops outside `depth` in one iteration. The sink's other symbols are primed.
pub struct Pair<'a> {
    accesses: &'a Accesses,
    source: &'a Access,
    sink: &'a Access,
    depth: usize,
    /// What must be zero if the two are to touch one element. Empty if they do not count from the same address.
    pub differences: Vec<Poly>,
}

/// One way for two accesses to touch the same element.
struct Witness {
    system: System,
    /// A row of a linearised array runs into the next.
    overruns: bool,
}

impl<'a> Pair<'a> {
    pub fn new(accesses: &'a Accesses, source: &'a Access, sink: &'a Access, depth: usize) -> Self {
        let difference = |(x, y)| x - &accesses.symbols.primed(y, depth);
        let mut differences: Vec<Poly> = source.subscripts.iter().zip(&sink.subscripts).map(difference).collect();
        let array = source.place.var;
        if array != sink.place.var || (accesses.aliases.is_pointee(array) && differences[0] != Poly::default()) {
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
        let is_ruled_out = self.differences.iter().any(|difference| difference.constant().is_some_and(|gap| gap != 0));
        let has_witness = |situation| !witnesses(self.accesses, situation, &self.differences).is_empty();
        !is_ruled_out && self.situations(source, sink, cases).into_iter().any(has_witness)
    }

    /// Whether the subscripts alone allow a dependence that the loop at `depth` carries. That settles most pairs, and
    /// is far cheaper than a test with every guard.
    pub fn may_be_carried(&self) -> bool {
        let same_element = self.differences.iter().map(|difference| equal(difference, &Poly::default())).collect();
        !solver::expand(&[Rc::new(self.later_iteration()), Rc::new(vec![same_element])]).is_empty()
    }

    /// Whether the sink may touch, in a later iteration of the loop at `depth`, what the source did.
    pub fn carried(&self, source: &Domain, sink: &Domain) -> Option<Conflict> {
        let (accesses, long_loops) = (self.accesses, self.long_loops());
        let (mut found, mut tests) = (Vec::new(), Some(Vec::new()));
        for situation in self.situations(source, sink, self.later_iteration()) {
            let usual = with(&situation, long_loops.iter().cloned());
            for witness in witnesses(accesses, situation, &self.differences) {
                tests = tests.filter(|_| !self.differences.is_empty()).and_then(|mut tests| {
                    let test = launch_test(accesses, &usual, &witness.system)?;
                    tests.extend((!tests.contains(&test)).then_some(test));
                    Some(tests)
                });
                found.push(witness);
            }
        }
        if found.is_empty() {
            return None;
        }
        let unless = tests.unwrap_or_default();
        let needs_overrun = found.iter().all(|witness| witness.overruns);
        let distance = self.iterations_between().and_then(|iterations| {
            let direct = found.iter().filter(|witness| !witness.overruns);
            let mut distances = direct.map(|witness| only_value(&witness.system, &iterations));
            let first = distances.next()??;
            distances.all(|other| other == Some(first)).then_some(first)
        });
        let is_exact = accesses.is_exact(self.source) && accesses.is_exact(self.sink) && !self.differences.is_empty();
        let is_certain = unless.is_empty() && !needs_overrun && is_exact;
        Some(Conflict { distance, is_certain, unless, needs_overrun, is_assumed: false })
    }

    fn counter(&self) -> Option<&Counter> {
        self.accesses.counters.get(&self.source.loops[self.depth - 1])
    }

    fn change_of(&self, counter: &Counter) -> Poly {
        let here = Poly::from(counter.symbol);
        &self.accesses.symbols.primed(&here, self.depth) - &here
    }

    fn iterations_between(&self) -> Option<Poly> {
        self.counter().filter(|counter| counter.sign != 0).map(|counter| &self.change_of(counter) * counter.sign)
    }

    fn later_iteration(&self) -> Cases {
        let Some(counter) = self.counter() else { return vec![Vec::new()] };
        let ways = [1, -1].into_iter().filter(|&way| way != -counter.sign);
        ways.map(|way| vec![above(&(&self.change_of(counter) * way), &Poly::default())]).collect()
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

    /// The loops around the source as long as they are in programs worth a GPU.
    fn long_loops(&self) -> System {
        let long = |(at, label): (usize, &Label)| {
            let counter = self.accesses.counters.get(label).filter(|counter| counter.reach.constant().is_none())?;
            Some(at_least(&counter.reach, &Poly::from(if at + 1 == self.depth { 1 << 20 } else { 3 })))
        };
        self.source.loops.iter().enumerate().filter_map(long).collect()
    }
}

/// The feasible ways for every one of `differences` to be zero.
fn witnesses(accesses: &Accesses, system: System, differences: &[Poly]) -> Vec<Witness> {
    let Some((difference, others)) = differences.split_first() else {
        return if solver::feasible(&system) { vec![Witness { system, overruns: false }] } else { Vec::new() };
    };
    let zero = Poly::default();
    let system = with(&system, [equal(difference, &zero)]);
    let Some(stride) = row_stride(accesses, difference).filter(|_| solver::feasible(&system)) else {
        return witnesses(accesses, system, others);
    };

    // stride × rows + columns = 0 is not linear. It is for each fixed `rows`, and far rows have a linear bound.
    let Division { quotient: rows, rest: columns } = difference.divide(&stride);
    let mut found = Vec::new();
    let mut explore = |constraints: Vec<Constraint>, zeros: &[Poly], overruns: bool| {
        let below = witnesses(accesses, with(&system, constraints), &[zeros, others].concat());
        found.extend(below.into_iter().map(|witness| Witness { overruns: overruns || witness.overruns, ..witness }));
    };
    let positive = above(&stride, &zero);
    explore(vec![positive.clone()], &[rows.clone(), columns.clone()], false);
    for way in [1, -1] {
        let (rows, columns) = (&rows * way, &columns * way);
        explore(vec![positive.clone()], &[&rows + -1, &columns + &stride], true);
        explore(vec![positive.clone(), above(&rows, &1.into()), at_least(&-&columns, &(&stride * 2))], &[], true);
    }
    explore(vec![at_least(&zero, &stride)], &[], true);
    found
}

/// The length of a row, if `difference` is one between linearised subscripts.
fn row_stride(accesses: &Accesses, difference: &Poly) -> Option<Poly> {
    let depth = |poly: &Poly| accesses.symbols.depth(poly);
    let factors: Vec<Poly> = difference
        .symbols()
        .into_iter()
        .filter(|&symbol| matches!(symbol, Symbol::Primed(_)))
        .filter_map(|symbol| {
            let factor = difference.linear_in(symbol)?.quotient;
            let is_negative = factor.terms().iter().max_by_key(|term| term.monomial.len())?.coefficient < 0;
            (depth(&factor) < depth(&symbol.into())).then(|| if is_negative { -&factor } else { factor })
        })
        .collect();
    let size = |factor: &&Poly| factor.terms().iter().map(|term| (term.monomial.len(), term.coefficient)).max();
    let symbolic = factors.iter().filter(|factor| factor.constant().is_none()).min_by_key(size);
    let has_columns = factors.iter().any(|factor| factor.constant() == Some(1));
    symbolic.or(factors.iter().filter(|factor| has_columns && factor.constant() > Some(2)).min_by_key(size)).cloned()
}

/// A test under which `witness` cannot happen, if one can hold in the `usual` situation.
fn launch_test(accesses: &Accesses, usual: &System, witness: &System) -> Option<Expr> {
    let needed = solver::project(witness, &|symbol| accesses.symbols.is_parameter(symbol))?;
    let mut escapes: System = needed.iter().flat_map(Constraint::violations).collect();
    escapes.retain(|escape| solver::feasible(&with(usual, [escape.clone()])));
    let mut test = escapes.iter().filter_map(|escape| accesses.symbols.test(escape)).reduce(Expr::or)?;
    // An unsigned offset of two thousand million or more stands for a negative one.
    test.rewrite(&mut |part| match &part.kind {
        ExprKind::Convert(offset) if offset.ty == (Type::Int { bytes: 4, signed: false }) && part.ty == Type::LONG => {
            Some((**offset).clone().to(Type::INT))
        }
        _ => None,
    });
    Some(test)
}

fn only_value(system: &System, poly: &Poly) -> Option<i64> {
    let value = Symbol::Unknown(0);
    let bounds = solver::project(&with(system, [equal(&value.into(), poly)]), &|symbol| symbol == value)?;
    let [first, second] = bounds.as_slice() else { return None };
    let Division { quotient: sign, rest } = first.poly.linear_in(value)?;
    (&first.poly + &second.poly == Poly::default()).then(|| (-rest.constant()? * sign.constant()?).try_into().ok())?
}
