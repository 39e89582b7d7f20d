//! What the symbols of one analysis stand for.

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use super::overflow::Sizes;
use super::poly::{Poly, Symbol, Term};
use super::solver::{Cases, Constraint, Domain, equal};
use crate::ir::{BinaryOp, Expr, Type};

#[derive(Clone, Debug, Default)]
pub struct Meaning {
    /// It may change with each iteration of this many enclosing loops.
    pub depth: usize,
    /// Computes it before the analysed statements run.
    pub value: Option<Expr>,
    /// What is known of it, whichever guards hold.
    pub facts: Rc<Cases>,
    /// For a quotient or a remainder, unless this is a constant. Its facts hold only where this is not zero.
    pub divisor: Option<Poly>,
    /// For a quotient or a remainder that varies: `divisor × quotient + remainder - dividend`, which is zero.
    pub identity: Option<Poly>,
    /// Every value that the constraints on it allow does occur.
    pub is_exact: bool,
    /// It depends on what an array holds.
    pub from_data: bool,
    /// It numbers the iterations of a loop.
    pub is_counter: bool,
    /// A type that holds it, if one is known.
    pub ty: Option<Type>,
    /// For a value that may wrap: what it equals in any run in which it chooses an element.
    pub as_subscript: Option<Poly>,
    /// What it moves with in most iterations, as `(i + 1) % n` does with `i`. This is only for estimates.
    pub trend: Option<Poly>,
}

#[derive(Debug, Default)]
pub struct Symbols {
    meanings: Vec<Meaning>,
    pub sizes: Sizes,
}

impl Symbols {
    /// `define` gets the new symbol, so that facts can speak of it.
    pub fn add(&mut self, define: impl FnOnce(&Poly) -> Meaning) -> Poly {
        let symbol = Poly::from(Symbol::Value(self.meanings.len() as u32));
        self.meanings.push(define(&symbol));
        symbol
    }

    /// For symbols whose facts speak of each other.
    pub fn amend(&mut self, symbol: Symbol, change: impl FnOnce(&mut Meaning)) {
        if let Symbol::Value(id) = symbol {
            change(&mut self.meanings[id as usize]);
        }
    }

    pub fn unknown(&mut self, depth: usize) -> Poly {
        self.add(|_| Meaning { depth, from_data: true, ..Meaning::default() })
    }

    pub fn meaning(&self, symbol: Symbol) -> Option<&Meaning> {
        match symbol {
            Symbol::Value(id) | Symbol::Primed(id) => Some(&self.meanings[id as usize]),
            Symbol::Unknown(_) => None,
        }
    }

    pub fn meanings_in(&self, poly: &Poly) -> impl Iterator<Item = &Meaning> {
        poly.occurrences().filter_map(|symbol| self.meaning(symbol))
    }

    pub fn depth(&self, poly: &Poly) -> usize {
        self.meanings_in(poly).map(|meaning| meaning.depth).max().unwrap_or(0)
    }

    /// Whether a launcher can compute the symbol beforehand.
    pub fn is_parameter(&self, symbol: Symbol) -> bool {
        self.meaning(symbol).is_some_and(|meaning| meaning.value.is_some())
    }

    /// The pointer from which `pointer` lies some elements away.
    pub fn base_pointer(&self, pointer: &Poly) -> Poly {
        let is_pointer =
            |&symbol: &Symbol| self.meaning(symbol).and_then(|meaning| meaning.ty).is_some_and(Type::is_pointer);
        pointer.occurrences().find(is_pointer).map_or_else(|| pointer.clone(), Poly::from)
    }

    /// The value of a subscript inside `depth` loops. Outside the innermost, a wrapped value may be all that a later
    /// analysis sees, so that one stays as it is.
    pub fn as_subscript(&self, poly: &Poly, depth: usize) -> Poly {
        let unwrapped = |symbol| self.meaning(symbol).filter(|found| found.depth == depth)?.as_subscript.clone();
        if poly.occurrences().all(|symbol| unwrapped(symbol).is_none()) {
            return poly.clone();
        }
        poly.map(&|symbol| unwrapped(symbol).unwrap_or_else(|| symbol.into()))
    }

    /// With each symbol that has a [`Meaning::trend`] replaced by that.
    pub fn trend(&self, poly: &Poly) -> Poly {
        let of = |symbol| self.meaning(symbol)?.trend.clone();
        if poly.occurrences().all(|symbol| of(symbol).is_none()) {
            return poly.clone();
        }
        poly.map(&|symbol| of(symbol).unwrap_or_else(|| symbol.into()))
    }

    /// The trend of a value that is one of these: that of the one which varies soonest.
    pub fn common_trend(&self, values: &[Poly]) -> Option<Poly> {
        let trends = values.iter().rev().map(|value| self.trend(value));
        trends
            .max_by_key(|trend| self.depth(trend))
            .filter(|trend| self.depth(trend) > 0 && trend.is_linear() && trend.is_small())
    }

    /// The polynomial in another iteration of the loop at `depth`, counted from 1.
    pub fn primed(&self, poly: &Poly, depth: usize) -> Poly {
        poly.rename(|symbol| match symbol {
            Symbol::Value(id) if self.meanings[id as usize].depth >= depth => Symbol::Primed(id),
            shared => shared,
        })
    }

    /// The facts of the `wanted` symbols in `polys`, and of those in the facts, as far as the nearest few go.
    pub fn facts<'a>(&self, polys: impl IntoIterator<Item = &'a Poly>, wanted: impl Fn(&Meaning) -> bool) -> Domain {
        self.facts_where_computed([], polys, wanted)
    }

    /// The same, where the program is known to have `computed` some further ones, and so not to have divided by zero.
    pub fn facts_where_computed<'a>(
        &self,
        computed: impl IntoIterator<Item = &'a Poly>,
        others: impl IntoIterator<Item = &'a Poly>,
        wanted: impl Fn(&Meaning) -> bool,
    ) -> Domain {
        const MOST_FACTS: usize = 12;
        let mut pending: VecDeque<Symbol> = computed.into_iter().flat_map(Poly::occurrences).collect();
        let nonzero: BTreeSet<&Poly> = pending.iter().filter_map(|&it| self.meaning(it)?.divisor.as_ref()).collect();
        pending.extend(others.into_iter().flat_map(Poly::occurrences));
        let (mut seen, mut facts) = (BTreeSet::new(), Vec::new());
        while let Some(symbol) = pending.pop_front().filter(|_| facts.len() < MOST_FACTS) {
            let meaning = self.meaning(symbol).filter(|meaning| wanted(meaning) && !meaning.facts.is_empty());
            let Some(meaning) = meaning.filter(|meaning| seen.insert(Rc::as_ptr(&meaning.facts))) else { continue };
            pending.extend(meaning.facts.iter().flatten().flat_map(|fact| fact.poly.occurrences()));
            facts.push(match meaning.divisor.as_ref().filter(|divisor| !nonzero.contains(divisor)) {
                Some(divisor) => Rc::new([&meaning.facts[..], &[vec![equal(divisor, &Poly::default())]]].concat()),
                None => meaning.facts.clone(),
            });
        }
        facts
    }

    /// Those of the divisions in the `polys`, and in those identities, that vary in the loop at `depth`. The facts hold
    /// the ones with constant divisors, which are left out here.
    pub fn identities(&self, polys: &[Poly], depth: usize) -> Vec<&Poly> {
        const MOST_IDENTITIES: usize = 4;
        let mut pending: VecDeque<Symbol> = polys.iter().flat_map(Poly::occurrences).collect();
        let mut found = Vec::new();
        while let Some(symbol) = pending.pop_front().filter(|_| found.len() < MOST_IDENTITIES) {
            let meaning = self.meaning(symbol).filter(|meaning| meaning.depth >= depth && meaning.divisor.is_some());
            if let Some(identity) = meaning.and_then(|it| it.identity.as_ref()).filter(|it| !found.contains(it)) {
                pending.extend(identity.occurrences());
                found.push(identity);
            }
        }
        found
    }

    /// A polynomial of parameters, as a `long`.
    pub fn expr(&self, poly: &Poly) -> Option<Expr> {
        let mut terms: Vec<&Term> = poly.terms().iter().collect();
        terms.sort_by_key(|term| {
            (term.monomial.is_empty(), term.coefficient < 0, std::cmp::Reverse(term.monomial.len()))
        });
        if terms.first().is_some_and(|term| term.coefficient < 0)
            && terms.last().is_some_and(|term| term.coefficient > 0)
        {
            terms.rotate_right(1);
        }
        let mut sum = None;
        for term in terms {
            let mut product = Expr::long(term.coefficient.abs().try_into().ok()?);
            for &symbol in &term.monomial {
                product = product * self.meaning(symbol)?.value.clone()?.to(Type::LONG);
            }
            sum = Some(match (sum, term.coefficient < 0) {
                (None, true) => -product,
                (None, false) => product,
                (Some(sum), true) => sum - product,
                (Some(sum), false) => sum + product,
            });
        }
        Some(sum.unwrap_or(Expr::long(0)))
    }

    /// A constraint on parameters, as a test.
    pub fn test(&self, constraint: &Constraint) -> Option<Expr> {
        let side = |sign: i128| {
            &constraint.poly.terms().iter().filter(|term| term.coefficient.signum() == sign).cloned().collect::<Poly>()
                * sign
        };
        let (high, low) = (side(1), side(-1));
        let (op, left, right) = match high.constant() {
            Some(_) => (BinaryOp::Le, self.expr(&low)?, self.expr(&high)?),
            None => (BinaryOp::Ge, self.expr(&high)?, self.expr(&low)?),
        };
        let op = if constraint.is_equality { BinaryOp::Eq } else { op };
        let flag = left.unwidened();
        Some(match (op, right.constant()) {
            (BinaryOp::Ge, Some(1)) if flag.ty == Type::Bool => flag.clone(),
            (BinaryOp::Le, Some(0)) if flag.ty == Type::Bool => !flag.clone(),
            _ => self.sizes.comparison(op, left, right),
        })
    }
}
