//! Lets tiles take an inner loop whose ends move with their rows or columns, as in a product with a triangular matrix.
//!
//! A block sweeps the steps that all its iterations have. Each iteration takes its others by itself, before and after.

use super::Tiler;
use super::triangle::{at, slope};
use crate::analysis::polygon::operands_of;
use crate::ir::{BinaryOp, Expr, For, Stmt, Type, VarId, visit};
use crate::schedule::model::{Corner, Definition};
use crate::source::Span;

pub struct Ragged {
    /// The common steps. Its bounds read only `definitions`.
    pub common: For,
    pub definitions: Vec<(VarId, Definition)>,
    pub head: Option<Stmt>,
    pub tail: Option<Stmt>,
}

impl Tiler<'_> {
    pub(super) fn ragged(&mut self, span: Span, inner: &For) -> Option<Ragged> {
        let indices = [self.sides.row, self.sides.column].map(|side| self.index(side));
        let is_suited = self.domain.is_none()
            && inner.step.constant() == Some(1)
            && inner.has_harmless_control()
            && inner.control_reads().intersection(&self.band.written).all(|var| indices.contains(var))
            && ![self.vars[inner.index].ty, inner.bound.ty].iter().any(|ty| ty.is_unsigned());
        if !is_suited {
            return None;
        }
        let (mut definitions, name) = (Vec::new(), self.vars[inner.index].name.clone());
        let (first, last) = (inner.first.clone().to(Type::LONG), inner.limit());
        let moves = |end: &Expr| indices.iter().any(|&index| end.mentions(index));
        let mut common_end = |end: &Expr, extreme, role| {
            if !moves(end) {
                return Some(end.clone());
            }
            let value = self.extreme_in_tile(end, extreme, &mut definitions)?;
            let var = self.vars.local(&format!("{name}_{role}"), Type::LONG);
            definitions.push((var, Definition::Value(value)));
            Some(self.vars.read(var))
        };
        let start = common_end(&first, BinaryOp::Max, "common_first")?;
        let end = common_end(&last, BinaryOp::Min, "common_last")?;
        let mut own_steps = |first: Expr, last: Expr| {
            let index = self.vars.local(&name, self.vars[inner.index].ty);
            let first = first.to(self.vars[index].ty);
            let mut own = vec![Stmt::counted(span, For { first, bound: last, inclusive: true, ..inner.clone() })];
            visit::rename(&mut own, inner.index, index);
            visit::relabel(&mut own, self.vars);
            own.remove(0)
        };
        let before_start = Expr::binary(BinaryOp::Min, last.clone(), start.clone() - Expr::long(1));
        let after_end = Expr::binary(BinaryOp::Max, start.clone(), end.clone() + Expr::long(1));
        Some(Ragged {
            head: moves(&first).then(|| own_steps(first.clone(), before_start)),
            tail: moves(&last).then(|| own_steps(after_end, last.clone())),
            common: For { first: start, bound: end, inclusive: true, ..inner.around(Vec::new()) },
            definitions,
        })
    }

    /// Over a block's iterations. `None` unless `end` is linear in their indices, or the same extreme of such values.
    fn extreme_in_tile(&mut self, end: &Expr, extreme: BinaryOp, known: &mut Vec<(VarId, Definition)>) -> Option<Expr> {
        let sides = [(self.sides.row, true), (self.sides.column, false)];
        let mut parts = operands_of(extreme, end, sides.map(|(side, _)| self.index(side)), self.vars);
        for part in &mut parts {
            for (side, by_row) in sides {
                let header = self.loops[side].header.clone();
                if part.mentions(header.index) {
                    let rises = slope(part, header.index, self.vars)? * i128::from(header.step.constant()?) > 0;
                    let corner = Corner { by_row, is_last: rises == (extreme == BinaryOp::Max) };
                    let trip = self.vars.local("trip", Type::LONG);
                    known.push((trip, Definition::Corner(corner)));
                    *part = at(part, header.index, &header.index_after(self.vars.read(trip)));
                }
            }
        }
        parts.into_iter().reduce(|all, part| Expr::binary(extreme, all, part))
    }
}
