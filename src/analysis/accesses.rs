//! Every array access of some statements, with its subscripts and guards as polynomials.
//!
//! [`Accesses::of`] finds them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};
use std::rc::Rc;

use super::aliases::PointerAliases;
use super::guards::{self, GuardId, Guards};
use super::poly::{Poly, Symbol};
use super::solver::{Cases, Domain};
use super::symbols::{Meaning, Symbols};
use super::values::Evaluator;
use crate::ir::{Expr, Label, Place, VarId, VarSet, Vars};
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Access {
    /// As the user wrote it.
    pub place: Place,
    pub span: Span,
    pub is_write: bool,
    /// The statement's number, in the order of [`visit::walk`](crate::ir::visit::walk).
    pub statement: usize,
    /// Outermost first.
    pub loops: Vec<Label>,
    /// More than loop bounds guards it.
    pub is_conditional: bool,
    /// It stands in an `atomic` construct.
    pub is_atomic: bool,
    pub route: Route,
    /// For a pointee, the first is a pointer that is not moved on from another, and the second counts from there.
    pub(super) subscripts: Vec<Poly>,
    /// It happens only where this guard and its ancestors hold.
    pub(super) guard: GuardId,
    /// For an argument: the symbols over which its subscripts range within the one call.
    pub(super) axes: Vec<Symbol>,
    /// Where several of the array's dimensions have become one flattened subscript: the access as it was before.
    pub(super) as_written: Option<Box<Access>>,
}

impl Access {
    /// With a subscript for each of the array's own dimensions.
    pub(super) fn by_dimensions(&self) -> &Access {
        self.as_written.as_deref().unwrap_or(self)
    }
}

/// How an access reaches its elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// The statement loads or stores the place.
    Direct,
    /// It passes a reference to a procedure.
    Argument,
    /// It takes the array's address. The access stands for all that pointers then do, and is in no dependence.
    Address,
}

/// How a counted loop's iterations are numbered.
#[derive(Debug)]
pub(super) struct Counter {
    /// Loops that follow each other share it, so that alike accesses in them have equal subscripts.
    pub symbol: Symbol,
    /// The sign of its change from one iteration to the next, or 0 if that is unknown.
    pub sign: i128,
    /// The distance from the index's first value to its limit.
    pub reach: Poly,
    /// The change of the index for a change of one in the symbol.
    pub scale: i128,
    /// The change of the symbol from one iteration to the next, where that is no constant.
    pub step: Option<Poly>,
    /// The symbol takes every value within the bounds.
    pub is_dense: bool,
    pub bounds: Rc<Cases>,
}

/// Consecutive elements that a loop has appended to a list, as with `list[count++] = x`.
#[derive(Debug)]
pub(super) struct Run {
    pub first: Vec<Poly>,
    /// The dimension along which they lie.
    pub dim: usize,
    pub length: Poly,
    /// They have been written from this point on, which lies under the guard.
    pub before_access: usize,
    pub guard: GuardId,
    /// Those around the loop that appends.
    pub loops: Vec<Label>,
}

/// What lies inside a loop.
#[derive(Debug)]
pub(super) struct LoopBody {
    /// Indices into [`Accesses::all`].
    pub accesses: Range<usize>,
    /// It holds in each iteration.
    pub guard: GuardId,
    /// 1 for an outermost loop.
    pub depth: usize,
}

#[derive(Debug, Default)]
pub struct Accesses {
    /// In the order that they run within an iteration.
    pub all: Vec<Access>,
    /// Indices into `all`.
    pub(super) by_array: BTreeMap<VarId, Vec<usize>>,
    pub(super) bodies: BTreeMap<Label, LoopBody>,
    pub(super) counters: BTreeMap<Label, Counter>,
    /// For the arrays that are read and written, and for each dimension: the subscripts that a program may use.
    pub(super) declared: BTreeMap<VarId, Vec<Option<RangeInclusive<Poly>>>>,
    pub(super) runs: BTreeMap<VarId, Vec<Run>>,
    pub(super) guards: Guards,
    pub(super) symbols: Symbols,
    pub(super) aliases: PointerAliases,
    pub(super) over_budget: RefCell<VarSet>,
}

impl Accesses {
    /// The accesses to `array` inside the loop `within`, or anywhere.
    pub fn to(&self, array: VarId, within: Option<Label>) -> impl Iterator<Item = &Access> {
        self.indices(array, within).iter().map(|&at| &self.all[at])
    }

    pub(super) fn indices(&self, array: VarId, within: Option<Label>) -> &[usize] {
        let own = self.by_array.get(&array).map_or(&[][..], Vec::as_slice);
        let Range { start, end } = within.map_or(0..self.all.len(), |label| self.range(label));
        &own[own.partition_point(|&at| at < start)..own.partition_point(|&at| at < end)]
    }

    /// The accesses in a loop's body.
    pub fn inside(&self, label: Label) -> &[Access] {
        &self.all[self.range(label)]
    }

    fn range(&self, label: Label) -> Range<usize> {
        self.bodies.get(&label).map_or(0..0, |body| body.accesses.clone())
    }

    /// Whether loads and stores that name `array` are the only way in which the statements reach its elements, and
    /// different subscripts mean different elements.
    pub fn is_only_indexed(&self, array: VarId) -> bool {
        self.aliases.of(array).next().is_none() && self.to(array, None).all(|access| access.route == Route::Direct)
    }

    /// The arrays about which a question has so far got the safe answer, for want of budget.
    pub fn over_budget(&self) -> VarSet {
        self.over_budget.borrow().clone()
    }

    /// Whether the access is sure to touch every element that its constraints allow.
    pub fn is_exact(&self, access: &Access) -> bool {
        self.guards[access.guard].is_exact && self.meanings(access).all(|meaning| meaning.is_exact)
    }

    /// Whether a subscript depends on what an array holds.
    pub fn is_indirect(&self, access: &Access) -> bool {
        self.meanings(access).any(|meaning| meaning.from_data && meaning.depth > 0)
    }

    /// Whether the elements of `array` that a loop touches depend on what some array holds.
    pub fn depends_on_data(&self, array: VarId, within: Label) -> bool {
        self.to(array, Some(within)).any(|access| self.meanings(access).any(|meaning| meaning.from_data))
    }

    /// Whether the subscripts are sums of multiples of loop indices.
    pub fn is_affine(&self, access: &Access) -> bool {
        self.meanings(access).all(|meaning| meaning.is_counter || meaning.depth == 0)
    }

    /// Whether the access names one element throughout the analysed statements.
    pub fn is_fixed(&self, access: &Access) -> bool {
        self.meanings(access).all(|meaning| meaning.depth == 0)
    }

    fn meanings(&self, access: &Access) -> impl Iterator<Item = &Meaning> {
        access.subscripts.iter().flat_map(|subscript| self.symbols.meanings_in(subscript))
    }

    /// The access's guards, and the facts of the `wanted` symbols in them and in its subscripts.
    pub(super) fn domain(&self, access: &Access, wanted: impl Fn(&Meaning) -> bool) -> Domain {
        self.with_facts(self.guards.domain(access.guard), access, wanted)
    }

    /// The access's guards, less those that say nothing of its subscripts, its loops and the `shared` symbols.
    pub(super) fn relevant_guards(&self, access: &Access, shared: impl Fn(&Meaning) -> bool) -> Domain {
        let mut domain = self.guards.domain(access.guard);
        if access.is_conditional {
            guards::drop_irrelevant(&mut domain, &access.subscripts, &self.symbols, shared);
        }
        domain
    }

    /// Those of the access's guards and facts that matter between iterations of the loop at `depth`.
    pub(super) fn relevant_domain(&self, access: &Access, depth: usize) -> Domain {
        self.with_facts(self.relevant_guards(access, |meaning| meaning.depth < depth), access, |_| true)
    }

    pub(super) fn with_facts(&self, mut guards: Domain, access: &Access, wanted: impl Fn(&Meaning) -> bool) -> Domain {
        // Of a guard with several cases, some operands may have been skipped.
        let polys = |is_sure: bool| {
            guards
                .iter()
                .rev()
                .filter(move |cases| (cases.len() == 1) == is_sure)
                .flat_map(|cases| guards::polys(cases))
        };
        let facts =
            self.symbols.facts_where_computed(access.subscripts.iter().chain(polys(true)), polys(false), wanted);
        guards.extend(facts);
        guards
    }
}

/// `a - b`, where that is the same whatever the variables hold.
pub fn constant_difference(a: &Expr, b: &Expr, vars: &Vars) -> Option<i128> {
    let mut values = Evaluator::new(vars, Default::default());
    (&values.value(a) - &values.value(b)).constant()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stride {
    Zero,
    Unit,
    Near,
    Far,
}
