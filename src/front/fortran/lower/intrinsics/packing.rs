//! `pack` and `unpack`, as the loops with a running count that a person would write for them.

use crate::diagnostic::Result;
use crate::front::builder::Lowering as _;
use crate::front::fortran::lower::axes::{Bound, Value, indices, nest};
use crate::front::fortran::lower::references::Reference;
use crate::front::fortran::lower::structure_arrays::Moved;
use crate::front::fortran::lower::{Lowering, assignments, designators, intrinsics, temporaries};
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::{BinaryOp, Expr, StmtKind, Type};

/// The array, the mask and the vector.
fn operands_of_pack(
    lowering: &mut Lowering,
    arguments: &[Term],
    moved: &mut Moved,
) -> Result<(Value, Value, Option<Value>)> {
    let [Some(array), Some(mask), vector] =
        intrinsics::in_order(lowering, "pack", &["array", "mask", "vector"], arguments)?[..]
    else {
        return Err(intrinsics::unsuited(lowering.builder.span, "pack"));
    };
    let [array, mask] = [moved.operand(lowering, array)?, lowering.value(mask)?].map(|it| lowering.axes.flattened(it));
    if array.extents.is_empty() || mask.element.ty != Type::Bool {
        return Err(intrinsics::unsuited(lowering.builder.span, "pack"));
    }
    Ok((array, mask, vector.map(|vector| moved.operand(lowering, vector)).transpose()?))
}

/// Runs `chosen` for each position that the mask chooses, with the count so far, and `passed` for the others.
/// Returns the count.
fn count_through(
    lowering: &mut Lowering,
    extents: &[Expr],
    mask: &Value,
    chosen: impl FnOnce(&mut Lowering, &[Expr], Expr) -> Result<()>,
    passed: impl FnOnce(&mut Lowering, &[Expr]) -> Result<()>,
) -> Result<Expr> {
    let (counter, at) = (lowering.builder.vars.local("count", Type::LONG), indices(1, &mut lowering.builder.vars));
    let count = lowering.builder.vars.read(counter);
    lowering.builder.set(counter, Expr::long(0));
    let (body, ()) = lowering.apart(|lowering| {
        let (then, ()) = lowering.apart(|lowering| {
            lowering.builder.set(counter, Expr::binary(BinaryOp::Add, count.clone(), Expr::long(1)));
            chosen(lowering, &at, count.clone())
        })?;
        let (otherwise, ()) = lowering.apart(|lowering| passed(lowering, &at))?;
        let is_chosen = element_now(lowering, mask, &at);
        lowering.builder.push(StmtKind::If(is_chosen, then, otherwise));
        Ok(())
    })?;
    let nest = nest(&mut lowering.builder, &at, extents, body, false);
    lowering.builder.stmts.extend(nest);
    Ok(count)
}

fn element_now(lowering: &mut Lowering, value: &Value, position: &[Expr]) -> Expr {
    let (before, element) = lowering.axes.element(value, position);
    lowering.builder.stmts.extend(before);
    element
}

fn copy_element(
    lowering: &mut Lowering,
    to: &Reference,
    to_position: &[Expr],
    from: &Value,
    position: &[Expr],
) -> Result<()> {
    let element = element_now(lowering, from, position);
    lowering.assign(&to.element(to_position, &lowering.axes), element.into(), None)
}

fn pack_into(lowering: &mut Lowering, target: &Reference, array: &Value, mask: &Value) -> Result<Expr> {
    let store = |lowering: &mut Lowering, at: &[Expr], count| copy_element(lowering, target, &[count], array, at);
    count_through(lowering, &array.extents, mask, store, |_, _| Ok(()))
}

pub fn pack(lowering: &mut Lowering, arguments: &[Term], moved: &mut Moved) -> Result<Value> {
    let (array, mask, vector) = operands_of_pack(lowering, arguments, moved)?;
    let model = vector.as_ref().unwrap_or(&array);
    let packed = temporaries::temporary_for(lowering, "packed", model, None)?;
    vector.clone().map_or(Ok(()), |vector| lowering.assign(&packed, vector, None))?;
    let count = pack_into(lowering, &packed, &array, &mask)?;
    lowering.read(&if vector.is_some() { packed } else { Reference { bounds: vec![Bound::from_one(count)], ..packed } })
}

/// Returns whether the right side is a `pack` that it has stored without a temporary.
pub fn assign_packed(lowering: &mut Lowering, left: &Term, right: &Term) -> Result<bool> {
    let Term::Apply(function, arguments) = right else { return Ok(false) };
    if !matches!(&**function, Term::Name(name) if name == "pack" && intrinsics::is_intrinsic_here(lowering, name)) {
        return Ok(false);
    }
    let (stmts, is_direct) = lowering.apart(|lowering| {
        let Some(target) =
            lowering.reference(left)?.filter(|target| target.bounds.len() == 1 && target.ty.storage().is_some())
        else {
            return Ok(false);
        };
        let mut moved = Moved::default();
        let (array, mask, vector) = operands_of_pack(lowering, arguments, &mut moved)?;
        let written = lowering.vars_of(&target)?;
        let is_direct = vector.is_none()
            && moved.is_empty()
            && !designators::declaration_of(lowering, left, &target)?
                .is_some_and(|entity| entity.has(Attribute::Allocatable))
            && !target.subscripts.iter().any(|subscript| lowering.is_changed_by(subscript, &written))
            && ![&array, &mask].into_iter().any(|value| assignments::depends_on(lowering, value, &written));
        if is_direct { pack_into(lowering, &target, &array, &mask).map(|_| true) } else { Ok(false) }
    })?;
    lowering.builder.stmts.extend(stmts.into_iter().filter(|_| is_direct));
    Ok(is_direct)
}

pub fn unpack(lowering: &mut Lowering, arguments: &[Term], moved: &mut Moved) -> Result<Value> {
    let [Some(vector), Some(mask), Some(field)] =
        intrinsics::in_order(lowering, "unpack", &["vector", "mask", "field"], arguments)?[..]
    else {
        return Err(intrinsics::unsuited(lowering.builder.span, "unpack"));
    };
    let (vector, mask, field) =
        (moved.operand(lowering, vector)?, lowering.value(mask)?, moved.operand(lowering, field)?);
    let (shape, mask, field) = (mask.extents.clone(), lowering.axes.flattened(mask), lowering.axes.flattened(field));
    if vector.extents.len() != 1 || mask.extents.is_empty() || mask.element.ty != Type::Bool {
        return Err(intrinsics::unsuited(lowering.builder.span, "unpack"));
    }
    let all = temporaries::temporary_for(
        lowering,
        "unpacked",
        &Value { extents: mask.extents.clone(), ..vector.clone() },
        None,
    )?;
    count_through(
        lowering,
        &mask.extents,
        &mask,
        |lowering, at, count| copy_element(lowering, &all, at, &vector, &[count]),
        |lowering, at| copy_element(lowering, &all, at, &field, at),
    )?;
    lowering.read(&all).map(|all| if shape.len() > 1 { lowering.axes.reshaped(all, shape) } else { all })
}
