//! The intrinsic functions of whole arrays, as the loops that a person would write for them.

use crate::diagnostic::Result;
use crate::front::builder::Lowering as _;
use crate::front::fortran::lower::Lowering;
use crate::front::fortran::lower::axes::{Value, indices, nest};
use crate::front::fortran::lower::expressions::{binary, either};
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::Operator;
use crate::ir::{BinaryOp, Expr, Function, Math, Place, ReductionOp, Runtime, Stmt, Type, VarId};

/// What a reduction runs over.
struct Source {
    array: Value,
    mask: Option<Value>,
    /// The one dimension to reduce, if not all.
    along: Option<usize>,
}

impl Lowering<'_> {
    /// `None` if there is no such function.
    pub fn transformation(&mut self, name: &str, arguments: &[Term]) -> Result<Option<Value>> {
        let names: &[&str] = match name {
            "sum" | "product" | "maxval" | "minval" | "iall" | "iany" | "iparity" => &["array", "dim", "mask"],
            "maxloc" | "minloc" => &["array", "dim", "mask", "kind", "back"],
            "count" | "any" | "all" | "parity" => &["mask", "dim", "kind"],
            "dot_product" => &["vector_a", "vector_b"],
            "matmul" => &["matrix_a", "matrix_b"],
            "transpose" => &["matrix"],
            "norm2" => &["x", "dim"],
            "spread" => &["source", "dim", "ncopies"],
            "cshift" => &["array", "shift", "dim"],
            "reshape" => &["source", "shape"],
            _ => return Ok(None),
        };
        let mut terms = self.ordered(name, names, arguments)?;
        // A second argument that is logical is the mask.
        if names.get(2) == Some(&"mask")
            && terms[1].is_some_and(|second| {
                self.apart(|lowering| lowering.value(second)).is_ok_and(|(_, value)| value.element.ty == Type::Bool)
            })
        {
            terms.swap(1, 2);
        }
        let given = |wanted: &str| names.iter().position(|name| *name == wanted).and_then(|at| terms[at]);
        let unsuited = self.unsuited(name);
        let required = |at: usize| terms[at].ok_or_else(|| unsuited.clone());
        let array = self.value(required(0)?)?;
        let rank = array.extents.len();
        if rank == 0 && name != "spread" {
            return Err(unsuited);
        }
        let along =
            given("dim").map(|dim| self.dimension(name, dim, rank + usize::from(name == "spread"))).transpose()?;
        let mut position: Vec<Expr> = (0..rank).map(|at| self.axes.at(at)).collect();
        let mut extents = array.extents.clone();
        match name {
            "transpose" if rank == 2 => [&mut position, &mut extents].into_iter().for_each(|pair| pair.reverse()),
            "spread" => {
                let at = along.ok_or_else(|| unsuited.clone())?;
                position = (0..=rank).filter(|&axis| axis != at).map(|axis| self.axes.at(axis)).collect();
                extents.insert(at, self.integer(required(2)?)?);
            }
            "cshift" => {
                let at = along.unwrap_or(0);
                let moved = position[at].clone() - Expr::long(1) + self.integer(required(1)?)?;
                position[at] = Expr::call(
                    Function::Runtime(Runtime::Modulo),
                    vec![moved, extents[at].clone().to(Type::LONG)],
                    Type::LONG,
                ) + Expr::long(1);
            }
            "reshape" => {
                let shape = self.value(required(1)?)?;
                let rank = shape
                    .extents
                    .first()
                    .and_then(Expr::constant)
                    .filter(|rank| shape.before.is_empty() && (1..=15).contains(rank))
                    .ok_or(unsuited.clone())?;
                let extents = (1..=rank)
                    .map(|at| self.axes.placed(&shape.element, &[Expr::long(at)]))
                    .map(|extent| extent.constant().map_or(extent, Expr::int))
                    .collect();
                return Ok(Some(self.axes.reshaped(array, extents)));
            }
            "norm2" if array.element.ty.is_real() => return self.norm(array, along).map(Some),
            "transpose" | "norm2" => return Err(unsuited),
            "dot_product" | "matmul" => {
                let second = self.value(required(1)?)?;
                return self.product(name, array, second).map(Some);
            }
            _ => {
                let mask = given("mask").filter(|_| names[0] != "mask").map(|mask| self.mask(mask)).transpose()?;
                let (source, index_type) = (Source { array, mask, along }, self.integer_of_kind(given("kind"))?);
                if name.ends_with("loc") {
                    let from_back = given("back").map(|back| self.constant(back)).transpose()? == Some(1);
                    return self.extreme_position(name, source, index_type, from_back).map(Some);
                }
                return self.reduction(name, source, index_type).map(Some);
            }
        }
        let (before, element) = self.axes.element(&array, &position);
        Ok(Some(Value { extents, before, element }))
    }

    /// One that is absent chooses every element.
    fn mask(&mut self, term: &Term) -> Result<Value> {
        let (mask, is_present) = (self.value(term)?, self.presence(term).unwrap_or(Expr::bool(true)));
        Ok(Value { element: (!is_present).or(mask.element.clone()), ..mask })
    }

    /// Sums the squares as they are, and scaled down in case that overflows.
    fn norm(&mut self, array: Value, along: Option<usize>) -> Result<Value> {
        let ty = array.element.ty;
        let shift = if ty == Type::FLOAT { 70 } else { 600 };
        let scaled = |value: Expr, power: i32| Expr::binary(BinaryOp::Mul, value, Expr::real(2f64.powi(power), ty));
        let totals = ["squares", "scaled_squares"].map(|name| self.builder.vars.local(name, ty));
        let start = totals.map(|total| self.set(total, Expr::literal(0, ty))).to_vec();
        let step = |lowering: &Self, element: Expr, _: &[Expr]| {
            let add = |(total, term): (VarId, Expr)| {
                let square = Expr::call(Function::Runtime(Runtime::Power), vec![term, Expr::int(2)], ty);
                lowering.set(total, ReductionOp::Sum.apply(lowering.builder.vars.read(total), square))
            };
            totals.into_iter().zip([element.clone(), scaled(element, -shift)]).map(add).collect()
        };
        let folded = self.fold(&Source { array, mask: None, along }, start, false, step);
        let [plain, small] = totals.map(|total| self.builder.vars.read(total));
        let root = |sum: Expr| Expr::call(Function::Math(Math::Sqrt), vec![sum], ty);
        let is_finite = Expr::call(Function::Math(Math::Isfinite), vec![plain.clone()], Type::Bool);
        Ok(self.finished(folded, Expr::select(is_finite, root(plain), scaled(root(small), shift))))
    }

    /// Runs `step` on each chosen element, after `start`. Returns the extents that remain, and the
    /// statements for one element of the result.
    fn fold(
        &mut self,
        source: &Source,
        start: Vec<Stmt>,
        is_backwards: bool,
        step: impl FnOnce(&Self, Expr, &[Expr]) -> Vec<Stmt>,
    ) -> (Vec<Expr>, Vec<Stmt>) {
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
        (kept, [start, nest(&mut self.builder, &indices, &reduced, body, is_backwards)].concat())
    }

    /// A scalar's statements run now.
    fn finished(&mut self, (extents, mut before): (Vec<Expr>, Vec<Stmt>), element: Expr) -> Value {
        if extents.is_empty() {
            self.builder.stmts.append(&mut before);
        }
        Value { extents, before, element }
    }

    fn set(&self, var: VarId, value: Expr) -> Stmt {
        self.builder.assignment(Place::scalar(var), value)
    }

    fn reduction(&mut self, name: &str, source: Source, index_type: Type) -> Result<Value> {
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
            return Err(self.unsuited(name));
        }
        let ty = if name == "count" { index_type } else { given };
        let total = self.builder.vars.local(&format!("{name}_result"), ty);
        self.variables.results.insert(total);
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
        let step = |lowering: &Self, element, _: &[Expr]| {
            [lowering.set(total, op.apply(lowering.builder.vars.read(total), element))]
                .into_iter()
                .chain(note)
                .collect()
        };
        let folded = self.fold(&source, start, false, step);
        Ok(self.finished(folded, result))
    }

    /// Goes against the order that decides ties, so that `>=` finds the right one even if it is the least value.
    fn extreme_position(&mut self, name: &str, source: Source, index_type: Type, from_back: bool) -> Result<Value> {
        let (ty, span) = (source.array.element.ty, self.builder.span);
        if !ty.is_int() && !ty.is_real() {
            return Err(self.unsuited(name));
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
        let step = |lowering: &Self, element: Expr, indices: &[Expr]| {
            let noted = places.iter().zip(indices).map(|(&at, index)| lowering.set(at, index.clone()));
            let take = [lowering.set(best, element.clone())].into_iter().chain(noted).collect();
            vec![Stmt::when(span, Expr::binary(test, element, lowering.builder.vars.read(best)), take)]
        };
        let mut folded = self.fold(&source, start, !from_back, step);
        if ty.is_real() && source.mask.is_some() {
            // If every chosen element is a NaN, the first of them counts.
            let note = |lowering: &Self, _, indices: &[Expr]| {
                places.iter().zip(indices).map(|(&at, index)| lowering.set(at, index.clone())).collect()
            };
            let is_lost = Expr::binary(BinaryOp::Eq, self.builder.vars.read(places[0]), Expr::int(0));
            folded.1.push(Stmt::when(span, is_lost, self.fold(&source, Vec::new(), true, note).1));
        }
        let found = self.finished(folded, self.builder.vars.read(places[0]));
        Ok(if source.along.is_some() {
            found
        } else {
            self.axes.list_of(places.iter().map(|&at| self.builder.vars.read(at)).collect())
        })
    }

    fn product(&mut self, name: &str, left: Value, right: Value) -> Result<Value> {
        let (mut left, right) = (self.without_statements(left)?, self.without_statements(right)?);
        let (first, second) = (left.extents.len(), right.extents.len());
        if !matches!((name, first, second), ("dot_product", 1, 1) | ("matmul", 1, 2) | ("matmul", 2, 1 | 2)) {
            return Err(self.unsuited(name));
        }
        if name == "dot_product" && left.element.ty.is_complex() {
            left.element = Expr::call(Function::Runtime(Runtime::Conj), vec![left.element.clone()], left.element.ty);
        }
        // The terms as one array, whose dimension `first - 1` is summed over.
        let is_logical = left.element.ty == Type::Bool;
        let factor = self.axes.placed(&right.element, &[self.axes.at(first - 1), self.axes.at(first)]);
        let element = binary(if is_logical { &Operator::And } else { &Operator::Times }, left.element, factor)
            .ok_or_else(|| self.unsuited(name))?;
        let array = Value { extents: [&left.extents[..], &right.extents[1..]].concat(), before: Vec::new(), element };
        self.reduction(
            if is_logical { "any" } else { "sum" },
            Source { array, mask: None, along: Some(first - 1) },
            Type::INT,
        )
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
