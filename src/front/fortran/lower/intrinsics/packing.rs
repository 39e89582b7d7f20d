//! `pack` and `unpack`, as the loops with a running count that a person would write for them.

use crate::diagnostic::Result;
use crate::front::builder::Lowering as _;
use crate::front::fortran::lower::Lowering;
use crate::front::fortran::lower::axes::{Bound, Value, indices, nest};
use crate::front::fortran::lower::references::Reference;
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::{BinaryOp, Expr, StmtKind, Type};

impl Lowering<'_> {
    /// With its elements in one dimension.
    fn flattened(&mut self, term: &Term) -> Result<Value> {
        self.value(term).map(|value| self.axes.flattened(value))
    }

    /// The array, the mask and the vector.
    fn operands_of_pack(&mut self, arguments: &[Term]) -> Result<(Value, Value, Option<Value>)> {
        let [Some(array), Some(mask), vector] = self.ordered("pack", &["array", "mask", "vector"], arguments)?[..]
        else {
            return Err(self.unsuited("pack"));
        };
        let (array, mask) = (self.flattened(array)?, self.flattened(mask)?);
        if array.extents.is_empty() || mask.element.ty != Type::Bool {
            return Err(self.unsuited("pack"));
        }
        Ok((array, mask, vector.map(|vector| self.value(vector)).transpose()?))
    }

    /// Runs `chosen` for each position that the mask chooses, with the count so far, and `passed` for the others.
    /// Returns the count.
    fn count_through(
        &mut self,
        extents: &[Expr],
        mask: &Value,
        chosen: impl FnOnce(&mut Self, &[Expr], Expr) -> Result<()>,
        passed: impl FnOnce(&mut Self, &[Expr]) -> Result<()>,
    ) -> Result<Expr> {
        let (counter, at) = (self.builder.vars.local("count", Type::LONG), indices(1, &mut self.builder.vars));
        let count = self.builder.vars.read(counter);
        self.builder.set(counter, Expr::long(0));
        let (body, ()) = self.apart(|lowering| {
            let (then, ()) = lowering.apart(|lowering| {
                lowering.builder.set(counter, Expr::binary(BinaryOp::Add, count.clone(), Expr::long(1)));
                chosen(lowering, &at, count.clone())
            })?;
            let (otherwise, ()) = lowering.apart(|lowering| passed(lowering, &at))?;
            let is_chosen = lowering.element_now(mask, &at);
            lowering.builder.push(StmtKind::If(is_chosen, then, otherwise));
            Ok(())
        })?;
        let nest = nest(&mut self.builder, &at, extents, body, false);
        self.builder.stmts.extend(nest);
        Ok(count)
    }

    fn element_now(&mut self, value: &Value, position: &[Expr]) -> Expr {
        let (before, element) = self.axes.element(value, position);
        self.builder.stmts.extend(before);
        element
    }

    fn copy_element(&mut self, to: &Reference, to_position: &[Expr], from: &Value, position: &[Expr]) -> Result<()> {
        let element = self.element_now(from, position);
        self.assign(&to.element(to_position, &self.axes), element.into(), None)
    }

    fn pack_into(&mut self, target: &Reference, array: &Value, mask: &Value) -> Result<Expr> {
        let store = |lowering: &mut Self, at: &[Expr], count| lowering.copy_element(target, &[count], array, at);
        self.count_through(&array.extents, mask, store, |_, _| Ok(()))
    }

    pub(super) fn pack(&mut self, arguments: &[Term]) -> Result<Value> {
        let (array, mask, vector) = self.operands_of_pack(arguments)?;
        let model = vector.as_ref().unwrap_or(&array);
        let packed = self.temporary("packed", model, None)?;
        vector.clone().map_or(Ok(()), |vector| self.assign(&packed, vector, None))?;
        let count = self.pack_into(&packed, &array, &mask)?;
        self.read(&if vector.is_some() { packed } else { Reference { bounds: vec![Bound::from_one(count)], ..packed } })
    }

    /// Returns whether the right side is a `pack` that it has stored without a temporary.
    pub fn assign_packed(&mut self, left: &Term, right: &Term) -> Result<bool> {
        let Term::Apply(function, arguments) = right else { return Ok(false) };
        if !matches!(&**function, Term::Name(name) if name == "pack" && self.is_intrinsic_here(name)) {
            return Ok(false);
        }
        let (stmts, is_direct) = self.apart(|lowering| {
            let Some(target) = lowering.reference(left)?.filter(|target| target.bounds.len() == 1) else {
                return Ok(false);
            };
            let (array, mask, vector) = lowering.operands_of_pack(arguments)?;
            let written = lowering.vars_of(&target)?;
            let is_direct = vector.is_none()
                && target.ty.storage().is_some()
                && !lowering.declaration_of(left, &target)?.is_some_and(|entity| entity.has(Attribute::Allocatable))
                && !target.subscripts.iter().any(|subscript| lowering.is_changed_by(subscript, &written))
                && ![&array, &mask].into_iter().any(|value| lowering.depends_on(value, &written));
            if is_direct { lowering.pack_into(&target, &array, &mask).map(|_| true) } else { Ok(false) }
        })?;
        self.builder.stmts.extend(stmts.into_iter().filter(|_| is_direct));
        Ok(is_direct)
    }

    pub(super) fn unpack(&mut self, arguments: &[Term]) -> Result<Value> {
        let [Some(vector), Some(mask), Some(field)] =
            self.ordered("unpack", &["vector", "mask", "field"], arguments)?[..]
        else {
            return Err(self.unsuited("unpack"));
        };
        let (vector, mask, field) = (self.value(vector)?, self.value(mask)?, self.flattened(field)?);
        let (shape, mask) = (mask.extents.clone(), self.axes.flattened(mask));
        if vector.extents.len() != 1 || mask.extents.is_empty() || mask.element.ty != Type::Bool {
            return Err(self.unsuited("unpack"));
        }
        let all = self.temporary("unpacked", &Value { extents: mask.extents.clone(), ..vector.clone() }, None)?;
        self.count_through(
            &mask.extents,
            &mask,
            |lowering, at, count| lowering.copy_element(&all, at, &vector, &[count]),
            |lowering, at| lowering.copy_element(&all, at, &field, at),
        )?;
        self.read(&all).map(|all| if shape.len() > 1 { self.axes.reshaped(all, shape) } else { all })
    }
}
