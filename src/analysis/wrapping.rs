//! Discharges the [`obligations`] on integers: each is proven, tested at the launch, or given up.
//!
//! A subscript that depends on data cannot be tested. It is taken as a whole number all the same, since its
//! symbols are then free to be negative, and launch tests read them so.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use super::accesses::{Access, Accesses};
use super::guards;
use super::obligations::{self, Claim, Obligation, Use};
use super::poly::Poly;
use super::ranges::{self, Block, Side};
use super::solver::{self, System, at_least, with};
use super::walker::Probe;
use crate::ir::{BinaryOp, Expr, ExprKind, Label, Stmt, Type, UnaryOp, Vars, Wrap};
use crate::source::Span;

/// A subscript this far below zero would stand for an element past two thousand million, which no program means.
const NEARLY_ZERO: i128 = -(1 << 31);

/// What the launcher tests before a region starts.
#[derive(Clone, Debug)]
pub struct Premise {
    pub span: Span,
    pub holds: Expr,
}

#[derive(Default)]
pub struct Findings {
    /// By the address of the expression.
    pub wrapped: HashMap<*const Expr, Wrap>,
    /// Loops whose index may wrap.
    pub uncounted: BTreeSet<Label>,
    /// They hold the rest, unless either of those has changed what the analysis sees.
    pub premises: Vec<Premise>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Interval {
    least: i128,
    greatest: i128,
}

const NO_SIGN: Interval = Interval { least: 0, greatest: i128::MAX };

/// What becomes of one obligation.
enum Outcome {
    Holds,
    Test(Interval),
    /// Nothing bounds the value before the region runs.
    Unbounded,
    FailsBelowZero,
    Fails,
}

pub fn judge(stmts: &[Stmt], vars: &Vars) -> Findings {
    let mut by_address: HashMap<*const Expr, Vec<Obligation>> = HashMap::new();
    obligations::of(stmts)
        .into_iter()
        .for_each(|obligation| by_address.entry(obligation.expr).or_default().push(obligation));
    let mut findings = Findings::default();
    if by_address.is_empty() {
        return findings;
    }
    let (accesses, probes) = Accesses::with_probes(stmts, vars, &|expr| by_address.contains_key(&(expr as *const _)));
    let mut tested: BTreeMap<Interval, Vec<Access>> = BTreeMap::new();
    for Probe { expr: address, value } in probes {
        for obligation in &by_address[&address] {
            let mut prover = Prover { accesses: &accesses, value: value.clone() };
            match (prover.outcome(obligation), obligation.claim) {
                (Outcome::Holds, _) => {}
                (Outcome::Test(interval), _) => tested.entry(interval).or_default().push(prover.value),
                (Outcome::FailsBelowZero, _) => _ = findings.wrapped.entry(address).or_insert(Wrap::BelowZero),
                (Outcome::Fails | Outcome::Unbounded, Claim::EndsLoop { label, .. }) => {
                    _ = findings.uncounted.insert(label)
                }
                (Outcome::Fails | Outcome::Unbounded, _) => _ = findings.wrapped.insert(address, Wrap::Anyhow),
            }
        }
    }
    for (interval, values) in tested {
        for block in ranges::blocks(&accesses, values.iter()) {
            let holds = Prover { accesses: &accesses, value: values[0].clone() }.test(&block, interval);
            if holds.constant() != Some(1) && findings.premises.iter().all(|known| known.holds != holds) {
                findings.premises.push(Premise { span: values[0].span, holds });
            }
        }
    }
    findings
}

struct Prover<'a> {
    accesses: &'a Accesses,
    /// Its one subscript is the value.
    value: Access,
}

impl Prover<'_> {
    fn poly(&self) -> &Poly {
        &self.value.subscripts[0]
    }

    fn outcome(&mut self, obligation: &Obligation) -> Outcome {
        let is_invariant = self.accesses.symbols.depth(self.poly()) == 0;
        let purpose = match obligation.claim {
            Claim::EndsLoop { least, greatest, .. } => return self.proven_or_tested(Interval { least, greatest }),
            Claim::HasNoSign | Claim::MayHaveSign if !self.is_small() => return Outcome::Fails,
            Claim::HasNoSign if is_invariant => return self.proven_or_tested(NO_SIGN),
            Claim::HasNoSign | Claim::MayHaveSign => return self.proven(NO_SIGN),
            Claim::NearlyFits => Use::Subscript,
            Claim::Fits(purpose) => purpose,
        };
        // Addresses wrap at 64 bits just as these do.
        if obligation.expr.ty.size() == 8 {
            return if purpose > Use::Condition || self.is_small() { Outcome::Holds } else { Outcome::Fails };
        }
        let Some((least, greatest)) = obligation.expr.ty.limits() else { return Outcome::Holds };
        let (within, nearly) = (Interval { least, greatest }, Interval { least: least.min(NEARLY_ZERO), greatest });
        let unwrapped = self.accesses.symbols.as_subscript(self.poly(), self.value.loops.len());
        let is_plain = unwrapped == *self.poly();
        let trusted = |outcome| if let Outcome::Unbounded = outcome { Outcome::Holds } else { outcome };
        let is_computed = self.poly().as_symbol().is_none();
        match purpose {
            // Other products in conditions are mostly hashes, which would fail a test.
            Use::Data | Use::Condition if self.is_at_least(least) && self.is_offset() => self.proven_or_tested(within),
            Use::Data | Use::Condition => self.proven(within),
            Use::Control | Use::Index if is_plain && is_computed && (least < 0 || self.is_at_least(0)) => {
                trusted(self.proven_or_tested(within))
            }
            Use::Control => self.proven_or_tested(within),
            Use::Index if is_plain && (is_invariant || least < 0) => self.proven_or_tested(within),
            Use::Index | Use::Subscript => {
                self.value.subscripts = vec![unwrapped];
                match trusted(self.proven_or_tested(nearly)) {
                    Outcome::Holds | Outcome::Test(_) if purpose == Use::Index => Outcome::FailsBelowZero,
                    outcome => outcome,
                }
            }
        }
    }

    /// Whether the value is linear, or a subscript too.
    fn is_offset(&self) -> bool {
        self.poly().is_linear() || self.accesses.all.iter().any(|access| access.subscripts.contains(self.poly()))
    }

    fn proven(&self, interval: Interval) -> Outcome {
        let is_within = self.is_at_least(interval.least) && self.is_at_most(interval.greatest);
        if is_within { Outcome::Holds } else { Outcome::Fails }
    }

    fn proven_or_tested(&self, interval: Interval) -> Outcome {
        if let Outcome::Holds = self.proven(interval) {
            return Outcome::Holds;
        }
        let blocks = ranges::blocks(self.accesses, [&self.value].into_iter());
        let Some(bounds) = blocks.iter().map(|block| block.bounds().pop()?).collect::<Option<Vec<_>>>() else {
            return Outcome::Unbounded;
        };
        let mut ends =
            bounds.iter().flat_map(|bounds| bounds.last.iter().chain([&bounds.first])).filter_map(Expr::constant);
        let can_hold = interval.least <= interval.greatest
            && ends.all(|end| (interval.least..=interval.greatest).contains(&end.into()));
        if can_hold { Outcome::Test(interval) } else { Outcome::Fails }
    }

    /// What the types of the symbols in `polys` say of them. One of 64 bits counts as a `long`.
    fn limits<'p>(&self, polys: impl Iterator<Item = &'p Poly>) -> System {
        let symbols: BTreeSet<_> = polys.flat_map(Poly::symbols).collect();
        let bounds = |symbol| {
            let (least, greatest) = self.accesses.symbols.meaning(symbol)?.ty.filter(|ty| ty.size() < 8)?.limits()?;
            Some([at_least(&symbol.into(), &least.into()), at_least(&greatest.into(), &symbol.into())])
        };
        symbols.into_iter().filter_map(bounds).flatten().collect()
    }

    fn is_nonnegative(&self, poly: &Poly) -> bool {
        let own = self.accesses.guards.domain(self.value.guard);
        let limits = self.limits(own.iter().flat_map(|cases| guards::polys(cases)).chain([self.poly()]));
        let mut choices = self.accesses.with_facts(own, &self.value, |_| true);
        choices.push(Rc::new(vec![limits]));
        solver::expand(&choices).iter().all(|situation| ranges::is_nonnegative(poly, situation))
    }

    fn is_at_least(&self, least: i128) -> bool {
        least <= i64::MIN.into() || self.is_nonnegative(&(self.poly() + -least))
    }

    fn is_at_most(&self, greatest: i128) -> bool {
        greatest >= i64::MAX.into() || self.is_nonnegative(&(&-self.poly() + greatest))
    }

    /// Whether a `long` holds the value, where its symbols are the sizes and indices of real arrays.
    fn is_small(&self) -> bool {
        let most = |&symbol: &_| match self.accesses.symbols.meaning(symbol).and_then(|meaning| meaning.ty) {
            Some(ty) if ty.size() < 8 => 256f64.powi(ty.size() as i32) / if ty.is_unsigned() { 1.0 } else { 2.0 },
            _ => 2f64.powi(31),
        };
        let terms = self
            .poly()
            .terms()
            .iter()
            .map(|term| term.coefficient.abs() as f64 * term.monomial.iter().map(most).product::<f64>());
        terms.sum::<f64>() < 2f64.powi(63)
    }

    fn test(&self, block: &Block, Interval { least, greatest }: Interval) -> Expr {
        let [Some(Side { first: low, last: high })] = block.sides.as_slice() else { return Expr::bool(false) };
        let within = |edge: &ranges::Edge, op, limit: i128, sign: i128| {
            let Ok(limit) = i64::try_from(limit) else { return Expr::bool(true) };
            let room = edge.poly.as_ref().map(|poly| &(poly + -i128::from(limit)) * sign);
            let is_proven = room
                .as_ref()
                .is_some_and(|room| ranges::is_nonnegative(room, &with(&block.when, self.limits([room].into_iter()))));
            let is_linear = room.is_some_and(|room| room.is_linear());
            match () {
                _ if is_proven || matches!(limit, i64::MIN | i64::MAX) => Expr::bool(true),
                _ if is_linear => self.accesses.symbols.sizes.comparison(op, edge.expr.clone(), Expr::long(limit)),
                _ => Expr::binary(op, in_double(&edge.expr), Expr::long(limit)),
            }
        };
        let holds = within(low, BinaryOp::Ge, least, 1).and(within(high, BinaryOp::Le, greatest, -1));
        (!block.condition(self.accesses)).or(holds)
    }
}

/// A bound in `double`, which is exact wherever the bound is near a limit of 32 bits.
fn in_double(bound: &Expr) -> Expr {
    use BinaryOp::{Add, Max, Min, Mul, Sub};
    match &bound.kind {
        ExprKind::Binary(op @ (Add | Sub | Mul | Min | Max), left, right) if bound.ty == Type::LONG => {
            Expr::binary(*op, in_double(left), in_double(right))
        }
        ExprKind::Unary(UnaryOp::Negate, operand) if bound.ty == Type::LONG => -in_double(operand),
        _ => bound.unwidened().clone().to(Type::DOUBLE),
    }
}
