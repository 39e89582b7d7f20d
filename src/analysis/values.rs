//! Symbolic evaluation: the value of an expression as a polynomial, and of a condition as cases.
//!
//! Arithmetic counts as that of whole numbers unless it is marked as wrapped, and a value of 64 bits as a `long`.
//! A pointer is a symbol plus a number of elements.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::poly::Poly;
use super::solver::{self, Cases, Constraint, Domain, above, at_least, equal, with};
use super::symbols::{Meaning, Symbols};
use crate::ir::{BinaryOp, Expr, ExprKind, Function, Runtime, Type, UnaryOp, VarId, VarSet, Vars, Wrap};

/// The nodes of a value that a launcher computes. Each assignment may double the size of what follows from it.
const MOST_NODES_OF_PARAMETER: usize = 200;
/// The operands of one chain of `&&` or `||` that are looked into.
const MOST_OPERANDS: usize = 16;

pub type Scalars = BTreeMap<VarId, Poly>;

/// A point among the assignments.
#[derive(Clone, Copy)]
pub struct Checkpoint(usize);

struct Assignment {
    var: VarId,
    previous: Option<Poly>,
}

/// One arm of a branch: when it is taken, and what it assigns.
pub struct Arm<'a> {
    pub when: &'a Cases,
    pub assigned: Scalars,
}

#[derive(PartialEq, Eq, Hash)]
struct Operation {
    expr: Expr,
    /// The values of the scalars and axes in it.
    inputs: Vec<Poly>,
}

pub struct Evaluator<'a> {
    vars: &'a Vars,
    pub symbols: Symbols,
    /// A scalar that is missing still has its value from the start.
    scalars: Scalars,
    assignments: Vec<Assignment>,
    /// What the analysed statements write, then what each loop around this point does.
    pub written: Vec<VarSet>,
    /// Inside a reference's subscripts: the value of each axis.
    pub axes: BTreeMap<usize, Poly>,
    initial: Scalars,
    /// Equal operations on equal values share a symbol.
    operations: HashMap<Operation, Poly>,
}

impl<'a> Evaluator<'a> {
    pub fn new(vars: &'a Vars, written: VarSet) -> Self {
        let (scalars, initial) = Default::default();
        Evaluator {
            vars,
            symbols: Symbols::default(),
            scalars,
            assignments: Vec::new(),
            written: vec![written],
            axes: BTreeMap::new(),
            initial,
            operations: HashMap::new(),
        }
    }

    pub fn depth(&self) -> usize {
        self.written.len() - 1
    }

    pub fn forget(&mut self, var: VarId) {
        let meaning =
            Meaning { depth: self.depth(), from_data: true, ty: Some(self.vars[var].ty), ..Meaning::default() };
        let unknown = self.symbols.add(|_| meaning);
        self.assign(var, unknown);
    }

    pub fn assign(&mut self, var: VarId, value: Poly) {
        let previous = self.scalars.insert(var, value);
        self.assignments.push(Assignment { var, previous });
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint(self.assignments.len())
    }

    /// Takes back the assignments since the checkpoint, and returns the values that they had led to.
    pub fn rewind(&mut self, checkpoint: Checkpoint) -> Scalars {
        let mut reached = Scalars::new();
        for Assignment { var, previous } in self.assignments.drain(checkpoint.0..).rev() {
            let undone = match previous {
                Some(previous) => self.scalars.insert(var, previous),
                None => self.scalars.remove(&var),
            };
            reached.entry(var).or_insert(undone.unwrap_or_default());
        }
        reached
    }

    pub fn forget_since(&mut self, checkpoint: Checkpoint) {
        self.rewind(checkpoint).into_keys().for_each(|var| self.forget(var));
    }

    pub fn scalar(&mut self, var: VarId) -> Poly {
        self.scalars.get(&var).cloned().unwrap_or_else(|| self.initial(var))
    }

    fn initial(&mut self, var: VarId) -> Poly {
        let (vars, symbols) = (self.vars, &mut self.symbols);
        let define = |value: &Poly| {
            // Only the host's values have passed the region's premises.
            let facts = if vars[var].host().is_some() { sign_facts(value, vars[var].ty) } else { Vec::new() };
            let ty = Some(vars[var].ty);
            let value = (!vars[var].ty.is_pointer()).then(|| vars.read(var));
            Meaning { value, facts: Rc::new(facts), ty, is_exact: true, ..Meaning::default() }
        };
        self.initial.entry(var).or_insert_with(|| symbols.add(define)).clone()
    }

    /// Makes the scalars what they are after a branch, from what they were before it.
    pub fn join(&mut self, first: Arm, second: Arm) {
        let assigned: VarSet = first.assigned.keys().chain(second.assigned.keys()).copied().collect();
        for var in assigned {
            let [then, otherwise] =
                [&first, &second].map(|arm| arm.assigned.get(&var).cloned().unwrap_or_else(|| self.scalar(var)));
            if then == otherwise {
                self.assign(var, then);
                continue;
            }
            let from_data =
                [&then, &otherwise].iter().any(|value| self.symbols.meanings_in(value).any(|m| m.from_data));
            let (depth, ty) = (self.depth(), self.vars[var].ty);
            let facts = |value: &Poly| match ty.limits() {
                Some(_) => Rc::new(either(value, [(first.when, &then), (second.when, &otherwise)])),
                None => Rc::default(),
            };
            let joined = self.symbols.add(|value| Meaning {
                depth,
                facts: facts(value),
                from_data,
                ty: Some(ty),
                ..Meaning::default()
            });
            self.assign(var, joined);
        }
    }

    pub fn value(&mut self, expr: &Expr) -> Poly {
        let is_huge = |part: &Expr| least_residue(part).is_some_and(|value| value.unsigned_abs() >= 1 << 24);
        let poly = match &expr.kind {
            ExprKind::Var(var) => return self.scalar(*var),
            ExprKind::Call(Function::Axis(dimension), _) => self.axes.get(dimension).cloned(),
            ExprKind::Call(Function::Advance, pair) => Some(&self.value(&pair[0]) + &self.value(&pair[1])),
            ExprKind::Call(Function::Runtime(Runtime::Wide), same) => Some(self.value(&same[0])),
            _ if !expr.ty.is_int() => None,
            _ if expr.constant().is_some() => expr.constant().map(|value| i128::from(value).into()),
            // Such arithmetic is hashing, which is meant to wrap.
            _ if expr.ty.is_unsigned() && expr.operands().into_iter().any(is_huge) => None,
            ExprKind::Convert(inner) if inner.ty.is_int() && (expr.ty.size() >= 4 || inner.ty.fits_in(expr.ty)) => {
                Some(self.value(inner))
            }
            ExprKind::Unary(UnaryOp::Negate, operand) => Some(-&self.value(operand)),
            ExprKind::Binary(op, left, right) => self.arithmetic(*op, left, right),
            _ => None,
        };
        poly.filter(Poly::is_small).unwrap_or_else(|| self.operation(expr))
    }

    /// An operand of a sum or a product, in which `-1u` counts as -1.
    fn term(&mut self, expr: &Expr) -> Poly {
        least_residue(expr).map_or_else(|| self.value(expr), |value| i128::from(value).into())
    }

    fn arithmetic(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> Option<Poly> {
        Some(match (op, right.constant()) {
            (BinaryOp::Add, _) => &self.term(left) + &self.term(right),
            (BinaryOp::Sub, _) => &self.term(left) - &self.term(right),
            (BinaryOp::Mul, _) => &self.term(left) * &self.term(right),
            (BinaryOp::Shl, Some(count @ 0..24)) if !left.ty.is_unsigned() => &self.value(left) * (1 << count),
            (BinaryOp::Rem, Some(divisor @ 1..)) if !left.ty.is_unsigned() && !self.is_from_data(left) => {
                let quotient = self.value(&Expr::binary(BinaryOp::Div, left.clone(), right.clone()));
                &self.value(left) - &(&quotient * i128::from(divisor))
            }
            _ => return None,
        })
    }

    /// What a marked expression equals where it chooses an element.
    fn as_subscript(&mut self, expr: &Expr) -> Option<Poly> {
        let ExprKind::Call(Function::Wrapped(Wrap::BelowZero), marked) = &expr.kind else { return None };
        let whole = self.value(&marked[0]);
        Some(self.symbols.as_subscript(&whole, self.depth()))
    }

    fn is_from_data(&mut self, expr: &Expr) -> bool {
        expr.has_load()
            || expr.reads().into_iter().any(|var| {
                let value = self.scalar(var);
                self.symbols.meanings_in(&value).any(|meaning| meaning.from_data)
            })
    }

    /// A symbol for what is no polynomial.
    fn operation(&mut self, expr: &Expr) -> Poly {
        let (arrays, scalars): (VarSet, VarSet) = expr.reads().iter().partition(|&&var| self.vars[var].is_array());
        let mut inputs: Vec<Poly> = scalars.iter().map(|&var| self.scalar(var)).collect();
        if !self.axes.is_empty() && expr.any(&|part| matches!(part.kind, ExprKind::Call(Function::Axis(_), _))) {
            inputs.extend(self.axes.values().cloned());
        }
        let key = Operation { expr: expr.clone(), inputs };
        if let Some(known) = self.operations.get(&key) {
            return known.clone();
        }
        let rewritten = self.written.iter().rposition(|written| !written.is_disjoint(&arrays));
        let depth = key.inputs.iter().map(|input| self.symbols.depth(input)).chain(rewritten).max().unwrap_or(0);
        let from_data = self.is_from_data(expr);
        let is_small = |expr: &Expr| expr.size() <= MOST_NODES_OF_PARAMETER;
        let value =
            if arrays.is_empty() && is_small(expr) { self.computed_beforehand(expr).filter(is_small) } else { None };
        let is_exact = value.is_some();
        let (facts, as_subscript, ty) = (self.facts_of(expr), self.as_subscript(expr), Some(expr.ty));
        let symbol = self.symbols.add(|result| Meaning {
            depth,
            value,
            facts: Rc::new(facts(result)),
            is_exact,
            from_data,
            is_counter: false,
            ty,
            as_subscript,
        });
        if rewritten.is_none() {
            self.operations.insert(key, symbol.clone());
        }
        symbol
    }

    fn computed_beforehand(&mut self, expr: &Expr) -> Option<Expr> {
        if let ExprKind::Var(var) = expr.kind {
            let value = self.scalar(var);
            let as_written = value.as_symbol().and_then(|symbol| self.symbols.meaning(symbol)?.value.clone());
            return Some(as_written.or_else(|| self.symbols.expr(&value))?.to(expr.ty));
        }
        // A procedure may trap where a guard would have kept it from being called.
        if expr.ty.is_pointer() || matches!(expr.kind, ExprKind::Call(Function::Axis(_) | Function::Procedure(_), _)) {
            return None;
        }
        let mut copy = expr.clone();
        for operand in copy.operands_mut() {
            *operand = self.computed_beforehand(operand)?;
        }
        // It is computed ahead of the guard that kept the divisor from being zero.
        if let ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor) = &copy.kind
            && copy.ty.is_int()
            && divisor.constant().is_none()
        {
            return Some(Expr::select((**divisor).clone(), copy.clone(), Expr::literal(0, expr.ty)));
        }
        Some(copy)
    }

    fn facts_of(&mut self, expr: &Expr) -> Box<dyn Fn(&Poly) -> Cases> {
        let ty = expr.ty;
        match &expr.kind {
            _ if !expr.ty.is_int() => Box::new(|_| Vec::new()),
            ExprKind::Select(condition, then, otherwise) => {
                let (holds, fails) = (self.cases(condition, true), self.cases(condition, false));
                let (then, otherwise) = (self.value(then), self.value(otherwise));
                Box::new(move |result| either(result, [(&holds, &then), (&fails, &otherwise)]))
            }
            ExprKind::Binary(op @ (BinaryOp::Min | BinaryOp::Max), left, right) => {
                let order = if *op == BinaryOp::Min { BinaryOp::Le } else { BinaryOp::Ge };
                let (left, right) = ((**left).clone(), (**right).clone());
                self.facts_of(&Expr::select(Expr::binary(order, left.clone(), right.clone()), left, right))
            }
            ExprKind::Call(Function::Runtime(Runtime::Abs), arguments) => {
                let value = &arguments[0];
                self.facts_of(&Expr::select(
                    Expr::binary(BinaryOp::Ge, value.clone(), Expr::int(0)),
                    value.clone(),
                    -value.clone(),
                ))
            }
            ExprKind::Binary(BinaryOp::Rem, _, divisor) if expr.ty.is_unsigned() && has_order(divisor) => {
                self.below(divisor, 0)
            }
            ExprKind::Binary(BinaryOp::BitAnd, _, mask) if mask.constant() >= Some(0) => self.below(mask, 1),
            // An offset that comes from data may stand for a negative one.
            ExprKind::Load(..) => Box::new(|_| Vec::new()),
            _ if expr.ty.is_unsigned() => Box::new(move |result| sign_facts(result, ty)),
            ExprKind::Binary(BinaryOp::Div, dividend, divisor) if divisor.constant() > Some(0) => {
                let (dividend, divisor) = (self.value(dividend), self.value(divisor));
                Box::new(move |quotient| remainder_facts(&(&dividend - &(quotient * &divisor)), &dividend, &divisor))
            }
            ExprKind::Binary(BinaryOp::Rem, dividend, divisor) => {
                let (dividend, divisor) = (self.value(dividend), self.value(divisor));
                let signs = move |rest: &Poly| {
                    [&divisor, &-&divisor].map(|size| remainder_facts(rest, &dividend, size)).concat()
                };
                Box::new(signs)
            }
            _ => Box::new(|_| Vec::new()),
        }
    }

    /// Facts of a result from zero to just below `limit + extra`.
    fn below(&mut self, limit: &Expr, extra: i128) -> Box<dyn Fn(&Poly) -> Cases> {
        let limit = &self.value(limit) + extra;
        Box::new(move |result| vec![vec![at_least(result, &0.into()), above(&limit, result)]])
    }

    /// The ways for `condition` to have the value `wanted`.
    pub fn cases(&mut self, condition: &Expr, wanted: bool) -> Cases {
        const MOST_CASES: usize = 8;
        if let Some(value) = condition.constant() {
            return if (value != 0) == wanted { vec![Vec::new()] } else { Vec::new() };
        }
        let cases = match &condition.kind {
            ExprKind::Unary(UnaryOp::Not, operand) => Some(self.cases(operand, !wanted)),
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), ..)
                if operands_of_chain(condition).len() > MOST_OPERANDS =>
            {
                // The first operands are likeliest to bound the subscripts, and a flag stands for the others.
                let first = operands_of_chain(condition).into_iter().take(MOST_OPERANDS);
                ((*op == BinaryOp::And) == wanted).then(|| {
                    let simple = first.map(|operand| self.cases(operand, wanted)).filter(|cases| cases.len() == 1);
                    let mut all: Vec<_> = simple.flatten().flatten().collect();
                    all.push(self.flag(condition, wanted));
                    vec![all]
                })
            }
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                let (left, right) = (self.cases(left, wanted), self.cases(right, wanted));
                Some(match (*op == BinaryOp::And) == wanted {
                    true => left.iter().flat_map(|a| right.iter().map(|b| with(a, b.clone()))).collect(),
                    false => [left, right].concat(),
                })
            }
            ExprKind::Convert(tested) if tested.ty.is_int() => {
                self.compared(BinaryOp::Ne, tested, &Expr::literal(0, tested.ty), wanted)
            }
            ExprKind::Binary(op, left, right) if op.is_comparison() && left.ty.is_int() => {
                self.compared(*op, left, right, wanted)
            }
            _ => None,
        };
        cases.filter(|cases| cases.len() <= MOST_CASES).unwrap_or_else(|| vec![vec![self.flag(condition, wanted)]])
    }

    /// The condition as one symbol, which is positive where it holds.
    fn flag(&mut self, condition: &Expr, wanted: bool) -> Constraint {
        let flag = self.value(&condition.clone().to(Type::Bool));
        if wanted { above(&flag, &0.into()) } else { at_least(&0.into(), &flag) }
    }

    fn compared(&mut self, op: BinaryOp, left: &Expr, right: &Expr, wanted: bool) -> Option<Cases> {
        use BinaryOp::{Eq, Ge, Gt, Le, Lt, Ne};
        let op = if wanted { op } else { op.negated() };
        if !matches!(op, Eq | Ne) && !has_order(left) {
            return has_order(right).then(|| self.compared(op.mirrored(), right, left, true))?;
        }
        // Such as `SIZE_MAX` for "no limit": what is negative as a `long` lies above all else.
        let may_be_huge = !matches!(op, Eq | Ne) && !has_order(right);
        if may_be_huge && !matches!(right.unmarked().kind, ExprKind::Var(_)) {
            return None;
        }
        let (a, b, zero) =
            (self.value(left), self.value(if may_be_huge { right.unmarked() } else { right }), Poly::default());
        let ways = match op {
            Lt => vec![above(&b, &a)],
            Le => vec![at_least(&b, &a)],
            Gt => vec![above(&a, &b)],
            Ge => vec![at_least(&a, &b)],
            Eq => vec![equal(&a, &b)],
            _ => vec![above(&b, &a), above(&a, &b)],
        };
        let mut cases: Cases = ways.into_iter().map(|way| vec![way]).collect();
        match op {
            Lt | Le if may_be_huge => cases.push(vec![above(&zero, &b)]),
            _ if may_be_huge => cases[0].push(at_least(&b, &zero)),
            _ => {}
        }
        Some(cases)
    }
}

/// Whether some values of the variables may pass all the `tests`.
pub fn can_all_hold<'a>(tests: impl Iterator<Item = &'a Expr>, vars: &Vars) -> bool {
    const MOST_TESTS: usize = 32;
    let mut values = Evaluator::new(vars, VarSet::new());
    let domain: Domain = tests.take(MOST_TESTS).map(|test| Rc::new(values.cases(test, true))).collect();
    !solver::expand(&domain).is_empty()
}

/// The operands of `a && b && c`, or of such a chain of another operator, in their order.
pub fn operands_of_chain(mut chain: &Expr) -> Vec<&Expr> {
    let (ExprKind::Binary(op, ..), mut operands) = (&chain.kind, Vec::new()) else { return vec![chain] };
    while let ExprKind::Binary(same, left, right) = &chain.kind
        && same == op
    {
        operands.push(&**right);
        chain = left;
    }
    operands.push(chain);
    operands.reverse();
    operands
}

/// Whether the expression's polynomial orders as it does. One of 64 bits that is marked may be negative.
fn has_order(expr: &Expr) -> bool {
    expr.ty != Type::SIZE || !expr.is_wrapped()
}

/// An integer constant as a signed number of its width.
fn least_residue(expr: &Expr) -> Option<i64> {
    let Type::Int { bytes, .. } = expr.ty else { return None };
    let is_literal = matches!(expr.kind, ExprKind::Int(_)) || expr.constant().is_some();
    is_literal.then(|| expr.clone().to(Type::signed(bytes)).constant())?
}

fn sign_facts(value: &Poly, ty: Type) -> Cases {
    if ty.is_unsigned() && ty != Type::SIZE { vec![vec![at_least(value, &0.into())]] } else { Vec::new() }
}

fn either(result: &Poly, arms: [(&Cases, &Poly); 2]) -> Cases {
    arms.iter().flat_map(|(cases, value)| cases.iter().map(|case| with(case, [equal(result, value)]))).collect()
}

/// A truncating division's rest has the dividend's sign, and is smaller than the divisor.
fn remainder_facts(rest: &Poly, dividend: &Poly, divisor: &Poly) -> Cases {
    let zero = Poly::default();
    vec![
        vec![at_least(rest, &zero), at_least(dividend, rest), above(divisor, rest)],
        vec![above(&zero, dividend), at_least(&zero, rest), at_least(rest, dividend), above(rest, &-divisor)],
    ]
}
