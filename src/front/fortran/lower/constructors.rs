//! Array constructors and structure constructors.

use std::rc::Rc;

use super::axes::{Bound, Value, at_least_zero, indices, nest};
use super::references::Reference;
use super::tables::known_elements;
use super::types::FType;
use super::{Lowering, assignments, do_loops, intrinsics, pointers, tables};
use crate::diagnostic::{Result, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::terms::{Term, TypeName};
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::{Expr, Place};

/// A longer array constructor is stored, and not chosen from.
const MOST_ITEMS_TO_SELECT: usize = 4;

pub fn structure_constructor(
    lowering: &mut Lowering,
    name: &str,
    definition: &Rc<Scope>,
    arguments: &[Term],
) -> Result<Reference> {
    let (whole, members) = (
        lowering.declare(name, FType::Derived(definition.clone()), Vec::new())?,
        lowering.library.components(definition),
    );
    let names: Vec<&str> = members.iter().map(|member| member.entity.name.as_str()).collect();
    for (member, given) in members.iter().zip(intrinsics::in_order(lowering, name, &names, arguments)?) {
        let part = lowering.part(whole.clone(), member)?;
        match (given, &member.entity.initial) {
            (Some(term), _) if member.entity.has(Attribute::Pointer) => pointers::pointer_target(lowering, term)
                .and_then(|target| pointers::point(lowering, &part, &[], target))?,
            (None, Some(_)) if member.entity.has(Attribute::Pointer) => {}
            (Some(term), _) => assignments::initialise(lowering, &part, term)?,
            (None, Some(term)) => {
                lowering.in_scope(&member.scope, |lowering| assignments::initialise(lowering, &part, term))?
            }
            (None, None) => return Err(intrinsics::unsuited(lowering.builder.span, name)),
        }
    }
    Ok(whole)
}

pub fn array_constructor(lowering: &mut Lowering, ty: Option<&TypeName>, items: &[Term]) -> Result<Value> {
    let ty = ty.map(|ty| lowering.named_type(ty)).transpose()?.and_then(|ty| ty.value());
    let mut values = items.iter().map(|item| constructor_item(lowering, item)).collect::<Result<Vec<_>>>()?;
    let Some(ty) = ty.or(values.first().map(|first| first.element.ty)) else {
        return Err(unsupported(lowering.builder.span, "an empty array"));
    };
    values.iter_mut().for_each(|value| value.element = value.element.clone().to(ty));
    match values.as_slice() {
        [only] if only.extents.len() == 1 => return Ok(only.clone()),
        [_, ..] if values.len() <= MOST_ITEMS_TO_SELECT && values.iter().all(|value| value.extents.is_empty()) => {
            return Ok(lowering.axes.list_of(values.into_iter().map(|value| value.element).collect()));
        }
        _ => {}
    }
    let known: Option<Vec<_>> =
        values.iter().map(|value| known_elements(value, &lowering.axes, &lowering.builder.vars)).collect();
    if let Some(known) = known.map(|known| known.concat())
        && let Some(table) = tables::list_of(lowering, FType::of_value(ty), &known)
    {
        return lowering.read(&table);
    }
    let size = |value: &Value| value.extents.first().cloned().map_or(Expr::int(1), at_least_zero);
    let total = values.iter().map(size).fold(Expr::int(0), |total, size| total + size);
    let list = lowering.declare("list", FType::of_value(ty), vec![Bound::from_one(total)])?;
    let (var, mut done) = (lowering.var(&list)?, Expr::int(0));
    for value in values {
        let indices = indices(value.extents.len(), &mut lowering.builder.vars);
        let (mut body, element) = lowering.axes.element(&value, &indices);
        body.push(lowering.builder.assignment(
            Place { var, subscripts: vec![done.clone() + indices.first().cloned().unwrap_or(Expr::int(1))] },
            element,
        ));
        let nest = nest(&mut lowering.builder, &indices, &value.extents, body, false);
        lowering.builder.stmts.extend(nest);
        done = done + size(&value);
    }
    lowering.read(&list)
}

/// A scalar, or an array of rank one.
fn constructor_item(lowering: &mut Lowering, item: &Term) -> Result<Value> {
    let Term::ImpliedDo(inner, name, control) = item else {
        return lowering.value(item).map(|value| lowering.axes.flattened(value));
    };
    let ([inner], [first, last, step @ ..]) = (inner.as_slice(), control.as_slice()) else {
        return Err(unsupported(lowering.builder.span, "an implied `do` of several items"));
    };
    let (first, last, step) = (
        lowering.integer(first)?,
        lowering.integer(last)?,
        step.first().map_or(Ok(Expr::int(1)), |step| lowering.integer(step))?,
    );
    let index = do_loops::construct_index(lowering, name, None)?;
    let (mut before, element) = lowering
        .apart(|lowering| lowering.scalar(inner))
        .inspect_err(|_| _ = lowering.frames.top_mut().construct_names.pop())?;
    lowering.frames.top_mut().construct_names.pop();
    before.insert(
        0,
        lowering
            .builder
            .assignment(Place::scalar(index), lowering.axes.at(0) * step.clone() + (first.clone() - step.clone())),
    );
    Ok(Value { extents: vec![(last + (step.clone() - first)) / step], before, element })
}
