//! Values that are worked out now and kept in variables of their own.

use super::axes::{Bound, Value, at_least_zero};
use super::expressions::Actual;
use super::references::Reference;
use super::types::FType;
use super::{Lowering, copies};
use crate::diagnostic::Result;
use crate::front::builder::Lowering as _;
use crate::ir::Type;

/// The value, computed now into an array of its own. It is no larger than `within`.
pub fn stored_now(
    lowering: &mut Lowering,
    name: &str,
    value: Value,
    mask: Option<&Value>,
    within: Option<&Reference>,
) -> Result<Value> {
    let copy = temporary_for(lowering, name, &value, within)?;
    lowering.assign(&copy, value, mask)?;
    lowering.read(&copy)
}

pub fn temporary_for(
    lowering: &mut Lowering,
    name: &str,
    value: &Value,
    within: Option<&Reference>,
) -> Result<Reference> {
    // A size that changes from one iteration to the next would keep the loop off the device's threads.
    let declared = |at: usize| {
        let whole = within.filter(|_| lowering.frames.is_repeated() && value.extents[at].constant().is_none())?;
        let dim = whole
            .subscripts
            .iter()
            .position(|subscript| subscript.mentions(lowering.axes.vars[at]) && !subscript.has_load())?;
        whole.declared[dim].extent.clone()
    };
    let room = (0..value.extents.len())
        .map(|at| Bound::from_one(at_least_zero(declared(at).unwrap_or(value.extents[at].clone()))))
        .collect();
    let ty = if value.element.ty == Type::Bool { FType::Logical(1) } else { FType::Number(value.element.ty) };
    let mut copy = lowering.declare(name, ty, room)?;
    copy.bounds = value.extents.iter().cloned().map(Bound::from_one).collect();
    Ok(copy)
}

/// The variable's value as it is now.
pub fn copy_of(lowering: &mut Lowering, variable: &Reference) -> Result<Actual> {
    if variable.ty.storage().is_some() {
        let value = lowering.read(variable)?;
        return value_now(lowering, &variable.name(), value).map(Actual::Value);
    }
    let bounds = lowering.extents(variable)?.into_iter().map(|extent| Bound::from_one(extent).clamped()).collect();
    let copy = lowering.declare(&format!("{}_copy", variable.name()), variable.ty.clone(), bounds)?;
    copies::copy_parts(lowering, &copy, variable, None)?;
    Ok(Actual::Variable(copy))
}

pub fn value_now(lowering: &mut Lowering, name: &str, value: Value) -> Result<Value> {
    if value.extents.is_empty() {
        return Ok(lowering.builder.snapshot(name, value.element).into());
    }
    stored_now(lowering, name, value, None, None)
}

/// For a value whose elements are needed more than once.
pub fn without_statements(lowering: &mut Lowering, value: Value) -> Result<Value> {
    if value.before.is_empty() { Ok(value) } else { stored_now(lowering, "operand", value, None, None) }
}

pub fn held_in_variable(lowering: &mut Lowering, name: &str, value: Value) -> Result<Reference> {
    let copy = match value.extents.is_empty() {
        true => lowering.apart(|lowering| lowering.declare(name, FType::of_value(value.element.ty), Vec::new()))?.1,
        false => temporary_for(lowering, name, &value, None)?,
    };
    lowering.assign(&copy, value, None).map(|()| copy)
}
