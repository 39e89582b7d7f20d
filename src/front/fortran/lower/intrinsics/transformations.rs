//! The intrinsic functions of whole arrays.

use super::reductions::{Reducer, Source};
use crate::diagnostic::Result;
use crate::front::builder::Lowering as _;
use crate::front::fortran::lower::Lowering;
use crate::front::fortran::lower::axes::Value;
use crate::front::fortran::lower::expressions::binary;
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::Operator;
use crate::ir::{Expr, Function, Runtime, Type};

impl Lowering<'_> {
    /// `None` if there is no such function.
    pub(super) fn transformation(&mut self, name: &str, arguments: &[Term]) -> Result<Option<Value>> {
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
            "norm2" if array.element.ty.is_real() => return self.reducer().norm(array, along).map(Some),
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
                    return self.reducer().extreme_position(name, source, index_type, from_back).map(Some);
                }
                return self.reducer().reduction(name, source, index_type).map(Some);
            }
        }
        let (before, element) = self.axes.element(&array, &position);
        Ok(Some(Value { extents, before, element }))
    }

    fn reducer(&mut self) -> Reducer<'_> {
        Reducer { builder: &mut self.builder, axes: self.axes, results: &mut self.variables.results }
    }

    /// One that is absent chooses every element.
    fn mask(&mut self, term: &Term) -> Result<Value> {
        let (mask, is_present) = (self.value(term)?, self.presence(term).unwrap_or(Expr::bool(true)));
        Ok(Value { element: (!is_present).or(mask.element.clone()), ..mask })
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
        self.reducer().reduction(
            if is_logical { "any" } else { "sum" },
            Source { array, mask: None, along: Some(first - 1) },
            Type::INT,
        )
    }
}
