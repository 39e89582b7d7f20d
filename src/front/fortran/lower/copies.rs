//! Assignment of derived types, which copies each component.

use std::rc::Rc;

use super::axes::Value;
use super::expressions::Actual;
use super::outer::reallocation;
use super::references::Reference;
use super::types::FType;
use super::{Lowering, assignments, calls, held_components, layouts, pointers, structure_arrays, temporaries};
use crate::diagnostic::{Result, unsupported};
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::Keyword;

pub fn assign_derived(
    lowering: &mut Lowering,
    left: &Term,
    target: &Reference,
    right: &Term,
    mask: Option<&Value>,
) -> Result<()> {
    let source = lowering.actual(right)?;
    if calls::defined_operator(lowering, "assignment(=)", vec![Actual::Variable(target.clone()), source.clone()])?
        .is_some()
    {
        return mask.map_or(Ok(()), |_| Err(unsupported(lowering.builder.span, "a defined assignment inside `where`")));
    }
    if let Actual::Variable(whole) = &source
        && assignments::may_allocate(lowering, left, target, mask)?
    {
        reallocation::reallocate(lowering, target, &whole.lower_bounds(), &lowering.extents(whole)?)?;
    }
    copy_derived(lowering, target, source, mask)
}

pub fn copy_derived(lowering: &mut Lowering, target: &Reference, source: Actual, mask: Option<&Value>) -> Result<()> {
    let refusal = unsupported(lowering.builder.span, "this assignment of a derived type")
        .help("assign its components one by one");
    let Actual::Variable(source) = source else { return Err(refusal) };
    if !source.ty.agrees_with(&target.ty)
        || (source.bounds.len() != target.bounds.len() && (mask.is_some() || !source.bounds.is_empty()))
        || target.is_open()
        || !(layouts::is_plain_data(lowering, &target.ty)
            || (target.bounds.is_empty() && layouts::is_shallow(lowering, &target.ty)))
        || calls_when_copied(lowering, &target.ty)
    {
        return Err(refusal);
    }
    if source.bounds.len() < target.bounds.len() {
        return fill_with(lowering, target, &source);
    }
    copy_parts(lowering, target, &source, mask)
}

/// Whatever chooses the elements on either side is read before the first part is stored.
pub fn copy_parts(lowering: &mut Lowering, target: &Reference, source: &Reference, mask: Option<&Value>) -> Result<()> {
    if !target.bounds.is_empty() || layouts::is_plain_data(lowering, &target.ty) {
        return copy_numbers(lowering, target, source, mask);
    }
    if !layouts::is_shallow(lowering, &target.ty) {
        held_components::forget(lowering, target)?;
        return copy_numbers(lowering, target, source, mask);
    }
    let (mut target, mut source) = (target.clone(), source.clone());
    for subscript in target.subscripts.iter_mut().chain(&mut source.subscripts) {
        *subscript = lowering.builder.snapshot("at", subscript.clone());
    }
    for (to, from) in held_components::held_members(lowering, &target)?
        .into_iter()
        .zip(held_components::held_members(lowering, &source)?)
    {
        let [to, from] = [to, from].map(|(base, member)| lowering.part(base, &member));
        pointers::point(lowering, &to?, &[], Actual::Variable(from?))?;
    }
    copy_numbers(lowering, &target, &source, mask)
}

fn copy_numbers(lowering: &mut Lowering, target: &Reference, source: &Reference, mask: Option<&Value>) -> Result<()> {
    if target.bounds.is_empty() && lowering.parts(target)?.iter().all(|part| part.bounds.is_empty()) {
        let pairs = lowering.parts(target)?.into_iter().zip(lowering.parts(source)?);
        let stores =
            pairs.map(|(to, from)| Ok((lowering.place(&to)?, lowering.read(&from)?.element))).collect::<Result<_>>()?;
        lowering.builder.store_whole(stores);
        return Ok(());
    }
    let (mut target, mut source, written) = (target.clone(), source.clone(), lowering.vars_of(target)?);
    target.exprs_mut().chain(source.exprs_mut()).for_each(|expr| lowering.read_once(expr, "subscript", &written));
    if target.subscripts.iter().any(|subscript| lowering.is_changed_by(subscript, &written)) {
        return Err(assignments::changes_its_subscripts(lowering.builder.span, &target));
    }
    if source.subscripts.iter().any(|subscript| lowering.is_changed_by(subscript, &written))
        && let Actual::Variable(copy) = temporaries::copy_of(lowering, &source)?
    {
        source = copy;
    }
    let mask = mask.cloned().map(|mask| match assignments::depends_on(lowering, &mask, &written) {
        true => temporaries::stored_now(lowering, "mask", mask, None, Some(&target)),
        false => Ok(mask),
    });
    let mask = mask.transpose()?;
    for (to, from) in lowering.parts(&target)?.iter().zip(lowering.parts(&source)?) {
        let value = lowering.read(&from)?;
        lowering.assign(to, value, mask.as_ref())?;
    }
    Ok(())
}

/// Whether an intrinsic assignment of the type calls a `final` procedure, or a component's own assignment.
fn calls_when_copied(lowering: &Lowering, ty: &FType) -> bool {
    let FType::Derived(definition) = ty else { return false };
    let library = lowering.library;
    let is_final = |own: Rc<Scope>| own.specification.iter().any(|statement| statement.keyword == Keyword::Final);
    let assigns_itself = |own: &Rc<Scope>| {
        let procedures =
            library.bindings(own, "assignment(=)").into_iter().filter_map(|binding| library.procedure_of(&binding));
        procedures
            .filter_map(|procedure| library.definition_of(&library.arguments_of(&procedure).pop()?))
            .any(|right| library.extends(own, &right))
    };
    let mut inner =
        library.stored_components(definition).into_iter().filter_map(|member| library.definition_of(&member));
    library.lineage(definition.clone()).any(is_final)
        || inner.any(|own| assigns_itself(&own) || calls_when_copied(lowering, &FType::Derived(own)))
}

/// Gives every element of an array of structures the value of one.
fn fill_with(lowering: &mut Lowering, target: &Reference, source: &Reference) -> Result<()> {
    let one = lowering.declare(&source.name(), target.ty.clone(), Vec::new())?;
    copy_parts(lowering, &one, source, None)?;
    let (mut target, written) = (target.clone(), lowering.vars_of(target)?);
    target.exprs_mut().for_each(|expr| lowering.read_once(expr, "subscript", &written));
    let extents = lowering.extents(&target)?;
    structure_arrays::for_each(lowering, &extents, |lowering, position| {
        copy_parts(lowering, &target.element(position, &lowering.axes), &one, None)
    })
}
