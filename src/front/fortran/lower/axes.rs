//! Array values. Each is given by one element, at a position for which the axes stand.

use crate::front::builder::Builder;
use crate::ir::{BinaryOp, Dim, Expr, ExprKind, For, Stmt, Type, VarId, Vars, visit};
use crate::source::Span;

/// Fortran's highest rank.
pub const MOST_AXES: usize = 15;

/// Variables that stand for the position along each dimension of an array value, counted from 1.
#[derive(Clone, Copy)]
pub struct Axes {
    pub vars: [VarId; MOST_AXES],
}

/// A scalar, or an array given by one element at the position of the [`Axes`].
#[derive(Clone)]
pub struct Value {
    pub extents: Vec<Expr>,
    /// Runs for each element. Empty for a scalar, whose statements have been added already.
    pub before: Vec<Stmt>,
    pub element: Expr,
}

/// Of one dimension.
#[derive(Clone)]
pub struct Bound {
    pub lower: Expr,
    /// `None` if it is assumed, deferred or unknown. A negative one means no elements.
    pub extent: Option<Expr>,
}

impl From<Expr> for Value {
    fn from(element: Expr) -> Value {
        Value { extents: Vec::new(), before: Vec::new(), element }
    }
}

impl Value {
    /// For a mask: what runs `body` if it holds.
    pub fn governing(self, span: Span, body: Vec<Stmt>) -> Vec<Stmt> {
        let chosen = if self.element.constant() == Some(1) { body } else { vec![Stmt::when(span, self.element, body)] };
        [self.before, chosen].concat()
    }
}

impl Bound {
    pub fn from_one(extent: Expr) -> Bound {
        Bound { lower: Expr::int(1), extent: Some(extent) }
    }

    /// With an extent that memory can be set aside for.
    pub fn clamped(self) -> Bound {
        Bound { extent: self.extent.map(at_least_zero), ..self }
    }

    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.extent.iter().chain([&self.lower])
    }

    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.extent.iter_mut().chain([&mut self.lower])
    }

    /// Dimensions without gaps.
    pub fn packed(bounds: &[Bound]) -> Vec<Dim> {
        let sized = bounds.iter().map(|bound| (bound.lower.clone(), bound.extent.clone().unwrap_or(Expr::int(1))));
        Dim::packed(sized)
            .into_iter()
            .zip(bounds)
            .map(|(dim, bound)| Dim { extent: bound.extent.clone(), ..dim })
            .collect()
    }
}

impl Axes {
    pub fn new(vars: &mut Vars) -> Axes {
        Axes { vars: std::array::from_fn(|_| vars.local("axis", Type::LONG)) }
    }

    pub fn at(&self, dimension: usize) -> Expr {
        Expr { ty: Type::LONG, kind: ExprKind::Var(self.vars[dimension.min(MOST_AXES - 1)]) }
    }

    pub fn are_in(&self, expr: &Expr) -> bool {
        expr.any(&|part| matches!(part.kind, ExprKind::Var(var) if self.vars.contains(&var)))
    }

    /// `expr` at `position`, which has one entry for each axis.
    pub fn placed(&self, expr: &Expr, position: &[Expr]) -> Expr {
        let mut placed = expr.clone();
        if let Some(at) = self.vars.iter().position(|&axis| expr.kind == ExprKind::Var(axis)) {
            return position.get(at).map_or(placed, |index| index.clone().to(Type::LONG));
        }
        placed.operands_mut().into_iter().for_each(|operand| *operand = self.placed(operand, position));
        match placed.kind {
            // `(i - 1) + 1` is what positions and lower bounds make of `i`.
            ExprKind::Binary(op, left, right) if placed.ty == Type::LONG && self.are_in(expr) => {
                Expr::folded(op, *left, *right)
            }
            _ => placed,
        }
    }

    /// The statements and the expression that give one element.
    pub fn element(&self, value: &Value, position: &[Expr]) -> (Vec<Stmt>, Expr) {
        let mut before = value.before.clone();
        visit::rewrite_exprs(&mut before, &mut |expr| Some(self.placed(expr, position)));
        (before, self.placed(&value.element, position))
    }

    /// The same elements in the same order, in another shape.
    pub fn reshaped(&self, value: Value, extents: Vec<Expr>) -> Value {
        let position = delinearised(linearised((0..extents.len()).map(|at| self.at(at)), &extents), &value.extents);
        let (before, element) = self.element(&value, &position);
        Value { extents, before, element }
    }

    /// A scalar stays one.
    pub fn flattened(&self, value: Value) -> Value {
        let count = element_count(&value.extents);
        if value.extents.len() > 1 { self.reshaped(value, vec![count]) } else { value }
    }

    /// A short array of scalars.
    pub fn list_of(&self, items: Vec<Expr>) -> Value {
        let (extents, numbered) = (vec![Expr::int(items.len() as i64)], items.into_iter().zip(1..).collect::<Vec<_>>());
        let choose = |(later, _), (item, at): (Expr, i64)| {
            (Expr::select(Expr::binary(BinaryOp::Eq, self.at(0), Expr::long(at)), item, later), at)
        };
        Value {
            extents,
            before: Vec::new(),
            element: numbered.into_iter().rev().reduce(choose).map_or(Expr::int(0), |(chosen, _)| chosen),
        }
    }

    /// Changes each largest part of `expr` that reads variables, and is the same at every position.
    pub fn change_fixed_parts(&self, expr: &mut Expr, change: &mut impl FnMut(Expr) -> Expr) {
        if self.are_in(expr) {
            expr.operands_mut().into_iter().for_each(|operand| self.change_fixed_parts(operand, change));
        } else if !expr.reads().is_empty() {
            *expr = change(expr.clone());
        }
    }
}

/// New indices for an array of that rank.
pub fn indices(rank: usize, vars: &mut Vars) -> Vec<Expr> {
    let indices: Vec<VarId> =
        ["i", "j", "k", "l"].into_iter().cycle().take(rank).map(|name| vars.local(name, Type::LONG)).collect();
    indices.into_iter().map(|index| vars.read(index)).collect()
}

/// Loops that run `body` for every position, in array element order or against it.
pub fn nest(
    builder: &mut Builder,
    indices: &[Expr],
    extents: &[Expr],
    body: Vec<Stmt>,
    is_backwards: bool,
) -> Vec<Stmt> {
    indices.iter().filter_map(Expr::var).zip(extents).fold(body, |body, (index, extent)| {
        let (label, one, extent) = (builder.vars.label(), Expr::long(1), extent.clone().to(Type::LONG));
        let mut counted = match is_backwards {
            true => For { step: Expr::long(-1), rising: Some(false), ..For::counting(label, index, extent, one, body) },
            false => For::counting(label, index, one, extent, body),
        };
        counted.hints.implied = true;
        vec![Stmt::counted(builder.span, counted)]
    })
}

pub fn at_least_zero(value: Expr) -> Expr {
    value.constant().map_or_else(|| Expr::binary(BinaryOp::Max, value, Expr::int(0)), |value| Expr::int(value.max(0)))
}

pub fn element_count(extents: &[Expr]) -> Expr {
    extents.iter().cloned().map(at_least_zero).fold(Expr::long(1), |count, extent| count * extent)
}

/// How many elements come before `position` in an array of that shape.
pub fn linearised(position: impl DoubleEndedIterator<Item = Expr> + ExactSizeIterator, extents: &[Expr]) -> Expr {
    position.enumerate().rfold(Expr::long(0), |outer, (at, index)| {
        index - Expr::long(1) + outer * extents.get(at).cloned().unwrap_or(Expr::long(0))
    })
}

/// The position after `offset` elements. The last extent does not matter.
pub fn delinearised(mut offset: Expr, extents: &[Expr]) -> Vec<Expr> {
    let mut position = Vec::new();
    for extent in &extents[..extents.len().saturating_sub(1)] {
        position.push(Expr::binary(BinaryOp::Rem, offset.clone(), extent.clone()) + Expr::long(1));
        offset = offset / extent.clone();
    }
    position.push(offset + Expr::long(1));
    position
}

/// How much greater the first integer is, if that is a constant.
pub fn difference(first: &Expr, second: &Expr) -> Option<i64> {
    (first.clone().to(Type::LONG) - second.clone().to(Type::LONG)).simplified().constant()
}
