//! Fourier–Motzkin elimination over the integers, with each monomial as its own unknown.
//!
//! It errs on one side only: a system that it calls infeasible has no integer solution, and a
//! projection holds at least every real one. Where work would explode it drops constraints.

use std::collections::{BTreeMap, BTreeSet};

use super::poly::{Monomial, Poly, Symbol};

/// `poly ≥ 0`, or `poly = 0`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Constraint {
    pub poly: Poly,
    pub is_equality: bool,
}

/// Constraints that all hold.
pub type System = Vec<Constraint>;

/// Systems of which at least one holds.
pub type Cases = Vec<System>;

pub fn at_least(high: &Poly, low: &Poly) -> Constraint {
    Constraint { poly: high - low, is_equality: false }
}

pub fn above(high: &Poly, low: &Poly) -> Constraint {
    at_least(high, &(low + 1))
}

pub fn equal(a: &Poly, b: &Poly) -> Constraint {
    Constraint { poly: a - b, is_equality: true }
}

impl Constraint {
    /// The ways in which it can be false.
    pub fn violations(&self) -> Vec<Constraint> {
        let zero = Poly::default();
        std::iter::once(above(&zero, &self.poly)).chain(self.is_equality.then(|| above(&self.poly, &zero))).collect()
    }

    pub fn map(&self, change: impl Fn(&Poly) -> Poly) -> Constraint {
        Constraint { poly: change(&self.poly), is_equality: self.is_equality }
    }
}

pub fn with(system: &[Constraint], more: impl IntoIterator<Item = Constraint>) -> System {
    system.iter().cloned().chain(more).collect()
}

pub fn feasible(system: &[Constraint]) -> bool {
    project(system, &|_| false).is_some()
}

pub fn implies(system: &[Constraint], claim: &Constraint) -> bool {
    claim.violations().into_iter().all(|violation| !feasible(&with(system, [violation])))
}

/// The feasible systems that take one case from each of `choices`. A choice that would make too many
/// is passed over.
pub fn expand(choices: &[Cases]) -> Cases {
    const MOST_SYSTEMS: usize = 48;
    let certain: System = choices.iter().filter(|cases| cases.len() == 1).flat_map(|cases| cases[0].clone()).collect();
    let mut systems: Cases = std::iter::once(certain).filter(|system| feasible(system)).collect();
    for cases in choices.iter().filter(|cases| cases.len() != 1) {
        if systems.len() * cases.len() <= MOST_SYSTEMS {
            let combined = systems.iter().flat_map(|system| cases.iter().map(|case| with(system, case.clone())));
            systems = combined.filter(|system| feasible(system)).collect();
        }
    }
    systems
}

/// Inequalities over the symbols to `keep` that follow from the system. `None` if it is infeasible.
pub fn project(system: &[Constraint], keep: &impl Fn(Symbol) -> bool) -> Option<System> {
    let monomials: BTreeSet<&Monomial> = system.iter().flat_map(|c| c.poly.terms()).map(|term| term.0).collect();
    let columns: Vec<&Monomial> = monomials.into_iter().filter(|monomial| !monomial.is_empty()).collect();
    let mut doomed: Vec<usize> =
        (0..columns.len()).filter(|&c| !columns[c].iter().all(|&symbol| keep(symbol))).collect();

    let (mut equalities, mut rows) = (Vec::new(), Vec::new());
    for constraint in system {
        let mut row = Row { factors: vec![0; columns.len()], constant: 0 };
        for (monomial, coefficient) in constraint.poly.terms() {
            *columns.binary_search(&monomial).map_or(&mut row.constant, |column| &mut row.factors[column]) =
                coefficient;
        }
        if row.is_small() {
            if constraint.is_equality { equalities.push(row) } else { rows.push(row) }
        }
    }

    while let Some(equality) = equalities.pop() {
        let equality = equality.reduced_equality()?;
        let Some(&column) = doomed.iter().find(|&&column| equality.factors[column].abs() == 1) else {
            rows.extend([equality.combine(-1, &equality, 0), equality]);
            continue;
        };
        for list in [&mut equalities, &mut rows] {
            list.iter_mut()
                .for_each(|row| *row = row.combine(1, &equality, -row.factors[column] * equality.factors[column]));
            list.retain(Row::is_small);
        }
    }

    rows = tightest(rows)?;
    let growth = |rows: &[Row], column: usize| {
        let count = |sign| rows.iter().filter(|row| row.factors[column].signum() == sign).count();
        count(1) * count(-1)
    };
    while let Some(position) = (0..doomed.len()).min_by_key(|&position| growth(&rows, doomed[position])) {
        rows = tightest(eliminate(rows, doomed.swap_remove(position)))?;
    }

    let constraint = |row: Row| {
        let terms =
            columns.iter().map(|&monomial| monomial.clone()).zip(row.factors).chain([(Vec::new(), row.constant)]);
        Constraint { poly: Poly::from_terms(terms), is_equality: false }
    };
    Some(rows.into_iter().map(constraint).collect())
}

#[derive(Clone)]
struct Row {
    factors: Vec<i128>,
    constant: i128,
}

impl Row {
    /// Whether two such rows combine without overflow.
    fn is_small(&self) -> bool {
        self.constant.unsigned_abs() < 1 << 80 && self.factors.iter().all(|factor| factor.unsigned_abs() < 1 << 44)
    }

    fn combine(&self, times: i128, other: &Row, other_times: i128) -> Row {
        let mix = |a: i128, b: i128| a * times + b * other_times;
        let factors = self.factors.iter().zip(&other.factors).map(|(&a, &b)| mix(a, b)).collect();
        Row { factors, constant: mix(self.constant, other.constant) }
    }

    fn divisor(&self) -> i128 {
        // Dividing 128 bits is slow, and most rows have a factor of one.
        let has_one = self.factors.iter().any(|factor| factor.abs() == 1);
        if has_one { 1 } else { self.factors.iter().fold(0, |divisor, &factor| gcd(divisor, factor.abs())) }
    }

    fn divided(self, divisor: i128) -> Row {
        if divisor == 1 {
            return self;
        }
        Row {
            factors: self.factors.iter().map(|factor| factor / divisor).collect(),
            constant: self.constant.div_euclid(divisor),
        }
    }

    fn reduced_equality(self) -> Option<Row> {
        match self.divisor() {
            0 => (self.constant == 0).then_some(self),
            divisor => (self.constant % divisor == 0).then(|| self.divided(divisor)),
        }
    }
}

fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// Rounds each row to the integers, and keeps the tightest of parallel ones.
fn tightest(rows: Vec<Row>) -> Option<Vec<Row>> {
    let mut by_direction: BTreeMap<Vec<i128>, i128> = BTreeMap::new();
    for row in rows.into_iter().filter(Row::is_small) {
        match row.divisor() {
            0 if row.constant < 0 => return None,
            0 => {}
            divisor => {
                let Row { factors, constant } = row.divided(divisor);
                by_direction.entry(factors).and_modify(|least| *least = constant.min(*least)).or_insert(constant);
            }
        }
    }
    Some(by_direction.into_iter().map(|(factors, constant)| Row { factors, constant }).collect())
}

fn eliminate(rows: Vec<Row>, column: usize) -> Vec<Row> {
    const MOST_ROWS: usize = 400;
    let (mut kept, bounds): (Vec<Row>, Vec<Row>) = rows.into_iter().partition(|row| row.factors[column] == 0);
    let (lower, upper): (Vec<Row>, Vec<Row>) = bounds.into_iter().partition(|row| row.factors[column] > 0);
    let pairs = lower.iter().flat_map(|low| upper.iter().map(move |high| (low, high)));
    let room = MOST_ROWS.saturating_sub(kept.len());
    kept.extend(pairs.take(room).map(|(low, high)| low.combine(-high.factors[column], high, low.factors[column])));
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    fn symbols<const N: usize>() -> [Poly; N] {
        std::array::from_fn(|id| Symbol::Value(id as u32).into())
    }

    #[test]
    fn even_never_equals_odd() {
        let [i, j] = symbols();
        assert!(!feasible(&[equal(&(&i * 2), &(&(&j * 2) + 1))]));
        assert!(feasible(&[equal(&(&i * 2), &(&(&j * 3) + 1))]));
    }

    #[test]
    fn a_triangle_projects_onto_its_side() {
        let [i, j, n] = symbols();
        let triangle = [at_least(&i, &0.into()), above(&j, &i), above(&n, &j)];
        let side = project(&triangle, &|symbol| symbol != Symbol::Value(0)).unwrap();
        assert!(implies(&side, &at_least(&j, &1.into())));
        assert!(!implies(&side, &at_least(&j, &2.into())));
    }
}
