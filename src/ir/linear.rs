//! Signed integer expressions as sums of terms, so that constants fold and equal terms cancel.

use super::{BinaryOp, Expr, ExprKind, Type, UnaryOp};

/// A longer sum stays as it is, since finding its equal terms would take quadratic time.
const MOST_TERMS: usize = 32;

#[derive(Default)]
struct Sum<'a> {
    /// Each with its factor, in the order in which they first appear.
    terms: Vec<(&'a Expr, i128)>,
    constant: i128,
    /// How many literals and terms went into it.
    parts: usize,
}

impl<'a> Sum<'a> {
    fn add(&mut self, expr: &'a Expr, factor: i128) -> Option<()> {
        match &expr.kind {
            ExprKind::Binary(BinaryOp::Add, left, right) => self.add(left, factor).and(self.add(right, factor)),
            ExprKind::Binary(BinaryOp::Sub, left, right) => self.add(left, factor).and(self.add(right, -factor)),
            ExprKind::Unary(UnaryOp::Negate, operand) => self.add(operand, -factor),
            ExprKind::Convert(inner) if is_signed(inner.ty) && inner.ty.fits_in(expr.ty) => self.add(inner, factor),
            ExprKind::Int(value) => {
                (self.constant, self.parts) = (self.constant + value * factor, self.parts + 1);
                Some(())
            }
            _ => {
                self.parts += 1;
                match self.terms.iter_mut().find(|(known, _)| *known == expr) {
                    Some((_, known)) => *known += factor,
                    None => self.terms.push((expr, factor)),
                }
                (self.terms.len() <= MOST_TERMS).then_some(())
            }
        }
    }

    /// `None` if nothing has folded or cancelled.
    fn shorter(mut self, ty: Type) -> Option<Expr> {
        let cancels = self.terms.iter().any(|(_, factor)| *factor == 0);
        let literals = self.parts - self.terms.iter().map(|(_, factor)| factor.unsigned_abs() as usize).sum::<usize>();
        self.terms.retain(|(_, factor)| *factor != 0);
        let (least, greatest) = ty.limits()?;
        let folds = literals > 1 || (literals == 1 && self.constant == 0 && self.parts > 1);
        if !(cancels || folds) || !(least + 1..=greatest).contains(&self.constant) {
            return None;
        }
        self.terms.sort_by_key(|(_, factor)| *factor < 0);
        let starts_with_constant = self.terms.first().is_none_or(|(_, factor)| *factor < 0);
        let (start, rest) = if starts_with_constant { (self.constant, 0) } else { (0, self.constant) };
        let add = |sum: Expr, (term, factor): (&Expr, i128)| {
            let term = Expr::literal(factor.abs(), ty) * term.clone().to(ty);
            match factor > 0 {
                true => sum + term,
                false if sum.is_literal(0) => -term,
                false => sum - term,
            }
        };
        Some(self.terms.into_iter().fold(Expr::literal(start, ty), add) + Expr::literal(rest, ty))
    }
}

fn is_signed(ty: Type) -> bool {
    matches!(ty, Type::Int { signed: true, bytes: 4 | 8 })
}

fn is_sum(expr: &Expr) -> bool {
    is_signed(expr.ty) && matches!(expr.kind, ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub, ..))
}

impl Expr {
    /// Folds literals and cancels equal terms. Named constants keep their names.
    pub fn simplify(&mut self) {
        self.simplify_below();
        if let Some(simpler) = self.simpler() {
            *self = simpler.to(self.ty);
        }
    }

    /// Drops what a constant condition rules out.
    pub fn drop_dead_arms(&mut self) {
        self.operands_mut().into_iter().for_each(Expr::drop_dead_arms);
        *self = match &self.kind {
            ExprKind::Select(condition, then, otherwise) => match condition.constant() {
                Some(0) => (**otherwise).clone(),
                Some(_) => (**then).clone(),
                None => return,
            },
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right)
                if right.constant().is_some() || left.constant().is_some() =>
            {
                let join = if *op == BinaryOp::And { Expr::and } else { Expr::or };
                join((**left).clone(), (**right).clone())
            }
            _ => return,
        };
    }

    pub fn simplified(mut self) -> Expr {
        self.simplify();
        self
    }

    /// A sum is simplified as a whole, and not again for each of its operators.
    fn simplify_below(&mut self) {
        let is_in_sum = is_sum(self);
        for operand in self.operands_mut() {
            if is_in_sum && is_sum(operand) { operand.simplify_below() } else { operand.simplify() }
        }
    }

    fn simpler(&self) -> Option<Expr> {
        let is_literal = |expr: &&Expr| matches!(expr.kind, ExprKind::Int(_));
        match &self.kind {
            ExprKind::Unary(..) | ExprKind::Binary(..) | ExprKind::Convert(_)
                if self.ty.limits().is_some() && self.operands().iter().all(is_literal) =>
            {
                Some(Expr::literal(self.constant()?.into(), self.ty))
            }
            ExprKind::Binary(op @ (BinaryOp::Mul | BinaryOp::Div), left, right)
                if is_signed(self.ty) && (left.is_literal(1) || right.is_literal(1)) =>
            {
                Some(Expr::folded(*op, (**left).clone(), (**right).clone()))
            }
            // nvcc warns of a comparison that asks whether an unsigned number is negative.
            ExprKind::Binary(op, left, right) if op.is_comparison() && left.ty.is_unsigned() => {
                let op = if left.is_literal(0) { op.mirrored() } else { Some(*op).filter(|_| right.is_literal(0))? };
                matches!(op, BinaryOp::Lt | BinaryOp::Ge).then(|| Expr::bool(op == BinaryOp::Ge))
            }
            _ if is_sum(self) => {
                let mut sum = Sum::default();
                sum.add(self, 1)?;
                sum.shorter(self.ty)
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::ir::print::Printer;
    use crate::ir::{BinaryOp::*, Expr, Spelling, Type, Vars};

    #[test]
    fn folds_signed_sums_and_leaves_wrapping_ones() {
        let mut vars = Vars::default();
        let [n, i, u] = [("n", Type::INT), ("i", Type::INT), ("u", Type::SIZE)].map(|(name, ty)| {
            let var = vars.local(name, ty);
            vars.read(var)
        });
        let less_one = |value: &Expr| Expr::binary(Sub, value.clone(), Expr::int(1));
        let cases = [
            (Expr::binary(Sub, less_one(&n), Expr::long(1)), "n-2"),
            (Expr::binary(Add, Expr::binary(Sub, i.clone(), n.clone()), n.clone()), "i"),
            (less_one(&Expr::binary(Div, Expr::long(20), Expr::long(4))), "4"),
            (Expr::binary(Sub, less_one(&i), Expr::binary(Add, i.clone(), n.clone())), "-1-n"),
            (Expr::binary(Add, less_one(&i), n.clone()), "i-1+n"),
            (less_one(&less_one(&u)), "u-1-1"),
        ];
        for (expr, wanted) in cases {
            assert_eq!(Printer { vars: &vars, spelling: Spelling::default() }.expr(&expr.simplified()), wanted);
        }
    }
}
