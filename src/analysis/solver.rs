//! Fourier–Motzkin elimination over the integers, with each monomial as its own unknown.
//!
//! It errs on one side only: a system that it calls infeasible has no integer solution, and a
//! projection holds at least every real one. Where work would explode it drops constraints.

use std::cmp::Ordering;
use std::rc::Rc;

use smallvec::SmallVec;

use super::poly::{Monomial, Poly, Symbol, Term, gcd};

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

/// Cases that all hold.
pub type Domain = Vec<Rc<Cases>>;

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
    let is_stated = |known: &Constraint| {
        known.poly.without_offset() == claim.poly.without_offset() && known.poly.offset() <= claim.poly.offset()
    };
    let is_plain = !claim.is_equality && (claim.poly.constant() >= Some(0) || system.iter().any(is_stated));
    is_plain || claim.violations().into_iter().all(|violation| !feasible(&with(system, [violation])))
}

/// The feasible systems that take one case from each of `choices`. A choice that would make too many
/// is passed over.
pub fn expand(choices: &[Rc<Cases>]) -> Cases {
    const MOST_SYSTEMS: usize = 48;
    let mut systems: Cases = std::iter::once(certain_part(choices)).filter(|system| feasible(system)).collect();
    for cases in choices.iter().filter(|cases| cases.len() != 1) {
        if systems.len() * cases.len() <= MOST_SYSTEMS {
            let combined =
                systems.iter().flat_map(|system| cases.iter().map(|case| with(system, case.iter().cloned())));
            systems = combined.filter(|system| feasible(system)).collect();
        }
    }
    systems
}

/// Whether some system that takes one case from each of `choices` may be feasible. The first that is ends the search.
pub fn can_hold(choices: &[Rc<Cases>]) -> bool {
    const MOST_TRIES: usize = 96;
    let certain = certain_part(choices);
    let open: Vec<&Cases> = choices.iter().map(Rc::as_ref).filter(|cases| cases.len() != 1).collect();
    let mut pending = vec![(certain, &open[..])];
    for _ in 0..MOST_TRIES {
        let Some((system, open)) = pending.pop() else { return false };
        if feasible(&system) {
            let Some((cases, others)) = open.split_first() else { return true };
            pending.extend(cases.iter().rev().map(|case| (with(&system, case.iter().cloned()), others)));
        }
    }
    true
}

fn certain_part(choices: &[Rc<Cases>]) -> System {
    choices.iter().filter(|cases| cases.len() == 1).flat_map(|cases| &cases[0]).cloned().collect()
}

/// Inequalities over the symbols to `keep` that follow from the system. `None` if it is infeasible.
pub fn project(system: &[Constraint], keep: &impl Fn(Symbol) -> bool) -> Option<System> {
    let terms = system.iter().flat_map(|constraint| constraint.poly.without_offset());
    let mut columns: Vec<&Monomial> = terms.map(|term| &term.monomial).collect();
    columns.sort_unstable();
    columns.dedup();
    let is_kept = |column: &usize| columns[*column].iter().all(|&symbol| keep(symbol));
    let mut to_eliminate: Vec<usize> = (0..columns.len()).filter(|column| !is_kept(column)).collect();

    let (mut equalities, mut rows) = (Vec::new(), Vec::with_capacity(system.len()));
    for constraint in system {
        let entry = |term: &Term| Entry {
            column: columns.partition_point(|&other| *other < term.monomial),
            factor: term.coefficient,
        };
        let row = Row {
            entries: constraint.poly.without_offset().iter().map(entry).collect(),
            constant: constraint.poly.offset(),
        };
        if row.is_small() {
            if constraint.is_equality { equalities.push(row) } else { rows.push(row) }
        }
    }

    while let Some(equality) = equalities.pop() {
        let equality = equality.reduced_equality()?;
        let Some(&pivot) = equality.entries.iter().find(|entry| entry.factor.abs() == 1 && !is_kept(&entry.column))
        else {
            rows.extend([equality.combine(-1, &equality, 0), equality]);
            continue;
        };
        for list in [&mut equalities, &mut rows] {
            for row in list.iter_mut().filter(|row| row.factor(pivot.column) != 0) {
                *row = row.combine(1, &equality, -row.factor(pivot.column) * pivot.factor);
            }
            list.retain(Row::is_small);
        }
    }

    let mut table = Table { rows: Vec::with_capacity(rows.len()), bounds: vec![BoundCounts::default(); columns.len()] };
    table.add(rows)?;
    while let Some(position) = (0..to_eliminate.len()).min_by_key(|&position| table.growth(to_eliminate[position])) {
        table.eliminate(to_eliminate.swap_remove(position))?;
    }

    let constraint = |row: Row| {
        let terms =
            row.entries.iter().map(|entry| Term { monomial: columns[entry.column].clone(), coefficient: entry.factor });
        let offset = Term { monomial: Monomial::new(), coefficient: row.constant };
        Constraint { poly: terms.chain([offset]).collect(), is_equality: false }
    };
    Some(table.rows.into_iter().map(constraint).collect())
}

/// Inequalities in the order of their directions, with only the tightest of parallel ones.
struct Table {
    rows: Vec<Row>,
    /// For each column.
    bounds: Vec<BoundCounts>,
}

#[derive(Clone, Copy, Default)]
struct BoundCounts {
    lower: isize,
    upper: isize,
}

impl Table {
    /// How many rows the elimination of a column makes.
    fn growth(&self, column: usize) -> isize {
        self.bounds[column].lower * self.bounds[column].upper
    }

    fn count(&mut self, row: &Row, change: isize) {
        for entry in &row.entries {
            let counts = &mut self.bounds[entry.column];
            *if entry.factor > 0 { &mut counts.lower } else { &mut counts.upper } += change;
        }
    }

    /// Rounds each row to the integers. `None` if one is false.
    fn add(&mut self, rows: impl IntoIterator<Item = Row>) -> Option<()> {
        for row in rows.into_iter().filter(Row::is_small) {
            let row = match row.divisor() {
                0 if row.constant < 0 => return None,
                0 => continue,
                divisor => row.divided(divisor),
            };
            match self.rows.binary_search_by(|known| known.compare_direction(&row)) {
                Ok(at) => self.rows[at].constant = self.rows[at].constant.min(row.constant),
                Err(at) => {
                    self.count(&row, 1);
                    self.rows.insert(at, row);
                }
            }
        }
        Some(())
    }

    fn eliminate(&mut self, column: usize) -> Option<()> {
        const MOST_ROWS: usize = 400;
        if self.bounds[column].lower + self.bounds[column].upper == 0 {
            return Some(());
        }
        let bounds: Vec<Row> = self.rows.extract_if(.., |row| row.factor(column) != 0).collect();
        bounds.iter().for_each(|row| self.count(row, -1));
        let with_sign = |sign| bounds.iter().filter(move |row| row.factor(column).signum() == sign);
        let pairs = with_sign(1).flat_map(|lower| with_sign(-1).map(move |upper| (lower, upper)));
        let room = MOST_ROWS.saturating_sub(self.rows.len());
        self.add(
            pairs.take(room).map(|(lower, upper)| lower.combine(-upper.factor(column), upper, lower.factor(column))),
        )
    }
}

#[derive(Clone)]
struct Row {
    /// In the order of their columns. No factor is zero.
    entries: SmallVec<[Entry; 3]>,
    constant: i128,
}

#[derive(Clone, Copy)]
struct Entry {
    column: usize,
    factor: i128,
}

impl Row {
    fn factor(&self, column: usize) -> i128 {
        self.entries.iter().find(|entry| entry.column == column).map_or(0, |entry| entry.factor)
    }

    /// Whether two such rows combine without overflow.
    fn is_small(&self) -> bool {
        self.constant.unsigned_abs() < 1 << 80 && self.entries.iter().all(|entry| entry.factor.unsigned_abs() < 1 << 44)
    }

    /// Calls `visit` with each column that either row has, and the two factors there, until it has an answer.
    fn zip<T>(&self, other: &Row, mut visit: impl FnMut(usize, i128, i128) -> Option<T>) -> Option<T> {
        let (mut mine, mut theirs) = (self.entries.as_slice(), other.entries.as_slice());
        while let Some(column) = mine.first().into_iter().chain(theirs.first()).map(|entry| entry.column).min() {
            let take = |entries: &mut &[Entry]| match entries {
                [first, rest @ ..] if first.column == column => {
                    *entries = rest;
                    first.factor
                }
                _ => 0,
            };
            if let Some(answer) = visit(column, take(&mut mine), take(&mut theirs)) {
                return Some(answer);
            }
        }
        None
    }

    fn compare_direction(&self, other: &Row) -> Ordering {
        self.zip(other, |_, mine, theirs| (mine != theirs).then(|| mine.cmp(&theirs))).unwrap_or(Ordering::Equal)
    }

    fn combine(&self, times: i128, other: &Row, other_times: i128) -> Row {
        let mix = |a: i128, b: i128| a * times + b * other_times;
        let mut entries = SmallVec::new();
        self.zip(other, |column, mine, theirs| {
            entries.extend(Some(Entry { column, factor: mix(mine, theirs) }).filter(|entry| entry.factor != 0));
            None::<()>
        });
        Row { entries, constant: mix(self.constant, other.constant) }
    }

    fn divisor(&self) -> i128 {
        // Dividing 128 bits is slow, and most rows have a factor of one.
        let has_one = self.entries.iter().any(|entry| entry.factor.abs() == 1);
        if has_one { 1 } else { self.entries.iter().fold(0, |divisor, entry| gcd(divisor, entry.factor.abs())) }
    }

    fn divided(mut self, divisor: i128) -> Row {
        if divisor != 1 {
            self.entries.iter_mut().for_each(|entry| entry.factor /= divisor);
            self.constant = self.constant.div_euclid(divisor);
        }
        self
    }

    fn reduced_equality(self) -> Option<Row> {
        match self.divisor() {
            0 => (self.constant == 0).then_some(self),
            divisor => (self.constant % divisor == 0).then(|| self.divided(divisor)),
        }
    }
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
