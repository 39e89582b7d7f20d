//! The ways in which two subscripts can be equal, where they may be flattened: `row * stride + column`.
//!
//! Their difference is then `stride × rows + columns`, which is not linear. It is for each fixed `rows`. With none, the
//! two meet as the subscripts of a matrix would. With any other number, one row *overruns* into another.

use std::cmp::Ordering;

use super::poly::{Division, Poly, Symbol, Term, gcd};
use super::ranges::{is_nonnegative, without_implied};
use super::solver::{self, Cases, Constraint, System, above, at_least, equal, with};
use super::symbols::Symbols;

/// Among products of parameters, so many factors are tried as the stride.
const MOST_GUESSES: usize = 4;
const MOST_DIMENSIONS: usize = 8;

/// One subscript minus another.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Difference {
    pub value: Poly,
    /// The [`strides`] of the two.
    strides: Vec<Poly>,
    /// The factors of their products of parameters, of which any may be a stride.
    guesses: Vec<Poly>,
}

/// A difference as `stride × rows + columns`.
#[derive(Clone)]
pub struct Split {
    pub stride: Poly,
    pub rows: Difference,
    pub columns: Difference,
}

/// One way for two accesses to touch the same element.
#[derive(Clone)]
pub struct Witness {
    pub system: System,
    /// The differences that it takes as rows and columns.
    pub splits: Vec<Split>,
    /// In how many of those a row overruns.
    pub overruns: usize,
    /// Each solution of its system is a meeting.
    pub is_exact: bool,
    /// What rules it out, where its system does not show that.
    pub escape: Option<Cases>,
}

impl Difference {
    pub fn of(symbols: &Symbols, first: &Poly, second: &Poly) -> Difference {
        // Without their constant factors, so that pairs of planes which lie equally far apart share a test.
        let mut guesses: Vec<Poly> = factors(symbols, [first, second], Ordering::Equal);
        guesses.iter_mut().for_each(|guess| *guess = guess.divided_by(content(guess.terms())));
        guesses.dedup();
        Difference { value: first - second, strides: strides(symbols, [first, second]), guesses }
    }

    fn with_value(&self, value: Poly) -> Difference {
        Difference { value, ..self.clone() }
    }

    /// By the shortest stride that it holds.
    fn split(&self, symbols: &Symbols, system: &System) -> Option<Split> {
        self.split_by_a_stride(symbols, system).or_else(|| self.split_by_a_constant(symbols))
    }

    fn split_by_a_stride(&self, symbols: &Symbols, system: &System) -> Option<Split> {
        let is_open = self.value.occurrences().any(|symbol| !symbols.is_parameter(symbol));
        self.strides.iter().filter(|_| is_open).find_map(|stride| self.split_by(stride, system))
    }

    /// By as great a part of the `factor` as divides all rows, with the sign that makes it positive.
    fn split_by(&self, factor: &Poly, system: &System) -> Option<Split> {
        let unit = factor.divided_by(content(factor.terms()));
        let Division { quotient, rest } = self.value.divide(&unit);
        let multiple = match quotient.constant() {
            Some(0) => return None,
            Some(rows) => gcd(content(factor.terms()), rows.abs()),
            None => content(quotient.without_offset()),
        };
        let is_negative = unit.without_offset().iter().all(|term| term.coefficient < 0)
            || solver::implies(system, &at_least(&0.into(), &unit));
        let (multiple, left) = (if is_negative { -multiple } else { multiple }, quotient.offset() % multiple);
        let (stride, rows) = (&unit * multiple, (&quotient + -left).divided_by(multiple));
        let divided = |factors: &[Poly]| -> [Vec<Poly>; 2] {
            let (mut in_rows, mut others) = (Vec::new(), Vec::new());
            for factor in factors {
                match factor.divide(&unit) {
                    Division { rest, .. } if rest.constant() != Some(0) => others.push(factor.clone()),
                    Division { quotient, .. } => in_rows.extend(quotient.constant().is_none().then_some(quotient)),
                }
            }
            [in_rows, others]
        };
        let ([strides, other_strides], [guesses, _]) = (divided(&self.strides), divided(&self.guesses));
        let columns = Difference { value: &rest + &(&unit * left), strides: other_strides, guesses: Vec::new() };
        Some(Split { stride, rows: Difference { value: rows, strides, guesses }, columns })
    }

    /// A constant is a stride only in a subscript that also has a column.
    fn split_by_a_constant(&self, symbols: &Symbols) -> Option<Split> {
        let of_one_side = |is_primed: bool| {
            let is_own = |&symbol: &Symbol| symbol.is_primed() == is_primed && !symbols.is_parameter(symbol);
            let factors = self.value.occurrences().filter(is_own).filter_map(|symbol| self.value.coefficient(symbol));
            let sizes: Vec<i128> = factors.map(i128::abs).collect();
            sizes.iter().copied().filter(|&size| size > 2 && sizes.contains(&1)).min()
        };
        let stride = of_one_side(true).or_else(|| of_one_side(false))?;
        let Division { quotient, rest } = self.value.divide(&stride.into());
        let nearest = (rest.offset() + stride / 2).div_euclid(stride);
        let [rows, columns] = [&quotient + nearest, &rest + -nearest * stride].map(|value| self.with_value(value));
        Some(Split { stride: stride.into(), rows, columns })
    }

    /// Whether all that it adds to its rows and columns is made of strides and `lengths`, as the width of a halo is.
    pub fn is_offset_by_sizes(&self, symbols: &Symbols, lengths: &[&Poly]) -> bool {
        let sizes = || self.strides.iter().chain(lengths.iter().copied()).flat_map(Poly::terms);
        let is_offset = |term: &&Term| term.monomial.iter().all(|&symbol| symbols.is_parameter(symbol));
        let mut offsets = self.value.without_offset().iter().filter(is_offset);
        offsets.all(|offset| sizes().any(|size| size.monomial == offset.monomial))
    }

    /// For subscripts that count from different offsets, such as `new + j * n + i` and `old + j * n + i`: the ways in
    /// which all that one reaches lies to one side of all that the other does.
    pub fn apart(&self, symbols: &Symbols, situation: &System) -> Cases {
        let (mut positive, mut columns) = (System::new(), self.clone());
        while let Some(split) = columns.split(symbols, situation).filter(|_| positive.len() < MOST_DIMENSIONS) {
            positive.push(above(&split.stride, &0.into()));
            columns = split.columns;
        }
        let (offsets, varying): (Vec<Symbol>, _) =
            columns.value.occurrences().partition(|&it| symbols.is_parameter(it));
        let has_side = |is_primed| varying.iter().any(|symbol| symbol.is_primed() == is_primed);
        if positive.is_empty() || offsets.is_empty() || !has_side(true) || !has_side(false) {
            return Vec::new();
        }
        let to_one_side = |way: i128| {
            let bound = greatest(symbols, &with(situation, positive.clone()), &(&self.value * way))?;
            Some(without_implied(with(&positive, [above(&0.into(), &bound)]), situation))
        };
        [1, -1].into_iter().filter_map(to_one_side).collect()
    }
}

/// What some subscripts multiply the numbers of rows by, shortest first. A constant is not among them.
pub fn strides<'a>(symbols: &Symbols, subscripts: impl IntoIterator<Item = &'a Poly>) -> Vec<Poly> {
    factors(symbols, subscripts, Ordering::Less)
}

/// What the subscripts multiply their symbols by, where that varies as `wanted` against the symbol.
fn factors<'a>(symbols: &Symbols, subscripts: impl IntoIterator<Item = &'a Poly>, wanted: Ordering) -> Vec<Poly> {
    let variability = |poly: &Poly| (symbols.depth(poly), poly.occurrences().any(|it| !symbols.is_parameter(it)));
    let mut factors = Vec::new();
    for subscript in subscripts.into_iter().filter(|subscript| !subscript.is_linear()) {
        for symbol in subscript.symbols() {
            let factor = subscript.linear_in(symbol).map(|division| division.quotient);
            let is_wanted = |factor: &Poly| variability(factor).cmp(&variability(&symbol.into())) == wanted;
            factors.extend(factor.filter(|factor| factor.constant().is_none() && is_wanted(factor)));
        }
    }
    factors.sort_by_cached_key(|it| (it.degree(), it.terms().len(), content(it.terms()), it.clone()));
    factors.dedup();
    factors
}

/// The greatest common divisor of the coefficients.
fn content(terms: &[Term]) -> i128 {
    terms.iter().fold(0, |so_far, term| gcd(so_far, term.coefficient.abs()))
}

/// The feasible ways for every one of `differences` to be zero in a `situation`.
pub fn witnesses(symbols: &Symbols, situation: System, differences: &[Difference]) -> Vec<Witness> {
    let is_exact = situation.iter().all(|constraint| !has_product(symbols, &constraint.poly));
    let unconstrained = Witness { system: situation, splits: Vec::new(), overruns: 0, is_exact, escape: None };
    unconstrained.narrowed(symbols, differences)
}

impl Witness {
    /// Whether some further differences may be zero too.
    pub fn allows(&self, symbols: &Symbols, zeros: &[Difference]) -> bool {
        !witnesses(symbols, self.system.clone(), zeros).is_empty()
    }

    /// Where neighbouring rows overrun: the same, with rows any distance apart in that direction.
    pub fn at_any_distance(&self) -> Option<System> {
        let Split { stride, rows, columns } = self.splits.first().filter(|_| self.overruns == 1)?;
        [1, -1].into_iter().find_map(|way| {
            let exact = [equal(&(&columns.value + &(stride * way)), &0.into()), equal(&rows.value, &way.into())];
            let others = self.system.iter().filter(|constraint| !exact.contains(constraint));
            let beyond = [at_least(&(&columns.value * -way), stride), above(&(&rows.value * way), &0.into())];
            exact.iter().all(|it| self.system.contains(it)).then(|| others.cloned().chain(beyond).collect())
        })
    }

    fn narrowed(mut self, symbols: &Symbols, zeros: &[Difference]) -> Vec<Witness> {
        let Some((difference, others)) = zeros.split_first() else {
            return Vec::from_iter(solver::feasible(&self.system).then_some(self));
        };
        let (situation, value) = (self.system.clone(), &difference.value);
        self.system.push(equal(value, &Poly::default()));
        let split = difference.split(symbols, &situation).filter(|_| self.splits.len() < MOST_DIMENSIONS);
        let may_branch = split.is_some() || !difference.guesses.is_empty();
        if value.constant().is_some_and(|gap| gap != 0) || (may_branch && !solver::feasible(&self.system)) {
            return Vec::new();
        }
        let Some(split) = split else {
            return self.by_a_guess(symbols, &situation, difference, others).unwrap_or_else(|| {
                self.is_exact &= !has_product(symbols, value);
                self.narrowed(symbols, others)
            });
        };
        // Its parts say all that it does, and its products would only clutter the tests.
        self.system.truncate(situation.len() + usize::from(value.is_linear()));
        let further = |last: &Split| last.columns.split_by_a_stride(symbols, &situation);
        let mut levels: Vec<Split> = std::iter::successors(Some(split), further).take(MOST_DIMENSIONS).collect();
        match levels.len() {
            1 => self.by_rows(symbols, levels.remove(0), others),
            _ => self.by_unrelated_strides(symbols, &situation, levels, others),
        }
    }

    fn by_rows(mut self, symbols: &Symbols, split: Split, others: &[Difference]) -> Vec<Witness> {
        self.splits.push(split.clone());
        let (Split { stride, rows, columns }, zero) = (split, Poly::default());
        let apart_by = |count: i128| {
            let own = [columns.with_value(&columns.value + &(&stride * count)), rows.with_value(&rows.value + -count)];
            [&own, others].concat()
        };
        let mut found = self.clone().narrowed(symbols, &apart_by(0));
        let mut overrun = |constraints: &[Constraint], zeros: &[Difference], is_exact: bool| {
            let (system, is_exact) = (with(&self.system, constraints.to_vec()), self.is_exact && is_exact);
            found.extend(
                Witness { system, is_exact, overruns: self.overruns + 1, ..self.clone() }.narrowed(symbols, zeros),
            );
        };
        let positive = above(&stride, &zero);
        for way in [1, -1] {
            overrun(std::slice::from_ref(&positive), &apart_by(way), true);
        }
        // Rows that lie further apart have only a linear bound.
        for way in [1, -1] {
            let far = [above(&(&rows.value * way), &1.into()), at_least(&(&columns.value * -way), &(&stride * 2))];
            overrun(&with(&far, [positive.clone()]), others, rows.value.constant().is_some());
        }
        // Without columns, a negative stride keeps the rows apart too.
        overrun(&[if columns.value == zero { equal(&stride, &zero) } else { at_least(&zero, &stride) }], others, false);
        found
    }

    /// For `p * n + j` against `q * n + j`. A guess is taken if it is the only one, or if no row then overruns.
    fn by_a_guess(
        &self,
        symbols: &Symbols,
        situation: &System,
        difference: &Difference,
        others: &[Difference],
    ) -> Option<Vec<Witness>> {
        let splits = difference.guesses.iter().filter_map(|guess| difference.split_by(guess, situation));
        let has_columns = |split: &Split| split.columns.value.is_linear() && symbols.depth(&split.columns.value) > 0;
        let is_within_limit = self.splits.len() < MOST_DIMENSIONS;
        let splits = splits.filter(|split| has_columns(split) && is_within_limit).take(MOST_GUESSES);
        let each: Vec<Vec<Witness>> = splits
            .map(|split| Witness { system: situation.clone(), ..self.clone() }.by_rows(symbols, split, others))
            .collect();
        let is_only = each.len() == 1;
        each.into_iter().find(|found| is_only || found.iter().all(|witness| witness.overruns == self.overruns))
    }

    /// For `k * plane + j * row + i`, where nothing says that a plane holds whole rows.
    fn by_unrelated_strides(
        mut self,
        symbols: &Symbols,
        situation: &System,
        mut levels: Vec<Split>,
        others: &[Difference],
    ) -> Vec<Witness> {
        let columns = levels[levels.len() - 1].columns.clone();
        let zeros: Vec<Difference> = levels.iter().map(|level| &level.rows).chain([&columns]).cloned().collect();
        self.splits.extend(levels.iter().cloned());
        // The deeper loop mostly has the shorter stride, and otherwise the longer.
        levels.sort_by_key(|level| std::cmp::Reverse(symbols.depth(&level.rows.value)));
        let orders = [levels.iter().collect(), levels.iter().rev().collect::<Vec<_>>()];
        let escape = orders.iter().filter_map(|order| nested(symbols, situation, &columns.value, order)).collect();
        let overrun = Witness { overruns: self.overruns + 1, is_exact: false, escape: Some(escape), ..self.clone() };
        [self.narrowed(symbols, &[&zeros, others].concat()), overrun.narrowed(symbols, others)].concat()
    }
}

/// Whether something that no launcher knows stands in a product.
fn has_product(symbols: &Symbols, poly: &Poly) -> bool {
    let is_open = |term: &Term| term.monomial.iter().any(|&symbol| !symbols.is_parameter(symbol));
    poly.terms().iter().any(|term| term.monomial.len() > 1 && is_open(term))
}

/// What makes each stride longer than all that the `columns` and the levels before it span.
fn nested(symbols: &Symbols, system: &System, columns: &Poly, levels: &[&Split]) -> Option<System> {
    let positive: System = levels.iter().map(|level| above(&level.stride, &0.into())).collect();
    let (known, mut inside, mut needed) = (with(system, positive.clone()), columns.clone(), positive);
    for Split { stride, rows, .. } in levels {
        for way in [1, -1] {
            needed.push(above(stride, &greatest(symbols, &known, &(&inside * way))?));
        }
        inside = &inside + &(stride * &rows.value);
    }
    Some(without_implied(needed, system))
}

/// A polynomial of parameters that `poly` does not exceed where the `system` holds.
fn greatest(symbols: &Symbols, system: &System, poly: &Poly) -> Option<Poly> {
    let is_row = |&symbol: &Symbol| !symbols.is_parameter(symbol) && poly.coefficient(symbol).is_none();
    let Some(row) = poly.occurrences().find(is_row) else { return greatest_linear(symbols, system, poly) };
    let factor =
        Some(poly.linear_in(row)?.quotient).filter(|it| it.occurrences().all(|it| symbols.is_parameter(it)))?;
    let stride = [-&factor, factor].into_iter().find(|stride| is_nonnegative(stride, system))?;
    let Division { quotient: rows, rest } = poly.divide(&stride);
    if rest.has(row) || rows.coefficient(row).is_none() {
        return None;
    }
    let bound = &(&greatest(symbols, system, &rows)? * &stride) + &greatest(symbols, system, &rest)?;
    bound.is_small().then_some(bound)
}

fn greatest_linear(symbols: &Symbols, system: &System, poly: &Poly) -> Option<Poly> {
    let value = Symbol::Unknown(0);
    let system = with(system, [equal(&value.into(), poly)]);
    let known = solver::project(&system, &|symbol| symbol == value || symbols.is_parameter(symbol))?;
    let upper = known.iter().filter(|bound| bound.poly.coefficient(value) == Some(-1));
    let bounds: Vec<Poly> = upper.map(|bound| &bound.poly + &Poly::from(value)).collect();
    let is_least = |bound: &&Poly| bounds.iter().all(|other| solver::implies(&known, &at_least(other, bound)));
    bounds.iter().find(is_least).or(bounds.iter().min_by_key(|bound| bound.terms().len())).cloned()
}
