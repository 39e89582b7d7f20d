//! Polynomials with integer coefficients.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::ops::{Add, Mul, Neg, Sub};
use std::rc::Rc;

use smallvec::{SmallVec, smallvec};

/// An unknown integer. [`super::symbols::Symbols`] says what each stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Symbol {
    Value(u32),
    /// The same value in another iteration.
    Primed(u32),
    /// Local to one question, such as a coordinate of an element.
    Unknown(u32),
}

impl Symbol {
    pub fn is_primed(self) -> bool {
        matches!(self, Symbol::Primed(_))
    }

    pub fn unprimed(self) -> Symbol {
        if let Symbol::Primed(id) = self { Symbol::Value(id) } else { self }
    }
}

/// A sorted product of symbols. The empty one is 1.
pub type Monomial = SmallVec<[Symbol; 2]>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Poly {
    /// In the order of their monomials, which differ. No coefficient is zero.
    terms: Rc<[Term]>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term {
    pub monomial: Monomial,
    pub coefficient: i128,
}

impl Term {
    fn by_degree(a: &&Term, b: &&Term) -> Ordering {
        (a.monomial.len(), &a.monomial).cmp(&(b.monomial.len(), &b.monomial))
    }

    fn times(&self, factor: i128) -> Term {
        Term { monomial: self.monomial.clone(), coefficient: self.coefficient.saturating_mul(factor) }
    }

    fn divided_by(&self, divisor: &Term) -> Option<Term> {
        let mut monomial = self.monomial.clone();
        for symbol in &divisor.monomial {
            monomial.remove(monomial.iter().position(|other| other == symbol)?);
        }
        (self.coefficient % divisor.coefficient == 0)
            .then(|| Term { monomial, coefficient: self.coefficient / divisor.coefficient })
    }
}

impl FromIterator<Term> for Poly {
    fn from_iter<Terms: IntoIterator<Item = Term>>(terms: Terms) -> Poly {
        let mut terms: SmallVec<[Term; 8]> = terms.into_iter().collect();
        terms.iter_mut().for_each(|term| term.monomial.sort_unstable());
        terms.sort_by(|a, b| a.monomial.cmp(&b.monomial));
        terms.dedup_by(|later, kept| {
            let is_alike = later.monomial == kept.monomial;
            if is_alike {
                kept.coefficient = kept.coefficient.saturating_add(later.coefficient);
            }
            is_alike
        });
        terms.retain(|term| term.coefficient != 0);
        Poly { terms: terms.as_slice().into() }
    }
}

impl Poly {
    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    pub fn constant(&self) -> Option<i128> {
        self.terms.iter().try_fold(0, |_, term| term.monomial.is_empty().then_some(term.coefficient))
    }

    /// The term that has no symbol.
    pub fn offset(&self) -> i128 {
        self.terms.first().filter(|term| term.monomial.is_empty()).map_or(0, |term| term.coefficient)
    }

    pub fn without_offset(&self) -> &[Term] {
        &self.terms[usize::from(self.offset() != 0)..]
    }

    pub fn is_linear(&self) -> bool {
        self.terms.iter().all(|term| term.monomial.len() <= 1)
    }

    pub fn degree(&self) -> usize {
        self.terms.iter().map(|term| term.monomial.len()).max().unwrap_or(0)
    }

    /// The `divisor` must divide each coefficient.
    pub fn divided_by(&self, divisor: i128) -> Poly {
        self.terms.iter().map(|term| Term { coefficient: term.coefficient / divisor, ..term.clone() }).collect()
    }

    /// Each symbol, as often as it occurs.
    pub fn occurrences(&self) -> impl Iterator<Item = Symbol> {
        self.terms.iter().flat_map(|term| &term.monomial).copied()
    }

    pub fn symbols(&self) -> BTreeSet<Symbol> {
        self.occurrences().collect()
    }

    pub fn has(&self, symbol: Symbol) -> bool {
        self.occurrences().any(|other| other == symbol)
    }

    /// The symbol, if the polynomial is no more than that.
    pub fn as_symbol(&self) -> Option<Symbol> {
        let [Term { monomial, coefficient: 1 }] = self.terms() else { return None };
        (monomial.len() == 1).then(|| monomial[0])
    }

    /// Small enough that a few more products cannot overflow or take long.
    pub fn is_small(&self) -> bool {
        self.terms.len() <= 40
            && self.terms.iter().all(|term| term.monomial.len() <= 6 && term.coefficient.unsigned_abs() < 1 << 40)
    }

    /// `self = quotient * symbol + rest`, if neither part holds the symbol.
    pub fn linear_in(&self, symbol: Symbol) -> Option<Division> {
        let divisor = Term { monomial: smallvec![symbol], coefficient: 1 };
        let quotient: Poly = self.terms.iter().filter_map(|term| term.divided_by(&divisor)).collect();
        let rest = self.terms.iter().filter(|term| !term.monomial.contains(&symbol)).cloned().collect();
        (!quotient.has(symbol)).then_some(Division { quotient, rest })
    }

    /// The number that `symbol` is multiplied by, if it occurs in no product. Zero if it does not occur.
    pub fn coefficient(&self, symbol: Symbol) -> Option<i128> {
        let mut holders = self.terms.iter().filter(|term| term.monomial.contains(&symbol));
        holders.try_fold(0, |_, term| (term.monomial.len() == 1).then_some(term.coefficient))
    }

    pub fn map(&self, replace: &impl Fn(Symbol) -> Poly) -> Poly {
        let expanded = |term: &Term| {
            term.monomial.iter().fold(Poly::from(term.coefficient), |product, &symbol| &product * &replace(symbol))
        };
        self.terms.iter().flat_map(|term| expanded(term).terms.to_vec()).collect()
    }

    pub fn rename(&self, rename: impl Fn(Symbol) -> Symbol) -> Poly {
        if self.occurrences().all(|symbol| rename(symbol) == symbol) {
            return self.clone();
        }
        let renamed = |term: &Term| Term { monomial: term.monomial.iter().copied().map(&rename).collect(), ..*term };
        self.terms.iter().map(renamed).collect()
    }

    pub fn substitute(&self, symbol: Symbol, value: &Poly) -> Poly {
        if !self.has(symbol) {
            return self.clone();
        }
        self.map(&|other| if other == symbol { value.clone() } else { other.into() })
    }

    /// Merges the two lists of terms, which are in order already.
    fn plus_multiple(&self, other: &Poly, factor: i128) -> Poly {
        if other.terms.is_empty() {
            return self.clone();
        }
        let (mut mine, mut terms) =
            (self.terms.iter().peekable(), Vec::with_capacity(self.terms.len() + other.terms.len()));
        for theirs in other.terms() {
            while let Some(earlier) = mine.next_if(|term| term.monomial < theirs.monomial) {
                terms.push(earlier.clone());
            }
            let mut sum = theirs.times(factor);
            if let Some(alike) = mine.next_if(|term| term.monomial == theirs.monomial) {
                sum.coefficient = sum.coefficient.saturating_add(alike.coefficient);
            }
            if sum.coefficient != 0 {
                terms.push(sum);
            }
        }
        terms.extend(mine.cloned());
        Poly { terms: terms.into() }
    }

    pub fn divide(&self, divisor: &Poly) -> Division {
        let (mut quotient, mut rest) = (Poly::default(), self.clone());
        let Some(leading) = divisor.terms.iter().max_by(Term::by_degree) else { return Division { quotient, rest } };
        // Each step replaces a term by lesser ones, so the bound only guards against huge inputs.
        for _ in 0..200 {
            let divisible = rest.terms.iter().filter(|term| term.divided_by(leading).is_some());
            let Some(part) = divisible.max_by(Term::by_degree).and_then(|term| term.divided_by(leading)) else { break };
            let part = Poly::from_iter([part]);
            rest = &rest - &(&part * divisor);
            quotient = &quotient + &part;
        }
        Division { quotient, rest }
    }
}

/// Of two numbers that are not negative.
pub fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// The dividend is `quotient * divisor + rest`.
#[derive(Debug, PartialEq)]
pub struct Division {
    pub quotient: Poly,
    pub rest: Poly,
}

impl From<i128> for Poly {
    fn from(value: i128) -> Poly {
        Poly::from_iter([Term { monomial: Monomial::new(), coefficient: value }])
    }
}

impl From<Symbol> for Poly {
    fn from(symbol: Symbol) -> Poly {
        Poly { terms: Rc::new([Term { monomial: smallvec![symbol], coefficient: 1 }]) }
    }
}

impl Add for &Poly {
    type Output = Poly;

    fn add(self, other: &Poly) -> Poly {
        self.plus_multiple(other, 1)
    }
}

impl Add<i128> for &Poly {
    type Output = Poly;

    fn add(self, amount: i128) -> Poly {
        let offset = Term { monomial: Monomial::new(), coefficient: self.offset().saturating_add(amount) };
        let offset = (offset.coefficient != 0).then_some(offset);
        Poly { terms: offset.into_iter().chain(self.without_offset().iter().cloned()).collect() }
    }
}

impl Sub for &Poly {
    type Output = Poly;

    fn sub(self, other: &Poly) -> Poly {
        self.plus_multiple(other, -1)
    }
}

impl Neg for &Poly {
    type Output = Poly;

    fn neg(self) -> Poly {
        self * -1
    }
}

impl Mul<i128> for &Poly {
    type Output = Poly;

    fn mul(self, factor: i128) -> Poly {
        if factor == 0 {
            return Poly::default();
        }
        Poly { terms: self.terms.iter().map(|term| term.times(factor)).collect() }
    }
}

impl Mul for &Poly {
    type Output = Poly;

    fn mul(self, other: &Poly) -> Poly {
        let product = |left: &Term, right: &Term| {
            let mut product = left.times(right.coefficient);
            product.monomial.extend_from_slice(&right.monomial);
            product
        };
        self.terms.iter().flat_map(|left| other.terms.iter().map(move |right| product(left, right))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn division_recovers_the_row_of_a_padded_matrix() {
        let [n, i, j] = [0, 1, 2].map(|id| Poly::from(Symbol::Value(id)));
        let stride = &n + 2;
        let offset = &(&(&i + 1) * &stride) + &j;
        assert_eq!(offset.divide(&stride), Division { quotient: &i + 1, rest: j });
    }
}
