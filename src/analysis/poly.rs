//! Polynomials with integer coefficients.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Add, Mul, Neg, Sub};

/// An unknown integer. [`super::symbols::Symbols`] says what each stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Symbol {
    Value(u32),
    /// The same value in another iteration.
    Primed(u32),
    /// Local to one question, such as a coordinate of an element.
    Unknown(u32),
}

/// A sorted product of symbols. The empty one is 1.
pub type Monomial = Vec<Symbol>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Poly {
    terms: BTreeMap<Monomial, i128>,
}

impl Poly {
    pub fn from_terms(terms: impl IntoIterator<Item = (Monomial, i128)>) -> Poly {
        let mut sum = BTreeMap::new();
        for (mut monomial, coefficient) in terms {
            monomial.sort();
            let total: &mut i128 = sum.entry(monomial).or_default();
            *total = total.saturating_add(coefficient);
        }
        sum.retain(|_, coefficient| *coefficient != 0);
        Poly { terms: sum }
    }

    pub fn terms(&self) -> impl Iterator<Item = (&Monomial, i128)> {
        self.terms.iter().map(|(monomial, &coefficient)| (monomial, coefficient))
    }

    pub fn constant(&self) -> Option<i128> {
        self.terms().try_fold(0, |_, (monomial, coefficient)| monomial.is_empty().then_some(coefficient))
    }

    pub fn symbols(&self) -> BTreeSet<Symbol> {
        self.terms.keys().flatten().copied().collect()
    }

    pub fn has(&self, symbol: Symbol) -> bool {
        self.terms.keys().any(|monomial| monomial.contains(&symbol))
    }

    /// The symbol, if the polynomial is no more than that.
    pub fn as_symbol(&self) -> Option<Symbol> {
        self.symbols().first().copied().filter(|&symbol| *self == Poly::from(symbol))
    }

    /// Small enough that a few more products cannot overflow or take long.
    pub fn is_tame(&self) -> bool {
        self.terms.len() <= 40
            && self.terms().all(|(monomial, coefficient)| monomial.len() <= 6 && coefficient.abs() < 1 << 40)
    }

    /// `(factor, rest)` with `self = factor * symbol + rest`, if neither holds the symbol.
    pub fn linear_in(&self, symbol: Symbol) -> Option<(Poly, Poly)> {
        let (factor, rest) = self.divide(&symbol.into());
        (!factor.has(symbol)).then_some((factor, rest))
    }

    pub fn map(&self, replace: &impl Fn(Symbol) -> Poly) -> Poly {
        let term = |(monomial, coefficient): (&Monomial, i128)| {
            monomial.iter().fold(Poly::from(coefficient), |product, &symbol| &product * &replace(symbol))
        };
        self.terms().map(term).fold(Poly::default(), |sum, term| &sum + &term)
    }

    pub fn substitute(&self, symbol: Symbol, value: &Poly) -> Poly {
        self.map(&|other| if other == symbol { value.clone() } else { other.into() })
    }

    /// `(quotient, rest)` with `self = quotient * divisor + rest`.
    pub fn divide(&self, divisor: &Poly) -> (Poly, Poly) {
        let by_degree = |term: &(&Monomial, i128)| (term.0.len(), term.0.clone());
        let (mut quotient, mut rest) = (Poly::default(), self.clone());
        let Some((leading, factor)) = divisor.terms().max_by_key(by_degree) else { return (quotient, rest) };
        let divided = |(monomial, coefficient): (&Monomial, i128)| {
            let mut left = monomial.clone();
            for symbol in leading {
                left.remove(left.iter().position(|other| other == symbol)?);
            }
            (coefficient % factor == 0).then(|| Poly::from_terms([(left, coefficient / factor)]))
        };
        // Each step replaces a term by lesser ones, so the bound only guards against huge inputs.
        for _ in 0..200 {
            let Some(part) =
                rest.terms().filter(|&term| divided(term).is_some()).max_by_key(by_degree).and_then(divided)
            else {
                break;
            };
            rest = &rest - &(&part * divisor);
            quotient = &quotient + &part;
        }
        (quotient, rest)
    }
}

impl From<i128> for Poly {
    fn from(value: i128) -> Poly {
        Poly::from_terms([(Vec::new(), value)])
    }
}

impl From<Symbol> for Poly {
    fn from(symbol: Symbol) -> Poly {
        Poly::from_terms([(vec![symbol], 1)])
    }
}

impl Add for &Poly {
    type Output = Poly;

    fn add(self, other: &Poly) -> Poly {
        Poly::from_terms(
            self.terms().chain(other.terms()).map(|(monomial, coefficient)| (monomial.clone(), coefficient)),
        )
    }
}

impl Add<i128> for &Poly {
    type Output = Poly;

    fn add(self, amount: i128) -> Poly {
        self + &Poly::from(amount)
    }
}

impl Sub for &Poly {
    type Output = Poly;

    fn sub(self, other: &Poly) -> Poly {
        self + &-other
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
        Poly::from_terms(
            self.terms().map(|(monomial, coefficient)| (monomial.clone(), coefficient.saturating_mul(factor))),
        )
    }
}

impl Mul for &Poly {
    type Output = Poly;

    fn mul(self, other: &Poly) -> Poly {
        let products = self.terms().flat_map(|(left, a)| {
            other.terms().map(move |(right, b)| ([left.as_slice(), right.as_slice()].concat(), a.saturating_mul(b)))
        });
        Poly::from_terms(products)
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
        assert_eq!(offset.divide(&stride), (&i + 1, j));
    }
}
