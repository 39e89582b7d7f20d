//! The solver against every point of a small box.

use std::rc::Rc;

use fastrand::Rng;

use super::{pick, seeds};
use crate::analysis::poly::{Poly, Symbol};
use crate::analysis::solver::{self, Cases, Constraint, System, at_least};

const REACH: i128 = 3;
const SYMBOLS: [Symbol; 3] = [Symbol::Value(0), Symbol::Value(1), Symbol::Value(2)];

type Point = [i128; 3];

fn points() -> impl Iterator<Item = Point> {
    let side = || -REACH..=REACH;
    side().flat_map(move |x| side().flat_map(move |y| side().map(move |z| [x, y, z])))
}

fn value(poly: &Poly, point: Point) -> i128 {
    let of_symbol = |symbol: &Symbol| point[SYMBOLS.iter().position(|known| known == symbol).unwrap()];
    poly.terms().iter().map(|term| term.coefficient * term.monomial.iter().map(of_symbol).product::<i128>()).sum()
}

fn holds(system: &[Constraint], point: Point) -> bool {
    system.iter().all(|it| if it.is_equality { value(&it.poly, point) == 0 } else { value(&it.poly, point) >= 0 })
}

fn poly(random: &mut Rng) -> Poly {
    let [x, y, z] = SYMBOLS.map(Poly::from);
    let product = &(&x * &y) * pick(random, &[0, 0, 0, 0, 1, -2]);
    let start = &product + random.i128(-6..=6);
    [x, y, z].iter().fold(start, |sum, symbol| &sum + &(symbol * pick(random, &[0, 0, 1, -1, 2, -2, 3, -5])))
}

fn system(random: &mut Rng, most: usize) -> System {
    (0..random.usize(1..=most)).map(|_| Constraint { poly: poly(random), is_equality: random.u8(..5) == 0 }).collect()
}

#[test]
fn a_projection_holds_every_solution() {
    for mut random in seeds(300) {
        let (system, dropped) = (system(&mut random, 6), pick(&mut random, &SYMBOLS));
        let projection = solver::project(&system, &|symbol| symbol != dropped);
        assert!(projection.iter().flatten().all(|constraint| !constraint.poly.has(dropped)));
        if let Some(point) = points().find(|&point| holds(&system, point)) {
            assert!(solver::feasible(&system), "{point:?} solves {system:?}");
        }
        for point in points().filter(|&point| holds(&system, point)) {
            assert!(projection.as_ref().is_some_and(|kept| holds(kept, point)), "{point:?} solves {system:?}");
        }
    }
}

#[test]
fn what_is_implied_holds_at_every_solution() {
    let mut implied = 0;
    for mut random in seeds(300) {
        let system = system(&mut random, 5);
        let claim = Constraint {
            poly: &(&system[0].poly + &system[system.len() - 1].poly) + random.i128(-2..=2),
            is_equality: false,
        };
        if solver::implies(&system, &claim) {
            implied += 1;
            assert!(points().all(|point| !holds(&system, point) || value(&claim.poly, point) >= 0), "{system:?}");
        }
    }
    assert!(implied > 100);
}

#[test]
fn an_expansion_holds_every_solution() {
    for mut random in seeds(60) {
        let mut cases = |_| Rc::new((0..random.usize(1..4)).map(|_| system(&mut random, 2)).collect::<Cases>());
        let choices: Vec<Rc<Cases>> = (0..6).map(&mut cases).collect();
        let in_any = |cases: &Cases, point| cases.iter().any(|case| holds(case, point));
        let expanded = solver::expand(&choices);
        assert!(points().all(|point| in_any(&expanded, point) || !choices.iter().all(|cases| in_any(cases, point))));
    }
}

/// Elimination over the integers loses nothing where each constraint only compares two symbols.
#[test]
fn differences_are_decided_exactly() {
    for mut random in seeds(300) {
        let in_box =
            |symbol: Symbol| [at_least(&symbol.into(), &(-REACH).into()), at_least(&REACH.into(), &symbol.into())];
        let mut system: System = SYMBOLS.into_iter().flat_map(in_box).collect();
        for _ in 0..random.usize(1..5) {
            let [a, b] = [(); 2].map(|()| Poly::from(pick(&mut random, &SYMBOLS)));
            system.push(Constraint { poly: &(&a - &b) + random.i128(-4..=4), is_equality: random.u8(..4) == 0 });
        }
        assert_eq!(solver::feasible(&system), points().any(|point| holds(&system, point)), "{system:?}");
    }
}

#[test]
fn polynomials_compute_as_their_values_do() {
    for mut random in seeds(200) {
        let [a, b] = [(); 2].map(|()| poly(&mut random));
        let point: Point = [(); 3].map(|()| random.i128(-9..=9));
        let (x, y) = (value(&a, point), value(&b, point));
        assert_eq!([&a + &b, &a - &b, &a * &b].map(|poly| value(&poly, point)), [x + y, x - y, x * y]);
        assert_eq!(value(&a.substitute(SYMBOLS[0], &b), point), value(&a, [y, point[1], point[2]]));
        let division = (&a * &a).divide(&b);
        assert_eq!(&(&division.quotient * &b) + &division.rest, &a * &a);
    }
}
