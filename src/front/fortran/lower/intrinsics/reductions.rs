//! `sum`, `maxloc` and their kin, as the loops that a person would write for them.

use super::unsuited;
use crate::diagnostic::Result;
use crate::front::builder::Builder;
use crate::front::fortran::lower::axes::{Axes, Value, delinearised, indices, linearised, nest};
use crate::front::fortran::lower::expressions::either;
use crate::ir::{BinaryOp, Expr, Function, Math, Place, ReductionOp, Runtime, Stmt, Type, VarId, VarSet};

pub(super) struct Reducer<'b> {
    pub builder: &'b mut Builder,
    pub axes: Axes,
    /// Gets the variables that only carry a result.
    pub results: &'b mut VarSet,
}

/// What a reduction runs over.
pub(super) struct Source {
    pub array: Value,
    pub mask: Option<Value>,
    /// The one dimension to reduce, if not all.
    pub along: Option<usize>,
}

/// What remains of an array that is reduced.
struct Folded {
    extents: Vec<Expr>,
    /// Work out one element of the result.
    before: Vec<Stmt>,
}

impl Reducer<'_> {
    /// Sums the squares as they are, and scaled down in case that overflows.
    pub fn norm(&mut self, array: Value, along: Option<usize>) -> Result<Value> {
        let ty = array.element.ty;
        let shift = if ty == Type::FLOAT { 70 } else { 600 };
        let scaled = |value: Expr, power: i32| Expr::binary(BinaryOp::Mul, value, Expr::real(2f64.powi(power), ty));
        let totals = ["squares", "scaled_squares"].map(|name| self.builder.vars.local(name, ty));
        let start = totals.map(|total| self.set(total, Expr::literal(0, ty))).to_vec();
        let step = |reducer: &Self, element: Expr, _: &[Expr]| {
            let add = |(total, term): (VarId, Expr)| {
                let square = Expr::call(Function::Runtime(Runtime::Power), vec![term, Expr::int(2)], ty);
                reducer.set(total, ReductionOp::Sum.apply(reducer.builder.vars.read(total), square))
            };
            totals.into_iter().zip([element.clone(), scaled(element, -shift)]).map(add).collect()
        };
        let folded = self.fold(&Source { array, mask: None, along }, start, false, step);
        let [plain, small] = totals.map(|total| self.builder.vars.read(total));
        let root = |sum: Expr| Expr::call(Function::Math(Math::Sqrt), vec![sum], ty);
        let is_finite = Expr::call(Function::Math(Math::Isfinite), vec![plain.clone()], Type::Bool);
        Ok(self.finished(folded, Expr::select(is_finite, root(plain), scaled(root(small), shift))))
    }

    /// Runs `step` on each chosen element, after `start`.
    fn fold(
        &mut self,
        source: &Source,
        start: Vec<Stmt>,
        is_backwards: bool,
        step: impl FnOnce(&Self, Expr, &[Expr]) -> Vec<Stmt>,
    ) -> Folded {
        let extents = &source.array.extents;
        let is_reduced = |at: usize| source.along.is_none_or(|along| along == at);
        let indices = indices(if source.along.is_some() { 1 } else { extents.len() }, &mut self.builder.vars);
        let (mut reduced, mut kept, mut position) = (Vec::new(), Vec::new(), Vec::new());
        for (at, extent) in extents.iter().enumerate() {
            position.push(if is_reduced(at) { indices[reduced.len()].clone() } else { self.axes.at(kept.len()) });
            if is_reduced(at) { &mut reduced } else { &mut kept }.push(extent.clone());
        }
        let (before, element) = self.axes.element(&source.array, &position);
        let mut body = [before, step(self, element, &indices)].concat();
        if let Some((before, chosen)) = source.mask.as_ref().map(|mask| self.axes.element(mask, &position)) {
            body = [before, vec![Stmt::when(self.builder.span, chosen, body)]].concat();
        }
        Folded { extents: kept, before: [start, nest(self.builder, &indices, &reduced, body, is_backwards)].concat() }
    }

    /// A scalar's statements run now.
    fn finished(&mut self, Folded { extents, mut before }: Folded, element: Expr) -> Value {
        if extents.is_empty() {
            self.builder.stmts.append(&mut before);
        }
        Value { extents, before, element }
    }

    fn set(&self, var: VarId, value: Expr) -> Stmt {
        self.builder.assignment(Place::scalar(var), value)
    }

    pub fn reduction(&mut self, name: &str, source: Source, index_type: Type) -> Result<Value> {
        let given = source.array.element.ty;
        let (op, suits) = match name {
            "sum" => (ReductionOp::Sum, given != Type::Bool),
            "product" => (ReductionOp::Product, given != Type::Bool),
            "maxval" => (ReductionOp::Max, given.is_int() || given.is_real()),
            "minval" => (ReductionOp::Min, given.is_int() || given.is_real()),
            "iall" => (ReductionOp::BitAnd, given.is_int()),
            "iany" => (ReductionOp::BitOr, given.is_int()),
            "iparity" => (ReductionOp::BitXor, given.is_int()),
            "count" => (ReductionOp::Sum, given == Type::Bool),
            "any" => (ReductionOp::Or, given == Type::Bool),
            "all" => (ReductionOp::And, given == Type::Bool),
            _ => (ReductionOp::Differ, given == Type::Bool),
        };
        if !suits {
            return Err(unsuited(self.builder.span, name));
        }
        let ty = if name == "count" { index_type } else { given };
        let total = self.builder.vars.local(&format!("{name}_result"), ty);
        self.results.insert(total);
        let mut result = self.builder.vars.read(total);
        let (mut start, mut note) = (vec![self.set(total, op.identity(ty))], None);
        // NaN stays only if every element is one, and no element at all gives the largest finite number.
        if ty.is_real() && matches!(op, ReductionOp::Min | ReductionOp::Max) {
            let huge = if ty == Type::FLOAT { f32::MAX.into() } else { f64::MAX };
            let (nan, of_none) =
                (Expr::real(f64::NAN, ty), Expr::real(if op == ReductionOp::Max { -huge } else { huge }, ty));
            if source.mask.is_some() {
                let found = self.builder.vars.local("is_found", Type::Bool);
                start = vec![self.set(total, nan), self.set(found, Expr::bool(false))];
                note =
                    Some(self.set(found, Expr::binary(BinaryOp::Or, self.builder.vars.read(found), Expr::bool(true))));
                result = Expr::select(self.builder.vars.read(found), result, of_none);
            } else {
                start = vec![self.set(total, either(source.is_not_empty(), nan, of_none))];
            }
        }
        let step = |reducer: &Self, element, _: &[Expr]| {
            [reducer.set(total, op.apply(reducer.builder.vars.read(total), element))].into_iter().chain(note).collect()
        };
        let folded = self.fold(&source, start, false, step);
        Ok(self.finished(folded, result))
    }

    /// `findloc` in a logical array: the least or the greatest offset at which it holds.
    pub fn first_position(&mut self, source: Source, index_type: Type, from_back: bool) -> Value {
        let extents = source.along.map_or(source.array.extents.clone(), |at| vec![source.array.extents[at].clone()]);
        let (op, found) = (
            if from_back { ReductionOp::Max } else { ReductionOp::Min },
            self.builder.vars.local("found_at", Type::LONG),
        );
        let (offset, none) = (self.builder.vars.read(found), op.identity(Type::LONG));
        let step = |reducer: &Self, holds: Expr, indices: &[Expr]| {
            let here = linearised(indices.iter().cloned(), &extents);
            vec![Stmt::when(reducer.builder.span, holds, vec![reducer.set(found, op.apply(offset.clone(), here))])]
        };
        let folded = self.fold(&source, vec![self.set(found, none.clone())], false, step);
        let is_found = Expr::binary(BinaryOp::Ne, offset.clone(), none);
        let subscript = |at: Expr| Expr::select(is_found.clone(), at, Expr::long(0)).to(index_type);
        let subscripts: Vec<Expr> = delinearised(offset, &extents).into_iter().map(subscript).collect();
        let first = self.finished(folded, subscripts[0].clone());
        if source.along.is_some() { first } else { self.axes.list_of(subscripts) }
    }

    /// Goes against the order that decides ties, so that `>=` finds the right one even if it is the least value.
    pub fn extreme_position(&mut self, name: &str, source: Source, index_type: Type, from_back: bool) -> Result<Value> {
        let (ty, span) = (source.array.element.ty, self.builder.span);
        if !ty.is_int() && !ty.is_real() {
            return Err(unsuited(self.builder.span, name));
        }
        let (op, test) =
            if name == "maxloc" { (ReductionOp::Max, BinaryOp::Ge) } else { (ReductionOp::Min, BinaryOp::Le) };
        let best = self.builder.vars.local("best", ty);
        let count = if source.along.is_some() { 1 } else { source.array.extents.len() };
        let places: Vec<VarId> = (0..count).map(|_| self.builder.vars.local("best_at", index_type)).collect();
        let of_nans = either(source.is_not_empty().and(Expr::bool(source.mask.is_none())), Expr::int(1), Expr::int(0));
        let start = [self.set(best, op.identity(ty))]
            .into_iter()
            .chain(places.iter().map(|&at| self.set(at, of_nans.clone())))
            .collect();
        let step = |reducer: &Self, element: Expr, indices: &[Expr]| {
            let noted = places.iter().zip(indices).map(|(&at, index)| reducer.set(at, index.clone()));
            let take = [reducer.set(best, element.clone())].into_iter().chain(noted).collect();
            vec![Stmt::when(span, Expr::binary(test, element, reducer.builder.vars.read(best)), take)]
        };
        let mut folded = self.fold(&source, start, !from_back, step);
        if ty.is_real() && source.mask.is_some() {
            // If every chosen element is a NaN, the first of them counts.
            let note = |reducer: &Self, _, indices: &[Expr]| {
                places.iter().zip(indices).map(|(&at, index)| reducer.set(at, index.clone())).collect()
            };
            let is_lost = Expr::binary(BinaryOp::Eq, self.builder.vars.read(places[0]), Expr::int(0));
            folded.before.push(Stmt::when(span, is_lost, self.fold(&source, Vec::new(), true, note).before));
        }
        let found = self.finished(folded, self.builder.vars.read(places[0]));
        Ok(if source.along.is_some() {
            found
        } else {
            self.axes.list_of(places.iter().map(|&at| self.builder.vars.read(at)).collect())
        })
    }
}

impl Source {
    fn is_not_empty(&self) -> Expr {
        let reduced =
            self.array.extents.iter().enumerate().filter(|(at, _)| self.along.is_none_or(|along| along == *at));
        reduced.fold(Expr::bool(true), |all, (_, extent)| {
            all.and(Expr::binary(BinaryOp::Gt, extent.clone(), Expr::int(0)))
        })
    }
}
