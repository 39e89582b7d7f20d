//! Conditions as cases of linear constraints.

use std::rc::Rc;

use super::{Evaluator, has_order};
use crate::analysis::poly::Poly;
use crate::analysis::search::partition;
use crate::analysis::solver::{self, Cases, Constraint, Domain, System, above, at_least, equal, with};
use crate::ir::{BinaryOp, Expr, ExprKind, Type, UnaryOp, VarSet, Vars};

/// The operands of one chain of `&&` or `||` that are looked into.
const MOST_OPERANDS: usize = 16;

impl Evaluator<'_> {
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
        // An element of a mask is true or false, and not of either sign.
        let element = left.unwidened();
        if matches!(op, Eq | Ne) && right.is_literal(0) && element.is_load() && element.ty.size() == 1 {
            return Some(vec![vec![self.flag(element, op == Ne)]]);
        }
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
    solver::can_hold(&domain)
}

/// A launcher's test, which matters only in the runs where something else holds.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Assumption {
    pub test: Expr,
    pub matters_if: Vec<Expr>,
}

/// The tests, less those that the others imply wherever they matter.
pub fn strongest(assumptions: impl Iterator<Item = Assumption>, vars: &Vars) -> Vec<Expr> {
    const MOST_COMPARED: usize = 12;
    let alike = partition(assumptions, |assumption| assumption.test.clone());
    let compared = &alike[..if alike.len() > 1 { alike.len().min(MOST_COMPARED) } else { 0 }];
    let mut values = Evaluator::new(vars, VarSet::new());
    let tests: Vec<Cases> = compared.iter().map(|same| values.cases(&same[0].test, true)).collect();
    let mut common_ground = |same: &Vec<Assumption>| -> System {
        let shared = same[0].matters_if.iter().filter(|&it| same.iter().all(|other| other.matters_if.contains(it)));
        shared.map(|it| values.cases(it, true)).filter(|cases| cases.len() == 1).flatten().flatten().collect()
    };
    let grounds: Vec<System> = compared.iter().map(&mut common_ground).collect();
    let mut dropped = Vec::new();
    for at in (0..tests.len()).rev() {
        dropped.push(at);
        let kept = (0..tests.len()).filter(|other| !dropped.contains(other) && tests[*other].len() == 1);
        let kept: System = kept.flat_map(|other| tests[other][0].clone()).collect();
        let is_implied = |&at: &usize| {
            let known = with(&kept, grounds[at].clone());
            tests[at].iter().any(|case| case.iter().all(|claim| solver::implies(&known, claim)))
        };
        if !dropped.iter().rev().all(is_implied) {
            dropped.pop();
        }
    }
    (0..alike.len()).filter(|at| !dropped.contains(at)).map(|at| alike[at][0].test.clone()).collect()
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
