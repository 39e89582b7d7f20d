//! The pointer and allocatable components that a scalar holds.

use super::expressions::Actual;
use super::references::Reference;
use super::types::FType;
use super::{Lowering, allocatables, pointers};
use crate::diagnostic::Result;
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::syntax::words::Attribute;

/// Declares the pointer and allocatable components of a local scalar, which have no storage yet.
pub fn declare_held_components(lowering: &mut Lowering, whole: &Reference) -> Result<()> {
    for (base, member) in held_members(lowering, whole)? {
        let ty = lowering.symbol_type(&member)?;
        // One that cannot be declared is reported where it is used.
        if member.entity.has(Attribute::Allocatable) && !member.entity.is_polymorphic() {
            allocatables::declare_allocatable(lowering, &base.into_part(&member, ty), member.entity.shape.len());
        } else if pointers::address_type(lowering, &member, &ty).is_ok() {
            let part = base.into_part(&member, ty);
            let own = pointers::pointer_named(lowering, &part.name(), &member)?;
            pointers::point(lowering, &own, &[], Actual::Absent)?;
            lowering.variables.pointers.insert(part.key(), own);
        }
    }
    Ok(())
}

/// The pointers that a scalar holds in itself or in its scalar components.
pub fn pointer_parts(lowering: &mut Lowering, whole: &Reference) -> Result<Vec<Reference>> {
    let members = held_members(lowering, whole)?;
    Ok(members.into_iter().filter_map(|(base, member)| lowering.part(base, &member).ok()).collect())
}

/// Its pointer and allocatable components, each with what holds it.
pub fn held_members(lowering: &mut Lowering, whole: &Reference) -> Result<Vec<(Reference, Symbol)>> {
    let (FType::Derived(definition), [], mut found) = (&whole.ty, &whole.bounds[..], Vec::new()) else {
        return Ok(Vec::new());
    };
    for member in lowering.library.components(definition) {
        if member.entity.is_held_apart() {
            found.push((whole.clone(), member));
        } else if lowering.library.definition_of(&member).is_some() {
            let inner = lowering.part(whole.clone(), &member)?;
            found.extend(held_members(lowering, &inner)?);
        }
    }
    Ok(found)
}

/// For a copy that has not got those of its original. Any use of one is refused from now on.
pub fn forget(lowering: &mut Lowering, copy: &Reference) -> Result<()> {
    for (base, member) in held_members(lowering, copy)? {
        let key = base.into_part(&member, lowering.symbol_type(&member)?).key();
        lowering.variables.pointers.remove(&key);
        lowering.allocatables.forget(&key);
    }
    Ok(())
}
