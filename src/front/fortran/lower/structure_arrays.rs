//! Array values of a derived type: their constructors, and the intrinsic functions that only move elements.
//!
//! A [`Value`] holds numbers. So such a function is applied to the positions of the structures, which are then fetched.

use super::axes::{Bound, Value, delinearised, element_count, indices, linearised, nest};
use super::expressions::Actual;
use super::references::Reference;
use super::types::FType;
use super::{Lowering, copies};
use crate::diagnostic::Result;
use crate::front::builder::Lowering as _;
use crate::front::fortran::syntax::terms::Term;
use crate::ir::{Expr, Type};

/// The operands of derived type whose elements one function moves, numbered through from zero.
#[derive(Default)]
pub struct Moved(Vec<Reference>);

impl Moved {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The operand's value, or for structures their numbers.
    pub fn operand(&mut self, lowering: &mut Lowering, term: &Term) -> Result<Value> {
        let structures = match lowering.actual(term)? {
            Actual::Variable(variable @ Reference { ty: FType::Derived(_), .. }) => variable,
            other => return lowering.value_of(other),
        };
        let extents = lowering.extents(&structures)?;
        let position = (0..extents.len()).map(|at| lowering.axes.at(at));
        let element = count(lowering, &self.0)? + linearised(position, &extents);
        self.0.push(structures);
        Ok(Value { extents, before: Vec::new(), element })
    }

    /// What the function gives, where it has made `value` of the operands.
    pub fn result(self, lowering: &mut Lowering, name: &str, value: Value) -> Result<Actual> {
        let source = match self.0.as_slice() {
            [] => return Ok(Actual::Value(value)),
            [only] => only.clone(),
            several => concatenated(lowering, several)?,
        };
        let element = |lowering: &mut Lowering, position: &[Expr]| {
            let (before, number) = lowering.axes.element(&value, position);
            lowering.builder.stmts.extend(before);
            let number = lowering.builder.snapshot("position", number.to(Type::LONG));
            numbered(lowering, &source, number)
        };
        filled(lowering, &format!("{name}_result"), &source.ty, &value.extents, element).map(Actual::Variable)
    }
}

/// A new array with the elements of each of the `items` in turn. There is at least one.
pub fn concatenated(lowering: &mut Lowering, items: &[Reference]) -> Result<Reference> {
    let bounds = vec![Bound::from_one(count(lowering, items)?)];
    let (list, mut done) = (lowering.declare("list", items[0].ty.clone(), bounds)?, Expr::long(0));
    for item in items {
        let extents = lowering.extents(item)?;
        for_each(lowering, &extents, |lowering, position| {
            let to = numbered(lowering, &list, done.clone() + linearised(position.iter().cloned(), &extents))?;
            let from = element_at(lowering, item, position);
            copies::copy_derived(lowering, &to, Actual::Variable(from), None)
        })?;
        done = done + element_count(&extents);
    }
    Ok(list)
}

/// A new variable of that shape, with the structure that `element` gives for each position.
pub fn filled(
    lowering: &mut Lowering,
    name: &str,
    ty: &FType,
    extents: &[Expr],
    element: impl FnOnce(&mut Lowering, &[Expr]) -> Result<Reference>,
) -> Result<Reference> {
    let bounds = extents.iter().map(|extent| Bound::from_one(extent.clone()).clamped()).collect();
    let result = lowering.declare(name, ty.clone(), bounds)?;
    for_each(lowering, extents, |lowering, position| {
        let (to, from) = (element_at(lowering, &result, position), element(lowering, position)?);
        copies::copy_derived(lowering, &to, Actual::Variable(from), None)
    })?;
    Ok(result)
}

fn count(lowering: &Lowering, items: &[Reference]) -> Result<Expr> {
    items.iter().try_fold(Expr::long(0), |all, item| Ok(all + element_count(&lowering.extents(item)?)))
}

/// The element that comes after `number` others.
fn numbered(lowering: &Lowering, array: &Reference, number: Expr) -> Result<Reference> {
    Ok(element_at(lowering, array, &delinearised(number, &lowering.extents(array)?)))
}

pub fn element_at(lowering: &Lowering, variable: &Reference, position: &[Expr]) -> Reference {
    if variable.bounds.is_empty() { variable.clone() } else { variable.element(position, &lowering.axes) }
}

/// Adds loops that run what `lower` adds at every position of that shape.
pub fn for_each(
    lowering: &mut Lowering,
    extents: &[Expr],
    lower: impl FnOnce(&mut Lowering, &[Expr]) -> Result<()>,
) -> Result<()> {
    let position = indices(extents.len(), &mut lowering.builder.vars);
    let (body, ()) = lowering.apart(|lowering| lower(lowering, &position))?;
    let nest = nest(&mut lowering.builder, &position, extents, body, false);
    lowering.builder.stmts.extend(nest);
    Ok(())
}
