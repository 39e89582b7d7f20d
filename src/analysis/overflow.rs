//! Keeps the arithmetic that the analysis makes up from overflowing.
//!
//! The solver adds and multiplies values that the program does not, and one of 64 bits may lie at its type's end, as
//! `LONG_MAX` for "no limit" does.

use crate::ir::{BinaryOp, Dim, Expr, ExprKind, Function, Origin, Runtime, Type, UnaryOp, VarSet, Vars};

/// Past which end of a `long` some arithmetic may run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Overflow {
    Never,
    Downwards,
    Upwards,
    EitherWay,
}

/// The scalars that give the bounds and strides of real arrays, and so lie far from the ends.
#[derive(Debug, Default)]
pub struct Sizes {
    scalars: VarSet,
}

impl Sizes {
    pub fn among(named: &VarSet, vars: &Vars) -> Sizes {
        let of_arrays = named
            .iter()
            .flat_map(|&array| &vars[array].dims)
            .flat_map(Dim::exprs)
            .filter_map(|size| size.unwidened().var());
        let of_descriptors = named.iter().copied().filter(|&var| matches!(vars[var].origin, Origin::Extent(..)));
        Sizes { scalars: of_arrays.chain(of_descriptors).collect() }
    }

    pub fn overflow(&self, expr: &Expr) -> Overflow {
        match &expr.kind {
            ExprKind::Call(Function::Runtime(Runtime::FloorDiv), operands) => self.overflow(&operands[0]),
            _ if !is_arithmetic(expr) || !self.may_be_huge(expr) => Overflow::Never,
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), term, amount)
                if !is_arithmetic(term) && amount.constant() > Some(0) =>
            {
                if *op == BinaryOp::Add {
                    Overflow::Upwards
                } else {
                    Overflow::Downwards
                }
            }
            _ => Overflow::EitherWay,
        }
    }

    /// Compares two `long`s, in 128 bits where their arithmetic needs that.
    pub fn comparison(&self, op: BinaryOp, mut left: Expr, mut right: Expr) -> Expr {
        [&mut left, &mut right].into_iter().filter(|side| is_arithmetic(side)).for_each(|side| self.widen(side));
        Expr::binary(op, left, right)
    }

    fn widen(&self, expr: &mut Expr) {
        if is_arithmetic(expr) {
            expr.operands_mut().into_iter().for_each(|operand| self.widen(operand));
        } else if self.may_be_huge(expr) {
            *expr = Expr::call(Function::Runtime(Runtime::Wide), vec![expr.clone()], expr.ty);
        }
    }

    fn may_be_huge(&self, expr: &Expr) -> bool {
        use BinaryOp::{Add, Div, Max, Min, Mul, Rem, Sub};
        let term = expr.unwidened();
        match &term.kind {
            _ if term.ty.size() < 8 || term.constant().is_some() => false,
            ExprKind::Var(var) => !self.scalars.contains(var),
            ExprKind::Binary(Add | Sub | Mul | Div | Rem | Min | Max, ..) | ExprKind::Unary(UnaryOp::Negate, _)
                if term.ty == Type::LONG =>
            {
                term.operands().into_iter().any(|operand| self.may_be_huge(operand))
            }
            _ => true,
        }
    }
}

fn is_arithmetic(expr: &Expr) -> bool {
    use BinaryOp::{Add, Mul, Sub};
    expr.ty == Type::LONG
        && matches!(expr.kind, ExprKind::Binary(Add | Sub | Mul, ..) | ExprKind::Unary(UnaryOp::Negate, _))
}
