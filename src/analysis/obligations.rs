//! Finds the integer expressions whose exact values the analysis relies on, and that may not be their polynomials'.
//!
//! Sums, products and conversions that wrap keep a value right modulo a power of two. So within a run of them nothing
//! must be proven, and only the run's result must be in range, where it is used at all.

use std::collections::BTreeMap;

use crate::ir::{
    BinaryOp, Expr, ExprKind, For, Function, Label, Runtime, Stmt, StmtKind, Type, UnaryOp, VarId, Wrap, visit,
};

/// What a value is used for. The later ones matter more to a schedule.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    #[default]
    Data,
    Condition,
    /// It is assigned to a scalar that leads to one of the next two.
    Index,
    Control,
    /// A subscript, or the high end of a loop that must reach it. Neither can mean billions by a small negative number.
    Subscript,
}

#[derive(Clone, Copy, Debug)]
pub enum Claim {
    /// The value lies within its type.
    Fits(Use),
    /// It is marked as [`Wrap::BelowZero`], and does not wrap in any other way.
    NearlyFits,
    /// An unsigned value of 64 bits, or one that is compared as unsigned, is not negative as a `long`.
    HasNoSign,
    /// As that, of a variable in a comparison, where the analysis can take both ways.
    MayHaveSign,
    /// This loop's bound lies within these values, so that its index does not wrap.
    EndsLoop { label: Label, least: i128, greatest: i128 },
}

#[derive(Clone, Copy)]
pub struct Obligation<'a> {
    pub expr: &'a Expr,
    pub claim: Claim,
}

pub fn of(stmts: &[Stmt]) -> Vec<Obligation<'_>> {
    let mut finder = Finder { uses: BTreeMap::new(), found: Vec::new() };
    loop {
        let known = finder.uses.clone();
        finder.found.clear();
        visit::all(stmts).into_iter().rev().for_each(|stmt| finder.statement(stmt));
        if finder.uses == known {
            return finder.found;
        }
    }
}

/// Whether this very operation may give another value than it would on whole numbers. The analysis sees through no
/// conversion to fewer than 32 bits, so those do not count.
fn wraps(expr: &Expr) -> bool {
    match &expr.kind {
        _ if expr.constant().is_some() => false,
        ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, ..) | ExprKind::Unary(UnaryOp::Negate, _) => {
            expr.ty.is_unsigned()
        }
        ExprKind::Binary(BinaryOp::Shl, _, count) => expr.ty.is_unsigned() && matches!(count.constant(), Some(0..24)),
        ExprKind::Convert(inner) => {
            inner.ty.is_int() && expr.ty.is_int() && expr.ty.size() >= 4 && !inner.ty.fits_in(expr.ty)
        }
        _ => false,
    }
}

struct Finder<'a> {
    uses: BTreeMap<VarId, Use>,
    found: Vec<Obligation<'a>>,
}

impl<'a> Finder<'a> {
    fn require(&mut self, expr: &'a Expr, claim: Claim) {
        self.found.push(Obligation { expr, claim });
    }

    fn statement(&mut self, stmt: &'a Stmt) {
        match &stmt.kind {
            StmtKind::Assign(place, value) => {
                place.subscripts.iter().for_each(|subscript| self.value(subscript, Use::Subscript));
                self.value(value, self.uses.get(&place.var).copied().unwrap_or_default());
            }
            StmtKind::For(counted) => self.header(counted),
            _ => stmt.exprs().into_iter().for_each(|expr| self.value(expr, Use::Data)),
        }
    }

    fn header(&mut self, counted: &'a For) {
        let may_end_early = !visit::escapes(&counted.body).is_empty();
        let (low, high) = if counted.rising == Some(false) {
            (&counted.bound, &counted.first)
        } else {
            (&counted.first, &counted.bound)
        };
        self.value(high, if may_end_early { Use::Control } else { Use::Subscript });
        [low, &counted.step].into_iter().for_each(|control| self.value(control, Use::Control));
        if counted.may_misread_first() && !counted.first.is_wrapped() {
            self.require(&counted.first, Claim::HasNoSign);
        }
        // Without a way out, so large a bound would never be reached.
        if counted.bound.ty == Type::SIZE && may_end_early && !counted.bound.is_wrapped() {
            self.require(&counted.bound, Claim::HasNoSign);
        }
        let (ty, step) = (counted.first.ty, counted.step.constant().map(i128::from));
        let Some((least, greatest)) = ty.limits() else { return };
        // In steps of one it would go round for ever, and a wider index for billions of iterations.
        let may_wrap = match step.map(i128::abs) {
            Some(1) if !may_end_early => false,
            _ if ty.size() < 4 => true,
            size => ty.is_unsigned() && ty.size() == 4 && size > Some(u16::MAX.into()),
        };
        let short = i128::from(!counted.inclusive);
        let (least, greatest) = match step {
            Some(up @ 1..) => (i64::MIN.into(), greatest - up + short),
            Some(down) => (least - down - short, i64::MAX.into()),
            None => (1, 0),
        };
        if may_wrap {
            self.require(&counted.bound, Claim::EndsLoop { label: counted.label, least, greatest });
        }
    }

    fn value(&mut self, expr: &'a Expr, purpose: Use) {
        match &expr.kind {
            ExprKind::Call(Function::Wrapped(Wrap::BelowZero), marked) => self.require(&marked[0], Claim::NearlyFits),
            _ if purpose != Use::Data && wraps(expr) => self.require(expr, Claim::Fits(purpose)),
            _ => {}
        }
        self.operands(expr, purpose);
    }

    fn operands(&mut self, expr: &'a Expr, purpose: Use) {
        use BinaryOp::*;
        let observed = purpose.min(Use::Condition);
        match &expr.kind {
            ExprKind::Var(var) => {
                let known = self.uses.entry(*var).or_default();
                *known = purpose.min(Use::Index).max(*known);
            }
            ExprKind::Load(_, subscripts) | ExprKind::Reference(_, subscripts, _) => {
                subscripts.iter().for_each(|at| self.value(at, Use::Subscript))
            }
            ExprKind::Call(Function::Axis(_), ends) => ends.iter().for_each(|end| self.value(end, Use::Control)),
            ExprKind::Call(Function::Advance, pair) => pair.iter().for_each(|operand| self.value(operand, purpose)),
            _ if wraps(expr) => {
                expr.operands().into_iter().for_each(|operand| match operand.ty.size() < expr.ty.size() {
                    true => self.value(operand, purpose),
                    false => self.operands(operand, purpose),
                })
            }
            ExprKind::Binary(op, left, right) if op.is_comparison() && left.ty.is_int() => {
                let is_ordered = !matches!(op, Eq | Ne);
                [left, right].into_iter().for_each(|side| self.compared(side, Use::Condition, is_ordered));
            }
            ExprKind::Select(condition, then, otherwise) => {
                self.value(condition, Use::Data);
                [then, otherwise].into_iter().for_each(|arm| self.value(arm, purpose));
            }
            ExprKind::Convert(tested) if expr.ty == Type::Bool && tested.ty.is_int() => {
                self.compared(tested, Use::Condition, false)
            }
            _ if !expr.ty.is_int() => expr.operands().into_iter().for_each(|operand| self.value(operand, Use::Data)),
            ExprKind::Binary(Min | Max, left, right) => {
                [left, right].into_iter().for_each(|side| self.compared(side, purpose.min(Use::Control), true));
            }
            ExprKind::Binary(Div | Rem, dividend, divisor) if expr.ty.is_unsigned() => {
                self.value(dividend, Use::Data);
                self.compared(divisor, observed, true);
            }
            kind => {
                let passed = match kind {
                    ExprKind::Binary(Add | Sub | Mul, ..) | ExprKind::Unary(UnaryOp::Negate, _) => purpose,
                    ExprKind::Convert(inner) if inner.ty.fits_in(expr.ty) => purpose,
                    ExprKind::Binary(Div | Rem | Shl, ..) if !expr.ty.is_unsigned() => observed,
                    ExprKind::Binary(Shr, _, count) if !expr.ty.is_unsigned() && count.constant().is_some() => observed,
                    ExprKind::Call(Function::Runtime(Runtime::Abs), _) => observed,
                    ExprKind::Call(Function::Wrapped(_), marked) => return self.operands(&marked[0], purpose),
                    _ => Use::Data,
                };
                expr.operands().into_iter().for_each(|operand| self.value(operand, passed));
            }
        }
    }

    fn compared(&mut self, side: &'a Expr, purpose: Use, is_ordered: bool) {
        self.value(side, purpose);
        if purpose != Use::Data && side.ty == Type::SIZE && side.constant().is_none() && !side.is_wrapped() {
            let claim = match side.kind {
                _ if !is_ordered => Claim::Fits(Use::Condition),
                ExprKind::Var(_) => Claim::MayHaveSign,
                _ => Claim::HasNoSign,
            };
            self.require(side, claim);
        }
    }
}
