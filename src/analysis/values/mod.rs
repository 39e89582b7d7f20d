//! Symbolic evaluation: the value of an expression as a polynomial, and of a condition as cases.
//!
//! Arithmetic counts as that of whole numbers unless it is marked as wrapped, and a value of 64 bits as a `long`.
//! A pointer is a symbol plus a number of elements.

mod conditions;
mod divisions;
mod facts;

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

pub use self::conditions::{Assumption, can_all_hold, operands_of_chain, strongest};
use self::divisions::Divisions;
use self::facts::{either, sign_facts};
use super::poly::Poly;
use super::solver::Cases;
use super::symbols::{Meaning, Symbols};
use crate::ir::{BinaryOp, Expr, ExprKind, Function, Runtime, Type, UnaryOp, VarId, VarSet, Vars, Wrap};

/// The nodes of a value that a launcher computes. Each assignment may double the size of what follows from it.
const MOST_NODES_OF_PARAMETER: usize = 200;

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
    /// The expression without the names of its scalars, so that loops with different indices share it.
    shape: Expr,
    /// The values of those scalars, and of the axes in it.
    inputs: Vec<Poly>,
    /// Of the arrays in it.
    versions: Vec<usize>,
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
    pub has_elements_as_parameters: bool,
    pub divisions: Divisions,
    initial: Scalars,
    /// For each array, a number that rises wherever its contents may change.
    versions: BTreeMap<VarId, usize>,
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
            has_elements_as_parameters: false,
            divisions: Divisions::default(),
            initial,
            versions: BTreeMap::new(),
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

    pub fn forget_contents(&mut self, arrays: &VarSet) {
        arrays.iter().for_each(|&array| *self.versions.entry(array).or_default() += 1);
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

    /// The value that a scalar had at a checkpoint.
    pub fn value_at(&mut self, checkpoint: Checkpoint, var: VarId) -> Poly {
        match self.assignments[checkpoint.0..].iter().find(|assignment| assignment.var == var) {
            Some(next) => next.previous.clone().unwrap_or_else(|| self.initial(var)),
            None => self.scalar(var),
        }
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
            let trend = ty.is_int().then(|| self.symbols.common_trend(&[then.clone(), otherwise.clone()])).flatten();
            let joined = self.symbols.add(|value| Meaning {
                trend,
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
            ExprKind::Int(truth) if expr.ty == Type::Bool => Some((*truth).into()),
            ExprKind::Unary(UnaryOp::Not, operand) => Some(&-&self.value(operand) + 1),
            _ if !expr.ty.is_int() => None,
            _ if expr.constant().is_some() => expr.constant().map(|value| i128::from(value).into()),
            // Such arithmetic is hashing, which is meant to wrap.
            _ if expr.ty.is_unsigned() && expr.operands().into_iter().any(is_huge) => None,
            ExprKind::Convert(inner) if inner.ty.is_int() && (expr.ty.size() >= 4 || inner.ty.fits_in(expr.ty)) => {
                Some(self.value(inner))
            }
            ExprKind::Unary(UnaryOp::Negate, operand) => Some(-&self.value(operand)),
            ExprKind::Binary(op, left, right) => self.division(expr).or_else(|| self.arithmetic(*op, left, right)),
            _ => self.division(expr),
        };
        poly.filter(Poly::is_small).unwrap_or_else(|| self.operation(expr))
    }

    /// An operand of a sum or a product, in which `-1u` counts as -1.
    fn term(&mut self, expr: &Expr) -> Poly {
        least_residue(expr).map_or_else(|| self.value(expr), |value| i128::from(value).into())
    }

    fn arithmetic(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> Option<Poly> {
        Some(match (op, right.constant()) {
            (BinaryOp::Add | BinaryOp::Sub, _) => {
                let (left, right) = (self.term(left), self.term(right));
                self.by_identities(if op == BinaryOp::Add { &left + &right } else { &left - &right })
            }
            (BinaryOp::Mul, _) => &self.term(left) * &self.term(right),
            (BinaryOp::Shl, Some(count @ 0..24)) => &self.value(left) * (1 << count),
            (BinaryOp::Shl, None)
                if !left.ty.is_unsigned() && left.constant().is_none() && !self.is_from_data(right) =>
            {
                &self.value(left) * &self.value(&Expr::binary(op, Expr::literal(1, left.ty), right.clone()))
            }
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
        let (mut shape, mut inputs) = (expr.clone(), Vec::new());
        shape.rewrite(&mut |part| {
            let var = part.var().filter(|var| scalars.contains(var))?;
            inputs.push(self.scalar(var));
            Some(Expr { ty: part.ty, kind: ExprKind::Var(VarId(0)) })
        });
        if !self.axes.is_empty() && expr.any(&|part| matches!(part.kind, ExprKind::Call(Function::Axis(_), _))) {
            inputs.extend(self.axes.values().cloned());
        }
        let versions = arrays.iter().map(|array| self.versions.get(array).copied().unwrap_or(0)).collect();
        let key = Operation { shape, inputs, versions };
        if let Some(known) = self.operations.get(&key) {
            return known.clone();
        }
        let rewritten = self.written.iter().rposition(|written| !written.is_disjoint(&arrays));
        let depth = key.inputs.iter().map(|input| self.symbols.depth(input)).chain(rewritten).max().unwrap_or(0);
        let is_small = |expr: &Expr| expr.size() <= MOST_NODES_OF_PARAMETER;
        let is_plain = |&array: &VarId| self.vars[array].host().is_some_and(|host| host.rows.is_none());
        let can_load = self.has_elements_as_parameters && rewritten.is_none() && arrays.iter().all(is_plain);
        let value = if (arrays.is_empty() || can_load) && is_small(expr) {
            self.computed_beforehand(expr).filter(is_small)
        } else {
            None
        };
        let (is_exact, from_data) = (value.is_some(), value.is_none() && self.is_from_data(expr));
        let (facts, as_subscript, ty) = (self.facts_of(expr), self.as_subscript(expr), Some(expr.ty));
        let trend = if depth > 0 && !from_data { self.trend_of(expr) } else { None };
        let divisor = self.divisor_of(expr);
        let symbol = self.symbols.add(|result| Meaning {
            divisor,
            identity: None,
            depth,
            value,
            facts: Rc::new(facts(result)),
            is_exact,
            from_data,
            is_counter: false,
            ty,
            as_subscript,
            trend,
        });
        if rewritten.is_none() || arrays.is_disjoint(&self.vars.volatile) {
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
        // The same goes for the guard that kept a subscript within its array.
        Some(if expr.is_load() { Expr::call(Function::Speculated, vec![copy], expr.ty) } else { copy })
    }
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
