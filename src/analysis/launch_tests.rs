//! Tests of parameters under which two accesses do not meet.
//!
//! A test is worth making only if it can hold in a *usual* run: one with long loops, positive strides, and rows that do
//! not overrun. Without that, any dependence could be ruled out by a test that the loop is empty.

use std::rc::Rc;

use super::delinearisation::{Difference, Split, Witness};
use super::distances::Distance;
use super::poly::{Poly, Symbol};
use super::solver::{self, Cases, Constraint, Domain, System, above, at_least, equal, with};
use super::symbols::Symbols;
use super::values::operands_of_chain;
use crate::ir::{BinaryOp, Expr, ExprKind, Type};

/// The usual distance between the ends of the loop under test, and what stands in where it cannot be so long.
const REACHES_OF_THE_CARRIER: [i128; 3] = [1 << 20, REACH_OF_A_SHORT_CARRIER, 3];
const REACH_OF_A_SHORT_CARRIER: i128 = 31;
const REACH_OF_OTHER_LOOPS: i128 = 3;

#[derive(PartialEq)]
pub struct LoopLength {
    pub counter: Symbol,
    /// The distance from the index's first value to its limit.
    pub reach: Poly,
    pub is_carrier: bool,
    /// Its index moves by more than one.
    pub is_strided: bool,
}

/// The ways in which two accesses may meet.
#[derive(Default)]
pub struct Meetings {
    /// Tests that rows are long enough, each of which rules out some overruns.
    pub layout: Vec<Cases>,
    /// Those that the layout leaves.
    pub remaining: Vec<Meeting>,
    /// Tests that together rule out all meetings in another way. `None` if there are none.
    apart: Option<Vec<Cases>>,
    /// What holds in one usual run.
    usual: System,
    /// What the parameters must satisfy for both to run.
    needed: Option<System>,
}

pub struct Meeting {
    pub witness: Witness,
    /// Empty if no usual run avoids it.
    escape: Cases,
}

impl Meetings {
    /// Every one of the `differences` is zero where they meet.
    pub fn of(
        symbols: &Symbols,
        situations: Cases,
        witnesses_in: impl Fn(&System) -> Vec<Witness>,
        differences: &[Difference],
        lengths: &[LoopLength],
    ) -> Meetings {
        let reaches: Vec<&Poly> = lengths.iter().map(|length| &length.reach).collect();
        let shifted: Vec<&Difference> =
            differences.iter().filter(|it| !it.is_offset_by_sizes(symbols, &reaches)).collect();
        let mut meetings = Meetings { apart: Some(Vec::new()), ..Meetings::default() };
        // Those tests of the layout that are one inequality.
        let mut assumed = System::new();
        for situation in situations {
            let mut witnesses = witnesses_in(&situation);
            witnesses.sort_by_key(|witness| (witness.overruns == 0, witness.overruns));
            if let Some(first) = witnesses.first() {
                meetings.usual = usual(situation.clone(), first, lengths);
                let needed = solver::project(&situation, &|symbol| symbols.is_parameter(symbol)).unwrap_or_default();
                meetings.needed.get_or_insert(needed.clone()).retain(|constraint| needed.contains(constraint));
                let mut ways: Cases = shifted.iter().flat_map(|it| it.apart(symbols, &situation)).collect();
                ways.retain(|way| solver::feasible(&with(&meetings.usual, way.clone())));
                meetings.apart = meetings.apart.filter(|_| !ways.is_empty()).map(|so_far| with_test(so_far, ways));
            }
            for witness in witnesses {
                if !assumed.is_empty() && !solver::feasible(&with(&witness.system, assumed.clone())) {
                    continue;
                }
                let escape = escape(symbols, &usual(with(&situation, assumed.clone()), &witness, lengths), &witness);
                if witness.overruns == 0 || escape.is_empty() {
                    meetings.remaining.push(Meeting { witness, escape });
                    continue;
                }
                assumed.extend(escape.iter().flatten().filter(|_| escape.len() == 1).cloned());
                meetings.layout = with_test(meetings.layout, escape);
            }
        }
        meetings
    }

    /// For meetings that were sought only where the `constraints` hold.
    pub fn assuming(self, constraints: System) -> Meetings {
        let tested = |tests: Vec<Cases>| constraints.iter().map(|it| vec![vec![it.clone()]]).chain(tests).collect();
        let needed = self.needed.filter(|_| constraints.is_empty());
        Meetings {
            layout: tested(self.layout),
            apart: self.apart.filter(|tests| !tests.is_empty()).map(tested),
            needed,
            ..self
        }
    }

    /// Tests that pass wherever both accesses run.
    pub fn preconditions(&self, symbols: &Symbols) -> Vec<Expr> {
        self.needed.iter().flatten().filter_map(|constraint| symbols.test(constraint)).collect()
    }

    /// Whether they meet in every usual run.
    pub fn is_inevitable(&self) -> bool {
        self.remaining.iter().any(|meeting| meeting.witness.is_exact && meeting.escape.is_empty())
    }

    /// Tests that together rule out every meeting, and can all hold.
    pub fn tests(&self) -> Option<Tests> {
        let escapes = self.remaining.iter().map(|meeting| meeting.escape.clone());
        let each = escapes.fold(self.layout.clone(), with_test);
        let choices: Domain = each.iter().cloned().chain([vec![self.usual.clone()]]).map(Rc::new).collect();
        let can_hold = each.iter().all(|test| !test.is_empty()) && (each.len() < 2 || solver::can_hold(&choices));
        let either: Tests = self.apart.clone().into_iter().chain(can_hold.then_some(each)).collect();
        (!either.is_empty()).then_some(either)
    }

    /// Whether the tests ask no more than that two numbers differ, or that two blocks lie wholly apart.
    pub fn are_between_planes(&self) -> bool {
        self.apart.is_some() || self.remaining.iter().all(|meeting| skipped_value(&meeting.escape).is_some())
    }

    /// Tests that rule out every meeting, of which each can hold in one of the `runs` whose loops are not trivially short.
    pub fn tests_in(&self, symbols: &Symbols, runs: &Cases, lengths: &[LoopLength]) -> Option<Tests> {
        let least =
            |length: &LoopLength| if length.is_carrier { REACH_OF_A_SHORT_CARRIER } else { REACH_OF_OTHER_LOOPS };
        let long: System = lengths.iter().map(|length| at_least(&length.reach, &least(length).into())).collect();
        let escape = |Meeting { witness, .. }: &Meeting| {
            let positive = witness.splits.iter().map(|split| above(&split.stride, &0.into()));
            let mut each = runs.iter().map(|run| escape(symbols, &with(run, with(&long, positive.clone())), witness));
            // A test must not merely choose between the ways in which a minimum or a quotient can fall.
            let first = each.next()?;
            Some(each.fold(first, |ways, other| ways.into_iter().filter(|way| other.contains(way)).collect()))
        };
        let escapes: Vec<Cases> = self.remaining.iter().map(escape).collect::<Option<_>>()?;
        escapes
            .iter()
            .all(|ways| !ways.is_empty())
            .then(|| vec![escapes.into_iter().fold(self.layout.clone(), with_test)])
    }

    /// The values that `poly` may have where the two meet, if the layout holds.
    pub fn range(&self, poly: &Poly) -> Distance {
        let value = Symbol::Unknown(0);
        let within = |meeting: &Meeting| {
            let system = with(&meeting.witness.system, [equal(&value.into(), poly)]);
            let bounds = solver::project(&system, &|symbol| symbol == value)?;
            let end = |sign: i128| {
                let bound = bounds
                    .iter()
                    .find(|bound| bound.poly.is_linear() && bound.poly.coefficient(value) == Some(sign))?;
                (-sign * bound.poly.offset()).try_into().ok()
            };
            Some(Distance { least: end(1), greatest: end(-1) })
        };
        self.remaining.iter().filter_map(within).reduce(Distance::hull).unwrap_or(Distance::UNKNOWN)
    }
}

/// Lists of which one must pass. A list passes if all its tests do.
pub type Tests = Vec<Vec<Cases>>;

fn with_test(mut tests: Vec<Cases>, test: Cases) -> Vec<Cases> {
    tests.extend((!tests.contains(&test)).then_some(test));
    tests
}

/// The `situation` in as usual a run as it allows.
fn usual(situation: System, witness: &Witness, lengths: &[LoopLength]) -> System {
    // A loop along a row of constant length may well be short.
    let is_along_a_fixed_row = |length: &&LoopLength| {
        // The step of an inner loop is not the length of a row.
        let is_stepped = |split: &Split| {
            let mut strided = lengths.iter().filter(|inner| inner.is_strided && !inner.is_carrier);
            length.is_carrier
                && strided.any(|inner| split.rows.value.occurrences().any(|it| it.unprimed() == inner.counter))
        };
        let is_fixed = |split: &&Split| split.stride.constant().is_some() && !is_stepped(split);
        let mut fixed = witness.splits.iter().filter(|split| witness.overruns > 0 && is_fixed(split));
        fixed.any(|split| split.columns.value.occurrences().any(|symbol| symbol.unprimed() == length.counter))
    };
    let reaches = |length: &LoopLength| -> System {
        let wanted = match is_along_a_fixed_row(&length) {
            true => &[1][..],
            false if length.is_carrier => &REACHES_OF_THE_CARRIER,
            false => &[REACH_OF_OTHER_LOOPS],
        };
        wanted.iter().map(|&reach| at_least(&length.reach, &reach.into())).collect()
    };
    let is_overrun = witness.overruns > 0;
    let strides = witness
        .splits
        .iter()
        .filter(|split| split.stride.constant().is_none() && (!is_overrun || split.columns.value != Poly::default()));
    let wishes: Vec<System> =
        lengths.iter().map(reaches).chain(strides.map(|split| vec![above(&split.stride, &0.into())])).collect();
    let ideal = with(&situation, wishes.iter().map(|wish| wish[0].clone()));
    if solver::feasible(&ideal) {
        return ideal;
    }
    wishes.into_iter().fold(situation, |so_far, wish| {
        let mut granted = wish.into_iter().map(|constraint| with(&so_far, [constraint]));
        granted.find(|system| solver::feasible(system)).unwrap_or(so_far.clone())
    })
}

/// The ways to rule out the `witness` that can hold in a `usual` run.
fn escape(symbols: &Symbols, usual: &System, witness: &Witness) -> Cases {
    let needed = solver::project(&witness.system, &|symbol| symbols.is_parameter(symbol)).unwrap_or_default();
    let violations = needed.iter().flat_map(Constraint::violations).map(|violation| vec![violation]);
    let mut ways: Cases = witness.escape.clone().unwrap_or_else(|| violations.collect());
    ways.retain(|way| solver::feasible(&with(usual, way.clone())));
    // A column that overshoots the next row only meets the one after it.
    if let Some(further) = witness.at_any_distance().filter(|_| ways.len() > 1) {
        let stays_in_its_row = |way: &&System| !solver::feasible(&with(&further, way.iter().cloned()));
        let mut lasting: Cases = ways.iter().filter(stays_in_its_row).cloned().collect();
        // The others ask for few rows, or for a stride that spans them all.
        let degree = |way: &System| {
            let has_stride =
                |it: &&Constraint| witness.splits[0].stride.occurrences().all(|symbol| it.poly.has(symbol));
            way.iter().filter(has_stride).map(|constraint| constraint.poly.degree()).max().unwrap_or(usize::MAX)
        };
        let least = lasting.iter().map(degree).min();
        lasting.retain(|way| Some(degree(way)) == least);
        return if lasting.is_empty() { ways } else { lasting };
    }
    ways
}

/// As expressions that must all be true.
pub fn exprs(symbols: &Symbols, tests: &Tests) -> Option<Vec<Expr>> {
    let case = |case: &System| case.iter().try_fold(Expr::bool(true), |all, it| Some(all.and(symbols.test(it)?)));
    let test = |cases: &Cases| {
        let differs = skipped_value(cases).and_then(|equality| symbols.test(&equality)).map(|equals| !equals);
        differs.or_else(|| cases.iter().filter_map(case).reduce(Expr::or)).map(with_signed_offsets)
    };
    let mut lists: Vec<Vec<Expr>> = tests.iter().filter_map(|list| list.iter().map(test).collect()).collect();
    if lists.len() < 2 {
        return lists.pop();
    }
    let all = |list: Vec<Expr>| list.into_iter().fold(Expr::bool(true), Expr::and);
    let (lists, mut ways) = (lists.into_iter().map(all).collect::<Vec<_>>(), Vec::new());
    for list in &lists {
        let is_choice = matches!(list.kind, ExprKind::Binary(BinaryOp::Or, ..));
        for way in if is_choice { operands_of_chain(list) } else { vec![list] } {
            ways.extend((!ways.contains(&way)).then_some(way));
        }
    }
    ways.into_iter().cloned().reduce(Expr::or).map(|either| vec![either])
}

/// The one equality that two cases leave out.
fn skipped_value(cases: &Cases) -> Option<Constraint> {
    let [[over], [under]] = cases.iter().map(Vec::as_slice).collect::<Vec<_>>()[..] else { return None };
    ((&over.poly + &under.poly).constant() == Some(-2)).then(|| equal(&over.poly, &(-1).into()))
}

/// An unsigned offset of two thousand million or more stands for a negative one.
fn with_signed_offsets(mut test: Expr) -> Expr {
    test.rewrite(&mut |part| match &part.kind {
        ExprKind::Convert(offset) if offset.ty == (Type::Int { bytes: 4, signed: false }) && part.ty == Type::LONG => {
            Some((**offset).clone().to(Type::INT))
        }
        _ => None,
    });
    test
}
