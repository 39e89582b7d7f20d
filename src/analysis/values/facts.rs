//! What is known of a value that is no polynomial, such as a quotient or a minimum.

use super::{Evaluator, has_order};
use crate::analysis::poly::Poly;
use crate::analysis::solver::{Cases, System, above, at_least, equal, with};
use crate::ir::{BinaryOp, Expr, ExprKind, Function, Runtime, Type};

impl Evaluator<'_> {
    pub(super) fn facts_of(&mut self, expr: &Expr) -> Box<dyn Fn(&Poly) -> Cases> {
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
                Box::new(move |quotient| {
                    remainder_facts(&(&dividend - &(quotient * &divisor)), &dividend, &divisor).into()
                })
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

    /// See [`Meaning::divisor`](crate::analysis::symbols::Meaning::divisor).
    pub(super) fn divisor_of(&mut self, expr: &Expr) -> Option<Poly> {
        let ExprKind::Binary(BinaryOp::Rem, _, divisor) = &expr.kind else { return None };
        (expr.ty.is_int() && divisor.constant().is_none()).then(|| self.value(divisor))
    }

    /// See [`Meaning::trend`](crate::analysis::symbols::Meaning::trend).
    pub(super) fn trend_of(&mut self, expr: &Expr) -> Option<Poly> {
        let followed: Vec<&Expr> = match &expr.kind {
            _ if !expr.ty.is_int() => return None,
            ExprKind::Select(_, left, right) | ExprKind::Binary(BinaryOp::Min | BinaryOp::Max, left, right) => {
                vec![left, right]
            }
            ExprKind::Binary(BinaryOp::Rem | BinaryOp::BitAnd, dividend, _) => vec![dividend],
            ExprKind::Call(Function::Runtime(Runtime::Abs | Runtime::Modulo) | Function::Wrapped(_), operands) => {
                vec![&operands[0]]
            }
            _ => return None,
        };
        let values: Vec<Poly> = followed.into_iter().map(|operand| self.value(operand)).collect();
        self.symbols.common_trend(&values)
    }

    /// Facts of a result from zero to just below `limit + extra`.
    fn below(&mut self, limit: &Expr, extra: i128) -> Box<dyn Fn(&Poly) -> Cases> {
        let limit = &self.value(limit) + extra;
        Box::new(move |result| vec![vec![at_least(result, &0.into()), above(&limit, result)]])
    }
}

pub fn sign_facts(value: &Poly, ty: Type) -> Cases {
    if ty.is_unsigned() && ty != Type::SIZE { vec![vec![at_least(value, &0.into())]] } else { Vec::new() }
}

pub fn either(result: &Poly, arms: [(&Cases, &Poly); 2]) -> Cases {
    arms.iter().flat_map(|(cases, value)| cases.iter().map(|case| with(case, [equal(result, value)]))).collect()
}

/// A truncating division's rest has the dividend's sign, and is smaller than the divisor.
pub fn remainder_facts(rest: &Poly, dividend: &Poly, divisor: &Poly) -> [System; 2] {
    let zero = Poly::default();
    [
        vec![at_least(rest, &zero), at_least(dividend, rest), above(divisor, rest)],
        vec![above(&zero, dividend), at_least(&zero, rest), at_least(rest, dividend), above(rest, &-divisor)],
    ]
}
