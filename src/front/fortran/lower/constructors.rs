//! Array constructors and structure constructors.

use std::rc::Rc;

use super::axes::{Bound, Value, at_least_zero, indices, nest};
use super::expressions::Actual;
use super::references::Reference;
use super::tables::known_elements;
use super::types::FType;
use super::{Lowering, assignments, do_loops, intrinsics, pointers, structure_arrays, tables};
use crate::diagnostic::{Result, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::terms::{Term, TypeName};
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::{Expr, Place, Type, VarSet, visit};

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

pub fn array_constructor(lowering: &mut Lowering, ty: Option<&TypeName>, items: &[Term]) -> Result<Actual> {
    let ty = ty.map(|ty| lowering.named_type(ty)).transpose()?.and_then(|ty| ty.value());
    let items = items.iter().map(|item| constructor_item(lowering, item)).collect::<Result<Vec<_>>>()?;
    let structures: Option<Vec<Reference>> = items.iter().map(|item| item.variable().cloned()).collect();
    if let Some(structures) = structures.filter(|found| !found.is_empty()) {
        return structure_arrays::concatenated(lowering, &structures).map(Actual::Variable);
    }
    let values = items.into_iter().map(|item| lowering.value_of(item)).collect::<Result<_>>()?;
    list_of_numbers(lowering, ty, values).map(Actual::Value)
}

fn list_of_numbers(lowering: &mut Lowering, ty: Option<Type>, mut values: Vec<Value>) -> Result<Value> {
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

/// Structures as a variable, and else a scalar or an array of rank one.
fn constructor_item(lowering: &mut Lowering, item: &Term) -> Result<Actual> {
    if let Term::ImpliedDo(inner, name, control) = item {
        return implied_do(lowering, inner, name, control);
    }
    match lowering.actual(item)? {
        structures @ Actual::Variable(Reference { ty: FType::Derived(_), .. }) => Ok(structures),
        other => lowering.value_of(other).map(|value| Actual::Value(lowering.axes.flattened(value))),
    }
}

fn implied_do(lowering: &mut Lowering, items: &[Term], name: &str, control: &[Term]) -> Result<Actual> {
    let [first, last, step @ ..] = control else { return Err(unsupported(lowering.builder.span, "this implied `do`")) };
    let (first, last, step) = (
        lowering.integer(first)?,
        lowering.integer(last)?,
        step.first().map_or(Ok(Expr::int(1)), |step| lowering.integer(step))?,
    );
    let index = do_loops::construct_index(lowering, name, None)?;
    let inner = lowering.apart(|lowering| match items {
        [only] => constructor_item(lowering, only),
        several => array_constructor(lowering, None, several),
    });
    lowering.frames.top_mut().construct_names.pop();
    let (stmts, inner) = inner?;

    // Each trip gives one column of a larger array.
    let mut extents = match &inner {
        Actual::Variable(structures) => lowering.extents(structures)?,
        other => lowering.value_of(other.clone())?.extents,
    };
    let changing = &visit::writes(&stmts) | &VarSet::from([index]);
    if extents.iter().any(|extent| lowering.is_changed_by(extent, &changing)) {
        return Err(unsupported(lowering.builder.span, "an implied `do` whose trips give different numbers of items"));
    }
    let rank = extents.len();
    extents.push((last + (step.clone() - first.clone())) / step.clone());
    let on_trip = |lowering: &Lowering, trip: Expr| {
        [vec![lowering.builder.assignment(Place::scalar(index), trip * step.clone() + (first - step))], stmts].concat()
    };
    if let Actual::Variable(structures) = &inner {
        let element = |lowering: &mut Lowering, position: &[Expr]| {
            let before = on_trip(lowering, position[rank].clone());
            lowering.builder.stmts.extend(before);
            Ok(structure_arrays::element_at(lowering, structures, &position[..rank]))
        };
        return structure_arrays::filled(lowering, "items", &structures.ty, &extents, element).map(Actual::Variable);
    }
    let Value { before, element, .. } = lowering.value_of(inner)?;
    let before = [on_trip(lowering, lowering.axes.at(rank)), before].concat();
    Ok(Actual::Value(lowering.axes.flattened(Value { extents, before, element })))
}
