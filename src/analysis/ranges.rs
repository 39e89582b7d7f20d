//! Which elements of an array are touched, as bounds that a launcher can compute beforehand.

use super::accesses::{Access, Accesses};
use super::overflow::Overflow;
use super::poly::{Division, Poly, Symbol};
use super::search::partition;
use super::solver::{self, Constraint, System, at_least, equal, with};
use super::symbols::Symbols;
use crate::ir::{BinaryOp, Bounds, Expr, Function, Runtime, Type};

/// A new block is joined only with one of the first or the latest so many.
const BLOCKS_TO_COMPARE: usize = 16;

/// A block of subscripts that holds what some accesses touch.
#[derive(Clone, Debug)]
pub struct Block {
    pub(super) when: System,
    /// `None` where nothing bounds a subscript.
    pub(super) sides: Vec<Option<Side>>,
    pub is_write: bool,
    /// Its edges are really reached.
    pub is_exact: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Side {
    pub first: Edge,
    pub last: Edge,
}

#[derive(Clone, Debug)]
pub(super) struct Edge {
    pub expr: Expr,
    /// The same, where no rounding or choice is in it.
    pub poly: Option<Poly>,
}

/// Few blocks that together hold all that the accesses touch.
pub fn blocks<'a>(accesses: &Accesses, chosen: impl Iterator<Item = &'a Access>) -> Vec<Block> {
    let symbols = &accesses.symbols;
    let mut blocks: Vec<Block> = Vec::new();
    let guards = |access: &Access| accesses.relevant_guards(access, |meaning| meaning.value.is_some());
    let likeness =
        |&access: &&'a Access| (&access.subscripts, guards(access), access.is_write, accesses.is_exact(access));
    for access in partition(chosen.map(Access::by_dimensions), likeness).into_iter().map(|alike| alike[0]) {
        for situation in solver::expand(&accesses.with_facts(guards(access), access, |meaning| meaning.value.is_none()))
        {
            let Some(when) = solver::project(&situation, &|symbol| symbols.is_parameter(symbol)) else { continue };
            let sides: Vec<_> =
                access.subscripts.iter().map(|subscript| side(symbols, &situation, &when, subscript)).collect();
            let is_exact = accesses.is_exact(access) && sides.iter().all(Option::is_some);
            let block = Block { when, sides, is_write: access.is_write, is_exact };
            if !to_compare(blocks.len()).any(|earlier| blocks[earlier].absorb(&block)) {
                blocks.push(block);
            }
        }
    }
    let writes: Vec<&Block> = blocks.iter().filter(|block| block.is_write).collect();
    let needed = |block: &Block| block.is_write || !to_compare(writes.len()).any(|write| writes[write].holds(block));
    blocks.iter().filter(|block| needed(block)).cloned().collect()
}

fn to_compare(count: usize) -> impl Iterator<Item = usize> {
    let first = count.min(BLOCKS_TO_COMPARE);
    (0..first).chain(count.saturating_sub(BLOCKS_TO_COMPARE).max(first)..count)
}

/// One block that holds all of `blocks` and needs no condition, where their edges can be ordered.
pub fn hull(blocks: &[Block]) -> Option<Block> {
    let (first, others) = blocks.split_first()?;
    let hull = others.iter().try_fold(first.clone(), |mut hull, block| {
        hull.sides = joined_sides(&hull, block)?;
        Some(hull)
    })?;
    Some(Block { when: Vec::new(), ..hull })
}

/// Bounds that hold one dimension of all of `blocks`, if each has any.
pub fn extent(blocks: &[Block], dim: usize) -> Option<Bounds> {
    let extreme = |op, a: Expr, b: Expr| if a == b { a } else { Expr::binary(op, a, b) };
    let sides: Vec<Bounds> = blocks.iter().map(|block| block.bounds().swap_remove(dim)).collect::<Option<_>>()?;
    sides.into_iter().reduce(|a, b| Bounds {
        first: extreme(BinaryOp::Min, a.first, b.first),
        last: a.last.zip(b.last).map(|(a, b)| extreme(BinaryOp::Max, a, b)),
    })
}

impl Side {
    /// What its edges say of it by themselves. That is nothing if the first may wrap round to below the last.
    fn nonempty(&self, symbols: &Symbols) -> Option<Constraint> {
        let is_safe = symbols.sizes.overflow(&self.first.expr) <= Overflow::Downwards;
        Some(at_least(self.last.poly.as_ref()?, self.first.poly.as_ref()?)).filter(|_| is_safe)
    }
}

impl Block {
    /// For each dimension, the bounds where there are any.
    pub fn bounds(&self) -> Vec<Option<Bounds>> {
        let bounds = |Side { first, last }: &Side| Bounds { first: first.expr.clone(), last: Some(last.expr.clone()) };
        self.sides.iter().map(|side| side.as_ref().map(bounds)).collect()
    }

    /// What must hold for it to be touched, beyond its not being empty.
    pub fn condition(&self, accesses: &Accesses) -> Expr {
        let nonempty: System =
            self.sides.iter().flatten().filter_map(|side| side.nonempty(&accesses.symbols)).collect();
        let needed = without_implied(self.when.clone(), &nonempty);
        let tests = needed.iter().filter_map(|constraint| accesses.symbols.test(constraint));
        tests.fold(Expr::bool(true), Expr::and)
    }

    fn applies_whenever(&self, other: &Block) -> bool {
        self.when.iter().all(|constraint| solver::implies(&other.when, constraint))
    }

    fn holds(&self, other: &Block) -> bool {
        let holds_side = |(mine, theirs): (&Option<Side>, &Option<Side>)| match (mine, theirs) {
            (Some(mine), Some(theirs)) => {
                at_most(&mine.first, &theirs.first, &other.when) && at_most(&theirs.last, &mine.last, &other.when)
            }
            (mine, _) => mine.is_none(),
        };
        (self.is_exact || !other.is_exact)
            && self.applies_whenever(other)
            && self.sides.iter().zip(&other.sides).all(holds_side)
    }

    /// Grows to hold `other` too, where one block can say both.
    fn absorb(&mut self, other: &Block) -> bool {
        if self.is_write != other.is_write {
            return false;
        }
        if self.holds(other) {
            return true;
        }
        if other.holds(self) {
            *self = other.clone();
            return true;
        }
        if self.is_exact != other.is_exact || !self.applies_whenever(other) || !other.applies_whenever(self) {
            return false;
        }
        joined_sides(self, other).map(|sides| self.sides = sides).is_some()
    }
}

fn joined_sides(a: &Block, b: &Block) -> Option<Vec<Option<Side>>> {
    let when: System = a.when.iter().filter(|constraint| solver::implies(&b.when, constraint)).cloned().collect();
    let ordered = |x: &Edge, y: &Edge| {
        let found = [(x, y), (y, x)].into_iter().find(|(low, high)| at_most(low, high, &when));
        found.map(|(low, high)| Side { first: low.clone(), last: high.clone() })
    };
    let joined = |sides: (&Option<Side>, &Option<Side>)| match sides {
        (Some(x), Some(y)) => {
            Some(Some(Side { first: ordered(&x.first, &y.first)?.first, last: ordered(&x.last, &y.last)?.last }))
        }
        (None, None) => Some(None),
        _ => None,
    };
    a.sides.iter().zip(&b.sides).map(joined).collect()
}

fn at_most(low: &Edge, high: &Edge, when: &System) -> bool {
    match (&low.poly, &high.poly) {
        (Some(low), Some(high)) => solver::implies(when, &at_least(high, low)),
        _ => low.expr == high.expr,
    }
}

pub(super) fn without_implied(mut constraints: System, given: &[Constraint]) -> System {
    for at in (0..constraints.len()).rev() {
        let candidate = constraints.remove(at);
        if !solver::implies(&with(given, constraints.clone()), &candidate) {
            constraints.insert(at, candidate);
        }
    }
    constraints
}

/// The least and greatest value of a subscript.
fn side(symbols: &Symbols, situation: &System, when: &System, subscript: &Poly) -> Option<Side> {
    if symbols.meanings_in(subscript).any(|meaning| meaning.from_data) {
        return None;
    }
    let mut varying = subscript.symbols().into_iter().filter(|&symbol| !symbols.is_parameter(symbol));
    let Some(symbol) = varying.find(|&symbol| subscript.coefficient(symbol).is_none()) else {
        return linear_side(symbols, situation, when, subscript);
    };

    // A linearised subscript: bound the row and the rest apart.
    let Division { quotient: factor, rest } = subscript.linear_in(symbol)?;
    let row = linear_side(symbols, situation, when, &symbol.into())?;
    let rest = side(symbols, situation, when, &rest)?;
    let times = symbols.expr(&factor)?;
    let edge = |own: &Edge, other: &Edge, rest: &Edge, op| match (&own.poly, &rest.poly) {
        (Some(own), Some(rest)) if is_nonnegative(&factor, when) => plain_edge(symbols, &(own * &factor) + rest),
        _ => {
            let [own, other] = [own, other].map(|edge| edge.expr.clone() * times.clone());
            Some(Edge { expr: Expr::binary(op, own, other) + rest.expr.clone(), poly: None })
        }
    };
    Some(Side {
        first: edge(&row.first, &row.last, &rest.first, BinaryOp::Min)?,
        last: edge(&row.last, &row.first, &rest.last, BinaryOp::Max)?,
    })
}

pub(super) fn is_nonnegative(poly: &Poly, when: &System) -> bool {
    let holds = |poly: &Poly| solver::implies(when, &at_least(poly, &0.into()));
    holds(poly)
        || poly
            .terms()
            .iter()
            .all(|term| term.coefficient > 0 && term.monomial.iter().all(|&symbol| holds(&symbol.into())))
}

fn plain_edge(symbols: &Symbols, poly: Poly) -> Option<Edge> {
    Some(Edge { expr: symbols.expr(&poly)?, poly: Some(poly) })
}

fn linear_side(symbols: &Symbols, situation: &System, when: &System, subscript: &Poly) -> Option<Side> {
    let value = Symbol::Unknown(0);
    let system = with(situation, [equal(&value.into(), subscript)]);
    let mut bounds = solver::project(&system, &|symbol| symbol == value || symbols.is_parameter(symbol))?;
    bounds.retain(|bound| bound.poly.has(value));

    let edge = |sign: i128| {
        let facing =
            bounds.iter().filter(|bound| bound.poly.coefficient(value).is_some_and(|factor| factor.signum() == sign));
        let limit = |bound: &Constraint| {
            let Division { quotient, rest } = bound.poly.linear_in(value)?;
            Limit::new(symbols, &rest * -sign, quotient.constant()?.abs(), sign > 0)
        };
        let limits: Vec<Limit> = without_implied(facing.cloned().collect(), when).iter().filter_map(limit).collect();
        tightest(symbols, &limits, sign > 0)
    };
    Some(Side { first: edge(1)?, last: edge(-1)? })
}

/// A fraction that a subscript does not pass.
struct Limit {
    numerator: Poly,
    denominator: i128,
    /// The fraction, rounded inwards.
    edge: Edge,
}

impl Limit {
    fn new(symbols: &Symbols, numerator: Poly, denominator: i128, is_lower: bool) -> Option<Limit> {
        let edge = if denominator == 1 {
            plain_edge(symbols, numerator.clone())?
        } else {
            let dividend = &numerator + if is_lower { denominator - 1 } else { 0 };
            let arguments = vec![symbols.expr(&dividend)?, Expr::long(denominator.try_into().ok()?)];
            Edge { expr: Expr::call(Function::Runtime(Runtime::FloorDiv), arguments, Type::LONG), poly: None }
        };
        Some(Limit { numerator, denominator, edge })
    }
}

/// One of the limits that is not the tightest may lie beyond what a `long` holds, and must then not be computed.
fn tightest(symbols: &Symbols, limits: &[Limit], is_lower: bool) -> Option<Edge> {
    let (first, others) = limits.split_first()?;
    if others.is_empty() {
        return Some(first.edge.clone());
    }
    let (op, inwards) =
        if is_lower { (BinaryOp::Max, Overflow::Upwards) } else { (BinaryOp::Min, Overflow::Downwards) };
    if limits.iter().all(|limit| [Overflow::Never, inwards].contains(&symbols.sizes.overflow(&limit.edge.expr))) {
        let expr = others
            .iter()
            .fold(first.edge.expr.clone(), |so_far, other| Expr::binary(op, so_far, other.edge.expr.clone()));
        return Some(Edge { expr, poly: None });
    }
    let beats = |other: &Limit| {
        let (mine, theirs) = (&first.numerator * other.denominator, &other.numerator * first.denominator);
        symbols.test(&if is_lower { at_least(&mine, &theirs) } else { at_least(&theirs, &mine) })
    };
    let is_tightest = others.iter().map(beats).try_fold(Expr::bool(true), |all, one| Some(all.and(one?)))?;
    let otherwise = tightest(symbols, others, is_lower)?.expr;
    Some(Edge { expr: Expr::select(is_tightest, first.edge.expr.clone(), otherwise), poly: None })
}
